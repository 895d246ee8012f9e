/*
 * trial.c
 *	  Tries an operator class on a sample of a table's zones.
 *
 * The zones are summarized in memory by the real kinds.  Then a value from each
 * is looked up in all the others.
 */
#include "postgres.h"

#include "executor/tuptable.h"
#include "utils/datum.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "api/trial.h"
#include "heap/reader.h"
#include "kinds/kinds.h"
#include "maintain/maintain.h"

#define SAMPLE_ZONES 128

/* A value that takes more than this is not kept to look up. */
#define MAX_PROBE_BYTES BLCKSZ

typedef struct Sample
{
	ZmColumn column;
	ZmLayout layouts[2];
	ZmReader reader;
	BlockNumber next_block; /* for the reader; invalid once it is taken */
	TupleTableSlot *slot;
	MemoryContext scratch;
	ZmBatch batch;
	char *entries;
	NullableDatum probes[SAMPLE_ZONES];
} Sample;

/* Gives the sample the column and the layouts that a real index would have. */
static void
choose_layouts(Sample *sample, Relation heap, AttrNumber attno, Oid opclass)
{
	ZmColumn *column = &sample->column;
	Form_pg_attribute attr = TupleDescAttr(RelationGetDescr(heap), attno - 1);
	ZmChoice choice = {.pages_per_zone = ZM_DEFAULT_PAGES_PER_ZONE,
					   .rows_per_page = zm_estimate_rows_per_page(heap),
					   .spare_bytes = ZM_SPARE_BYTES};

	*column = (ZmColumn){.heap_attno = attno, .collation = attr->attcollation};
	zm_column_set_class(column, attr, opclass, CurrentMemoryContext);
	if (column->order == ZM_ORDER_COLLATED)
	{
		column->versions = palloc0(sizeof(ZmVersions));
		column->versions->collation = zm_collation_lookup(column->collation);
		column->versions->running = 1;
	}
	zm_choose_layouts(sample->layouts, column, &choice, 1);
}

static bool
next_range(void *arg, ZmBlockRange *range)
{
	Sample *sample = arg;
	BlockNumber block = sample->next_block;

	if (block == InvalidBlockNumber)
		return false;
	*range = (ZmBlockRange){.first = block,
							.end = block + ZM_DEFAULT_PAGES_PER_ZONE,
							.tag = ZM_ALL};
	sample->next_block = InvalidBlockNumber;
	return true;
}

/* Keeps the value in the middle of a page, which is seldom a stray. */
static void
keep_probe(Sample *sample, NullableDatum *probe, MemoryContext context)
{
	const ZmType *type = &sample->column.type;
	const ZmValues *values = &sample->batch.columns[0];
	MemoryContext old;
	Datum value;

	if (!probe->isnull || values->count == 0 ||
		sample->reader.next < sample->reader.count / 2)
		return;
	value = values->datums[0];
	if (datumGetSize(value, type->byval, type->len) > MAX_PROBE_BYTES)
		return;
	old = MemoryContextSwitchTo(context);
	*probe = (NullableDatum){datumCopy(value, type->byval, type->len)};
	MemoryContextSwitchTo(old);
}

static void
summarize_zone(Sample *sample, int number, BlockNumber first)
{
	const ZmLayout *layout = &sample->layouts[0];
	MemoryContext context = CurrentMemoryContext;

	sample->probes[number].isnull = true;
	sample->next_block = first;
	zm_reader_rewind(&sample->reader);
	while (zm_reader_next(&sample->reader, sample->slot))
	{
		BlockNumber block = ItemPointerGetBlockNumber(&sample->slot->tts_tid);
		bool isnull;
		Datum value =
			slot_getattr(sample->slot, sample->column.heap_attno, &isnull);

		MemoryContextSwitchTo(sample->scratch);
		zm_batch_reset(&sample->batch, 1, (ZmParts) (1 << (block - first)));
		zm_batch_append(&sample->batch, &sample->column, value, isnull);
		zm_entry_add(layout, sample->entries + (Size) number * layout->width,
					 &sample->batch);
		keep_probe(sample, &sample->probes[number], context);
		MemoryContextSwitchTo(context);
		MemoryContextReset(sample->scratch);
	}
}

/* Returns the share of the other zones that a probe cannot rule out, or -1. */
static double
share_read(const Sample *sample, int nzones)
{
	const ZmColumn *column = &sample->column;
	const ZmLayout *layout = &sample->layouts[0];
	double tried = 0;
	double read = 0;

	for (int i = 0; i < nzones; i++)
	{
		ZmVerdict verdicts[SAMPLE_ZONES];
		ZmCond *cond;

		if (sample->probes[i].isnull)
			continue;
		cond =
			zm_cond_typical(column, sample->entries + (Size) i * layout->width);
		if (cond == NULL)
			cond = zm_cond_compare(column, BTEqualStrategyNumber,
								   column->input_type, sample->probes[i].value);
		memset(verdicts, ZM_SOME, nzones);
		verdicts[i] = ZM_NONE;
		zm_cond_judge(cond, layout, sample->entries, nzones, verdicts);
		for (int other = 0; other < nzones; other++)
			read += verdicts[other] != ZM_NONE;
		tried += nzones - 1;
	}
	return tried > 0 ? read / tried : -1;
}

/* Returns the size of an index with this many leaf entries. */
static int64
index_bytes(const Sample *sample, uint64 entries)
{
	int64 pages = 1 + (sample->column.order == ZM_ORDER_COLLATED);
	int level = 0;

	do
	{
		int fanout = ZM_CONTENTS_SIZE / sample->layouts[level++ > 0].width;

		entries = Max((entries + fanout - 1) / fanout, 1);
		pages += (int64) entries;
	} while (entries > 1);
	return pages * BLCKSZ;
}

/*
 * Estimates how well an index on the column with this class would prune, and
 * its size.  The caller checks the user's rights.  Allocates in the current
 * memory context.
 */
ZmTrial
zm_try_opclass(Relation heap, AttrNumber attno, Oid opclass)
{
	Sample *sample = palloc0(sizeof(Sample));
	uint64 heap_zones = ((uint64) RelationGetNumberOfBlocks(heap) +
						 ZM_DEFAULT_PAGES_PER_ZONE - 1) /
						ZM_DEFAULT_PAGES_PER_ZONE;
	int nzones = (int) Min(heap_zones, SAMPLE_ZONES);

	choose_layouts(sample, heap, attno, opclass);
	sample->entries = palloc0((Size) nzones * sample->layouts[0].width);
	sample->scratch = AllocSetContextCreate(
		CurrentMemoryContext, "zonemap trial", ALLOCSET_DEFAULT_SIZES);
	sample->slot = MakeSingleTupleTableSlot(RelationGetDescr(heap),
											&TTSOpsBufferHeapTuple);
	zm_batch_init(&sample->batch, 1, 1);
	zm_reader_begin(&sample->reader, heap, GetActiveSnapshot(), sample->scratch,
					next_range, sample);
	zm_reader_start(&sample->reader, &zm_cond_true);

	for (int i = 0; i < nzones; i++)
		summarize_zone(sample, i,
					   (BlockNumber) (i * heap_zones / nzones) *
						   ZM_DEFAULT_PAGES_PER_ZONE);

	zm_reader_end(&sample->reader);
	ExecDropSingleTupleTableSlot(sample->slot);
	return (ZmTrial){share_read(sample, nzones),
					 index_bytes(sample, heap_zones)};
}
