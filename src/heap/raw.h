/*
 * raw.h
 *	  Finds an attribute in a heap tuple without trusting the tuple.
 *
 * A tuple that is not known to be visible may come from a rolled-back ALTER
 * TABLE and hold other types than the descriptor says.  What we read from it
 * is then nonsense, which is harmless as long as it is inside the tuple.
 */
#ifndef ZM_RAW_H
#define ZM_RAW_H

#include "access/htup_details.h"
#include "access/tupdesc.h"

#include "compat.h"

/* What it takes to step over one attribute. */
typedef struct ZmRawShape
{
	int16 len;
	uint8 align_mask;
} ZmRawShape;

/* How to find one attribute. */
typedef struct ZmRawAttribute
{
	int index; /* attribute number less one */
	int len;
	bool byval;
	int offset; /* in a tuple with no NULL before it, or -1 if that varies */
	int short_offset;	   /* likewise, of a varlena that has a short header */
	uint8 first_byte_mask; /* its bit and earlier ones; 0 if beyond the byte */
	ZmRawShape *shapes;	   /* of the attributes up to this one */
} ZmRawAttribute;

typedef enum ZmRawResult
{
	ZM_RAW_FOUND,
	ZM_RAW_NULL,
	ZM_RAW_UNKNOWN, /* absent, so that it has a default; or nonsense */
} ZmRawResult;

extern void zm_raw_attribute_init(ZmRawAttribute *attribute, TupleDesc desc,
								  AttrNumber attno);
extern ZmRawResult zm_raw_walk(const ZmRawAttribute *attribute,
							   const HeapTupleHeaderData *tuple, uint32 len,
							   const char **data);
extern bool zm_raw_gather(const ZmRawAttribute *attribute, Page page,
						  const OffsetNumber *offsets, int count, Datum *values,
						  bool *nulls);

/* Does the tuple have the attribute, and no NULL up to it? */
static pg_attribute_always_inline bool
zm_raw_is_unshifted(const ZmRawAttribute *attribute,
					const HeapTupleHeaderData *tuple)
{
	uint8 mask = attribute->first_byte_mask;

	return HeapTupleHeaderGetNatts(tuple) > attribute->index &&
		   (!(tuple->t_infomask & HEAP_HASNULL) ||
			(mask != 0 && (tuple->t_bits[0] & mask) == mask));
}

/*
 * Finds the attribute in a tuple of len bytes.  If the result is ZM_RAW_FOUND,
 * the whole stored value at *data lies within the tuple.
 */
static pg_attribute_always_inline ZmRawResult
zm_raw_find(const ZmRawAttribute *attribute, const HeapTupleHeaderData *tuple,
			uint32 len, const char **data)
{
	uint32 offset = tuple->t_hoff + attribute->offset;
	const char *walked = NULL; /* lets *data stay in a register */
	ZmRawResult result;

	if (likely(attribute->offset >= 0 && offset + attribute->len <= len &&
			   zm_raw_is_unshifted(attribute, tuple)))
	{
		*data = (const char *) tuple + offset;
		return ZM_RAW_FOUND;
	}

	offset = tuple->t_hoff + attribute->short_offset;
	if (attribute->short_offset >= 0 && offset < len &&
		zm_raw_is_unshifted(attribute, tuple))
	{
		*data = (const char *) tuple + offset;
		if (VARATT_IS_1B(*data) && !VARATT_IS_1B_E(*data) &&
			offset + VARSIZE_1B(*data) <= len)
			return ZM_RAW_FOUND;
	}
	result = zm_raw_walk(attribute, tuple, len, &walked);
	*data = walked;
	return result;
}

#endif /* ZM_RAW_H */
