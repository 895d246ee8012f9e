/*
 * rollup.h
 *	  A segment's rows, summed up in cohorts: how a stored rollup is read.
 */
#ifndef ZM_ROLLUP_H
#define ZM_ROLLUP_H

#include "condition/condition.h"
#include "storage/index.h"

#define ZM_MAX_COHORTS 32768
#define ZM_MAX_CATEGORIES 4096 /* values of one column */
#define ZM_MAX_CATEGORY_BYTES 128

/* On-disk format: where the time column is cut.  Each unit is a multiple of the one before. */
typedef enum ZmTimeUnit
{
	ZM_BY_QUARTER_HOUR,
	ZM_BY_HOUR,
	ZM_BY_DAY,
	ZM_UNCUT,
} ZmTimeUnit;

typedef struct ZmRollup
{
	const ZmIndex *index;
	int ncohorts;
	int ncombinations; /* of the values of the columns that split it */
	uint32 split;	   /* a bit for each of those columns */
	ZmTimeUnit unit;
	int size; /* in bytes */
	ZmPacked rows;
	ZmPacked combinations;
	ZmRollupColumn *columns;
} ZmRollup;

/* The number of the time slot that a key lies in, for slots of this many keys. */
static inline int64
zm_slot_of(int64 time, int64 length)
{
	return time / length - (time % length < 0);
}

/* Which combination of the splitting columns' values a cohort has. */
static inline int
zm_cohort_combination(const ZmRollup *rollup, int cohort)
{
	uint64 combination = zm_packed_at(&rollup->combinations, cohort);

	if (unlikely(combination >= (uint64) rollup->ncombinations))
		zm_summary_damaged("A cohort's values are out of range.");
	return (int) combination;
}

/* rollup.c */
extern bool zm_is_category(const ZmColumn *column);
extern const ZmColumn *zm_time_column(const ZmIndex *index);
extern int64 zm_slot_length(const ZmColumn *column, ZmTimeUnit unit);
extern ZmSumType zm_rollup_sum_type(const ZmColumn *column);
extern ZmRollup *zm_rollup_parse(const ZmIndex *index, const char *bytes,
								 int size);
extern NullableDatum zm_rollup_constant(const ZmRollup *rollup, int column,
										int combination);

/* judge.c */
extern ZmBatch zm_rollup_batch(const ZmRollup *rollup);

#endif /* ZM_ROLLUP_H */
