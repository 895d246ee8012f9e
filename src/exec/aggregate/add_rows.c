/*
 * add_rows.c
 *	  Adds a batch's rows to the accumulators of their groups.
 *
 * If the batch has few groups, each gets a vectorized pass over all its rows, under a mask.
 * Otherwise the rows are listed with their groups, and added one by one.  Integers, decimals and
 * floats have loops of their own in both ways.  Anything else, and whatever would overflow in
 * those, goes through the same functions as a zone's values do.
 */
#include "postgres.h"

#include "batch/loops.h"
#include "exec/aggregate/add_rows.h"
#include "exec/aggregate/any_aggregate.h"

/* Among one group's rows, so many recent codes are not compared again. */
#define SEEN_CODES 64

static inline ZmAccumulator *
accumulator_of(const ZmInputRows *from, ZmGroup *group)
{
	return &group->accumulators[from->number];
}

static void
add_to_total(const ZmInputRows *from, ZmTotal *total, int row)
{
	const ZmVector *vector = &from->vector;
	Datum value;

	if (vector->form == ZM_DECIMALS)
	{
		zm_total_merge(ZM_SUM_NUMERIC, total,
					   &(ZmSum){.integer = vector->words[row],
								.flags = ZM_SUM_PRESENT,
								.scale = (uint8) vector->scale},
					   from->context);
		return;
	}
	value = zm_vector_datum(vector, row);
	zm_total_add(from->input->sum_type, total, &value, 1, from->context);
}

/* Returns false if the rows must be added one by one. */
static bool
sum_masked(const ZmInputRows *from, ZmTotal *total, const bool *mask, int count)
{
	ZmSumType type = from->input->sum_type;
	ZmSum sum = {.flags = ZM_SUM_PRESENT, .scale = (uint8) from->vector.scale};

	if (from->is_small)
		sum.integer = zm_words_sum(from->vector.words, mask, count);
	else if (zm_sum_is_integer(type))
	{
		for (int row = 0; row < count; row++)
			sum.integer += mask[row] ? from->vector.words[row] : 0;
	}
	else if (!zm_sum_is_float(type) ||
			 !isfinite(sum.real =
						   zm_floats_sum(from->vector.words,
										 type == ZM_SUM_FLOAT4, mask, count)))
		return false;
	zm_total_merge(type, total, &sum, from->context);
	return true;
}

static Datum
value_of_key(const ZmInputRows *from, int64 key)
{
	if (from->vector.form == ZM_DECIMALS)
		return zm_decimal_to_numeric(key, from->vector.scale);
	return zm_key_to_datum(from->input->column->type.key,
						   (ZmKey){zm_key_of_int(key)});
}

static void
consider(const ZmInputRows *from, ZmAccumulator *accumulator, ZmSide side,
		 Datum value)
{
	if (from->input->needs_extreme[side])
		zm_consider_extreme(from->input->column, &accumulator->extremes[side],
							side, value, from->context);
}

static void
extremes_masked(const ZmInputRows *from, ZmAccumulator *accumulator,
				const bool *mask, int count)
{
	int64 seen[SEEN_CODES] = {0};

	if (from->keys != NULL)
	{
		ZmWordBounds bounds = zm_words_bounds(from->keys, mask, count);

		consider(from, accumulator, ZM_LOWER, value_of_key(from, bounds.least));
		consider(from, accumulator, ZM_UPPER,
				 value_of_key(from, bounds.greatest));
		return;
	}
	for (int row = 0; row < count; row++)
	{
		int64 word = from->vector.words[row];

		if (!mask[row] ||
			(from->vector.form == ZM_CODES && seen[word % SEEN_CODES] == word))
			continue;
		seen[(uint64) word % SEEN_CODES] = word;
		consider(from, accumulator, ZM_LOWER,
				 zm_vector_datum(&from->vector, row));
		consider(from, accumulator, ZM_UPPER,
				 zm_vector_datum(&from->vector, row));
	}
}

/* Adds the mask's "nrows" rows, which are all of one group.  It allocates in the current memory context. */
void
zm_add_masked(const ZmInputRows *from, ZmGroup *group, const bool *mask,
			  int count, int nrows)
{
	const ZmInput *input = from->input;
	ZmAccumulator *accumulator = accumulator_of(from, group);
	bool present[ZM_BATCH_ROWS];

	if (from->present != NULL)
	{
		zm_mask_and(memcpy(present, mask, count), from->present, true, count);
		mask = present;
		nrows = zm_mask_count(mask, count);
	}
	accumulator->count += nrows;
	if (nrows == 0)
		return;
	if (input->sum_type != ZM_SUM_NONE &&
		!sum_masked(from, &accumulator->total, mask, count))
	{
		for (int row = 0; row < count; row++)
		{
			if (mask[row])
				add_to_total(from, &accumulator->total, row);
		}
	}
	if (input->needs_extreme[ZM_LOWER] || input->needs_extreme[ZM_UPPER])
		extremes_masked(from, accumulator, mask, count);
}

