/*
 * accumulate.h
 *	  A group's running counts, sums and extremes, from rows and entries alike.
 */
#ifndef ZM_ACCUMULATE_H
#define ZM_ACCUMULATE_H

#include "nodes/primnodes.h"

#include "rollup/rollup.h"
#include "types/total.h"

typedef enum ZmAggregateType
{
	ZM_AGG_COUNT,
	ZM_AGG_SUM,
	ZM_AGG_AVG,
	ZM_AGG_STANDARD_SUM,
	ZM_AGG_MIN,
	ZM_AGG_MAX,
} ZmAggregateType;

/* Does such an aggregate add its values up? */
static inline bool
zm_aggregate_sums(ZmAggregateType type)
{
	return type == ZM_AGG_SUM || type == ZM_AGG_AVG ||
		   type == ZM_AGG_STANDARD_SUM;
}

/* The rows that pass some filters and do not pass others.  Each has a bit for each filter. */
typedef struct ZmFilterSet
{
	uint64 passes;
	uint64 fails;
} ZmFilterSet;

/* Are rows that pass just these filters among them? */
static inline bool
zm_filters_admit(ZmFilterSet set, uint64 passed)
{
	return (set.passes & ~passed) == 0 && (set.fails & passed) == 0;
}

/* An indexed column on some rows, and what the aggregates need of it. */
typedef struct ZmInput
{
	const ZmColumn *column; /* NULL to count the rows */
	ZmFilterSet filters;
	ZmSumType sum_type;			  /* ZM_SUM_NONE if no sum is needed */
	const ZmField *sum_fields[2]; /* in leaves, and above */
	bool needs_extreme[2];		  /* by ZmSide */
} ZmInput;

typedef struct ZmExtreme
{
	bool found;
	Datum value;
} ZmExtreme;

/* One input in one group.  All zeros is the state of no rows. */
typedef struct ZmAccumulator
{
	int64 count; /* of values that are not NULL */
	ZmTotal total;
	ZmExtreme extremes[2];
} ZmAccumulator;

/* accumulate.c.  Values that must last are copied into "context". */
extern bool zm_entry_answers(const ZmInput *input, const ZmLayout *layout,
							 const char *entry);
extern void zm_accumulate_entry(const ZmInput *input,
								ZmAccumulator *accumulator,
								const ZmLayout *layout, const char *entry,
								MemoryContext context);
extern void zm_accumulate_values(const ZmInput *input,
								 ZmAccumulator *accumulator,
								 const Datum *values, const bool *nulls,
								 int count, MemoryContext context);
extern void zm_accumulate_bounds(const ZmInput *input,
								 ZmAccumulator *accumulator,
								 const ZmRollupColumn *column, int cohort,
								 MemoryContext context);

/* Adds a cohort's rows.  Its sum must not have overflowed, if that is needed. */
static inline void
zm_accumulate_cohort(const ZmInput *input, ZmAccumulator *accumulator,
					 const ZmRollup *rollup, int cohort, MemoryContext context)
{
	const ZmRollupColumn *column =
		input->column ? &rollup->columns[input->column->number] : NULL;
	uint64 rows = zm_vector_at(&rollup->rows, cohort);
	uint64 nulls = column != NULL ? zm_vector_at(&column->nulls, cohort) : 0;

	if (nulls >= rows)
		return;
	accumulator->count += (int64) (rows - nulls);
	if (column == NULL)
		return;
	if (input->sum_type != ZM_SUM_NONE)
	{
		ZmSum sum = zm_cohort_sum(column, cohort);

		zm_total_merge(input->sum_type, &accumulator->total, &sum, context);
	}
	if (input->needs_extreme[ZM_LOWER] || input->needs_extreme[ZM_UPPER])
		zm_accumulate_bounds(input, accumulator, column, cohort, context);
}

/* transition.c */
typedef struct ZmTransition ZmTransition;

extern ZmTransition *zm_transition_create(const Aggref *aggref,
										  ZmAggregateType type);
extern NullableDatum zm_transition_state(ZmTransition *transition,
										 ZmSumType sum_type,
										 const ZmAccumulator *accumulator);

#endif /* ZM_ACCUMULATE_H */
