/*
 * partial_path.h
 *	  Paths that give partial states of a table's aggregates, for given keys.
 */
#ifndef ZM_PARTIAL_PATH_H
#define ZM_PARTIAL_PATH_H

#include "plan/aggregate/misses.h"
#include "plan/scan/narrowing.h"

typedef struct ZmPartialRequest
{
	PathTarget *target; /* the keys, and then partial Aggrefs */
	List *clause;		/* a SortGroupClause for each key */
	bool
		is_ours; /* not the query's GROUP BY, which the table's paths are labelled for */
	List *distinct; /* as in ZmAggregateOptions */
	bool may_be_parallel;
	bool needs_node; /* core's partial Agg will not do for any partition */
	ZmNarrowing narrowing;
} ZmPartialRequest;

extern double zm_count_groups(PlannerInfo *root, List *keys, double rows);
extern AggClauseCosts zm_plain_aggregate_costs(int naggregates);
extern AggClauseCosts zm_aggregate_costs(PlannerInfo *root,
										 const ZmPartialRequest *request,
										 AggSplit split);
extern List *zm_partial_paths(PlannerInfo *root, RelOptInfo *rel,
							  const ZmPartialRequest *request, ZmMiss *miss);

#endif /* ZM_PARTIAL_PATH_H */
