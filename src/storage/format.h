/*
 * format.h
 *	  The pages of a zonemap index.  docs/format.md specifies the bytes.
 *
 * Block 0 is the metapage, which only meta.c reads.  A tree page is an array of
 * entries of one width, with no line pointers.  A registry page lists the
 * versions of one collation.  Every page ends in a ZmPageOpaque.
 */
#ifndef ZM_FORMAT_H
#define ZM_FORMAT_H

#include "storage/bufpage.h"

#include "entry/layout.h"

#define ZM_PAGE_ID 0xFF5A

#define ZM_DEFAULT_PAGES_PER_ZONE 4
#define ZM_MAX_PAGES_PER_ZONE 131072

/* Two entries a page, and a zone for each of 2^32 blocks. */
#define ZM_MAX_LEVELS 33

/* Wide enough for the zone after the last, and for a whole subtree's span. */
typedef uint64 ZmZone;

typedef enum ZmPageType
{
	ZM_PAGE_META = 1,
	ZM_PAGE_TREE = 2,
	ZM_PAGE_REGISTRY = 3,
	ZM_PAGE_LOCATOR = 4,
	ZM_PAGE_ANCHOR = 5,
	ZM_PAGE_DIRECTORY = 6,
	ZM_PAGE_SHELF = 7,
} ZmPageType;

/* The page is the root, or its parent's entry for it is open. */
#define ZM_PAGE_OPEN 0x01

/* On-disk format: the special space of every page. */
typedef struct ZmPageOpaque
{
	uint32 first_zone;
	BlockNumber parent; /* of a tree page: invalid in the root, and set once */
	uint8 level;		/* 0 for a leaf */
	uint8 flags;
	uint16 unused;
	uint16 type;
	uint16 page_id;
} ZmPageOpaque;

#define ZM_CONTENTS_OFFSET MAXALIGN(SizeOfPageHeaderData)
#define ZM_OPAQUE_OFFSET (BLCKSZ - MAXALIGN(sizeof(ZmPageOpaque)))
#define ZM_CONTENTS_SIZE ((int) (ZM_OPAQUE_OFFSET - ZM_CONTENTS_OFFSET))

/* Of the widest entry, what the fields of flexible size may take together. */
#define ZM_SPARE_BYTES (ZM_CONTENTS_SIZE * 3 / 8)

/* Returns the page's special space, without trusting its header. */
static inline ZmPageOpaque *
zm_page_opaque(Page page)
{
	return (ZmPageOpaque *) ((char *) page + ZM_OPAQUE_OFFSET);
}

/* Returns the entry at this position of a tree page. */
static inline char *
zm_page_entry(Page page, const ZmLayout *layout, int position)
{
	return (char *) page + ZM_CONTENTS_OFFSET + (Size) position * layout->width;
}

/* On-disk format: one version of a collation that has written to the index. */
typedef struct ZmVersionRecord
{
	ZmVersionId id;
	char provider;
	char unused[3];
	uint8 identity[ZM_IDENTITY_BYTES];
	char library[ZM_LIBRARY_BYTES];
	ZmDigests digests;
} ZmVersionRecord;

/* The contents of a registry page.  Records are in the order of their ids. */
typedef struct ZmRegistry
{
	uint32 issued; /* ids that the page has ever given out */
	uint32 count;
	ZmVersionRecord records[ZM_MAX_VERSIONS];
} ZmRegistry;

#endif /* ZM_FORMAT_H */
