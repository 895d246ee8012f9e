/*
 * comparison.c
 *	  Turns a comparison of a column with values into ranges.
 *
 * Every comparison becomes the set of values that pass it: "x < 5" is the
 * range up to 4, "x <> 5" is two ranges, and "x IN (7, 1, 7)" is the points 1
 * and 7.  After that, nothing needs to know the operator or the argument's
 * type.
 *
 * An operator that is no comparison is handed to the kind that understands it.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "lib/qunique.h"
#include "miscadmin.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rangetypes.h"

#include "compat.h"
#include "condition/condition.h"
#include "types/normkey.h"

static bool
is_integer_type(Oid type)
{
	return type == INT2OID || type == INT4OID || type == INT8OID;
}

/* How to read a value of this type in the column's key space, if at all. */
static ZmKeyType
key_type_for(const ZmColumn *column, Oid type)
{
	if (type == column->input_type)
		return column->type.key;
	if (is_integer_type(column->input_type) && is_integer_type(type))
		return type == INT2OID	 ? ZM_KEY_INT16
			   : type == INT4OID ? ZM_KEY_INT32
								 : ZM_KEY_INT64;
	if (zm_key_is_float(column->type.key) &&
		(type == FLOAT4OID || type == FLOAT8OID))
		return type == FLOAT4OID ? ZM_KEY_FLOAT4 : ZM_KEY_FLOAT8;
	return ZM_KEY_NONE;
}

static bool
crosses_datetime_types(const ZmColumn *column, Oid type)
{
	return column->order == ZM_ORDER_KEY && type != column->input_type &&
		   zm_is_datetime_type(column->input_type) && zm_is_datetime_type(type);
}

/*
 * Can we compare the column with this type, the right-hand type of one of its
 * family's operators?
 */
bool
zm_comparison_supported(const ZmColumn *column, Oid type)
{
	if (column->order == ZM_ORDER_UNSTABLE || column->order == ZM_ORDER_NONE)
		return false;
	if (column->order == ZM_ORDER_COLLATED)
	{
		const ZmCollation *collation = column->versions->collation;

		if (!collation->transitive ||
			(collation->intransitive_classes != 0 && !collation->deterministic))
			return false;
	}
	if (column->order == ZM_ORDER_KEY)
		return key_type_for(column, type) != ZM_KEY_NONE ||
			   crosses_datetime_types(column, type);
	return type == column->input_type ||
		   (zm_string_type_of(type) != ZM_STRING_NONE &&
			(column->string == ZM_STRING_TEXT ||
			 column->string == ZM_STRING_NAME));
}

/* Failing that, can the locator at least find the rows by the value's hash? */
bool
zm_comparison_is_hashed(const ZmColumn *column, StrategyNumber strategy,
						Oid type)
{
	return zm_is_hashed(column) && strategy == BTEqualStrategyNumber &&
		   type == column->input_type;
}

/*
 * Will the condition admit just the rows that the operator does, whatever the
 * value?  Local times do not map to instants in order.
 */
bool
zm_comparison_is_exact(const ZmColumn *column, Oid type)
{
	return column->order != ZM_ORDER_UNSTABLE &&
		   zm_erratic_classes(column) == 0 &&
		   !(crosses_datetime_types(column, type) && type == TIMESTAMPTZOID);
}

static bool
takes_lesser(StrategyNumber strategy)
{
	return strategy < BTEqualStrategyNumber ||
		   strategy == ZM_NOT_EQUAL_STRATEGY;
}

static bool
takes_equal(StrategyNumber strategy)
{
	return strategy >= BTLessEqualStrategyNumber &&
		   strategy <= BTGreaterEqualStrategyNumber;
}

static bool
takes_greater(StrategyNumber strategy)
{
	return strategy > BTEqualStrategyNumber;
}

/*
 * The condition "column <strategy> value", given the keys that equal the
 * value.  If none does, "equals" is the empty range that starts at the first
 * greater key.
 */
