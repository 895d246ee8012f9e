/*
 * partial_path.c
 *	  Paths and plans for the Zonemap Aggregate node, which emits partial states.
 *
 * Our paths name the scanned table as their parent, so that core still prunes partitions at run
 * time and gates the node on pseudoconstant quals.
 *
 * Partial states can come from workers as well.  So where the node has many rows to read,
 * there is a second path, with a Gather on top.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/appendinfo.h"
#include "optimizer/clauses.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/paramassign.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"
#include "optimizer/placeholder.h"
#include "optimizer/prep.h"
#include "optimizer/restrictinfo.h"
#include "optimizer/tlist.h"
#include "parser/parsetree.h"
#include "port/pg_bitutils.h"
#include "utils/selfuncs.h"

#include "compat.h"
#include "exec/nodes.h"
#include "plan/aggregate/partial_path.h"
#include "plan/aggregate/aggregates.h"
#include "plan/scan/paths.h"
#include "plan/cost/rivals.h"
#include "search/source.h"

/* About what the state of a sum takes. */
#define STATE_BYTES 128

/* See zm_count_groups(). */
#define ROWS_PER_GROUP 20

typedef struct Planning
{
	PlannerInfo *root;
	const ZmPartialRequest *request;
	ZmAggregateOptions options;
	bool has_partitions;
	AggClauseCosts partial_costs;
	List *paths; /* one for each table that is read */
	List *
		whole_paths; /* for a parallel plan: those that one participant runs ... */
	List *shared_paths; /* ... and those that they share */
	bool any_ours;
	bool has_gap; /* some table has no path */
	ZmMiss miss;
} Planning;

static bool
collect_params(Node *node, void *params)
{
	if (node != NULL && IsA(node, Param))
		*(List **) params = lappend(*(List **) params, node);
	return node != NULL && expression_tree_walker(node, collect_params, params);
}

static Node *
replace_outer_values(Node *node, void *arg)
{
	PlannerInfo *root = arg;

	/* A placeholder may also be for an expression on our own table. */
	if (node != NULL && IsA(node, PlaceHolderVar) &&
		bms_is_subset(
			zm_find_placeholder_info(root, (PlaceHolderVar *) node)->ph_eval_at,
			root->curOuterRels))
		return (Node *) replace_nestloop_param_placeholdervar(
			root, (PlaceHolderVar *) node);
	if (node != NULL && IsA(node, Var) &&
		bms_is_member(((Var *) node)->varno, root->curOuterRels))
		return (Node *) replace_nestloop_param_var(root, (Var *) node);
	return expression_tree_mutator(node, replace_outer_values, arg);
}

/* Turns a nested loop's outer columns into parameters.  Core does not, where the node carries its quals. */
static List *
with_parameters(PlannerInfo *root, const RelOptInfo *rel, const List *rinfos)
{
	List *result = NIL;
	ListCell *cell;

	foreach(cell, rinfos)
	{
		RestrictInfo *rinfo = makeNode(RestrictInfo);

		*rinfo = *lfirst_node(RestrictInfo, cell);
		rinfo->clause =
			(Expr *) replace_outer_values((Node *) rinfo->clause, root);
		rinfo->clause_relids = bms_intersect(rinfo->clause_relids, rel->relids);
		result = lappend(result, rinfo);
	}
	return result;
}

