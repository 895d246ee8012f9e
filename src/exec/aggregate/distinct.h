/*
 * distinct.h
 *	  Lets each of a group's values into a DISTINCT aggregate once.
 */
#ifndef ZM_DISTINCT_H
#define ZM_DISTINCT_H

#include "exec/aggregate/groups.h"

typedef struct ZmDistinct ZmDistinct;

extern ZmDistinct *zm_distinct_create(const ZmGroups *groups, List *exprs,
									  Size most_bytes);
extern int zm_distinct_select(ZmDistinct *distinct, int number,
							  const ZmVector *values, ZmGroup **groups,
							  uint16 *rows, int nrows);
extern bool zm_distinct_next_spilled(ZmDistinct *distinct, NullableDatum *keys,
									 Datum *value);
extern void zm_distinct_clear(ZmDistinct *distinct);

#endif /* ZM_DISTINCT_H */
