/*
 * range_extents.c
 *	  The kind that tells where ranges and multiranges lie.
 *
 * A multirange's extent runs from its first bound to its last.  Empty values are a family
 * of their own.
 *
 * If the subtype has a one-word key, a bound's key is exact: that word, and then a low word
 * that puts "5)" before "[5" and "5]", and those before "(5".  For other subtypes, such as
 * numeric, it is rough: the start of the value's normalized key.  Bounds with one rough key can be in
 * either order.  An infinite bound has the least or the greatest key, which no other has.
 */
#include "postgres.h"

#include "access/transam.h"
#include "access/tupmacs.h"
#include "catalog/pg_type.h"
#include "utils/fmgroids.h"
#include "utils/multirangetypes.h"

#include "kinds/containment/extents.h"
#include "types/normkey.h"

#define FILLED 0
#define EMPTY 1

/* The low word of an exact key.  This is on-disk format. */
#define JUST_BELOW 1
#define AT_VALUE 2
#define JUST_ABOVE 3

static inline bool
has_exact_keys(const ZmColumn *column)
{
	return column->subtype.key != ZM_KEY_NONE &&
		   column->subtype.key != ZM_KEY_UUID;
}

static inline ZmKey
exact_key(ZmKeyType type, uint64 high, ZmSide side, bool inclusive)
{
	if (zm_key_is_float(type) && high == ZM_KEY_MINUS_ZERO)
		high = ZM_KEY_PLUS_ZERO;
	return (ZmKey){high, inclusive			? AT_VALUE
						 : side == ZM_LOWER ? JUST_ABOVE
											: JUST_BELOW};
}

static ZmKey
rough_key(const ZmColumn *column, Datum value)
{
	ZmColumn bounds = zm_column_of_subtype(column);
	ZmNormKey normkey = {0};
	ZmKey key;

	value = zm_column_detoast(&bounds, value);
	if (bounds.type.compare->fn_oid == F_NETWORK_CMP)
		key = zm_network_sort_key(value);
	else
	{
		zm_normkey_add_value(&normkey, &bounds, value);
		key = zm_key_load(ZM_KEY_UUID, (const char *) normkey.bytes + 1);
	}
	/* Leave the extreme low words to infinite bounds. */
	key.low = Max(Min(key.low, PG_UINT64_MAX - 1), 1);
	return key;
}

static ZmKey
key_of_bound(const ZmColumn *column, const RangeBound *bound)
{
	ZmKeyType type = column->subtype.key;

	if (bound->infinite)
		return bound->lower ? ZM_KEY_MIN : ZM_KEY_MAX;
	if (!has_exact_keys(column))
		return rough_key(column, bound->val);
	return exact_key(type, zm_key_of_datum(type, bound->val).high,
					 bound->lower ? ZM_LOWER : ZM_UPPER, bound->inclusive);
}

/* Of a range, a multirange or one element, by its polymorphic type. */
static ZmExtent
extent_by_type(const ZmColumn *column, Oid type, Datum value)
{
	RangeBound lower = {.val = value, .inclusive = true, .lower = true};
	RangeBound upper = {.val = value, .inclusive = true};
	RangeBound inner;
	bool is_empty = false;

	if (type == ANYRANGEOID)
		range_deserialize(column->range_type, DatumGetRangeTypeP(value), &lower,
						  &upper, &is_empty);
	else if (type == ANYMULTIRANGEOID)
	{
		const MultirangeType *ranges = DatumGetMultirangeTypeP(value);

		if (MultirangeIsEmpty(ranges))
			return (ZmExtent){EMPTY};
		multirange_get_bounds(column->range_type, ranges, 0, &lower, &inner);
		multirange_get_bounds(column->range_type, ranges,
							  ranges->rangeCount - 1, &inner, &upper);
	}
	if (is_empty)
		return (ZmExtent){EMPTY};
	return (ZmExtent){
		FILLED, {{key_of_bound(column, &lower), key_of_bound(column, &upper)}}};
}

static ZmExtent
range_extent(const ZmColumn *column, Datum value)
{
	return extent_by_type(column, column->input_type, value);
}

/* Is it a column of ranges whose bounds have keys, in an order that cannot change? */
static bool
suits(const ZmColumn *column)
{
	ZmColumn bounds;

	if (column->range_type == NULL || column->order == ZM_ORDER_UNSTABLE)
		return false;
	bounds = zm_column_of_subtype(column);
	return zm_normkey_traits(&bounds).ordered;
}

