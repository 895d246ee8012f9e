/*
 * workers.h
 *	  Shares the leaves of a build among parallel workers.
 */
#ifndef ZM_WORKERS_H
#define ZM_WORKERS_H

#include "access/parallel.h"
#include "port/atomics.h"

#include "maintain/build_runs.h"
#include "maintain/summarize.h"

/*
 * What is left of a build, and its counts.  It is in shared memory if the build
 * is parallel.
 */
typedef struct ZmBuildWork
{
	Oid heap;
	Oid index;
	ZmRowChoice rows;
	BlockNumber nblocks;
	int memory_kb; /* for each participant's sort */
	pg_atomic_uint64 next_leaf;
	pg_atomic_uint64 live_rows;
	pg_atomic_uint64 indexed_rows;
	pg_atomic_uint32 skipped_versions; /* nonzero if any summarizer did */
} ZmBuildWork;

/* build_leaves.c */
extern void zm_build_alone(ZmIndex *index, Relation heap, IndexInfo *info,
						   ZmBuildWork *work);
extern void zm_build_share(ZmIndex *index, Relation heap, IndexInfo *info,
						   ZmBuildWork *work, Sharedsort *shared);

/* workers.c */
extern int zm_count_build_workers(const ZmIndex *index, const IndexInfo *info,
								  const ZmBuildWork *work);
extern void zm_build_in_parallel(ZmIndex *index, Relation heap, IndexInfo *info,
								 ZmBuildWork *work, int nworkers);
extern PGDLLEXPORT void zm_build_worker_main(dsm_segment *segment,
											 shm_toc *toc);

#endif /* ZM_WORKERS_H */
