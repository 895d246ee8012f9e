/*
 * cells.h
 *	  A few intervals of keys as an entry stores them, in seven bytes each.
 *
 * Ends are rounded outwards to cells of 2^shift keys.  An interval's start must
 * be precise however far it lies from the others, and takes 32 bits.  Its end
 * need be precise only in proportion to its length, and takes 16: it is rounded
 * up to a step of 2^exponent cells.  Steps are counted from key 0, so rounding
 * again moves an end no further.
 *
 * Take [1000, 1099] and [50000, 60000].  They span less than 2^31 keys, so the
 * shift is 0, a cell is one key, and the base is 1000.  The first is stored
 * exactly.  The second starts 49000 cells after the base, and is too long for
 * the 11 bits that count steps.  So its exponent is 3, and its end is rounded
 * up to the last of a step of 8 cells, 60007.
 */
#ifndef ZM_CELLS_H
#define ZM_CELLS_H

#include "kinds/intervals/cover.h"

/*
 * On-disk format.  Three arrays follow, with room for every interval: the parts,
 * the lengths as uint16, and as uint32 the first cells less the base, but for the
 * first interval's.  Unused places are zero.  Nothing is aligned.
 */
typedef struct ZmCells
{
	char base[sizeof(uint64)]; /* the first cell */
	uint8 scale;			   /* the shift, and a flag for each extreme */
	ZmParts parts[FLEXIBLE_ARRAY_MEMBER];
} ZmCells;

#define ZM_CELLS_SHIFT_MASK 0x3F
#define ZM_CELLS_EXTREME(side) (0x40 << (side))

extern int zm_cells_width(int capacity);
extern int zm_cells_decode(const ZmCells *cells, int capacity,
						   ZmInterval *intervals);
extern void zm_cells_encode(ZmCells *cells, int capacity,
							const ZmInterval *intervals, int count);
extern bool zm_cells_continue(ZmCells *cells, int capacity, uint64 key,
							  ZmParts part);
extern bool zm_cells_contain(const ZmCells *cells, int capacity, uint64 key,
							 ZmParts part);
extern ZmParts zm_cells_parts(const ZmCells *cells, int capacity, uint64 first,
							  uint64 last);

#endif /* ZM_CELLS_H */
