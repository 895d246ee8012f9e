/*
 * bound.h
 *	  Bounds for the types that have no key: a value's bytes, up to a cap.
 *
 * Entries have a fixed width, and values such as strings do not.  A bound
 * keeps as much of a value as fits, with flags that say what was lost.
 *
 * A whole bound stands for one point in the column's order.  A cut or shaped
 * one stands for a range, and a ZmSide says which end of it is meant.  With
 * a cap of 8 bytes, "strawberry" is cut to "strawber".  As a lower bound that
 * lies just above "strawber" itself, and as an upper bound just above every
 * string that starts so.
 */
#ifndef ZM_BOUND_H
#define ZM_BOUND_H

#include "lib/stringinfo.h"
#include "utils/builtins.h"
#include "utils/varbit.h"

#include "compat.h"
#include "types/damage.h"
#include "types/value_bytes.h"

typedef enum ZmSide
{
	ZM_LOWER,
	ZM_UPPER,
} ZmSide;

/* Is the bound a whole value, rather than a part of one or a mere limit? */
static inline bool
zm_bound_is_exact(const ZmBound *bound)
{
	return (bound->flags & ~ZM_BOUND_TIED) == ZM_BOUND_PRESENT;
}

/*
 * Returns the bytes by which a detoasted string is compared, without copying.
 */
static pg_attribute_always_inline ZmBound
zm_bound_of_string(ZmStringType type, Datum value)
{
	char *pointer = DatumGetPointer(value);
	ZmBound bound = {.flags = ZM_BOUND_PRESENT};

	if (type == ZM_STRING_NAME)
	{
		bound.data = pointer;
		bound.len = (int) strnlen(pointer, NAMEDATALEN - 1);
	}
	else if (type == ZM_STRING_BITS)
	{
		bound.data = (const char *) VARBITS((VarBit *) pointer);
		bound.len = (int) VARBITBYTES((VarBit *) pointer);
		bound.pad_bits = (uint8) VARBITPAD((VarBit *) pointer);
	}
	else
	{
		bound.data = VARDATA_ANY(pointer);
		bound.len = (int) VARSIZE_ANY_EXHDR(pointer);
		if (type == ZM_STRING_BPCHAR)
			bound.len = bpchartruelen(VARDATA_ANY(pointer), bound.len);
	}
	return bound;
}

extern const ZmBound zm_unknown_bound;
extern ZmBound zm_bound_of_value(const ZmColumn *column, Datum value,
								 ZmBoundSpace *space);
extern ZmBound zm_bound_cap(const ZmColumn *column, ZmBound bound, ZmSide side,
							ZmBoundSpace *space);
extern int zm_bound_capacity(const ZmColumn *column, int bound_bytes);
extern int zm_bound_compare(const ZmColumn *column, const ZmBound *a,
							ZmSide a_side, const ZmBound *b, ZmSide b_side);
extern Datum zm_bound_to_datum(const ZmColumn *column, const ZmBound *bound);

#endif /* ZM_BOUND_H */
