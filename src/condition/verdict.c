/*
 * verdict.c
 *	  Judges whether none, some or all of a summary's rows meet a condition.
 *
 * This is what lets a search skip a zone (ZM_NONE), or take its rows untested
 * (ZM_ALL).  ZM_SOME is always a safe answer.  With bounds of 10 and 20 and no
 * NULLs, "x > 30" gets ZM_NONE, "x > 15" ZM_SOME and "x > 5" ZM_ALL.
 *
 * A batch's entries or cohorts are judged together, so that each test runs in a
 * tight loop.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "condition/condition.h"
#include "condition/stepwise.h"

/* Turns verdicts on the column's values into verdicts on the rows, given that on a NULL. */
static pg_attribute_always_inline ZmVerdict
with_nulls(const ZmBatch *batch, ZmBatchType type, int i,
		   const ZmColumn *column, ZmVerdict of_values, ZmVerdict of_null)
{
	ZmLimit limit;

	if (of_values == of_null || zm_batch_nulls(batch, type, i, column) == 0)
		return of_values;
	return zm_batch_limit(batch, type, i, column, ZM_LOWER, &limit) ? ZM_SOME
																	: of_null;
}

static pg_attribute_always_inline ZmVerdict
judge_stepwise(const ZmCond *cond, const ZmBatch *batch, ZmBatchType type,
			   int i)
{
	const ZmColumn *column = cond->test.column;
	bool has_nulls = zm_batch_nulls(batch, type, i, column) > 0;
	ZmLimit lower;
	ZmLimit upper;
	ZmVerdict verdict;

	if (!zm_batch_limit(batch, type, i, column, ZM_LOWER, &lower))
		return has_nulls ? zm_stepwise_judge_null(cond->stepwise) : ZM_NONE;
	zm_batch_limit(batch, type, i, column, ZM_UPPER, &upper);
	if ((lower.bound.flags | upper.bound.flags) & ZM_BOUND_UNKNOWN)
		return ZM_SOME;
	verdict = zm_stepwise_judge(cond->stepwise, zm_key_to_int(lower.key.high),
								zm_key_to_int(upper.key.high));
	return has_nulls && verdict != zm_stepwise_judge_null(cond->stepwise)
			   ? ZM_SOME
			   : verdict;
}

/* Lets each of the column's kinds judge a ZM_COND_TEST or a ZM_COND_OWN.  They ignore NULLs. */
static void
ask_kinds(const ZmCond *cond, const ZmLayout *layout, const char *entries,
		  int count, ZmVerdict *verdicts)
{
	const ZmColumn *column = cond->test.column;

	for (int i = 1; i < column->nfields; i++)
	{
		ZmSummaries summaries = zm_layout_summaries(
			layout, column->first_field + i, entries, count);
		const ZmKind *kind = summaries.field->kind;

		if (summaries.field->width == 0)
			continue;
		if (cond->type == ZM_COND_TEST && kind->judge != NULL)
			kind->judge(&summaries, &cond->test, verdicts);
		else if (kind == cond->own.kind)
			kind->judge_own(&summaries, &cond->own, verdicts);
	}
}

/* Judges a condition on one column. */
static pg_attribute_always_inline void
judge_column(const ZmCond *cond, const ZmBatch *batch, ZmBatchType type,
			 ZmVerdict *verdicts)
{
	const ZmColumn *column = cond->test.column;
	ZmVerdict of_null = cond->type == ZM_COND_IS_NULL ? ZM_ALL : ZM_NONE;
	int count = batch->count;

	if (cond->type == ZM_COND_TEST || cond->type == ZM_COND_OWN)
	{
		if (type == ZM_ENTRIES)
			ask_kinds(cond, batch->layout, batch->entries, count, verdicts);
		else if (cond->type == ZM_COND_TEST)
			batch->judge_test(batch->rollup, &cond->test, verdicts);
		if (type == ZM_COHORTS &&
			zm_packed_is_zero(&batch->cohort_columns[column->number].nulls))
			return;

		/* A NULL passes no test. */
		for (int i = 0; i < count; i++)
			verdicts[i] =
				with_nulls(batch, type, i, column, verdicts[i], ZM_NONE);
		return;
	}
	for (int i = 0; i < count; i++)
	{
		if (verdicts[i] == ZM_NONE)
			continue;
		verdicts[i] =
			cond->type == ZM_COND_STEPWISE
				? judge_stepwise(cond, batch, type, i)
				: with_nulls(batch, type, i, column, ZM_ALL - of_null, of_null);
	}
}

/*
 * An AND gets the least of its children's verdicts, and an OR the greatest.
 * Each child is asked only about the items that are still undecided.
 */
