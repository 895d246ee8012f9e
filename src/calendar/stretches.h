/*
 * stretches.h
 *	  Maps a vector of times, by remembering every stretch that has one result.
 */
#ifndef ZM_STRETCHES_H
#define ZM_STRETCHES_H

#include "batch/vector.h"
#include "calendar/bucket.h"

typedef struct ZmStretches
{
	ZmBucket bucket;
	ZmCodebook
		results; /* each stretch has a code, and two may have the same result */
	int count;
	int room;
	struct ZmKnownStretch *known; /* in order */
	int recent;
	int64 codes[ZM_BATCH_ROWS];
} ZmStretches;

extern ZmStretches *zm_stretches_create(const ZmMapping *mapping);
extern bool zm_stretches_map(ZmStretches *stretches, const ZmVector *times,
							 const bool *mask, int count, bool may_fail,
							 ZmVector *results);

#endif /* ZM_STRETCHES_H */
