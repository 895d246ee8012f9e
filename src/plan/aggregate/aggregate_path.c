/*
 * aggregate_path.c
 *	  Plans a grouping as partial states from zonemaps, and core's Agg to finalize them.
 *
 * That Agg gives us grouping, HAVING and partitions.  The states come straight from a table
 * (partial_path.c), or through its joins (plan/join/joined_states.c).
 */
#include "postgres.h"

#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/planner.h"
#include "optimizer/tlist.h"

#include "plan/aggregate/aggregate_path.h"
#include "plan/aggregate/aggregates.h"
#include "plan/join/joins.h"

/*
 * A query may show a column that it does not group by, if it groups by that table's primary key.
 * Adds such columns of the expressions to a target that has the keys, and their aggregates to a list.
 * Returns false if there is one, and the input is not a join.
 */
bool
zm_add_dependent_columns(const RelOptInfo *input_rel, PathTarget *target,
						 Node *exprs, List **aggrefs)
{
	Node *column;

	while ((column = zm_find_aggregates(exprs, target->exprs, aggrefs)) != NULL)
	{
		if (!IS_JOIN_REL(input_rel))
			return false;
		add_column_to_pathtarget(target, (Expr *) column, 0);
	}
	return true;
}

/*
 * What a finalizing Agg needs from below: the keys, then the partial form of each
 * aggregate, HAVING's too.  Only a join can also give the columns that depend on a key.  NULL if
 * it needs anything else.
 */
static PathTarget *
partial_target(PlannerInfo *root, const RelOptInfo *input_rel,
			   const ZmGrouping *grouping)
{
	PathTarget *partial = create_empty_pathtarget();
	List *aggrefs = NIL;
	ListCell *cell;

	foreach(cell, grouping->target->exprs)
	{
		Index ref = get_pathtarget_sortgroupref(grouping->target,
												foreach_current_index(cell));

		if (ref != 0 &&
			get_sortgroupref_clause_noerr(ref, grouping->clause) != NULL)
			add_column_to_pathtarget(partial, lfirst(cell), ref);
	}
	if (list_length(partial->exprs) != list_length(grouping->clause) ||
		!zm_add_dependent_columns(
			input_rel, partial,
			(Node *) list_make2(grouping->target->exprs, grouping->having),
			&aggrefs))
		return NULL;

	foreach(cell, aggrefs)
	{
		Aggref *aggref = copyObjectImpl(lfirst(cell));
		ZmAggregateType type;
		Oid sort_operator;

		if (aggref->aggorder != NIL ||
			!(zm_classify_aggregate(aggref->aggfnoid, &type, &sort_operator) ||
			  zm_may_call_aggregate(root, aggref)))
			return NULL;
		mark_partial_aggref(aggref, AGGSPLIT_INITIAL_SERIAL);
		add_column_to_pathtarget(partial, (Expr *) aggref, 0);
	}
	return set_pathtarget_cost_width(root, partial);
}

/* Returns a path that computes the whole grouping, or NULL.  *miss is as for zm_partial_paths(). */
Path *
zm_grouping_path(PlannerInfo *root, RelOptInfo *input_rel,
				 RelOptInfo *output_rel, const ZmGrouping *grouping,
				 ZmMiss *miss)
{
	ZmPartialRequest request = {NULL, grouping->clause, grouping->is_ours,
								grouping->distinct,
								output_rel->consider_parallel};
	AggClauseCosts costs;
	List *paths;
	Path *best = NULL;
	double ngroups;
	ListCell *cell;

	*miss = (ZmMiss){ZM_MISS_SETTING};
	if (!enable_indexscan || (grouping->clause != NIL && !enable_hashagg))
		return NULL;
	*miss = (ZmMiss){ZM_MISS_SHAPE};
	if (!bms_is_empty(input_rel->lateral_relids) ||
		!grouping_is_hashable(grouping->clause) ||
		(request.target = partial_target(root, input_rel, grouping)) == NULL)
		return NULL;
	paths = IS_JOIN_REL(input_rel)
				? zm_joined_states(root, input_rel, &request, miss)
				: zm_partial_paths(root, input_rel, &request, miss);
	if (paths == NIL)
		return NULL;

	costs = zm_aggregate_costs(root, &request, AGGSPLIT_FINAL_DESERIAL);
	ngroups = zm_count_groups(root,
							  list_truncate(list_copy(request.target->exprs),
											list_length(grouping->clause)),
							  input_rel->rows);

	foreach(cell, paths)
	{
		Path *path = (Path *) create_agg_path(
			root, output_rel, lfirst(cell), grouping->target,
			grouping->clause != NIL ? AGG_HASHED : AGG_PLAIN,
			AGGSPLIT_FINAL_DESERIAL, grouping->clause,
			(List *) grouping->having, &costs,
			Min(ngroups, ((Path *) lfirst(cell))->rows));

		if (best == NULL || compare_path_costs(path, best, TOTAL_COST) < 0)
			best = path;
	}
	return best;
}
