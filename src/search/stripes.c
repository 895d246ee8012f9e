/*
 * stripes.c
 *	  Sorts a search's pages into those that a stripe can answer for, and the rest.
 *
 * We take a producer's pages a segment at a time.  If the segment's stripe holds for enough of
 * them, only the others are given out.  The source then pauses, until its caller has read the
 * stripe.  Should that be replaced in the meantime, its pages are given out after all.
 * So are those that the caller returns, having found a match there.
 */
#include "postgres.h"

#include "port/pg_bitutils.h"
#include "utils/memutils.h"

#include "condition/spans.h"
#include "search/choice.h"
#include "search/producer.h"
#include "stripe/stored.h"

/* Testing a stripe has not paid if more than this share of its pages had a match. */
#define MOST_RETURNED 0.75
#define LONGEST_REST 32

/* Leaves are skimmed only after a segment whose stripe answered for this share of its wanted pages. */
#define NEARLY_ALL 0.875

typedef struct ZmSorting
{
	ZmStripeVisit visit;
	ZmCond
		narrowed; /* the search's AND, less the arms that the segment's rows all pass */
	bool is_due; /* the caller is yet to read the stripe */
	uint32 npages;
	BlockNumber first;	 /* of the segment at hand */
	uint32 next;		 /* page of it to give out */
	uint32 end;			 /* of those that it has for us */
	ZmVerdict *for_heap; /* by page */
	uint8 *causes;
	OffsetNumber *rows; /* as in a ZmTag */
	int wanted;			/* pages that the producer has given of it */
	int named;			/* pages for which that is set */
	ZmBlockRange ahead; /* what the producer has given of a later segment */
	ZmCause cause_ahead;
	int first_pages; /* that are still to be given out unsorted */
	ZmRest rest;	 /* from trying stripes, in segments */
} ZmSorting;

static ZmSorting *
create_sorting(ZmSource *source)
{
	uint32 npages =
		source->index->zones_per_segment * source->index->pages_per_zone;
	ZmSorting *sorting = MemoryContextAlloc(
		GetMemoryChunkContext(source),
		sizeof(ZmSorting) + (4 + sizeof(OffsetNumber)) * npages);
	OffsetNumber *rows = (OffsetNumber *) (sorting + 1);
	uint8 *arrays = (uint8 *) (rows + npages);

	*sorting = (ZmSorting){
		.visit = {.verdicts = arrays,
				  .is_returned = (bool *) arrays + 3 * (Size) npages},
		.npages = npages,
		.rows = rows,
		.for_heap = arrays + npages,
		.causes = arrays + 2 * (Size) npages};
	return sorting;
}

/* Call this as each search starts, once it has its producer. */
void
zm_start_sorting(ZmSource *source)
{
	const ZmIndex *index = source->index;
	ZmSorting *sorting;

	/* The sieve goes through a long list faster than a batch would. */
	source->sorts =
		source->uses_stripes && source->cond->nodes <= ZM_SHORT_CONDITION &&
		(source->producer != &zm_by_locator ||
		 zm_is_worth_a_stripe(source->blocks.count, index->zones_per_segment *
														index->pages_per_zone));
	source->skimming = (ZmSkimming){0};
	if (!source->sorts)
		return;
	if (source->sorting == NULL)
		source->sorting = create_sorting(source);
	sorting = source->sorting;
	sorting->is_due = false;
	sorting->next = sorting->end = 0;
	sorting->ahead = (ZmBlockRange){0};
	sorting->first_pages = source->stripe_use.first_pages;
	sorting->rest = (ZmRest){0};
}

