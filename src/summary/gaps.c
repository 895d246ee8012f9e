/*
 * gaps.c
 *	  The kind that keeps a few intervals of keys, with empty stretches between.
 *
 * A stray row gets an interval of its own, and spoils nothing.  In a leaf each
 * interval also says which parts of the zone its rows are in, so that a lookup
 * in ordered rows reads one page and not the whole zone.
 *
 * Ends are rounded outwards to cells of 2^shift keys, and kept as 32-bit
 * distances from the first cell.  Infinities, NaN and the like would stretch the
 * cells and use up intervals, so they are noted apart.
 *
 * The parameter is the number of intervals.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_type.h"
#include "port/pg_bitutils.h"
#include "utils/float.h"

#include "summary/gaps.h"

#define DEFAULT_INTERVALS 4

/*
 * On-disk format.  Three arrays follow, with room for every interval: the first
 * cells and the last cells as uint32, and the parts.  Unused places are zero.
 */
typedef struct State
{
	uint32 base[2]; /* the first cell: its high half, then its low half */
	uint8 shift;
	uint8 count;
	ZmParts extreme_parts[2]; /* by ZmSide */
	uint32 cells[FLEXIBLE_ARRAY_MEMBER];
} State;

#define MAX_SHIFT 32

static inline int
capacity(const ZmField *field)
{
	return field->params[0];
}

static inline ZmParts *
parts_of(const ZmField *field, const State *state)
{
	return (ZmParts *) (state->cells + 2 * capacity(field));
}

static inline uint64
base_of(const State *state)
{
	return (uint64) state->base[0] << 32 | state->base[1];
}

/* Keys at or beyond the ends of this are extreme. */
static inline ZmInterval
extreme_limits(const ZmField *field)
{
	switch (field->column->type.key)
	{
		case ZM_KEY_INT32:
			return (ZmInterval){zm_key_of_int(PG_INT32_MIN),
								zm_key_of_int(PG_INT32_MAX)};
		case ZM_KEY_FLOAT4:
		case ZM_KEY_FLOAT8:
			return (ZmInterval){zm_key_of_float(-get_float8_infinity()),
								zm_key_of_float(get_float8_infinity())};
		default:
			return (ZmInterval){0, PG_UINT64_MAX};
	}
}

static inline void
check(const ZmField *field, const State *state)
{
	if (unlikely(state->count > capacity(field) || state->shift > MAX_SHIFT))
		zm_summary_damaged("An entry's intervals are out of range.");
}

/* The ordinary intervals only. */
static int
decode(const ZmField *field, const State *state, ZmInterval *intervals)
{
	const uint32 *lasts = state->cells + capacity(field);
	uint64 base = base_of(state);

	check(field, state);
	for (int i = 0; i < state->count; i++)
		intervals[i] = (ZmInterval){(base + state->cells[i]) << state->shift,
									((base + lasts[i] + 1) << state->shift) - 1,
									parts_of(field, state)[i]};
	return state->count;
}

/* The intervals are sorted and disjoint, and there is at least one. */
static void
encode(const ZmField *field, State *state, const ZmInterval *intervals,
	   int count)
{
	uint32 *lasts = state->cells + capacity(field);
	ZmParts *parts = parts_of(field, state);
	uint64 first = intervals[0].first;
	uint64 last = intervals[count - 1].last;
	int shift = Max(pg_leftmost_one_pos64((last - first) | 1) - 31, 0);
	int used = 0;
	uint64 base;

	if ((last >> shift) - (first >> shift) > PG_UINT32_MAX)
		shift++;
	base = first >> shift;

	memset(state->cells, 0, (2 * sizeof(uint32) + 1) * capacity(field));
	for (int i = 0; i < count; i++)
	{
		uint32 cell = (uint32) ((intervals[i].first >> shift) - base);

		/* Rounding can make two intervals share a cell. */
		if (used == 0 || cell > lasts[used - 1])
			state->cells[used++] = cell;
		lasts[used - 1] = (uint32) ((intervals[i].last >> shift) - base);
		parts[used - 1] |= intervals[i].parts;
	}
	state->base[0] = (uint32) (base >> 32);
	state->base[1] = (uint32) base;
	state->shift = (uint8) shift;
	state->count = (uint8) used;
}

/* All the intervals, in order.  Returns how many. */
int
zm_gaps_get(const ZmField *field, const char *bytes, ZmInterval *intervals)
{
	const State *state = (const State *) bytes;
	ZmInterval limits = extreme_limits(field);
	int count = 0;

	if (state->extreme_parts[ZM_LOWER] != 0)
		intervals[count++] =
			(ZmInterval){0, limits.first, state->extreme_parts[ZM_LOWER]};
	count += decode(field, state, intervals + count);
	if (state->extreme_parts[ZM_UPPER] != 0)
		intervals[count++] = (ZmInterval){limits.last, PG_UINT64_MAX,
										  state->extreme_parts[ZM_UPPER]};
	return count;
}

static bool
gaps_choose(const ZmColumn *column, const ZmChoice *choice, uint16 *params)
{
	if (column == NULL || column->order != ZM_ORDER_KEY ||
		column->input_type == BOOLOID)
		return false;
	params[0] = choice->options.intervals > 0 ? choice->options.intervals
											  : DEFAULT_INTERVALS;
	return params[0] > 1;
}

static int
gaps_width(const ZmField *field)
{
	if (field->column->order != ZM_ORDER_KEY || capacity(field) < 2 ||
		capacity(field) > ZM_MAX_INTERVALS)
		return -1;
	return (int) INTALIGN(offsetof(State, cells) +
						  (2 * sizeof(uint32) + 1) * capacity(field));
}

