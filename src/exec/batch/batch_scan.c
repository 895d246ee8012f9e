/*
 * batch_scan.c
 *	  Gives a node batches of the rows that pass all of its quals.
 *
 * Each qual sees only the rows that passed those before it, which keeps the order of security
 * levels.  If one is volatile, or needs more of a row than its columns' values, they are all
 * tested on heap tuples, a row at a time.
 */
#include "postgres.h"

#include "executor/executor.h"

#include "batch/loops.h"
#include "exec/batch/batch_scan.h"

static void
set_quals(ZmBatchScan *scan, List *quals, bool needs_tuples)
{
	ZmBatchReader *batches = &scan->batches;
	ListCell *cell;

	scan->quals = NIL;
	if (needs_tuples)
	{
		batches->needs_heap = true;
		batches->row_qual =
			quals != NIL ? zm_compile_for_slot(&batches->search->node->ss.ps,
											   batches->slot, (Node *) quals)
						 : NULL;
		return;
	}
	foreach(cell, quals)
		scan->quals = lappend(
			scan->quals, zm_expr_compile(&scan->evaluator, lfirst(cell), true));
	batches->for_quals = batches->columns;
}

/* Sets up a zeroed scan.  The caller then compiles its own expressions with the evaluator. */
void
zm_batch_scan_init(ZmBatchScan *scan, ZmNodeSearch *search,
				   const ZmRowsPlan *plan)
{
	zm_batches_init(&scan->batches, search);
	scan->evaluator =
		(ZmEvaluator){&scan->batches, plan->columns, plan->stepwise};
	scan->qual_follows = search->plan->condition.all_matched;
	set_quals(scan, plan->residual, plan->needs_tuples);
}

/* Evaluates the search's condition.  If an argument fails, all of the query's clauses become quals. */
void
zm_batch_scan_evaluate(ZmBatchScan *scan)
{
	ZmNodeSearch *search = scan->batches.search;

	if (!zm_search_evaluate(search))
		set_quals(scan, search->plan->all_quals, true);
	zm_evaluator_restart(&scan->evaluator);
}

/* Moves on from the rows that the caller has had.  An evaluation may have left some for later. */
static bool
advance(ZmBatchScan *scan)
{
	ZmBatchReader *batches = &scan->batches;
	ZmBatch *batch = &batches->batch;
	PlanState *node = &batches->search->node->ss.ps;

	if (node->instrument != NULL)
		InstrCountFiltered1(node, zm_mask_count(batches->mask, batch->count) -
									  zm_mask_count(scan->mask, batch->count));
	if (batch->count == batches->count)
	{
		batch->count = 0;
		return zm_batches_next(batches);
	}
	memset(batches->mask, false, batch->count);
	batch->count = batches->count;
	return true;
}

/*
 * Returns the next batch that has a row in the scan's mask, or NULL if the source has nothing for
 * now.  "scratch" is emptied for each batch.
 */
ZmBatch *
zm_batch_scan_next(ZmBatchScan *scan, MemoryContext scratch)
{
	ZmBatchReader *batches = &scan->batches;
	ZmBatch *batch = &batches->batch;

	while (advance(scan))
	{
		MemoryContext old = MemoryContextSwitchTo(scratch);
		bool is_proved = scan->qual_follows && batches->all_match;

		MemoryContextReset(scratch);
		zm_batches_select(batches);
		memcpy(scan->mask, batches->mask, batch->count);
		for (int i = 0; !is_proved && i < list_length(scan->quals); i++)
			zm_expr_select(list_nth(scan->quals, i), batch, scan->mask);
		MemoryContextSwitchTo(old);
		if (memchr(scan->mask, true, batch->count) == NULL)
			continue;
		if (zm_batches_confirm(batches))
			return batch;
		batch->count = batches->count = 0;
	}
	return NULL;
}
