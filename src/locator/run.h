/*
 * run.h
 *	  Runs of keys, and lists of them in memory.
 */
#ifndef ZM_RUN_H
#define ZM_RUN_H

#include "storage/block.h"
#include "storage/off.h"

#include "storage/index.h"
#include "storage/meta.h"
#include "types/normkey.h"

/*
 * Says that a heap page may have rows with keys from those that start with "first" to
 * those that start with "last".  If it names a row, it speaks only for the HOT chain with that root.
 */
typedef struct ZmRun
{
	const uint8 *first;
	const uint8 *last;
	BlockNumber block;
	uint8 first_len;
	uint8 last_len;
	bool whole;		  /* "last" is a whole key, and stands for no longer one */
	uint8 fresh;	  /* ZM_FRESH_ flags: ends that have not been cut yet */
	OffsetNumber row; /* or 0 */
} ZmRun;

#define ZM_FRESH_FIRST 0x01
#define ZM_FRESH_LAST 0x02
#define ZM_FRESH (ZM_FRESH_FIRST | ZM_FRESH_LAST)

/*
 * A place in the locator's order, which is by key and then by heap
 * block.  All zeros is before every row.
 */
typedef struct ZmFence
{
	BlockNumber block;
	ZmNormKey key;
	bool infinite; /* after every row */
} ZmFence;

/* A growing list.  It and its bytes are in the context that is current as it grows. */
typedef struct ZmRuns
{
	ZmRun *items;
	int count;
	int room;
	uint8 *spare; /* for the bytes of ends */
	Size nspare;
} ZmRuns;

/*
 * While a table is this small, any two keys of a page look like neighbors, even random
 * ones.  So its runs extend only over gaps that no other run meets.
 */
#define ZM_TINY_TABLE_PAGES 40

/* How many runs of other pages may meet a gap that a run of this page extends over. */
static inline int
zm_others_allowed(int pages_per_lookup, BlockNumber block)
{
	return block < ZM_TINY_TABLE_PAGES ? 0 : pages_per_lookup - 1;
}

/* The run of one key. */
static inline ZmRun
zm_run_of_key(const uint8 *key, int len, BlockNumber block, OffsetNumber row)
{
	return (ZmRun){key,			key,  block,	(uint8) len,
				   (uint8) len, true, ZM_FRESH, row};
}

/*
 * Does the run go on at least to some key that starts with these bytes?  A folded key can start
 * with a whole one, if its hash happens to look like that one's end.
 */
static inline bool
zm_run_reaches(const ZmRun *run, const uint8 *key, int len)
{
	int order = zm_prefix_compare(run->last, run->last_len, key, len);

	return order != 0 ? order > 0 : !run->whole || len <= run->last_len;
}

/* Positive if a ends later than b.  A shorter end stands for more keys, unless it is whole. */
static inline int
zm_run_ends_compare(const ZmRun *a, const ZmRun *b)
{
	int order = zm_prefix_compare(a->last, a->last_len, b->last, b->last_len);

	if (order != 0)
		return order;
	if (a->last_len == b->last_len)
		return b->whole - a->whole;
	return (a->last_len < b->last_len ? a->whole : !b->whole) ? -1 : 1;
}

/* The fence just before the row with this key on this heap page.  Most keys are short, so the rest is not cleared. */
static inline ZmFence
zm_fence_at(const uint8 *key, int len, BlockNumber block)
{
	ZmFence fence;

	Assert(len <= ZM_NORMKEY_BYTES);
	fence.block = block;
	fence.infinite = false;
	fence.key.len = (uint8) len;
	memcpy(fence.key.bytes, key, len);
	return fence;
}

/* Negative if the row with this key on this heap page comes before the fence. */
static inline int
zm_fence_compare(const uint8 *key, int len, BlockNumber block,
				 const ZmFence *fence)
{
	int order;

	if (fence->infinite)
		return -1;
	order = zm_normkey_compare(key, len, fence->key.bytes, fence->key.len);
	return order != 0 ? order : (block > fence->block) - (block < fence->block);
}

static inline bool
zm_run_starts_before(const ZmRun *run, const ZmFence *fence)
{
	return zm_fence_compare(run->first, run->first_len, run->block, fence) < 0;
}

/* Does one fence come before another? */
static inline bool
zm_fence_precedes(const ZmFence *a, const ZmFence *b)
{
	return !a->infinite &&
		   zm_fence_compare(a->key.bytes, a->key.len, a->block, b) < 0;
}

static inline bool
zm_fences_equal(const ZmFence *a, const ZmFence *b)
{
	return !zm_fence_precedes(a, b) && !zm_fence_precedes(b, a);
}

extern bool zm_run_is_between(const ZmRun *run, const ZmFence *low,
							  const ZmFence *high);
extern ZmFence zm_fence_after(const ZmNormKey *start);
extern void zm_runs_add(ZmRuns *runs, ZmRun run);
extern void zm_runs_add_copy(ZmRuns *runs, ZmRun run);
extern void zm_runs_sort(ZmRuns *runs, int nsorted);
extern void zm_runs_tidy(ZmRuns *runs, const ZmLocator *locator);
extern ZmRuns zm_runs_between(const ZmRuns *runs, const ZmFence *low,
							  const ZmFence *high);
extern ZmRuns zm_runs_entering(const ZmRuns *runs, const ZmFence *low);
extern ZmFence zm_runs_fence_before(const ZmRuns *runs, int i);

#endif /* ZM_RUN_H */
