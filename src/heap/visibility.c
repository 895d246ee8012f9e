/*
 * visibility.c
 *	  The visibility map, and when a sealed entry can be believed.
 */
#include "postgres.h"

#include "access/visibilitymap.h"
#include "access/xact.h"
#include "miscadmin.h"
#include "utils/snapmgr.h"

#include "compat.h"
#include "heap/visibility.h"
#include "tree/wait.h"

/* The map's on-disk layout, which its header leaves out. */
#define MAP_BYTES (BLCKSZ - MAXALIGN(SizeOfPageHeaderData))
#define BLOCKS_PER_BYTE (BITS_PER_BYTE / BITS_PER_HEAPBLOCK)
#define BLOCKS_PER_WORD (BLOCKS_PER_BYTE * sizeof(uint64))
#define BLOCKS_PER_MAP_PAGE (MAP_BYTES * BLOCKS_PER_BYTE)
#define WORD_ALL_VISIBLE UINT64CONST(0x5555555555555555)

/* A reader must have its snapshot by now, so that no row it sees lies beyond. */
void
zm_visibility_begin(ZmVisibility *visibility, const ZmIndex *index,
					Relation heap)
{
	visibility->index = index;
	visibility->heap = heap;
	visibility->nblocks = RelationGetNumberOfBlocks(heap);
	visibility->map = InvalidBuffer;
}

void
zm_visibility_end(ZmVisibility *visibility)
{
	if (BufferIsValid(visibility->map))
		ReleaseBuffer(visibility->map);
	visibility->map = InvalidBuffer;
}

/* Blocks are counted from the start of the map page. */
static bool
bits_are_set(const char *map, uint32 block, uint32 end)
{
	while (block < end)
	{
		if (block % BLOCKS_PER_WORD == 0 && end - block >= BLOCKS_PER_WORD)
		{
			uint64 all = WORD_ALL_VISIBLE;

			for (; end - block >= BLOCKS_PER_WORD; block += BLOCKS_PER_WORD)
				all &= ((const uint64 *) map)[block / BLOCKS_PER_WORD];
			if (all != WORD_ALL_VISIBLE)
				return false;
		}
		else if ((uint8) map[block / BLOCKS_PER_BYTE] >>
					 (block % BLOCKS_PER_BYTE * BITS_PER_HEAPBLOCK) &
				 VISIBILITYMAP_ALL_VISIBLE)
			block++;
		else
			return false;
	}
	return true;
}

/* Is every existing heap page under this entry all-visible? */
bool
zm_all_visible(ZmVisibility *visibility, ZmAddress page, int slot)
{
	const ZmIndex *index = visibility->index;
	BlockNumber block = zm_zone_start(index, zm_slot_zone(index, page, slot));
	BlockNumber end = zm_zone_start(index, zm_slot_zone(index, page, slot + 1));

	end = Min(end, visibility->nblocks);
	while (block < end)
	{
		uint32 first = block % BLOCKS_PER_MAP_PAGE;
		uint32 count = Min(end - block, BLOCKS_PER_MAP_PAGE - first);

		CHECK_FOR_INTERRUPTS();

		/* This pins the map page, if there is one. */
		if (!VM_ALL_VISIBLE(visibility->heap, block, &visibility->map) ||
			!bits_are_set(PageGetContents(BufferGetPage(visibility->map)),
						  first, first + count))
			return false;
		block += count;
	}
	return true;
}

/*
 * A serializable reader must meet the rows that it cannot see, and with
 * old_snapshot_threshold a page can be all-visible too early for a snapshot.
 */
bool
zm_seals_usable(const ZmIndex *index, Snapshot snapshot)
{
	return !index->partial && snapshot->snapshot_type == SNAPSHOT_MVCC &&
		   !IsolationIsSerializable() && !zm_old_snapshot_threshold_on();
}

/*
 * Copies an entry, and says whether it describes exactly the rows that the
 * caller's snapshot sees under it.
 *
 * The order matters.  A DELETE clears the page's bit and leaves the seal; VACUUM
 * breaks the seal and only then sets the bit again.  So a seal that is read
 * after a set bit has no deleted row in it, but one that was read before may.
 */
bool
zm_read_sealed(ZmVisibility *visibility, ZmAddress page, int slot, char *entry)
{
	zm_wait_point("read-before-map");
	if (!zm_all_visible(visibility, page, slot))
		return false;
	zm_wait_point("read-after-map");
	zm_copy_entries(visibility->index, page, slot, 1, entry);
	return zm_entry_state(entry) == ZM_SEALED;
}
