/*
 * accumulate.c
 *	  A group's running counts, sums and extremes, from entries and cohorts.
 *
 * Part of a group comes from entries or cohorts and the rest from rows (add_rows.c), in no
 * fixed order.  All go into one accumulator for each column, which all the
 * aggregates of that column share.
 */
#include "postgres.h"

#include "utils/datum.h"

#include "exec/aggregate/accumulate.h"

static pg_attribute_always_inline ZmSum
sum_of(const ZmInput *input, const ZmBatch *batch, ZmBatchType type, int i)
{
	const ZmField *field;

	if (type == ZM_COHORTS)
		return zm_cohort_sum(&batch->cohort_columns[input->column->number], i);
	field = input->sum_fields[!batch->layout->fields[0].leaf];
	return field != NULL ? field->kind->sum(field, zm_batch_entry(batch, i) +
													   field->offset)
						 : (ZmSum){.flags = ZM_SUM_OVERFLOWED};
}

static pg_attribute_always_inline bool
answers(const ZmInput *input, const ZmBatch *batch, int i)
{
	if (input->sum_type != ZM_SUM_NONE &&
		(sum_of(input, batch, batch->type, i).flags & ZM_SUM_OVERFLOWED))
		return false;
	for (ZmSide side = ZM_LOWER; side <= ZM_UPPER; side++)
	{
		ZmLimit limit;

		if (input->needs_extreme[side] &&
			zm_batch_limit(batch, batch->type, i, input->column, side,
						   &limit) &&
			!zm_limit_is_value(input->column, &limit))
			return false;
	}
	return true;
}

/*
 * How many leading summaries can stand in for their rows?  One cannot if a sum that the input
 * needs has overflowed, or a bound that it needs is not an actual value.  Entries must be sealed.
 */
int
zm_count_answering(const ZmInput *input, const ZmBatch *batch)
{
	int count = 0;

	if (input->column == NULL)
		return batch->count;

	/* A cohort's bounds are always values, and mostly the cohorts' sums all have the same flags. */
	if (batch->type == ZM_COHORTS &&
		(input->sum_type == ZM_SUM_NONE ||
		 batch->cohort_columns[input->column->number].sum_flags.width == 0))
		return batch->count > 0 && answers(input, batch, 0) ? batch->count : 0;
	while (count < batch->count && answers(input, batch, count))
		count++;
	return count;
}

/* Does a lie further out on this side than b? */
static inline bool
outdoes(const ZmColumn *column, Datum a, Datum b, ZmSide side)
{
	ZmKeyType key = column->type.key;
	int order;

	if (key != ZM_KEY_NONE)
		order = zm_key_compare(key, zm_key_of_datum(key, a),
							   zm_key_of_datum(key, b));
	else
		order = DatumGetInt32(
			FunctionCall2Coll(column->type.compare, column->collation, a, b));
	return side == ZM_UPPER ? order > 0 : order < 0;
}

/* Makes the value the extreme if it lies further out. */
void
zm_consider_extreme(const ZmColumn *column, ZmExtreme *extreme, ZmSide side,
					Datum value, MemoryContext context)
{
	if (extreme->found && !outdoes(column, value, extreme->value, side))
		return;

	if (!column->type.byval)
	{
		MemoryContext old;

		value = zm_column_detoast(column, value);
		old = MemoryContextSwitchTo(context);
		value = datumCopy(value, false, column->type.len);
		MemoryContextSwitchTo(old);
		if (extreme->found)
			pfree(DatumGetPointer(extreme->value));
	}
	*extreme = (ZmExtreme){true, value};
}

/* Does the input need only a sum of integers, which fits 64 bits in each cohort? */
static bool
needs_small_sums(const ZmInput *input, const ZmBatch *batch)
{
	return batch->type == ZM_COHORTS && zm_sum_is_integer(input->sum_type) &&
		   !input->needs_extreme[ZM_LOWER] && !input->needs_extreme[ZM_UPPER] &&
		   zm_packed_is_zero(
			   &batch->cohort_columns[input->column->number].sum_high);
}

