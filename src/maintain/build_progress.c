/*
 * build_progress.c
 *	  What a build shows in pg_stat_progress_create_index.
 *
 * The view shows only what the leader reports.  So the participants of a parallel build add
 * their pages to shared counters, and the leader reports those whenever it has read a page itself.
 */
#include "postgres.h"

#include "pgstat.h"

#include "maintain/build_progress.h"

/* Returns what the view calls a phase, or NULL if there is no such (ambuildphasename). */
char *
zm_build_phase_name(int64 phase)
{
	static char *const names[] = {[ZM_PHASE_INITIALIZE] = "initializing",
								  [ZM_PHASE_SCAN] = "scanning table",
								  [ZM_PHASE_SORT] = "sorting runs",
								  [ZM_PHASE_LOAD] = "loading runs in locator",
								  [ZM_PHASE_DUPLICATES] =
									  "checking for duplicates",
								  [ZM_PHASE_PARENTS] = "merging summaries",
								  [ZM_PHASE_LOG] = "writing WAL"};

	return phase >= 0 && phase < (int64) lengthof(names) ? names[phase] : NULL;
}

/* Starts a phase that has so many blocks and tuples to do.  Zero stands for an unknown number. */
void
zm_progress_enter(ZmBuildPhase phase, int64 blocks, int64 tuples)
{
	static const int params[] = {
		PROGRESS_CREATEIDX_SUBPHASE, PROGRESS_SCAN_BLOCKS_TOTAL,
		PROGRESS_SCAN_BLOCKS_DONE, PROGRESS_CREATEIDX_TUPLES_TOTAL,
		PROGRESS_CREATEIDX_TUPLES_DONE};
	const int64 values[] = {phase, blocks, 0, tuples, 0};

	pgstat_progress_update_multi_param(lengthof(params), params, values);
}

/* Starts the scan of a table of this length. */
void
zm_progress_begin_scan(ZmScanProgress *scan, BlockNumber nblocks)
{
	scan->nblocks = nblocks;
	pg_atomic_init_u64(&scan->blocks, 0);
	pg_atomic_init_u64(&scan->rows, 0);
	zm_progress_enter(ZM_PHASE_SCAN, nblocks, 0);
}

/* Counts a page that has been read, and its indexed rows. */
void
zm_progress_count_page(ZmScanProgress *scan, BlockNumber block, int64 rows)
{
	/* A concurrent build also reads the pages that its last zone has gained, which the total lacks. */
	if (block < scan->nblocks)
		pg_atomic_fetch_add_u64(&scan->blocks, 1);
	pg_atomic_fetch_add_u64(&scan->rows, rows);
	zm_progress_show_scan(scan);
}

/* Reports what all the participants have counted so far. */
void
zm_progress_show_scan(ZmScanProgress *scan)
{
	static const int params[] = {PROGRESS_SCAN_BLOCKS_DONE,
								 PROGRESS_CREATEIDX_TUPLES_DONE};
	const int64 values[] = {(int64) pg_atomic_read_u64(&scan->blocks),
							(int64) pg_atomic_read_u64(&scan->rows)};

	pgstat_progress_update_multi_param(lengthof(params), params, values);
}

/* Starts the sort.  The scan's counts stay on show, as workers may still be reading. */
void
zm_progress_begin_sort(void)
{
	pgstat_progress_update_param(PROGRESS_CREATEIDX_SUBPHASE, ZM_PHASE_SORT);
}
