/*
 * summarize.c
 *	  Computes the entries of zones from their heap pages.
 *
 * The build and the sealer read the heap through here.  Unlike
 * table_index_build_scan(), this can take in the older members of a HOT chain,
 * and it reports whether each zone was all-visible when it was read.
 *
 * The same reading serves the builder of rollups and stripes, which may want the
 * pages of other zones too.  A page that the old stripe still has is taken from there.
 */
#include "postgres.h"

#include "access/detoast.h"
#include "access/heapam.h"
#include "access/sysattr.h"
#include "access/visibilitymap.h"
#include "access/xact.h"
#include "catalog/index.h"
#include "commands/vacuum.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "optimizer/optimizer.h"
#include "storage/procarray.h"
#include "utils/memutils.h"

#include "compat.h"
#include "heap/deform.h"
#include "heap/reader.h"
#include "maintain/summarize.h"

/* Gathered rows are added to their entry once their detoasted values take this much. */
#define MAX_GATHERED_BYTES (1024 * 1024)

/* One column of a page's rows. */
typedef struct ZmPageValues
{
	Datum values[MaxHeapTuplesPerPage];
	bool nulls[MaxHeapTuplesPerPage];
} ZmPageValues;

static ZmZoneSummary *
zone_of(const ZmSummarizer *summarizer, BlockNumber block)
{
	return &summarizer->zones[zm_zone_of_block(summarizer->index, block) -
							  summarizer->first_zone];
}

static bool
is_needed(ZmSummarizer *summarizer, BlockNumber block)
{
	const ZmZoneSummary *zone = zone_of(summarizer, block);

	return zone->wanted || (zone->has_rows && summarizer->builder != NULL &&
							zm_builder_wants_page(summarizer->builder, block,
												  &summarizer->map));
}

static bool
is_stored(ZmSummarizer *summarizer, BlockNumber block)
{
	return summarizer->builder != NULL &&
		   zm_builder_has_page(summarizer->builder, block,
							   zone_of(summarizer, block)->wanted);
}

