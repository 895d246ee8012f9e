/*
 * validation.c
 *	  Spares a concurrent build from inserting again the rows that it has read.
 *
 * A concurrent build reads the rows of one snapshot.  The server then validates the index: it asks
 * which rows that has, and inserts the others of a later snapshot.  We name none, since a run need
 * not say which rows it is for, and a HOT update may have changed a key.  So we are given every row.
 *
 * Take a version that is older than every transaction that was running for the first snapshot.  If
 * the later snapshot sees it, then so did the first, and the build has dealt with it.
 */
#include "postgres.h"

#include "access/heapam.h"
#include "utils/memutils.h"

#include "heap/reader.h"
#include "maintain/validation.h"

struct ZmValidation
{
	Oid index;
	TransactionId horizon; /* the xmin of the build's snapshot */

	/* The last page that was asked about, and by root, whether a chain has a later version. */
	BlockNumber block;
	bool is_recent[MaxHeapTuplesPerPage + 1];
};

/* This session's builds that have yet to be validated.  REINDEX builds several before it validates any. */
static List *builds;

/* Call this when an index has been built from a snapshot. */
void
zm_note_concurrent_build(Relation rel, Snapshot snapshot)
{
	MemoryContext old = MemoryContextSwitchTo(TopMemoryContext);
	ZmValidation *build = palloc(sizeof(ZmValidation));

	*build = (ZmValidation){RelationGetRelid(rel), snapshot->xmin,
							InvalidBlockNumber};

	/* It goes first, in case a build that failed had the same OID. */
	builds = lcons(build, builds);
	MemoryContextSwitchTo(old);
}

/* Starts on the index's validation, in the current memory context. */
ZmValidation *
zm_validation_begin(Relation rel)
{
	ListCell *cell;

	foreach(cell, builds)
	{
		ZmValidation *build = lfirst(cell);
		ZmValidation *validation;

		if (build->index != RelationGetRelid(rel))
			continue;
		validation = memcpy(palloc(sizeof(*build)), build, sizeof(*build));
		builds = list_delete_cell(builds, cell);
		pfree(build);
		return validation;
	}
	return NULL;
}

static void
read_page(ZmValidation *validation, Relation heap, BlockNumber block)
{
	OffsetNumber offsets[MaxHeapTuplesPerPage];
	OffsetNumber roots[MaxHeapTuplesPerPage];
	Buffer buffer;
	int count;

	validation->block = block;
	memset(validation->is_recent, false, sizeof(validation->is_recent));
	buffer = ReadBuffer(heap, block);
	LockBuffer(buffer, BUFFER_LOCK_SHARE);
	heap_get_root_tuples(BufferGetPage(buffer), roots);
	count = zm_page_tuples(BufferGetPage(buffer), offsets);
	for (int i = 0; i < count; i++)
	{
		HeapTupleData tuple;

		zm_page_tuple(BufferGetPage(buffer), block, offsets[i], &tuple);
		validation->is_recent[roots[offsets[i] - 1]] |= !TransactionIdPrecedes(
			HeapTupleHeaderGetXmin(tuple.t_data), validation->horizon);
	}
	UnlockReleaseBuffer(buffer);
}

/* Has the build read the version of this row that is being validated?  False may only mean perhaps. */
bool
zm_build_has_read(ZmValidation *validation, Relation heap, ItemPointer root)
{
	if (ItemPointerGetBlockNumber(root) != validation->block)
		read_page(validation, heap, ItemPointerGetBlockNumber(root));
	return !validation->is_recent[ItemPointerGetOffsetNumber(root)];
}
