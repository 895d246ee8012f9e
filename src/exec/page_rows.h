/*
 * page_rows.h
 *	  Gathers indexed columns from the rows of a heap page.
 */
#ifndef ZM_PAGE_ROWS_H
#define ZM_PAGE_ROWS_H

#include "nodes/execnodes.h"

#include "heap/raw.h"
#include "heap/reader.h"

/* The conditions of an aggregate's FILTER and CASE, which are gathered beside the columns. */
#define ZM_MAX_FILTERS 64

typedef struct ZmPageColumn
{
	const ZmColumn *column; /* NULL if it is none of the index's */
	ExprState *expression;	/* NULL for a plain column */
	ZmRawAttribute attribute;
	Datum values[MaxHeapTuplesPerPage];
	bool nulls[MaxHeapTuplesPerPage];
} ZmPageColumn;

typedef struct ZmPageRows
{
	PlanState *node;
	ZmReader *reader;
	ExprContext *context;
	TupleTableSlot *slot;
	ExprState *qual;
	bool qual_follows; /* from a verdict of ZM_ALL */
	bool has_expressions;
	int ncolumns;
	ZmPageColumn *columns[INDEX_MAX_KEYS + ZM_MAX_FILTERS];

	int count; /* of the rows gathered */
	OffsetNumber offsets[MaxHeapTuplesPerPage];
} ZmPageRows;

extern void zm_page_rows_init(ZmPageRows *rows, ZmReader *reader,
							  PlanState *node, List *quals, bool qual_follows);
extern void zm_page_rows_set_quals(ZmPageRows *rows, List *quals);
extern ZmPageColumn *zm_page_rows_add_column(ZmPageRows *rows, PlanState *node,
											 const ZmColumn *column,
											 Expr *expr);
extern ZmPageColumn *zm_page_rows_add_expression(ZmPageRows *rows, Expr *expr);
extern ExprState *zm_compile_for_slot(PlanState *node,
									  const TupleTableSlot *slot, Node *source);
extern bool zm_page_rows_gather(ZmPageRows *rows);

#endif /* ZM_PAGE_ROWS_H */
