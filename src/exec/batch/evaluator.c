/*
 * evaluator.c
 *	  Evaluates the query's expressions on batches of rows.
 *
 * An expression becomes a tree, each of whose nodes is evaluated in the first way that can:
 *
 *	1. A column is its vector, and so is an indexed expression in a batch of a stripe.
 *	2. An expression with no column is evaluated once for the search.
 *	3. Arithmetic and comparisons have loops (batch/vector_math.c).
 *	4. AND, OR, CASE and COALESCE give each of their parts only the rows that get that far.
 *	5. Anything else goes to the executor whole (interpreted.c).  If its columns have few
 *	   combinations of values, or it depends only on a bucket of time, that is done once for each.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"

#include "batch/vector_math.h"
#include "calendar/stretches.h"
#include "exec/batch/evaluator.h"
#include "exec/batch/interpreted.h"

/* With so many classes, working them out again for each stripe costs more than recoding its rows. */
#define MANY_CLASSES 64
#define MOST_LASTING_CODES 20000

typedef enum Way
{
	BY_EXECUTOR,
	AS_CONSTANT,
	BY_LOOP,
	AS_LOGIC,  /* AND, OR or NOT */
	AS_TEST,   /* IS NULL, IS TRUE or their opposites */
	AS_CHOICE, /* CASE or COALESCE */
} Way;

struct ZmExpr
{
	ZmEvaluator *evaluator;
	const Expr *expr;
	int column; /* the vector that has its values, or -1 */

	/* For zm_expr_evaluate_lasting(). */
	ZmDictionary *lasting;
	bool has_too_many;
	int64 *codes;

	/* The rest is unused for a plain column. */
	Way way;
	List *parts; /* the ZmExprs that this way needs */
	ZmOperator op;
	bool is_known; /* a constant has been evaluated for this search */
	ZmDictionary
		*choices; /* the results of a choice, unless they are passed by value */
	ZmVectorSpace *space;
	ZmVector result;

	/* For the executor, which also takes the batches that a loop declines. */
	ZmInterpreted interpreted;
	List *operands; /* the ZmExprs that fill its slot */
	ZmVector *vectors;
	const ZmGroupKeyPlan *stepwise; /* or NULL */
	ZmExpr *time;
	ZmStretches *stretches; /* NULL until a search needs them */
};

typedef struct Compiling
{
	ZmExpr *into;
	bool for_stripes;
	List *sources; /* of the operands */
} Compiling;

static ZmExpr *compile(ZmEvaluator *evaluator, Expr *expr, bool for_stripes);

static int
find_column(const ZmEvaluator *evaluator, const Node *node)
{
	return zm_stored_column(evaluator->batches->search->index,
							evaluator->columns, node);
}

/* Replaces each column by an attribute of the executor's slot. */
static Node *
take_operands(Node *node, void *arg)
{
	Compiling *compiling = arg;
	ZmExpr *into = compiling->into;
	int number = 0;

	if (node == NULL)
		return NULL;
	if (!IsA(node, Var) &&
		(into->column >= 0 || find_column(into->evaluator, node) < 0))
		return expression_tree_mutator(node, take_operands, arg);
	while (number < list_length(compiling->sources) &&
		   !equal(list_nth(compiling->sources, number), node))
		number++;
	if (number == list_length(compiling->sources))
	{
		compiling->sources = lappend(compiling->sources, node);
		into->operands =
			lappend(into->operands, compile(into->evaluator, (Expr *) node,
											compiling->for_stripes));
	}
	return (Node *) makeVar(1, (AttrNumber) (number + 1), exprType(node),
							exprTypmod(node), exprCollation(node), 0);
}

static void
ready_executor(ZmExpr *into, bool for_stripes)
{
	ZmEvaluator *evaluator = into->evaluator;
	Compiling compiling = {into, for_stripes};
	Node *on_slot = take_operands((Node *) into->expr, &compiling);
	ListCell *cell;

	into->vectors = palloc(sizeof(ZmVector) * list_length(into->operands));
	foreach(cell, evaluator->stepwise)
	{
		if (into->stepwise == NULL && into->column < 0 &&
			equal(((ZmGroupKeyPlan *) lfirst(cell))->expr, into->expr))
		{
			into->stepwise = lfirst(cell);
			into->time = zm_expr_of_column(evaluator, into->stepwise->column);
		}
	}
	zm_interpreted_init(
		&into->interpreted, &evaluator->batches->search->node->ss.ps,
		(Expr *) on_slot, compiling.sources,
		into->stepwise != NULL ? 1 : list_length(into->operands));
}

