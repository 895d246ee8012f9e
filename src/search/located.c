/*
 * located.c
 *	  Produces the pages that the locator names, if choice.h finds that the better way.
 *
 * The choice is made for each search, with the arguments' real values.  We first ask the
 * locator, and if it names only a few pages that is that.  Otherwise we compare estimates,
 * because on a table in order the zone tree names the same pages, and knows too where
 * every row matches.  All the blocks are gathered before any is given out, so they come in
 * the table's order, and each once.
 *
 * A search that leaves out a leading key column can skip from one of its values to the next.  Nothing
 * in the index says how many those are, so it goes by the planner's advice, within a budget.
 *
 * If the condition tests columns that the locator did not search by, we walk the zone tree
 * alongside, and a page must pass both.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "locator/key_locks.h"
#include "search/choice.h"
#include "search/estimate.h"
#include "search/producer.h"

bool zm_enable_locator = true;

/* With so many spans, runs often reach over several values of the first column. */
#define MANY_SPANS 48

/* A rollup takes about this share of the time of reading its pages. */
#define ROLLUP_COST 0.02

/* Asking the zone tree about a page costs nearly as much as reading it. */
#define MIN_PAGES_TO_CHECK 3

/* A search that is expected to skip takes so many steps before it asks the zones for a budget. */
#define FREE_STEPS 128

/* The blocks that a search may gather, if it wants no more than these. */
static int
limit_of(double most)
{
	double fit = (double) work_mem * 1024 / (4 * sizeof(ZmNamed));

	return (int) Min(Min(most, fit), INT_MAX / 4);
}

static double
few_pages(const ZmSource *source, int nspans)
{
	return zm_few_located_pages(nspans, source->taker.take != NULL ||
											source->taker.rollup_share > 0);
}

static bool
find_at_most(ZmSource *source, const ZmKeySpans *spans, double most)
{
	bool found =
		zm_locator_find(source->index, spans, limit_of(most), &source->blocks);

	zm_count(source, ZM_COUNT_LOCATOR_PAGES, source->blocks.index_pages);
	return found;
}

/* The heap pages that the zone tree would have us read, or as many as would take that long. */
static double
pages_by_zones(ZmSource *source)
{
	const ZmIndex *index = source->index;
	BlockNumber heap_pages = RelationGetNumberOfBlocks(source->heap);
	ZmEstimate estimate = zm_estimate(source->index, source->cond, heap_pages);
	double pages = estimate.pages;

	if (zm_source_has_taker(source) &&
		zm_seals_usable(source->index, source->snapshot))
		pages -= Max(source->taker.take != NULL ? estimate.whole_pages : 0,
					 pages * source->taker.rollup_share * (1 - ROLLUP_COST));
	/* A search that only tests stripes gains where the locator leaves it columns to test. */
	if (source->uses_stripes && (!source->stripe_use.only_tests ||
								 (uint64) zm_cond_columns(source->cond) >>
										 source->index->locator.nkeys !=
									 0))
	{
		ZmStripeStats stats =
			zm_meta_read_tail(source->index->rel).stripe_stats;
		uint32 columns = source->stripe_use.columns |
						 source->stripe_use.output |
						 zm_cond_columns(source->cond);
		double spanned = zm_spanned_pages(
			pages, estimate.seeks * pages / Max(estimate.pages, 1),
			index->zones_per_segment * index->pages_per_zone, heap_pages);

		if ((columns & ~stats.columns) == 0)
			pages -=
				stats.share * Max(pages - spanned * ZM_STRIPE_SCAN_SHARE, 0);
	}
	return pages;
}

/* Decides whether to walk the zones too, given the columns that the locator has gone by. */
static void
plan_checks(ZmSource *source, uint32 located)
{
	source->checks_zones = source->blocks.count >= MIN_PAGES_TO_CHECK &&
						   (zm_cond_columns(source->cond) & ~located) != 0;
}

/*
 * A foretaste's pages are not read again, so a serializable search must have locked all its keys by
 * then.  One that broke off has done so only if it is for one prefix.  "spans" is NULL if it skips.
 */
static bool
may_taste(const ZmIndex *index, const ZmKeySpans *spans)
{
	return !zm_takes_key_locks(index) || (spans != NULL && spans->count == 1 &&
										  zm_locks_at_once(spans->items));
}

