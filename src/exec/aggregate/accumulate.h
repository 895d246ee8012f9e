/*
 * accumulate.h
 *	  A group's running counts, sums and extremes, from any kind of batch.
 */
#ifndef ZM_ACCUMULATE_H
#define ZM_ACCUMULATE_H

#include "nodes/primnodes.h"

#include "batch/batch.h"
#include "types/total.h"

typedef enum ZmAggregateType
{
	ZM_AGG_COUNT,
	ZM_AGG_SUM,
	ZM_AGG_AVG,
	ZM_AGG_STANDARD_SUM,
	ZM_AGG_MIN,
	ZM_AGG_MAX,
	ZM_AGG_OTHER, /* no summary has it */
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

typedef struct ZmAnyAggregate ZmAnyAggregate;

/* An indexed column or an expression on some rows, and what the aggregates need of it. */
typedef struct ZmInput
{
	const ZmColumn
		*column; /* or a stand-in; NULL to count the rows, and for "any" */
	ZmFilterSet filters;
	List *computed; /* the expression, or all the arguments of "any" */
	bool is_distinct;
	ZmAnyAggregate *any; /* the one aggregate that it is for, or NULL */
	ZmSumType sum_type;	 /* ZM_SUM_NONE if no sum is needed */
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
	union
	{
		ZmExtreme extremes[2];
		struct
		{
			NullableDatum
				state; /* of a ZmAnyAggregate, once the count is above 0 */
			struct ZmSquares *squares; /* what that state lacks, or NULL */
		};
		int32 owner; /* what distinct.c calls the group, or 0 */
	};
} ZmAccumulator;

typedef struct ZmGroup
{
	struct ZmGroup *next; /* in the order in which they were met */
	NullableDatum *keys;
	int64 rows;
	ZmAccumulator accumulators[FLEXIBLE_ARRAY_MEMBER];
} ZmGroup;

/* Where some summaries of a batch go. */
typedef struct ZmPlacement
{
	int first;
	int end;
	ZmGroup *group;			/* of them all, if they are entries */
	ZmGroup *const *groups; /* by cohort; NULL for one that is left out */
	const uint64 *passed;	/* by item, a bit for each filter */
} ZmPlacement;

/* accumulate.c */
extern int zm_count_answering(const ZmInput *input, const ZmBatch *batch);
extern void zm_accumulate(const ZmInput *inputs, int ninputs,
						  const ZmBatch *batch, const ZmPlacement *placement,
						  MemoryContext context);
extern void zm_consider_extreme(const ZmColumn *column, ZmExtreme *extreme,
								ZmSide side, Datum value,
								MemoryContext context);

/* transition.c */
typedef struct ZmTransition ZmTransition;

extern ZmTransition *zm_transition_create(const Aggref *aggref,
										  ZmAggregateType type);
extern NullableDatum zm_transition_state(ZmTransition *transition,
										 ZmSumType sum_type,
										 const ZmAccumulator *accumulator);

#endif /* ZM_ACCUMULATE_H */
