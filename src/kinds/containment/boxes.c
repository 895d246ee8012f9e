/*
 * boxes.c
 *	  The kind that tells where boxes and points lie.
 *
 * A point is a box of no size.  An end's key is that of its coordinate.  A value with a NaN
 * passes some tests and fails others, so it is in a family of its own, which is always read.
 *
 * The server compares coordinates with a tolerance, EPSILON, and rounds as it adds that.
 * We leave a margin on both sides of each limit, in which the executor decides.
 */
#include "postgres.h"

#include <float.h>

#include "catalog/pg_type.h"
#include "utils/float.h"
#include "utils/geo_decls.h"

#include "kinds/containment/extents.h"

#define PLACED 0
#define WITH_NAN 1

PG_FUNCTION_INFO_V1(zonemap_box_kind);

/* The coordinates of a box's ends, by axis and by ZmSide. */
typedef struct Corners
{
	float8 at[ZM_MAX_AXES][2];
} Corners;

/* That an end of the column's value must lie to one side of an end of the argument. */
typedef struct Rule
{
	ZmExtentStrategy strategy;
	int axes; /* a bit for each that it applies to */
	ZmSide end;
	ZmSide side; /* ZM_LOWER if the argument's end is a lower limit */
	ZmSide argument_end;
	bool strictly;
} Rule;

#define X 1
#define Y 2

static const Rule rules[] = {
	{ZM_OVERLAPS, X | Y, ZM_LOWER, ZM_UPPER, ZM_UPPER},
	{ZM_OVERLAPS, X | Y, ZM_UPPER, ZM_LOWER, ZM_LOWER},
	{ZM_CONTAINS, X | Y, ZM_LOWER, ZM_UPPER, ZM_LOWER},
	{ZM_CONTAINS, X | Y, ZM_UPPER, ZM_LOWER, ZM_UPPER},
	{ZM_IS_WITHIN, X | Y, ZM_LOWER, ZM_LOWER, ZM_LOWER},
	{ZM_IS_WITHIN, X | Y, ZM_UPPER, ZM_UPPER, ZM_UPPER},
	{ZM_IS_SAME, X | Y, ZM_LOWER, ZM_LOWER, ZM_LOWER},
	{ZM_IS_SAME, X | Y, ZM_LOWER, ZM_UPPER, ZM_LOWER},
	{ZM_IS_SAME, X | Y, ZM_UPPER, ZM_LOWER, ZM_UPPER},
	{ZM_IS_SAME, X | Y, ZM_UPPER, ZM_UPPER, ZM_UPPER},
	{ZM_IS_LEFT, X, ZM_UPPER, ZM_UPPER, ZM_LOWER, true},
	{ZM_IS_BELOW, Y, ZM_UPPER, ZM_UPPER, ZM_LOWER, true},
	{ZM_IS_RIGHT, X, ZM_LOWER, ZM_LOWER, ZM_UPPER, true},
	{ZM_IS_ABOVE, Y, ZM_LOWER, ZM_LOWER, ZM_UPPER, true},
	{ZM_IS_NOT_RIGHT, X, ZM_UPPER, ZM_UPPER, ZM_UPPER},
	{ZM_IS_NOT_ABOVE, Y, ZM_UPPER, ZM_UPPER, ZM_UPPER},
	{ZM_IS_NOT_LEFT, X, ZM_LOWER, ZM_LOWER, ZM_LOWER},
	{ZM_IS_NOT_BELOW, Y, ZM_LOWER, ZM_LOWER, ZM_LOWER},
};

static inline ZmKey
key_of(float8 coordinate)
{
	return (ZmKey){coordinate == 0 ? ZM_KEY_PLUS_ZERO
								   : zm_key_of_float(coordinate)};
}

/* Of a box or a point, which need not be aligned. */
static inline Corners
corners_of(Oid type, const void *data)
{
	BOX box;

	memcpy(&box.high, data, sizeof(Point));
	memcpy(&box.low,
		   (const char *) data + (type == BOXOID ? offsetof(BOX, low) : 0),
		   sizeof(Point));
	return (Corners){{{box.low.x, box.high.x}, {box.low.y, box.high.y}}};
}

/* Of a box around the circle, with room for the rounding of distances. */
static Corners
corners_around(const CIRCLE *circle)
{
	float8 center[] = {circle->center.x, circle->center.y};
	Corners corners;

	for (int axis = 0; axis < ZM_MAX_AXES; axis++)
	{
		float8 reach = circle->radius +
					   (fabs(center[axis]) + circle->radius) * 4 * DBL_EPSILON;
		bool bounded = isfinite(reach);

		corners.at[axis][ZM_LOWER] =
			bounded ? center[axis] - reach : -get_float8_infinity();
		corners.at[axis][ZM_UPPER] =
			bounded ? center[axis] + reach : get_float8_infinity();
	}
	return corners;
}

