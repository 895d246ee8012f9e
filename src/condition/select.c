/*
 * select.c
 *	  Tests a batch of rows against a condition.
 *
 * This gives the answers of row.c, a column at a time.  A test of keys or decimals with a few
 * ranges is a loop over the words for each range, and a long list of keys becomes a bitmap.
 * A dictionary's value is tested once.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/fmgroids.h"

#include "batch/loops.h"
#include "condition/select.h"

/* With more ranges, looking each row up is quicker. */
#define FEW_RANGES 12

/* The codes that zm_mask_by_codes() can take. */
#define FEW_CODES 64

/* A stripe has at least about so many batches. */
#define DICTIONARY_BATCHES 16

/* A bitmap has at most so many bits for each key of its list, and so many in all. */
#define BITS_PER_KEY 256
#define MOST_BITS (1 << 23)

/* The keys of a long list.  A key's bit is its distance from the least, modulo the size. */
typedef struct Bitmap
{
	uint64 *bits; /* NULL if the ranges are too wide */
	uint64 size;  /* a power of two */
	ZmWordBounds bounds;
} Bitmap;

/* What is kept of a test: its bitmap, or its verdicts on the codes of one codebook. */
typedef struct Memo
{
	const ZmTest *test;
	uint64 id;
	int count;
	ZmVerdict *verdicts; /* ZM_SOME until the value is tested */
	ZmVerdict
		of_all; /* ZM_NONE if all have failed, ZM_ALL if one has passed, and at first ZM_SOME */
	Bitmap bitmap;
} Memo;

/* Returns NULL if there are too many tests to remember.  "codebook" is NULL for a column of words. */
static Memo *
memo_of(ZmSelector *selector, const ZmTest *test, const ZmCodebook *codebook)
{
	MemoryContext old;
	Memo *memo = NULL;

	for (int i = 0; i < list_length(selector->memos) && memo == NULL; i++)
	{
		if (((Memo *) list_nth(selector->memos, i))->test == test)
			memo = list_nth(selector->memos, i);
	}
	if (memo == NULL && list_length(selector->memos) == ZM_SHORT_CONDITION)
		return NULL;
	if (memo == NULL)
	{
		old = MemoryContextSwitchTo(selector->context);
		memo = palloc(sizeof(Memo));
		*memo = (Memo){test, .verdicts = palloc(1)};
		selector->memos = lappend(selector->memos, memo);
		MemoryContextSwitchTo(old);
	}
	if (codebook == NULL)
		return memo;
	if (memo->id != codebook->id)
		*memo = (Memo){test, codebook->id, 0, memo->verdicts};
	if (memo->count < codebook->count)
	{
		memo->verdicts = repalloc(memo->verdicts, codebook->count);
		memset(memo->verdicts + memo->count, ZM_SOME,
			   codebook->count - memo->count);
		memo->verdicts[0] = ZM_NONE;
		memo->count = codebook->count;
		memo->of_all = ZM_SOME;
	}
	return memo;
}

static inline bool
code_passes(const ZmTest *test, const ZmCodebook *codebook, ZmVerdict *verdicts,
			int64 code)
{
	if (unlikely(verdicts[code] == ZM_SOME))
		verdicts[code] =
			zm_test_admits(test, codebook->values[code]) ? ZM_ALL : ZM_NONE;
	return verdicts[code] == ZM_ALL;
}

/*
 * A small dictionary of strings is tested whole, since comparing those can neither fail nor leak.
 * Otherwise a value is tested only once a row of the mask has it.
 */
static bool
select_codes(ZmSelector *selector, const ZmTest *test, const ZmVector *vector,
			 int count, bool *mask)
{
	const ZmCodebook *codebook = vector->codebook;
	Memo *memo = memo_of(selector, test, codebook);
	ZmVerdict *verdicts = memo != NULL ? memo->verdicts : NULL;
	uint64 passing = 0;

	if (verdicts == NULL)
		return false;
	if (codebook->count > FEW_CODES || test->column->string == ZM_STRING_NONE)
	{
		uint16 rows[ZM_BATCH_ROWS];
		int nrows = zm_mask_list(mask, count, rows);

		for (int i = 0; i < nrows; i++)
			mask[rows[i]] =
				code_passes(test, codebook, verdicts, vector->words[rows[i]]);
		return true;
	}
	for (int code = 1; code < codebook->count; code++)
		passing |= (uint64) code_passes(test, codebook, verdicts, code) << code;
	zm_mask_by_codes(mask, vector->words, passing, count);
	return true;
}

