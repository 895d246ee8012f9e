/*
 * inverse.h
 *	  Finds the values of a column at which a mapping reaches a given result.
 */
#ifndef ZM_INVERSE_H
#define ZM_INVERSE_H

#include "calendar/mapping.h"

/*
 * Values before "early" surely map to less than some threshold, and values from
 * "late" on surely do not.  Those in between are in doubt.  If nothing is sure
 * on one side, "early" is PG_INT64_MIN, or "late" is PG_INT64_MAX.
 */
typedef struct ZmCrossing
{
	int64 early;
	int64 late;
} ZmCrossing;

extern ZmCrossing zm_mapping_crossing(const ZmMapping *mapping,
									  int64 threshold);

#endif /* ZM_INVERSE_H */
