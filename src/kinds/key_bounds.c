/*
 * key_bounds.c
 *	  The kind that keeps the least and greatest key.
 *
 * The summary is the complement of the least key's high word and the greatest
 * key's high word, then for uuid the same of the low words.  The complement
 * makes all zeros an empty interval.
 *
 * For example, the int4 values 3, 9 and 5 have the keys 2^63 + 3 and so on,
 * and are stored as ~(2^63 + 3) and 2^63 + 9.  Zeros read back as a least key
 * of 2^64 - 1 and a greatest of 0, so the first value replaces both.
 */
#include "postgres.h"

#include "kinds/built_in.h"

/* A guessed lead is so many of the key's steps, and at most one in so many of the span. */
#define LEAD_STEPS 64
#define LEAD_ONE_IN 16

static inline bool
is_wide(const ZmField *field)
{
	return field->column->type.key == ZM_KEY_UUID;
}

static inline ZmKeyRange
load(const char *summary, bool wide)
{
	const uint64 *words = (const uint64 *) summary;

	return (ZmKeyRange){{~words[0], wide ? ~words[2] : 0},
						{words[1], wide ? words[3] : 0}};
}

static inline void
store(char *summary, bool wide, ZmKeyRange bounds)
{
	uint64 *words = (uint64 *) summary;

	words[0] = ~bounds.first.high;
	words[1] = bounds.last.high;
	if (wide)
	{
		words[2] = ~bounds.first.low;
		words[3] = bounds.last.low;
	}
}

static inline void
extend(ZmKeyRange *bounds, ZmKey least, ZmKey greatest)
{
	if (zm_key_less(least, bounds->first))
		bounds->first = least;
	if (zm_key_less(bounds->last, greatest))
		bounds->last = greatest;
}

/* False if the summary has no values. */
static bool
get_bounds(const ZmField *field, const char *summary, ZmKeyRange *bounds)
{
	*bounds = load(summary, is_wide(field));
	return !zm_key_less(bounds->last, bounds->first);
}

static bool
key_bounds_choose(const ZmColumn *column, const ZmChoice *choice,
				  uint16 *params)
{
	return column != NULL && column->order == ZM_ORDER_KEY &&
		   !zm_is_equality_only(column);
}

static int
key_bounds_width(const ZmField *field)
{
	if (field->column->order != ZM_ORDER_KEY)
		return -1;
	return (is_wide(field) ? 4 : 2) * (int) sizeof(uint64);
}

static void
key_bounds_add(const ZmField *field, char *summary, const ZmValues *values)
{
	ZmKeyRange bounds = load(summary, is_wide(field));

	for (int i = 0; i < values->count; i++)
		extend(&bounds, values->keys[i], values->keys[i]);
	store(summary, is_wide(field), bounds);
}

/* A rising key takes the upper bound further than is needed, so the next ones are inside. */
static void
key_bounds_widen(const ZmField *field, char *summary, const ZmValues *value)
{
	ZmKeyRange bounds = load(summary, is_wide(field));
	ZmKey key = value->keys[0];
	ZmKey further = key;

	if (value->lead != 0 && zm_key_less(bounds.last, key))
		further.high =
			zm_key_overreach(field->column->type.key, key.high, value->lead);
	extend(&bounds, key, further);
	store(summary, is_wide(field), bounds);
}

/*
 * A key just above the bounds is taken for one of a rising series.  A longer step is usual
 * while a zone has few rows, but above the leaves it is a jump, which says nothing.
 */
static uint64
key_bounds_guess_lead(const ZmField *field, const char *summary, ZmKey key)
{
	ZmKeyRange bounds;
	uint64 step;
	uint64 most;

	if (!get_bounds(field, summary, &bounds) || key.high <= bounds.last.high)
		return 0;
	step = key.high - bounds.last.high;
	most = (bounds.last.high - bounds.first.high) / LEAD_ONE_IN;
	if (step <= most / LEAD_STEPS)
		return step * LEAD_STEPS;
	return field->leaf && step <= most ? most : 0;
}

