/*
 * judge.c
 *	  Judges whether none, some or all of each cohort's rows meet a condition.
 *
 * A fixed-width column is judged by its bounds, as in a zone.  Any other can be judged only if
 * the cohorts are split by it.  Then its one value is tested as a row's would be.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "condition/stepwise.h"
#include "rollup/rollup.h"

/* Gives the test's range that a key is in, or else the gap, and returns the verdict on that. */
static ZmVerdict
stretch_around(const ZmTest *test, ZmKey key, ZmKeyRange *stretch)
{
	int next = zm_key_ranges_search(test->keys, test->nranges, key);

	if (next < test->nranges && !zm_key_less(key, test->keys[next].first))
	{
		*stretch = test->keys[next];
		return ZM_ALL;
	}
	stretch->first =
		next > 0 ? zm_key_after(test->keys[next - 1].last) : ZM_KEY_MIN;
	stretch->last = next < test->nranges ? zm_key_before(test->keys[next].first)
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
		ZmKey least = {zm_vector_at(&column.least, i)};
		ZmKey greatest = {least.high + zm_vector_at(&column.spread, i)};

		if (zm_key_less(least, known.first) || zm_key_less(known.last, least))
			of_known = stretch_around(test, least, &known);
		verdicts[i] = zm_key_less(known.last, greatest) ? ZM_SOME : of_known;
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
		verdicts[i] = of_combination[zm_cohort_combination(rollup, i)];
}

/* The verdicts so far are on the values.  Takes in the NULLs, whose verdict is given. */
static void
judge_nulls(const ZmRollup *rollup, const ZmColumn *column, ZmVerdict of_null,
			ZmVerdict *verdicts)
{
	const ZmVector *nulls = &rollup->columns[column->number].nulls;

	if (nulls->width == 0 && nulls->base == 0)
		return;
	for (int i = 0; i < rollup->ncohorts; i++)
	{
		uint64 count = zm_vector_at(nulls, i);

		if (count == zm_vector_at(&rollup->rows, i))
			verdicts[i] = of_null;
		else if (count > 0 && verdicts[i] != of_null)
			verdicts[i] = ZM_SOME;
	}
}

static void
judge_stepwise(const ZmRollup *rollup, const ZmCond *cond,
			   ZmVerdict when_in_doubt, ZmVerdict *verdicts)
{
	const ZmRollupColumn *column = &rollup->columns[cond->test.column->number];

	for (int i = 0; i < rollup->ncohorts; i++)
	{
		uint64 least = zm_vector_at(&column->least, i);

		verdicts[i] = zm_stepwise_judge(
			cond->stepwise, zm_key_to_int(least),
			zm_key_to_int(least + zm_vector_at(&column->spread, i)));
	}
	judge_nulls(rollup, cond->test.column,
				zm_stepwise_judge_null(cond->stepwise), verdicts);
	for (int i = 0; i < rollup->ncohorts; i++)
		verdicts[i] = verdicts[i] == ZM_SOME ? when_in_doubt : verdicts[i];
}

static void
judge_children(const ZmRollup *rollup, const ZmCond *cond,
			   ZmVerdict when_in_doubt, ZmVerdict *verdicts)
{
	bool is_and = cond->type == ZM_COND_AND;
	ZmVerdict *next = palloc(rollup->ncohorts);
	ListCell *cell;

	check_stack_depth();
	memset(verdicts, is_and ? ZM_ALL : ZM_NONE, rollup->ncohorts);
	foreach(cell, cond->children)
	{
		zm_rollup_judge(rollup, lfirst(cell), when_in_doubt, next);
		for (int i = 0; i < rollup->ncohorts; i++)
			verdicts[i] =
				is_and ? Min(verdicts[i], next[i]) : Max(verdicts[i], next[i]);
	}
	pfree(next);
}

/*
 * Sets a verdict for each cohort.  What the condition leaves to the executor gets the verdict
 * "when_in_doubt": ZM_SOME, or ZM_ALL if the caller will have the executor test the cohort.
 */
void
zm_rollup_judge(const ZmRollup *rollup, const ZmCond *cond,
				ZmVerdict when_in_doubt, ZmVerdict *verdicts)
{
	const ZmColumn *column = cond->test.column;
	ZmVerdict verdict = ZM_SOME;

	CHECK_FOR_INTERRUPTS();
	switch (cond->type)
	{
		case ZM_COND_FALSE:
		case ZM_COND_TRUE:
			verdict = cond->type == ZM_COND_TRUE ? ZM_ALL : ZM_NONE;
			break;
		case ZM_COND_MAYBE:
		case ZM_COND_PREFIX:
		case ZM_COND_OWN:
			verdict = when_in_doubt;
			break;
		case ZM_COND_STEPWISE:
			judge_stepwise(rollup, cond, when_in_doubt, verdicts);
			return;
		case ZM_COND_AND:
		case ZM_COND_OR:
			/* The sieve goes through a long list faster than we could. */
			if (cond->nodes > ZM_SHORT_CONDITION)
				break;
			judge_children(rollup, cond, when_in_doubt, verdicts);
			return;
		case ZM_COND_IS_NULL:
		case ZM_COND_NOT_NULL:
			verdict = cond->type == ZM_COND_IS_NULL ? ZM_NONE : ZM_ALL;
			memset(verdicts, verdict, rollup->ncohorts);
			judge_nulls(rollup, column, ZM_ALL - verdict, verdicts);
			return;
		case ZM_COND_TEST:
			if (zm_rollup_has_bounds(column))
				judge_bounds(rollup, &cond->test, verdicts);
			else if (rollup->split >> column->number & 1)
				judge_constants(rollup, &cond->test, verdicts);
			else
				memset(verdicts, ZM_SOME, rollup->ncohorts);
			judge_nulls(rollup, column, ZM_NONE, verdicts);
			return;
	}
	memset(verdicts, verdict, rollup->ncohorts);
}
