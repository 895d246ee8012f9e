/*
 * filters.c
 *	  The FILTER clauses of a query's aggregates.
 *
 * The executor tests heap rows.  For summaries, a clause is compiled just as WHERE is, and an
 * entry or a cohort can be used only if it passes or fails as a whole.
 */
#include "postgres.h"

#include "exec/aggregate/filters.h"

/* Sets a filter up, and has it evaluated on the rows that are gathered. */
void
zm_filter_init(ZmFilterClause *filter, const ZmFilterPlan *plan,
			   ZmNodeSearch *search, ZmPageRows *rows)
{
	filter->expr = plan->clause;
	filter->values = zm_page_rows_add_expression(rows, plan->clause);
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
