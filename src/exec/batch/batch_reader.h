/*
 * batch_reader.h
 *	  Reads a search's rows in batches, from stripes and from the heap.
 */
#ifndef ZM_BATCH_READER_H
#define ZM_BATCH_READER_H

#include "condition/select.h"
#include "exec/node_search.h"

typedef struct ZmBatchReader
{
	/* The batch at hand.  The mask has the rows that the snapshot sees on the wanted pages. */
	ZmBatch batch;
	int count;		/* of its rows, whatever becomes of the batch's own count */
	bool all_match; /* the zones have said so of them all */
	bool mask[ZM_BATCH_ROWS];

	/* The caller sets these before a search starts. */
	ZmStripeUse use;
	bool leaves_heap;	 /* to the caller, who also starts the search */
	ExprState *row_qual; /* is tested on heap tuples in "slot", or NULL */

	ZmNodeSearch *search;
	ZmSelector selector;
	ExprContext *context;
	TupleTableSlot *slot;

	/* The rest is private. */
	int nvectors;
	List *gathered;	  /* the attributes that are taken from heap tuples */
	bool has_run_out; /* of heap pages, until the reader is rewound */
	bool tests_heap;  /* the condition is yet to be tested on heap batches */
	const ZmStripeVisit *visit;
	uint32 next_page; /* of that stripe */
	int first_row;
	uint32 first_page; /* of the batch */
	ZmVectorSpace *spaces[INDEX_MAX_KEYS];
} ZmBatchReader;

extern void zm_batches_init(ZmBatchReader *batches, ZmNodeSearch *search);
extern int zm_batches_gather(ZmBatchReader *batches, const Var *var);
extern void zm_batches_gather_column(ZmBatchReader *batches,
									 const ZmColumn *column);
extern void zm_batches_restart(ZmBatchReader *batches);
extern void zm_batches_start(ZmBatchReader *batches);
extern bool zm_batches_next(ZmBatchReader *batches);
extern void zm_batches_select(ZmBatchReader *batches);
extern bool zm_batches_confirm(ZmBatchReader *batches);
extern void zm_batches_return(ZmBatchReader *batches, const bool *mask);

#endif /* ZM_BATCH_READER_H */