static Plan *
plan_aggregate(PlannerInfo *root, RelOptInfo *rel, CustomPath *path,
			   List *tlist, List *rinfos, List *children)
{
	ZmMatch *match = zm_match_path(root, path,
								   path->path.param_info != NULL
									   ? with_parameters(root, rel, rinfos)
									   : rinfos);
	ZmAggregation aggregation;
	ZmAggregatePlan *plan = &aggregation.plan;
	ZmAggregateOptions options = {true,
								  boolVal(lfourth(path->custom_private)) &&
									  !path->path.parallel_aware,
								  llast(path->custom_private)};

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

static const CustomPathMethods aggregate_path_methods = {
	.CustomName = "Zonemap Aggregate",
	.PlanCustomPath = plan_aggregate,
};

static List *
keys_of(const Planning *planning, const PathTarget *partial)
{
	return list_truncate(list_copy(partial->exprs),
						 list_length(planning->request->clause));
}

static bool
has_statistics(PlannerInfo *root, Node *expr)
{
	VariableStatData known;
	bool has_any;

	examine_variable(root, expr, 0, &known);
	has_any = HeapTupleIsValid(known.statsTuple);
	ReleaseVariableStats(known);
	return has_any;
}

/*
 * Without statistics on an expression, core takes it to have as many values as its columns.  But an
 * expression is mostly there to make few groups, and taking them for many costs more than the reverse.
 */
double
zm_count_groups(PlannerInfo *root, List *keys, double rows)
{
	List *columns = NIL;
	ListCell *cell;

	if (keys == NIL)
		return 1;
	foreach(cell, keys)
	{
		if (IsA(lfirst(cell), Var) || IsA(lfirst(cell), RelabelType) ||
			has_statistics(root, lfirst(cell)))
			columns = lappend(columns, lfirst(cell));
	}
	if (list_length(columns) == list_length(keys))
		return estimate_num_groups(root, keys, rows, NULL, NULL);
	return Min(estimate_num_groups(root, keys, rows, NULL, NULL),
			   Max(clamp_row_est(rows / ROWS_PER_GROUP),
				   columns != NIL
					   ? estimate_num_groups(root, columns, rows, NULL, NULL)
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
	zm_charge_for_workers(&shared->path);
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
	const RelOptInfo *outer = planning->request->narrowing.outer;
	ZmSearchCost search;
	double ngroups;
	CustomPath *custom;
	ListCell *cell;

	*miss = (ZmMiss){ZM_MISS_UNUSABLE};
	if (match->index->partial)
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

	search = zm_cost_search(match, outer != NULL ? outer->rows : 1);
	zm_estimate_rollups(match, &aggregation);
	custom = zm_make_path(match, &aggregate_path_methods);
	custom->flags = 0;
	custom->custom_private =
		lappend(lappend(custom->custom_private,
						makeBoolean(planning->options.is_alone)),
				planning->options.distinct);
	custom->path.pathtarget = partial;
	custom->path.parallel_safe &=
		planning->request->may_be_parallel && outer == NULL;

	/* The node may group more finely than the query, whose keys may have statistics of their own. */
	ngroups =
		zm_count_groups(planning->root, aggregation.key_exprs, match->rows);
	if (match->info->rel->statlist != NIL)
		ngroups = Max(ngroups,
					  zm_count_groups(planning->root,
									  keys_of(planning, partial), match->rows));
	*miss = zm_cost_aggregation(&custom->path, match, &aggregation, &search,
								ngroups);
	*shared = share_path(custom, &aggregation);
	return &custom->path;
}

/* The rival's rows have yet to be aggregated.  A scan by the node's own index is none, as it reads no less. */
static ZmUse
aggregating_rival(PlannerInfo *root, const Path *path)
{
	ZmUse rival = zm_find_rival(root, path->parent);

	if (rival.path != NULL && zm_is_our_path(rival.path) &&
		ZM_PATH_INDEX(rival.path) == ZM_PATH_INDEX(path))
		return (ZmUse){0};

	/* Before ANALYZE every row may be a group of its own, which only a scan in their order does not mind. */
	if (rival.path != NULL && IsA(rival.path, IndexPath) &&
		rival.path->pathkeys != NIL &&
		!has_statistics(
			root, (Node *) linitial_node(
					  TargetEntry,
					  ((const IndexPath *) rival.path)->indexinfo->indextlist)
					  ->expr))
		return (ZmUse){rival.path, rival.cost};
	rival.time +=
		rival.rows * list_length(path->pathtarget->exprs) * cpu_operator_cost;
	return rival;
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
	if (planning->request->is_ours || !planning->has_partitions)
	{
		PathTarget *input = create_empty_pathtarget();

		for (int i = 0; i < list_length(keys); i++)
			add_column_to_pathtarget(input, list_nth(keys, i),
									 partial->sortgrouprefs[i]);
		add_new_columns_to_pathtarget(input, path->pathtarget->exprs);
		path = (Path *) create_projection_path(
			root, rel, path, set_pathtarget_cost_width(root, input));
		clause = planning->request->clause;
	}
	path = (Path *) create_agg_path(
		root, rel, path, partial,
		clause != NIL ? AGG_HASHED
		: keys != NIL ? AGG_SORTED
					  : AGG_PLAIN,
		AGGSPLIT_INITIAL_SERIAL, clause, NIL, &planning->partial_costs,
		zm_count_groups(planning->root, keys, rel->rows));
	path->parallel_safe &= planning->request->may_be_parallel;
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
		ZmMiss miss = {ZM_MISS_JOIN};
		Path *shared = NULL;
		ZmMatch *match = zm_match_narrowed(planning->root, lfirst(cell), index,
										   &planning->request->narrowing);
		Path *path = match != NULL
						 ? match_path(planning, match, partial, &miss, &shared)
						 : NULL;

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

	if (best != NULL)
		zm_yield(planning->root, best, best_shared,
				 aggregating_rival(planning->root, best));

	/* Of a partitioned table, the largest partition that has a zonemap speaks for all. */
	if (closest.index != NULL && (planning->miss.index == NULL ||
								  rel->rows > planning->miss.index->rel->rows))
		planning->miss = closest;
	if (is_partition && !planning->request->needs_node)
	{
		Path *stock = stock_path(planning, rel, partial);

		if (best == NULL || compare_path_costs(stock, best, TOTAL_COST) <= 0)
			best = stock;
	}
	planning->has_gap |= best == NULL;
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

/* The costs of so many ordinary aggregates that are not the query's own. */
AggClauseCosts
zm_plain_aggregate_costs(int naggregates)
{
	return (AggClauseCosts){
		.transCost.per_tuple = naggregates * cpu_operator_cost,
		.transitionSpace = (Size) naggregates * STATE_BYTES};
}

/* The costs of a request's aggregates, in one step of their computation. */
AggClauseCosts
zm_aggregate_costs(PlannerInfo *root, const ZmPartialRequest *request,
				   AggSplit split)
{
	AggClauseCosts costs = {0};

	if (request->is_ours)
		return zm_plain_aggregate_costs(list_length(request->target->exprs) -
										list_length(request->clause));
	get_agg_clause_costs(root, split, &costs);
	return costs;
}

/* The path for one process, over the table or all its partitions, or NULL. */
static Path *
serial_path(Planning *planning, RelOptInfo *rel)
{
	const ZmPartialRequest *request = planning->request;
	const RelOptInfo *outer = request->narrowing.outer;
	bool has_children = planner_rt_fetch(rel->relid, planning->root)->inh;
	Path *path;

	if (has_children)
	{
		planning->partial_costs = zm_aggregate_costs(planning->root, request,
													 AGGSPLIT_INITIAL_SERIAL);
		add_partitions(planning, rel, request->target);
	}
	else
		add_table(planning, rel, request->target, false);
	if (!planning->any_ours || planning->has_gap)
		return NULL;
	if (!has_children)
		return linitial(planning->paths);
	path = (Path *) create_append_path(
		planning->root, rel, planning->paths, NIL, NIL,
		outer != NULL ? outer->relids : NULL, 0, false, -1);
	path->pathtarget = request->target;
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

/*
 * Returns the paths that meet a request through zonemaps: none, or one for a single process and
 * perhaps one with workers.  *miss says why there is none, or why they would read most rows.
 */
List *
zm_partial_paths(PlannerInfo *root, RelOptInfo *rel,
				 const ZmPartialRequest *request, ZmMiss *miss)
{
	Planning planning = {root,
						 request,
						 {zm_may_sum_floats(root, rel),
						  !request->is_ours &&
							  rel->reloptkind == RELOPT_BASEREL &&
							  !planner_rt_fetch(rel->relid, root)->inh,
						  request->distinct},
						 IS_PARTITIONED_REL(rel),
						 .miss = {ZM_MISS_UNUSABLE}};
	Path *alone = serial_path(&planning, rel);
	Path *parallel =
		alone != NULL ? parallel_path(&planning, rel, alone) : NULL;

	*miss = planning.miss;
	if (alone == NULL)
		return NIL;
	zm_charge_for_keys(alone, &request->narrowing);
	if (parallel == NULL)
		return list_make1(alone);
	zm_charge_for_keys(parallel, &request->narrowing);
	return list_make2(alone, parallel);
}
