/*
 * aggregate.c
 *	  The Zonemap Aggregate node: partial aggregates from seals and heap rows.
 *
 * Walking down from the root, the node takes each entry that the condition
 * wholly includes, that lies in one group and whose seal it can trust.  The
 * zones that are left are read.
 *
 * For example, sum(x) over a month takes the days in the middle from entries,
 * and reads the two zones in which the month starts and ends.  The node emits
 * transition states, and an ordinary Agg above it combines and finalizes them.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "utils/memutils.h"

#include "exec/aggregate/grouper.h"
#include "exec/nodes.h"

/* An aggregate of the query. */
typedef struct Output
{
	ZmTransition *transition;
	int input; /* 0 for count(*), which uses none */
} Output;

typedef struct ZmAggregateState
{
	CustomScanState node;
	ZmNodeSearch search;
	ZmPageRows rows;
	MemoryContext scratch;

	bool started;
	bool keys_ready;
	bool finished;			  /* the last zone has been read */
	BlockNumber last_summary; /* where the entries last taken start */
	ZmGrouper grouper;
	ZmGroup *to_emit;
	int noutputs;
	Output *outputs;
} ZmAggregateState;

static CustomScan *
plan_of(const ZmAggregateState *state)
{
	return (CustomScan *) state->node.ss.ps.plan;
}

static void *
private_item(const ZmAggregateState *state, ZmAggregateItem item)
{
	return list_nth(plan_of(state)->custom_private, item);
}

/* Returns one of the lists that the plan carries in its custom_scan_tlist. */
static List *
carried(const ZmAggregateState *state, ZmAggregateCargo cargo)
{
	List *tlist = plan_of(state)->custom_scan_tlist;
	TargetEntry *entry =
		list_nth(tlist, list_length(tlist) - ZM_CARGO_COUNT + (int) cargo);

	return castNode(RowExpr, entry->expr)->args;
}

/* The arguments of a group key may fail, so they wait until there is a row. */
static void
ready_keys(ZmAggregateState *state)
{
	ZmNodeSearch *search = &state->search;
	List *keys = private_item(state, ZM_AGGREGATE_KEYS);
	MemoryContext old;

	if (state->keys_ready)
		return;
	old = MemoryContextSwitchTo(search->context->ecxt_per_tuple_memory);
	for (int i = 0; i < list_length(keys); i++)
		zm_group_key_init(&state->grouper.groups.keys[i], list_nth(keys, i),
						  search->index->columns, zm_argument_value,
						  &search->arguments);
	MemoryContextSwitchTo(old);
	state->keys_ready = true;
}

/* Is there surely a row under the first of the offered entries? */
static bool
offers_rows(const ZmOffer *offer)
{
	return zm_offer_confirm(offer) > 0 &&
		   zm_entry_state(offer->entries) == ZM_SEALED &&
		   !zm_entry_is_empty(offer->layout, offer->entries);
}

/* Takes the first entry if it can, and with it those that follow in the same group. */
static int
take_summaries(void *arg, const ZmOffer *offer)
{
	ZmAggregateState *state = arg;
	MemoryContext old;
	int taken = 0;

	if (!state->keys_ready && state->grouper.groups.nkeys > 0 &&
		!offers_rows(offer))
		return 0;
	ready_keys(state);

	old = MemoryContextSwitchTo(state->scratch);
	if (zm_grouper_find_group(&state->grouper, offer))
		taken =
			zm_grouper_entries(&state->grouper, offer, zm_offer_confirm(offer));
	MemoryContextSwitchTo(old);
	MemoryContextReset(state->scratch);

	if (taken > 0)
		state->last_summary = offer->first_block;
	return taken;
}

/* For a query whose conditions the index cannot all judge. */
static int
take_nothing(void *arg, const ZmOffer *offer)
{
	return 0;
}

static bool
groups_are_full(void *arg)
{
	return zm_groups_are_full(&((ZmAggregateState *) arg)->grouper.groups);
}

