/*
 * ordered.c
 *	  The Zonemap Ordered Scan node: the matching rows, in the order of columns.
 *
 * The source gives pages roughly in order, by the locator or by the zones, and says
 * where the unread rows can start.  A row is returned as soon as none can come before
 * it.  If the rows in waiting outgrow work_mem, the node reads all that is left and
 * sorts it.
 *
 * For example, take zones that cover 1..10, 8..20 and 21..30.  The node reads
 * the first into its backlog and returns the rows up to 8.  Only if more are
 * wanted does it read the second.  So a LIMIT reads few zones.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "utils/memutils.h"

#include "compat.h"
#include "exec/nodes.h"
#include "exec/ordered/backlog.h"
#include "exec/ordered/window_rows.h"
#include "exec/report.h"
#include "exec/row_node.h"

typedef struct ZmOrderedState
{
	ZmRowNode scan;
	const ZmOrderedPlan *plan;
	int nkeys;
	ZmSortKey *keys;
	ZmPageColumn **key_values;
	MemoryContext context; /* of the source's queue and the backlog */
	ZmBacklog backlog;
	ZmPageRows rows;
	ZmKeyOrder order;
	ZmWindowRows picker; /* if the order can come from the locator */
	bool
		normkeys_decide; /* rows whose ordered columns have one normalized key are tied */
	bool spilled; /* in this search */

	Buffer buffer; /* the page last read, or last fetched from */
	HeapTupleData tuple;
	uint64 spills;
} ZmOrderedState;

static void
spill_if_full(ZmOrderedState *state)
{
	if (state->spilled || !zm_backlog_is_full(&state->backlog))
		return;
	zm_backlog_spill(&state->backlog, state->scan.node.ss.ps.state);
	zm_source_give_up_order(state->scan.search.source);
	state->spilled = true;
	state->spills++;
}

static void
release_page(ZmOrderedState *state)
{
	if (!BufferIsValid(state->buffer))
		return;
	zm_backlog_leave_page(&state->backlog, state->buffer);
	ReleaseBuffer(state->buffer);
	state->buffer = InvalidBuffer;
}

/* Adds the rows of the reader's page to the backlog, and keeps that page pinned. */
static void
add_page(void *arg)
{
	ZmOrderedState *state = arg;

	while (zm_page_rows_gather(&state->rows))
	{
		if (zm_source_has_windows(state->scan.search.source))
			zm_window_rows_pick(&state->picker);
		zm_backlog_sift(&state->backlog, &state->rows, state->key_values);
		for (int added = 0; added < state->rows.count;)
		{
			release_page(state);
			state->buffer = state->scan.search.reader.buffer;
			IncrBufferRefCount(state->buffer);
			added = zm_backlog_add(&state->backlog, &state->rows,
								   state->key_values, added);
			spill_if_full(state);
		}
	}
	ExecClearTuple(state->rows.slot);
}

/* May the first waiting row be returned, if the unread ones have keys from this start on? */
static bool
first_row_precedes(ZmOrderedState *state, const ZmNormKey *start)
{
	ZmNormKey first;

	if (!zm_backlog_first_normkey(&state->backlog, state->order.ordered,
								  &first))
		return false;
	zm_order_nulls(state->keys, &first);
	return zm_normkey_is_due(
		&first, start,
		zm_goes_backward(state->keys->column, state->keys->start),
		state->normkeys_decide && first.len < state->keys->column->key_bytes);
}

static bool
has_row_before(void *arg, ZmUnread unread)
{
	ZmOrderedState *state = arg;

	if (unread.normkey != NULL)
		return first_row_precedes(state, unread.normkey);
	if (zm_backlog_precedes(&state->backlog, unread.places))
		return true;

	/* The source's queue is about to grow, and shares the backlog's memory. */
	spill_if_full(state);
	return false;
}

/*
 * Stores the row at this TID in the slot.  The page need not stay locked:
 * pruning moves tuples, but only under a cleanup lock, which our pin prevents.
 */
static void
fetch_row(ZmOrderedState *state, ItemPointer tid, TupleTableSlot *slot)
{
	Relation heap = state->scan.search.heap;
	BlockNumber block = ItemPointerGetBlockNumber(tid);

	if (!BufferIsValid(state->buffer) ||
		BufferGetBlockNumber(state->buffer) != block)
	{
		release_page(state);
		state->buffer = ReadBuffer(heap, block);
		LockBuffer(state->buffer, BUFFER_LOCK_SHARE);
		zm_test_for_old_snapshot(state->scan.search.reader.snapshot, heap,
								 BufferGetPage(state->buffer));
		LockBuffer(state->buffer, BUFFER_LOCK_UNLOCK);
	}
	zm_page_tuple(BufferGetPage(state->buffer), block,
				  ItemPointerGetOffsetNumber(tid), &state->tuple);
	ExecStoreBufferHeapTuple(&state->tuple, slot, state->buffer);
}

/* Stores a copy of a row in the slot, and frees it. */
static void
store_copy(ZmOrderedState *state, HeapTuple copy, TupleTableSlot *slot)
{
	ItemPointerData tid = copy->t_self;

	copy->t_tableOid = state->tuple.t_tableOid;
	ExecForceStoreHeapTuple(copy, slot, true);
	slot->tts_tid = tid;
	slot->tts_tableOid = state->tuple.t_tableOid;
}

