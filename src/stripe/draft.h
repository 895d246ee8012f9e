/*
 * draft.h
 *	  A stripe in the making.
 */
#ifndef ZM_DRAFT_H
#define ZM_DRAFT_H

#include "batch/buffer.h"
#include "segment/store.h"
#include "stripe/contents.h"

typedef struct ZmDraft
{
	const ZmIndex *index;
	ZmStripeContents contents;
	uint32 next_page; /* those before it are settled */
	ZmColumnBuffer *columns;
	StringInfoData
		*bytes; /* once it is encoded: by column, and then the contents */
} ZmDraft;

extern ZmDraft *zm_draft_create(const ZmIndex *index, uint32 npages);
extern void zm_draft_start_page(ZmDraft *draft, uint32 page);
extern void zm_draft_add(ZmDraft *draft, const ZmVector *vectors, int count,
						 uint32 lacking);
extern void zm_draft_end_page(ZmDraft *draft);
extern Size zm_draft_encode(ZmDraft *draft);
extern void zm_stripe_replace(ZmStoreWriter *writer, const ZmIndex *index,
							  uint32 segment, const ZmDraft *draft);

#endif /* ZM_DRAFT_H */
