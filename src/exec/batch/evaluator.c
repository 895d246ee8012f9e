/*
 * evaluator.c
 *	  Evaluates the query's expressions on batches of rows.
 *
 * A column is just its vector, and so is an indexed expression in a batch of a stripe.  Anything
 * else goes to the executor, on a slot that has only the columns that it reads.  If those have few
 * combinations of values, or the expression depends only on a bucket of time, that is done once
 * for each.  Either way the executor is given only real rows of the mask, so a function sees
 * nothing that a sequential scan would not show it.
 *
 * Results can be of any size.  If they outgrow their memory, we shorten the batch, and its
 * reader comes back for the rest.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "utils/lsyscache.h"

#include "batch/classes.h"
#include "batch/dictionary.h"
#include "batch/loops.h"
#include "calendar/stretches.h"
#include "exec/batch/evaluator.h"

#define RESULT_BYTES ((Size) Min(work_mem / 4, 1024) * 1024)
#define KEPT_RESULTS 8192

/* An expression's result for some values. */
typedef struct Outcome
{
	int64 word;
	bool is_null;
	bool is_known;
} Outcome;

struct ZmExpr
{
	ZmEvaluator *evaluator;
	int column; /* the vector that has its values, or -1 */

	/* The rest is unused for a plain column. */
	List *operands; /* the ZmExprs that fill the slot */
	ZmVector *vectors;
	ExprState *state;
	ExprContext *context;
	ZmDictionary
		*dictionary; /* of the results, unless they are passed by value */
	int16 len;
	ZmClassifier classifier;
	const ZmGroupKeyPlan *stepwise; /* or NULL */
	ZmExpr *time;
	ZmStretches *stretches; /* NULL until a search needs them */
	ZmVectorSpace *space;
	ZmVector result;
};

typedef struct Compiling
{
	ZmExpr *into;
	bool for_stripes;
	List *sources; /* of the operands */
} Compiling;

/* The number of the index's column that is this expression, or -1. */
static int
find_expression(const ZmEvaluator *evaluator, const Node *node)
{
	for (int i = 0; i < list_length(evaluator->columns); i++)
	{
		if (!IsA(node, Var) && equal(list_nth(evaluator->columns, i), node))
			return i;
	}
	return -1;
}

/* Replaces each column by an attribute of the expression's own slot. */
static Node *
take_operands(Node *node, void *arg)
{
	Compiling *compiling = arg;
	ZmExpr *into = compiling->into;
	int number = 0;

	if (node == NULL)
		return NULL;
	if (!IsA(node, Var) &&
		(into->column >= 0 || find_expression(into->evaluator, node) < 0))
		return expression_tree_mutator(node, take_operands, arg);
	while (number < list_length(compiling->sources) &&
		   !equal(list_nth(compiling->sources, number), node))
		number++;
	if (number == list_length(compiling->sources))
	{
		compiling->sources = lappend(compiling->sources, node);
		into->operands = lappend(into->operands,
								 zm_expr_compile(into->evaluator, (Expr *) node,
												 compiling->for_stripes));
	}
	return (Node *) makeVar(1, (AttrNumber) (number + 1), exprType(node),
							exprTypmod(node), exprCollation(node), 0);
}

