/*
 * scan.c
 *	  The Zonemap Scan node: the matching rows, in the order in which they are found.
 *
 * It takes its pages from a source and returns their rows as they come.  In a parallel
 * plan the participants' sources share the pages out.
 */
#include "postgres.h"

#include "exec/nodes.h"
#include "exec/parallel.h"
#include "exec/scan/stored_rows.h"

typedef struct ZmScanState
{
	ZmRowNode scan;
	ZmStoredRows *stored; /* NULL unless it may use stripes */
} ZmScanState;

static TupleTableSlot *
scan_next(ScanState *scan)
{
	ZmRowNode *node = (ZmRowNode *) scan;
	ZmStoredRows *stored = ((ZmScanState *) scan)->stored;
	TupleTableSlot *slot = scan->ss_ScanTupleSlot;

	if (unlikely(!node->started))
	{
		if (stored != NULL)
			zm_stored_rows_start(stored);
		zm_search_start(&node->search);
		node->started = true;
	}
	if (stored != NULL)
		return zm_stored_rows_next(stored, slot) ? slot : ExecClearTuple(slot);
	if (!zm_reader_next(&node->search.reader, slot))
		return ExecClearTuple(slot);
	zm_search_count_rows(&node->search, 1, true);
	return slot;
}

static void
scan_begin(CustomScanState *node, EState *estate, int eflags)
{
	ZmScanState *state = (ZmScanState *) node;
	const ZmScanPlan *plan = zm_unpack_scan(node->ss.ps.plan);

	zm_row_node_begin(&state->scan, &plan->search, eflags, scan_next);
	if (eflags & EXEC_FLAG_EXPLAIN_ONLY)
		return;
	state->stored = zm_stored_rows_create(&state->scan, plan);
	if (plan->may_stop)
		zm_source_expect_stop(state->scan.search.source);
}

static void
scan_end(CustomScanState *node)
{
	zm_row_node_end((ZmRowNode *) node);
}

static const CustomExecMethods exec_methods = {
	.CustomName = "Zonemap Scan",
	.BeginCustomScan = scan_begin,
	.ExecCustomScan = zm_row_node_exec,
	.ReScanCustomScan = zm_row_node_rescan,
	.EndCustomScan = scan_end,
	ZM_PARALLEL_METHODS,
	.ExplainCustomScan = zm_row_node_explain,
};

static Node *
scan_create(CustomScan *plan)
{
	return zm_row_node_create(sizeof(ZmScanState), &exec_methods);
}

const CustomScanMethods zm_scan_methods = {
	.CustomName = "Zonemap Scan",
	.CreateCustomScanState = scan_create,
};
