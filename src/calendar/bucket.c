/*
 * bucket.c
 *	  Tells whether a range of values all map to one result, with few calls.
 *
 * For GROUP BY ts::date, a zone whose rows run from 09:00 to 11:00 of one day
 * can be added to that day's group without being read.  We remember the stretch
 * of values that is known to have the latest result, and extend it as later
 * zones and rows arrive, so that most of them cost two comparisons.
 *
 * Equal results at both ends of a range are not enough.  St John's used to set
 * its clocks back from 00:01 to 23:01, so a range could start and end on Saturday
 * with a minute of Sunday inside.  Each step must also keep the order of the
 * values that reach it, which it does while its clock's offset stays the same.
 */
#include "postgres.h"

#include "catalog/pg_type.h"

#include "calendar/bucket.h"

/* Does the step surely keep the order of its inputs from first to last? */
static bool
keeps_order(const ZmStep *step, int64 first, int64 last)
{
	Oid type = step->info->input;
	int64 offset;

	if (first > last || !zm_time_is_ordinary(type, first) ||
		!zm_time_is_ordinary(type, last))
		return false;
	if (step->clock.zone == NULL)
		return true;

	first = zm_time_to_microseconds(type, first);
	last = zm_time_to_microseconds(type, last);
	if (!zm_clock_is_steady(&step->clock, type != TIMESTAMPTZOID, first, last,
							&offset))
		return false;

	/* Truncating to a day or more looks up the offset again, for the midnight. */
	if (step->info->rounding != ZM_ROUND_UNIT || step->stride < USECS_PER_DAY)
		return true;
	first = zm_step_round_down(step, first + offset);
	last = zm_step_round_down(step, last + offset);
	return first == last ||
		   zm_clock_is_steady(&step->clock, true, first, last, &offset);
}

/* Do all values from the bucket's first to this one surely have its result? */
static bool
reaches(ZmBucket *bucket, int64 value)
{
	const ZmMapping *mapping = bucket->mapping;
	const int64 *first = bucket->first.values;
	const int64 *last = bucket->probe.values;

	if (!zm_mapping_probe(mapping, value, &bucket->probe) ||
		last[mapping->nsteps] != first[mapping->nsteps])
		return false;

	/* Once the two ends have met, so has everything between them. */
	for (int i = 0; i < mapping->nsteps && first[i] != last[i]; i++)
	{
		if (!keeps_order(&mapping->steps[i], first[i], last[i]))
			return false;
	}
	return true;
}

/*
 * Where to look next for the edge, on the way to a value.  Doubling and then
 * halving finds that of a large bucket in a few dozen calls, and costs a bucket
 * of one row none.  Good guesses take two.
 */
static int64
look_ahead(const ZmBucket *bucket, int64 value)
{
	for (int i = 0; i < (int) lengthof(bucket->guesses); i++)
	{
		if (bucket->guesses[i] > bucket->last &&
			bucket->guesses[i] < bucket->beyond)
			return bucket->guesses[i];
	}
	if (bucket->beyond == PG_INT64_MAX)
		return Max(value,
				   bucket->last + Min(bucket->last - bucket->first.values[0],
									  ZM_LARGEST_LENGTH));
	return Max(value, bucket->last + (bucket->beyond - bucket->last) / 2);
}

/* Extends the stretch to an ordinary value, if it goes that far. */
static bool
extend_to(ZmBucket *bucket, int64 value)
{
	Oid type = zm_mapping_input_type(bucket->mapping);

	while (value > bucket->last)
	{
		int64 ahead;

		Assert(bucket->last < bucket->beyond);
		if (value >= bucket->beyond)
			return false;
		ahead = look_ahead(bucket, value);
		if (!zm_time_is_ordinary(type, ahead))
			ahead = value;
		if (reaches(bucket, ahead))
			bucket->last = ahead;
		else
			bucket->beyond = ahead;
	}
	return true;
}

