/*
 * producer.h
 *	  The inside of a source, for the files that produce its pages.
 */
#ifndef ZM_PRODUCER_H
#define ZM_PRODUCER_H

#include "heap/visibility.h"
#include "search/source.h"
#include "tree/frontier.h"

#include "locator/find.h"
#include "rollup/rolled.h"

/* One way to find the pages of a search. */
typedef struct ZmProducer
{
	void (*start)(ZmSource *source);
	bool (*next)(ZmSource *source, ZmBlockRange *range);
	void (*read_in_order)(ZmSource *source,
						  const ZmRowTaker *taker); /* if it has an order */
} ZmProducer;

#define ZM_TASTED_PAGES 4

/* A pause in something that has not paid.  Each failure in a row makes the pause twice as long. */
typedef struct ZmRest
{
	int left;	/* turns that are still to be sat out ... */
	int length; /* ... and how many they were at first */
} ZmRest;

static inline void
zm_rest_after(ZmRest *rest, bool has_failed, int longest)
{
	rest->left = rest->length =
		has_failed ? Min(2 * rest->length + 1, longest) : 0;
}

/* See skimming.c. */
typedef struct ZmSkimming
{
	bool
		is_stored; /* the last segment came from its stripe, or nearly all of it */
	bool has_tried;	   /* the last leaf was read */
	ZmVerdict verdict; /* on that leaf as a whole */
	int unsettled;	   /* its zones that were given out with the same */
	ZmRest rest;	   /* from reading leaves */
} ZmSkimming;

struct ZmSource
{
	ZmIndex *index;
	Relation heap;
	Snapshot snapshot;
	const ZmProducer *walker;	/* of the zone tree, as it is set up */
	const ZmProducer *producer; /* of this search */
	const ZmCond *cond;
	ZmCursor cursor;
	bool done;

	/* Counting.  Unless it is asked for, heap_zones is 0 and nothing counts. */
	bool counts;
	ZmZone heap_zones;
	ZmZone counted; /* the zones before this one */
	uint64 counters[ZM_NCOUNTERS];

	/* In parallel. */
	ZmSharedSearch *shared;
	ZmZone claimed_end;	 /* the zones that we meet before this are ours */
	uint64 shared_zones; /* in the leader: of the heap, times the searches */

	/* With summaries. */
	ZmSummaryTaker taker;
	ZmVisibility visibility;
	ZmHit offered;
	ZmCause cause; /* of the pages last given, if counting */
	bool seals_usable;

	/* With rollups. */
	bool offers_rollups;
	ZmSegments segments;
	ZmZone untouched; /* no row from this zone on has been given or taken */
	ZmZone rolled;	  /* the end of the last segment that was taken */
	ZmZone
		changed; /* the end of the last segment that was wanted, but had changed */
	MemoryContext rollup_context;

	/* With stripes. */
	ZmStripeUse stripe_use;
	struct ZmSorting *sorting; /* NULL until it is needed */
	ZmSkimming skimming;
	bool uses_stripes;
	bool sorts; /* this search may have enough pages for one */

	/* By the locator. */
	ZmSkipAdvice skip_advice;
	bool checks_zones;
	bool has_ahead;
	int next_block;
	ZmBlocks blocks;
	const ZmSkipping *skipping; /* NULL unless this search has tried to skip */
	ZmZone last_zone;			/* that a block was given of */
	ZmHit ahead; /* the first entry of that walk that we have not passed */

	/* Pages that are read before the producer is chosen: see foretaste.c. */
	bool may_stop;
	bool is_tasting;
	int ntasted;
	BlockNumber tasted[ZM_TASTED_PAGES];
	ZmBlockRange rest; /* of a range that one of those has cut in two */

	/* In order. */
	bool unordered; /* the order has been given up */
	bool has_due;
	ZmSortKey *keys;
	ZmFrontier frontier;
	ZmHit due; /* the zone that is to be read now */

