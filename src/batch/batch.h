/*
 * batch.h
 *	  What is judged, grouped and added up: rows, entries or a rollup's cohorts.
 *
 * A batch is a view of some items, and copies nothing.  An item is either one row, or a
 * summary of many with a count, sums and bounds.  The functions here read a summary of either
 * type, so that the code above them is written once.  A loop that is inlined with a constant
 * "type" has no test of it left.
 */
#ifndef ZM_BATCH_H
#define ZM_BATCH_H

#include "batch/packed.h"
#include "batch/vector.h"
#include "entry/layout.h"

typedef enum ZmBatchType
{
	ZM_ENTRIES, /* neighbors on one page of the zone tree */
	ZM_COHORTS,
	ZM_ROWS,
} ZmBatchType;

/* What a rollup has of one column.  The arrays go by cohort, unless they say otherwise. */
typedef struct ZmRollupColumn
{
	ZmPacked nulls;
	ZmPacked least; /* key, if the column has bounds and the cohort a value */
	ZmPacked spread;
	ZmPacked sum_low; /* if the column has a sum */
	ZmPacked sum_high;
	ZmPacked sum_flags;

	/* If the cohorts are split by it. */
	ZmPacked codes; /* by combination: 0 for NULL, or a value's number from 1 */
	ZmPacked ends;	/* by code: where its bytes end */
	int ncodes;
	const char *bytes;
	uint64 nbytes;
} ZmRollupColumn;

/* Does a rollup keep the column's least and greatest key?  Those of a uuid would be too long. */
static inline bool
zm_rollup_has_bounds(const ZmColumn *column)
{
	return column->order == ZM_ORDER_KEY && column->type.key != ZM_KEY_UUID;
}

/* The sum of a column's values in a cohort. */
static inline ZmSum
zm_cohort_sum(const ZmRollupColumn *column, int cohort)
{
	int64 low = zm_key_to_int(zm_packed_at(&column->sum_low, cohort));
	uint64 flags = zm_packed_at(&column->sum_flags, cohort);
	uint128 high = (uint128) zm_packed_at(&column->sum_high, cohort) << 64;

	return (ZmSum){.integer = (int128) (high + (uint128) (int128) low),
				   .flags = (uint8) flags,
				   .scale = (uint8) (flags >> BITS_PER_BYTE)};
}

typedef struct ZmBatch
{
	ZmBatchType type;
	int count;

	/* Of entries. */
	const ZmLayout *layout;
	const char *entries;

	/* Of cohorts.  judge_test() is what the kinds are to entries: it ignores NULLs. */
	const struct ZmRollup *rollup;
	ZmPacked rows;
	const ZmRollupColumn *cohort_columns;
	void (*judge_test)(const struct ZmRollup *rollup, const ZmTest *test,
					   ZmVerdict *verdicts);

	/* Of rows.  The index's columns come first.  load() fills in a vector that is pending. */
	ZmVector *vectors;
	void (*load)(struct ZmBatch *batch, int column);
	bool is_stored; /* they come from a stripe */

	/* The rows that a summary's pages can hold, if it is to be added up. */
	uint64 max_rows;

	/* The executor will test each item as a whole, so what is left to it passes. */
	bool is_rechecked;
} ZmBatch;

static inline const ZmVector *
zm_batch_vector(ZmBatch *batch, int column)
{
	if (batch->vectors[column].form == ZM_PENDING)
		batch->load(batch, column);
	return &batch->vectors[column];
}

static inline const char *
zm_batch_entry(const ZmBatch *batch, int i)
{
	return batch->entries + (Size) i * batch->layout->width;
}

/* A summary's rows.  The count of an entry that is not sealed only tells zero from nonzero. */
static pg_attribute_always_inline uint64
zm_batch_rows(const ZmBatch *batch, ZmBatchType type, int i)
{
	return type == ZM_COHORTS
			   ? zm_packed_at(&batch->rows, i)
			   : zm_entry_rows(batch->layout, zm_batch_entry(batch, i));
}

/* The same for a column's NULLs. */
static pg_attribute_always_inline uint64
zm_batch_nulls(const ZmBatch *batch, ZmBatchType type, int i,
			   const ZmColumn *column)
{
	return type == ZM_COHORTS
			   ? zm_packed_at(&batch->cohort_columns[column->number].nulls, i)
			   : zm_entry_nulls(batch->layout, zm_batch_entry(batch, i),
								column);
}

/* Gives one of a summary's bounds, which may be unknown.  False if it has no value of the column. */
static pg_attribute_always_inline bool
zm_batch_limit(const ZmBatch *batch, ZmBatchType type, int i,
			   const ZmColumn *column, ZmSide side, ZmLimit *limit)
{
	const ZmRollupColumn *stored;

	if (type == ZM_ENTRIES)
		return zm_entry_limit(batch->layout, zm_batch_entry(batch, i), column,
							  side, limit);

	stored = &batch->cohort_columns[column->number];
	*limit = (ZmLimit){.bound = zm_unknown_bound};
	if (zm_rollup_has_bounds(column))
		*limit = (ZmLimit){
			{zm_packed_at(&stored->least, i) +
			 (side == ZM_UPPER ? zm_packed_at(&stored->spread, i) : 0)},
			{.flags = ZM_BOUND_PRESENT}};
	return zm_packed_at(&stored->nulls, i) < zm_packed_at(&batch->rows, i);
}

#endif /* ZM_BATCH_H */
