/*
 * upper_paths.c
 *	  Offers our paths for GROUP BY, aggregates and DISTINCT, and notes why not.
 */
#include "postgres.h"

#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/restrictinfo.h"
#include "utils/selfuncs.h"

#include "plan/aggregate/aggregate_path.h"
#include "plan/aggregate/aggregates.h"
#include "plan/join/joins.h"
#include "plan/scan/paths.h"
#include "plan/scan/bitmap_cost.h"
#include "plan/skip/skip.h"
#include "plan/cost/rivals.h"
#include "plan/cost/prices.h"

/* Why a scan under core's own Agg would read the heap.  The largest partition speaks for all. */
static ZmMiss
miss_of_scan(PlannerInfo *root, RelOptInfo *rel)
{
	ZmMiss closest = {ZM_MISS_UNUSABLE};
	RelOptInfo *largest = NULL;
	ListCell *cell;

	foreach(cell, zm_child_rels(root, rel))
	{
		if (largest == NULL ||
			((RelOptInfo *) lfirst(cell))->rows > largest->rows)
			largest = lfirst(cell);
	}
	if (largest != NULL)
		return miss_of_scan(root, largest);
	foreach(cell, zm_usable_indexes(root, rel))
	{
		ZmMatch match = {root, lfirst(cell), zm_plan_open(lfirst(cell))};
		ZmMiss miss = zm_miss_of_stripes(
			&match, (Node *) list_make2(
						rel->reltarget->exprs,
						extract_actual_clauses(rel->baserestrictinfo, false)));

		zm_plan_close(match.index);
		miss.index = match.info;
		if (miss.reason == ZM_NO_MISS)
			return miss;
		if (miss.reason >= closest.reason)
			closest = miss;
	}
	return closest;
}

static void
offer(PlannerInfo *root, RelOptInfo *table, RelOptInfo *output_rel, Path *path,
	  ZmMiss miss)
{
	/* The values that we hand up are copies too. */
	if (path != NULL && zm_asks_about_storage((Node *) list_make2(
							root->processed_tlist, root->parse->havingQual)))
	{
		path = NULL;
		miss = (ZmMiss){ZM_MISS_SHAPE};
	}
	if (miss.reason == ZM_MISS_SHAPE && zm_wants_misses())
		miss = miss_of_scan(root, table);
	zm_note_miss(root, table, miss);
	if (path == NULL)
		return;

	/*
	 * If TimescaleDB's hook runs after ours, it takes any Agg over a hypertable for core's, and would
	 * aggregate our partial states again.  It leaves a projection alone, and this one does no work.
	 */
	if (table->fdw_private != NULL)
		path = (Path *) create_projection_path(root, output_rel, path,
											   path->pathtarget);
	add_path(output_rel, path);
}

/* The arguments of the DISTINCT aggregates. */
static List *
distinct_arguments(PathTarget *target, Node *having)
{
	List *found =
		pull_var_clause((Node *) list_make2(target->exprs, having),
						PVC_INCLUDE_AGGREGATES | PVC_RECURSE_WINDOWFUNCS |
							PVC_INCLUDE_PLACEHOLDERS);
	List *arguments = NIL;
	ListCell *cell;

	foreach(cell, found)
	{
		const Aggref *aggref = lfirst(cell);

		if (IsA(aggref, Aggref))
			arguments = list_concat(
				arguments,
				get_sortgrouplist_exprs(aggref->aggdistinct, aggref->args));
	}
	return arguments;
}

/*
 * Grouping by a DISTINCT argument is slow if that has many values, whereas the node's own DISTINCT
 * hardly minds.  So where their number is only core's guess, grouping must promise a clear gain.
 */
static bool
is_grouping_better(PlannerInfo *root, List *arguments, const Path *grouping,
				   const Path *distinct)
{
	EstimationInfo info;

	(void) estimate_num_groups(root, arguments, 1, NULL, &info);
	return (info.flags & SELFLAG_USED_DEFAULT ? ZM_GAIN_ON_A_GUESS : 1) *
			   grouping->total_cost <=
		   distinct->total_cost;
}

