/*
 * table_rows.c
 *	  Gives zonemap_verify the rows that an index should cover.
 *
 * A check that read the heap the way the build does would miss whatever the
 * build had missed.  So this is the server's own sequential scan, and must use
 * nothing from heap/ or maintain/.
 */
#include "postgres.h"

#include "catalog/index.h"
#include "executor/executor.h"
#include "miscadmin.h"

#include "api/table_rows.h"
#include "batch/vector.h"
#include "storage/expressions.h"

/* Starts at the first row that the snapshot sees and the predicate admits. */
void
zm_table_rows_begin(ZmTableRows *rows, const ZmIndex *index, Relation heap,
					Snapshot snapshot)
{
	rows->index = index;
	rows->info = zm_index_info(index->rel);
	rows->estate = CreateExecutorState();
	rows->row_context = GetPerTupleMemoryContext(rows->estate);
	rows->predicate = ExecPrepareQual(rows->info->ii_Predicate, rows->estate);
	rows->slot = table_slot_create(heap, NULL);
	GetPerTupleExprContext(rows->estate)->ecxt_scantuple = rows->slot;
	zm_new_rows_init(&rows->row, index->ncolumns, 1);

	/* A synchronized scan could start in the middle. */
	rows->scan = table_beginscan_strat(heap, snapshot, 0, NULL, true, false);
	zm_table_rows_advance(rows);
}

static void
form_row(ZmTableRows *rows)
{
	const ZmIndex *index = rows->index;
	MemoryContext old = MemoryContextSwitchTo(rows->row_context);
	Datum *values = rows->values;
	bool *nulls = rows->nulls;

	rows->block = ItemPointerGetBlockNumber(&rows->slot->tts_tid);
	FormIndexDatum(rows->info, rows->slot, rows->estate, values, nulls);
	zm_make_words(index->columns, index->ncolumns, values);
	zm_new_rows_reset(&rows->row, index->ncolumns,
					  zm_part_of_block(index, rows->block));
	for (int i = 0; i < index->ncolumns; i++)
		zm_new_rows_append(&rows->row, &index->columns[i], values[i], nulls[i]);
	zm_row_key(index, &rows->row, nulls, &rows->key);
	MemoryContextSwitchTo(old);
}

/* Moves to the next such row.  They come in the order of their blocks. */
void
zm_table_rows_advance(ZmTableRows *rows)
{
	while (table_scan_getnextslot(rows->scan, ForwardScanDirection, rows->slot))
	{
		CHECK_FOR_INTERRUPTS();
		ResetPerTupleExprContext(rows->estate);
		if (ExecQual(rows->predicate, GetPerTupleExprContext(rows->estate)))
		{
			form_row(rows);
			return;
		}
	}
	rows->block = InvalidBlockNumber;
}

/* Ends the scan and releases its pins. */
void
zm_table_rows_end(ZmTableRows *rows)
{
	ExecDropSingleTupleTableSlot(rows->slot);
	table_endscan(rows->scan);
	FreeExecutorState(rows->estate);
}