static bool
ranges_choose(const ZmColumn *column, const ZmChoice *choice, uint16 *params)
{
	return !choice->is_crowded &&
		   (zm_class_overlaps_by(column, F_RANGE_OVERLAPS) ||
			zm_class_overlaps_by(column, F_MULTIRANGE_OVERLAPS_MULTIRANGE)) &&
		   suits(column);
}

static int
ranges_width(const ZmField *field)
{
	return suits(field->column) ? zm_extents_width(field) : -1;
}

static bool
ranges_take_operator(const ZmColumn *column, int strategy, Oid type)
{
	if (type == ANYELEMENTOID)
		return strategy == ZM_CONTAINS;
	return (type == ANYRANGEOID || type == ANYMULTIRANGEOID) &&
		   strategy <= ZM_IS_ADJACENT;
}

static bool
is_infinite(ZmKey key)
{
	return key.low == 0 || key.low == PG_UINT64_MAX;
}

/* Puts an end at a bound or to one side of it; if "strictly", not at it. */
static void
limit(const ZmColumn *column, ZmRegion *region, ZmSide end, ZmSide side,
	  ZmKey key, bool strictly)
{
	ZmKey beyond = side == ZM_LOWER ? zm_key_after(key) : zm_key_before(key);

	/* Strict tests compare unlike ends, and no upper end is as low as -infinity. */
	if (is_infinite(key))
		zm_region_limit(region, 0, end, side, key, key);
	else if (has_exact_keys(column))
		zm_region_limit(region, 0, end, side, strictly ? beyond : key,
						strictly ? beyond : key);
	else
		zm_region_limit(region, 0, end, side, key, beyond);
}

/* The values whose given end touches the argument's other end. */
static void
add_adjacent(const ZmColumn *column, List **regions, ZmSide end, ZmKey key)
{
	ZmRegion *region = zm_add_region(regions, FILLED);

	region->is_never_sure = true;
	limit(column, region, end, end, key, true);

	/* With a canonical function of its own, a type may have [1,2] touch [3,4]. */
	if (column->range_type->rng_canonical_finfo.fn_oid >= FirstGenbkiObjectId)
		return;
	if (has_exact_keys(column))
		key.low = end == ZM_LOWER ? JUST_ABOVE : JUST_BELOW;
	zm_region_limit(region, 0, end, !end, key, key);
}

/*
 * The values that overlap the argument.  Gaps in either can keep them apart though their
 * extents meet.  But if the argument has none, a value that starts in it does overlap.
 */
static void
add_overlapping(const ZmColumn *column, List **regions, const ZmKey *ends,
				bool argument_has_gaps)
{
	ZmRegion *region = zm_add_region(regions, FILLED);

	region->is_never_sure =
		argument_has_gaps || column->input_type == ANYMULTIRANGEOID;
	limit(column, region, ZM_LOWER, ZM_UPPER, ends[ZM_UPPER], false);
	limit(column, region, ZM_UPPER, ZM_LOWER, ends[ZM_LOWER], false);
	if (argument_has_gaps || !region->is_never_sure)
		return;

	region = zm_add_region(regions, FILLED);
	for (ZmSide side = ZM_LOWER; side <= ZM_UPPER; side++)
		limit(column, region, ZM_LOWER, side, ends[side], false);
}

