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

extern ZmSumType zm_sum_type_of(Oid type);
extern ZmSum zm_sum_of(ZmSumType type, Datum value);
extern void zm_sum_merge(ZmSumType type, ZmSum *sum, const ZmSum *other);
extern void zm_sum_add(ZmSumType type, ZmSum *sum, const Datum *values,
					   int count);
extern Datum zm_sum_to_datum(ZmSumType type, const ZmSum *sum);

#endif /* ZM_SUM_H */
