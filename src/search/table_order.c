/*
 * table_order.c
 *	  Produces the zones that a condition does not rule out, from first to last.
 *
 * If someone can use summaries, then on the way down from the root we offer them
 * each sealed entry whose rows all match.  We do not descend into one that is taken,
 * so a total over the whole table comes from a few entries near the root.
 *
 * Where that fails and we are about to go down into a segment, we offer its rollup, provided
 * that none of its rows has been given or taken yet.  Only then come its zones, and its pages.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "search/producer.h"

static void
start_walk(ZmSource *source)
{
	if (zm_source_has_taker(source))
	{
		source->seals_usable = zm_seals_usable(source->index, source->snapshot);
		zm_visibility_begin(&source->visibility, source->index, source->heap);
	}
	source->offers_rollups = source->taker.take_rollup != NULL &&
							 source->seals_usable &&
							 zm_has_rollups(source->index);
	source->untouched = source->rolled = source->changed = 0;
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
	const ZmHit *first = &source->offered;
	int count = zm_renew_seals(&source->visibility, &source->cursor, first);

	/* Those beyond our claim are another participant's. */
	while (source->shared != NULL &&
		   zm_position_zone(source->index, first->page,
							first->position + count) > source->claimed_end)
		count--;
	return count;
}

/*
 * Offers the entry if it qualifies.  Returns whether its summaries were taken.
 */
static bool
is_taken(ZmSource *source, const ZmHit *hit)
{
	const ZmIndex *index = source->index;
	ZmOffer offer;
	ZmBlame blame;
	int taken;

	if (!source->seals_usable || source->taker.take == NULL ||
		hit->verdict != ZM_ALL || zm_entry_state(hit->entry) != ZM_SEALED)
		return false;

	source->offered = *hit;
	offer = (ZmOffer){.source = source,
					  .layout = zm_layout(index, hit->page.level),
					  .entries = hit->entry,
					  .blocks_each = index->reach[hit->page.level] *
									 index->pages_per_zone};
	zm_blame_begin(&blame, index->rel, hit->page.block);
	taken = source->taker.take(source->taker.arg, &offer);
	zm_blame_end(&blame);
	if (taken == 0)
		return false;

	zm_count_summarized(source, hit, taken);
	zm_cursor_skip(&source->cursor, taken - 1);
	source->untouched =
		Max(source->untouched,
			zm_position_zone(index, hit->page, hit->position + taken));
	return true;
}

static bool
offer_rollup(ZmSource *source, uint32 segment)
{
	MemoryContext old;
	ZmRollup *rollup;
	BlockNumber block;
	bool taken = false;

	if (source->rollup_context == NULL)
		source->rollup_context =
			AllocSetContextCreate(GetMemoryChunkContext(source),
								  "zonemap rollup", ALLOCSET_DEFAULT_SIZES);
	old = MemoryContextSwitchTo(source->rollup_context);
	rollup = zm_segment_rollup(&source->segments, segment, &block);
	if (rollup != NULL)
	{
		ZmBlame blame;

		zm_blame_begin(&blame, source->index->rel, block);
		taken = source->taker.take_rollup(source->taker.arg, rollup);
		zm_blame_end(&blame);
	}
	MemoryContextSwitchTo(old);
	MemoryContextReset(source->rollup_context);
	return taken;
}

/* Offers the rollup of the segment that the entry lies in.  Returns whether it was taken. */
static bool
is_rolled_up(ZmSource *source, const ZmHit *hit)
{
	const ZmIndex *index = source->index;
	uint64 segment;
	ZmZone first;
	ZmZone end;

	if (!source->offers_rollups)
		return false;
	segment = zm_hit_first(index, hit) / index->zones_per_segment;
	first = zm_segment_zone(index, segment);
	end = zm_segment_zone(index, segment + 1);
	if (first < source->untouched || zm_hit_end(index, hit) > end ||
		zm_zone_start(index, first) >= source->visibility.nblocks)
		return false;

	(void) zm_source_segments(source);
	if (hit->page.level <= 1)
		source->segments.path[0] =
			hit->page.level == 0
				? hit->page
				: zm_child_address(index, hit->page, hit->position, hit->child);
	source->untouched = end;
	if (!offer_rollup(source, (uint32) segment))
	{
		int count = (int) index->zones_per_segment;

		if (source->counts && source->taker.rollup_share > 0 &&
			zm_count_visible(&source->visibility,
							 (ZmAddress){.first_zone = first}, 0,
							 count) < count)
			source->changed = end;
		return false;
	}
	zm_count_rolled(source, first, end);
	source->rolled = end;
	return true;
}

/* Does the taker have all the matching rows under the entry, now or from an earlier rollup? */
static bool
is_accounted_for(ZmSource *source, const ZmHit *hit)
{
	if (zm_hit_first(source->index, hit) < source->rolled)
		return zm_hit_end(source->index, hit) <= source->rolled;
	if (hit->page.level == 0)
		return is_rolled_up(source, hit) || is_taken(source, hit);
	return is_taken(source, hit) || is_rolled_up(source, hit);
}

static ZmCause
cause_of_reading(ZmSource *source, const ZmHit *zone)
{
	if (!source->seals_usable)
		return ZM_CAUSE_OTHER;
	if (zm_hit_first(source->index, zone) < source->changed ||
		zm_entry_state(zone->entry) != ZM_SEALED ||
		!zm_all_visible(&source->visibility, zone->page, zone->position))
		return ZM_CAUSE_CHANGED;
	if (zone->verdict != ZM_ALL)
		return ZM_CAUSE_CONDITION;
	return source->taker.cause(source->taker.arg, zm_layout(source->index, 0),
							   zone->entry);
}

static bool
next_zone(ZmSource *source, ZmBlockRange *range)
{
	const ZmSummaryTaker *taker = &source->taker;
	ZmHit hit;

	while (taker->is_full == NULL || !taker->is_full(taker->arg))
	{
		if (!zm_cursor_next(&source->cursor, &hit))
		{
			zm_count_rest(source);
			source->done = true;
			break;
		}
		if ((source->shared != NULL && !zm_claim_hit(source, &hit)) ||
			is_accounted_for(source, &hit))
			continue;
		if (hit.page.level == 0)
			source->skimming.unsettled +=
				hit.verdict == source->skimming.verdict;
		else if (hit.page.level > 1 || !source->sorts ||
				 !zm_skims_leaf(source, &hit))
		{
			zm_cursor_descend(&source->cursor, &hit);
			continue;
		}
		if (source->counts && taker->cause != NULL)
			source->cause = hit.page.level == 0 ? cause_of_reading(source, &hit)
												: ZM_CAUSE_CHANGED;
		zm_count_read(source, &hit);
		source->untouched =
			Max(source->untouched, zm_hit_end(source->index, &hit));
		*range = zm_hit_blocks(source->index, &hit);
		return true;
	}
	return false;
}

const ZmProducer zm_in_table_order = {start_walk, next_zone};
