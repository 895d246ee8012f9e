/*
 * batch_scan.c
 *	  Gives a node batches of the rows that pass all of its quals.
 *
 * Each qual sees only the rows that passed those before it, which keeps the order of security
 * levels.  If one is volatile, or needs more of a row than its columns' values, they are all
 * tested on heap tuples, a row at a time.
 *
 * If the node needs the heap for its rows, stripes are still tested, and only the pages that have a
 * match are read.
 */
#include "postgres.h"

#include "executor/executor.h"

#include "batch/loops.h"
#include "exec/batch/batch_scan.h"

static List *
compile_quals(ZmBatchScan *scan, List *quals)
{
	List *compiled = NIL;
	ListCell *cell;

	foreach(cell, quals)
		compiled = lappend(
			compiled, zm_expr_compile(&scan->evaluator, lfirst(cell), true));
	return compiled;
}

static void
test_tuples(ZmBatchScan *scan, List *quals)
{
	ZmBatchReader *batches = &scan->batches;

	scan->quals = NIL;
	batches->use.only_tests = true;
	batches->row_qual = quals != NIL
							? zm_compile_for_slot(&batches->search->node->ss.ps,
												  batches->slot, (Node *) quals)
							: NULL;
}

/* Sets up a zeroed scan.  The caller then compiles its own expressions with the evaluator. */
void
zm_batch_scan_init(ZmBatchScan *scan, ZmNodeSearch *search,
				   const ZmRowsPlan *plan)
{
	ZmStripeUse *use = &scan->batches.use;

	zm_batches_init(&scan->batches, search);
	scan->evaluator =
		(ZmEvaluator){&scan->batches, plan->columns, plan->stepwise};
	scan->qual_follows = search->plan->condition.all_matched;
	scan->quals = scan->stored_quals = compile_quals(scan, plan->stored_quals);
	use->has_tests = plan->stored_quals != NIL;
	use->columns = use->output;
	if (plan->needs_tuples)
		test_tuples(scan, plan->residual);
	else if (list_length(plan->residual) > list_length(plan->stored_quals))
	{
		scan->quals = compile_quals(scan, plan->residual);
		use->only_tests = true;
	}
}

/* The same for a caller that reads the heap itself, and asks for batches when the source is at a stripe. */
void
zm_batch_scan_init_stored(ZmBatchScan *scan, ZmNodeSearch *search,
						  const ZmRowsPlan *plan, const ZmStripeUse *use,
						  const ZmLimitPlan *limit)
{
	zm_batch_scan_init(scan, search, plan);
	scan->batches.use = *use;
	scan->batches.leaves_heap = true;
	if (limit->count > 0)
		scan->best =
			zm_best_rows_create(limit, &search->index->columns[limit->key]);
}

/* Forgets the last search. */
void
zm_batch_scan_restart(ZmBatchScan *scan)
{
	zm_batches_restart(&scan->batches);
	zm_evaluator_restart(&scan->evaluator);
	if (scan->best != NULL)
		zm_best_rows_forget(scan->best);
}

/* Evaluates the search's condition.  If an argument fails, all of the query's clauses become quals. */
void
zm_batch_scan_evaluate(ZmBatchScan *scan)
{
	ZmNodeSearch *search = scan->batches.search;

	if (!zm_search_evaluate(search))
	{
		test_tuples(scan, search->plan->all_quals);
		scan->stored_quals = NIL;
	}
	zm_batch_scan_restart(scan);
}

static const List *
quals_for(const ZmBatchScan *scan, const ZmBatch *batch)
{
	return batch->is_stored ? scan->stored_quals : scan->quals;
}

/* Moves on from the rows that the caller has had.  An evaluation may have left some for later. */
static bool
advance(ZmBatchScan *scan)
{
	ZmBatchReader *batches = &scan->batches;
	ZmBatch *batch = &batches->batch;

	if ((quals_for(scan, batch) != NIL || scan->best != NULL) &&
		!(batch->is_stored && batches->use.only_tests))
		zm_search_count_rejects(batches->search,
								zm_mask_count(batches->mask, batch->count) -
									zm_mask_count(scan->mask, batch->count),
								!batch->is_stored);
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
		const List *quals = quals_for(scan, batch);

		MemoryContextReset(scratch);
		zm_batches_select(batches);
		memcpy(scan->mask, batches->mask, batch->count);
		if (scan->best != NULL)
			zm_best_rows_test(scan->best, batch, scan->mask);
		for (int i = 0; !is_proved && i < list_length(quals); i++)
			zm_expr_select(list_nth(quals, i), batch, scan->mask);
		if (scan->best != NULL)
			zm_best_rows_select(scan->best, batch, scan->mask);
		MemoryContextSwitchTo(old);
		if (memchr(scan->mask, true, batch->count) == NULL)
			continue;
		if (batch->is_stored && batches->use.only_tests)
			zm_batches_return(batches, scan->mask);
		else if (zm_batches_confirm(batches))
			return batch;
		else
			batch->count = batches->count = 0;
	}
	return NULL;
}
