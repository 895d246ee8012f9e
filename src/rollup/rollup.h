/*
 * rollup.h
 *	  A segment's rows, summed up in cohorts: how a stored rollup is read.
 */
#ifndef ZM_ROLLUP_H
#define ZM_ROLLUP_H

#include "condition/condition.h"
#include "rollup/vector.h"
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

/* What a rollup has of one column.  The vectors go by cohort, unless they say otherwise. */
typedef struct ZmRollupColumn
{
	ZmVector nulls;
	ZmVector least; /* key, if the column has bounds and the cohort a value */
	ZmVector spread;
	ZmVector sum_low; /* if the column has a sum */
	ZmVector sum_high;
	ZmVector sum_flags;

	/* If the cohorts are split by it. */
	ZmVector codes; /* by combination: 0 for NULL, or a value's number from 1 */
	ZmVector ends;	/* by code: where its bytes end */
	int ncodes;
	const char *bytes;
	uint64 nbytes;
} ZmRollupColumn;

typedef struct ZmRollup
{
	const ZmIndex *index;
	int ncohorts;
	int ncombinations; /* of the values of the columns that split it */
	uint32 split;	   /* a bit for each of those columns */
	ZmTimeUnit unit;
	int size; /* in bytes */
	ZmVector rows;
	ZmVector combinations;
	ZmRollupColumn *columns;
} ZmRollup;

/* Does a rollup keep the column's least and greatest key?  Those of a uuid would be too long. */
static inline bool
zm_rollup_has_bounds(const ZmColumn *column)
{
	return column->order == ZM_ORDER_KEY && column->type.key != ZM_KEY_UUID;
}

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
	uint64 combination = zm_vector_at(&rollup->combinations, cohort);

	if (unlikely(combination >= (uint64) rollup->ncombinations))
		zm_summary_damaged("A cohort's values are out of range.");
	return (int) combination;
}

/* The sum of a column's values in a cohort. */
static inline ZmSum
zm_cohort_sum(const ZmRollupColumn *column, int cohort)
{
	int64 low = zm_key_to_int(zm_vector_at(&column->sum_low, cohort));
	uint64 flags = zm_vector_at(&column->sum_flags, cohort);
	uint128 high = (uint128) zm_vector_at(&column->sum_high, cohort) << 64;

	return (ZmSum){.integer = (int128) (high + (uint128) (int128) low),
				   .flags = (uint8) flags,
				   .scale = (uint8) (flags >> BITS_PER_BYTE)};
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
extern void zm_rollup_judge(const ZmRollup *rollup, const ZmCond *cond,
							ZmVerdict when_in_doubt, ZmVerdict *verdicts);

#endif /* ZM_ROLLUP_H */
