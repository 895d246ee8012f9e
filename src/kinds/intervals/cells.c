/*
 * cells.c
 *	  Encodes, decodes and searches stored intervals.
 *
 * cells.h describes the encoding, with an example.
 */
#include "postgres.h"

#include "port/pg_bitutils.h"

#include "kinds/intervals/cells.h"

/* The cells of an entry span this many bits, before the last is rounded up. */
#define SPAN_BITS 31
#define MAX_SHIFT (64 - SPAN_BITS)

/* A length has the exponent, and below it the steps that follow the first. */
#define STEP_BITS 11
#define STEP_MASK ((1 << STEP_BITS) - 1)
#define LONGEST_STEP (UINT64CONST(1) << (SPAN_BITS - STEP_BITS + 1))

/* Intervals that are tested at once. */
#define LANES 4

typedef uint32 Lanes __attribute__((vector_size(LANES * sizeof(uint32))));

#define TO_LANES(array) \
	((Lanes){(array)[0], (array)[1], (array)[2], (array)[3]})

static inline char *
length_at(const ZmCells *cells, int capacity, int i)
{
	return (char *) cells->parts + capacity + sizeof(uint16) * i;
}

/*
 * Where the i'th start is stored.  The first interval starts at the base and
 * needs none, so the array is placed to overlap the last two lengths.
 */
static inline char *
start_at(const ZmCells *cells, int capacity, int i)
{
	return length_at(cells, capacity, capacity - 2) + sizeof(uint32) * i;
}

/* The bytes of a summary with room for this many intervals. */
int
zm_cells_width(int capacity)
{
	Assert(capacity >= 2 && capacity <= ZM_MAX_INTERVALS);
	return (int) (offsetof(ZmCells, parts) - sizeof(uint32) +
				  (sizeof(ZmParts) + sizeof(uint16) + sizeof(uint32)) *
					  capacity);
}

static inline uint64
base_of(const ZmCells *cells)
{
	uint64 base;

	memcpy(&base, cells->base, sizeof(base));
	return base;
}

static inline int
shift_of(const ZmCells *cells)
{
	int shift = cells->scale & ZM_CELLS_SHIFT_MASK;

	if (unlikely(shift > MAX_SHIFT))
		zm_summary_damaged("An entry's intervals are out of range.");
	return shift;
}

static inline int
count_of(const ZmCells *cells, int capacity)
{
	int count = 0;

	while (count < capacity && cells->parts[count] != 0)
		count++;
	return count;
}

static inline uint64
first_cell(const ZmCells *cells, int capacity, int i)
{
	uint32 start;

	memcpy(&start, start_at(cells, capacity, i), sizeof(start));
	return base_of(cells) + (i > 0 ? start : 0);
}

static inline uint64
last_cell(const ZmCells *cells, int capacity, int i, uint64 first)
{
	uint16 length;
	int exponent;

	memcpy(&length, length_at(cells, capacity, i), sizeof(length));
	exponent = length >> STEP_BITS;
	return (((first >> exponent) + (length & STEP_MASK) + 1) << exponent) - 1;
}

/* The least shift that brings two numbers within this many bits of each other. */
static inline int
shift_to_fit(uint64 first, uint64 last, int bits)
{
	int shift = Max(pg_leftmost_one_pos64((last - first) | 1) + 1 - bits, 0);

	return shift + (((last >> shift) - (first >> shift)) >> bits != 0);
}

static inline void
set_last_cell(ZmCells *cells, int capacity, int i, uint64 first, uint64 last)
{
	int exponent = shift_to_fit(first, last, STEP_BITS);
	uint16 length = (uint16) ((uint64) exponent << STEP_BITS |
							  ((last >> exponent) - (first >> exponent)));

	memcpy(length_at(cells, capacity, i), &length, sizeof(length));
}

/* Gives the stored intervals in order, as rounded, and returns how many. */
int
zm_cells_decode(const ZmCells *cells, int capacity, ZmInterval *intervals)
{
	int shift = shift_of(cells);
	int count = count_of(cells, capacity);

	for (int i = 0; i < count; i++)
	{
		uint64 first = first_cell(cells, capacity, i);
		uint64 end = last_cell(cells, capacity, i, first) + 1;

		intervals[i] =
			(ZmInterval){first << shift, (end << shift) - 1, cells->parts[i]};
	}
	return count;
}

/*
 * Replaces the stored intervals with ones that cover these, which are sorted
 * and disjoint.  The flags for extreme values are kept.
 */
