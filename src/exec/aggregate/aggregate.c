/*
 * aggregate.c
 *	  The Zonemap Aggregate node: partial aggregates from seals, rollups, stripes and heap rows.
 *
 * Walking down from the root, the node takes each entry that the condition
 * wholly includes, that lies in one group and whose seal it can trust.  Where
 * it cannot, it tries the segment's rollup.  The zones that are left are read,
 * each page from its stripe if that holds for it, and otherwise from the heap.
 *
 * For example, sum(x) over a month takes the days in the middle from entries,
 * and reads the two zones in which the month starts and ends.  The node emits
 * transition states, and an ordinary Agg above it combines and finalizes them.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "nodes/nodeFuncs.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "batch/loops.h"
#include "exec/aggregate/best_groups.h"
#include "exec/aggregate/cohorts.h"
#include "exec/aggregate/edges.h"
#include "exec/aggregate/leading.h"
#include "exec/aggregate/outputs.h"
#include "exec/aggregate/row_grouper.h"
#include "exec/nodes.h"
#include "exec/parallel.h"
#include "exec/report.h"
#include "rollup/rolled.h"

/* With so many zones for a typical time, a search gains from setting its edges apart. */
#define UNTIDY_OVERLAP 4

typedef struct ZmAggregateState
{
	CustomScanState node;
	ZmNodeSearch search;
	const ZmAggregatePlan *plan;
	ZmBatchScan scan;
	ZmRowGrouper *rows;
	MemoryContext scratch;

	bool started;
	bool keys_ready;
	bool has_emitted;
	bool has_read_all;
	bool finished; /* and the last value has been added */
	ZmGrouper grouper;
	int *first_like; /* for each key, the first of the same expression */
	int noutputs;
	ZmOutput **outputs;
	int nterms; /* the most that an output has, and at least 1 */
	ZmGroup *to_emit;
	int term_to_emit;

	ZmLeading *leading; /* NULL unless the query wants only its first groups */
	ZmCohortTaker *cohorts; /* NULL if rollups cannot answer the query */
	const ZmCond
		*cut_hours; /* what a second search is still to find, or NULL */
} ZmAggregateState;

static const ZmGroupKeyPlan *
key_plan(const ZmAggregateState *state, int number)
{
	return list_nth(state->plan->keys, number);
}

/* The arguments of a group key may fail, so they wait until there is a row. */
static void
ready_keys(void *arg)
{
	ZmAggregateState *state = arg;
	ZmNodeSearch *search = &state->search;
	MemoryContext old;

	if (state->keys_ready)
		return;
	old = MemoryContextSwitchTo(search->context->ecxt_per_tuple_memory);
	for (int i = 0; i < state->grouper.groups.nkeys; i++)
	{
		const ZmGroupKeyPlan *plan = key_plan(state, i);
		ZmGroupKey *key = &state->grouper.groups.keys[i];

		*key = (ZmGroupKey){0};
		if (plan->column >= 0)
			zm_group_key_init(key, &search->index->columns[plan->column],
							  plan->steps, zm_argument_value,
							  &search->arguments);
		else
			get_typlenbyval(exprType((Node *) plan->expr), &key->len,
							&key->byval);
	}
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
	return taken;
}

static ZmCause
cause_of_reading(void *arg, const ZmLayout *layout, const char *entry)
{
	ZmAggregateState *state = arg;
	MemoryContext old;
	ZmCause cause;

	if (!state->scan.qual_follows)
		return ZM_CAUSE_CONDITION;
	if (state->plan->needs_rows)
		return ZM_CAUSE_OTHER;
	if (!state->keys_ready && state->grouper.groups.nkeys > 0)
		return ZM_CAUSE_OTHER;
	old = MemoryContextSwitchTo(state->scratch);
	cause = zm_grouper_cause(&state->grouper, layout, entry);
	MemoryContextSwitchTo(old);
	MemoryContextReset(state->scratch);
	return cause;
}

static bool
take_rollup(void *arg, const ZmRollup *rollup)
{
	ZmAggregateState *state = arg;

	return zm_take_cohorts(state->cohorts, rollup, state->search.cond);
}

