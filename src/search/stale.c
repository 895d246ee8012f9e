/*
 * stale.c
 *	  Has a search remove the runs that made it read pages for nothing.
 *
 * A job queue, or a purge in batches, takes its rows from the head of the index.  Their runs stay
 * there until VACUUM, and each statement would read all their pages again.  So a search notes the
 * pages that have lost tuples and gave it no row.  Once it has a few such suspects, it has them pruned,
 * and trims their runs in the leaves that it is reading, by the same proof as a writer does.
 *
 * Suspects can be innocent, as when the condition tests another column.  After each attempt that
 * finds nothing, a backend passes over twice as many chances.
 */
#include "postgres.h"

#include "access/xlog.h"
#include "executor/executor.h"
#include "nodes/makefuncs.h"
#include "utils/memutils.h"

#include "compat.h"
#include "condition/fallible.h"
#include "locator/trim.h"
#include "search/producer.h"
#include "server/prune.h"
#include "storage/expressions.h"
#include "storage/wait.h"

/* Trimming a leaf takes as long as reading some dozens of pages, but is done only once. */
#define MIN_SUSPECTS 6
#define MAX_SUSPECTS 128

/* Leaves that one attempt trims. */
#define MAX_LEAVES 8

/* At most 2 to this power chances are passed over. */
#define MAX_FAILURES 7

typedef struct ZmSuspects
{
	int wanted; /* before the next attempt */
	int count;
	ZmSuspect pages[MAX_SUSPECTS];
	int nplaces; /* 0 if the leaves are to be found from the condition */
	ZmFence places[MAX_LEAVES];
} ZmSuspects;

/* Notes a page.  "place" is NULL, or in the leaf that named it. */
void
zm_suspect_page(ZmSource *source, BlockNumber block, const ZmFence *place)
{
	ZmSuspects *suspects = source->suspects;

	if (suspects == NULL)
	{
		suspects = source->suspects =
			MemoryContextAlloc(source->context, sizeof(ZmSuspects));
		suspects->wanted = MIN_SUSPECTS;
		suspects->count = suspects->nplaces = 0;
	}
	suspects->pages[suspects->count++] = (ZmSuspect){block};
	if (place != NULL &&
		(suspects->nplaces == 0 ||
		 !zm_fences_equal(place, &suspects->places[suspects->nplaces - 1])))
		suspects->places[suspects->nplaces++] = *place;

	if (suspects->nplaces == MAX_LEAVES)
		suspects->wanted = Min(suspects->wanted, suspects->count);
	if (suspects->nplaces == MAX_LEAVES || suspects->count == MAX_SUSPECTS)
		zm_check_suspects(source);
}

/* The index's predicate, if evaluating it cannot fail or run user-defined code. */
static ExprState *
safe_predicate(Relation rel)
{
	Node *predicate = zm_stored_predicate(rel);

	if (predicate == NULL || zm_expression_risk(predicate) != ZM_RISK_NONE)
		return NULL;
	return ExecInitQual(make_ands_implicit((Expr *) predicate), NULL);
}

/*
 * Finds the suspects' tuples that are outside a partial index.  Only those that our snapshot sees
 * are safe to read, and they keep their offsets for as long as it lasts.  A snapshot that does
 * not hold back pruning promises neither.
 */
static void
find_outsiders(const ZmSource *source, ZmSuspects *suspects)
{
	ExprState *predicate = safe_predicate(source->index->rel);
	ExprContext *context;

	if (predicate == NULL || source->snapshot->snapshot_type != SNAPSHOT_MVCC ||
		zm_old_snapshot_threshold_on())
		return;
	context = CreateStandaloneExprContext();
	context->ecxt_scantuple = MakeSingleTupleTableSlot(
		RelationGetDescr(source->heap), &TTSOpsHeapTuple);
	for (int i = 0; i < suspects->count; i++)
	{
		ZmSuspect *suspect = &suspects->pages[i];
		Buffer buffer = ReadBuffer(source->heap, suspect->block);
		HeapTupleData tuple = {.t_tableOid = RelationGetRelid(source->heap)};
		OffsetNumber offsets[MaxHeapTuplesPerPage];
		int count =
			zm_visible_tuples(source->heap, buffer, source->snapshot, offsets);

		for (int t = 0; t < count; t++)
		{
			zm_page_tuple(BufferGetPage(buffer), suspect->block, offsets[t],
						  &tuple);
			ExecStoreHeapTuple(&tuple, context->ecxt_scantuple, false);
			if (!ExecQualAndReset(predicate, context))
				suspect->outside = bms_add_member(suspect->outside, offsets[t]);
		}
		ReleaseBuffer(buffer);
	}
	ExecDropSingleTupleTableSlot(context->ecxt_scantuple);
	FreeExprContext(context, true);
}

