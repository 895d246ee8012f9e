/*
 * aggregate_path.c
 *	  Paths and plans for the Zonemap Aggregate node.
 *
 * The node emits partial states, and core's Agg finalizes them, which gives us
 * grouping, HAVING and partitions.  Our paths name the scanned table as their
 * parent, so that core still prunes partitions at run time and gates the node
 * on pseudoconstant quals.
 *
 * Partial states can come from workers as well.  So where the node has many rows to read,
 * there is a second path, with a Gather under the Agg.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/appendinfo.h"
#include "optimizer/clauses.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"
#include "optimizer/planner.h"
#include "optimizer/prep.h"
#include "optimizer/restrictinfo.h"
#include "optimizer/tlist.h"
#include "parser/parsetree.h"
#include "port/pg_bitutils.h"
#include "utils/selfuncs.h"

#include "compat.h"
#include "exec/nodes.h"
#include "plan/aggregate/aggregate_path.h"
#include "plan/aggregate/aggregates.h"
#include "plan/scan/paths.h"
#include "plan/cost/rivals.h"
#include "search/source.h"

/* About what the state of a sum takes. */
#define STATE_BYTES 128

/* See count_groups(). */
#define ROWS_PER_GROUP 20

typedef struct Planning
{
	PlannerInfo *root;
	RelOptInfo *output_rel;
	const ZmGrouping *grouping;
	AggStrategy strategy;
	ZmAggregateOptions options;
	bool has_partitions;
	AggClauseCosts partial_costs;
	List *paths; /* one for each table that is read */
	List *
		whole_paths; /* for a parallel plan: those that one participant runs ... */
	List *shared_paths; /* ... and those that they share */
	bool any_ours;
	ZmMiss miss;
} Planning;

static bool
collect_params(Node *node, void *params)
{
	if (node != NULL && IsA(node, Param))
		*(List **) params = lappend(*(List **) params, node);
	return node != NULL && expression_tree_walker(node, collect_params, params);
}

static Plan *
plan_aggregate(PlannerInfo *root, RelOptInfo *rel, CustomPath *path,
			   List *tlist, List *rinfos, List *children)
{
	ZmMatch *match = zm_match_path(root, path, rinfos);
	ZmAggregation aggregation;
	ZmAggregatePlan *plan = &aggregation.plan;
	ZmAggregateOptions options = {true,
								  boolVal(lsecond(path->custom_private)) &&
									  !path->path.parallel_aware,
								  lthird(path->custom_private)};

	if (!zm_match_aggregation(match, path->path.pathtarget, options,
							  &aggregation))
		elog(ERROR, "aggregates no longer match the zonemap index");
	plan->search = zm_plan_search(match);

	/* The planner does not look for parameters where these expressions are carried. */
	collect_params((Node *) plan->rows.residual, &plan->params);
	collect_params((Node *) path->path.pathtarget->exprs, &plan->params);
	return zm_finish_plan(zm_pack_aggregate(plan), match, &zm_aggregate_methods,
						  tlist);
}

const CustomPathMethods zm_aggregate_path_methods = {
	.CustomName = "Zonemap Aggregate",
	.PlanCustomPath = plan_aggregate,
};

static List *
keys_of(const Planning *planning, const PathTarget *partial)
{
	return list_truncate(list_copy(partial->exprs),
						 list_length(planning->grouping->clause));
}

/*
 * Without statistics on an expression, core takes it to have as many values as its columns.  But an
 * expression is mostly there to make few groups, and taking them for many costs more than the reverse.
 */
static double
count_groups(const Planning *planning, List *keys, double rows)
{
	List *columns = NIL;
	ListCell *cell;

	if (keys == NIL)
		return 1;
	foreach(cell, keys)
	{
		if (IsA(lfirst(cell), Var) || IsA(lfirst(cell), RelabelType))
			columns = lappend(columns, lfirst(cell));
	}
	if (list_length(columns) == list_length(keys))
		return estimate_num_groups(planning->root, keys, rows, NULL, NULL);
	return Min(estimate_num_groups(planning->root, keys, rows, NULL, NULL),
			   Max(clamp_row_est(rows / ROWS_PER_GROUP),
				   columns != NIL ? estimate_num_groups(planning->root, columns,
														rows, NULL, NULL)
								  : 1));
}