static bool
groups_are_full(void *arg)
{
	return zm_groups_are_full(&((ZmAggregateState *) arg)->grouper.groups);
}

/* Starts a search by the condition.  "rollup_share" is negative to leave the rollups alone. */
static void
start_search(ZmAggregateState *state, const ZmCond *cond, double rollup_share)
{
	zm_source_offer_summaries(
		state->search.source,
		(ZmSummaryTaker){state->scan.qual_follows && !state->plan->needs_rows
							 ? take_summaries
							 : NULL,
						 groups_are_full, cause_of_reading, state,
						 rollup_share >= 0 ? take_rollup : NULL,
						 Max(rollup_share, 0)});
	state->search.cond = cond;
	zm_batches_start(&state->scan.batches);
}

/* Is there nothing more to read?  If a second search is due, starts that instead. */
static bool
has_read_all(ZmAggregateState *state)
{
	if (!zm_source_is_done(state->search.source))
		return false;
	if (state->cut_hours == NULL)
		return true;
	start_search(state, state->cut_hours, -1);
	state->cut_hours = NULL;
	return false;
}

/* Goes on until the end, or until the groups must be handed over. */
static void
fill_groups(ZmAggregateState *state)
{
	while (!state->finished && !zm_groups_are_full(&state->grouper.groups))
	{
		ZmBatch *batch = state->has_read_all
							 ? NULL
							 : zm_batch_scan_next(&state->scan, state->scratch);
		MemoryContext old;

		if (batch == NULL && !state->has_read_all)
		{
			state->has_read_all = has_read_all(state);
			continue;
		}
		old = MemoryContextSwitchTo(state->scratch);
		if (batch == NULL)
		{
			MemoryContextReset(state->scratch);
			state->finished = !zm_group_spilled(state->rows);
		}
		else
		{
			ready_keys(state);
			zm_group_rows(state->rows, batch, state->scan.mask);
			zm_search_count_rows(&state->search,
								 zm_mask_count(state->scan.mask, batch->count),
								 !batch->is_stored);
		}
		MemoryContextSwitchTo(old);
	}
	state->to_emit = state->grouper.groups.first;
	if (state->plan->best.count > 0 && state->finished && !state->has_emitted)
		state->to_emit = zm_best_groups(state->to_emit,
										state->outputs[state->plan->best.key],
										&state->plan->best);
	state->has_emitted = true;

	/* An Append can have thousands of these nodes, so hold no pins once done. */
	if (state->finished)
		zm_source_release(state->search.source);
}

/*
 * Returns the share of the table that rollups are expected to answer for, or -1 if they cannot.
 * May take the hours that the query cuts through out of "cond", for a second search.
 */
static double
plan_rollups(ZmAggregateState *state, const ZmCond **cond)
{
	const ZmIndex *index = state->search.index;
	const ZmColumn *time = zm_time_column(index);
	List *filters = NIL;
	ZmMetaTail tail;
	uint32 needed = state->plan->needed_columns;
	double share;

	if (state->cohorts == NULL ||
		state->search.arguments.arguments.failures > 0 ||
		!zm_seals_usable(index, state->search.reader.snapshot))
		return -1;
	tail = zm_meta_read_tail(index->rel);
	if (tail.store_roots.directory == 0)
		return -1;
	if (zm_stripes_beat_rollups(index, state->search.heap, &tail))
		return -1;
	share = zm_rollup_share(index, &tail.rollup_stats, needed);
	zm_cohort_taker_start(state->cohorts);

	/*
	 * If the query is only about time, and the table in its order, zones do the edges well.
	 * The participants of a parallel search can share only one.
	 */
	if (share == 0 || time == NULL || state->node.ss.ps.plan->parallel_aware ||
		(needed == (uint32) 1 << time->number &&
		 zm_meta_read_overlap(index->rel).columns[time->number] <
			 UNTIDY_OVERLAP))
		return share;
	for (int i = 0; i < state->grouper.nfilters; i++)
		filters = lappend(filters,
						  unconstify(ZmCond *, state->grouper.filters[i].cond));
	(void) zm_split_at_edges(*cond, filters, time, cond, &state->cut_hours);
	return share;
}

