/*
 * widen.c
 *	  Carrying changes up the tree.
 *
 * A search skips all that is under an entry which rules its condition out.  So
 * a new row must widen its zone's entry, and those above it up to an open page.
 *
 * An inserter goes from the leaf upwards, with one lock at a time.  A parent is
 * recomputed only under its child's lock, and so either sees the inserter's
 * change to the child, or is widened by the inserter afterwards.
 */
#include "postgres.h"

#include "storage/wait.h"
#include "storage/wal.h"
#include "tree/widen.h"

/* Is the zone at this position of a leaf the last that has rows? */
static bool
is_at_end(const ZmLockedPage *page, int position)
{
	return (page->opaque->flags & ZM_PAGE_OPEN) &&
		   (position + 1 == page->layout->fanout ||
			zm_entry_rows(page->layout, zm_locked_entry(page, position + 1)) ==
				0);
}

/* Says what storing "widened" at this position of a leaf would do. */
static ZmWidening
classify_widening(const ZmLockedPage *page, int position, const char *widened)
{
	const ZmLayout *layout = page->layout;
	const char *entry = zm_locked_entry(page, position);

	if (zm_entry_rows(layout, entry) == 0)
		return ZM_STARTED_ZONE;
	if (is_at_end(page, position) ||
		memcmp(entry + layout->header_size, widened + layout->header_size,
			   layout->width - layout->header_size) == 0)
		return ZM_WIDENED_LITTLE;
	return ZM_WIDENED_OLD_ZONE;
}

/* Copies an entry that is to be widened.  The stripe no longer has all of the row's page. */
static inline void
copy_for_row(const ZmIndex *index, const ZmLockedPage *page, const char *entry,
			 const ZmNewRows *row, char *copy)
{
	memcpy(copy, entry, page->layout->width);
	if (index->keeps_stripes && page->address.level == 0)
		ZM_STORED_PARTS(copy) &= ~row->columns[0].part;
}

/*
 * Widens the page's entry over the zone.  Under a share lock it cannot write,
 * and returns false if the entry needs to change. *parent is the page to widen
 * next, or has an invalid block.  A leaf that changes sets *widening.
 */
static bool
widen_entry(const ZmIndex *index, ZmAddress address, bool exclusive,
			ZmZone zone, const ZmNewRows *row, ZmAddress *parent,
			ZmWidening *widening)
{
	ZmLockedPage page;
	ZmEntrySpace widened;
	int position = zm_zone_position(index, address, zone);
	const char *entry;
	bool changes;

	zm_lock_page(&page, index, address, exclusive);
	entry = zm_locked_entry(&page, position);
	copy_for_row(index, &page, entry, row, widened.data);
	zm_entry_widen(page.layout, widened.data, row);
	changes = memcmp(entry, widened.data, page.layout->width) != 0;

	if (changes && exclusive)
	{
		if (address.level == 0)
			*widening = classify_widening(&page, position, widened.data);

		/*
		 * With no locator, lookups need the zones to be as tight as they can be.  An old
		 * zone gets no guessed lead either: it takes only a few rows, and a search for the
		 * newest would read every zone whose lead reached them.
		 */
		if (zm_has_locator(index))
		{
			copy_for_row(index, &page, entry, row, widened.data);
			zm_entry_widen_loosely(page.layout, widened.data, row,
								   address.level > 0 ||
									   is_at_end(&page, position));
		}
		zm_write(index->logged, page.buffer, entry, widened.data,
				 page.layout->width);
	}

	/* Closing this page takes its lock, and so will take in our row. */
	if (page.opaque->flags & ZM_PAGE_OPEN)
		parent->block = InvalidBlockNumber;
	else
		*parent = zm_parent_address(index, &page);
	zm_unlock_page(&page);
	return exclusive || !changes;
}

/*
 * Makes every entry over the zone valid for the row, and unseals them.
 *
 * We go on upwards even from an entry that admits the row already: the writer
 * that widened it may not have reached the parent yet, or may have failed.
 */
