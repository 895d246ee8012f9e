/*
 * scan.c
 *	  The Zonemap Scan node: the matching rows, in the heap's order.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "pgstat.h"

#include "compat.h"
#include "exec/nodes.h"

typedef struct ZmScanState
{
	CustomScanState node;
	ZmSearch search;
	bool started;
	ZmCursor cursor;
	ZmReader reader;
} ZmScanState;

static bool
next_zone(void *arg, ZmBlockRange *range)
{
	ZmScanState *state = arg;
	ZmSpan span;

	if (!zm_cursor_next_zone(&state->cursor, &span))
	{
		zm_search_count_rest(&state->search);
		return false;
	}
	zm_search_count(&state->search, &span, &state->search.counters.read);
	*range = zm_span_blocks(state->search.index, &span);
	return true;
}

static void
scan_begin(CustomScanState *node, EState *estate, int eflags)
{
	ZmScanState *state = (ZmScanState *) node;
	Relation heap = node->ss.ss_currentRelation;

	zm_use_heap_slot(node, estate);
	zm_search_begin(&state->search, node, heap, eflags);
	zm_cursor_init(&state->cursor, state->search.index,
				   state->search.counts_unbounded);
	zm_reader_begin(&state->reader, heap, estate->es_snapshot,
					node->ss.ps.ps_ExprContext->ecxt_per_tuple_memory,
					next_zone, state);
}

static TupleTableSlot *
scan_next(ScanState *node)
{
	ZmScanState *state = (ZmScanState *) node;

	if (unlikely(!state->started))
	{
		zm_search_start(&state->search, &state->reader);
		zm_cursor_start(&state->cursor, state->search.cond);
		state->started = true;
	}
	if (!zm_reader_next(&state->reader, node->ss_ScanTupleSlot))
		return ExecClearTuple(node->ss_ScanTupleSlot);
	pgstat_count_index_tuples(state->search.rel, 1);
	return node->ss_ScanTupleSlot;
}

static bool
scan_recheck(ScanState *node, TupleTableSlot *slot)
{
	return zm_search_recheck(&((ZmScanState *) node)->search, slot);
}

static TupleTableSlot *
scan_exec(CustomScanState *node)
{
	return ExecScan(&node->ss, scan_next, scan_recheck);
}

static void
scan_rescan(CustomScanState *node)
{
	ZmScanState *state = (ZmScanState *) node;

	state->started = false;
	ExecScanReScan(&node->ss);
}

static void
scan_end(CustomScanState *node)
{
	ZmScanState *state = (ZmScanState *) node;

	zm_reader_end(&state->reader);
	zm_search_end(&state->search);
}

static void
scan_explain(CustomScanState *node, List *ancestors, ExplainState *es)
{
	CustomScan *plan = (CustomScan *) node->ss.ps.plan;

	zm_search_explain(&((ZmScanState *) node)->search,
					  list_nth(plan->custom_exprs, ZM_EXPRS_CLAUSES), ancestors,
					  es);
}

static const CustomExecMethods exec_methods = {
	.CustomName = "Zonemap Scan",
	.BeginCustomScan = scan_begin,
	.ExecCustomScan = scan_exec,
	.ReScanCustomScan = scan_rescan,
	.EndCustomScan = scan_end,
	.ExplainCustomScan = scan_explain,
};

static Node *
scan_create(CustomScan *plan)
{
	return zm_node_create(sizeof(ZmScanState), &exec_methods, true);
}

const CustomScanMethods zm_scan_methods = {
	.CustomName = "Zonemap Scan",
	.CreateCustomScanState = scan_create,
};
