/*
 * build_runs.c
 *	  The locator's part of a build: sorting the keys of the pages, and loading them.
 *
 * Sorting a run for every row is always right, but on a table in key order it would be
 * most of the build, only for the loader to merge them into one for each page.  So we
 * look for a chain: pages that each have most of their keys above those of the last link,
 * and below most of the next page's.  Those keys go to the sort as one run, and the strays
 * one by one.  Links never overlap, so a chain adds at most one page to any lookup.
 *
 * Two rows can have one key only where the sorted runs overlap, or a run of one key has several rows.
 * For an index that enforces a key we note those pages, and only they are read again to look for duplicates.
 *
 * An item of the sort is a bytea: the run's first key, its block with the most significant
 * byte first, its last key unless that is the same, its row, and the length of the first.
 */
#include "postgres.h"

#include "catalog/pg_operator.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "pgstat.h"

#include "compat.h"
#include "locator/load.h"
#include "maintain/build_progress.h"
#include "maintain/build_runs.h"
#include "storage/wait.h"

/* Fewer keys than this can lie in order by chance. */
#define MIN_LINK_KEYS 8

/* After so many pages that would be links but for lying below the chain, start another. */
#define PAGES_BEFORE_RESTART 8

struct ZmRunSorter
{
	Tuplesortstate *sort;
	int64 nruns; /* that it has been given */
	bool shows_repeats;
	int chains_left;
	ZmNormKey chain_end;
	int pages_below; /* in a row */
	bool
		was_in_order; /* the last page had most of its keys below the next one's */

	/* The page that waits to be compared with the next. */
	BlockNumber block;
	int count;
	ZmNormKey keys[MaxHeapTuplesPerPage]; /* sorted */
	OffsetNumber roots[MaxHeapTuplesPerPage];
};

/* A sort of runs.  "coordinate" is NULL unless the build is parallel. */
Tuplesortstate *
zm_run_sort_begin(int memory_kb, SortCoordinate coordinate)
{
	return tuplesort_begin_datum(BYTEAOID, ByteaLessOperator, InvalidOid, false,
								 memory_kb, coordinate, TUPLESORT_NONE);
}

/*
 * Feeds a sort with the runs of pages that come in ascending order.  "shows_repeats" must be true if
 * zm_load_sorted_runs() will be asked for them.
 */
ZmRunSorter *
zm_run_sorter_create(const ZmIndex *index, Tuplesortstate *sort,
					 bool shows_repeats)
{
	ZmRunSorter *sorter = palloc0(sizeof(ZmRunSorter));

	sorter->sort = sort;
	sorter->shows_repeats = shows_repeats;
	sorter->chains_left = index->locator.naming == ZM_NAMES_EVERY
							  ? 0
							  : index->locator.pages_per_lookup / 2;
	return sorter;
}

static void
put_run(ZmRunSorter *sorter, const ZmNormKey *first, const ZmNormKey *last,
		OffsetNumber row)
{
	union
	{
		bytea header;
		char bytes[VARHDRSZ + 2 * ZM_NORMKEY_BYTES + sizeof(BlockNumber) +
				   sizeof(OffsetNumber) + 1];
		int32 force_align;
	} item;
	uint32 block = pg_hton32(sorter->block);
	char *end = item.bytes + VARHDRSZ;

	end = (char *) memcpy(end, first->bytes, first->len) + first->len;
	end = (char *) memcpy(end, &block, sizeof(block)) + sizeof(block);
	if (last != first)
		end = (char *) memcpy(end, last->bytes, last->len) + last->len;
	end = (char *) memcpy(end, &row, sizeof(row)) + sizeof(row);
	*end++ = (char) first->len;
	SET_VARSIZE(item.bytes, end - item.bytes);
	tuplesort_putdatum(sorter->sort, PointerGetDatum(item.bytes), false);
	sorter->nruns++;
}

static int
compare_normkeys(const ZmNormKey *a, const ZmNormKey *b)
{
	return zm_normkey_compare(a->bytes, a->len, b->bytes, b->len);
}

static void
put_singly(ZmRunSorter *sorter, int first, int end)
{
	for (int next; first < end; first = next)
	{
		OffsetNumber row = sorter->roots[first];

		for (next = first + 1;
			 next < end &&
			 compare_normkeys(&sorter->keys[first], &sorter->keys[next]) == 0;
			 next++)
			row = sorter->roots[next] == row ? row : InvalidOffsetNumber;
		put_run(sorter, &sorter->keys[first], &sorter->keys[first], row);
	}
}

static bool
is_enough_for_link(const ZmRunSorter *sorter, int count)
{
	return sorter->chains_left > 0 && count >= MIN_LINK_KEYS &&
		   count > sorter->count / 2;
}

/* A link hides a key that it has twice.  So give that a run as well, which the loader merges away. */
static void
put_first_repeat(ZmRunSorter *sorter, int first, int end)
{
	for (int i = first + 1; i < end; i++)
	{
		if (compare_normkeys(&sorter->keys[i - 1], &sorter->keys[i]) == 0)
		{
			put_run(sorter, &sorter->keys[i], &sorter->keys[i],
					InvalidOffsetNumber);
			return;
		}
	}
}

