/*
 * regroup.c
 *	  The Zonemap Regroup node, which passes its child's rows on unchanged.
 *
 * plan/aggregate/regroup.c computes the query's aggregates by others: count(*), say, as a sum of counts.
 * The nodes above look for the aggregates that the query wrote.  This node's only job is to
 * declare that its child's columns are those.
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
}

/* The child is an Agg, whose slot is virtual as ours would be. */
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
