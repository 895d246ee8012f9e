/*
 * segment.h
 *	  The runs of zones that get a rollup and a stripe each.
 */
#ifndef ZM_SEGMENT_H
#define ZM_SEGMENT_H

#include "heap/stream.h"
#include "heap/visibility.h"
#include "segment/store.h"

/* On-disk format: the order of a segment's objects.  Without stripes it has only the first. */
#define ZM_ROLLUP_OBJECT 0
#define ZM_STRIPE_OBJECT 1
#define ZM_FIRST_COLUMN_OBJECT 2

/* Goes through an index's segments, mostly forwards. */
typedef struct ZmSegments
{
	ZmIndex *index;
	ZmVisibility *visibility;
	ZmDirectory directory;
	ZmAddress path
		[ZM_MAX_LEVELS]; /* by level, the zone tree's page that was last used; block 0 if none */
	uint64 rows; /* of the last segment that was found sealed or rolled */
} ZmSegments;

/* Those of a segment's zones that are on one leaf. */
typedef struct ZmSlice
{
	ZmAddress leaf;
	int position;
	int count;
} ZmSlice;

/* Does the index keep rollups that this session can read? */
static inline bool
zm_has_rollups(const ZmIndex *index)
{
	return index->keeps_rollups && index->reordered == 0;
}

/* The same for stripes. */
static inline bool
zm_has_stripes(const ZmIndex *index)
{
	return index->keeps_stripes && index->reordered == 0;
}

/* Returns a segment's first zone. */
static inline ZmZone
zm_segment_zone(const ZmIndex *index, uint64 segment)
{
	return segment * index->zones_per_segment;
}

/* Returns a segment's pages, of a heap that has so many. */
static inline ZmBlockRange
zm_segment_blocks(const ZmIndex *index, uint64 segment, BlockNumber nblocks)
{
	BlockNumber first = zm_zone_start(index, zm_segment_zone(index, segment));
	BlockNumber end = zm_zone_start(index, zm_segment_zone(index, segment + 1));

	return (ZmBlockRange){first, Max(Min(end, nblocks), first)};
}

/* Returns how many segments it takes to cover a heap of this length. */
static inline uint32
zm_segments_in_blocks(const ZmIndex *index, BlockNumber nblocks)
{
	return (uint32) ((zm_zones_in_blocks(index, nblocks) +
					  index->zones_per_segment - 1) /
					 index->zones_per_segment);
}

/* The zones from a position of a leaf up to the end of the leaf, or of their segment. */
static inline ZmSlice
zm_slice_at(const ZmIndex *index, ZmAddress leaf, int position)
{
	uint64 count = index->reach[1] - position;

	if (index->zones_per_segment > 0)
		count =
			Min(count, index->zones_per_segment - (leaf.first_zone + position) %
													  index->zones_per_segment);
	return (ZmSlice){leaf, position, (int) count};
}

/* The store's number for one of a segment's objects.  Nothing is stored if that exceeds 32 bits. */
static inline uint64
zm_segment_object(const ZmIndex *index, uint64 segment, int which)
{
	return segment * (index->keeps_stripes
						  ? ZM_FIRST_COLUMN_OBJECT + index->ncolumns
						  : 1) +
		   which;
}

extern ZmSegments zm_segments_open(ZmIndex *index, ZmVisibility *visibility);
extern bool zm_next_slice(ZmSegments *segments, uint32 segment, ZmSlice *slice);
extern ZmDirEntry zm_segment_entry(ZmSegments *segments, uint32 segment,
								   int which);

#endif /* ZM_SEGMENT_H */
