/*
 * interpreted.c
 *	  Has the executor evaluate an expression on a batch's rows.
 *
 * The executor gets a slot that has only the values that the expression reads.  If the rows have
 * classes, it is called once for each.  Either way it is given only real rows of the mask, so a
 * function sees nothing that a sequential scan would not show it.
 *
 * Results can be of any size.  If they outgrow their memory, we shorten the batch, and its
 * reader comes back for the rest.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "utils/lsyscache.h"

#include "exec/batch/interpreted.h"

#define RESULT_BYTES ((Size) Min(work_mem / 4, 1024) * 1024)
#define KEPT_RESULTS 8192

/* An expression's result for some values. */
typedef struct Outcome
{
	int64 word;
	bool is_null;
	bool is_known;
} Outcome;

/* "nvectors" is how many the caller will classify the rows by. */
void
zm_interpreted_init(ZmInterpreted *interpreted, PlanState *node, Expr *expr,
					List *sources, int nvectors)
{
	*interpreted = (ZmInterpreted){node, expr, sources};
	get_typlenbyval(exprType((Node *) expr), &interpreted->type.len,
					&interpreted->type.byval);
	zm_classifier_init(&interpreted->classifier, nvectors, sizeof(Outcome));
}

/* Readies the executor, unless that is done.  This is what checks the rights to call functions. */
void
zm_interpreted_compile(ZmInterpreted *interpreted)
{
	EState *estate = interpreted->node->state;
	MemoryContext old;
	TupleTableSlot *slot;

	if (interpreted->state != NULL)
		return;
	old = MemoryContextSwitchTo(estate->es_query_cxt);
	slot = ExecInitExtraTupleSlot(
		estate, ExecTypeFromExprList(interpreted->sources), &TTSOpsVirtual);
	interpreted->context = CreateExprContext(estate);
	interpreted->context->ecxt_scantuple = ExecStoreAllNullTuple(slot);
	interpreted->state = zm_compile_for_slot(interpreted->node, slot,
											 (Node *) interpreted->expr);
	if (!interpreted->type.byval)
		interpreted->dictionary = zm_dictionary_create(interpreted->type);
	MemoryContextSwitchTo(old);
}

/* Drops earlier batches' results if they are many.  Call this before classifying a batch. */
void
zm_interpreted_tidy(ZmInterpreted *interpreted)
{
	ZmDictionary *dictionary = interpreted->dictionary;

	if (dictionary != NULL && (dictionary->bytes > RESULT_BYTES / 2 ||
							   dictionary->codebook.count > KEPT_RESULTS))
	{
		zm_dictionary_clear(dictionary);
		zm_classifier_forget(&interpreted->classifier);
	}
}

static Outcome
evaluate_row(ZmInterpreted *interpreted, const ZmVector *operands, int row)
{
	ExprContext *context = interpreted->context;
	TupleTableSlot *slot = context->ecxt_scantuple;
	MemoryContext old = MemoryContextSwitchTo(context->ecxt_per_tuple_memory);
	Outcome result = {.is_known = true};

	CHECK_FOR_INTERRUPTS();
	for (int i = 0; i < list_length(interpreted->sources); i++)
	{
		NullableDatum value = zm_vector_value(&operands[i], row);

		slot->tts_values[i] = value.value;
		slot->tts_isnull[i] = value.isnull;
	}
	result.word =
		(int64) ExecEvalExpr(interpreted->state, context, &result.is_null);
	if (result.is_null)
		result.word = 0;
	else if (interpreted->dictionary != NULL)
		zm_dictionary_encode(interpreted->dictionary,
							 &(ZmVector){ZM_DATUMS, .words = &result.word}, 1,
							 &result.word);
	else
		result.word =
			zm_word_of_result((Datum) result.word, interpreted->type.len);
	MemoryContextSwitchTo(old);
	ResetExprContext(context);
	return result;
}

/*
 * Returns the results of the mask's rows.  "classes" are the classifier's, or NULL.  This may lower
 * *count, but never to below the mask's first row.
 */
ZmVector
zm_interpret(ZmInterpreted *interpreted, const ZmVector *operands,
			 const uint32 *classes, const bool *mask, int *count,
			 ZmVectorSpace *space)
{
	Outcome *known = classes != NULL ? interpreted->classifier.notes : NULL;
	uint16 rows[ZM_BATCH_ROWS];
	int nrows = zm_mask_list(mask, *count, rows);
	bool has_nulls = false;
	const ZmDictionary *dictionary;

	zm_interpreted_compile(interpreted);
	dictionary = interpreted->dictionary;
	if (nrows < *count)
	{
		memset(space->words, 0, sizeof(int64) * *count);
		memset(space->nulls, false, *count);
	}
	for (int i = 0; i < nrows; i++)
	{
		int row = rows[i];
		Outcome result = known != NULL ? known[classes[row]] : (Outcome){0};

		if (unlikely(!result.is_known))
		{
			result = evaluate_row(interpreted, operands, row);
			if (known != NULL)
				known[classes[row]] = result;
			if (dictionary != NULL && dictionary->bytes > RESULT_BYTES)
			{
				nrows = i + 1;
				*count = row + 1;
			}
		}
		space->words[row] = result.word;
		space->nulls[row] = result.is_null;
		has_nulls |= result.is_null;
	}
	return (ZmVector){dictionary != NULL ? ZM_CODES : ZM_DATUMS, 0,
					  space->words, has_nulls ? space->nulls : NULL,
					  dictionary != NULL ? &dictionary->codebook : NULL};
}