/* Chooses an expression's way, and returns the parts that it needs.  Those of a CASE alternate. */
static List *
choose_way(ZmExpr *into)
{
	const Expr *expr = into->expr;
	const CaseExpr *choice = (const CaseExpr *) expr;
	List *parts = NIL;
	ListCell *cell;

	into->way = into->operands == NIL ? AS_CONSTANT : BY_EXECUTOR;
	if (into->operands == NIL || into->stepwise != NULL)
		return NIL;
	if (zm_operator_of(expr, &into->op))
	{
		into->way = BY_LOOP;
		return into->op.operands;
	}
	if (IsA(expr, BoolExpr))
	{
		into->way = AS_LOGIC;
		return ((const BoolExpr *) expr)->args;
	}
	if (IsA(expr, NullTest) && !((const NullTest *) expr)->argisrow)
	{
		into->way = AS_TEST;
		return list_make1(((const NullTest *) expr)->arg);
	}
	if (IsA(expr, BooleanTest) &&
		((const BooleanTest *) expr)->booltesttype <= IS_NOT_TRUE)
	{
		into->way = AS_TEST;
		return list_make1(((const BooleanTest *) expr)->arg);
	}
	if (!IsA(expr, CoalesceExpr) &&
		!(IsA(expr, CaseExpr) && choice->arg == NULL))
		return NIL;
	into->way = AS_CHOICE;
	if (!into->interpreted.type.byval)
		into->choices = zm_dictionary_create(into->interpreted.type);
	if (IsA(expr, CoalesceExpr))
		return ((const CoalesceExpr *) expr)->args;
	foreach(cell, choice->args)
		parts = lappend(lappend(parts, lfirst_node(CaseWhen, cell)->expr),
						lfirst_node(CaseWhen, cell)->result);
	return lappend(parts, choice->defresult);
}

static ZmExpr *
compile(ZmEvaluator *evaluator, Expr *expr, bool for_stripes)
{
	ZmBatchReader *batches = evaluator->batches;
	ZmExpr *compiled = palloc0(sizeof(ZmExpr));
	List *parts;
	ListCell *cell;

	check_stack_depth();
	while (IsA(expr, RelabelType) && find_column(evaluator, (Node *) expr) < 0)
		expr = ((RelabelType *) expr)->arg;
	compiled->evaluator = evaluator;
	compiled->expr = expr;
	compiled->column = IsA(expr, Var) ? zm_batches_gather(batches, (Var *) expr)
									  : find_column(evaluator, (Node *) expr);
	if (for_stripes && compiled->column >= list_length(evaluator->columns))
		batches->use.only_tests = true;
	else if (for_stripes && compiled->column >= 0)
		batches->use.output |= (uint32) 1 << compiled->column;
	if (IsA(expr, Var))
		return compiled;

	/* An indexed expression is evaluated only on heap batches. */
	for_stripes &= compiled->column < 0;
	ready_executor(compiled, for_stripes);
	parts = choose_way(compiled);
	foreach(cell, parts)
		compiled->parts = lappend(
			compiled->parts, compile(evaluator, lfirst(cell), for_stripes));
	evaluator->compiled = lappend(evaluator->compiled, compiled);
	return compiled;
}

/*
 * Compiles an expression of the table's own columns, whose result follows from their values.  The
 * reader is told what it reads.  Unless "for_stripes", it must be evaluated only on heap batches.
 */
ZmExpr *
zm_expr_compile(ZmEvaluator *evaluator, Expr *expr, bool for_stripes)
{
	ZmExpr *compiled = compile(evaluator, expr, for_stripes);

	/* The rights to call its functions are checked now, even if loops do all the work. */
	if (!IsA(compiled->expr, Var))
		zm_interpreted_compile(&compiled->interpreted);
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

		zm_classifier_forget(&expr->interpreted.classifier);
		expr->stretches = NULL;
		expr->is_known = false;
	}
}

