/*
 * grouper.h
 *	  Sorts entries into groups, and adds them up there.
 */
#ifndef ZM_GROUPER_H
#define ZM_GROUPER_H

#include "exec/aggregate/filters.h"
#include "exec/aggregate/groups.h"
#include "exec/batch/batch_scan.h"
#include "search/source.h"

typedef struct ZmGrouper
{
	const ZmIndex *index;
	ZmBatchScan *scan;
	PlanState *node;
	ZmGroups groups;	 /* whose keys the caller sets up */
	NullableDatum *keys; /* of the row or entry at hand */
	ZmInput *inputs;
	int nfilters;
	ZmFilterClause *filters; /* set up by the caller */
} ZmGrouper;

extern void zm_grouper_init(ZmGrouper *grouper, ZmBatchScan *scan,
							const ZmAggregatePlan *plan);
extern int zm_grouper_add_input(ZmGrouper *grouper, ZmAggregateType type,
								ZmInput wanted);
extern ZmCause zm_grouper_cause(ZmGrouper *grouper, const ZmLayout *layout,
								const char *entry);
extern bool zm_grouper_find_group(ZmGrouper *grouper, const ZmOffer *offer);
extern int zm_grouper_entries(ZmGrouper *grouper, const ZmOffer *offer,
							  int count);
extern int zm_grouper_count_answering(const ZmGrouper *grouper, ZmBatch batch);

#endif /* ZM_GROUPER_H */
