/*
 * total.h
 *	  Sums of any size, for queries.
 */
#ifndef ZM_TOTAL_H
#define ZM_TOTAL_H

#include "types/sum.h"

/* A sum of any size: what "held" has no room for is kept as a value. */
typedef struct ZmTotal
{
	ZmSum held;
	bool has_excess;
	Datum excess;
} ZmTotal;

extern void zm_total_merge(ZmSumType type, ZmTotal *total, const ZmSum *sum,
						   MemoryContext context);
extern void zm_total_add(ZmSumType type, ZmTotal *total, const Datum *values,
						 int count, MemoryContext context);
extern bool zm_total_value(ZmSumType type, const ZmTotal *total, Datum *value);
extern bool zm_total_standard(ZmSumType type, const ZmTotal *total,
							  Datum *value);
extern ZmTotal zm_total_of_copies(ZmSumType type, Datum value, int64 count);
extern void zm_total_widen(ZmSumType from, ZmSumType to, ZmTotal *total);
extern bytea *zm_total_serialize(ZmSumType type, const ZmTotal *total);
extern ZmSumType zm_total_deserialize(const bytea *bytes, ZmTotal *total);

/* Has nothing been added to the total? */
static inline bool
zm_total_is_empty(const ZmTotal *total)
{
	return total->held.flags == 0 && !total->has_excess;
}

#endif /* ZM_TOTAL_H */