/* Trims the leaf that holds a place, and moves the place on to the next. */
static bool
trim_leaf(const ZmSource *source, ZmFence *place)
{
	const ZmSuspects *suspects = source->suspects;

	return zm_trim_leaf(source->index, place,
						zm_suspects_oracle(source->index, source->heap,
										   suspects->pages, suspects->count),
						false);
}

/* A search in the table's order could have been sent by any of its leaves.  Try the first. */
static bool
trim_first_leaves(const ZmSource *source, const ZmKeySpans *spans)
{
	ZmFence place = {0};
	bool trimmed = false;

	for (int i = 0, left = MAX_LEAVES; i < spans->count && left > 0; i++)
	{
		ZmFence low = {.key = spans->items[i].first};
		ZmFence high = zm_fence_after(&spans->items[i].last);

		if (zm_fence_precedes(&place, &low))
			place = low;
		for (; left > 0 && zm_fence_precedes(&place, &high); left--)
			trimmed |= trim_leaf(source, &place);
	}
	return trimmed;
}

static void
attempt(const ZmSource *source, ZmSuspects *suspects)
{
	ZmIndex *index = source->index;
	ZmLocator *locator = &index->locator;
	ZmKeySpans spans = {0};
	bool trimmed;

	if (suspects->nplaces == 0 &&
		!zm_cond_spans(source->cond, index->columns, locator->nkeys, &spans))
		return;
	for (int i = 0; i < suspects->count; i++)
		(void) zm_prune_page(source->heap, suspects->pages[i].block);
	if (index->partial)
		find_outsiders(source, suspects);
	zm_wait_point("suspects-before-leaf");
	trimmed = trim_first_leaves(source, &spans);
	for (int i = 0; i < suspects->nplaces; i++)
		trimmed |= trim_leaf(source, &suspects->places[i]);

	locator->failed_trims =
		trimmed ? 0 : Min(locator->failed_trims + 1, MAX_FAILURES);
	locator->trims_to_skip = (int16) ((1 << locator->failed_trims) - 1);
}

/* Trims the suspects' runs, if they are enough to be worth it.  No page may be locked. */
void
zm_check_suspects(ZmSource *source)
{
	ZmSuspects *suspects = source->suspects;
	ZmLocator *locator = &source->index->locator;

	if (suspects->count < suspects->wanted)
		return;
	if (locator->trims_to_skip > 0)
		locator->trims_to_skip--;
	else if (!RecoveryInProgress() && source->cond->nodes <= ZM_SHORT_CONDITION)
	{
		MemoryContext scratch = AllocSetContextCreate(
			CurrentMemoryContext, "zonemap stale runs", ALLOCSET_DEFAULT_SIZES);
		MemoryContext old = MemoryContextSwitchTo(scratch);

		attempt(source, suspects);
		MemoryContextSwitchTo(old);
		MemoryContextDelete(scratch);
	}
	zm_index_remember(source->index);
	suspects->count = suspects->nplaces = 0;
	suspects->wanted = Min(2 * suspects->wanted, MAX_SUSPECTS);
}

/* Ends a search.  Suspects are checked several at a time, so the last may still be waiting. */
void
zm_source_stop(ZmSource *source)
{
	if (source->suspects == NULL)
		return;
	source->suspects->wanted = MIN_SUSPECTS;
	zm_check_suspects(source);
	source->suspects = NULL;
}
