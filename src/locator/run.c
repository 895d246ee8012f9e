/*
 * run.c
 *	  Runs of keys, and lists of them in memory: merging, cutting and dividing them.
 *
 * One rule decides how long a run gets.  Two runs of one heap page become one if fewer
 * than pages_per_lookup runs of other pages meet the gap between them.  With pages A, B
 * and C, and the default of 4:
 *
 *		keys  1 2 3 4 5 6 7 8 9
 *		page  A A B A A C C C C		gives  A: 1-5,  B: 3,  C: 6-9
 *
 * So a table in key order has a run for each page, one in no order has a run for each
 * row, and in both a key lies in only a few runs.
 *
 * A run of one row names it, and loses that name by merging.  So where keys are costly to read from
 * the heap, only runs with the same key are merged.
 *
 * Then the ends are cut to the few bytes that tell them from their neighbors.  Every
 * change here only makes runs cover more, so none can lose a row.
 */
#include "postgres.h"

#include "condition/span_search.h"
#include "locator/run.h"

/* The bytes of ends are allocated this many at a time. */
#define BYTES_PER_CHUNK 8000

/* If the first byte in which two ends differ is closer than this, one more byte is kept. */
#define CUT_PRECISION 16

/* The ends of the runs that come into a leaf from before it may take about so many of its bytes. */
#define MOST_ENTERING_BYTES 2000

static inline int
compare_runs(const ZmRun *a, const ZmRun *b)
{
	int order =
		zm_normkey_compare(a->first, a->first_len, b->first, b->first_len);

	return order != 0 ? order : (a->block > b->block) - (a->block < b->block);
}

#define ST_SORT sort_runs
#define ST_ELEMENT_TYPE ZmRun
#define ST_COMPARE(a, b) compare_runs(a, b)
#define ST_SCOPE static
#define ST_DEFINE
#include "lib/sort_template.h"

/* The fence just after all the rows whose keys start with these bytes. */
ZmFence
zm_fence_after(const ZmNormKey *start)
{
	ZmFence fence = {.key = *start};

	fence.infinite = !zm_step_beyond(&fence.key);
	return fence;
}

/* Appends a run whose ends will last as long as the list. */
void
zm_runs_add(ZmRuns *runs, ZmRun run)
{
	if (unlikely(runs->count == runs->room))
	{
		runs->room = Max(2 * runs->room, 256);
		runs->items = runs->items != NULL
						  ? repalloc(runs->items, sizeof(ZmRun) * runs->room)
						  : palloc(sizeof(ZmRun) * runs->room);
	}
	runs->items[runs->count++] = run;
}

static inline const uint8 *
keep_bytes(ZmRuns *runs, const uint8 *bytes, int len)
{
	uint8 *copy;

	if (unlikely(runs->nspare <= (Size) len))
	{
		runs->spare = palloc(BYTES_PER_CHUNK);
		runs->nspare = BYTES_PER_CHUNK;
	}
	copy = memcpy(runs->spare, bytes, len);
	runs->spare += len;
	runs->nspare -= len;
	return copy;
}

/* Appends a run, with copies of its ends. */
void
zm_runs_add_copy(ZmRuns *runs, ZmRun run)
{
	bool one_end = run.first == run.last && run.first_len == run.last_len;

	run.first = keep_bytes(runs, run.first, run.first_len);
	run.last = one_end ? run.first : keep_bytes(runs, run.last, run.last_len);
	zm_runs_add(runs, run);
}

/* Sorts by first key and block.  The first "nsorted" runs are in order already. */
void
zm_runs_sort(ZmRuns *runs, int nsorted)
{
	int nrest = runs->count - nsorted;
	ZmRun *rest;

	sort_runs(runs->items + nsorted, nrest);
	if (nsorted == 0 || nrest == 0)
		return;

	/* From the end, bisect for each one's place and move the greater ones up. */
	rest = memcpy(palloc(sizeof(ZmRun) * nrest), runs->items + nsorted,
				  sizeof(ZmRun) * nrest);
	for (; nrest > 0; nrest--)
	{
		int low = 0;

		for (int high = nsorted; low < high;)
		{
			int middle = low + (high - low) / 2;

			if (compare_runs(&runs->items[middle], &rest[nrest - 1]) <= 0)
				low = middle + 1;
			else
				high = middle;
		}
		memmove(runs->items + low + nrest, runs->items + low,
				sizeof(ZmRun) * (nsorted - low));
		runs->items[low + nrest - 1] = rest[nrest - 1];
		nsorted = low;
	}
	pfree(rest);
}

/* Makes a run cover a later one of the same page too. */
static void
absorb(ZmRun *into, const ZmRun *run)
{
	if (into->row != run->row)
		into->row = InvalidOffsetNumber;
	if (zm_run_ends_compare(run, into) <= 0)
		return;
	into->last = run->last;
	into->last_len = run->last_len;
	into->whole = run->whole;
	into->fresh = (into->fresh & ZM_FRESH_FIRST) | (run->fresh & ZM_FRESH_LAST);
}

