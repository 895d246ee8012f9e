/*
 * find.c
 *	  Finds the heap pages that the locator names for some keys, or estimates how many.
 *
 * A search goes from leaf to leaf by their fences, holding no page in between, so it does
 * not mind what is split or joined meanwhile.  It may then meet a run twice, and several
 * runs may name one page, so the blocks are sorted and made distinct at the end.
 */
#include "postgres.h"

#include <math.h>

#include "miscadmin.h"

#include "locator/find.h"
#include "storage/wait.h"

/* Spans that an estimate looks up.  It takes the others to be like them. */
#define ESTIMATED_SPANS 4

/* Runs whose keys are taken as typical. */
#define MEASURED_RUNS 16

/* Blocks that a search remembers, to drop most repeats at once. */
#define RECENT_BLOCKS 64

#define ST_SORT sort_blocks
#define ST_ELEMENT_TYPE ZmNamed
#define ST_COMPARE(a, b) (((a)->block > (b)->block) - ((a)->block < (b)->block))
#define ST_SCOPE static
#define ST_DEFINE
#include "lib/sort_template.h"

static void
make_distinct(ZmBlocks *blocks)
{
	ZmNamed *items = blocks->items;
	int kept = 0;

	sort_blocks(items, blocks->count);
	for (int i = 0; i < blocks->count; i++)
	{
		if (kept == 0 || items[kept - 1].block != items[i].block)
			items[kept++] = items[i];
		else if (items[kept - 1].row != items[i].row)
			items[kept - 1].row = InvalidOffsetNumber;
	}
	blocks->count = kept;
}

/* Makes room by dropping repeats, or else growing.  False if over "most" blocks remain. */
static bool
make_room(ZmBlocks *blocks, int most)
{
	if (blocks->items == NULL)
	{
		blocks->room = 16;
		blocks->items = palloc(sizeof(ZmNamed) * blocks->room);
		return true;
	}
	make_distinct(blocks);
	if (blocks->count > most)
		return false;
	if (blocks->count > blocks->room / 2)
	{
		blocks->room *= 2;
		blocks->items =
			repalloc_huge(blocks->items, sizeof(ZmNamed) * blocks->room);
	}
	return true;
}

/* Adds the blocks of a leaf's runs that meet a span.  Returns how many runs, or -1. */
static int
add_blocks(ZmBlocks *blocks, const ZmLocatorPage *leaf, const ZmKeySpan *span,
		   int most)
{
	ZmNamed recent[RECENT_BLOCKS];
	const ZmRun *run;
	ZmLeafScan scan;
	int count = 0;

	memset(recent, 0xFF, sizeof(recent));
	zm_leaf_scan_start(&scan, leaf, &span->first, &span->last);
	for (; (run = zm_leaf_next(&scan)) != NULL; count++)
	{
		ZmNamed *last = &recent[run->block % RECENT_BLOCKS];
		bool is_repeat = last->block == run->block;

		if ((is_repeat &&
			 (last->row == InvalidOffsetNumber || last->row == run->row)) ||
			run->block > MaxBlockNumber)
			continue;
		*last =
			(ZmNamed){run->block, is_repeat ? InvalidOffsetNumber : run->row};
		if (blocks->count == blocks->room && !make_room(blocks, most))
			return -1;
		blocks->items[blocks->count++] = *last;
	}
	return count;
}

static ZmFence
start_of(const ZmKeySpan *span)
{
	return zm_fence_at(span->first.bytes, span->first.len, 0);
}

/* Does the span go on beyond a fence? */
static bool
passes_fence(const ZmKeySpan *span, const ZmFence *fence)
{
	return !fence->infinite &&
		   zm_prefix_compare(span->last.bytes, span->last.len, fence->key.bytes,
							 fence->key.len) >= 0;
}

/* Leaves the leaf that holds the place locked, letting go of any other first. */
static void
move_to(ZmLocatorPage *leaf, const ZmIndex *index, const ZmFence *place,
		ZmBlocks *blocks)
{
	ZmDescent descent;

	if (leaf->contents != NULL)
	{
		if (zm_page_holds(leaf, place))
			return;
		zm_locator_unlock(leaf);
		zm_wait_point("find-between-leaves");
	}
	CHECK_FOR_INTERRUPTS();
	zm_locator_descend(leaf, index, place, 0, 0, &descent);
	blocks->leaves++;
	blocks->index_pages += descent.top + 1;
}

/*
 * Sets "blocks" to the heap pages that may have rows with keys in the spans.  Gives up
 * and returns false once it finds that they are more than "most".
 */
