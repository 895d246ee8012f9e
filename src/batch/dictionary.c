/*
 * dictionary.c
 *	  Numbers the distinct values of a column, in the order in which they come.
 *
 * Values are told apart by their bytes.  Two spellings that a collation holds equal get two
 * codes, so a code stands for exactly what its rows have.  A value that is compressed or out of
 * line is not looked into, and gets a new code each time.
 */
#include "postgres.h"

#include "common/hashfn.h"
#include "storage/bufpage.h"
#include "utils/datum.h"
#include "utils/memutils.h"

#include "batch/dictionary.h"
#include "compat.h"

/* Up to so many bytes are kept in the hash table itself, and compared as two words. */
#define INLINE_BYTES 16

/* With a table this large, a few values seldom collide. */
#define INITIAL_CODES 64

/* This is added to a translation, so that 0 can stand for none. */
#define KNOWN 2

typedef struct Key
{
	union
	{
		uint64 words[2];   /* padded with zeros */
		const char *bytes; /* if there are too many for that */
	};
	uint32 len;
	uint32 hash;
} Key;

typedef struct Bucket
{
	Key key;
	int32 code;
	char status;
} Bucket;

static inline bool
keys_match(Key a, Key b)
{
	if (likely(a.len <= INLINE_BYTES))
		return ((a.words[0] ^ b.words[0]) | (a.words[1] ^ b.words[1]) |
				(a.len ^ b.len)) == 0;
	return a.hash == b.hash && a.len == b.len &&
		   memcmp(a.bytes, b.bytes, a.len) == 0;
}

#define SH_PREFIX zmcodes
#define SH_ELEMENT_TYPE Bucket
#define SH_KEY_TYPE Key
#define SH_KEY key
#define SH_HASH_KEY(table, key) ((key).hash)
#define SH_EQUAL(table, a, b) keys_match(a, b)
#define SH_FILLFACTOR 0.5
#define SH_SCOPE static pg_attribute_always_inline
#define SH_DECLARE
#define SH_DEFINE
#include "lib/simplehash.h"

/* Forgets all the values, so that earlier codes lose their meaning. */
void
zm_dictionary_clear(ZmDictionary *dictionary)
{
	MemoryContext context = dictionary->context;

	MemoryContextReset(context);
	*dictionary = (ZmDictionary){
		.codebook = {zm_new_codebook_id(), 1,
					 MemoryContextAllocZero(context,
											sizeof(Datum) * INITIAL_CODES)},
		.type = dictionary->type,
		.context = context,
		.room = INITIAL_CODES,
		.table = zmcodes_create(context, INITIAL_CODES, NULL)};
}

/* An empty dictionary, under the current memory context. */
ZmDictionary *
zm_dictionary_create(ZmValueType type)
{
	ZmDictionary *dictionary = palloc(sizeof(ZmDictionary));

	dictionary->type = type;
	dictionary->context = AllocSetContextCreate(
		CurrentMemoryContext, "zonemap dictionary", ALLOCSET_DEFAULT_SIZES);
	zm_dictionary_clear(dictionary);
	return dictionary;
}

/* Gives a copy of the value the next code.  Without a key it can never be found again. */
static pg_noinline int32
add_value(ZmDictionary *dictionary, Datum value, const Key *key)
{
	ZmCodebook *codebook = &dictionary->codebook;
	ZmValueType type = dictionary->type;
	MemoryContext old;
	bool found;

	if (dictionary->is_frozen)
		return ZM_NO_CODE;
	old = MemoryContextSwitchTo(dictionary->context);
	if (codebook->count == dictionary->room)
		codebook->values =
			repalloc(codebook->values, sizeof(Datum) * (dictionary->room *= 2));
	value = datumCopy(value, type.byval, type.len);
	codebook->values[codebook->count] = value;
	dictionary->bytes += datumGetSize(value, type.byval, type.len);
	dictionary->longest =
		Max(dictionary->longest, key != NULL ? key->len : SIZE_MAX);
	if (key != NULL)
	{
		Key kept = *key;

		if (kept.len > INLINE_BYTES)
			kept.bytes = type.len == -1 ? VARDATA_ANY(DatumGetPointer(value))
										: DatumGetPointer(value);
		zmcodes_insert(dictionary->table, kept, &found)->code = codebook->count;
	}
	MemoryContextSwitchTo(old);
	return codebook->count++;
}

