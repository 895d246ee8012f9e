/*
 * evaluator.h
 *	  Evaluates the query's expressions on batches of rows.
 */
#ifndef ZM_EVALUATOR_H
#define ZM_EVALUATOR_H

#include "batch/classes.h"
#include "exec/batch/batch_reader.h"

typedef struct ZmEvaluator
{
	ZmBatchReader *batches;
	List *columns; /* of the index, as expressions */
	List *
		stepwise; /* ZmGroupKeyPlans: expressions that are constant on each bucket of a time */
	List *compiled;
} ZmEvaluator;

typedef struct ZmExpr ZmExpr;

extern ZmExpr *zm_expr_compile(ZmEvaluator *evaluator, Expr *expr,
							   bool for_stripes);
extern ZmExpr *zm_expr_of_column(ZmEvaluator *evaluator, int column);
extern const ZmVector *zm_expr_evaluate(ZmExpr *expr, ZmBatch *batch,
										const bool *mask);
extern ZmVector zm_expr_evaluate_lasting(ZmExpr *expr, ZmBatch *batch,
										 const bool *mask,
										 const ZmClassifier *classifier);
extern void zm_expr_select(ZmExpr *expr, ZmBatch *batch, bool *mask);
extern void zm_evaluator_restart(ZmEvaluator *evaluator);

#endif /* ZM_EVALUATOR_H */
