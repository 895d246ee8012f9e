/*
 * cut.c
 *	  Makes short bounds for strings that are too long to store.
 *
 * An entry has room for only a few bytes of each bound.  A lower bound is a
 * prefix of the value, and an upper bound is a prefix followed by an ending that
 * sorts late.  With room for 8 bytes under ICU, "internationalization" lies
 * between "internat" and "inter" followed by U+FFFF, which takes three bytes.
 *
 * Under a collation neither is right by construction.  Czech sorts "ch" as one
 * letter after "h", so "c" followed by U+FFFF is below "chata".  Thai sorts some
 * vowels as if they followed the next consonant, so a prefix that ends in such a
 * vowel can be above the whole word.  Each candidate is therefore checked with
 * the server's comparator, and shortened until it passes.
 */
#include "postgres.h"

#include "catalog/pg_collation.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "utils/varlena.h"

#include "collation/cut.h"

/*
 * The server copies or converts both strings whole for most comparisons.  So
 * candidates are first tried on the value's head, this much longer than they
 * can be, and only a few of them on all of it.
 */
#define HEAD_MARGIN 512
#define MAX_WHOLE_FAILURES 3

/* Prefixes shrink by a character this many times, and then by doubling steps. */
#define SINGLE_STEPS 8

/* After this many prefixes have failed, a better ending is worth a search. */
#define STEPS_BEFORE_SEARCH 3

#define MAX_ENDINGS 4

/* A character to put after a prefix, or nothing.  It has no terminator. */
typedef struct Ending
{
	const char *bytes;
	int len;
} Ending;

/* The search for one bound of one value. */
typedef struct Cut
{
	const ZmCollation *collation;
	const char *value;
	int len;
	int head_len; /* how much of the value a candidate is first tried on */
	int cap;	  /* the most bytes that the bound may have */
	bool upper;
	int whole_failures; /* candidates that bound the head but not the value */

	/* The endings to try, in order of preference. */
	Ending endings[MAX_ENDINGS];
	int nendings;
	Ending *own; /* the one that is taken from the value, or NULL */
} Cut;

static const Ending no_ending = {"", 0};
static const Ending letter_z = {"z", 1};
static const Ending icu_last = {"\xEF\xBF\xBF", 3}; /* U+FFFF */
static const Ending last_ideograph = {"\xE9\xBE\xA5",
									  3}; /* U+9FA5, last in glibc's table */
static const Ending last_code_point = {"\xF4\x8F\xBF\xBF", 4}; /* U+10FFFF */

static int
compare(const Cut *cut, const char *a, int alen, const char *b, int blen)
{
	return varstr_cmp(a, alen, b, blen, cut->collation->collid);
}

/* The length of the longest prefix of whole characters within "limit" bytes. */
static int
clip(const Cut *cut, int limit)
{
	return limit > 0 ? pg_mbcliplen(cut->value, cut->len, limit) : 0;
}

/*
 * The greatest of "z" and the characters that a prefix can hold.  With "by_bytes"
 * this is a guess from byte order, which needs no call of the comparator.
 */
static Ending
greatest_character(const Cut *cut, bool by_bytes)
{
	int encoding = GetDatabaseEncoding();
	const char *end = cut->value + clip(cut, Min(cut->cap, HEAD_MARGIN));
	Ending best = letter_z;
	Ending next;

	for (next.bytes = cut->value; next.bytes < end; next.bytes += next.len)
	{
		next.len = pg_encoding_mblen(encoding, next.bytes);
		if (by_bytes
				? memcmp(next.bytes, best.bytes, Min(next.len, best.len)) > 0
				: compare(cut, next.bytes, next.len, best.bytes, best.len) > 0)
			best = next;
	}
	return best;
}

static void
add_ending(Cut *cut, Ending ending)
{
	Assert(cut->nendings < MAX_ENDINGS);
	if (ending.len <= cut->cap)
		cut->endings[cut->nendings++] = ending;
}

/*
 * List the endings to try.  Under ICU they must keep the bound within every
 * digested set that the value is in, or it could not be reused after an upgrade.
 * Outside UTF8 they are ASCII or come from the value, since a made-up character
 * might have no equivalent in the client's encoding.
 */