/*
 * Values of mixed lengths would make a copy by length mispredict.  So if 16 bytes can be read from the
 * value on, we read them all and mask the excess.
 */
static pg_attribute_always_inline void
load_words(Key *key, const char *bytes, const char *end)
{
	static const uint8 ones_then_zeros[2 * INLINE_BYTES] = {
		255, 255, 255, 255, 255, 255, 255, 255,
		255, 255, 255, 255, 255, 255, 255, 255};
	uint64 masks[2];
	char padded[INLINE_BYTES];

	if (unlikely(key->len < INLINE_BYTES &&
				 (end == NULL || end - bytes < INLINE_BYTES)))
	{
		memset(padded, 0, INLINE_BYTES);
		bytes = memcpy(padded, bytes, key->len);
	}
	memcpy(key->words, bytes, INLINE_BYTES);
	memcpy(masks, ones_then_zeros + INLINE_BYTES - key->len, INLINE_BYTES);
	key->words[0] &= masks[0];
	key->words[1] &= masks[1];
}

/* Returns false if the value is compressed or out of line.  Memory can be read up to "end", unless that is NULL. */
static pg_attribute_always_inline bool
make_key(const ZmDictionary *dictionary, int16 len, Datum value,
		 const char *end, Key *key)
{
	const uint64 odd = UINT64CONST(0x9E3779B97F4A7C15);
	const char *bytes = DatumGetPointer(value);

	*key = (Key){.len = len};
	if (len == -1 && likely(VARATT_IS_1B(bytes) ? !VARATT_IS_1B_E(bytes)
												: VARATT_IS_4B_U(bytes)))
	{
		key->len = VARSIZE_ANY_EXHDR(bytes);
		bytes = VARDATA_ANY(bytes);
	}
	else if (len < 0)
		return false;

	if (likely(key->len <= INLINE_BYTES))
	{
		uint128 product;

		if (len > 0 && dictionary->type.byval)
			key->words[0] = value;
		else
			load_words(key, bytes, end);
		product =
			(uint128) (key->words[0] + key->words[1] * odd + key->len) * odd;
		key->hash =
			(uint32) ((uint64) product >> 32) ^ (uint32) (product >> 64);
	}
	else
	{
		key->bytes = bytes;
		key->hash = hash_bytes((const unsigned char *) bytes, (int) key->len);
	}
	return true;
}

static pg_attribute_always_inline int32
code_of_key(ZmDictionary *dictionary, Datum value, Key key)
{
	const Bucket *bucket = zmcodes_lookup(dictionary->table, key);

	if (unlikely(bucket == NULL))
	{
		Key copy = key; /* lets the key stay in registers */

		return add_value(dictionary, value, &copy);
	}
	return bucket->code;
}

static pg_attribute_always_inline int32
code_of(ZmDictionary *dictionary, int16 len, Datum value, const char *page)
{
	Key key;

	if (!make_key(dictionary, len, value, page != NULL ? page + BLCKSZ : NULL,
				  &key))
		return add_value(dictionary, value, NULL);
	return code_of_key(dictionary, value, key);
}

static pg_noinline int32
code_of_any(ZmDictionary *dictionary, Datum value, const char *page)
{
	return code_of(dictionary, dictionary->type.len, value, page);
}

/* Returns room to note the code of each of another codebook's values, so that it is looked up once. */
static int32 *
translations_of(ZmDictionary *dictionary, const ZmCodebook *other)
{
	if (other->id != dictionary->translated_id ||
		other->count > dictionary->ntranslations)
	{
		if (dictionary->translations != NULL)
			pfree(dictionary->translations);
		dictionary->translations = MemoryContextAllocZero(
			dictionary->context, sizeof(int32) * other->count);
		dictionary->translated_id = other->id;
		dictionary->ntranslations = other->count;
	}
	return dictionary->translations;
}

