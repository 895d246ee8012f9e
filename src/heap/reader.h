/*
 * reader.h
 *	  Reads the visible rows of heap pages that meet a condition.
 */
#ifndef ZM_READER_H
#define ZM_READER_H

#include "access/htup_details.h"
#include "utils/snapshot.h"

#include "heap/sieve.h"
#include "heap/stream.h"

/* Drops some of a share-locked page's offsets, under the sieve's rules.  Returns how many stay. */
typedef int (*ZmNarrower)(void *arg, int number, Page page,
						  OffsetNumber *offsets, int count);

/*
 * Hears of each page once it is unlocked: whether it has candidates, and whether it has lost
 * any tuples.  InvalidBlockNumber says that the source has run out.
 */
typedef void (*ZmPageListener)(void *source, BlockNumber block, int number,
							   bool has_rows, bool lost_rows);

typedef struct ZmReader ZmReader;

/* Drops more of a serializable reader's candidates, while their page is locked.  Returns how many stay. */
typedef int (*ZmKeyFilter)(void *source, ZmReader *reader);

struct ZmReader
{
	Relation heap;
	Snapshot snapshot;
	bool serializable;
	const ZmCond *cond;
	const ZmSieve *sieve;
	MemoryContext row_context; /* reset after each row that is tested */
	ZmStream stream;

	/* The caller may set these after zm_reader_begin(). */
	ZmPageListener listener;
	ZmKeyFilter key_filter;
	ZmNarrower narrower;
	void *narrower_arg;

	/* The current page, which is pinned, and its visible candidates. */
	Buffer buffer;
	ZmVerdict verdict; /* on its zone */
	int number;		   /* in its tag */
	bool exact;		   /* they need not be tested against the condition */
	int count;
	int next;
	OffsetNumber offsets[MaxHeapTuplesPerPage];
	HeapTupleData tuple;
};

extern void zm_reader_begin(ZmReader *reader, Relation heap, Snapshot snapshot,
							MemoryContext row_context, ZmRangeSource source,
							void *arg);
extern void zm_reader_start(ZmReader *reader, const ZmCond *cond);
extern void zm_reader_rewind(ZmReader *reader);
extern bool zm_reader_step(ZmReader *reader);
extern bool zm_reader_next_page(ZmReader *reader);
extern bool zm_reader_next_on_page(ZmReader *reader, TupleTableSlot *slot);
extern bool zm_reader_next(ZmReader *reader, TupleTableSlot *slot);
extern void zm_reader_end(ZmReader *reader);
extern int zm_visible_tuples(Relation heap, Buffer buffer, Snapshot snapshot,
							 OffsetNumber *offsets);
extern int zm_page_tuples(Page page, OffsetNumber *offsets);

/* Points the tuple at an item of a pinned heap page. */
static inline void
zm_page_tuple(Page page, BlockNumber block, OffsetNumber offset,
			  HeapTuple tuple)
{
	ItemId item = PageGetItemId(page, offset);

	tuple->t_data = (HeapTupleHeader) PageGetItem(page, item);
	tuple->t_len = ItemIdGetLength(item);
	ItemPointerSet(&tuple->t_self, block, offset);
}

#endif /* ZM_READER_H */
