/*
 * aggregate_path.c
 *	  Paths and plans for the Zonemap Aggregate node.
 *
 * The node emits partial states, and core's Agg finalizes them, which gives us
 * grouping, HAVING and partitions.  Our paths name the scanned table as their
 * parent, so that core still prunes partitions at run time and gates the node
 * on pseudoconstant quals.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/appendinfo.h"
#include "optimizer/clauses.h"
#include "optimizer/cost.h"
#include "optimizer/pathnode.h"
#include "optimizer/prep.h"
#include "optimizer/restrictinfo.h"
#include "optimizer/tlist.h"
#include "utils/selfuncs.h"

#include "compat.h"
#include "exec/nodes.h"
#include "plan/aggregates.h"
#include "plan/paths.h"
#include "plan/rivals.h"

typedef struct Planning
{
	PlannerInfo *root;
	RelOptInfo *grouped_rel;
	AggStrategy strategy;
	AggClauseCosts partial_costs;
	List *paths; /* one for each table that is read */
	bool any_ours;
} Planning;

static bool
collect_params(Node *node, void *params)
{
	if (node != NULL && IsA(node, Param))
		*(List **) params = lappend(*(List **) params, node);
	return node != NULL && expression_tree_walker(node, collect_params, params);
}

static List *
add_cargo(List *tlist, List *exprs)
{
	RowExpr *row = makeNode(RowExpr);

	row->args = exprs;
	row->row_typeid = RECORDOID;
	row->location = -1;
	return lappend(tlist, makeTargetEntry((Expr *) row,
										  (AttrNumber) (list_length(tlist) + 1),
										  NULL, true));
}

static List *
encode_rollups(const ZmAggregation *aggregation)
{
	if (!aggregation->suits_rollups)
		return NIL;
	return list_make3_int((int) aggregation->qual_columns,
						  (int) aggregation->key_columns,
						  (int) aggregation->needed_columns);
}

static Plan *
plan_aggregate(PlannerInfo *root, RelOptInfo *rel, CustomPath *path,
			   List *tlist, List *rinfos, List *children)
{
	ZmMatch *match = zm_match_path(root, path, rinfos);
	List *residual = extract_actual_clauses(match->residual, false);
	List *scan_tlist = make_tlist_from_pathtarget(path->path.pathtarget);
	ZmAggregation aggregation;
	List *params = NIL;
	CustomScan *plan;

	if (!zm_match_aggregation(match, path->path.pathtarget, &aggregation))
		elog(ERROR, "aggregates no longer match the zonemap index");
	plan = zm_make_plan(match, &zm_aggregate_methods, tlist);
	plan->flags = 0;
	plan->custom_private = list_concat(
		plan->custom_private,
		list_make5(aggregation.keys, aggregation.outputs,
				   makeBoolean(match->unmatched == NIL), aggregation.filters,
				   encode_rollups(&aggregation)));

	scan_tlist = add_cargo(scan_tlist, lsecond(plan->custom_exprs));
	scan_tlist = add_cargo(scan_tlist, residual);
	scan_tlist = add_cargo(scan_tlist, lthird(plan->custom_exprs));
	scan_tlist =
		add_cargo(scan_tlist, get_tlist_exprs(match->info->indextlist, true));
	scan_tlist =
		add_cargo(scan_tlist, copyObjectImpl(aggregation.category_quals));
	plan->custom_scan_tlist =
		add_cargo(scan_tlist, copyObjectImpl(aggregation.filter_clauses));

	/* The planner looks here for the parameters that call for a rescan. */
	collect_params((Node *) residual, &params);
	collect_params((Node *) path->path.pathtarget->exprs, &params);
	plan->custom_exprs = list_concat(list_make2(match->arguments, params),
									 aggregation.filter_arguments);

	zm_plan_close(match->index);
	return &plan->scan.plan;
}

static const CustomPathMethods aggregate_path_methods = {
	.CustomName = "Zonemap Aggregate",
	.PlanCustomPath = plan_aggregate,
};

static double
count_groups(const Planning *planning, const PathTarget *partial, double rows)
{
	int nkeys = list_length(planning->root->parse->groupClause);

	if (nkeys == 0)
		return 1;
	return estimate_num_groups(planning->root,
							   list_truncate(list_copy(partial->exprs), nkeys),
							   rows, NULL, NULL);
}

static Path *
match_path(const Planning *planning, ZmMatch *match, PathTarget *partial,
		   double ngroups)
{
	ZmAggregation aggregation;
	ZmSearchCost search;
	CustomPath *custom;

	/* The planner would not find a subplan among what the node carries. */
	if (match->index->partial ||
		zm_locks_more_than_rival(match->root, match->info) ||
		!zm_match_aggregation(match, partial, &aggregation) ||
		contain_subplans(
			(Node *) extract_actual_clauses(match->residual, false)))
		return NULL;
	search = zm_cost_search(match, 1);
	zm_estimate_rollups(match, &aggregation);
	if (aggregation.rolled_share < 1 - ZM_POOR_SHARE &&
		zm_search_should_yield(match, &search.estimate))
		return NULL;

	custom = zm_make_path(match, &aggregate_path_methods, NULL);
	custom->flags = 0;
	custom->path.pathtarget = partial;
	custom->path.parallel_safe &= planning->grouped_rel->consider_parallel;
	zm_cost_aggregation(&custom->path, match, &aggregation, &search, ngroups);
	return zm_sorted_rival_is_close(match, &custom->path) ? NULL
														  : &custom->path;
}

