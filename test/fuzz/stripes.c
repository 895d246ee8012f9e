/*
 * stripes.c
 *	  A libFuzzer target for the code that turns a stripe's bytes into vectors, and back.
 *
 * An input starts with a Choice.  The rest is either stored bytes, which may be refused but must
 * do no harm, or values, which must come back as they were written.  Few random bytes are well
 * formed, so what has been written is also damaged a little, and parsed again.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_type.h"

#include "compat.h"
#include "server.h"
#include "stripe/contents.h"

/* What the parsers say that they may read after their bytes. */
#define CONTENTS_SLACK 8
#define CHUNK_SLACK 128

#define MAX_ROWS 2500
#define MAX_PAGES 2048
#define MAX_VALUES 100

#define CHECK(condition) ((condition) ? (void) 0 : fail(#condition, __LINE__))

typedef struct pg_attribute_packed() Choice
{
	uint8 target;
	uint8 type; /* or the number of columns */
	uint8 shape;
	uint16 count; /* of rows, or of pages */
	uint16 first; /* row to unpack */
	struct pg_attribute_packed()
	{
		uint16 at;
		uint8 bits;
	}
	flips[2];
}
Choice;

typedef struct Input
{
	Choice choice;
	const char *bytes;
	int len;
	int used;
} Input;

static const ZmValueType types[] = {
	{8, true, TYPALIGN_DOUBLE, INT8OID},
	{4, true, TYPALIGN_INT, FLOAT4OID},
	{8, true, TYPALIGN_DOUBLE, FLOAT8OID},
	{-1, false, TYPALIGN_INT, NUMERICOID},
	{-1, false, TYPALIGN_INT, TEXTOID},
	{-1, false, TYPALIGN_DOUBLE, FLOAT8ARRAYOID},
	{16, false, TYPALIGN_CHAR, UUIDOID},
	{12, false, TYPALIGN_DOUBLE, TIMETZOID},
	{6, false, TYPALIGN_SHORT, TIDOID},
	{-2, false, TYPALIGN_CHAR,
	 CSTRINGOID}, /* is last, as it is never written */
};

static volatile uint64 sink;

extern int LLVMFuzzerTestOneInput(const uint8 *data, size_t size);

#undef fprintf

static void
fail(const char *condition, int line)
{
	fprintf(stderr, "%s:%d: failed CHECK(%s)\n", __FILE__, line, condition);
	abort();
}

/* Takes a number from the input, which starts again at its end. */
static uint64
next_number(Input *input, int bytes)
{
	uint64 number = 0;

	for (int i = 0; i < bytes && input->len > 0; i++)
		number = number << 8 | (uint8) input->bytes[input->used++ % input->len];
	return number;
}

/* An aligned copy, with just so many readable bytes after it. */
static ZmBytesLeft
copy_of(const char *bytes, int len, int slack)
{
	char *copy = memcpy(palloc0(len + slack), bytes, len);

	return (ZmBytesLeft){copy, copy + len};
}

static Input
damaged(const Input *input, StringInfo out)
{
	for (int i = 0; i < (int) lengthof(input->choice.flips); i++)
		((uint8 *) out->data)[input->choice.flips[i].at % out->len] ^=
			input->choice.flips[i].bits;
	return (Input){input->choice, out->data, out->len};
}

static int
rows_of(const Input *input)
{
	return input->choice.count % MAX_ROWS + 1;
}

static int
columns_of(const Input *input)
{
	return input->choice.type % INDEX_MAX_KEYS + 1;
}

static ZmValueType
type_of(const Input *input)
{
	return types[input->choice.type % lengthof(types)];
}

/* Words in steps from a base, some of them far from it. */
static int64 *
make_words(Input *input, int count)
{
	static const uint64 steps[] = {1, 1, 1000, 1000000};
	int width = input->choice.shape % 64 + 1;
	uint64 base = next_number(input, (int) next_number(input, 1) % 9);
	int64 *words = palloc(sizeof(int64) * count);

	for (int i = 0; i < count; i++)
	{
		uint64 number = next_number(input, 8);

		words[i] = (int64) (next_number(input, 1) == 0xA5
								? number
								: base + (number >> (64 - width)) *
											 steps[input->choice.shape / 64]);
	}
	return words;
}

