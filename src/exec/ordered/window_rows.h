/*
 * window_rows.h
 *	  Picks out those rows of a heap page that lie in a window of the locator's keys.
 */
#ifndef ZM_WINDOW_ROWS_H
#define ZM_WINDOW_ROWS_H

#include "exec/ordered/page_rows.h"
#include "search/source.h"

typedef struct ZmWindowRows
{
	const ZmSource *source;
	ZmPageRows *rows;
	int nkeys;
	ZmPageColumn *keys[INDEX_MAX_KEYS]; /* the locator's */
	const ZmPageColumn *first_ordered;
	bool all_inside; /* the current page's candidates need no further test */
} ZmWindowRows;

extern void zm_window_rows_init(ZmWindowRows *picker, const ZmSource *source,
								const ZmIndex *index, ZmKeyOrder order,
								ZmPageRows *rows, List *exprs);
extern void zm_window_rows_start(ZmWindowRows *picker);
extern void zm_window_rows_key(const ZmWindowRows *picker, int row,
							   int ncolumns, ZmNormKey *key);
extern void zm_window_rows_pick(ZmWindowRows *picker);

#endif /* ZM_WINDOW_ROWS_H */
