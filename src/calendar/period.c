/*
 * period.c
 *	  Cuts the values of a time into stretches on which an expression is constant.
 *
 * extract(hour FROM ts), to_char(ts, 'YYYY-MM') and floor(extract(epoch FROM ts) / 300) each keep
 * one result for a while.  We do not compute that result.  We only find the stretch of values
 * around a given one over which it cannot change, and let the server evaluate the expression on
 * the stretch's first value.
 *
 * A stretch may be shorter than it need be, and a single value is always one.  So every doubt is
 * settled by cutting more: at a clock change, where rounding errors could matter, and far from
 * the present.  Nothing here raises an error, and the stretches of a period never overlap.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "parser/scansup.h"
#include "utils/builtins.h"
#include "utils/datetime.h"

#include "compat.h"
#include "calendar/clock.h"
#include "calendar/period.h"

/* About 2000 BC and AD 100000.  Timestamps start in 4714 BC. */
#define FIRST_ORDINARY_DAY (-1461000)
#define LAST_ORDINARY_DAY 35794000

/*
 * A float8 has 53 bits, and a numeric quotient at least 16 digits.  So a few operations on a
 * number leave at least this many of its leading bits right.
 */
#define SURE_BITS 48
#define FLOAT8_BITS 53

#define A_MONTH (31 * USECS_PER_DAY)

/* Is this a type of integer that can be a time? */
bool
zm_is_integer_time(Oid type)
{
	return type == INT4OID || type == INT8OID;
}

/* Is the value finite, and too far from its type's limits for a step to fail? */
bool
zm_time_is_ordinary(Oid type, int64 value)
{
	int64 day = type == DATEOID ? value : value / USECS_PER_DAY;

	if (zm_is_integer_time(type))
		return value >= -ZM_LARGEST_LENGTH && value <= ZM_LARGEST_LENGTH;
	return day >= FIRST_ORDINARY_DAY && day <= LAST_ORDINARY_DAY;
}

/* An ordinary value, or the difference of two, in microseconds.  An integer stays as it is. */
int64
zm_time_to_microseconds(Oid type, int64 value)
{
	return type == DATEOID ? value * USECS_PER_DAY : value;
}

/* A value as a Datum of its type. */
Datum
zm_time_to_datum(Oid type, int64 value)
{
	return type == DATEOID || type == INT4OID ? Int32GetDatum((int32) value)
											  : Int64GetDatum(value);
}

/* The reverse of zm_time_to_datum(). */
int64
zm_time_of_datum(Oid type, Datum value)
{
	return type == DATEOID || type == INT4OID ? DatumGetInt32(value)
											  : DatumGetInt64(value);
}

static ZmPeriod
local_period(Oid type, int64 stride)
{
	return (ZmPeriod){.type = type,
					  .is_local = true,
					  .months = (int) (stride / A_MONTH),
					  .stride = Max(stride, zm_time_to_microseconds(type, 1))};
}

/* Gives the period of extract() and date_part() for a field, if it has one. */
bool
zm_period_of_field(Oid type, const text *field, ZmPeriod *period)
{
	char *lower = downcase_truncate_identifier(
		VARDATA_ANY(field), (int) VARSIZE_ANY_EXHDR(field), false);
	int unit;

	if (DecodeUnits(0, lower, &unit) != UNITS &&
		DecodeSpecial(0, lower, &unit) != UNITS)
		unit = DTK_EPOCH;
	switch (unit)
	{
		case DTK_MINUTE:
			*period = local_period(type, USECS_PER_MINUTE);
			return true;
		case DTK_HOUR:
			*period = local_period(type, USECS_PER_HOUR);
			return true;
		case DTK_DAY:
		case DTK_DOW:
		case DTK_ISODOW:
		case DTK_DOY:
		case DTK_WEEK:
		case DTK_ISOYEAR:
			*period = local_period(type, USECS_PER_DAY);
			return true;
		case DTK_MONTH:
			*period = local_period(type, A_MONTH);
			return true;
		case DTK_QUARTER:
			*period = local_period(type, 3 * A_MONTH);
			return true;
		case DTK_YEAR:
		case DTK_DECADE:
		case DTK_CENTURY:
		case DTK_MILLENNIUM:
		case DTK_TZ:
		case DTK_TZ_HOUR:
		case DTK_TZ_MINUTE:
			*period = local_period(type, 12 * A_MONTH);
			return true;
		default:
			/* Whatever is asked of a date is asked of its day. */
			*period = local_period(type, USECS_PER_DAY);
			return type == DATEOID;
	}
}

