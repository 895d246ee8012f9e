/*
 * clock.h
 *	  How far local time is ahead of UTC, and when that changes.
 */
#ifndef ZM_CLOCK_H
#define ZM_CLOCK_H

#include "datatype/timestamp.h"
#include "pgtime.h"

/* A rule for converting between instants and local times.  Zeroed, it is UTC. */
typedef struct ZmClock
{
	pg_tz *zone;			  /* NULL if the offset never changes */
	int64 offset;			  /* only if there is no zone */
	const char *abbreviation; /* in capitals, if the offset is what this means
							   * in the zone, rather than the zone's own */
} ZmClock;

/* Microseconds that local time is ahead of UTC. */
typedef struct ZmOffsets
{
	int64 least;
	int64 greatest;
} ZmOffsets;

extern bool zm_clock_named(const char *name, ZmClock *clock);
extern bool zm_clock_is_safe(int64 time);
extern int64 zm_zone_next_change(const pg_tz *zone, int64 instant,
								 int64 *offset);
extern ZmOffsets zm_clock_offsets(const ZmClock *clock, int64 first,
								  int64 last);
extern bool zm_clock_is_steady(const ZmClock *clock, bool from_local,
							   int64 first, int64 last, int64 *offset);

#endif /* ZM_CLOCK_H */
