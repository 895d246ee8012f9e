/*
 * chunk.c
 *	  One column of a stripe, as it is stored.
 *
 * A chunk is a vector with its words packed by bits.c, and every value comes back bit for bit.
 * Floats are stored as decimals if they all are short ones: 12.5 and 0.07 as 1250 and 7.  A
 * dictionary's values lie as they would in a heap tuple, so they are used where they are.
 *
 * Parsing and unpacking trust nothing, and need of the server only palloc(), so that
 * test/fuzz can run them alone.  What is inside a value is left to the stripe's checksum.
 */
#include "postgres.h"

#include "access/tupmacs.h"
#include "catalog/pg_type.h"

#include "batch/loops.h"
#include "compat.h"
#include "stripe/chunk.h"
#include "types/damage.h"

/* Up to this, a float8 holds every integer. */
#define MAX_EXACT_UNITS 9007199254740992.0

/* On-disk format. */
typedef struct pg_attribute_packed() Header
{
	uint8 encoding;
	uint8 scale;
	uint8 has_nulls; /* that are stored apart, as a dictionary's are not */
	uint32 nvalues;
}
Header;

static bool
is_float(ZmValueType type)
{
	return type.byval && (type.base == FLOAT4OID || type.base == FLOAT8OID);
}

/* The Datum of a float that is so many units of a decimal place. */
static pg_attribute_always_inline int64
float_of_units(int64 units, float8 divisor, bool is_narrow)
{
	float8 wide = (float8) units / divisor;
	float4 narrow = (float4) wide;
	int64 wide_bits;
	int32 narrow_bits;

	memcpy(&wide_bits, &wide, sizeof(wide));
	memcpy(&narrow_bits, &narrow, sizeof(narrow));
	return is_narrow ? narrow_bits : wide_bits;
}

/* Gives a float's units at a scale, if they give the very same bits back. */
static bool
float_to_units(int64 word, int scale, bool is_narrow, int64 *units)
{
	float8 divisor = (float8) zm_powers_of_ten[scale];
	float8 scaled = rint(divisor * (is_narrow ? DatumGetFloat4((Datum) word)
											  : DatumGetFloat8((Datum) word)));

	if (!(fabs(scaled) < MAX_EXACT_UNITS))
		return false;
	*units = (int64) scaled;
	return float_of_units(*units, divisor, is_narrow) == word;
}

/* Turns floats into units of the first decimal place that suits them all.  Returns its scale, or -1. */
static int
floats_to_decimals(int64 *words, int count, bool is_narrow)
{
	int64 *units = palloc(sizeof(int64) * count);
	int scale = 0;

	for (int i = 0; i < count && scale <= ZM_MAX_SCALE;)
	{
		if (float_to_units(words[i], scale, is_narrow, &units[i]))
		{
			i++;
			continue;
		}
		while (++scale <= ZM_MAX_SCALE &&
			   !float_to_units(words[i], scale, is_narrow, &units[i]))
			continue;
		i = 0;
	}
	if (scale <= ZM_MAX_SCALE)
		memcpy(words, units, sizeof(int64) * count);
	pfree(units);
	return scale <= ZM_MAX_SCALE ? scale : -1;
}

/* A NULL takes the word of a neighbor, so that it widens no block. */
static void
fill_nulls(int64 *words, const bool *nulls, int count)
{
	const bool *first = memchr(nulls, false, count);
	int64 last = first != NULL ? words[first - nulls] : 0;

	for (int i = 0; i < count; i++)
		last = words[i] = nulls[i] ? last : words[i];
}

static bool
are_all_distinct(const ZmVector *vector, int count)
{
	for (int i = 0; i < count; i++)
	{
		if (vector->words[i] != i + 1)
			return false;
	}
	return true;
}

/* Values are aligned from the start of the buffer, with zeros.  A short varlena is not. */
static void
write_values(StringInfo out, ZmValueType type, const ZmCodebook *codebook)
{
	for (int code = 1; code < codebook->count; code++)
	{
		const char *value = DatumGetPointer(codebook->values[code]);

		while (att_align_datum(out->len, type.align, type.len,
							   codebook->values[code]) != (uintptr_t) out->len)
			appendStringInfoChar(out, 0);
		appendBinaryStringInfo(
			out, value, type.len > 0 ? type.len : (int) VARSIZE_ANY(value));
	}
}

