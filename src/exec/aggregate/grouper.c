/*
 * grouper.c
 *	  Sorts entries and heap rows into groups, and adds them up there.
 *
 * An entry can be used only if its bounds put all its rows in one group.
 * Neighboring entries and rows mostly share a group, so the group is looked up
 * once for as many of them as do.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "exec/aggregate/grouper.h"

static ZmPageColumn *
values_of(const ZmGrouper *grouper, int column)
{
	return zm_page_rows_add_column(grouper->rows, grouper->rows->node,
								   &grouper->index->columns[column],
								   list_nth(grouper->column_exprs, column));
}

/* Sets up a zeroed grouper, which allocates under the current memory context. */
void
zm_grouper_init(ZmGrouper *grouper, const ZmIndex *index, ZmPageRows *rows,
				const ZmAggregatePlan *plan)
{
	int nkeys = list_length(plan->keys);

	grouper->index = index;
	grouper->rows = rows;
	grouper->column_exprs = plan->columns;
	grouper->groups.context = AllocSetContextCreate(
		CurrentMemoryContext, "zonemap groups", ALLOCSET_DEFAULT_SIZES);
	grouper->groups.nkeys = nkeys;
	grouper->groups.keys = palloc(sizeof(ZmGroupKey) * nkeys);
	grouper->key_values = palloc(sizeof(ZmPageColumn *) * nkeys);
	grouper->keys = palloc(sizeof(NullableDatum) * nkeys);
	grouper->key_ends = palloc(sizeof(int) * nkeys);
	grouper->inputs = palloc(0);
	grouper->input_values = palloc(0);
	grouper->nfilters = list_length(plan->filters);
	grouper->filters = palloc(sizeof(ZmFilterClause) * grouper->nfilters);
	for (int i = 0; i < nkeys; i++)
		grouper->key_values[i] = values_of(
			grouper, ((ZmGroupKeyPlan *) list_nth(plan->keys, i))->column);
}

/*
 * Notes what an aggregate needs of a column on some rows, and returns the input's number.
 * The column's number is -1 to count the rows.
 */
int
zm_grouper_add_input(ZmGrouper *grouper, ZmAggregateType type,
					 int column_number, ZmFilterSet filters)
{
	const ZmColumn *column =
		column_number >= 0 ? &grouper->index->columns[column_number] : NULL;
	ZmInput *input = grouper->inputs;
	int i = 0;

	for (;
		 i < grouper->groups.ninputs &&
		 (input->column != column || input->filters.passes != filters.passes ||
		  input->filters.fails != filters.fails);
		 i++)
		input++;
	if (i == grouper->groups.ninputs)
	{
		grouper->groups.ninputs++;
		grouper->inputs = repalloc(grouper->inputs, sizeof(ZmInput) * (i + 1));
		grouper->input_values =
			repalloc(grouper->input_values, sizeof(ZmPageColumn *) * (i + 1));
		input = &grouper->inputs[i];
		*input = (ZmInput){column, filters};
		grouper->input_values[i] =
			column != NULL ? values_of(grouper, column_number) : NULL;
	}

	if (type == ZM_AGG_MIN || type == ZM_AGG_MAX)
		input->needs_extreme[type == ZM_AGG_MAX] = true;
	else if (type != ZM_AGG_COUNT && column != NULL)
	{
		input->sum_type = zm_sum_type_of(column->input_type);
		for (int level = 0; level < 2; level++)
			input->sum_fields[level] =
				zm_sum_field(zm_layout(grouper->index, level), column);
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
		if (!zm_group_of_entry(&grouper->groups.keys[i], offer->layout,
							   offer->entries, &grouper->keys[i]))
			return false;
	}
	return true;
}

static bool
entry_answers(const ZmGrouper *grouper, const ZmLayout *layout,
			  const char *entry)
{
	for (int i = 0; i < grouper->groups.ninputs; i++)
	{
		if (!zm_entry_answers(&grouper->inputs[i], layout, entry))
			return false;
	}
	return true;
}

/* Sets a bit for each filter that all of an entry's rows pass.  False if only some pass one. */
static bool
judge_filters(const ZmGrouper *grouper, const ZmLayout *layout,
			  const char *entry, uint64 *passed)
{
	*passed = 0;
	for (int i = 0; i < grouper->nfilters; i++)
	{
		ZmVerdict verdict = ZM_SOME;

		zm_cond_judge(grouper->filters[i].cond, layout, entry, 1, &verdict);
		zm_filter_settle(&grouper->filters[i], &verdict, 1);
		if (verdict == ZM_SOME)
			return false;
		*passed |= (uint64) (verdict == ZM_ALL) << i;
	}
	return true;
}