/*
 * With read-ahead, summaries are taken before the rows of earlier pages.  Those
 * rows must go out with them: of equal values, min() and max() give the last.
 */
static bool
rows_lag_behind(const ZmAggregateState *state)
{
	return BufferIsValid(state->search.reader.buffer) &&
		   BufferGetBlockNumber(state->search.reader.buffer) <
			   state->last_summary;
}

/* Goes on until the end, or until the groups must be handed over. */
static void
fill_groups(ZmAggregateState *state)
{
	zm_groups_clear(&state->grouper.groups);
	while (!state->finished && (!zm_groups_are_full(&state->grouper.groups) ||
								rows_lag_behind(state)))
	{
		if (zm_page_rows_gather(&state->rows))
		{
			MemoryContext old = MemoryContextSwitchTo(state->scratch);

			if (state->rows.count > 0)
				ready_keys(state);
			zm_grouper_rows(&state->grouper, &state->rows);
			MemoryContextSwitchTo(old);
			MemoryContextReset(state->scratch);
		}
		else if (!zm_reader_next_page(&state->search.reader))
		{
			state->finished = zm_source_is_done(state->search.source);
			zm_reader_rewind(&state->search.reader);
		}
	}
	state->to_emit = state->grouper.groups.first;

	/* An Append can have thousands of these nodes, so hold no pins once done. */
	if (state->finished)
	{
		zm_source_release(state->search.source);
		ExecClearTuple(state->rows.slot);
	}
}

static void
start(ZmAggregateState *state)
{
	ZmNodeSearch *search = &state->search;

	if (!zm_search_evaluate(search))
		zm_page_rows_set_quals(&state->rows,
							   carried(state, ZM_CARGO_ALL_QUALS));
	zm_search_start(search);

	state->keys_ready = false;
	state->finished = false;
	state->last_summary = 0;
	state->to_emit = NULL;
	state->started = true;
}

/* Returns a group's row: its keys, and then the state of each aggregate. */
static TupleTableSlot *
emit(ZmAggregateState *state, const ZmGroup *group)
{
	TupleTableSlot *slot = state->node.ss.ss_ScanTupleSlot;
	ExprContext *context = state->node.ss.ps.ps_ExprContext;
	int nkeys = state->grouper.groups.nkeys;
	MemoryContext old;

	ExecClearTuple(slot);
	ResetExprContext(context);
	old = MemoryContextSwitchTo(context->ecxt_per_tuple_memory);
	for (int i = 0; i < slot->tts_tupleDescriptor->natts; i++)
	{
		NullableDatum value = {.isnull = true};

		if (i < nkeys)
			value = group->keys[i];
		else if (i < nkeys + state->noutputs)
		{
			const Output *output = &state->outputs[i - nkeys];

			value = zm_transition_state(
				output->transition, &state->grouper.inputs[output->input],
				group->accumulators + output->input, group->rows);
		}
		slot->tts_values[i] = value.value;
		slot->tts_isnull[i] = value.isnull;
	}
	MemoryContextSwitchTo(old);

	context->ecxt_scantuple = ExecStoreVirtualTuple(slot);
	return ExecProject(state->node.ss.ps.ps_ProjInfo);
}

static TupleTableSlot *
aggregate_exec(CustomScanState *node)
{
	ZmAggregateState *state = (ZmAggregateState *) node;
	const ZmGroup *group;

	if (!state->started)
		start(state);
	if (state->to_emit == NULL && !state->finished)
		fill_groups(state);
	if (state->to_emit == NULL)
	{
		zm_groups_clear(&state->grouper.groups);
		return NULL;
	}

	group = state->to_emit;
	state->to_emit = group->next;
	return emit(state, group);
}

static ZmPageColumn *
values_of(ZmAggregateState *state, int column)
{
	return zm_page_rows_add_column(
		&state->rows, &state->node.ss.ps, &state->search.index->columns[column],
		list_nth(carried(state, ZM_CARGO_COLUMNS), column));
}

