/*
 * limit.c
 *	  Turns a limit into a value of the column's type that no row lies beyond.
 *
 * A cut bound is not such a value: "strawber" is less than the "strawberry"
 * that it was cut from.  As an upper limit it is therefore given as
 * "strawbes".
 */
#include "postgres.h"

#include "utils/array.h"
#include "utils/fmgrprotos.h"

#include "types/limit.h"

/* Compares the given end of what a stands for with the given end of b. */
int
zm_limit_compare(const ZmColumn *column, const ZmLimit *a, ZmSide a_side,
				 const ZmLimit *b, ZmSide b_side)
{
	if (column->order == ZM_ORDER_KEY &&
		!((a->bound.flags | b->bound.flags) & ZM_BOUND_UNKNOWN))
		return zm_key_compare(column->type.key, a->key, b->key);
	return zm_bound_compare(column, &a->bound, a_side, &b->bound, b_side);
}

/*
 * Changes a prefix to a string that is above all that start with it.  Returns
 * false if it finds none.
 */
static bool
increment_prefix(const ZmColumn *column, ZmBound *bound)
{
	bool is_text =
		column->string != ZM_STRING_BYTEA && column->string != ZM_STRING_BITS;
	uint8 *copy = memcpy(palloc(bound->len), bound->data, bound->len);

	for (; bound->len > 0; bound->len--)
	{
		uint8 *last = &copy[bound->len - 1];

		/* Keep to printable ASCII, which is whole in every encoding. */
		if (is_text ? *last >= ' ' && *last < '~' : *last < PG_UINT8_MAX)
		{
			(*last)++;
			bound->data = (const char *) copy;
			return true;
		}
	}
	return false;
}

/*
 * Changes the elements of a cut or shaped list to an array beyond all that it
 * stands for.  {1,2,3} becomes {1,2} below, and {1,2,NULL} above, as a NULL
 * sorts after every value.  Returns false if all the elements are NULL
 * already.
 */
static bool
step_outside_list(const ZmColumn *column, ZmSide side, Datum *value)
{
	const ZmType *type = &column->element;
	int lower_bound = 1;
	Datum *items;
	bool *nulls;
	int count;

	deconstruct_array(DatumGetArrayTypeP(*value), type->oid, type->len,
					  type->byval, type->align, &items, &nulls, &count);
	if (side == ZM_LOWER)
		count = Max(count - 1, 0);
	else
	{
		while (count > 0 && nulls[count - 1])
			count--;
		if (count == 0)
			return false;
		nulls[count - 1] = true;
	}
	*value = PointerGetDatum(
		construct_md_array(items, nulls, 1, &count, &lower_bound, type->oid,
						   type->len, type->byval, type->align));
	return true;
}

/*
 * Gives a value that no row lies beyond on this side, which for an exact limit
 * is its own.  Returns false if there is none to give.
 */
bool
zm_limit_to_datum(const ZmColumn *column, const ZmLimit *limit, ZmSide side,
				  Datum *value)
{
	ZmBound bound = limit->bound;
	bool is_inside = (bound.flags & ZM_BOUND_SHAPED) ||
					 ((bound.flags & ZM_BOUND_CUT) && side == ZM_UPPER);

	if (bound.flags & ZM_BOUND_UNKNOWN)
		return false;
	if (column->order == ZM_ORDER_KEY)
	{
		*value = zm_key_to_datum(column->type.key, limit->key);
		return true;
	}

	if (is_inside && column->order == ZM_ORDER_BYTES &&
		!increment_prefix(column, &bound))
		return false;
	*value = zm_bound_to_datum(column, &bound);
	return !is_inside || column->order != ZM_ORDER_LIST ||
		   step_outside_list(column, side, value);
}

/* The value of a limit that zm_limit_is_value() accepts, just as a row has it. */
Datum
zm_limit_answer(const ZmColumn *column, const ZmLimit *limit, ZmSide side)
{
	Datum value = 0;

	(void) zm_limit_to_datum(column, limit, side, &value);
	if (column->padded_typmod == 0)
		return value;
	return DirectFunctionCall3(bpchar, value,
							   Int32GetDatum(column->padded_typmod),
							   BoolGetDatum(true));
}
