/*
 * stored_rows.c
 *	  The scan's use of stripes: for its rows, or to rule pages out.
 *
 * If the node's output reads only indexed columns, a stripe's rows go into the scan slot as bare
 * values, with NULL for the other columns and no TID.  Otherwise the stripe is only tested, and its
 * pages that have a match are read from the heap.  The choice waits for the executor, because the
 * planner may give a scan another output after making its plan.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "port/pg_bitutils.h"
#include "tcop/pquery.h"
#include "utils/memutils.h"

#include "exec/batch/batch_scan.h"
#include "exec/scan/stored_rows.h"

/* A scan that may be stopped reads so many pages first, since opening a stripe takes longer. */
#define FIRST_PAGES 8

struct ZmStoredRows
{
	ZmRowNode *node;
	const ZmScanPlan *plan;
	ZmStripeUse use;
	uint32 output; /* the columns that a stripe's row gives the node */

	/* For the projection: whether the row is a stripe's, and then its values of the index's expressions. */
	TupleTableSlot *computed;

	/* These are made when the first stripe is met. */
	ZmBatchScan *scan;
	MemoryContext scratch;

	bool is_started; /* the batches, for this search */
	bool is_at_stripe;
	int nrows;
	int next;
	uint16 *rows;
};

typedef struct Reading
{
	const ZmStoredRows *stored;
	bool takes_expressions;
	uint32 columns;
} Reading;

static int
find_column(const ZmStoredRows *stored, const Node *node)
{
	return zm_stored_column(stored->node->search.index,
							stored->plan->rows.columns, node);
}

static bool
reads_others(Node *node, void *arg)
{
	Reading *reading = arg;
	int column;

	if (node == NULL)
		return false;
	column = IsA(node, Var) || reading->takes_expressions
				 ? find_column(reading->stored, node)
				 : -1;
	if (column < 0)
		return IsA(node, Var) ||
			   expression_tree_walker(node, reads_others, arg);
	reading->columns |= (uint32) 1 << column;
	return false;
}

/* Adds an expression's indexed columns to a set.  Returns whether it reads no others. */
static bool
note_columns(const ZmStoredRows *stored, List *exprs, bool takes_expressions,
			 uint32 *columns)
{
	Reading reading = {stored, takes_expressions, *columns};
	bool is_stored = !reads_others((Node *) exprs, &reading);

	*columns = reading.columns;
	return is_stored;
}

/* Has each indexed expression be evaluated only for a row of the heap. */
static Node *
take_computed(Node *node, void *stored)
{
	int column =
		node != NULL && !IsA(node, Var) ? find_column(stored, node) : -1;
	CaseWhen *when;
	CaseExpr *choice;

	if (column < 0)
		return expression_tree_mutator(node, take_computed, stored);
	when = makeNode(CaseWhen);
	when->expr = (Expr *) makeVar(OUTER_VAR, 1, BOOLOID, -1, InvalidOid, 0);
	when->result =
		(Expr *) makeVar(OUTER_VAR, (AttrNumber) (column + 2), exprType(node),
						 exprTypmod(node), exprCollation(node), 0);
	choice = makeNode(CaseExpr);
	choice->casetype = exprType(node);
	choice->casecollid = exprCollation(node);
	choice->args = list_make1(when);
	choice->defresult = (Expr *) node;
	return (Node *) choice;
}

static void
project_computed(ZmStoredRows *stored)
{
	PlanState *node = &stored->node->node.ss.ps;
	List *exprs = lcons(makeBoolConst(false, false),
						list_copy(stored->plan->rows.columns));

	stored->computed = ExecStoreAllNullTuple(ExecInitExtraTupleSlot(
		node->state, ExecTypeFromExprList(exprs), &TTSOpsVirtual));
	node->ps_ExprContext->ecxt_outertuple = stored->computed;
	node->ps_ProjInfo = ExecBuildProjectionInfo(
		(List *) take_computed((Node *) node->plan->targetlist, stored),
		node->ps_ExprContext, node->ps_ResultTupleSlot, node, node->scandesc);
}

/* WHERE CURRENT OF can name any portal in pg_cursors, and takes the TID of its scan's row. */
static bool
needs_tids(const ZmStoredRows *stored)
{
	return stored->node->scroll != NULL ||
		   (stored->plan->may_be_current && ActivePortal != NULL &&
			ActivePortal->visible && ActivePortal->name[0] != '\0' &&
			ActivePortal->sourceText ==
				stored->node->node.ss.ps.state->es_sourceText);
}

