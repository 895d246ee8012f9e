/*
 * aggregate_functions.h
 *	  The aggregate functions that summaries can compute, and those that the node can call.
 */
#ifndef ZM_AGGREGATE_FUNCTIONS_H
#define ZM_AGGREGATE_FUNCTIONS_H

#include "nodes/pathnodes.h"

#include "exec/aggregate/accumulate.h"

extern bool zm_classify_aggregate(Oid function, ZmAggregateType *type,
								  Oid *sort_operator);
extern bool zm_may_call_aggregate(const PlannerInfo *root,
								  const Aggref *aggref);

#endif /* ZM_AGGREGATE_FUNCTIONS_H */
