/*
 * any_aggregate.h
 *	  Computes an aggregate that has no loop of ours, by its own transition function.
 */
#ifndef ZM_ANY_AGGREGATE_H
#define ZM_ANY_AGGREGATE_H

#include "nodes/execnodes.h"

#include "exec/aggregate/accumulate.h"

extern ZmAnyAggregate *zm_any_aggregate_create(const Aggref *aggref,
											   ExprContext *holder);
extern void zm_any_aggregate_add(ZmAnyAggregate *any, int number,
								 const ZmVector *arguments,
								 ZmGroup *const *groups, const uint16 *rows,
								 int nrows);
extern NullableDatum zm_any_aggregate_state(ZmAnyAggregate *any,
											const ZmAccumulator *accumulator);

#endif /* ZM_ANY_AGGREGATE_H */
