/*
 * bound.c
 *	  Makes, caps and compares bounds.
 *
 * Whatever form a value comes in, and whoever summarizes it, it becomes a
 * stored bound by zm_bound_of_value() and then zm_bound_cap().
 */
#include "postgres.h"

#include "mb/pg_wchar.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/numeric.h"
#include "utils/varlena.h"

#include "collation/cut.h"
#include "compat.h"
#include "types/bound.h"
#include "types/list.h"

/* numeric packs two decimal digits into a byte. */
#define NUMERIC_DIGITS_PER_BYTE 2
#define NUMERIC_MAX_WHOLE_DIGITS 131072

const ZmBound zm_unknown_bound = {.data = "",
								  .flags = ZM_BOUND_PRESENT | ZM_BOUND_UNKNOWN};

/*
 * The bound of a value that has been through zm_column_detoast().  It points
 * into the value or into space.  Only a list is capped here already.
 */
ZmBound
zm_bound_of_value(const ZmColumn *column, Datum value, ZmBoundSpace *space)
{
	if (column->string != ZM_STRING_NONE)
		return zm_bound_of_string(column->string, value);
	if (column->order == ZM_ORDER_LIST)
		return zm_list_encode(column, value, space);
	return zm_bytes_of(&column->type, value, space->data);
}

/* The most bytes that a capped bound takes. */
int
zm_bound_capacity(const ZmColumn *column, int bound_bytes)
{
	if (column->order == ZM_ORDER_LIST)
		return zm_list_capacity(column, bound_bytes);
	if (column->type.len > 0)
		return Min(column->type.len, bound_bytes);
	return bound_bytes;
}

/*
 * Rounds a numeric outwards to as many leading digits as fit.  Scientific
 * notation gives those digits and their weight without any arithmetic that
 * could overflow.
 */
static ZmBound
round_numeric(const ZmColumn *column, ZmBound bound, ZmSide side,
			  ZmBoundSpace *space)
{
	Datum value = zm_bytes_to_datum(&column->type, bound.data, bound.len);
	char *scientific = numeric_out_sci(DatumGetNumeric(value), 0);
	int weight = pg_strtoint32(strchr(scientific, 'e') + 1);

	/* Rounding away from zero can add a digit. */
	if (weight >= NUMERIC_MAX_WHOLE_DIGITS - 1)
		return zm_unknown_bound;

	for (int digits = column->bound_bytes * NUMERIC_DIGITS_PER_BYTE; digits > 0;
		 digits -= 2 * NUMERIC_DIGITS_PER_BYTE)
	{
		int scale = Min(digits - weight - 1, NUMERIC_MAX_RESULT_SCALE);
		Datum step = DirectFunctionCall3(
			numeric_in,
			CStringGetDatum(
				psprintf("%s1e%d", side == ZM_LOWER ? "-" : "", -scale)),
			ObjectIdGetDatum(InvalidOid), Int32GetDatum(-1));
		Datum limit = DirectFunctionCall2(
			numeric_add, step,
			DirectFunctionCall2(numeric_trunc, value, Int32GetDatum(scale)));
		ZmBound rounded = zm_bytes_of(&column->type, limit, NULL);

		if (rounded.len <= column->bound_bytes)
		{
			rounded.data = memcpy(space->data, rounded.data, rounded.len);
			rounded.flags |= ZM_BOUND_LOOSE;
			return rounded;
		}
	}
	return zm_unknown_bound;
}

/* A bound that fits the column's cap, and is valid on the given side. */
ZmBound
zm_bound_cap(const ZmColumn *column, ZmBound bound, ZmSide side,
			 ZmBoundSpace *space)
{
	Assert(column->bound_bytes >= ZM_MIN_BOUND_BYTES);
	if (column->order == ZM_ORDER_LIST || bound.len <= column->bound_bytes)
		return bound;

	if (column->order == ZM_ORDER_BYTES)
	{
		bound.len = column->bound_bytes;
		bound.pad_bits = 0;
		bound.flags |= ZM_BOUND_CUT;
		return bound;
	}
	if (column->order == ZM_ORDER_COLLATED)
	{
		bound.len = zm_collation_cut(column->versions->collation, bound.data,
									 bound.len, column->bound_bytes,
									 side == ZM_UPPER, space->data);
		bound.data = space->data;
		bound.flags |= ZM_BOUND_LOOSE;
		return bound.len >= 0 ? bound : zm_unknown_bound;
	}
	if (column->type.compare->fn_oid == F_NUMERIC_CMP)
		return round_numeric(column, bound, side, space);
	return zm_unknown_bound;
}

