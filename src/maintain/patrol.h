/*
 * patrol.h
 *	  Has a writer that has split a leaf of the locator look for stale runs in others.
 */
#ifndef ZM_PATROL_H
#define ZM_PATROL_H

#include "storage/index.h"
#include "storage/itemptr.h"

extern void zm_patrol(const ZmIndex *index, Relation heap, ItemPointer tid,
					  uint32 seed);
extern void zm_patrol_all_leaves(const ZmIndex *index, Relation heap);

#endif /* ZM_PATROL_H */
