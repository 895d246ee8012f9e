/*
 * dictionary.c
 *	  Numbers the distinct values that a column has in one segment.
 *
 * Values are told apart by their bytes.  Two spellings that a collation holds equal get two
 * codes, so that each cohort's constant is exactly what its rows have.
 */
#include "postgres.h"

#include "access/tupmacs.h"
#include "common/hashfn.h"
#include "port/pg_bitutils.h"

#include "compat.h"
#include "rollup/dictionary.h"
#include "rollup/rollup.h"

/* A dictionary with room for so many values, in the current memory context. */
ZmDictionary *
zm_dictionary_create(const ZmColumn *column, int most)
{
	ZmDictionary *dictionary = palloc0(sizeof(ZmDictionary));

	Assert(most <= ZM_MAX_CATEGORIES);
	dictionary->type = &column->type;
	dictionary->most = most;
	dictionary->ends = palloc(sizeof(uint64) * (most + 1));
	dictionary->ends[0] = 0;
	dictionary->mask = pg_nextpower2_32(2 * most + 1) - 1;
	dictionary->table = palloc0(sizeof(uint16) * (dictionary->mask + 1));
	initStringInfo(&dictionary->bytes);
	return dictionary;
}

static inline const char *
bytes_of(const ZmDictionary *dictionary, int code, int *len)
{
	*len = (int) (dictionary->ends[code] - dictionary->ends[code - 1]);
	return dictionary->bytes.data + dictionary->ends[code - 1];
}

/* The code of these bytes, or 0 if they are new and there is no room. */
static inline uint16
look_up(ZmDictionary *dictionary, const char *bytes, int len)
{
	uint32 at =
		hash_bytes((const unsigned char *) bytes, len) & dictionary->mask;

	for (; dictionary->table[at] != 0; at = (at + 1) & dictionary->mask)
	{
		int its_len;
		const char *its = bytes_of(dictionary, dictionary->table[at], &its_len);

		if (its_len == len && memcmp(its, bytes, len) == 0)
			return dictionary->table[at];
	}
	if (dictionary->count == dictionary->most)
		return 0;
	appendBinaryStringInfo(&dictionary->bytes, bytes, len);
	dictionary->ends[++dictionary->count] = dictionary->bytes.len;
	return dictionary->table[at] = (uint16) dictionary->count;
}

/* Gives each value its code, and NULL 0.  False if there are too many, or one is long. */
bool
zm_dictionary_encode(ZmDictionary *dictionary, const Datum *values,
					 const bool *nulls, int count, uint16 *codes)
{
	const ZmType *type = dictionary->type;

	for (int i = 0; i < count; i++)
	{
		const char *bytes = DatumGetPointer(values[i]);
		int len = type->len;
		Datum space;

		codes[i] = 0;
		if (nulls[i])
			continue;
		if (type->byval)
		{
			store_att_byval(&space, values[i], len);
			bytes = (const char *) &space;
		}
		else if (len < 0)
		{
			if (VARATT_IS_EXTERNAL(bytes) || VARATT_IS_COMPRESSED(bytes) ||
				VARSIZE_ANY_EXHDR(bytes) > ZM_MAX_CATEGORY_BYTES)
				return false;
			len = (int) VARSIZE_ANY_EXHDR(bytes);
			bytes = VARDATA_ANY(bytes);
		}
		codes[i] = look_up(dictionary, bytes, len);
		if (codes[i] == 0)
			return false;
	}
	return true;
}

static int
compare_codes(const void *a, const void *b, void *dictionary)
{
	int a_len;
	int b_len;
	const char *a_bytes = bytes_of(dictionary, *(const uint16 *) a, &a_len);
	const char *b_bytes = bytes_of(dictionary, *(const uint16 *) b, &b_len);

	return a_len != b_len ? a_len - b_len : memcmp(a_bytes, b_bytes, a_len);
}

/*
 * Numbers the values anew, in an order that does not depend on that of the rows.  Returns the
 * new code for each old one.  Nothing more can be looked up.
 */
uint16 *
zm_dictionary_sort(ZmDictionary *dictionary)
{
	int ncodes = dictionary->count + 1;
	uint16 *order = palloc(sizeof(uint16) * ncodes);
	uint16 *new_codes = palloc0(sizeof(uint16) * ncodes);
	uint64 *ends = palloc0(sizeof(uint64) * ncodes);
	StringInfoData bytes;

	for (int code = 0; code < ncodes; code++)
		order[code] = (uint16) code;
	qsort_arg(order + 1, dictionary->count, sizeof(uint16), compare_codes,
			  dictionary);

	initStringInfo(&bytes);
	for (int code = 1; code < ncodes; code++)
	{
		int len;
		const char *value = bytes_of(dictionary, order[code], &len);

		appendBinaryStringInfo(&bytes, value, len);
		ends[code] = bytes.len;
		new_codes[order[code]] = (uint16) code;
	}
	dictionary->ends = ends;
	dictionary->bytes = bytes;
	return new_codes;
}
