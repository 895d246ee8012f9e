/*
 * check.c
 *	  Checks the locator's tree, for zonemap_verify.
 *
 * The tree may be changing, so each level is walked by its fences, as a search would.  The
 * anchor is locked for one inner page at a time, to compare it with its children while no
 * page can move.  It is never held for long, as inserters that must split wait for it.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/memutils.h"

#include "locator/check.h"

/* Only so many free pages are checked, as the anchor must stay locked throughout. */
#define MAX_FREE_CHECKED 1000

static bool
has_fences(const ZmLocatorPage *page, const ZmFence *low, const ZmFence *high)
{
	ZmFence own_low = zm_low_fence(page->contents);
	ZmFence own_high = zm_high_fence(page->contents);

	return zm_fences_equal(&own_low, low) && zm_fences_equal(&own_high, high);
}

/* The children must lie side by side, and together take up just their parent's place. */
static void
check_children(const ZmLocatorPage *parent, const ZmDownlink *downlinks,
			   int count, const ZmFence *end)
{
	for (int i = 0; i < count; i++)
	{
		const ZmFence *low = &downlinks[i].low;
		const ZmFence *high = i + 1 < count ? &downlinks[i + 1].low : end;
		ZmLocatorPage child;

		if (zm_fence_compare(low->key.bytes, low->key.len, low->block, high) >=
			0)
			zm_locator_damaged(parent, "The downlinks are out of order.");
		zm_locator_lock(&child, parent->index, downlinks[i].child, false);
		if (child.level != parent->level - 1 || !has_fences(&child, low, high))
			zm_locator_damaged(
				&child,
				"The page is not the one that a pointer to it expects.");
		zm_locator_unlock(&child);
	}
}

/* Checks the page of a level that holds a place, and moves the place on past it. */
static void
check_page(const ZmIndex *index, ZmFence *place, int level)
{
	int count;
	ZmDownlink *downlinks;
	ZmLocatorPage page;
	ZmAnchor *anchor;
	Buffer buffer;

	if (level == 0)
	{
		zm_locator_descend(&page, index, place, 0, 0, NULL);
		zm_leaf_check(&page);
		*place = zm_high_fence(page.contents);
		zm_locator_unlock(&page);
		return;
	}

	buffer = zm_anchor_lock(index, false, &anchor);
	if (!zm_locator_descend(&page, index, place, level, ZM_ANCHORED, NULL))
		zm_corrupt(index->rel, index->locator.root,
				   "The root has lost a level.");
	downlinks = palloc(sizeof(ZmDownlink) * page.contents->header.count);
	count = zm_downlinks_read(&page, downlinks);
	*place = zm_high_fence(page.contents);
	if (!has_fences(&page, &downlinks[0].low, place))
		zm_locator_damaged(&page,
						   "The first downlink is not at the low fence.");
	zm_locator_unlock(&page);
	check_children(&page, downlinks, count, place);
	UnlockReleaseBuffer(buffer);
}

static void
check_free_list(const ZmIndex *index)
{
	ZmAnchor *anchor;
	Buffer buffer = zm_anchor_lock(index, false, &anchor);
	BlockNumber block = anchor->first_free;
	uint32 count = 0;

	for (; block != 0 && count < Min(anchor->free_pages, MAX_FREE_CHECKED);
		 count++)
	{
		ZmLocatorPage page;

		zm_locator_lock(&page, index, block, false);
		if (page.level != ZM_FREE_LEVEL)
			zm_locator_damaged(&page,
							   "The page is listed as free, but is in use.");
		block = page.contents->header.low.block;
		zm_locator_unlock(&page);
	}
	if (count < MAX_FREE_CHECKED && (block != 0 || count != anchor->free_pages))
		zm_corrupt(index->rel, index->locator.anchor,
				   "The list of free pages is not as long as it says.");
	UnlockReleaseBuffer(buffer);
}

/* Raises an error that names a page, unless the tree is sound. */
void
zm_locator_check(const ZmIndex *index)
{
	MemoryContext scratch = AllocSetContextCreate(
		CurrentMemoryContext, "zonemap locator check", ALLOCSET_DEFAULT_SIZES);
	MemoryContext old = MemoryContextSwitchTo(scratch);
	ZmFence start = {0};
	ZmLocatorPage leaf;
	ZmDescent descent;

	zm_locator_descend(&leaf, index, &start, 0, 0, &descent);
	zm_locator_unlock(&leaf);
	for (int level = descent.top; level >= 0; level--)
	{
		for (ZmFence place = start; !place.infinite;
			 MemoryContextReset(scratch))
		{
			CHECK_FOR_INTERRUPTS();
			check_page(index, &place, level);
		}
	}
	check_free_list(index);
	MemoryContextSwitchTo(old);
	MemoryContextDelete(scratch);
}

/* Raises an error that names a page, unless a run covers this row. */
void
zm_locator_check_row(const ZmIndex *index, const ZmNormKey *key,
					 BlockNumber block, OffsetNumber root)
{
	ZmFence place = {.block = block, .key = *key};
	ZmLocatorPage leaf;
	ZmLeafScan scan;
	const ZmRun *run;

	zm_locator_descend(&leaf, index, &place, 0, 0, NULL);
	zm_leaf_scan_start(&scan, &leaf, key, key);
	do
		run = zm_leaf_next(&scan);
	while (run != NULL &&
		   (run->block != block || !zm_run_reaches(run, key->bytes, key->len) ||
			(run->row != InvalidOffsetNumber && run->row != root)));
	if (run == NULL)
		zm_locator_damaged(
			&leaf,
			psprintf("No run of the locator covers a row of heap block %u.",
					 block));
	zm_locator_unlock(&leaf);
}
