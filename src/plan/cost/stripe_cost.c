/*
 * stripe_cost.c
 *	  The price of a search that has stripes to use.
 */
#include "postgres.h"

#include <math.h>

#include "access/table.h"
#include "access/xact.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "port/pg_bitutils.h"
#include "utils/lsyscache.h"

#include "plan/cost/stripe_cost.h"
#include "search/choice.h"
#include "segment/segment.h"
#include "server/visibility_map.h"
#include "plan/cost/prices.h"

/* We look at the visibility map in so many places, for so many pages each. */
#define SAMPLES 16
#define SAMPLED_PAGES 32

/* A stored value takes about this share of its type's width. */
#define PACKING 0.3

/* The stored figures date from the last VACUUM or ANALYZE, and few changes can touch many pages. */
static double
share_visible(const ZmMatch *match)
{
	BlockNumber nblocks = zm_heap_pages(match);
	int nsamples = (int) Min((nblocks - 1) / SAMPLED_PAGES + 1, SAMPLES);
	Relation heap = table_open(match->index->rel->rd_index->indrelid, NoLock);
	Buffer map = InvalidBuffer;
	double changed = 0;
	double tried = 0;

	for (int i = 0; i < nsamples; i++)
	{
		BlockNumber block = (BlockNumber) ((uint64) i * nblocks / nsamples);
		BlockNumber end = Min(block + SAMPLED_PAGES, nblocks);

		tried += end - block;
		for (; (block = zm_skip_all_visible(heap, block, end, &map)) < end;
			 block++)
			changed++;
	}
	if (BufferIsValid(map))
		ReleaseBuffer(map);
	table_close(heap, NoLock);
	return 1 - changed / tried;
}

/* The bytes of these columns for each byte of the heap.  Only that of them all is measured. */
static double
size_of_columns(const ZmMatch *match, uint32 columns, double of_all)
{
	double bytes = 0;

	for (; columns != 0; columns &= columns - 1)
	{
		const ZmType *type =
			&match->index->columns[pg_rightmost_one_pos32(columns)].type;

		bytes += PACKING * (type->len > 0 ? type->len : 16);
	}
	return Min(of_all, bytes * match->info->rel->tuples / zm_heap_pages(match) /
						   BLCKSZ);
}

/* What the stripes would do for a search that reads these columns. */
ZmStripeCost
zm_price_stripes(const ZmMatch *match, const ZmSearchCost *search,
				 uint32 columns)
{
	const ZmIndex *index = match->index;
	double pages =
		zm_pages_worth(search->estimate.pages,
					   search->estimate.pages * search->estimate.named_share);
	double spanned = zm_spanned_pages(
		search->estimate.pages, search->estimate.seeks,
		index->zones_per_segment * index->pages_per_zone, zm_heap_pages(match));
	ZmStripeStats stats;
	double size;

	if (!zm_has_stripes(index) || IsolationIsSerializable() ||
		!zm_is_worth_a_stripe(pages, spanned))
		return (ZmStripeCost){0};
	stats = zm_meta_read_tail(index->rel).stripe_stats;
	size = size_of_columns(match, columns, stats.size);
	if (stats.share == 0 || (columns & ~stats.columns) != 0 ||
		!zm_is_worth_columns(pages, spanned * size))
		return (ZmStripeCost){0};
	return (ZmStripeCost){
		Min(stats.share, share_visible(match)), spanned * size * seq_page_cost,
		spanned *
			(size * ZM_COLUMN_PAGE_COST * cpu_operator_cost +
			 match->info->rel->tuples / zm_heap_pages(match) *
				 ZM_STRIPE_TEST_SHARE *
				 Max(zm_condition_cost(match).per_tuple, cpu_operator_cost))};
}

/* The cost of evaluating expressions on each row of a batch. */
Cost
zm_batch_cost(const ZmMatch *match, List *exprs)
{
	Cost total = 0;
	ListCell *cell;

	foreach(cell, exprs)
	{
		QualCost cost;

		cost_qual_eval_node(&cost, lfirst(cell), match->root);
		total +=
			cost.per_tuple * (zm_expression_risk(lfirst(cell)) == ZM_RISK_OPAQUE
								  ? 1
								  : ZM_LOOP_SHARE);
	}
	return total;
}

/* The price of a scan's search with stripes.  It needs the heap for so many of their rows. */
ZmSearchCost
zm_price_stored(const ZmMatch *match, const ZmSearchCost *search,
				ZmStripeCost stripes, double heap_rows)
{
	ZmSearchCost cost = *search;
	ZmEstimate fetched = search->estimate;
	double kept = 1 - stripes.share * exp(-heap_rows / fetched.pages);

	fetched.pages *= kept;
	fetched.whole_pages *= kept;
	fetched.seeks = Max(fetched.seeks * kept, fetched.pages * (1 - kept));
	cost.heap_io =
		stripes.reading +
		Min(search->heap_io, fetched.pages >= 1
								 ? zm_price_search(match, fetched, 1).heap_io
								 : 0);
	cost.sifting = kept * cost.sifting + stripes.share * stripes.scanning;
	return cost;
}