bool
zm_locator_find(const ZmIndex *index, const ZmKeySpans *spans, int most,
				ZmBlocks *blocks)
{
	ZmLocatorPage leaf = {0};
	bool fits = true;

	*blocks = (ZmBlocks){0};
	for (int i = 0; i < spans->count && fits; i++)
	{
		const ZmKeySpan *span = &spans->items[i];
		ZmFence place = start_of(span);

		/*
		 * A buffer lock holds off interrupts, and many spans can lie in one leaf, so let go
		 * of it.
		 */
		if (unlikely(INTERRUPTS_PENDING_CONDITION()) && leaf.contents != NULL)
			zm_locator_unlock(&leaf);
		do
		{
			move_to(&leaf, index, &place, blocks);
			fits = add_blocks(blocks, &leaf, span, most) >= 0;
			place = leaf.contents->header.high;
		} while (fits && passes_fence(span, &place));
	}
	if (leaf.contents != NULL)
		zm_locator_unlock(&leaf);
	make_distinct(blocks);
	return fits && blocks->count <= most;
}

/* Sets "blocks" to the heap pages that may have rows with one whole key. */
void
zm_locator_find_key(const ZmIndex *index, const ZmNormKey *key,
					ZmBlocks *blocks)
{
	ZmKeySpan span = {*key, *key};

	(void) zm_locator_find(index, &(ZmKeySpans){1, &span}, INT_MAX, blocks);
}

/*
 * Does what zm_locator_find_key() does, from one exclusively locked leaf.  Returns false if
 * the key's runs may also lie in another leaf.
 */
bool
zm_leaf_find_key(const ZmLocatorPage *leaf, const ZmNormKey *key,
				 ZmBlocks *blocks)
{
	const ZmLocatorHeader *header = &leaf->contents->header;
	ZmKeySpan span = {*key, *key};

	if (zm_fence_compare(key->bytes, key->len, 0, &header->low) < 0 ||
		passes_fence(&span, &header->high))
		return false;
	blocks->count = 0;
	(void) add_blocks(blocks, leaf, &span, INT_MAX);
	if (blocks->count > 1)
		make_distinct(blocks);
	return true;
}

/* Adds what a leaf has in a span, as if there were "weight" such leaves. */
static void
count_in_leaf(ZmLocatorEstimate *estimate, const ZmLocatorPage *leaf,
			  const ZmKeySpan *span, double weight)
{
	ZmBlocks blocks = {0};

	estimate->leaves += weight;
	estimate->runs += weight * add_blocks(&blocks, leaf, span, INT_MAX);
	if (blocks.items == NULL)
		return;
	make_distinct(&blocks);
	for (int i = 0; i < blocks.count; i++)
		estimate->seeks +=
			i == 0 || blocks.items[i].block != blocks.items[i - 1].block + 1
				? weight
				: 0;
	estimate->pages += weight * blocks.count;
	pfree(blocks.items);
}

/* Reads the leaves at both ends of a span, and one between, which stands for all the rest. */
static void
estimate_span(ZmLocatorEstimate *estimate, const ZmIndex *index,
			  const ZmKeySpan *span, double weight)
{
	ZmFence place = start_of(span);
	ZmFence end = zm_fence_at(span->last.bytes, span->last.len, MaxBlockNumber);
	ZmDescent first;
	ZmDescent last;
	ZmLocatorPage leaf;
	double apart = 0;

	zm_locator_descend(&leaf, index, &place, 0, 0, &first);
	count_in_leaf(estimate, &leaf, span, weight);
	place = leaf.contents->header.high;
	zm_locator_unlock(&leaf);
	if (!passes_fence(span, &place))
		return;

	memset(end.key.bytes + end.key.len, 0xFF, ZM_NORMKEY_BYTES - end.key.len);
	end.key.len = ZM_NORMKEY_BYTES;
	zm_locator_descend(&leaf, index, &end, 0, 0, &last);
	count_in_leaf(estimate, &leaf, span, weight);
	zm_locator_unlock(&leaf);

	/* Take the inner pages in between to be as full as those on the first way down. */
	for (int level = Min(first.top, last.top); level > 0; level--)
		apart = apart * first.count[level] + last.chosen[level] -
				first.chosen[level];
	if (apart <= 1)
		return;
	zm_locator_descend(&leaf, index, &place, 0, 0, NULL);
	count_in_leaf(estimate, &leaf, span, weight * (apart - 1));
	zm_locator_unlock(&leaf);
}

