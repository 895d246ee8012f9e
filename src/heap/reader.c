/*
 * reader.c
 *	  Reads the visible rows of heap pages that meet a condition.
 *
 * As in a sequential scan, a page is locked once, to choose its tuples, and
 * then only pinned while they are returned.
 *
 * Under the lock, the sieve drops the tuples that cannot match, and only the
 * rest have their visibility checked.  If the sieve could not settle the whole
 * condition, each row is tested again as it is returned, when calling a type's
 * functions is safe.
 *
 * A serializable reader treats the tuples that are left as an index scan treats
 * those that its index names.  It locks the visible ones, and notes a conflict
 * with any concurrent transaction that has written one.
 */
#include "postgres.h"

#include "access/heapam.h"
#include "access/xact.h"
#include "miscadmin.h"
#include "storage/predicate.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "compat.h"
#include "heap/chains.h"
#include "heap/reader.h"

/*
 * Sets up a reader of the pages that "source" gives.  Each range's tag must have
 * its verdict. row_context is reset after each row that is tested.
 */
void
zm_reader_begin(ZmReader *reader, Relation heap, Snapshot snapshot,
				MemoryContext row_context, ZmRangeSource source, void *arg)
{
	reader->heap = heap;
	reader->snapshot = snapshot;
	reader->serializable = IsolationIsSerializable();
	reader->row_context = row_context;
	reader->listener = NULL;
	reader->key_filter = NULL;
	reader->narrower = NULL;
	reader->buffer = InvalidBuffer;
	reader->count = reader->next = 0;
	reader->tuple.t_tableOid = RelationGetRelid(heap);
	zm_stream_begin(&reader->stream, heap, NULL, source, arg);
}

static void
release_page(ZmReader *reader)
{
	if (BufferIsValid(reader->buffer))
		ReleaseBuffer(reader->buffer);
	reader->buffer = InvalidBuffer;
	reader->count = reader->next = 0;
}

/* Lets go of the current page, and has the reader ask its source for more. */
void
zm_reader_rewind(ZmReader *reader)
{
	release_page(reader);
	zm_stream_reset(&reader->stream);
}

/*
 * Starts, or starts again, with this condition.  The sieve is allocated in the
 * current memory context.
 */
void
zm_reader_start(ZmReader *reader, const ZmCond *cond)
{
	zm_reader_rewind(reader);
	reader->cond = cond;
	reader->sieve = zm_sieve_create(cond, RelationGetDescr(reader->heap));
}

/*
 * Lists the offsets of a locked page's tuples, and returns their number.  It
 * prefetches them all, so that the cache misses, which are most of a lookup's
 * time, overlap.
 */
int
zm_page_tuples(Page page, OffsetNumber *offsets)
{
	int last = Min(PageGetMaxOffsetNumber(page), MaxHeapTuplesPerPage);
	int count = 0;

	for (int offset = FirstOffsetNumber; offset <= last; offset++)
	{
		ItemId item = PageGetItemId(page, offset);
		const char *tuple = (char *) page + ItemIdGetOffset(item);

		/* The header's flags, and the first columns. */
		zm_prefetch(tuple + offsetof(HeapTupleHeaderData, t_infomask2));
		zm_prefetch(tuple + MAXALIGN(SizeofHeapTupleHeader) + 15);
		offsets[count] = (OffsetNumber) offset;
		count += ItemIdIsNormal(item);
	}
	return count;
}

/* Drops the candidates that the snapshot does not see.  The page is locked. */
static void
keep_visible(ZmReader *reader, Page page)
{
	BlockNumber block = BufferGetBlockNumber(reader->buffer);
	HeapTuple tuple = &reader->tuple;
	bool remembers = !reader->serializable &&
					 reader->snapshot->snapshot_type == SNAPSHOT_MVCC;
	TransactionId seen = InvalidTransactionId;
	int kept = 0;

	for (int i = 0; i < reader->count; i++)
	{
		HeapTupleHeader header = (HeapTupleHeader) PageGetItem(
			page, PageGetItemId(page, reader->offsets[i]));
		bool is_plain =
			remembers &&
			(header->t_infomask & (HEAP_XMIN_FROZEN | HEAP_XMAX_INVALID)) ==
				(HEAP_XMIN_COMMITTED | HEAP_XMAX_INVALID);
		bool visible;

		/*
		 * If a tuple is known to be committed and never deleted, its xmin alone decides.
		 * Neighbors mostly come from one transaction.
		 */
		if (is_plain && HeapTupleHeaderGetRawXmin(header) == seen)
		{
			reader->offsets[kept++] = reader->offsets[i];
			continue;
		}
		zm_page_tuple(page, block, reader->offsets[i], tuple);
		visible = HeapTupleSatisfiesVisibility(tuple, reader->snapshot,
											   reader->buffer);
		if (is_plain && visible)
			seen = HeapTupleHeaderGetRawXmin(header);
		if (reader->serializable)
			HeapCheckForSerializableConflictOut(
				visible, reader->heap, tuple, reader->buffer, reader->snapshot);
		if (reader->serializable && visible)
			PredicateLockTID(reader->heap, &tuple->t_self, reader->snapshot,
							 HeapTupleHeaderGetXmin(header));
		reader->offsets[kept] = reader->offsets[i];
		kept += visible;
	}
	reader->count = kept;
}

