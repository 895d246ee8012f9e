/*
 * bitmap.c
 *	  The bitmap index scan, which lets the planner combine us with others.
 *
 * A page goes into the bitmap whole, unless the locator names its one row.  Either
 * way the heap scan tests the rows.  All the work is done in zm_get_bitmap(); a
 * scan keeps nothing but its keys.
 */
#include "postgres.h"

#include "access/heapam.h"
#include "access/relscan.h"
#include "access/xact.h"
#include "miscadmin.h"
#include "pgstat.h"
#include "utils/memutils.h"

#include "am/am.h"
#include "compat.h"
#include "heap/chains.h"
#include "search/source.h"

/* Starts a scan (ambeginscan). */
IndexScanDesc
zm_begin_scan(Relation rel, int nkeys, int norderbys)
{
	return RelationGetIndexScan(rel, nkeys, norderbys);
}

/* Takes the keys for the next zm_get_bitmap(), if any are given (amrescan). */
void
zm_rescan(IndexScanDesc scan, ScanKey keys, int nkeys, ScanKey orderbys,
		  int norderbys)
{
	if (keys != NULL && scan->numberOfKeys > 0)
		memcpy(scan->keyData, keys, sizeof(ScanKeyData) * scan->numberOfKeys);
}

/* Ends a scan, which holds nothing to release (amendscan). */
void
zm_end_scan(IndexScanDesc scan)
{
}

/* Returns a condition that admits at least the rows that the key does. */
static ZmCond *
cond_of_key(const ZmIndex *index, const ScanKeyData *key)
{
	const ZmColumn *column = &index->columns[key->sk_attno - 1];
	Oid type =
		OidIsValid(key->sk_subtype) ? key->sk_subtype : column->input_type;

	if (key->sk_flags & SK_SEARCHNULL)
		return zm_cond_make(ZM_COND_IS_NULL, column);
	if (key->sk_flags & SK_SEARCHNOTNULL)
		return zm_cond_make(ZM_COND_NOT_NULL, column);
	if (key->sk_flags & SK_ISNULL)
		return zm_cond_make(ZM_COND_FALSE, NULL);
	if (key->sk_strategy == ZM_NOT_EQUAL_STRATEGY) /* in an invalid class */
		return zm_cond_make(ZM_COND_MAYBE, NULL);
	if (key->sk_flags & SK_SEARCHARRAY)
		return zm_cond_compare_array(column, key->sk_strategy, type,
									 key->sk_argument, true, false);
	return zm_cond_compare(column, key->sk_strategy, type, key->sk_argument);
}

/* The same for all of a scan's keys. */
ZmCond *
zm_cond_of_scan(const ZmIndex *index, IndexScanDesc scan)
{
	ZmCond *cond = zm_cond_make(ZM_COND_TRUE, NULL);

	for (int i = 0; i < scan->numberOfKeys; i++)
		cond = zm_cond_and(cond, cond_of_key(index, &scan->keyData[i]));
	return cond;
}

/* Adds the source's pages without reading them, and returns their number. */
static int64
add_pages(TIDBitmap *bitmap, ZmSource *source, Relation heap)
{
	int64 npages = 0;
	ZmBlockRange range;

	while (zm_source_next(source, &range))
	{
		BlockNumber block;

		range.end = zm_clamp_to_length(heap, range.end);
		for (; (block = zm_range_next(&range)) != InvalidBlockNumber; npages++)
		{
			ItemPointerData root;

			if (range.tag.row == InvalidOffsetNumber)
			{
				tbm_add_page(bitmap, block);
				continue;
			}
			ItemPointerSet(&root, block, range.tag.row);
			tbm_add_tuples(bitmap, &root, 1, true);
		}
	}
	return npages;
}

/*
 * The heap scan follows a chain only to the version that it sees, and notes who has replaced that.
 * A version further on may be the first to match, so this notes its writer.  The page is locked.
 */
