/*
 * clock.c
 *	  What a time zone's clocks do around an instant.
 *
 * Local time runs in step with UTC only between two changes of the offset.
 */
#include "postgres.h"

#include "utils/timestamp.h"

#include "predicate/clock.h"

#define EPOCH_SECONDS \
	((int64) (POSTGRES_EPOCH_JDATE - UNIX_EPOCH_JDATE) * SECS_PER_DAY)

/* Is the time far enough from the ends of the range to compute with? */
bool
zm_clock_is_safe(int64 time)
{
	return time > MIN_TIMESTAMP + 4 * ZM_CLOCK_REACH &&
		   time < END_TIMESTAMP - 4 * ZM_CLOCK_REACH;
}

/* The first change after a finite instant, or infinity, and the offset. */
TimestampTz
zm_clock_next_change(pg_tz *zone, TimestampTz instant, int64 *offset)
{
	pg_time_t time =
		instant / USECS_PER_SEC - (instant % USECS_PER_SEC < 0) + EPOCH_SECONDS;
	pg_time_t boundary;
	long before;
	long after;
	int before_is_dst;
	int after_is_dst;
	int found = pg_next_dst_boundary(&time, &before, &before_is_dst, &boundary,
									 &after, &after_is_dst, zone);

	if (found < 0)
		ereport(ERROR, (errcode(ERRCODE_DATETIME_VALUE_OUT_OF_RANGE),
						errmsg("timestamp out of range")));

	*offset = before * USECS_PER_SEC;
	if (found == 0 || boundary - EPOCH_SECONDS >= END_TIMESTAMP / USECS_PER_SEC)
		return DT_NOEND;
	return (boundary - EPOCH_SECONDS) * USECS_PER_SEC;
}

/*
 * The offsets that can apply when a safe time, local or not, is converted to
 * the other kind, or when another time is converted into its neighborhood.
 */
ZmOffsets
zm_clock_offsets_near(pg_tz *zone, int64 time)
{
	ZmOffsets offsets = {PG_INT64_MAX, PG_INT64_MIN};

	for (TimestampTz at = time - ZM_CLOCK_REACH; at <= time + ZM_CLOCK_REACH;)
	{
		int64 offset;

		at = zm_clock_next_change(zone, at, &offset);
		offsets.least = Min(offsets.least, offset);
		offsets.greatest = Max(offsets.greatest, offset);
	}
	return offsets;
}
