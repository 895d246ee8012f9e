/*
 * zonemap_rescan_test.c
 *	  Stands in for an extension whose node does not say which parameters have changed.
 *
 * Each path of a table named "wrapped" gets a node on top that passes its rows on.  That node
 * rescans its child without setting the child's chgParam, as TimescaleDB's ConstraintAwareAppend does.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "nodes/extensible.h"
#include "optimizer/paths.h"
#include "utils/lsyscache.h"

PG_MODULE_MAGIC;

#if PG_VERSION_NUM < 160000
void _PG_init(void); /* NOLINT(bugprone-reserved-identifier) */
#endif

static set_rel_pathlist_hook_type next_rel_hook;

static void
begin_wrapper(CustomScanState *node, EState *estate, int eflags)
{
	const CustomScan *plan = (CustomScan *) node->ss.ps.plan;

	node->custom_ps =
		list_make1(ExecInitNode(linitial(plan->custom_plans), estate, eflags));
}

static TupleTableSlot *
next_row(ScanState *node)
{
	TupleTableSlot *slot =
		ExecProcNode(linitial(((CustomScanState *) node)->custom_ps));

	return TupIsNull(slot) ? NULL : ExecCopySlot(node->ss_ScanTupleSlot, slot);
}

static TupleTableSlot *
exec_wrapper(CustomScanState *node)
{
	return ExecScan(&node->ss, next_row, NULL);
}

static void
rescan_wrapper(CustomScanState *node)
{
	ExecReScan(linitial(node->custom_ps));
}

static void
end_wrapper(CustomScanState *node)
{
	ExecEndNode(linitial(node->custom_ps));
}

static Node *
create_state(CustomScan *plan)
{
	static const CustomExecMethods methods = {.CustomName = "Wrapper",
											  .BeginCustomScan = begin_wrapper,
											  .ExecCustomScan = exec_wrapper,
											  .ReScanCustomScan =
												  rescan_wrapper,
											  .EndCustomScan = end_wrapper};
	CustomScanState *node = makeNode(CustomScanState);

	node->methods = &methods;
	return (Node *) node;
}

static Plan *
plan_wrapper(PlannerInfo *root, RelOptInfo *rel, CustomPath *path, List *tlist,
			 List *rinfos, List *children)
{
	static const CustomScanMethods methods = {"Wrapper", create_state};
	CustomScan *plan = makeNode(CustomScan);

	plan->scan.plan.targetlist = tlist;
	plan->custom_scan_tlist = ((Plan *) linitial(children))->targetlist;
	plan->custom_plans = children;
	plan->methods = &methods;
	return &plan->scan.plan;
}

static void
wrap_paths(PlannerInfo *root, RelOptInfo *rel, Index rti, RangeTblEntry *rte)
{
	static const CustomPathMethods methods = {"Wrapper", plan_wrapper};
	ListCell *cell;

	if (next_rel_hook != NULL)
		next_rel_hook(root, rel, rti, rte);
	if (rte->rtekind != RTE_RELATION ||
		strcmp(get_rel_name(rte->relid), "wrapped") != 0)
		return;

	foreach(cell, rel->pathlist)
	{
		CustomPath *wrapper = palloc0(sizeof(CustomPath));

		wrapper->path = *(Path *) lfirst(cell);
		NodeSetTag(wrapper, T_CustomPath);
		wrapper->path.pathtype = T_CustomScan;
		wrapper->custom_paths = list_make1(lfirst(cell));
		wrapper->methods = &methods;
		lfirst(cell) = wrapper;
	}
}

void
_PG_init(void)
{
	next_rel_hook = set_rel_pathlist_hook;
	set_rel_pathlist_hook = wrap_paths;
}