static void
key_bounds_merge(const ZmField *field, char *summary,
				 const ZmSummaries *children, const char *old)
{
	ZmKeyRange bounds = load(summary, is_wide(field));

	for (int i = 0; i < children->count; i++)
	{
		ZmKeyRange child = load(zm_summary_at(children, i), is_wide(field));

		extend(&bounds, child.first, child.last);
	}
	store(summary, is_wide(field), bounds);
}

/*
 * No value passes if the bounds meet none of the test's ranges, and all pass
 * if they lie within one.
 */
static void
key_bounds_judge(const ZmSummaries *summaries, const ZmTest *test,
				 ZmVerdict *verdicts)
{
	const ZmKeyRange *ranges = test->keys;
	bool wide = is_wide(summaries->field);
	uint64 least = ranges[0].first.high;
	uint64 greatest = ranges[test->nranges - 1].last.high;
	int next = 0;

	Assert(ranges != NULL && test->nranges > 0);
	for (int i = 0; i < summaries->count; i++)
	{
		ZmKeyRange bounds;

		if (verdicts[i] != ZM_SOME)
			continue;

		bounds = load(zm_summary_at(summaries, i), wide);
		if (bounds.last.high < least || bounds.first.high > greatest ||
			zm_key_less(bounds.last, bounds.first))
		{
			verdicts[i] = ZM_NONE;
			continue;
		}

		/*
		 * Find the first range that does not end below the bounds.  On ordered
		 * data it is usually the same as for the previous entry.
		 */
		if ((next < test->nranges &&
			 zm_key_less(ranges[next].last, bounds.first)) ||
			(next > 0 && !zm_key_less(ranges[next - 1].last, bounds.first)))
			next = zm_key_ranges_search(ranges, test->nranges, bounds.first);

		if (next == test->nranges ||
			zm_key_less(bounds.last, ranges[next].first))
			verdicts[i] = ZM_NONE;
		else if (!zm_key_less(bounds.first, ranges[next].first) &&
				 !zm_key_less(ranges[next].last, bounds.last))
			verdicts[i] = ZM_ALL;
	}
}

static bool
key_bounds_limit(const ZmField *field, const char *summary, ZmSide side,
				 ZmLimit *limit)
{
	ZmKeyRange bounds = load(summary, is_wide(field));

	limit->key = side == ZM_LOWER ? bounds.first : bounds.last;
	limit->bound.flags = ZM_BOUND_PRESENT;

	/*
	 * -0 and +0 are equal but have different keys.  If the limit is one of
	 * them and the other is within the bounds, rows may have either.
	 */
	if (zm_key_is_float(field->column->type.key) &&
		bounds.first.high <= ZM_KEY_MINUS_ZERO &&
		bounds.last.high >= ZM_KEY_PLUS_ZERO &&
		limit->key.high ==
			(side == ZM_LOWER ? ZM_KEY_MINUS_ZERO : ZM_KEY_PLUS_ZERO))
		limit->bound.flags |= ZM_BOUND_TIED;
	return !zm_key_less(bounds.last, bounds.first);
}

static void
key_bounds_print(const ZmField *field, const char *summary, bool sealed,
				 StringInfo json)
{
	const ZmType *type = &field->column->type;
	ZmKeyRange bounds;

	if (!get_bounds(field, summary, &bounds))
		return;
	zm_print_member(
		json, "min",
		zm_type_output(type->oid, zm_key_to_datum(type->key, bounds.first)));
	zm_print_member(
		json, "max",
		zm_type_output(type->oid, zm_key_to_datum(type->key, bounds.last)));
}

const ZmKind zm_key_bounds_kind = {
	.id = ZM_KIND_KEY_BOUNDS,
	.name = "bounds",
	.align = sizeof(uint64),
	.choose = key_bounds_choose,
	.width = key_bounds_width,
	.add = key_bounds_add,
	.widen = key_bounds_widen,
	.guess_lead = key_bounds_guess_lead,
	.merge = key_bounds_merge,
	.judge = key_bounds_judge,
	.limit = key_bounds_limit,
	.is_exact = zm_always_exact,
	.print = key_bounds_print,
};
