/*
 * unmap.h
 *	  Turns a condition on a mapping's result into one on its column.
 */
#ifndef ZM_UNMAP_H
#define ZM_UNMAP_H

#include "condition/condition.h"
#include "calendar/mapping.h"

extern ZmColumn zm_mapping_stand_in(const ZmColumn *column, Oid result_type);
extern ZmCond *zm_cond_unmap(const ZmCond *cond, const ZmMapping *mapping,
							 const ZmKind *kind, const ZmColumn *column);

#endif /* ZM_UNMAP_H */
