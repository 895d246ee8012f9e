/*
 * aggregates.h
 *	  Matches a query's aggregates and groups to an index.
 */
#ifndef ZM_AGGREGATES_H
#define ZM_AGGREGATES_H

#include "exec/page_rows.h"
#include "plan/cost.h"

/* What the aggregate node computes, encoded as exec/nodes.h says. */
typedef struct ZmAggregation
{
	List *keys;
	List *outputs;
	bool may_be_inexact; /* it needs a bound that a cap can cut */

	/* The distinct FILTER clauses. */
	List *filters;
	List *filter_clauses;
	List *filter_arguments; /* a list for each */

	/* The residual quals that are of categories alone. */
	List *category_quals;

	/* What rollups must have to answer.  Each has a bit for each column. */
	bool suits_rollups;
	uint32 qual_columns;
	uint32 key_columns;
	uint32 needed_columns;

	/* Set by zm_estimate_rollups(). */
	double rolled_share;
	double cohorts;
} ZmAggregation;

extern bool zm_float_sums;
extern bool zm_enable_rollups;

extern PathTarget *zm_partial_target(PlannerInfo *root, PathTarget *target,
									 Node *having);
extern bool zm_match_aggregation(ZmMatch *match, const PathTarget *partial,
								 ZmAggregation *aggregation);

/* aggregate_filters.c */
extern bool zm_node_can_evaluate(Node *expr);
extern bool zm_match_categories(const ZmMatch *match, Node *expr,
								uint32 *columns);
extern uint32 zm_tested_columns(const ZmMatch *match);
extern int zm_match_filter(const ZmMatch *outer, Expr *clause,
						   ZmAggregation *aggregation);

/* aggregate_cost.c */
extern void zm_estimate_rollups(const ZmMatch *match,
								ZmAggregation *aggregation);
extern void zm_cost_aggregation(Path *path, const ZmMatch *match,
								const ZmAggregation *aggregation,
								const ZmSearchCost *search, double ngroups);

#endif /* ZM_AGGREGATES_H */
