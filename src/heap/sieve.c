/*
 * sieve.c
 *	  The sieve: tests a heap page's tuples before their visibility.
 *
 * Most rows of a zone that is read do not match.  Comparing their bytes where
 * they lie is much cheaper than checking their visibility and putting them in a
 * slot.  Each term of the condition's top-level AND that allows it becomes a
 * step, which shortens the page's list of offsets.
 *
 * The tuples may be dead, so nothing here may fail, call a type's function or
 * follow a TOAST pointer.  A tuple that cannot be judged is kept.
 */
#include "postgres.h"

#include "access/tupmacs.h"
#include "utils/array.h"
#include "utils/memutils.h"

#include "compat.h"
#include "heap/raw.h"
#include "heap/sieve.h"

typedef enum StepType
{
	STEP_NULL_TEST,
	STEP_KEYS,
	STEP_STRINGS, /* equality with one of some byte strings */
	STEP_LISTS,	  /* ranges of lists whose elements have keys */
	STEP_OWN,	  /* an operator that a kind tests */
} StepType;

/* The elements of an ordinary array, where they lie.  They are not aligned. */
typedef struct Items
{
	const char *data;
	int count;
} Items;

/* The two ends of a range of lists, by ZmSide.  An absent end has no data. */
typedef Items ListEnds[2];

typedef struct Step
{
	StepType type;
	const ZmCond *cond;
	ZmRawAttribute attribute;
	ZmStringType string_type;
	int nstrings;
	ZmBound *strings; /* in compare_strings() order */
	ListEnds *ends;
	int element_stride;
} Step;

struct ZmSieve
{
	bool whole; /* the steps are all of the condition */
	int nsteps;
	Step steps[FLEXIBLE_ARRAY_MEMBER];
};

/* The strings of one zone tend to start alike, and to end differently. */
static inline uint32
last_bytes(const ZmBound *string)
{
	uint32 word;

	memcpy(&word, string->data + string->len - sizeof(word), sizeof(word));
	return word;
}

/* Any total order serves for equality, and this one is the cheapest. */
static inline int
compare_strings(const void *a, const void *b)
{
	const ZmBound *left = a;
	const ZmBound *right = b;

	if (left->len != right->len)
		return left->len - right->len;
	if (left->len >= (int) sizeof(uint32) &&
		last_bytes(left) != last_bytes(right))
		return last_bytes(left) < last_bytes(right) ? -1 : 1;
	return memcmp(left->data, right->data, left->len);
}

static int
compare_for_sort(const void *a, const void *b, void *arg)
{
	return compare_strings(a, b);
}

/* Room for an item for each range, which lasts as long as the condition does. */
static void *
allocate_sieve_form(ZmCond *cond, Size item_size)
{
	return MemoryContextAllocHuge(GetMemoryChunkContext(cond),
								  item_size * cond->test.nranges);
}

/* Makes a step for equality of strings, if equal strings have equal bytes. */
static bool
plan_strings(Step *step, ZmCond *cond)
{
	const ZmTest *test = &cond->test;

	if (!zm_test_is_of_bytes(test))
		return false;

	step->type = STEP_STRINGS;
	step->string_type = test->column->string;
	step->nstrings = test->nranges;
	if (cond->sieve_form == NULL)
	{
		ZmBound *strings = allocate_sieve_form(cond, sizeof(ZmBound));

		for (int i = 0; i < test->nranges; i++)
			strings[i] = test->values[i].end[ZM_LOWER];
		qsort_interruptible(strings, test->nranges, sizeof(ZmBound),
							compare_for_sort, NULL);
		cond->sieve_form = strings;
	}
	step->strings = cond->sieve_form;
	return true;
}

/*
 * Finds the elements of an array that is in line and not compressed.  Returns
 * false if it has NULLs or unusual dimensions, or is nonsense.
 */
static inline bool
find_items(const Step *step, const char *array, Items *items)
{
	struct
	{
		int32 ndim;
		int32 dataoffset;
		Oid elemtype;
		int32 count;
		int32 lower_bound;
	} header;
	const char *data = VARDATA_ANY(array);
	int64 len = (int64) VARSIZE_ANY_EXHDR(array);

	if (len < (int64) sizeof(header))
	{
		/* Only an array of no dimensions is this short. */
		*items = (Items){data, 0};
		return true;
	}
	memcpy(&header, data, sizeof(header));
	*items = (Items){data + ARR_OVERHEAD_NONULLS(1) - VARHDRSZ, header.count};
	return header.ndim == 1 && header.dataoffset == 0 &&
		   header.lower_bound == 1 && header.count > 0 &&
		   (int64) header.count * step->element_stride <=
			   len - (items->data - data);
}

/* The ends of the ranges, or NULL if one is not an ordinary array. */
static ListEnds *
find_list_ends(const Step *step, ZmCond *cond)
{
	ListEnds *ends = allocate_sieve_form(cond, sizeof(ListEnds));

	for (int i = 0; i < cond->test.nranges; i++)
	{
		const ZmValueRange *range = &cond->test.values[i];

		for (ZmSide side = ZM_LOWER; side <= ZM_UPPER; side++)
		{
			if (range->end[side].flags & ZM_BOUND_UNKNOWN)
				ends[i][side].data = NULL;
			else if (!find_items(step, DatumGetPointer(range->value[side]),
								 &ends[i][side]))
			{
				pfree(ends);
				return NULL;
			}
		}
	}
	return ends;
}

