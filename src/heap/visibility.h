/*
 * visibility.h
 *	  The visibility map, and when a sealed entry can be believed.
 */
#ifndef ZM_VISIBILITY_H
#define ZM_VISIBILITY_H

#include "utils/snapshot.h"

#include "tree/cursor.h"

/* A reader of the visibility map, which keeps one of its pages pinned. */
typedef struct ZmVisibility
{
	const ZmIndex *index;
	Relation heap;
	BlockNumber nblocks; /* of the heap, read when this was set up */
	Buffer map;
} ZmVisibility;

extern void zm_visibility_begin(ZmVisibility *visibility, const ZmIndex *index,
								Relation heap);
extern void zm_visibility_begin_within(ZmVisibility *visibility,
									   const ZmIndex *index, Relation heap,
									   BlockNumber nblocks);
extern void zm_visibility_end(ZmVisibility *visibility);
extern int zm_count_visible(ZmVisibility *visibility, ZmAddress page,
							int position, int count);
extern bool zm_all_visible(ZmVisibility *visibility, ZmAddress page,
						   int position);
extern bool zm_seals_usable(const ZmIndex *index, Snapshot snapshot);
extern int zm_read_seals(ZmVisibility *visibility, ZmAddress page, int position,
						 int count, char *entries);
extern int zm_renew_seals(ZmVisibility *visibility, ZmCursor *cursor,
						  const ZmHit *hit);

#endif /* ZM_VISIBILITY_H */
