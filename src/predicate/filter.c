/*
 * filter.c
 *	  The raw filter: tests a heap page's tuples before their visibility.
 *
 * The tuples may be dead, so nothing here may fail, call a type's function or
 * follow a TOAST pointer.  A tuple that cannot be judged is kept.
 */
#include "postgres.h"

#include "utils/array.h"

#include "compat.h"
#include "predicate/filter.h"
#include "predicate/raw.h"

typedef enum StepType
{
	STEP_NULL_TEST,
	STEP_KEYS,
	STEP_STRINGS,	 /* equality with one of some byte strings */
	STEP_FIRST_ITEM, /* the first element of a list is in a range of keys */
} StepType;

typedef struct Step
{
	StepType type;
	const ZmCond *cond;
	ZmRawAttribute attribute;
	ZmBound *strings; /* in compare_strings() order */
	ZmKeyRange first_item;
} Step;

struct ZmFilter
{
	bool whole; /* the steps are all of the condition */
	int nsteps;
	Step steps[FLEXIBLE_ARRAY_MEMBER];
};

/* Any total order serves for equality, and this one is the cheapest. */
static int
compare_strings(const void *a, const void *b)
{
	const ZmBound *left = a;
	const ZmBound *right = b;

	if (left->len != right->len)
		return left->len - right->len;
	return memcmp(left->data, right->data, left->len);
}

static bool
plan_strings(Step *step, const ZmTest *test)
{
	const ZmColumn *column = test->column;

	if (!test->equality || column->string == ZM_STRING_BITS ||
		(column->order == ZM_ORDER_COLLATED &&
		 !column->versions->collation->deterministic))
		return false;

	step->type = STEP_STRINGS;
	step->strings = MemoryContextAllocHuge(CurrentMemoryContext,
										   sizeof(ZmBound) * test->nranges);
	for (int i = 0; i < test->nranges; i++)
		step->strings[i] = test->values[i].end[ZM_LOWER];
	qsort(step->strings, test->nranges, sizeof(ZmBound), compare_strings);
	return true;
}

/*
 * The first element of an array, given what follows its varlena header, or
 * NULL if it is empty, has NULLs or is nonsense.  The bytes are not aligned.
 */
static inline const char *
first_item(const ZmType *element, const char *data, int len)
{
	ArrayType header;
	Size offset;

	if (len < (int) sizeof(ArrayType))
		return NULL;
	memcpy((char *) &header + VARHDRSZ, data, sizeof(ArrayType) - VARHDRSZ);
	if (header.ndim < 1 || header.ndim > MAXDIM || header.dataoffset != 0)
		return NULL;
	offset = ARR_OVERHEAD_NONULLS(header.ndim) - VARHDRSZ;
	return offset + element->len <= (Size) len ? data + offset : NULL;
}

static bool
plan_first_item(Step *step, const ZmTest *test)
{
	const ZmType *element = &test->column->element;

	if (element->key == ZM_KEY_NONE)
		return false;

	step->type = STEP_FIRST_ITEM;
	step->first_item = (ZmKeyRange){ZM_KEY_MIN, ZM_KEY_MAX};
	for (ZmSide side = ZM_LOWER; side <= ZM_UPPER; side++)
	{
		const ZmValueRange *range =
			&test->values[side == ZM_LOWER ? 0 : test->nranges - 1];
		const char *array = DatumGetPointer(range->value[side]);
		const char *item;
		ZmKeyRange equals;

		if (range->end[side].flags & ZM_BOUND_UNKNOWN)
			continue;
		item = first_item(element, VARDATA(array),
						  (int) (VARSIZE(array) - VARHDRSZ));
		if (item == NULL)
			continue;
		equals = zm_key_equals(element->key, zm_key_load(element->key, item));
		if (side == ZM_LOWER)
			step->first_item.first = equals.first;
		else
			step->first_item.last = equals.last;
	}
	return true;
}

