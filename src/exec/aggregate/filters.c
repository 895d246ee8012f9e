/*
 * filters.c
 *	  The FILTER clauses of a query's aggregates.
 *
 * A clause is compiled just as WHERE is.  An entry or a cohort can be used only if it passes or
 * fails as a whole.  Rows are tested by the condition if that is exact, and else by the clause.
 */
#include "postgres.h"

#include "exec/aggregate/filters.h"

/* Sets a filter up, and has the reader gather what it needs. */
void
zm_filter_init(ZmFilterClause *filter, const ZmFilterPlan *plan,
			   ZmEvaluator *evaluator)
{
	ZmNodeSearch *search = evaluator->batches->search;

	filter->plan = plan;
	filter->expr = plan->clause;
	filter->on_rows =
		zm_expr_compile(evaluator, plan->clause, !plan->holds_for_all);
	for (int i = 0; plan->is_exact && i < search->index->ncolumns; i++)
	{
		if (plan->tested >> i & 1)
			zm_batches_gather_column(evaluator->batches,
									 &search->index->columns[i]);
	}
	evaluator->batches->use.output |= plan->is_exact ? plan->tested : 0;
	zm_arguments_init(&filter->arguments, &search->node->ss.ps, search->context,
					  plan->condition.arguments, plan->condition.risks);
	filter->program =
		zm_program_load(plan->condition.code, search->index->columns,
						&filter->arguments.arguments);
	filter->all_matched = plan->condition.all_matched;
	filter->is_of_categories = plan->is_of_categories;
	filter->categories = plan->categories;
}

/* Builds its condition, which lasts as long as the search's own. */
void
zm_filter_evaluate(ZmFilterClause *filter, const ZmNodeSearch *search)
{
	MemoryContext old =
		MemoryContextSwitchTo(search->context->ecxt_per_tuple_memory);

	zm_program_invalidate(filter->program, filter->arguments.all_params);
	filter->cond = zm_program_run(filter->program);
	filter->all_matched &= filter->arguments.arguments.failures == 0;
	MemoryContextSwitchTo(old);
}

/* Judges a batch of summaries by the whole clause.  The verdicts start as for zm_cond_judge(). */
void
zm_filter_judge(const ZmFilterClause *filter, const ZmBatch *batch,
				ZmVerdict *verdicts)
{
	zm_cond_judge(filter->cond, batch, verdicts);
	for (int i = 0; !filter->all_matched && i < batch->count; i++)
		verdicts[i] = Min(verdicts[i], ZM_SOME);
}

/* Notes which of the mask's rows pass, in the reader's batch. */
void
zm_filter_select(ZmFilterClause *filter, ZmBatchReader *batches,
				 const bool *mask)
{
	ZmBatch *batch = &batches->batch;

	memcpy(filter->passes, mask, batch->count);
	if (filter->plan->is_exact && filter->all_matched)
		zm_cond_select(&batches->selector, filter->cond, batch, filter->passes);
	else if (!(filter->plan->holds_for_all && batch->is_stored))
		zm_expr_select(filter->on_rows, batch, filter->passes);
}
