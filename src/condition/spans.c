/*
 * spans.c
 *	  The ranges of the locator's keys in which a condition's rows lie.
 *
 * As for a B-tree, the first key column must be tested, and a further one narrows the
 * search only while those before it are tested for single values.  With the key
 * (tenant, ts), "tenant IN (3, 8) AND ts > x" has two spans: from (3, x) to the last key
 * that starts with 3, and the same for 8.
 *
 * Spans may take in too much, as the rows are tested anyway.  But an end that the condition
 * excludes is left out where its normalized key allows: "amount > 0" may exclude most of a table.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "condition/spans.h"

/* A further column is left out if it would make more spans than this. */
#define MAX_COMBINATIONS 4096

/* Neighboring integers are folded into a range.  This many are counted out again. */
#define MAX_COUNTED_OUT 256

/* What spans are wanted of. */
typedef struct Request
{
	const ZmColumn *columns;
	int nkeys;
	bool
		points; /* single values of the last column are not to be folded into ranges */
} Request;

/* A part of a condition, and the ANDs around it whose short tests hold there too. */
typedef struct Scope
{
	const ZmCond *cond;
	const struct Scope *outer;
} Scope;

static ZmKeySpan *
allocate_spans(Size count)
{
	return MemoryContextAllocHuge(CurrentMemoryContext,
								  sizeof(ZmKeySpan) * count);
}

/* Can the locator search by this operand of an AND, which is of this column? */
static bool
is_searchable(const ZmCond *cond, const ZmColumn *column)
{
	if (cond->test.column != column)
		return false;
	if (cond->type == ZM_COND_TEST)
		return cond->test.equality || cond->test.keys != NULL ||
			   zm_normkey_traits(column).ordered;
	return cond->type == ZM_COND_IS_NULL || cond->test.nranges > 0;
}

/* The condition's test of the column, or NULL.  Of several, that with fewest ranges. */
static const ZmCond *
test_of(const ZmCond *cond, const ZmColumn *column)
{
	const ZmCond *best = NULL;
	ListCell *cell;

	if (cond->type != ZM_COND_AND)
		return is_searchable(cond, column) ? cond : NULL;
	foreach(cell, cond->children)
	{
		const ZmCond *child = lfirst(cell);

		if (is_searchable(child, column) &&
			(best == NULL || child->test.nranges < best->test.nranges))
			best = child;
	}
	return best;
}

static const ZmCond *
test_in_scope(const Scope *scope, const ZmColumn *column)
{
	const ZmCond *test = test_of(scope->cond, column);

	while (test == NULL && (scope = scope->outer) != NULL)
	{
		test = test_of(scope->cond, column);
		if (test != NULL && test->test.nranges > ZM_SHORT_CONDITION)
			test = NULL;
	}
	return test;
}

/* The number of keys in a range, or more than MAX_COUNTED_OUT. */
static uint64
count_keys(const ZmColumn *column, const ZmKeyRange *range)
{
	uint64 more = range->last.high - range->first.high;

	if (column->type.key == ZM_KEY_UUID)
		more = more == 0 ? range->last.low - range->first.low : PG_UINT64_MAX;
	return Min(more, MAX_COUNTED_OUT) + 1;
}

/* How many single values pass the test, or 0 if it is of ranges. */
static int64
count_points(const ZmCond *cond)
{
	const ZmTest *test = &cond->test;
	int64 count = 0;

	if (cond->type == ZM_COND_IS_NULL)
		return 1;
	if (test->keys == NULL)
		return test->equality ? test->nranges : 0;
	for (int i = 0; i < test->nranges; i++)
		count += (int64) count_keys(test->column, &test->keys[i]);
	return count - test->nranges < MAX_COUNTED_OUT ? count : 0;
}

/*
 * Moves an end of a span just inside the keys that start with it.  An end stands for all the
 * normalized keys that it starts, so from 61 00 00 the next lower end is 61 00 01, and the next upper end
 * is 60.  The marker before the value stops the carry.
 */
static void
step_inside(ZmNormKey *end, ZmSide side)
{
	uint8 limit = side == ZM_LOWER ? PG_UINT8_MAX : 0;

	while (end->bytes[end->len - 1] == limit)
		end->len--;
	end->bytes[end->len - 1] += side == ZM_LOWER ? 1 : -1;
}

/* Where a span has this side of a range of the column's values. */
static ZmNormKey *
end_of(ZmKeySpan *span, const ZmColumn *column, ZmSide side)
{
	return zm_goes_backward(column, side) ? &span->last : &span->first;
}