/* Starts on the rows of a condition, none of whose groups has been met yet. */
static void
start_on(ZmAggregateState *state, const ZmCond *cond)
{
	MemoryContext old =
		MemoryContextSwitchTo(state->search.context->ecxt_per_tuple_memory);
	double rollup_share;

	state->cut_hours = NULL;
	rollup_share = plan_rollups(state, &cond);
	MemoryContextSwitchTo(old);
	zm_row_grouper_restart(state->rows);
	start_search(state, cond, rollup_share);
	state->has_read_all = state->finished = state->has_emitted = false;
}

/* The next range of a query that wants only its first groups, or NULL. */
static const ZmCond *
next_range(ZmAggregateState *state, bool is_first)
{
	MemoryContext old =
		MemoryContextSwitchTo(state->search.context->ecxt_per_tuple_memory);
	const ZmCond *cond =
		is_first ? zm_leading_start(state->leading, state->search.cond)
				 : zm_leading_next(state->leading);

	MemoryContextSwitchTo(old);
	return cond;
}

static void
start(ZmAggregateState *state)
{
	zm_batch_scan_evaluate(&state->scan);
	for (int i = 0; i < state->grouper.nfilters; i++)
		zm_filter_evaluate(&state->grouper.filters[i], &state->search);
	start_on(state, state->leading != NULL ? next_range(state, true)
										   : state->search.cond);

	state->keys_ready = false;
	state->to_emit = NULL;
	state->term_to_emit = 0;
	state->started = true;
}

/*
 * Several keys may be periods of one time, such as its day of the week and its hour, and the
 * projection reads only the first.  The latest of their starts lies in them all.
 */
static void
join_periods(const ZmAggregateState *state, TupleTableSlot *slot)
{
	for (int i = 0; i < state->grouper.groups.nkeys; i++)
	{
		int first = state->first_like[i];
		Oid type = TupleDescAttr(slot->tts_tupleDescriptor, i)->atttypid;

		if (first < i && !slot->tts_isnull[i] &&
			zm_time_of_datum(type, slot->tts_values[i]) >
				zm_time_of_datum(type, slot->tts_values[first]))
			slot->tts_values[first] = slot->tts_values[i];
	}
}

/* Returns one of a group's rows: its keys, and then the state of that term of each aggregate. */
static TupleTableSlot *
emit(ZmAggregateState *state, const ZmGroup *group, int term)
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
			value = zm_output_state(state->outputs[i - nkeys], term, group,
									context);
		slot->tts_values[i] = value.value;
		slot->tts_isnull[i] = value.isnull;
	}
	MemoryContextSwitchTo(old);
	join_periods(state, slot);

	context->ecxt_scantuple = ExecStoreVirtualTuple(slot);
	return ExecProject(state->node.ss.ps.ps_ProjInfo);
}

static TupleTableSlot *
aggregate_exec(CustomScanState *node)
{
	ZmAggregateState *state = (ZmAggregateState *) node;
	const ZmGroup *group;
	int term;

	if (!state->started)
		start(state);
	while (state->to_emit == NULL)
	{
		const ZmCond *range = state->finished && state->leading != NULL
								  ? next_range(state, false)
								  : NULL;

		zm_groups_clear(&state->grouper.groups);
		if (range != NULL)
			start_on(state, range);
		if (state->finished)
			return NULL;
		fill_groups(state);
	}

	group = state->to_emit;
	if (state->leading != NULL)
		zm_leading_note(state->leading, group);
	term = state->term_to_emit;
	state->term_to_emit = (term + 1) % state->nterms;
	if (state->term_to_emit == 0)
		state->to_emit = group->next;
	return emit(state, group, term);
}

