/*
 * sample.c
 *	  Reads some of a table's pages as a proposed zonemap would see them.
 *
 * This evaluates the proposal's expressions, which must come from zm_index_info().
 */
#include "postgres.h"

#include "access/tupconvert.h"
#include "catalog/index.h"
#include "executor/executor.h"
#include "utils/snapmgr.h"

#include "advice/sample.h"
#include "batch/vector.h"
#include "compat.h"
#include "kinds/kinds.h"
#include "maintain/maintain.h"
#include "storage/spread.h"

/* Gives the sample the columns and the layouts that a real index would have. */
static void
choose_layouts(ZmSample *sample, const ZmProposal *proposal)
{
	ZmIndex *index = &sample->index;
	ZmChoice choices[INDEX_MAX_KEYS];

	index->ncolumns = proposal->info->ii_NumIndexAttrs;
	index->columns = palloc(sizeof(ZmColumn) * index->ncolumns);
	index->pages_per_zone = ZM_DEFAULT_PAGES_PER_ZONE;
	index->partial = proposal->info->ii_Predicate != NIL;
	index->keeps_stripes =
		!index->partial &&
		index->ncolumns > proposal->info->ii_NumIndexKeyAttrs;
	for (int i = 0; i < index->ncolumns; i++)
		index->columns[i] = zm_proposed_column(proposal, i);
	if (proposal->info->ii_Unique ||
		zm_usually_locates(proposal->info->ii_NumIndexKeyAttrs,
						   index->columns[0].input_type,
						   index->columns[0].hash != NULL))
		index->locator.nkeys = zm_count_key_columns(
			index->columns, proposal->info->ii_NumIndexKeyAttrs);

	for (int i = 0; i < index->locator.nkeys; i++)
		index->columns[i].is_located = true;

	for (int i = 0; i < index->ncolumns; i++)
		choices[i] = (ZmChoice){.pages_per_zone = ZM_DEFAULT_PAGES_PER_ZONE,
								.rows_per_page = sample->rows_per_page,
								.spare_bytes = ZM_SPARE_BYTES / index->ncolumns,
								.partial = index->partial,
								.is_located = i == 0 && zm_has_locator(index)};
	zm_choose_layouts(index->layouts, index->columns, choices, index->ncolumns,
					  index->keeps_stripes);
}

static bool
next_range(void *arg, ZmBlockRange *range)
{
	ZmSample *sample = arg;

	*range = sample->wanted;
	sample->wanted.first = sample->wanted.end;
	return range->first < range->end;
}

/* Starts on a heap, which is the proposal's table or a partition of it. */
ZmSample *
zm_sample_begin(const ZmProposal *proposal, Relation heap)
{
	ZmSample *sample = palloc0(sizeof(ZmSample));
	TupleDesc columns = RelationGetDescr(proposal->table);

	sample->heap = heap;
	sample->nblocks = RelationGetNumberOfBlocks(heap);
	sample->rows_per_page = zm_estimate_rows_per_page(heap);
	choose_layouts(sample, proposal);

	sample->info =
		memcpy(palloc(sizeof(IndexInfo)), proposal->info, sizeof(IndexInfo));
	sample->estate = CreateExecutorState();
	sample->row_context = GetPerTupleMemoryContext(sample->estate);
	sample->predicate =
		ExecPrepareQual(sample->info->ii_Predicate, sample->estate);
	sample->slot =
		ExecAllocTableSlot(&sample->estate->es_tupleTable,
						   RelationGetDescr(heap), &TTSOpsBufferHeapTuple);
	sample->map = zm_map_by_name(RelationGetDescr(heap), columns);
	GetPerTupleExprContext(sample->estate)->ecxt_scantuple = ExecAllocTableSlot(
		&sample->estate->es_tupleTable, columns, &TTSOpsVirtual);
	zm_new_rows_init(&sample->row, sample->index.ncolumns, 1);
	zm_reader_begin(&sample->reader, heap, GetActiveSnapshot(),
					sample->row_context, next_range, sample);
	zm_reader_start(&sample->reader, &zm_cond_true);
	return sample;
}

/* Makes the rows of these pages the next. */
void
zm_sample_seek(ZmSample *sample, BlockNumber first, uint32 pages)
{
	sample->wanted = (ZmBlockRange){
		.first = first, .end = first + pages, .tag.verdict = ZM_ALL};
	zm_reader_rewind(&sample->reader);
}

/* The same for one of the slices.  Returns its pages. */
uint32
zm_sample_seek_slice(ZmSample *sample, int number)
{
	uint64 all =
		((uint64) sample->nblocks + ZM_SLICE_PAGES - 1) / ZM_SLICE_PAGES;
	BlockNumber first =
		(BlockNumber) zm_spread(number, zm_sample_slices(sample), all) *
		ZM_SLICE_PAGES;
	uint32 pages = Min(ZM_SLICE_PAGES, sample->nblocks - first);

	zm_sample_seek(sample, first, pages);
	return pages;
}

/* Moves to the next row that the index would have.  False at the end of the pages. */
bool
zm_sample_next(ZmSample *sample)
{
	ExprContext *context = GetPerTupleExprContext(sample->estate);
	const ZmIndex *index = &sample->index;
	MemoryContext old;

	do
	{
		ResetExprContext(context);
		if (!zm_reader_next(&sample->reader, sample->slot))
			return false;
		execute_attr_map_slot(sample->map, sample->slot,
							  context->ecxt_scantuple);
	} while (!ExecQual(sample->predicate, context));

	old = MemoryContextSwitchTo(sample->row_context);
	sample->block = ItemPointerGetBlockNumber(&sample->slot->tts_tid);
	FormIndexDatum(sample->info, context->ecxt_scantuple, sample->estate,
				   sample->values, sample->nulls);
	zm_make_words(index->columns, index->ncolumns, sample->values);
	zm_new_rows_reset(&sample->row, index->ncolumns,
					  zm_part_of_block(index, sample->block));
	for (int i = 0; i < index->ncolumns; i++)
		zm_new_rows_append(&sample->row, &index->columns[i], sample->values[i],
						   sample->nulls[i]);
	MemoryContextSwitchTo(old);
	return true;
}

/* Releases the sample's pins.  Its index can still be looked at. */
void
zm_sample_end(ZmSample *sample)
{
	zm_reader_end(&sample->reader);
	ExecResetTupleTable(sample->estate->es_tupleTable, false);
	FreeExecutorState(sample->estate);
}
