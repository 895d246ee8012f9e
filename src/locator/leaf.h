/*
 * leaf.h
 *	  How a leaf of the locator stores its runs.
 */
#ifndef ZM_LEAF_H
#define ZM_LEAF_H

#include "locator/locator_page.h"

#define ZM_RUNS_PER_GROUP 32
#define ZM_MAX_TAIL_RUNS 128

/* Goes through the runs of a locked leaf that meet some keys. */
typedef struct ZmLeafScan
{
	const ZmLocatorPage *leaf;
	const ZmNormKey *first; /* of the keys, as in a ZmKeySpan */
	const ZmNormKey *last;
	int start_group;	/* the last that starts at or before "first" */
	bool knows_start;	/* the next field has been set */
	bool starts_before; /* that group starts before "first", and not at it */
	int group;			/* the next to decode */
	int at;				/* in the body */
	int group_end;
	int tail_at;
	ZmRun run; /* the latest one */
	uint8 first_bytes[ZM_NORMKEY_BYTES];
	uint8 last_bytes[ZM_NORMKEY_BYTES];
} ZmLeafScan;

extern void zm_leaf_scan_start(ZmLeafScan *scan, const ZmLocatorPage *leaf,
							   const ZmNormKey *first, const ZmNormKey *last);
extern const ZmRun *zm_leaf_next(ZmLeafScan *scan);
extern int zm_leaf_leap(ZmLeafScan *scan);
extern int zm_leaf_newest(const ZmLocatorPage *leaf, BlockNumber block,
						  ZmRun *run);
extern ZmRuns zm_leaf_runs(const ZmLocatorPage *leaf);
extern bool zm_leaf_group_near(const ZmLocatorPage *leaf, const ZmFence *place,
							   int distance, ZmFence *start);
extern void zm_leaf_check(const ZmLocatorPage *leaf);

#endif /* ZM_LEAF_H */
