/*
 * ranges.c
 *	  Tests as sets of ranges: their union, intersection and complement.
 *
 * Every comparison of one column becomes a sorted list of disjoint ranges, which
 * a row or an entry is then looked up in by bisection.  "x IN (7, 3)" is [3, 3]
 * and [7, 7]; "x NOT IN (7, 3)" is the three ranges around those.  Each
 * operation here takes one pass over its operands.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "condition/condition.h"

#define ST_SORT sort_ranges
#define ST_ELEMENT_TYPE ZmKeyRange
#define ST_COMPARE(a, b) \
	((int) zm_key_less((b)->first, (a)->first) - \
	 (int) zm_key_less((a)->first, (b)->first))
#define ST_CHECK_FOR_INTERRUPTS
#define ST_SCOPE static
#define ST_DEFINE
#include "lib/sort_template.h"

#define allocate_ranges(type, count) \
	((type *) MemoryContextAllocHuge(CurrentMemoryContext, \
									 sizeof(type) * (count)))

/* A condition with no ranges and no children.  The column may be NULL. */
ZmCond *
zm_cond_make(ZmCondType type, const ZmColumn *column)
{
	ZmCond *cond = palloc0(sizeof(ZmCond));

	cond->type = type;
	cond->test.column = column;
	return cond;
}

/* A condition that only one of the column's kinds understands. */
ZmCond *
zm_cond_own(const ZmColumn *column, ZmOwnTest test)
{
	ZmCond *cond = zm_cond_make(ZM_COND_OWN, column);

	cond->own = test;
	return cond;
}

/* Does a range that starts at "first" overlap or continue the one before? */
static bool
adjoins(const ZmKeyRange *before, ZmKey first)
{
	return !zm_key_less(before->last, first) ||
		   (before->last.low == PG_UINT64_MAX && first.low == 0 &&
			before->last.high + 1 == first.high);
}

/* Tests for a key in any of these ranges, which are taken over. */
ZmCond *
zm_cond_keys(const ZmColumn *column, ZmKeyRange *ranges, int nranges)
{
	ZmCond *cond;
	int kept = 0;

	if (nranges == 0)
		return zm_cond_make(ZM_COND_FALSE, NULL);

	/* Ranges that are in order already cost this one pass. */
	sort_ranges(ranges, nranges);
	for (int i = 1; i < nranges; i++)
	{
		if (!adjoins(&ranges[kept], ranges[i].first))
			ranges[++kept] = ranges[i];
		else if (zm_key_less(ranges[kept].last, ranges[i].last))
			ranges[kept].last = ranges[i].last;
	}

	cond = zm_cond_make(ZM_COND_TEST, column);
	cond->test.keys = ranges;
	cond->test.nranges = kept + 1;
	zm_test_prepare(&cond->test);
	return cond;
}

/*
 * Tests for a value in any of these ranges, which are sorted and disjoint.
 * "equality" says that each is a single value.
 */
ZmCond *
zm_cond_values(const ZmColumn *column, ZmValueRange *ranges, int nranges,
			   bool equality)
{
	ZmCond *cond;

	if (nranges == 0)
		return zm_cond_make(ZM_COND_FALSE, NULL);

	cond = zm_cond_make(ZM_COND_TEST, column);
	cond->test.values = ranges;
	cond->test.nranges = nranges;
	cond->test.equality = equality;
	zm_test_prepare(&cond->test);
	return cond;
}

/* Compares the values at two ends of ranges, excluded or not. */
int
zm_range_ends_compare(const ZmColumn *column, const ZmValueRange *a,
					  ZmSide a_side, const ZmValueRange *b, ZmSide b_side)
{
	/* The bound of a list may be cut, so lists compare by their values. */
	if (column->string != ZM_STRING_NONE ||
		((a->end[a_side].flags | b->end[b_side].flags) & ZM_BOUND_UNKNOWN))
		return zm_bound_compare(column, &a->end[a_side], a_side,
								&b->end[b_side], b_side);
	return DatumGetInt32(FunctionCall2Coll(column->type.compare,
										   column->collation, a->value[a_side],
										   b->value[b_side]));
}

