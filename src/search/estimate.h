/*
 * estimate.h
 *	  Bounded-cost estimates of how many zones a condition reads.
 */
#ifndef ZM_ESTIMATE_H
#define ZM_ESTIMATE_H

#include "tree/cursor.h"

/* A search prunes poorly if it reads this share of the zones in doubt. */
#define ZM_POOR_SHARE 0.3

typedef struct ZmEstimate
{
	double zones;		/* not ruled out */
	double whole_zones; /* of those, the ones whose every row matches */
	double runs;		/* of consecutive zones */
	double index_pages;
} ZmEstimate;

extern ZmEstimate zm_estimate(ZmIndex *index, const ZmCond *cond,
							  ZmZone heap_zones);
extern bool zm_sample_zone(ZmIndex *index, ZmVisit *visit, int i, int nsamples,
						   ZmZone heap_zones, ZmSpan *span);

#endif /* ZM_ESTIMATE_H */