static inline ZmExtent
box_extent(const ZmColumn *column, Datum value)
{
	Corners corners = corners_of(column->input_type, DatumGetPointer(value));
	ZmExtent extent = {PLACED};

	for (int n = 0; n < 2 * ZM_MAX_AXES; n++)
	{
		if (isnan(corners.at[n / 2][n % 2]))
			extent.family = WITH_NAN;
		extent.ends[n / 2][n % 2] = key_of(corners.at[n / 2][n % 2]);
	}
	return extent;
}

static bool
is_box_or_point(Oid type)
{
	return type == BOXOID || type == POINTOID;
}

static bool
boxes_choose(const ZmColumn *column, const ZmChoice *choice, uint16 *params)
{
	return column != NULL && !(column->included && choice->is_crowded) &&
		   column->class_kind == &zm_boxes_kind.kind &&
		   is_box_or_point(column->input_type);
}

static int
boxes_width(const ZmField *field)
{
	return is_box_or_point(field->column->input_type) ? zm_extents_width(field)
													  : -1;
}

static bool
boxes_take_operator(const ZmColumn *column, int strategy, Oid type)
{
	if (type == CIRCLEOID)
		return strategy == ZM_IS_WITHIN && column->input_type == POINTOID;
	return is_box_or_point(type) && strategy <= ZM_IS_SAME &&
		   strategy != ZM_IS_ADJACENT;
}

/* A coordinate that is so far to one side of this one that the server tells them apart. */
static float8
clear_of(float8 coordinate, ZmSide side)
{
	float8 sign = side == ZM_LOWER ? -1 : 1;

	return nextafter(coordinate + sign * 2 * EPSILON,
					 sign * get_float8_infinity());
}

static void
apply(const Rule *rule, int axis, float8 limit, ZmRegion *region)
{
	float8 sure = rule->strictly ? clear_of(limit, !rule->side) : limit;

	/* Nothing compares with a NaN, and nothing lies strictly beyond an infinity. */
	if (isnan(limit))
	{
		ZmKey none = rule->side == ZM_LOWER ? ZM_KEY_MAX : ZM_KEY_MIN;

		zm_region_limit(region, axis, rule->end, rule->side, none, none);
		return;
	}
	region->is_never_sure |= rule->strictly && (isinf(limit) || isinf(sure));
	zm_region_limit(region, axis, rule->end, rule->side,
					key_of(clear_of(limit, rule->side)), key_of(sure));
}

static void *
boxes_prepare(const ZmColumn *column, const ZmOwnTest *test)
{
	bool is_circle = test->type == CIRCLEOID;
	Corners argument =
		is_circle ? corners_around(DatumGetCircleP(test->argument))
				  : corners_of(test->type, DatumGetPointer(test->argument));
	List *regions = NIL;
	ZmRegion *region = zm_add_region(&regions, PLACED);

	region->is_never_sure = is_circle;
	for (const Rule *rule = rules; rule < rules + lengthof(rules); rule++)
	{
		for (int axis = 0; axis < ZM_MAX_AXES; axis++)
		{
			if ((int) rule->strategy == test->strategy &&
				(rule->axes >> axis & 1))
				apply(rule, axis, argument.at[axis][rule->argument_end],
					  region);
		}
	}
	zm_add_region(&regions, WITH_NAN)->is_never_sure = true;
	return regions;
}

static bool
boxes_sift(const ZmColumn *column, const ZmOwnTest *test, const char *data,
		   int len)
{
	ZmExtent extent = box_extent(column, PointerGetDatum(data));

	return zm_extent_may_pass(test, &extent, ZM_MAX_AXES);
}

static char *
describe_boxes(const ZmColumn *column, const ZmExtent *extent)
{
	float8 at[2 * ZM_MAX_AXES];
	BOX box;

	if (extent->family == WITH_NAN)
		return "NaN";
	for (int n = 0; n < 2 * ZM_MAX_AXES; n++)
		at[n] = DatumGetFloat8(
			zm_key_to_datum(ZM_KEY_FLOAT8, extent->ends[n / 2][n % 2]));
	box = (BOX){.low = {at[0], at[2]}, .high = {at[1], at[3]}};
	return zm_type_output(BOXOID, BoxPGetDatum(&box));
}

const ZmExtentKind zm_boxes_kind = {
	.kind = {.id = ZM_KIND_BOXES,
			 .name = "extents",
			 ZM_EXTENT_MEMBERS,
			 .choose = boxes_choose,
			 .width = boxes_width,
			 .takes_operator = boxes_take_operator,
			 .prepare_own = boxes_prepare,
			 .sift = boxes_sift},
	.families = {[PLACED] = {2, 1}, [WITH_NAN] = {0, 1}},
	.extent_of = box_extent,
	.describe = describe_boxes,
};

/* Support function 4 of the classes for box and point, which have no order. */
Datum
zonemap_box_kind(PG_FUNCTION_ARGS)
{
	PG_RETURN_POINTER(&zm_boxes_kind.kind);
}
