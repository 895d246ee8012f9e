/*
 * judge.c
 *	  Presents a rollup as a batch, and judges its cohorts' values by a test of one column.
 *
 * A fixed-width column is judged by its bounds, as in a zone.  Any other can be judged only if
 * the cohorts are split by it.  Then its one value is tested as a row's would be.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "miscadmin.h"

#include "rollup/rollup.h"
#include "storage/meta.h"

/* Gives the test's range that a key is in, or else the gap, and returns the verdict on that. */
static ZmVerdict
range_around(const ZmTest *test, ZmKey key, ZmKeyRange *range)
{
	int next = zm_key_ranges_search(test->keys, test->nranges, key);

	if (next < test->nranges && !zm_key_less(key, test->keys[next].first))
	{
		*range = test->keys[next];
		return ZM_ALL;
	}
	range->first =
		next > 0 ? zm_key_after(test->keys[next - 1].last) : ZM_KEY_MIN;
	range->last = next < test->nranges ? zm_key_before(test->keys[next].first)
									   : ZM_KEY_MAX;
	return ZM_NONE;
}

static void
judge_bounds(const ZmRollup *rollup, const ZmTest *test, ZmVerdict *verdicts)
{
	const ZmRollupColumn column = rollup->columns[test->column->number];
	ZmKeyRange known = {ZM_KEY_MAX, ZM_KEY_MIN};
	ZmVerdict of_known = ZM_SOME;

	/* Neighboring cohorts mostly lie in one range, or in one gap between two. */
	for (int i = 0, count = rollup->ncohorts; i < count; i++)
	{
		ZmKey least = {zm_packed_at(&column.least, i)};
		ZmKey greatest = {least.high + zm_packed_at(&column.spread, i)};

		if (zm_key_less(least, known.first) || zm_key_less(known.last, least))
			of_known = range_around(test, least, &known);
		if (verdicts[i] != ZM_NONE)
			verdicts[i] =
				zm_key_less(known.last, greatest) ? ZM_SOME : of_known;
	}
}

static void
judge_constants(const ZmRollup *rollup, const ZmTest *test, ZmVerdict *verdicts)
{
	ZmVerdict *of_combination = palloc(rollup->ncombinations);

	for (int i = 0; i < rollup->ncombinations; i++)
	{
		NullableDatum value =
			zm_rollup_constant(rollup, test->column->number, i);

		of_combination[i] = !value.isnull && zm_test_admits(test, value.value)
								? ZM_ALL
								: ZM_NONE;
	}
	for (int i = 0; i < rollup->ncohorts; i++)
	{
		ZmVerdict verdict = of_combination[zm_cohort_combination(rollup, i)];

		verdicts[i] = verdicts[i] == ZM_NONE ? ZM_NONE : verdict;
	}
}

static void
judge_test(const ZmRollup *rollup, const ZmTest *test, ZmVerdict *verdicts)
{
	CHECK_FOR_INTERRUPTS();
	if (zm_rollup_has_bounds(test->column))
		judge_bounds(rollup, test, verdicts);
	else if (rollup->split >> test->column->number & 1)
		judge_constants(rollup, test, verdicts);
}

ZmBatch
zm_rollup_batch(const ZmRollup *rollup)
{
	return (ZmBatch){ZM_COHORTS,
					 rollup->ncohorts,
					 .rollup = rollup,
					 .rows = rollup->rows,
					 .cohort_columns = rollup->columns,
					 .judge_test = judge_test,
					 .max_rows = (uint64) ZM_MAX_PAGES_PER_ROLLUP * 2 *
								 MaxHeapTuplesPerPage};
}
