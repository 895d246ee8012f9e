/*
 * edges.h
 *	  Sets apart the hours that a query's limits of time cut through.
 */
#ifndef ZM_EDGES_H
#define ZM_EDGES_H

#include "condition/condition.h"

extern bool zm_split_at_edges(const ZmCond *where, const List *filters,
							  const ZmColumn *time, const ZmCond **whole_hours,
							  const ZmCond **cut_hours);

#endif /* ZM_EDGES_H */
