/*
 * page_rows.c
 *	  Gathers indexed columns from the rows of a heap page.
 *
 * The ordered scan needs only a few columns of many rows,
 * and works faster on arrays of values than on one slot after another.
 *
 * When the sieve has settled the whole condition, values are taken straight
 * from the tuples, a column at a time.  Otherwise each row goes through a slot.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "miscadmin.h"

#include "exec/ordered/page_rows.h"
#include "heap/deform.h"

/* Gathering stops early when the values of expressions take this much. */
#define MAX_GATHERED_BYTES ((Size) Min(work_mem / 4, 1024) * 1024)

/*
 * Prepares a zeroed ZmPageRows to gather the search's rows that meet "quals".
 * If qual_follows, the quals are not tested on a page whose verdict is ZM_ALL.
 */
void
zm_page_rows_init(ZmPageRows *rows, ZmNodeSearch *search, List *quals,
				  bool qual_follows)
{
	PlanState *node = &search->node->ss.ps;

	rows->search = search;
	rows->reader = &search->reader;
	rows->context = CreateExprContext(node->state);
	rows->slot = ExecInitExtraTupleSlot(
		node->state, RelationGetDescr(search->heap), &TTSOpsBufferHeapTuple);
	rows->context->ecxt_scantuple = rows->slot;
	rows->node = node;
	rows->qual_follows = qual_follows;
	if (quals != NIL)
		rows->qual = zm_compile_for_slot(node, rows->slot, (Node *) quals);
}

/*
 * Adds a column to those gathered, and returns the arrays that will have its
 * values.  "expr" computes it if it is not a plain column.  Asking for a column
 * twice gives the same arrays.
 */
ZmPageColumn *
zm_page_rows_add_column(ZmPageRows *rows, PlanState *node,
						const ZmColumn *column, Expr *expr)
{
	ZmPageColumn *added;

	for (int i = 0; i < rows->ncolumns; i++)
	{
		if (rows->columns[i]->column == column)
			return rows->columns[i];
	}

	added = rows->columns[rows->ncolumns++] = palloc(sizeof(ZmPageColumn));
	added->column = column;
	added->expression = NULL;
	if (column->heap_attno != InvalidAttrNumber)
		zm_raw_attribute_init(&added->attribute,
							  rows->slot->tts_tupleDescriptor,
							  column->heap_attno);
	else
	{
		added->expression =
			zm_compile_for_slot(node, rows->slot, (Node *) expr);
		rows->has_expressions = true;
	}
	return added;
}

static bool
gather_page(ZmPageRows *rows)
{
	ZmReader *reader = rows->reader;
	ZmTuples tuples;

	zm_tuples_init(&tuples, BufferGetPage(reader->buffer), reader->offsets,
				   reader->count);
	for (int i = 0; i < rows->ncolumns; i++)
	{
		ZmPageColumn *into = rows->columns[i];

		if (!zm_tuples_gather(&tuples, &into->attribute, into->values,
							  into->nulls))
			return false;
	}
	memcpy(rows->offsets, reader->offsets,
		   sizeof(OffsetNumber) * reader->count);
	rows->count = reader->next = reader->count;
	return true;
}

static void
gather_row(ZmPageRows *rows)
{
	for (int i = 0; i < rows->ncolumns; i++)
	{
		ZmPageColumn *into = rows->columns[i];
		bool *isnull = &into->nulls[rows->count];

		into->values[rows->count] =
			into->expression != NULL
				? ExecEvalExpr(into->expression, rows->context, isnull)
				: slot_getattr(rows->slot, into->column->heap_attno, isnull);
	}
	rows->offsets[rows->count++] =
		ItemPointerGetOffsetNumber(&rows->slot->tts_tid);
}

/*
 * Gathers more matching rows of the reader's page, or returns false.  The values
 * last until the next call, and while the page is the reader's.
 */
bool
zm_page_rows_gather(ZmPageRows *rows)
{
	ZmReader *reader = rows->reader;
	MemoryContext memory = rows->context->ecxt_per_tuple_memory;
	bool tests_rows = rows->qual != NULL &&
					  !(rows->qual_follows && reader->verdict == ZM_ALL);
	MemoryContext old;

	rows->count = 0;
	if (reader->next >= reader->count)
		return false;
	if (reader->exact && !tests_rows && !rows->has_expressions &&
		gather_page(rows))
		return true;

	MemoryContextReset(memory);
	old = MemoryContextSwitchTo(memory);
	while (memory->mem_allocated < MAX_GATHERED_BYTES &&
		   zm_reader_next_on_page(reader, rows->slot))
	{
		CHECK_FOR_INTERRUPTS();
		if (!tests_rows || ExecQual(rows->qual, rows->context))
			gather_row(rows);
		else
			zm_search_count_rejects(rows->search, 1, true);
	}
	MemoryContextSwitchTo(old);
	return true;
}
