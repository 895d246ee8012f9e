/*
 * inverse.c
 *	  Turns a condition on a mapping's result into one on its column.
 *
 * We search for where the results cross each end of a range.  Far from a clock
 * change there is one such place.  Near one there can be several, all close
 * together, and the rows around them are left in doubt.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "miscadmin.h"

#include "predicate/clock.h"
#include "predicate/mapping.h"

/* Results are less than some threshold before "early", and not from "late". */
typedef struct Crossing
{
	int64 early;
	int64 late;
} Crossing;

static const Crossing anywhere = {PG_INT64_MIN, PG_INT64_MAX};

/* How far apart, in microseconds, the crossings near this value can be. */
static int64
slack_near(const ZmMapping *mapping, int64 value)
{
	int64 slack = 0;
	ZmTrail trail;

	zm_mapping_apply(mapping, value, &trail);
	for (int i = 0; i < mapping->nsteps; i++)
	{
		const ZmStep *step = &mapping->steps[i];
		ZmOffsets offsets = {0, 0};

		if (step->zone != NULL &&
			zm_time_is_ordinary(step->info->input, trail.values[i]))
			offsets = zm_clock_offsets_near(
				step->zone,
				zm_time_to_microseconds(step->info->input, trail.values[i]));

		/* Truncating to an hour keeps the offset, and moves by up to an hour. */
		if (offsets.least != offsets.greatest)
			slack += offsets.greatest - offsets.least + USECS_PER_HOUR;
	}
	return slack;
}

static Crossing
find_crossing(const ZmMapping *mapping, int64 threshold)
{
	Oid type = mapping->steps[0].info->input;
	Oid result_type = zm_mapping_result_type(mapping);
	int64 unit = zm_time_to_microseconds(type, 1);
	int64 day = USECS_PER_DAY / unit;
	int64 precision = Max(USECS_PER_SEC / unit, 1);
	ZmTrail trail;
	int64 below;
	int64 above;
	int64 slack;

	if (!zm_time_is_ordinary(result_type, threshold))
		return anywhere;

	below = above = zm_time_to_microseconds(result_type, threshold) / unit;
	for (int64 step = day;
		 zm_mapping_apply(mapping, below, &trail) >= threshold; step *= 2)
	{
		above = below;
		below -= step;
		if (!zm_time_is_ordinary(type, below))
			return anywhere;
	}
	for (int64 step = day; zm_mapping_apply(mapping, above, &trail) < threshold;
		 step *= 2)
	{
		below = above;
		above += step;
		if (!zm_time_is_ordinary(type, above))
			return anywhere;
	}
	while (above - below > precision)
	{
		int64 middle = below + (above - below) / 2;

		if (zm_mapping_apply(mapping, middle, &trail) < threshold)
			below = middle;
		else
			above = middle;
	}

	slack = (slack_near(mapping, above) + unit - 1) / unit;
	return (Crossing){below + 1 - slack, above + slack};
}

/* From first up to end, which stands for no end if it is the greatest. */
static void
add_range(ZmKeyRange *ranges, int *count, int64 first, int64 end)
{
	if (first < end)
		ranges[(*count)++] = (ZmKeyRange){
			{zm_key_of_int(first), 0},
			{zm_key_of_int(end - (end != PG_INT64_MAX)), PG_UINT64_MAX}};
}

static ZmCond *
unmap_test(const ZmTest *test, const ZmMapping *mapping, const ZmColumn *column)
{
	ZmKeyRange *sure = palloc(sizeof(ZmKeyRange) * test->nranges);
	ZmKeyRange *possible = palloc(sizeof(ZmKeyRange) * test->nranges);
	int nsure = 0;
	int npossible = 0;

	for (int i = 0; i < test->nranges; i++)
	{
		int64 first = zm_key_to_int(test->keys[i].first.high);
		int64 last = zm_key_to_int(test->keys[i].last.high);
		Crossing start = {PG_INT64_MIN, PG_INT64_MIN};
		Crossing end = {PG_INT64_MAX, PG_INT64_MAX};

		CHECK_FOR_INTERRUPTS();
		if (first != PG_INT64_MIN)
			start = find_crossing(mapping, first);
		if (last != PG_INT64_MAX)
			end = find_crossing(mapping, last + 1);
		add_range(sure, &nsure, start.late, end.early);
		add_range(possible, &npossible, start.early, end.late);
	}
	return zm_cond_between(zm_cond_keys(column, sure, nsure),
						   zm_cond_keys(column, possible, npossible));
}

/* Milliseconds since 1970, rounded down, and kept near to what 48 bits hold. */
static int64
uuid7_milliseconds(uint64 key)
{
	const int64 epoch =
		(int64) (POSTGRES_EPOCH_JDATE - UNIX_EPOCH_JDATE) * USECS_PER_DAY;
	int64 time = Min(zm_key_to_int(key), (INT64CONST(1) << 48) * 1000 - epoch);

	return time < -epoch ? -1 : (time + epoch) / 1000;
}

/* A UUID of version 7 starts with its time.  Others may have any, or none. */
static ZmCond *
unmap_uuid_time(const ZmTest *test, const ZmColumn *column)
{
	ZmKeyRange *ranges = palloc(sizeof(ZmKeyRange) * test->nranges);
	int count = 0;

	for (int i = 0; i < test->nranges; i++)
	{
		int64 first = Max(uuid7_milliseconds(test->keys[i].first.high), 0);
		int64 last = Min(uuid7_milliseconds(test->keys[i].last.high),
						 (INT64CONST(1) << 48) - 1);

		if (first <= last)
			ranges[count++] =
				(ZmKeyRange){{(uint64) first << 16, 0},
							 {(uint64) last << 16 | 0xFFFF, PG_UINT64_MAX}};
	}
	return zm_cond_between(NULL,
						   zm_cond_or(zm_cond_keys(column, ranges, count),
									  zm_cond_make(ZM_COND_NOT_UUID7, column)));
}

/*
 * cond is on a stand-in column of the result's type.  With no mapping, the
 * result is uuid_extract_timestamp() of the column.
 */
ZmCond *
zm_cond_unmap(const ZmCond *cond, const ZmMapping *mapping,
			  const ZmColumn *column)
{
	bool is_and = cond->type == ZM_COND_AND;
	ZmCond *result;
	ListCell *cell;

	if (cond->type == ZM_COND_TEST)
		return mapping != NULL ? unmap_test(&cond->test, mapping, column)
							   : unmap_uuid_time(&cond->test, column);
	if (cond->children == NIL)
		return zm_cond_make(cond->type, cond->test.column ? column : NULL);

	check_stack_depth();
	result = zm_cond_make(is_and ? ZM_COND_TRUE : ZM_COND_FALSE, NULL);
	foreach(cell, cond->children)
	{
		ZmCond *child = zm_cond_unmap(lfirst(cell), mapping, column);

		result =
			is_and ? zm_cond_and(result, child) : zm_cond_or(result, child);
	}
	return result;
}
