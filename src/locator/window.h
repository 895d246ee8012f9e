/*
 * window.h
 *	  Takes the locator's keys a window at a time, in either direction.
 */
#ifndef ZM_WINDOW_H
#define ZM_WINDOW_H

#include "locator/leaf.h"

/* A heap page that may have rows in a window. */
typedef struct ZmWindowPage
{
	BlockNumber block;
	OffsetNumber row; /* the only one of them, or 0 */
	ZmNormKey
		start; /* none of those rows comes before the keys that start so */
} ZmWindowPage;

/* The rows from one fence up to another, and their pages in the order of their starts. */
typedef struct ZmWindow
{
	ZmFence low;
	ZmFence high;
	int count;
	ZmWindowPage **pages;
	int index_pages; /* that were read for it */

	/* The memory is kept from one window to the next. */
	int room;
	ZmWindowPage *found;
} ZmWindow;

/* Is the row with this normalized key, on this heap page, in the window? */
static inline bool
zm_window_holds(const ZmWindow *window, const ZmNormKey *key, BlockNumber block)
{
	return zm_fence_compare(key->bytes, key->len, block, &window->low) >= 0 &&
		   zm_fence_compare(key->bytes, key->len, block, &window->high) < 0;
}

extern void zm_window_take(ZmWindow *window, const ZmIndex *index, ZmFence *low,
						   ZmFence *high, bool backward, int groups,
						   Buffer *kept);

#endif /* ZM_WINDOW_H */