/* A partition may do better, or have to make do, with core's partial Agg. */
static void
add_table(Planning *planning, RelOptInfo *rel, PathTarget *partial,
		  bool is_partition)
{
	PlannerInfo *root = planning->root;
	double ngroups = count_groups(planning, partial, rel->rows);
	List *indexes = zm_usable_indexes(root, rel);
	Path *best = NULL;
	ListCell *cell;

	if (is_partition)
	{
		/* The partition's path labels no key that core found redundant. */
		List *keys = zm_distinct_group_clause(root);
		bool one_group = keys == NIL && planning->strategy == AGG_HASHED;

		best = (Path *) create_agg_path(
			root, rel, rel->cheapest_total_path, partial,
			one_group ? AGG_SORTED : planning->strategy,
			AGGSPLIT_INITIAL_SERIAL, keys, NIL, &planning->partial_costs,
			ngroups);
		best->parallel_safe &= planning->grouped_rel->consider_parallel;
	}
	foreach(cell, indexes)
	{
		ZmIndex *index = zm_plan_open(lfirst(cell));
		Path *path = match_path(
			planning,
			zm_match_clauses(root, lfirst(cell), index, rel->baserestrictinfo),
			partial, ngroups);

		zm_plan_close(index);
		if (path != NULL &&
			(best == NULL || compare_path_costs(path, best, TOTAL_COST) < 0))
			best = path;
	}
	if (best == NULL)
		return;
	planning->any_ours |= IsA(best, CustomPath);
	planning->paths = lappend(planning->paths, best);
}

static void
add_partitions(Planning *planning, RelOptInfo *rel, PathTarget *partial)
{
	check_stack_depth();
	for (int i = -1; (i = bms_next_member(rel->live_parts, i)) >= 0;)
	{
		RelOptInfo *child = rel->part_rels[i];
		PathTarget *translated;

		if (IS_DUMMY_REL(child))
			continue;
		translated = copy_pathtarget(partial);
		translated->exprs = (List *) adjust_appendrel_attrs(
			planning->root, (Node *) partial->exprs, 1,
			&planning->root->append_rel_array[child->relid]);
		if (IS_PARTITIONED_REL(child))
			add_partitions(planning, child, translated);
		else
			add_table(planning, child, translated, true);
	}
}

static bool
has_zonemap(PlannerInfo *root, RelOptInfo *rel)
{
	check_stack_depth();
	if (!IS_PARTITIONED_REL(rel))
		return zm_usable_indexes(root, rel) != NIL;
	for (int i = -1; (i = bms_next_member(rel->live_parts, i)) >= 0;)
	{
		if (has_zonemap(root, rel->part_rels[i]))
			return true;
	}
	return false;
}

static bool
query_is_suitable(PlannerInfo *root, RelOptInfo *input_rel,
				  const GroupPathExtraData *extra)
{
	Query *parse = root->parse;

	return IS_SIMPLE_REL(input_rel) && input_rel->rtekind == RTE_RELATION &&
		   bms_is_empty(input_rel->lateral_relids) &&
		   parse->groupingSets == NIL &&
		   (extra->flags & GROUPING_CAN_PARTIAL_AGG) &&
		   (parse->groupClause == NIL ||
			(enable_hashagg && grouping_is_hashable(parse->groupClause))) &&
		   has_zonemap(root, input_rel);
}

/* Offers a path that aggregates through zonemaps, if the query allows one. */
void
zm_add_aggregate_paths(PlannerInfo *root, RelOptInfo *input_rel,
					   RelOptInfo *grouped_rel, GroupPathExtraData *extra)
{
	Planning planning = {root, grouped_rel,
						 root->parse->groupClause ? AGG_HASHED : AGG_PLAIN};
	AggClauseCosts final_costs = {0};
	PathTarget *partial;
	Path *path;

	if (!query_is_suitable(root, input_rel, extra))
		return;
	partial =
		zm_partial_target(root, grouped_rel->reltarget, extra->havingQual);
	if (partial == NULL)
		return;

	if (IS_PARTITIONED_REL(input_rel))
	{
		get_agg_clause_costs(root, AGGSPLIT_INITIAL_SERIAL,
							 &planning.partial_costs);
		add_partitions(&planning, input_rel, partial);
	}
	else
		add_table(&planning, input_rel, partial, false);
	if (!planning.any_ours)
		return;

	path = linitial(planning.paths);
	if (IS_PARTITIONED_REL(input_rel))
	{
		path = (Path *) create_append_path(root, input_rel, planning.paths, NIL,
										   NIL, NULL, 0, false, -1);
		path->pathtarget = partial;
	}

	get_agg_clause_costs(root, AGGSPLIT_FINAL_DESERIAL, &final_costs);
	add_path(grouped_rel, (Path *) create_agg_path(
							  root, grouped_rel, path, grouped_rel->reltarget,
							  planning.strategy, AGGSPLIT_FINAL_DESERIAL,
							  root->parse->groupClause,
							  (List *) extra->havingQual, &final_costs,
							  Min(path->rows, count_groups(&planning, partial,
														   input_rel->rows))));
}
