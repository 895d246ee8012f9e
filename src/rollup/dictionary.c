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

#include "compat.h"
#include "rollup/dictionary.h"
#include "rollup/rollup.h"

/* The hash table holds only codes, so the value that is being looked up needs one too. */
#define SOUGHT 0

typedef struct Bucket
{
	uint16 code;
	char status;
} Bucket;

static inline const char *
bytes_of(const ZmDictionary *dictionary, int code, int *len)
{
	if (code == SOUGHT)
	{
		*len = dictionary->sought_len;
		return dictionary->sought;
	}
	*len = (int) (dictionary->ends[code] - dictionary->ends[code - 1]);
	return dictionary->bytes.data + dictionary->ends[code - 1];
}

static inline uint32
hash_code(const ZmDictionary *dictionary, int code)
{
	int len;
	const char *bytes = bytes_of(dictionary, code, &len);

	return hash_bytes((const unsigned char *) bytes, len);
}

static inline int
compare_codes(const void *a, const void *b, void *dictionary)
{
	int a_len;
	int b_len;
	const char *a_bytes = bytes_of(dictionary, *(const uint16 *) a, &a_len);
	const char *b_bytes = bytes_of(dictionary, *(const uint16 *) b, &b_len);

	return a_len != b_len ? a_len - b_len : memcmp(a_bytes, b_bytes, a_len);
}

#define SH_PREFIX zmcodes
#define SH_ELEMENT_TYPE Bucket
#define SH_KEY_TYPE uint16
#define SH_KEY code
#define SH_HASH_KEY(table, key) hash_code((table)->private_data, key)
#define SH_EQUAL(table, a, b) \
	(compare_codes(&(a), &(b), (table)->private_data) == 0)
#define SH_FILLFACTOR 0.5
#define SH_SCOPE static inline
#define SH_DECLARE
#define SH_DEFINE
#include "lib/simplehash.h"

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
	dictionary->table = zmcodes_create(CurrentMemoryContext, most, dictionary);
	initStringInfo(&dictionary->bytes);
	return dictionary;
}

/* The code of these bytes, or 0 if they are new and there is no room. */
static inline uint16
look_up(ZmDictionary *dictionary, const char *bytes, int len)
{
	Bucket *bucket;
	bool found;

	dictionary->sought = bytes;
	dictionary->sought_len = len;
	bucket = zmcodes_lookup(dictionary->table, SOUGHT);
	if (bucket != NULL)
		return bucket->code;
	if (dictionary->count == dictionary->most)
		return 0;
	appendBinaryStringInfo(&dictionary->bytes, bytes, len);
	dictionary->ends[++dictionary->count] = dictionary->bytes.len;
	return zmcodes_insert(dictionary->table, dictionary->count, &found)->code;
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
