/*
 * source.h
 *	  The one source of candidate pages: which heap pages a search has to read.
 */
#ifndef ZM_SOURCE_H
#define ZM_SOURCE_H

#include "port/atomics.h"

#include "condition/order.h"
#include "condition/spans.h"
#include "heap/reader.h"
#include "locator/window.h"
#include "rollup/rollup.h"
#include "stripe/stripe.h"
#include "tree/tree_page.h"

typedef struct ZmSource ZmSource;

/* Why a page was read, rather than its summaries taken. */
typedef enum ZmCause
{
	ZM_CAUSE_CONDITION, /* only some of its zone's rows meet WHERE, or a FILTER */
	ZM_CAUSE_CHANGED, /* its zone, or the segment that would have answered, since VACUUM */
	ZM_CAUSE_GROUPS, /* its zone has rows of several */
	ZM_CAUSE_OTHER, /* a sum overflowed, say, or the snapshot cannot use seals */
	ZM_NCAUSES,
} ZmCause;

/* What EXPLAIN ANALYZE shows.  Each is a total over all searches and all workers. */
typedef enum ZmCounter
{
	ZM_COUNT_READ, /* zones */
	ZM_COUNT_SKIPPED,
	ZM_COUNT_SUMMARIZED,
	ZM_COUNT_UNBOUNDED, /* zones read, and without usable collated bounds */
	ZM_COUNT_BY_ZONES,	/* searches */
	ZM_COUNT_BY_LOCATOR,
	ZM_COUNT_LOCATOR_PAGES,
	ZM_COUNT_HEAP_PAGES,
	ZM_COUNT_STRIPE_PAGES, /* heap pages that stripes answered for */
	ZM_COUNT_ROLLUPS,	   /* that were taken */
	ZM_COUNT_FIRST_CAUSE,  /* the heap pages again, by ZmCause */
	ZM_NCOUNTERS = ZM_COUNT_FIRST_CAUSE + ZM_NCAUSES,
} ZmCounter;

extern bool zm_enable_locator;

/* What a parallel worker takes: enough for the kernel to see a sequential read. */
#define ZM_PAGES_PER_CLAIM 64

/* In shared memory: what the participants of a parallel search have done. */
typedef struct ZmSharedSearch
{
	pg_atomic_uint64 unclaimed; /* the zones from here on */
	pg_atomic_uint64 counters[ZM_NCOUNTERS];
} ZmSharedSearch;

/*
 * Neighboring entries, all of whose rows meet the condition.  The first was sealed
 * when it was copied.  Its bounds hold as they are, but counts and sums may be
 * believed only after zm_offer_confirm().
 */
typedef struct ZmOffer
{
	ZmSource *source;
	const ZmLayout *layout;
	const char *entries;
	uint64 blocks_each;
} ZmOffer;

/* Someone who can use an entry's summaries in place of its pages. */
typedef struct ZmSummaryTaker
{
	int (*take)(
		void *arg,
		const ZmOffer *offer);	/* returns how many it took; may be NULL */
	bool (*is_full)(void *arg); /* the source then gives nothing for now */

	/* For the counters: why a good seal whose rows all match was not taken. */
	ZmCause (*cause)(void *arg, const ZmLayout *layout, const char *entry);
	void *arg;

	/* Optional.  It takes all of a segment's matching rows, or none and returns false. */
	bool (*take_rollup)(void *arg, const ZmRollup *rollup);
	double rollup_share; /* of the table, that it expects to take so */
} ZmSummaryTaker;

/* A point in a sort order that no unread row comes before.  One of the two is set. */
typedef struct ZmUnread
{
	const ZmPlace *places; /* by the zones: one for each sort key */
	const ZmNormKey *
		normkey; /* by the locator: how the ordered columns start, by zm_order_nulls() */
} ZmUnread;

/* Someone who holds the rows that an ordered search has read, until it is their turn. */
typedef struct ZmRowTaker
{
	ZmReader *reader;
	bool (*has_row_before)(void *arg, ZmUnread unread);
	void (*take_page)(void *arg); /* the reader's current one */
	void *arg;
} ZmRowTaker;

/* How the locator's order gives that of some sort keys. */
typedef struct ZmKeyOrder
{
	int fixed; /* leading key columns, of which the condition names single values */
	int ordered; /* the columns after those that are the first sort keys; 0 if none */
} ZmKeyOrder;