static void
note_later_writer(const ZmReader *reader, Snapshot snapshot, OffsetNumber root,
				  OffsetNumber offset)
{
	Page page = BufferGetPage(reader->buffer);
	BlockNumber block = BufferGetBlockNumber(reader->buffer);
	HeapTupleData tuple = {.t_tableOid = RelationGetRelid(reader->heap)};
	OffsetNumber chain[MaxHeapTuplesPerPage];
	int count = zm_chain_tuples(page, root, chain);

	while (count > 0 && chain[count - 1] != offset)
		count--;
	for (int i = 0; i < count - 2; i++)
	{
		zm_page_tuple(page, block, chain[i], &tuple);
		if (!HeapTupleSatisfiesVisibility(&tuple, snapshot, reader->buffer))
			continue;
		zm_page_tuple(page, block, offset, &tuple);
		HeapCheckForSerializableConflictOut(false, reader->heap, &tuple,
											reader->buffer, snapshot);
		return;
	}
}

/*
 * A serializable heap scan locks every row of a page that is added whole.  So this reads the
 * pages, and adds only the chains with a version that may match, whether visible or not.  It
 * locks no row itself, as another bitmap may yet rule some out.
 */
static int64
add_rows(TIDBitmap *bitmap, ZmSource *source, Relation heap, Snapshot snapshot,
		 const ZmCond *cond)
{
	int64 npages = 0;
	ZmReader reader;

	zm_reader_begin(&reader, heap, SnapshotAny, NULL, zm_source_next, source);
	reader.key_filter = zm_source_keep_wanted;
	for (zm_reader_start(&reader, cond); zm_reader_next_page(&reader); npages++)
	{
		OffsetNumber roots[MaxHeapTuplesPerPage];

		LockBuffer(reader.buffer, BUFFER_LOCK_SHARE);
		heap_get_root_tuples(BufferGetPage(reader.buffer), roots);
		for (int i = 0; i < reader.count; i++)
		{
			OffsetNumber offset = reader.offsets[i];

			if (roots[offset - 1] != offset)
				note_later_writer(&reader, snapshot, roots[offset - 1], offset);
		}
		LockBuffer(reader.buffer, BUFFER_LOCK_UNLOCK);
		for (int i = 0; i < reader.count; i++)
		{
			ItemPointerData root;

			/* A version with no root was rolled back. */
			ItemPointerSet(&root, BufferGetBlockNumber(reader.buffer),
						   roots[reader.offsets[i] - 1]);
			if (ItemPointerIsValid(&root))
				tbm_add_tuples(bitmap, &root, 1, true);
		}
	}
	zm_reader_end(&reader);
	return npages;
}

/*
 * Adds every page that may have a matching row (amgetbitmap).  There are few
 * TIDs to count, so the result is ten for each page, as BRIN's is.
 */
int64
zm_get_bitmap(IndexScanDesc scan, TIDBitmap *bitmap)
{
	MemoryContext context = AllocSetContextCreate(
		CurrentMemoryContext, "zonemap bitmap scan", ALLOCSET_DEFAULT_SIZES);
	MemoryContext old = MemoryContextSwitchTo(context);
	ZmIndex *index = zm_index_open(scan->indexRelation);
	Relation heap = table_open(index->rel->rd_index->indrelid, AccessShareLock);
	ZmSource *source = zm_source_create(index, heap, scan->xs_snapshot, false);
	const ZmCond *cond = zm_cond_of_scan(index, scan);
	int64 npages;

	pgstat_count_index_scan(index->rel);
	zm_count_index_search(scan);
	zm_source_start(source, cond);
	npages = IsolationIsSerializable() && zm_source_is_located(source)
				 ? add_rows(bitmap, source, heap, scan->xs_snapshot, cond)
				 : add_pages(bitmap, source, heap);

	table_close(heap, AccessShareLock);
	MemoryContextSwitchTo(old);
	MemoryContextDelete(context);
	return npages * 10;
}
