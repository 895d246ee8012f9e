/*
 * locator_trial.c
 *	  Tries a proposed zonemap's locator on a sample.
 *
 * The keys of some slices of pages are merged into runs and packed, as a build would.  A
 * slice shows how neighboring pages overlap, and the other slices stand for the rest of the
 * table, which keeps a page's stray keys from joining its run.
 */
#include "postgres.h"

#include "advice/sample.h"
#include "locator/pack.h"
#include "maintain/maintain.h"
#include "storage/spread.h"

#define PROBES 32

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

/* Sets the forecast's pages a lookup, if there are rows.  Returns the leaves for each page of the table. */
double
zm_try_locator(ZmSample *sample, ZmForecast *forecast)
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
	return count_leaves(&locator, runs) / pages;
}
