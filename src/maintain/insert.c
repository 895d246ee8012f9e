/*
 * insert.c
 *	  Summarizes a new row at once.
 */
#include "postgres.h"

#include "storage/predicate.h"
#include "utils/memutils.h"

#include "maintain/maintain.h"
#include "maintain/watch.h"
#include "tree/grow.h"
#include "storage/registry.h"
#include "tree/widen.h"
#include "storage/wait.h"

/* Lasts for a statement.  It holds addresses, and nothing of any summary. */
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
