/*
 * unmap.h
 *	  Turns a condition on a mapping's result into one on its column.
 */
#ifndef ZM_UNMAP_H
#define ZM_UNMAP_H

#include "condition/condition.h"
#include "calendar/line.h"

extern ZmColumn zm_mapping_stand_in(const ZmColumn *column, Oid result_type);
extern ZmCond *zm_cond_unmap(const ZmCond *cond, const ZmMapping *mapping,
							 const ZmKind *kind, const ZmColumn *column);
extern bool zm_number_is_whole(Oid type, Datum value, double *number);
extern ZmCond *zm_cond_on_line(const ZmColumn *column, const ZmLine *line,
							   StrategyNumber strategy, Oid type, Datum value);

#endif /* ZM_UNMAP_H */