ZmCond *
zm_cond_key_compare(const ZmColumn *column, StrategyNumber strategy,
					ZmKeyRange equals)
{
	ZmKeyRange *ranges = palloc(2 * sizeof(ZmKeyRange));
	ZmKey before = zm_key_before(equals.first);
	ZmKey after = zm_key_after(equals.last);
	int count = 0;

	Assert(column->order == ZM_ORDER_KEY);
	Assert(strategy >= BTLessStrategyNumber &&
		   strategy <= ZM_NOT_EQUAL_STRATEGY);
	if (takes_lesser(strategy) && zm_key_less(before, equals.first))
		ranges[count++] = (ZmKeyRange){ZM_KEY_MIN, before};
	if (takes_equal(strategy) && !zm_key_less(equals.last, equals.first))
		ranges[count++] = equals;
	if (takes_greater(strategy) && zm_key_less(equals.last, after))
		ranges[count++] = (ZmKeyRange){after, ZM_KEY_MAX};
	return zm_cond_keys(column, ranges, count);
}

/* The range of just this value, which must outlive it. */
static ZmValueRange
point_range(const ZmColumn *column, Oid type, Datum value)
{
	ZmValueRange range = {0};
	ZmBound bound;

	if (type != column->input_type)
	{
		if (type == TEXTOID)
			value = PointerGetDatum(PG_DETOAST_DATUM_PACKED(value));
		bound = zm_bound_of_string(zm_string_type_of(type), value);
	}
	else
	{
		ZmBoundSpace space;

		value = zm_column_detoast(column, value);
		bound = zm_bound_of_value(column, value, &space);
		if (bound.data == space.data)
			bound.data = memcpy(palloc(bound.len), space.data, bound.len);
	}
	range.end[ZM_LOWER] = range.end[ZM_UPPER] = bound;
	range.value[ZM_LOWER] = range.value[ZM_UPPER] = value;
	return range;
}

/*
 * Makes a test of ranges.  If an end has a character that the collation orders
 * inconsistently, it admits every value instead, for the executor to test.
 */
static ZmCond *
value_test(const ZmColumn *column, ZmValueRange *ranges, int nranges,
		   bool equality)
{
	for (int i = 0; zm_erratic_classes(column) != 0 && i < 2 * nranges; i++)
	{
		const ZmBound *end = &ranges[i / 2].end[i % 2];
		ZmCharacters characters;

		zm_characters_of(end->data, end->len, &characters);
		if (characters.classes & zm_erratic_classes(column))
			return zm_cond_between(NULL,
								   zm_cond_make(ZM_COND_NOT_NULL, column));
	}
	return zm_cond_values(column, ranges, nranges, equality);
}

static ZmCond *
value_compare(const ZmColumn *column, StrategyNumber strategy,
			  ZmValueRange point)
{
	ZmValueRange *ranges = palloc(2 * sizeof(ZmValueRange));
	int count = 0;

	if (strategy == BTEqualStrategyNumber)
		ranges[count++] = point;
	for (ZmSide side = ZM_LOWER; side <= ZM_UPPER; side++)
	{
		if (side == ZM_LOWER ? takes_lesser(strategy) : takes_greater(strategy))
		{
			ranges[count] = point;
			ranges[count].end[side] = zm_unknown_bound;
			ranges[count++].excludes[!side] = !takes_equal(strategy);
		}
	}
	return value_test(column, ranges, count, strategy == BTEqualStrategyNumber);
}

/*
 * For a comparison that we cannot make, with any one of some values.  They must outlive the
 * condition.  It admits every row that is not NULL, but the locator may know better.
 */
static ZmCond *
compare_by_hash(const ZmColumn *column, StrategyNumber strategy, Oid type,
				const Datum *values, int count)
{
	ZmCond *not_null = zm_cond_make(ZM_COND_NOT_NULL, column);
	ZmCond *cond;

	if (!zm_comparison_is_hashed(column, strategy, type))
		return zm_cond_between(NULL, not_null);
	cond = zm_cond_make(ZM_COND_LOCATED, column);
	cond->test.values = MemoryContextAllocHuge(CurrentMemoryContext,
											   sizeof(ZmValueRange) * count);
	cond->test.nranges = count;
	cond->test.equality = true;
	for (int i = 0; i < count; i++)
	{
		CHECK_FOR_INTERRUPTS();
		cond->test.values[i] = point_range(column, type, values[i]);
	}
	return zm_cond_and(not_null, cond);
}