/* Makes a step for ranges of lists, if their elements have keys. */
static bool
plan_lists(Step *step, ZmCond *cond)
{
	static ListEnds unusable;
	const ZmType *element = &cond->test.column->element;

	if (element->key == ZM_KEY_NONE)
		return false;

	step->type = STEP_LISTS;
	step->element_stride =
		(int) att_align_nominal(element->len, element->align);
	if (cond->sieve_form == NULL)
		cond->sieve_form = find_list_ends(step, cond);
	if (cond->sieve_form == NULL)
		cond->sieve_form = &unusable;
	step->ends = cond->sieve_form;
	return step->ends != &unusable;
}

/* Makes a step for one term, or returns false if the sieve cannot test it. */
static bool
plan_step(Step *step, ZmCond *cond, TupleDesc desc)
{
	const ZmColumn *column = cond->test.column;

	if (column == NULL || column->heap_attno == InvalidAttrNumber ||
		cond->type == ZM_COND_LOCATED || cond->type == ZM_COND_STEPWISE ||
		(cond->type == ZM_COND_OWN && cond->own.kind->sift == NULL))
		return false;

	if (cond->type == ZM_COND_OWN)
		step->type = STEP_OWN;
	else if (cond->type != ZM_COND_TEST)
		step->type = STEP_NULL_TEST;
	else if (column->order == ZM_ORDER_KEY)
		step->type = STEP_KEYS;
	else if (column->string != ZM_STRING_NONE ? !plan_strings(step, cond)
											  : !plan_lists(step, cond))
		return false;

	step->cond = cond;
	zm_raw_attribute_init(&step->attribute, desc, column->heap_attno);
	return true;
}

/*
 * Makes a sieve of those terms of the top-level AND that can be tested on raw
 * tuples.  It is in the current memory context, and points into the condition.
 */
ZmSieve *
zm_sieve_create(const ZmCond *cond, TupleDesc desc)
{
	bool is_and = cond->type == ZM_COND_AND;
	int nterms = is_and ? list_length(cond->children) : 1;
	ZmSieve *sieve = palloc(offsetof(ZmSieve, steps) + sizeof(Step) * nterms);

	sieve->nsteps = 0;
	sieve->whole = true;
	for (int i = 0; i < nterms && cond->type != ZM_COND_TRUE; i++)
	{
		if (plan_step(&sieve->steps[sieve->nsteps],
					  is_and ? list_nth(cond->children, i)
							 : unconstify(ZmCond *, cond),
					  desc))
			sieve->nsteps++;
		else
			sieve->whole = false;
	}
	return sieve;
}

/* Does the sieve test all of its condition? */
bool
zm_sieve_is_whole(const ZmSieve *sieve)
{
	return sieve->whole;
}

/*
 * The keys whose high words are from start to start + span.  They are all
 * inside the test's ranges or all outside.  For ranges 10..19 and 40..49, the
 * one around 25 is 20..39, outside.
 */
typedef struct HighRange
{
	uint64 start;
	uint64 span;
	bool inside;
} HighRange;

/* Finds the range around a high word; false if the low word matters. */
static bool
find_range(const ZmTest *test, uint64 high, HighRange *range)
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
	*range = (HighRange){first, last - first, inside};
	return true;
}

/*
 * Keeps the offsets whose keys are in the test's ranges, or cannot be read.
 * Neighboring rows are mostly alike, so the range that one search finds
 * decides many of them with a single comparison.
 */
static pg_attribute_always_inline int
sift_keys(const Step *step, ZmKeyType type, Page page, OffsetNumber *offsets,
		  int count, bool *exact)
{
	const ZmRawAttribute attribute = step->attribute;
	const ZmTest *test = &step->cond->test;
	bool one_range = test->nranges == 1 && type != ZM_KEY_UUID;
	bool known = one_range;
	HighRange range = {test->keys->first.high,
					   test->keys->last.high - test->keys->first.high, true};
	ZmRawFilter filter = {&attribute, page, offsets, count};

	while (zm_raw_next(&filter))
	{
		bool keep = false;

		if (likely(!filter.is_null))
		{
			uint64 high = zm_key_load_high(type, filter.data);
			bool within = high - range.start <= range.span;

			if (one_range)
				keep = within;
			else if ((known && within) ||
					 (known = find_range(test, high, &range)))
				keep = range.inside;
			else
				keep = zm_key_ranges_contain(test->keys, test->nranges,
											 zm_key_load(type, filter.data));
		}
		zm_raw_judge(&filter, keep ? ZM_ALL : ZM_NONE);
	}
	*exact &= !filter.in_doubt;
	return filter.kept;
}

