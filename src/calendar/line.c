/*
 * line.c
 *	  Arithmetic on a time: scaling, shifting and rounding by whole numbers.
 *
 * Tools spell a bucket of five minutes in many ways: floor(extract(epoch FROM ts) / 300) * 300,
 * extract(epoch FROM ts)::bigint / 300, or ms / 300000 of an integer.  All of them keep the order
 * of the times, and all are described by two numbers and a period.  For the first:
 *
 *						unit		period
 *	extract(epoch)		1 s			1 microsecond
 *	/ 300				300 s		1 microsecond
 *	floor()				300 s		300 s
 *	* 300				1 s			300 s
 *
 * GROUP BY needs the period, and WHERE the time at which the value reaches a given one.
 */
#include "postgres.h"

#include <math.h>

#include "calendar/line.h"

/* This keeps every sum of a few of our numbers and an ordinary time in range. */
#define LARGEST (INT64CONST(1) << 59)
#define LARGEST_THRESHOLD (ZM_LARGEST_LENGTH - 2 * LARGEST)

/* Whole numbers up to this are exact in a float8, with room to spare. */
#define LARGEST_WHOLE 0x1p48

/* A threshold that is computed in floating point is right to this many bits. */
#define THRESHOLD_BITS 46

/* The line of an integer itself, or of the seconds since 1970 of a timestamp. */
ZmLine
zm_line_of(Oid type)
{
	bool is_integer = zm_is_integer_time(type);
	int64 before =
		is_integer ? 0
				   : (POSTGRES_EPOCH_JDATE - UNIX_EPOCH_JDATE) * USECS_PER_DAY;

	return (ZmLine){.period = {.type = type,
							   .stride = 1,
							   .is_exact = is_integer,
							   .start_is_in = true,
							   .valid_from = PG_INT64_MIN,
							   .reach = before},
					.zero = -before,
					.unit = is_integer ? 1 : USECS_PER_SEC,
					.is_whole = is_integer};
}

static bool
move_zero(ZmLine *line, int128 by)
{
	int128 zero = line->zero + by;

	if (zero < -LARGEST || zero > LARGEST)
		return false;
	line->zero = (int64) zero;
	line->period.reach = Max(line->period.reach, Max(line->zero, -line->zero));
	return true;
}

static void
leave_out_negatives(ZmLine *line)
{
	line->period.valid_from = Max(line->period.valid_from, line->zero);
}

static bool
apply_rounding(ZmLine *line, ZmLineOp op)
{
	ZmPeriod *period = &line->period;
	bool rounds_down = op == ZM_LINE_FLOOR || op == ZM_LINE_TRUNCATE;

	if (line->is_whole)
		return true;

	/* A second rounding can only join whole periods of the first. */
	if (period->stride > 1 &&
		(!rounds_down || line->unit % period->stride != 0 ||
		 (line->zero - period->origin) % period->stride != 0))
		return false;

	/* Below zero, truncation goes the other way, and round() can give -0. */
	if (op == ZM_LINE_TRUNCATE || op == ZM_LINE_ROUND)
		leave_out_negatives(line);
	if (!rounds_down &&
		!move_zero(line, op == ZM_LINE_ROUND ? -line->unit / 2 : -line->unit))
		return false;

	period->stride = line->unit;
	period->origin = line->zero;

	/* Only whole seconds are exact in a float8. */
	period->start_is_in &=
		rounds_down && (zm_is_integer_time(period->type) ||
						(period->stride % USECS_PER_SEC == 0 &&
						 period->origin % USECS_PER_SEC == 0));
	line->is_whole = true;
	line->is_divided = false;
	return true;
}

/* Applies an operation.  Returns false, leaving the line undefined, if the result is no line. */
bool
zm_line_apply(ZmLine *line, ZmLineOp op, int64 number)
{
	switch (op)
	{
		case ZM_LINE_ADD:
			return move_zero(line, -(int128) number * line->unit);
		case ZM_LINE_MULTIPLY:
			/* After a division, x / 7 * 7 need not be x. */
			if (number <= 0 || line->is_divided || line->unit % number != 0)
				return false;
			line->unit /= number;
			return true;
		case ZM_LINE_DIVIDE:
			if (number <= 0 || number > LARGEST / line->unit)
				return false;
			line->unit *= number;
			line->is_whole = false;
			line->is_divided = true;
			return true;
		case ZM_LINE_APPROXIMATE:
			line->period.is_exact = false;
			return true;
		case ZM_LINE_MAY_OVERFLOW:
			/* A stretch's first value must not fail where a later one would not. */
			leave_out_negatives(line);
			return true;
		default:
			return apply_rounding(line, op);
	}
}

/* The doubt around the first period that starts at this time or later. */
static ZmStretch
doubt_from(const ZmPeriod *period, int64 time)
{
	int64 lack = (period->origin - time) % period->stride;

	return zm_period_doubt(period,
						   time + (lack < 0 ? lack + period->stride : lack));
}

/*
 * Where the line's values reach this one, or pass it if "strictly".  "is_whole" says that the
 * value is exactly a whole number, and not merely rounded to one.
 */
ZmCrossing
zm_line_crossing(const ZmLine *line, double value, bool is_whole, bool strictly)
{
	const ZmPeriod *period = &line->period;
	double rough = (double) line->zero + value * (double) line->unit;
	ZmCrossing crossing = {PG_INT64_MIN, PG_INT64_MAX};
	int64 time;
	int64 margin = 0;

	if (!(fabs(rough) < (double) LARGEST_THRESHOLD))
		return crossing;
	if (is_whole && line->is_whole && fabs(value) < LARGEST_WHOLE)
		time = line->zero + (int64) value * line->unit + strictly;
	else
	{
		time = (int64) rough;
		margin = 2 + ((Max(time, -time) + period->reach) >> THRESHOLD_BITS);
	}

	crossing.early = doubt_from(period, time - margin).first;
	crossing.late = doubt_from(period, time + margin).last + 1;
	if (crossing.early <= period->valid_from)
		crossing = (ZmCrossing){PG_INT64_MIN,
								Max(crossing.late, period->valid_from + 1)};
	return crossing;
}
