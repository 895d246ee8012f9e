/*
 * page.c
 *	  Reading, checking and allocating the index's pages, of whatever type.
 *
 * A block number that was read from a damaged page can be anything.  So every page
 * is checked on arrival to exist and to be of the type that is expected.
 */
#include "postgres.h"

#include "common/pg_prng.h"
#include "miscadmin.h"
#include "pgstat.h"
#include "storage/lmgr.h"

#include "compat.h"
#include "storage/page.h"

/* See zm_read_in_line(). */
#define LOOK_UP_ONE_IN 16

/* Raises the error for a damaged page.  It does not return. */
void
zm_corrupt(Relation rel, BlockNumber block, const char *detail)
{
	ereport(ERROR,
			(errcode(ERRCODE_INDEX_CORRUPTED),
			 errmsg("zonemap index \"%s\" is corrupted at block %u",
					RelationGetRelationName(rel), block),
			 errdetail_internal("%s", detail), errhint("Please REINDEX it.")));
}

static void
name_page(void *arg)
{
	const ZmBlame *blame = arg;

	if (geterrcode() == ERRCODE_INDEX_CORRUPTED)
		errcontext("block %u of zonemap index \"%s\"", blame->block,
				   RelationGetRelationName(blame->rel));
}

/*
 * Makes errors that report damage name this block, until zm_blame_end().  The
 * code that decodes a summary does not know which page it came from.
 */
void
zm_blame_begin(ZmBlame *blame, Relation rel, BlockNumber block)
{
	*blame = (ZmBlame){rel, block, {error_context_stack, name_page, blame}};
	error_context_stack = &blame->context;
}

/* Undoes the latest zm_blame_begin(). */
void
zm_blame_end(ZmBlame *blame)
{
	Assert(error_context_stack == &blame->context);
	error_context_stack = blame->context.previous;
}

/*
 * Initializes a page whose contents take "used" bytes.  Generic WAL replay
 * zeroes the page from pd_lower on, so all that is ever written must lie below
 * that.
 */
void
zm_page_init(Page page, ZmPageType type, Size used)
{
	Assert(used <= (Size) ZM_CONTENTS_SIZE);
	PageInit(page, BLCKSZ, sizeof(ZmPageOpaque));
	((PageHeader) page)->pd_lower = (LocationIndex) (ZM_CONTENTS_OFFSET + used);
	zm_page_opaque(page)->type = type;
	zm_page_opaque(page)->page_id = ZM_PAGE_ID;
}

/*
 * Initializes a page of empty entries.  The type and page id in "opaque" are
 * ignored.
 */
void
zm_tree_page_init(Page page, ZmPageOpaque opaque)
{
	zm_page_init(page, ZM_PAGE_TREE, ZM_CONTENTS_SIZE);
	opaque.type = ZM_PAGE_TREE;
	opaque.page_id = ZM_PAGE_ID;
	*zm_page_opaque(page) = opaque;
}

/*
 * Adds a page, and returns it locked exclusively.  After an error or a crash it
 * may stay zeroed and unreachable for good, which harms nothing.
 */
Buffer
zm_new_page(Relation rel, ForkNumber fork)
{
#if ZM_HAVE_EXTEND_BUFFERED_REL
	return ExtendBufferedRel(BMR_REL(rel), fork, NULL, EB_LOCK_FIRST);
#else
	Buffer buffer;

	LockRelationForExtension(rel, ExclusiveLock);
	buffer = ReadBufferExtended(rel, fork, P_NEW, RBM_NORMAL, NULL);
	LockBuffer(buffer, BUFFER_LOCK_EXCLUSIVE);
	UnlockRelationForExtension(rel, ExclusiveLock);
	return buffer;
#endif
}

/*
 * Returns the lesser of end and the relation's length, mostly without a system
 * call.
 *
 * The length that smgr last saw can only be too short: a truncation takes an
 * exclusive lock and sends an invalidation, which we took in with our own lock.
 */
BlockNumber
zm_clamp_to_length(Relation rel, BlockNumber end)
{
	BlockNumber length =
		RelationGetSmgr(rel)->smgr_cached_nblocks[MAIN_FORKNUM];

	if (length == InvalidBlockNumber || length < end)
		length = RelationGetNumberOfBlocks(rel);
	return Min(length, end);
}

/* Does the block exist?  Its number may come from a damaged page, and so be anything. */
bool
zm_has_block(Relation rel, BlockNumber block)
{
	return block <= MaxBlockNumber &&
		   zm_clamp_to_length(rel, block + 1) > block;
}

/*
 * Pins one of many pages that are read in order.
 *
 * Looking a page up in the buffer table mostly misses the processor's caches.  But pages that were
 * written or read in order lie in neighboring buffers.  So while that has held, we try there first.
 * That does not count as a use of the buffer, so now and then we look a page up anyway.
 */
Buffer
zm_read_in_line(Relation rel, BlockNumber block, ZmBufferLine *line)
{
	int64 guess = block + line->offset;
	Buffer buffer;

	if (line->holds && guess > 0 && guess <= NBuffers &&
		pg_prng_uint32(&pg_global_prng_state) % LOOK_UP_ONE_IN != 0 &&
		ReadRecentBuffer(zm_relation_locator(rel), MAIN_FORKNUM, block,
						 (Buffer) guess))
	{
		pgstat_count_buffer_read(rel);
		pgstat_count_buffer_hit(rel);
		return (Buffer) guess;
	}
	buffer = ReadBuffer(rel, block);
	*line = (ZmBufferLine){(int64) buffer - block, buffer == guess};
	return buffer;
}

/* Pins and locks a page, which must be of this type.  "line" is NULL unless it is one of many in order. */
Buffer
zm_read_next_page(Relation rel, BlockNumber block, ZmPageType type,
				  bool exclusive, ZmBufferLine *line)
{
	Buffer buffer;
	Page page;

	if (!zm_has_block(rel, block))
		zm_corrupt(rel, block, "The block lies beyond the end of the index.");

	buffer = line != NULL ? zm_read_in_line(rel, block, line)
						  : ReadBuffer(rel, block);
	page = BufferGetPage(buffer);
	zm_prefetch(page);
	zm_prefetch(zm_page_opaque(page));
	LockBuffer(buffer, exclusive ? BUFFER_LOCK_EXCLUSIVE : BUFFER_LOCK_SHARE);

	if (((PageHeader) page)->pd_special != ZM_OPAQUE_OFFSET ||
		zm_page_opaque(page)->page_id != ZM_PAGE_ID ||
		zm_page_opaque(page)->type != type)
		zm_corrupt(rel, block, "The page is not of the expected type.");
	return buffer;
}