/* Is a run to become part of an earlier one of its page?  So many runs of other pages lie between. */
static inline bool
joins(const ZmLocator *locator, const ZmRun *earlier, const ZmRun *run,
	  int between)
{
	if (locator->naming != ZM_NAMES_EVERY)
		return between <=
				   zm_others_allowed(locator->pages_per_lookup, run->block) ||
			   zm_run_reaches(earlier, run->first, run->first_len);
	return compare_runs(earlier, run) == 0 ||
		   ((earlier->row == InvalidOffsetNumber || earlier->row == run->row) &&
			zm_run_reaches(earlier, run->first, run->first_len));
}

/*
 * Applies the rule in one pass.  The runs that meet the gap after an earlier run are
 * those that end later than it does, so we need only remember the few that end last.
 */
static void
merge_runs(ZmRuns *runs, const ZmLocator *locator)
{
	int pages_per_lookup = locator->pages_per_lookup;
	ZmRun *
		latest[ZM_MAX_PAGES_PER_LOOKUP + 1]; /* by their ends, the last first */
	int nlatest = 0;
	int kept = 0;

	Assert(pages_per_lookup >= 1 &&
		   pages_per_lookup <= ZM_MAX_PAGES_PER_LOOKUP);
	for (int i = 0; i < runs->count; i++)
	{
		const ZmRun *run = &runs->items[i];
		ZmRun *moved;
		int at = 0;

		/* No fence could part two runs that start at the same place. */
		if (kept > 0 && runs->items[kept - 1].block == run->block &&
			compare_runs(&runs->items[kept - 1], run) == 0 &&
			zm_run_ends_compare(run, &runs->items[kept - 1]) <= 0)
		{
			absorb(&runs->items[kept - 1], run);
			continue;
		}
		while (at < nlatest && latest[at]->block != run->block)
			at++;
		if (at < nlatest && joins(locator, latest[at], run, at))
			absorb(moved = latest[at], run);
		else
		{
			moved = &runs->items[kept++];
			*moved = *run;
			at = nlatest;
			nlatest = Min(nlatest + 1, pages_per_lookup);
		}

		/* Move it to its place in "latest".  That is usually the front, so try there first. */
		if (at > 0 && zm_run_ends_compare(moved, latest[0]) >= 0)
		{
			for (; at > 0; at--)
				latest[at] = latest[at - 1];
		}
		for (; at > 0 && zm_run_ends_compare(moved, latest[at - 1]) >= 0; at--)
			latest[at] = latest[at - 1];
		latest[at] = moved;
	}
	runs->count = kept;
}

static inline int
common_bytes(const uint8 *a, int a_len, const uint8 *b, int b_len)
{
	int same = 0;

	while (same < a_len && same < b_len && a[same] == b[same])
		same++;
	return same;
}

/* How many bytes of an end to keep, so that cutting takes it only a little towards another. */
static int
bytes_to_tell(const uint8 *end, int len, const uint8 *other, int other_len)
{
	int same = common_bytes(end, len, other, other_len);

	if (same == len || same == other_len)
		return same + 2;
	return same + 1 + (abs(end[same] - other[same]) < CUT_PRECISION);
}

/* The length to cut one end of the i'th run to.  It keeps the list in order. */
static int
cut_length(const ZmRuns *runs, int i, const uint8 *end, int len)
{
	int needed = 0;

	for (int n = Max(i - 1, 0); n <= Min(i + 1, runs->count - 1); n++)
	{
		const ZmRun *other = &runs->items[n];
		int for_first = bytes_to_tell(end, len, other->first, other->first_len);
		int for_last = bytes_to_tell(end, len, other->last, other->last_len);

		/* Skip the comparison of the end with itself, which always asks for more than "len". */
		if (n != i || for_first <= len)
			needed = Max(needed, for_first);
		if (n != i || for_last <= len)
			needed = Max(needed, for_last);
	}
	return needed > 0 ? Min(needed, len) : len;
}

/* The same for its last end, which must also stay short of the first run that it does not reach. */
static int
cut_last_length(const ZmRuns *runs, int i)
{
	const ZmRun *run = &runs->items[i];
	int needed = cut_length(runs, i, run->last, run->last_len);
	int low = i + 1;

	/* Mostly that is the very next. */
	for (int high = runs->count, middle = low; low < high;
		 middle = low + (high - low) / 2)
	{
		if (zm_run_reaches(run, runs->items[middle].first,
						   runs->items[middle].first_len))
			low = middle + 1;
		else
			high = middle;
	}
	if (low > i + 1 && low < runs->count)
		needed = Max(needed, bytes_to_tell(run->last, run->last_len,
										   runs->items[low].first,
										   runs->items[low].first_len));
	return Min(needed, run->last_len);
}

