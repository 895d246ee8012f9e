/*
 * page.c
 *	  Reading, checking and allocating index pages.
 *
 * Every step down must reach the next lower level and every step up the next
 * higher one, so no damaged pointer can make a loop.
 */
#include "postgres.h"

#include "storage/lmgr.h"

#include "compat.h"
#include "tree/buffer.h"
#include "tree/page.h"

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
zm_blame_begin(ZmBlame *blame, const ZmIndex *index, BlockNumber block)
{
	*blame =
		(ZmBlame){index->rel, block, {error_context_stack, name_page, blame}};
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

static Buffer
lock_checked(Relation rel, BlockNumber block, bool leaf, ZmPageType type,
			 bool exclusive)
{
	Buffer buffer = leaf ? zm_pin_leaf(rel, block) : zm_pin_page(rel, block);
	Page page;

	if (buffer == InvalidBuffer)
		zm_corrupt(rel, block, "The block lies beyond the end of the index.");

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

/* Pins and locks a page, which must be of this type. */
Buffer
zm_read_page(Relation rel, BlockNumber block, ZmPageType type, bool exclusive)
{
	return lock_checked(rel, block, false, type, exclusive);
}

static void
lock_block(ZmLockedPage *page, const ZmIndex *index, BlockNumber block,
		   bool leaf, bool exclusive)
{
	page->buffer =
		lock_checked(index->rel, block, leaf, ZM_PAGE_TREE, exclusive);
	page->opaque = zm_page_opaque(BufferGetPage(page->buffer));
	page->address =
		(ZmAddress){block, page->opaque->level, page->opaque->first_zone};
	page->layout = zm_layout(index, page->address.level);
	page->entries = zm_page_entry(BufferGetPage(page->buffer), page->layout, 0);

	if (page->address.level >= index->nlevels)
		zm_corrupt(index->rel, block, "The page's level is out of range.");

	zm_blame_begin(&page->blame, index, block);
}

void
zm_lock_page(ZmLockedPage *page, const ZmIndex *index, ZmAddress address,
			 bool exclusive)
{
	lock_block(page, index, address.block, address.level == 0, exclusive);
	if (page->address.level != address.level ||
		page->address.first_zone != address.first_zone)
		zm_corrupt(index->rel, address.block,
				   "The page is not the one that a pointer to it expects.");
}

void
zm_unlock_page(ZmLockedPage *page)
{
	zm_blame_end(&page->blame);
	UnlockReleaseBuffer(page->buffer);
}

ZmAddress
zm_parent_address(const ZmIndex *index, const ZmLockedPage *page)
{
	int level = page->address.level + 1;
	ZmZone zone = page->address.first_zone;

	if (level >= index->nlevels || page->opaque->parent == page->address.block)
		zm_corrupt(index->rel, page->address.block,
				   "The page has an impossible parent.");
	return (ZmAddress){page->opaque->parent, level,
					   zone - zone % index->span[level + 1]};
}

/* The page is the root for as long as it stays locked. */
void
zm_lock_root(ZmLockedPage *page, ZmIndex *index, bool exclusive)
{
	lock_block(page, index, index->root, false, exclusive);
	if (page->address.first_zone != 0)
		zm_corrupt(index->rel, index->root, "The root starts past zone 0.");

	while (page->opaque->parent != InvalidBlockNumber)
	{
		ZmAddress parent = zm_parent_address(index, page);

		zm_unlock_page(page);
		zm_lock_page(page, index, parent, exclusive);
		index->root = parent.block;
		zm_index_remember(index);
	}
}

/* Every row that was committed before the call is under the page returned. */
ZmAddress
zm_root_address(ZmIndex *index)
{
	ZmLockedPage page;

	zm_lock_root(&page, index, false);
	zm_unlock_page(&page);
	return page.address;
}

void
zm_copy_entries(const ZmIndex *index, ZmAddress address, int slot, int count,
				char *entries)
{
	ZmLockedPage page;

	zm_lock_page(&page, index, address, false);
	memcpy(entries, zm_locked_entry(&page, slot),
		   (Size) count * page.layout->width);
	zm_unlock_page(&page);
}