/*
 * How the keywords of to_char() start, in either case, and for how long each keeps its text.  Of
 * two that match, the first counts.
 */
static const struct
{
	const char *word;
	int64 stride;
} keywords[] = {
	{"FM", 12 * A_MONTH},	{"FX", 12 * A_MONTH},	  {"TM", 12 * A_MONTH},
	{"TH", 12 * A_MONTH},	{"TZH", 12 * A_MONTH},	  {"TZM", 12 * A_MONTH},
	{"OF", 12 * A_MONTH},	{"TZ", USECS_PER_HOUR},	  {"Y", 12 * A_MONTH},
	{"CC", 12 * A_MONTH},	{"BC", 12 * A_MONTH},	  {"AD", 12 * A_MONTH},
	{"Q", 3 * A_MONTH},		{"MONTH", A_MONTH},		  {"MON", A_MONTH},
	{"MM", A_MONTH},		{"RM", A_MONTH},		  {"DAY", USECS_PER_DAY},
	{"D", USECS_PER_DAY},	{"I", USECS_PER_DAY},	  {"W", USECS_PER_DAY},
	{"J", USECS_PER_DAY},	{"HH", USECS_PER_HOUR},	  {"AM", USECS_PER_HOUR},
	{"PM", USECS_PER_HOUR}, {"MI", USECS_PER_MINUTE}, {"SS", USECS_PER_SEC},
	{"T", 12 * A_MONTH}, /* no keyword, but ISO 8601 has it */
	{"Z", 12 * A_MONTH},
};

/* Returns the length of the keyword that starts here, or 0, and shortens the stride to suit it. */
static int
keyword_at(const char *at, int64 *stride)
{
	for (int i = 0; i < (int) lengthof(keywords); i++)
	{
		int length = (int) strlen(keywords[i].word);

		if (pg_strncasecmp(at, keywords[i].word, length) != 0)
			continue;
		*stride = Min(*stride, keywords[i].stride);
		return length;
	}
	return 0;
}

/*
 * Gives the period of to_char() for a pattern, unless it has a letter that we do not know.
 *
 * The server might split the letters into other keywords than we do, so we also count those that
 * start inside another.  That can only make the period shorter.
 */
bool
zm_period_of_pattern(Oid type, const text *pattern, ZmPeriod *period)
{
	int64 stride = 12 * A_MONTH;
	const char *known_to = NULL;
	bool is_quoted = false;

	for (const char *at = text_to_cstring(pattern); *at != '\0'; at++)
	{
		if (*at == '\\' || pg_strncasecmp(at, "MS", 2) == 0)
			return false;
		is_quoted ^= *at == '"';
		if (is_quoted || (*at | 0x20) < 'a' || (*at | 0x20) > 'z')
			continue;
		known_to = Max(known_to, at + keyword_at(at, &stride));
		if (known_to <= at)
			return false;
	}
	*period = local_period(type, stride);
	return true;
}

/* Makes a period fine enough for another expression of the same time too, if it can. */
bool
zm_period_refine(ZmPeriod *period, const ZmPeriod *other)
{
	if (!period->is_local || !other->is_local)
		return false;
	if (other->stride < period->stride)
		*period = *other;
	return true;
}

