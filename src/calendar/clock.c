/*
 * clock.c
 *	  How far local time is ahead of UTC, and when that changes.
 *
 * Converting between instants and local times keeps their order only while the
 * offset stays the same.  Berlin set its clocks back at 01:00 UTC on 27 October
 * 2024, so 00:59 UTC was 02:59 there, and a minute later it was 02:00.
 *
 * We do not predict which offset the server picks for a time that was skipped
 * or repeated.  We find the least and the greatest that it could pick, here one
 * hour and two.  So an instant before 00:30 UTC is surely before 02:30 in Berlin,
 * one from 01:30 UTC on surely is not, and those in between are in doubt.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "parser/scansup.h"
#include "utils/datetime.h"

#include "compat.h"
#include "calendar/clock.h"

#define EPOCH_SECONDS \
	((int64) (POSTGRES_EPOCH_JDATE - UNIX_EPOCH_JDATE) * SECS_PER_DAY)

/* No offset is larger.  A POSIX zone can have one of a week and an hour. */
#define LARGEST_OFFSET (8 * USECS_PER_DAY)

/*
 * How far from a time the offsets that matter to it can be in force, if none
 * is larger than "offset".  A value that might be converted to the wrong side
 * of the time is within one offset of it.  The server may convert that value
 * there and back, which moves it by two more, and it starts its search for a
 * local time's offset a day early.
 */
#define REACH(offset) (3 * (offset) + USECS_PER_DAY)

/*
 * Finds the clock that AT TIME ZONE takes a name for.  Returns false if the
 * server would reject the name, or if the zone may count leap seconds.
 */
bool
zm_clock_named(const char *name, ZmClock *clock)
{
	int length = (int) strlen(name);
	char *word = downcase_truncate_identifier(name, length, false);
	int type = UNKNOWN_FIELD;
	int seconds = 0;

	*clock = (ZmClock){0};
	if (length > TZ_STRLEN_MAX)
		return false;

	/* From 18 on, this tries the session's zone before the abbreviation file. */
	zm_decode_abbreviation(word, &type, &seconds, &clock->zone);
	if (type == TZ || type == DTZ)
	{
		*clock = (ZmClock){.offset = seconds * USECS_PER_SEC};
		return true;
	}

	if (type == DYNTZ)
	{
		for (char *c = word; *c != '\0'; c++)
			*c = (char) pg_toupper((unsigned char) *c);
		clock->abbreviation = word;
	}
	else
		clock->zone = pg_tzset(name);
	return clock->zone != NULL && pg_tz_acceptable(clock->zone);
}

/* Is the time far enough from the ends of the range to ask about? */
bool
zm_clock_is_safe(int64 time)
{
	return time > MIN_TIMESTAMP + 2 * REACH(LARGEST_OFFSET) &&
		   time < END_TIMESTAMP - 2 * REACH(LARGEST_OFFSET);
}

static pg_time_t
unix_seconds(TimestampTz instant)
{
	return instant / USECS_PER_SEC - (instant % USECS_PER_SEC < 0) +
		   EPOCH_SECONDS;
}

/* Gives the zone's offset at an instant, and returns when it next changes. */
static pg_time_t
next_change(const pg_tz *zone, pg_time_t instant, int64 *offset)
{
	/*
	 * The server reports no further change during the very second of the last
	 * one in its table, even if the zone's rules go on.  So we ask twice.
	 */
	for (pg_time_t at = instant; at <= instant + 1; at++)
	{
		pg_time_t change;
		long before;
		long after;
		int is_dst;
		int found = pg_next_dst_boundary(&at, &before, &is_dst, &change, &after,
										 &is_dst, zone);

		if (found < 0)
			elog(ERROR, "could not find the next change of a time zone");
		*offset = before * USECS_PER_SEC;
		if (found > 0)
			return change;
	}
	return PG_INT64_MAX;
}

/* Gives a zone's offset at an ordinary instant, and returns the instant of its next change. */
int64
zm_zone_next_change(const pg_tz *zone, int64 instant, int64 *offset)
{
	pg_time_t change = next_change(zone, unix_seconds(instant), offset);

	return change == PG_INT64_MAX ? PG_INT64_MAX
								  : (change - EPOCH_SECONDS) * USECS_PER_SEC;
}

/*
 * The clock's offsets from one instant to another.  "largest" is set to the
 * size of the largest of those and of its zone's own.
 */
static ZmOffsets
offsets_during(const ZmClock *clock, TimestampTz first, TimestampTz last,
			   int64 *largest)
{
	ZmOffsets offsets = {PG_INT64_MAX, PG_INT64_MIN};

	*largest = 0;
	for (pg_time_t at = unix_seconds(first), next; at <= unix_seconds(last);
		 at = next)
	{
		int64 offset;
		long seconds;
		int is_dst;

		CHECK_FOR_INTERRUPTS();
		next = next_change(clock->zone, at, &offset);
		*largest = Max(*largest, Max(offset, -offset));

		/* An abbreviation that the zone never used stands for the zone. */
		if (clock->abbreviation != NULL &&
			pg_interpret_timezone_abbrev(clock->abbreviation, &at, &seconds,
										 &is_dst, clock->zone))
			offset = seconds * USECS_PER_SEC;
		*largest = Max(*largest, Max(offset, -offset));

		offsets.least = Min(offsets.least, offset);
		offsets.greatest = Max(offsets.greatest, offset);
	}
	Assert(offsets.least <= offsets.greatest && *largest <= LARGEST_OFFSET);
	return offsets;
}

/*
 * Bounds the offsets that matter to the safe times from first to last, be they
 * local times or instants.  Converting one of them uses an offset within the
 * bounds.  Converting any other value gives a result on the same side of each
 * of them as some offset within the bounds would.
 */
ZmOffsets
zm_clock_offsets(const ZmClock *clock, int64 first, int64 last)
{
	ZmOffsets offsets = {clock->offset, clock->offset};
	int64 largest = LARGEST_OFFSET;

	Assert(first <= last && zm_clock_is_safe(first) && zm_clock_is_safe(last));
	if (clock->zone == NULL)
		return offsets;

	/* The first look shows how large the offsets are, which narrows the second. */
	offsets = offsets_during(clock, first - REACH(largest),
							 last + REACH(largest), &largest);
	if (offsets.least != offsets.greatest)
		offsets = offsets_during(clock, first - REACH(largest),
								 last + REACH(largest), &largest);
	return offsets;
}

/*
 * Are all the safe times from first to last surely converted with one offset?
 * If so, gives it.  They are local times if from_local, and otherwise instants.
 */
bool
zm_clock_is_steady(const ZmClock *clock, bool from_local, int64 first,
				   int64 last, int64 *offset)
{
	ZmOffsets offsets;

	if (clock->zone != NULL)
	{
		if (next_change(clock->zone, unix_seconds(first), offset) <=
			unix_seconds(last))
			return false;

		/* A zone's own offset for an instant depends on no other time. */
		if (!from_local && clock->abbreviation == NULL)
			return true;
	}
	offsets = zm_clock_offsets(clock, first, last);
	*offset = offsets.least;
	return offsets.least == offsets.greatest;
}
