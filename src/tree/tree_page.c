/*
 * tree_page.c
 *	  Locks the pages of the zone tree, and finds its root.
 *
 * Every step down must reach the next lower level and every step up the next
 * higher one, so no damaged pointer can make a loop.
 */
#include "postgres.h"

#include "tree/tree_page.h"

/* Locks a tree page, and takes its word for where in the tree it is. */
static void
lock_block(ZmLockedPage *page, const ZmIndex *index, BlockNumber block,
		   bool exclusive)
{
	page->buffer = zm_read_page(index->rel, block, ZM_PAGE_TREE, exclusive);
	page->opaque = zm_page_opaque(BufferGetPage(page->buffer));
	page->address =
		(ZmAddress){block, page->opaque->level, page->opaque->first_zone};
	page->layout = zm_layout(index, page->address.level);
	page->entries = zm_page_entry(BufferGetPage(page->buffer), page->layout, 0);

	if (page->address.level >= index->nlevels)
		zm_corrupt(index->rel, block, "The page's level is out of range.");

	zm_blame_begin(&page->blame, index->rel, block);
}

/*
 * Pins and locks the page at an address, and checks that it is the page
 * expected.  Until it is unlocked, errors that report damage name it.
 */
void
zm_lock_page(ZmLockedPage *page, const ZmIndex *index, ZmAddress address,
			 bool exclusive)
{
	lock_block(page, index, address.block, exclusive);
	if (page->address.level != address.level ||
		page->address.first_zone != address.first_zone)
		zm_corrupt(index->rel, address.block,
				   "The page is not the one that a pointer to it expects.");
}

/* Unlocks and unpins the page that was locked last. */
void
zm_unlock_page(ZmLockedPage *page)
{
	zm_blame_end(&page->blame);
	UnlockReleaseBuffer(page->buffer);
}

/*
 * Returns the address of a locked page's parent.  The page must not be the
 * root.
 */
ZmAddress
zm_parent_address(const ZmIndex *index, const ZmLockedPage *page)
{
	int level = page->address.level + 1;
	ZmZone zone = page->address.first_zone;

	if (level >= index->nlevels || page->opaque->parent == page->address.block)
		zm_corrupt(index->rel, page->address.block,
				   "The page has an impossible parent.");
	return (ZmAddress){page->opaque->parent, level,
					   zone - zone % index->reach[level + 1]};
}

/*
 * Locks the root, by climbing from the last page known to have been it.  The
 * page is the root for as long as it stays locked.
 */
void
zm_lock_root(ZmLockedPage *page, ZmIndex *index, bool exclusive)
{
	lock_block(page, index, index->root, exclusive);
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

/*
 * Returns the root's address.  The tree may grow a new root at any time, but
 * every row that was committed before the call is under this page.
 */
ZmAddress
zm_root_address(ZmIndex *index)
{
	ZmLockedPage page;

	zm_lock_root(&page, index, false);
	zm_unlock_page(&page);
	return page.address;
}

/* Copies "count" entries from the position on, all under one share lock. */
void
zm_copy_entries(const ZmIndex *index, ZmAddress address, int position,
				int count, char *entries)
{
	ZmLockedPage page;

	zm_lock_page(&page, index, address, false);
	Assert(position >= 0 && position + count <= page.layout->fanout);
	memcpy(entries, zm_locked_entry(&page, position),
		   (Size) count * page.layout->width);
	zm_unlock_page(&page);
}