/*
 * Appends a vector of any length, and returns how it is encoded.  No value may be compressed or
 * out of line, and one that is passed by reference must be a code or a decimal.
 */
ZmEncoding
zm_chunk_write(StringInfo out, ZmValueType type, ZmVector vector, int count)
{
	Header header = {ZM_AS_OMITTED, (uint8) vector.scale,
					 vector.nulls != NULL && vector.form != ZM_CODES};
	int64 *words = palloc(sizeof(int64) * count);
	int scale;

	if (vector.form != ZM_OMITTED)
		memcpy(words, vector.words, sizeof(int64) * count);
	if (vector.form == ZM_CODES)
	{
		header.encoding =
			are_all_distinct(&vector, count) ? ZM_AS_PLAIN : ZM_AS_DICTIONARY;
		header.nvalues = vector.codebook->count - 1;
	}
	else if (vector.form != ZM_OMITTED)
	{
		header.encoding =
			vector.form == ZM_DECIMALS ? ZM_AS_DECIMALS : ZM_AS_WORDS;
		if (header.has_nulls)
			fill_nulls(words, vector.nulls, count);
		if (is_float(type) && (scale = floats_to_decimals(
								   words, count, type.base == FLOAT4OID)) >= 0)
			header = (Header){ZM_AS_DECIMALS, (uint8) scale, header.has_nulls};
	}

	appendBinaryStringInfo(out, (const char *) &header, sizeof(header));
	if (header.encoding != ZM_AS_OMITTED && header.encoding != ZM_AS_PLAIN)
		zm_bits_write(out, words, count);
	for (int i = 0; header.has_nulls && i < count; i++)
		words[i] = vector.nulls[i];
	if (header.has_nulls)
		zm_bits_write(out, words, count);
	if (vector.form == ZM_CODES)
		write_values(out, type, vector.codebook);
	pfree(words);
	return header.encoding;
}

static Datum
parse_value(ZmBytesLeft *in, ZmValueType type)
{
	const char *value = zm_bytes_take(in, 0);

	/* Padding is zeros, which a short header never is. */
	if (type.len == -1 && in->next < in->end && VARATT_IS_1B(value))
	{
		if (VARATT_IS_1B_E(value))
			zm_summary_damaged("A stripe has a value that is out of line.");
		return PointerGetDatum(zm_bytes_take(in, VARSIZE_1B(value)));
	}
	(void) zm_bytes_take(in, att_align_nominal(value, type.align) -
								 (uintptr_t) value);
	value = zm_bytes_take(in, type.len > 0 ? type.len : VARHDRSZ);
	if (type.len < 0)
	{
		if (!VARATT_IS_4B_U(value) || VARSIZE_4B(value) < VARHDRSZ)
			zm_summary_damaged("A stripe has a value of an impossible length.");
		(void) zm_bytes_take(in, VARSIZE_4B(value) - VARHDRSZ);
	}
	return PointerGetDatum(value);
}

static bool
suits(Header header, ZmValueType type, int count)
{
	switch (header.encoding)
	{
		case ZM_AS_OMITTED:
			return true;
		case ZM_AS_WORDS:
			return type.byval;
		case ZM_AS_DECIMALS:
			return header.scale <= ZM_MAX_SCALE &&
				   (is_float(type) || type.base == NUMERICOID);
		case ZM_AS_DICTIONARY:
		case ZM_AS_PLAIN:
			return !type.byval && type.len >= -1 && !header.has_nulls &&
				   (header.encoding == ZM_AS_DICTIONARY ||
					header.nvalues >= (uint32) count);
		default:
			return false;
	}
}

/*
 * Parses a chunk of so many rows in the current memory context, or reports damage.  The bytes must
 * be aligned as they were when they were written, and 128 more must be readable after them.
 */
