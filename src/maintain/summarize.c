/*
 * summarize.c
 *	  Computes the entries of zones from their heap pages.
 *
 * The build and the sealer read the heap through here.  Unlike
 * table_index_build_scan(), this can take in the older members of a HOT chain,
 * and it reports whether each zone was all-visible when it was read.
 */
#include "postgres.h"

#include "access/detoast.h"
#include "access/heapam.h"
#include "access/sysattr.h"
#include "access/visibilitymap.h"
#include "access/xact.h"
#include "catalog/index.h"
#include "commands/progress.h"
#include "commands/vacuum.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "optimizer/optimizer.h"
#include "pgstat.h"
#include "storage/procarray.h"
#include "utils/memutils.h"

#include "compat.h"
#include "heap/reader.h"
#include "maintain/summarize.h"

/* Gathered rows are added to their entry once their detoasted values take this much. */
#define MAX_GATHERED_BYTES (1024 * 1024)

/* The stream's callback: gives the blocks of the next wanted zone. */
static bool
next_zone(void *arg, ZmBlockRange *range)
{
	ZmSummarizer *summarizer = arg;
	const ZmIndex *index = summarizer->index;

	while (summarizer->next_position < zm_layout(index, 0)->fanout)
	{
		int position = summarizer->next_position++;
		ZmZone zone = summarizer->first_zone + position;

		if (summarizer->zones[position].wanted)
		{
			*range = (ZmBlockRange){.first = zm_zone_start(index, zone),
									.end = zm_zone_start(index, zone + 1),
									.tag = position};
			return true;
		}
	}
	return false;
}

/*
 * Prepares to summarize the chosen rows, in the current memory context.  The
 * only expressions that are loaded or evaluated are those in "info".
 */
ZmSummarizer *
zm_summarizer_begin(const ZmIndex *index, Relation heap, IndexInfo *info,
					ZmRowChoice choice, Snapshot snapshot,
					BufferAccessStrategy strategy)
{
	const ZmLayout *layout = zm_layout(index, 0);
	ZmSummarizer *summarizer = palloc0(sizeof(ZmSummarizer));

	Assert(choice != ZM_ROWS_OF_SNAPSHOT || snapshot != NULL);
	summarizer->index = index;
	summarizer->heap = heap;
	summarizer->choice = choice;
	summarizer->snapshot = snapshot;
	if (choice == ZM_ROWS_NOT_DEAD || choice == ZM_ROWS_LATEST)
		summarizer->oldest_xmin = GetOldestNonRemovableTransactionId(heap);

	summarizer->zones = palloc0(sizeof(ZmZoneSummary) * layout->fanout);
	summarizer->entries = palloc(ZM_CONTENTS_SIZE);
	zm_new_rows_init(&summarizer->rows, index->ncolumns, MaxHeapTuplesPerPage);
	zm_stream_begin(&summarizer->stream, heap, strategy, next_zone, summarizer);
	summarizer->stream.maintenance = true;

	summarizer->info = info;
	summarizer->estate = CreateExecutorState();
	summarizer->slot =
		MakeSingleTupleTableSlot(RelationGetDescr(heap), &TTSOpsHeapTuple);
	GetPerTupleExprContext(summarizer->estate)->ecxt_scantuple =
		summarizer->slot;
	summarizer->predicate =
		ExecPrepareQual(info->ii_Predicate, summarizer->estate);
	pull_varattnos(
		(Node *) list_concat_copy(info->ii_Expressions, info->ii_Predicate), 1,
		&summarizer->expression_inputs);
	for (int i = 0; i < index->ncolumns; i++)
		summarizer->last_attno =
			Max(summarizer->last_attno, index->columns[i].heap_attno);

	if (info->ii_Expressions == NIL && info->ii_Predicate == NIL)
	{
		summarizer->attributes =
			palloc(sizeof(ZmRawAttribute) * index->ncolumns);
		for (int i = 0; i < index->ncolumns; i++)
			zm_raw_attribute_init(&summarizer->attributes[i],
								  RelationGetDescr(heap),
								  index->columns[i].heap_attno);
	}
	return summarizer;
}

