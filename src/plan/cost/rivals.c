/*
 * rivals.c
 *	  When a zonemap leaves a query to another way of reading the table.
 *
 * Core charges a page that is read out of order as if it came from the disk.  When the table is cached,
 * a sequential scan therefore takes ten to thirty times as long for its cost as an index scan of
 * scattered rows does, and no price for a scan of stripes is right against both.
 *
 * So a path has a "time" besides its cost, in the same units, which leaves out the waiting for pages that
 * are likely to be cached.  The "rival" of a new path is the one that would be chosen without it.
 * There is one rule: unless the new path is clearly quicker, it must cost more than its rival.
 */
#include "postgres.h"

#include <math.h>

#include "catalog/pg_statistic.h"
#include "optimizer/cost.h"
#include "optimizer/paths.h"
#include "utils/lsyscache.h"
#include "utils/selfuncs.h"

#include "compat.h"
#include "plan/cost/ours.h"
#include "plan/cost/prices.h"
#include "plan/cost/rivals.h"
#include "search/choice.h"

/* A path of ours carries its time as an integer, in these parts of its cost. */
#define PARTS_OF_COST 1e9

/* Does an ordered index of all the table's rows start with this column of ours? */
bool
zm_rival_starts_with(const ZmMatch *match, int column)
{
	ListCell *cell;

	foreach(cell, match->info->rel->indexlist)
	{
		const IndexOptInfo *other = lfirst(cell);

		if (other->sortopfamily != NULL && other->indpred == NIL &&
			other->indexkeys[0] != 0 &&
			other->indexkeys[0] == match->info->indexkeys[column] &&
			other->indexcollations[0] ==
				match->index->columns[column].collation)
			return true;
	}
	return false;
}

/* Is the table alone on the right of a semijoin or an antijoin?  Then an outer row needs only one match. */
bool
zm_needs_one_match(const PlannerInfo *root, const RelOptInfo *rel)
{
	ListCell *cell;

	foreach(cell, root->join_info_list)
	{
		const SpecialJoinInfo *join = lfirst(cell);

		if ((join->jointype == JOIN_SEMI || join->jointype == JOIN_ANTI) &&
			bms_equal(IS_OTHER_REL(rel) ? rel->top_parent_relids : rel->relids,
					  join->syn_righthand))
			return true;
	}
	return false;
}

/* The share of the query's tables that does not fit in the cache. */
static double
share_uncached(const PlannerInfo *root)
{
	return Max(1 - effective_cache_size / Max(root->total_table_pages, 1), 0);
}

/* Records how much of a path's total cost is for waiting on pages. */
void
zm_note_waiting(PlannerInfo *root, Path *path, Cost waiting)
{
	double spared = (1 - share_uncached(root)) * waiting /
					Max(path->total_cost, cpu_operator_cost);

	ZM_PATH_TIME(path) =
		makeInteger((int) (PARTS_OF_COST * (1 - Min(spared, 1))));
}

/* The time in the indexes of a search.  An index's cost is for its entries and for their pages. */
static Cost
time_in_indexes(const Path *path)
{
	Cost time = 0;
	ListCell *cell;

	if (IsA(path, IndexPath))
	{
		const IndexPath *search = (const IndexPath *) path;
		const IndexOptInfo *info = search->indexinfo;

		return search->indextotalcost * cpu_index_tuple_cost /
			   (cpu_index_tuple_cost +
				list_length(search->indexclauses) * cpu_operator_cost +
				random_page_cost * info->pages / Max(info->tuples, 1));
	}
	foreach(cell, zm_bitmap_inputs(path))
		time += time_in_indexes(lfirst(cell));
	return time;
}

/* How closely the heap follows the order of the index's first column, from 0 to 1. */
static double
orderliness(PlannerInfo *root, const IndexOptInfo *info)
{
	VariableStatData column;
	AttStatsSlot slot;
	double correlation = 0;

	examine_variable(
		root, (Node *) linitial_node(TargetEntry, info->indextlist)->expr, 0,
		&column);
	if (HeapTupleIsValid(column.statsTuple) &&
		get_attstatsslot(&slot, column.statsTuple, STATISTIC_KIND_CORRELATION,
						 InvalidOid, ATTSTATSSLOT_NUMBERS))
	{
		correlation = slot.numbers[0];
		free_attstatsslot(&slot);
	}
	ReleaseVariableStats(column);
	return correlation * correlation;
}

