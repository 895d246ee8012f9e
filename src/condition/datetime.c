/*
 * datetime.c
 *	  Comparisons across date, timestamp and timestamptz.
 *
 * The operators convert the coarser side to the finer type.  When that is the
 * value, or when a date becomes a timestamp, the column's order carries over.
 * When a column of local times is converted to instants it does not: 02:30 on
 * the night that the clocks skip it is taken for later than 03:00.
 *
 * So each value cuts the column's range in three: what is surely less, a middle,
 * and what is surely greater.  The middle is equal to the value, or near a clock
 * change is in doubt.  For '2024-03-31 01:15 UTC' in Berlin, the local times from
 * 02:15 to 03:15 are in doubt.  However many values there are, we gather one set
 * of ranges that surely meet the condition and one set that possibly do, and
 * sort each once.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "utils/date.h"
#include "utils/timestamp.h"

#include "calendar/clock.h"
#include "condition/condition.h"

/* The column's values that are neither surely less nor surely greater. */
typedef struct Middle
{
	int64 first;
	int64 last; /* first - 1 if there are none */
	bool in_doubt;
} Middle;

/* A set of outcomes of a comparison. */
#define LESS 1
#define EQUAL 2
#define GREATER 4
#define ANY_OUTCOME (LESS | EQUAL | GREATER)

static const int outcomes_of[] = {
	[BTLessStrategyNumber] = LESS,
	[BTLessEqualStrategyNumber] = LESS | EQUAL,
	[BTEqualStrategyNumber] = EQUAL,
	[BTGreaterEqualStrategyNumber] = GREATER | EQUAL,
	[BTGreaterStrategyNumber] = GREATER,
	[ZM_NOT_EQUAL_STRATEGY] = LESS | GREATER,
};

typedef struct Ranges
{
	ZmKeyRange *keys;
	int count;
} Ranges;

/* Is this one of the three types that can be compared with each other? */
bool
zm_is_datetime_type(Oid type)
{
	return type == DATEOID || type == TIMESTAMPOID || type == TIMESTAMPTZOID;
}

/* The values of a date or timestamp column from one local time to another. */
static Middle
local_middle(const ZmColumn *column, Timestamp first, Timestamp last)
{
	Middle middle = {first, last, first != last};

	if (column->input_type != DATEOID)
		return middle;
	if (TIMESTAMP_NOT_FINITE(first))
		middle.first = middle.last =
			first < 0 ? DATEVAL_NOBEGIN : DATEVAL_NOEND;
	else
	{
		middle.first = first / USECS_PER_DAY + (first % USECS_PER_DAY > 0);
		middle.last = last / USECS_PER_DAY - (last % USECS_PER_DAY < 0);
	}
	return middle;
}

/* For a column of local times, and an instant. */
static Middle
instant_middle(const ZmColumn *column, TimestampTz instant)
{
	ZmClock clock = {.zone = session_timezone};
	ZmOffsets offsets;

	if (TIMESTAMP_NOT_FINITE(instant))
		return local_middle(column, instant, instant);
	if (!zm_clock_is_safe(instant))
		return (Middle){PG_INT64_MIN, PG_INT64_MAX, true};

	offsets = zm_clock_offsets(&clock, instant, instant);
	return local_middle(column, instant + offsets.least,
						instant + offsets.greatest);
}

/* For a column of the finer type, to which the value is converted. */
static Middle
converted_middle(const ZmColumn *column, Oid type, Datum value)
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
	if (overflow > 0)
		return (Middle){DT_NOEND, DT_NOEND - 1, false};
	if (overflow < 0)
		return (Middle){DT_NOBEGIN + 1, DT_NOBEGIN, false};
	return (Middle){time, time, false};
}

static Middle
middle_of(const ZmColumn *column, Oid type, Datum value)
{
	if (type == TIMESTAMPTZOID)
		return instant_middle(column, DatumGetTimestampTz(value));
	if (column->input_type == DATEOID)
		return local_middle(column, DatumGetTimestamp(value),
							DatumGetTimestamp(value));
	return converted_middle(column, type, value);
}

static Ranges
make_ranges(Size most)
{
	return (Ranges){
		MemoryContextAllocHuge(CurrentMemoryContext, sizeof(ZmKeyRange) * most),
		0};
}

static void
add_range(Ranges *ranges, int64 first, int64 last)
{
	if (first <= last)
		ranges->keys[ranges->count++] = (ZmKeyRange){
			{zm_key_of_int(first), 0}, {zm_key_of_int(last), PG_UINT64_MAX}};
}

/* Adds the values below, in and above the middle, as "outcomes" asks. */
static void
add_outcomes(Ranges *ranges, Middle middle, int outcomes)
{
	if ((outcomes & LESS) && middle.first != PG_INT64_MIN)
		add_range(ranges, PG_INT64_MIN, middle.first - 1);
	if (outcomes & EQUAL)
		add_range(ranges, middle.first, middle.last);
	if ((outcomes & GREATER) && middle.last != PG_INT64_MAX)
		add_range(ranges, middle.last + 1, PG_INT64_MAX);
}

/* The condition that the column is in one of the ranges, or else in none. */
static ZmCond *
ranges_cond(const ZmColumn *column, Ranges ranges, bool inside)
{
	ZmCond *merged = zm_cond_keys(column, ranges.keys, ranges.count);

	if (inside)
		return merged;
	return merged->type == ZM_COND_TEST
			   ? zm_test_complement(&merged->test)
			   : zm_cond_make(ZM_COND_NOT_NULL, column);
}

/*
 * The condition "column <strategy> ANY (values)", or ALL.  There is at least one
 * value, none is NULL, and their date or time type is not the column's.
 */
ZmCond *
zm_cond_compare_datetimes(const ZmColumn *column, StrategyNumber strategy,
						  Oid type, const Datum *values, int count, bool any)
{
	/* ALL holds where the opposite comparison holds for none of the values. */
	int outcomes = outcomes_of[strategy] ^ (any ? 0 : ANY_OUTCOME);
	Size most = (Size) count * (outcomes == (LESS | GREATER) ? 3 : 2);
	Ranges sure = make_ranges(most);
	Ranges possible = make_ranges(most);
	bool in_doubt = false;

	Assert(count > 0 && type != column->input_type);
	for (int i = 0; i < count; i++)
	{
		Middle middle = middle_of(column, type, values[i]);

		CHECK_FOR_INTERRUPTS();
		add_outcomes(&sure, middle,
					 middle.in_doubt ? outcomes & ~EQUAL : outcomes);
		add_outcomes(&possible, middle,
					 middle.in_doubt ? outcomes | EQUAL : outcomes);
		in_doubt |= middle.in_doubt && middle.first <= middle.last;
	}

	if (!in_doubt)
		return ranges_cond(column, sure, any);
	return zm_cond_between(ranges_cond(column, any ? sure : possible, any),
						   ranges_cond(column, any ? possible : sure, any));
}

/* The condition "column <strategy> value", for one such value. */
ZmCond *
zm_cond_compare_datetime(const ZmColumn *column, StrategyNumber strategy,
						 Oid type, Datum value)
{
	return zm_cond_compare_datetimes(column, strategy, type, &value, 1, true);
}
