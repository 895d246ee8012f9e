/*
 * stream.h
 *	  Reads ranges of heap blocks, and reads ahead once they turn out cold.
 */
#ifndef ZM_STREAM_H
#define ZM_STREAM_H

#include "storage/bufmgr.h"
#include "utils/rel.h"

#include "entry/test.h"
#include "storage/page.h"

/* What a source says of some pages, and is given back with each. */
typedef struct ZmTag
{
	ZmVerdict verdict;
	OffsetNumber row; /* the root of the only chain that can match, or 0 */
	int number;		  /* that means something to the source */
} ZmTag;

/*
 * Heap blocks to read.  With first = start = 16, end = 32, part_pages = 2 and
 * parts = 0x05, they are 16, 17, 20 and 21.
 */
typedef struct ZmBlockRange
{
	BlockNumber first;
	BlockNumber end;   /* may lie beyond the heap */
	ZmParts parts;	   /* only these are read ... */
	uint32 part_pages; /* ... unless this is 0 */
	BlockNumber start; /* of the first part */
	ZmTag tag;
} ZmBlockRange;

/* Gives the next range, or false.  It may be called well ahead of the reads. */
typedef bool (*ZmRangeSource)(void *arg, ZmBlockRange *range);

typedef struct ZmStream
{
	Relation heap;
	BufferAccessStrategy strategy;
	ZmRangeSource source;
	void *arg;
	bool maintenance; /* the caller may set this before the first read */
	bool
		warms; /* likewise, if it will read all the pages: the next is pinned early */
	Buffer warm;
	ZmTag warm_tag;
	ZmBufferLine line;
	MemoryContext context;
	ZmBlockRange range; /* what is left of the current one */
	bool exhausted;
	bool cold;
	struct ZmReadAhead *ahead;
} ZmStream;

/* Takes the next block from the range, or returns InvalidBlockNumber. */
static inline BlockNumber
zm_range_next(ZmBlockRange *range)
{
	while (range->first < range->end)
	{
		BlockNumber block = range->first++;

		if (range->part_pages == 0 ||
			(range->parts >> (range->part_pages == 1 ? block - range->start
													 : (block - range->start) /
														   range->part_pages) &
			 1))
			return block;
	}
	return InvalidBlockNumber;
}

extern void zm_stream_begin(ZmStream *stream, Relation heap,
							BufferAccessStrategy strategy, ZmRangeSource source,
							void *arg);
extern Buffer zm_stream_next(ZmStream *stream, ZmTag *tag);
extern void zm_stream_reset(ZmStream *stream);
extern void zm_stream_end(ZmStream *stream);

#endif /* ZM_STREAM_H */
