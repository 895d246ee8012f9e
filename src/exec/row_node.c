/*
 * row_node.c
 *	  What the nodes that return table rows have in common.
 *
 * The scan, the ordered scan and the skip scan differ only in how they find their next row.
 * This file makes each behave as the executor expects of a scan: with a heap slot, a
 * qual, rescans, EvalPlanQual's rechecks and cursors that go backwards.
 */
#include "postgres.h"

#include "compat.h"
#include "exec/report.h"
#include "exec/row_node.h"

/* Returns a zeroed node state of this size, starting with a ZmRowNode. */
Node *
zm_row_node_create(Size size, const CustomExecMethods *methods)
{
	CustomScanState *node = zm_node_create(size, methods);

	Assert(size >= sizeof(ZmRowNode));
#if ZM_HAVE_CUSTOM_SLOT_OPS
	node->slotOps = &TTSOpsBufferHeapTuple;
#endif
	return (Node *) node;
}

/*
 * Gives a scan the kind of slot that a sequential scan has, as system columns
 * and WHERE CURRENT OF need.  Later servers have done so on seeing slotOps.
 */
static void
use_heap_slot(CustomScanState *node)
{
#if !ZM_HAVE_CUSTOM_SLOT_OPS
	PlanState *state = &node->ss.ps;

	/* The expressions were compiled for a virtual slot, so compile again. */
	ExecInitScanTupleSlot(state->state, &node->ss,
						  RelationGetDescr(node->ss.ss_currentRelation),
						  &TTSOpsBufferHeapTuple);
	state->subPlan = NIL;
	ExecAssignScanProjectionInfo(&node->ss);
	state->qual = ExecInitQual(state->plan->qual, state);
#endif
}

/* Opens the search.  "find_next" stores each row in the scan slot. */
void
zm_row_node_begin(ZmRowNode *node, const ZmSearchPlan *plan, int eflags,
				  ExecScanAccessMtd find_next)
{
	use_heap_slot(&node->node);
	zm_search_begin(&node->search, &node->node, plan, eflags);
	node->find_next = find_next;
	if (eflags & EXEC_FLAG_BACKWARD)
		node->scroll = zm_scroll_create(&node->node.ss, find_next);
}

/* Leaves the qual to find_next, which must return only rows that pass it. */
void
zm_row_node_test_early(ZmRowNode *node)
{
	node->tests_early = true;
	node->early_qual = node->node.ss.ps.qual;
	node->node.ss.ps.qual = NULL;
}

static TupleTableSlot *
scroll_step(ScanState *node)
{
	return zm_scroll_step(((ZmRowNode *) node)->scroll);
}

/* EvalPlanQual gives us a row to test, instead of having us search. */
static bool
recheck(ScanState *scan, TupleTableSlot *slot)
{
	ZmRowNode *node = (ZmRowNode *) scan;
	ExprContext *context = scan->ps.ps_ExprContext;
	MemoryContext old = MemoryContextSwitchTo(context->ecxt_per_tuple_memory);
	bool admitted = zm_cond_admits(node->search.cond, slot);

	MemoryContextSwitchTo(old);
	context->ecxt_scantuple = slot;
	return admitted && ExecQual(node->early_qual, context);
}

/*
 * Returns the node's next row (ExecCustomScan).  If an argument fails, the
 * node's qual becomes all of the query's clauses.
 */
TupleTableSlot *
zm_row_node_exec(CustomScanState *custom)
{
	ZmRowNode *node = (ZmRowNode *) custom;
	PlanState *state = &custom->ss.ps;

	if (unlikely(node->search.cond == NULL) &&
		!zm_search_evaluate(&node->search))
		*(node->tests_early ? &node->early_qual : &state->qual) =
			ExecInitQual(node->search.plan->all_quals, state);
	return ExecScan(&custom->ss,
					node->scroll != NULL ? scroll_step : node->find_next,
					recheck);
}

/*
 * Makes the node start again (ReScanCustomScan).  Under a cursor, if no
 * parameter has changed, the noted rows are returned again with no new search.
 */
void
zm_row_node_rescan(CustomScanState *custom)
{
	ZmRowNode *node = (ZmRowNode *) custom;

	ExecScanReScan(&custom->ss);
	if (node->scroll != NULL && bms_is_empty(custom->ss.ps.chgParam))
	{
		zm_scroll_rewind(node->scroll);
		return;
	}
	if (node->scroll != NULL)
		zm_scroll_clear(node->scroll);
	zm_search_rescan(&node->search);
	node->started = false;
}

/* Closes what zm_row_node_begin() opened. */
void
zm_row_node_end(ZmRowNode *node)
{
	if (node->scroll != NULL)
		zm_scroll_clear(node->scroll);
	zm_search_end(&node->search);
}

/* Shows the lines of EXPLAIN that all these nodes have. */
void
zm_row_node_explain(CustomScanState *custom, List *ancestors, ExplainState *es)
{
	ZmRowNode *node = (ZmRowNode *) custom;

	zm_explain_search(&node->search, ancestors, es);
}