/*
 * Looks up those of the codes that have not been met, and returns the translations, each of which is
 * ZM_NO_CODE or more plus KNOWN.  Taking each step for all the values before the next spares
 * the processor a wrong guess and a wait for memory at each.
 */
static const int32 *
translate(ZmDictionary *dictionary, const ZmCodebook *other, const int64 *codes,
		  const uint16 *rows, int nrows)
{
	int32 *translations = translations_of(dictionary, other);
	const zmcodes_hash *table = dictionary->table;
	int32 unmet[ZM_BATCH_ROWS];
	Key keys[ZM_BATCH_ROWS];
	bool has_key[ZM_BATCH_ROWS];
	int count = 0;

	Assert(nrows <= ZM_BATCH_ROWS);
	translations[0] = KNOWN;
	for (int i = 0; i < nrows; i++)
	{
		int64 code = codes[rows != NULL ? rows[i] : i];
		bool is_new = translations[code] == 0;

		unmet[count] = (int32) code;
		translations[code] += is_new;
		count += is_new;
	}
	for (int i = 0; i < count; i++)
	{
		has_key[i] = make_key(dictionary, dictionary->type.len,
							  other->values[unmet[i]], other->end, &keys[i]);
		zm_prefetch(&table->data[keys[i].hash & table->sizemask]);
	}
	for (int i = 0; i < count; i++)
	{
		Datum value = other->values[unmet[i]];

		translations[unmet[i]] =
			KNOWN + (has_key[i] ? code_of_key(dictionary, value, keys[i])
								: add_value(dictionary, value, NULL));
	}
	return translations;
}

/* Gives each row of a vector its code.  "codes" may be the vector's own words. */
void
zm_dictionary_encode(ZmDictionary *dictionary, const ZmVector *vector,
					 int count, int64 *codes)
{
	const ZmVector from = *vector;

	if (from.form == ZM_CODES)
	{
		for (int first = 0; first < count; first += ZM_BATCH_ROWS)
		{
			int end = Min(count, first + ZM_BATCH_ROWS);
			const int32 *translations =
				translate(dictionary, from.codebook, from.words + first, NULL,
						  end - first);

			for (int i = first; i < end; i++)
				codes[i] = translations[from.words[i]] - KNOWN;
		}
	}
	else if (from.form == ZM_DATUMS && dictionary->type.len == -1)
	{
		/* Strings are the commonest, and get a loop of their own. */
		for (int i = 0; i < count; i++)
			codes[i] =
				zm_vector_is_null(&from, i)
					? 0
					: code_of(dictionary, -1, (Datum) from.words[i], from.page);
	}
	else
	{
		for (int i = 0; i < count; i++)
		{
			NullableDatum value = zm_vector_value(&from, i);

			codes[i] = value.isnull
						   ? 0
						   : code_of_any(dictionary, value.value, from.page);
			if (from.form == ZM_DECIMALS && !value.isnull)
				pfree(DatumGetPointer(value.value));
		}
	}
}

/* The same for the mask's rows alone, into other words than the vector's.  The rest get the code of NULL. */
void
zm_dictionary_encode_masked(ZmDictionary *dictionary, const ZmVector *vector,
							const bool *mask, int count, int64 *codes)
{
	ZmVector masked = *vector;
	bool is_out[ZM_BATCH_ROWS];

	if (vector->form == ZM_CODES)
	{
		uint16 rows[ZM_BATCH_ROWS];
		int nrows = zm_mask_list(mask, count, rows);
		const int32 *translations =
			translate(dictionary, masked.codebook, masked.words, rows, nrows);

		if (nrows < count)
			zm_words_fill(codes, 0, count);
		for (int i = 0; i < nrows; i++)
			codes[rows[i]] = translations[masked.words[rows[i]]] - KNOWN;
		return;
	}
	zm_mask_and(memset(is_out, true, count), mask, false, count);
	if (vector->nulls != NULL)
		zm_mask_or(is_out, vector->nulls, count);
	masked.nulls = is_out;
	zm_dictionary_encode(dictionary, &masked, count, codes);
}
