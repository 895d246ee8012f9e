/*
 * search.c
 *	  What the plan nodes share: the index, the condition and the counters.
 */
#include "postgres.h"

#include "access/genam.h"
#include "executor/executor.h"
#include "pgstat.h"
#include "storage/predicate.h"

#include "compat.h"
#include "exec/search.h"
#include "exec/serializable.h"
#include "predicate/program.h"
#include "tree/registry.h"

static CustomScan *
plan_of(const ZmSearch *search)
{
	return (CustomScan *) search->node->ss.ps.plan;
}

Oid
zm_search_index_oid(const ZmSearch *search)
{
	return linitial_oid(
		list_nth(plan_of(search)->custom_private, ZM_PRIVATE_INDEX));
}

/* A cached plan holds no lock on the index, which may have been rebuilt. */
void
zm_search_begin(ZmSearch *search, CustomScanState *node, int eflags)
{
	CustomScan *plan = (CustomScan *) node->ss.ps.plan;

	search->node = node;
	search->heap = node->ss.ss_currentRelation;
	if (eflags & EXEC_FLAG_EXPLAIN_ONLY)
		return;

	search->rel = index_open(zm_search_index_oid(search), AccessShareLock);
	search->index = zm_index_open(search->rel);
	search->index->snapshot = node->ss.ps.state->es_snapshot;
	search->context = CreateExprContext(node->ss.ps.state);

	zm_arguments_init(&search->arguments, &node->ss.ps, search->context,
					  list_nth(plan->custom_exprs, ZM_EXPRS_ARGUMENTS),
					  list_nth(plan->custom_private, ZM_PRIVATE_RISKS));
	search->program =
		zm_program_load(list_nth(plan->custom_private, ZM_PRIVATE_PROGRAM),
						search->index->columns, &search->arguments.arguments);
}

/*
 * Builds the condition from the arguments' current values.  Returns false the first
 * time that one of them fails.  The condition then admits too much, and the caller
 * must from now on filter by all of the query's clauses.
 */
bool
zm_search_evaluate(ZmSearch *search)
{
	const ZmArguments *arguments = &search->arguments.arguments;
	bool had_failed = arguments->failures > 0;
	MemoryContext old;

	ResetExprContext(search->context);
	old = MemoryContextSwitchTo(search->context->ecxt_per_tuple_memory);
	search->cond = zm_program_run(search->program);
	MemoryContextSwitchTo(old);
	return had_failed || arguments->failures == 0;
}

/* Drops the condition.  Call this in a rescan, while chgParam is still set. */
void
zm_search_rescan(ZmSearch *search)
{
	const PlanState *node = &search->node->ss.ps;

	/* EvalPlanQual changes parameters without saying which. */
	zm_program_invalidate(search->program, node->state->es_epq_active != NULL
											   ? search->arguments.all_params
											   : node->chgParam);
	search->cond = NULL;
}

/* Call this after each evaluation, before looking at the index. */
void
zm_search_start(ZmSearch *search, ZmReader *reader)
{
	MemoryContext old =
		MemoryContextSwitchTo(search->context->ecxt_per_tuple_memory);

	zm_reader_start(reader, search->cond);
	MemoryContextSwitchTo(old);

	/*
	 * The lock on the heap finds writers of the rows that we read.  The one on
	 * the index finds those whose zones we pass over before they widen them.
	 */
	if (reader->serializable)
	{
		zm_notice_isolation();
		PredicateLockRelation(search->heap, reader->snapshot);
		PredicateLockRelation(search->rel, reader->snapshot);
	}

	pgstat_count_index_scan(search->rel);
	search->position = 0;
	if (search->node->ss.ps.instrument != NULL)
		search->heap_zones = zm_zones_in_blocks(
			search->index, RelationGetNumberOfBlocks(search->heap));
}

/* Is the zone read for want of collated bounds?  False unless instrumented. */
bool
zm_search_lacks_bounds(const ZmSearch *search, const ZmSpan *zone)
{
	ZmEntrySpace entry;

	if (zm_span_first(search->index, zone) >= search->heap_zones ||
		zm_registry_pages(search->index->columns, search->index->ncolumns) == 0)
		return false;
	zm_copy_entries(search->index, zone->page, zone->slot, 1, entry.data);
	return zm_cond_lacks_bounds(search->cond, zm_layout(search->index, 0),
								entry.data);
}

/* Counts as read a zone that zm_search_count_rest() has counted as skipped. */
void
zm_search_count_unordered(ZmSearch *search, const ZmSpan *zone)
{
	if (zm_span_first(search->index, zone) >= search->heap_zones)
		return;
	search->counters.skipped--;
	search->counters.read++;
	search->counters.unbounded += zm_search_lacks_bounds(search, zone);
}

/*
 * Returns the zones under some entries, and counts all since the last as skipped.
 * Entries come in order.
 */
static uint64
pass_entries(ZmSearch *search, const ZmSpan *span, int count)
{
	ZmZone first = Min(zm_span_first(search->index, span), search->heap_zones);
	ZmZone end = zm_slot_zone(search->index, span->page, span->slot + count);

	search->counters.skipped += first - search->position;
	search->position = Min(end, search->heap_zones);
	return search->position - first;
}

void
zm_search_count_read(ZmSearch *search, const ZmSpan *zone)
{
	search->counters.read += pass_entries(search, zone, 1);
	search->counters.unbounded += zm_search_lacks_bounds(search, zone);
}

void
zm_search_count_summarized(ZmSearch *search, const ZmSpan *span, int count)
{
	search->counters.summarized += pass_entries(search, span, count);
}

void
zm_search_count_rest(ZmSearch *search)
{
	search->counters.skipped += search->heap_zones - search->position;
	search->position = search->heap_zones;
}

void
zm_search_end(ZmSearch *search)
{
	if (search->rel != NULL)
		index_close(search->rel, NoLock);
}

/* A zeroed state of the given size, which starts with a CustomScanState. */
CustomScanState *
zm_node_create(Size size, const CustomExecMethods *methods)
{
	CustomScanState *node = palloc0(size);

	NodeSetTag(node, T_CustomScanState);
	node->methods = methods;
	return node;
}