/* Releases the pins and the executor state.  The results stay readable. */
void
zm_summarizer_end(ZmSummarizer *summarizer)
{
	zm_stream_end(&summarizer->stream);
	if (BufferIsValid(summarizer->map))
		ReleaseBuffer(summarizer->map);
	ExecDropSingleTupleTableSlot(summarizer->slot);
	FreeExecutorState(summarizer->estate);
	summarizer->info->ii_ExpressionsState = NIL;
}

/* Has a HOT update replaced the tuple, and will it stand if the build does? */
static bool
is_superseded(HeapTuple tuple, HTSV_Result status)
{
	if (!HeapTupleIsHotUpdated(tuple))
		return false;
	return status == HEAPTUPLE_RECENTLY_DEAD ||
		   (status == HEAPTUPLE_DELETE_IN_PROGRESS &&
			TransactionIdIsCurrentTransactionId(
				HeapTupleHeaderGetUpdateXid(tuple->t_data)));
}

/* Is the tuple to be summarized?  Counts it if it is live. */
static bool
is_chosen(ZmSummarizer *summarizer, HeapTuple tuple, Buffer buffer)
{
	HTSV_Result status;

	if (summarizer->choice == ZM_ROWS_OF_SNAPSHOT)
		status =
			HeapTupleSatisfiesVisibility(tuple, summarizer->snapshot, buffer)
				? HEAPTUPLE_LIVE
				: HEAPTUPLE_DEAD;
	else
		status =
			HeapTupleSatisfiesVacuum(tuple, summarizer->oldest_xmin, buffer);

	if (summarizer->choice == ZM_ROWS_LATEST && is_superseded(tuple, status))
	{
		summarizer->skipped_versions = true;
		return false;
	}
	if (status == HEAPTUPLE_LIVE || status == HEAPTUPLE_INSERT_IN_PROGRESS)
		summarizer->live_rows++;
	return status != HEAPTUPLE_DEAD;
}

/*
 * Lists the offsets of the page's tuples that are to be summarized, and returns
 * their number.  Notes in the zone if the page is not all-visible.
 */
int
zm_summarizer_choose(ZmSummarizer *summarizer, ZmZoneSummary *zone,
					 Buffer buffer, OffsetNumber *offsets)
{
	Page page = BufferGetPage(buffer);
	BlockNumber block = BufferGetBlockNumber(buffer);
	HeapTupleData tuple = {.t_tableOid = RelationGetRelid(summarizer->heap)};
	bool all_visible;
	int count;
	int kept = 0;

	/* The first look pins the map page, which may take I/O. */
	all_visible = VM_ALL_VISIBLE(summarizer->heap, block, &summarizer->map);
	LockBuffer(buffer, BUFFER_LOCK_SHARE);
	all_visible = all_visible && PageIsAllVisible(page) &&
				  VM_ALL_VISIBLE(summarizer->heap, block, &summarizer->map);
	zone->all_visible &= all_visible;

	count = zm_page_tuples(page, offsets);
	if (summarizer->choice == ZM_ROWS_ALL_VISIBLE)
		kept = zone->all_visible ? count : 0;
	else if (summarizer->choice != ZM_ROWS_OF_SNAPSHOT && all_visible)
		summarizer->live_rows += (kept = count);
	else
	{
		for (int i = 0; i < count; i++)
		{
			zm_page_tuple(page, block, offsets[i], &tuple);
			if (is_chosen(summarizer, &tuple, buffer))
				offsets[kept++] = offsets[i];
		}
	}
	LockBuffer(buffer, BUFFER_LOCK_UNLOCK);
	return kept;
}

static bool
is_external(int len, Datum value, bool isnull)
{
	return !isnull && len == -1 &&
		   VARATT_IS_EXTERNAL_ONDISK(DatumGetPointer(value));
}

/*
 * Would the index's expressions or predicate read a TOASTed value of this row?
 */
bool
zm_expressions_read_external(ZmSummarizer *summarizer)
{
	TupleTableSlot *slot = summarizer->slot;

	for (int i = -1;
		 (i = bms_next_member(summarizer->expression_inputs, i)) >= 0;)
	{
		int attno = i + FirstLowInvalidHeapAttributeNumber;
		bool isnull;
		Datum value;

		/* A whole-row reference reads them all. */
		if (attno <= 0)
			return true;
		value = slot_getattr(slot, attno, &isnull);
		if (is_external(
				TupleDescAttr(slot->tts_tupleDescriptor, attno - 1)->attlen,
				value, isnull))
			return true;
	}
	return false;
}