/* A one-word key's low word is 0, so a range that starts above that starts at the next. */
static ZmWordBounds
bounds_of_keys(ZmKeyRange range)
{
	if (range.first.low != 0 && range.first.high++ == PG_UINT64_MAX)
		return (ZmWordBounds){1, 0};
	return (ZmWordBounds){zm_key_to_int(range.first.high),
						  zm_key_to_int(range.last.high)};
}

/* Gives the outermost decimal of a scale that lies within one end of a range, if that is easy. */
static bool
decimal_end(const ZmValueRange *range, ZmSide side, int scale, int64 *word)
{
	int64 inwards = side == ZM_LOWER ? 1 : -1;
	int64 rest = 0;
	int own_scale;

	*word = side == ZM_LOWER ? PG_INT64_MIN : PG_INT64_MAX;
	if (range->end[side].flags & ZM_BOUND_UNKNOWN)
		return true;
	if (!zm_numeric_to_decimal(range->value[side], word, &own_scale))
		return false;
	if (own_scale > scale)
	{
		rest = *word % zm_powers_of_ten[own_scale - scale];
		*word /= zm_powers_of_ten[own_scale - scale];
	}
	else if (__builtin_mul_overflow(*word, zm_powers_of_ten[scale - own_scale],
									word))
		return false;

	/* The division went towards zero, which may have been outwards. */
	return !(rest != 0 ? rest * inwards > 0 : range->excludes[side]) ||
		   !__builtin_add_overflow(*word, inwards, word);
}

static Bitmap
make_bitmap(const ZmTest *test, MemoryContext context)
{
	Bitmap bitmap = {
		.size = 64,
		.bounds = {bounds_of_keys(test->keys[0]).least,
				   bounds_of_keys(test->keys[test->nranges - 1]).greatest}};
	double nkeys = 0;

	for (int i = 0; i < test->nranges; i++)
	{
		ZmWordBounds range = bounds_of_keys(test->keys[i]);

		nkeys +=
			range.least <= range.greatest
				? (double) ((uint64) range.greatest - (uint64) range.least) + 1
				: MOST_BITS;
	}
	if (nkeys * BITS_PER_BYTE >= MOST_BITS)
		return bitmap;
	while (bitmap.size <=
			   (uint64) bitmap.bounds.greatest - (uint64) bitmap.bounds.least &&
		   (double) bitmap.size < Min(nkeys * BITS_PER_KEY, MOST_BITS))
		bitmap.size *= 2;
	bitmap.bits = MemoryContextAllocZero(context, bitmap.size / BITS_PER_BYTE);
	for (int i = 0; i < test->nranges; i++)
	{
		ZmWordBounds range = bounds_of_keys(test->keys[i]);

		for (uint64 n = 0; n <= (uint64) range.greatest - (uint64) range.least;
			 n++)
		{
			uint64 bit =
				((uint64) range.least + n - (uint64) bitmap.bounds.least) &
				(bitmap.size - 1);

			bitmap.bits[bit / 64] |= UINT64CONST(1) << bit % 64;
		}
	}
	return bitmap;
}

/* Returns false if the rows that are left must still be looked up, as keys that lie far apart share bits. */
static bool
select_by_bitmap(ZmSelector *selector, const ZmTest *test,
				 const ZmVector *vector, int count, bool *mask)
{
	int64 room[ZM_BATCH_ROWS];
	Memo *memo = vector->form == ZM_DATUMS && test->keys != NULL &&
						 test->column->type.byval
					 ? memo_of(selector, test, NULL)
					 : NULL;
	const Bitmap *bitmap = memo != NULL ? &memo->bitmap : NULL;

	if (bitmap != NULL && bitmap->size == 0)
		memo->bitmap = make_bitmap(test, selector->context);
	if (bitmap == NULL || bitmap->bits == NULL)
		return false;
	zm_mask_by_bitmap(
		mask, zm_vector_keys(vector, test->column->type.key, count, room),
		bitmap->bounds, bitmap->bits, bitmap->size, count);
	return (uint64) bitmap->bounds.greatest - (uint64) bitmap->bounds.least <
		   bitmap->size;
}