/* Tells the locator where the values lie that pass a kind's own test. */
static void
add_own_ranges(ZmCond *cond)
{
	ZmTest *test = &cond->test;
	List *ends = cond->own.kind->own_ranges(&cond->own);

	test->nranges = list_length(ends) / 2;
	test->values = palloc0(sizeof(ZmValueRange) * test->nranges);
	for (int i = 0; i < list_length(ends); i++)
	{
		Datum value = PointerGetDatum(list_nth(ends, i));

		test->values[i / 2].value[i % 2] = value;
		test->values[i / 2].end[i % 2] =
			point_range(test->column, test->column->input_type, value).end[0];
	}
}

/* For an operator that is no comparison.  The value must outlive the condition. */
static ZmCond *
ask_own_kind(const ZmColumn *column, StrategyNumber strategy, Oid type,
			 Datum value)
{
	ZmOwnTest test = {zm_kind_for_operator(column, strategy, type), strategy,
					  type, value};
	ZmCond *cond;

	if (test.kind == NULL)
		return zm_cond_make(ZM_COND_MAYBE, NULL);

	/* The kind will look at it while a page is locked. */
	if (get_typlen(type) == -1)
		test.argument = PointerGetDatum(PG_DETOAST_DATUM(value));
	if (test.kind->prepare_own != NULL)
		test.prepared = test.kind->prepare_own(column, &test);
	cond = zm_cond_own(column, test);
	if (test.kind->own_ranges != NULL && column->is_located &&
		zm_normkey_traits(column).ordered)
		add_own_ranges(cond);
	return cond;
}

/* The condition "column <strategy> value", for a value that is not NULL. */
ZmCond *
zm_cond_compare(const ZmColumn *column, StrategyNumber strategy, Oid type,
				Datum value)
{
	ZmKeyType key_type;

	if (strategy >= ZM_FIRST_OWN_STRATEGY)
		return ask_own_kind(column, strategy, type, value);
	if (!zm_comparison_supported(column, type))
		return compare_by_hash(column, strategy, type, &value, 1);
	if (column->order != ZM_ORDER_KEY)
		return value_compare(column, strategy,
							 point_range(column, type, value));
	if (crosses_datetime_types(column, type))
		return zm_cond_compare_datetime(column, strategy, type, value);

	key_type = key_type_for(column, type);
	return zm_cond_key_compare(
		column, strategy,
		zm_key_equals(key_type, zm_key_of_datum(key_type, value)));
}

/*
 * The condition that the column equals a value that the limit can stand for.
 * It can judge entries, but cannot test rows.
 */
ZmCond *
zm_cond_at_limit(const ZmColumn *column, const ZmLimit *limit)
{
	ZmValueRange *range;

	if (limit->bound.flags & ZM_BOUND_UNKNOWN)
		return zm_cond_make(ZM_COND_NOT_NULL, column);
	if (column->order == ZM_ORDER_KEY)
		return zm_cond_key_compare(column, BTEqualStrategyNumber,
								   zm_key_equals(column->type.key, limit->key));

	range = palloc0(sizeof(ZmValueRange));
	range->end[ZM_LOWER] = range->end[ZM_UPPER] = limit->bound;
	return value_test(column, range, 1, false);
}

/*
 * A condition like a search, by an operator that is no comparison, for one of the values under
 * a leaf entry.  NULL if none of the column's kinds can make one.
 */
ZmCond *
zm_cond_typical(const ZmColumn *column, const char *entry)
{
	for (int i = 0; i < column->nfields; i++)
	{
		const ZmField *field = &column->leaf_fields[i];
		ZmOwnTest test;

		if (field->kind->typical_test != NULL &&
			field->kind->typical_test(field, entry + field->offset, &test))
			return zm_cond_own(column, test);
	}
	return NULL;
}

static int
compare_points(const void *a, const void *b, void *column)
{
	return zm_range_ends_compare(column, a, ZM_LOWER, b, ZM_LOWER);
}

