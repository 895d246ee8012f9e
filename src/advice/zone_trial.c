/*
 * zone_trial.c
 *	  Tries a proposed zonemap's zones on a sample.
 *
 * Zones from all over the table are summarized in memory by the real kinds.  Then a value of
 * the first column from each is looked up in all the others.
 */
#include "postgres.h"

#include "utils/datum.h"

#include "advice/sample.h"
#include "storage/registry.h"

#define SAMPLE_ZONES 128

/* A value that takes more than this is not kept to look up. */
#define MAX_PROBE_BYTES BLCKSZ

/* Keeps the value in the middle of a page, which is seldom a stray. */
static void
keep_probe(const ZmSample *sample, NullableDatum *probe)
{
	const ZmType *type = &sample->index.columns[0].type;
	const ZmValues *values = &sample->row.columns[0];

	if (probe->isnull && values->count > 0 &&
		sample->reader.next >= sample->reader.count / 2 &&
		datumGetSize(values->datums[0], type->byval, type->len) <=
			MAX_PROBE_BYTES)
		*probe = (NullableDatum){
			datumCopy(values->datums[0], type->byval, type->len)};
}

/* Returns a value of the zone to look up. */
static NullableDatum
summarize_zone(ZmSample *sample, ZmZone zone, char *entry)
{
	const ZmIndex *index = &sample->index;
	NullableDatum probe = {.isnull = true};

	zm_sample_seek(sample, zm_zone_start(index, zone), index->pages_per_zone);
	while (zm_sample_next(sample))
	{
		MemoryContext old = MemoryContextSwitchTo(sample->row_context);

		zm_entry_add(zm_layout(index, 0), entry, &sample->row);
		MemoryContextSwitchTo(old);
		keep_probe(sample, &probe);
	}
	return probe;
}

/* Sets the forecast's share of the zones, and whether that is by containment. */
void
zm_try_zones(ZmSample *sample, ZmForecast *forecast)
{
	const ZmColumn *column = &sample->index.columns[0];
	const ZmLayout *layout = zm_layout(&sample->index, 0);
	ZmZone heap_zones = zm_zones_in_blocks(&sample->index, sample->nblocks);
	int nzones = (int) Min(heap_zones, SAMPLE_ZONES);
	char *entries = palloc0((Size) nzones * layout->width);
	NullableDatum probes[SAMPLE_ZONES];
	double tried = 0;
	double read = 0;

	for (int i = 0; i < nzones; i++)
		probes[i] = summarize_zone(sample, i * heap_zones / nzones,
								   entries + (Size) i * layout->width);
	for (int i = 0; i < nzones; i++)
	{
		ZmVerdict verdicts[SAMPLE_ZONES];
		ZmCond *cond;

		if (probes[i].isnull)
			continue;
		cond = zm_cond_typical(column, entries + (Size) i * layout->width);
		if (cond != NULL)
			forecast->by_containment = true;
		else
			cond = zm_cond_compare(column, BTEqualStrategyNumber,
								   column->input_type, probes[i].value);
		memset(verdicts, ZM_SOME, nzones);
		verdicts[i] = ZM_NONE;
		zm_cond_judge(cond, &(ZmBatch){ZM_ENTRIES, nzones, layout, entries},
					  verdicts);
		for (int other = 0; other < nzones; other++)
			read += verdicts[other] != ZM_NONE;
		tried += nzones - 1;
	}
	forecast->zone_share = tried > 0 ? read / tried : -1;
}

/* The size of the index's metapage, registry and zone tree, over a heap of this length. */
int64
zm_zone_tree_bytes(const ZmIndex *index, BlockNumber nblocks)
{
	uint64 entries = zm_zones_in_blocks(index, nblocks);
	int64 pages = 1 + zm_registry_pages(index->columns, index->ncolumns);
	int level = 0;

	do
	{
		int width = zm_layout(index, level++)->width;
		int fanout = Max(ZM_CONTENTS_SIZE / width, 2);

		entries = Max((entries + fanout - 1) / fanout, 1);
		pages += (int64) entries;
	} while (entries > 1);
	return pages * BLCKSZ;
}