static void
judge_children(const ZmCond *cond, const ZmBatch *batch, ZmVerdict *verdicts)
{
	int count = batch->count;
	bool is_and = cond->type == ZM_COND_AND;
	/* Once one arm of a long OR may match, we do not look for a better one. */
	ZmVerdict enough = cond->nodes > ZM_SHORT_CONDITION ? ZM_SOME : ZM_ALL;
	ZmVerdict room[2 * ZM_MAX_FANOUT];
	ZmVerdict *so_far =
		count <= ZM_MAX_FANOUT ? room : palloc((Size) 2 * count);
	ZmVerdict *next = so_far + count;
	ListCell *cell;

	check_stack_depth();

	for (int i = 0; i < count; i++)
		so_far[i] = is_and && verdicts[i] == ZM_SOME ? ZM_ALL : ZM_NONE;

	foreach(cell, cond->children)
	{
		ZmVerdict undecided = ZM_NONE;

		for (int i = 0; i < count; i++)
		{
			bool decided = is_and ? so_far[i] == ZM_NONE : so_far[i] >= enough;

			next[i] = decided ? ZM_NONE : verdicts[i];
			undecided |= next[i];
		}
		if (undecided == ZM_NONE)
			break;
		zm_cond_judge(lfirst(cell), batch, next);
		for (int i = 0; i < count; i++)
			so_far[i] =
				is_and ? Min(so_far[i], next[i]) : Max(so_far[i], next[i]);
	}
	memcpy(verdicts, so_far, count);
	if (so_far != room)
		pfree(so_far);
}

/*
 * Judges a batch of summaries.  The caller sets each verdict to ZM_SOME, or to
 * ZM_NONE to have that item passed over.  It also deals with open and empty
 * entries, and with partial indexes.
 */
void
zm_cond_judge(const ZmCond *cond, const ZmBatch *batch, ZmVerdict *verdicts)
{
	/* These three are never left to the executor. */
	bool passes_doubts = batch->is_rechecked && cond->type != ZM_COND_TEST &&
						 cond->type != ZM_COND_IS_NULL &&
						 cond->type != ZM_COND_NOT_NULL;

	switch (cond->type)
	{
		case ZM_COND_FALSE:
			memset(verdicts, ZM_NONE, batch->count);
			return;
		case ZM_COND_TRUE:
			passes_doubts = true;
			break;
		case ZM_COND_MAYBE:
		case ZM_COND_LOCATED:
			break;
		case ZM_COND_AND:
		case ZM_COND_OR:
			/* The sieve goes through a long list faster than thousands of cohorts would. */
			if (batch->type == ZM_ENTRIES ? !cond->rows_only
										  : cond->nodes <= ZM_SHORT_CONDITION)
				judge_children(cond, batch, verdicts);
			return;
		default:
			if (batch->type == ZM_ENTRIES)
				judge_column(cond, batch, ZM_ENTRIES, verdicts);
			else
				judge_column(cond, batch, ZM_COHORTS, verdicts);
	}
	for (int i = 0, count = passes_doubts ? batch->count : 0; i < count; i++)
		verdicts[i] = verdicts[i] == ZM_NONE ? ZM_NONE : ZM_ALL;
}

/* Does the condition test a column that the entry has no usable bounds of? */
bool
zm_cond_lacks_bounds(const ZmCond *cond, const ZmLayout *layout,
					 const char *entry)
{
	const ZmColumn *column = cond->test.column;
	ListCell *cell;

	check_stack_depth();
	foreach(cell, cond->children)
	{
		const ZmCond *child = lfirst(cell);

		/* The guards of a long list test the same columns as its arms. */
		if (child->nodes <= ZM_SHORT_CONDITION &&
			zm_cond_lacks_bounds(child, layout, entry))
			return true;
	}
	return cond->type == ZM_COND_TEST &&
		   zm_entry_bounds_status(layout, entry, column, column->versions) ==
			   ZM_BOUNDS_UNUSABLE;
}

/*
 * "is_alternative" says that the entry may have passed by another arm of an OR,
 * so that this test could still rule it out altogether.
 */
static ZmParts
test_parts(const ZmCond *cond, const ZmLayout *layout, const char *entry,
		   ZmParts wanted, bool is_alternative)
{
	const ZmTest *test = &cond->test;
	ZmVerdict verdict = ZM_SOME;

	if (is_alternative)
		ask_kinds(cond, layout, entry, 1, &verdict);
	if (verdict == ZM_NONE)
		return 0;

	for (int i = 1; cond->type == ZM_COND_TEST && i < test->column->nfields;
		 i++)
	{
		const ZmField *field = &layout->fields[test->column->first_field + i];

		if (field->kind->parts != NULL)
			wanted &= field->kind->parts(field, entry + field->offset, test);
	}
	return wanted;
}

static ZmParts
find_parts(const ZmCond *cond, const ZmLayout *layout, const char *entry,
		   ZmParts wanted, bool is_alternative)
{
	ZmParts open = wanted; /* not yet ruled out by an AND, or in by an OR */
	bool is_or = cond->type == ZM_COND_OR;

	if (cond->type == ZM_COND_TEST || cond->type == ZM_COND_OWN)
		return test_parts(cond, layout, entry, wanted, is_alternative);
	if (cond->rows_only)
		return wanted;

	check_stack_depth();
	for (int i = 0; i < list_length(cond->children) && open != 0; i++)
	{
		ZmParts found = find_parts(list_nth(cond->children, i), layout, entry,
								   open, is_alternative || is_or);

		open = is_or ? open & ~found : found;
	}
	return is_or ? wanted & ~open : open;
}

/* Of these parts of a zone, those that can have rows that meet the condition. */
ZmParts
zm_cond_parts(const ZmCond *cond, const ZmLayout *layout, const char *entry,
			  ZmParts wanted)
{
	return find_parts(cond, layout, entry, wanted, false);
}