static bool
plan_step(Step *step, const ZmCond *cond, TupleDesc desc)
{
	const ZmColumn *column = cond->test.column;

	if (column == NULL || column->heap_attno == InvalidAttrNumber ||
		cond->type == ZM_COND_NOT_UUID7)
		return false;

	if (cond->type != ZM_COND_TEST)
		step->type = STEP_NULL_TEST;
	else if (column->order == ZM_ORDER_KEY)
		step->type = STEP_KEYS;
	else if (column->string != ZM_STRING_NONE
				 ? !plan_strings(step, &cond->test)
				 : !plan_first_item(step, &cond->test))
		return false;

	step->cond = cond;
	zm_raw_attribute_init(&step->attribute, desc, column->heap_attno);
	return true;
}

/* Filters on those terms of the top-level AND that it can. */
ZmFilter *
zm_filter_create(const ZmCond *cond, TupleDesc desc)
{
	bool is_and = cond->type == ZM_COND_AND;
	int nterms = is_and ? list_length(cond->children) : 1;
	ZmFilter *filter =
		palloc(offsetof(ZmFilter, steps) + sizeof(Step) * nterms);

	filter->nsteps = 0;
	filter->whole = true;
	for (int i = 0; i < nterms && cond->type != ZM_COND_TRUE; i++)
	{
		if (plan_step(&filter->steps[filter->nsteps],
					  is_and ? list_nth(cond->children, i) : cond, desc))
			filter->nsteps++;
		else
			filter->whole = false;
	}
	return filter;
}

static pg_attribute_always_inline ZmRawResult
find(const ZmRawAttribute *attribute, Page page, OffsetNumber offset,
	 const char **data)
{
	ItemId item = PageGetItemId(page, offset);

	return zm_raw_find(attribute, (HeapTupleHeader) PageGetItem(page, item),
					   ItemIdGetLength(item), data);
}

/* High words from start to start + span, all in the ranges or all outside. */
typedef struct Stretch
{
	uint64 start;
	uint64 span;
	bool inside;
} Stretch;

/* Finds the stretch around a high word; false if the low word matters. */
static bool
find_stretch(const ZmTest *test, uint64 high, Stretch *stretch)
{
	const ZmKeyRange *ranges = test->keys;
	int i = zm_key_ranges_search(ranges, test->nranges, (ZmKey){high, 0});
	uint64 first;
	uint64 last;
	bool inside = i < test->nranges && ranges[i].first.high <= high;

	if (inside)
	{
		if (zm_key_less((ZmKey){high, 0}, ranges[i].first) ||
			zm_key_less(ranges[i].last, (ZmKey){high, PG_UINT64_MAX}))
			return false;
		first = ranges[i].first.high + (ranges[i].first.low != 0);
		last = ranges[i].last.high - (ranges[i].last.low != PG_UINT64_MAX);
	}
	else
	{
		first = i > 0 ? ranges[i - 1].last.high + 1 : 0;
		last = i < test->nranges ? ranges[i].first.high - 1 : PG_UINT64_MAX;
	}
	*stretch = (Stretch){first, last - first, inside};
	return true;
}

/*
 * Neighboring rows are mostly alike, so the stretch that one search finds
 * decides many of them with a single comparison.
 */