/*
 * Adds the row's indexed values to the gathered rows.
 *
 * VACUUM's xmin holds back no other VACUUM, so a TOAST value could be removed
 * while we read it.  The caller keeps the old summary of what is left unread.
 */
static void
add_row(ZmSummarizer *summarizer, ZmZoneSummary *zone, HeapTuple tuple)
{
	const ZmIndex *index = summarizer->index;
	TupleTableSlot *slot = summarizer->slot;
	bool avoid_toast = summarizer->in_vacuum && HeapTupleHasExternal(tuple);
	bool has_expressions = summarizer->info->ii_Expressions != NIL;
	Datum values[INDEX_MAX_KEYS];
	bool nulls[INDEX_MAX_KEYS];

	ExecStoreHeapTuple(tuple, slot, false);
	if (avoid_toast && zm_expressions_read_external(summarizer))
	{
		zone->incomplete = true;
		summarizer->keys_known = false;
		return;
	}
	if (summarizer->predicate != NULL &&
		!ExecQual(summarizer->predicate,
				  GetPerTupleExprContext(summarizer->estate)))
		return;

	if (has_expressions)
		FormIndexDatum(summarizer->info, slot, summarizer->estate, values,
					   nulls);
	else
		slot_getsomeattrs(slot, summarizer->last_attno);

	for (int i = 0; i < index->ncolumns; i++)
	{
		const ZmColumn *column = &index->columns[i];
		int attr = column->heap_attno - 1;
		Datum value = has_expressions ? values[i] : slot->tts_values[attr];
		bool isnull = has_expressions ? nulls[i] : slot->tts_isnull[attr];

		if (avoid_toast && zm_column_reads_values(column) &&
			is_external(column->type.len, value, isnull))
		{
			zone->unread |= (uint32) 1 << i;
			summarizer->keys_known &= i >= index->locator.nkeys;
			summarizer->rows.columns[i].nrows++;
		}
		else
			zm_new_rows_append(&summarizer->rows, column, value, isnull);
		nulls[i] = isnull;
	}
	if (summarizer->keys_known)
		zm_row_key(index, &summarizer->rows, nulls,
				   &summarizer->keys.normkeys[summarizer->keys.count++]);
	summarizer->indexed_rows++;
}

static bool
has_toasted_value(const Datum *values, const bool *nulls, int count)
{
	for (int i = 0; i < count; i++)
	{
		const char *value = DatumGetPointer(values[i]);

		if (!nulls[i] &&
			(VARATT_IS_EXTERNAL(value) || VARATT_IS_COMPRESSED(value)))
			return true;
	}
	return false;
}

/*
 * Does what add_row() would for all these tuples, but a column at a time and with no
 * slot.  Returns false, with some columns gathered, at a TOASTed or missing value.
 */
static bool
add_columns(ZmSummarizer *summarizer, Page page, const OffsetNumber *offsets,
			int count)
{
	const ZmIndex *index = summarizer->index;
	int nkeys = summarizer->keys_known ? index->locator.nkeys : 0;
	Datum values[MaxHeapTuplesPerPage];
	bool nulls[MaxHeapTuplesPerPage];

	for (int i = 0; nkeys > 0 && i < count; i++)
		summarizer->keys.normkeys[i].len = 0;
	for (int i = 0; i < index->ncolumns; i++)
	{
		const ZmColumn *column = &index->columns[i];

		if (!zm_raw_gather(&summarizer->attributes[i], page, offsets, count,
						   values, nulls) ||
			(column->type.len == -1 && has_toasted_value(values, nulls, count)))
			return false;
		zm_new_rows_append_many(&summarizer->rows, column, values, nulls,
								count);
		if (i < nkeys)
			zm_normkeys_add_column(summarizer->keys.normkeys, column, values,
								   nulls, count);
	}
	summarizer->keys.count = nkeys > 0 ? count : 0;
	summarizer->indexed_rows += count;
	return true;
}

