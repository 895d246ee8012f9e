/*
 * trim.h
 *	  Shrinks runs to the keys that their heap pages have now.
 */
#ifndef ZM_TRIM_H
#define ZM_TRIM_H

#include "access/htup_details.h"

#include "locator/leaf.h"
#include "locator/stored_keys.h"

/* Keys in ascending order, each as a byte with its length and then its normalized key. */
typedef struct ZmSortedKeys
{
	int count;
	const uint8 *const *items;

	/* If not NULL, where the page's next run is likely to start. */
	int *bookmark;
} ZmSortedKeys;

/* The keys of one heap page, as they are gathered. */
typedef struct ZmPageKeys
{
	int count;
	const uint8 *sorted[MaxHeapTuplesPerPage];
	ZmNormKey normkeys[MaxHeapTuplesPerPage];
	OffsetNumber roots
		[MaxHeapTuplesPerPage]; /* of their rows; only a build sets these */
} ZmPageKeys;

/* Knows the keys of some heap pages.  It is asked while a leaf is exclusively locked. */
typedef struct ZmKeyOracle
{
	/* Gives all the keys of a run's page, or of its named row; or false if it does not know them.  NULL if it never does. */
	bool (*keys_of)(struct ZmKeyOracle *oracle, const ZmRun *run,
					ZmSortedKeys *keys);

	/* Were those all, up to now?  NULL if they always are. */
	bool (*still_holds)(struct ZmKeyOracle *oracle, const ZmRun *run);

	/* Is the chain with this root dead, with none in its place?  NULL if the oracle cannot tell. */
	bool (*is_gone)(struct ZmKeyOracle *oracle, BlockNumber block,
					OffsetNumber row);

	bool reads_pages; /* so it is best asked in the order of the blocks */
} ZmKeyOracle;

/* A heap page whose runs a search takes to be stale. */
typedef struct ZmSuspect
{
	BlockNumber block;
	Bitmapset *outside; /* the offsets of tuples that are not in the index */
} ZmSuspect;

extern ZmSortedKeys zm_page_keys_sort(ZmPageKeys *keys);
extern ZmSortedKeys zm_page_keys_keep(ZmPageKeys *keys, MemoryContext context);
extern bool zm_runs_trim(ZmRuns *runs, ZmKeyOracle *oracle);
extern bool zm_runs_break_up_crowded(ZmRuns *runs, ZmKeyOracle *oracle);
extern bool zm_runs_look_stale(const ZmRuns *runs, ZmKeyOracle *oracle,
							   uint32 seed);
extern bool zm_trim_leaf(const ZmIndex *index, ZmFence *place,
						 ZmKeyOracle *oracle, bool only_if_stale);
extern void zm_locator_sweep(const ZmIndex *index, ZmKeyOracle *oracle);

/* heap_keys.c */
extern bool zm_writers_can_trim(const ZmIndex *index);
extern ZmKeyOracle *zm_suspects_oracle(const ZmIndex *index, Relation heap,
									   const ZmSuspect *suspects, int count);
extern ZmKeyOracle *zm_heap_oracle(const ZmIndex *index, Relation heap);

#endif /* ZM_TRIM_H */