/* The parts with keys from first to last.  No branch depends on an interval. */
static inline ZmParts
parts_between(const ZmField *field, const State *state, uint64 first,
			  uint64 last)
{
	const uint32 *lasts = state->cells + capacity(field);
	const ZmParts *parts = parts_of(field, state);
	uint64 base = base_of(state);
	ZmParts found = 0;
	uint32 low;
	uint32 high;

	check(field, state);
	first >>= state->shift;
	last >>= state->shift;
	if (last < base || first - Min(first, base) > PG_UINT32_MAX)
		return 0;
	low = (uint32) (first - Min(first, base));
	high = (uint32) Min(last - base, PG_UINT32_MAX);

	for (int i = 0; i < capacity(field); i++)
		found |= parts[i] & -((state->cells[i] <= high) & (lasts[i] >= low));
	return found;
}

/* An appended key mostly just continues the last interval. */
static inline bool
extend_last(const ZmField *field, State *state, uint64 key, ZmParts part)
{
	int last = state->count - 1;
	uint32 *lasts = state->cells + capacity(field);
	uint64 cell = (key >> state->shift) - base_of(state);

	if (last < 0 || parts_of(field, state)[last] != part ||
		cell > PG_UINT32_MAX || cell < lasts[last] ||
		cell - lasts[last] > (lasts[last] - state->cells[last]) / 2)
		return false;
	lasts[last] = (uint32) cell;
	return true;
}

static void
gaps_add(const ZmField *field, char *bytes, const ZmValues *values)
{
	State *state = (State *) bytes;
	ZmInterval limits = extreme_limits(field);
	ZmParts part = field->leaf ? values->part : ZM_ALL_PARTS;
	ZmInterval intervals[MaxHeapTuplesPerPage + ZM_MAX_INTERVALS];
	ZmInterval *fresh;
	int count = 0;

	Assert(values->count <= MaxHeapTuplesPerPage);
	check(field, state);
	fresh = intervals + state->count;
	for (int i = 0; i < values->count; i++)
	{
		uint64 key = values->keys[i].high;

		if (key <= limits.first || key >= limits.last)
			state->extreme_parts[key >= limits.last] |= part;
		else if (!extend_last(field, state, key, part) &&
				 !(parts_between(field, state, key, key) & part))
			fresh[count++] = (ZmInterval){key, key, part};
	}
	if (count == 0)
		return;

	decode(field, state, intervals);
	if (count > capacity(field))
		count = zm_intervals_cover(fresh, count, capacity(field));
	encode(field, state, intervals,
		   zm_intervals_join(intervals, state->count + count, capacity(field)));
}

static void
gaps_merge(const ZmField *field, char *bytes, const ZmStates *children,
		   const char *old)
{
	State *state = (State *) bytes;
	ZmInterval *intervals =
		palloc(sizeof(ZmInterval) * children->count * capacity(field));
	int count = 0;

	for (int i = 0; i < children->count; i++)
	{
		const State *child = (const State *) zm_state_at(children, i);

		count += decode(field, child, intervals + count);
		for (ZmSide side = ZM_LOWER; side <= ZM_UPPER; side++)
			state->extreme_parts[side] |=
				child->extreme_parts[side] != 0 ? ZM_ALL_PARTS : 0;
	}
	for (int i = 0; i < count; i++)
		intervals[i].parts = ZM_ALL_PARTS;
	if (count > 0)
		encode(field, state, intervals,
			   zm_intervals_cover(intervals, count, capacity(field)));
	pfree(intervals);
}

static ZmParts
gaps_parts(const ZmField *field, const char *bytes, const ZmTest *test)
{
	const State *state = (const State *) bytes;
	ZmInterval intervals[ZM_MAX_DECODED_INTERVALS];
	ZmParts found = 0;
	int count;

	if (test->nranges == 1 &&
		(state->extreme_parts[ZM_LOWER] | state->extreme_parts[ZM_UPPER]) == 0)
		return parts_between(field, state, test->keys->first.high,
							 test->keys->last.high);

	count = zm_gaps_get(field, bytes, intervals);
	for (int i = 0, next = -1; i < count; i++)
	{
		if (next < 0 || test->keys[next].last.high < intervals[i].first)
			next = zm_key_ranges_search(test->keys, test->nranges,
										(ZmKey){intervals[i].first, 0});
		if (next == test->nranges)
			break;
		if (test->keys[next].first.high <= intervals[i].last)
			found |= intervals[i].parts;
	}
	return found;
}

static void
gaps_judge(const ZmStates *states, const ZmTest *test, ZmVerdict *verdicts)
{
	for (int i = 0; i < states->count; i++)
	{
		if (verdicts[i] == ZM_SOME &&
			gaps_parts(states->field, zm_state_at(states, i), test) == 0)
			verdicts[i] = ZM_NONE;
	}
}

static void
gaps_print(const ZmField *field, const char *state, bool sealed,
		   StringInfo json)
{
	ZmInterval intervals[ZM_MAX_DECODED_INTERVALS];

	appendStringInfo(json, ", \"intervals\": %d",
					 zm_gaps_get(field, state, intervals));
}

const ZmKind zm_gaps_kind = {
	.id = ZM_KIND_GAPS,
	.name = "intervals",
	.align = sizeof(uint32),
	.needs_order = true,
	.choose = gaps_choose,
	.width = gaps_width,
	.add = gaps_add,
	.widen = gaps_add,
	.merge = gaps_merge,
	.judge = gaps_judge,
	.parts = gaps_parts,
	.print = gaps_print,
};
