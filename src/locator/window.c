/*
 * window.c
 *	  Takes the locator's keys a window at a time, in either direction.
 *
 * A window lies within one leaf, and ends where a group of runs starts.  Windows that follow
 * one another share a fence, so each row is in just one, however the tree changes between
 * them.  With these runs, and a window from 1 up to 7,
 *
 *		A: 1-5,  B: 3,  A: 6,  C: 6-9
 *
 * the pages are A from 1, B from 3 and C from 6.  Going backwards they are C from 9, A from 6
 * and B from 3.  C is in the next window too, for its rows from 7 on.
 */
#include "postgres.h"

#include "common/hashfn.h"
#include "miscadmin.h"
#include "port/pg_bitutils.h"

#include "locator/key_locks.h"
#include "locator/window.h"
#include "storage/wait.h"

typedef ZmWindowPage *PagePointer;

static inline int
compare_pages(const ZmWindowPage *a, const ZmWindowPage *b, bool backward)
{
	int order = zm_start_compare(&a->start, &b->start, backward);

	if (order != 0 || a->block == b->block)
		return order;
	return (a->block < b->block) == backward ? 1 : -1;
}

#define ST_SORT sort_pages
#define ST_ELEMENT_TYPE PagePointer
#define ST_COMPARE_ARG_TYPE bool
#define ST_COMPARE(a, b, backward) compare_pages(*(a), *(b), *(backward))
#define ST_SCOPE static
#define ST_DEFINE
#include "lib/sort_template.h"

/* The last place before a fence, which must not be the first place of all. */
static ZmFence
place_before(const ZmFence *fence)
{
	ZmFence place = *fence;
	ZmNormKey *key = &place.key;

	if (fence->infinite)
		place = (ZmFence){0};
	else if (fence->block > 0)
	{
		place.block--;
		return place;
	}

	/* Take the last block of the greatest normalized key that is less than the fence's. */
	place.block = InvalidBlockNumber;
	if (key->len > 0 && key->bytes[key->len - 1]-- == 0)
		key->len--;
	else
	{
		memset(key->bytes + key->len, 0xFF, ZM_NORMKEY_BYTES - key->len);
		key->len = ZM_NORMKEY_BYTES;
	}
	return place;
}

/* Moves one of the window's fences in to another, if that lies inside it. */
static void
narrow_to(ZmWindow *window, const ZmFence *fence, bool backward)
{
	if (zm_fence_precedes(&window->low, fence) &&
		zm_fence_precedes(fence, &window->high))
		*(backward ? &window->low : &window->high) = *fence;
}

static void
add_page(ZmWindow *window, const ZmRun *run, bool backward)
{
	ZmWindowPage *page;

	if (window->count == window->room)
	{
		Size size;

		window->room = Max(2 * window->room, 2 * ZM_RUNS_PER_GROUP);
		size = (sizeof(ZmWindowPage) + sizeof(PagePointer)) * window->room;
		window->found = window->found != NULL ? repalloc(window->found, size)
											  : palloc(size);
		window->pages = (PagePointer *) (window->found + window->room);
	}
	page = &window->found[window->count++];
	page->block = run->block;
	page->row = run->row;
	page->start.len = backward ? run->last_len : run->first_len;
	memcpy(page->start.bytes, backward ? run->last : run->first,
		   page->start.len);
}

/*
 * Keeps only the first mention of each heap page, which names a row only if they all name that one.
 * A damaged run can name InvalidBlockNumber, which no reader must meet.
 */
static void
drop_repeats(ZmWindow *window)
{
	uint32 size = pg_nextpower2_32(2 * window->count);
	PagePointer *seen = palloc0(sizeof(PagePointer) * size);
	int kept = 0;

	for (int i = 0; i < window->count; i++)
	{
		ZmWindowPage *page = window->pages[i];
		uint32 at = murmurhash32(page->block) & (size - 1);

		while (seen[at] != NULL && seen[at]->block != page->block)
			at = (at + 1) & (size - 1);
		if (seen[at] != NULL && seen[at]->row != page->row)
			seen[at]->row = InvalidOffsetNumber;
		if (seen[at] == NULL && page->block != InvalidBlockNumber)
			window->pages[kept++] = seen[at] = page;
	}
	window->count = kept;
	pfree(seen);
}

/*
 * Takes a window of about so many groups of runs off the start, or else the end, of the rows
 * from "low" up to "high".  Moves that fence past it.  "window" is zeroed before its first use.
 * "kept" is as for zm_locator_revisit().
 */
void
zm_window_take(ZmWindow *window, const ZmIndex *index, ZmFence *low,
			   ZmFence *high, bool backward, int groups, Buffer *kept)
{
	ZmFence place = backward ? place_before(high) : *low;
	ZmLocatorPage leaf;
	ZmLeafScan scan;
	const ZmRun *run;
	ZmFence group;
	ZmFence last;

	Assert(zm_fence_precedes(low, high) && groups > 0);
	CHECK_FOR_INTERRUPTS();
	zm_wait_point("window-before-leaf");
	window->index_pages = zm_locator_revisit(&leaf, index, &place, kept);
	window->low = *low;
	window->high = *high;
	last =
		backward ? zm_low_fence(leaf.contents) : zm_high_fence(leaf.contents);
	narrow_to(window, &last, backward);
	if (zm_leaf_group_near(&leaf, &place, backward ? 1 - groups : groups,
						   &group))
		narrow_to(window, &group, backward);

	/* The high fence's own key can be the start of all the rest of the leaf's. */
	last = place_before(&window->high);
	if (zm_takes_key_locks(index))
		zm_lock_keys(&leaf, &(ZmKeySpan){window->low.key, last.key});
	window->count = 0;
	zm_leaf_scan_start(&scan, &leaf, &window->low.key, &last.key);
	while ((run = zm_leaf_next(&scan)) != NULL)
	{
		if (zm_run_is_between(run, &window->low, &window->high))
			add_page(window, run, backward);
	}
	zm_locator_unlock(&leaf);

	if (backward)
		*high = window->low;
	else
		*low = window->high;
	if (window->count == 0)
		return;
	for (int i = 0; i < window->count; i++)
		window->pages[i] = &window->found[backward ? window->count - 1 - i : i];
	sort_pages(window->pages, window->count, &backward);
	drop_repeats(window);
}