static void
check_contents(void *arg)
{
	const Input *input = arg;
	uint32 most_pages = input->choice.count % MAX_PAGES + 1;
	ZmStripeContents contents =
		zm_contents_parse(copy_of(input->bytes, input->len, CONTENTS_SLACK),
						  most_pages, columns_of(input));

	CHECK(contents.npages <= most_pages && contents.starts[0] == 0);
	for (uint32 page = 0; page < contents.npages; page++)
	{
		int rows = contents.starts[page + 1] - contents.starts[page];

		CHECK(rows >= 0 && rows <= MaxHeapTuplesPerPage);
		CHECK(rows == 0 || contents.is_present[page]);
		sink += zm_contents_has_page(&contents, page, 1);
	}
	for (int i = 0; i < columns_of(input); i++)
	{
		CHECK(contents.columns[i].encoding < ZM_NENCODINGS);
		CHECK((contents.omitted >> i & 1) ==
			  (contents.columns[i].encoding == ZM_AS_OMITTED));
		sink += contents.columns[i].bytes + contents.columns[i].checksum;
	}
}

static int
size_of(ZmValueType type, Datum value)
{
	return type.len > 0 ? type.len : (int) VARSIZE_ANY(DatumGetPointer(value));
}

/* Reads all of a value that is passed by reference, which must lie in the chunk. */
static void
check_value(ZmValueType type, Datum value, ZmBytesLeft in)
{
	const char *bytes = DatumGetPointer(value);
	int size;

	CHECK(bytes >= in.next && bytes < in.end);
	CHECK(att_align_datum(value, type.align, type.len, value) == value);
	CHECK(type.len > 0 ||
		  !(VARATT_IS_EXTERNAL(bytes) || VARATT_IS_COMPRESSED(bytes)));
	size = size_of(type, value);
	CHECK(size > 0 && size <= in.end - bytes);
	for (int i = 0; i < size; i++)
		sink += (uint8) bytes[i];
}

static void
check_vector(const ZmVector *vector, ZmValueType type, int count)
{
	CHECK(vector->form != ZM_PENDING);
	CHECK(vector->form != ZM_DATUMS || type.byval);
	CHECK(vector->form != ZM_CODES || !type.byval);
	CHECK(vector->form != ZM_DECIMALS ||
		  (type.base == NUMERICOID && vector->scale <= ZM_MAX_SCALE));
	for (int i = 0; i < count; i++)
	{
		bool is_null = zm_vector_is_null(vector, i);
		int64 word;

		if (vector->form == ZM_OMITTED)
			continue;
		word = vector->words[i];
		sink += word;
		CHECK(!vector->has_bounds || (word >= vector->bounds.least &&
									  word <= vector->bounds.greatest));
		CHECK(vector->form != ZM_CODES ||
			  (word >= 0 && word < vector->codebook->count &&
			   is_null == (word == 0)));
	}
}

static void
check_chunk(void *arg)
{
	const Input *input = arg;
	ZmBytesLeft in = copy_of(input->bytes, input->len, CHUNK_SLACK);
	ZmVectorSpace *space = palloc(sizeof(ZmVectorSpace));
	int count = rows_of(input);
	int first = input->choice.first % count / ZM_LANES * ZM_LANES;
	ZmChunk chunk;

	zm_chunk_parse(&chunk, type_of(input), in, count);
	for (int code = 1; code < chunk.codebook.count; code++)
		check_value(chunk.type, chunk.codebook.values[code], in);
	for (int at = 0, end; at < count; at = end)
	{
		ZmVector vector;

		end = Min(at + ZM_BATCH_ROWS, at < first ? first : count);
		vector = zm_chunk_unpack(&chunk, at, end - at, space);
		check_vector(&vector, chunk.type, end - at);
	}
}