/* The cost of testing a row by the table's clauses, but for those that an index has gone by. */
static Cost
cost_of_filter(const Path *search)
{
	List *searched = IsA(search, IndexPath)
						 ? ((const IndexPath *) search)->indexclauses
						 : NIL;
	Cost cost = 0;
	ListCell *cell;

	foreach(cell, search->parent->baserestrictinfo)
	{
		RestrictInfo *rinfo = lfirst(cell);

		if (!is_redundant_with_indexclauses(rinfo, searched))
			cost += rinfo->eval_cost.per_tuple;
	}
	return cost;
}

/* The time of an index scan or a bitmap scan, if all its pages are cached. */
static Cost
time_of_fetching(PlannerInfo *root, const Path *path)
{
	const RelOptInfo *rel = path->parent;
	Path *search = IsA(path, IndexPath) ? unconstify(Path *, path)
										: linitial(zm_bitmap_inputs(path));
	double heap_pages = Max(rel->pages, 1);
	Selectivity share;
	double rows;
	double pages;

	cost_bitmap_tree_node(search, &(Cost){0}, &share);
	rows = clamp_row_est(share * rel->tuples);
	pages = heap_pages * (1 - exp(-rows / heap_pages));
	if (path->pathtype == T_IndexOnlyScan)
		pages *= 1 - rel->allvisfrac;
	if (IsA(search, IndexPath) && pages > 1)
		pages += orderliness(root, ((IndexPath *) search)->indexinfo) *
				 Min(share * heap_pages - pages, 0);
	return time_in_indexes(search) + pages * ZM_VISIT_COST * cpu_operator_cost +
		   rows * (cpu_tuple_cost + cost_of_filter(search)) +
		   path->rows * path->pathtarget->cost.per_tuple;
}

/* By the time that the table's rows are grouped, core may have put these nodes on its paths. */
static const Path *
scan_under(const Path *path)
{
	if (IsA(path, ProjectionPath))
		return scan_under(((const ProjectionPath *) path)->subpath);
	return IsA(path, GatherPath)
			   ? scan_under(((const GatherPath *) path)->subpath)
			   : path;
}

/* A scan's time for each unit of its cost. */
static double
pace_of(PlannerInfo *root, const Path *path)
{
	double uncached = share_uncached(root);

	if (zm_is_our_path(path))
		return intVal(ZM_PATH_TIME(path)) / PARTS_OF_COST;
	if (!IsA(path, IndexPath) && !IsA(path, BitmapHeapPath))
		return 1;
	return uncached + (1 - uncached) * time_of_fetching(root, path) /
						  Max(path->total_cost, cpu_operator_cost);
}

/* How often a nested loop may run the path. */
static double
count_runs(const PlannerInfo *root, const Path *path)
{
	double runs = 1;

	for (int i = -1; (i = bms_next_member(PATH_REQ_OUTER(path), i)) >= 0;)
	{
		if (i < root->simple_rel_array_size &&
			root->simple_rel_array[i] != NULL)
			runs *= Max(root->simple_rel_array[i]->rows, 1);
	}
	return runs;
}

/* The share of a path's rows that are fetched, given that they need no sorting. */
static double
share_wanted(const PlannerInfo *root, const Path *path)
{
	const Query *query = root->parse;
	double wanted = root->tuple_fraction;

	if (path->param_info != NULL)
		wanted = zm_needs_one_match(root, path->parent);
	else if (query->hasAggs || query->groupClause != NIL ||
			 query->distinctClause != NIL || query->hasWindowFuncs ||
			 bms_membership(root->all_baserels) != BMS_SINGLETON)
		wanted = 0;
	if (wanted <= 0)
		return 1;
	return wanted < 1 ? wanted : Min(wanted / Max(path->rows, 1), 1);
}

/* Leaves the time as that which is spent above the path. */
static ZmUse
start_use(const PlannerInfo *root, const Path *path)
{
	bool is_sorted =
		path->param_info != NULL ||
		pathkeys_contained_in(root->query_pathkeys, path->pathkeys);
	double share = is_sorted ? share_wanted(root, path) : 1;
	double runs = count_runs(root, path);
	Cost sorting = is_sorted ? 0 : path->rows * cpu_tuple_cost;

	return (ZmUse){path,
				   runs * (path->startup_cost +
						   share * (path->total_cost - path->startup_cost)) +
					   sorting,
				   sorting, runs * share * path->rows};
}

