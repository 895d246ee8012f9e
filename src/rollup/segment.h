/*
 * segment.h
 *	  The zones under a rollup, which say whether it can be believed.
 */
#ifndef ZM_SEGMENT_H
#define ZM_SEGMENT_H

#include "heap/visibility.h"
#include "rollup/store.h"
#include "storage/meta.h"

typedef enum ZmSegmentState
{
	ZM_SEGMENT_CHANGED, /* some page is not all-visible, or some zone is not sealed */
	ZM_SEGMENT_SEALED, /* ready to be rolled up */
	ZM_SEGMENT_ROLLED, /* its rollup, if it has one, is exact */
} ZmSegmentState;

/* Goes through an index's segments, mostly forwards. */
typedef struct ZmSegments
{
	ZmIndex *index;
	ZmVisibility *visibility;
	ZmDirectory directory;
	ZmAddress leaf; /* of the zone tree, that was last used; block 0 if none */
	uint64 rows;	/* of the last segment that was found sealed or rolled */
} ZmSegments;

/* Does the index keep rollups that this session can read? */
static inline bool
zm_has_rollups(const ZmIndex *index)
{
	return index->zones_per_rollup > 0 && index->reordered == 0;
}

/* Returns a segment's first zone. */
static inline ZmZone
zm_segment_zone(const ZmIndex *index, uint64 segment)
{
	return segment * index->zones_per_rollup;
}

/* Returns how many segments it takes to cover a heap of this length. */
static inline uint32
zm_segments_in_blocks(const ZmIndex *index, BlockNumber nblocks)
{
	return (uint32) ((zm_zones_in_blocks(index, nblocks) +
					  index->zones_per_rollup - 1) /
					 index->zones_per_rollup);
}

extern ZmSegments zm_segments_open(ZmIndex *index, ZmVisibility *visibility);
extern ZmSegmentState zm_segment_state(ZmSegments *segments, uint32 segment);
extern ZmRollup *zm_segment_rollup(ZmSegments *segments, uint32 segment,
								   BlockNumber *block);
extern void zm_segment_note_rolled(ZmSegments *segments, uint32 segment);
extern ZmRollupStats zm_rollups_measure(ZmIndex *index, Relation heap);
extern double zm_rollup_share(const ZmIndex *index, const ZmRollupStats *stats,
							  uint32 columns);

#endif /* ZM_SEGMENT_H */