/* Tests for a value from the least of these to the greatest, in one pass. */
static ZmCond *
within_extremes(const ZmColumn *column, Oid type, const Datum *values,
				int count)
{
	ZmValueRange *range = palloc(sizeof(ZmValueRange));

	*range = point_range(column, type, values[0]);
	for (int i = 1; i < count; i++)
	{
		ZmValueRange point = point_range(column, type, values[i]);
		ZmSide side = ZM_UPPER;

		CHECK_FOR_INTERRUPTS();
		if (zm_range_ends_compare(column, &point, side, range, side) <= 0)
		{
			side = ZM_LOWER;
			if (zm_range_ends_compare(column, &point, side, range, side) >= 0)
				continue;
		}
		range->end[side] = point.end[side];
		range->value[side] = point.value[side];
	}
	return value_test(column, range, 1, false);
}

static ZmCond *
equals_any_value(const ZmColumn *column, Oid type, const Datum *values,
				 int count)
{
	ZmValueRange *ranges = MemoryContextAllocHuge(CurrentMemoryContext,
												  sizeof(ZmValueRange) * count);
	void *arg = unconstify(ZmColumn *, column);

	for (int i = 0; i < count; i++)
	{
		CHECK_FOR_INTERRUPTS();
		ranges[i] = point_range(column, type, values[i]);
	}
	qsort_interruptible(ranges, count, sizeof(ZmValueRange), compare_points,
						arg);
	count = (int) qunique_arg(ranges, count, sizeof(ZmValueRange),
							  compare_points, arg);
	return value_test(column, ranges, count, true);
}

static ZmCond *
equals_any_key(const ZmColumn *column, ZmKeyType type, const Datum *values,
			   int count)
{
	ZmKeyRange *ranges = MemoryContextAllocHuge(CurrentMemoryContext,
												sizeof(ZmKeyRange) * count);

	for (int i = 0; i < count; i++)
		ranges[i] = zm_key_equals(type, zm_key_of_datum(type, values[i]));
	return zm_cond_keys(column, ranges, count);
}

/*
 * Joins a comparison with each value by OR if "any", and otherwise by AND.
 * Going by halves keeps the folding of many ranges from being quadratic.
 */
static ZmCond *
compare_each(const ZmColumn *column, StrategyNumber strategy, Oid type,
			 const Datum *values, int count, bool any)
{
	ZmCond *left;
	ZmCond *right;

	Assert(count > 0);
	CHECK_FOR_INTERRUPTS();
	if (count == 1)
		return zm_cond_compare(column, strategy, type, values[0]);
	left = compare_each(column, strategy, type, values, count / 2, any);
	right = compare_each(column, strategy, type, values + count / 2,
						 count - count / 2, any);
	return zm_cond_join_halves(any ? ZM_COND_OR : ZM_COND_AND, left, right);
}

/* The condition "column IN (values)", or NOT IN, by sorting them once. */
static ZmCond *
compare_with_set(const ZmColumn *column, Oid type, const Datum *values,
				 int count, bool is_in, bool roughly)
{
	ZmCond *cond;

	roughly &=
		column->order != ZM_ORDER_KEY && count > ZM_LONGEST_ESTIMATED_LIST;
	if (column->order == ZM_ORDER_KEY)
		cond =
			equals_any_key(column, key_type_for(column, type), values, count);
	else if (roughly)
		cond = within_extremes(column, type, values, count);
	else
		cond = equals_any_value(column, type, values, count);

	/* A condition that is in doubt about every row is its own complement. */
	if (!is_in && cond->type == ZM_COND_TEST)
		cond = zm_test_complement(&cond->test);
	if (!roughly)
		return cond;
	return is_in ? zm_cond_between(NULL, cond)
				 : zm_cond_or(cond, zm_cond_make(ZM_COND_MAYBE, NULL));
}

/*
 * The condition "column <strategy> ANY (array)", or ALL, in n log n.  "roughly"
 * lets it admit too much where sorting a long list would take long.
 */
