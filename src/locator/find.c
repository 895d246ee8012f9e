/*
 * find.c
 *	  Finds the heap pages that the locator names for some keys, or estimates how many.
 *
 * A search goes from leaf to leaf by their fences, holding no page in between, so it does
 * not mind what is split or joined meanwhile.  It may then meet a run twice, and several
 * runs may name one page, so the blocks are sorted and made distinct at the end.
 *
 * A search that skips decodes one group of runs at a time.  It then goes to the next key that it can
 * want, which may be in the same leaf or many leaves on.
 */
#include "postgres.h"

#include <math.h>

#include "miscadmin.h"

#include "locator/find.h"
#include "locator/key_locks.h"
#include "storage/wait.h"

/* An estimate decodes twice so many of a span's runs in a leaf, and takes the rest to be like the second lot. */
#define SAMPLED_RUNS 48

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

/* May the part of a run that lies in a span have a key that a search which skips wants? */
static bool
is_wanted(const ZmSkipping *skipping, const ZmRun *run, const ZmKeySpan *span)
{
	bool starts_before =
		zm_normkey_compare(run->first, run->first_len, span->first.bytes,
						   span->first.len) < 0;

	return zm_wants_any(skipping,
						starts_before ? span->first.bytes : run->first,
						starts_before ? span->first.len : run->first_len,
						run->last, run->last_len);
}

/* The same as add_blocks(), but for the runs that "skipping" rules out, unless that is NULL. */
static pg_attribute_always_inline int
add_wanted_blocks(ZmBlocks *blocks, const ZmLocatorPage *leaf,
				  const ZmKeySpan *span, const ZmSkipping *skipping, int most)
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
			run->block > MaxBlockNumber ||
			(skipping != NULL && !is_wanted(skipping, run, span)))
			continue;
		*last =
			(ZmNamed){run->block, is_repeat ? InvalidOffsetNumber : run->row};
		if (blocks->count == blocks->room && !make_room(blocks, most))
			return -1;
		blocks->items[blocks->count++] = *last;
	}
	return count;
}

