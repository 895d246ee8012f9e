/*
 * find.h
 *	  Finds the heap pages that the locator names for some keys, or estimates how many.
 */
#ifndef ZM_FIND_H
#define ZM_FIND_H

#include "condition/skipping.h"
#include "locator/leaf.h"
#include "storage/meta.h"

/* A heap page, and the one row there that its runs name; or 0 if they name several, or any. */
typedef struct ZmNamed
{
	BlockNumber block;
	OffsetNumber row;
} ZmNamed;

/* Heap blocks.  Once a search has ended they ascend, with none twice. */
typedef struct ZmBlocks
{
	ZmNamed *items;
	int count;
	int room;
	int leaves; /* of the locator, that were read for them */
	int index_pages;
} ZmBlocks;

/* Spans that an estimate looks up.  It takes the others to be like them. */
#define ZM_ESTIMATED_SPANS 4

/* What a search would find. */
typedef struct ZmLocatorEstimate
{
	double pages;
	double seeks; /* those of them that do not follow another */
	double named; /* those of them on which one row is named */
	double runs;
	double leaves;
} ZmLocatorEstimate;

/* A step of a search that skips is a descent, or decoding a group, or testing so many runs. */
#define ZM_RUNS_PER_STEP 16.0

/* How far a search that skips has come.  It starts out zeroed but for "skipping". */
typedef struct ZmSkipWalk
{
	const ZmSkipping *skipping;
	int span;	   /* of the outer ones */
	ZmFence place; /* the blocks of the keys before this have been gathered */
	double steps;
} ZmSkipWalk;

extern bool zm_locator_find(const ZmIndex *index, const ZmKeySpans *spans,
							int most, ZmBlocks *blocks);
extern bool zm_locator_skip(const ZmIndex *index, ZmSkipWalk *walk,
							double most_steps, int most, ZmBlocks *blocks);
extern bool zm_locator_lock_spans(const ZmIndex *index, const ZmKeySpans *spans,
								  int most);
extern void zm_locator_find_key(const ZmIndex *index, const ZmNormKey *key,
								ZmBlocks *blocks);
extern bool zm_leaf_find_key(const ZmLocatorPage *leaf, const ZmNormKey *key,
							 ZmBlocks *blocks);
extern ZmLocatorEstimate zm_locator_estimate(const ZmIndex *index,
											 const ZmKeySpans *spans);
extern ZmFence zm_locator_pick_leaf(const ZmIndex *index, double fraction);
extern uint8 *zm_locator_census(const ZmIndex *index, BlockNumber heap_pages);
extern ZmLocatorStats zm_locator_measure(const ZmIndex *index,
										 BlockNumber heap_pages);

#endif /* ZM_FIND_H */
