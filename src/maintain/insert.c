/*
 * insert.c
 *	  Summarizes a new row at once.
 *
 * A scan skips every zone whose entry rules its condition out, so the entries
 * must admit a row before any snapshot can see it.  Nothing is deferred: the
 * zone's entry and those above it are widened before aminsert returns.
 */
#include "postgres.h"

#include "common/hashfn.h"
#include "port/pg_bitutils.h"
#include "storage/predicate.h"
#include "utils/memutils.h"

#include "locator/place.h"
#include "maintain/maintain.h"
#include "maintain/watch.h"
#include "storage/wait.h"
#include "tree/grow.h"
#include "tree/widen.h"
#include "maintain/patrol.h"
#include "maintain/validation.h"

/* The rows over which a column's rise is measured, and that a summary is led by. */
#define STEP_ROWS 8
#define LEAD_ROWS 64

/* How a column's keys have risen in the latest rows. */
typedef struct Rise
{
	uint64 last;
	uint64 start;	 /* of the current step */
	uint64 previous; /* the rise over the step before it */
	int rows;		 /* in the current step */
} Rise;

/*
 * What lasts from row to row of a statement.  It caches where pages are, but no
 * summary, since other backends change those.
 */
struct ZmInserter
{
	ZmIndex *index;
	ZmValidation
		*validation; /* NULL unless the rows are a concurrent build's */

	MemoryContext scratch; /* NULL if nothing allocates */
	ZmNewRows row;
	ItemPointerData last_tid;
	Rise rises[FLEXIBLE_ARRAY_MEMBER];
};

/* Prepares to insert rows.  The result lasts as long as the IndexInfo. */
ZmInserter *
zm_inserter_create(Relation rel, const IndexInfo *info)
{
	MemoryContext context = info->ii_Context;
	MemoryContext old = MemoryContextSwitchTo(context);
	ZmInserter *inserter;

	inserter = palloc0(offsetof(ZmInserter, rises) +
					   sizeof(Rise) * IndexRelationGetNumberOfAttributes(rel));
	inserter->index = zm_index_open(rel);
	zm_index_check_writable(inserter->index);
	zm_index_begin_writes(inserter->index);
	if (info->ii_Concurrent)
		inserter->validation = zm_validation_begin(rel);
	zm_new_rows_init(&inserter->row, inserter->index->ncolumns, 1);
	for (int i = 0; i < inserter->index->ncolumns; i++)
	{
		if (inserter->index->columns[i].order != ZM_ORDER_KEY &&
			inserter->scratch == NULL)
			inserter->scratch = AllocSetContextCreate(context, "zonemap insert",
													  ALLOCSET_DEFAULT_SIZES);
	}
	MemoryContextSwitchTo(old);
	return inserter;
}

/* The index, as the inserter has it open. */
ZmIndex *
zm_inserter_index(const ZmInserter *inserter)
{
	return inserter->index;
}

/* Is this a concurrent build's row that the index has already? */
bool
zm_inserter_has_row(ZmInserter *inserter, Relation heap, ItemPointer tid)
{
	return inserter->validation != NULL &&
		   zm_build_has_read(inserter->validation, heap, tid);
}

/*
 * Sets each column's lead, if the statement is filling pages with rising keys.  We go by
 * the lesser rise of two steps, so that one jump does not count.
 */
static void
follow_rises(ZmInserter *inserter, ItemPointer tid)
{
	OffsetNumber offset = ItemPointerGetOffsetNumber(tid);
	bool fills_page =
		offset == FirstOffsetNumber ||
		(offset == OffsetNumberNext(inserter->last_tid.ip_posid) &&
		 BlockIdEquals(&tid->ip_blkid, &inserter->last_tid.ip_blkid));

	inserter->last_tid = *tid;
	for (int i = 0; i < inserter->index->ncolumns; i++)
	{
		ZmValues *value = &inserter->row.columns[i];
		Rise *rise = &inserter->rises[i];
		uint64 key;

		if (inserter->index->columns[i].order != ZM_ORDER_KEY ||
			value->count == 0)
			continue;
		key = value->keys[0].high;
		if (!fills_page || key < rise->last)
		{
			*rise = (Rise){.start = key};
			value->lead = 0;
		}
		else if (++rise->rows == STEP_ROWS)
		{
			value->lead = Min(key - rise->start, rise->previous) *
						  (LEAD_ROWS / STEP_ROWS);
			*rise = (Rise){.start = key, .previous = key - rise->start};
		}
		rise->last = key;
	}
}

