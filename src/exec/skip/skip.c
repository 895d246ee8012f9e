/*
 * skip.c
 *	  The Zonemap Skip Scan node: a few rows for each value of the leading key columns.
 *
 * The node returns each group's first row in one or two orders.  It may return any other matching
 * row too, even twice, and keeps no order: core's nodes above it sort, and drop what is too much.
 *
 * That makes it easy to give up.  If the groups are far more than the planner thought, or their
 * matching rows are hard to find, the node runs out of its budget of steps.  It then starts again as
 * a plain scan, and returns every row.
 */
#include "postgres.h"

#include "executor/executor.h"

#include "exec/nodes.h"
#include "exec/report.h"
#include "exec/row_node.h"
#include "exec/skip/route.h"

typedef struct ZmSkipState
{
	ZmRowNode scan;
	const ZmSkipPlan *plan;
	ZmFirstRows first;
	ZmRoute route;
	bool finished;
	uint64 visits; /* to heap pages, in this search */
	int next;	   /* of the rows that were kept of the reader's page */
	HeapTupleData tuple;
	uint64 fallbacks;
} ZmSkipState;

static bool
is_skipping(const ZmSkipState *state)
{
	return zm_source_has_windows(state->scan.search.source);
}

static void
start(ZmSkipState *state, bool may_skip)
{
	ZmNodeSearch *search = &state->scan.search;

	/* The locator can have been set aside since the plan was made. */
	zm_source_set_steered(search->source,
						  may_skip && zm_has_locator(search->index));
	zm_search_start(search);
	zm_window_rows_start(&state->first.picker);
	state->first.rows.qual = state->scan.early_qual;
	state->first.rows.count = state->next = 0;
	state->visits = 0;
	state->finished = false;
	state->scan.started = true;
	if (is_skipping(state))
	{
		MemoryContext old =
			MemoryContextSwitchTo(search->context->ecxt_per_tuple_memory);

		zm_first_rows_seek(&state->first,
						   zm_route_start(&state->route, state->plan,
										  search->index, search->cond),
						   state->scan.early_qual);
		MemoryContextSwitchTo(old);
	}
}

static bool
is_over_budget(const ZmSkipState *state)
{
	uint64 descents = zm_source_descents(state->scan.search.source);

	return (double) (state->visits + ZM_STEPS_PER_DESCENT * descents) >
		   state->plan->budget;
}

/* Has the reader read the next page, or returns false if none is left. */
static bool
next_page(ZmSkipState *state)
{
	ZmNodeSearch *search = &state->scan.search;
	ZmSeek seek;

	while (is_skipping(state))
	{
		if (is_over_budget(state))
		{
			zm_source_stop(search->source);
			start(state, false);
			state->fallbacks++;
		}
		else if (zm_first_rows_step(&state->first))
		{
			state->visits++;
			return true;
		}
		else if (zm_route_next(&state->route, &state->first, &seek))
			zm_first_rows_seek(&state->first, seek, state->scan.early_qual);
		else
		{
			zm_reader_rewind(&search->reader);
			return false;
		}
	}
	return zm_reader_next_page(&search->reader);
}

static TupleTableSlot *
skip_next(ScanState *node)
{
	ZmSkipState *state = (ZmSkipState *) node;
	const ZmReader *reader = &state->scan.search.reader;
	ZmPageRows *rows = &state->first.rows;

	if (unlikely(!state->scan.started))
		start(state, true);
	while (state->next == rows->count)
	{
		state->next = 0;
		if (zm_page_rows_gather(rows))
		{
			if (is_skipping(state))
				zm_first_rows_keep(&state->first);
			continue;
		}
		ExecClearTuple(rows->slot);
		state->finished = state->finished || !next_page(state);
		if (state->finished)
		{
			/* There may be more partitions than buffers to pin. */
			zm_source_release(state->scan.search.source);
			return ExecClearTuple(node->ss_ScanTupleSlot);
		}
	}

	zm_page_tuple(BufferGetPage(reader->buffer),
				  BufferGetBlockNumber(reader->buffer),
				  rows->offsets[state->next++], &state->tuple);
	zm_search_count_rows(&state->scan.search, 1, true);
	return ExecStoreBufferHeapTuple(&state->tuple, node->ss_ScanTupleSlot,
									reader->buffer);
}

static void
skip_begin(CustomScanState *node, EState *estate, int eflags)
{
	ZmSkipState *state = (ZmSkipState *) node;

	state->plan = zm_unpack_skip(node->ss.ps.plan);
	zm_row_node_begin(&state->scan, &state->plan->search, eflags, skip_next);
	if (eflags & EXEC_FLAG_EXPLAIN_ONLY)
		return;
	state->tuple.t_tableOid = RelationGetRelid(node->ss.ss_currentRelation);
	zm_first_rows_init(&state->first, &state->scan.search,
					   list_length(state->plan->group));

	/* A group's first row is the first of those that pass. */
	zm_row_node_test_early(&state->scan);
}

static void
skip_end(CustomScanState *node)
{
	zm_row_node_end((ZmRowNode *) node);
}

static void
skip_explain(CustomScanState *node, List *ancestors, ExplainState *es)
{
	static const char *const labels[ZM_MAX_ENDS] = {"First By",
													"Also First By"};
	const ZmSkipState *state = (ZmSkipState *) node;

	zm_row_node_explain(node, ancestors, es);
	zm_explain_list("For Each", state->plan->group, node, ancestors, es);
	for (int i = 0; i < ZM_MAX_ENDS && i < list_length(state->plan->ends); i++)
	{
		const ZmGroupEndPlan *end = list_nth(state->plan->ends, i);

		if (end->keys != NIL)
			zm_explain_order(labels[i], end->keys, node, ancestors, es);
	}
	zm_explain_rare_counter("Fallbacks", state->fallbacks, es);
}

static const CustomExecMethods exec_methods = {
	.CustomName = "Zonemap Skip Scan",
	.BeginCustomScan = skip_begin,
	.ExecCustomScan = zm_row_node_exec,
	.ReScanCustomScan = zm_row_node_rescan,
	.EndCustomScan = skip_end,
	.ExplainCustomScan = skip_explain,
};

static Node *
skip_create(CustomScan *plan)
{
	return zm_row_node_create(sizeof(ZmSkipState), &exec_methods);
}

const CustomScanMethods zm_skip_methods = {
	.CustomName = "Zonemap Skip Scan",
	.CreateCustomScanState = skip_create,
};
