/*
 * roll.c
 *	  Gives a rollup to each segment whose zones are all sealed, and that has none that holds.
 *
 * This follows sealing, and reads those segments' pages again.  A segment with no time column
 * and no category is given up after a page or two.  Its zones are flagged all the same, so that
 * it is not tried again until it changes.
 */
#include "postgres.h"

#include "catalog/index.h"
#include "commands/vacuum.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "utils/memutils.h"

#include "compat.h"
#include "heap/reader.h"
#include "maintain/maintain.h"
#include "maintain/summarize.h"
#include "rollup/partition.h"
#include "rollup/segment.h"
#include "storage/expressions.h"
#include "storage/wait.h"

/* The reading of one segment. */
typedef struct Reading
{
	ZmIndex *index;
	Relation heap;
	bool in_vacuum;
	BufferAccessStrategy strategy;
	ZmBlockRange blocks; /* that have not been asked for yet */
	uint64 rows;

	bool all_visible;
	StringInfo bytes; /* NULL if no rollup is worth storing */
} Reading;

/* A ZmRangeSource. */
static bool
next_blocks(void *arg, ZmBlockRange *range)
{
	Reading *reading = arg;

	*range = reading->blocks;
	reading->blocks.first = reading->blocks.end;
	return range->first < range->end;
}

static bool
gather_columns(const ZmSummarizer *summarizer, Page page,
			   const OffsetNumber *offsets, ZmRowValues *rows)
{
	for (int i = 0; i < summarizer->index->ncolumns; i++)
	{
		if (summarizer->attributes == NULL ||
			!zm_raw_gather(&summarizer->attributes[i], page, offsets,
						   rows->count, rows->columns[i].values,
						   rows->columns[i].nulls))
			return false;
	}
	return true;
}

/* Returns false if an expression would have VACUUM read a TOAST value. */
static bool
gather_rows(ZmSummarizer *summarizer, Buffer buffer,
			const OffsetNumber *offsets, ZmRowValues *rows)
{
	HeapTupleData tuple = {.t_tableOid = RelationGetRelid(summarizer->heap)};
	bool is_readable = true;

	for (int row = 0; row < rows->count && is_readable; row++)
	{
		Datum values[INDEX_MAX_KEYS];
		bool nulls[INDEX_MAX_KEYS];

		zm_page_tuple(BufferGetPage(buffer), BufferGetBlockNumber(buffer),
					  offsets[row], &tuple);
		ExecStoreHeapTuple(&tuple, summarizer->slot, false);
		is_readable = !(summarizer->in_vacuum && HeapTupleHasExternal(&tuple) &&
						zm_expressions_read_external(summarizer));
		if (!is_readable)
			break;
		FormIndexDatum(summarizer->info, summarizer->slot, summarizer->estate,
					   values, nulls);
		for (int i = 0; i < summarizer->index->ncolumns; i++)
		{
			rows->columns[i].values[row] = values[i];
			rows->columns[i].nulls[row] = nulls[i];
		}
	}
	ExecClearTuple(summarizer->slot);
	return is_readable;
}

/* The summarizer serves only to choose each page's tuples, and to evaluate expressions. */
static void
read_segment(void *arg)
{
	Reading *reading = arg;
	const ZmIndex *index = reading->index;
	ZmSummarizer *summarizer =
		zm_summarizer_begin(index, reading->heap, zm_index_info(index->rel),
							ZM_ROWS_ALL_VISIBLE, NULL, NULL);
	ZmPartition *partition = zm_partition_create(
		index, reading->rows,
		zm_clamp_to_length(reading->heap, reading->blocks.end) -
			reading->blocks.first);
	ZmRowValues *rows = zm_row_values_create(index);
	ZmZoneSummary segment = {.all_visible = true};
	bool is_useful = true;
	ZmStream stream;
	Buffer buffer;
	int tag;

	summarizer->in_vacuum = reading->in_vacuum;
	zm_stream_begin(&stream, reading->heap, reading->strategy, next_blocks,
					reading);
	stream.maintenance = true;
	while (is_useful && segment.all_visible &&
		   (buffer = zm_stream_next(&stream, &tag)) != InvalidBuffer)
	{
		OffsetNumber offsets[MaxHeapTuplesPerPage];

		rows->count =
			zm_summarizer_choose(summarizer, &segment, buffer, offsets);
		is_useful =
			(gather_columns(summarizer, BufferGetPage(buffer), offsets, rows) ||
			 gather_rows(summarizer, buffer, offsets, rows)) &&
			zm_partition_add(partition, rows);
		ReleaseBuffer(buffer);
		ResetPerTupleExprContext(summarizer->estate);
		if (reading->in_vacuum)
			zm_vacuum_delay_point();
	}
	zm_stream_end(&stream);
	zm_summarizer_end(summarizer);

	if (segment.all_visible && is_useful && zm_partition_finish(partition))
		reading->bytes = zm_partition_encode(partition);
	reading->all_visible = segment.all_visible;
}

/* Rolls up what it can.  The caller is the one sealer.  With a guard, an error costs one segment. */
void
zm_roll_up(ZmIndex *index, Relation heap, bool in_vacuum,
		   BufferAccessStrategy strategy, ZmGuard *guard)
{
	MemoryContext scratch = AllocSetContextCreate(
		CurrentMemoryContext, "zonemap rollup", ALLOCSET_DEFAULT_SIZES);
	ZmStoreWriter *writer = NULL;
	ZmVisibility visibility;
	ZmSegments segments;
	uint32 nsegments;

	zm_visibility_begin(&visibility, index, heap);
	segments = zm_segments_open(index, &visibility);
	nsegments = zm_segments_in_blocks(index, visibility.nblocks);
	for (uint32 segment = 0; segment < nsegments; segment++)
	{
		Reading reading = {index, heap, in_vacuum, strategy,
						   .all_visible = true};
		MemoryContext old;

		CHECK_FOR_INTERRUPTS();
		if (zm_segment_state(&segments, segment) != ZM_SEGMENT_SEALED)
			continue;
		reading.rows = segments.rows;
		reading.blocks = (ZmBlockRange){
			zm_zone_start(index, zm_segment_zone(index, segment)),
			zm_zone_start(index, zm_segment_zone(index, (uint64) segment + 1))};

		zm_wait_point("roll-before-read");
		MemoryContextReset(scratch);
		old = MemoryContextSwitchTo(scratch);
		if (reading.rows > 0 && guard != NULL)
			reading.all_visible = zm_guarded(guard, read_segment, &reading) &&
								  reading.all_visible;
		else if (reading.rows > 0)
			read_segment(&reading);
		MemoryContextSwitchTo(old);
		if (!reading.all_visible)
			continue;
		zm_wait_point("roll-after-read");

		if (writer == NULL &&
			(reading.bytes != NULL || segments.directory.first != 0))
			writer = zm_store_writer_create(index);
		if (writer != NULL)
			zm_store_replace(writer, segment, reading.bytes);
		zm_wait_point("roll-before-flags");
		zm_segment_note_rolled(&segments, segment);
	}
	zm_visibility_end(&visibility);
	MemoryContextDelete(scratch);
}