/* Offers a path that aggregates through zonemaps, if the query allows one. */
void
zm_add_aggregate_paths(PlannerInfo *root, RelOptInfo *input_rel,
					   RelOptInfo *grouped_rel, GroupPathExtraData *extra)
{
	ZmGrouping grouping = {grouped_rel->reltarget, root->parse->groupClause,
						   extra->havingQual};
	RelOptInfo *table = input_rel->reloptkind == RELOPT_JOINREL
							? zm_aggregated_table(root)
							: input_rel;
	List *arguments;
	ZmMiss miss;
	Path *path;

	if (table == NULL || zm_member_with_zonemap(root, table) == NULL ||
		IS_DUMMY_REL(input_rel) ||
		(!root->parse->hasAggs && root->parse->groupClause == NIL) ||
		zm_leaves_table_alone(root, table))
		return;

	if (root->parse->groupingSets != NIL)
		path = zm_regroup_path(root, input_rel, grouped_rel, grouping.having,
							   &miss);
	else if ((arguments =
				  distinct_arguments(grouping.target, grouping.having)) != NIL)
	{
		ZmMiss its_miss;
		Path *other =
			zm_distinct_path(root, input_rel, grouped_rel, grouping, &its_miss);

		path = zm_regroup_path(root, input_rel, grouped_rel, grouping.having,
							   &miss);
		if (other != NULL &&
			(path == NULL || !is_grouping_better(root, arguments, path, other)))
		{
			path = other;
			miss = its_miss;
		}
	}
	else
	{
		path = zm_grouping_path(root, input_rel, grouped_rel, &grouping, &miss);
		if (path == NULL && miss.reason == ZM_MISS_JOIN)
			path = zm_regroup_path(root, input_rel, grouped_rel,
								   grouping.having, &miss);
	}
	offer(root, table, grouped_rel, path, miss);
}

/* The same for SELECT DISTINCT, which is a grouping with no aggregates. */
void
zm_add_distinct_paths(PlannerInfo *root, RelOptInfo *input_rel,
					  RelOptInfo *distinct_rel)
{
	ZmGrouping grouping = {root->upper_targets[UPPERREL_DISTINCT],
						   root->parse->distinctClause, .is_ours = true};
	ZmMiss miss;
	Path *path;

	if (root->parse->hasDistinctOn || root->parse->hasTargetSRFs ||
		zm_member_with_zonemap(root, input_rel) == NULL ||
		IS_DUMMY_REL(input_rel))
		return;
	path = zm_grouping_path(root, input_rel, distinct_rel, &grouping, &miss);
	offer(root, input_rel, distinct_rel, path, miss);
}

static ZmServing
serving_of(const Path *path)
{
	ListCell *cell;

	switch (nodeTag(path))
	{
		case T_CustomPath:
			if (zm_is_skip_path(path))
				return ZM_SERVED_BY_ENDS;
			return zm_is_our_path(path) ? ZM_SERVED_BY_NODE : ZM_SERVED_BY_ROWS;
		case T_MinMaxAggPath:
			return ZM_SERVED_BY_ENDS;
		case T_AppendPath:
			foreach(cell, ((const AppendPath *) path)->subpaths)
			{
				ZmServing serving = serving_of(lfirst(cell));

				if (serving != ZM_SERVED_BY_ROWS)
					return serving;
			}
			return ZM_SERVED_BY_ROWS;
		case T_AggPath:
		case T_GatherMergePath:
		case T_GatherPath:
		case T_GroupPath:
		case T_GroupingSetsPath:
		case T_IncrementalSortPath:
		case T_LimitPath:
		case T_ProjectionPath:
		case T_ProjectSetPath:
		case T_SortPath:
		case T_UpperUniquePath:
		case T_WindowAggPath:
			/* In each of these the subpath comes first. */
			return serving_of(((const SortPath *) path)->subpath);
		default:
			return ZM_SERVED_BY_ROWS;
	}
}

/* Call this when a query's paths are complete. */
void
zm_finish_upper_paths(PlannerInfo *root, RelOptInfo *final_rel)
{
	const Path *best = NULL;
	ListCell *cell;

	if (!zm_has_pending_misses(root))
		return;
	foreach(cell, final_rel->pathlist)
	{
		if (best == NULL ||
			compare_fractional_path_costs(
				lfirst(cell), unconstify(Path *, best),
				root->parse->limitCount ? 1 : root->tuple_fraction) < 0)
			best = lfirst(cell);
	}
	zm_settle_misses(root, best != NULL ? serving_of(best) : ZM_SERVED_BY_ROWS);
}