/* Returns NULL if stripes are of no use.  Otherwise the node's qual is left to zm_stored_rows_next(). */
ZmStoredRows *
zm_stored_rows_create(ZmRowNode *node, const ZmScanPlan *plan)
{
	const Plan *scan = node->node.ss.ps.plan;
	const ZmIndex *index = node->search.index;
	ZmStoredRows *stored;
	uint32 expressions = 0;

	if (!plan->has_stripes || !zm_has_stripes(index) ||
		node->node.ss.ps.state->es_epq_active != NULL)
		return NULL;
	for (int i = 0; i < index->ncolumns; i++)
		expressions |=
			(uint32) (index->columns[i].heap_attno == InvalidAttrNumber) << i;
	stored = palloc(sizeof(ZmStoredRows));
	*stored = (ZmStoredRows){
		node, plan, {.first_pages = plan->may_stop ? FIRST_PAGES : 0}};
	(void) note_columns(stored, plan->rows.stored_quals, expressions != 0,
						&stored->use.columns);
	if (plan->limit.count > 0)
		stored->use.columns |= (uint32) 1 << plan->limit.key;
	stored->use.has_tests =
		plan->rows.stored_quals != NIL || plan->limit.count > 0;

	/* A subplan must be compiled only once. */
	stored->use.only_tests =
		!plan->may_copy || needs_tids(stored) ||
		!note_columns(stored, scan->targetlist,
					  expressions != 0 &&
						  !contain_subplans((Node *) scan->targetlist),
					  &stored->output) ||
		!(plan->stores_quals ||
		  note_columns(stored, scan->qual, false, &stored->output));
	if (!stored->use.only_tests)
		stored->use.output = stored->output;
	if (stored->use.output & expressions)
		project_computed(stored);
	zm_row_node_test_early(node);
	return stored;
}

/* Call this just before each search starts.  Once an argument has failed, the plan's quals are not the node's. */
void
zm_stored_rows_start(ZmStoredRows *stored)
{
	ZmNodeSearch *search = &stored->node->search;

	zm_source_use_stripes(
		search->source,
		search->arguments.arguments.failures == 0 ? &stored->use : NULL);
	stored->is_started = stored->is_at_stripe = false;
	stored->nrows = 0;
}

static void
enter_stripe(ZmStoredRows *stored)
{
	ZmNodeSearch *search = &stored->node->search;

	if (stored->scan == NULL)
	{
		MemoryContext old =
			MemoryContextSwitchTo(GetMemoryChunkContext(stored));

		stored->scan = palloc0(sizeof(ZmBatchScan));
		stored->rows = palloc(sizeof(uint16) * ZM_BATCH_ROWS);
		stored->scratch = AllocSetContextCreate(
			CurrentMemoryContext, "zonemap scan", ALLOCSET_DEFAULT_SIZES);
		zm_batch_scan_init_stored(stored->scan, search, &stored->plan->rows,
								  &stored->use, &stored->plan->limit);
		MemoryContextSwitchTo(old);
	}
	if (!stored->is_started)
		zm_batch_scan_restart(stored->scan);
	stored->is_started = stored->is_at_stripe = true;
}

static bool
next_batch(ZmStoredRows *stored, TupleTableSlot *slot)
{
	ZmBatch *batch = zm_batch_scan_next(stored->scan, stored->scratch);

	stored->is_at_stripe = batch != NULL;
	stored->next = 0;
	stored->nrows = batch != NULL ? zm_mask_list(stored->scan->mask,
												 batch->count, stored->rows)
								  : 0;
	for (uint32 left = batch != NULL ? stored->output : 0; left != 0;
		 left &= left - 1)
		(void) zm_batch_vector(batch, pg_rightmost_one_pos32(left));
	ExecClearTuple(slot);
	memset(slot->tts_isnull, true, slot->tts_tupleDescriptor->natts);
	return batch != NULL;
}

static void
store_row(const ZmStoredRows *stored, int row, TupleTableSlot *slot,
		  ExprContext *context)
{
	const ZmColumn *columns = stored->node->search.index->columns;
	MemoryContext old = MemoryContextSwitchTo(context->ecxt_per_tuple_memory);

	/* If the slot's last row was made into a tuple, the other columns have been reloaded as NULLs. */
	ExecClearTuple(slot);
	for (uint32 left = stored->output; left != 0; left &= left - 1)
	{
		int number = pg_rightmost_one_pos32(left);
		NullableDatum value =
			zm_vector_value(&stored->scan->batches.batch.vectors[number], row);
		AttrNumber attno = columns[number].heap_attno;
		TupleTableSlot *into = attno > 0 ? slot : stored->computed;
		int place = attno > 0 ? attno - 1 : number + 1;

		into->tts_values[place] = value.value;
		into->tts_isnull[place] = value.isnull;
	}
	ExecStoreVirtualTuple(slot);
	MemoryContextSwitchTo(old);
}

/* Stores the next row that passes the node's qual, from a stripe or from the heap. */
bool
zm_stored_rows_next(ZmStoredRows *stored, TupleTableSlot *slot)
{
	ZmNodeSearch *search = &stored->node->search;
	ExprContext *context = stored->node->node.ss.ps.ps_ExprContext;

	context->ecxt_scantuple = slot;
	for (;;)
	{
		bool is_stored = stored->next < stored->nrows ||
						 (stored->is_at_stripe && next_batch(stored, slot));

		if (is_stored)
			store_row(stored, stored->rows[stored->next++], slot, context);
		else if (!zm_reader_next(&search->reader, slot))
		{
			if (zm_source_stripe(search->source) == NULL)
				return false;
			enter_stripe(stored);
			continue;
		}
		if (stored->computed != NULL)
		{
			stored->computed->tts_values[0] = BoolGetDatum(is_stored);
			stored->computed->tts_isnull[0] = false;
		}
		if ((is_stored && stored->plan->stores_quals) ||
			ExecQual(stored->node->early_qual, context))
		{
			zm_search_count_rows(search, 1, !is_stored);
			return true;
		}
		zm_search_count_rejects(search, 1, !is_stored);
		ResetExprContext(context);
		CHECK_FOR_INTERRUPTS();
	}
}
