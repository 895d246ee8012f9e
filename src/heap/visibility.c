/*
 * visibility.c
 *	  The visibility map, and when a sealed entry can be believed.
 *
 * A seal says that an entry's counts and sums were exact when it was made.
 * Inserts break the seal, but deletes do not: they only clear the heap page's
 * all-visible bit.  So a seal holds for a reader only together with the bits of
 * all the pages under it, and zm_read_seals() checks the two in the safe order.
 */
#include "postgres.h"

#include "access/xact.h"

#include "compat.h"
#include "heap/visibility.h"
#include "server/visibility_map.h"
#include "storage/wait.h"

/*
 * Prepares to read the map, and notes the heap's length.  A reader must have
 * its snapshot by now, so that no row that it sees lies beyond that length.
 */
void
zm_visibility_begin(ZmVisibility *visibility, const ZmIndex *index,
					Relation heap)
{
	zm_visibility_begin_within(visibility, index, heap,
							   RelationGetNumberOfBlocks(heap));
}

/* The same for a caller that only makes an estimate, and has a rough length. */
void
zm_visibility_begin_within(ZmVisibility *visibility, const ZmIndex *index,
						   Relation heap, BlockNumber nblocks)
{
	visibility->index = index;
	visibility->heap = heap;
	visibility->nblocks = nblocks;
	visibility->map = InvalidBuffer;
}

/* Releases the pin on the map.  It is harmless to call this twice. */
void
zm_visibility_end(ZmVisibility *visibility)
{
	if (BufferIsValid(visibility->map))
		ReleaseBuffer(visibility->map);
	visibility->map = InvalidBuffer;
}

/* Of "count" entries from the position on, how many in a row are all-visible? */
int
zm_count_visible(ZmVisibility *visibility, ZmAddress page, int position,
				 int count)
{
	const ZmIndex *index = visibility->index;
	BlockNumber block =
		zm_zone_start(index, zm_position_zone(index, page, position));
	BlockNumber end =
		zm_zone_start(index, zm_position_zone(index, page, position + count));

	end = Min(end, visibility->nblocks);
	block = zm_skip_all_visible(visibility->heap, block, end, &visibility->map);
	if (block >= end)
		return count;
	return zm_zone_position(index, page, zm_zone_of_block(index, block)) -
		   position;
}

/* Is every existing heap page under this entry all-visible? */
bool
zm_all_visible(ZmVisibility *visibility, ZmAddress page, int position)
{
	return zm_count_visible(visibility, page, position, 1) == 1;
}

/*
 * May a reader with this snapshot believe any seal?  A serializable reader must
 * meet the rows that it cannot see, and with old_snapshot_threshold a page can
 * be all-visible too early for a snapshot.
 */
bool
zm_seals_usable(const ZmIndex *index, Snapshot snapshot)
{
	return !index->partial && snapshot->snapshot_type == SNAPSHOT_MVCC &&
		   !IsolationIsSerializable() && !zm_old_snapshot_threshold_on();
}

/*
 * Copies up to "count" entries, and returns how many.  Each of those that is
 * sealed describes exactly the rows that the caller's snapshot sees under it.
 *
 * The order matters.  A DELETE clears the page's bit and leaves the seal; VACUUM
 * breaks the seal and only then sets the bit again.  So a seal that is read
 * after a set bit has no deleted row in it, but one that was read before may.
 */
int
zm_read_seals(ZmVisibility *visibility, ZmAddress page, int position, int count,
			  char *entries)
{
	zm_wait_point("read-before-map");
	count = zm_count_visible(visibility, page, position, count);
	if (count > 0)
	{
		zm_wait_point("read-after-map");
		zm_copy_entries(visibility->index, page, position, count, entries);
	}
	return count;
}

/*
 * Applies zm_read_seals() to the cursor's copy of the entry that it has just
 * returned, and of the neighbors that it will return next with the same
 * verdict.  Returns how many are renewed, from that entry on.
 */
int
zm_renew_seals(ZmVisibility *visibility, ZmCursor *cursor, const ZmHit *hit)
{
	ZmVisit *visit = cursor->visits[cursor->depth];

	Assert(cursor->copy_entries);
	if (hit->position >= visit->renewed)
	{
		int last = visit->next - 1;

		Assert(visit->matches[last].position == hit->position);
		while (last + 1 < visit->count &&
			   visit->matches[last + 1].verdict == hit->verdict &&
			   visit->matches[last + 1].position ==
				   visit->matches[last].position + 1)
			last++;
		visit->renewed =
			hit->position +
			zm_read_seals(visibility, hit->page, hit->position,
						  visit->matches[last].position + 1 - hit->position,
						  unconstify(char *, hit->entry));
	}
	return visit->renewed - hit->position;
}