/* Counts the rows too.  It is inlined for each type. */
static pg_attribute_always_inline void
sum_listed(const ZmInputRows *from, ZmSumType type, ZmGroup *const *groups,
		   const uint16 *rows, int nrows)
{
	const int64 *words = from->vector.words;
	int scale = from->vector.scale;
	int number = from->number;

	for (int i = 0; i < nrows; i++)
	{
		ZmAccumulator *accumulator = &groups[i]->accumulators[number];
		ZmSum *sum = &accumulator->total.held;
		float8 real;

		accumulator->count++;
		if (type == ZM_SUM_INT8)
		{
			sum->integer += words[rows[i]];
			sum->flags = ZM_SUM_PRESENT;
		}
		else if (type == ZM_SUM_FLOAT8 && sum->flags == ZM_SUM_PRESENT &&
				 isfinite(real = sum->real +
								 DatumGetFloat8((Datum) words[rows[i]])))
			sum->real = real;
		else if (type != ZM_SUM_NONE &&
				 !(type == ZM_SUM_NUMERIC &&
				   zm_sum_add_decimal(sum, words[rows[i]], scale)))
			add_to_total(from, &accumulator->total, rows[i]);
	}
}

/* An extreme as a word of the same order as the batch's keys, if it has one. */
static inline bool
key_of_extreme(const ZmInputRows *from, const ZmExtreme *extreme, int64 *key)
{
	int scale;

	if (!extreme->found || from->keys == NULL)
		return false;
	if (from->vector.form == ZM_DECIMALS)
		return zm_numeric_to_decimal(extreme->value, key, &scale) &&
			   scale == from->vector.scale;
	*key = from->keys == from->vector.words
			   ? (int64) extreme->value
			   : zm_key_to_int(zm_key_of_datum(from->input->column->type.key,
											   extreme->value)
								   .high);
	return true;
}

static void
extremes_listed(const ZmInputRows *from, ZmSide side, ZmGroup *const *groups,
				const uint16 *rows, int nrows)
{
	for (int i = 0; i < nrows; i++)
	{
		ZmAccumulator *accumulator = accumulator_of(from, groups[i]);
		int64 key;

		if (!key_of_extreme(from, &accumulator->extremes[side], &key) ||
			(side == ZM_LOWER ? from->keys[rows[i]] < key
							  : from->keys[rows[i]] > key))
			consider(from, accumulator, side,
					 zm_vector_datum(&from->vector, rows[i]));
	}
}

/* Adds the listed rows, each to the group beside it.  It allocates in the current memory context. */
void
zm_add_listed(const ZmInputRows *from, ZmGroup *const *groups,
			  const uint16 *rows, int nrows)
{
	ZmSumType type = from->input->sum_type;
	ZmGroup *present_groups[ZM_BATCH_ROWS];
	uint16 present_rows[ZM_BATCH_ROWS];

	if (from->present != NULL || from->distinct != NULL)
	{
		int kept = 0;

		for (int i = 0; i < nrows; i++)
		{
			present_groups[kept] = groups[i];
			present_rows[kept] = rows[i];
			kept += from->present == NULL || from->present[rows[i]];
		}
		groups = present_groups;
		rows = present_rows;
		nrows = from->distinct != NULL
					? zm_distinct_select(from->distinct, from->number,
										 &from->vector, present_groups,
										 present_rows, kept)
					: kept;
	}

	if (from->input->any != NULL)
		zm_any_aggregate_add(from->input->any, from->number, from->arguments,
							 groups, rows, nrows);
	else if (zm_sum_is_integer(type))
		sum_listed(from, ZM_SUM_INT8, groups, rows, nrows);
	else if (type == ZM_SUM_FLOAT8)
		sum_listed(from, ZM_SUM_FLOAT8, groups, rows, nrows);
	else if (type == ZM_SUM_NONE)
		sum_listed(from, ZM_SUM_NONE, groups, rows, nrows);
	else if (from->vector.form == ZM_DECIMALS)
		sum_listed(from, ZM_SUM_NUMERIC, groups, rows, nrows);
	else
		sum_listed(from, ZM_SUM_INTERVAL, groups, rows,
				   nrows); /* stands for any with no loop */
	for (ZmSide side = ZM_LOWER; side <= ZM_UPPER; side++)
	{
		if (from->input->needs_extreme[side])
			extremes_listed(from, side, groups, rows, nrows);
	}
}

/* Adds one value to a count or a sum. */
void
zm_add_value(const ZmInputRows *from, ZmGroup *group, Datum value)
{
	ZmAccumulator *accumulator = accumulator_of(from, group);

	accumulator->count++;
	if (from->input->sum_type != ZM_SUM_NONE)
		zm_total_add(from->input->sum_type, &accumulator->total, &value, 1,
					 from->context);
}
