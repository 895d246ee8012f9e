/*
 * counters.c
 *	  Counts the zones that a search read, skipped and took from summaries.
 *
 * The tree never mentions the zones that it rules out.  So a walk in the table's
 * order counts as skipped all those between one entry and the next.  A walk in
 * another order first counts them all as skipped, and takes back those that it reads.
 * In a parallel search, the skipped zones are worked out at the end.
 */
#include "postgres.h"

#include "search/producer.h"
#include "storage/registry.h"

/* Is the zone read for want of collated bounds?  False unless counting. */
bool
zm_count_lacks_bounds(const ZmSource *source, const ZmHit *zone)
{
	const ZmIndex *index = source->index;
	ZmEntrySpace entry;

	if (zone->page.level > 0 ||
		zm_hit_first(index, zone) >= source->heap_zones ||
		zm_registry_pages(index->columns, index->ncolumns) == 0)
		return false;
	zm_copy_entries(index, zone->page, zone->position, 1, entry.data);
	return zm_cond_lacks_bounds(source->cond, zm_layout(index, 0), entry.data);
}

/* Counts some zones, and as skipped those between the last that were counted and these. */
static void
pass_zones(ZmSource *source, ZmCounter counter, ZmZone first, ZmZone end)
{
	first = Min(first, source->heap_zones);
	end = Min(end, source->heap_zones);
	Assert(first >= source->counted);
	if (source->shared == NULL)
		source->counters[ZM_COUNT_SKIPPED] += first - source->counted;
	source->counted = end;
	zm_count(source, counter, end - first);
}

/* Counts the next zone in the table's order that is read, or all those of a leaf that is skimmed. */
void
zm_count_read(ZmSource *source, const ZmHit *zone)
{
	if (!source->counts)
		return;
	pass_zones(source, ZM_COUNT_READ, zm_hit_first(source->index, zone),
			   zm_hit_end(source->index, zone));
	zm_count(source, ZM_COUNT_UNBOUNDED, zm_count_lacks_bounds(source, zone));
}

/* Counts as read a zone that zm_count_rest() has counted as skipped. */
void
zm_count_read_after_all(ZmSource *source, const ZmHit *zone)
{
	if (zm_hit_first(source->index, zone) >= source->heap_zones)
		return;
	source->counters[ZM_COUNT_SKIPPED]--;
	source->counters[ZM_COUNT_READ]++;
	source->counters[ZM_COUNT_UNBOUNDED] += zm_count_lacks_bounds(source, zone);
}

/* Counts the zones under some neighboring entries whose summaries were taken. */
void
zm_count_summarized(ZmSource *source, const ZmHit *hit, int count)
{
	pass_zones(
		source, ZM_COUNT_SUMMARIZED, zm_hit_first(source->index, hit),
		zm_position_zone(source->index, hit->page, hit->position + count));
}

/* Counts a segment whose rollup was taken, and its zones. */
void
zm_count_rolled(ZmSource *source, ZmZone first, ZmZone end)
{
	pass_zones(source, ZM_COUNT_SUMMARIZED, first, end);
	zm_count(source, ZM_COUNT_ROLLUPS, 1);
}

/* Counts as skipped all the zones that are not counted yet. */
void
zm_count_rest(ZmSource *source)
{
	pass_zones(source, ZM_COUNT_SKIPPED, source->heap_zones,
			   source->heap_zones);
}

/* Adds to a counter, if counting.  In a parallel search that is the shared one. */
void
zm_count(ZmSource *source, ZmCounter counter, uint64 count)
{
	if (!source->counts)
		return;
	if (source->shared != NULL)
		pg_atomic_fetch_add_u64(&source->shared->counters[counter],
								(int64) count);
	else
		source->counters[counter] += count;
}

/* Counts as read a zone that the locator named a page of. */
void
zm_count_located(ZmSource *source, ZmZone zone)
{
	if (zone >= source->heap_zones)
		return;
	zm_count(source, ZM_COUNT_READ, 1);
	source->counters[ZM_COUNT_SKIPPED] -= source->shared == NULL;
}

/* Counts those of the pages that the table has. */
void
zm_count_heap_pages(ZmSource *source, ZmBlockRange range)
{
	uint64 count = 0;

	range.end = zm_clamp_to_length(source->heap, range.end);
	while (zm_range_next(&range) != InvalidBlockNumber)
		count++;
	zm_count(source, ZM_COUNT_HEAP_PAGES, count);
	zm_count(source, ZM_COUNT_FIRST_CAUSE + source->cause, count);
}
