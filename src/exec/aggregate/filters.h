/*
 * filters.h
 *	  The FILTER clauses of a query's aggregates.
 */
#ifndef ZM_FILTERS_H
#define ZM_FILTERS_H

#include "exec/batch/evaluator.h"

/* One distinct clause, in the three forms in which it is put to rows. */
typedef struct ZmFilterClause
{
	Expr *expr;

	/* For rows. */
	const ZmFilterPlan *plan;
	ZmExpr *on_rows;
	bool passes[ZM_BATCH_ROWS];

	/* For entries and cohorts, by their bounds. */
	ZmNodeArguments arguments;
	ZmProgram *program;
	const ZmCond *cond;
	bool all_matched; /* ZM_ALL proves the whole clause */

	/* For cohorts, by their constants. */
	bool is_of_categories;
	uint32 categories; /* the columns that it then needs */
} ZmFilterClause;

extern void zm_filter_init(ZmFilterClause *filter, const ZmFilterPlan *plan,
						   ZmEvaluator *evaluator);
extern void zm_filter_select(ZmFilterClause *filter, ZmBatchReader *batches,
							 const bool *mask);
extern void zm_filter_evaluate(ZmFilterClause *filter,
							   const ZmNodeSearch *search);
extern void zm_filter_judge(const ZmFilterClause *filter, const ZmBatch *batch,
							ZmVerdict *verdicts);

#endif /* ZM_FILTERS_H */