static void
cut_ends(ZmRuns *runs)
{
	for (int i = 0; i < runs->count; i++)
	{
		ZmRun *run = &runs->items[i];
		int first_len = run->first_len;
		int last_len = run->last_len;

		if (run->fresh & ZM_FRESH_FIRST)
			first_len = cut_length(runs, i, run->first, first_len);
		if (run->first == run->last && run->first_len == last_len)
			last_len = first_len;
		else if (run->fresh & ZM_FRESH_LAST)
			last_len = cut_last_length(runs, i);
		run->whole &= last_len == run->last_len;
		run->first_len = (uint8) first_len;
		run->last_len = (uint8) last_len;
	}
}

/* Merges a sorted list's runs where the rule allows, and cuts their fresh ends. */
void
zm_runs_tidy(ZmRuns *runs, const ZmLocator *locator)
{
	merge_runs(runs, locator);
	cut_ends(runs);
}

/* Can the run stand for a row that is not before the fence? */
static bool
reaches_fence(const ZmRun *run, const ZmFence *fence)
{
	if (run->whole)
		return zm_fence_compare(run->last, run->last_len, run->block, fence) >=
			   0;
	return zm_run_reaches(run, fence->key.bytes, fence->key.len);
}

/* Can the run stand for a row from one fence up to the other? */
bool
zm_run_is_between(const ZmRun *run, const ZmFence *low, const ZmFence *high)
{
	return reaches_fence(run, low) && zm_run_starts_before(run, high);
}

/*
 * The runs of a sorted list that stand for rows from one fence up to another, clipped to
 * those.  They may point into the list and into the fences.  No last end gets longer.
 */
ZmRuns
zm_runs_between(const ZmRuns *runs, const ZmFence *low, const ZmFence *high)
{
	ZmRuns between = {0};
	bool clipped = false;

	Assert(!low->infinite);
	for (int i = 0; i < runs->count; i++)
	{
		ZmRun run = runs->items[i];

		if (!zm_run_is_between(&run, low, high))
			continue;
		if (zm_prefix_compare(run.first, run.first_len, low->key.bytes,
							  low->key.len) < 0)
		{
			run.first = low->key.bytes;
			run.first_len = low->key.len;
			run.fresh &= ~ZM_FRESH_FIRST;
			clipped = true;
		}
		if (!high->infinite &&
			zm_prefix_compare(run.last, run.last_len, high->key.bytes,
							  high->key.len) > 0)
		{
			run.last = high->key.bytes;
			run.last_len = Min(high->key.len, run.last_len);
			run.whole = false;
			run.fresh &= ~ZM_FRESH_LAST;
		}
		zm_runs_add(&between, run);
	}
	if (clipped)
		zm_runs_sort(&between, 0);
	return between;
}

static inline bool
has_one_end(const ZmRun *run)
{
	return run->first_len == run->last_len &&
		   (run->first == run->last ||
			memcmp(run->first, run->last, run->first_len) == 0);
}

/*
 * The sorted runs as a leaf that starts at "low" is to store them.  No fence can divide the runs that go on from
 * before it, and a few dozen with long ends would fill any page.  If they take much room, the result is a copy
 * in which their ends are cut.  That costs page reads, but only for the keys of this leaf.
 */
ZmRuns
zm_runs_entering(const ZmRuns *runs, const ZmFence *low)
{
	ZmRuns copy = {0};
	int kept = ZM_NORMKEY_BYTES;
	int bytes = 0;
	int early;

	for (early = 0; early < runs->count; early++)
	{
		const ZmRun *run = &runs->items[early];
		int same;

		if (zm_normkey_compare(run->first, run->first_len, low->key.bytes,
							   low->key.len) > 0)
			break;
		if (has_one_end(run))
			continue;
		same =
			common_bytes(run->first, run->first_len, run->last, run->last_len);
		bytes += run->first_len + run->last_len - 2 * same;
		kept = Min(kept, same + 1);
	}
	if (bytes <= MOST_ENTERING_BYTES)
		return *runs;

	for (int i = 0; i < runs->count; i++)
	{
		ZmRun run = runs->items[i];

		if (i < early && !has_one_end(&run))
			run = (ZmRun){run.first, run.last, run.block,
						  Min(run.first_len, kept), Min(run.last_len, kept)};
		zm_runs_add(&copy, run);
	}
	zm_runs_sort(&copy, 0);
	return copy;
}

/* A fence that parts the starts of the runs before the i'th from the others. */
ZmFence
zm_runs_fence_before(const ZmRuns *runs, int i)
{
	const ZmRun *run = &runs->items[i];
	bool same_key;

	Assert(i > 0 && i < runs->count);
	same_key = zm_normkey_compare(run[-1].first, run[-1].first_len, run->first,
								  run->first_len) == 0;
	return zm_fence_at(run->first, run->first_len, same_key ? run->block : 0);
}
