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

static Plan *
plan_scan(PlannerInfo *root, RelOptInfo *rel, CustomPath *path, List *tlist,
		  List *rinfos, List *children)
{
	ZmMatch *match = zm_match_path(root, path, rinfos);
	CustomScan *plan = zm_make_plan(match, &zm_scan_methods, tlist);

	plan->scan.plan.qual = extract_actual_clauses(match->residual, false);
	zm_plan_close(match->index);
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
	Path *path =
		&zm_make_path(match, &scan_path_methods,
					  get_baserel_parampathinfo(root, rel, rel->lateral_relids))
			 ->path;
	QualCost residual;

	cost_qual_eval(&residual, match->residual, root);
	path->startup_cost =
		cost.startup + residual.startup + rel->reltarget->cost.startup;
	path->total_cost = path->startup_cost + cost.index + cost.heap_io +
					   cost.filter +
					   cost.rows * (cpu_tuple_cost + residual.per_tuple) +
					   path->rows * rel->reltarget->cost.per_tuple;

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
