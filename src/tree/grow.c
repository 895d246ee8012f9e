/*
 * grow.c
 *	  Finding a zone's leaf, and growing the tree to reach it.
 *
 * Pages are made when a row first needs them, and never move.  When a zone lies
 * beyond the root's reach, a new root goes on top of the old one.
 *
 * An append would have to widen an entry at every level.  To spare it that, a
 * page made at the right edge starts open: its parent's entry says nothing, and
 * every search descends into it.  Whoever makes the next page closes this one,
 * by storing the merge of its entries in the parent.  An open entry has only
 * open ancestors, and nothing is ever opened again.
 */
#include "postgres.h"

#include "storage/wait.h"
#include "storage/wal.h"
#include "tree/grow.h"
#include "tree/widen.h"

/* Puts a new root over the old, unless the tree reaches the zone by now. */
static void
add_root(ZmIndex *index, ZmZone zone)
{
	ZmLockedPage root;

	zm_lock_root(&root, index, true);
	if (zone >= index->reach[root.address.level + 1])
	{
		Buffer buffer = zm_new_page(index->rel, MAIN_FORKNUM);
		BlockNumber block = BufferGetBlockNumber(buffer);
		PGAlignedBlock contents;
		char *entry = zm_page_entry(contents.data, zm_layout(index, 1), 0);
		ZmChange change;

		zm_tree_page_init(contents.data,
						  (ZmPageOpaque){.parent = InvalidBlockNumber,
										 .level = root.address.level + 1,
										 .flags = ZM_PAGE_OPEN});
		zm_entry_set_child(entry, root.address.block);
		zm_entry_transition(entry, ZM_ON_OPEN, 0);

		zm_change_start(&change, index->logged);
		zm_change_new_page(&change, buffer, contents.data);
		zm_change_write(&change, root.buffer, &root.opaque->parent, &block,
						sizeof(block));
		zm_change_finish(&change);
		UnlockReleaseBuffer(buffer);
	}
	zm_unlock_page(&root);
}

/* Would a child at this position be the last page of its level? */
static bool
is_right_edge(const ZmLockedPage *page, int position)
{
	if (!(page->opaque->flags & ZM_PAGE_OPEN))
		return false;
	for (int i = position + 1; i < page->layout->fanout; i++)
	{
		if (zm_entry_child(zm_locked_entry(page, i)) != ZM_NO_CHILD)
			return false;
	}
	return true;
}

/* Gives the position a child, unless it has one by now, and returns the child. */
static BlockNumber
add_child(const ZmIndex *index, ZmAddress parent, int position)
{
	ZmLockedPage page;
	BlockNumber child;

	zm_lock_page(&page, index, parent, true);
	child = zm_entry_child(zm_locked_entry(&page, position));
	if (child == ZM_NO_CHILD)
	{
		bool open = is_right_edge(&page, position);
		Buffer buffer = zm_new_page(index->rel, MAIN_FORKNUM);
		ZmEntryHeader header = {.child = BufferGetBlockNumber(buffer)};
		PGAlignedBlock contents;
		ZmChange change;

		zm_tree_page_init(contents.data,
						  (ZmPageOpaque){.first_zone = zm_position_zone(
											 index, parent, position),
										 .parent = parent.block,
										 .level = parent.level - 1,
										 .flags = open ? ZM_PAGE_OPEN : 0});
		if (open)
			zm_entry_transition((char *) &header, ZM_ON_OPEN, 0);

		zm_change_start(&change, index->logged);
		zm_change_new_page(&change, buffer, contents.data);
		zm_change_write(&change, page.buffer, zm_locked_entry(&page, position),
						&header, sizeof(header));
		zm_change_finish(&change);
		UnlockReleaseBuffer(buffer);
		child = header.child;
	}
	zm_unlock_page(&page);
	return child;
}

/*
 * Closes the page's open entries before end_position, bottom-up.  One that
 * gains an open descendant meanwhile stays open until the next call, which
 * costs searches some time and does no other harm.
 */
void
zm_close_entries_before(const ZmIndex *index, ZmAddress address,
						int end_position)
{
	for (int position = 0; address.level > 0; position++)
	{
		ZmLockedPage page;
		ZmAddress child = {0};

		zm_lock_page(&page, index, address, false);
		while (position < end_position &&
			   zm_entry_state(zm_locked_entry(&page, position)) != ZM_OPEN)
			position++;
		if (position < end_position)
			child = zm_child_address(
				index, address, position,
				zm_entry_child(zm_locked_entry(&page, position)));
		zm_unlock_page(&page);
		if (position >= end_position)
			break;

		zm_close_entries_before(index, child, zm_layout(index, 1)->fanout);
		if (child.level > 0)
			zm_wait_point("close-before-inner-page");
		zm_close_page(index, child);
	}
}

/*
 * Returns the address of the zone's leaf, and adds whatever pages are missing
 * on the way to it. *created says whether any below the root was missing.
 */
ZmAddress
zm_leaf_for(ZmIndex *index, ZmZone zone, bool *created)
{
	ZmLockedPage page;

	*created = false;
	zm_lock_root(&page, index, false);
	while (zone >= index->reach[page.address.level + 1])
	{
		zm_unlock_page(&page);
		zm_wait_point("grow-before-root");
		add_root(index, zone);
		zm_lock_root(&page, index, false);
	}

	for (;;)
	{
		ZmAddress address = page.address;
		int position = zm_zone_position(index, address, zone);
		BlockNumber child =
			address.level > 0 ? zm_entry_child(zm_locked_entry(&page, position))
							  : ZM_NO_CHILD;

		zm_unlock_page(&page);
		if (address.level == 0)
			return address;

		if (child == ZM_NO_CHILD)
		{
			zm_wait_point("grow-before-child");
			child = add_child(index, address, position);
			zm_wait_point("grow-before-close");
			zm_close_entries_before(index, address, position);
			*created = true;
		}
		address = zm_child_address(index, address, position, child);
		if (address.level == 0)
			return address;
		zm_lock_page(&page, index, address, false);
	}
}
