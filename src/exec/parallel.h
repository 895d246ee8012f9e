/*
 * parallel.h
 *	  Lets the participants of a parallel plan share a node's search.
 */
#ifndef ZM_PARALLEL_H
#define ZM_PARALLEL_H

#include "nodes/extensible.h"

/* For the CustomExecMethods of a node whose ZmNodeSearch comes right after its CustomScanState. */
#define ZM_PARALLEL_METHODS \
	.EstimateDSMCustomScan = zm_estimate_shared, \
	.InitializeDSMCustomScan = zm_init_shared, \
	.ReInitializeDSMCustomScan = zm_restart_shared, \
	.InitializeWorkerCustomScan = zm_attach_shared, \
	.ShutdownCustomScan = zm_collect_shared

extern Size zm_estimate_shared(CustomScanState *node, ParallelContext *context);
extern void zm_init_shared(CustomScanState *node, ParallelContext *context,
						   void *shared);
extern void zm_restart_shared(CustomScanState *node, ParallelContext *context,
							  void *shared);
extern void zm_attach_shared(CustomScanState *node, shm_toc *toc, void *shared);
extern void zm_collect_shared(CustomScanState *node);

#endif /* ZM_PARALLEL_H */
