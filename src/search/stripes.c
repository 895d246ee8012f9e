/*
 * stripes.c
 *	  Sorts a search's pages into those that a stripe can answer for, and the rest.
 *
 * We take a producer's pages a segment at a time.  If the segment's stripe holds for enough of
 * them, only the others are given out.  The source then pauses, until its caller has read the
 * stripe.  Should that be replaced in the meantime, its pages are given out after all.
 */
#include "postgres.h"

#include "port/pg_bitutils.h"
#include "utils/memutils.h"

#include "condition/spans.h"
#include "search/producer.h"
#include "stripe/stored.h"

/* A smaller share of a segment's pages is read sooner than any column. */
#define LEAST_ONE_IN 32

/* Copying and checking a column takes about as long as reading this many times its bytes of heap. */
#define COLUMN_COST 1.5

typedef struct ZmSorting
{
	ZmStripeVisit visit;
	bool is_due; /* the caller is yet to read the stripe */
	uint32 npages;
	BlockNumber first;	 /* of the segment at hand */
	uint32 next;		 /* page of it to give out */
	uint32 end;			 /* of those that it has for us */
	ZmVerdict *for_heap; /* by page */
	uint8 *causes;
	ZmBlockRange ahead; /* what the producer has given of a later segment */
	ZmCause cause_ahead;
} ZmSorting;

/* Call this as each search starts. */
void
zm_start_sorting(ZmSource *source)
{
	ZmSorting *sorting = source->sorting;

	if (sorting == NULL)
		return;
	sorting->is_due = false;
	sorting->next = sorting->end = 0;
	sorting->ahead = (ZmBlockRange){0};
}

static ZmSorting *
create_sorting(ZmSource *source)
{
	uint32 npages =
		source->index->zones_per_segment * source->index->pages_per_zone;
	ZmSorting *sorting = MemoryContextAlloc(
		GetMemoryChunkContext(source), sizeof(ZmSorting) + 3 * (Size) npages);
	uint8 *arrays = (uint8 *) (sorting + 1);

	*sorting = (ZmSorting){.visit.verdicts = arrays,
						   .npages = npages,
						   .for_heap = arrays + npages,
						   .causes = arrays + 2 * (Size) npages};
	return sorting;
}

/* Takes the producer's pages of its next segment, and returns how many there are. */
static int
collect(ZmSource *source, ZmSorting *sorting)
{
	int count = 0;

	for (;;)
	{
		ZmBlockRange rest = sorting->ahead;
		BlockNumber block = zm_range_next(&rest);

		if (block == InvalidBlockNumber)
		{
			if (!source->producer->next(source, &rest))
				return count;
			sorting->ahead = rest;
			sorting->cause_ahead = source->cause;
			continue;
		}
		if (count == 0)
		{
			sorting->next = block % sorting->npages;
			sorting->first = block - sorting->next;
			memset(sorting->for_heap, ZM_NONE, sorting->npages);
		}

		/* A range lies within a zone, and so within a segment. */
		if (block - sorting->first >= sorting->npages)
			return count;
		for (; block != InvalidBlockNumber;
			 block = zm_range_next(&rest), count++)
		{
			sorting->for_heap[block - sorting->first] = (ZmVerdict) rest.tag;
			sorting->causes[block - sorting->first] =
				(uint8) sorting->cause_ahead;
			sorting->end = block - sorting->first + 1;
		}
		sorting->ahead = rest;
	}
}

static double
column_bytes(const ZmStripeContents *contents, uint32 columns)
{
	double bytes = 0;

	for (; columns != 0; columns &= columns - 1)
		bytes += contents->columns[pg_rightmost_one_pos32(columns)].bytes;
	return bytes;
}

