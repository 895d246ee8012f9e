/*
 * leaf.h
 *	  How a leaf of the locator stores its runs.
 */
#ifndef ZM_LEAF_H
#define ZM_LEAF_H

#include "locator/locator_page.h"

/* Goes through the runs of a locked leaf that meet some keys. */
typedef struct ZmLeafScan
{
	const ZmLocatorPage *leaf;
	const ZmImage *first; /* of the keys, as in a ZmKeySpan */
	const ZmImage *last;
	int start_group; /* the last that starts at or before "first" */
	int group;		 /* the next to decode */
	int left;		 /* runs in the current one */
	int at;			 /* in the body */
	int tail_at;
	ZmRun run; /* the latest one */
	uint8 first_bytes[ZM_IMAGE_BYTES];
	uint8 last_bytes[ZM_IMAGE_BYTES];
} ZmLeafScan;

extern void zm_leaf_scan_start(ZmLeafScan *scan, const ZmLocatorPage *leaf,
							   const ZmImage *first, const ZmImage *last);
extern const ZmRun *zm_leaf_next(ZmLeafScan *scan);
extern bool zm_leaf_newest_of_block(const ZmLocatorPage *leaf,
									BlockNumber block, ZmRun *run);
extern ZmRuns zm_leaf_runs(const ZmLocatorPage *leaf);
extern void zm_leaf_check(const ZmLocatorPage *leaf);

extern bool zm_leaf_has_room(const ZmLocatorPage *leaf);
extern void zm_leaf_append(const ZmLocatorPage *leaf, const ZmRun *run);
extern int zm_leaf_pack(ZmLocatorContents *contents, const ZmRuns *runs,
						const ZmFence *low, const ZmFence *high, int room);
extern bool zm_leaf_repack(const ZmLocatorPage *leaf, const ZmRuns *runs,
						   int room);

/* What packed runs may take, if the leaf is still to have a tail worth the packing. */
#define ZM_LEAF_ROOM (ZM_BODY_SIZE - 600)

#endif /* ZM_LEAF_H */
