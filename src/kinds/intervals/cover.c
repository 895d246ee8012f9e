/*
 * cover.c
 *	  Covers many intervals with a few, giving up as little as it can.
 *
 * An entry has room for only a few.  To cover 1, 2, 3, 50, 51 and 900 with
 * two, we split at the widest gap, which gives [1, 51] and [900, 900].
 */
#include "postgres.h"

#include "port/pg_bitutils.h"

#include "kinds/intervals/cover.h"

#define ST_SORT sort_intervals
#define ST_ELEMENT_TYPE ZmInterval
#define ST_COMPARE(a, b) (((a)->first > (b)->first) - ((a)->first < (b)->first))
#define ST_SCOPE static
#define ST_DEFINE
#include "lib/sort_template.h"

/* Keys are sorted only roughly, into at most 2^BUCKET_BITS buckets at a time. */
#define BUCKET_BITS 5

/* A bucket with more than one in so many of all the keys is divided again. */
#define CROWDED_ONE_IN 6

typedef struct Bucket
{
	uint64 first;
	uint64 last;
	int count;
} Bucket;

static inline void
absorb(ZmInterval *into, const ZmInterval *next)
{
	into->last = Max(into->last, next->last);
	into->parts |= next->parts;
}

/* Sorts the intervals, and joins those that overlap. */
static int
make_disjoint(ZmInterval *intervals, int count)
{
	int kept = 0;

	sort_intervals(intervals, count);
	for (int i = 1; i < count; i++)
	{
		if (intervals[i].first <= intervals[kept].last)
			absorb(&intervals[kept], &intervals[i]);
		else
			intervals[++kept] = intervals[i];
	}
	return Min(count, kept + 1);
}

/*
 * Leaves at most "limit" sorted, disjoint intervals, parted at the widest gaps.
 * That is the best cover if they are all in the same parts.  Returns how many.
 */
int
zm_intervals_cover(ZmInterval *intervals, int count, int limit)
{
	uint64 widest[ZM_MAX_INTERVALS] = {0}; /* in descending order */
	int ties = 0;
	int kept = 0;
	uint64 least;

	Assert(limit >= 2);
	count = make_disjoint(intervals, count);
	if (count <= limit)
		return count;

	for (int i = 1; i < count; i++)
	{
		uint64 gap = intervals[i].first - intervals[i - 1].last;
		int at = limit - 1;

		for (; at > 0 && widest[at - 1] < gap; at--)
			widest[at] = widest[at - 1];
		widest[at] = gap;
	}
	least = widest[limit - 2];
	for (int i = 0; i < limit - 1; i++)
		ties += widest[i] == least;

	for (int i = 1; i < count; i++)
	{
		uint64 gap = intervals[i].first - intervals[kept].last;

		if (gap > least || (gap == least && ties-- > 0))
			intervals[++kept] = intervals[i];
		else
			absorb(&intervals[kept], &intervals[i]);
	}
	return kept + 1;
}

/*
 * Stores sorted, disjoint intervals for those of the keys that lie in "whole", about one
 * for each bucket, and returns where they end.  A stray key leaves all the others in one
 * bucket, which is why a crowded one is divided again.
 */
static ZmInterval *
group_keys(const uint64 *keys, int count, ZmInterval whole, ZmInterval *out)
{
	uint64 span = whole.last - whole.first;
	int shift = Max(pg_leftmost_one_pos64(span | 1) + 1 - BUCKET_BITS, 0);
	int nbuckets = (int) (span >> shift) + 1;
	Bucket buckets[1 << BUCKET_BITS];

	for (int i = 0; i < nbuckets; i++)
		buckets[i] = (Bucket){.first = PG_UINT64_MAX};
	for (int i = 0; i < count; i++)
	{
		Bucket *bucket;

		if (keys[i] - whole.first > span)
			continue;
		bucket = &buckets[(keys[i] - whole.first) >> shift];
		bucket->first = Min(bucket->first, keys[i]);
		bucket->last = Max(bucket->last, keys[i]);
		bucket->count++;
	}

	for (int i = 0; i < nbuckets; i++)
	{
		ZmInterval these = {buckets[i].first, buckets[i].last, whole.parts};

		if (buckets[i].count * CROWDED_ONE_IN > count &&
			these.first < these.last)
			out = group_keys(keys, count, these, out);
		else if (buckets[i].count > 0)
			*out++ = these;
	}
	return out;
}

/*
 * Covers some keys with at most "limit" intervals, and returns how many.  "intervals"
 * needs room for one a key.  It is much faster than sorting the keys, and misses only
 * gaps that are narrow beside the keys' whole span.
 */
int
zm_keys_cover(const uint64 *keys, int count, ZmParts parts,
			  ZmInterval *intervals, int limit)
{
	ZmInterval whole = {PG_UINT64_MAX, 0, parts};

	if (count <= limit)
	{
		for (int i = 0; i < count; i++)
			intervals[i] = (ZmInterval){keys[i], keys[i], parts};
		return make_disjoint(intervals, count);
	}

	for (int i = 0; i < count; i++)
	{
		whole.first = Min(whole.first, keys[i]);
		whole.last = Max(whole.last, keys[i]);
	}
	count = (int) (group_keys(keys, count, whole, intervals) - intervals);
	return zm_intervals_cover(intervals, count, limit);
}

/*
 * What an interval costs: it is in proportion to the pages that searches for
 * random keys read because of it.
 */
static inline double
burden(uint64 first, uint64 last, ZmParts parts)
{
	return ((double) (last - first) + 1) * pg_number_of_ones[parts];
}

/*
 * The same for a few intervals in different parts of a zone: joins the neighbors
 * that it costs least to join.  Ordered rows end up with an interval a part,
 * and stray rows with intervals of their own.
 */
int
zm_intervals_join(ZmInterval *intervals, int count, int limit)
{
	for (count = make_disjoint(intervals, count); count > limit; count--)
	{
		double least_cost = 0;
		int best = 0;

		for (int i = 0; i + 1 < count; i++)
		{
			const ZmInterval *a = &intervals[i];
			const ZmInterval *b = a + 1;
			double cost = burden(a->first, b->last, a->parts | b->parts) -
						  burden(a->first, a->last, a->parts) -
						  burden(b->first, b->last, b->parts);

			if (i == 0 || cost <= least_cost)
			{
				least_cost = cost;
				best = i;
			}
		}
		absorb(&intervals[best], &intervals[best + 1]);
		for (int i = best + 1; i + 1 < count; i++)
			intervals[i] = intervals[i + 1];
	}
	return count;
}
