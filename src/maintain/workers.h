/*
 * workers.h
 *	  Shares the leaves of a build among parallel workers.
 */
#ifndef ZM_WORKERS_H
#define ZM_WORKERS_H

#include "access/parallel.h"

#include "maintain/build_leaves.h"

extern int zm_count_build_workers(const ZmIndex *index, const IndexInfo *info,
								  const ZmBuildWork *work);
extern void zm_build_in_parallel(ZmIndex *index, Relation heap, IndexInfo *info,
								 ZmBuildWork *work, int nworkers);
extern PGDLLEXPORT void zm_build_worker_main(dsm_segment *segment,
											 shm_toc *toc);

#endif /* ZM_WORKERS_H */
