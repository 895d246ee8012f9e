/*
 * build_leaves.h
 *	  Reads the table for a build, in the leader and each worker alike.
 */
#ifndef ZM_BUILD_LEAVES_H
#define ZM_BUILD_LEAVES_H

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
	ZmScanProgress scan;
	ZmRepeats *repeats; /* in the leader's memory; NULL if it wants none */
	int memory_kb;		/* for each participant's sort */
	pg_atomic_uint64 next_claim;
	pg_atomic_uint64 live_rows;
	pg_atomic_uint64 runs;			   /* that have gone to the sort */
	pg_atomic_uint32 skipped_versions; /* nonzero if any summarizer did */
} ZmBuildWork;

extern void zm_build_alone(ZmIndex *index, Relation heap, IndexInfo *info,
						   ZmBuildWork *work);
extern void zm_build_share(ZmIndex *index, Relation heap, IndexInfo *info,
						   ZmBuildWork *work, Sharedsort *shared);

#endif /* ZM_BUILD_LEAVES_H */
