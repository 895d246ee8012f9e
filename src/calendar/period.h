/*
 * period.h
 *	  Cuts the values of a time into stretches on which an expression is constant.
 */
#ifndef ZM_PERIOD_H
#define ZM_PERIOD_H

#include "datatype/timestamp.h"

/*
 * Lengths and origins are in microseconds for a date or a timestamp, and in the column's own
 * unit for an integer.  A plan carries this struct as a bytea.
 */
typedef struct ZmPeriod
{
	Oid type; /* date, timestamp, timestamptz, integer or bigint */
	bool
		is_local; /* goes by the calendar, on the session's clock if it is of instants */
	int months;	  /* 1, 3 or 12 for a local period of whole months, or else 0 */
	int64 stride; /* the length of a period; with months, the most */
	int64 origin; /* where one starts */

	/* The rest is for periods that arithmetic makes: see zm_period_doubt(). */
	bool is_exact; /* the arithmetic is of integers alone */
	bool
		start_is_in; /* the very start of a period is rounded as the rest of it is */
	int64 valid_from; /* each value before this is a stretch of its own */
	int64 reach;	  /* the furthest from 0 that the arithmetic counts from */
} ZmPeriod;

/* Both ends are included. */
typedef struct ZmStretch
{
	int64 first;
	int64 last;
} ZmStretch;

/* No ordinary integer is larger, so the sum of any two fits. */
#define ZM_LARGEST_LENGTH (PG_INT64_MAX / 2)

extern bool zm_is_integer_time(Oid type);
extern bool zm_time_is_ordinary(Oid type, int64 value);
extern int64 zm_time_to_microseconds(Oid type, int64 value);
extern Datum zm_time_to_datum(Oid type, int64 value);
extern int64 zm_time_of_datum(Oid type, Datum value);

extern bool zm_period_of_field(Oid type, const text *field, ZmPeriod *period);
extern bool zm_period_of_pattern(Oid type, const text *pattern,
								 ZmPeriod *period);
extern bool zm_period_refine(ZmPeriod *period, const ZmPeriod *other);
extern ZmStretch zm_period_doubt(const ZmPeriod *period, int64 start);
extern ZmStretch zm_period_stretch(const ZmPeriod *period, int64 value);

#endif /* ZM_PERIOD_H */