static bool
select_words(const ZmTest *test, const ZmVector *vector, int count, bool *mask)
{
	int64 room[ZM_BATCH_ROWS];
	const int64 *words = vector->words;
	bool within[ZM_BATCH_ROWS];

	if ((vector->form == ZM_DATUMS) != (test->keys != NULL))
		return false;
	if (vector->form == ZM_DATUMS)
		words = zm_vector_keys(vector, test->column->type.key, count, room);
	memset(within, false, count);
	for (int i = 0; i < test->nranges; i++)
	{
		ZmWordBounds bounds;

		if (vector->form == ZM_DATUMS)
			bounds = bounds_of_keys(test->keys[i]);
		else if (test->column->type.compare->fn_oid != F_NUMERIC_CMP ||
				 !decimal_end(&test->values[i], ZM_LOWER, vector->scale,
							  &bounds.least) ||
				 !decimal_end(&test->values[i], ZM_UPPER, vector->scale,
							  &bounds.greatest))
			return false;
		if (bounds.least <= bounds.greatest)
			zm_mask_within(within, words, bounds, count);
	}
	zm_mask_and(mask, within, true, count);
	return true;
}

/*
 * Has a stripe's dictionary of strings no value that passes?  Then its rows need not be unpacked.
 * We look only if the mask's rows would have us test about as many values anyway.
 */
static bool
rules_out(ZmSelector *selector, const ZmTest *test, const ZmCodebook *codebook,
		  const bool *mask, int count)
{
	Memo *memo = codebook != NULL && test->column->string != ZM_STRING_NONE
					 ? memo_of(selector, test, codebook)
					 : NULL;

	if (memo == NULL ||
		(memo->of_all == ZM_SOME &&
		 codebook->count > DICTIONARY_BATCHES * zm_mask_count(mask, count)))
		return false;
	for (int code = 1; memo->of_all == ZM_SOME && code < codebook->count;
		 code++)
	{
		if (code_passes(test, codebook, memo->verdicts, code))
			memo->of_all = ZM_ALL;
	}
	if (memo->of_all == ZM_SOME)
		memo->of_all = ZM_NONE;
	return memo->of_all == ZM_NONE;
}

static void
select_column(ZmSelector *selector, const ZmCond *cond, ZmBatch *batch,
			  bool *mask)
{
	const ZmTest *test = &cond->test;
	const ZmVector *vector = &batch->vectors[test->column->number];
	int count = batch->count;

	if (cond->type == ZM_COND_TEST && vector->form == ZM_PENDING &&
		rules_out(selector, test, vector->codebook, mask, count))
	{
		memset(mask, false, count);
		return;
	}
	vector = zm_batch_vector(batch, test->column->number);
	if (vector->nulls != NULL)
		zm_mask_and(mask, vector->nulls, cond->type == ZM_COND_IS_NULL, count);
	else if (cond->type == ZM_COND_IS_NULL)
		memset(mask, false, count);
	if (cond->type != ZM_COND_TEST ||
		(vector->form == ZM_CODES
			 ? select_codes(selector, test, vector, count, mask)
		 : test->nranges > FEW_RANGES
			 ? select_by_bitmap(selector, test, vector, count, mask)
			 : select_words(test, vector, count, mask)))
		return;
	for (int i = 0; i < count; i++)
		mask[i] = mask[i] && zm_test_admits(test, zm_vector_datum(vector, i));
}

/* Each arm is given the rows that no earlier one has passed. */
static void
select_any(ZmSelector *selector, const List *arms, ZmBatch *batch, bool *mask)
{
	bool left[ZM_BATCH_ROWS];
	bool passed[ZM_BATCH_ROWS];

	memcpy(left, mask, batch->count);
	for (int i = 0; i < list_length(arms); i++)
	{
		zm_cond_select(selector, list_nth(arms, i), batch,
					   memcpy(passed, left, batch->count));
		zm_mask_and(left, passed, false, batch->count);
	}
	zm_mask_and(mask, left, false, batch->count);
}

/*
 * Takes out of the mask the rows that zm_cond_admits() would refuse.  The batch must have the plain
 * columns that the condition tests.  It allocates in the current memory context.
 */
void
zm_cond_select(ZmSelector *selector, const ZmCond *cond, ZmBatch *batch,
			   bool *mask)
{
	check_stack_depth();
	CHECK_FOR_INTERRUPTS();
	if (memchr(mask, true, batch->count) == NULL)
		return;
	switch (cond->type)
	{
		case ZM_COND_FALSE:
			memset(mask, false, batch->count);
			break;
		case ZM_COND_AND:
			for (int i = 0; i < list_length(cond->children); i++)
				zm_cond_select(selector, list_nth(cond->children, i), batch,
							   mask);
			break;
		case ZM_COND_OR:
			select_any(selector, cond->children, batch, mask);
			break;
		case ZM_COND_IS_NULL:
		case ZM_COND_NOT_NULL:
		case ZM_COND_TEST:
			if (batch->is_stored ||
				cond->test.column->heap_attno != InvalidAttrNumber)
				select_column(selector, cond, batch, mask);
			break;
		default:
			break;
	}
}