/* Puts the waiting page in the sort.  A link may take its keys up to the ceiling. */
static void
put_page(ZmRunSorter *sorter, const ZmNormKey *ceiling)
{
	int first = 0;
	int end = sorter->count;
	bool follows_order = sorter->was_in_order;

	while (end > 0 && compare_normkeys(&sorter->keys[end - 1], ceiling) > 0)
		end--;
	while (first < end &&
		   compare_normkeys(&sorter->keys[first], &sorter->chain_end) < 0)
		first++;

	/* Among random pages one now and then looks in order, and its link would span half of all the keys. */
	sorter->was_in_order = is_enough_for_link(sorter, end);
	if (follows_order && is_enough_for_link(sorter, end - first))
	{
		put_singly(sorter, 0, first);
		put_run(sorter, &sorter->keys[first], &sorter->keys[end - 1],
				InvalidOffsetNumber);
		if (sorter->shows_repeats)
			put_first_repeat(sorter, first, end);
		put_singly(sorter, end, sorter->count);
		sorter->chain_end = sorter->keys[end - 1];
		sorter->pages_below = 0;
		return;
	}

	/* Under retention the table wraps around: its newest rows are in front. */
	put_singly(sorter, 0, sorter->count);
	sorter->pages_below = sorter->was_in_order ? sorter->pages_below + 1 : 0;
	if (sorter->pages_below >= PAGES_BEFORE_RESTART && sorter->chains_left > 1)
	{
		sorter->chains_left--;
		sorter->chain_end.len = 0;
	}
}

/* A ZmKeyTaker. */
void
zm_run_sorter_take_page(void *arg, BlockNumber block, ZmPageKeys *keys)
{
	ZmRunSorter *sorter = arg;
	ZmSortedKeys sorted = zm_page_keys_sort(keys);

	if (sorted.count == 0)
		return;
	put_page(sorter, (const ZmNormKey *) sorted.items[sorted.count / 4]);
	sorter->block = block;
	sorter->count = sorted.count;
	for (int i = 0; i < sorted.count; i++)
	{
		const ZmNormKey *key = (const ZmNormKey *) sorted.items[i];

		memcpy(&sorter->keys[i], key, offsetof(ZmNormKey, bytes) + key->len);
		sorter->roots[i] = keys->roots[key - keys->normkeys];
	}
}

/* Puts the last page in the sort.  Returns how many runs this sorter has put there in all. */
int64
zm_run_sorter_finish(ZmRunSorter *sorter)
{
	int64 nruns;

	put_singly(sorter, 0, sorter->count);
	nruns = sorter->nruns;
	pfree(sorter);
	return nruns;
}

/* Of the runs so far, the one that ends last. */
typedef struct Furthest
{
	ZmNormKey last; /* empty at first */
	BlockNumber block;
} Furthest;

static void
note_page(ZmRepeats *repeats, BlockNumber block)
{
	repeats->stretches = bms_add_member(repeats->stretches,
										(int) (block / repeats->stretch_pages));
}

/*
 * Notes the pages of the next run and of the furthest, if they may share a key.  That misses no run which
 * overlaps another: it starts inside the furthest, or else is the furthest when the next starts inside it.
 */
static void
note_repeats(ZmRepeats *repeats, const ZmRun *run, Furthest *furthest)
{
	const ZmNormKey *last = &furthest->last;
	bool overlaps =
		last->len > 0 && zm_normkey_compare(run->first, run->first_len,
											last->bytes, last->len) <= 0;

	if (overlaps)
		note_page(repeats, furthest->block);
	if (overlaps ||
		(run->first == run->last && run->row == InvalidOffsetNumber))
		note_page(repeats, run->block);
	if (overlaps && zm_normkey_compare(run->last, run->last_len, last->bytes,
									   last->len) <= 0)
		return;
	memcpy(furthest->last.bytes, run->last, run->last_len);
	furthest->last.len = run->last_len;
	furthest->block = run->block;
}

/* Fills the index's empty locator from a sort that has all the runs, and ends the sort.  "repeats" may be NULL. */
void
zm_load_sorted_runs(const ZmIndex *index, Tuplesortstate *sort, int64 nruns,
					ZmRepeats *repeats)
{
	ZmLoader *loader = zm_loader_begin(index);
	Furthest furthest = {0};
	int64 loaded = 0;
	Datum item;
	bool isnull;

	tuplesort_performsort(sort);
	zm_wait_point("build-after-sort");
	zm_progress_enter(ZM_PHASE_LOAD, 0, nruns);
	while (zm_tuplesort_getdatum(sort, &item, &isnull))
	{
		const uint8 *bytes = (const uint8 *) VARDATA_ANY(DatumGetPointer(item));
		int len = (int) VARSIZE_ANY_EXHDR(DatumGetPointer(item)) - 1;
		ZmRun run = zm_run_of_key(bytes, bytes[len], 0, InvalidOffsetNumber);
		int last_at = run.first_len + (int) sizeof(BlockNumber);

		CHECK_FOR_INTERRUPTS();
		memcpy(&run.block, bytes + run.first_len, sizeof(BlockNumber));
		run.block = pg_ntoh32(run.block);
		len -= (int) sizeof(OffsetNumber);
		memcpy(&run.row, bytes + len, sizeof(OffsetNumber));
		if (len > last_at)
		{
			run.last = bytes + last_at;
			run.last_len = (uint8) (len - last_at);
		}
		if (repeats != NULL)
			note_repeats(repeats, &run, &furthest);
		zm_loader_add(loader, run);
		pgstat_progress_update_param(PROGRESS_CREATEIDX_TUPLES_DONE, ++loaded);
		if (ZM_TUPLESORT_COPIES_DATUMS)
			pfree(DatumGetPointer(item));
	}
	zm_loader_end(loader);
	tuplesort_end(sort);
	zm_wait_point("build-after-load");
}
