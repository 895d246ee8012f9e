/*
 * visibility_map.h
 *	  Reads the visibility map a word at a time, where the server reads a bit.
 */
#ifndef ZM_VISIBILITY_MAP_H
#define ZM_VISIBILITY_MAP_H

#include "access/visibilitymap.h"
#include "miscadmin.h"
#include "storage/bufmgr.h"

/* The map's on-disk layout, which its header leaves out. */
#define MAP_BYTES (BLCKSZ - MAXALIGN(SizeOfPageHeaderData))
#define BLOCKS_PER_BYTE (BITS_PER_BYTE / BITS_PER_HEAPBLOCK)
#define BLOCKS_PER_WORD (BLOCKS_PER_BYTE * sizeof(uint64))
#define BLOCKS_PER_MAP_PAGE (MAP_BYTES * BLOCKS_PER_BYTE)
#define WORD_ALL_VISIBLE UINT64CONST(0x5555555555555555)

/* The first block whose bit is clear, or end, both counted within the map page. */
static inline uint32
zm_first_clear_bit(const char *map, uint32 block, uint32 end)
{
	const uint64 *words = (const uint64 *) map;

	while (block < end)
	{
		if (block % BLOCKS_PER_WORD == 0 &&
			(words[block / BLOCKS_PER_WORD] & WORD_ALL_VISIBLE) ==
				WORD_ALL_VISIBLE)
			block += BLOCKS_PER_WORD;
		else if ((uint8) map[block / BLOCKS_PER_BYTE] >>
					 (block % BLOCKS_PER_BYTE * BITS_PER_HEAPBLOCK) &
				 VISIBILITYMAP_ALL_VISIBLE)
			block++;
		else
			return block;
	}
	return end;
}

/*
 * Returns the first block from this one on that is not all-visible, but looks
 * no further than "end".  *map is a pin, as for visibilitymap_get_status().
 */
static inline BlockNumber
zm_skip_all_visible(Relation heap, BlockNumber block, BlockNumber end,
					Buffer *map)
{
	while (block < end)
	{
		uint32 first = block % BLOCKS_PER_MAP_PAGE;
		uint32 wanted = Min(end - block, BLOCKS_PER_MAP_PAGE - first);
		uint32 set = 0;

		CHECK_FOR_INTERRUPTS();

		/* This pins the map page, if there is one. */
		if (VM_ALL_VISIBLE(heap, block, map))
			set = zm_first_clear_bit(PageGetContents(BufferGetPage(*map)),
									 first, first + wanted) -
				  first;
		block += set;
		if (set < wanted)
			break;
	}
	return block;
}

#endif /* ZM_VISIBILITY_MAP_H */
