/*
 * aggregates.h
 *	  What the files that match and price an aggregation share.
 */
#ifndef ZM_AGGREGATES_H
#define ZM_AGGREGATES_H

#include "plan/clause/aggregate_functions.h"
#include "plan/clause/rows.h"
#include "plan/cost/cost.h"
#include "plan/aggregate/misses.h"

/* What is asked of the node, besides its target. */
typedef struct ZmAggregateOptions
{
	bool may_sum_floats;
	bool is_alone; /* it has all of the query's own groups */
	List
		*distinct; /* the numbers of the aggregates that take each value once */
} ZmAggregateOptions;

/* The aggregate node's plan in the making, and what only the planner needs to know of it. */
typedef struct ZmAggregation
{
	ZmMatch *match;
	ZmAggregateOptions options;
	ZmMiss miss; /* why the query does not match, if it does not */
	ZmAggregatePlan plan;

	List *key_exprs;	   /* of the plan's keys */
	bool has_finer_groups; /* than the query, by some key that it takes apart */

	uint32
		stripe_columns; /* those that its keys, inputs and stored quals read */
	List
		*computed; /* the keys, inputs and filters that are evaluated on rows */
	bool may_be_inexact; /* it needs a bound that a cap can cut */

	/* Of the plan's filters. */
	List *filter_sources; /* as they were compiled; NULL for a constraint */
	List *
		conditions; /* the sources that a summary's rows may pass only in part */

	/* Set by zm_estimate_rollups(). */
	double stored_share; /* of the table that has suitable rollups */
	double rolled_share; /* and has not changed since */
	double cohorts;

	/* Set by zm_cost_aggregation(). */
	double striped_share; /* of the pages that are read, from stripes */
	double pages_read;	  /* from stripes or the heap */
	double all_rows;	  /* that it emits if it cannot leave any out */
	Cost shared_cost;	  /* that workers would divide among them */
} ZmAggregation;

/* Notes why the query does not match, unless that is known, and returns false. */
static inline bool
zm_refuse(ZmAggregation *aggregation, ZmReason reason, const void *expr)
{
	if (aggregation->miss.reason == ZM_NO_MISS)
		aggregation->miss = (ZmMiss){reason, expr};
	return false;
}

typedef enum ZmFloatSums
{
	ZM_FLOAT_SUMS_OFF,
	ZM_FLOAT_SUMS_ON,
	ZM_FLOAT_SUMS_AUTO,
} ZmFloatSums;

extern int zm_float_sums;
extern bool zm_enable_rollups;

/* aggregate_match.c */
extern bool zm_may_sum_floats(PlannerInfo *root, const RelOptInfo *rel);
extern Node *zm_find_aggregates(Node *expr, List *keys, List **aggrefs);
extern bool zm_match_aggregation(ZmMatch *match, const PathTarget *partial,
								 ZmAggregateOptions options,
								 ZmAggregation *aggregation);

/* aggregate_keys.c */
extern bool zm_match_keys(ZmAggregation *aggregation, List *exprs);
extern bool zm_equality_is_identity(const SortGroupClause *clause, List *tlist);

/* aggregate_limit.c */
extern void zm_match_limit(ZmAggregation *aggregation);

/* aggregate_terms.c */
extern bool zm_match_aggregate(ZmAggregation *aggregation, Aggref *aggref,
							   const List *all);

/* aggregate_filters.c */
extern bool zm_match_computed(ZmAggregation *aggregation, Node *expr);
extern bool zm_match_categories(const ZmMatch *match, Node *expr,
								uint32 *columns);
extern int zm_match_constraint(ZmAggregation *aggregation, Node *clause);
extern int zm_match_filter(ZmAggregation *aggregation, Expr *clause,
						   List *guards);

/* aggregate_cost.c */
extern void zm_estimate_rollups(const ZmMatch *match,
								ZmAggregation *aggregation);
extern ZmMiss zm_cost_aggregation(Path *path, const ZmMatch *match,
								  ZmAggregation *aggregation,
								  const ZmSearchCost *search, double ngroups);

#endif /* ZM_AGGREGATES_H */
