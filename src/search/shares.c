/*
 * shares.c
 *	  Produces one participant's share of the zones of a parallel search.
 *
 * Every participant walks the tree, and claims a slice that starts at the next
 * unclaimed zone that it finds worth reading.  Those that it passes over on the way
 * have no rows for the snapshot, which all participants share.  So one shared number
 * is enough, even though they may see the tree at different moments.
 *
 * For example, with 16 zones to a claim, a participant whose first match is
 * zone 100 moves the number from 0 to 116.  Another then passes over its
 * matches below 116, and claims from its next one.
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
	read = pg_atomic_read_u64(&source->shared->counters[ZM_COUNT_READ]);
	for (int i = 0; i < ZM_NCOUNTERS; i++)
		source->counters[i] +=
			pg_atomic_exchange_u64(&source->shared->counters[i], 0);
	source->counters[ZM_COUNT_SKIPPED] +=
		source->shared_zones - Min(read, source->shared_zones);
	source->shared_zones = 0;
}

static void
start_share(ZmSource *source)
{
	source->claimed_end = 0;
	zm_cursor_start(&source->cursor, source->cond);
}

/* Is the zone ours, if need be by claiming a slice that starts with it? */
bool
zm_claim_zone(ZmSource *source, ZmZone zone)
{
	pg_atomic_uint64 *shared = &source->shared->unclaimed;
	uint64 unclaimed = pg_atomic_read_u64(shared);
	ZmZone end =
		zone + Max(ZM_PAGES_PER_CLAIM / source->index->pages_per_zone, 1);

	while (zone >= unclaimed)
	{
		if (pg_atomic_compare_exchange_u64(shared, &unclaimed, end))
			source->claimed_end = unclaimed = end;
	}
	return zone < source->claimed_end;
}

static bool
next_in_share(ZmSource *source, ZmBlockRange *range)
{
	const ZmIndex *index = source->index;
	ZmSharedSearch *shared = source->shared;
	ZmHit hit;

	while (zm_cursor_next(&source->cursor, &hit))
	{
		ZmZone first = zm_hit_first(index, &hit);

		if (hit.page.level > 0)
		{
			if (first < source->claimed_end ||
				zm_hit_end(index, &hit) >
					pg_atomic_read_u64(&shared->unclaimed))
				zm_cursor_descend(&source->cursor, &hit);
		}
		else if (zm_claim_zone(source, first))
		{
			zm_count(source, ZM_COUNT_READ, first < source->heap_zones);
			zm_count(source, ZM_COUNT_UNBOUNDED,
					 zm_count_lacks_bounds(source, &hit));
			*range = zm_hit_blocks(index, &hit);
			return true;
		}
	}
	source->done = true;
	return false;
}

const ZmProducer zm_in_shares = {start_share, next_in_share};