static void
start(ZmOrderedState *state)
{
	zm_backlog_clear(&state->backlog);
	MemoryContextReset(state->context);
	zm_search_start(&state->scan.search);
	if (state->order.ordered > 0)
		zm_window_rows_start(&state->picker);
	state->rows.qual = state->scan.early_qual;
	state->spilled = false;

	/* A qual that is tested later could reject the first rows. */
	state->backlog.limit =
		state->scan.node.ss.ps.qual == NULL ? state->plan->limit : 0;
	state->scan.started = true;
}

static TupleTableSlot *
ordered_next(ScanState *node)
{
	ZmOrderedState *state = (ZmOrderedState *) node;
	ItemPointerData tid;
	HeapTuple copy;

	if (unlikely(!state->scan.started))
		start(state);
	zm_source_read_in_order(state->scan.search.source,
							&(ZmRowTaker){&state->scan.search.reader,
										  has_row_before, add_page, state});
	if (!zm_backlog_take(&state->backlog, &tid, &copy))
	{
		release_page(state);
		return ExecClearTuple(node->ss_ScanTupleSlot);
	}

	if (copy != NULL)
		store_copy(state, copy, node->ss_ScanTupleSlot);
	else
		fetch_row(state, &tid, node->ss_ScanTupleSlot);
	zm_search_count_rows(&state->scan.search, 1, true);
	return node->ss_ScanTupleSlot;
}

/* Prepares to take the order from the locator, if the plan says that it can. */
static void
init_windows(ZmOrderedState *state)
{
	List *exprs = state->plan->locator_keys;
	const ZmIndex *index = state->scan.search.index;
	int ordered = state->plan->located;

	if (ordered == 0 || list_length(exprs) != index->locator.nkeys)
		return;
	state->order = (ZmKeyOrder){state->keys->column->number, ordered};
	state->normkeys_decide =
		ordered == state->nkeys &&
		!zm_normkey_traits(state->keys[ordered - 1].column).lossy;
	zm_window_rows_init(&state->picker, state->scan.search.source, index,
						state->order, &state->rows, exprs);
}

static void
init_keys(ZmOrderedState *state)
{
	ZmIndex *index = state->scan.search.index;
	int nkeys = state->nkeys = list_length(state->plan->keys);
	Oid *operators = palloc(sizeof(Oid) * nkeys);

	state->keys = palloc0(sizeof(ZmSortKey) * nkeys);
	state->key_values = palloc(sizeof(ZmPageColumn *) * nkeys);
	for (int i = 0; i < nkeys; i++)
	{
		const ZmSortKeyPlan *planned = list_nth(state->plan->keys, i);
		ZmSortKey *key = &state->keys[i];

		key->column = &index->columns[planned->column];
		key->start = planned->start;
		key->nulls_first = planned->nulls_first;
		operators[i] = planned->sort_operator;
		state->key_values[i] = zm_page_rows_add_column(
			&state->rows, &state->scan.node.ss.ps, key->column, planned->expr);
	}
	init_windows(state);
	zm_source_order_by(state->scan.search.source, state->keys, nkeys,
					   state->order, state->context);
	zm_backlog_init(&state->backlog, state->keys, operators, nkeys,
					state->context);
}

static void
ordered_begin(CustomScanState *node, EState *estate, int eflags)
{
	ZmOrderedState *state = (ZmOrderedState *) node;
	Relation heap = node->ss.ss_currentRelation;

	state->plan = zm_unpack_ordered(node->ss.ps.plan);
	zm_row_node_begin(&state->scan, &state->plan->search, eflags, ordered_next);
	if (eflags & EXEC_FLAG_EXPLAIN_ONLY)
		return;

	/* Small blocks, so that the context's size is a fair measure of its use. */
	state->context = AllocSetContextCreate(
		CurrentMemoryContext, "zonemap ordered scan", ALLOCSET_DEFAULT_MINSIZE,
		ALLOCSET_DEFAULT_INITSIZE, 8 * ALLOCSET_DEFAULT_INITSIZE);
	state->tuple.t_tableOid = RelationGetRelid(heap);
	zm_page_rows_init(&state->rows, &state->scan.search, NIL, false);
	init_keys(state);
	if (state->plan->tests_early)
		zm_row_node_test_early(&state->scan);
}

static void
ordered_end(CustomScanState *node)
{
	ZmOrderedState *state = (ZmOrderedState *) node;

	zm_backlog_clear(&state->backlog);
	release_page(state);
	zm_row_node_end(&state->scan);
}

static void
ordered_explain(CustomScanState *node, List *ancestors, ExplainState *es)
{
	ZmOrderedState *state = (ZmOrderedState *) node;

	zm_row_node_explain(node, ancestors, es);
	zm_explain_order("Order By", state->plan->keys, node, ancestors, es);
	zm_explain_rare_counter("Spills", state->spills, es);
}

static const CustomExecMethods exec_methods = {
	.CustomName = "Zonemap Ordered Scan",
	.BeginCustomScan = ordered_begin,
	.ExecCustomScan = zm_row_node_exec,
	.ReScanCustomScan = zm_row_node_rescan,
	.EndCustomScan = ordered_end,
	.ExplainCustomScan = ordered_explain,
};

static Node *
ordered_create(CustomScan *plan)
{
	return zm_row_node_create(sizeof(ZmOrderedState), &exec_methods);
}

const CustomScanMethods zm_ordered_methods = {
	.CustomName = "Zonemap Ordered Scan",
	.CreateCustomScanState = ordered_create,
};
