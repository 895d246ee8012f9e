/*
 * vector.c
 *	  One column of a batch of rows.
 */
#include "postgres.h"

#include "batch/loops.h"
#include "batch/vector.h"

/* Returns an id that no codebook of this process has had.  It is above any scale. */
uint64
zm_new_codebook_id(void)
{
	static uint64 last = PG_UINT16_MAX;

	return ++last;
}

/* Readies a row that FormIndexDatum() has made for going into vectors. */
void
zm_make_words(const ZmColumn *columns, int ncolumns, Datum *values)
{
	for (int i = 0; i < ncolumns; i++)
	{
		if (columns[i].type.byval)
			values[i] =
				(Datum) zm_word_of_result(values[i], columns[i].type.len);
	}
}

/* A view of some values. */
ZmVector
zm_vector_of_datums(const Datum *values, const bool *nulls, int count)
{
	return (ZmVector){ZM_DATUMS, .words = (const int64 *) values,
					  .nulls =
						  memchr(nulls, true, count) != NULL ? nulls : NULL};
}

/* A whole batch of NULLs. */
ZmVector
zm_vector_of_nulls(void)
{
	static ZmVectorSpace space;

	if (!space.nulls[0])
		memset(space.nulls, true, sizeof(space.nulls));
	return (ZmVector){ZM_DATUMS, .words = space.words, .nulls = space.nulls};
}

/*
 * Returns the keys of values that are passed by value, as signed integers in the same order.
 * An integer or a time is its own key.  Other keys are put in "room".
 */
const int64 *
zm_vector_keys(const ZmVector *vector, ZmKeyType type, int count, int64 *room)
{
	Assert(vector->form == ZM_DATUMS);
	if (type == ZM_KEY_INT16 || type == ZM_KEY_INT32 || type == ZM_KEY_INT64)
		return vector->words;
	if (type == ZM_KEY_FLOAT8)
		zm_words_of_floats(room, vector->words, count);
	else
	{
		for (int i = 0; i < count; i++)
			room[i] = zm_key_to_int(
				zm_key_of_datum(type, (Datum) vector->words[i]).high);
	}
	return room;
}

/* Zeroed room that lasts as long as the context.  It is aligned so that no vector instruction straddles two cache lines. */
ZmVectorSpace *
zm_vector_space_create(MemoryContext context)
{
	return (ZmVectorSpace *) CACHELINEALIGN(MemoryContextAllocZero(
		context, sizeof(ZmVectorSpace) + PG_CACHE_LINE_SIZE));
}
