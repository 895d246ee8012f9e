/*
 * add_rows.h
 *	  Adds a batch's rows to the accumulators of their groups.
 */
#ifndef ZM_ADD_ROWS_H
#define ZM_ADD_ROWS_H

#include "exec/aggregate/distinct.h"

/* One input's values in the batch at hand. */
typedef struct ZmInputRows
{
	const ZmInput *input;
	int number;			   /* of its accumulator in each group */
	MemoryContext context; /* for what the accumulators keep */
	List
		*exprs; /* ZmExprs: that of its values, or all the arguments of "any" */
	ZmVector *arguments;
	ZmDistinct *distinct; /* or NULL */
	ZmVector vector;
	const bool *
		present; /* the rows that pass its filters and are not NULL; NULL if all do */
	const int64
		*keys;	   /* words in the values' order, if it needs and has those */
	bool is_small; /* it sums words, and those of a batch cannot overflow one */
	ZmVectorSpace *space;
} ZmInputRows;

extern void zm_add_masked(const ZmInputRows *from, ZmGroup *group,
						  const bool *mask, int count, int nrows);
extern void zm_add_listed(const ZmInputRows *from, ZmGroup *const *groups,
						  const uint16 *rows, int nrows);
extern void zm_add_value(const ZmInputRows *from, ZmGroup *group, Datum value);

#endif /* ZM_ADD_ROWS_H */
