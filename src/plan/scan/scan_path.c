/*
 * scan_path.c
 *	  Paths and plans for the Zonemap Scan node: plain, parallel and for joins.
 *
 * Core would use a zonemap only through a bitmap, and test every row of its pages in
 * the executor.  So for each table that has one we offer paths of our own, which
 * compete with core's by cost.
 */
#include "postgres.h"

#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"
#include "optimizer/restrictinfo.h"

#include "exec/nodes.h"
#include "plan/scan/paths.h"
#include "plan/cost/rivals.h"
#include "search/source.h"

static Plan *
plan_scan(PlannerInfo *root, RelOptInfo *rel, CustomPath *path, List *tlist,
		  List *rinfos, List *children)
{
	ZmMatch *match = zm_match_path(root, path, rinfos);
	ZmSearchPlan plan = zm_plan_search(match);

	return zm_finish_plan(zm_pack_search(&plan), match, &zm_scan_methods,
						  tlist);
}

static const CustomPathMethods scan_path_methods = {
	.CustomName = "Zonemap Scan",
	.PlanCustomPath = plan_scan,
};

static void
add_plain_paths(const ZmMatch *match, const ZmSearchCost *search)
{
	RelOptInfo *rel = match->info->rel;
	Path *path = &zm_make_path(match, &scan_path_methods, NULL)->path;
	int workers = 0;

	zm_cost_scan(path, match, search);
	if (zm_sorted_rival_is_close(match, path))
		return;
	add_path(rel, path);

	/* Core would give workers to a partition of any size. */
	if (rel->consider_parallel && (rel->reloptkind == RELOPT_BASEREL ||
								   search->estimate.pages > ZM_PAGES_PER_CLAIM))
		workers = compute_parallel_worker(rel, search->estimate.pages, -1,
										  max_parallel_workers_per_gather);
	if (workers > 0)
	{
		path = &zm_make_path(match, &scan_path_methods, NULL)->path;
		path->parallel_aware = true;
		path->parallel_workers = workers;
		zm_cost_scan(path, match, search);
		add_partial_path(rel, path);
	}
}

/* As core does, assume a loop for each row of the smallest outer table. */
static double
count_loops(PlannerInfo *root, Relids outer)
{
	double loops = 0;

	for (int i = -1; (i = bms_next_member(outer, i)) >= 0;)
	{
		const RelOptInfo *rel =
			i < root->simple_rel_array_size ? root->simple_rel_array[i] : NULL;

		if (rel != NULL && rel->rows > 0 && (loops == 0 || rel->rows < loops))
			loops = rel->rows;
	}
	return Max(loops, 1);
}

/*
 * Core has listed the outer relations that give any index a key.  Add those of
 * join clauses that only we can use.
 */
static List *
parameterizations(const ZmMatch *base)
{
	RelOptInfo *rel = base->info->rel;
	ListCell *cell;

	foreach(cell, rel->joininfo)
	{
		RestrictInfo *rinfo = lfirst(cell);

		if (join_clause_is_movable_to(rinfo, rel) &&
			zm_match_clauses(base->root, base->info, base->index,
							 list_make1(rinfo))
					->clauses != NIL)
			get_baserel_parampathinfo(
				base->root, rel,
				bms_union(rel->lateral_relids,
						  bms_difference(rinfo->clause_relids, rel->relids)));
	}
	return rel->ppilist;
}

static void
add_join_paths(const ZmMatch *base)
{
	RelOptInfo *rel = base->info->rel;
	List *candidates = parameterizations(base);
	ListCell *cell;

	foreach(cell, candidates)
	{
		ParamPathInfo *outer = lfirst(cell);
		ZmMatch *match = zm_match_clauses(
			base->root, base->info, base->index,
			list_concat_copy(rel->baserestrictinfo, outer->ppi_clauses));
		ZmSearchCost search;
		Path *path;

		/* A lateral table has no paths but parameterized ones. */
		if (list_length(match->clauses) <= (bms_is_empty(rel->lateral_relids)
												? list_length(base->clauses)
												: 0))
			continue;
		search = zm_cost_search(match,
								count_loops(base->root, outer->ppi_req_outer));
		path = &zm_make_path(match, &scan_path_methods, outer)->path;
		zm_cost_scan(path, match, &search);
		add_path(rel, path);
	}
}

/* Opening an index is much of the time that planning a partition takes. */
static bool
may_be_useful(PlannerInfo *root, const IndexOptInfo *info)
{
	const RelOptInfo *rel = info->rel;

	return rel->baserestrictinfo != NIL || info->indpred != NIL ||
		   rel->joininfo != NIL || rel->ppilist != NIL ||
		   root->query_pathkeys != NIL;
}

static void
add_index_paths(PlannerInfo *root, IndexOptInfo *info)
{
	RelOptInfo *rel = info->rel;
	ZmIndex *index = zm_plan_open(info);
	ZmMatch *match = zm_match_clauses(root, info, index, rel->baserestrictinfo);
	bool prunes = match->clauses != NIL || index->partial;
	List *order = zm_match_order(match);

	if (prunes && bms_is_empty(rel->lateral_relids))
	{
		ZmSearchCost search = zm_cost_search(match, 1);

		if (!zm_search_should_yield(match, &search.estimate))
			add_plain_paths(match, &search);
	}
	if (order != NIL && bms_is_empty(rel->lateral_relids))
		zm_add_ordered_paths(match, order);
	add_join_paths(match);
	zm_plan_close(index);
}

/* Offers the scans and ordered scans of each of the table's usable zonemaps. */
void
zm_add_scan_paths(PlannerInfo *root, RelOptInfo *rel)
{
	List *indexes = zm_usable_indexes(root, rel);
	ListCell *cell;

	if (indexes == NIL || zm_locks_more_than_rival(root, linitial(indexes)))
		return;
	foreach(cell, indexes)
	{
		if (may_be_useful(root, lfirst(cell)))
			add_index_paths(root, lfirst(cell));
	}
}
