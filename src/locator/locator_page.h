/*
 * locator_page.h
 *	  The pages of the locator's tree, and how to reach one.
 */
#ifndef ZM_LOCATOR_PAGE_H
#define ZM_LOCATOR_PAGE_H

#include "locator/run.h"
#include "storage/index.h"
#include "storage/page.h"

/*
 * On-disk format: a fence of a page.  The rest of a longer key is its "overflow", which is at the
 * end of the page's body: that of the high fence first.
 */
typedef struct ZmStoredFence
{
	BlockNumber block;
	uint8 len;
	uint8 bytes[ZM_SHORT_NORMKEY_BYTES];
	bool infinite;
	uint8 unused[2];
} ZmStoredFence;

/* On-disk format: how the contents of a leaf or an inner page begin. */
typedef struct ZmLocatorHeader
{
	ZmStoredFence low;	/* the page is for the rows from here ... */
	ZmStoredFence high; /* ... up to here */
	uint16 count;		/* of groups of packed runs, or of downlinks */
	uint16 end;			/* of those, in the body */
	uint16 tail_count;	/* a leaf's unsorted runs, which follow */
	uint16 tail_end;
} ZmLocatorHeader;

#define ZM_BODY_SIZE (ZM_CONTENTS_SIZE - (int) sizeof(ZmLocatorHeader))

typedef struct ZmLocatorContents
{
	ZmLocatorHeader header;
	uint8 body[ZM_BODY_SIZE];
} ZmLocatorContents;

/* The level of a page that is free.  Its low fence's block is the next free page. */
#define ZM_FREE_LEVEL 0xFF
#define ZM_MAX_LOCATOR_LEVELS 16

/* On-disk format: the page whose lock is needed to split or join others. */
typedef struct ZmAnchor
{
	BlockNumber first_free; /* 0 if none */
	uint32 free_pages;
	uint32 leaves;
	uint32 inner_pages;
} ZmAnchor;

/* A locked page of the tree. */
typedef struct ZmLocatorPage
{
	const ZmIndex *index;
	Buffer buffer;
	BlockNumber block;
	int level; /* 0 for a leaf */
	const ZmLocatorContents *contents;
} ZmLocatorPage;

/* An inner page's pointer to the child for the rows from a fence on. */
typedef struct ZmDownlink
{
	ZmFence low;
	BlockNumber child;
} ZmDownlink;

/* Where a descent went at each level. */
typedef struct ZmDescent
{
	int top; /* the root's level */
	int chosen[ZM_MAX_LOCATOR_LEVELS];
	int count[ZM_MAX_LOCATOR_LEVELS];
} ZmDescent;

/* For zm_locator_descend(). */
#define ZM_EXCLUSIVE 0x01
#define ZM_ANCHORED 0x02 /* the caller has the anchor locked */

/* The overflow of a fence whose key has this length. */
static inline int
zm_overflow_of(int len)
{
	return Max(len - ZM_SHORT_NORMKEY_BYTES, 0);
}

/* The bytes of the body that the fences leave for runs or downlinks. */
static inline int
zm_body_room(const ZmLocatorHeader *header)
{
	return ZM_BODY_SIZE - zm_overflow_of(header->low.len) -
		   zm_overflow_of(header->high.len);
}

/* The bytes of the contents that are in use, apart from the overflows. */
static inline Size
zm_contents_used(const ZmLocatorContents *contents)
{
	return offsetof(ZmLocatorContents, body) + contents->header.tail_end;
}

extern void zm_locator_damaged(const ZmLocatorPage *page,
							   const char *detail) pg_attribute_cold;
extern void zm_locator_page_init(Page page, int level,
								 const ZmLocatorContents *contents);
extern void zm_locator_lock(ZmLocatorPage *page, const ZmIndex *index,
							BlockNumber block, bool exclusive);
extern void zm_locator_unlock(ZmLocatorPage *page);
extern Buffer zm_anchor_lock(const ZmIndex *index, bool exclusive,
							 ZmAnchor **anchor);
extern ZmFence zm_low_fence(const ZmLocatorContents *contents);
extern ZmFence zm_high_fence(const ZmLocatorContents *contents);
extern void zm_set_fences(ZmLocatorContents *contents, const ZmFence *low,
						  const ZmFence *high);
extern bool zm_page_holds(const ZmLocatorPage *page, const ZmFence *place);
extern bool zm_locator_descend(ZmLocatorPage *page, const ZmIndex *index,
							   const ZmFence *place, int level, int flags,
							   ZmDescent *descent);
extern int zm_locator_revisit(ZmLocatorPage *leaf, const ZmIndex *index,
							  const ZmFence *place, Buffer *kept);

extern ZmDownlink zm_downlink_at(const ZmLocatorPage *page, int i);
extern int zm_downlink_for(const ZmLocatorPage *page, const ZmFence *place);
extern int zm_downlinks_read(const ZmLocatorPage *page, ZmDownlink *downlinks);
extern int zm_downlink_size(int key_len);
extern bool zm_downlinks_pack(ZmLocatorContents *contents,
							  const ZmDownlink *downlinks, int count,
							  const ZmFence *high);

#endif /* ZM_LOCATOR_PAGE_H */
