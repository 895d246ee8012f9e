/*
 * normkey_shape.c
 *	  Finds where a column ends in a normalized key, without knowing its value.
 *
 * This reads what normkey.c writes.  We have that write one value as a sample, and take from it
 * the marker of a value, a fixed width, and the bytes that end a string.
 */
#include "postgres.h"

#include "utils/fmgroids.h"
#include "utils/numeric.h"
#include "utils/timestamp.h"

#include "types/normkey_shape.h"

/* A numeric's weight, each of its digits, and the end of a string take so many bytes. */
#define PAIR 2

/* The shape of a key column.  It is unknown for lossy keys, and for any encoding that is not listed here. */
ZmShape
zm_shape_of(const ZmColumn *column)
{
	static const Interval zeros = {0};
	ZmNormKeyTraits traits = zm_normkey_traits(column);
	ZmShape shape = {ZM_SHAPE_FIXED};

	if (!traits.exists || traits.lossy)
		shape.type = ZM_SHAPE_UNKNOWN;
	else if (column->order == ZM_ORDER_KEY)
		zm_normkey_add_key(&shape.sample, column, (ZmKey){0});
	else if (column->string != ZM_STRING_NONE)
	{
		shape.type = ZM_SHAPE_STRING;
		zm_normkey_add_string(&shape.sample, column, &(ZmBound){0});
	}
	else
	{
		switch (column->type.compare->fn_oid)
		{
			case F_NUMERIC_CMP:
				shape.type = ZM_SHAPE_NUMERIC;
				zm_normkey_add_value(&shape.sample, column,
									 NumericGetDatum(int64_to_numeric(0)));
				break;
			case F_INTERVAL_CMP:
			case F_TIMETZ_CMP:
				zm_normkey_add_value(&shape.sample, column,
									 PointerGetDatum(&zeros));
				break;
			case F_ENUM_CMP:
				zm_normkey_add_value(&shape.sample, column, (Datum) 0);
				break;
			default:
				shape.type = ZM_SHAPE_UNKNOWN;
		}
	}
	return shape;
}

/* Within a string, the byte that ends it never comes twice in a row. */
static int
string_end(uint8 ending, const uint8 *key, int len, int at)
{
	while (at + 1 < len && (key[at] != ending || key[at + 1] != ending))
		at++;
	return at + PAIR;
}

/*
 * Only the two classes beside zero's have a weight and digits.  No digit starts with a byte of
 * all zeros or all ones, and one of those ends them.
 */
static int
numeric_end(uint8 zero_class, const uint8 *key, int len, int at)
{
	if (at == len || abs(key[at] - zero_class) != 1)
		return at + 1;
	at += 1 + PAIR;
	while (at < len && key[at] != 0 && key[at] != PG_UINT8_MAX)
		at += PAIR;
	return at + 1;
}

/*
 * Returns the end of the column that starts at key[start].  That is beyond "len" if the bytes stop
 * short of it.  They need not be those of any value, but all keys that share them end the column there.
 */
int
zm_column_end(const ZmShape *shape, const uint8 *key, int len, int start)
{
	const ZmNormKey *sample = &shape->sample;

	Assert(shape->type != ZM_SHAPE_UNKNOWN);
	if (start >= len || key[start] != sample->bytes[0])
		return start + 1;
	if (shape->type == ZM_SHAPE_STRING)
		return string_end(sample->bytes[1], key, len, start + 1);
	if (shape->type == ZM_SHAPE_NUMERIC)
		return numeric_end(sample->bytes[1], key, len, start + 1);
	return start + sample->len;
}
