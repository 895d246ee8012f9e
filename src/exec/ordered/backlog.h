/*
 * backlog.h
 *	  The rows that an ordered scan has found and not yet returned.
 */
#ifndef ZM_BACKLOG_H
#define ZM_BACKLOG_H

#include "lib/pairingheap.h"
#include "utils/tuplesort.h"

#include "condition/order.h"
#include "exec/ordered/page_rows.h"
#include "types/normkey.h"

typedef struct ZmBacklog
{
	int nkeys;
	const ZmSortKey *keys;
	const Oid *operators; /* that sort as the keys do */
	MemoryContext context;
	pairingheap heap;
	struct Pile *newest; /* if its page has not been left */

	/* If only the first so many rows are wanted, and their ties. */
	int limit;			/* or 0 */
	int64 count;		/* of the rows in the piles */
	int64 kept;			/* by the last cut */
	struct Row *cutoff; /* the keys of the last of those, or NULL */

	/* Once the rows have outgrown memory. */
	Tuplesortstate *sort;
	bool sorted;
	TupleTableSlot *slots[2]; /* to put and to get */
} ZmBacklog;

extern void zm_backlog_init(ZmBacklog *backlog, const ZmSortKey *keys,
							const Oid *operators, int nkeys,
							MemoryContext context);
extern void zm_backlog_sift(ZmBacklog *backlog, ZmPageRows *rows,
							ZmPageColumn *const *columns);
extern int zm_backlog_add(ZmBacklog *backlog, const ZmPageRows *rows,
						  ZmPageColumn *const *columns, int first);
extern bool zm_backlog_is_full(const ZmBacklog *backlog);
extern bool zm_backlog_precedes(ZmBacklog *backlog, const ZmPlace *places);
extern bool zm_backlog_first_normkey(ZmBacklog *backlog, int nkeys,
									 ZmNormKey *normkey);
extern void zm_backlog_leave_page(ZmBacklog *backlog, Buffer buffer);
extern bool zm_backlog_take(ZmBacklog *backlog, ItemPointer tid,
							HeapTuple *copy);
extern void zm_backlog_spill(ZmBacklog *backlog, EState *estate);
extern void zm_backlog_clear(ZmBacklog *backlog);

#endif /* ZM_BACKLOG_H */
