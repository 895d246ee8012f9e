/*
 * vector.h
 *	  One column of a batch of rows.
 *
 * Each row has a 64-bit word, whose meaning depends on the vector's form.  The form can change
 * from one batch to the next, so a reader has loops for the forms that it gains from, and
 * falls back on zm_vector_datum().
 */
#ifndef ZM_VECTOR_H
#define ZM_VECTOR_H

#include "batch/loops.h"
#include "types/column.h"
#include "types/decimal.h"

StaticAssertDecl(sizeof(Datum) == sizeof(int64), "a word must hold a Datum");

typedef enum ZmForm
{
	ZM_PENDING, /* it has not been unpacked yet, but may have its codebook */
	ZM_DATUMS,	/* the values themselves */
	ZM_DECIMALS, /* numerics that all have one scale, as units of their last place */
	ZM_CODES,	/* places in a codebook; NULL is 0 */
	ZM_OMITTED, /* only the NULLs are known */
} ZmForm;

/* The values that codes stand for.  It may gain values, and may have some that no row has. */
typedef struct ZmCodebook
{
	uint64 id; /* a code keeps its meaning for as long as this stays the same */
	int count; /* with the code for NULL */
	Datum *values;
	const char
		*end; /* of the one block of memory that they all lie in, or NULL */
} ZmCodebook;

typedef struct ZmVector
{
	ZmForm form;
	int scale; /* of decimals */
	const int64 *words;
	const bool *nulls; /* NULL if there are none */
	const ZmCodebook *codebook;
	const char *page; /* the heap page that Datums point into, if they do */
	bool has_bounds;  /* "bounds" is set */
	ZmWordBounds
		bounds; /* no word of any row lies outside, but they may be loose */
} ZmVector;

/* Room for a vector.  Unpacking writes eight words at a time. */
typedef struct ZmVectorSpace
{
	int64 words[ZM_BATCH_ROWS + 8];
	bool nulls[ZM_BATCH_ROWS];
} ZmVectorSpace;

/* What it takes to keep a type's values. */
typedef struct ZmValueType
{
	int16 len;
	bool byval;
	char align;
	Oid base; /* the type, or one that is stored in the same way */
} ZmValueType;

static inline ZmValueType
zm_value_type_of(const ZmColumn *column)
{
	return (ZmValueType){column->type.len, column->type.byval,
						 column->type.align, column->input_type};
}

/*
 * The word of a function's result, which is passed by value.  A short one must be sign-extended,
 * as a heap tuple's is, but hashtext() and others return theirs zero-extended.
 */
static inline int64
zm_word_of_result(Datum result, int len)
{
	if (len == sizeof(char))
		return (int64) CharGetDatum(DatumGetChar(result));
	if (len == sizeof(int16))
		return DatumGetInt16(result);
	return len == sizeof(int32) ? DatumGetInt32(result) : (int64) result;
}

static inline bool
zm_vector_is_null(const ZmVector *vector, int row)
{
	return vector->nulls != NULL && vector->nulls[row];
}

/* The value of a row that is not NULL.  A decimal is made in the current memory context. */
static inline Datum
zm_vector_datum(const ZmVector *vector, int row)
{
	Assert(vector->form != ZM_PENDING && vector->form != ZM_OMITTED);
	if (vector->form == ZM_CODES)
		return vector->codebook->values[vector->words[row]];
	if (vector->form == ZM_DECIMALS)
		return zm_decimal_to_numeric(vector->words[row], vector->scale);
	return (Datum) vector->words[row];
}

/* The same for any row. */
static inline NullableDatum
zm_vector_value(const ZmVector *vector, int row)
{
	if (zm_vector_is_null(vector, row))
		return (NullableDatum){.isnull = true};
	return (NullableDatum){zm_vector_datum(vector, row)};
}

/* Bounds on all the words, which may be loose. */
static inline ZmWordBounds
zm_vector_bounds(const ZmVector *vector, int count)
{
	return vector->has_bounds ? vector->bounds
							  : zm_words_bounds(vector->words, NULL, count);
}

/* The vector from this row on. */
static inline ZmVector
zm_vector_from(ZmVector vector, int row)
{
	vector.words += row;
	if (vector.nulls != NULL)
		vector.nulls += row;
	return vector;
}

extern uint64 zm_new_codebook_id(void);
extern ZmVectorSpace *zm_vector_space_create(MemoryContext context);
extern void zm_make_words(const ZmColumn *columns, int ncolumns, Datum *values);
extern ZmVector zm_vector_of_datums(const Datum *values, const bool *nulls,
									int count);
extern ZmVector zm_vector_of_nulls(void);
extern const int64 *zm_vector_keys(const ZmVector *vector, ZmKeyType type,
								   int count, int64 *room);

#endif /* ZM_VECTOR_H */
