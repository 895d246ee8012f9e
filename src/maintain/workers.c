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
#include "catalog/index.h"
#include "executor/instrument.h"

#include "maintain/workers.h"

#define KEY_WORK 1
#define KEY_USAGE 2

typedef struct Usage
{
	BufferUsage buffers;
	WalUsage wal;
} Usage;

/*
 * Does what zm_build_leaves() does, with up to nworkers to help, and leaves the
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

	Assert(nworkers > 0);
	EnterParallelMode();
	context = CreateParallelContext("$libdir/zonemap", "zm_build_worker_main",
									nworkers);
	shm_toc_estimate_chunk(&context->estimator, sizeof(ZmBuildWork));
	shm_toc_estimate_chunk(&context->estimator, sizeof(Usage) * nworkers);
	shm_toc_estimate_keys(&context->estimator, 2);
	InitializeParallelDSM(context);

	shared = shm_toc_allocate(context->toc, sizeof(ZmBuildWork));
	usage = shm_toc_allocate(context->toc, sizeof(Usage) * nworkers);
	*shared = *work;
	shm_toc_insert(context->toc, KEY_WORK, shared);
	shm_toc_insert(context->toc, KEY_USAGE, usage);

	LaunchParallelWorkers(context);
	ereport(DEBUG1, (errmsg_internal("zonemap build launched %d workers",
									 context->nworkers_launched)));
	zm_build_leaves(index, heap, info, shared);
	WaitForParallelWorkersToFinish(context);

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
	Relation heap = table_open(work->heap, AccessShareLock);
	Relation rel = index_open(work->index, RowExclusiveLock);

	InstrStartParallelQuery();
	zm_build_leaves(zm_index_open(rel), heap, BuildIndexInfo(rel), work);
	usage += ParallelWorkerNumber;
	InstrEndParallelQuery(&usage->buffers, &usage->wal);

	index_close(rel, RowExclusiveLock);
	table_close(heap, AccessShareLock);
}
