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
#include "commands/vacuum.h"
#include "utils/memutils.h"
#include "utils/portal.h"
#include "utils/snapmgr.h"

#include "compat.h"
#include "heap/visibility.h"
#include "locator/trim.h"
#include "maintain/maintain.h"
#include "maintain/role.h"
#include "storage/expressions.h"
#include "storage/wait.h"
#include "storage/wal.h"
#include "stripe/stored.h"
#include "maintain/patrol.h"

/* The optional work on one index. */
typedef struct Cleanup
{
	Relation heap;
	ZmIndex *index;
	BufferAccessStrategy strategy;
	ZmGuard guard;
} Cleanup;

/* The indexes whose optional work waits for the end of a parallel VACUUM, and its strategy. */
static List *postponed_indexes;
static BufferAccessStrategy postponed_strategy;

/* Unseals an entry, and if it has flags for a stripe keeps only those given. */
static void
unseal_entry(const ZmIndex *index, ZmAddress address, int position,
			 ZmParts kept)
{
	ZmLockedPage page;
	ZmEntryHeader header;
	Size size =
		ZM_LEAF_HEADER_SIZE + (index->keeps_stripes && address.level == 0);

	zm_lock_page(&page, index, address, true);
	memcpy(&header, zm_locked_entry(&page, position), sizeof(header));
	zm_entry_transition((char *) &header, ZM_ON_WRITE, 0);
	header.stored_parts &= kept;
	zm_write(index->logged, page.buffer, zm_locked_entry(&page, position),
			 &header, size);
	zm_unlock_page(&page);
}

/*
 * Unseals every entry over a page that is not all-visible, and takes away that page's
 * flag for its stripe.  It is safe to go by a copy of the entries: only a sealer seals
 * or flags, and VACUUM's lock keeps any other out.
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
		ZmParts stored = index->keeps_stripes && address.level == 0
							 ? ZM_STORED_PARTS(entry)
							 : 0;
		ZmParts kept = 0;

		if (zm_all_visible(visibility, address, position))
			continue;
		if (stored != 0)
			kept =
				stored & zm_visible_parts(visibility,
										  address.first_zone + position, NULL);
		if ((state != ZM_UNSEALED && state != ZM_OPEN) || kept != stored)
			unseal_entry(index, address, position, kept);
		if (address.level > 0 && zm_entry_child(entry) != ZM_NO_CHILD)
			unseal_subtree(visibility,
						   zm_child_address(index, address, position,
											zm_entry_child(entry)));
	}
	pfree(entries);
}

/* An oracle of the rows that VACUUM is about to remove.  No other row can have their TIDs before it has. */
typedef struct DeadRows
{
	ZmKeyOracle oracle;
	ZmIndex *index;
	IndexBulkDeleteCallback callback;
	void *callback_state;
} DeadRows;

static bool
is_dead(ZmKeyOracle *oracle, BlockNumber block, OffsetNumber row)
{
	const DeadRows *dead = (const DeadRows *) oracle;
	ItemPointerData tid;

	ItemPointerSet(&tid, block, row);
	return block <= MaxBlockNumber &&
		   dead->callback(&tid, dead->callback_state);
}

static void
drop_dead_runs(void *arg)
{
	DeadRows *dead = arg;

	zm_locator_sweep(dead->index, &dead->oracle);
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
 * Dropping the runs that name those rows is optional: what is left of them is swept later.  The
 * leader of a parallel VACUUM could not catch an error, and so leaves them all.
 *
 * A concurrent build calls this too, on an index that is not yet valid, and skips every root that
 * the callback hears of.  It must hear of none, as a HOT update may have changed a key.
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
	if (index->locator.naming != ZM_NAMES_NONE &&
		info->index->rd_index->indisvalid && index->unknown_kind == 0 &&
		!IsInParallelMode())
		(void) zm_guarded(
			&(ZmGuard){index}, drop_dead_runs,
			&(DeadRows){{.is_gone = is_dead}, index, callback, callback_state});
	table_close(heap, AccessShareLock);
	pfree(index);
	return report(info, stats);
}

static void
seal(void *arg)
{
	Cleanup *cleanup = arg;

	/* If even folding the expressions fails, there is no use in trying each zone. */
	(void) zm_index_info(cleanup->index->rel);
	zm_seal(cleanup->index, cleanup->heap, ZM_SEALER_VACUUM, cleanup->strategy,
			&cleanup->guard);
	if (zm_has_locator(cleanup->index))
		zm_patrol_all_leaves(cleanup->index, cleanup->heap);
}

static void
measure(void *arg)
{
	Cleanup *cleanup = arg;

	zm_remeasure(cleanup->index, cleanup->heap);
}

/* Seals and rolls up what it can, or else only measures the index for the planner. */
static void
clean_up(Relation rel, BufferAccessStrategy strategy, bool may_seal)
{
	Relation heap = table_open(rel->rd_index->indrelid, AccessShareLock);
	ZmCaller caller = zm_become(heap->rd_rel->relowner);
	ZmIndex *index = zm_index_open(rel);
	Cleanup cleanup = {heap, index, strategy, {index}};

	zm_widen_search_path(rel);
	zm_wait_point("vacuum-before-seal");

	/* An unknown kind must not stop VACUUM, but we cannot recompute it. */
	if (!may_seal || index->unknown_kind != 0 ||
		!zm_guarded(&cleanup.guard, seal, &cleanup))
		(void) zm_guarded(&cleanup.guard, measure, &cleanup);

	zm_become_caller(&caller);
	table_close(heap, AccessShareLock);
	pfree(index);
}

/*
 * Does the postponed work just before VACUUM commits.  It still has its lock on the table, so
 * this is as zonemap_refresh() would be just after it.
 */
static void
clean_up_postponed(XactEvent event, void *arg)
{
	List *indexes = postponed_indexes;
	ListCell *cell;

	postponed_indexes = NIL;
	if (event != XACT_EVENT_PRE_COMMIT)
		return;
	foreach(cell, indexes)
	{
		Relation rel = index_open(lfirst_oid(cell), RowExclusiveLock);
		ZmCaller caller = zm_become(rel->rd_rel->relowner);

		PushActiveSnapshot(GetTransactionSnapshot());
		clean_up(rel, postponed_strategy, true);
		PopActiveSnapshot();

		/* The commit has closed its cursors already, and a function may have left one open. */
		(void) PreCommit_Portals(false);
		zm_become_caller(&caller);
		index_close(rel, NoLock);
	}
}

static void
postpone(const IndexVacuumInfo *info)
{
	static bool is_registered = false;
	MemoryContext old = MemoryContextSwitchTo(TopTransactionContext);

	if (!is_registered)
		RegisterXactCallback(clean_up_postponed, NULL);
	is_registered = true;
	postponed_indexes =
		lappend_oid(postponed_indexes, RelationGetRelid(info->index));
	postponed_strategy = info->strategy;
	MemoryContextSwitchTo(old);
}

/*
 * Does the optional work (amvacuumcleanup).  For ANALYZE that is only measuring.
 *
 * The leader of a parallel VACUUM may run no parallel unsafe function, and before PostgreSQL 17
 * cannot start the subtransaction that catches errors.  So it waits until its workers are gone.
 */
IndexBulkDeleteResult *
zm_vacuum_cleanup(IndexVacuumInfo *info, IndexBulkDeleteResult *stats)
{
	if (IsInParallelMode())
		postpone(info);
	else
		clean_up(info->index, info->strategy, !info->analyze_only);
	return info->analyze_only ? stats : report(info, stats);
}
