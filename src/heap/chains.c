/*
 * chains.c
 *	  HOT chains, by whose roots the locator names rows.
 *
 * A root's line pointer stays with its chain until VACUUM has told every index that the chain is
 * dead.  Those of the later versions are reused as soon as the page is pruned, so they name nothing.
 */
#include "postgres.h"

#include "access/heapam.h"
#include "access/htup_details.h"
#include "storage/bufmgr.h"

#include "heap/chains.h"

static inline ItemId
item_at(Page page, OffsetNumber offset)
{
	static ItemIdData unused;

	return offset >= FirstOffsetNumber &&
				   offset <=
					   Min(PageGetMaxOffsetNumber(page), MaxHeapTuplesPerPage)
			   ? PageGetItemId(page, offset)
			   : &unused;
}

/* Does a chain that still stores a tuple start at this offset of a locked page? */
bool
zm_is_root(Page page, OffsetNumber offset)
{
	ItemId item = item_at(page, offset);

	return ItemIdIsRedirected(item) ||
		   (ItemIdIsNormal(item) &&
			!HeapTupleHeaderIsHeapOnly(
				(HeapTupleHeader) PageGetItem(page, item)));
}

/* Lists the tuples of a locked page's chain, visible or not, and returns their number. */
int
zm_chain_tuples(Page page, OffsetNumber root, OffsetNumber *offsets)
{
	TransactionId updater = InvalidTransactionId;
	OffsetNumber offset = root;
	int count = 0;

	if (!zm_is_root(page, root))
		return 0;
	if (ItemIdIsRedirected(item_at(page, root)))
		offset = ItemIdGetRedirect(item_at(page, root));
	while (ItemIdIsNormal(item_at(page, offset)) &&
		   count < MaxHeapTuplesPerPage)
	{
		HeapTupleHeader tuple =
			(HeapTupleHeader) PageGetItem(page, item_at(page, offset));

		/* After a rolled-back update the link may lead to another chain's tuple. */
		if (TransactionIdIsValid(updater) &&
			updater != HeapTupleHeaderGetXmin(tuple))
			break;
		offsets[count++] = offset;
		if (!HeapTupleHeaderIsHotUpdated(tuple))
			break;
		updater = HeapTupleHeaderGetUpdateXid(tuple);
		offset = ItemPointerGetOffsetNumberNoCheck(&tuple->t_ctid);
	}
	return count;
}

/* The root of the chain that a stored tuple, or a root, belongs to.  InvalidOffsetNumber if it has none. */
OffsetNumber
zm_root_of(Relation heap, ItemPointer tid)
{
	Buffer buffer = ReadBuffer(heap, ItemPointerGetBlockNumber(tid));
	OffsetNumber root = ItemPointerGetOffsetNumber(tid);
	OffsetNumber roots[MaxHeapTuplesPerPage];

	LockBuffer(buffer, BUFFER_LOCK_SHARE);
	if (!zm_is_root(BufferGetPage(buffer), root))
	{
		heap_get_root_tuples(BufferGetPage(buffer), roots);
		root = roots[root - 1];
	}
	UnlockReleaseBuffer(buffer);
	return root;
}
