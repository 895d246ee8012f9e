/*
 * sum.h
 *	  Adds values up in a sum of fixed width.
 *
 * A sum has a fixed width.  It is empty, has a value, or has overflowed.
 * Merging in an empty sum changes nothing, and merging in an overflowed one
 * gives an overflowed one, which sends a query to the rows.
 */
#ifndef ZM_SUM_H
#define ZM_SUM_H

#include "types/sum_format.h"

/* Adds a decimal to a numeric's sum if that is quick, as it is when their scales agree. */
static inline bool
zm_sum_add_decimal(ZmSum *sum, int64 units, int scale)
{
	int128 result;

	if (sum->flags != ZM_SUM_PRESENT || sum->scale != scale ||
		__builtin_add_overflow(sum->integer, units, &result))
		return false;
	sum->integer = result;
	return true;
}

extern ZmSumType zm_sum_type_of(Oid type);
extern ZmSum zm_sum_of(ZmSumType type, Datum value);
extern void zm_sum_merge(ZmSumType type, ZmSum *sum, const ZmSum *other);
extern void zm_sum_add(ZmSumType type, ZmSum *sum, const Datum *values,
					   int count);
extern Datum zm_sum_to_datum(ZmSumType type, const ZmSum *sum);

#endif /* ZM_SUM_H */