static void
add_end(ZmKeySpan *span, const ZmColumn *column, const ZmValueRange *range,
		ZmSide side)
{
	ZmNormKey *normkey = end_of(span, column, side);

	if (range->end[side].flags & ZM_BOUND_UNKNOWN)
		zm_normkey_add_any_value(normkey, column);
	else if (column->string != ZM_STRING_NONE)
	{
		ZmBound end = range->end[side];

		/* The lower end of a prefix must not look like a whole string. */
		if (!range->excludes[side])
			end.flags |= range->end[ZM_UPPER].flags & ZM_BOUND_CUT;
		zm_normkey_add_string(normkey, column, &end);
	}
	else
		zm_normkey_add_value(normkey, column, range->value[side]);

	/* Other values can have a normalized key that is cut or lossy, and they may pass. */
	if (range->excludes[side] && normkey->len < column->key_bytes &&
		!(range->end[side].flags & (ZM_BOUND_UNKNOWN | ZM_BOUND_CUT)) &&
		!zm_normkey_traits(column).lossy)
		step_inside(normkey, normkey == &span->first ? ZM_LOWER : ZM_UPPER);
}

static bool
is_empty(const ZmKeySpan *span)
{
	return zm_prefix_compare(span->first.bytes, span->first.len,
							 span->last.bytes, span->last.len) > 0;
}

static ZmKeySpan *
add_span(ZmKeySpans *spans, const ZmNormKey *before)
{
	ZmKeySpan *span = &spans->items[spans->count++];

	span->first = span->last = *before;
	return span;
}

/* Adds a span for each key of a range, after the earlier columns' values. */
static void
count_out(ZmKeySpans *spans, const ZmNormKey *before, const ZmColumn *column,
		  const ZmKeyRange *range)
{
	ZmKey key = range->first;

	for (uint64 left = count_keys(column, range); left > 0; left--)
	{
		ZmKeySpan *span = add_span(spans, before);

		zm_normkey_add_key(&span->first, column, key);
		span->last = span->first;
		if (column->type.key == ZM_KEY_UUID)
			key.low++;
		else
			key.high++;
	}
}

/* Adds the spans of a test, after the earlier columns' values. */
static void
add_test(ZmKeySpans *spans, const ZmNormKey *before, const ZmCond *cond,
		 bool as_points)
{
	const ZmTest *test = &cond->test;
	const ZmColumn *column = test->column;
	ZmKeySpan *span;

	if (cond->type == ZM_COND_IS_NULL)
	{
		span = add_span(spans, before);
		zm_normkey_add_null(&span->first, column);
		span->last = span->first;
	}
	for (int i = 0; i < test->nranges; i++)
	{
		CHECK_FOR_INTERRUPTS();
		if (test->keys != NULL && as_points)
		{
			count_out(spans, before, column, &test->keys[i]);
			continue;
		}
		span = add_span(spans, before);
		if (test->keys != NULL)
		{
			zm_normkey_add_key(end_of(span, column, ZM_LOWER), column,
							   test->keys[i].first);
			zm_normkey_add_key(end_of(span, column, ZM_UPPER), column,
							   test->keys[i].last);
		}
		else
		{
			add_end(span, column, &test->values[i], ZM_LOWER);
			add_end(span, column, &test->values[i], ZM_UPPER);
		}
	}
}

static void
cut_to_order(ZmKeySpans *spans, const ZmColumn *column)
{
	for (int i = 0; i < spans->count; i++)
	{
		zm_normkey_cut_to_order(&spans->items[i].first, column);
		zm_normkey_cut_to_order(&spans->items[i].last, column);
	}
}

/* An excluded end can have stepped past the other. */
static void
drop_empty(ZmKeySpans *spans)
{
	int kept = 0;

	for (int i = 0; i < spans->count; i++)
	{
		if (!is_empty(&spans->items[i]))
			spans->items[kept++] = spans->items[i];
	}
	spans->count = kept;
}

