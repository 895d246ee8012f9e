/*
 * locator_trial.c
 *	  Tries a proposed zonemap's locator on a sample.
 *
 * The keys of some slices of pages are merged into runs and packed, as a build would.  A
 * slice shows how neighboring pages overlap, and the other slices stand for the rest of the
 * table, which keeps a page's stray keys from joining its run.
 */
#include "postgres.h"

#include <math.h>

#include "advice/sample.h"
#include "locator/pack.h"
#include "maintain/maintain.h"
#include "storage/spread.h"

#define PROBES 32

/*
 * Rough times, with everything cached: of a query that finds nothing, of counting a row from either
 * index, and of fetching a heap page and sifting it.  Only a zonemap has to do the last.
 */
#define QUERY_NS 20000
#define ROW_NS 30
#define PAGE_NS 400

/* A query may take this much longer without counting as slower. */
#define ALLOWED_NS 150000

/* The pages that the runs name for the key of one of the rows, in a table "scale" times the sample's other slices. */
static double
pages_for_key(const ZmRuns *rows, int row, const ZmRuns *runs, double scale)
{
	const ZmRun *key = &rows->items[row];
	double pages = 0;

	for (const ZmRun *run = runs->items; run < runs->items + runs->count; run++)
	{
		if (zm_prefix_compare(run->first, run->first_len, key->first,
							  key->first_len) > 0)
			break;
		pages += zm_run_reaches(run, key->first, key->first_len);
	}

	/* A key that is in other slices is also in the pages that we have not read. */
	for (int step = -1; step <= 1; step += 2)
	{
		for (int i = row + step; i >= 0 && i < rows->count; i += step)
		{
			const ZmRun *other = &rows->items[i];

			if (zm_normkey_compare(other->first, other->first_len, key->first,
								   key->first_len) != 0)
				break;
			if (other->block != other[-step].block &&
				other->block / ZM_SLICE_PAGES != key->block / ZM_SLICE_PAGES)
				pages += scale - 1;
		}
	}
	return pages;
}

/* The leaves that the runs fill. */
static double
count_leaves(const ZmLocator *locator, ZmRuns runs)
{
	static const ZmFence low = {0};
	static const ZmFence high = {.infinite = true};
	double leaves = 0;

	while (runs.count > 0)
	{
		ZmLocatorContents contents;
		int count =
			zm_leaf_pack(&contents, locator, &runs, &low, &high, ZM_LEAF_FILL);

		leaves += (double) contents.header.tail_end / ZM_LEAF_FILL;
		runs.items += count;
		runs.count -= count;
	}
	return leaves;
}

/* Notes a key with so many rows on so many pages, if it is the worst so far. */
static void
note_key(ZmForecast *forecast, double rows, double pages)
{
	double btree = QUERY_NS + rows * ROW_NS;

	forecast->most_rows = Max(forecast->most_rows, rows);
	forecast->slowdown =
		Max(forecast->slowdown, (btree + pages * PAGE_NS - ALLOWED_NS) / btree);
}

/*
 * Finds the keys that are worst to read, among sorted rows.  All the table's members together are
 * "scale" times the sample.  The forecast must have its pages a lookup.
 */
static void
find_worst_keys(const ZmRuns *rows, double scale, ZmForecast *forecast)
{
	const ZmRun *end = rows->items + rows->count;
	const ZmRun *next;
	double pages_of_all = 0;

	for (const ZmRun *key = rows->items; key < end; key = next)
	{
		double count;
		double pages = 1;
		double factor = 1;

		for (next = key + 1;
			 next < end && zm_normkey_compare(next->first, next->first_len,
											  key->first, key->first_len) == 0;
			 next++)
			pages += next->block != next[-1].block;
		count = (double) (next - key);
		pages_of_all += pages;

		/*
		 * A key that is met far apart is in the unread pages too.  Among thousands of keys, chance
		 * puts some in the sample too often, so three standard deviations are taken off.
		 */
		if (next[-1].block - key->block > ZM_SLICE_PAGES)
			factor += (scale - 1) * Max(1 - 3 / sqrt(pages), 0);
		note_key(forecast, count * factor, pages * factor);
		forecast->keys_are_cut |=
			key->first_len == ZM_NORMKEY_BYTES &&
			pages > ZM_MUCH_SLOWER * ZM_DEFAULT_PAGES_PER_LOOKUP;
	}

	/* In a large table no one key is met that often, but the typical one is still known. */
	note_key(forecast, forecast->pages * rows->count / pages_of_all,
			 forecast->pages);
}

/*
 * Sets the forecast's pages a lookup and its worst keys, if there are rows.  "all_pages" are those
 * of all the table's members.  Returns the leaves for each page of the table.
 */
double
zm_try_locator(ZmSample *sample, double all_pages, ZmForecast *forecast)
{
	ZmLocator locator = {.pages_per_lookup = ZM_DEFAULT_PAGES_PER_LOOKUP,
						 .naming = zm_naming_for(sample->index.columns,
												 sample->index.locator.nkeys)};
	ZmRuns rows = {0};
	ZmRuns runs;
	uint32 pages = 0;
	double scale;

	for (int i = 0; i < zm_sample_slices(sample); i++)
	{
		pages += zm_sample_seek_slice(sample, i);
		while (zm_sample_next(sample))
		{
			MemoryContext old = MemoryContextSwitchTo(sample->row_context);
			ZmNormKey key;

			zm_row_key(&sample->index, &sample->row, sample->nulls, &key);
			MemoryContextSwitchTo(old);
			/* Any number will do for the row that differs from its neighbors'. */
			zm_runs_add_copy(
				&rows,
				zm_run_of_key(key.bytes, key.len, sample->block,
							  (OffsetNumber) (rows.count % PG_INT8_MAX + 1)));
		}
	}
	if (rows.count == 0)
		return 0;

	zm_runs_sort(&rows, 0);
	runs = (ZmRuns){.items = palloc(sizeof(ZmRun) * rows.count),
					.count = rows.count};
	memcpy(runs.items, rows.items, sizeof(ZmRun) * rows.count);
	zm_runs_tidy(&runs, &locator);

	scale = pages < sample->nblocks
				? (double) (sample->nblocks - ZM_SLICE_PAGES) /
					  (pages - ZM_SLICE_PAGES)
				: 1;
	forecast->pages = 0;
	for (int i = 0; i < PROBES; i++)
		forecast->pages +=
			pages_for_key(&rows, (int) zm_spread(i, PROBES, rows.count), &runs,
						  scale) /
			PROBES;
	find_worst_keys(&rows, all_pages / pages, forecast);
	return count_leaves(&locator, runs) / pages;
}