/*
 * Makes every entry over the row's zone admit the row, and a run cover it.  Unless "placed"
 * is NULL, that is told the key.  Its blocks are in the current memory context.
 */
void
zm_insert_row(ZmInserter *inserter, Relation heap, const Datum *values,
			  const bool *isnull, ItemPointer tid, ZmPlaced *placed)
{
	ZmIndex *index = inserter->index;
	BlockNumber block = ItemPointerGetBlockNumber(tid);
	ZmZone zone = zm_zone_of_block(index, block);
	MemoryContext old = CurrentMemoryContext;
	bool created = false;
	uint32 leaves = 0;
	ZmWidening widening;

	zm_wait_point("insert-before-index");
	if (inserter->scratch != NULL)
		MemoryContextSwitchTo(inserter->scratch);

	zm_new_rows_reset(&inserter->row, index->ncolumns,
					  zm_part_of_block(index, block));
	for (int i = 0; i < index->ncolumns; i++)
		zm_new_rows_append(&inserter->row, &index->columns[i], values[i],
						   isnull[i]);

	/* With no locator, lookups need the zones to be as tight as they can be. */
	if (zm_has_locator(index))
		follow_rises(inserter, tid);

	if (index->leaf.block == ZM_NO_CHILD ||
		zone - index->leaf.first_zone >= index->reach[1])
	{
		index->leaf = zm_leaf_for(index, zone, &created);
		zm_index_remember(index);
	}
	widening = zm_widen(index, index->leaf, zone, &inserter->row);

	/* This comes second, because the sweep relies on the zone's mark being gone. */
	if (zm_has_locator(index))
	{
		ZmNormKey own;
		ZmNormKey *key = placed != NULL ? &placed->key : &own;

		zm_row_key(index, &inserter->row, isnull, key);
		if (placed != NULL)
			MemoryContextSwitchTo(old);
		leaves = zm_locator_insert(index, heap, key, tid,
								   placed != NULL ? &placed->others : NULL);
		if (leaves > 0)
			zm_patrol(index, heap, tid,
					  hash_bytes(key->bytes, key->len) + block);
	}
	else
	{
		/* A reader that locks the index after this check finds the zone widened. */
		CheckForSerializableConflictIn(index->rel, NULL, InvalidBlockNumber);
	}

	/*
	 * Measuring reads many leaves, so do it only when their number is 1, 3, 5 or 7 times a
	 * power of two: at 8, 10, 12, 14, 16, 20 and so on, or four times for each doubling.
	 */
	if (leaves > 0 && leaves >> pg_rightmost_one_pos32(leaves) < 8)
		zm_watch_locator(index, heap);
	if (created)
		zm_watch_growth(index, zone);
	if (widening != ZM_WIDENED_LITTLE)
		zm_watch_overlap(index, heap, tid, widening);

	MemoryContextSwitchTo(old);
	if (inserter->scratch != NULL)
		MemoryContextReset(inserter->scratch);
}

/* The same for a zonemap, which checks no uniqueness and so returns false (aminsert). */
bool
zm_insert(Relation rel, Datum *values, bool *isnull, ItemPointer tid,
		  Relation heap, IndexUniqueCheck check_unique, bool unchanged,
		  IndexInfo *info)
{
	if (info->ii_AmCache == NULL)
		info->ii_AmCache = zm_inserter_create(rel, info);
	if (!zm_inserter_has_row(info->ii_AmCache, heap, tid))
		zm_insert_row(info->ii_AmCache, heap, values, isnull, tid, NULL);
	return false;
}
