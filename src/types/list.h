/*
 * list.h
 *	  Arrays as bounds: the leading elements, without the array header.
 */
#ifndef ZM_LIST_H
#define ZM_LIST_H

#include "types/value_bytes.h"

extern int zm_list_capacity(const ZmColumn *column, int bound_bytes);
extern ZmBound zm_list_encode(const ZmColumn *column, Datum value,
							  ZmBoundSpace *space);
extern int zm_list_compare(const ZmColumn *column, const ZmBound *a,
						   const ZmBound *b, int *longer);
extern Datum zm_list_to_datum(const ZmColumn *column, const ZmBound *bound);

#endif /* ZM_LIST_H */
