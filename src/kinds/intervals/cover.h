/*
 * cover.h
 *	  The ranges of keys that an entry's values lie in.
 */
#ifndef ZM_COVER_H
#define ZM_COVER_H

#include "entry/kind.h"

/* High words of keys, both ends included, and where in a zone they occur. */
typedef struct ZmInterval
{
	uint64 first;
	uint64 last;
	ZmParts parts;
} ZmInterval;

/* With one more at each end for the type's extreme values. */
#define ZM_MAX_DECODED_INTERVALS (ZM_MAX_INTERVALS + 2)

extern int zm_intervals_cover(ZmInterval *intervals, int count, int limit);
extern int zm_keys_cover(const uint64 *keys, int count, ZmParts parts,
						 ZmInterval *intervals, int limit);
extern int zm_intervals_join(ZmInterval *intervals, int count, int limit);

#endif /* ZM_COVER_H */