/* The same path for workers to share, or NULL if it has too little to read. */
static Path *
share_path(const CustomPath *alone, const ZmAggregation *aggregation)
{
	RelOptInfo *rel = alone->path.parent;
	int workers =
		alone->path.parallel_safe && aggregation->options.distinct == NIL &&
				aggregation->plan.limit.count == 0 &&
				aggregation->pages_read > 2 * ZM_PAGES_PER_CLAIM
			? compute_parallel_worker(rel, aggregation->pages_read, -1,
									  max_parallel_workers_per_gather)
			: 0;
	CustomPath *shared;
	Cost saved;

	if (workers == 0)
		return NULL;
	shared = memcpy(palloc(sizeof(CustomPath)), alone, sizeof(CustomPath));
	shared->path.parallel_aware = true;
	shared->path.parallel_workers = workers;
	saved = aggregation->shared_cost * (1 - 1 / zm_sharers(workers));
	shared->path.startup_cost -= saved;
	shared->path.total_cost -= saved;
	shared->path.rows = aggregation->all_rows;
	shared->path.total_cost +=
		(aggregation->all_rows - alone->path.rows) *
		(alone->path.total_cost - alone->path.startup_cost) / alone->path.rows;
	return &shared->path;
}

/*
 * Returns the node's path on one index, or NULL.  Says why, if that would not do much good.
 * Sets *shared as share_path() gives it.
 */
static Path *
match_path(const Planning *planning, ZmMatch *match, PathTarget *partial,
		   ZmMiss *miss, Path **shared)
{
	ZmAggregation aggregation;
	ZmSearchCost search;
	CustomPath *custom;
	ListCell *cell;

	*miss = (ZmMiss){match->index->partial ? ZM_MISS_UNUSABLE
										   : ZM_MISS_SERIALIZABLE};
	if (match->index->partial ||
		zm_locks_more_than_rival(match->root, match->info))
		return NULL;
	if (!zm_match_aggregation(match, partial, planning->options, &aggregation))
	{
		*miss = aggregation.miss;
		return NULL;
	}

	/* The planner would not find a subplan among what the node carries. */
	foreach(cell, match->residual)
	{
		*miss = (ZmMiss){ZM_MISS_SHAPE};
		if (contain_subplans((Node *) lfirst_node(RestrictInfo, cell)->clause))
			return NULL;
	}

	search = zm_cost_search(match, 1);
	zm_estimate_rollups(match, &aggregation);
	custom = zm_make_path(match, &zm_aggregate_path_methods, NULL);
	custom->flags = 0;
	custom->custom_private =
		lappend(lappend(custom->custom_private,
						makeBoolean(planning->options.is_alone)),
				planning->options.distinct);
	custom->path.pathtarget = partial;
	custom->path.parallel_safe &= planning->output_rel->consider_parallel;
	*miss = zm_cost_aggregation(
		&custom->path, match, &aggregation, &search,
		count_groups(planning, aggregation.key_exprs, match->info->rel->rows));
	if ((Max(aggregation.rolled_share, aggregation.striped_share) <
			 1 - ZM_POOR_SHARE &&
		 zm_search_should_yield(match, &search.estimate)) ||
		zm_sorted_rival_is_close(match, &custom->path))
		return NULL;
	*shared = share_path(custom, &aggregation);
	return &custom->path;
}

/* Core's partial Agg over a partition. */
static Path *
stock_path(const Planning *planning, RelOptInfo *rel, PathTarget *partial)
{
	PlannerInfo *root = planning->root;
	Path *path = rel->cheapest_total_path;
	List *keys = keys_of(planning, partial);

	/* The partition's path labels no key that core found redundant. */
	List *clause = zm_distinct_group_clause(root);

	/* Core has partitions compute its keys, but not tables that inherit. */
	if (planning->grouping->is_ours || !planning->has_partitions)
	{
		PathTarget *input = create_empty_pathtarget();

		for (int i = 0; i < list_length(keys); i++)
			add_column_to_pathtarget(input, list_nth(keys, i),
									 partial->sortgrouprefs[i]);
		add_new_columns_to_pathtarget(input, path->pathtarget->exprs);
		path = (Path *) create_projection_path(
			root, rel, path, set_pathtarget_cost_width(root, input));
		clause = planning->grouping->clause;
	}
	path = (Path *) create_agg_path(
		root, rel, path, partial,
		clause == NIL && planning->strategy == AGG_HASHED ? AGG_SORTED
														  : planning->strategy,
		AGGSPLIT_INITIAL_SERIAL, clause, NIL, &planning->partial_costs,
		count_groups(planning, keys, rel->rows));
	path->parallel_safe &= planning->output_rel->consider_parallel;
	return path;
}

