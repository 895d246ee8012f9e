/*
 * summarize.h
 *	  Computes the entries of zones from their heap pages.
 */
#ifndef ZM_SUMMARIZE_H
#define ZM_SUMMARIZE_H

#include "nodes/execnodes.h"

#include "heap/raw.h"
#include "locator/trim.h"
#include "maintain/build_progress.h"
#include "maintain/builder.h"
#include "segment/segment.h"

/* Which row versions a summarizer takes in. */
typedef enum ZmRowChoice
{
	ZM_ROWS_NOT_DEAD,	 /* every version that some snapshot may see */
	ZM_ROWS_LATEST,		 /* of those, only the last member of each HOT chain */
	ZM_ROWS_OF_SNAPSHOT, /* those that the given snapshot sees */
	ZM_ROWS_ALL_VISIBLE, /* those of all-visible pages; skip the others */
} ZmRowChoice;

/* The request and the result for one zone of a leaf. */
typedef struct ZmZoneSummary
{
	bool wanted; /* set by the caller, as is the next; the rest is the result */
	bool has_rows;	  /* so that the builder may want its pages */
	bool all_visible; /* in the map and in each page's header */
	bool incomplete;  /* some row's expressions could not be evaluated */
	uint32 unread;	  /* bit per column: some values were not read */
	char *entry;	  /* fields only: the header is zero */
} ZmZoneSummary;

/* Is given the locator's keys of each page, if they could all be read.  It may sort them. */
typedef struct ZmKeyTaker
{
	void (*take)(void *arg, BlockNumber block, ZmPageKeys *keys);
	void *arg;
	bool (*wants)(void *arg, BlockNumber block, Size free_space); /* or NULL */
} ZmKeyTaker;

/* Computes the entries of one slice of a leaf at a time. */
typedef struct ZmSummarizer
{
	/* The caller may set these after zm_summarizer_begin(). */
	bool in_vacuum;
	ZmScanProgress *progress; /* of a build */
	ZmKeyTaker key_taker;
	ZmBuilder *builder; /* which must have entered the zones' segment */

	ZmZoneSummary *zones;
	char *entries; /* those of the zones, laid out as on a leaf page */
	double live_rows;
	bool skipped_versions; /* ZM_ROWS_LATEST left out what a snapshot may see */

	/* The rest is private. */
	const ZmIndex *index;
	Relation heap;
	Snapshot snapshot;
	ZmRowChoice choice;
	TransactionId oldest_xmin;
	IndexInfo *info;
	EState *estate;
	ExprState *predicate;
	TupleTableSlot *slot;
	AttrNumber last_attno;
	bool keys_known;  /* of the current page */
	int indexed_rows; /* likewise */
	ZmRawAttribute
		*attributes; /* NULL if there is an expression or a predicate */
	Bitmapset *expression_inputs;
	ZmStream stream;
	ZmZone first_zone;		/* of the leaf */
	ZmBlockRange to_ask;	/* the blocks that the stream has yet to hear of */
	BlockNumber next_block; /* those before it are done */
	Buffer map;
	ZmNewRows rows;
	ZmPageKeys keys;
	OffsetNumber roots
		[MaxHeapTuplesPerPage];	 /* of the current page's tuples, in a build */
	struct ZmPageValues *values; /* of the same rows, as the table has them */
	int nvalues;
	uint32
		lacking; /* the columns that could not be computed for some of those */
} ZmSummarizer;

extern ZmSummarizer *zm_summarizer_begin(const ZmIndex *index, Relation heap,
										 IndexInfo *info, ZmRowChoice choice,
										 Snapshot snapshot,
										 BufferAccessStrategy strategy);
extern void zm_summarize(ZmSummarizer *summarizer, ZmSlice slice);
extern void zm_summarizer_end(ZmSummarizer *summarizer);

#endif /* ZM_SUMMARIZE_H */
