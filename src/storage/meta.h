/*
 * meta.h
 *	  The metapage: the format's version, the entries' fields, and where to start.
 */
#ifndef ZM_META_H
#define ZM_META_H

#include "storage/format.h"

/* The versions that this release reads and writes.  It builds the newest. */
#define ZM_OLDEST_FORMAT 1
#define ZM_NEWEST_FORMAT 3

/* On-disk format.  Arrays of two are for the leaf layout, then the inner one. */
typedef struct ZmStoredField
{
	uint16 kind;
	int16 column; /* -1 for the row count */
	uint16 params[ZM_FIELD_PARAMS];
	uint16 offset[2];
	uint16 width[2];
} ZmStoredField;

/* On-disk format: what the planner is told of the zones. */
typedef struct ZmOverlap
{
	uint32 zones; /* how many zones the tree reached when this was measured */
	float4 sealed_share;			/* of the zones that have rows */
	float4 columns[INDEX_MAX_KEYS]; /* zones that a typical value falls in */
	ZmVersionId versions[INDEX_MAX_KEYS]; /* that a collated one holds for */
} ZmOverlap;

/* The most that pages_per_lookup can be. */
#define ZM_MAX_PAGES_PER_LOOKUP 32

/* On-disk format, from format 2 on: what the planner is told of the locator. */
typedef struct ZmLocatorStats
{
	float4 pages_per_key; /* heap pages that a lookup of a whole key reads */

	/* For a search of all keys, and for each page that the table had. */
	float4 runs_per_page;

	/* This counts a page once for each leaf that names it. */
	float4 visits_per_page;
	float4 seeks_per_page; /* those visits that do not follow the page before */
} ZmLocatorStats;

/* The most that pages_per_rollup can be. */
#define ZM_MAX_PAGES_PER_ROLLUP 131072

/* A segment with more pages has no stripe, which must fit in memory. */
#define ZM_MAX_STRIPE_PAGES 2048

/* On-disk format, from format 2 on: the first page of each of the store's lists, or 0. */
typedef struct ZmStoreRoots
{
	BlockNumber directory;
	BlockNumber shelves;
} ZmStoreRoots;

/* On-disk format, from format 2 on: what the planner is told of the rollups. */
typedef struct ZmRollupStats
{
	float4 share;	/* of the segments with rows, that have one which holds */
	float4 cohorts; /* in each of those */

	/* A bit for each column that most of them are split by, or cut by at least hourly. */
	uint32 columns;
} ZmRollupStats;

/* On-disk format, from format 3 on: what the planner is told of the stripes. */
typedef struct ZmStripeStats
{
	float4 share;	/* of the heap pages, that they could answer for */
	float4 size;	/* their bytes for each byte of those pages */
	uint32 columns; /* a bit for each that they have of most of those pages */
} ZmStripeStats;

/* On-disk format: what the segments have. */
#define ZM_KEEPS_ROLLUPS 0x01
#define ZM_KEEPS_STRIPES 0x02

/* On-disk format, from format 2 on: it follows the fields.  What a format lacks reads as zeros. */
typedef struct ZmMetaTail
{
	/* The locator's anchor, or 0 if there is none.  Its root is the next block. */
	BlockNumber anchor;
	uint16 key_columns;
	uint16 pages_per_lookup;
	uint32 signatures
		[INDEX_MAX_KEYS]; /* of included columns' orders, and key columns' hashes */

	/* These change after the build. */
	uint32 retired; /* columns whose summaries or hashes have missed a write */

	/* The zone of a partial index that VACUUM reads again next. */
	uint32 revisit_from;
	ZmLocatorStats stats;
	uint32 vacuums; /* that could have left some stale runs */

	uint32 zones_per_segment; /* never changes; 0 if there are none */
	ZmStoreRoots store_roots;
	ZmRollupStats rollup_stats;

	/* From format 3 on.  The segments of format 2 are read as keeping rollups. */
	uint32 keeps; /* never changes */
	ZmStripeStats stripe_stats;
} ZmMetaTail;

/* What never changes after the build, whichever format it was stored in. */
typedef struct ZmMeta
{
	int format;
	uint32 pages_per_zone;
	int ncolumns;
	int entry_width[2];
	int nfields;
	ZmStoredField *fields;
	BlockNumber first_leaf;		/* of the zone tree; the root is above it */
	BlockNumber first_registry; /* the pages follow one another */
	bool names_rows;			/* the locator's runs can */
	ZmMetaTail tail;			/* as it was when it was read */
} ZmMeta;

/* Replaces one member of an open index's ZmMetaTail. */
#define ZM_META_WRITE(index, member, value) \
	zm_meta_write_tail((index)->rel, (index)->logged, \
					   offsetof(ZmMetaTail, member), \
					   &(ZmMetaTail){.member = (value)}.member, \
					   sizeof(((ZmMetaTail *) NULL)->member))

extern ZmMeta zm_meta_read(Relation rel);
extern void zm_meta_damaged(Relation rel, const char *detail) pg_attribute_cold;
extern void zm_meta_page_init(Relation rel, Page page, int pages_per_zone,
							  const ZmLayout *layouts, const ZmMetaTail *tail);
extern BlockNumber zm_meta_first_free_block(int registry_pages);
extern ZmMetaTail zm_meta_read_tail(Relation rel);
extern void zm_meta_retire(Relation rel, bool logged, uint32 columns);
extern uint32 zm_meta_count_vacuum(Relation rel, bool logged);
extern void zm_meta_write_tail(Relation rel, bool logged, Size offset,
							   const void *source, Size len);
extern ZmOverlap zm_meta_read_overlap(Relation rel);
extern void zm_meta_write_overlap(Relation rel, bool logged,
								  const ZmOverlap *overlap);

#endif /* ZM_META_H */
