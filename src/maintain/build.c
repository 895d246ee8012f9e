/*
 * build.c
 *	  CREATE INDEX.
 *
 * The tree grows as it does for inserts, but a whole leaf at a time, so the
 * build takes the same memory at any table size.
 */
#include "postgres.h"

#include "access/heapam.h"
#include "access/table.h"
#include "access/tableam.h"
#include "access/xloginsert.h"
#include "commands/defrem.h"
#include "commands/progress.h"
#include "optimizer/plancat.h"
#include "pgstat.h"
#include "utils/snapmgr.h"

#include "maintain/maintain.h"
#include "maintain/summarize.h"
#include "tree/estimate.h"
#include "tree/grow.h"
#include "tree/registry.h"
#include "tree/wait.h"
#include "tree/wal.h"

static void
check_table(Relation heap)
{
	if (heap->rd_tableam != GetHeapamTableAmRoutine())
		ereport(ERROR,
				(errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				 errmsg("access method \"zonemap\" does not support table "
						"access method \"%s\"",
						get_am_name(heap->rd_rel->relam)),
				 errdetail("A zonemap reads heap pages directly."),
				 errhint("Use ALTER TABLE ... SET ACCESS METHOD heap.")));
}

static double
estimate_rows_per_page(Relation heap)
{
	BlockNumber pages;
	double rows;
	double all_visible;

	estimate_rel_size(heap, NULL, &pages, &rows, &all_visible);
	if (pages > 0 && rows > 0)
		return rows / pages;
	return (double) (BLCKSZ - SizeOfPageHeaderData) /
		   (get_rel_data_width(heap, NULL) + SizeofHeapTupleHeader +
			sizeof(ItemIdData));
}

/*
 * Writes the summarizer's zones, unless they are all empty.  Leaves come in
 * order, so each is still open when it is written.
 */
static void
write_leaf(ZmIndex *index, ZmSummarizer *summarizer, ZmZone first_zone,
		   bool may_seal)
{
	const ZmLayout *layout = zm_layout(index, 0);
	bool has_rows = false;
	bool created;
	ZmLockedPage page;

	for (int slot = 0; slot < layout->fanout; slot++)
	{
		ZmZoneSummary *zone = &summarizer->zones[slot];

		if (zm_entry_is_empty(layout, zone->entry))
			continue;
		has_rows = true;
		if (may_seal && zone->all_visible)
			zm_entry_transition(zone->entry,
								index->partial ? ZM_ON_NARROW : ZM_ON_SEAL, 0);
	}
	if (!has_rows)
		return;

	zm_lock_page(&page, index, zm_leaf_for(index, first_zone, &created), true);
	zm_write(index, page.buffer, page.entries, summarizer->entries,
			 (Size) layout->fanout * layout->width);
	zm_unlock_page(&page);
}

/*
 * An ordinary build keeps writers and VACUUM out, so it can seal as it goes.  A
 * concurrent one cannot; its validation inserts every row again.
 */
IndexBuildResult *
zm_build(Relation heap, Relation rel, IndexInfo *info, int pages_per_zone)
{
	IndexBuildResult *result = palloc(sizeof(IndexBuildResult));
	BufferAccessStrategy strategy = GetAccessStrategy(BAS_BULKREAD);
	Snapshot snapshot = NULL;
	ZmSummarizer *summarizer;
	BlockNumber nblocks;
	ZmIndex *index;
	int fanout;

	check_table(heap);
	zm_index_create(rel, MAIN_FORKNUM, pages_per_zone,
					estimate_rows_per_page(heap));
	index = zm_index_open(rel);
	index->logged = false;
	zm_registry_enroll(index);
	fanout = zm_layout(index, 0)->fanout;

	if (info->ii_Concurrent)
		snapshot = RegisterSnapshot(GetTransactionSnapshot());
	summarizer = zm_summarizer_begin(
		index, heap, snapshot ? ZM_ROWS_OF_SNAPSHOT : ZM_ROWS_NOT_DEAD,
		snapshot, strategy);
	summarizer->report_progress = true;
	for (int slot = 0; slot < fanout; slot++)
		summarizer->zones[slot].wanted = true;

	nblocks = RelationGetNumberOfBlocks(heap);
	pgstat_progress_update_param(PROGRESS_SCAN_BLOCKS_TOTAL, nblocks);
	for (ZmZone zone = 0; zm_zone_start(index, zone) < nblocks; zone += fanout)
	{
		zm_summarize(summarizer, zone);
		write_leaf(index, summarizer, zone, !info->ii_Concurrent);
		pgstat_progress_update_param(PROGRESS_CREATEIDX_TUPLES_DONE,
									 (int64) summarizer->indexed_rows);
		zm_wait_point("build-after-leaf");
	}
	result->heap_tuples = summarizer->live_rows;
	result->index_tuples = summarizer->indexed_rows;
	zm_summarizer_end(summarizer);
	if (snapshot != NULL)
		UnregisterSnapshot(snapshot);

	zm_seal(index, heap, ZM_SEALER_BUILD, strategy);
	FreeAccessStrategy(strategy);

	if (RelationNeedsWAL(rel))
		log_newpage_range(rel, MAIN_FORKNUM, 0, RelationGetNumberOfBlocks(rel),
						  true);
	return result;
}

void
zm_build_empty(Relation rel, int pages_per_zone)
{
	Relation heap = table_open(rel->rd_index->indrelid, NoLock);

	zm_index_create(rel, INIT_FORKNUM, pages_per_zone,
					estimate_rows_per_page(heap));
	table_close(heap, NoLock);
}
