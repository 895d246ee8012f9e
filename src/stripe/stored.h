/*
 * stored.h
 *	  The flags that say which of a stripe's pages can be believed.
 */
#ifndef ZM_STORED_H
#define ZM_STORED_H

#include "storage/meta.h"
#include "stripe/stripe.h"

/* What some segments from all over the table say of the stripes. */
typedef struct ZmStripeSample
{
	ZmStripeStats stats;
	double bytes; /* of all the stripes */
} ZmStripeSample;

extern ZmParts zm_visible_parts(ZmVisibility *visibility, ZmZone zone,
								const bool *present);
extern int zm_keep_stored(ZmSegments *segments, uint32 segment, bool *pages);
extern void zm_flag_stored(ZmSegments *segments, uint32 segment,
						   const ZmStripeContents *contents);
extern ZmStripeSample zm_stripes_measure(ZmIndex *index, Relation heap);

#endif /* ZM_STORED_H */