static pg_attribute_always_inline int
filter_keys(const Step *step, ZmKeyType type, Page page, OffsetNumber *offsets,
			int count, bool *exact)
{
	const ZmRawAttribute attribute = step->attribute;
	const ZmTest *test = &step->cond->test;
	bool one_range = test->nranges == 1 && type != ZM_KEY_UUID;
	bool known = one_range;
	Stretch stretch = {test->keys->first.high,
					   test->keys->last.high - test->keys->first.high, true};
	int kept = 0;

	for (int i = 0; i < count; i++)
	{
		const char *data;
		ZmRawResult result = find(&attribute, page, offsets[i], &data);
		bool keep = result == ZM_RAW_UNKNOWN;

		if (likely(result == ZM_RAW_FOUND))
		{
			uint64 high = zm_key_load_high(type, data);
			bool within = high - stretch.start <= stretch.span;

			if (one_range)
				keep = within;
			else if ((known && within) ||
					 (known = find_stretch(test, high, &stretch)))
				keep = stretch.inside;
			else
				keep = zm_key_ranges_contain(test->keys, test->nranges,
											 zm_key_load(type, data));
		}
		else if (keep)
			*exact = false;

		offsets[kept] = offsets[i];
		kept += keep;
	}
	return kept;
}

/* The commonest types get a loop of their own, with no switch in it. */
static int
filter_any_keys(const Step *step, Page page, OffsetNumber *offsets, int count,
				bool *exact)
{
	ZmKeyType type = step->cond->test.column->type.key;

	switch (type)
	{
		case ZM_KEY_INT32:
			return filter_keys(step, ZM_KEY_INT32, page, offsets, count, exact);
		case ZM_KEY_INT64:
			return filter_keys(step, ZM_KEY_INT64, page, offsets, count, exact);
		case ZM_KEY_UUID:
			return filter_keys(step, ZM_KEY_UUID, page, offsets, count, exact);
		default:
			return filter_keys(step, type, page, offsets, count, exact);
	}
}

static inline ZmVerdict
judge_varlena(const Step *step, const char *data)
{
	const ZmTest *test = &step->cond->test;
	const ZmColumn *column = test->column;
	const char *item;
	ZmBound string;

	if (column->type.len == -1 &&
		(VARATT_IS_1B_E(data) || VARATT_IS_4B_C(data)))
		return ZM_SOME;

	if (step->type == STEP_STRINGS)
	{
		string = zm_bound_of_string(column->string, PointerGetDatum(data));
		return bsearch(&string, step->strings, test->nranges, sizeof(ZmBound),
					   compare_strings) != NULL
				   ? ZM_ALL
				   : ZM_NONE;
	}

	item = first_item(&column->element, VARDATA_ANY(data),
					  (int) VARSIZE_ANY_EXHDR(data));
	if (item != NULL &&
		!zm_key_ranges_contain(&step->first_item, 1,
							   zm_key_load(column->element.key, item)))
		return ZM_NONE;
	return ZM_SOME;
}

static int
filter_others(const Step *step, Page page, OffsetNumber *offsets, int count,
			  bool *exact)
{
	int kept = 0;

	for (int i = 0; i < count; i++)
	{
		const char *data;
		ZmRawResult result = find(&step->attribute, page, offsets[i], &data);
		ZmVerdict verdict;

		if (result == ZM_RAW_UNKNOWN)
			verdict = ZM_SOME;
		else if ((result == ZM_RAW_NULL) !=
				 (step->cond->type == ZM_COND_IS_NULL))
			verdict = ZM_NONE;
		else if (step->type == STEP_NULL_TEST)
			verdict = ZM_ALL;
		else
			verdict = judge_varlena(step, data);

		if (verdict == ZM_SOME)
			*exact = false;
		offsets[kept] = offsets[i];
		kept += verdict != ZM_NONE;
	}
	return kept;
}

/*
 * Drops the offsets of tuples that cannot meet the condition, and returns how
 * many are left.  *exact says whether those all do.  The page is share-locked.
 */
int
zm_filter_page(const ZmFilter *filter, Page page, OffsetNumber *offsets,
			   int count, bool *exact)
{
	*exact = filter->whole;
	for (int i = 0; i < filter->nsteps && count > 0; i++)
	{
		const Step *step = &filter->steps[i];

		if (step->type == STEP_KEYS)
			count = filter_any_keys(step, page, offsets, count, exact);
		else
			count = filter_others(step, page, offsets, count, exact);
	}
	return count;
}
