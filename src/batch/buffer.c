/*
 * buffer.c
 *	  Collects a column's values from many pages into one vector.
 *
 * The result points into none of those pages, and has the form that is quickest to work on.
 * Values that are passed by value stay as they are.  Numerics become decimals for as long as
 * they all have one scale and fit a word.  Anything else becomes the codes of a dictionary.
 */
#include "postgres.h"

#include "catalog/pg_type.h"

#include "batch/buffer.h"

/* Sets up an empty buffer, which allocates in the memory context that is current now. */
void
zm_buffer_init(ZmColumnBuffer *buffer, ZmValueType type)
{
	*buffer = (ZmColumnBuffer){type, .context = CurrentMemoryContext};
	zm_buffer_empty(buffer);
}

/* Drops the rows.  The same value usually gets the same code again. */
void
zm_buffer_empty(ZmColumnBuffer *buffer)
{
	ZmDictionary *dictionary = buffer->dictionary;

	buffer->form = buffer->type.byval				 ? ZM_DATUMS
				   : buffer->type.base == NUMERICOID ? ZM_DECIMALS
													 : ZM_CODES;
	buffer->scale = -1;
	buffer->count = 0;
	buffer->has_nulls = false;
	if (dictionary != NULL && zm_dictionary_is_large(dictionary))
		zm_dictionary_clear(dictionary);
}

static void
make_room(ZmColumnBuffer *buffer, int count)
{
	int room = Max(Max(2 * buffer->room, count), ZM_BATCH_ROWS);

	if (buffer->room == 0)
	{
		buffer->words =
			MemoryContextAlloc(buffer->context, sizeof(int64) * room);
		buffer->nulls = MemoryContextAlloc(buffer->context, room);
	}
	else
	{
		buffer->words = repalloc(buffer->words, sizeof(int64) * room);
		buffer->nulls = repalloc(buffer->nulls, room);
	}
	buffer->room = room;
}

/* Returns false if some value is no decimal of the buffer's scale. */
static bool
append_decimals(ZmColumnBuffer *buffer, const ZmVector *vector, int count)
{
	int64 *words = buffer->words + buffer->count;

	for (int i = 0; i < count; i++)
	{
		int scale = vector->scale;

		words[i] = vector->form == ZM_DECIMALS ? vector->words[i] : 0;
		if (zm_vector_is_null(vector, i))
			continue;
		if (vector->form != ZM_DECIMALS &&
			!zm_numeric_to_decimal(zm_vector_datum(vector, i), &words[i],
								   &scale))
			return false;
		if (scale != buffer->scale && buffer->scale >= 0)
			return false;
		buffer->scale = scale;
	}
	return true;
}

static void
append_codes(ZmColumnBuffer *buffer, const ZmVector *vector, int count)
{
	if (buffer->dictionary == NULL)
	{
		MemoryContext old = MemoryContextSwitchTo(buffer->context);

		buffer->dictionary = zm_dictionary_create(buffer->type);
		MemoryContextSwitchTo(old);
	}
	if (buffer->form == ZM_DECIMALS)
	{
		ZmVector earlier = zm_buffer_vector(buffer);

		zm_dictionary_encode(buffer->dictionary, &earlier, buffer->count,
							 buffer->words);
		buffer->form = ZM_CODES;
	}
	zm_dictionary_encode(buffer->dictionary, vector, count,
						 buffer->words + buffer->count);
}

/* Adds the leading rows of a vector.  If their values are omitted, then so are all the buffer's. */
void
zm_buffer_append(ZmColumnBuffer *buffer, const ZmVector *vector, int count)
{
	if (buffer->room == 0 || buffer->count + count > buffer->room)
		make_room(buffer, buffer->count + count);
	if (vector->nulls != NULL && !buffer->has_nulls)
	{
		memset(buffer->nulls, false, buffer->count);
		buffer->has_nulls = true;
	}
	if (vector->nulls != NULL)
		memcpy(buffer->nulls + buffer->count, vector->nulls, count);
	else if (buffer->has_nulls)
		memset(buffer->nulls + buffer->count, false, count);

	if (vector->form == ZM_OMITTED || buffer->form == ZM_OMITTED)
		buffer->form = ZM_OMITTED;
	else if (buffer->form == ZM_DATUMS)
		memcpy(buffer->words + buffer->count, vector->words,
			   sizeof(int64) * count);
	else if (buffer->form == ZM_CODES ||
			 !append_decimals(buffer, vector, count))
		append_codes(buffer, vector, count);
	buffer->count += count;
}

/* The rows so far.  The result is good until the buffer changes. */
ZmVector
zm_buffer_vector(const ZmColumnBuffer *buffer)
{
	return (ZmVector){buffer->form, Max(buffer->scale, 0), buffer->words,
					  buffer->has_nulls ? buffer->nulls : NULL,
					  buffer->dictionary != NULL ? &buffer->dictionary->codebook
												 : NULL};
}
