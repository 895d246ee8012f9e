/*
 * best_rows.c
 *	  Drops the rows that a LIMIT over a sort could never return.
 *
 * For ORDER BY amount DESC LIMIT 10 we keep the ten greatest amounts that stripes have had so far.
 * The least of them is the bar, and "amount >= bar" is tested as any other condition is.  Ties pass,
 * and so do all rows from the heap.  The Sort above does the rest.
 */
#include "postgres.h"

#include "lib/binaryheap.h"
#include "utils/datum.h"
#include "utils/memutils.h"
#include "utils/sortsupport.h"

#include "exec/batch/best_rows.h"

struct ZmBestRows
{
	const ZmLimitPlan *limit;
	const ZmColumn *column;
	SortSupportData order;
	binaryheap *heap; /* with the bar on top, once it is full */
	MemoryContext values;
	const ZmCond *cond;	 /* that reaches the bar; NULL while there is none */
	ZmSelector selector; /* whose context holds the condition too */
};

static int
compare_values(Datum a, Datum b, void *order)
{
	return ApplySortComparator(a, false, b, false, order);
}

ZmBestRows *
zm_best_rows_create(const ZmLimitPlan *limit, const ZmColumn *column)
{
	ZmBestRows *best = palloc(sizeof(ZmBestRows));

	*best =
		(ZmBestRows){limit, column, {CurrentMemoryContext, limit->collation}};
	PrepareSortSupportFromOrderingOp(limit->sort_operator, &best->order);
	best->heap =
		binaryheap_allocate(limit->count, compare_values, &best->order);
	best->values = AllocSetContextCreate(
		CurrentMemoryContext, "zonemap best rows", ALLOCSET_SMALL_SIZES);
	best->selector.context = AllocSetContextCreate(
		CurrentMemoryContext, "zonemap bar", ALLOCSET_SMALL_SIZES);
	return best;
}

/* Call this as each search starts. */
void
zm_best_rows_forget(ZmBestRows *best)
{
	binaryheap_reset(best->heap);
	MemoryContextReset(best->values);
	best->cond = NULL;
}

/* Returns whether the value is among the best so far. */
static bool
offer(ZmBestRows *best, Datum value)
{
	const ZmType *type = &best->column->type;
	bool is_full = best->heap->bh_size == best->limit->count;
	Datum bar = is_full ? binaryheap_first(best->heap) : 0;
	MemoryContext old;

	if (is_full && compare_values(value, bar, &best->order) >= 0)
		return false;
	old = MemoryContextSwitchTo(best->values);
	value = datumCopy(value, type->byval, type->len);
	MemoryContextSwitchTo(old);
	if (is_full)
		binaryheap_replace_first(best->heap, value);
	else
		binaryheap_add(best->heap, value);
	if (is_full && !type->byval)
		pfree(DatumGetPointer(bar));
	return true;
}

static void
raise_bar(ZmBestRows *best)
{
	const ZmColumn *column = best->column;
	MemoryContext context = best->selector.context;
	MemoryContext old = MemoryContextSwitchTo(context);
	ZmCond *cond;

	MemoryContextReset(context);
	best->selector = (ZmSelector){context};
	cond = zm_cond_compare(column,
						   best->limit->start == ZM_LOWER
							   ? BTLessEqualStrategyNumber
							   : BTGreaterEqualStrategyNumber,
						   column->input_type, binaryheap_first(best->heap));
	best->cond = best->limit->nulls_first
					 ? zm_cond_or(cond, zm_cond_make(ZM_COND_IS_NULL, column))
					 : cond;
	MemoryContextSwitchTo(old);
}

/* Drops the rows that do not reach the bar.  That is quick, so do it before the quals see them. */
void
zm_best_rows_test(ZmBestRows *best, ZmBatch *batch, bool *mask)
{
	if (best->cond != NULL)
		zm_cond_select(&best->selector, best->cond, batch, mask);
}

/* The mask's rows must pass all of the query's conditions, and be offered only once. */
void
zm_best_rows_select(ZmBestRows *best, ZmBatch *batch, bool *mask)
{
	const ZmVector *vector = zm_batch_vector(batch, best->column->number);
	uint16 rows[ZM_BATCH_ROWS];
	bool has_moved = false;
	int nrows = zm_mask_list(mask, batch->count, rows);

	/* Values tend to grow along a table, so the best are tried first. */
	for (int i = 0; i < nrows; i++)
	{
		int row = rows[best->limit->start == ZM_LOWER ? i : nrows - 1 - i];

		if (!zm_vector_is_null(vector, row))
			has_moved |= offer(best, zm_vector_datum(vector, row));
	}
	if (!has_moved || best->heap->bh_size < best->limit->count)
		return;
	raise_bar(best);
	zm_best_rows_test(best, batch, mask);
}