/* The spans of the tests that are the condition, or operands of its AND. */
static bool
spans_of_tests(const Request *request, const Scope *scope, ZmKeySpans *spans)
{
	const ZmColumn *columns = request->columns;
	ZmKeySpan everything = {0};
	const ZmCond *test = test_in_scope(scope, &columns[0]);

	*spans = (ZmKeySpans){1, &everything, true, 0};
	for (int i = 0; test != NULL && spans->points; i++)
	{
		const ZmCond *next = i + 1 < request->nkeys
								 ? test_in_scope(scope, &columns[i + 1])
								 : NULL;
		int64 points = count_points(test);
		bool as_points = points > 0 && (next != NULL || request->points ||
										points == test->test.nranges);
		int64 each = as_points ? points : Max(test->test.nranges, 1);
		ZmKeySpans longer = {.points =
								 as_points || test->type == ZM_COND_IS_NULL,
							 .columns = spans->columns | (uint32) 1 << i};

		if (i > 0 && each > 1 && spans->count * each > MAX_COMBINATIONS)
			break;
		longer.items = allocate_spans(spans->count * each);
		for (int s = 0; s < spans->count; s++)
			add_test(&longer, &spans->items[s].first, test, as_points);
		*spans = longer;
		test = next;
	}
	if (spans->columns == 0)
	{
		spans->items = NULL;
		return false;
	}
	if (columns->folds &&
		!(spans->points && spans->columns >> (request->nkeys - 1)))
		cut_to_order(spans, columns);
	if (!spans->points)
		drop_empty(spans);
	return true;
}

static int
compare_spans(const void *a, const void *b, void *arg)
{
	const ZmNormKey *left = &((const ZmKeySpan *) a)->first;
	const ZmNormKey *right = &((const ZmKeySpan *) b)->first;

	return zm_normkey_compare(left->bytes, left->len, right->bytes, right->len);
}

/* Positive if a span that ends with "a" goes on beyond one that ends with "b". */
static int
compare_ends(const ZmNormKey *a, const ZmNormKey *b)
{
	return zm_start_compare(b, a, true);
}

/* Joins the sorted spans that overlap, as those of long keys that are cut alike do. */
static void
join_overlapping(ZmKeySpans *spans)
{
	ZmKeySpan *last = spans->items;

	for (int i = 1; i < spans->count; i++)
	{
		const ZmKeySpan *next = &spans->items[i];

		if (zm_prefix_compare(last->last.bytes, last->last.len,
							  next->first.bytes, next->first.len) < 0)
		{
			*++last = *next;
			continue;
		}
		if (compare_ends(&next->last, &last->last) > 0)
			last->last = next->last;
	}
	spans->count = (int) (last - spans->items) + 1;
}

/* Arms of an OR come in any order, and so do the normalized keys of an enum, a word, a hash or a column that descends. */
static void
put_in_order(ZmKeySpans *spans)
{
	if (spans->count <= 1)
		return;
	qsort_interruptible(spans->items, spans->count, sizeof(ZmKeySpan),
						compare_spans, NULL);
	join_overlapping(spans);
}

/* The keys that are in both. */
ZmKeySpans
zm_spans_intersect(const ZmKeySpans *a, const ZmKeySpans *b)
{
	ZmKeySpans both = {0, allocate_spans((Size) a->count + b->count),
					   a->points && b->points, a->columns | b->columns};

	for (int i = 0, j = 0; i < a->count && j < b->count;)
	{
		const ZmKeySpan *left = &a->items[i];
		const ZmKeySpan *right = &b->items[j];
		ZmKeySpan *span = &both.items[both.count];

		span->first =
			compare_spans(left, right, NULL) > 0 ? left->first : right->first;
		span->last = compare_ends(&left->last, &right->last) < 0
						 ? a->items[i++].last
						 : b->items[j++].last;
		both.count += !is_empty(span);
	}
	return both;
}

/*
 * Takes the keys that start with a prefix off the start of the spans, with all before them, or
 * else off their end, with all after them.
 */
void
zm_spans_pass(ZmKeySpans *spans, const ZmNormKey *prefix, bool backward)
{
	ZmNormKey beyond = *prefix;

	step_inside(&beyond, backward ? ZM_UPPER : ZM_LOWER);
	for (; spans->count > 0; spans->count--, spans->items += !backward)
	{
		ZmKeySpan *span = &spans->items[backward ? spans->count - 1 : 0];
		ZmNormKey *near = backward ? &span->last : &span->first;

		if (zm_start_compare(near, &beyond, backward) < 0)
			*near = beyond;
		if (!is_empty(span))
			return;
	}
}

static void
put_behind(ZmNormKey *whole, const ZmNormKey *prefix, const ZmNormKey *rest,
		   const ZmColumn *column)
{
	*whole = *prefix;
	whole->len = (uint8) Min(prefix->len + rest->len, zm_ordered_bytes(column));
	memcpy(whole->bytes + prefix->len, rest->bytes, whole->len - prefix->len);
}

/*
 * Puts spans of later key columns behind a prefix, which has been cut to the bytes that keep
 * their order.  "whole" must have room for them.
 */
