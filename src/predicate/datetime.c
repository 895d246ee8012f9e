/*
 * datetime.c
 *	  Comparisons across date, timestamp and timestamptz.
 *
 * The operators convert the coarser side to the finer type.  When that is the
 * value, or when a date becomes a timestamp, the column's order carries over.
 * When a column of local times is converted to instants it does not: 02:30 on
 * the night that the clocks skip it is taken for later than 03:00.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "utils/date.h"
#include "utils/timestamp.h"

#include "predicate/clock.h"
#include "predicate/condition.h"

bool
zm_is_datetime_type(Oid type)
{
	return type == DATEOID || type == TIMESTAMPOID || type == TIMESTAMPTZOID;
}

/* The range of one integer, or the empty one just before it. */
static ZmKeyRange
integer_range(int64 value, bool empty)
{
	uint64 key = zm_key_of_int(value);

	return (ZmKeyRange){{key, 0}, {key - empty, PG_UINT64_MAX}};
}

/* The keys of a date or timestamp column that equal a local time. */
static ZmKeyRange
local_equals(const ZmColumn *column, Timestamp time)
{
	if (column->input_type != DATEOID)
		return integer_range(time, false);
	if (TIMESTAMP_NOT_FINITE(time))
		return integer_range(time < 0 ? DATEVAL_NOBEGIN : DATEVAL_NOEND, false);
	return integer_range(time / USECS_PER_DAY + (time % USECS_PER_DAY > 0),
						 time % USECS_PER_DAY != 0);
}

/* The keys of a column of the finer type that equal the converted value. */
static ZmKeyRange
converted_equals(const ZmColumn *column, Oid type, Datum value)
{
	int overflow;
	int64 time;

	if (type == TIMESTAMPOID)
		time = timestamp2timestamptz_opt_overflow(DatumGetTimestamp(value),
												  &overflow);
	else if (column->input_type == TIMESTAMPOID)
		time = date2timestamp_opt_overflow(DatumGetDateADT(value), &overflow);
	else
		time = date2timestamptz_opt_overflow(DatumGetDateADT(value), &overflow);

	/* Out of range, it lies between the finite times and an infinity. */
	if (overflow != 0)
		return integer_range(overflow > 0 ? DT_NOEND : DT_NOBEGIN + 1, true);
	return integer_range(time, false);
}

static ZmCond *
local_compare(const ZmColumn *column, StrategyNumber strategy, Timestamp time)
{
	return zm_cond_key_compare(column, strategy, local_equals(column, time));
}

/* A column of local times against an instant. */
static ZmCond *
instant_compare(const ZmColumn *column, StrategyNumber strategy,
				TimestampTz instant)
{
	ZmOffsets offsets;
	Timestamp earliest;
	Timestamp latest;
	ZmCond *doubtful;
	ZmCond *sure = zm_cond_make(ZM_COND_FALSE, NULL);

	if (TIMESTAMP_NOT_FINITE(instant))
		return local_compare(column, strategy, instant);
	if (!zm_clock_is_safe(instant))
		return zm_cond_between(NULL, zm_cond_make(ZM_COND_NOT_NULL, column));

	offsets = zm_clock_offsets_near(session_timezone, instant);
	earliest = instant + offsets.least;
	latest = instant + offsets.greatest;
	if (earliest == latest)
		return local_compare(column, strategy, earliest);

	if (strategy < BTEqualStrategyNumber || strategy == ZM_NOT_EQUAL_STRATEGY)
		sure = local_compare(column, BTLessStrategyNumber, earliest);
	if (strategy > BTEqualStrategyNumber)
		sure = zm_cond_or(
			sure, local_compare(column, BTGreaterStrategyNumber, latest));
	doubtful = zm_cond_and(
		local_compare(column, BTGreaterEqualStrategyNumber, earliest),
		local_compare(column, BTLessEqualStrategyNumber, latest));
	return zm_cond_between(sure, zm_cond_or(doubtful, sure));
}

ZmCond *
zm_cond_compare_datetime(const ZmColumn *column, StrategyNumber strategy,
						 Oid type, Datum value)
{
	if (type == TIMESTAMPTZOID)
		return instant_compare(column, strategy, DatumGetTimestampTz(value));
	if (column->input_type == DATEOID)
		return local_compare(column, strategy, DatumGetTimestamp(value));
	return zm_cond_key_compare(column, strategy,
							   converted_equals(column, type, value));
}
