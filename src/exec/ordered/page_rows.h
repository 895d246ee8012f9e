/*
 * page_rows.h
 *	  Gathers indexed columns from the rows of a heap page.
 */
#ifndef ZM_PAGE_ROWS_H
#define ZM_PAGE_ROWS_H

#include "nodes/execnodes.h"

#include "exec/node_search.h"
#include "heap/raw.h"

typedef struct ZmPageColumn
{
	const ZmColumn *column;
	ExprState *expression; /* NULL for a plain column */
	ZmRawAttribute attribute;
	Datum values[MaxHeapTuplesPerPage];
	bool nulls[MaxHeapTuplesPerPage];
} ZmPageColumn;

typedef struct ZmPageRows
{
	PlanState *node;
	const ZmNodeSearch *search;
	ZmReader *reader;
	ExprContext *context;
	TupleTableSlot *slot;
	ExprState *qual;
	bool qual_follows; /* from a verdict of ZM_ALL */
	bool has_expressions;
	int ncolumns;
	ZmPageColumn *columns[INDEX_MAX_KEYS];

	int count; /* of the rows gathered */
	OffsetNumber offsets[MaxHeapTuplesPerPage];
} ZmPageRows;

extern void zm_page_rows_init(ZmPageRows *rows, ZmNodeSearch *search,
							  List *quals, bool qual_follows);
extern ZmPageColumn *zm_page_rows_add_column(ZmPageRows *rows, PlanState *node,
											 const ZmColumn *column,
											 Expr *expr);
extern bool zm_page_rows_gather(ZmPageRows *rows);

#endif /* ZM_PAGE_ROWS_H */