/* Why a sealed entry whose rows all meet the condition was not taken. */
ZmCause
zm_grouper_cause(ZmGrouper *grouper, const ZmLayout *layout, const char *entry)
{
	uint64 passed;

	if (!zm_grouper_find_group(grouper,
							   &(ZmOffer){.layout = layout, .entries = entry}))
		return ZM_CAUSE_GROUPS;
	return judge_filters(grouper, layout, entry, &passed) ? ZM_CAUSE_OTHER
														  : ZM_CAUSE_CONDITION;
}

static void
add_entry(ZmGrouper *grouper, ZmGroup *group, const ZmOffer *offer, int number,
		  uint64 passed)
{
	const char *entry = offer->entries + (Size) number * offer->layout->width;
	BlockNumber block =
		(BlockNumber) (offer->first_block + number * offer->blocks_each);
	uint64 rows = zm_entry_rows(offer->layout, entry);

	if (rows > offer->blocks_each * MaxHeapTuplesPerPage)
		zm_summary_damaged("An entry counts more rows than its pages hold.");
	group->rows += (int64) rows;
	for (int i = 0; i < grouper->groups.ninputs; i++)
	{
		const ZmInput *input = &grouper->inputs[i];

		if (zm_filters_admit(input->filters, passed))
			zm_accumulate_entry(input, &group->accumulators[i], offer->layout,
								entry, block, grouper->groups.context);
	}
}

/*
 * Adds the first of "count" confirmed entries, and those after it, for as long
 * as they are in the group that zm_grouper_find_group() found and answer
 * exactly.  Returns how many it added.
 */
int
zm_grouper_entries(ZmGrouper *grouper, const ZmOffer *offer, int count)
{
	const ZmLayout *layout = offer->layout;
	const char *entry = offer->entries;
	ZmGroup *group = NULL;
	uint64 passed;
	int taken;

	for (int i = 0; i < grouper->groups.nkeys && count > 1; i++)
		count =
			zm_count_same_group(&grouper->groups.keys[i], layout, entry, count);

	for (taken = 0; taken < count; taken++, entry += layout->width)
	{
		if (zm_entry_state(entry) != ZM_SEALED ||
			!entry_answers(grouper, layout, entry))
			break;
		if (zm_entry_is_empty(layout, entry))
			continue;
		if (!judge_filters(grouper, layout, entry, &passed))
			break;
		if (group == NULL)
			group = zm_groups_find(&grouper->groups, grouper->keys);
		add_entry(grouper, group, offer, taken, passed);
	}
	return taken;
}

/* Adds some of the gathered rows to one input.  Those that its filters leave out count as NULLs. */
static void
add_rows(ZmGrouper *grouper, ZmGroup *group, int number, int start, int count,
		 const uint64 *passed, BlockNumber block)
{
	const ZmInput *input = &grouper->inputs[number];
	const ZmPageColumn *from = grouper->input_values[number];
	bool is_filtered = (input->filters.passes | input->filters.fails) != 0;
	bool nulls[MaxHeapTuplesPerPage];

	if (from == NULL)
	{
		for (int i = 0; i < count; i++)
			group->accumulators[number].count +=
				zm_filters_admit(input->filters, passed[start + i]);
		return;
	}
	for (int i = 0; is_filtered && i < count; i++)
		nulls[i] = from->nulls[start + i] ||
				   !zm_filters_admit(input->filters, passed[start + i]);
	zm_accumulate_values(input, &group->accumulators[number],
						 from->values + start,
						 is_filtered ? nulls : from->nulls + start, count,
						 block, grouper->groups.context);
}

/* Adds the gathered rows, taking neighbors of the same group together. */
void
zm_grouper_rows(ZmGrouper *grouper)
{
	const ZmPageRows *rows = grouper->rows;
	BlockNumber block = BufferGetBlockNumber(rows->reader->buffer);
	uint64 passed[MaxHeapTuplesPerPage];

	memset(passed, 0, sizeof(uint64) * rows->count);
	for (int f = 0; f < grouper->nfilters; f++)
	{
		const ZmPageColumn *filter = grouper->filters[f].values;

		for (int i = 0; i < rows->count; i++)
			passed[i] |=
				(uint64) (!filter->nulls[i] && DatumGetBool(filter->values[i]))
				<< f;
	}
	for (int start = 0, count; start < rows->count; start += count)
	{
		ZmGroup *group;

		count = rows->count - start;
		for (int i = 0; i < grouper->groups.nkeys; i++)
		{
			if (start == 0 || grouper->key_ends[i] == start)
				grouper->key_ends[i] =
					start +
					zm_group_of_values(&grouper->groups.keys[i],
									   grouper->key_values[i]->values + start,
									   grouper->key_values[i]->nulls + start,
									   rows->count - start, &grouper->keys[i]);
			count = Min(count, grouper->key_ends[i] - start);
		}
		group = zm_groups_find(&grouper->groups, grouper->keys);
		group->rows += count;
		for (int i = 0; i < grouper->groups.ninputs; i++)
			add_rows(grouper, group, i, start, count, passed, block);
	}
}