/* Does a reach further than b on this side? */
static bool
reaches_further(const ZmColumn *column, const ZmValueRange *a,
				const ZmValueRange *b, ZmSide side)
{
	int order = zm_range_ends_compare(column, a, side, b, side);

	if (order == 0)
		return b->excludes[side] && !a->excludes[side];
	return (order < 0) == (side == ZM_LOWER);
}

static void
copy_end(ZmValueRange *to, ZmSide to_side, const ZmValueRange *from,
		 ZmSide from_side)
{
	to->end[to_side] = from->end[from_side];
	to->value[to_side] = from->value[from_side];
	to->excludes[to_side] = from->excludes[from_side];
}

static ZmCond *
unite_keys(const ZmTest *a, const ZmTest *b)
{
	ZmKeyRange *ranges = allocate_ranges(ZmKeyRange, a->nranges + b->nranges);

	for (int i = 0, j = 0; i < a->nranges || j < b->nranges;)
	{
		ZmKeyRange *next = &ranges[i + j];

		if (j == b->nranges ||
			(i < a->nranges && zm_key_less(a->keys[i].first, b->keys[j].first)))
			*next = a->keys[i++];
		else
			*next = b->keys[j++];
	}
	return zm_cond_keys(a->column, ranges, a->nranges + b->nranges);
}

/* Is there a value between the end of one range and the start of the next? */
static bool
leaves_gap(const ZmColumn *column, const ZmValueRange *before,
		   const ZmValueRange *next)
{
	int order = zm_range_ends_compare(column, before, ZM_UPPER, next, ZM_LOWER);

	return order < 0 || (order == 0 && before->excludes[ZM_UPPER] &&
						 next->excludes[ZM_LOWER]);
}

static ZmCond *
unite_values(const ZmTest *a, const ZmTest *b)
{
	const ZmColumn *column = a->column;
	ZmValueRange *ranges =
		allocate_ranges(ZmValueRange, a->nranges + b->nranges);
	int count = 0;

	for (int i = 0, j = 0; i < a->nranges || j < b->nranges;)
	{
		bool from_a =
			j == b->nranges ||
			(i < a->nranges &&
			 reaches_further(column, &a->values[i], &b->values[j], ZM_LOWER));
		const ZmValueRange *next = from_a ? &a->values[i++] : &b->values[j++];

		CHECK_FOR_INTERRUPTS();
		if (count == 0 || leaves_gap(column, &ranges[count - 1], next))
			ranges[count++] = *next;
		else if (reaches_further(column, next, &ranges[count - 1], ZM_UPPER))
			copy_end(&ranges[count - 1], ZM_UPPER, next, ZM_UPPER);
	}
	return zm_cond_values(column, ranges, count, a->equality && b->equality);
}

/* Tests for a value that passes either of two tests of one column. */
ZmCond *
zm_test_union(const ZmTest *a, const ZmTest *b)
{
	Assert(a->column == b->column);
	return a->keys != NULL ? unite_keys(a, b) : unite_values(a, b);
}

static ZmCond *
intersect_keys(const ZmTest *a, const ZmTest *b)
{
	ZmKeyRange *ranges = allocate_ranges(ZmKeyRange, a->nranges + b->nranges);
	int count = 0;

	for (int i = 0, j = 0; i < a->nranges && j < b->nranges;)
	{
		ZmKeyRange both = a->keys[i];

		if (zm_key_less(both.first, b->keys[j].first))
			both.first = b->keys[j].first;
		if (zm_key_less(b->keys[j].last, both.last))
			both.last = b->keys[j++].last;
		else
			i++;
		if (!zm_key_less(both.last, both.first))
			ranges[count++] = both;
	}
	return zm_cond_keys(a->column, ranges, count);
}