static void
compile_for_executor(ZmExpr *into, Expr *expr, bool for_stripes)
{
	ZmEvaluator *evaluator = into->evaluator;
	PlanState *node = &evaluator->batches->search->node->ss.ps;
	Compiling compiling = {into, for_stripes};
	Node *on_slot = take_operands((Node *) expr, &compiling);
	ZmValueType type = {0};
	ListCell *cell;

	into->context = CreateExprContext(node->state);
	into->context->ecxt_scantuple =
		ExecStoreAllNullTuple(ExecInitExtraTupleSlot(
			node->state, ExecTypeFromExprList(compiling.sources),
			&TTSOpsVirtual));
	into->state =
		zm_compile_for_slot(node, into->context->ecxt_scantuple, on_slot);
	into->vectors = palloc(sizeof(ZmVector) * list_length(into->operands));
	get_typlenbyval(exprType((Node *) expr), &type.len, &type.byval);
	into->len = type.len;
	if (!type.byval)
		into->dictionary = zm_dictionary_create(type);

	foreach(cell, evaluator->stepwise)
	{
		if (into->stepwise == NULL && into->column < 0 &&
			equal(((ZmGroupKeyPlan *) lfirst(cell))->expr, expr))
		{
			into->stepwise = lfirst(cell);
			into->time = zm_expr_of_column(evaluator, into->stepwise->column);
		}
	}
	zm_classifier_init(&into->classifier,
					   into->stepwise != NULL ? 1 : list_length(into->operands),
					   sizeof(Outcome));
	evaluator->compiled = lappend(evaluator->compiled, into);
}

/*
 * Compiles an expression of the table's own columns, whose result follows from their values.  The
 * reader is told what it reads.  Unless "for_stripes", it must be evaluated only on heap batches.
 */
ZmExpr *
zm_expr_compile(ZmEvaluator *evaluator, Expr *expr, bool for_stripes)
{
	ZmBatchReader *batches = evaluator->batches;
	ZmExpr *compiled = palloc0(sizeof(ZmExpr));

	compiled->evaluator = evaluator;
	compiled->column =
		IsA(expr, Var) ? zm_batches_gather(batches, ((Var *) expr)->varattno)
					   : find_expression(evaluator, (Node *) expr);
	if (for_stripes && compiled->column >= list_length(evaluator->columns))
		batches->needs_heap = true;
	else if (for_stripes && compiled->column >= 0)
		batches->columns |= (uint32) 1 << compiled->column;
	if (!IsA(expr, Var))
		compile_for_executor(compiled, expr,
							 for_stripes && compiled->column < 0);
	return compiled;
}

/* The same for one of the index's columns. */
ZmExpr *
zm_expr_of_column(ZmEvaluator *evaluator, int column)
{
	return zm_expr_compile(evaluator, list_nth(evaluator->columns, column),
						   true);
}

/* Forgets all results, since parameters may have changed.  Call this as each search starts. */
void
zm_evaluator_restart(ZmEvaluator *evaluator)
{
	ListCell *cell;

	foreach(cell, evaluator->compiled)
	{
		ZmExpr *expr = lfirst(cell);

		zm_classifier_forget(&expr->classifier);
		expr->stretches = NULL;
	}
}

/* Gives the rows classes that each have one result, or returns false. */
static bool
classify(ZmExpr *expr, ZmBatch *batch, const bool *mask, uint16 *classes)
{
	ZmNodeSearch *search = expr->evaluator->batches->search;
	const ZmVector *times;
	ZmVector buckets;

	if (expr->stepwise == NULL)
		return zm_classify(&expr->classifier, expr->vectors, mask, batch->count,
						   classes);
	if (expr->stretches == NULL)
	{
		MemoryContext old =
			MemoryContextSwitchTo(search->context->ecxt_per_tuple_memory);

		expr->stretches = zm_stretches_create(zm_mapping_create(
			expr->stepwise->steps, zm_argument_value, &search->arguments));
		MemoryContextSwitchTo(old);
	}
	times = zm_expr_evaluate(expr->time, batch, mask);
	return expr->stretches->bucket.mapping != NULL &&
		   zm_stretches_map(expr->stretches, times, mask, batch->count, false,
							&buckets) &&
		   zm_classify(&expr->classifier, &buckets, mask, batch->count,
					   classes);
}