/* Lists the offsets of all the tuples of a pinned page that a snapshot sees. */
int
zm_visible_tuples(Relation heap, Buffer buffer, Snapshot snapshot,
				  OffsetNumber *offsets)
{
	ZmReader reader = {.heap = heap,
					   .snapshot = snapshot,
					   .buffer = buffer,
					   .tuple.t_tableOid = RelationGetRelid(heap)};

	LockBuffer(buffer, BUFFER_LOCK_SHARE);
	reader.count = zm_page_tuples(BufferGetPage(buffer), reader.offsets);
	keep_visible(&reader, BufferGetPage(buffer));
	LockBuffer(buffer, BUFFER_LOCK_UNLOCK);
	memcpy(offsets, reader.offsets, sizeof(OffsetNumber) * reader.count);
	return reader.count;
}

/*
 * Lists the visible tuples of the pinned page that may meet the condition.  Returns whether
 * the page has lost any tuples, or may be about to.
 */
static bool
choose_tuples(ZmReader *reader, OffsetNumber row)
{
	Page page = BufferGetPage(reader->buffer);
	bool lost_rows;

	heap_page_prune_opt(reader->heap, reader->buffer);
	LockBuffer(reader->buffer, BUFFER_LOCK_SHARE);
	zm_test_for_old_snapshot(reader->snapshot, reader->heap, page);

	if (row != InvalidOffsetNumber)
	{
		reader->count = zm_chain_tuples(page, row, reader->offsets);
		lost_rows = reader->count == 0 || reader->offsets[0] != row;
	}
	else
	{
		reader->count = zm_page_tuples(page, reader->offsets);
		lost_rows = reader->count < Max(PageGetMaxOffsetNumber(page), 1);
	}
	reader->exact = reader->verdict == ZM_ALL;
	if (!reader->exact)
		reader->count = zm_sieve_page(reader->sieve, page, reader->offsets,
									  reader->count, &reader->exact);
	if (reader->narrower != NULL)
		reader->count = reader->narrower(reader->narrower_arg, reader->number,
										 page, reader->offsets, reader->count);
	if (reader->serializable && reader->key_filter != NULL)
		reader->count = reader->key_filter(reader->stream.arg, reader);

	/* On a standby, the page's flag can be ahead of our snapshot. */
	if (!PageIsAllVisible(page) || reader->snapshot->takenDuringRecovery ||
		reader->serializable || !IsMVCCSnapshot(reader->snapshot))
	{
		int candidates = reader->count;

		keep_visible(reader, page);
		lost_rows |= reader->count < candidates &&
					 TransactionIdIsValid(((PageHeader) page)->pd_prune_xid);
	}

	LockBuffer(reader->buffer, BUFFER_LOCK_UNLOCK);
	return lost_rows;
}

/* Moves to the next page, which may have no candidates, or returns false. */
bool
zm_reader_step(ZmReader *reader)
{
	BlockNumber block = InvalidBlockNumber;
	bool lost_rows = false;
	ZmTag tag;

	release_page(reader);
	reader->buffer = zm_stream_next(&reader->stream, &tag);
	if (BufferIsValid(reader->buffer))
	{
		block = BufferGetBlockNumber(reader->buffer);
		reader->verdict = tag.verdict;
		reader->number = tag.number;
		lost_rows = choose_tuples(reader, tag.row);
	}
	if (reader->listener != NULL)
		reader->listener(reader->stream.arg, block, reader->number,
						 reader->count > 0, lost_rows);
	return block != InvalidBlockNumber;
}

/* Moves to the next page that has candidates, or returns false. */
bool
zm_reader_next_page(ZmReader *reader)
{
	do
	{
		if (!zm_reader_step(reader))
			return false;
	} while (reader->count == 0);
	return true;
}

/*
 * Stores the page's next row that the condition admits, or returns false.  The
 * slot must be a buffer heap tuple slot.
 */
bool
zm_reader_next_on_page(ZmReader *reader, TupleTableSlot *slot)
{
	while (reader->next < reader->count)
	{
		bool admitted = reader->exact;

		zm_page_tuple(BufferGetPage(reader->buffer),
					  BufferGetBlockNumber(reader->buffer),
					  reader->offsets[reader->next++], &reader->tuple);
		ExecStoreBufferHeapTuple(&reader->tuple, slot, reader->buffer);
		if (!admitted)
		{
			MemoryContext old = MemoryContextSwitchTo(reader->row_context);

			admitted = zm_cond_admits(reader->cond, slot);
			MemoryContextSwitchTo(old);
			MemoryContextReset(reader->row_context);
			CHECK_FOR_INTERRUPTS();
		}
		if (admitted)
			return true;
	}
	return false;
}

/* Stores the next matching row, on whichever page, or returns false. */
bool
zm_reader_next(ZmReader *reader, TupleTableSlot *slot)
{
	while (!zm_reader_next_on_page(reader, slot))
	{
		if (!zm_reader_next_page(reader))
			return false;
	}
	return true;
}

/* Releases all the reader's pins. */
void
zm_reader_end(ZmReader *reader)
{
	release_page(reader);
	zm_stream_end(&reader->stream);
}
