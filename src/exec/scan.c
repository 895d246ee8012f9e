/*
 * scan.c
 *	  The Zonemap Scan node: the matching rows, in the heap's order.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "pgstat.h"
#include "port/atomics.h"

#include "compat.h"
#include "exec/nodes.h"
#include "exec/row_node.h"

/* What the participants of a parallel scan share. */
typedef struct Shared
{
	pg_atomic_uint64 unclaimed; /* the zones from here on */
	pg_atomic_uint64 read;
	pg_atomic_uint64 unbounded;
} Shared;

typedef struct ZmScanState
{
	ZmRowNode scan;
	ZmCursor cursor;
	ZmReader reader;

	Shared *shared; /* NULL unless parallel */
	ZmZone
		claimed_end; /* the zones that the cursor meets before this are ours */
	uint64 shared_zones; /* in the leader: of the heap, times the scans */
} ZmScanState;

static bool
next_zone_alone(ZmScanState *state, ZmSpan *span)
{
	ZmSearch *search = &state->scan.search;

	if (!zm_cursor_next_zone(&state->cursor, span))
	{
		zm_search_count_rest(search);
		return false;
	}
	zm_search_count_read(search, span);
	return true;
}

/*
 * Every participant walks the tree, and claims a stretch that starts at the next
 * unclaimed zone that it finds worth reading.  Those that it passes over on the
 * way have no rows for the snapshot, which all participants share.
 */
static bool
next_shared_zone(ZmScanState *state, ZmSpan *span)
{
	const ZmIndex *index = state->scan.search.index;
	Shared *shared = state->shared;

	while (zm_cursor_next(&state->cursor, span))
	{
		uint64 unclaimed = pg_atomic_read_u64(&shared->unclaimed);
		ZmZone first = zm_span_first(index, span);
		ZmZone end = first + Max(ZM_PAGES_PER_CLAIM / index->pages_per_zone, 1);

		if (span->page.level > 0)
		{
			if (first < state->claimed_end ||
				zm_span_end(index, span) > unclaimed)
				zm_cursor_descend(&state->cursor, span);
			continue;
		}

		while (first >= unclaimed)
		{
			if (pg_atomic_compare_exchange_u64(&shared->unclaimed, &unclaimed,
											   end))
				state->claimed_end = unclaimed = end;
		}
		if (first >= state->claimed_end)
			continue;

		if (first < state->scan.search.heap_zones)
			pg_atomic_fetch_add_u64(&shared->read, 1);
		if (zm_search_lacks_bounds(&state->scan.search, span))
			pg_atomic_fetch_add_u64(&shared->unbounded, 1);
		return true;
	}
	return false;
}

static bool
next_zone(void *arg, ZmBlockRange *range)
{
	ZmScanState *state = arg;
	ZmSpan span;

	if (state->shared != NULL ? !next_shared_zone(state, &span)
							  : !next_zone_alone(state, &span))
		return false;
	*range = zm_span_blocks(state->scan.search.index, &span);
	return true;
}

static TupleTableSlot *
scan_next(ScanState *node)
{
	ZmScanState *state = (ZmScanState *) node;

	if (unlikely(!state->scan.started))
	{
		zm_search_start(&state->scan.search, &state->reader);
		zm_cursor_start(&state->cursor, state->scan.search.cond);
		state->claimed_end = 0;
		state->scan.started = true;
	}
	if (!zm_reader_next(&state->reader, node->ss_ScanTupleSlot))
		return ExecClearTuple(node->ss_ScanTupleSlot);
	pgstat_count_index_tuples(state->scan.search.rel, 1);
	return node->ss_ScanTupleSlot;
}

static void
scan_begin(CustomScanState *node, EState *estate, int eflags)
{
	ZmScanState *state = (ZmScanState *) node;

	zm_row_node_begin(&state->scan, eflags, scan_next);
	zm_cursor_init(&state->cursor, state->scan.search.index, false);
	zm_reader_begin(
		&state->reader, state->scan.search.heap, estate->es_snapshot,
		node->ss.ps.ps_ExprContext->ecxt_per_tuple_memory, next_zone, state);
}

static void
scan_end(CustomScanState *node)
{
	ZmScanState *state = (ZmScanState *) node;

	zm_reader_end(&state->reader);
	zm_row_node_end(&state->scan);
}

static Size
estimate_shared(CustomScanState *node, ParallelContext *context)
{
	return sizeof(Shared);
}

static void
restart_shared(CustomScanState *node, ParallelContext *context, void *shared)
{
	ZmScanState *state = (ZmScanState *) node;
	const ZmSearch *search = &state->scan.search;

	state->shared = shared;
	pg_atomic_write_u64(&state->shared->unclaimed, 0);
	if (node->ss.ps.instrument != NULL)
		state->shared_zones += zm_zones_in_blocks(
			search->index, RelationGetNumberOfBlocks(search->heap));
}

static void
init_shared(CustomScanState *node, ParallelContext *context, void *coordinate)
{
	Shared *shared = coordinate;

	pg_atomic_init_u64(&shared->unclaimed, 0);
	pg_atomic_init_u64(&shared->read, 0);
	pg_atomic_init_u64(&shared->unbounded, 0);
	restart_shared(node, context, shared);
}

static void
attach_shared(CustomScanState *node, shm_toc *toc, void *shared)
{
	((ZmScanState *) node)->shared = shared;
}

/* The leader takes the counts before the shared memory goes. */
static void
scan_shutdown(CustomScanState *node)
{
	ZmScanState *state = (ZmScanState *) node;
	ZmCounters *counters = &state->scan.search.counters;
	uint64 read;

	if (state->shared_zones == 0)
		return;
	read = pg_atomic_read_u64(&state->shared->read);
	counters->read += read;
	counters->skipped += state->shared_zones - Min(read, state->shared_zones);
	counters->unbounded += pg_atomic_read_u64(&state->shared->unbounded);
	state->shared_zones = 0;
}

static const CustomExecMethods exec_methods = {
	.CustomName = "Zonemap Scan",
	.BeginCustomScan = scan_begin,
	.ExecCustomScan = zm_row_node_exec,
	.ReScanCustomScan = zm_row_node_rescan,
	.EndCustomScan = scan_end,
	.EstimateDSMCustomScan = estimate_shared,
	.InitializeDSMCustomScan = init_shared,
	.ReInitializeDSMCustomScan = restart_shared,
	.InitializeWorkerCustomScan = attach_shared,
	.ShutdownCustomScan = scan_shutdown,
	.ExplainCustomScan = zm_row_node_explain,
};

static Node *
scan_create(CustomScan *plan)
{
	return zm_row_node_create(sizeof(ZmScanState), &exec_methods);
}

const CustomScanMethods zm_scan_methods = {
	.CustomName = "Zonemap Scan",
	.CreateCustomScanState = scan_create,
};