static Outcome
evaluate_row(ZmExpr *expr, int row)
{
	TupleTableSlot *slot = expr->context->ecxt_scantuple;
	MemoryContext old =
		MemoryContextSwitchTo(expr->context->ecxt_per_tuple_memory);
	Outcome result = {.is_known = true};

	CHECK_FOR_INTERRUPTS();
	for (int i = 0; i < list_length(expr->operands); i++)
	{
		NullableDatum value = zm_vector_value(&expr->vectors[i], row);

		slot->tts_values[i] = value.value;
		slot->tts_isnull[i] = value.isnull;
	}
	result.word =
		(int64) ExecEvalExpr(expr->state, expr->context, &result.is_null);
	if (result.is_null)
		result.word = 0;
	else if (expr->dictionary != NULL)
		zm_dictionary_encode(expr->dictionary,
							 &(ZmVector){ZM_DATUMS, .words = &result.word}, 1,
							 &result.word);
	else
		result.word = zm_word_of_result((Datum) result.word, expr->len);
	MemoryContextSwitchTo(old);
	ResetExprContext(expr->context);
	return result;
}

/*
 * Returns the values of the mask's rows.  They last until the next call, and the other rows have
 * any.  This may lower the batch's count, but never to below its first row that is in the mask.
 */
const ZmVector *
zm_expr_evaluate(ZmExpr *expr, ZmBatch *batch, const bool *mask)
{
	ZmDictionary *dictionary = expr->dictionary;
	uint16 classes[ZM_BATCH_ROWS];
	uint16 rows[ZM_BATCH_ROWS];
	Outcome *known;
	bool has_nulls = false;
	int nrows;

	if (expr->column >= 0 && (expr->state == NULL || batch->is_stored))
		return zm_batch_vector(batch, expr->column);
	for (int i = 0; i < list_length(expr->operands); i++)
		expr->vectors[i] =
			*zm_expr_evaluate(list_nth(expr->operands, i), batch, mask);
	if (dictionary != NULL && (dictionary->bytes > RESULT_BYTES / 2 ||
							   dictionary->codebook.count > KEPT_RESULTS))
	{
		zm_dictionary_clear(dictionary);
		zm_classifier_forget(&expr->classifier);
	}
	if (expr->space == NULL)
		expr->space = MemoryContextAlloc(expr->context->ecxt_per_query_memory,
										 sizeof(ZmVectorSpace));
	known =
		classify(expr, batch, mask, classes) ? expr->classifier.notes : NULL;

	nrows = zm_mask_list(mask, batch->count, rows);
	if (nrows < batch->count)
	{
		memset(expr->space->words, 0, sizeof(int64) * batch->count);
		memset(expr->space->nulls, false, batch->count);
	}
	for (int i = 0; i < nrows; i++)
	{
		int row = rows[i];
		Outcome result = known != NULL ? known[classes[row]] : (Outcome){0};

		if (unlikely(!result.is_known))
		{
			result = evaluate_row(expr, row);
			if (known != NULL)
				known[classes[row]] = result;
			if (dictionary != NULL && dictionary->bytes > RESULT_BYTES)
			{
				nrows = i + 1;
				batch->count = row + 1;
			}
		}
		expr->space->words[row] = result.word;
		expr->space->nulls[row] = result.is_null;
		has_nulls |= result.is_null;
	}
	expr->result =
		(ZmVector){dictionary != NULL ? ZM_CODES : ZM_DATUMS, 0,
				   expr->space->words, has_nulls ? expr->space->nulls : NULL,
				   dictionary != NULL ? &dictionary->codebook : NULL};
	return &expr->result;
}

/* Leaves in the mask the rows for which a Boolean expression is true. */
void
zm_expr_select(ZmExpr *expr, ZmBatch *batch, bool *mask)
{
	const ZmVector *result = zm_expr_evaluate(expr, batch, mask);
	bool is_true[ZM_BATCH_ROWS];

	zm_mask_of_words(is_true, result->words, false, batch->count);
	zm_mask_and(mask, is_true, true, batch->count);
	if (result->nulls != NULL)
		zm_mask_and(mask, result->nulls, false, batch->count);
}
