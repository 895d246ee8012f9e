/*
 * meta.h
 *	  The metapage: the format's version, the entries' fields, and where to start.
 */
#ifndef ZM_META_H
#define ZM_META_H

#include "storage/format.h"

/* The versions that this release reads and writes.  It builds the newest. */
#define ZM_OLDEST_FORMAT 1
#define ZM_NEWEST_FORMAT 1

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
} ZmMeta;

extern ZmMeta zm_meta_read(Relation rel);
extern void zm_meta_damaged(Relation rel, const char *detail) pg_attribute_cold;
extern void zm_meta_page_init(Relation rel, Page page, int pages_per_zone,
							  const ZmLayout *layouts);
extern ZmOverlap zm_meta_read_overlap(Relation rel);
extern void zm_meta_write_overlap(Relation rel, bool logged,
								  const ZmOverlap *overlap);

#endif /* ZM_META_H */