static void
init_outputs(ZmAggregateState *state)
{
	List *keys = private_item(state, ZM_AGGREGATE_KEYS);
	List *aggregates = private_item(state, ZM_AGGREGATE_OUTPUTS);
	int nkeys = list_length(keys);

	zm_grouper_init(&state->grouper, state->search.index, nkeys);
	for (int i = 0; i < nkeys; i++)
		state->grouper.key_values[i] =
			values_of(state, linitial_int(list_nth(keys, i)));

	state->noutputs = list_length(aggregates);
	state->outputs = palloc0(sizeof(Output) * state->noutputs);
	for (int i = 0; i < state->noutputs; i++)
	{
		const List *encoded = list_nth(aggregates, i);
		ZmAggregateType type = linitial_int(encoded);
		TargetEntry *entry =
			list_nth(plan_of(state)->custom_scan_tlist, nkeys + i);

		state->outputs[i].transition =
			zm_transition_create(castNode(Aggref, entry->expr), type);
		if (type != ZM_AGG_COUNT_ROWS)
			state->outputs[i].input = zm_grouper_add_input(
				&state->grouper, type, values_of(state, lsecond_int(encoded)));
	}
}

static void
aggregate_begin(CustomScanState *node, EState *estate, int eflags)
{
	ZmAggregateState *state = (ZmAggregateState *) node;

	zm_search_begin(&state->search, node, eflags);
	if (eflags & EXEC_FLAG_EXPLAIN_ONLY)
		return;

	state->scratch = AllocSetContextCreate(
		CurrentMemoryContext, "zonemap aggregate", ALLOCSET_DEFAULT_SIZES);
	state->search.reader.row_context = state->scratch;
	zm_page_rows_init(&state->rows, &state->search.reader, &node->ss.ps,
					  carried(state, ZM_CARGO_RESIDUAL),
					  boolVal(private_item(state, ZM_AGGREGATE_ALL_MATCHED)));
	init_outputs(state);
	zm_source_offer_summaries(state->search.source,
							  (ZmSummaryTaker){state->rows.qual_follows
												   ? take_summaries
												   : take_nothing,
											   groups_are_full, state});
}

static void
aggregate_rescan(CustomScanState *node)
{
	ZmAggregateState *state = (ZmAggregateState *) node;

	zm_search_rescan(&state->search);
	state->started = false;
}

static void
aggregate_end(CustomScanState *node)
{
	ZmAggregateState *state = (ZmAggregateState *) node;

	zm_search_end(&state->search);
}

static void
aggregate_explain(CustomScanState *node, List *ancestors, ExplainState *es)
{
	ZmAggregateState *state = (ZmAggregateState *) node;

	zm_explain_clauses("Filter", carried(state, ZM_CARGO_RESIDUAL), node,
					   ancestors, es);
	zm_explain_search(&state->search, carried(state, ZM_CARGO_CLAUSES),
					  ancestors, es);
	if (es->analyze)
		zm_explain_counter(
			"Zones Summarized",
			zm_source_counter(state->search.source, ZM_COUNT_SUMMARIZED), es);
}

static const CustomExecMethods exec_methods = {
	.CustomName = "Zonemap Aggregate",
	.BeginCustomScan = aggregate_begin,
	.ExecCustomScan = aggregate_exec,
	.ReScanCustomScan = aggregate_rescan,
	.EndCustomScan = aggregate_end,
	.ExplainCustomScan = aggregate_explain,
};

static Node *
aggregate_create(CustomScan *plan)
{
	return (Node *) zm_node_create(sizeof(ZmAggregateState), &exec_methods);
}

const CustomScanMethods zm_aggregate_methods = {
	.CustomName = "Zonemap Aggregate",
	.CreateCustomScanState = aggregate_create,
};
