/*
 * list.c
 *	  Arrays as bounds: the leading elements, without the array header.
 *
 * Fixed-width elements are packed after a bitmap that marks the NULL ones,
 * which keep their (zeroed) place.  A variable-width element follows a byte
 * that holds its length plus one, or zero for NULL.
 *
 * With bound_bytes = 8, these arrays are stored as follows.
 *
 *		int4[] {7,NULL}     bitmap 00000010, 7, 0
 *		int4[] {7,8,9}      bitmap 00000000, 7, 8, and flagged as cut
 *		text[] {ab,NULL,c}  3 'a' 'b', 0, 2 'c'
 */
#include "postgres.h"

#include "utils/array.h"
#include "utils/arrayaccess.h"

#include "types/damage.h"
#include "types/list.h"

#define MAX_ELEMENT_BYTES (PG_UINT8_MAX - 1)

typedef struct ListReader
{
	const ZmBound *bound;
	int width; /* of an element, or negative */
	int offset;
	int index;
	const char *element; /* NULL for a NULL element */
	int element_len;
} ListReader;

/* The most bytes that a list's bound takes, with its bitmap of NULLs. */
int
zm_list_capacity(const ZmColumn *column, int bound_bytes)
{
	int most = column->element.len < 0 ? 0 : bound_bytes / column->element.len;

	return (most + BITS_PER_BYTE - 1) / BITS_PER_BYTE + bound_bytes;
}

static inline int
bitmap_bytes(const ZmColumn *column)
{
	return column->bound_capacity - column->bound_bytes;
}

/*
 * Encodes as many leading elements of a detoasted array as fit the column's
 * cap.  The result points into space.
 */
ZmBound
zm_list_encode(const ZmColumn *column, Datum value, ZmBoundSpace *space)
{
	const ZmType *type = &column->element;
	ArrayType *array = (ArrayType *) DatumGetPointer(value);
	int nitems = ArrayGetNItems(ARR_NDIM(array), ARR_DIMS(array));
	int capacity = column->bound_capacity;
	ZmBound bound = {.data = space->data, .flags = ZM_BOUND_PRESENT};
	array_iter iter;

	Assert(column->order == ZM_ORDER_LIST);
	Assert(capacity <= (int) sizeof(space->data));
	memset(space->data, 0, capacity);
	bound.len = bitmap_bytes(column);

	array_iter_setup(&iter, (AnyArrayType *) array);
	for (int i = 0; i < nitems; i++)
	{
		bool isnull;
		Datum element = array_iter_next(&iter, &isnull, i, type->len,
										type->byval, type->align);
		Datum by_value;
		ZmBound bytes = {.len = Max(type->len, 0)};

		if (!isnull)
			bytes = zm_bytes_of(type, element, (char *) &by_value);
		if (bound.len + (type->len < 0) + bytes.len > capacity ||
			(type->len < 0 && bytes.len > MAX_ELEMENT_BYTES))
		{
			bound.flags |= ZM_BOUND_CUT;
			return bound;
		}

		if (type->len < 0)
			space->data[bound.len++] = (char) (isnull ? 0 : bytes.len + 1);
		else if (isnull)
			((uint8 *) space->data)[i / BITS_PER_BYTE] |=
				1 << (i % BITS_PER_BYTE);
		if (!isnull)
			memcpy(space->data + bound.len, bytes.data, bytes.len);
		bound.len += bytes.len;
	}

	/* An empty array that was cast from a vector still has a dimension. */
	if (ARR_NDIM(array) > 0 &&
		(ARR_NDIM(array) != 1 || ARR_LBOUND(array)[0] != 1 || nitems == 0))
		bound.flags |= ZM_BOUND_SHAPED;
	return bound;
}

static inline ListReader
start_reading(const ZmColumn *column, const ZmBound *bound)
{
	return (ListReader){.bound = bound,
						.width = column->element.len,
						.offset = bitmap_bytes(column)};
}

static inline bool
read_element(ListReader *reader)
{
	const uint8 *data = (const uint8 *) reader->bound->data;
	bool isnull;

	if (reader->offset >= reader->bound->len)
		return false;

	if (reader->width < 0)
	{
		isnull = data[reader->offset] == 0;
		reader->element_len = isnull ? 0 : data[reader->offset] - 1;
		reader->offset++;
	}
	else
	{
		isnull = (data[reader->index / BITS_PER_BYTE] >>
				  (reader->index % BITS_PER_BYTE)) &
				 1;
		reader->element_len = reader->width;
	}
	reader->element = isnull ? NULL : reader->bound->data + reader->offset;
	reader->offset += reader->element_len;
	reader->index++;

	if (reader->offset > reader->bound->len)
		zm_summary_damaged("A list element runs past the end of its bound.");
	return true;
}

static inline bool
lacks_nulls(const ZmColumn *column, const ZmBound *bound)
{
	char bits = 0;

	for (int i = 0; i < bitmap_bytes(column); i++)
		bits = (char) (bits | bound->data[i]);
	return bits == 0;
}

/*
 * Compares the elements that both lists have.  If those are equal, *longer is
 * made positive if a has more elements, negative if b has, and otherwise zero.
 */
int
zm_list_compare(const ZmColumn *column, const ZmBound *a, const ZmBound *b,
				int *longer)
{
	ZmKeyType key = column->element.key;
	ListReader left = start_reading(column, a);
	ListReader right = start_reading(column, b);

	if (key != ZM_KEY_NONE && lacks_nulls(column, a) && lacks_nulls(column, b))
	{
		*longer = a->len - b->len;
		return zm_keys_compare(
			key, a->data + left.offset, b->data + left.offset,
			(Min(a->len, b->len) - left.offset) / left.width, left.width);
	}

	for (;;)
	{
		bool more_left = read_element(&left);
		bool more_right = read_element(&right);
		int result;

		if (!more_left || !more_right)
		{
			*longer = (int) more_left - (int) more_right;
			return 0;
		}

		if (left.element == NULL || right.element == NULL)
			result = (left.element == NULL) - (right.element == NULL);
		else if (key != ZM_KEY_NONE)
			result = zm_key_compare(key, zm_key_load(key, left.element),
									zm_key_load(key, right.element));
		else
			result = zm_bytes_compare(&column->element, column->collation,
									  left.element, left.element_len,
									  right.element, right.element_len);
		if (result != 0)
			return result;
	}
}

/* The elements of the bound, as an ordinary one-dimensional array. */
Datum
zm_list_to_datum(const ZmColumn *column, const ZmBound *bound)
{
	const ZmType *type = &column->element;
	ListReader reader = start_reading(column, bound);
	Datum values[ZM_MAX_BOUND_BYTES];
	bool nulls[ZM_MAX_BOUND_BYTES];
	int nitems = 0;
	int lower_bound = 1;

	for (; nitems < ZM_MAX_BOUND_BYTES && read_element(&reader); nitems++)
	{
		nulls[nitems] = reader.element == NULL;
		values[nitems] = nulls[nitems] ? (Datum) 0
									   : zm_bytes_to_datum(type, reader.element,
														   reader.element_len);
	}
	return PointerGetDatum(
		construct_md_array(values, nulls, 1, &nitems, &lower_bound, type->oid,
						   type->len, type->byval, type->align));
}
