/*
 * aggregate_path.h
 *	  Paths that group a table's rows through its zonemaps.
 */
#ifndef ZM_AGGREGATE_PATH_H
#define ZM_AGGREGATE_PATH_H

#include "plan/aggregate/partial_path.h"

/* One grouping of a table's rows. */
typedef struct ZmGrouping
{
	PathTarget *target; /* has each key of the clause */
	List *clause;
	Node *having;
	bool
		is_ours; /* rather than the query's GROUP BY, which the table's paths are labelled for */
	List *
		distinct; /* the numbers of the aggregates that are to take each value once */
} ZmGrouping;

/* aggregate_path.c */
extern bool zm_add_dependent_columns(const RelOptInfo *input_rel,
									 PathTarget *target, Node *exprs,
									 List **aggrefs);
extern Path *zm_grouping_path(PlannerInfo *root, RelOptInfo *input_rel,
							  RelOptInfo *output_rel,
							  const ZmGrouping *grouping, ZmMiss *miss);

/* regroup_path.c */
extern Path *zm_regroup_path(PlannerInfo *root, RelOptInfo *input_rel,
							 RelOptInfo *grouped_rel, Node *having,
							 ZmMiss *miss);

/* distinct_path.c */
extern Path *zm_distinct_path(PlannerInfo *root, RelOptInfo *input_rel,
							  RelOptInfo *grouped_rel, ZmGrouping grouping,
							  ZmMiss *miss);

#endif /* ZM_AGGREGATE_PATH_H */
