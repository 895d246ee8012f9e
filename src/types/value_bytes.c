/*
 * value_bytes.c
 *	  A value of any type as unaligned bytes, and back.
 *
 * A bound has no room for a varlena header or for alignment, so it keeps just
 * the value's data.  A type's own functions need both, so the value is rebuilt
 * before they see it.
 */
#include "postgres.h"

#include "access/tupmacs.h"

#include "compat.h"
#include "compat.h"
#include "types/damage.h"
#include "types/value_bytes.h"

/*
 * Returns a value's bytes as a whole bound.  It points into the value, which
 * must be in line and flat, or into by_value, which must be aligned for a
 * Datum.
 */
ZmBound
zm_bytes_of(const ZmType *type, Datum value, char *by_value)
{
	ZmBound bytes = {.flags = ZM_BOUND_PRESENT, .len = type->len};

	Assert(!type->byval || by_value != NULL);
	if (type->byval)
	{
		store_att_byval(by_value, value, type->len);
		bytes.data = by_value;
	}
	else if (type->len == -1)
	{
		bytes.data = VARDATA_ANY(DatumGetPointer(value));
		bytes.len = (int) VARSIZE_ANY_EXHDR(DatumGetPointer(value));
	}
	else
	{
		bytes.data = DatumGetPointer(value);
		if (type->len == -2)
			bytes.len = (int) strlen(bytes.data);
	}
	return bytes;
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

/* Rebuilds a value from its bytes, in the current memory context. */
Datum
zm_bytes_to_datum(const ZmType *type, const char *data, int len)
{
	return restore(type, data, len, palloc(len + VARHDRSZ));
}

/* Compares two values' bytes by the type's function.  Returns -1, 0 or 1. */
int
zm_bytes_compare(const ZmType *type, Oid collation, const char *a, int a_len,
				 const char *b, int b_len)
{
	ZmBoundSpace local[2];
	char *a_space = local[0].data;
	char *b_space = local[1].data;
	int32 result;

	Assert(type->compare != NULL);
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
