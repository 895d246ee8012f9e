/*
 * overlap.h
 *	  How many zones one value of a column falls in.
 */
#ifndef ZM_OVERLAP_H
#define ZM_OVERLAP_H

#include "search/estimate.h"
#include "storage/meta.h"

extern ZmOverlap zm_overlap_measure(ZmIndex *index, ZmZone heap_zones);
extern ZmOverlap zm_overlap_glance(ZmIndex *index, ZmZone heap_zones,
								   uint32 seed);
extern double zm_overlap_of_own_tests(ZmIndex *index, const ZmColumn *column,
									  ZmZone heap_zones);
extern bool zm_overlap_holds(const ZmOverlap *overlap, const ZmColumn *column);
extern void zm_overlap_update(ZmIndex *index, ZmZone heap_zones);

#endif /* ZM_OVERLAP_H */