/* Gives the rows classes that each have one result, or returns false. */
static bool
classify(ZmExpr *expr, ZmBatch *batch, const bool *mask, uint32 *classes)
{
	ZmNodeSearch *search = expr->evaluator->batches->search;
	ZmClassifier *classifier = &expr->interpreted.classifier;
	const ZmVector *times;
	ZmVector buckets;

	if (expr->stepwise == NULL)
		return zm_classify(classifier, expr->vectors, mask, batch->count,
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
		   zm_classify(classifier, &buckets, mask, batch->count, classes);
}

static void
by_executor(ZmExpr *expr, ZmBatch *batch, const bool *mask)
{
	uint32 classes[ZM_BATCH_ROWS];
	bool has_classes;

	for (int i = 0; i < list_length(expr->operands); i++)
		expr->vectors[i] =
			zm_expr_evaluate_lasting(list_nth(expr->operands, i), batch, mask,
									 &expr->interpreted.classifier);
	zm_interpreted_tidy(&expr->interpreted);
	has_classes = classify(expr, batch, mask, classes);
	expr->result = zm_interpret(&expr->interpreted, expr->vectors,
								has_classes ? classes : NULL, mask,
								&batch->count, expr->space);
}

/* Fills a whole vector with the one result. */
static void
as_constant(ZmExpr *expr)
{
	ZmVector *result = &expr->result;
	ZmVectorSpace *space = expr->space;
	int64 word;
	int scale;

	zm_interpreted_tidy(&expr->interpreted);
	*result = zm_interpret(&expr->interpreted, NULL, NULL, &(bool){true},
						   &(int){1}, space);
	if (exprType((Node *) expr->expr) == NUMERICOID && result->nulls == NULL &&
		zm_numeric_to_decimal(zm_vector_datum(result, 0), &word, &scale))
		*result = (ZmVector){ZM_DECIMALS, scale, space->words};
	else
		word = space->words[0];
	zm_words_fill(space->words, word, ZM_BATCH_ROWS);
	memset(space->nulls, result->nulls != NULL, ZM_BATCH_ROWS);
	result->has_bounds = true;
	result->bounds = (ZmWordBounds){word, word};
	expr->is_known = true;
}

static bool
by_loop(ZmExpr *expr, ZmBatch *batch, const bool *mask)
{
	ZmVector operands[2];

	for (int i = 0; i < list_length(expr->parts); i++)
		operands[i] = *zm_expr_evaluate(list_nth(expr->parts, i), batch, mask);
	return zm_operate(&expr->op, operands, mask, batch->count, expr->space,
					  &expr->result);
}

/* Sets "rows" to those of the mask for which a Boolean vector has this value, and so is not NULL. */
static void
rows_where(bool *rows, const bool *mask, const ZmVector *vector, bool value,
		   int count)
{
	zm_mask_of_words(rows, vector->words, !value, count);
	zm_mask_and(rows, mask, true, count);
	if (vector->nulls != NULL)
		zm_mask_and(rows, vector->nulls, false, count);
}

static void
set_truths(ZmExpr *expr, const bool *rows, bool value, const bool *nulls,
		   int count)
{
	zm_words_of_mask(expr->space->words, rows, value, count);
	expr->result = (ZmVector){
		ZM_DATUMS, .words = expr->space->words,
		.nulls =
			nulls != NULL && memchr(nulls, true, count) != NULL ? nulls : NULL,
		.has_bounds = true, .bounds = {false, true}};
}

/* The first false part decides an AND, and the first true one an OR.  NOT is an OR of one part, reversed. */
static void
as_logic(ZmExpr *expr, ZmBatch *batch, const bool *mask)
{
	BoolExprType type = ((const BoolExpr *) expr->expr)->boolop;
	bool *nulls = memset(expr->space->nulls, false, batch->count);
	bool undecided[ZM_BATCH_ROWS];
	bool decided[ZM_BATCH_ROWS];

	memcpy(undecided, mask, batch->count);
	for (int i = 0; i < list_length(expr->parts); i++)
	{
		const ZmVector *part =
			zm_expr_evaluate(list_nth(expr->parts, i), batch, undecided);

		rows_where(decided, undecided, part, type != AND_EXPR, batch->count);
		zm_mask_and(undecided, decided, false, batch->count);
		if (part->nulls != NULL)
			zm_mask_or(nulls, part->nulls, batch->count);
	}
	zm_mask_and(nulls, undecided, true, batch->count);
	set_truths(expr, undecided, type != OR_EXPR, nulls, batch->count);
}

static void
as_test(ZmExpr *expr, ZmBatch *batch, const bool *mask)
{
	const ZmVector *part = zm_expr_evaluate(linitial(expr->parts), batch, mask);
	bool rows[ZM_BATCH_ROWS];

	if (IsA(expr->expr, BooleanTest))
	{
		rows_where(rows, mask, part, true, batch->count);
		set_truths(expr, rows,
				   ((const BooleanTest *) expr->expr)->booltesttype == IS_TRUE,
				   NULL, batch->count);
	}
	else
		set_truths(expr,
				   part->nulls != NULL ? part->nulls
									   : memset(rows, false, batch->count),
				   ((const NullTest *) expr->expr)->nulltesttype == IS_NULL,
				   NULL, batch->count);
}

/* Makes a part's values those of a choice, on some rows. */
static void
choose(ZmExpr *expr, const ZmVector *part, const bool *rows, int count)
{
	ZmVectorSpace *space = expr->space;
	int64 codes[ZM_BATCH_ROWS];

	if (expr->choices != NULL)
		zm_dictionary_encode_masked(expr->choices, part, rows, count, codes);
	zm_words_blend(space->words, expr->choices != NULL ? codes : part->words,
				   rows, count);
	for (int i = 0; part->nulls != NULL && i < count; i++)
		space->nulls[i] |= rows[i] && part->nulls[i];
}

static void
as_choice(ZmExpr *expr, ZmBatch *batch, const bool *mask)
{
	ZmVectorSpace *space = expr->space;
	int last = list_length(expr->parts) - 1;
	bool left[ZM_BATCH_ROWS];
	bool rows[ZM_BATCH_ROWS];

	if (expr->choices != NULL && zm_dictionary_is_large(expr->choices))
		zm_dictionary_clear(expr->choices);
	memset(space->words, 0, sizeof(int64) * batch->count);
	memset(space->nulls, false, batch->count);
	memcpy(left, mask, batch->count);
	for (int i = 0; i <= last; i++)
	{
		const ZmVector *part =
			zm_expr_evaluate(list_nth(expr->parts, i), batch, left);

		memcpy(rows, left, batch->count);
		if (i < last && IsA(expr->expr, CaseExpr))
		{
			rows_where(rows, left, part, true, batch->count);
			part = zm_expr_evaluate(list_nth(expr->parts, ++i), batch, rows);
		}
		else if (i < last && part->nulls != NULL)
			zm_mask_and(rows, part->nulls, false, batch->count);
		choose(expr, part, rows, batch->count);
		zm_mask_and(left, rows, false, batch->count);
	}
	expr->result = (ZmVector){
		expr->choices != NULL ? ZM_CODES : ZM_DATUMS, 0, space->words,
		memchr(space->nulls, true, batch->count) != NULL ? space->nulls : NULL,
		expr->choices != NULL ? &expr->choices->codebook : NULL};
}

/*
 * Returns the values of the mask's rows.  They last until the next call, and the other rows have
 * any.  This may lower the batch's count, but never to below its first row that is in the mask.
 */
const ZmVector *
zm_expr_evaluate(ZmExpr *expr, ZmBatch *batch, const bool *mask)
{
	if (expr->column >= 0 && (IsA(expr->expr, Var) || batch->is_stored))
		return zm_batch_vector(batch, expr->column);
	if (expr->is_known)
		return &expr->result;
	check_stack_depth();
	if (expr->space == NULL)
		expr->space = zm_vector_space_create(GetMemoryChunkContext(expr));

	if (memchr(mask, true, batch->count) == NULL)
		expr->result = zm_vector_of_nulls();
	else if (expr->way == AS_CONSTANT)
		as_constant(expr);
	else if (expr->way == AS_LOGIC)
		as_logic(expr, batch, mask);
	else if (expr->way == AS_TEST)
		as_test(expr, batch, mask);
	else if (expr->way == AS_CHOICE)
		as_choice(expr, batch, mask);
	else if (expr->way != BY_LOOP || !by_loop(expr, batch, mask))
		by_executor(expr, batch, mask);
	return &expr->result;
}

/*
 * The same, for a vector that the rows are to be classified by.  Each stripe has its own codes, so
 * what the classifier has noted would be lost at the next.  If that is much, we give the column
 * codes that last, for as long as its values are few enough.
 */
ZmVector
zm_expr_evaluate_lasting(ZmExpr *expr, ZmBatch *batch, const bool *mask,
						 const ZmClassifier *classifier)
{
	const ZmVector *vector = zm_expr_evaluate(expr, batch, mask);

	if (vector->form != ZM_CODES || expr->column < 0 || expr->has_too_many ||
		(expr->lasting == NULL &&
		 (!batch->is_stored || classifier->nclasses <= MANY_CLASSES)))
		return *vector;
	if (expr->lasting == NULL)
	{
		MemoryContext old = MemoryContextSwitchTo(GetMemoryChunkContext(expr));

		expr->lasting = zm_dictionary_create(zm_value_type_of(
			&expr->evaluator->batches->search->index->columns[expr->column]));
		expr->codes = palloc(sizeof(int64) * ZM_BATCH_ROWS);
		MemoryContextSwitchTo(old);
	}
	if (expr->lasting->codebook.count > MOST_LASTING_CODES ||
		expr->lasting->bytes > (Size) work_mem * 1024 / 8)
	{
		zm_dictionary_clear(expr->lasting);
		expr->has_too_many = true;
		return *vector;
	}
	zm_dictionary_encode_masked(expr->lasting, vector, mask, batch->count,
								expr->codes);
	return (ZmVector){ZM_CODES, 0, expr->codes, vector->nulls,
					  &expr->lasting->codebook};
}

/* Leaves in the mask the rows for which a Boolean expression is true. */
void
zm_expr_select(ZmExpr *expr, ZmBatch *batch, bool *mask)
{
	const ZmVector *result = zm_expr_evaluate(expr, batch, mask);
	bool is_true[ZM_BATCH_ROWS];

	rows_where(is_true, mask, result, true, batch->count);
	memcpy(mask, is_true, batch->count);
}