/* Moves to the visit the pages that the segment's stripe holds for, if that is worth it. */
static void
choose_stored(ZmSource *source, ZmSorting *sorting)
{
	ZmStripeVisit *visit = &sorting->visit;
	ZmSegments *segments = zm_source_segments(source);
	uint32 segment = sorting->first / sorting->npages;
	uint32 tested = zm_cond_columns(source->cond);
	uint32 needed = source->stripe_columns;
	bool stored[ZM_MAX_STRIPE_PAGES];
	int count = 0;

	for (uint32 page = 0; page < sorting->npages; page++)
		stored[page] = sorting->for_heap[page] != ZM_NONE;
	if (segments->directory.first == 0 ||
		zm_keep_stored(segments, segment, stored) == 0)
		return;
	if (visit->stripe == NULL)
	{
		MemoryContext old =
			MemoryContextSwitchTo(GetMemoryChunkContext(source));

		visit->stripe = zm_stripe_create(source->index);
		MemoryContextSwitchTo(old);
	}
	if (!zm_stripe_open(visit->stripe, segments, segment))
		return;

	/* A batch spans pages and is tested whole.  So if one page needs testing, all need those columns. */
	visit->tested = 0;
	for (uint32 page = 0; page < sorting->npages; page++)
	{
		if (stored[page] && sorting->for_heap[page] != ZM_ALL &&
			zm_stripe_has_page(visit->stripe, page, needed | tested))
			visit->tested = tested;
	}
	needed |= visit->tested;
	for (uint32 page = 0; page < sorting->npages; page++)
	{
		bool is_taken =
			stored[page] && zm_stripe_has_page(visit->stripe, page,
											   sorting->for_heap[page] == ZM_ALL
												   ? needed
												   : needed | tested);

		visit->verdicts[page] = is_taken ? sorting->for_heap[page] : ZM_NONE;
		count += is_taken;
	}
	sorting->is_due =
		(double) count * BLCKSZ >
		COLUMN_COST * column_bytes(&visit->stripe->contents, needed);
	for (uint32 page = 0; sorting->is_due && page < sorting->npages; page++)
		sorting->for_heap[page] -= visit->verdicts[page];
}

/* Gives the next pages that must be read from the heap, or false if there are none for now. */
bool
zm_next_unstored(ZmSource *source, ZmBlockRange *range)
{
	ZmSorting *sorting = source->sorting != NULL
							 ? source->sorting
							 : (source->sorting = create_sorting(source));

	for (;;)
	{
		int count;

		while (sorting->next < sorting->end)
		{
			uint32 page = sorting->next++;

			if (sorting->for_heap[page] == ZM_NONE)
				continue;
			*range =
				(ZmBlockRange){sorting->first + page, sorting->first + page + 1,
							   .tag = sorting->for_heap[page]};
			source->cause = (ZmCause) sorting->causes[page];
			return true;
		}
		if (sorting->is_due || (count = collect(source, sorting)) == 0)
			return false;

		/* The sieve goes through a long list faster than a batch would. */
		if (count >= (int) sorting->npages / LEAST_ONE_IN &&
			source->cond->nodes <= ZM_SHORT_CONDITION)
			choose_stored(source, sorting);
	}
}

/* The stripe that the source has paused for, or NULL.  Ask only when it has no pages to give. */
const ZmStripeVisit *
zm_source_stripe(const ZmSource *source)
{
	return source->sorting != NULL && source->sorting->is_due
			   ? &source->sorting->visit
			   : NULL;
}

/* Has the source go on.  If the stripe was not read, no row of it may have been used. */
void
zm_source_leave_stripe(ZmSource *source, bool was_read)
{
	ZmSorting *sorting = source->sorting;
	int count = 0;

	sorting->is_due = false;
	for (uint32 page = 0; source->counts && was_read && page < sorting->npages;
		 page++)
		count += sorting->visit.verdicts[page] != ZM_NONE;
	zm_count(source, ZM_COUNT_STRIPE_PAGES, count);
	if (was_read)
		return;
	memcpy(sorting->for_heap, sorting->visit.verdicts, sorting->npages);
	sorting->next = 0;
}