/* The stream's callback: gives the next page that must come from the heap. */
static bool
next_page(void *arg, ZmBlockRange *range)
{
	ZmSummarizer *summarizer = arg;
	BlockNumber block;

	while ((block = zm_range_next(&summarizer->to_ask)) != InvalidBlockNumber)
	{
		*range = (ZmBlockRange){block, block + 1};
		if (!is_stored(summarizer, block) && is_needed(summarizer, block))
			return true;
	}
	*range = (ZmBlockRange){0};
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
	summarizer->values = palloc(sizeof(ZmPageValues) * index->ncolumns);
	zm_new_rows_init(&summarizer->rows, index->ncolumns, MaxHeapTuplesPerPage);
	zm_stream_begin(&summarizer->stream, heap, strategy, next_page, summarizer);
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
 * their number.  Says whether the page is all-visible.
 */
static int
choose_tuples(ZmSummarizer *summarizer, Buffer buffer, OffsetNumber *offsets,
			  bool *is_all_visible)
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
	*is_all_visible = all_visible;

	count = zm_page_tuples(page, offsets);
	if (summarizer->choice == ZM_ROWS_ALL_VISIBLE)
		kept = all_visible ? count : 0;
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
	if (summarizer->choice != ZM_ROWS_ALL_VISIBLE &&
		summarizer->key_taker.take != NULL)
		heap_get_root_tuples(page, summarizer->roots);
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
static bool
expressions_read_external(ZmSummarizer *summarizer)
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

/* Puts the indexed values of the row in the slot after those gathered.  Returns false to leave it out. */
static bool
gather_row(ZmSummarizer *summarizer, bool skips_expressions)
{
	const ZmIndex *index = summarizer->index;
	TupleTableSlot *slot = summarizer->slot;
	bool evaluates =
		summarizer->info->ii_Expressions != NIL && !skips_expressions;
	Datum values[INDEX_MAX_KEYS];
	bool nulls[INDEX_MAX_KEYS];

	if (summarizer->predicate != NULL &&
		(skips_expressions ||
		 !ExecQual(summarizer->predicate,
				   GetPerTupleExprContext(summarizer->estate))))
		return false;
	if (evaluates)
	{
		FormIndexDatum(summarizer->info, slot, summarizer->estate, values,
					   nulls);
		zm_make_words(index->columns, index->ncolumns, values);
	}
	else
		slot_getsomeattrs(slot, summarizer->last_attno);

	for (int i = 0; i < index->ncolumns; i++)
	{
		int attr = index->columns[i].heap_attno - 1;
		ZmPageValues *into = &summarizer->values[i];

		if (!evaluates)
		{
			values[i] = attr >= 0 ? slot->tts_values[attr] : 0;
			nulls[i] = attr < 0 || slot->tts_isnull[attr];
			summarizer->lacking |= (uint32) (attr < 0) << i;
		}
		into->values[summarizer->nvalues] = values[i];
		into->nulls[summarizer->nvalues] = nulls[i];
	}
	summarizer->nvalues++;
	return true;
}

/*
 * Gathers a row, and readies it for its zone's entry.
 *
 * VACUUM's xmin holds back no other VACUUM, so a TOAST value could be removed
 * while we read it.  The caller keeps the old summary of what is left unread.
 */
static void
add_row(ZmSummarizer *summarizer, ZmZoneSummary *zone, HeapTuple tuple)
{
	const ZmIndex *index = summarizer->index;
	bool avoid_toast = summarizer->in_vacuum && HeapTupleHasExternal(tuple);
	bool is_unreadable;
	bool nulls[INDEX_MAX_KEYS];

	ExecStoreHeapTuple(tuple, summarizer->slot, false);
	is_unreadable = avoid_toast && expressions_read_external(summarizer);
	zone->incomplete |= is_unreadable;
	summarizer->keys_known &= !is_unreadable;
	if (!gather_row(summarizer, is_unreadable) || is_unreadable ||
		!zone->wanted)
		return;

	for (int i = 0; i < index->ncolumns; i++)
	{
		const ZmColumn *column = &index->columns[i];
		Datum value = summarizer->values[i].values[summarizer->nvalues - 1];

		nulls[i] = summarizer->values[i].nulls[summarizer->nvalues - 1];
		if (avoid_toast && zm_column_reads_values(column) &&
			is_external(column->type.len, value, nulls[i]))
		{
			zone->unread |= (uint32) 1 << i;
			summarizer->keys_known &= i >= index->locator.nkeys;
			summarizer->rows.columns[i].nrows++;
		}
		else
			zm_new_rows_append(&summarizer->rows, column, value, nulls[i]);
	}
	if (summarizer->keys_known)
	{
		summarizer->keys.roots[summarizer->keys.count] =
			summarizer->roots[tuple->t_self.ip_posid - 1];
		zm_row_key(index, &summarizer->rows, nulls,
				   &summarizer->keys.normkeys[summarizer->keys.count++]);
	}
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

/* Gathers these tuples a column at a time, with no slot.  Returns false at a TOASTed or missing value. */
static bool
gather_columns(ZmSummarizer *summarizer, Page page, const OffsetNumber *offsets,
			   int count)
{
	ZmTuples tuples;

	if (summarizer->attributes == NULL)
		return false;
	zm_tuples_init(&tuples, page, offsets, count);
	for (int i = 0; i < summarizer->index->ncolumns; i++)
	{
		ZmPageValues *into = &summarizer->values[i];

		if (!zm_tuples_gather(&tuples, &summarizer->attributes[i], into->values,
							  into->nulls) ||
			(summarizer->attributes[i].len == -1 &&
			 has_toasted_value(into->values, into->nulls, count)))
			return false;
	}
	summarizer->nvalues = count;
	return true;
}

/* Readies a whole page's gathered rows for their zone's entry, as add_row() does for one. */
static void
add_columns(ZmSummarizer *summarizer, int count)
{
	const ZmIndex *index = summarizer->index;
	int nkeys = summarizer->keys_known ? index->locator.nkeys : 0;

	for (int i = 0; nkeys > 0 && i < count; i++)
		summarizer->keys.normkeys[i].len = 0;
	for (int i = 0; i < index->ncolumns; i++)
	{
		const ZmPageValues *from = &summarizer->values[i];

		zm_new_rows_append_many(&summarizer->rows, &index->columns[i],
								from->values, from->nulls, count);
		if (i < nkeys)
			zm_normkeys_add_column(summarizer->keys.normkeys,
								   &index->columns[i], from->values,
								   from->nulls, count);
	}
	summarizer->keys.count = nkeys > 0 ? count : 0;
	summarizer->indexed_rows += count;
}

/* Adds the rows that are ready to their zone's entry, and gives those gathered to the builder. */
static void
flush_rows(ZmSummarizer *summarizer, BlockNumber block, const char *page)
{
	const ZmIndex *index = summarizer->index;
	ZmVector vectors[INDEX_MAX_KEYS];

	if (summarizer->rows.columns[0].nrows > 0)
		zm_entry_add(zm_layout(index, 0), zone_of(summarizer, block)->entry,
					 &summarizer->rows);
	if (summarizer->builder != NULL && summarizer->nvalues > 0)
	{
		for (int i = 0; i < index->ncolumns; i++)
		{
			vectors[i] = zm_vector_of_datums(summarizer->values[i].values,
											 summarizer->values[i].nulls,
											 summarizer->nvalues);
			vectors[i].page = page;
		}
		zm_builder_add(summarizer->builder, vectors, summarizer->nvalues,
					   summarizer->lacking);
	}
	summarizer->nvalues = 0;
	summarizer->lacking = 0;
	zm_new_rows_reset(&summarizer->rows, index->ncolumns,
					  zm_part_of_block(index, block));
	ResetPerTupleExprContext(summarizer->estate);
	CHECK_FOR_INTERRUPTS();
}

/* Adds the tuples one by one, and flushes them as often as their values need. */
static void
add_rows(ZmSummarizer *summarizer, Buffer buffer, const OffsetNumber *offsets,
		 int count)
{
	BlockNumber block = BufferGetBlockNumber(buffer);
	HeapTupleData tuple = {.t_tableOid = RelationGetRelid(summarizer->heap)};
	MemoryContext context = GetPerTupleMemoryContext(summarizer->estate);

	for (int i = 0; i < count; i++)
	{
		zm_page_tuple(BufferGetPage(buffer), block, offsets[i], &tuple);
		add_row(summarizer, zone_of(summarizer, block), &tuple);
		if (i == count - 1 || context->mem_allocated > MAX_GATHERED_BYTES)
			flush_rows(summarizer, block, NULL);
	}
	ExecClearTuple(summarizer->slot);
}

/* Returns the memory context to go back to. */
static MemoryContext
start_page(ZmSummarizer *summarizer, BlockNumber block, bool all_visible,
		   Size free_space)
{
	ZmZoneSummary *zone = zone_of(summarizer, block);
	const ZmKeyTaker *taker = &summarizer->key_taker;

	zone->all_visible &= all_visible;
	summarizer->indexed_rows = summarizer->keys.count = 0;
	summarizer->keys_known =
		zone->wanted && taker->take != NULL &&
		(taker->wants == NULL || taker->wants(taker->arg, block, free_space)) &&
		(zone->all_visible || summarizer->choice != ZM_ROWS_ALL_VISIBLE);
	zm_new_rows_reset(&summarizer->rows, summarizer->index->ncolumns,
					  zm_part_of_block(summarizer->index, block));
	if (summarizer->builder != NULL)
		zm_builder_start_page(summarizer->builder, block, all_visible);
	return MemoryContextSwitchTo(GetPerTupleMemoryContext(summarizer->estate));
}

static void
end_page(ZmSummarizer *summarizer, BlockNumber block, MemoryContext old)
{
	MemoryContextSwitchTo(old);
	if (summarizer->builder != NULL)
		zm_builder_end_page(summarizer->builder);
	if (summarizer->keys_known)
		summarizer->key_taker.take(summarizer->key_taker.arg, block,
								   &summarizer->keys);
	if (summarizer->progress != NULL)
		zm_progress_count_page(summarizer->progress, block,
							   summarizer->indexed_rows);
}

/* Adds a heap page's rows.  The pin keeps the chosen tuples in place after the page is unlocked. */
static void
add_heap_page(ZmSummarizer *summarizer, Buffer buffer)
{
	BlockNumber block = BufferGetBlockNumber(buffer);
	Page page = BufferGetPage(buffer);
	OffsetNumber offsets[MaxHeapTuplesPerPage];
	bool all_visible;
	int count = choose_tuples(summarizer, buffer, offsets, &all_visible);
	MemoryContext old =
		start_page(summarizer, block, all_visible, PageGetExactFreeSpace(page));

	if (count > 0 && gather_columns(summarizer, page, offsets, count))
	{
		if (zone_of(summarizer, block)->wanted)
			add_columns(summarizer, count);
		for (int i = 0; i < summarizer->keys.count; i++)
			summarizer->keys.roots[i] = summarizer->roots[offsets[i] - 1];
		flush_rows(summarizer, block, page);
	}
	else
		add_rows(summarizer, buffer, offsets, count);
	end_page(summarizer, block, old);
}

/* Adds the rows that the old stripe has of a page.  Its free space is known only if it is empty. */
static void
add_stored_page(ZmSummarizer *summarizer, BlockNumber block)
{
	ZmVector vectors[INDEX_MAX_KEYS];
	int count = zm_builder_stored_rows(summarizer->builder, block,
									   &summarizer->map, vectors);
	MemoryContext old =
		start_page(summarizer, block, count >= 0, count == 0 ? BLCKSZ : 0);

	if (count > 0)
		zm_builder_add(summarizer->builder, vectors, count, 0);
	if (count > 0 && zone_of(summarizer, block)->wanted)
	{
		for (int i = 0; i < summarizer->index->ncolumns; i++)
		{
			for (int row = 0; row < count; row++)
			{
				NullableDatum value = zm_vector_value(&vectors[i], row);

				summarizer->values[i].values[row] = value.value;
				summarizer->values[i].nulls[row] = value.isnull;
			}
		}
		add_columns(summarizer, count);
		memset(summarizer->keys.roots, 0, sizeof(summarizer->keys.roots));
		flush_rows(summarizer, block, NULL);
	}
	end_page(summarizer, block, old);
}

/* Adds the stored pages that come before a block, so that all are added in order. */
static void
add_stored_pages(ZmSummarizer *summarizer, BlockNumber end)
{
	for (BlockNumber block = summarizer->next_block;
		 summarizer->builder != NULL && block < end; block++)
	{
		if (is_stored(summarizer, block) && is_needed(summarizer, block))
			add_stored_page(summarizer, block);
	}
	summarizer->next_block = end + 1;
}

/*
 * Summarizes the wanted zones of a slice, whose leaf need not have a block yet.  Pages
 * that the heap gains during the call are not read.
 */
void
zm_summarize(ZmSummarizer *summarizer, ZmSlice slice)
{
	const ZmIndex *index = summarizer->index;
	Size width = zm_layout(index, 0)->width;
	ZmZone first = slice.leaf.first_zone + slice.position;
	BlockNumber end = zm_clamp_to_length(
		summarizer->heap, zm_zone_start(index, first + slice.count));
	Buffer buffer;
	ZmTag tag;

	memset(summarizer->entries + width * slice.position, 0,
		   width * slice.count);
	for (int position = slice.position; position < slice.position + slice.count;
		 position++)
	{
		ZmZoneSummary *zone = &summarizer->zones[position];

		*zone =
			(ZmZoneSummary){zone->wanted, zone->has_rows, .all_visible = true,
							.entry = summarizer->entries + width * position};
	}

	summarizer->first_zone = slice.leaf.first_zone;
	summarizer->next_block = zm_zone_start(index, first);
	summarizer->to_ask = (ZmBlockRange){summarizer->next_block, end};
	zm_stream_reset(&summarizer->stream);
	while ((buffer = zm_stream_next(&summarizer->stream, &tag)) !=
		   InvalidBuffer)
	{
		add_stored_pages(summarizer, BufferGetBlockNumber(buffer));
		add_heap_page(summarizer, buffer);
		ReleaseBuffer(buffer);
		if (summarizer->in_vacuum)
			zm_vacuum_delay_point();
	}
	add_stored_pages(summarizer, end);
}
