/*
 * verify_rollups.c
 *	  Checks an index's rollups against its table, for zonemap_verify().
 *
 * For each rollup that a query would believe, we part the rows that our snapshot sees in the
 * same way.  Cohorts are stored in an order that does not depend on that of the rows, so the two
 * must then agree cohort by cohort.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/datum.h"
#include "utils/memutils.h"

#include "api/table_rows.h"
#include "api/verify_rollups.h"
#include "rollup/partition.h"
#include "rollup/rolled.h"

/* Makes a rollup like the stored one from the rows before a block, or returns NULL. */
static ZmRollup *
recompute(const ZmRollup *stored, ZmTableRows *rows, BlockNumber end)
{
	const ZmIndex *index = stored->index;
	ZmPartition *partition = zm_partition_like(stored);
	StringInfo bytes;

	for (; rows->block < end; zm_table_rows_advance(rows))
	{
		if (!zm_partition_add_row(partition, rows->values, rows->nulls,
								  rows->row_context))
			return NULL;
	}
	if (partition->count == 0)
		return NULL;
	bytes = zm_partition_encode(partition);
	return zm_rollup_parse(index, bytes->data, bytes->len);
}

static bool
numbers_agree(const ZmPacked *a, const ZmPacked *b, int i)
{
	return zm_packed_at(a, i) == zm_packed_at(b, i);
}

/* Floats add up differently in another order, and an overflowed sum says nothing. */
static bool
sums_agree(ZmSumType type, ZmSum a, ZmSum b)
{
	return zm_sum_is_float(type) || ((a.flags | b.flags) & ZM_SUM_OVERFLOWED) ||
		   (a.integer == b.integer && a.flags == b.flags && a.scale == b.scale);
}

static bool
constants_agree(const ZmRollup *a, const ZmRollup *b, const ZmColumn *column,
				int cohort)
{
	NullableDatum left =
		zm_rollup_constant(a, column->number, zm_cohort_combination(a, cohort));
	NullableDatum right =
		zm_rollup_constant(b, column->number, zm_cohort_combination(b, cohort));

	return left.isnull == right.isnull &&
		   (left.isnull ||
			datum_image_eq(left.value, right.value, column->type.byval,
						   column->type.len));
}

static bool
cohorts_agree(const ZmRollup *a, const ZmRollup *b, int i)
{
	for (int c = 0; c < a->index->ncolumns; c++)
	{
		const ZmColumn *column = &a->index->columns[c];
		const ZmRollupColumn *left = &a->columns[c];
		const ZmRollupColumn *right = &b->columns[c];
		ZmSumType sum_type = zm_rollup_sum_type(column);

		if (!numbers_agree(&left->nulls, &right->nulls, i) ||
			(zm_rollup_has_bounds(column) &&
			 !(numbers_agree(&left->least, &right->least, i) &&
			   numbers_agree(&left->spread, &right->spread, i))) ||
			(sum_type != ZM_SUM_NONE &&
			 !sums_agree(sum_type, zm_cohort_sum(left, i),
						 zm_cohort_sum(right, i))) ||
			((a->split >> c & 1) && !constants_agree(a, b, column, i)))
			return false;
	}
	return numbers_agree(&a->rows, &b->rows, i);
}

static void
verify_segment(ZmSegments *segments, uint32 segment, ZmTableRows *rows)
{
	const ZmIndex *index = segments->index;
	BlockNumber end = zm_segment_blocks(index, segment, InvalidBlockNumber).end;
	BlockNumber block;
	const ZmRollup *stored = zm_segment_rollup(segments, segment, &block);
	const ZmRollup *actual;
	ZmBlame blame;
	bool agrees;

	while (stored == NULL && rows->block < end)
		zm_table_rows_advance(rows);
	if (stored == NULL)
		return;

	actual = recompute(stored, rows, end);
	agrees = actual != NULL && actual->ncohorts == stored->ncohorts;
	zm_blame_begin(&blame, index->rel, block);
	for (int i = 0; agrees && i < stored->ncohorts; i++)
		agrees = cohorts_agree(stored, actual, i);
	zm_blame_end(&blame);
	if (!agrees)
		zm_corrupt(index->rel, block,
				   psprintf("The rollup of segment %u does not match its rows.",
							segment));
}

/* Raises an error at the first rollup that is wrong.  The snapshot must be able to believe seals. */
void
zm_verify_rollups(ZmIndex *index, Relation heap, Snapshot snapshot)
{
	MemoryContext context;
	MemoryContext old;
	ZmVisibility visibility;
	ZmSegments segments;
	ZmTableRows rows;

	if (!zm_has_rollups(index))
		return;
	zm_visibility_begin(&visibility, index, heap);
	segments = zm_segments_open(index, &visibility);
	if (segments.directory.first == 0)
		return;

	zm_table_rows_begin(&rows, index, heap, snapshot);
	context = AllocSetContextCreate(CurrentMemoryContext, "zonemap rollup",
									ALLOCSET_DEFAULT_SIZES);
	old = MemoryContextSwitchTo(context);
	for (uint32 i = 0; i < zm_segments_in_blocks(index, visibility.nblocks);
		 i++)
	{
		CHECK_FOR_INTERRUPTS();
		verify_segment(&segments, i, &rows);
		MemoryContextReset(context);
	}
	MemoryContextSwitchTo(old);
	MemoryContextDelete(context);
	zm_table_rows_end(&rows);
	zm_visibility_end(&visibility);
}
