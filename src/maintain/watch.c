/*
 * watch.c
 *	  Keeps the stored overlap honest while rows are written.
 *
 * For a join or a generic plan, the planner believes the metapage on how many zones
 * one value falls in.  Setting one row in each zone to 'VOID' takes that from one to
 * all of them, and is far too few rows to start an ANALYZE.
 *
 * So now and then a writer that has widened a zone glances at two values' overlap.
 * If that looks much worse than the stored one it measures properly, stores the
 * result, and has the table's cached plans made again.  A backend glances less often
 * the longer that it finds nothing, so that harmless writes pay next to nothing.
 */
#include "postgres.h"

#include "common/hashfn.h"
#include "utils/memutils.h"

#include "locator/find.h"
#include "maintain/watch.h"
#include "search/overlap.h"
#include "server/invalidation.h"

/* A backend glances at one widening in 2^(FIRST_SHIFT + its patience). */
#define FIRST_SHIFT 3
#define USUAL_PATIENCE 4

/* Only false alarms, each of which costs a measurement, lead this far. */
#define MOST_PATIENCE 7

/* A new zone can overlap all the others, and new zones are few. */
#define NEW_ZONE_WEIGHT 16

/* Zones that a search may gain, on top of doubling, before we call it spoiled. */
#define TOLERATED_ZONES 4

/*
 * Measures the overlap whenever the table has doubled.  Call this on adding a
 * leaf: a table that is loaded after CREATE INDEX may be queried before any
 * VACUUM or ANALYZE.
 */
void
zm_watch_growth(ZmIndex *index, ZmZone zone)
{
	if (zone >= 2 * (ZmZone) zm_meta_read_overlap(index->rel).zones)
		zm_overlap_update(index, zone + 1);
}

/* Does a value of some column now fall in many more zones than it did? */
static bool
is_spoiled(const ZmIndex *index, const ZmOverlap *was, const ZmOverlap *is)
{
	for (int c = 0; c < index->ncolumns; c++)
	{
		/* The planner has given up on a column that was poor already. */
		if (was->columns[c] <
				Max(ZM_POOR_SHARE * was->zones, TOLERATED_ZONES) &&
			is->columns[c] > 2 * was->columns[c] + TOLERATED_ZONES)
			return true;
	}
	return false;
}

/*
 * Measures properly.  If the glance was right, tells the planner and returns
 * true.
 */
static bool
store_if_spoiled(ZmIndex *index, Relation heap, const ZmOverlap *was,
				 ZmZone zones)
{
	ZmOverlap is = zm_overlap_measure(index, zones);

	if (!is_spoiled(index, was, &is))
		return false;
	zm_meta_write_overlap(index->rel, index->logged, &is);
	zm_invalidate_now(heap, RelationGetRelid(heap));
	return true;
}

/*
 * Now and then, checks that the stored overlap still holds, and replaces it if
 * not.  Call this, with no page locked, after the row at tid has widened its
 * zone.
 */
void
zm_watch_overlap(ZmIndex *index, Relation heap, ItemPointer tid,
				 ZmWidening widening)
{
	/* Choosing by the row needs no counter, which short sessions would never fill. */
	uint32 hash = hash_bytes((const unsigned char *) tid, sizeof(*tid));
	uint32 weight = widening == ZM_STARTED_ZONE ? NEW_ZONE_WEIGHT : 1;
	ZmZone zones;
	ZmOverlap was;
	ZmOverlap is;

	if (hash % ((uint32) 1 << (FIRST_SHIFT + index->patience)) >= weight)
		return;

	zones = zm_zones_in_blocks(index, RelationGetNumberOfBlocks(heap));
	was = zm_meta_read_overlap(index->rel);
	is = zm_overlap_glance(index, zones, hash >> 16);
	if (!is_spoiled(index, &was, &is))
		index->patience += index->patience < USUAL_PATIENCE;
	else if (store_if_spoiled(index, heap, &was, zones))
		index->patience = 0;
	else
		index->patience = Min(index->patience + 2, MOST_PATIENCE);
	zm_index_remember(index);
}

/* Measures and stores the locator's statistics.  Call this with no page locked. */
void
zm_watch_locator(ZmIndex *index, Relation heap)
{
	MemoryContext scratch = AllocSetContextCreate(
		CurrentMemoryContext, "zonemap locator stats", ALLOCSET_DEFAULT_SIZES);
	MemoryContext old = MemoryContextSwitchTo(scratch);
	ZmLocatorStats was = zm_meta_read_tail(index->rel).stats;
	ZmLocatorStats is =
		zm_locator_measure(index, RelationGetNumberOfBlocks(heap));

	ZM_META_WRITE(index, stats, is);
	if (was.pages_per_key > 0 &&
		(is.pages_per_key > 2 * was.pages_per_key + TOLERATED_ZONES ||
		 is.visits_per_page > 2 * was.visits_per_page + TOLERATED_ZONES))
		zm_invalidate_now(heap, RelationGetRelid(heap));
	MemoryContextSwitchTo(old);
	MemoryContextDelete(scratch);
}