/*
 * The values around the start of a period that arithmetic could round into either that period or
 * the one before.  The stretch is empty if there are none.
 *
 * The microsecond before 00:05 is so close to it that a quotient can be rounded up to a whole
 * number.  The start itself is exact for floor(), but not for round(), which has two rules for ties.
 */
ZmStretch
zm_period_doubt(const ZmPeriod *period, int64 start)
{
	uint64 size = (uint64) Max(start, -start) + (uint64) period->reach;
	int64 margin = period->is_exact ? 0 : (int64) (size >> SURE_BITS);
	bool start_is_in =
		period->start_is_in && (period->is_exact || size >> FLOAT8_BITS == 0);

	return (ZmStretch){start - margin,
					   start_is_in ? start - 1 : start + margin};
}

static int64
round_down(const ZmPeriod *period, int64 value)
{
	int64 excess = (value - period->origin) % period->stride;

	return value - (excess < 0 ? excess + period->stride : excess);
}

static ZmStretch
arithmetic_stretch(const ZmPeriod *period, int64 value)
{
	int64 start = round_down(period, value);
	ZmStretch stretch = {zm_period_doubt(period, start).last + 1,
						 zm_period_doubt(period, start + period->stride).first -
							 1};

	stretch.first = Max(stretch.first, period->valid_from);
	if (period->type == INT4OID)
		stretch.first = Max(stretch.first, PG_INT32_MIN);
	return stretch;
}

/* The unit of the calendar that a local time is in. */
static ZmStretch
calendar_stretch(const ZmPeriod *period, int64 local)
{
	int64 start = round_down(period, local);
	int year;
	int month;
	int day;

	if (period->months == 0)
		return (ZmStretch){start, start + period->stride - 1};

	j2date((int) (local / USECS_PER_DAY - (local % USECS_PER_DAY < 0)) +
			   POSTGRES_EPOCH_JDATE,
		   &year, &month, &day);
	month = (month - 1) / period->months * period->months;
	start = date2j(year, month + 1, 1) - POSTGRES_EPOCH_JDATE;
	month += period->months;
	day =
		date2j(year + month / MONTHS_PER_YEAR, month % MONTHS_PER_YEAR + 1, 1) -
		POSTGRES_EPOCH_JDATE;
	return (ZmStretch){start * USECS_PER_DAY, day * USECS_PER_DAY - 1};
}

/* The part of an instant's unit of the calendar during which the clock does not change. */
static ZmStretch
instant_stretch(const ZmPeriod *period, int64 instant)
{
	int64 offset;
	ZmStretch unit;

	(void) zm_zone_next_change(session_timezone, instant, &offset);
	unit = calendar_stretch(period, instant + offset);
	unit = (ZmStretch){unit.first - offset, unit.last - offset};
	for (;;)
	{
		int64 change =
			zm_zone_next_change(session_timezone, unit.first, &offset);

		if (change > instant)
			return (ZmStretch){unit.first, Min(unit.last, change - 1)};
		unit.first = change;
	}
}

/* The stretch that a value is in.  Both are in the type's own unit. */
ZmStretch
zm_period_stretch(const ZmPeriod *period, int64 value)
{
	ZmStretch single = {value, value};
	ZmStretch stretch;

	if (!zm_time_is_ordinary(period->type, value))
		return single;
	if (!period->is_local)
		stretch = arithmetic_stretch(period, value);
	else if (period->type == TIMESTAMPTZOID)
		stretch = instant_stretch(period, value);
	else if (period->type == TIMESTAMPOID)
		stretch = calendar_stretch(period, value);
	else
	{
		stretch = calendar_stretch(period, value * USECS_PER_DAY);
		stretch = (ZmStretch){stretch.first / USECS_PER_DAY,
							  (stretch.last + 1) / USECS_PER_DAY - 1};
	}

	if (value < stretch.first || value > stretch.last ||
		!zm_time_is_ordinary(period->type, stretch.first) ||
		!zm_time_is_ordinary(period->type, stretch.last))
		return single;
	return stretch;
}
