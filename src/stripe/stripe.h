/*
 * stripe.h
 *	  A segment's rows, column by column: how a stored stripe is read.
 */
#ifndef ZM_STRIPE_H
#define ZM_STRIPE_H

#include "segment/segment.h"
#include "stripe/chunk.h"
#include "stripe/contents.h"

/* Reads one stripe after another, and keeps its buffers between them. */
typedef struct ZmStripe
{
	const ZmIndex *index;
	ZmStripeContents contents;
	uint32 loaded; /* a bit for each column that has been read */
	ZmChunk *chunks;

	/* The rest is private. */
	ZmSegments *segments;
	uint32 segment;
	ZmDirEntry entry;	   /* of the contents */
	MemoryContext parsed;  /* is reset for each stripe */
	StringInfoData *bytes; /* by column, and then those of the contents */
} ZmStripe;

/* Has the stripe a page's rows, with their values of all these columns? */
static inline bool
zm_stripe_has_page(const ZmStripe *stripe, uint32 page, uint32 columns)
{
	return zm_contents_has_page(&stripe->contents, page, columns);
}

extern uint32 zm_stripe_checksum(const char *bytes, int len);
extern ZmStripe *zm_stripe_create(const ZmIndex *index);
extern bool zm_stripe_open(ZmStripe *stripe, ZmSegments *segments,
						   uint32 segment);
extern bool zm_stripe_load(ZmStripe *stripe, uint32 columns);
extern int zm_stripe_page_rows(const ZmStripe *stripe, uint32 page,
							   ZmVectorSpace *spaces, ZmVector *vectors);
extern void zm_stripe_damaged(const ZmStripe *stripe,
							  const char *detail) pg_attribute_cold;

#endif /* ZM_STRIPE_H */