/* A period knows where it ends.  The steps before it mostly just shift the times. */
static void
guess_end_of_period(ZmBucket *bucket, const ZmPeriod *period)
{
	Oid type = zm_mapping_input_type(bucket->mapping);
	int64 value = bucket->probe.values[0];
	int64 time = bucket->probe.values[bucket->mapping->nsteps - 1];
	int64 left = zm_period_stretch(period, time).last - time;

	if (!zm_time_is_ordinary(type, value))
		return;
	bucket->guesses[0] = value + zm_time_to_microseconds(period->type, left) /
									 zm_time_to_microseconds(type, 1);
	bucket->guesses[1] = bucket->guesses[0] + 1;
}

/* The bucket that the probe starts is mostly as long as the one before it. */
static void
guess_next_edge(ZmBucket *bucket)
{
	const ZmMapping *mapping = bucket->mapping;
	Oid type = zm_mapping_result_type(mapping);
	int64 before = bucket->first.values[mapping->nsteps];
	int64 now = bucket->probe.values[mapping->nsteps];
	int64 length;

	bucket->guesses[0] = bucket->guesses[1] = PG_INT64_MIN;
	if (mapping->steps[mapping->nsteps - 1].period != NULL)
	{
		guess_end_of_period(bucket, mapping->steps[mapping->nsteps - 1].period);
		return;
	}
	if (!bucket->known || bucket->last == bucket->first.values[0] ||
		bucket->beyond > bucket->probe.values[0] ||
		!zm_time_is_ordinary(type, before) || !zm_time_is_ordinary(type, now))
		return;
	length = zm_time_to_microseconds(type, now - before) /
			 zm_time_to_microseconds(zm_mapping_input_type(mapping), 1);
	bucket->guesses[0] = bucket->last + length;
	bucket->guesses[1] = bucket->beyond + length;
}

/* Starts a new stretch at the latest value that was mapped. */
static void
start_at_probe(ZmBucket *bucket)
{
	guess_next_edge(bucket);
	bucket->known = true;
	bucket->first = bucket->probe;
	bucket->last = bucket->probe.values[0];
	bucket->beyond = PG_INT64_MAX;
}

/* Is the value in the stretch, once that is extended as far as it can be? */
static bool
takes_in(ZmBucket *bucket, int64 value)
{
	Oid type = zm_mapping_input_type(bucket->mapping);

	if (!bucket->known || value < bucket->first.values[0])
		return false;
	return value <= bucket->last ||
		   (zm_time_is_ordinary(type, bucket->first.values[0]) &&
			zm_time_is_ordinary(type, value) && extend_to(bucket, value));
}

/* An attempt to extend the stretch often maps the value that starts the next. */
static bool
was_just_mapped(const ZmBucket *bucket, int64 value)
{
	return bucket->known && bucket->probe.values[0] == value;
}

/*
 * Returns the result for the value of a row, or raises the error that the query
 * would.  Afterwards the bucket's stretch includes the value.
 */
int64
zm_bucket_of_row(ZmBucket *bucket, int64 value)
{
	if (!takes_in(bucket, value))
	{
		if (!was_just_mapped(bucket, value))
			zm_mapping_apply(bucket->mapping, value, &bucket->probe);
		start_at_probe(bucket);
	}
	return bucket->first.values[bucket->mapping->nsteps];
}

/*
 * Gives the one result of all the values from first to last, if it can show
 * that they have one; then the bucket's stretch includes them.  No row need
 * have these values, and no error is raised.
 */
bool
zm_bucket_of(ZmBucket *bucket, int64 first, int64 last, int64 *result)
{
	if (!takes_in(bucket, first))
	{
		if (!was_just_mapped(bucket, first) &&
			!zm_mapping_probe(bucket->mapping, first, &bucket->probe))
			return false;
		start_at_probe(bucket);
	}
	if (!takes_in(bucket, last))
		return false;
	*result = bucket->first.values[bucket->mapping->nsteps];
	return true;
}

/* Returns the last value of the stretch, after zm_bucket_of() has failed to extend it. */
int64
zm_bucket_end(ZmBucket *bucket)
{
	while (bucket->beyond != PG_INT64_MAX && takes_in(bucket, bucket->last + 1))
		continue;
	return bucket->last;
}
