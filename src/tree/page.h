/*
 * page.h
 *	  Reading, checking and allocating index pages.
 */
#ifndef ZM_PAGE_H
#define ZM_PAGE_H

#include "storage/bufmgr.h"

#include "tree/index.h"

/* While this is in force, errors that report damage name the page. */
typedef struct ZmBlame
{
	Relation rel;
	BlockNumber block;
	ErrorContextCallback context;
} ZmBlame;

/* A locked tree page, which takes the blame until it is unlocked. */
typedef struct ZmLockedPage
{
	ZmAddress address;
	Buffer buffer;
	const ZmLayout *layout;
	ZmPageOpaque *opaque;
	char *entries;
	ZmBlame blame;
} ZmLockedPage;

static inline char *
zm_locked_entry(const ZmLockedPage *page, int slot)
{
	return page->entries + (Size) slot * page->layout->width;
}

static inline ZmZone
zm_slot_zone(const ZmIndex *index, ZmAddress page, int slot)
{
	return page.first_zone + slot * index->span[page.level];
}

static inline int
zm_zone_slot(const ZmIndex *index, ZmAddress page, ZmZone zone)
{
	return (int) ((zone - page.first_zone) / index->span[page.level]);
}

static inline ZmAddress
zm_child_address(const ZmIndex *index, ZmAddress page, int slot,
				 BlockNumber child)
{
	return (ZmAddress){child, page.level - 1, zm_slot_zone(index, page, slot)};
}

extern void zm_corrupt(Relation rel, BlockNumber block,
					   const char *detail) pg_attribute_cold;
extern void zm_blame_begin(ZmBlame *blame, const ZmIndex *index,
						   BlockNumber block);
extern void zm_blame_end(ZmBlame *blame);
extern void zm_page_init(Page page, ZmPageType type, Size used);
extern void zm_tree_page_init(Page page, ZmPageOpaque opaque);
extern Buffer zm_new_page(Relation rel, ForkNumber fork);
extern Buffer zm_read_page(Relation rel, BlockNumber block, ZmPageType type,
						   bool exclusive);

/* Pages are unlocked in the opposite order to that in which they were locked. */
extern void zm_lock_page(ZmLockedPage *page, const ZmIndex *index,
						 ZmAddress address, bool exclusive);
extern void zm_lock_root(ZmLockedPage *page, ZmIndex *index, bool exclusive);
extern void zm_unlock_page(ZmLockedPage *page);
extern ZmAddress zm_parent_address(const ZmIndex *index,
								   const ZmLockedPage *page);
extern ZmAddress zm_root_address(ZmIndex *index);
extern void zm_copy_entries(const ZmIndex *index, ZmAddress address, int slot,
							int count, char *entries);

#endif /* ZM_PAGE_H */
