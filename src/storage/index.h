/*
 * index.h
 *	  An open zonemap index: its columns, layouts and addressing.
 *
 * A zone's place in the tree follows from its number.  With 4 pages to a zone
 * and 100 entries to a leaf, heap block 1001 is in zone 250, whose entry is at
 * position 50 of the leaf that starts at zone 200.
 */
#ifndef ZM_INDEX_H
#define ZM_INDEX_H

#include "storage/buf.h"
#include "utils/rel.h"
#include "utils/snapshot.h"

#include "storage/format.h"
#include "types/normkey.h"

/* Where a tree page is, and what it must say of itself. */
typedef struct ZmAddress
{
	BlockNumber block;
	int level;
	ZmZone first_zone;
} ZmAddress;

/* Which of a locator's runs name their row. */
typedef enum ZmNaming
{
	ZM_NAMES_NONE, /* as in format 2 */
	ZM_NAMES_LONE, /* those of one row */
	ZM_NAMES_EVERY, /* the same, and no run grows to other keys, as those are costly to read */
} ZmNaming;

/* What a session knows of an index's locator. */
typedef struct ZmLocator
{
	int nkeys; /* the leading columns that make its key; 0 if there is none */
	int pages_per_lookup;
	BlockNumber anchor;
	BlockNumber root; /* the root's block, or 0 until it has been read */
	ZmNaming naming;
	BlockNumber last_leaf; /* the leaf last inserted into, or 0 */
	int16 failed_trims;	   /* by searches, in a row: see search/stale.c */
	int16 trims_to_skip;
	bool same_leaf; /* the last two inserts went to that leaf */
} ZmLocator;

/*
 * Can the column's value be read from a tuple as it lies, even a dead one?  A bit string's normalized
 * key trusts a header inside the value, which a dead tuple may lack, and a hash calls the type's functions.
 */
static inline bool
zm_is_stored(const ZmColumn *column)
{
	return column->heap_attno != InvalidAttrNumber &&
		   column->string != ZM_STRING_BITS && column->hashing == ZM_NO_HASH;
}

/* A search can sift a page by its first column, but a key check needs them all. */
static inline ZmNaming
zm_naming_for(const ZmColumn *columns, int nkeys)
{
	for (int i = 0; i < nkeys && (i == 0 || columns->folds); i++)
	{
		if (!zm_is_stored(&columns[i]))
			return ZM_NAMES_EVERY;
	}
	return ZM_NAMES_LONE;
}

/* An open index.  It is one allocation, so that the relcache can keep a copy. */
typedef struct ZmIndex
{
	Relation rel;
	Size size;
	int format; /* the version that it is stored in */
	BlockNumber first_registry;
	uint32 pages_per_zone;
	uint32 zones_per_segment; /* 0 if it keeps neither of these */
	bool keeps_rollups;
	bool keeps_stripes;
	bool partial;
	bool logged; /* cleared by a build, which logs whole pages at its end */
	int unknown_kind; /* the id of a kind that we skip, or 0 */
	BlockNumber root; /* the last known root; it may have a parent by now */
	ZmAddress leaf;	  /* the leaf last inserted into; block 0 if none */
	int patience;	  /* see maintain/watch.c */
	int nlevels;	  /* the most that the tree can have */
	ZmZone reach[ZM_MAX_LEVELS + 1]; /* zones under one entry, by level */
	int ncolumns;
	ZmColumn *columns;
	ZmLayout layouts[2];
	uint32 reordered; /* columns that are not ordered as when built */
	uint32 rehashed;  /* key columns whose hashes may have changed since then */
	bool may_be_rehashed; /* with no word to the relcache */
	ZmLocator locator;
	Snapshot snapshot; /* set by a scan, for old_snapshot_threshold */
} ZmIndex;

/* Has the index a locator? */
static inline bool
zm_has_locator(const ZmIndex *index)
{
	return index->locator.nkeys > 0;
}

/* Returns a bit for each column. */
static inline uint32
zm_all_columns(const ZmIndex *index)
{
	return PG_UINT32_MAX >> (32 - index->ncolumns);
}

/* Returns the layout of the entries at this level.  Leaves are level 0. */
static inline const ZmLayout *
zm_layout(const ZmIndex *index, int level)
{
	return &index->layouts[level > 0];
}

/* Returns the zone that a heap block belongs to. */
static inline ZmZone
zm_zone_of_block(const ZmIndex *index, BlockNumber block)
{
	return block / index->pages_per_zone;
}

/*
 * Returns the zone's first block, or InvalidBlockNumber if no heap reaches it.
 */
static inline BlockNumber
zm_zone_start(const ZmIndex *index, ZmZone zone)
{
	if (zone > zm_zone_of_block(index, MaxBlockNumber))
		return InvalidBlockNumber;
	return (BlockNumber) zone * index->pages_per_zone;
}

/* Returns the pages in one part, which is an eighth of a zone, rounded up. */
static inline uint32
zm_pages_per_part(const ZmIndex *index)
{
	return (index->pages_per_zone + ZM_MAX_PARTS - 1) / ZM_MAX_PARTS;
}

/* Returns a bit for each part that a zone has.  A small zone has under eight. */
static inline ZmParts
zm_zone_parts(const ZmIndex *index)
{
	return (2 << (index->pages_per_zone - 1) / zm_pages_per_part(index)) - 1;
}

/* Returns the bit of the part in which a heap block lies. */
static inline ZmParts
zm_part_of_block(const ZmIndex *index, BlockNumber block)
{
	return 1 << (block % index->pages_per_zone / zm_pages_per_part(index));
}

/* Returns how many zones it takes to cover a heap of this length. */
static inline ZmZone
zm_zones_in_blocks(const ZmIndex *index, BlockNumber nblocks)
{
	return ((ZmZone) nblocks + index->pages_per_zone - 1) /
		   index->pages_per_zone;
}

/* open.c */
extern bool zm_index_is_partial(Relation rel);
extern ZmIndex *zm_index_open(Relation rel);
extern void zm_index_forget(Relation rel);
extern void zm_index_remember(const ZmIndex *index);
extern uint32 zm_signature_to_store(const ZmColumn *column, bool is_located);
extern void zm_index_check_key(const ZmIndex *index);
extern void zm_index_check_writable(const ZmIndex *index);
extern const char *zm_column_name(const ZmIndex *index, const ZmColumn *column);
extern void zm_index_begin_writes(ZmIndex *index);
extern void zm_row_key(const ZmIndex *index, const ZmNewRows *rows,
					   const bool *nulls, ZmNormKey *key);

#endif /* ZM_INDEX_H */
