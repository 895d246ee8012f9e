/*
 * rolled.h
 *	  The zones under a rollup, which say whether it can be believed.
 */
#ifndef ZM_ROLLED_H
#define ZM_ROLLED_H

#include "rollup/rollup.h"
#include "segment/segment.h"
#include "storage/meta.h"

typedef enum ZmSegmentState
{
	ZM_SEGMENT_CHANGED, /* some page is not all-visible, or some zone not sealed */
	ZM_SEGMENT_SEALED, /* ready to be rolled up */
	ZM_SEGMENT_ROLLED, /* its rollup, if it has one, is exact */
} ZmSegmentState;

extern ZmSegmentState zm_segment_state(ZmSegments *segments, uint32 segment);
extern ZmRollup *zm_rollup_load(ZmSegments *segments, uint32 segment,
								BlockNumber *block);
extern ZmRollup *zm_segment_rollup(ZmSegments *segments, uint32 segment,
								   BlockNumber *block);
extern void zm_segment_note_rolled(ZmSegments *segments, uint32 segment);
extern ZmRollupStats zm_rollups_measure(ZmIndex *index, Relation heap);
extern bool zm_stripes_beat_rollups(const ZmIndex *index, Relation heap,
									const ZmMetaTail *tail);
extern double zm_rollup_share(const ZmIndex *index, const ZmRollupStats *stats,
							  uint32 columns);

#endif /* ZM_ROLLED_H */
