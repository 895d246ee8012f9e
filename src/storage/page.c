/*
 * page.c
 *	  Reading, checking and allocating the index's pages, of whatever type.
 *
 * A block number that was read from a damaged page can be anything.  So every page
 * is checked on arrival to exist and to be of the type that is expected.
 */
#include "postgres.h"

#include "storage/lmgr.h"
#include "storage/smgr.h"

#include "compat.h"
#include "storage/page.h"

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

void
zm_blame_begin(ZmBlame *blame, Relation rel, BlockNumber block)
{
	*blame = (ZmBlame){rel, block, {error_context_stack, name_page, blame}};
	error_context_stack = &blame->context;
}

void
zm_blame_end(ZmBlame *blame)
{
	Assert(error_context_stack == &blame->context);
	error_context_stack = blame->context.previous;
}

/* Generic WAL replay zeroes the page from pd_lower on, so that must be right. */
void
zm_page_init(Page page, ZmPageType type, Size used)
{
	PageInit(page, BLCKSZ, sizeof(ZmPageOpaque));
	((PageHeader) page)->pd_lower = (LocationIndex) (ZM_CONTENTS_OFFSET + used);
	zm_page_opaque(page)->type = type;
	zm_page_opaque(page)->page_id = ZM_PAGE_ID;
}

/* A page of empty entries.  The opaque's type and page id are ignored. */
void
zm_tree_page_init(Page page, ZmPageOpaque opaque)
{
	zm_page_init(page, ZM_PAGE_TREE, ZM_CONTENTS_SIZE);
	opaque.type = ZM_PAGE_TREE;
	opaque.page_id = ZM_PAGE_ID;
	*zm_page_opaque(page) = opaque;
}

/*
 * A new, exclusively locked page.  After an error or a crash it may stay zeroed
 * and unreachable for good, which harms nothing.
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
 * The lesser of end and the relation's length, mostly without a system call.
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

/* Pins and locks a page, which must be of this type. */
Buffer
zm_read_page(Relation rel, BlockNumber block, ZmPageType type, bool exclusive)
{
	Buffer buffer;
	Page page;

	if (block > MaxBlockNumber || zm_clamp_to_length(rel, block + 1) <= block)
		zm_corrupt(rel, block, "The block lies beyond the end of the index.");

	buffer = ReadBuffer(rel, block);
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