void
zm_spans_behind(ZmKeySpans *whole, const ZmNormKey *prefix,
				const ZmKeySpans *later, const ZmColumn *column)
{
	whole->count = later->count;
	for (int i = 0; i < later->count; i++)
	{
		put_behind(&whole->items[i].first, prefix, &later->items[i].first,
				   column);
		put_behind(&whole->items[i].last, prefix, &later->items[i].last,
				   column);
	}
	if (whole->count > 1)
		join_overlapping(whole);
}

static bool find_spans(const Request *request, const Scope *scope,
					   ZmKeySpans *spans);

static bool
spans_of_arms(const Request *request, const ZmCond *cond, const Scope *outer,
			  ZmKeySpans *spans)
{
	int narms = list_length(cond->children);
	ZmKeySpans *arms = palloc(sizeof(ZmKeySpans) * narms);
	Size count = 0;

	for (int i = 0; i < narms; i++)
	{
		Scope arm = {list_nth(cond->children, i),
					 cond->nodes <= ZM_SHORT_CONDITION ? outer : NULL};

		if (!find_spans(request, &arm, &arms[i]))
			return false;
		count += arms[i].count;
	}

	*spans = (ZmKeySpans){0, allocate_spans(count), true, PG_UINT32_MAX};
	for (int i = 0; i < narms; i++)
	{
		memcpy(spans->items + spans->count, arms[i].items,
			   sizeof(ZmKeySpan) * arms[i].count);
		spans->count += arms[i].count;
		spans->points &= arms[i].points;
		spans->columns &= arms[i].columns;
	}
	put_in_order(spans);
	return true;
}

/* As in "tenant = 3 AND (ts, id) > (x, y)", an OR can narrow what the tests beside it give. */
static bool
may_narrow(const Request *request, const ZmCond *cond, const ZmKeySpans *spans)
{
	return !request->points && cond->nodes <= ZM_SHORT_CONDITION &&
		   spans->count <= ZM_SHORT_CONDITION &&
		   (zm_cond_columns(cond) & (spans->columns << 1 | 1)) != 0;
}

static bool
find_spans(const Request *request, const Scope *scope, ZmKeySpans *spans)
{
	ListCell *cell;
	bool found;

	check_stack_depth();
	if (scope->cond->type == ZM_COND_OR)
		return spans_of_arms(request, scope->cond, scope->outer, spans);
	found = spans_of_tests(request, scope, spans);
	if (found)
		put_in_order(spans);
	foreach(cell, scope->cond->children)
	{
		const ZmCond *child = lfirst(cell);
		ZmKeySpans arms;

		if (child->type != ZM_COND_OR ||
			(found && !may_narrow(request, child, spans)) ||
			!spans_of_arms(request, child, scope, &arms))
			continue;
		*spans = found ? zm_spans_intersect(spans, &arms) : arms;
		found = true;
	}
	return found;
}

/*
 * Gives spans that hold the key of every row that meets the condition, if it limits the
 * first of the "nkeys" key columns.  They are in the current memory context.
 */
bool
zm_cond_spans(const ZmCond *cond, const ZmColumn *columns, int nkeys,
			  ZmKeySpans *spans)
{
	Request request = {columns, nkeys, false};

	return nkeys > 0 && find_spans(&request, &(Scope){cond}, spans);
}

/* The same, if the condition allows only single values of all those columns: a span for each. */
bool
zm_cond_points(const ZmCond *cond, const ZmColumn *columns, int nkeys,
			   ZmKeySpans *spans)
{
	Request request = {columns, nkeys, true};

	Assert(nkeys > 0);
	return find_spans(&request, &(Scope){cond}, spans) && spans->points &&
		   (spans->columns >> (nkeys - 1) & 1);
}

/* A bit for each column that the condition tests. */
uint32
zm_cond_columns(const ZmCond *cond)
{
	uint32 columns =
		cond->test.column ? (uint32) 1 << cond->test.column->number : 0;
	ListCell *cell;

	/* Rather than walk a long list, assume the worst. */
	if (cond->nodes > ZM_SHORT_CONDITION)
		return PG_UINT32_MAX;
	foreach(cell, cond->children)
		columns |= zm_cond_columns(lfirst(cell));
	return columns;
}

/* About how many spans the condition would give by its first key column.  This is quick. */
int
zm_cond_count_spans(const ZmCond *cond, const ZmColumn *column)
{
	const ZmCond *test = test_of(cond, column);

	return test != NULL ? test->test.nranges : cond->nodes;
}
