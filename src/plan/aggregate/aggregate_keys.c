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
 * A key that would make far more groups that way, such as amount % 10, is computed for each row.
 */
#include "postgres.h"

#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/selfuncs.h"

#include "condition/grouping.h"
#include "plan/aggregate/aggregates.h"
#include "plan/clause/times.h"
#include "rollup/rolled.h"

/* A key may be worked out afterwards from so many groups, or from one for each zone. */
#define FEW_GROUPS 1024

typedef struct Walk
{
	ZmAggregation *aggregation;
	bool is_conditional; /* the executor gets here only for some rows */
	List *certain;		 /* the mappings that it evaluates for every row */
	List *conditional;	 /* and the others */
	List *derived; /* the expressions that the projection computes from keys */
} Walk;

/* "column" is NULL for a key that is computed. */
static void
add_key(ZmAggregation *aggregation, Node *expr, const ZmColumn *column,
		List *steps)
{
	ZmGroupKeyPlan *key = palloc(sizeof(ZmGroupKeyPlan));
	uint32 bit = column != NULL ? (uint32) 1 << column->number : 0;

	*key = (ZmGroupKeyPlan){(Expr *) expr, column != NULL ? column->number : -1,
							steps};
	aggregation->plan.needed_columns |= bit;
	aggregation->stripe_columns |= bit;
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
static void
add_column(ZmAggregation *aggregation, Node *expr, const ZmColumn *column)
{
	if (!zm_bounds_are_values(column) &&
		!(zm_is_category(column) && zm_has_rollups(aggregation->match->index)))
		aggregation->plan.needs_rows = true;
	if (has_key(aggregation, expr))
		return;

	/* A date, say, is one group wherever a cohort's bounds are equal. */
	if (zm_is_category(column) || !zm_rollup_has_bounds(column))
		aggregation->plan.key_columns |= (uint32) 1 << column->number;
	add_key(aggregation, expr, column, NIL);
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
	if (column != NULL)
	{
		add_column(aggregation, node, column);
		return false;
	}
	if (IsA(node, Var))
		return true;
	if (zm_match_bucket(aggregation->match, node, &bucket) &&
		zm_bucket_is_coarse(&bucket))
	{
		add_bucket(walk, &bucket);
		return false;
	}

	walk->derived = lappend(walk->derived, node);
	branches.first = first_branch(node);
	return branches.first != NULL
			   ? expression_tree_walker(node, walk_branch, &branches)
			   : expression_tree_walker(node, meets_unknown, walk);
}

/* Do values that the clause holds equal have equal bytes? */
bool
zm_equality_is_identity(const SortGroupClause *clause, List *tlist)
{
	Node *expr =
		get_sortgroupclause_expr(unconstify(SortGroupClause *, clause), tlist);

	switch (get_opcode(clause->eqop))
	{
		case F_BOOLEQ:
		case F_BYTEAEQ:
		case F_CASH_EQ:
		case F_CHAREQ:
		case F_DATE_EQ:
		case F_ENUM_EQ:
		case F_INT2EQ:
		case F_INT4EQ:
		case F_INT8EQ:
		case F_MACADDR_EQ:
		case F_NETWORK_EQ:
		case F_OIDEQ:
		case F_TIME_EQ:
		case F_TIMESTAMP_EQ:
		case F_TIMESTAMPTZ_EQ:
		case F_UUID_EQ:
			return true;
		case F_BPCHAREQ:
			return exprTypmod(expr) > 0 &&
				   get_collation_isdeterministic(exprCollation(expr));
		case F_TEXTEQ:
			return OidIsValid(exprCollation(expr)) &&
				   get_collation_isdeterministic(exprCollation(expr));
		default:
			return false;
	}
}

/* Is the expression a column, or a mapping that rounds one?  Then the node's key is the query's. */
static bool
is_own_key(ZmMatch *match, Node *expr)
{
	ZmTimeBucket bucket;

	return zm_match_column(match, expr) != NULL ||
		   (zm_match_bucket(match, expr, &bucket) && !bucket.has_period &&
			zm_bucket_is_coarse(&bucket));
}

/* Have the columns among the keys from this one on too many values to group by? */
static bool
has_many_values(const ZmAggregation *aggregation, int first)
{
	const ZmMatch *match = aggregation->match;
	List *exprs = NIL;

	for (int i = first; i < list_length(aggregation->plan.keys); i++)
	{
		const ZmGroupKeyPlan *key = list_nth(aggregation->plan.keys, i);

		if (key->steps == NIL)
			exprs = lappend(exprs, key->expr);
	}
	return exprs != NIL &&
		   estimate_num_groups(match->root, exprs, match->rows, NULL, NULL) >
			   Max(FEW_GROUPS, (double) zm_heap_zones(match));
}

/* Adds the keys that one of the query's follows from, if that is safe and makes few groups. */
static bool
take_apart(Walk *walk, Node *expr)
{
	ZmAggregation *aggregation = walk->aggregation;
	ZmMatch *match = aggregation->match;
	ZmAggregation before = *aggregation;
	int nkeys = list_length(before.plan.keys);
	int narguments = list_length(match->arguments);
	int nderived = list_length(walk->derived);
	bool is_own = is_own_key(match, expr) || zm_is_argument(match, expr);

	/* DISTINCT needs just the query's groups. */
	if (aggregation->options.distinct != NIL && !is_own)
		return false;

	/* The node maps every row's time, and so must not meet an error that the query would not. */
	walk->conditional = NIL;
	if (!meets_unknown(expr, walk) &&
		list_difference(walk->conditional, walk->certain) == NIL &&
		(is_own || !has_many_values(aggregation, nkeys)))
	{
		aggregation->has_finer_groups |= !is_own;
		return true;
	}
	before.plan.keys = list_truncate(aggregation->plan.keys, nkeys);
	before.key_exprs = list_truncate(aggregation->key_exprs, nkeys);
	*aggregation = before;
	walk->derived = list_truncate(walk->derived, nderived);
	match->arguments = list_truncate(match->arguments, narguments);
	return false;
}

/*
 * A period is handed on under the name of its time, such as "day::timestamp".  If another of the query's
 * keys needs that time itself, it would get the period's start instead.  So the period goes: it follows
 * from the time.
 */
static void
drop_derived_periods(const Walk *walk)
{
	ZmAggregation *aggregation = walk->aggregation;

	for (int i = list_length(aggregation->plan.keys) - 1; i >= 0; i--)
	{
		const ZmGroupKeyPlan *key = list_nth(aggregation->plan.keys, i);

		if (key->steps == NIL || !list_member(walk->derived, key->expr))
			continue;
		aggregation->plan.keys =
			list_delete_nth_cell(aggregation->plan.keys, i);
		aggregation->key_exprs =
			list_delete_nth_cell(aggregation->key_exprs, i);
	}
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
			return zm_refuse(aggregation, ZM_MISS_SHAPE, NULL);
		if (take_apart(&walk, lfirst(cell)) ||
			has_key(aggregation, lfirst(cell)))
			continue;
		if (!zm_match_computed(aggregation, lfirst(cell)))
			return false;
		add_key(aggregation, lfirst(cell), NULL, NIL);
	}
	drop_derived_periods(&walk);
	return true;
}
