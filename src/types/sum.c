/*
 * sum.c
 *	  Arithmetic on the sums that entries store.
 *
 * Nothing here raises an overflow error, as that would make a build or a
 * VACUUM fail over a sum that no query may ever ask for.  The sum is flagged
 * instead.
 */
#include "postgres.h"

#include <math.h>

#include "catalog/pg_type.h"
#include "common/int.h"
#include "utils/cash.h"
#include "utils/timestamp.h"

#include "types/decimal.h"
#include "types/sum.h"

static const ZmSum overflowed = {.flags = ZM_SUM_OVERFLOWED};

/* How values of a base type are summed, or ZM_SUM_NONE if they are not. */
ZmSumType
zm_sum_type_of(Oid type)
{
	switch (type)
	{
		case INT2OID:
			return ZM_SUM_INT2;
		case INT4OID:
			return ZM_SUM_INT4;
		case INT8OID:
			return ZM_SUM_INT8;
		case MONEYOID:
			return ZM_SUM_MONEY;
		case FLOAT4OID:
			return ZM_SUM_FLOAT4;
		case FLOAT8OID:
			return ZM_SUM_FLOAT8;
		case NUMERICOID:
			return ZM_SUM_NUMERIC;
		case INTERVALOID:
			return ZM_SUM_INTERVAL;
		default:
			return ZM_SUM_NONE;
	}
}

/* From PostgreSQL 17 on, these two intervals are the infinities. */
static bool
interval_is_extreme(const Interval *interval)
{
	return (interval->month == PG_INT32_MAX && interval->day == PG_INT32_MAX &&
			interval->time == PG_INT64_MAX) ||
		   (interval->month == PG_INT32_MIN && interval->day == PG_INT32_MIN &&
			interval->time == PG_INT64_MIN);
}

static inline int64
integer_of(ZmSumType type, Datum value)
{
	if (type == ZM_SUM_INT2)
		return DatumGetInt16(value);
	return type == ZM_SUM_INT4 ? DatumGetInt32(value) : DatumGetInt64(value);
}

/* The sum of one value.  It is overflowed if no sum can hold that value. */
ZmSum
zm_sum_of(ZmSumType type, Datum value)
{
	ZmSum sum = {.flags = ZM_SUM_PRESENT};

	Assert(type != ZM_SUM_NONE);
	if (type == ZM_SUM_NUMERIC)
		return zm_sum_of_numeric(value);
	if (type == ZM_SUM_INTERVAL)
	{
		sum.interval = *DatumGetIntervalP(value);
		return interval_is_extreme(&sum.interval) ? overflowed : sum;
	}
	if (zm_sum_is_float(type))
		sum.real = type == ZM_SUM_FLOAT4 ? DatumGetFloat4(value)
										 : DatumGetFloat8(value);
	else
		sum.integer = integer_of(type, value);
	return sum;
}

static bool
add_interval(Interval *sum, const Interval *other)
{
	return !pg_add_s32_overflow(sum->month, other->month, &sum->month) &&
		   !pg_add_s32_overflow(sum->day, other->day, &sum->day) &&
		   !pg_add_s64_overflow(sum->time, other->time, &sum->time) &&
		   !interval_is_extreme(sum);
}

static bool
add_real(float8 *sum, float8 other)
{
	bool had_infinity = isinf(*sum) || isinf(other);

	*sum += other;
	return had_infinity || !isinf(*sum);
}

static bool
add_integer(ZmSumType type, ZmSum *sum, const ZmSum *other)
{
	int128 mine = sum->integer;
	int128 theirs = other->integer;

	if (sum->scale != other->scale &&
		!(sum->scale < other->scale
			  ? zm_decimal_rescale(&mine, other->scale - sum->scale)
			  : zm_decimal_rescale(&theirs, sum->scale - other->scale)))
		return false;
	if (__builtin_add_overflow(mine, theirs, &mine))
		return false;
	sum->integer = mine;
	sum->scale = Max(sum->scale, other->scale);
	return type != ZM_SUM_MONEY || mine == (int64) mine;
}

/* Adds another sum to this one, which is left overflowed if it has no room. */
void
zm_sum_merge(ZmSumType type, ZmSum *sum, const ZmSum *other)
{
	bool fits;

	if (other->flags == 0)
		return;
	if (sum->flags == 0)
	{
		*sum = *other;
		return;
	}

	sum->flags |= other->flags;
	if (sum->flags & ZM_SUM_OVERFLOWED)
		fits = false;
	else if (type == ZM_SUM_INTERVAL)
		fits = add_interval(&sum->interval, &other->interval);
	else if (zm_sum_is_float(type))
		fits = add_real(&sum->real, other->real);
	else
		fits = add_integer(type, sum, other);
	if (!fits)
		*sum = overflowed;
}

/* Adds values, none of them NULL, to a sum. */
void
zm_sum_add(ZmSumType type, ZmSum *sum, const Datum *values, int count)
{
	if (zm_sum_is_integer(type) && count > 0)
	{
		ZmSum these = {.flags = ZM_SUM_PRESENT};

		for (int i = 0; i < count; i++)
			these.integer += integer_of(type, values[i]);
		zm_sum_merge(type, sum, &these);
		return;
	}

	for (int i = 0; i < count && !(sum->flags & ZM_SUM_OVERFLOWED); i++)
	{
		ZmSum one = zm_sum_of(type, values[i]);

		zm_sum_merge(type, sum, &one);
	}
}

/*
 * A present sum as a numeric for the integer types, a float8 for the float
 * types, and otherwise in its own type.
 */
Datum
zm_sum_to_datum(ZmSumType type, const ZmSum *sum)
{
	if (type == ZM_SUM_INTERVAL)
		return PointerGetDatum(
			memcpy(palloc(sizeof(Interval)), &sum->interval, sizeof(Interval)));
	if (type == ZM_SUM_MONEY)
		return CashGetDatum((Cash) sum->integer);
	if (zm_sum_is_float(type))
		return Float8GetDatum(sum->real);
	return zm_sum_to_numeric(sum);
}