void
zm_cells_encode(ZmCells *cells, int capacity, const ZmInterval *intervals,
				int count)
{
	int shift = Min(
		shift_to_fit(intervals[0].first, intervals[count - 1].last, SPAN_BITS),
		MAX_SHIFT);
	uint64 base = intervals[0].first >> shift;
	uint64 first = base;
	int at = 0;

	Assert(count >= 1 && count <= capacity);
	memcpy(cells->base, &base, sizeof(base));
	cells->scale = (cells->scale & ~ZM_CELLS_SHIFT_MASK) | shift;
	memset(cells->parts, 0,
		   zm_cells_width(capacity) - offsetof(ZmCells, parts));

	for (int i = 0; i < count; i++)
	{
		uint64 cell = intervals[i].first >> shift;
		uint32 start = (uint32) (cell - base);

		/* Rounding can make an interval run into the next. */
		if (i > 0 && cell > last_cell(cells, capacity, at, first))
		{
			memcpy(start_at(cells, capacity, ++at), &start, sizeof(start));
			first = cell;
		}
		set_last_cell(cells, capacity, at, first, intervals[i].last >> shift);
		cells->parts[at] |= intervals[i].parts;
	}
}

/*
 * Tries to cover a key with the last interval, extending it by at most half.
 * That usually serves for appended rows.  Returns false if nothing was
 * covered.
 */
bool
zm_cells_continue(ZmCells *cells, int capacity, uint64 key, ZmParts part)
{
	int at = capacity - 1;
	uint64 cell = key >> shift_of(cells);
	uint64 first;
	uint64 last;

	while (at > 0 && cells->parts[at] == 0)
		at--;
	if (cells->parts[at] != part)
		return false;
	first = first_cell(cells, capacity, at);
	last = last_cell(cells, capacity, at, first);
	if (cell <= last)
		return cell >= first;
	if (cell - last > (last - first) / 2 ||
		(cell - base_of(cells)) >> SPAN_BITS != 0)
		return false;
	set_last_cell(cells, capacity, at, first, cell);
	return true;
}

/* Does an interval with rows in this part cover the key? */
bool
zm_cells_contain(const ZmCells *cells, int capacity, uint64 key, ZmParts part)
{
	uint64 cell = key >> shift_of(cells);

	for (int i = 0; i < capacity && cells->parts[i] != 0; i++)
	{
		uint64 first = first_cell(cells, capacity, i);

		if ((cells->parts[i] & part) && cell >= first &&
			cell <= last_cell(cells, capacity, i, first))
			return true;
	}
	return false;
}

/*
 * Of "count" intervals from the i'th on, the parts of those that have cells from
 * low to high.  Those are counted from "lead" cells before the base.
 */
static pg_attribute_always_inline ZmParts
parts_in_lanes(const ZmCells *cells, int capacity, int i, int count,
			   uint32 lead, uint32 low, uint32 high)
{
	ZmParts parts[LANES] = {0};
	uint16 short_lengths[LANES] = {0};
	Lanes firsts = {0};
	Lanes lengths;
	Lanes exponents;
	Lanes ends;
	Lanes found;

	memcpy(parts, cells->parts + i, count);
	memcpy(short_lengths, length_at(cells, capacity, i),
		   sizeof(uint16) * count);
	memcpy(&firsts, start_at(cells, capacity, i), sizeof(uint32) * count);

	firsts = (firsts & (Lanes){i > 0 ? ~0U : 0, ~0U, ~0U, ~0U}) + lead;
	lengths = TO_LANES(short_lengths);
	exponents = lengths >> STEP_BITS;
	ends = ((firsts >> exponents) + (lengths & STEP_MASK) + 1) << exponents;
	found = TO_LANES(parts) & (Lanes) ((firsts <= high) & (ends > low));
	return (ZmParts) (found[0] | found[1] | found[2] | found[3]);
}

/*
 * Returns the parts of the zone that can have keys from first to last.  The
 * intervals are tested several at once, with no branch that depends on them.
 */
ZmParts
zm_cells_parts(const ZmCells *cells, int capacity, uint64 first, uint64 last)
{
	/* From the start of a longest step, all cells and steps fit in 32 bits. */
	uint32 lead = (uint32) (base_of(cells) % LONGEST_STEP);
	uint64 origin = base_of(cells) - lead;
	int shift = shift_of(cells);
	ZmParts found = 0;
	uint32 low;
	uint32 high;
	int i;

	first >>= shift;
	last >>= shift;
	if (last < origin)
		return 0;
	low = (uint32) Min(first - Min(first, origin), PG_UINT32_MAX);
	high = (uint32) Min(last - origin, PG_UINT32_MAX);

	for (i = 0; i + LANES <= capacity; i += LANES)
		found |= parts_in_lanes(cells, capacity, i, LANES, lead, low, high);
	if (i < capacity)
		found |=
			parts_in_lanes(cells, capacity, i, capacity - i, lead, low, high);
	return found;
}