static void
choose_endings(Cut *cut)
{
	bool utf8 = GetDatabaseEncoding() == PG_UTF8;
	bool icu = cut->collation->provider == COLLPROVIDER_ICU;

	if (!cut->upper)
	{
		add_ending(cut, no_ending);
		return;
	}
	if (utf8 && icu && cut->cap >= icu_last.len)
	{
		add_ending(cut, icu_last);
		return;
	}

	if (utf8 && !icu)
	{
		add_ending(cut, last_ideograph);
		add_ending(cut, last_code_point);
	}
	add_ending(cut, letter_z);
	if (cut->cap > 0)
	{
		cut->own = &cut->endings[cut->nendings];
		add_ending(cut, greatest_character(cut, true));
	}
}

/* Is the candidate on the right side of the value's first value_len bytes? */
static bool
is_bound_of(const Cut *cut, const char *candidate, int candidate_len,
			int value_len)
{
	int order = compare(cut, candidate, candidate_len, cut->value, value_len);

	return cut->upper ? order >= 0 : order <= 0;
}

/*
 * Try one prefix, which "out" already starts with, with each ending that fits.
 * Returns the length of the first that is a bound, or ZM_CUT_UNKNOWN.
 */
static int
try_prefix(Cut *cut, int prefix_len, char *out)
{
	for (int i = 0; i < cut->nendings; i++)
	{
		const Ending *ending = &cut->endings[i];
		int len = prefix_len + ending->len;

		/* If the value has nothing above "z", that ending was tried already. */
		if (len > cut->cap ||
			(ending == cut->own && ending->bytes == letter_z.bytes))
			continue;
		memcpy(out + prefix_len, ending->bytes, ending->len);
		if (!is_bound_of(cut, out, len, cut->head_len))
			continue;
		if (cut->head_len == cut->len || is_bound_of(cut, out, len, cut->len))
			return len;
		cut->whole_failures++;
	}
	return ZM_CUT_UNKNOWN;
}

static bool
is_digit(char c)
{
	return c >= '0' && c <= '9';
}

/* The next prefix to try, once "failures" of them have failed. */
static int
shorten(const Cut *cut, int prefix_len, int failures)
{
	const char *value = cut->value;

	Assert(prefix_len > 0 && prefix_len < cut->len);
	if (cut->whole_failures >= MAX_WHOLE_FAILURES)
		return 0;

	/* Where digits compare as numbers, a cut number is smaller: drop all of it. */
	if (cut->collation->numeric && is_digit(value[prefix_len - 1]) &&
		is_digit(value[prefix_len]))
	{
		while (prefix_len > 0 && is_digit(value[prefix_len - 1]))
			prefix_len--;
		return prefix_len;
	}

	return clip(cut, prefix_len - (1 << Max(failures - SINGLE_STEPS, 0)));
}

int
zm_collation_cut(const ZmCollation *collation, const char *s, int len, int cap,
				 bool upper, char *out)
{
	Cut cut = {.collation = collation,
			   .value = s,
			   .len = len,
			   .cap = cap,
			   .upper = upper};
	int prefix_len;

	Assert(len >= 0 && cap >= 0);
	if (len <= cap)
	{
		memcpy(out, s, len);
		return len;
	}

	/* Up to twice the margin, one comparison is cheaper than two. */
	cut.head_len =
		len - cap > 2 * HEAD_MARGIN ? clip(&cut, cap + HEAD_MARGIN) : len;
	choose_endings(&cut);
	if (cut.nendings == 0)
		return ZM_CUT_UNKNOWN;

	prefix_len = clip(&cut, cap - cut.endings[0].len);
	memcpy(out, s, prefix_len);
	for (int failures = 1;; failures++)
	{
		int result = try_prefix(&cut, prefix_len, out);

		Assert(result <= cap);
		if (result != ZM_CUT_UNKNOWN || prefix_len == 0)
			return result;

		CHECK_FOR_INTERRUPTS();
		if (failures == STEPS_BEFORE_SEARCH && cut.own != NULL)
			*cut.own = greatest_character(&cut, false);
		prefix_len = shorten(&cut, prefix_len, failures);
	}
}
