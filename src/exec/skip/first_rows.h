/*
 * first_rows.h
 *	  Finds the first row among some of the locator's keys.
 */
#ifndef ZM_FIRST_ROWS_H
#define ZM_FIRST_ROWS_H

#include "exec/node_search.h"
#include "exec/ordered/window_rows.h"

/* What one seek is after. */
typedef struct ZmSeek
{
	const ZmKeySpans *spans;
	bool backward;
	int ncolumns; /* the leading key columns, by which a row is the first */
	bool tests;	  /* only a row that the query wants counts, and it is kept */
	bool needs_ties; /* so is every other with the same values */
} ZmSeek;

typedef struct ZmFirstRows
{
	ZmNodeSearch *search;
	ZmPageRows rows;
	ZmWindowRows picker;
	int grouped; /* the key columns that make up a prefix */
	ZmSeek seek;

	/* The first row so far.  Its keys are cut to the bytes that keep their order. */
	bool found;
	ZmNormKey key;
	ZmNormKey prefix;
} ZmFirstRows;

extern void zm_first_rows_init(ZmFirstRows *first, ZmNodeSearch *search,
							   int grouped);
extern void zm_first_rows_seek(ZmFirstRows *first, ZmSeek seek,
							   ExprState *qual);
extern bool zm_first_rows_step(ZmFirstRows *first);
extern void zm_first_rows_keep(ZmFirstRows *first);

#endif /* ZM_FIRST_ROWS_H */
