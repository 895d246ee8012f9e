/*
 * insert.c
 *	  Summarizes a new row at once.
 *
 * A scan skips every zone whose entry rules its condition out, so the entries
 * must admit a row before any snapshot can see it.  Nothing is deferred: the
 * zone's entry and those above it are widened before aminsert returns.
 */
#include "postgres.h"

#include "storage/predicate.h"
#include "utils/memutils.h"

#include "maintain/maintain.h"
#include "maintain/watch.h"
#include "storage/registry.h"
#include "storage/wait.h"
#include "tree/grow.h"
#include "tree/widen.h"

/*
 * What lasts from row to row of a statement.  It caches where pages are, but no
 * summary, since other backends change those.
 */
typedef struct Inserter
{
	ZmIndex *index;

	MemoryContext scratch; /* NULL if nothing allocates */
	ZmBatch row;
} Inserter;

static Inserter *
get_inserter(Relation rel, IndexInfo *info)
{
	Inserter *inserter = info->ii_AmCache;
	MemoryContext old;

	if (inserter != NULL)
		return inserter;

	old = MemoryContextSwitchTo(info->ii_Context);
	inserter = palloc(sizeof(Inserter));
	inserter->index = zm_index_open(rel);
	inserter->scratch = NULL;
	zm_index_check_writable(inserter->index);
	zm_registry_enroll(inserter->index);
	zm_batch_init(&inserter->row, inserter->index->ncolumns, 1);
	for (int i = 0; i < inserter->index->ncolumns; i++)
	{
		if (inserter->index->columns[i].order != ZM_ORDER_KEY &&
			inserter->scratch == NULL)
			inserter->scratch = AllocSetContextCreate(
				info->ii_Context, "zonemap insert", ALLOCSET_DEFAULT_SIZES);
	}
	MemoryContextSwitchTo(old);

	info->ii_AmCache = inserter;
	return inserter;
}

/*
 * Makes every entry over the row's zone admit the row (aminsert).  The result
 * matters only to unique indexes, and is always false.
 */
bool
zm_insert(Relation rel, Datum *values, bool *isnull, ItemPointer tid,
		  Relation heap, IndexUniqueCheck check_unique, bool unchanged,
		  IndexInfo *info)
{
	Inserter *inserter = get_inserter(rel, info);
	ZmIndex *index = inserter->index;
	BlockNumber block = ItemPointerGetBlockNumber(tid);
	ZmZone zone = zm_zone_of_block(index, block);
	MemoryContext old = CurrentMemoryContext;
	bool created = false;
	ZmWidening widening;

	zm_wait_point("insert-before-index");
	if (inserter->scratch != NULL)
		MemoryContextSwitchTo(inserter->scratch);

	zm_batch_reset(&inserter->row, index->ncolumns,
				   zm_part_of_block(index, block));
	for (int i = 0; i < index->ncolumns; i++)
		zm_batch_append(&inserter->row, &index->columns[i], values[i],
						isnull[i]);

	if (index->leaf.block == ZM_NO_CHILD ||
		zone - index->leaf.first_zone >= index->span[1])
	{
		index->leaf = zm_leaf_for(index, zone, &created);
		zm_index_remember(index);
	}
	widening = zm_widen(index, index->leaf, zone, &inserter->row);

	/*
	 * Our caller checked already, but a reader that locked the index since may
	 * have passed over the zone before we widened it.
	 */
	CheckForSerializableConflictIn(rel, NULL, InvalidBlockNumber);

	if (created)
		zm_watch_growth(index, zone);
	if (widening != ZM_WIDENED_LITTLE)
		zm_watch_overlap(index, heap, tid, widening);

	MemoryContextSwitchTo(old);
	if (inserter->scratch != NULL)
		MemoryContextReset(inserter->scratch);
	return false;
}