/* Reads at most a dozen leaves.  A page that several leaves name counts for each. */
ZmLocatorEstimate
zm_locator_estimate(const ZmIndex *index, const ZmKeySpans *spans)
{
	int samples = Min(spans->count, ESTIMATED_SPANS);
	ZmLocatorEstimate estimate = {0};

	for (int i = 0; i < samples; i++)
		estimate_span(
			&estimate, index,
			&spans->items[(int64) (2 * i + 1) * spans->count / (2 * samples)],
			(double) spans->count / samples);
	return estimate;
}

/* The start of a leaf that lies about this fraction, from 0 up to 1, along the tree. */
ZmFence
zm_locator_pick_leaf(const ZmIndex *index, double fraction)
{
	ZmFence place = {0};
	ZmLocatorPage page;
	ZmDescent descent;

	zm_locator_descend(&page, index, &place, 0, 0, &descent);
	zm_locator_unlock(&page);
	for (int level = descent.top; level > 0; level--)
	{
		double chosen;

		if (!zm_locator_descend(&page, index, &place, level, 0, NULL))
			break;
		fraction = modf(fraction * page.contents->header.count, &chosen);
		place = zm_downlink_at(&page, (int) chosen).low;
		zm_locator_unlock(&page);
	}
	return place;
}

/*
 * Counts, for each of so many heap pages, the runs that name one of its rows.  The count is
 * PG_UINT8_MAX for a page that has more than that, or has a run which names none.
 */
uint8 *
zm_locator_census(const ZmIndex *index, BlockNumber heap_pages)
{
	static const ZmNormKey anything = {0};
	uint8 *counts = palloc0(heap_pages);

	for (ZmFence place = {0}; !place.infinite;)
	{
		ZmLocatorPage leaf;
		ZmLeafScan scan;
		const ZmRun *run;

		CHECK_FOR_INTERRUPTS();
		zm_locator_descend(&leaf, index, &place, 0, 0, NULL);
		zm_leaf_scan_start(&scan, &leaf, &anything, &anything);
		while ((run = zm_leaf_next(&scan)) != NULL)
		{
			if (run->block < heap_pages && counts[run->block] < PG_UINT8_MAX)
				counts[run->block] = run->row != InvalidOffsetNumber
										 ? counts[run->block] + 1
										 : PG_UINT8_MAX;
		}
		place = leaf.contents->header.high;
		zm_locator_unlock(&leaf);
	}
	return counts;
}

/* One key of a run.  A cut end stands for many, so it gives the least of them. */
static ZmKeySpan
key_of_run(const ZmRun *run)
{
	ZmKeySpan span = {.first.len =
						  run->whole ? run->last_len : ZM_NORMKEY_BYTES};

	memcpy(span.first.bytes, run->whole ? run->last : run->first,
		   run->whole ? run->last_len : run->first_len);
	span.last = span.first;
	return span;
}

/* Measures what the planner wants to know, from a few leaves all over the tree. */
ZmLocatorStats
zm_locator_measure(const ZmIndex *index, BlockNumber heap_pages)
{
	ZmKeySpan everything = {0};
	ZmLocatorEstimate all = {0};
	ZmLocatorEstimate keys = {0};
	ZmAnchor *anchor;
	Buffer buffer = zm_anchor_lock(index, false, &anchor);
	double leaves = anchor->leaves;
	int tried = 0;

	UnlockReleaseBuffer(buffer);
	for (int i = 0; i < MEASURED_RUNS; i++)
	{
		/* Offsets by the golden ratio keep the samples from matching a period in the data. */
		double jitter = fmod(0.5 + i * 0.6180339887, 1.0);
		ZmFence place =
			zm_locator_pick_leaf(index, (i + jitter) / MEASURED_RUNS);
		ZmLocatorPage leaf;
		ZmKeySpan key;
		ZmRuns runs;

		zm_locator_descend(&leaf, index, &place, 0, 0, NULL);
		count_in_leaf(&all, &leaf, &everything, leaves / MEASURED_RUNS);
		runs = zm_leaf_runs(&leaf);
		zm_locator_unlock(&leaf);
		if (runs.count == 0)
			continue;
		key = key_of_run(&runs.items[(int) (jitter * runs.count)]);
		estimate_span(&keys, index, &key, 1);
		tried++;
	}

	heap_pages = Max(heap_pages, 1);
	return (ZmLocatorStats){
		.pages_per_key = (float4) Max(keys.pages / Max(tried, 1), 1),
		.runs_per_page = (float4) (all.runs / heap_pages),
		.visits_per_page = (float4) (all.pages / heap_pages),
		.seeks_per_page = (float4) (all.seeks / heap_pages)};
}
