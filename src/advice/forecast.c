/*
 * forecast.c
 *	  Foretells a proposed zonemap's size and the pages of a lookup, without building it.
 *
 * Each structure is tried on a sample of the table's largest member, which is taken to be like
 * the others.
 */
#include "postgres.h"

#include <math.h>

#include "access/table.h"
#include "storage/bufmgr.h"
#include "utils/memutils.h"

#include "advice/sample.h"
#include "maintain/maintain.h"
#include "rollup/partition.h"
#include "stripe/draft.h"

/* Returns the rollup of the pages that were sought, or NULL if they would get none. */
static ZmPartition *
roll_up(ZmSample *sample, uint32 pages)
{
	const ZmIndex *index = &sample->index;
	ZmPartition *partition = zm_partition_create(index, pages);

	partition->most_rows = (int) sample->rows_per_page;

	while (zm_sample_next(sample))
	{
		if (!zm_partition_add_row(partition, sample->values, sample->nulls,
								  sample->row_context))
			return NULL;
	}
	return zm_partition_finish(partition) ? partition : NULL;
}

/* Sets the forecast's categories.  Returns the shelves for each page of the table. */
static double
try_rollups(ZmSample *sample, ZmForecast *forecast)
{
	int splits[INDEX_MAX_KEYS] = {0};
	double bytes = 0;
	double pages = 0;

	for (int i = 0; i < zm_sample_slices(sample); i++)
	{
		uint32 length = zm_sample_seek_slice(sample, i);
		ZmPartition *partition = roll_up(sample, length);

		pages += length;
		if (partition == NULL)
			continue;
		bytes += zm_partition_encode(partition)->len;
		for (int c = 0; c < sample->index.ncolumns; c++)
			splits[c] += (int) (partition->split >> c & 1);
	}
	for (int c = 0; c < sample->index.ncolumns; c++)
		forecast->categories |=
			(uint32) (2 * splits[c] > zm_sample_slices(sample)) << c;
	return bytes / BLCKSZ / Max(pages, 1);
}

/* Returns the shelves that stripes would take for each page of the table. */
static double
try_stripes(ZmSample *sample)
{
	double bytes = 0;
	double pages = 0;

	for (int i = 0; i < zm_sample_slices(sample); i++)
	{
		/* All the rows go in as one page, since only their bytes matter. */
		ZmDraft *draft = zm_draft_create(&sample->index, 1);

		pages += zm_sample_seek_slice(sample, i);
		while (zm_sample_next(sample))
		{
			ZmVector vectors[INDEX_MAX_KEYS];

			for (int c = 0; c < sample->index.ncolumns; c++)
				vectors[c] = zm_vector_of_datums(&sample->values[c],
												 &sample->nulls[c], 1);
			zm_draft_add(draft, vectors, 1, 0);
		}
		zm_draft_end_page(draft);
		bytes += (double) zm_draft_encode(draft);
	}
	return bytes / ZM_SHELF_ROOM / Max(pages, 1);
}

/* A structure has its pages for each of the table's, and one that leads to them. */
static int64
structure_bytes(double per_page, BlockNumber nblocks)
{
	return (int64) (1 + Max(ceil(per_page * nblocks), 1)) * BLCKSZ;
}

static ZmForecast
try_member(const ZmProposal *proposal, Relation heap,
		   const BlockNumber *lengths, int nmembers)
{
	ZmSample *sample = zm_sample_begin(proposal, heap);
	const ZmIndex *index = &sample->index;
	ZmForecast forecast = {.pages = -1, .has_locator = zm_has_locator(index)};
	double all_pages = 0;
	double leaves = 0;
	double shelves = 0;

	for (int i = 0; i < nmembers; i++)
		all_pages += lengths[i];
	if (forecast.has_locator)
		leaves = zm_try_locator(sample, all_pages, &forecast);
	zm_try_zones(sample, &forecast);
	if (!index->partial && index->columns[0].hash == NULL &&
		zm_can_roll_up(index->columns, index->ncolumns))
		shelves = try_rollups(sample, &forecast);
	if (index->keeps_stripes)
		shelves += try_stripes(sample);
	zm_sample_end(sample);

	forecast.share = forecast.zone_share;
	if (forecast.pages > 0)
		forecast.share =
			Min(forecast.share,
				Max(forecast.pages - ZM_DEFAULT_PAGES_PER_LOOKUP, 0) /
					sample->nblocks);
	else if (forecast.zone_share >= 0)
		forecast.pages =
			Min(index->pages_per_zone + forecast.zone_share * sample->nblocks,
				sample->nblocks);

	for (int i = 0; i < nmembers; i++)
		forecast.bytes +=
			zm_zone_tree_bytes(index, lengths[i]) +
			(forecast.has_locator ? structure_bytes(leaves, lengths[i]) : 0) +
			(shelves > 0 ? structure_bytes(shelves, lengths[i]) : 0);
	return forecast;
}

/* "members" are the heaps that hold the table's rows, and are locked. */
ZmForecast
zm_forecast(const ZmProposal *proposal, List *members)
{
	ZmForecast forecast = {.zone_share = -1, .pages = -1, .share = -1};
	MemoryContext scratch;
	MemoryContext old;
	BlockNumber *lengths;
	Relation heap;
	int largest = 0;

	if (members == NIL)
		return forecast;
	scratch = AllocSetContextCreate(CurrentMemoryContext, "zonemap forecast",
									ALLOCSET_DEFAULT_SIZES);
	old = MemoryContextSwitchTo(scratch);
	lengths = palloc(sizeof(BlockNumber) * list_length(members));
	for (int i = 0; i < list_length(members); i++)
	{
		heap = table_open(list_nth_oid(members, i), NoLock);
		zm_check_table_am(heap);
		lengths[i] = RelationGetNumberOfBlocks(heap);
		if (lengths[i] > lengths[largest])
			largest = i;
		table_close(heap, NoLock);
	}

	heap = table_open(list_nth_oid(members, largest), NoLock);
	forecast = try_member(proposal, heap, lengths, list_length(members));
	table_close(heap, NoLock);
	MemoryContextSwitchTo(old);
	MemoryContextDelete(scratch);
	return forecast;
}

ZmForecast
zm_forecast_of(const ZmDefinition *definition, List *members)
{
	ZmProposal proposal = zm_propose(definition);

	return zm_forecast(&proposal, members);
}
