/*
 * raw.c
 *	  The general case of finding an attribute in an untrusted tuple.
 *
 * After a NULL or a value of varying length, an attribute's offset is not known
 * in advance, and the attributes before it must be stepped over.  Each step is
 * checked against the tuple's length; raw.h says why.
 */
#include "postgres.h"

#include "access/tupmacs.h"

#include "compat.h"
#include "heap/raw.h"

/*
 * Works out where the attribute lies in tuples of this descriptor.  Allocates
 * in the current memory context.
 */
void
zm_raw_attribute_init(ZmRawAttribute *attribute, TupleDesc desc,
					  AttrNumber attno)
{
	int end = 0;

	Assert(attno >= 1 && attno <= desc->natts);
	attribute->index = attno - 1;
	attribute->shapes = palloc(sizeof(ZmRawShape) * attno);
	attribute->first_byte_mask = attno <= BITS_PER_BYTE ? (1 << attno) - 1 : 0;

	for (int i = 0; i < attno; i++)
	{
		Form_pg_attribute attr = TupleDescAttr(desc, i);
		int mask = (int) att_align_nominal(1, attr->attalign) - 1;

		attribute->shapes[i] = (ZmRawShape){attr->attlen, (uint8) mask};
		attribute->len = attr->attlen;
		attribute->byval = attr->attbyval;
		attribute->short_offset = attr->attlen == -1 ? end : -1;
		attribute->offset =
			end >= 0 && attr->attlen > 0 ? (end + mask) & ~mask : -1;
		end = attribute->offset >= 0 ? attribute->offset + attr->attlen : -1;
	}
}

/* The size of the varlena at data, or more than room if it is nonsense. */
static inline uint32
varlena_size(const char *data, uint32 room)
{
	if (VARATT_IS_1B_E(data))
		return VARHDRSZ_EXTERNAL + sizeof(varatt_external);
	if (VARATT_IS_1B(data))
		return VARSIZE_1B(data);
	if (room < VARHDRSZ || VARSIZE_4B(data) < VARHDRSZ)
		return PG_UINT32_MAX;
	return VARSIZE_4B(data);
}

/* Does what zm_raw_find() promises, by stepping over the earlier attributes. */
ZmRawResult
zm_raw_walk(const ZmRawAttribute *attribute, const HeapTupleHeaderData *tuple,
			uint32 len, const char **data)
{
	const char *start = (const char *) tuple;
	bool has_nulls = (tuple->t_infomask & HEAP_HASNULL) != 0;
	uint32 offset = tuple->t_hoff;

	if (HeapTupleHeaderGetNatts(tuple) <= attribute->index || offset > len)
		return ZM_RAW_UNKNOWN;
	if (has_nulls && att_isnull(attribute->index, tuple->t_bits))
		return ZM_RAW_NULL;

	for (int i = 0;; i++)
	{
		ZmRawShape shape = attribute->shapes[i];
		uint32 size = shape.len;

		if (has_nulls && att_isnull(i, tuple->t_bits))
			continue;
		if (offset >= len || shape.len < -1)
			return ZM_RAW_UNKNOWN;

		/* A short varlena header is never zero, and never follows padding. */
		if (shape.len > 0 || !VARATT_IS_1B(start + offset))
			offset = (offset + shape.align_mask) & ~(uint32) shape.align_mask;
		if (offset >= len)
			return ZM_RAW_UNKNOWN;
		if (shape.len < 0)
			size = varlena_size(start + offset, len - offset);
		if (size > len - offset)
			return ZM_RAW_UNKNOWN;

		if (i == attribute->index)
		{
			*data = start + offset;
			return ZM_RAW_FOUND;
		}
		offset += size;
	}
}
