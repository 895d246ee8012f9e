/*
 * filter.h
 *	  The raw filter: tests a heap page's tuples before their visibility.
 */
#ifndef ZM_FILTER_H
#define ZM_FILTER_H

#include "storage/bufpage.h"

#include "predicate/condition.h"

typedef struct ZmFilter ZmFilter;

extern ZmFilter *zm_filter_create(const ZmCond *cond, TupleDesc desc);
extern int zm_filter_page(const ZmFilter *filter, Page page,
						  OffsetNumber *offsets, int count, bool *exact);

#endif /* ZM_FILTER_H */
