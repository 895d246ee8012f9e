/*
 * shares.c
 *	  Shares the zones of a parallel search out among its participants.
 *
 * Every participant walks the tree, and claims a slice that starts at the next
 * unclaimed zone that it finds worth reading.  Those that it passes over on the way
 * have no rows for the snapshot, which all participants share.  So one shared number
 * is enough, even though they may see the tree at different moments.
 *
 * For example, with 16 zones to a claim, a participant whose first match is
 * zone 100 moves the number from 0 to 116.  Another then passes over its
 * matches below 116, and claims from its next one.
 *
 * In a search that uses summaries or stripes, a claim ends where a segment does.  So a rollup or a
 * stripe is one participant's, as is each entry that lies within a claim.
 */
#include "postgres.h"

#include "storage/bufmgr.h"

#include "search/producer.h"

/* Readies shared memory for its first search. */
void
zm_shared_search_init(ZmSharedSearch *shared)
{
	pg_atomic_init_u64(&shared->unclaimed, 0);
	for (int i = 0; i < ZM_NCOUNTERS; i++)
		pg_atomic_init_u64(&shared->counters[i], 0);
}

/*
 * Makes every zone unclaimed.  The leader calls this before each search, while
 * no worker is running.
 */
void
zm_source_restart_shared(ZmSource *source)
{
	pg_atomic_write_u64(&source->shared->unclaimed, 0);
	if (source->counts)
		source->shared_zones += zm_zones_in_blocks(
			source->index, RelationGetNumberOfBlocks(source->heap));
}

/*
 * Adds everyone's counts to the leader's.  The leader calls this before the
 * shared memory goes.
 */
void
zm_source_collect_shared(ZmSource *source)
{
	uint64 read;

	if (source->shared_zones == 0)
		return;
	read = pg_atomic_read_u64(&source->shared->counters[ZM_COUNT_READ]) +
		   pg_atomic_read_u64(&source->shared->counters[ZM_COUNT_SUMMARIZED]);
	for (int i = 0; i < ZM_NCOUNTERS; i++)
		source->counters[i] +=
			pg_atomic_exchange_u64(&source->shared->counters[i], 0);
	source->counters[ZM_COUNT_SKIPPED] +=
		source->shared_zones - Min(read, source->shared_zones);
	source->shared_zones = 0;
}

/* Where a claim that starts with this zone ends. */
static ZmZone
end_of_claim(const ZmSource *source, ZmZone zone)
{
	const ZmIndex *index = source->index;
	ZmZone end = zone + Max(ZM_PAGES_PER_CLAIM / index->pages_per_zone, 1);
	ZmZone unit = index->zones_per_segment > 0 ? index->zones_per_segment
											   : index->reach[1];

	return zm_source_has_taker(source) || source->sorts
			   ? (end + unit - 1) / unit * unit
			   : end;
}

/* Is the zone ours, if need be by claiming a slice that starts with it? */
bool
zm_claim_zone(ZmSource *source, ZmZone zone)
{
	pg_atomic_uint64 *shared = &source->shared->unclaimed;
	uint64 unclaimed = pg_atomic_read_u64(shared);

	while (zone >= unclaimed)
	{
		ZmZone end = end_of_claim(source, zone);

		if (pg_atomic_compare_exchange_u64(shared, &unclaimed, end))
			source->claimed_end = unclaimed = end;
	}
	return zone < source->claimed_end;
}

/*
 * Are all the zones under an entry ours, if need be by claiming them?  If only some may be, the
 * cursor goes down into it.
 */
bool
zm_claim_hit(ZmSource *source, const ZmHit *hit)
{
	ZmZone first = zm_hit_first(source->index, hit);
	ZmZone end = zm_hit_end(source->index, hit);

	/* A claim is best started at a zone that has matches, unless the entry could be taken whole. */
	if (first >= source->claimed_end &&
		(hit->page.level == 0 ||
		 (zm_source_has_taker(source) && end <= end_of_claim(source, first))))
		(void) zm_claim_zone(source, first);
	if (end <= source->claimed_end)
		return true;
	if (hit->page.level > 0 &&
		(first < source->claimed_end ||
		 end > pg_atomic_read_u64(&source->shared->unclaimed)))
		zm_cursor_descend(&source->cursor, hit);
	return false;
}
