/*
 * segment.c
 *	  The runs of zones that get a rollup and a stripe each.
 *
 * A segment is a whole number of zones, but not always of the zone tree's leaves.  So its entries
 * are visited a slice at a time.
 */
#include "postgres.h"

#include "segment/segment.h"
#include "storage/meta.h"

/* Starts on an index that has segments.  The map must have been set up. */
ZmSegments
zm_segments_open(ZmIndex *index, ZmVisibility *visibility)
{
	Assert(index->zones_per_segment > 0);
	return (ZmSegments){
		index, visibility,
		zm_directory_open(index,
						  zm_meta_read_tail(index->rel).store_roots.directory)};
}

/* The leaf that has a zone's entry.  Its block is 0 if the tree has none, and so no row there. */
static ZmAddress
find_leaf(ZmSegments *segments, ZmZone zone)
{
	ZmIndex *index = segments->index;
	ZmAddress address = {ZM_NO_CHILD};

	/* Wide entries make a deep tree, so start from the lowest page that is known to lie over the zone. */
	for (int level = 0; level < ZM_MAX_LEVELS && address.block == ZM_NO_CHILD;
		 level++)
	{
		if (zone - segments->path[level].first_zone < index->reach[level + 1])
			address = segments->path[level];
	}
	if (address.block == ZM_NO_CHILD)
		address = zm_root_address(index);
	if (zone - address.first_zone >= index->reach[address.level + 1])
		address.block = ZM_NO_CHILD;
	while (address.level > 0 && address.block != ZM_NO_CHILD)
	{
		int position = zm_zone_position(index, address, zone);
		ZmLockedPage page;

		zm_lock_page(&page, index, address, false);
		address =
			zm_child_address(index, address, position,
							 zm_entry_child(zm_locked_entry(&page, position)));
		zm_unlock_page(&page);
		segments->path[address.level] = address;
	}
	return (ZmAddress){address.block, 0, zone - zone % index->reach[1]};
}

/* Moves a zeroed slice to the segment's first, or on to its next.  False after the last. */
bool
zm_next_slice(ZmSegments *segments, uint32 segment, ZmSlice *slice)
{
	const ZmIndex *index = segments->index;
	ZmZone end = zm_segment_zone(index, (uint64) segment + 1);
	ZmZone zone = slice->count == 0 ? zm_segment_zone(index, segment)
									: slice->leaf.first_zone + index->reach[1];

	for (; zone < end; zone = slice->leaf.first_zone + index->reach[1])
	{
		ZmAddress leaf = find_leaf(segments, zone);

		*slice = zm_slice_at(index, leaf, zm_zone_position(index, leaf, zone));
		if (slice->leaf.block != ZM_NO_CHILD)
			return true;
	}
	return false;
}

/* Says where one of a segment's objects is. */
ZmDirEntry
zm_segment_entry(ZmSegments *segments, uint32 segment, int which)
{
	return zm_directory_read(
		&segments->directory,
		(uint32) zm_segment_object(segments->index, segment, which));
}
