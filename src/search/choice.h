/*
 * choice.h
 *	  Decides whether a search goes by the locator or by the zones, and when it uses a stripe.
 *
 * The planner asks with its estimates, and each search asks again with its arguments' real
 * values.  Both ask here, so that a path is priced for the way that it will go.
 */
#ifndef ZM_CHOICE_H
#define ZM_CHOICE_H

/* One way must be this much better than the other before we believe the estimates. */
#define ZM_CLEAR_GAIN 1.25

/*
 * If the locator names no more pages than this for so many ranges of keys, they are read
 * without asking the zones, since the estimate would take longer.  The limit is low for a
 * search that could take the pages' summaries instead.
 */
static inline double
zm_few_located_pages(int nspans, bool may_summarize)
{
	return (may_summarize ? 4 : 48) + 4.0 * nspans;
}

/* Is a list of keys so long that the zones should be asked before it is looked up? */
static inline bool
zm_list_is_long(int nspans)
{
	return nspans > 256;
}

/* Is reading the zones' pages quicker than even looking a list up?  A page is worth four keys. */
static inline bool
zm_zones_beat_list(double zone_pages, int nspans)
{
	return 4 * zone_pages < nspans;
}

/*
 * Should the zones be used, given what each way would take?  A close call goes to the zones,
 * which also know where every row matches.  If the rows are wanted in order it goes to the
 * locator, which keeps fewer of them waiting.
 */
static inline bool
zm_zones_win(double by_zones, double by_locator, bool in_order)
{
	return in_order ? ZM_CLEAR_GAIN * by_zones < by_locator
					: by_zones <= ZM_CLEAR_GAIN * by_locator;
}

/* A step of a search that skips takes about this share of the time of reading a heap page. */
#define ZM_SKIP_STEP_SHARE 0.5

/* The steps that it may take, if the other way reads so many pages.  They take half as long as those. */
static inline double
zm_skip_budget(double other_pages)
{
	return other_pages / 2 / ZM_SKIP_STEP_SHARE;
}

/* Fetching the one row that the locator names takes about this share of the time of sifting its page. */
#define ZM_NAMED_ROW_SHARE 0.25

/* Reading so many pages, of which some have a named row, takes as long as sifting this many. */
static inline double
zm_pages_worth(double pages, double named)
{
	return pages - (1 - ZM_NAMED_ROW_SHARE) * Min(named, pages);
}

/* Scanning a stripe takes about this share of the time of reading its pages. */
#define ZM_STRIPE_SCAN_SHARE 0.08

/* A stripe is scanned whole.  These are the pages of the segments that so many pages in so many places lie in. */
static inline double
zm_spanned_pages(double pages, double seeks, double segment_pages,
				 double heap_pages)
{
	return Min(heap_pages, pages + seeks * segment_pages / 2);
}

/* Of so many pages of segments, is this many too many to just read? */
static inline bool
zm_is_worth_a_stripe(double wanted, double pages)
{
	return wanted * 32 >= pages;
}

/* Is copying and checking so many pages' worth of columns quicker than reading the wanted pages? */
static inline bool
zm_is_worth_columns(double wanted, double column_pages)
{
	return wanted > 1.5 * column_pages;
}

#endif /* ZM_CHOICE_H */