static ZmCond *
intersect_values(const ZmTest *a, const ZmTest *b)
{
	const ZmColumn *column = a->column;
	ZmValueRange *ranges =
		allocate_ranges(ZmValueRange, a->nranges + b->nranges);
	int count = 0;

	for (int i = 0, j = 0; i < a->nranges && j < b->nranges;)
	{
		ZmValueRange both = a->values[i];
		int order;

		CHECK_FOR_INTERRUPTS();
		if (reaches_further(column, &both, &b->values[j], ZM_LOWER))
			copy_end(&both, ZM_LOWER, &b->values[j], ZM_LOWER);
		if (reaches_further(column, &both, &b->values[j], ZM_UPPER))
			copy_end(&both, ZM_UPPER, &b->values[j++], ZM_UPPER);
		else
			i++;

		order = zm_range_ends_compare(column, &both, ZM_LOWER, &both, ZM_UPPER);
		if (order < 0 || (order == 0 && !both.excludes[ZM_LOWER] &&
						  !both.excludes[ZM_UPPER]))
			ranges[count++] = both;
	}
	return zm_cond_values(column, ranges, count, a->equality || b->equality);
}

/* Tests for a value that passes both of two tests of one column. */
ZmCond *
zm_test_intersection(const ZmTest *a, const ZmTest *b)
{
	Assert(a->column == b->column);
	return a->keys != NULL ? intersect_keys(a, b) : intersect_values(a, b);
}

static ZmCond *
complement_keys(const ZmTest *test)
{
	ZmKeyRange *ranges = allocate_ranges(ZmKeyRange, test->nranges + 1);
	ZmKey last = test->keys[test->nranges - 1].last;
	ZmKey next = ZM_KEY_MIN;
	int count = 0;

	for (int i = 0; i < test->nranges; i++)
	{
		if (zm_key_less(next, test->keys[i].first))
			ranges[count++] =
				(ZmKeyRange){next, zm_key_before(test->keys[i].first)};
		next = zm_key_after(test->keys[i].last);
	}
	if (zm_key_less(last, next))
		ranges[count++] = (ZmKeyRange){next, ZM_KEY_MAX};
	return zm_cond_keys(test->column, ranges, count);
}

static ZmCond *
complement_values(const ZmTest *test)
{
	ZmValueRange *ranges = allocate_ranges(ZmValueRange, test->nranges + 1);

	for (int i = 0; i <= test->nranges; i++)
	{
		ranges[i] = (ZmValueRange){.end = {zm_unknown_bound, zm_unknown_bound}};
		if (i > 0)
			copy_end(&ranges[i], ZM_LOWER, &test->values[i - 1], ZM_UPPER);
		if (i < test->nranges)
			copy_end(&ranges[i], ZM_UPPER, &test->values[i], ZM_LOWER);
		ranges[i].excludes[ZM_LOWER] = i > 0;
		ranges[i].excludes[ZM_UPPER] = i < test->nranges;
	}
	return zm_cond_values(test->column, ranges, test->nranges + 1, false);
}

/*
 * Tests for a value, other than NULL, that fails the test.  Ranges of values
 * must include both their ends, and neither may be cut or absent.
 */
ZmCond *
zm_test_complement(const ZmTest *test)
{
	return test->keys != NULL ? complement_keys(test) : complement_values(test);
}

/* Is it a "<>" test?  UUIDs that start alike count as one value here. */
bool
zm_test_is_inequality(const ZmTest *test)
{
	const ZmKeyRange *keys = test->keys;
	const ZmValueRange *values = test->values;

	if (test->nranges != 2)
		return false;
	if (keys != NULL)
		return keys[0].first.high == 0 && keys[1].last.high == PG_UINT64_MAX &&
			   keys[1].first.high - keys[0].last.high <= 2;
	return (values[0].end[ZM_LOWER].flags & ZM_BOUND_UNKNOWN) &&
		   (values[1].end[ZM_UPPER].flags & ZM_BOUND_UNKNOWN) &&
		   zm_range_ends_compare(test->column, &values[0], ZM_UPPER, &values[1],
								 ZM_LOWER) == 0;
}
