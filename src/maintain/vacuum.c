/*
 * vacuum.c
 *	  The index's part in VACUUM and ANALYZE.
 *
 * A DELETE tells the index nothing, so a sealed entry may count rows that are
 * gone.  Readers ignore it while a page's all-visible bit is clear, and VACUUM
 * must break the seal before it sets that bit again.
 *
 * Breaking seals is needed for right answers, and runs no user-defined code.
 * Making new ones is optional, and must not keep VACUUM from finishing.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/xact.h"
#include "catalog/pg_proc.h"
#include "commands/vacuum.h"
#include "optimizer/clauses.h"

#include "compat.h"
#include "heap/visibility.h"
#include "maintain/maintain.h"
#include "storage/wait.h"
#include "storage/wal.h"

typedef struct Cleanup
{
	IndexVacuumInfo *info;
	Relation heap;
	ZmIndex *index;
	bool seal;		/* or else only measure */
	ZmGuard *guard; /* NULL if no user-defined code will run */
} Cleanup;

static void
unseal_entry(const ZmIndex *index, ZmAddress address, int position)
{
	ZmLockedPage page;
	char header[ZM_LEAF_HEADER_SIZE];

	zm_lock_page(&page, index, address, true);
	memcpy(header, zm_locked_entry(&page, position), sizeof(header));
	zm_entry_transition(header, ZM_ON_WRITE, 0);
	zm_write(index->logged, page.buffer, zm_locked_entry(&page, position),
			 header, sizeof(header));
	zm_unlock_page(&page);
}

/*
 * Unseals every entry over a page that is not all-visible.  It is safe to go by
 * a copy of the entries: only a sealer seals, and VACUUM's lock keeps any other
 * out.
 */
static void
unseal_subtree(ZmVisibility *visibility, ZmAddress address)
{
	const ZmIndex *index = visibility->index;
	const ZmLayout *layout = zm_layout(index, address.level);
	char *entries = palloc(ZM_CONTENTS_SIZE);

	zm_vacuum_delay_point();
	zm_copy_entries(index, address, 0, layout->fanout, entries);
	for (int position = 0; position < layout->fanout; position++)
	{
		const char *entry = entries + (Size) position * layout->width;
		ZmSealState state = zm_entry_state(entry);

		if (zm_all_visible(visibility, address, position))
			continue;
		if (state != ZM_UNSEALED && state != ZM_OPEN)
			unseal_entry(index, address, position);
		if (address.level > 0 && zm_entry_child(entry) != ZM_NO_CHILD)
			unseal_subtree(visibility,
						   zm_child_address(index, address, position,
											zm_entry_child(entry)));
	}
	pfree(entries);
}

static IndexBulkDeleteResult *
report(IndexVacuumInfo *info, IndexBulkDeleteResult *stats)
{
	if (stats == NULL)
		stats = palloc0(sizeof(IndexBulkDeleteResult));
	stats->num_pages = RelationGetNumberOfBlocks(info->index);
	stats->num_index_tuples = Max(info->num_heap_tuples, 0);
	stats->estimated_count = zm_index_is_partial(info->index);
	return stats;
}

/*
 * Breaks the seals that VACUUM is about to make wrong (ambulkdelete).
 *
 * VACUUM is about to remove rows and mark their pages all-visible, so no seal
 * that counts them may remain.  Such pages have their bit clear now.
 *
 * We keep no TIDs and report none to the callback.  That makes a concurrent
 * build insert every row again, as it must.
 */
IndexBulkDeleteResult *
zm_bulk_delete(IndexVacuumInfo *info, IndexBulkDeleteResult *stats,
			   IndexBulkDeleteCallback callback, void *callback_state)
{
	Relation heap =
		table_open(info->index->rd_index->indrelid, AccessShareLock);
	ZmIndex *index = zm_index_open(info->index);
	ZmVisibility visibility;

	zm_visibility_begin(&visibility, index, heap);
	unseal_subtree(&visibility, zm_root_address(index));
	zm_visibility_end(&visibility);
	table_close(heap, AccessShareLock);
	pfree(index);
	return report(info, stats);
}

/*
 * May the index's expressions be evaluated here?  Not if they are parallel
 * unsafe and we lead a parallel VACUUM.  They are folded in any case: if that
 * fails, there is no use in trying each zone.
 */
static bool
may_evaluate_expressions(Relation rel)
{
	Query query = {.type = T_Query, .commandType = CMD_SELECT};

	query.targetList = list_concat(RelationGetIndexExpressions(rel),
								   RelationGetIndexPredicate(rel));
	return !IsInParallelMode() ||
		   max_parallel_hazard(&query) != PROPARALLEL_UNSAFE;
}

static void
clean_up(void *arg)
{
	Cleanup *cleanup = arg;

	if (cleanup->seal && may_evaluate_expressions(cleanup->index->rel))
		zm_seal(cleanup->index, cleanup->heap, ZM_SEALER_VACUUM,
				cleanup->info->strategy, cleanup->guard);
	else
		zm_remeasure(cleanup->index, cleanup->heap);
}

/*
 * Seals what it can, or for ANALYZE only measures the overlap.  User-defined
 * code runs under a guard or not at all.
 */
IndexBulkDeleteResult *
zm_vacuum_cleanup(IndexVacuumInfo *info, IndexBulkDeleteResult *stats)
{
	Relation heap =
		table_open(info->index->rd_index->indrelid, AccessShareLock);
	ZmIndex *index = zm_index_open(info->index);
	ZmGuard guard = {.rel = info->index};
	Cleanup cleanup = {.info = info, .heap = heap, .index = index};

	zm_wait_point("vacuum-before-seal");

	/* An unknown kind must not stop VACUUM, but we cannot recompute it. */
	cleanup.seal = !info->analyze_only && index->unknown_kind == 0;
	if (!zm_summarizing_can_fail(index))
		clean_up(&cleanup);
	else if (zm_guard_available())
	{
		/* Merging, ranking and measuring entries compare values too. */
		cleanup.guard = &guard;
		(void) zm_guarded(&guard, clean_up, &cleanup);
	}
	else if (!zm_support_can_fail(index))
		zm_remeasure(index, heap);

	table_close(heap, AccessShareLock);
	pfree(index);
	return info->analyze_only ? stats : report(info, stats);
}
