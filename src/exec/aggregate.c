/*
 * aggregate.c
 *	  The Zonemap Aggregate node: partial aggregates from seals and heap rows.
 *
 * Walking down from the root, the node takes each entry that the condition
 * wholly includes, that lies in one group and whose seal it can trust.  The
 * zones that are left are read.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "utils/memutils.h"

#include "compat.h"
#include "exec/columns.h"
#include "exec/groups.h"
#include "exec/nodes.h"
#include "heap/visibility.h"

/* An aggregate of the query. */
typedef struct Output
{
	ZmTransition *transition;
	int input; /* 0 for count(*), which uses none */
} Output;

typedef struct ZmAggregateState
{
	CustomScanState node;
	ZmSearch search;
	ZmCursor cursor;
	ZmReader reader;
	ZmVisibility visibility;
	ZmPageRows rows;
	MemoryContext scratch;

	bool use_seals;
	bool started;
	bool walked;			  /* the cursor is at its end */
	bool finished;			  /* and the last zone has been read */
	BlockNumber last_summary; /* where the latest one taken starts */
	ZmGroups groups;
	ZmGroup *to_emit;

	ZmPageColumn **key_values;
	NullableDatum *keys; /* of the row or entry at hand */
	int *key_ends;		 /* the gathered row at which each may change */
	ZmInput inputs[INDEX_MAX_KEYS];
	ZmPageColumn *input_values[INDEX_MAX_KEYS];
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

static List *
carried(const ZmAggregateState *state, ZmAggregateCargo cargo)
{
	List *tlist = plan_of(state)->custom_scan_tlist;
	TargetEntry *entry =
		list_nth(tlist, list_length(tlist) - ZM_CARGO_COUNT + (int) cargo);

	return castNode(RowExpr, entry->expr)->args;
}

static bool
entry_has_one_group(ZmAggregateState *state, const ZmLayout *layout,
					const char *entry)
{
	for (int i = 0; i < state->groups.nkeys; i++)
	{
		if (!zm_group_of_entry(&state->groups.keys[i], layout, entry,
							   &state->keys[i]))
			return false;
	}
	return true;
}

static bool
entry_answers(const ZmAggregateState *state, const ZmLayout *layout,
			  const char *entry)
{
	for (int i = 0; i < state->groups.ninputs; i++)
	{
		if (!zm_entry_answers(&state->inputs[i], layout, entry))
			return false;
	}
	return true;
}

/* The entry must answer, and its rows are all in the group. */
static void
add_entry(ZmAggregateState *state, ZmGroup *group, const ZmSpan *span)
{
	const ZmIndex *index = state->search.index;
	const ZmLayout *layout = zm_layout(index, span->page.level);
	uint64 rows = zm_entry_rows(layout, span->entry);

	if (rows > index->span[span->page.level] * index->pages_per_zone *
				   MaxHeapTuplesPerPage)
		zm_summary_damaged("An entry counts more rows than its pages hold.");
	state->last_summary = zm_zone_start(index, zm_span_first(index, span));
	group->rows += (int64) rows;
	for (int i = 0; i < state->groups.ninputs; i++)
		zm_accumulate_entry(&state->inputs[i], &group->accumulators[i], layout,
							span->entry, state->last_summary,
							state->groups.context);
}

/*
 * Takes the entry, and those after it that are in the same group.  Returns how
 * many that is.
 *
 * Until it is renewed, the cursor's copy of an entry is too old to count from.
 * But its bounds hold for all the rows that we see, and so decide the group.
 */
static int
take_summaries(ZmAggregateState *state, ZmSpan span)
{
	const ZmLayout *layout = zm_layout(state->search.index, span.page.level);
	ZmGroup *group = NULL;
	int count;
	int taken;

	if (!entry_has_one_group(state, layout, span.entry))
		return 0;
	count = zm_renew_seals(&state->visibility, &state->cursor, &span);
	for (int i = 0; i < state->groups.nkeys && count > 1; i++)
		count = zm_group_run(&state->groups.keys[i], layout, span.entry, count);

	for (taken = 0; taken < count;
		 taken++, span.slot++, span.entry += layout->width)
	{
		if (zm_entry_state(span.entry) != ZM_SEALED ||
			!entry_answers(state, layout, span.entry))
			break;
		if (zm_entry_is_empty(layout, span.entry))
			continue;
		if (group == NULL)
			group = zm_groups_find(&state->groups, state->keys);
		add_entry(state, group, &span);
	}
	return taken;
}

static bool
try_summaries(ZmAggregateState *state, ZmSpan span)
{
	ZmSearch *search = &state->search;
	MemoryContext old;
	ZmBlame blame;
	int taken;

	if (!state->use_seals || span.verdict != ZM_ALL ||
		zm_entry_state(span.entry) != ZM_SEALED)
		return false;
	old = MemoryContextSwitchTo(state->scratch);
	zm_blame_begin(&blame, search->index, span.page.block);
	taken = take_summaries(state, span);
	zm_blame_end(&blame);
	MemoryContextSwitchTo(old);
	MemoryContextReset(state->scratch);

	if (taken == 0)
		return false;
	zm_search_count_summarized(search, &span, taken);
	zm_cursor_skip(&state->cursor, taken - 1);
	return true;
}

/* Takes summaries until there is a zone to read, or no room for more groups. */
static bool
next_zone(void *arg, ZmBlockRange *range)
{
	ZmAggregateState *state = arg;
	ZmSearch *search = &state->search;
	ZmSpan span;

	while (!zm_groups_are_full(&state->groups))
	{
		if (!zm_cursor_next(&state->cursor, &span))
		{
			zm_search_count_rest(search);
			state->walked = true;
			break;
		}
		if (try_summaries(state, span))
			continue;
		if (span.page.level > 0)
			zm_cursor_descend(&state->cursor, &span);
		else
		{
			zm_search_count_read(search, &span);
			*range = zm_span_blocks(search->index, &span);
			return true;
		}
	}
	return false;
}

/* Adds the gathered rows, a run of one group at a time. */
static void
add_rows(ZmAggregateState *state)
{
	BlockNumber block = BufferGetBlockNumber(state->reader.buffer);

	for (int start = 0, count; start < state->rows.count; start += count)
	{
		ZmGroup *group;

		count = state->rows.count - start;
		for (int i = 0; i < state->groups.nkeys; i++)
		{
			if (start == 0 || state->key_ends[i] == start)
				state->key_ends[i] =
					start + zm_group_of_values(
								&state->groups.keys[i],
								state->key_values[i]->values + start,
								state->key_values[i]->nulls + start,
								state->rows.count - start, &state->keys[i]);
			count = Min(count, state->key_ends[i] - start);
		}
		group = zm_groups_find(&state->groups, state->keys);
		group->rows += count;
		for (int i = 0; i < state->groups.ninputs; i++)
			zm_accumulate_values(&state->inputs[i], &group->accumulators[i],
								 state->input_values[i]->values + start,
								 state->input_values[i]->nulls + start, count,
								 block, state->groups.context);
	}
}

/*
 * With read-ahead, summaries are taken before the rows of earlier pages.  Those
 * rows must go out with them: of equal values, min() and max() give the last.
 */
static bool
rows_lag_behind(const ZmAggregateState *state)
{
	return BufferIsValid(state->reader.buffer) &&
		   BufferGetBlockNumber(state->reader.buffer) < state->last_summary;
}

/* Goes on until the end, or until the groups must be handed over. */
static void
fill_groups(ZmAggregateState *state)
{
	zm_groups_clear(&state->groups);
	while (!state->finished &&
		   (!zm_groups_are_full(&state->groups) || rows_lag_behind(state)))
	{
		if (zm_page_rows_gather(&state->rows))
		{
			MemoryContext old = MemoryContextSwitchTo(state->scratch);

			add_rows(state);
			MemoryContextSwitchTo(old);
			MemoryContextReset(state->scratch);
		}
		else if (!zm_reader_next_page(&state->reader))
		{
			state->finished = state->walked;
			zm_reader_rewind(&state->reader);
		}
	}
	state->to_emit = state->groups.first;

	/* An Append can have thousands of us, so hold no pins once done. */
	if (state->finished)
	{
		zm_visibility_end(&state->visibility);
		ExecClearTuple(state->rows.slot);
	}
}

static void
start(ZmAggregateState *state)
{
	ZmSearch *search = &state->search;
	List *keys = private_item(state, ZM_AGGREGATE_KEYS);
	MemoryContext old;

	zm_search_start(search, &state->reader);
	old = MemoryContextSwitchTo(search->context->ecxt_per_tuple_memory);
	for (int i = 0; i < state->groups.nkeys; i++)
		zm_group_key_init(&state->groups.keys[i], list_nth(keys, i),
						  search->index->columns, zm_search_argument, search);
	MemoryContextSwitchTo(old);

	state->use_seals = state->rows.qual_follows &&
					   zm_seals_usable(search->index, state->reader.snapshot);
	zm_visibility_end(&state->visibility);
	zm_visibility_begin(&state->visibility, search->index, search->heap);
	zm_cursor_start(&state->cursor, search->cond);
	state->walked = state->finished = false;
	state->last_summary = 0;
	state->to_emit = NULL;
	state->started = true;
}

static TupleTableSlot *
emit(ZmAggregateState *state, const ZmGroup *group)
{
	TupleTableSlot *slot = state->node.ss.ss_ScanTupleSlot;
	ExprContext *context = state->node.ss.ps.ps_ExprContext;
	int nkeys = state->groups.nkeys;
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
				output->transition, &state->inputs[output->input],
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
		zm_groups_clear(&state->groups);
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

/* Notes what an aggregate needs of a column, and returns the input's number. */
static int
add_input(ZmAggregateState *state, ZmAggregateType type, int number)
{
	const ZmIndex *index = state->search.index;
	const ZmColumn *column = &index->columns[number];
	ZmInput *input = state->inputs;
	int i = 0;

	for (; i < state->groups.ninputs && input->column != column; i++)
		input++;
	state->groups.ninputs = Max(state->groups.ninputs, i + 1);
	state->input_values[i] = values_of(state, number);

	input->column = column;
	if (type == ZM_AGG_MIN || type == ZM_AGG_MAX)
		input->needs_extreme[type == ZM_AGG_MAX] = true;
	else if (type != ZM_AGG_COUNT)
	{
		input->sum_type = zm_sum_type_of(column->input_type);
		for (int level = 0; level < 2; level++)
			input->sum_fields[level] =
				zm_layout_find(zm_layout(index, level), column, &zm_sums_kind);
	}
	return i;
}

static void
init_outputs(ZmAggregateState *state)
{
	List *keys = private_item(state, ZM_AGGREGATE_KEYS);
	List *aggregates = private_item(state, ZM_AGGREGATE_OUTPUTS);
	int nkeys = list_length(keys);

	state->groups.nkeys = nkeys;
	state->groups.keys = palloc(sizeof(ZmGroupKey) * nkeys);
	state->key_values = palloc(sizeof(ZmPageColumn *) * nkeys);
	state->keys = palloc(sizeof(NullableDatum) * nkeys);
	state->key_ends = palloc(sizeof(int) * nkeys);
	for (int i = 0; i < nkeys; i++)
		state->key_values[i] =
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
			state->outputs[i].input =
				add_input(state, type, lsecond_int(encoded));
	}
}

static void
aggregate_begin(CustomScanState *node, EState *estate, int eflags)
{
	ZmAggregateState *state = (ZmAggregateState *) node;
	Relation heap = node->ss.ss_currentRelation;

	zm_search_begin(&state->search, node, heap, eflags);
	if (eflags & EXEC_FLAG_EXPLAIN_ONLY)
		return;

	state->scratch = AllocSetContextCreate(
		CurrentMemoryContext, "zonemap aggregate", ALLOCSET_DEFAULT_SIZES);
	state->groups.context = AllocSetContextCreate(
		CurrentMemoryContext, "zonemap groups", ALLOCSET_DEFAULT_SIZES);
	zm_cursor_init(&state->cursor, state->search.index, true);
	zm_reader_begin(&state->reader, heap, estate->es_snapshot, state->scratch,
					next_zone, state);
	zm_page_rows_init(&state->rows, &state->reader, &node->ss.ps,
					  carried(state, ZM_CARGO_RESIDUAL),
					  boolVal(private_item(state, ZM_AGGREGATE_ALL_MATCHED)));
	init_outputs(state);
}

static void
aggregate_rescan(CustomScanState *node)
{
	((ZmAggregateState *) node)->started = false;
}

static void
aggregate_end(CustomScanState *node)
{
	ZmAggregateState *state = (ZmAggregateState *) node;

	zm_visibility_end(&state->visibility);
	zm_reader_end(&state->reader);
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
	zm_explain_counter("Zones Summarized", state->search.counters.summarized,
					   es);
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
	return zm_node_create(sizeof(ZmAggregateState), &exec_methods, false);
}

const CustomScanMethods zm_aggregate_methods = {
	.CustomName = "Zonemap Aggregate",
	.CreateCustomScanState = aggregate_create,
};
