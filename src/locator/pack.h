/*
 * pack.h
 *	  Writes runs to a leaf of the locator.
 */
#ifndef ZM_PACK_H
#define ZM_PACK_H

#include "locator/leaf.h"

/* What packed runs may take, if the leaf is still to have a tail worth the packing. */
#define ZM_LEAF_ROOM (ZM_BODY_SIZE - 600)

/* What a build packs into a leaf. */
#define ZM_LEAF_FILL (ZM_LEAF_ROOM - 100)

extern bool zm_leaf_has_room(const ZmLocatorPage *leaf, int bytes);
extern void zm_leaf_append(const ZmLocatorPage *leaf, const ZmRun *run,
						   bool replaces_newest);
extern int zm_leaf_pack(ZmLocatorContents *contents, const ZmLocator *locator,
						const ZmRuns *runs, const ZmFence *low,
						const ZmFence *high, int room);
extern bool zm_leaf_repack(const ZmLocatorPage *leaf, const ZmRuns *runs,
						   int room);
extern bool zm_leaf_pack_tail(const ZmLocatorPage *leaf, int room);

#endif /* ZM_PACK_H */
