/*
 * aggregate_limit.c
 *	  Lets the aggregate node leave out the groups that ORDER BY and LIMIT would.
 *
 * If the order starts with a time that is a key, the node can stop reading early
 * (exec/aggregate/leading.c).  If it starts with a total, it can emit only the best groups
 * (exec/aggregate/best_groups.c).
 */
#include "postgres.h"

#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/typcache.h"

#include "plan/aggregate/aggregates.h"
#include "plan/clause/times.h"

static bool
has_safe_arguments(const ZmMatch *match, int first)
{
	for (int i = first; i < list_length(match->arguments); i++)
	{
		if (zm_argument_risk(match->root, list_nth(match->arguments, i)) !=
			ZM_RISK_NONE)
			return false;
	}
	return true;
}

/* The number of the key that is this time, or -1. */
static int
find_time(const ZmAggregation *aggregation, Node *expr)
{
	ZmMatch *match = aggregation->match;
	int narguments = list_length(match->arguments);
	List *steps;
	const ZmColumn *column = zm_match_time(match, expr, &steps);
	bool is_safe = has_safe_arguments(match, narguments);

	match->arguments = list_truncate(match->arguments, narguments);
	if (column == NULL || !is_safe || column->heap_attno == InvalidAttrNumber ||
		!(zm_is_datetime_type(column->input_type) ||
		  zm_is_integer_time(column->input_type)))
		return -1;
	for (int i = 0; i < list_length(aggregation->plan.keys); i++)
	{
		const ZmGroupKeyPlan *key = list_nth(aggregation->plan.keys, i);

		if (key->column == column->number && equal(key->expr, expr) &&
			list_length(key->steps) == list_length(steps))
			return i;
	}
	return -1;
}

/* The number of the output that is this count, sum or average, or -1.  The node's groups must be the query's. */
static int
find_total(const ZmAggregation *aggregation, const Node *expr)
{
	PlannerInfo *root = aggregation->match->root;
	ListCell *cell;

	if (!IsA(expr, Aggref) || aggregation->has_finer_groups)
		return -1;
	foreach(cell, root->parse->groupClause)
	{
		if (!zm_equality_is_identity(lfirst(cell), root->processed_tlist))
			return -1;
	}
	foreach(cell, aggregation->plan.outputs)
	{
		const ZmOutputPlan *output = lfirst(cell);

		if (output->aggref->aggno == ((const Aggref *) expr)->aggno &&
			(output->type == ZM_AGG_COUNT || output->type == ZM_AGG_SUM ||
			 output->type == ZM_AGG_AVG))
			return foreach_current_index(cell);
	}
	return -1;
}

/* Call this once the keys and the aggregates have been matched. */
void
zm_match_limit(ZmAggregation *aggregation)
{
	PlannerInfo *root = aggregation->match->root;
	const Query *query = root->parse;
	ZmLimitPlan limit = {
		aggregation->options.is_alone ? zm_constant_limit(query) : 0};
	SortGroupClause *order;
	TypeCacheEntry *type;
	Node *expr;

	if (limit.count == 0 || query->sortClause == NIL || root->hasHavingQual ||
		query->hasWindowFuncs || query->hasTargetSRFs ||
		query->distinctClause != NIL)
		return;
	order = linitial(query->sortClause);
	expr = get_sortgroupclause_expr(order, root->processed_tlist);
	type =
		lookup_type_cache(exprType(expr), TYPECACHE_LT_OPR | TYPECACHE_GT_OPR);
	if (order->sortop != type->lt_opr && order->sortop != type->gt_opr)
		return;
	limit.start = order->sortop == type->lt_opr ? ZM_LOWER : ZM_UPPER;
	limit.nulls_first = order->nulls_first;
	if ((limit.key = find_time(aggregation, expr)) >= 0)
		aggregation->plan.limit = limit;
	else if ((limit.key = find_total(aggregation, expr)) >= 0)
		aggregation->plan.best = limit;
}
