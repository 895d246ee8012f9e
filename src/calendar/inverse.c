/*
 * inverse.c
 *	  Finds the values of a column at which a mapping reaches a given result.
 *
 * The index has bounds on ts, and the query asks for ts::date >= '2024-06-01'.
 * In Berlin, that is ts >= '2024-05-31 22:00 UTC'.  Near a clock change there
 * may be no such single place, so the answer is a pair, a ZmCrossing.
 *
 * We undo the steps from the outermost to the innermost, and each step's three
 * parts (see mapping.c) in reverse.  Undoing a part turns a true statement about
 * its result into a true one about its input, so no margin has to be guessed.
 * Take date_bin('20 hours', local, '2011-12-30 22:00') AT TIME ZONE
 * 'Pacific/Apia' >= '2011-12-31 06:00 UTC', just after Apia's offset went from
 * -10 hours to +14:
 *
 *								early			late
 *	the result					Dec 31 06:00	Dec 31 06:00
 *	add each offset				Dec 30 20:00	Dec 31 20:00
 *	round up to a bin			Dec 30 22:00	Jan  1 14:00
 *
 * Everything in between is in microseconds; a date stands for its midnight.
 */
#include "postgres.h"

#include "catalog/pg_type.h"

#include "calendar/inverse.h"

/* The first local time that the step rounds down to this one or a later one. */
static int64
round_up(const ZmStep *step, int64 local)
{
	int64 start = zm_step_round_down(step, local);

	if (start == local)
		return local;

	/* The longest month is shorter than any two, and so it is with years. */
	start += step->stride;
	return step->uneven ? zm_step_round_down(step, start) : start;
}

/*
 * Moves one end of a crossing from a step's result to its input.  Of the offsets
 * that could apply, it takes those that move the end outwards.  Returns false if
 * the time is too far away to compute with.
 */
static bool
undo_step(const ZmStep *step, bool is_late, int64 *time)
{
	ZmOffsets offsets;

	if (!zm_time_is_ordinary(TIMESTAMPOID, *time))
		return false;
	if (step->info->result == TIMESTAMPTZOID)
	{
		offsets = zm_clock_offsets(&step->clock, *time, *time);
		*time += is_late ? offsets.greatest : offsets.least;
	}

	*time = round_up(step, *time) - step->shift;

	if (step->info->input == TIMESTAMPTZOID)
	{
		offsets = zm_clock_offsets(&step->clock, *time, *time);
		*time -= is_late ? offsets.least : offsets.greatest;
	}
	if (!zm_time_is_ordinary(TIMESTAMPOID, *time))
		return false;

	/*
	 * Before its origin, date_bin() in the early minor releases of 15 and 16
	 * puts the first microsecond of a bin in the bin before.
	 */
	if (is_late && step->info->rounding == ZM_ROUND_BIN &&
		zm_step_apply(step, *time) != *time)
		(*time)++;
	return true;
}

static int64
find_end(const ZmMapping *mapping, bool is_late, int64 threshold)
{
	Oid result_type = zm_mapping_result_type(mapping);
	int64 unknown = is_late ? PG_INT64_MAX : PG_INT64_MIN;
	int64 time;

	if (!zm_time_is_ordinary(result_type, threshold))
		return unknown;
	time = zm_time_to_microseconds(result_type, threshold);
	for (int i = mapping->nsteps - 1; i >= 0; i--)
	{
		if (!undo_step(&mapping->steps[i], is_late, &time))
			return unknown;
	}

	/* The first date whose midnight is not before that time. */
	if (zm_mapping_input_type(mapping) == DATEOID)
		return time / USECS_PER_DAY + (time % USECS_PER_DAY > 0);
	return time;
}

/*
 * Where the results of an understood mapping reach the threshold, as values of
 * its column.  Raises no error, whatever the threshold.
 */
ZmCrossing
zm_mapping_crossing(const ZmMapping *mapping, int64 threshold)
{
	ZmCrossing crossing;

	Assert(mapping->understood);
	crossing.early = find_end(mapping, false, threshold);
	crossing.late = find_end(mapping, true, threshold);
	Assert(crossing.early <= crossing.late);
	return crossing;
}