static void
parse_contents(Input *input)
{
	(void) fuzz_try(check_contents, input);
}

static void
parse_chunk(Input *input)
{
	(void) fuzz_try(check_chunk, input);
}

static void
round_trip_bits(Input *input)
{
	int count = rows_of(input);
	int first = input->choice.first % count / ZM_LANES * ZM_LANES;
	int64 *words = make_words(input, count);
	int64 *back = palloc(sizeof(int64) * TYPEALIGN(ZM_LANES, count - first));
	StringInfoData out;
	ZmBytesLeft in;
	ZmBits bits;
	ZmWordBounds bounds;

	initStringInfo(&out);
	zm_bits_write(&out, words, count);
	in = copy_of(out.data, out.len, CHUNK_SLACK);
	bits = zm_bits_parse(&in, count);
	CHECK(in.next == in.end);
	bounds = zm_bits_unpack(&bits, first, count - first, back);
	for (int i = first; i < count; i++)
		CHECK(back[i - first] == words[i] && words[i] >= bounds.least &&
			  words[i] <= bounds.greatest);
}

static void
round_trip_contents(Input *input)
{
	uint32 npages = input->choice.count % MAX_PAGES + 1;
	int ncolumns = columns_of(input);
	ZmStripeContents contents = zm_contents_create(npages, ncolumns);
	ZmStripeContents back;
	StringInfoData out;
	Input broken;

	for (uint32 page = 0; page < npages; page++)
	{
		int rows = (int) next_number(input, 2) % (MaxHeapTuplesPerPage + 2) - 1;

		contents.is_present[page] = rows >= 0;
		contents.starts[page + 1] = contents.starts[page] + Max(rows, 0);
		contents.lacking[page] = next_number(input, input->choice.shape % 5);
	}
	for (int i = 0; i < ncolumns; i++)
		contents.columns[i] =
			(ZmStripeColumn){next_number(input, 1) % ZM_NENCODINGS,
							 next_number(input, 3), next_number(input, 4)};
	initStringInfo(&out);
	zm_contents_write(&out, &contents);
	back = zm_contents_parse(copy_of(out.data, out.len, CONTENTS_SLACK), npages,
							 ncolumns);
	CHECK(back.npages == npages);
	for (uint32 page = 0; page < npages; page++)
		CHECK(back.is_present[page] == contents.is_present[page] &&
			  back.starts[page + 1] == contents.starts[page + 1] &&
			  back.lacking[page] == contents.lacking[page]);
	CHECK(memcmp(back.columns, contents.columns,
				 sizeof(ZmStripeColumn) * ncolumns) == 0);

	broken = damaged(input, &out);
	parse_contents(&broken);
}

static ZmCodebook *
make_codebook(Input *input, ZmValueType type, int nvalues)
{
	ZmCodebook *codebook = palloc(sizeof(ZmCodebook));

	*codebook =
		(ZmCodebook){1, nvalues + 1, palloc0(sizeof(Datum) * (nvalues + 1))};
	for (int code = 1; code <= nvalues; code++)
	{
		int size = type.len > 0 ? type.len
								: VARHDRSZ + (int) next_number(input, 1) % 16;
		char *value = palloc(size);

		for (int i = 0; i < size; i++)
			value[i] = (char) next_number(input, 1);
		if (type.len < 0 && value[0] % 2 != 0)
			SET_VARSIZE_SHORT(value, size);
		else if (type.len < 0)
			SET_VARSIZE(value, size);
		codebook->values[code] = PointerGetDatum(value);
	}
	return codebook;
}

