/*
 * prune.c
 *	  Has the server prune a heap page that it would have left alone.
 *
 * The server prunes a page on access only while that is nearly full.  So at the head of a job queue,
 * dead tuples stay until VACUUM.  We must not just ignore those: a standby may still see them, and
 * only the WAL record of a pruning makes it wait or cancel its queries.
 */
#include "postgres.h"

#include "access/heapam.h"
#include "storage/bufmgr.h"
#include "utils/snapmgr.h"

#include "server/prune.h"

/* Returns whether there was anything to prune.  The caller must have no page locked, and not be in recovery. */
bool
zm_prune_page(Relation heap, BlockNumber block)
{
	Buffer buffer = ReadBuffer(heap, block);
	Page page = BufferGetPage(buffer);
	TransactionId oldest = ((PageHeader) page)->pd_prune_xid;
	bool is_due = TransactionIdIsValid(oldest) &&
				  GlobalVisTestIsRemovableXid(GlobalVisTestFor(heap), oldest) &&
				  ConditionalLockBuffer(buffer);

	/* An UPDATE that finds no room leaves this same hint. */
	if (is_due)
	{
		PageSetFull(page);
		LockBuffer(buffer, BUFFER_LOCK_UNLOCK);
		heap_page_prune_opt(heap, buffer);
	}
	ReleaseBuffer(buffer);
	return is_due;
}
