/*
 * aggregates.h
 *	  Matches a query's aggregates and groups to an index.
 */
#ifndef ZM_AGGREGATES_H
#define ZM_AGGREGATES_H

#include "plan/cost.h"

/* What the aggregate node computes, encoded as exec/nodes.h says. */
typedef struct ZmAggregation
{
	List *keys;
	List *outputs;
	bool may_be_inexact; /* it needs a bound that a cap can cut */
} ZmAggregation;

extern bool zm_float_sums;

extern PathTarget *zm_partial_target(PlannerInfo *root, PathTarget *target,
									 Node *having);
extern bool zm_match_aggregation(ZmMatch *match, const PathTarget *partial,
								 ZmAggregation *aggregation);

/* aggregate_cost.c */
extern void zm_cost_aggregation(Path *path, const ZmMatch *match,
								const ZmAggregation *aggregation,
								const ZmSearchCost *search, double ngroups);

#endif /* ZM_AGGREGATES_H */