/* The commonest types get a loop of their own, with no switch in it. */
static int
sift_any_keys(const Step *step, Page page, OffsetNumber *offsets, int count,
			  bool *exact)
{
	ZmKeyType type = step->cond->test.column->type.key;

	switch (type)
	{
		case ZM_KEY_INT32:
			return sift_keys(step, ZM_KEY_INT32, page, offsets, count, exact);
		case ZM_KEY_INT64:
			return sift_keys(step, ZM_KEY_INT64, page, offsets, count, exact);
		case ZM_KEY_UUID:
			return sift_keys(step, ZM_KEY_UUID, page, offsets, count, exact);
		default:
			return sift_keys(step, type, page, offsets, count, exact);
	}
}

static pg_attribute_always_inline bool
strings_admit(const Step *step, const char *data)
{
	ZmBound string =
		zm_bound_of_string(step->string_type, PointerGetDatum(data));
	int low = 0;
	int high = step->nstrings;

	/*
	 * Which of two strings is the longer is a branch that cannot be predicted.
	 * The last bytes of a very short one reach back into its tuple.
	 */
	if (high == 1 && step->strings->len >= (int) sizeof(uint32) &&
		last_bytes(&string) != last_bytes(step->strings))
		return false;

	while (low < high)
	{
		int middle = low + (high - low) / 2;
		int order = compare_strings(&string, &step->strings[middle]);

		if (order == 0)
			return true;
		if (order < 0)
			high = middle;
		else
			low = middle + 1;
	}
	return false;
}

/* Positive if the list lies beyond this end of the range. */
static inline int
excess(const Step *step, const Items *list, int range, ZmSide side)
{
	const ZmTest *test = &step->cond->test;
	const Items *end = &step->ends[range][side];
	int order;

	if (end->data == NULL)
		return -1;
	order = zm_keys_compare(test->column->element.key, list->data, end->data,
							Min(list->count, end->count), step->element_stride);
	if (order == 0)
		order = list->count - end->count;
	if (order == 0)
		return test->values[range].excludes[side];
	return side == ZM_LOWER ? -order : order;
}

static inline bool
lists_admit(const Step *step, const Items *list)
{
	const ZmTest *test = &step->cond->test;
	int low = 0;
	int high = test->nranges;

	while (low < high)
	{
		int middle = low + (high - low) / 2;
		int below = excess(step, list, middle, ZM_LOWER);

		if (below > 0)
			high = middle;
		else if (test->equality ? below < 0
								: excess(step, list, middle, ZM_UPPER) > 0)
			low = middle + 1;
		else
			return true;
	}
	return false;
}

/* What a kind lets through is still for the executor to test. */
static inline ZmVerdict
judge_by_kind(const Step *step, const char *data)
{
	const ZmCond *cond = step->cond;
	int len = step->attribute.len;

	if (len == -1)
	{
		len = (int) VARSIZE_ANY_EXHDR(data);
		data = VARDATA_ANY(data);
	}
	return cond->own.kind->sift(cond->test.column, &cond->own, data, len)
			   ? ZM_SOME
			   : ZM_NONE;
}

static pg_attribute_always_inline ZmVerdict
judge_value(const Step *step, StepType type, const char *data)
{
	Items list;

	if (type == STEP_STRINGS)
		return strings_admit(step, data) ? ZM_ALL : ZM_NONE;
	if (type == STEP_OWN)
		return judge_by_kind(step, data);
	if (!find_items(step, data, &list))
		return ZM_SOME;
	return lists_admit(step, &list) ? ZM_ALL : ZM_NONE;
}

/* The step is passed by value, so that it can stay in registers. */
static pg_attribute_always_inline int
sift_others(const Step step, StepType type, Page page, OffsetNumber *offsets,
			int count, bool *exact)
{
	bool wants_null = step.cond->type == ZM_COND_IS_NULL;
	ZmRawFilter filter = {&step.attribute, page, offsets, count};

	while (zm_raw_next(&filter))
	{
		if (filter.is_null != wants_null)
			zm_raw_judge(&filter, ZM_NONE);
		else if (type == STEP_NULL_TEST)
			zm_raw_judge(&filter, ZM_ALL);
		else if (zm_raw_is_toasted(&filter))
			zm_raw_judge(&filter, ZM_SOME);
		else
			zm_raw_judge(&filter, judge_value(&step, type, filter.data));
	}
	*exact &= !filter.in_doubt;
	return filter.kept;
}

/*
 * Drops the offsets of tuples that cannot meet the condition, and returns how
 * many are left.  *exact says whether those all do.  The page is share-locked.
 */
int
zm_sieve_page(const ZmSieve *sieve, Page page, OffsetNumber *offsets, int count,
			  bool *exact)
{
	*exact = sieve->whole;
	for (int i = 0; i < sieve->nsteps && count > 0; i++)
	{
		const Step *step = &sieve->steps[i];

		if (step->type == STEP_KEYS)
			count = sift_any_keys(step, page, offsets, count, exact);
		else if (step->type == STEP_STRINGS)
			count =
				sift_others(*step, STEP_STRINGS, page, offsets, count, exact);
		else
			count = sift_others(*step, step->type, page, offsets, count, exact);
	}
	return count;
}
