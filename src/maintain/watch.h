/*
 * watch.h
 *	  Keeps the stored overlap honest while rows are written.
 */
#ifndef ZM_WATCH_H
#define ZM_WATCH_H

#include "tree/widen.h"

extern void zm_watch_locator(ZmIndex *index, Relation heap);
extern void zm_watch_growth(ZmIndex *index, ZmZone zone);
extern void zm_watch_overlap(ZmIndex *index, Relation heap, ItemPointer tid,
							 ZmWidening widening);

#endif /* ZM_WATCH_H */
