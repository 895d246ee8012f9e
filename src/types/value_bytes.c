/*
 * value_bytes.c
 *	  A value of any type as unaligned bytes, and back.
 */
#include "postgres.h"

#include "access/tupmacs.h"

#include "compat.h"
#include "types/bound.h"

/* by_value must be aligned for a Datum; a varlena must be in line and flat. */
ZmBound
zm_bytes_of(const ZmType *type, Datum value, char *by_value)
{
	ZmBound image = {.flags = ZM_BOUND_PRESENT, .len = type->len};

	if (type->byval)
	{
		store_att_byval(by_value, value, type->len);
		image.data = by_value;
	}
	else if (type->len == -1)
	{
		image.data = VARDATA_ANY(DatumGetPointer(value));
		image.len = (int) VARSIZE_ANY_EXHDR(DatumGetPointer(value));
	}
	else
	{
		image.data = DatumGetPointer(value);
		if (type->len == -2)
			image.len = (int) strlen(image.data);
	}
	return image;
}

/* Rebuilds the value in space, which has room for len + VARHDRSZ bytes. */
static Datum
restore(const ZmType *type, const char *data, int len, char *space)
{
	if (type->len > 0 && len != type->len)
		zm_summary_damaged("A bound is not as long as its type.");

	if (type->len == -1)
	{
		SET_VARSIZE(space, len + VARHDRSZ);
		memcpy(space + VARHDRSZ, data, len);
	}
	else
	{
		memcpy(space, data, len);
		space[len] = '\0';
	}
	return fetch_att(space, type->byval, type->len);
}

Datum
zm_bytes_to_datum(const ZmType *type, const char *data, int len)
{
	return restore(type, data, len, palloc(len + VARHDRSZ));
}

int
zm_bytes_compare(const ZmType *type, Oid collation, const char *a, int a_len,
				 const char *b, int b_len)
{
	ZmBoundSpace local[2];
	char *a_space = local[0].data;
	char *b_space = local[1].data;
	int32 result;

	if (a_len > ZM_MAX_BOUND_BYTES)
		a_space = palloc(a_len + VARHDRSZ);
	if (b_len > ZM_MAX_BOUND_BYTES)
		b_space = palloc(b_len + VARHDRSZ);

	result = DatumGetInt32(FunctionCall2Coll(type->compare, collation,
											 restore(type, a, a_len, a_space),
											 restore(type, b, b_len, b_space)));

	if (a_len > ZM_MAX_BOUND_BYTES)
		pfree(a_space);
	if (b_len > ZM_MAX_BOUND_BYTES)
		pfree(b_space);
	return (result > 0) - (result < 0);
}
