/*
 * tally.c
 *	  Sorts entries and heap rows into groups, and adds them up there.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "exec/tally.h"

/* The tally must be zeroed, and allocates under the context that is current now. */
void
zm_tally_init(ZmTally *tally, const ZmIndex *index, int nkeys)
{
	tally->index = index;
	tally->groups.context = AllocSetContextCreate(
		CurrentMemoryContext, "zonemap groups", ALLOCSET_DEFAULT_SIZES);
	tally->groups.nkeys = nkeys;
	tally->groups.keys = palloc(sizeof(ZmGroupKey) * nkeys);
	tally->key_values = palloc(sizeof(ZmPageColumn *) * nkeys);
	tally->keys = palloc(sizeof(NullableDatum) * nkeys);
	tally->key_ends = palloc(sizeof(int) * nkeys);
}

/* Notes what an aggregate needs of a column, and returns the input's number. */
int
zm_tally_add_input(ZmTally *tally, ZmAggregateType type, ZmPageColumn *values)
{
	const ZmColumn *column = values->column;
	ZmInput *input = tally->inputs;
	int i = 0;

	for (; i < tally->groups.ninputs && input->column != column; i++)
		input++;
	tally->groups.ninputs = Max(tally->groups.ninputs, i + 1);
	tally->input_values[i] = values;
	input->column = column;

	if (type == ZM_AGG_MIN || type == ZM_AGG_MAX)
		input->needs_extreme[type == ZM_AGG_MAX] = true;
	else if (type != ZM_AGG_COUNT)
	{
		input->sum_type = zm_sum_type_of(column->input_type);
		for (int level = 0; level < 2; level++)
			input->sum_fields[level] = zm_layout_find(
				zm_layout(tally->index, level), column, &zm_sums_kind);
	}
	return i;
}

/*
 * Are all the entry's rows in one group?  Any copy of it can tell, as its bounds
 * hold for all the rows that we see.
 */
bool
zm_tally_find_group(ZmTally *tally, const ZmSpan *span)
{
	const ZmLayout *layout = zm_layout(tally->index, span->page.level);

	for (int i = 0; i < tally->groups.nkeys; i++)
	{
		if (!zm_group_of_entry(&tally->groups.keys[i], layout, span->entry,
							   &tally->keys[i]))
			return false;
	}
	return true;
}

static bool
entry_answers(const ZmTally *tally, const ZmLayout *layout, const char *entry)
{
	for (int i = 0; i < tally->groups.ninputs; i++)
	{
		if (!zm_entry_answers(&tally->inputs[i], layout, entry))
			return false;
	}
	return true;
}

static void
add_entry(ZmTally *tally, ZmGroup *group, const ZmSpan *span)
{
	const ZmIndex *index = tally->index;
	const ZmLayout *layout = zm_layout(index, span->page.level);
	BlockNumber block = zm_zone_start(index, zm_span_first(index, span));
	uint64 rows = zm_entry_rows(layout, span->entry);

	if (rows > index->span[span->page.level] * index->pages_per_zone *
				   MaxHeapTuplesPerPage)
		zm_summary_damaged("An entry counts more rows than its pages hold.");
	group->rows += (int64) rows;
	for (int i = 0; i < tally->groups.ninputs; i++)
		zm_accumulate_entry(&tally->inputs[i], &group->accumulators[i], layout,
							span->entry, block, tally->groups.context);
}

/*
 * Of some renewed entries, whose first has just had its group found, adds as many
 * as are in that group and answer exactly.  Returns how many.
 */
int
zm_tally_entries(ZmTally *tally, ZmSpan span, int count)
{
	const ZmLayout *layout = zm_layout(tally->index, span.page.level);
	ZmGroup *group = NULL;
	int taken;

	for (int i = 0; i < tally->groups.nkeys && count > 1; i++)
		count = zm_group_run(&tally->groups.keys[i], layout, span.entry, count);

	for (taken = 0; taken < count;
		 taken++, span.slot++, span.entry += layout->width)
	{
		if (zm_entry_state(span.entry) != ZM_SEALED ||
			!entry_answers(tally, layout, span.entry))
			break;
		if (zm_entry_is_empty(layout, span.entry))
			continue;
		if (group == NULL)
			group = zm_groups_find(&tally->groups, tally->keys);
		add_entry(tally, group, &span);
	}
	return taken;
}

/* Adds the gathered rows, a run of one group at a time. */
void
zm_tally_rows(ZmTally *tally, const ZmPageRows *rows)
{
	BlockNumber block = BufferGetBlockNumber(rows->reader->buffer);

	for (int start = 0, count; start < rows->count; start += count)
	{
		ZmGroup *group;

		count = rows->count - start;
		for (int i = 0; i < tally->groups.nkeys; i++)
		{
			if (start == 0 || tally->key_ends[i] == start)
				tally->key_ends[i] =
					start +
					zm_group_of_values(&tally->groups.keys[i],
									   tally->key_values[i]->values + start,
									   tally->key_values[i]->nulls + start,
									   rows->count - start, &tally->keys[i]);
			count = Min(count, tally->key_ends[i] - start);
		}
		group = zm_groups_find(&tally->groups, tally->keys);
		group->rows += count;
		for (int i = 0; i < tally->groups.ninputs; i++)
			zm_accumulate_values(&tally->inputs[i], &group->accumulators[i],
								 tally->input_values[i]->values + start,
								 tally->input_values[i]->nulls + start, count,
								 block, tally->groups.context);
	}
}