/* Does what zm_locate() does, by skipping within some spans, or within all keys if those are NULL. */
static bool
locate_by_skipping(ZmSource *source, const ZmKeySpans *spans)
{
	const ZmIndex *index = source->index;
	const ZmSkipping *skipping = zm_cond_skipping(source->cond, index->columns,
												  index->locator.nkeys, spans);
	ZmBlocks *blocks = &source->blocks;
	ZmSkipWalk walk = {source->skipping = skipping};
	bool found = false;

	if (skipping == NULL)
		return false;
	*blocks = (ZmBlocks){0};

	/* Within spans, skipping takes no more steps than going through them would. */
	if (source->skip_advice == ZM_SKIP_PAYS || spans != NULL)
	{
		int few = limit_of(few_pages(source, 1));

		found = zm_locator_skip(index, &walk, FREE_STEPS, few, blocks) ||
				(blocks->count > few && may_taste(index, NULL) &&
				 zm_start_tasting(source));
	}
	if (!found)
	{
		double by_zones = pages_by_zones(source);

		found = zm_locator_skip(index, &walk, zm_skip_budget(by_zones),
								limit_of(by_zones / ZM_CLEAR_GAIN), blocks);
	}
	zm_count(source, ZM_COUNT_LOCATOR_PAGES, blocks->index_pages);
	plan_checks(source, skipping->outer.columns | skipping->later.columns
													  << skipping->ngrouped);
	return found;
}

/*
 * Gathers the blocks of the search, and returns true, if the locator is the better way.
 * Or it may start a foretaste instead, and is then called again.
 */
bool
zm_locate(ZmSource *source)
{
	const ZmIndex *index = source->index;
	ZmKeySpans spans;
	double by_zones = 0;
	bool has_spans;
	int nspans;

	if (!zm_enable_locator || !zm_has_locator(index))
		return false;
	nspans = zm_cond_count_spans(source->cond, &index->columns[0]);
	if (zm_list_is_long(nspans))
	{
		by_zones = pages_by_zones(source);
		if (zm_zones_beat_list(by_zones, nspans))
			return false;
	}
	has_spans = zm_cond_spans(source->cond, index->columns,
							  index->locator.nkeys, &spans);
	if (source->skip_advice != ZM_SKIP_NEVER &&
		locate_by_skipping(source, has_spans ? &spans : NULL))
		return true;
	if (!has_spans)
		return false;

	if (spans.points && zm_wants_taste(source) && may_taste(index, &spans))
	{
		if (!find_at_most(source, &spans, ZM_TASTED_PAGES))
			return zm_start_tasting(source);
	}
	else if (!find_at_most(source, &spans, few_pages(source, spans.count)))
	{
		ZmLocatorEstimate found = zm_locator_estimate(index, &spans);
		double pages =
			Min(found.pages, RelationGetNumberOfBlocks(source->heap));

		/* A page that several leaves name has several rows. */
		double worth = zm_pages_worth(
			pages, Max(found.named - 2 * (found.pages - pages), 0));

		if (!zm_list_is_long(nspans))
			by_zones = pages_by_zones(source);
		if (zm_zones_win(by_zones, worth, false))
			return false;
		if (may_taste(index, &spans) && zm_start_tasting(source))
			return true;
		if (!find_at_most(source, &spans,
						  by_zones * Max(pages, 1) / Max(worth, 1)))
			return false;
	}

	/* A run that spans several values of the first column says nothing of the others. */
	plan_checks(source, spans.count > MANY_SPANS ? 1 : spans.columns);
	return true;
}

static void
start_located(ZmSource *source)
{
	source->next_block = 0;
	source->last_zone = PG_UINT64_MAX;
	source->has_ahead = false;
	if (source->checks_zones)
		zm_cursor_start(&source->cursor, source->cond);
	zm_count_rest(source);
}

/* The verdict of the zone tree on a block.  Blocks are asked about in ascending order. */
static ZmVerdict
ask_zones(ZmSource *source, BlockNumber block)
{
	const ZmIndex *index = source->index;
	ZmZone zone = zm_zone_of_block(index, block);
	ZmHit *ahead = &source->ahead;

	while (source->has_ahead || zm_cursor_next(&source->cursor, ahead))
	{
		source->has_ahead = zm_hit_end(index, ahead) > zone;
		if (!source->has_ahead)
			continue;
		if (zm_hit_first(index, ahead) > zone)
			break;
		if (ahead->verdict == ZM_ALL)
			return ZM_ALL;
		if (ahead->page.level == 0)
			return ahead->parts & zm_part_of_block(index, block) ? ZM_SOME
																 : ZM_NONE;
		zm_cursor_descend(&source->cursor, ahead);
		source->has_ahead = false;
	}
	return ZM_NONE;
}

static bool
next_located(ZmSource *source, ZmBlockRange *range)
{
	while (source->next_block < source->blocks.count)
	{
		ZmNamed named = source->blocks.items[source->next_block++];
		BlockNumber block = named.block;
		ZmZone zone = zm_zone_of_block(source->index, block);
		ZmVerdict verdict =
			source->checks_zones ? ask_zones(source, block) : ZM_SOME;

		if (verdict == ZM_NONE ||
			(source->shared != NULL && !zm_claim_zone(source, zone)))
			continue;
		if (zone != source->last_zone)
			zm_count_located(source, zone);
		source->last_zone = zone;
		*range = (ZmBlockRange){
			.first = block, .end = block + 1, .tag = {verdict, named.row}};
		return true;
	}
	source->done = true;
	return false;
}

const ZmProducer zm_by_locator = {start_located, next_located};
