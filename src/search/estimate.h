/*
 * estimate.h
 *	  How many pages a search will read.
 */
#ifndef ZM_ESTIMATE_H
#define ZM_ESTIMATE_H

#include "tree/cursor.h"

/* A search prunes poorly if it reads this share of the zones in doubt. */
#define ZM_POOR_SHARE 0.3

/* What one search reads.  It says nothing of how the pages are found. */
typedef struct ZmEstimate
{
	double pages; /* of the heap */

	/* Of those, the ones known to have only matching rows. */
	double whole_pages;
	double seeks; /* of those, the ones that do not follow the last read */
	double index_pages;
	double
		named_share; /* of the pages, on which the locator names the one row to fetch */
	bool is_sampled; /* some entries that match were taken to be like others */
} ZmEstimate;

extern ZmEstimate zm_estimate(ZmIndex *index, const ZmCond *cond,
							  BlockNumber heap_pages);
extern double zm_estimate_zones(ZmIndex *index, const ZmCond *cond,
								ZmZone heap_zones);
extern bool zm_sample_zone(ZmIndex *index, ZmVisit *visit, int i, int nsamples,
						   ZmZone heap_zones, ZmHit *hit);

#endif /* ZM_ESTIMATE_H */