/* A page to be read for the rows of one window. */
typedef struct ZmWindowVisit
{
	const ZmWindow *window;
	const ZmWindowPage *page;
	int prefix_len; /* of the fixed columns, in the window's keys */
} ZmWindowVisit;

/* What a node does with stripes. */
typedef struct ZmStripeUse
{
	bool only_tests; /* it needs the heap for every row that passes */
	bool has_tests;	 /* besides the condition ... */
	uint32 columns;	 /* ... which read these */
	uint32 output;	 /* the columns that it reads of a row that has passed */
	int first_pages; /* to be read from the heap in any case */
} ZmStripeUse;

/* A stripe that is to be read in the place of some of its segment's pages. */
typedef struct ZmStripeVisit
{
	ZmStripe *stripe; /* it is open, but no column need be loaded */
	ZmVerdict *
		verdicts; /* by page; ZM_NONE for those that are not to be taken from it */
	const ZmCond *cond; /* what is left to test of their rows */
	uint32 tested;		/* the columns that that needs */
	bool *
		is_returned; /* by page; the node sets it for those that it needs from the heap after all */
} ZmStripeVisit;

/* Whether a search is to skip from one value of the key columns that it leaves out to the next. */
typedef enum ZmSkipAdvice
{
	ZM_SKIP_UNKNOWN, /* it weighs the zones first */
	ZM_SKIP_PAYS,
	ZM_SKIP_NEVER,
} ZmSkipAdvice;

/* Setting a source up.  An ordered one can have nothing else. */
extern ZmSource *zm_source_create(ZmIndex *index, Relation heap,
								  Snapshot snapshot, bool counts);
extern void zm_source_share(ZmSource *source, ZmSharedSearch *shared);
extern void zm_source_offer_summaries(ZmSource *source, ZmSummaryTaker taker);
extern void zm_source_expect_stop(ZmSource *source);
extern void zm_source_advise_skip(ZmSource *source, ZmSkipAdvice advice);
extern void zm_source_use_stripes(ZmSource *source, const ZmStripeUse *use);
extern void zm_source_order_by(ZmSource *source, ZmSortKey *keys, int nkeys,
							   ZmKeyOrder order, MemoryContext context);
extern void zm_source_set_steered(ZmSource *source, bool is_steered);

/* Searching. */
extern void zm_source_start(ZmSource *source, const ZmCond *cond);
extern bool zm_source_next(void *source, ZmBlockRange *range);
extern void zm_source_hear(void *source, BlockNumber block, int number,
						   bool has_rows, bool lost_rows);
extern int zm_source_keep_wanted(void *source, ZmReader *reader);
extern bool zm_source_is_located(const ZmSource *source);
extern bool zm_source_is_done(const ZmSource *source);
extern void zm_source_stop(ZmSource *source);
extern void zm_source_release(ZmSource *source);
extern uint64 zm_source_counter(const ZmSource *source, ZmCounter counter);

/* In order. */
extern void zm_source_read_in_order(ZmSource *source, const ZmRowTaker *taker);
extern void zm_source_give_up_order(ZmSource *source);

/* The windows that an ordered search by the locator reads its pages for. */
extern bool zm_source_has_windows(const ZmSource *source);
extern bool zm_source_has_one_prefix(const ZmSource *source);
extern const ZmWindowVisit *zm_source_visit(const ZmSource *source, int number);
extern void zm_order_nulls(const ZmSortKey *key, ZmNormKey *normkey);

/* Steering a search, if it has windows. */
extern void zm_source_steer(ZmSource *source, const ZmKeySpans *spans,
							bool backward, bool tests);
extern const ZmNormKey *zm_source_next_start(ZmSource *source,
											 ZmReader *reader);
extern uint64 zm_source_descents(const ZmSource *source);

/* With summaries. */
extern int zm_offer_confirm(const ZmOffer *offer);

/* With stripes. */
extern const ZmStripeVisit *zm_source_stripe(const ZmSource *source);
extern void zm_source_leave_stripe(ZmSource *source, bool was_read);

/* In parallel, for the leader. */
extern void zm_shared_search_init(ZmSharedSearch *shared);
extern void zm_source_restart_shared(ZmSource *source);
extern void zm_source_collect_shared(ZmSource *source);

#endif /* ZM_SOURCE_H */