/*
 * Orders bounds that have the same elements, and as many of them.  A cut bound
 * stands for longer values, so it comes last.  Of two bit strings, the one
 * with more padding is shorter, and comes first.
 */
static int
tie_rank(const ZmBound *bound, ZmSide side)
{
	if (bound->flags & ZM_BOUND_CUT)
		return side == ZM_LOWER ? 2 : 3;
	if (bound->flags & ZM_BOUND_SHAPED)
		return side == ZM_LOWER ? -1 : 1;
	return -2 * bound->pad_bits;
}

/* An unknown bound lies beyond every value on its side. */
static int
unknown_rank(const ZmBound *bound, ZmSide side)
{
	if (!(bound->flags & ZM_BOUND_UNKNOWN))
		return 0;
	return side == ZM_LOWER ? -1 : 1;
}

/* Compares the given end of what a stands for with the given end of b. */
int
zm_bound_compare(const ZmColumn *column, const ZmBound *a, ZmSide a_side,
				 const ZmBound *b, ZmSide b_side)
{
	int longer = a->len - b->len;
	int result;

	if (unlikely((a->flags | b->flags) & ZM_BOUND_UNKNOWN))
		return unknown_rank(a, a_side) - unknown_rank(b, b_side);

	switch (column->order)
	{
		case ZM_ORDER_BYTES:
			result = memcmp(a->data, b->data, Min(a->len, b->len));
			break;
		case ZM_ORDER_LIST:
			result = zm_list_compare(column, a, b, &longer);
			break;
		case ZM_ORDER_COLLATED:
			return varstr_cmp(a->data, a->len, b->data, b->len,
							  column->collation);
		default:
			return zm_bytes_compare(&column->type, column->collation, a->data,
									a->len, b->data, b->len);
	}

	if (result != 0)
		return result;
	if (longer < 0)
		return (a->flags & ZM_BOUND_CUT) && a_side == ZM_UPPER ? 1 : -1;
	if (longer > 0)
		return (b->flags & ZM_BOUND_CUT) && b_side == ZM_UPPER ? -1 : 1;
	return tie_rank(a, a_side) - tie_rank(b, b_side);
}

static Datum
bits_to_datum(const ZmBound *bound)
{
	Size size = VARHDRSZ + VARBITHDRSZ + bound->len;
	VarBit *bits = palloc(size);

	SET_VARSIZE(bits, size);
	VARBITLEN(bits) = Max(bound->len * BITS_PER_BYTE - bound->pad_bits, 0);
	memcpy(VARBITS(bits), bound->data, bound->len);
	return PointerGetDatum(bits);
}

/*
 * The value of a known bound; of a cut one, the prefix that it holds, in whole
 * characters.  A char(n) comes back without its padding.
 */
Datum
zm_bound_to_datum(const ZmColumn *column, const ZmBound *bound)
{
	int len = bound->len;

	Assert(!(bound->flags & ZM_BOUND_UNKNOWN));
	switch (column->string)
	{
		case ZM_STRING_NONE:
		case ZM_STRING_BYTEA:
			break;
		case ZM_STRING_BITS:
			return bits_to_datum(bound);
		case ZM_STRING_TEXT:
		case ZM_STRING_BPCHAR:
		case ZM_STRING_NAME:
			len = pg_encoding_verifymbstr(GetDatabaseEncoding(), bound->data,
										  len);
			break;
	}

	if (column->order == ZM_ORDER_LIST)
		return zm_list_to_datum(column, bound);
	if (column->string == ZM_STRING_NAME)
		return PointerGetDatum(memcpy(palloc0(NAMEDATALEN), bound->data,
									  Min(len, NAMEDATALEN - 1)));
	return zm_bytes_to_datum(&column->type, bound->data, len);
}
