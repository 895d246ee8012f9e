/*
 * limit.h
 *	  One end of some values of a column, whether the column has keys or bounds.
 *
 * Ordered scans, min() and max() want an entry's least or greatest value, and
 * need not care which kind of summary it came from.
 */
#ifndef ZM_LIMIT_H
#define ZM_LIMIT_H

#include "types/bound.h"

/* For a column with keys, only the flags of the bound are set. */
typedef struct ZmLimit
{
	ZmKey key;
	ZmBound bound; /* points into the entry */
} ZmLimit;

/* If its entry is sealed, is this a value that some row has?  An equal one may look different. */
static inline bool
zm_limit_is_value(const ZmColumn *column, const ZmLimit *limit)
{
	return zm_bound_is_exact(&limit->bound) &&
		   (column->string != ZM_STRING_BPCHAR || column->padded_typmod > 0);
}

extern int zm_limit_compare(const ZmColumn *column, const ZmLimit *a,
							ZmSide a_side, const ZmLimit *b, ZmSide b_side);
extern bool zm_limit_to_datum(const ZmColumn *column, const ZmLimit *limit,
							  ZmSide side, Datum *value);
extern Datum zm_limit_answer(const ZmColumn *column, const ZmLimit *limit,
							 ZmSide side);

#endif /* ZM_LIMIT_H */
