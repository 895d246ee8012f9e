/*
 * value_bounds.c
 *	  The kind that keeps a pair of capped bounds, for an order that is fixed.
 *
 * It serves the types that have no key, such as numeric, bytea and arrays.  The
 * summary is one pair: see bound_pair.c.
 *
 * The first parameter is bound_bytes.
 */
#include "postgres.h"

#include "kinds/bound_pair.h"
#include "kinds/built_in.h"

/* An included column is mostly an amount or a category.  This holds a UUID as text. */
#define INCLUDED_BOUND_BYTES 36

static bool
suits(const ZmColumn *column)
{
	return column->order == ZM_ORDER_BYTES || column->order == ZM_ORDER_LIST ||
		   column->order == ZM_ORDER_FUNCTION;
}

static bool
value_bounds_choose(const ZmColumn *column, const ZmChoice *choice,
					uint16 *params)
{
	if (column == NULL || !suits(column) || zm_is_equality_only(column))
		return false;
	params[0] =
		column->included ? INCLUDED_BOUND_BYTES : ZM_DEFAULT_BOUND_BYTES;
	if (choice->options.bound_bytes > 0)
		params[0] = choice->options.bound_bytes;
	return true;
}

static int
value_bounds_width(const ZmField *field)
{
	if (!suits(field->column) || field->params[0] < ZM_MIN_BOUND_BYTES ||
		field->params[0] > ZM_MAX_BOUND_BYTES)
		return -1;
	return zm_pair_width(field->column, field->params[0]);
}

/*
 * Each value is capped before it is compared, so that the result is the same
 * whether the values come one by one or together.
 */
static void
value_bounds_add(const ZmField *field, char *summary, const ZmValues *values)
{
	const ZmColumn *column = field->column;

	for (int i = 0; i < values->count; i++)
	{
		ZmBoundSpace whole_space;
		ZmBound whole =
			zm_bound_of_value(column, values->datums[i], &whole_space);

		for (ZmSide side = ZM_LOWER; side <= ZM_UPPER; side++)
		{
			ZmBoundSpace space;
			ZmBound capped = zm_bound_cap(column, whole, side, &space);

			zm_pair_extend(column, summary, side, &capped);
		}
	}
}

static void
value_bounds_merge(const ZmField *field, char *summary,
				   const ZmSummaries *children, const char *old)
{
	for (int i = 0; i < children->count; i++)
		zm_pair_merge(field->column, summary, zm_summary_at(children, i), 0);
}

static void
value_bounds_judge(const ZmSummaries *summaries, const ZmTest *test,
				   ZmVerdict *verdicts)
{
	bool below = false;

	for (int i = 0; i < summaries->count; i++)
	{
		if (verdicts[i] == ZM_SOME)
			verdicts[i] =
				zm_pair_judge(zm_summary_at(summaries, i), test, &below);
	}
}

static void
value_bounds_keep(const ZmField *field, char *summary, const char *old,
				  bool unread)
{
	if (unread)
		zm_pair_merge(field->column, summary, old, ZM_BOUND_LOOSE);
}

static bool
value_bounds_limit(const ZmField *field, const char *summary, ZmSide side,
				   ZmLimit *limit)
{
	if (zm_pair_is_empty(summary))
		return false;
	limit->bound = zm_pair_get(field->column, summary, side);
	return true;
}

static bool
value_bounds_is_exact(const ZmField *field, const char *summary)
{
	return zm_pair_is_empty(summary) ||
		   !((zm_pair_get(field->column, summary, ZM_LOWER).flags |
			  zm_pair_get(field->column, summary, ZM_UPPER).flags) &
			 (ZM_BOUND_LOOSE | ZM_BOUND_UNKNOWN | ZM_BOUND_TIED));
}

static void
value_bounds_print(const ZmField *field, const char *summary, bool sealed,
				   StringInfo json)
{
	zm_pair_print(field->column, summary, json);
}

const ZmKind zm_value_bounds_kind = {
	.id = ZM_KIND_VALUE_BOUNDS,
	.name = "bounds",
	.align = sizeof(uint16),
	.capped = true,
	.choose = value_bounds_choose,
	.width = value_bounds_width,
	.add = value_bounds_add,
	.widen = value_bounds_add,
	.merge = value_bounds_merge,
	.judge = value_bounds_judge,
	.keep = value_bounds_keep,
	.limit = value_bounds_limit,
	.is_exact = value_bounds_is_exact,
	.print = value_bounds_print,
};