/* Adds the regions of the values that are not empty, for an argument that is not. */
static void
add_filled(const ZmColumn *column, List **regions, const ZmOwnTest *test,
		   const ZmKey *ends)
{
	bool argument_has_gaps =
		test->type == ANYMULTIRANGEOID &&
		DatumGetMultirangeTypeP(test->argument)->rangeCount > 1;
	ZmRegion *region;

	if (test->strategy == ZM_OVERLAPS)
	{
		add_overlapping(column, regions, ends, argument_has_gaps);
		return;
	}
	if (test->strategy == ZM_IS_ADJACENT)
	{
		add_adjacent(column, regions, ZM_LOWER, ends[ZM_UPPER]);
		add_adjacent(column, regions, ZM_UPPER, ends[ZM_LOWER]);
		return;
	}

	region = zm_add_region(regions, FILLED);
	switch (test->strategy)
	{
		case ZM_CONTAINS:
			region->is_never_sure = column->input_type == ANYMULTIRANGEOID;
			limit(column, region, ZM_LOWER, ZM_UPPER, ends[ZM_LOWER], false);
			limit(column, region, ZM_UPPER, ZM_LOWER, ends[ZM_UPPER], false);
			break;
		case ZM_IS_WITHIN:
			region->is_never_sure = argument_has_gaps;
			limit(column, region, ZM_LOWER, ZM_LOWER, ends[ZM_LOWER], false);
			limit(column, region, ZM_UPPER, ZM_UPPER, ends[ZM_UPPER], false);
			break;
		case ZM_IS_LEFT:
			limit(column, region, ZM_UPPER, ZM_UPPER, ends[ZM_LOWER], true);
			break;
		case ZM_IS_RIGHT:
			limit(column, region, ZM_LOWER, ZM_LOWER, ends[ZM_UPPER], true);
			break;
		case ZM_IS_NOT_RIGHT:
			limit(column, region, ZM_UPPER, ZM_UPPER, ends[ZM_UPPER], false);
			break;
		case ZM_IS_NOT_LEFT:
			limit(column, region, ZM_LOWER, ZM_LOWER, ends[ZM_LOWER], false);
			break;
		default:
			elog(ERROR, "unrecognized strategy number: %d", test->strategy);
	}
}

/* Every value contains an empty one, which passes no other test. */
static void *
ranges_prepare(const ZmColumn *column, const ZmOwnTest *test)
{
	ZmExtent argument = extent_by_type(column, test->type, test->argument);
	bool contains_empty =
		test->strategy == ZM_CONTAINS && argument.family == EMPTY;
	List *regions = NIL;

	if (argument.family == FILLED)
		add_filled(column, &regions, test, argument.ends[0]);
	else if (contains_empty)
		zm_add_region(&regions, FILLED);
	if (contains_empty || test->strategy == ZM_IS_WITHIN)
		zm_add_region(&regions, EMPTY);
	return regions;
}

/* A stored range is its type's OID, its finite bounds, and a byte of flags. */
static bool
ranges_sift(const ZmColumn *column, const ZmOwnTest *test, const char *data,
			int len)
{
	const ZmType *type = &column->subtype;
	int upper = (int) (sizeof(Oid) + att_align_nominal(type->len, type->align));
	ZmExtent extent = {FILLED};
	char flags;

	if (column->input_type != ANYRANGEOID || !has_exact_keys(column) ||
		len != upper + type->len + 1)
		return true;
	flags = data[len - 1];
	extent.ends[0][ZM_LOWER] =
		exact_key(type->key, zm_key_load_high(type->key, data + sizeof(Oid)),
				  ZM_LOWER, flags & RANGE_LB_INC);
	extent.ends[0][ZM_UPPER] =
		exact_key(type->key, zm_key_load_high(type->key, data + upper),
				  ZM_UPPER, flags & RANGE_UB_INC);
	return zm_extent_may_pass(test, &extent, 1);
}

static const char *
bound_text(const ZmType *type, ZmKey key)
{
	return is_infinite(key)
			   ? ""
			   : zm_type_output(type->oid, zm_key_to_datum(type->key, key));
}

static char *
describe_ranges(const ZmColumn *column, const ZmExtent *extent)
{
	const ZmKey *ends = extent->ends[0];

	if (extent->family == EMPTY)
		return "empty";
	if (!has_exact_keys(column))
		return NULL;
	return psprintf("%c%s,%s%c", ends[ZM_LOWER].low == AT_VALUE ? '[' : '(',
					bound_text(&column->subtype, ends[ZM_LOWER]),
					bound_text(&column->subtype, ends[ZM_UPPER]),
					ends[ZM_UPPER].low == AT_VALUE ? ']' : ')');
}

const ZmExtentKind zm_ranges_kind = {
	.kind = {.id = ZM_KIND_RANGES,
			 .name = "extents",
			 ZM_EXTENT_MEMBERS,
			 .choose = ranges_choose,
			 .width = ranges_width,
			 .takes_operator = ranges_take_operator,
			 .prepare_own = ranges_prepare,
			 .sift = ranges_sift},
	.families = {[FILLED] = {1, 2}, [EMPTY] = {0, 1}},
	.extent_of = range_extent,
	.describe = describe_ranges,
};