ZmWidening
zm_widen(const ZmIndex *index, ZmAddress leaf, ZmZone zone,
		 const ZmNewRows *row)
{
	ZmAddress parent = {0};
	ZmWidening widening = ZM_WIDENED_LITTLE;

	Assert(leaf.level == 0);
	Assert(zone - leaf.first_zone < index->reach[1]);

	/*
	 * A leaf nearly always changes, so lock it exclusively at once.  Higher
	 * pages seldom do, and many backends want them, so try a share lock first.
	 */
	widen_entry(index, leaf, true, zone, row, &parent, &widening);
	for (;;)
	{
		ZmAddress address = parent;

		zm_wait_point("insert-between-levels");
		if (address.block == InvalidBlockNumber)
			return widening;
		if (!widen_entry(index, address, false, zone, row, &parent, &widening))
			widen_entry(index, address, true, zone, row, &parent, &widening);
	}
}

static bool
has_entry_in(const ZmLockedPage *page, ZmSealState state)
{
	for (int position = 0; position < page->layout->fanout; position++)
	{
		if (zm_entry_state(zm_locked_entry(page, position)) == state)
			return true;
	}
	return false;
}

/* Is every entry of the page sealed or empty? */
static bool
all_exact(const ZmLockedPage *page)
{
	for (int position = 0; position < page->layout->fanout; position++)
	{
		const char *entry = zm_locked_entry(page, position);

		if (zm_entry_state(entry) != ZM_SEALED &&
			!zm_entry_is_empty(page->layout, entry))
			return false;
	}
	return true;
}

/* Sets the parent's entry to the merge of the page, and so closes the page. */
static void
write_parent(const ZmIndex *index, const ZmLockedPage *page, ZmEvent event)
{
	ZmAddress address = zm_parent_address(index, page);
	const ZmLayout *layout = zm_layout(index, address.level);
	uint8 flags = page->opaque->flags & ~ZM_PAGE_OPEN;
	ZmLockedPage parent;
	ZmEntrySpace merged;
	ZmChange change;
	const char *entry;

	zm_lock_page(&parent, index, address, true);
	entry = zm_locked_entry(
		&parent, zm_zone_position(index, address, page->address.first_zone));
	if (zm_entry_child(entry) != page->address.block)
		zm_corrupt(index->rel, page->address.block,
				   "The page's parent does not point back at it.");
	memcpy(merged.data, entry, layout->header_size);
	zm_entry_merge(layout, merged.data, page->layout, page->entries,
				   page->layout->fanout,
				   zm_entry_state(entry) == ZM_OPEN ? NULL : entry);
	zm_entry_transition(merged.data, event, 0);

	zm_change_start(&change, index->logged);
	zm_change_write(&change, page->buffer, &page->opaque->flags, &flags,
					sizeof(flags));
	zm_change_write(&change, parent.buffer, entry, merged.data, layout->width);
	zm_change_finish(&change);
	zm_unlock_page(&parent);
}

/* Closes a page other than the root, unless it has an open entry. */
void
zm_close_page(const ZmIndex *index, ZmAddress address)
{
	ZmLockedPage page;

	zm_lock_page(&page, index, address, true);
	if ((page.opaque->flags & ZM_PAGE_OPEN) && !has_entry_in(&page, ZM_OPEN))
		write_parent(index, &page, ZM_ON_MERGE);
	zm_unlock_page(&page);
}

/*
 * Narrows the entry for a closed page to what the page holds now, and seals it
 * if all of that is exact.  Only the one sealer may call this.
 */
void
zm_recompute_parent(const ZmIndex *index, ZmAddress address)
{
	ZmLockedPage page;

	zm_lock_page(&page, index, address, false);
	if (!(page.opaque->flags & ZM_PAGE_OPEN))
		write_parent(index, &page,
					 !index->partial && all_exact(&page) ? ZM_ON_SEAL
														 : ZM_ON_MERGE);
	zm_unlock_page(&page);
}