	/* In order, by the locator. */
	ZmKeyOrder order;
	struct ZmWindows *windows;
	Buffer leaf; /* that a steered search keeps pinned, or InvalidBuffer */
	bool is_steered;
	bool at_head; /* no row has been returned yet */

	/* What a serializable search locks, or NULL if the locator has no part in that. */
	struct ZmWantedKeys *wanted;

	/* The pages that may have stale runs, or NULL if this search has met none. */
	struct ZmSuspects *suspects;
	MemoryContext context; /* of this search */
};

/* The producers that walk the zone tree. */
extern const ZmProducer zm_in_table_order;
extern const ZmProducer zm_in_key_order;

/* located.c */
extern const ZmProducer zm_by_locator;
extern bool zm_locate(ZmSource *source);

/* foretaste.c */
extern bool zm_wants_taste(const ZmSource *source);
extern bool zm_start_tasting(ZmSource *source);
extern bool zm_next_taste(ZmSource *source, ZmBlockRange *range);
extern bool zm_produce(ZmSource *source, ZmBlockRange *range);

/* windows.c */
extern const ZmProducer zm_in_windows;
extern bool zm_open_windows(ZmSource *source);
extern bool zm_open_steered(ZmSource *source);
extern void zm_windows_hear(ZmSource *source, BlockNumber block, int number);

/* conflicts.c */
extern void zm_start_locking(ZmSource *source);
extern void zm_lock_for_zones(const ZmSource *source);

/* stale.c */
extern void zm_suspect_page(ZmSource *source, BlockNumber block,
							const ZmFence *place);
extern void zm_check_suspects(ZmSource *source);

/* shares.c */
extern bool zm_claim_zone(ZmSource *source, ZmZone zone);
extern bool zm_claim_hit(ZmSource *source, const ZmHit *hit);

/* stripes.c */
extern void zm_start_sorting(ZmSource *source);
extern bool zm_next_unstored(ZmSource *source, ZmBlockRange *range);

/* skimming.c */
extern bool zm_skims_leaf(ZmSource *source, const ZmHit *hit);

/* counters.c */
extern void zm_count(ZmSource *source, ZmCounter counter, uint64 count);
extern void zm_count_located(ZmSource *source, ZmZone zone);
extern void zm_count_heap_pages(ZmSource *source, ZmBlockRange range);
extern bool zm_count_lacks_bounds(const ZmSource *source, const ZmHit *zone);
extern void zm_count_read(ZmSource *source, const ZmHit *zone);
extern void zm_count_read_after_all(ZmSource *source, const ZmHit *zone);
extern void zm_count_summarized(ZmSource *source, const ZmHit *hit, int count);
extern void zm_count_rolled(ZmSource *source, ZmZone first, ZmZone end);
extern void zm_count_rest(ZmSource *source);

static inline bool
zm_source_has_taker(const ZmSource *source)
{
	return source->taker.is_full != NULL;
}

/* The index's segments and the visibility map, set up when a search first needs them. */
static inline ZmSegments *
zm_source_segments(ZmSource *source)
{
	if (source->visibility.index == NULL)
		zm_visibility_begin(&source->visibility, source->index, source->heap);
	if (source->segments.index == NULL)
		source->segments = zm_segments_open(source->index, &source->visibility);
	return &source->segments;
}

/* Returns the blocks to read under an entry, tagged with its verdict. */
static inline ZmBlockRange
zm_hit_blocks(const ZmIndex *index, const ZmHit *hit)
{
	BlockNumber first = zm_zone_start(index, zm_hit_first(index, hit));

	return (ZmBlockRange){
		.first = first,
		.end = zm_zone_start(index, zm_hit_end(index, hit)),
		.parts = hit->parts,
		.part_pages = hit->page.level == 0 ? zm_pages_per_part(index) : 0,
		.start = first,
		.tag.verdict = hit->verdict};
}

#endif /* ZM_PRODUCER_H */
