/*
 * bound_pair.c
 *	  Stores, extends and judges a pair of bounds.
 *
 * A pair is a lower bound and then an upper one, each padded to the column's
 * cap.  All zeros is the pair of no values.  Both kinds that keep bounds
 * without keys, value_bounds.c and collated/, are built on it.
 */
#include "postgres.h"

#include "common/hashfn.h"

#include "kinds/bound_pair.h"

/* On-disk format.  Bytes of data past len are zero. */
typedef struct StoredBound
{
	uint16 len;
	uint8 flags;
	uint8 pad_bits;
	uint16 check;
	char data[FLEXIBLE_ARRAY_MEMBER];
} StoredBound;

static inline int
stored_width(int capacity)
{
	return (int) SHORTALIGN(offsetof(StoredBound, data) + capacity);
}

/*
 * A type's own functions trust their input, so a damaged value could crash
 * them.  Bytes that only our own code and memcmp look at need no check.
 */
static uint16
check_of(const ZmColumn *column, const char *data, int len)
{
	if (column->order == ZM_ORDER_FUNCTION ||
		(column->order == ZM_ORDER_LIST && column->element.key == ZM_KEY_NONE))
		return (uint16) hash_bytes((const unsigned char *) data, len);
	return 0;
}

/* The bytes that a pair takes in an entry. */
int
zm_pair_width(const ZmColumn *column, int bound_bytes)
{
	return 2 * stored_width(zm_bound_capacity(column, bound_bytes));
}

/* Is this the pair of no values? */
bool
zm_pair_is_empty(const char *pair)
{
	return ((const StoredBound *) pair)->flags == 0;
}

/*
 * Returns one side of a pair that is not empty, after checking it for damage.
 * The result points into the pair.
 */
ZmBound
zm_pair_get(const ZmColumn *column, const char *pair, ZmSide side)
{
	int width = stored_width(column->bound_capacity);
	const StoredBound *stored = (const StoredBound *) (pair + side * width);

	if (stored->len > column->bound_capacity ||
		stored->pad_bits >= BITS_PER_BYTE ||
		(stored->flags & ~ZM_BOUND_FLAGS) != 0 ||
		!(stored->flags & ZM_BOUND_PRESENT) ||
		stored->check != check_of(column, stored->data, stored->len))
		zm_summary_damaged("A bound has a wrong length, flags or check value.");
	return (ZmBound){stored->data, stored->len, stored->flags,
					 stored->pad_bits};
}

/*
 * Moves a bound out to another, if that lies beyond; says whether it changed.
 *
 * Values can be equal and look different, as 1.0 and 1.00 do.  A fixed
 * preference among those makes the summary independent of the order in which
 * they came, and the flag tells min() and max() to find out which came last.
 */
bool
zm_bound_extend(const ZmColumn *column, ZmBound *bound, const ZmBound *other,
				ZmSide side)
{
	int order = zm_bound_compare(column, other, side, bound, side);
	uint8 tied = (bound->flags | other->flags) & ZM_BOUND_TIED;
	uint8 old_flags = bound->flags;

	if (order != 0)
	{
		if ((order < 0) != (side == ZM_LOWER))
			return false;
		*bound = *other;
		return true;
	}

	order = (other->flags & ~ZM_BOUND_TIED) - (bound->flags & ~ZM_BOUND_TIED);
	if (order == 0)
		order = other->len - bound->len;
	if (order == 0)
		order = memcmp(other->data, bound->data, other->len);
	if (order < 0)
		*bound = *other;
	bound->flags |= order != 0 ? ZM_BOUND_TIED : tied;
	return order < 0 || bound->flags != old_flags;
}

/* Moves one side of the pair out to a capped bound, if that lies beyond. */
void
zm_pair_extend(const ZmColumn *column, char *pair, ZmSide side,
			   const ZmBound *bound)
{
	int width = stored_width(column->bound_capacity);
	StoredBound *stored = (StoredBound *) (pair + side * width);
	ZmBound result = stored->flags ? zm_pair_get(column, pair, side) : *bound;

	Assert(bound->len <= column->bound_capacity);
	Assert(bound->flags & ZM_BOUND_PRESENT);
	if (stored->flags != 0 && !zm_bound_extend(column, &result, bound, side))
		return;

	memmove(stored->data, result.data, result.len);
	memset(stored->data + result.len, 0,
		   width - offsetof(StoredBound, data) - result.len);
	stored->len = (uint16) result.len;
	stored->flags = result.flags;
	stored->pad_bits = result.pad_bits;
	stored->check = check_of(column, stored->data, result.len);
}

/* Extends a pair to cover another, whose bounds are given the extra flags. */
void
zm_pair_merge(const ZmColumn *column, char *pair, const char *other,
			  uint8 extra_flags)
{
	if (zm_pair_is_empty(other))
		return;
	for (ZmSide side = ZM_LOWER; side <= ZM_UPPER; side++)
	{
		ZmBound bound = zm_pair_get(column, other, side);

		bound.flags |= extra_flags;
		zm_pair_extend(column, pair, side, &bound);
	}
}