/* A partition may do better, or have to make do, with core's partial Agg. */
static void
add_table(Planning *planning, RelOptInfo *rel, PathTarget *partial,
		  bool is_partition)
{
	List *indexes = zm_usable_indexes(planning->root, rel);
	Path *best = NULL;
	Path *best_shared = NULL;
	ZmMiss closest = {ZM_MISS_UNUSABLE};
	ListCell *cell;

	foreach(cell, indexes)
	{
		ZmIndex *index = zm_plan_open(lfirst(cell));
		ZmMiss miss;
		Path *shared = NULL;
		Path *path = match_path(planning,
								zm_match_clauses(planning->root, lfirst(cell),
												 index, rel->baserestrictinfo),
								partial, &miss, &shared);

		zm_plan_close(index);
		miss.index = lfirst(cell);
		if (path != NULL &&
			(best == NULL || compare_path_costs(path, best, TOTAL_COST) < 0))
		{
			best = path;
			best_shared = shared;
			closest = miss;
		}
		else if (best == NULL && closest.reason != ZM_NO_MISS &&
				 (miss.reason == ZM_NO_MISS || miss.reason >= closest.reason))
			closest = miss;
	}

	/* Of a partitioned table, the largest partition that has a zonemap speaks for all. */
	if (closest.index != NULL && (planning->miss.index == NULL ||
								  rel->rows > planning->miss.index->rel->rows))
		planning->miss = closest;
	if (is_partition)
	{
		Path *stock = stock_path(planning, rel, partial);

		if (best == NULL || compare_path_costs(stock, best, TOTAL_COST) <= 0)
			best = stock;
	}
	if (best == NULL)
		return;
	planning->any_ours |= IsA(best, CustomPath);
	planning->paths = lappend(planning->paths, best);
	if (IsA(best, CustomPath) && best_shared != NULL)
		planning->shared_paths = lappend(planning->shared_paths, best_shared);
	else
		planning->whole_paths = lappend(planning->whole_paths, best);
}

