/*
 * present.c
 *	  Has a path's columns pass for other expressions with the same values.
 *
 * A plan node finds its input by looking for equal expressions in its child's target list.  Where we
 * compute a value in another way than the query wrote, a Zonemap Regroup node goes in between.
 */
#include "postgres.h"

#include "exec/nodes.h"
#include "plan/aggregate/present.h"

static Plan *
plan_regroup(PlannerInfo *root, RelOptInfo *rel, CustomPath *path, List *tlist,
			 List *rinfos, List *children)
{
	CustomScan *plan = makeNode(CustomScan);

	plan->scan.plan.targetlist = tlist;
	plan->custom_scan_tlist = copyObjectImpl(tlist);
	plan->custom_plans = children;
	plan->methods = &zm_regroup_methods;
	return &plan->scan.plan;
}

static const CustomPathMethods regroup_path_methods = {
	.CustomName = "Zonemap Regroup",
	.PlanCustomPath = plan_regroup,
};

/* Returns a path of this relation whose columns, in their order, are said to be the target's. */
Path *
zm_present_as(RelOptInfo *rel, PathTarget *target, Path *child)
{
	CustomPath *custom = makeNode(CustomPath);

	custom->path = *child;
	custom->path.type = T_CustomPath;
	custom->path.pathtype = T_CustomScan;
	custom->path.parent = rel;
	custom->path.pathtarget = target;
	custom->path.parallel_aware = false;
	custom->custom_paths = list_make1(child);
	custom->methods = &regroup_path_methods;
	return &custom->path;
}
