/*
 * reshape.h
 *	  Splits and joins the locator's pages, and keeps the list of free ones.
 */
#ifndef ZM_RESHAPE_H
#define ZM_RESHAPE_H

#include "locator/pack.h"

/* The right to change the shape of the tree: an exclusive lock on the anchor. */
typedef struct ZmReshape
{
	const ZmIndex *index;
	Buffer buffer;
	const ZmAnchor *stored;
	ZmAnchor anchor;	/* as the next WAL record will leave it */
	BlockNumber parent; /* that zm_make_parent_room() last made room in */
} ZmReshape;

extern void zm_reshape_begin(ZmReshape *reshape, const ZmIndex *index);
extern void zm_reshape_end(ZmReshape *reshape);
extern void zm_make_parent_room(ZmReshape *reshape, const ZmFence *place,
								int level);
extern void zm_split_leaf(ZmReshape *reshape, const ZmLocatorPage *leaf,
						  const ZmRuns *runs);
extern void zm_join_neighbors(const ZmIndex *index, const ZmFence *place);

#endif /* ZM_RESHAPE_H */
