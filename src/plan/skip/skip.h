/*
 * skip.h
 *	  Plans queries that need only a few rows of each group.
 */
#ifndef ZM_SKIP_H
#define ZM_SKIP_H

#include "exec/plans.h"
#include "plan/clause/match.h"

/* An expression of the table, and an order of it. */
typedef struct ZmOrdering
{
	Expr *expr;
	Oid sort_operator;
	Oid collation;
	bool nulls_first;
} ZmOrdering;

/* The rows that a query cannot do without.  Its answer is the same with any others added. */
typedef struct ZmNeeds
{
	List *distinct; /* ZmOrderings: a row for each set of their values ... */
	List *
		orders; /* ... which is the first in each of these lists of ZmOrderings */
	int limit; /* only so many sets, in the order of "distinct"; or 0 */
} ZmNeeds;

/* needs.c */
extern bool zm_needs_of_distinct(PlannerInfo *root, ZmNeeds *needs);
extern bool zm_needs_of_grouping(PlannerInfo *root, ZmNeeds *needs);

/* skip_cost.c */
extern double zm_cost_skip(Path *path, const ZmMatch *match,
						   const ZmSkipPlan *plan);

/* skip_path.c */
extern Path *zm_skip_path(PlannerInfo *root, IndexOptInfo *info,
						  const ZmNeeds *needs, PathTarget *target);
extern bool zm_is_skip_path(const Path *path);

/* skip_upper.c */
extern void zm_add_skip_paths(PlannerInfo *root, UpperRelationKind stage,
							  RelOptInfo *input_rel, RelOptInfo *output_rel);

#endif /* ZM_SKIP_H */
