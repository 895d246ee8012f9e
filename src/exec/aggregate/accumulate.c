/*
 * accumulate.c
 *	  A group's running counts, sums and extremes, from rows and entries alike.
 *
 * Part of a group comes from sealed entries and the rest from heap rows, in no
 * fixed order.  Both go into one accumulator for each column, which all the
 * aggregates of that column share.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "utils/datum.h"

#include "exec/aggregate/accumulate.h"

static const ZmField *
sum_field(const ZmInput *input, const ZmLayout *layout)
{
	return input->sum_fields[!layout->fields[0].leaf];
}

/*
 * Can this sealed entry stand in for its rows?  Not if a sum that the input
 * needs has overflowed, or a bound that it needs is not an actual value.
 */
bool
zm_entry_answers(const ZmInput *input, const ZmLayout *layout,
				 const char *entry)
{
	if (input->sum_type != ZM_SUM_NONE)
	{
		const ZmField *field = sum_field(input, layout);

		if (field == NULL ||
			(field->kind->sum(field, entry + field->offset).flags &
			 ZM_SUM_OVERFLOWED))
			return false;
	}
	for (ZmSide side = ZM_LOWER; side <= ZM_UPPER; side++)
	{
		ZmLimit limit;

		if (input->needs_extreme[side] &&
			zm_entry_limit(layout, entry, input->column, side, &limit) &&
			!zm_limit_is_value(input->column, &limit))
			return false;
	}
	return true;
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
static void
consider_extreme(const ZmColumn *column, ZmExtreme *extreme, ZmSide side,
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

/* Adds the rows of an entry that zm_entry_answers() has accepted. */
void
zm_accumulate_entry(const ZmInput *input, ZmAccumulator *accumulator,
					const ZmLayout *layout, const char *entry,
					MemoryContext context)
{
	const ZmColumn *column = input->column;

	if (column == NULL)
	{
		accumulator->count += (int64) zm_entry_rows(layout, entry);
		return;
	}
	if (zm_entry_nulls(layout, entry, column) > zm_entry_rows(layout, entry))
		zm_summary_damaged("An entry counts more NULLs than rows.");
	accumulator->count += (int64) (zm_entry_rows(layout, entry) -
								   zm_entry_nulls(layout, entry, column));
	if (input->sum_type != ZM_SUM_NONE)
	{
		const ZmField *field = sum_field(input, layout);
		ZmSum sum = field->kind->sum(field, entry + field->offset);

		zm_total_merge(input->sum_type, &accumulator->total, &sum, context);
	}
	for (ZmSide side = ZM_LOWER; side <= ZM_UPPER; side++)
	{
		ZmLimit limit;

		if (input->needs_extreme[side] &&
			zm_entry_limit(layout, entry, column, side, &limit))
			consider_extreme(column, &accumulator->extremes[side], side,
							 zm_limit_answer(column, &limit, side), context);
	}
}

/* Takes the extremes from a cohort. */
void
zm_accumulate_bounds(const ZmInput *input, ZmAccumulator *accumulator,
					 const ZmRollupColumn *column, int cohort,
					 MemoryContext context)
{
	ZmKey key = {zm_vector_at(&column->least, cohort)};

	for (ZmSide side = ZM_LOWER; side <= ZM_UPPER; side++)
	{
		if (input->needs_extreme[side])
			consider_extreme(input->column, &accumulator->extremes[side], side,
							 zm_key_to_datum(input->column->type.key, key),
							 context);
		key.high += zm_vector_at(&column->spread, cohort);
	}
}

static Datum
outermost(const ZmColumn *column, const Datum *values, int count, ZmSide side)
{
	Datum best = values[0];

	/* The commonest case. */
	if (column->type.key == ZM_KEY_INT64 && FLOAT8PASSBYVAL)
	{
		int64 least = DatumGetInt64(best);
		int64 greatest = least;

		for (int i = 1; i < count; i++)
		{
			least = Min(least, DatumGetInt64(values[i]));
			greatest = Max(greatest, DatumGetInt64(values[i]));
		}
		return Int64GetDatum(side == ZM_LOWER ? least : greatest);
	}

	for (int i = 1; i < count; i++)
	{
		if (outdoes(column, values[i], best, side))
			best = values[i];
	}
	return best;
}

/* Adds the values of some rows of one heap page. */
void
zm_accumulate_values(const ZmInput *input, ZmAccumulator *accumulator,
					 const Datum *values, const bool *nulls, int count,
					 MemoryContext context)
{
	Datum present[MaxHeapTuplesPerPage];
	int npresent = 0;

	Assert(count <= MaxHeapTuplesPerPage);
	for (int i = 0; i < count; i++)
	{
		present[npresent] = values[i];
		npresent += !nulls[i];
	}
	if (npresent == 0)
		return;

	accumulator->count += npresent;
	if (input->sum_type != ZM_SUM_NONE)
		zm_total_add(input->sum_type, &accumulator->total, present, npresent,
					 context);
	for (ZmSide side = ZM_LOWER; side <= ZM_UPPER; side++)
	{
		if (input->needs_extreme[side])
			consider_extreme(input->column, &accumulator->extremes[side], side,
							 outermost(input->column, present, npresent, side),
							 context);
	}
}
