/*
 * aggregate_keys.c
 *	  Finds what the aggregate node must group by, for a query's keys to follow.
 *
 * Core groups the node's output again, so the node may use finer groups than the query.  It groups
 * by the indexed columns and the buckets of time that the keys are made of, and its projection
 * computes the keys once for each group.  For
 *
 *		GROUP BY 'all', upper(status), to_char(ts, 'YYYY-MM')
 *
 * it groups by status and by the month of ts, and hands on that month's first time as ts.
 */
#include "postgres.h"

#include "nodes/nodeFuncs.h"

#include "condition/grouping.h"
#include "plan/aggregate/aggregates.h"
#include "plan/clause/times.h"
#include "rollup/rolled.h"

typedef struct Walk
{
	ZmAggregation *aggregation;
	bool is_conditional; /* the executor gets here only for some rows */
	List *certain;		 /* the mappings that it evaluates for every row */
	List *conditional;	 /* and the others */
} Walk;

static void
add_key(ZmAggregation *aggregation, Node *expr, const ZmColumn *column,
		List *steps)
{
	ZmGroupKeyPlan *key = palloc(sizeof(ZmGroupKeyPlan));

	*key = (ZmGroupKeyPlan){(Expr *) expr, column->number, steps};
	aggregation->plan.needed_columns |= (uint32) 1 << column->number;
	aggregation->key_exprs = lappend(aggregation->key_exprs, expr);
	aggregation->plan.keys = lappend(aggregation->plan.keys, key);
}

/* Is the expression's own value a key already, rather than a period of it? */
static bool
has_key(const ZmAggregation *aggregation, const Node *expr)
{
	for (int i = 0; i < list_length(aggregation->plan.keys); i++)
	{
		const ZmGroupKeyPlan *key = list_nth(aggregation->plan.keys, i);

		if (key->steps == NIL && equal(key->expr, expr))
			return true;
	}
	return false;
}

/* Values that look the same are in one group, whatever the collation. */
static bool
add_column(ZmAggregation *aggregation, Node *expr, const ZmColumn *column)
{
	if (!zm_bounds_are_values(column) &&
		!(zm_is_category(column) && zm_has_rollups(aggregation->match->index)))
		return false;
	if (has_key(aggregation, expr))
		return true;

	/* A date, say, is one group wherever a cohort's bounds are equal. */
	if (zm_is_category(column) || !zm_rollup_has_bounds(column))
		aggregation->plan.key_columns |= (uint32) 1 << column->number;
	add_key(aggregation, expr, column, NIL);
	return true;
}

static void
add_bucket(Walk *walk, const ZmTimeBucket *bucket)
{
	ZmMatch *match = walk->aggregation->match;
	List **mappings =
		walk->is_conditional ? &walk->conditional : &walk->certain;
	List *steps;
	const ZmColumn *column = zm_bucket_steps(match, bucket, &steps);

	if (zm_match_column(match, bucket->time) == NULL)
		*mappings = lappend(*mappings, bucket->time);
	add_key(walk->aggregation, bucket->time, column, steps);
}

/* The part of a CASE, a COALESCE, an AND or an OR that is always evaluated, or else NULL. */
static Node *
first_branch(Node *node)
{
	const CaseExpr *choice = (const CaseExpr *) node;

	if (IsA(node, CaseExpr))
		return (Node *) (choice->arg != NULL
							 ? choice->arg
							 : linitial_node(CaseWhen, choice->args)->expr);
	if (IsA(node, CoalesceExpr))
		return linitial(((CoalesceExpr *) node)->args);
	return IsA(node, BoolExpr) ? linitial(((BoolExpr *) node)->args) : NULL;
}

static bool meets_unknown(Node *node, void *arg);

typedef struct Branches
{
	Walk *walk;
	const Node *first;
	bool is_conditional; /* as a whole */
} Branches;

static bool
walk_branch(Node *node, void *arg)
{
	Branches *branches = arg;
	bool failed;

	branches->walk->is_conditional =
		branches->is_conditional || node != branches->first;
	failed = meets_unknown(node, branches->walk);
	branches->walk->is_conditional = branches->is_conditional;
	return failed;
}

/* Adds the keys that an expression follows from.  Returns true if it needs some other value. */
static bool
meets_unknown(Node *node, void *arg)
{
	Walk *walk = arg;
	ZmAggregation *aggregation = walk->aggregation;
	Branches branches = {walk, NULL, walk->is_conditional};
	const ZmColumn *column;
	ZmTimeBucket bucket;

	if (node == NULL)
		return false;
	column = zm_match_column(aggregation->match, node);
	if (column != NULL && add_column(aggregation, node, column))
		return false;
	if (IsA(node, Var) && ((Var *) node)->varattno <= 0)
		return !zm_refuse(aggregation, ZM_MISS_VOLATILE, node);
	if (IsA(node, Var))
		return !zm_refuse(aggregation,
						  column != NULL ? ZM_MISS_NO_BOUNDS : ZM_MISS_COLUMN,
						  node);
	if (zm_match_bucket(aggregation->match, node, &bucket))
	{
		add_bucket(walk, &bucket);
		return false;
	}

	branches.first = first_branch(node);
	return branches.first != NULL
			   ? expression_tree_walker(node, walk_branch, &branches)
			   : expression_tree_walker(node, meets_unknown, walk);
}

/* Can the node group finely enough for these keys?  Adds its own to the aggregation if so. */
bool
zm_match_keys(ZmAggregation *aggregation, List *exprs)
{
	Walk walk = {aggregation};
	ListCell *cell;

	foreach(cell, exprs)
	{
		if (!zm_follows_values(lfirst(cell)))
			return zm_refuse(aggregation, ZM_MISS_VOLATILE, lfirst(cell));
		if (meets_unknown(lfirst(cell), &walk))
			return false;
	}

	/* The node maps every row's time, and so must not meet an error that the query would not. */
	foreach(cell, walk.conditional)
	{
		if (!list_member(walk.certain, lfirst(cell)))
			return zm_refuse(aggregation, ZM_MISS_CONDITIONAL, lfirst(cell));
	}
	return true;
}