/* Also makes the use's path its scan. */
static ZmUse
finish_use(PlannerInfo *root, ZmUse use)
{
	const Path *scan = scan_under(use.path);
	double spared = (1 - pace_of(root, scan)) * scan->total_cost /
					Max(use.path->total_cost, cpu_operator_cost);

	use.time += (use.cost - use.time) * (1 - spared);
	use.path = scan;
	return use;
}

/* What reading the table by this path comes to. */
ZmUse
zm_use_of(PlannerInfo *root, const Path *path)
{
	return finish_use(root, start_use(root, path));
}

/* Core plans min() and max() as scans with a LIMIT before it comes to the table. */
static ZmUse
use_of_ends(const PlannerInfo *root)
{
	const List *grouped = root->upper_rels[UPPERREL_GROUP_AGG];
	ZmUse use = {0};
	ListCell *cell;

	foreach(cell,
			grouped != NIL ? linitial_node(RelOptInfo, grouped)->pathlist : NIL)
	{
		const MinMaxAggPath *ends = lfirst(cell);

		for (int i = 0;
			 IsA(ends, MinMaxAggPath) && i < list_length(ends->mmaggregates);
			 i++)
		{
			const MinMaxAggInfo *end = list_nth(ends->mmaggregates, i);

			use.path = scan_under(end->path);
			use.cost += end->pathcost;
			use.time += end->pathcost * pace_of(end->subroot, use.path);
		}
	}
	return use;
}

/*
 * The way in which the query would read the table, if it got no more paths.  Where costs are close we
 * cannot tell which the joins will favor, and take the quickest.
 */
ZmUse
zm_find_rival(PlannerInfo *root, const RelOptInfo *rel)
{
	ZmUse ends =
		rel->reloptkind == RELOPT_BASEREL ? use_of_ends(root) : (ZmUse){0};
	ZmUse cheapest = {0};
	ZmUse quickest = {0};
	ListCell *cell;

	foreach(cell, rel->pathlist)
	{
		ZmUse use = start_use(root, lfirst(cell));

		if (!zm_is_disabled(use.path) &&
			(cheapest.path == NULL || use.cost < cheapest.cost))
			cheapest = use;
	}
	if (ends.path != NULL && !zm_is_disabled(ends.path) &&
		(cheapest.path == NULL || ends.cost < cheapest.cost))
		return ends;
	if (cheapest.path == NULL ||
		scan_under(cheapest.path)->pathtype == T_SeqScan)
		return quickest;
	foreach(cell, rel->pathlist)
	{
		ZmUse use = start_use(root, lfirst(cell));

		if (zm_is_disabled(use.path) ||
			use.cost > ZM_CLEAR_GAIN * cheapest.cost)
			continue;
		use = finish_use(root, use);
		if (quickest.path == NULL || use.time < quickest.time)
			quickest = use;
	}
	return quickest;
}

/* Does it take no longer than planning our nodes would? */
bool
zm_is_quick(ZmUse rival)
{
	return rival.path != NULL &&
		   rival.time < ZM_PLANNING_COST * cpu_operator_cost;
}

/* Has another kind of index so quick a search that we should offer nothing? */
bool
zm_leaves_table_alone(PlannerInfo *root, const RelOptInfo *rel)
{
	ZmUse rival = zm_find_rival(root, rel);

	return zm_is_quick(rival) &&
		   (IsA(rival.path, IndexPath) || IsA(rival.path, BitmapHeapPath)) &&
		   !zm_uses_zonemap(rival.path);
}

/*
 * Applies the rule to a path of ours, and to the same for workers unless that is NULL.  A close call goes to
 * another kind of index, but between two of our own it is left to the costs.
 */
void
zm_yield(PlannerInfo *root, Path *path, Path *shared, ZmUse rival)
{
	Cost handicap;

	if (rival.path == NULL ||
		(zm_uses_zonemap(rival.path) ? 1 / ZM_CLEAR_GAIN : ZM_CLEAR_GAIN) *
				zm_use_of(root, path).time <
			rival.time)
		return;

	/* Twice, since core may charge a join more for its inner side than we can foresee. */
	handicap = 2 * rival.cost / count_runs(root, path);
	path->startup_cost += handicap;
	path->total_cost += handicap;
	if (shared == NULL)
		return;
	shared->startup_cost += handicap;
	shared->total_cost += handicap;
}