/*
 * Adds entries or cohorts to an input.  What the loop reads is copied first, as the compiler
 * cannot know that the accumulators are not among it.
 */
static pg_attribute_always_inline void
add_summaries(const ZmInput input, int number, const ZmBatch batch,
			  ZmBatchType type, bool small_sums, const ZmPlacement placement,
			  MemoryContext context)
{
	const ZmRollupColumn stored =
		small_sums ? batch.cohort_columns[input.column->number]
				   : (ZmRollupColumn){0};

	for (int i = placement.first; i < placement.end; i++)
	{
		ZmGroup *group =
			type == ZM_COHORTS ? placement.groups[i] : placement.group;
		uint64 rows = zm_batch_rows(&batch, type, i);
		uint64 nulls = small_sums ? zm_packed_at(&stored.nulls, i)
					   : input.column != NULL
						   ? zm_batch_nulls(&batch, type, i, input.column)
						   : 0;
		ZmAccumulator *accumulator;

		if (unlikely(nulls > rows))
			zm_summary_damaged("A summary counts more NULLs than rows.");
		if (group == NULL || nulls == rows ||
			!zm_filters_admit(input.filters, placement.passed[i]))
			continue;
		accumulator = &group->accumulators[number];
		accumulator->count += (int64) (rows - nulls);
		if (small_sums)
		{
			accumulator->total.held.integer +=
				zm_key_to_int(zm_packed_at(&stored.sum_low, i));
			accumulator->total.held.flags |= ZM_SUM_PRESENT;
			continue;
		}

		if (input.column == NULL)
			continue;
		if (input.sum_type != ZM_SUM_NONE)
		{
			ZmSum sum = sum_of(&input, &batch, type, i);

			zm_total_merge(input.sum_type, &accumulator->total, &sum, context);
		}
		for (ZmSide side = ZM_LOWER; side <= ZM_UPPER; side++)
		{
			ZmLimit limit;

			if (input.needs_extreme[side] &&
				zm_batch_limit(&batch, type, i, input.column, side, &limit))
				zm_consider_extreme(
					input.column, &accumulator->extremes[side], side,
					zm_limit_answer(input.column, &limit, side), context);
		}
	}
}

static pg_attribute_always_inline void
count_rows(const ZmBatch batch, ZmBatchType type, const ZmPlacement placement)
{
	for (int i = placement.first; i < placement.end; i++)
	{
		ZmGroup *group =
			type == ZM_COHORTS ? placement.groups[i] : placement.group;
		uint64 rows = zm_batch_rows(&batch, type, i);

		if (unlikely(rows > batch.max_rows))
			zm_summary_damaged(
				"A summary counts more rows than its pages hold.");
		if (group != NULL)
			group->rows += (int64) rows;
	}
}

/*
 * Adds entries or cohorts to their groups.  They must have passed zm_count_answering().
 * Values that must last are copied into "context".
 */
void
zm_accumulate(const ZmInput *inputs, int ninputs, const ZmBatch *batch,
			  const ZmPlacement *placement, MemoryContext context)
{
	if (batch->type == ZM_ENTRIES)
		count_rows(*batch, ZM_ENTRIES, *placement);
	else
		count_rows(*batch, ZM_COHORTS, *placement);
	for (int i = 0; i < ninputs; i++)
	{
		if (batch->type == ZM_ENTRIES)
			add_summaries(inputs[i], i, *batch, ZM_ENTRIES, false, *placement,
						  context);
		else if (needs_small_sums(&inputs[i], batch))
			add_summaries(inputs[i], i, *batch, ZM_COHORTS, true, *placement,
						  context);
		else
			add_summaries(inputs[i], i, *batch, ZM_COHORTS, false, *placement,
						  context);
	}
}
