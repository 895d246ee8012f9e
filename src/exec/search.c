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

static List *
argument_exprs(const ZmSearch *search)
{
	return list_nth(plan_of(search)->custom_exprs, ZM_EXPRS_ARGUMENTS);
}

/* A cached plan holds no lock on the index, which may have been rebuilt. */
void
zm_search_begin(ZmSearch *search, CustomScanState *node, Relation heap,
				int eflags)
{
	List *exprs;
	ListCell *cell;

	search->node = node;
	search->heap = heap;
	if (eflags & EXEC_FLAG_EXPLAIN_ONLY)
		return;

	search->rel = index_open(zm_search_index_oid(search), AccessShareLock);
	search->index = zm_index_open(search->rel);
	search->index->snapshot = node->ss.ps.state->es_snapshot;
	search->context = CreateExprContext(node->ss.ps.state);

	exprs = argument_exprs(search);
	search->arguments = palloc0(sizeof(ExprState *) * list_length(exprs));
	foreach(cell, exprs)
	{
		if (!IsA(lfirst(cell), Const))
			search->arguments[foreach_current_index(cell)] =
				ExecInitExpr(lfirst(cell), &node->ss.ps);
	}
}

/* A ZmArgumentFetcher.  Call it in the search's memory context. */
Datum
zm_search_argument(void *arg, int number, bool *isnull)
{
	ZmSearch *search = arg;
	const Const *constant;

	if (search->arguments[number] != NULL)
		return ExecEvalExpr(search->arguments[number], search->context, isnull);
	constant = list_nth(argument_exprs(search), number);
	*isnull = constant->constisnull;
	return constant->constvalue;
}

/* Builds the condition from the arguments' current values. */
static void
evaluate(ZmSearch *search)
{
	MemoryContext old;

	ResetExprContext(search->context);
	old = MemoryContextSwitchTo(search->context->ecxt_per_tuple_memory);
	search->cond = zm_program_run(
		list_nth(plan_of(search)->custom_private, ZM_PRIVATE_PROGRAM),
		search->index->columns, zm_search_argument, search);
	MemoryContextSwitchTo(old);
}

/* For EvalPlanQual, which gives us a row instead of having us search. */
bool
zm_search_recheck(ZmSearch *search, TupleTableSlot *slot)
{
	MemoryContext old;
	bool admitted;

	evaluate(search);
	old = MemoryContextSwitchTo(search->context->ecxt_per_tuple_memory);
	admitted = zm_cond_admits(search->cond, slot);
	MemoryContextSwitchTo(old);
	return admitted;
}

/* Call before the first look at the index, and again after a rescan. */
void
zm_search_start(ZmSearch *search, ZmReader *reader)
{
	MemoryContext old;

	evaluate(search);
	old = MemoryContextSwitchTo(search->context->ecxt_per_tuple_memory);
	zm_reader_start(reader, search->cond);
	MemoryContextSwitchTo(old);

	/*
	 * The lock on the heap finds writers of the rows that we read.  The one on
	 * the index finds those whose zones we pass over before they widen them.
	 */
	if (reader->serializable)
	{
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

/* A node that asks for a heap slot must also call zm_use_heap_slot(). */
Node *
zm_node_create(Size size, const CustomExecMethods *methods, bool heap_slot)
{
	CustomScanState *node = palloc0(size);

	NodeSetTag(node, T_CustomScanState);
	node->methods = methods;
#if ZM_HAVE_CUSTOM_SLOT_OPS
	if (heap_slot)
		node->slotOps = &TTSOpsBufferHeapTuple;
#endif
	return (Node *) node;
}

/*
 * Gives a scan the kind of slot that a sequential scan has, as system columns
 * and WHERE CURRENT OF need.  Later servers have done so on seeing slotOps.
 */
void
zm_use_heap_slot(CustomScanState *node, EState *estate)
{
#if !ZM_HAVE_CUSTOM_SLOT_OPS
	PlanState *state = &node->ss.ps;

	/* The expressions were compiled for a virtual slot, so compile again. */
	ExecInitScanTupleSlot(estate, &node->ss,
						  RelationGetDescr(node->ss.ss_currentRelation),
						  &TTSOpsBufferHeapTuple);
	state->subPlan = NIL;
	ExecAssignScanProjectionInfo(&node->ss);
	state->qual = ExecInitQual(state->plan->qual, state);
#endif
}