static void
init_grouper(ZmAggregateState *state)
{
	const ZmAggregatePlan *plan = state->plan;
	int nkeys = list_length(plan->keys);

	zm_grouper_init(&state->grouper, &state->scan, plan);
	state->first_like = palloc0(sizeof(int) * nkeys);
	for (int i = 1; i < nkeys; i++)
	{
		while (!equal(key_plan(state, state->first_like[i])->expr,
					  key_plan(state, i)->expr))
			state->first_like[i]++;
	}
	for (int i = 0; i < state->grouper.nfilters; i++)
		zm_filter_init(&state->grouper.filters[i], list_nth(plan->filters, i),
					   &state->scan.evaluator);

	state->noutputs = list_length(plan->outputs);
	state->outputs = palloc(sizeof(ZmOutput *) * state->noutputs);
	state->nterms = 1;
	for (int i = 0; i < state->noutputs; i++)
	{
		state->outputs[i] =
			zm_output_create(list_nth(plan->outputs, i), &state->grouper);
		state->nterms = Max(state->nterms, zm_output_terms(state->outputs[i]));
	}
}

static void
init_cohorts(ZmAggregateState *state)
{
	const ZmAggregatePlan *plan = state->plan;
	ZmCohortPlan cohorts = {.quals = plan->category_quals,
							.all_matched = state->scan.qual_follows,
							.has_all_quals =
								list_length(plan->category_quals) ==
								list_length(plan->rows.residual),
							.qual_categories = plan->qual_columns,
							.key_categories = plan->key_columns};

	if (plan->suits_rollups && zm_has_rollups(state->search.index))
		state->cohorts =
			zm_cohort_taker_create(&state->grouper, cohorts, ready_keys, state);
}

static void
aggregate_begin(CustomScanState *node, EState *estate, int eflags)
{
	ZmAggregateState *state = (ZmAggregateState *) node;

	state->plan = zm_unpack_aggregate(node->ss.ps.plan);
	zm_search_begin(&state->search, node, &state->plan->search, eflags);
	if (eflags & EXEC_FLAG_EXPLAIN_ONLY)
		return;

	state->scratch = AllocSetContextCreate(
		CurrentMemoryContext, "zonemap aggregate", ALLOCSET_DEFAULT_SIZES);
	state->search.reader.row_context = state->scratch;
	zm_batch_scan_init(&state->scan, &state->search, &state->plan->rows);
	init_grouper(state);
	state->rows = zm_row_grouper_create(&state->grouper, state->plan);
	init_cohorts(state);
	if (state->plan->limit.count > 0)
		state->leading = zm_leading_create(&state->search, state->plan);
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

	if (state->rows != NULL)
		zm_row_grouper_restart(state->rows);
	zm_search_end(&state->search);
}

static void
aggregate_explain(CustomScanState *node, List *ancestors, ExplainState *es)
{
	static const char *const causes[ZM_NCAUSES] = {
		[ZM_CAUSE_CONDITION] = "Pages Cut by Condition",
		[ZM_CAUSE_CHANGED] = "Pages Changed Since Vacuum",
		[ZM_CAUSE_GROUPS] = "Pages in Several Groups",
		[ZM_CAUSE_OTHER] = "Pages Without Usable Totals"};
	ZmAggregateState *state = (ZmAggregateState *) node;

	zm_explain_clauses("Filter", state->plan->rows.residual, node, ancestors,
					   es);
	zm_explain_search(&state->search, ancestors, es);
	if (!es->analyze)
		return;
	zm_explain_counter(
		"Zones Summarized",
		zm_source_counter(state->search.source, ZM_COUNT_SUMMARIZED), es);
	zm_explain_rare_counter(
		"Rollups Used",
		zm_source_counter(state->search.source, ZM_COUNT_ROLLUPS), es);
	for (int i = 0; i < ZM_NCAUSES; i++)
		zm_explain_rare_counter(
			causes[i],
			zm_source_counter(state->search.source, ZM_COUNT_FIRST_CAUSE + i),
			es);
}

static const CustomExecMethods exec_methods = {
	.CustomName = "Zonemap Aggregate",
	.BeginCustomScan = aggregate_begin,
	.ExecCustomScan = aggregate_exec,
	.ReScanCustomScan = aggregate_rescan,
	.EndCustomScan = aggregate_end,
	ZM_PARALLEL_METHODS,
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
