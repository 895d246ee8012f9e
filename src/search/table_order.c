/*
 * table_order.c
 *	  Produces the zones that a condition does not rule out, from first to last.
 *
 * If someone can use summaries, then on the way down from the root we offer them
 * each sealed entry whose rows all match.  We do not descend into one that is taken,
 * so a total over the whole table comes from a few entries near the root.
 */
#include "postgres.h"

#include "search/producer.h"

static void
start_walk(ZmSource *source)
{
	if (source->taker.take != NULL)
	{
		source->seals_usable = zm_seals_usable(source->index, source->snapshot);
		zm_visibility_end(&source->visibility);
		zm_visibility_begin(&source->visibility, source->index, source->heap);
	}
	zm_cursor_start(&source->cursor, source->cond);
}

/*
 * Copies the offered entries again, in the way that makes their seals good for the
 * snapshot.  Returns how many there are, which may be 0.  Some may now be unsealed.
 */
int
zm_offer_confirm(const ZmOffer *offer)
{
	ZmSource *source = offer->source;

	return zm_renew_seals(&source->visibility, &source->cursor,
						  &source->offered);
}

/*
 * Offers the entry if it qualifies.  Returns whether its summaries were taken.
 */
static bool
is_taken(ZmSource *source, const ZmSpan *span)
{
	const ZmIndex *index = source->index;
	ZmOffer offer;
	ZmBlame blame;
	int taken;

	if (!source->seals_usable || span->verdict != ZM_ALL ||
		zm_entry_state(span->entry) != ZM_SEALED)
		return false;

	source->offered = *span;
	offer = (ZmOffer){
		.source = source,
		.layout = zm_layout(index, span->page.level),
		.entries = span->entry,
		.first_block = zm_zone_start(index, zm_span_first(index, span)),
		.blocks_each = index->span[span->page.level] * index->pages_per_zone};
	zm_blame_begin(&blame, index->rel, span->page.block);
	taken = source->taker.take(source->taker.arg, &offer);
	zm_blame_end(&blame);
	if (taken == 0)
		return false;

	zm_count_summarized(source, span, taken);
	zm_cursor_skip(&source->cursor, taken - 1);
	return true;
}

static bool
next_zone(ZmSource *source, ZmBlockRange *range)
{
	const ZmSummaryTaker *taker = &source->taker;
	ZmSpan span;

	while (taker->is_full == NULL || !taker->is_full(taker->arg))
	{
		if (!zm_cursor_next(&source->cursor, &span))
		{
			zm_count_rest(source);
			source->done = true;
			break;
		}
		if (is_taken(source, &span))
			continue;
		if (span.page.level > 0)
			zm_cursor_descend(&source->cursor, &span);
		else
		{
			zm_count_read(source, &span);
			*range = zm_span_blocks(source->index, &span);
			return true;
		}
	}
	return false;
}

const ZmProducer zm_in_table_order = {start_walk, next_zone};
