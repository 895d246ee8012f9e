/*
 * clock.h
 *	  What a time zone's clocks do around an instant.
 */
#ifndef ZM_CLOCK_H
#define ZM_CLOCK_H

#include "datatype/timestamp.h"
#include "pgtime.h"

/* More than any offset, which a POSIX zone can make a week, plus a day. */
#define ZM_CLOCK_REACH (9 * USECS_PER_DAY)

/* Microseconds that local time is ahead of UTC. */
typedef struct ZmOffsets
{
	int64 least;
	int64 greatest;
} ZmOffsets;

extern bool zm_clock_is_safe(int64 time);
extern ZmOffsets zm_clock_offsets_near(pg_tz *zone, int64 time);
extern TimestampTz zm_clock_next_change(pg_tz *zone, TimestampTz instant,
										int64 *offset);

#endif /* ZM_CLOCK_H */