/* Is everything that a stands for below, or at most, everything in b? */
static bool
precedes(const ZmColumn *column, const ZmBound *a, const ZmBound *b,
		 bool or_equal)
{
	int order = zm_bound_compare(column, a, ZM_UPPER, b, ZM_LOWER);

	return order < 0 || (order == 0 && or_equal);
}

/* Does the range take in all that lies up to this bound of an entry? */
static bool
reaches(const ZmColumn *column, const ZmValueRange *range, ZmSide side,
		const ZmBound *bound)
{
	const ZmBound *end = &range->end[side];

	if (end->flags & ZM_BOUND_UNKNOWN)
		return true;

	/* The upper end of a prefix takes in every string that starts with it. */
	if (side == ZM_UPPER && (end->flags & ZM_BOUND_CUT) &&
		column->order == ZM_ORDER_BYTES && !range->excludes[side])
		return zm_bound_compare(column, bound, ZM_UPPER, end, ZM_UPPER) <= 0;
	return side == ZM_LOWER
			   ? precedes(column, end, bound, !range->excludes[side])
			   : precedes(column, bound, end, !range->excludes[side]);
}

/* Is the pair wholly to this side of the range? */
static bool
lies_beyond(const ZmColumn *column, const char *pair, const ZmValueRange *range,
			ZmSide side)
{
	ZmBound nearest = zm_pair_get(column, pair, !side);
	const ZmBound *end = &range->end[side];

	return side == ZM_LOWER
			   ? precedes(column, &nearest, end, range->excludes[side])
			   : precedes(column, end, &nearest, range->excludes[side]);
}

/*
 * Is a pair, which is not empty, wholly to this side of all the test's ranges?
 */
bool
zm_pair_lies_beyond(const char *pair, const ZmTest *test, ZmSide side)
{
	return lies_beyond(test->column, pair,
					   &test->values[side == ZM_LOWER ? 0 : test->nranges - 1],
					   side);
}

/* Is neither bound of b less than that of a? */
bool
zm_pairs_ascend(const ZmColumn *column, const char *a, const char *b)
{
	for (ZmSide side = ZM_LOWER; side <= ZM_UPPER; side++)
	{
		ZmBound first = zm_pair_get(column, a, side);
		ZmBound second = zm_pair_get(column, b, side);

		if (zm_bound_compare(column, &first, side, &second, side) > 0)
			return false;
	}
	return true;
}

/*
 * Do none, some or all of the values within a pair pass the test?
 *
 * *below carries over from one call to the next, and says whether the last
 * pair lay below all the ranges.  If so this one probably does too, which one
 * comparison can show.
 */
ZmVerdict
zm_pair_judge(const char *pair, const ZmTest *test, bool *below)
{
	const ZmColumn *column = test->column;
	const ZmValueRange *range;
	ZmBound lower;
	ZmBound upper;
	int low = 0;
	int high = test->nranges;

	if (zm_pair_is_empty(pair))
		return ZM_NONE;
	if (*below && zm_pair_lies_beyond(pair, test, ZM_LOWER))
		return ZM_NONE;
	*below = false;

	/*
	 * Cut ends need not be in order among themselves, but the search passes
	 * only ranges that do lie below the entry, and so all before them do.
	 */
	while (low < high)
	{
		int middle = low + (high - low) / 2;

		if (lies_beyond(column, pair, &test->values[middle], ZM_UPPER))
			low = middle + 1;
		else
			high = middle;
	}
	if (low == test->nranges)
		return ZM_NONE;

	range = &test->values[low];
	if (lies_beyond(column, pair, range, ZM_LOWER))
	{
		*below = low == 0;
		return ZM_NONE;
	}
	lower = zm_pair_get(column, pair, ZM_LOWER);
	upper = zm_pair_get(column, pair, ZM_UPPER);
	if (reaches(column, range, ZM_LOWER, &lower) &&
		reaches(column, range, ZM_UPPER, &upper))
		return ZM_ALL;
	return ZM_SOME;
}

/* Appends "min" and "max" to a JSON object, and says which are not exact. */
void
zm_pair_print(const ZmColumn *column, const char *pair, StringInfo json)
{
	static const char *const names[] = {"min", "max"};
	static const char *const remarks[] = {"min_is", "max_is"};

	if (zm_pair_is_empty(pair))
		return;
	for (ZmSide side = ZM_LOWER; side <= ZM_UPPER; side++)
	{
		ZmBound bound = zm_pair_get(column, pair, side);

		if (bound.flags & ZM_BOUND_UNKNOWN)
		{
			zm_print_member(json, remarks[side], "unknown");
			continue;
		}
		zm_print_member(json, names[side],
						zm_type_output(column->type.oid,
									   zm_bound_to_datum(column, &bound)));
		if (!zm_bound_is_exact(&bound))
			zm_print_member(json, remarks[side],
							(bound.flags & ZM_BOUND_LOOSE) ? "loose" : "cut");
	}
}