/* Adds the blocks of a leaf's runs that meet a span.  Returns how many runs, or -1. */
static int
add_blocks(ZmBlocks *blocks, const ZmLocatorPage *leaf, const ZmKeySpan *span,
		   int most)
{
	return add_wanted_blocks(blocks, leaf, span, NULL, most);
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

/* A buffer lock holds off interrupts, and many spans can lie in one leaf, so let go of it if need be. */
static void
heed_interrupts(ZmLocatorPage *leaf)
{
	if (unlikely(INTERRUPTS_PENDING_CONDITION()) && leaf->contents != NULL)
		zm_locator_unlock(leaf);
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
 * Goes through the leaves of the spans, and locks their keys if the search must.  Returns false
 * once it has gathered more than "most" blocks or, if it gathers none, read more leaves than that.
 */
static bool
walk_spans(const ZmIndex *index, const ZmKeySpans *spans, bool gathers,
		   int most, ZmBlocks *blocks)
{
	bool locks = zm_takes_key_locks(index);
	ZmLocatorPage leaf = {0};
	bool fits = true;

	*blocks = (ZmBlocks){0};
	for (int i = 0; i < spans->count && fits; i++)
	{
		const ZmKeySpan *span = &spans->items[i];
		ZmFence place = start_of(span);

		heed_interrupts(&leaf);
		do
		{
			move_to(&leaf, index, &place, blocks);
			if (locks)
				zm_lock_keys(&leaf, span);
			fits = gathers ? add_blocks(blocks, &leaf, span, most) >= 0
						   : blocks->leaves <= most;
			place = zm_high_fence(leaf.contents);
		} while (fits && passes_fence(span, &place));
	}
	if (leaf.contents != NULL)
		zm_locator_unlock(&leaf);
	return fits;
}

/*
 * Sets "blocks" to the heap pages that may have rows with keys in the spans.  Gives up
 * and returns false once it finds that they are more than "most".
 */
bool
zm_locator_find(const ZmIndex *index, const ZmKeySpans *spans, int most,
				ZmBlocks *blocks)
{
	bool fits = walk_spans(index, spans, true, most, blocks);

	make_distinct(blocks);
	return fits && blocks->count <= most;
}

/* Moves a walk on to a key that it may want, within an outer span.  Returns false if there is none. */
static bool
find_wanted(ZmSkipWalk *walk)
{
	const ZmKeySpans *outer = &walk->skipping->outer;
	ZmFence *place = &walk->place;

	for (; walk->span < outer->count && !place->infinite; walk->span++)
	{
		const ZmKeySpan *span = &outer->items[walk->span];
		ZmFence wanted = start_of(span);

		if (zm_fence_precedes(place, &wanted))
			*place = wanted;
		wanted = (ZmFence){.key = place->key};
		wanted.infinite = !zm_skip_to_wanted(walk->skipping, &wanted.key);
		if (zm_fence_precedes(place, &wanted))
			*place = wanted;
		if (passes_fence(span, place))
			return true;
	}
	return false;
}

/* Gathers blocks from the walk's place up to the next group of runs, or returns false if they are too many. */
static bool
gather_group(ZmSkipWalk *walk, const ZmLocatorPage *leaf, int most,
			 ZmBlocks *blocks)
{
	ZmKeySpan span = {walk->place.key,
					  walk->skipping->outer.items[walk->span].last};
	ZmFence end;
	int nruns;

	if (zm_leaf_group_near(leaf, &walk->place, 1, &end) &&
		zm_start_compare(&end.key, &span.last, true) > 0)
		span.last = end.key;
	nruns = add_wanted_blocks(blocks, leaf, &span, walk->skipping, most);
	if (nruns < 0)
		return false;
	walk->steps += 1 + nruns / ZM_RUNS_PER_STEP;
	end = zm_fence_after(&span.last);
	walk->place = zm_high_fence(leaf->contents);
	if (zm_fence_precedes(&end, &walk->place))
		walk->place = end;
	return true;
}

/*
 * Adds the heap pages that may have rows with the keys that a walk wants.  Returns false once
 * it has taken more than "most_steps" in all, or has more than "most" blocks.  It can
 * then be called again to go on.  "blocks" is zeroed before the first call.
 */
bool
zm_locator_skip(const ZmIndex *index, ZmSkipWalk *walk, double most_steps,
				int most, ZmBlocks *blocks)
{
	static const ZmKeySpan everything = {0};
	ZmLocatorPage leaf = {0};
	bool fits = true;

	while (fits && find_wanted(walk) && (fits = walk->steps < most_steps))
	{
		int leaves_before = blocks->leaves;

		heed_interrupts(&leaf);
		move_to(&leaf, index, &walk->place, blocks);

		/* A new value of the skipped columns could come anywhere in the leaf. */
		if (zm_takes_key_locks(index))
			zm_lock_keys(&leaf, &everything);
		fits = gather_group(walk, &leaf, most, blocks);
		walk->steps += blocks->leaves - leaves_before;
	}
	if (leaf.contents != NULL)
		zm_locator_unlock(&leaf);
	make_distinct(blocks);
	return fits && blocks->count <= most;
}

/* Takes only the predicate locks of that search.  Returns false if they need over "most" leaves. */
bool
zm_locator_lock_spans(const ZmIndex *index, const ZmKeySpans *spans, int most)
{
	ZmBlocks none;

	return walk_spans(index, spans, false, most, &none);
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
	ZmKeySpan span = {*key, *key};
	ZmFence start = start_of(&span);
	ZmFence high = zm_high_fence(leaf->contents);

	if (!zm_page_holds(leaf, &start) || passes_fence(&span, &high))
		return false;
	blocks->count = 0;
	(void) add_blocks(blocks, leaf, &span, INT_MAX);
	if (blocks->count > 1)
		make_distinct(blocks);
	return true;
}

/* What some blocks come to. */
static ZmLocatorEstimate
tally(ZmBlocks *blocks, int runs)
{
	ZmLocatorEstimate sum = {.runs = runs, .leaves = 1};

	make_distinct(blocks);
	sum.pages = blocks->count;
	for (int i = 0; i < blocks->count; i++)
	{
		sum.seeks +=
			i == 0 || blocks->items[i].block != blocks->items[i - 1].block + 1;
		sum.named += blocks->items[i].row != InvalidOffsetNumber;
	}
	return sum;
}

static void
add_estimate(ZmLocatorEstimate *sum, ZmLocatorEstimate more, double weight)
{
	sum->pages += weight * more.pages;
	sum->seeks += weight * Max(more.seeks, 0);
	sum->named += weight * Max(more.named, 0);
	sum->runs += weight * more.runs;
	sum->leaves += weight * more.leaves;
}

/* Adds what a leaf has in a span, as if there were "weight" such leaves. */
static void
count_in_leaf(ZmLocatorEstimate *estimate, const ZmLocatorPage *leaf,
			  const ZmKeySpan *span, double weight, bool samples)
{
	ZmBlocks blocks = {0};
	ZmLocatorEstimate first_lot = {0};
	int first_lot_end = 0;
	int runs = 0;
	const ZmRun *run;
	ZmLeafScan scan;

	zm_leaf_scan_start(&scan, leaf, &span->first, &span->last);
	while ((run = zm_leaf_next(&scan)) != NULL)
	{
		if (blocks.count == blocks.room)
			(void) make_room(&blocks, INT_MAX);
		blocks.items[blocks.count++] = (ZmNamed){run->block, run->row};
		if (++runs == SAMPLED_RUNS && samples)
		{
			first_lot = tally(&blocks, runs);
			first_lot_end = scan.at;
		}
		else if (runs == 2 * SAMPLED_RUNS && samples && scan.at > first_lot_end)
		{
			ZmLocatorEstimate second_lot = tally(&blocks, runs);
			double bytes = scan.at - first_lot_end;

			add_estimate(&second_lot, first_lot, -1);
			add_estimate(estimate, second_lot,
						 weight * zm_leaf_leap(&scan) / bytes);
		}
	}
	add_estimate(estimate, tally(&blocks, runs), weight);
	if (blocks.items != NULL)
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
	count_in_leaf(estimate, &leaf, span, weight, true);
	place = zm_high_fence(leaf.contents);
	zm_locator_unlock(&leaf);
	if (!passes_fence(span, &place))
		return;

	memset(end.key.bytes + end.key.len, 0xFF, ZM_NORMKEY_BYTES - end.key.len);
	end.key.len = ZM_NORMKEY_BYTES;
	zm_locator_descend(&leaf, index, &end, 0, 0, &last);
	count_in_leaf(estimate, &leaf, span, weight, true);
	zm_locator_unlock(&leaf);

	/* Take the inner pages in between to be as full as those on the first way down. */
	for (int level = Min(first.top, last.top); level > 0; level--)
		apart = apart * first.count[level] + last.chosen[level] -
				first.chosen[level];
	if (apart <= 1)
		return;
	zm_locator_descend(&leaf, index, &place, 0, 0, NULL);
	count_in_leaf(estimate, &leaf, span, weight * (apart - 1), true);
	zm_locator_unlock(&leaf);
}

/* Reads at most a dozen leaves.  A page that several leaves name counts for each. */
ZmLocatorEstimate
zm_locator_estimate(const ZmIndex *index, const ZmKeySpans *spans)
{
	int samples = Min(spans->count, ZM_ESTIMATED_SPANS);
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
		place = zm_high_fence(leaf.contents);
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
		count_in_leaf(&all, &leaf, &everything, leaves / MEASURED_RUNS, false);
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