static void
add_partitions(Planning *planning, RelOptInfo *rel, PathTarget *partial)
{
	ListCell *cell;

	check_stack_depth();
	foreach(cell, zm_child_rels(planning->root, rel))
	{
		RelOptInfo *child = lfirst(cell);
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

/*
 * What a finalizing Agg needs from below: the keys, then the partial form of each
 * aggregate, HAVING's too.  NULL if it needs anything else.
 */
static PathTarget *
partial_target(PlannerInfo *root, const ZmGrouping *grouping)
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
		zm_find_aggregates(
			(Node *) list_make2(grouping->target->exprs, grouping->having),
			partial->exprs, &aggrefs) != NULL)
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

/* The costs of so many ordinary aggregates that are not the query's own. */
AggClauseCosts
zm_plain_aggregate_costs(int naggregates)
{
	return (AggClauseCosts){
		.transCost.per_tuple = naggregates * cpu_operator_cost,
		.transitionSpace = (Size) naggregates * STATE_BYTES};
}

static AggClauseCosts
costs_of(const Planning *planning, const PathTarget *partial, AggSplit split)
{
	AggClauseCosts costs = {0};

	if (planning->grouping->is_ours)
		return zm_plain_aggregate_costs(
			list_length(partial->exprs) -
			list_length(planning->grouping->clause));
	get_agg_clause_costs(planning->root, split, &costs);
	return costs;
}

/*
 * Returns a path that gives this partial target through zonemaps, for a table or for all its
 * partitions, or NULL.  *miss says why there is none, or why it would read most rows.
 */
static Path *
partial_path(Planning *planning, RelOptInfo *rel, PathTarget *partial,
			 ZmMiss *miss)
{
	bool has_children = planner_rt_fetch(rel->relid, planning->root)->inh;
	Path *path;

	if (has_children)
	{
		planning->partial_costs =
			costs_of(planning, partial, AGGSPLIT_INITIAL_SERIAL);
		add_partitions(planning, rel, partial);
	}
	else
		add_table(planning, rel, partial, false);
	*miss = planning->miss;
	if (!planning->any_ours)
		return NULL;
	if (!has_children)
		return linitial(planning->paths);
	path = (Path *) create_append_path(planning->root, rel, planning->paths,
									   NIL, NIL, NULL, 0, false, -1);
	path->pathtarget = partial;
	return path;
}

/* The same with workers, given that path.  NULL if they cannot pay, or may not be used. */
static Path *
parallel_path(const Planning *planning, RelOptInfo *rel, const Path *alone)
{
	Path *path =
		planning->shared_paths != NIL ? linitial(planning->shared_paths) : NULL;
	int workers = 0;
	double rows;
	ListCell *cell;

	if (!alone->parallel_safe || alone->total_cost <= parallel_setup_cost ||
		max_parallel_workers_per_gather == 0)
		return NULL;
	if (IsA(alone, AppendPath))
	{
		/* As core does, give a worker to each doubling of the partitions. */
		foreach(cell, planning->shared_paths)
			workers = Max(workers, ((Path *) lfirst(cell))->parallel_workers);
		if (enable_parallel_append)
			workers = Min(
				Max(workers,
					pg_leftmost_one_pos32(list_length(planning->paths)) + 1),
				max_parallel_workers_per_gather);
		else if (planning->whole_paths != NIL)
			return NULL;
		path = (Path *) create_append_path(
			planning->root, rel, planning->whole_paths, planning->shared_paths,
			NIL, NULL, workers, enable_parallel_append, -1);
		path->pathtarget = alone->pathtarget;
	}
	if (path == NULL)
		return NULL;

	/* Each participant may meet each group, but mostly it has its own times. */
	rows = (IsA(alone, AppendPath) ? alone : path)->rows *
		   Min(zm_sharers(path->parallel_workers), 1.5);
	return (Path *) create_gather_path(planning->root, rel, path,
									   alone->pathtarget, NULL, &rows);
}

/* Puts core's Agg on top of a partial path, to combine and finalize its states. */
static Path *
finalize(const Planning *planning, Path *path, double ngroups)
{
	const ZmGrouping *grouping = planning->grouping;
	AggClauseCosts costs =
		costs_of(planning, path->pathtarget, AGGSPLIT_FINAL_DESERIAL);

	return (Path *) create_agg_path(planning->root, planning->output_rel, path,
									grouping->target, planning->strategy,
									AGGSPLIT_FINAL_DESERIAL, grouping->clause,
									(List *) grouping->having, &costs, ngroups);
}

/* Returns a path that computes the whole grouping, or NULL.  *miss is as for partial_path(). */
Path *
zm_grouping_path(PlannerInfo *root, RelOptInfo *input_rel,
				 RelOptInfo *output_rel, const ZmGrouping *grouping,
				 ZmMiss *miss)
{
	Planning planning = {root,
						 output_rel,
						 grouping,
						 grouping->clause ? AGG_HASHED : AGG_PLAIN,
						 {zm_may_sum_floats(root, input_rel),
						  !grouping->is_ours &&
							  input_rel->reloptkind == RELOPT_BASEREL &&
							  !planner_rt_fetch(input_rel->relid, root)->inh,
						  grouping->distinct},
						 IS_PARTITIONED_REL(input_rel),
						 .miss = {ZM_MISS_UNUSABLE}};
	PathTarget *partial;
	Path *path;
	Path *parallel;
	double ngroups;

	*miss = (ZmMiss){ZM_MISS_SETTING};
	if (!enable_indexscan || (grouping->clause != NIL && !enable_hashagg))
		return NULL;
	*miss = (ZmMiss){ZM_MISS_SHAPE};
	if (!bms_is_empty(input_rel->lateral_relids) ||
		!grouping_is_hashable(grouping->clause) ||
		(partial = partial_target(root, grouping)) == NULL)
		return NULL;
	path = partial_path(&planning, input_rel, partial, miss);
	if (path == NULL)
		return NULL;
	ngroups =
		Min(path->rows, count_groups(&planning, keys_of(&planning, partial),
									 input_rel->rows));
	parallel = parallel_path(&planning, input_rel, path);
	path = finalize(&planning, path, ngroups);
	if (parallel == NULL)
		return path;
	parallel = finalize(&planning, parallel, ngroups);
	return compare_path_costs(parallel, path, TOTAL_COST) < 0 ? parallel : path;
}
