/*
 * bucket.c
 *	  Tells whether a range of values all map to one result, with few calls.
 *
 * Equal results at both ends are not enough: St John's used to set its clocks
 * back across midnight, so that a day ended twice.  No clock may change between
 * the ends either, at any step whose inputs still differ.
 */
#include "postgres.h"

#include "catalog/pg_type.h"

#include "predicate/clock.h"
#include "predicate/mapping.h"

static bool
clock_is_steady(const ZmStep *step, int64 first, int64 last)
{
	Oid type = step->info->input;
	int64 slack = type == TIMESTAMPTZOID ? 0 : ZM_CLOCK_REACH;
	int64 offset;

	if (!zm_time_is_ordinary(type, first) || !zm_time_is_ordinary(type, last))
		return false;
	return step->zone == NULL ||
		   zm_clock_next_change(
			   step->zone, zm_time_to_microseconds(type, first) - slack,
			   &offset) > zm_time_to_microseconds(type, last) + slack;
}

/* Do all values from the bucket's first to this one have its result? */
static bool
reaches(ZmBucket *bucket, int64 value)
{
	const ZmMapping *mapping = bucket->mapping;
	const int64 *first = bucket->first.values;
	const int64 *last = bucket->probe.values;

	if (zm_mapping_apply(mapping, value, &bucket->probe) !=
		first[mapping->nsteps])
		return false;
	for (int i = 0; i < mapping->nsteps && first[i] != last[i]; i++)
	{
		if (!clock_is_steady(&mapping->steps[i], first[i], last[i]))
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
				   bucket->last + (bucket->last - bucket->first.values[0]));
	return Max(value, bucket->last + (bucket->beyond - bucket->last) / 2);
}

/* Extends the stretch to an ordinary value, if it goes that far. */
static bool
extend_to(ZmBucket *bucket, int64 value)
{
	Oid type = bucket->mapping->steps[0].info->input;

	while (value > bucket->last)
	{
		int64 ahead;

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
	if (!bucket->known || bucket->last == bucket->first.values[0] ||
		bucket->beyond > bucket->probe.values[0] ||
		!zm_time_is_ordinary(type, before) || !zm_time_is_ordinary(type, now))
		return;
	length = zm_time_to_microseconds(type, now - before) /
			 zm_time_to_microseconds(mapping->steps[0].info->input, 1);
	bucket->guesses[0] = bucket->last + length;
	bucket->guesses[1] = bucket->beyond + length;
}

static void
start_at(ZmBucket *bucket, int64 value)
{
	if (!bucket->known || bucket->probe.values[0] != value)
		zm_mapping_apply(bucket->mapping, value, &bucket->probe);
	guess_next_edge(bucket);
	bucket->known = true;
	bucket->first = bucket->probe;
	bucket->last = value;
	bucket->beyond = PG_INT64_MAX;
}

/*
 * Gives the one result of all the values from first to last, if it can show
 * that they have one.  For a single value it always can, or raises the error
 * that the query would; so that must be a row's value, or ordinary.
 */
bool
zm_bucket_of(ZmBucket *bucket, int64 first, int64 last, int64 *result)
{
	Oid type = bucket->mapping->steps[0].info->input;

	if (!bucket->known || first < bucket->first.values[0] ||
		last > bucket->last)
	{
		bool ordinary =
			zm_time_is_ordinary(type, first) && zm_time_is_ordinary(type, last);

		if (!ordinary && first != last)
			return false;
		if (!ordinary || !bucket->known || first < bucket->first.values[0] ||
			!zm_time_is_ordinary(type, bucket->first.values[0]) ||
			!extend_to(bucket, first))
			start_at(bucket, first);
		if (!extend_to(bucket, last))
			return false;
	}
	*result = bucket->first.values[bucket->mapping->nsteps];
	return true;
}