/* A vector in one of the forms that a column of this type is written from. */
static ZmVector
make_vector(Input *input, ZmValueType type, int count)
{
	int options = (int) next_number(input, 1);
	int scale = (int) next_number(input, 1) % (ZM_MAX_SCALE + 1);
	int64 *words = make_words(input, count);
	bool *nulls = palloc(count);
	ZmVector vector = {ZM_DATUMS, .words = words,
					   .nulls = options & 1 ? nulls : NULL};

	if (!type.byval && type.base == NUMERICOID && options & 2)
		vector = (ZmVector){ZM_DECIMALS, scale, words, vector.nulls};
	else if (!type.byval)
		vector = (ZmVector){ZM_CODES, 0, words, nulls,
							make_codebook(input, type, Min(count, MAX_VALUES))};
	for (int i = 0; i < count; i++)
	{
		float8 decimal = (float8) words[i] / (float8) zm_powers_of_ten[scale];

		if (vector.form == ZM_CODES)
			words[i] = (int64) ((options & 4 ? i + 1 : (uint64) words[i]) %
								vector.codebook->count);
		else if (type.base == FLOAT4OID)
			words[i] = options & 2 ? (int64) Float4GetDatum((float4) decimal)
								   : (int32) words[i];
		else if (type.base == FLOAT8OID && options & 2)
			words[i] = (int64) Float8GetDatum(decimal);
		nulls[i] = vector.form == ZM_CODES ? words[i] == 0
										   : next_number(input, 1) % 4 == 0;
	}
	if (options >= 0xF0)
		return (ZmVector){ZM_OMITTED, .nulls = vector.nulls};
	return vector;
}

/* "back" has the rows of "vector" from the first'th on. */
static void
check_same(const ZmVector *vector, const ZmVector *back, int first, int count)
{
	CHECK(back->form == vector->form && back->scale == vector->scale);
	for (int i = 0; i < count; i++)
	{
		CHECK(zm_vector_is_null(back, i) ==
			  zm_vector_is_null(vector, first + i));
		CHECK(back->form == ZM_OMITTED || zm_vector_is_null(back, i) ||
			  back->words[i] == vector->words[first + i]);
	}
}

static void
round_trip_chunk(Input *input)
{
	ZmValueType type = type_of(input);
	int count = rows_of(input);
	ZmVectorSpace *space = palloc(sizeof(ZmVectorSpace));
	StringInfoData out;
	ZmEncoding encoding;
	ZmVector vector;
	ZmChunk chunk;
	Input broken;

	if (type.len < -1)
		return;
	vector = make_vector(input, type, count);
	initStringInfo(&out);
	encoding = zm_chunk_write(&out, type, vector, count);
	zm_chunk_parse(&chunk, type, copy_of(out.data, out.len, CHUNK_SLACK),
				   count);
	CHECK(chunk.encoding == encoding);
	for (int code = 1; vector.form == ZM_CODES && code < vector.codebook->count;
		 code++)
	{
		Datum value = vector.codebook->values[code];

		CHECK(code < chunk.codebook.count &&
			  memcmp(DatumGetPointer(chunk.codebook.values[code]),
					 DatumGetPointer(value), size_of(type, value)) == 0);
	}
	for (int first = 0; first < count; first += ZM_BATCH_ROWS)
	{
		int these = Min(count - first, ZM_BATCH_ROWS);
		ZmVector back = zm_chunk_unpack(&chunk, first, these, space);

		check_vector(&back, type, these);
		check_same(&vector, &back, first, these);
	}

	broken = damaged(input, &out);
	parse_chunk(&broken);
}

int
LLVMFuzzerTestOneInput(const uint8 *data, size_t size)
{
	static void (*const targets[])(Input *) = {
		parse_contents, parse_chunk, round_trip_bits, round_trip_contents,
		round_trip_chunk};
	Input input = {0};

	if (size < sizeof(Choice))
		return 0;
	memcpy(&input.choice, data, sizeof(Choice));
	input.bytes = (const char *) data + sizeof(Choice);
	input.len = (int) (size - sizeof(Choice));
	targets[input.choice.target % lengthof(targets)](&input);
	fuzz_free_all();
	return 0;
}
