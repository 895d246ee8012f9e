/*
 * table_rows.h
 *	  Gives zonemap_verify the rows that an index should cover.
 */
#ifndef ZM_TABLE_ROWS_H
#define ZM_TABLE_ROWS_H

#include "access/tableam.h"
#include "nodes/execnodes.h"

#include "storage/index.h"

typedef struct ZmTableRows
{
	/* The current row.  At the end of the table, InvalidBlockNumber. */
	BlockNumber block;
	ZmNormKey key; /* if the index has a locator */
	ZmNewRows row;
	Datum values[INDEX_MAX_KEYS]; /* the same, as the table has them */
	bool nulls[INDEX_MAX_KEYS];
	MemoryContext row_context; /* reset on moving to the next row */

	ExprState *predicate; /* NULL if there is none, or it folds to true */

	/* The rest is private. */
	const ZmIndex *index;
	TableScanDesc scan;
	TupleTableSlot *slot;
	IndexInfo *info;
	EState *estate;
} ZmTableRows;

extern void zm_table_rows_begin(ZmTableRows *rows, const ZmIndex *index,
								Relation heap, Snapshot snapshot);
extern void zm_table_rows_advance(ZmTableRows *rows);
extern void zm_table_rows_end(ZmTableRows *rows);

#endif /* ZM_TABLE_ROWS_H */
