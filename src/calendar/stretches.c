/*
 * stretches.c
 *	  Maps a vector of times, by remembering every stretch that has one result.
 *
 * A bucket remembers one stretch, which is enough for times in order.  But an updated row lands
 * among rows of another day, and would have each of them mapped again.  So we keep a sorted list
 * of the stretches that the bucket has found, and join those that turn out to be one.
 */
#include "postgres.h"

#include "batch/loops.h"
#include "calendar/stretches.h"

/* With more, we start again at the next batch. */
#define KEPT_STRETCHES 4096

typedef struct ZmKnownStretch
{
	int64 first;
	int64 last;
	int64 result;
	int code;
} Known;

/* Starts with no stretches, in the current memory context. */
ZmStretches *
zm_stretches_create(const ZmMapping *mapping)
{
	ZmStretches *stretches = palloc(sizeof(ZmStretches));

	memset(stretches, 0, offsetof(ZmStretches, codes));
	stretches->bucket.mapping = mapping;
	stretches->room = 16;
	stretches->known = palloc(sizeof(Known) * stretches->room);
	stretches->results =
		(ZmCodebook){zm_new_codebook_id(), 1,
					 palloc0(sizeof(Datum) * (stretches->room + 1))};
	return stretches;
}

/* The place of the first stretch that ends at the time or later. */
static int
search(const ZmStretches *stretches, int64 time)
{
	const Known *known = stretches->known;
	int low = 0;

	for (int left = stretches->count; left > 0; left /= 2)
		low += known[low + left / 2].last < time ? (left + 1) / 2 : 0;
	return low;
}

static void
insert(ZmStretches *stretches, int place, int64 time, int64 result)
{
	ZmCodebook *results = &stretches->results;

	if (stretches->count == stretches->room)
	{
		stretches->room *= 2;
		stretches->known =
			repalloc(stretches->known, sizeof(Known) * stretches->room);
		results->values =
			repalloc(results->values, sizeof(Datum) * (stretches->room + 1));
	}
	memmove(stretches->known + place + 1, stretches->known + place,
			sizeof(Known) * (stretches->count++ - place));
	stretches->known[place] = (Known){time, time, result, results->count};
	results->values[results->count++] = zm_time_to_datum(
		zm_mapping_result_type(stretches->bucket.mapping), result);
}

/* Maps a time that lies before the stretch at this place.  Returns the place of its own, or -1. */
static int
learn(ZmStretches *stretches, int place, int64 time, bool may_fail)
{
	ZmBucket *bucket = &stretches->bucket;
	Known *known = stretches->known;
	int64 result;

	if (may_fail)
		result = zm_bucket_of_row(bucket, time);
	else if (!zm_bucket_of(bucket, time, time, &result))
		return -1;

	if (place > 0 && known[place - 1].result == result &&
		zm_bucket_of(bucket, known[place - 1].last, time, &(int64){0}))
		known[--place].last = time;
	else if (place < stretches->count && known[place].result == result &&
			 zm_bucket_of(bucket, time, known[place].first, &(int64){0}))
		known[place].first = time;
	else
		insert(stretches, place, time, result);

	/* The bucket mostly looks further ahead than it is asked to. */
	known = &stretches->known[place];
	if (bucket->first.values[0] <= time && bucket->last > known->last)
		known->last = place + 1 < stretches->count
						  ? Min(bucket->last, known[1].first - 1)
						  : bucket->last;
	return place;
}

/* Returns the stretch that has a time, or NULL if mapping it would fail and must not. */
static const Known *
find(ZmStretches *stretches, int64 time, bool may_fail)
{
	int place = stretches->recent;

	if (place >= stretches->count || time < stretches->known[place].first ||
		time > stretches->known[place].last)
		place = search(stretches, time);
	if (place == stretches->count || time < stretches->known[place].first)
		place = learn(stretches, place, time, may_fail);
	stretches->recent = Max(place, 0);
	return place >= 0 ? &stretches->known[place] : NULL;
}

/*
 * Gives the results of the mask's rows, as codes.  If "may_fail", a row's time raises the error
 * that the query would.  Otherwise we then return false.
 */
bool
zm_stretches_map(ZmStretches *stretches, const ZmVector *times,
				 const bool *mask, int count, bool may_fail, ZmVector *results)
{
	const int64 *words = times->words;
	int64 *codes = stretches->codes;
	ZmWordBounds bounds = zm_vector_bounds(times, count);
	bool present[ZM_BATCH_ROWS];
	const bool *first;
	const Known *found;
	Known known;
	bool is_one;

	Assert(times->form == ZM_DATUMS);
	if (stretches->count > KEPT_STRETCHES)
	{
		stretches->count = 0;
		stretches->results =
			(ZmCodebook){zm_new_codebook_id(), 1, stretches->results.values};
	}
	*results =
		(ZmVector){ZM_CODES, 0, codes, times->nulls, &stretches->results};
	if (times->nulls != NULL)
	{
		zm_mask_and(memcpy(present, mask, count), times->nulls, false, count);
		mask = present;
	}
	first = memchr(mask, true, count);
	if (first == NULL)
	{
		zm_words_fill(codes, 0, count);
		return true;
	}
	if ((found = find(stretches, words[first - mask], may_fail)) == NULL)
		return false;

	/* Mostly the whole batch is in one stretch.  A row that is out keeps any code. */
	known = *found;
	zm_words_fill(codes, known.code, count);
	if (times->has_bounds &&
		(bounds.least < known.first || bounds.greatest > known.last))
		bounds = zm_words_bounds(words, NULL, count);
	is_one = bounds.least >= known.first && bounds.greatest <= known.last;
	for (int i = 0; !is_one && i < count; i++)
	{
		if (unlikely((uint64) words[i] - (uint64) known.first >
					 (uint64) known.last - (uint64) known.first) &&
			mask[i])
		{
			if ((found = find(stretches, words[i], may_fail)) == NULL)
				return false;
			known = *found;
		}
		codes[i] = known.code;
	}
	results->has_bounds = is_one && times->nulls == NULL;
	results->bounds = (ZmWordBounds){known.code, known.code};
	for (int i = 0; times->nulls != NULL && i < count; i++)
		codes[i] = times->nulls[i] ? 0 : codes[i];
	return true;
}