/* Takes the producer's pages of its next segment, and returns how many there are. */
static int
collect(ZmSource *source, ZmSorting *sorting)
{
	ZmBlockRange *range = &sorting->ahead;
	int count = 0;

	for (;;)
	{
		BlockNumber block;

		if (range->first >= range->end)
		{
			if (!zm_produce(source, range))
			{
				*range = (ZmBlockRange){0};
				return count;
			}
			sorting->cause_ahead = source->cause;
		}
		if (count == 0)
		{
			sorting->named = 0;
			sorting->next = range->first % sorting->npages;
			sorting->first = range->first - sorting->next;
			memset(sorting->for_heap, ZM_NONE, sorting->npages);
		}

		/* A range lies within a segment. */
		if (range->first - sorting->first >= sorting->npages)
			return count;
		for (; (block = zm_range_next(range)) != InvalidBlockNumber; count++)
		{
			sorting->for_heap[block - sorting->first] = range->tag.verdict;
			sorting->causes[block - sorting->first] =
				(uint8) sorting->cause_ahead;
			sorting->rows[block - sorting->first] = range->tag.row;
			sorting->named += range->tag.row != InvalidOffsetNumber;
			sorting->end = block - sorting->first + 1;
		}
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

/*
 * Sets the verdicts of the stored pages for which the stripe has what is needed, and that of the
 * others to ZM_NONE.  Returns how many there are.  A page that is not matched whole needs more.
 */
ZM_VECTORIZED static int
take_pages(ZmVerdict *restrict taken, const ZmVerdict *restrict wanted,
		   const bool *restrict stored, const ZmStripeContents *contents,
		   uint32 for_all, uint32 for_some)
{
	const uint8 *is_present = (const uint8 *) contents->is_present;
	const uint32 *lacking = contents->lacking;
	uint32 omitted = contents->omitted;
	uint32 npages = contents->npages;
	int count = 0;

	for (uint32 page = 0; page < npages; page++)
	{
		uint32 needed = wanted[page] == ZM_ALL ? for_all : for_some;
		uint8 is_taken = ((const uint8 *) stored)[page] & is_present[page] &
						 (((lacking[page] | omitted) & needed) == 0);

		taken[page] = (ZmVerdict) (wanted[page] * is_taken);
		count += is_taken;
	}
	return count;
}

/* Do the entries under a page show that all the rows of some zones pass a test? */
static bool
all_rows_pass(const ZmIndex *index, ZmAddress address, ZmZone first, ZmZone end,
			  const ZmCond *test)
{
	for (int position =
			 zm_zone_position(index, address, Max(first, address.first_zone));
		 position < zm_layout(index, address.level)->fanout &&
		 zm_position_zone(index, address, position) < end;
		 position++)
	{
		ZmVerdict verdict = ZM_SOME;
		ZmLockedPage page;
		const char *entry;
		BlockNumber child;

		zm_lock_page(&page, index, address, false);
		entry = zm_locked_entry(&page, position);
		child = address.level > 0 ? zm_entry_child(entry) : ZM_NO_CHILD;
		if (zm_entry_state(entry) != ZM_OPEN &&
			zm_entry_rows(page.layout, entry) == 0)
			verdict = ZM_ALL;
		else if (zm_entry_state(entry) != ZM_OPEN)
			zm_cond_judge(test, &(ZmBatch){ZM_ENTRIES, 1, page.layout, entry},
						  &verdict);
		zm_unlock_page(&page);
		if (verdict != ZM_ALL &&
			(child == ZM_NO_CHILD ||
			 !all_rows_pass(index,
							zm_child_address(index, address, position, child),
							first, end, test)))
			return false;
	}
	return true;
}

/*
 * What a segment's rows have to be tested for.  A range of times mostly takes in whole segments, and
 * its column is often the largest to read.
 */
static const ZmCond *
narrow_condition(ZmSource *source, ZmSorting *sorting, uint32 segment)
{
	ZmIndex *index = source->index;
	MemoryContext old;
	List *arms = NIL;
	ListCell *cell;

	if (source->cond->type != ZM_COND_AND)
		return source->cond;
	old = MemoryContextSwitchTo(GetMemoryChunkContext(sorting));
	foreach(cell, source->cond->children)
	{
		const ZmCond *arm = lfirst(cell);

		/* Only tests of keys are quick to judge. */
		if (arm->type != ZM_COND_TEST || arm->test.keys == NULL ||
			!all_rows_pass(index, zm_root_address(index),
						   zm_segment_zone(index, segment),
						   zm_segment_zone(index, segment + 1), arm))
			arms = lappend(arms, lfirst(cell));
	}
	MemoryContextSwitchTo(old);
	list_free(sorting->narrowed.children);
	sorting->narrowed = *source->cond;
	sorting->narrowed.children = arms;
	return &sorting->narrowed;
}

/* Moves to the visit the pages that the segment's stripe holds for, if that is worth it. */
static void
choose_stored(ZmSource *source, ZmSorting *sorting)
{
	ZmStripeVisit *visit = &sorting->visit;
	ZmSegments *segments = zm_source_segments(source);
	uint32 segment = sorting->first / sorting->npages;
	uint32 tested = zm_cond_columns(source->cond);
	const ZmStripeUse *use = &source->stripe_use;
	bool takes_whole = !use->only_tests || use->has_tests;
	uint32 needed = use->columns | use->output;
	uint32 npages = sorting->npages;
	ZmVerdict *for_heap = sorting->for_heap;
	ZmVerdict *taken = visit->verdicts;
	bool stored[ZM_MAX_STRIPE_PAGES];
	int count;

	for (uint32 page = 0; page < npages; page++)
		stored[page] = (for_heap[page] != ZM_NONE) &
					   (takes_whole | (for_heap[page] != ZM_ALL));
	if (segments->directory.first == 0 || (!takes_whole && tested == 0) ||
		memchr(stored, true, sorting->npages) == NULL ||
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

	visit->cond = narrow_condition(source, sorting, segment);
	tested = zm_cond_columns(visit->cond);

	/* A batch spans pages and is tested whole.  So if one page needs testing, all need those columns. */
	memset(taken, ZM_NONE, npages);
	count = take_pages(taken, for_heap, stored, &visit->stripe->contents,
					   needed, needed | tested);
	visit->tested = memchr(taken, ZM_SOME, npages) != NULL ? tested : 0;
	needed |= visit->tested;
	if (visit->tested != 0)
		count = take_pages(taken, for_heap, stored, &visit->stripe->contents,
						   needed, needed);
	sorting->is_due = zm_is_worth_columns(
		zm_pages_worth(count, sorting->named),
		column_bytes(&visit->stripe->contents, needed) / BLCKSZ);
	if (!sorting->is_due)
		return;
	memset(visit->is_returned, false, npages);
	for (uint32 page = 0; page < npages; page++)
		for_heap[page] -= taken[page];
	if (memchr(for_heap, ZM_SOME, npages) == NULL &&
		memchr(for_heap, ZM_ALL, npages) == NULL)
		sorting->next = sorting->end;
}

/* Gives the next pages that must be read from the heap, or false if there are none for now. */
bool
zm_next_unstored(ZmSource *source, ZmBlockRange *range)
{
	ZmSorting *sorting = source->sorting;

	if (sorting->first_pages > 0)
	{
		if (!zm_produce(source, range))
			return false;
		sorting->first_pages -= (int) (range->end - range->first);
		return true;
	}
	for (;;)
	{
		while (sorting->next < sorting->end)
		{
			uint32 page = sorting->next++;

			if (sorting->for_heap[page] == ZM_NONE)
				continue;
			*range = (ZmBlockRange){
				sorting->first + page, sorting->first + page + 1,
				.tag = {sorting->for_heap[page], sorting->rows[page]}};
			source->cause = (ZmCause) sorting->causes[page];
			return true;
		}
		if (sorting->is_due ||
			(sorting->wanted = collect(source, sorting)) == 0)
			return false;
		source->skimming.is_stored = false;
		if (sorting->rest.left > 0)
			sorting->rest.left--;
		else if (zm_is_worth_a_stripe(
					 zm_pages_worth(sorting->wanted, sorting->named),
					 sorting->npages))
			choose_stored(source, sorting);
	}
}

/* The stripe that the source has paused for, or NULL.  Ask only when it has no pages to give. */
const ZmStripeVisit *
zm_source_stripe(const ZmSource *source)
{
	return source->sorts && source->sorting->is_due ? &source->sorting->visit
													: NULL;
}

/* Has the source go on.  If the stripe was not read, no row of it may have been used. */
void
zm_source_leave_stripe(ZmSource *source, bool was_read)
{
	ZmSorting *sorting = source->sorting;
	const ZmVerdict *verdicts = sorting->visit.verdicts;
	const uint8 *is_returned = (const uint8 *) sorting->visit.is_returned;
	ZmVerdict *for_heap = sorting->for_heap;
	uint32 npages = sorting->npages;
	int taken = 0;
	int returned = 0;

	for (uint32 page = 0; page < npages; page++)
	{
		for_heap[page] = (ZmVerdict) (verdicts[page] *
									  (is_returned[page] | (was_read ? 0 : 1)));
		taken += verdicts[page] != ZM_NONE;
		returned += for_heap[page] != ZM_NONE;
	}
	zm_count(source, ZM_COUNT_STRIPE_PAGES, taken - returned);
	source->skimming.is_stored =
		taken - returned >= NEARLY_ALL * sorting->wanted;
	sorting->is_due = false;
	sorting->next = returned > 0 ? 0 : sorting->end;
	zm_rest_after(&sorting->rest, was_read && returned > MOST_RETURNED * taken,
				  LONGEST_REST);
}
