/*
 * skip_path.c
 *	  Paths and plans for the Zonemap Skip Scan node, on one index.
 *
 * Any finer grouping will do, as a group's first row is also the first of its part of the group.  So
 * the node groups by as many leading key columns as it takes to cover the query's, and to
 * reach the columns that it sorts by.
 */
#include "postgres.h"

#include "optimizer/optimizer.h"

#include "exec/nodes.h"
#include "plan/scan/paths.h"
#include "plan/skip/skip.h"

static Expr *
without_relabeling(Expr *expr)
{
	while (IsA(expr, RelabelType))
		expr = ((RelabelType *) expr)->arg;
	return expr;
}

/* Returns NULL unless a key column of the locator has this order. */
static ZmSortKeyPlan *
match_ordering(const ZmMatch *match, const ZmOrdering *ordering)
{
	const Var *var = (Var *) without_relabeling((Expr *) zm_for_member(
		match->root, match->info->rel, (Node *) ordering->expr));

	if (!IsA(var, Var) || !OidIsValid(ordering->sort_operator))
		return NULL;
	for (int i = 0; i < match->index->locator.nkeys; i++)
	{
		const ZmColumn *column = &match->index->columns[i];

		if (column->heap_attno == var->varattno)
			return zm_match_sort_key(match, column, ordering->sort_operator,
									 ordering->collation,
									 ordering->nulls_first);
	}
	return NULL;
}

/* The ZmSortKeyPlans of as many of the leading ZmOrderings as have one. */
static List *
match_orderings(const ZmMatch *match, const List *orderings)
{
	List *keys = NIL;
	ListCell *cell;

	foreach(cell, orderings)
	{
		ZmSortKeyPlan *key = match_ordering(match, lfirst(cell));

		if (key == NULL)
			break;
		keys = lappend(keys, key);
	}
	return keys;
}

static const ZmSortKeyPlan *
first_key(const List *keys)
{
	return linitial(keys);
}

/* How many key columns the node must group by. */
static int
count_grouped(const ZmMatch *match, const List *distinct, const List *orders)
{
	int grouped = 0;
	ListCell *cell;

	foreach(cell, distinct)
		grouped = Max(grouped, ((ZmSortKeyPlan *) lfirst(cell))->column + 1);
	foreach(cell, orders)
	{
		const List *keys = match_orderings(match, lfirst(cell));

		if (keys != NIL)
			grouped = Max(grouped, first_key(keys)->column);
	}
	return grouped;
}

/* Has the plan find each group's first row in an order, or returns false if it cannot. */
static bool
add_end(const ZmMatch *match, const List *order, ZmSkipPlan *plan)
{
	int grouped = list_length(plan->group);
	List *keys = match_orderings(match, order);
	int unmatched = list_length(order) - list_length(keys);
	ZmGroupEndPlan *end;
	int located;
	ListCell *cell;

	/* A column that is grouped by has one value. */
	while (keys != NIL && first_key(keys)->column < grouped)
		keys = list_delete_first(keys);
	if (keys == NIL)
		return unmatched == 0;
	located = zm_count_located_keys(match, keys);
	if (first_key(keys)->column > grouped || located == 0)
		return false;

	/* Only min() and max() give several orders, so one in the same direction is the same. */
	foreach(cell, plan->ends)
	{
		if (first_key(((ZmGroupEndPlan *) lfirst(cell))->keys)->start ==
			first_key(keys)->start)
			return true;
	}
	end = palloc(sizeof(ZmGroupEndPlan));
	end->needs_ties = unmatched > 0 || located < list_length(keys);
	end->keys = list_truncate(keys, located);
	plan->ends = lappend(plan->ends, end);
	return true;
}

/* Are the node's groups the query's, and does the locator have them in the query's order? */
static bool
can_stop_early(const ZmMatch *match, List *distinct, const ZmSkipPlan *plan)
{
	return first_key(distinct)->column == 0 &&
		   !first_key(distinct)->moves_nulls &&
		   zm_count_located_keys(match, distinct) == list_length(plan->group);
}

static bool
match_needs(const ZmMatch *match, const ZmNeeds *needs, ZmSkipPlan *plan)
{
	List *distinct = match_orderings(match, needs->distinct);
	int grouped = count_grouped(match, distinct, needs->orders);
	ListCell *cell;

	if (list_length(distinct) < list_length(needs->distinct))
		return false;
	for (int i = 0; i < grouped; i++)
	{
		/* Two groups could have one prefix. */
		if (zm_normkey_traits(&match->index->columns[i]).lossy)
			return false;
		plan->group = lappend(plan->group, zm_column_expr(match, i));
	}
	foreach(cell, needs->orders)
	{
		if (!add_end(match, lfirst(cell), plan))
			return false;
	}

	/* Going the way of the first end takes one descent for a group, and not two. */
	if (plan->ends != NIL)
		plan->backward =
			first_key(((ZmGroupEndPlan *) linitial(plan->ends))->keys)
				->backward;
	else
		plan->ends = list_make1(palloc0(sizeof(ZmGroupEndPlan)));
	if (needs->limit > 0 && can_stop_early(match, distinct, plan))
	{
		plan->limit = needs->limit;
		plan->backward = first_key(distinct)->backward;
	}
	return true;
}

static Plan *
plan_skip(PlannerInfo *root, RelOptInfo *rel, CustomPath *path, List *tlist,
		  List *rinfos, List *children)
{
	ZmMatch *match = zm_match_path(root, path, rinfos);
	ZmSkipPlan *plan = zm_unpack_skip(llast(path->custom_private));

	plan->search = zm_plan_search(match);
	return zm_finish_plan(zm_pack_skip(plan), match, &zm_skip_methods, tlist);
}

static const CustomPathMethods skip_path_methods = {
	.CustomName = "Zonemap Skip Scan",
	.PlanCustomPath = plan_skip,
};

/* Is this a path that zm_skip_path() made? */
bool
zm_is_skip_path(const Path *path)
{
	return IsA(path, CustomPath) &&
		   ((const CustomPath *) path)->methods == &skip_path_methods;
}

/* The node takes the keys of rows that the query does not want, and must compute nothing on those. */
static bool
has_plain_keys(const ZmIndex *index)
{
	for (int i = 0; i < index->locator.nkeys; i++)
	{
		if (index->columns[i].heap_attno == InvalidAttrNumber)
			return false;
	}
	return index->locator.nkeys > 0;
}

/* Returns a path that gives the needed rows of the index's table, and computes a target; or NULL. */
Path *
zm_skip_path(PlannerInfo *root, IndexOptInfo *info, const ZmNeeds *needs,
			 PathTarget *target)
{
	List *rinfos = info->rel->baserestrictinfo;
	ZmIndex *index = zm_plan_open(info);
	CustomPath *custom = NULL;
	ZmSkipPlan plan = {0};

	if (has_plain_keys(index) && !contain_volatile_functions((Node *) rinfos) &&
		match_needs(&(ZmMatch){root, info, index}, needs, &plan))
	{
		ZmMatch *match = zm_match_clauses(root, info, index, rinfos);

		custom = zm_make_path(match, &skip_path_methods);
		custom->path.pathtarget = target;
		plan.budget = zm_cost_skip(&custom->path, match, &plan);
		custom->custom_private =
			lappend(custom->custom_private, zm_pack_skip(&plan));
	}
	zm_plan_close(index);
	return (Path *) custom;
}
