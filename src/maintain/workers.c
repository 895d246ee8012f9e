/*
 * workers.c
 *	  Shares the leaves of a build among parallel workers.
 *
 * The tree grows safely under any number of writers, so each worker writes its
 * own leaves, and there is nothing to merge but the levels above.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/table.h"
#include "access/xact.h"
#include "executor/instrument.h"
#include "miscadmin.h"
#include "optimizer/optimizer.h"

#include "compat.h"
#include "maintain/guard.h"
#include "maintain/workers.h"
#include "storage/expressions.h"

#define KEY_WORK 1
#define KEY_USAGE 2
#define KEY_SORT 3

typedef struct Usage
{
	BufferUsage buffers;
	WalUsage wal;
} Usage;

/*
 * How many workers should help with this build?
 *
 * Before PostgreSQL 17 the server plans workers only for a B-tree, so we ask its planner
 * ourselves.  There a parallel operation cannot start a subtransaction, as user-defined code
 * might, so an index with any such code is built alone.
 */
int
zm_count_build_workers(const ZmIndex *index, const IndexInfo *info,
					   const ZmBuildWork *work)
{
	if (ZM_HAVE_PARALLEL_BUILD)
		return info->ii_ParallelWorkers;

	/* A table that was emptied in place, as at COMMIT, has no snapshot to share. */
	if (work->scan.nblocks == 0 || zm_summarizing_can_fail(index))
		return 0;
	return plan_create_index_workers(work->heap, work->index);
}

/*
 * Does what zm_build_alone() does, with up to nworkers to help, and leaves the
 * counts in *work.  The leader works too, so this finishes even if no worker
 * starts.
 */
void
zm_build_in_parallel(ZmIndex *index, Relation heap, IndexInfo *info,
					 ZmBuildWork *work, int nworkers)
{
	ParallelContext *context;
	ZmBuildWork *shared;
	Usage *usage;
	Sharedsort *sort;
	Size sort_size = tuplesort_estimate_shared(nworkers + 1);

	Assert(nworkers > 0);
	EnterParallelMode();
	context = CreateParallelContext("$libdir/zonemap", "zm_build_worker_main",
									nworkers);
	shm_toc_estimate_chunk(&context->estimator, sizeof(ZmBuildWork));
	shm_toc_estimate_chunk(&context->estimator, sizeof(Usage) * nworkers);
	shm_toc_estimate_chunk(&context->estimator, sort_size);
	shm_toc_estimate_keys(&context->estimator, 3);
	InitializeParallelDSM(context);
	if (context->seg == NULL)
	{
		DestroyParallelContext(context);
		ExitParallelMode();
		zm_build_alone(index, heap, info, work);
		return;
	}

	shared = shm_toc_allocate(context->toc, sizeof(ZmBuildWork));
	usage = shm_toc_allocate(context->toc, sizeof(Usage) * nworkers);
	sort = shm_toc_allocate(context->toc, sort_size);
	*shared = *work;
	shared->memory_kb = Max(maintenance_work_mem / (nworkers + 1), 64);
	tuplesort_initialize_shared(sort, nworkers + 1, context->seg);
	shm_toc_insert(context->toc, KEY_SORT, sort);
	shm_toc_insert(context->toc, KEY_WORK, shared);
	shm_toc_insert(context->toc, KEY_USAGE, usage);

	LaunchParallelWorkers(context);
	ereport(DEBUG1, (errmsg_internal("zonemap build launched %d workers",
									 context->nworkers_launched)));
	zm_build_share(index, heap, info, shared, sort);
	WaitForParallelWorkersToFinish(context);
	zm_progress_show_scan(&shared->scan);
	if (zm_has_locator(index))
	{
		SortCoordinateData coordinate = {.nParticipants =
											 context->nworkers_launched + 1,
										 .sharedsort = sort};

		zm_load_sorted_runs(
			index, zm_run_sort_begin(maintenance_work_mem, &coordinate),
			(int64) pg_atomic_read_u64(&shared->runs), work->repeats);
	}

	*work = *shared;
	for (int i = 0; i < context->nworkers_launched; i++)
		InstrAccumParallelQuery(&usage[i].buffers, &usage[i].wal);
	DestroyParallelContext(context);
	ExitParallelMode();
}

/*
 * A worker's entry point.  It takes weak locks; the leader holds the strong
 * ones.
 */
void
zm_build_worker_main(dsm_segment *segment, shm_toc *toc)
{
	ZmBuildWork *work = shm_toc_lookup(toc, KEY_WORK, false);
	Usage *usage = shm_toc_lookup(toc, KEY_USAGE, false);
	Sharedsort *sort = shm_toc_lookup(toc, KEY_SORT, false);
	Relation heap = table_open(work->heap, AccessShareLock);
	Relation rel = index_open(work->index, RowExclusiveLock);

	InstrStartParallelQuery();
	tuplesort_attach_shared(sort, segment);
	zm_build_share(zm_index_open(rel), heap, zm_index_info(rel), work, sort);
	usage += ParallelWorkerNumber;
	InstrEndParallelQuery(&usage->buffers, &usage->wal);

	index_close(rel, RowExclusiveLock);
	table_close(heap, AccessShareLock);
}
