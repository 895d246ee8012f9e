/*
 * regroup.c
 *	  The Zonemap Regroup node, which passes its child's rows on unchanged.
 *
 * Its only job is to give its child's columns other names: see plan/aggregate/present.c.
 */
#include "postgres.h"

#include "executor/executor.h"

#include "exec/node_search.h"
#include "exec/nodes.h"

static void
regroup_begin(CustomScanState *node, EState *estate, int eflags)
{
	const CustomScan *plan = (const CustomScan *) node->ss.ps.plan;

	node->custom_ps =
		list_make1(ExecInitNode(linitial(plan->custom_plans), estate, eflags));

	/* The slots that we return are the child's. */
	node->ss.ps.resultops = ExecGetResultSlotOps(linitial(node->custom_ps),
												 &node->ss.ps.resultopsfixed);
	node->ss.ps.resultopsset = true;
}

static TupleTableSlot *
regroup_exec(CustomScanState *node)
{
	return ExecProcNode(linitial(node->custom_ps));
}

static void
regroup_rescan(CustomScanState *node)
{
	PlanState *child = linitial(node->custom_ps);

	if (node->ss.ps.chgParam != NULL)
		UpdateChangedParamSet(child, node->ss.ps.chgParam);
	if (child->chgParam == NULL)
		ExecReScan(child);
}

static void
regroup_end(CustomScanState *node)
{
	ExecEndNode(linitial(node->custom_ps));
}

static const CustomExecMethods exec_methods = {
	.CustomName = "Zonemap Regroup",
	.BeginCustomScan = regroup_begin,
	.ExecCustomScan = regroup_exec,
	.ReScanCustomScan = regroup_rescan,
	.EndCustomScan = regroup_end,
};

static Node *
regroup_create(CustomScan *plan)
{
	return (Node *) zm_node_create(sizeof(CustomScanState), &exec_methods);
}

const CustomScanMethods zm_regroup_methods = {
	.CustomName = "Zonemap Regroup",
	.CreateCustomScanState = regroup_create,
};
