/*
 * sample.h
 *	  Reads some of a table's pages as a proposed zonemap would see them, for its trials.
 */
#ifndef ZM_SAMPLE_H
#define ZM_SAMPLE_H

#include "advice/proposal.h"
#include "heap/reader.h"

/* The locator and the rollups are tried on so many slices of neighboring pages. */
#define ZM_SLICES 12
#define ZM_SLICE_PAGES 128

typedef struct ZmSample
{
	ZmIndex index; /* it has columns and layouts, and no relation */
	Relation heap;
	BlockNumber nblocks;
	double rows_per_page;

	/* The current row, which lasts until the next. */
	BlockNumber block;
	Datum values[INDEX_MAX_KEYS];
	bool nulls[INDEX_MAX_KEYS];
	ZmNewRows row;
	MemoryContext row_context;

	/* The rest is private. */
	ZmReader reader;
	ZmBlockRange wanted; /* empty once the reader has it */
	IndexInfo *info;
	EState *estate;
	ExprState *predicate;
	TupleTableSlot *slot;
	struct AttrMap *map; /* from the partition's columns to the table's */
} ZmSample;

/* How many slices the sample has.  Those of a small table are all of it. */
static inline int
zm_sample_slices(const ZmSample *sample)
{
	return (int) Min(ZM_SLICES,
					 ((uint64) sample->nblocks + ZM_SLICE_PAGES - 1) /
						 ZM_SLICE_PAGES);
}

/* sample.c */
extern ZmSample *zm_sample_begin(const ZmProposal *proposal, Relation heap);
extern void zm_sample_seek(ZmSample *sample, BlockNumber first, uint32 pages);
extern uint32 zm_sample_seek_slice(ZmSample *sample, int number);
extern bool zm_sample_next(ZmSample *sample);
extern void zm_sample_end(ZmSample *sample);

/* zone_trial.c */
extern void zm_try_zones(ZmSample *sample, ZmForecast *forecast);
extern int64 zm_zone_tree_bytes(const ZmIndex *index, BlockNumber nblocks);

/* locator_trial.c */
extern double zm_try_locator(ZmSample *sample, double all_pages,
							 ZmForecast *forecast);

#endif /* ZM_SAMPLE_H */
