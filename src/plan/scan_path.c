/*
 * scan_path.c
 *	  Paths and plans for the Zonemap Scan node.
 */
#include "postgres.h"

#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/restrictinfo.h"

#include "exec/nodes.h"
#include "plan/paths.h"

/* The path names the index only: the clauses are final just now. */
static Plan *
plan_scan(PlannerInfo *root, RelOptInfo *rel, CustomPath *path, List *tlist,
		  List *rinfos, List *children)
{
	IndexOptInfo *info =
		zm_find_index(rel, linitial_oid(linitial(path->custom_private)));
	ZmIndex *index = zm_plan_open(info);
	ZmMatch *match = zm_match_clauses(root, info, index, rinfos);
	CustomScan *plan = zm_make_plan(match, &zm_scan_methods, tlist);

	plan->scan.scanrelid = rel->relid;
	plan->scan.plan.qual = extract_actual_clauses(match->residual, false);
	zm_plan_close(index);
	return &plan->scan.plan;
}

static const CustomPathMethods scan_path_methods = {
	.CustomName = "Zonemap Scan",
	.PlanCustomPath = plan_scan,
};

static void
add_scan_path(const ZmMatch *match)
{
	PlannerInfo *root = match->root;
	RelOptInfo *rel = match->info->rel;
	ZmSearchCost cost = zm_cost_search(match, 1);
	CustomPath *custom = makeNode(CustomPath);
	Path *path = &custom->path;
	QualCost residual;

	path->pathtype = T_CustomScan;
	path->parent = rel;
	path->pathtarget = rel->reltarget;
	path->param_info =
		get_baserel_parampathinfo(root, rel, rel->lateral_relids);
	path->parallel_safe = rel->consider_parallel;
	path->rows = path->param_info ? path->param_info->ppi_rows : rel->rows;

	cost_qual_eval(&residual, match->residual, root);
	path->startup_cost =
		cost.startup + residual.startup + rel->reltarget->cost.startup;
	path->total_cost = path->startup_cost + cost.index + cost.heap_io +
					   cost.filter +
					   cost.rows * (cpu_tuple_cost + residual.per_tuple) +
					   path->rows * rel->reltarget->cost.per_tuple;

	custom->flags = CUSTOMPATH_SUPPORT_PROJECTION;
	custom->custom_private = list_make1(list_make1_oid(match->info->indexoid));
	custom->methods = &scan_path_methods;
	add_path(rel, path);
}

void
zm_add_scan_paths(PlannerInfo *root, RelOptInfo *rel)
{
	List *indexes = zm_usable_indexes(root, rel);
	ListCell *cell;

	foreach(cell, indexes)
	{
		IndexOptInfo *info = lfirst(cell);
		ZmIndex *index = zm_plan_open(info);
		ZmMatch *match =
			zm_match_clauses(root, info, index, rel->baserestrictinfo);

		if (match->clauses != NIL || index->partial)
			add_scan_path(match);
		zm_plan_close(index);
	}
}
