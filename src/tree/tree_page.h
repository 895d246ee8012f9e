/*
 * tree_page.h
 *	  Locks the pages of the zone tree, and finds its root.
 */
#ifndef ZM_TREE_PAGE_H
#define ZM_TREE_PAGE_H

#include "storage/index.h"
#include "storage/page.h"

/*
 * A locked tree page.  Errors that report damage name it until it is unlocked.
 */
typedef struct ZmLockedPage
{
	ZmAddress address;
	Buffer buffer;
	const ZmLayout *layout;
	ZmPageOpaque *opaque;
	char *entries;
	ZmBlame blame;
} ZmLockedPage;

/* Returns the entry at this position, in the shared buffer itself. */
static inline char *
zm_locked_entry(const ZmLockedPage *page, int position)
{
	return page->entries + (Size) position * page->layout->width;
}

/* Returns the first zone under the entry at this position of a page. */
static inline ZmZone
zm_position_zone(const ZmIndex *index, ZmAddress page, int position)
{
	return page.first_zone + position * index->reach[page.level];
}

/* Returns the position of the page's entry that is over the zone. */
static inline int
zm_zone_position(const ZmIndex *index, ZmAddress page, ZmZone zone)
{
	Assert(zone >= page.first_zone);
	return (int) ((zone - page.first_zone) / index->reach[page.level]);
}

/* Returns what the child of an inner page's entry must say of itself. */
static inline ZmAddress
zm_child_address(const ZmIndex *index, ZmAddress page, int position,
				 BlockNumber child)
{
	Assert(page.level > 0);
	return (ZmAddress){child, page.level - 1,
					   zm_position_zone(index, page, position)};
}

/* Pages are unlocked in the opposite order to that in which they were locked. */
extern void zm_lock_page(ZmLockedPage *page, const ZmIndex *index,
						 ZmAddress address, bool exclusive);
extern void zm_lock_root(ZmLockedPage *page, ZmIndex *index, bool exclusive);
extern void zm_unlock_page(ZmLockedPage *page);
extern ZmAddress zm_parent_address(const ZmIndex *index,
								   const ZmLockedPage *page);
extern ZmAddress zm_root_address(ZmIndex *index);
extern void zm_copy_entries(const ZmIndex *index, ZmAddress address,
							int position, int count, char *entries);

#endif /* ZM_TREE_PAGE_H */
