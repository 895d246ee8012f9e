/*
 * cohorts.h
 *	  Sorts the cohorts of a rollup into groups, and adds them up there.
 */
#ifndef ZM_COHORTS_H
#define ZM_COHORTS_H

#include "exec/aggregate/grouper.h"
#include "rollup/rollup.h"

/* What the planner has worked out about a query's use of rollups. */
typedef struct ZmCohortPlan
{
	/* The residual quals that are of categories.  ZM_ALL proves the others. */
	List *quals;
	bool all_matched;		/* ZM_ALL proves these too */
	bool has_all_quals;		/* there are no others */
	uint32 qual_categories; /* the columns whose constants the quals need */
	uint32 key_categories;	/* the columns whose constants the keys need */
} ZmCohortPlan;

typedef struct ZmCohortTaker ZmCohortTaker;

extern ZmCohortTaker *zm_cohort_taker_create(ZmGrouper *grouper,
											 ZmCohortPlan plan,
											 void (*ready_keys)(void *arg),
											 void *arg);
extern void zm_cohort_taker_start(ZmCohortTaker *taker);
extern bool zm_take_cohorts(ZmCohortTaker *taker, const ZmRollup *rollup,
							const ZmCond *cond);

#endif /* ZM_COHORTS_H */
