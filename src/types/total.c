/*
 * total.c
 *	  Sums of any size, for queries.
 *
 * A total adds in a fixed-width sum for as long as it can.  When that would
 * overflow, it moves to the "excess", an ordinary value, and the type's own
 * addition takes over.  For money and interval that raises the error that
 * sum() would.  A numeric or a float total that overflows its type is flagged
 * as overflowed, for the caller to deal with.
 */
#include "postgres.h"

#include "utils/datum.h"
#include "utils/float.h"
#include "utils/fmgrprotos.h"
#include "utils/numeric.h"

#include "compat.h"
#include "types/total.h"

static bool
add_values(ZmSumType type, Datum a, Datum b, Datum *result)
{
	bool failed = false;

	if (type == ZM_SUM_NUMERIC)
		*result = NumericGetDatum(numeric_add_opt_error(
			DatumGetNumeric(a), DatumGetNumeric(b), &failed));
	else
		*result = DirectFunctionCall2(
			type == ZM_SUM_MONEY ? cash_pl : interval_pl, a, b);
	return !failed;
}

/*
 * Gives the total, in the type that zm_sum_to_datum() uses.  Returns false if
 * it is empty or has overflowed.
 */
bool
zm_total_value(ZmSumType type, const ZmTotal *total, Datum *value)
{
	if (total->held.flags & ZM_SUM_OVERFLOWED)
		return false;
	if (total->held.flags == 0)
	{
		*value = total->excess;
		return total->has_excess;
	}
	*value = zm_sum_to_datum(type, &total->held);
	return !total->has_excess || add_values(type, total->excess, *value, value);
}

/* Moves the held sum and one more value to the excess, which is in context. */
static void
add_to_excess(ZmSumType type, ZmTotal *total, Datum value,
			  MemoryContext context)
{
	bool byval = type == ZM_SUM_MONEY && FLOAT8PASSBYVAL;
	int len = type == ZM_SUM_NUMERIC ? -1
			  : type == ZM_SUM_MONEY ? (int) sizeof(int64)
									 : (int) sizeof(Interval);
	MemoryContext old;
	Datum so_far;

	if (!zm_total_is_empty(total) && (!zm_total_value(type, total, &so_far) ||
									  !add_values(type, so_far, value, &value)))
	{
		total->held = (ZmSum){.flags = ZM_SUM_OVERFLOWED};
		return;
	}
	if (type == ZM_SUM_NUMERIC)
		value = NumericGetDatum(DatumGetNumeric(value));

	old = MemoryContextSwitchTo(context);
	value = datumCopy(value, byval, len);
	MemoryContextSwitchTo(old);
	if (total->has_excess && !byval)
		pfree(DatumGetPointer(total->excess));
	*total = (ZmTotal){.has_excess = true, .excess = value};
}

static bool
can_have_excess(ZmSumType type)
{
	return !zm_sum_is_integer(type) && !zm_sum_is_float(type);
}

/* False, with nothing changed, if the excess has to take the sum. */
static bool
merge_in_place(ZmSumType type, ZmTotal *total, const ZmSum *sum)
{
	ZmSum merged = total->held;

	/* These two overflow at a point that depends on the order of addition. */
	if (total->has_excess && type != ZM_SUM_NUMERIC)
		return false;

	zm_sum_merge(type, &merged, sum);
	if (merged.flags & ~total->held.flags & ZM_SUM_OVERFLOWED)
		return false;
	total->held = merged;
	return true;
}

/*
 * Adds a sum to the total, which overflows if the sum has.  Any excess is
 * allocated in the given context.
 */
void
zm_total_merge(ZmSumType type, ZmTotal *total, const ZmSum *sum,
			   MemoryContext context)
{
	if (sum->flags & ZM_SUM_OVERFLOWED)
		total->held = *sum;
	else if (!can_have_excess(type))
		zm_sum_merge(type, &total->held, sum);
	else if (sum->flags != 0 && !merge_in_place(type, total, sum))
		add_to_excess(type, total, zm_sum_to_datum(type, sum), context);
}

/* Adds values, none of them NULL, to the total in the same way. */
void
zm_total_add(ZmSumType type, ZmTotal *total, const Datum *values, int count,
			 MemoryContext context)
{
	if (!can_have_excess(type))
	{
		zm_sum_add(type, &total->held, values, count);
		return;
	}
	for (int i = 0; i < count; i++)
	{
		ZmSum one = zm_sum_of(type, values[i]);

		if (!merge_in_place(type, total, &one))
			add_to_excess(type, total, values[i], context);
	}
}

/* The result of standard_sum() and list_sum(); false stands for NULL. */
bool
zm_total_standard(ZmSumType type, const ZmTotal *total, Datum *value)
{
	const ZmSum *sum = &total->held;

	if (!zm_sum_is_integer(type))
		return zm_total_value(type, total, value);
	*value = Int64GetDatum((int64) sum->integer);
	return sum->flags == ZM_SUM_PRESENT && sum->integer == (int64) sum->integer;
}

/*
 * Packs a total for a parallel standard_sum(): the type, the held sum, and any
 * excess, which must be a numeric.
 */
bytea *
zm_total_serialize(ZmSumType type, const ZmTotal *total)
{
	Size excess =
		total->has_excess ? VARSIZE(DatumGetPointer(total->excess)) : 0;
	Size size = VARHDRSZ + 1 + zm_sum_bytes(type) + excess;
	bytea *bytes = palloc(size);
	char *data = VARDATA(bytes);

	SET_VARSIZE(bytes, size);
	data[0] = (char) type;
	memcpy(data + 1, &total->held, zm_sum_bytes(type));
	if (total->has_excess)
		memcpy(data + 1 + zm_sum_bytes(type), DatumGetPointer(total->excess),
			   excess);
	return bytes;
}

/* The reverse of zm_total_serialize().  Returns the total's type. */
ZmSumType
zm_total_deserialize(const bytea *bytes, ZmTotal *total)
{
	const char *data = VARDATA_ANY(bytes);
	ZmSumType type = (ZmSumType) data[0];
	Size excess = VARSIZE_ANY_EXHDR(bytes) - 1 - zm_sum_bytes(type);

	*total = (ZmTotal){zm_sum_load(type, data + 1), excess > 0};
	if (total->has_excess)
		total->excess = PointerGetDatum(
			memcpy(palloc(excess), data + 1 + zm_sum_bytes(type), excess));
	return type;
}

/* The total of so many copies of a value, in the current memory context. */
ZmTotal
zm_total_of_copies(ZmSumType type, Datum value, int64 count)
{
	ZmTotal total = {zm_sum_of(type, value)};

	Assert(count > 0);
	if (zm_sum_is_integer(type))
		total.held.integer *= count;
	else if (zm_sum_is_float(type))
		total.held.real = float8_mul(total.held.real, (float8) count);
	else
	{
		/* The type's own addition is exact, and doubling needs few of them. */
		total = (ZmTotal){0};
		for (; count > 0; count >>= 1)
		{
			if (count & 1)
				zm_total_add(type, &total, &value, 1, CurrentMemoryContext);
			if (count > 1 && !add_values(type, value, value, &value))
				return (ZmTotal){.held.flags = ZM_SUM_OVERFLOWED};
		}
	}
	return total;
}

/* Makes a total that of its values' casts to a wider type.  Integers and numerics are held alike. */
void
zm_total_widen(ZmSumType from, ZmSumType to, ZmTotal *total)
{
	if (zm_sum_is_integer(from) && zm_sum_is_float(to))
		total->held = (ZmSum){.real = (float8) total->held.integer,
							  .flags = total->held.flags};
}