void
zm_chunk_parse(ZmChunk *chunk, ZmValueType type, ZmBytesLeft in, int count)
{
	Header header = *(const Header *) zm_bytes_take(&in, sizeof(Header));

	if (!suits(header, type, count) ||
		header.nvalues > (uint64) (in.end - in.next))
		zm_summary_damaged("A stripe's column has an impossible encoding.");
	*chunk =
		(ZmChunk){type, header.encoding, header.scale, header.has_nulls != 0};
	if (header.encoding != ZM_AS_OMITTED && header.encoding != ZM_AS_PLAIN)
		chunk->words = zm_bits_parse(&in, count);
	if (chunk->has_nulls)
		chunk->nulls = zm_bits_parse(&in, count);
	if (header.encoding == ZM_AS_DICTIONARY || header.encoding == ZM_AS_PLAIN)
	{
		chunk->codebook =
			(ZmCodebook){zm_new_codebook_id(), (int) header.nvalues + 1,
						 palloc(sizeof(Datum) * (header.nvalues + 1)), in.end};
		chunk->codebook.values[0] = (Datum) 0;
		for (int code = 1; code < chunk->codebook.count; code++)
			chunk->codebook.values[code] = parse_value(&in, type);
	}
	if (in.next != in.end)
		zm_summary_damaged("A stripe's column has bytes left over.");
}

ZM_VECTORIZED static void
decimals_to_floats(int64 *words, int count, int scale, bool is_narrow)
{
	float8 divisor = (float8) zm_powers_of_ten[scale];

	for (int i = 0; is_narrow && i < count; i++)
		words[i] = float_of_units(words[i], divisor, true);
	for (int i = 0; !is_narrow && i < count; i++)
		words[i] = float_of_units(words[i], divisor, false);
}

/* Numbers a plain column's rows, or checks the codes of a dictionary's. */
static void
finish_codes(const ZmChunk *chunk, int first, int count, ZmVectorSpace *space,
			 ZmVector *vector)
{
	for (int i = 0; chunk->encoding == ZM_AS_PLAIN && i < count; i++)
		space->words[i] = first + i + 1;
	vector->form = ZM_CODES;
	vector->codebook = &chunk->codebook;
	vector->bounds = zm_words_bounds(space->words, NULL, count);
	if (vector->bounds.least < 0 ||
		vector->bounds.greatest >= chunk->codebook.count)
		zm_summary_damaged("A stripe has a code that is out of range.");
	if (vector->bounds.least > 0)
		return;
	zm_mask_of_words(space->nulls, space->words, true, count);
	vector->nulls = space->nulls;
}

/* Returns "count" rows from the first'th on, which is a multiple of ZM_LANES. */
ZmVector
zm_chunk_unpack(const ZmChunk *chunk, int first, int count,
				ZmVectorSpace *space)
{
	ZmVector vector = {ZM_DATUMS, .words = space->words, .has_bounds = true};

	Assert(count <= ZM_BATCH_ROWS);
	if (chunk->has_nulls)
	{
		(void) zm_bits_unpack(&chunk->nulls, first, count, space->words);
		zm_mask_of_words(space->nulls, space->words, false, count);
		vector.nulls =
			memchr(space->nulls, true, count) != NULL ? space->nulls : NULL;
	}
	if (chunk->words.blocks != NULL)
		vector.bounds =
			zm_bits_unpack(&chunk->words, first, count, space->words);

	if (chunk->encoding == ZM_AS_OMITTED)
		vector.form = ZM_OMITTED;
	else if (chunk->encoding == ZM_AS_DECIMALS && chunk->type.byval)
	{
		decimals_to_floats(space->words, count, chunk->scale,
						   chunk->type.base == FLOAT4OID);
		vector.has_bounds = false;
	}
	else if (chunk->encoding == ZM_AS_DECIMALS)
	{
		vector.form = ZM_DECIMALS;
		vector.scale = chunk->scale;
	}
	else if (chunk->encoding != ZM_AS_WORDS)
		finish_codes(chunk, first, count, space, &vector);
	return vector;
}