ZmCond *
zm_cond_compare_array(const ZmColumn *column, StrategyNumber strategy, Oid type,
					  Datum array, bool any, bool roughly)
{
	ArrayType *flat = DatumGetArrayTypeP(array);
	Datum *values;
	bool *nulls;
	int nitems;
	int count = 0;
	int16 len;
	bool byval;
	char align;

	get_typlenbyvalalign(ARR_ELEMTYPE(flat), &len, &byval, &align);
	deconstruct_array(flat, ARR_ELEMTYPE(flat), len, byval, align, &values,
					  &nulls, &nitems);
	for (int i = 0; i < nitems; i++)
	{
		if (!nulls[i])
			values[count++] = values[i];
	}

	if (any ? count == 0 : count < nitems)
		return zm_cond_make(ZM_COND_FALSE, NULL);
	if (count == 0)
		return zm_cond_make(ZM_COND_TRUE, NULL);

	if (strategy >= ZM_FIRST_OWN_STRATEGY)
		return compare_each(column, strategy, type, values, count, any);
	if (!zm_comparison_supported(column, type))
		return compare_by_hash(column, strategy, type, values, count);
	if (crosses_datetime_types(column, type))
		return zm_cond_compare_datetimes(column, strategy, type, values, count,
										 any);
	if (strategy == (any ? BTEqualStrategyNumber : ZM_NOT_EQUAL_STRATEGY))
		return compare_with_set(column, type, values, count, any, roughly);
	return compare_each(column, strategy, type, values, count, any);
}

/* Admits the values in a range of this type's values, which must be in the column's order. */
ZmCond *
zm_cond_within(const ZmColumn *column, Oid type, Datum range)
{
	const RangeType *value = DatumGetRangeTypeP(range);
	ZmCond *cond = zm_cond_make(ZM_COND_NOT_NULL, column);
	RangeBound lower;
	RangeBound upper;
	bool is_empty;

	range_deserialize(
		lookup_type_cache(RangeTypeGetOid(value), TYPECACHE_RANGE_INFO), value,
		&lower, &upper, &is_empty);
	if (is_empty)
		return zm_cond_make(ZM_COND_FALSE, NULL);
	if (!lower.infinite)
		cond = zm_cond_compare(column,
							   lower.inclusive ? BTGreaterEqualStrategyNumber
											   : BTGreaterStrategyNumber,
							   type, lower.val);
	if (!upper.infinite)
	{
		ZmCond *below = zm_cond_compare(
			column,
			upper.inclusive ? BTLessEqualStrategyNumber : BTLessStrategyNumber,
			type, upper.val);

		cond = lower.infinite ? below : zm_cond_and(cond, below);
	}
	return cond;
}

/* Does the rest of a LIKE pattern match any string? */
static bool
matches_all(const char *next, const char *end)
{
	const char *start = next;

	while (next < end && *next == '%')
		next++;
	return next == end && next > start;
}

/*
 * Admits the strings that start with the pattern, or with what a LIKE pattern
 * has before its first wildcard.  Equal strings of the column must have equal bytes.
 */
ZmCond *
zm_cond_prefix(const ZmColumn *column, Datum pattern, bool is_like)
{
	text *source = DatumGetTextPP(pattern);
	const char *next = VARDATA_ANY(source);
	const char *end = next + VARSIZE_ANY_EXHDR(source);
	char *prefix = palloc(end - next);
	ZmValueRange *range = palloc0(sizeof(ZmValueRange));
	int len = 0;
	bool is_enough; /* every string with the prefix matches */
	ZmCond *cond;

	/* No server encoding has an ASCII byte inside a longer character. */
	for (; next < end; next++)
	{
		if (is_like && (*next == '%' || *next == '_'))
			break;
		if (is_like && *next == '\\' && ++next == end)
			break;
		prefix[len++] = *next;
	}

	is_enough = !is_like || matches_all(next, end);

	if (len == 0 && !is_enough)
		return zm_cond_between(NULL, zm_cond_make(ZM_COND_NOT_NULL, column));

	/* LIKE sees the padding of a char(n), and our bounds do not. */
	if (column->string == ZM_STRING_BPCHAR && bpchartruelen(prefix, len) < len)
	{
		len = bpchartruelen(prefix, len);
		is_enough = false;
	}

	range->end[ZM_LOWER] = (ZmBound){prefix, len, ZM_BOUND_PRESENT, 0};
	range->end[ZM_UPPER] = range->end[ZM_LOWER];
	range->end[ZM_UPPER].flags |= ZM_BOUND_CUT;
	if (zm_bounds_prefixes(column))
	{
		cond = value_test(column, range, 1, false);
		return is_enough ? cond : zm_cond_between(NULL, cond);
	}

	/* In a language's order such strings do not lie together, so bounds cannot help. */
	cond = zm_cond_make(ZM_COND_LOCATED, column);
	cond->test.values = range;
	cond->test.nranges = 1;
	return cond;
}
