/*
 * parallel.c
 *	  Lets the participants of a parallel plan share a node's search.
 */
#include "postgres.h"

#include "exec/node_search.h"
#include "exec/parallel.h"

static ZmSource *
source_of(CustomScanState *node)
{
	return ((ZmNodeSearch *) (node + 1))->source;
}

Size
zm_estimate_shared(CustomScanState *node, ParallelContext *context)
{
	return sizeof(ZmSharedSearch);
}

void
zm_restart_shared(CustomScanState *node, ParallelContext *context, void *shared)
{
	zm_source_share(source_of(node), shared);
	zm_source_restart_shared(source_of(node));
}

void
zm_init_shared(CustomScanState *node, ParallelContext *context, void *shared)
{
	zm_shared_search_init(shared);
	zm_restart_shared(node, context, shared);
}

void
zm_attach_shared(CustomScanState *node, shm_toc *toc, void *shared)
{
	zm_source_share(source_of(node), shared);
}

void
zm_collect_shared(CustomScanState *node)
{
	zm_source_collect_shared(source_of(node));
}
