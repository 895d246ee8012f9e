/*
 * grouper.c
 *	  Sorts entries into groups, and adds them up there.
 *
 * An entry can be used only if its bounds put all its rows in one group.
 * Neighboring entries mostly share a group, so the group is looked up
 * once for as many of them as do.
 */
#include "postgres.h"

#include "executor/executor.h"

#include "exec/aggregate/grouper.h"

/* Sets up a zeroed grouper, which allocates under the current memory context. */
void
zm_grouper_init(ZmGrouper *grouper, ZmBatchScan *scan,
				const ZmAggregatePlan *plan)
{
	int nkeys = list_length(plan->keys);

	grouper->index = scan->batches.search->index;
	grouper->scan = scan;
	grouper->node = &scan->batches.search->node->ss.ps;
	grouper->groups.holder = CreateExprContext(grouper->node->state);
	grouper->groups.context = grouper->groups.holder->ecxt_per_tuple_memory;
	grouper->groups.nkeys = nkeys;
	grouper->groups.keys = palloc(sizeof(ZmGroupKey) * nkeys);
	grouper->keys = palloc(sizeof(NullableDatum) * nkeys);
	grouper->inputs = palloc(0);
	grouper->nfilters = list_length(plan->filters);
	grouper->filters = palloc(sizeof(ZmFilterClause) * grouper->nfilters);
}

static bool
is_same_input(const ZmInput *a, const ZmInput *b)
{
	return a->any == b->any && a->is_distinct == b->is_distinct &&
		   a->filters.passes == b->filters.passes &&
		   a->filters.fails == b->filters.fails &&
		   equal(a->computed, b->computed) &&
		   (a->computed != NIL || a->column == b->column);
}

/* Notes what an aggregate needs of an input, and returns its number.  Aggregates share inputs. */
int
zm_grouper_add_input(ZmGrouper *grouper, ZmAggregateType type, ZmInput wanted)
{
	ZmInput *input;
	int i = 0;

	while (i < grouper->groups.ninputs &&
		   !is_same_input(&grouper->inputs[i], &wanted))
		i++;
	if (i == grouper->groups.ninputs)
	{
		grouper->groups.ninputs++;
		grouper->inputs = repalloc(grouper->inputs, sizeof(ZmInput) * (i + 1));
		grouper->inputs[i] = wanted;
	}

	input = &grouper->inputs[i];
	if (type == ZM_AGG_MIN || type == ZM_AGG_MAX)
		input->needs_extreme[type == ZM_AGG_MAX] = true;
	else if (zm_aggregate_sums(type))
	{
		input->sum_type = zm_sum_type_of(input->column->input_type);
		for (int level = 0; input->computed == NIL && level < 2; level++)
			input->sum_fields[level] =
				zm_sum_field(zm_layout(grouper->index, level), input->column);
	}
	return i;
}

/*
 * Are all the rows of the first offered entry in one group?  If so, notes its
 * keys.  The offer need not be confirmed yet, since the bounds in any copy of
 * an entry hold for all the rows that we see.
 */
bool
zm_grouper_find_group(ZmGrouper *grouper, const ZmOffer *offer)
{
	for (int i = 0; i < grouper->groups.nkeys; i++)
	{
		if (!zm_group_of_summary(
				&grouper->groups.keys[i],
				&(ZmBatch){ZM_ENTRIES, 1, offer->layout, offer->entries}, 0,
				&grouper->keys[i]))
			return false;
	}
	return true;
}

/* How many leading summaries have all that the aggregates need? */
int
zm_grouper_count_answering(const ZmGrouper *grouper, ZmBatch batch)
{
	for (int i = 0; i < grouper->groups.ninputs; i++)
		batch.count = zm_count_answering(&grouper->inputs[i], &batch);
	return batch.count;
}

/*
 * Sets a bit for each filter that all of an entry's rows pass.  Returns the number of leading
 * entries that pass or fail every filter as a whole.
 */
static int
judge_filters(const ZmGrouper *grouper, ZmBatch batch, uint64 *passed)
{
	ZmVerdict verdicts[ZM_MAX_FANOUT];

	memset(passed, 0, sizeof(uint64) * batch.count);
	for (int f = 0; f < grouper->nfilters && batch.count > 0; f++)
	{
		int sure = 0;

		for (int i = 0; i < batch.count; i++)
			verdicts[i] =
				zm_batch_rows(&batch, ZM_ENTRIES, i) > 0 ? ZM_SOME : ZM_NONE;
		zm_filter_judge(&grouper->filters[f], &batch, verdicts);
		for (; sure < batch.count && verdicts[sure] != ZM_SOME; sure++)
			passed[sure] |= (uint64) (verdicts[sure] == ZM_ALL) << f;
		batch.count = sure;
	}
	return batch.count;
}

/* Why a sealed entry whose rows all meet the condition was not taken. */
ZmCause
zm_grouper_cause(ZmGrouper *grouper, const ZmLayout *layout, const char *entry)
{
	uint64 passed;

	if (!zm_grouper_find_group(grouper,
							   &(ZmOffer){.layout = layout, .entries = entry}))
		return ZM_CAUSE_GROUPS;
	return judge_filters(grouper, (ZmBatch){ZM_ENTRIES, 1, layout, entry},
						 &passed) > 0
			   ? ZM_CAUSE_OTHER
			   : ZM_CAUSE_CONDITION;
}

/* Adds leading entries of the group at hand for as long as they answer, and returns how many. */
static int
add_entries(ZmGrouper *grouper, ZmBatch batch)
{
	uint64 passed[ZM_MAX_FANOUT];
	ZmPlacement placement = {.passed = passed};

	batch.count = zm_grouper_count_answering(grouper, batch);
	placement.end = judge_filters(grouper, batch, passed);

	/* Empty entries alone must not make a group. */
	while (placement.first < placement.end &&
		   zm_batch_rows(&batch, ZM_ENTRIES, placement.first) == 0)
		placement.first++;
	if (placement.first < placement.end)
	{
		placement.group = zm_groups_find(&grouper->groups, grouper->keys);
		zm_accumulate(grouper->inputs, grouper->groups.ninputs, &batch,
					  &placement, grouper->groups.context);
	}
	return placement.end;
}

/*
 * Adds the first of "count" confirmed entries, and those after it, for as long
 * as they are in the group that zm_grouper_find_group() found and answer
 * exactly.  Returns how many it added.
 */
int
zm_grouper_entries(ZmGrouper *grouper, const ZmOffer *offer, int count)
{
	ZmBatch all = {ZM_ENTRIES, count, offer->layout, offer->entries,
				   .max_rows = offer->blocks_each * MaxHeapTuplesPerPage};
	int taken = 0;

	for (int i = 0; i < grouper->groups.nkeys && all.count > 1; i++)
		all.count = zm_count_same_group(&grouper->groups.keys[i], &all);

	/*
	 * The entries after one that fails will be offered again.  So that they are not judged each
	 * time, the batches start small and grow.
	 */
	for (int size = 1; taken < all.count; size *= 4)
	{
		ZmBatch batch = all;
		int added;

		batch.entries = zm_batch_entry(&all, taken);
		batch.count = 0;
		while (batch.count < Min(size, all.count - taken) &&
			   zm_entry_state(zm_batch_entry(&batch, batch.count)) == ZM_SEALED)
			batch.count++;
		added = add_entries(grouper, batch);
		taken += added;
		if (added < size)
			break;
	}
	return taken;
}
