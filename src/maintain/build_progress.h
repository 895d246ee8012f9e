/*
 * build_progress.h
 *	  What a build shows in pg_stat_progress_create_index.
 */
#ifndef ZM_BUILD_PROGRESS_H
#define ZM_BUILD_PROGRESS_H

#include "commands/progress.h"
#include "port/atomics.h"
#include "storage/block.h"

/* In the order in which they come.  A build leaves out those that it does not need. */
typedef enum ZmBuildPhase
{
	ZM_PHASE_INITIALIZE = PROGRESS_CREATEIDX_SUBPHASE_INITIALIZE,
	ZM_PHASE_SCAN,
	ZM_PHASE_SORT,
	ZM_PHASE_LOAD,
	ZM_PHASE_DUPLICATES,
	ZM_PHASE_PARENTS,
	ZM_PHASE_LOG,
} ZmBuildPhase;

/* How far all the participants have come with the table.  It is in shared memory if they are several. */
typedef struct ZmScanProgress
{
	BlockNumber nblocks; /* the table's length when the build began */
	pg_atomic_uint64 blocks;
	pg_atomic_uint64 rows; /* those that are indexed */
} ZmScanProgress;

extern char *zm_build_phase_name(int64 phase);
extern void zm_progress_enter(ZmBuildPhase phase, int64 blocks, int64 tuples);
extern void zm_progress_begin_scan(ZmScanProgress *scan, BlockNumber nblocks);
extern void zm_progress_count_page(ZmScanProgress *scan, BlockNumber block,
								   int64 rows);
extern void zm_progress_show_scan(ZmScanProgress *scan);
extern void zm_progress_begin_sort(void);

#endif /* ZM_BUILD_PROGRESS_H */