static void
start_rows(ZmSummarizer *summarizer, BlockNumber block)
{
	zm_new_rows_reset(&summarizer->rows, summarizer->index->ncolumns,
					  zm_part_of_block(summarizer->index, block));
}

static void
flush_rows(ZmSummarizer *summarizer, int position, BlockNumber block)
{
	zm_entry_add(zm_layout(summarizer->index, 0),
				 summarizer->zones[position].entry, &summarizer->rows);
	start_rows(summarizer, block);
	ResetPerTupleExprContext(summarizer->estate);
	CHECK_FOR_INTERRUPTS();
}

/* Adds the tuples one by one, and flushes them as often as their values need. */
static void
add_rows(ZmSummarizer *summarizer, int position, Buffer buffer,
		 const OffsetNumber *offsets, int count)
{
	BlockNumber block = BufferGetBlockNumber(buffer);
	HeapTupleData tuple = {.t_tableOid = RelationGetRelid(summarizer->heap)};
	MemoryContext context = GetPerTupleMemoryContext(summarizer->estate);

	start_rows(summarizer, block);
	for (int i = 0; i < count; i++)
	{
		zm_page_tuple(BufferGetPage(buffer), block, offsets[i], &tuple);
		add_row(summarizer, &summarizer->zones[position], &tuple);
		if (i == count - 1 || context->mem_allocated > MAX_GATHERED_BYTES)
			flush_rows(summarizer, position, block);
	}
	ExecClearTuple(summarizer->slot);
}

/*
 * Adds a heap page's rows to the entry at this position.  The pin keeps the
 * chosen tuples in place after the page is unlocked.
 */
static void
add_page(ZmSummarizer *summarizer, int position, Buffer buffer)
{
	ZmZoneSummary *zone = &summarizer->zones[position];
	BlockNumber block = BufferGetBlockNumber(buffer);
	OffsetNumber offsets[MaxHeapTuplesPerPage];
	int count = zm_summarizer_choose(summarizer, zone, buffer, offsets);
	MemoryContext old =
		MemoryContextSwitchTo(GetPerTupleMemoryContext(summarizer->estate));

	summarizer->keys.count = 0;
	summarizer->keys_known =
		summarizer->key_taker.take != NULL &&
		(summarizer->key_taker.wants == NULL ||
		 summarizer->key_taker.wants(
			 summarizer->key_taker.arg, block,
			 PageGetExactFreeSpace(BufferGetPage(buffer)))) &&
		(zone->all_visible || summarizer->choice != ZM_ROWS_ALL_VISIBLE);
	start_rows(summarizer, block);
	if (count > 0 && summarizer->attributes != NULL &&
		add_columns(summarizer, BufferGetPage(buffer), offsets, count))
		flush_rows(summarizer, position, block);
	else
		add_rows(summarizer, position, buffer, offsets, count);
	MemoryContextSwitchTo(old);
	if (summarizer->keys_known)
		summarizer->key_taker.take(summarizer->key_taker.arg, block,
								   &summarizer->keys);
}

/*
 * Summarizes the wanted zones of the leaf that starts at first_zone.  Pages
 * that the heap gains during the call may or may not be read.
 */
void
zm_summarize(ZmSummarizer *summarizer, ZmZone first_zone)
{
	const ZmLayout *layout = zm_layout(summarizer->index, 0);
	int position;

	memset(summarizer->entries, 0, ZM_CONTENTS_SIZE);
	for (position = 0; position < layout->fanout; position++)
		summarizer->zones[position] = (ZmZoneSummary){
			.wanted = summarizer->zones[position].wanted,
			.all_visible = true,
			.entry = summarizer->entries + (Size) position * layout->width};

	summarizer->first_zone = first_zone;
	summarizer->next_position = 0;
	zm_stream_reset(&summarizer->stream);
	for (;;)
	{
		Buffer buffer = zm_stream_next(&summarizer->stream, &position);

		if (!BufferIsValid(buffer))
			break;
		add_page(summarizer, position, buffer);
		if (summarizer->report_progress)
			pgstat_progress_update_param(PROGRESS_SCAN_BLOCKS_DONE,
										 BufferGetBlockNumber(buffer) + 1);
		ReleaseBuffer(buffer);
		if (summarizer->in_vacuum)
			zm_vacuum_delay_point();
	}
}
