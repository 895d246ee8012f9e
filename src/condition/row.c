/*
 * row.c
 *	  Tests a visible row against a condition.
 *
 * A clause that the condition expresses exactly is not given to the executor,
 * so this must agree with the clause's own operator.  A value is looked up in
 * a test's ranges by binary search.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "condition/condition.h"

/* Comparing bytes with so many strings is quicker than a binary search by a collation. */
#define FEW_STRINGS 16

/* Is it a test for equality with some strings, which only the same bytes pass? */
bool
zm_test_is_of_bytes(const ZmTest *test)
{
	const ZmColumn *column = test->column;

	return test->equality && column->string != ZM_STRING_NONE &&
		   column->string != ZM_STRING_BITS &&
		   (column->order != ZM_ORDER_COLLATED ||
			column->versions->collation->deterministic);
}

static bool
strings_contain(const ZmTest *test, Datum value)
{
	ZmBound string = zm_bound_of_string(test->column->string, value);

	for (int i = 0; i < test->nranges; i++)
	{
		const ZmBound *listed = &test->values[i].end[ZM_LOWER];

		if (listed->len == string.len &&
			memcmp(listed->data, string.data, string.len) == 0)
			return true;
	}
	return false;
}

/* Compares a detoasted value with one end of a range, which must have it. */
static int
compare_with_end(const ZmColumn *column, Datum value, const ZmValueRange *range,
				 ZmSide side)
{
	ZmBound string;

	if (column->string == ZM_STRING_NONE)
		return DatumGetInt32(FunctionCall2Coll(column->type.compare,
											   column->collation, value,
											   range->value[side]));

	string = zm_bound_of_string(column->string, value);
	return zm_bound_compare(column, &string, side, &range->end[side], side);
}

/* Is the value outside the range, on the given side? */
static bool
lies_beyond(const ZmColumn *column, Datum value, const ZmValueRange *range,
			ZmSide side)
{
	int order;

	if (range->end[side].flags & ZM_BOUND_UNKNOWN)
		return false;
	order = compare_with_end(column, value, range, side);
	if (order == 0)
		return range->excludes[side];
	return (order < 0) == (side == ZM_LOWER);
}

static bool
ranges_contain(const ZmTest *test, Datum value)
{
	const ZmColumn *column = test->column;
	int low = 0;
	int high = test->nranges;

	for (int step = 0; low < high; step++)
	{
		/* Neighboring rows tend to fall between the same two ranges, so those are tried first. */
		int guess = test->last_place - step;
		int middle = step < 2 && guess >= low && guess < high
						 ? guess
						 : low + (high - low) / 2;
		const ZmValueRange *range = &test->values[middle];
		int order;

		if (test->equality)
			order = compare_with_end(column, value, range, ZM_LOWER);
		else
			order = lies_beyond(column, value, range, ZM_UPPER) ? 1 : -1;

		if (order == 0)
			return true;
		if (order < 0)
			high = middle;
		else
			low = middle + 1;
	}

	unconstify(ZmTest *, test)->last_place = low;

	/* That is the first range that the value does not lie above. */
	return !test->equality && low < test->nranges &&
		   !lies_beyond(column, value, &test->values[low], ZM_LOWER);
}

/* Does a value that is not NULL pass the test?  It keeps no detoasted copy, since a batch has many rows. */
bool
zm_test_admits(const ZmTest *test, Datum value)
{
	Datum whole;
	bool passes;

	if (test->keys != NULL)
		return zm_key_ranges_contain(
			test->keys, test->nranges,
			zm_key_of_datum(test->column->type.key, value));
	whole = zm_column_detoast(test->column, value);
	passes = test->nranges <= FEW_STRINGS && zm_test_is_of_bytes(test)
				 ? strings_contain(test, whole)
				 : ranges_contain(test, whole);
	if (whole != value)
		pfree(DatumGetPointer(whole));
	return passes;
}

/*
 * Can the heap row in the slot meet the condition?  The answer is exact unless
 * the condition has ZM_COND_MAYBE or tests an expression, which we leave to the
 * query's own clauses: a partial index's expression may fail on other rows.
 */
bool
zm_cond_admits(const ZmCond *cond, TupleTableSlot *slot)
{
	const ZmColumn *column = cond->test.column;
	ListCell *cell;
	Datum value;
	bool isnull;

	switch (cond->type)
	{
		case ZM_COND_FALSE:
			return false;
		case ZM_COND_TRUE:
		case ZM_COND_MAYBE:
		case ZM_COND_LOCATED:
		case ZM_COND_OWN:
		case ZM_COND_STEPWISE:
			return true;
		case ZM_COND_AND:
		case ZM_COND_OR:
			check_stack_depth();
			foreach(cell, cond->children)
			{
				if (zm_cond_admits(lfirst(cell), slot) ==
					(cond->type == ZM_COND_OR))
					return cond->type == ZM_COND_OR;
			}
			return cond->type == ZM_COND_AND;
		case ZM_COND_IS_NULL:
		case ZM_COND_NOT_NULL:
		case ZM_COND_TEST:
			break;
	}

	if (column->heap_attno == InvalidAttrNumber)
		return true;
	value = slot_getattr(slot, column->heap_attno, &isnull);
	if (cond->type != ZM_COND_TEST)
		return isnull == (cond->type == ZM_COND_IS_NULL);
	return !isnull && zm_test_admits(&cond->test, value);
}
