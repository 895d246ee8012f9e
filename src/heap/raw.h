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
#include "entry/test.h"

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

/*
 * Shortens a locked page's list of offsets by one attribute.  The caller takes each value with
 * zm_raw_next(), and gives its verdict to zm_raw_judge().  A tuple whose value cannot be found
 * is kept without asking.  Everything is inlined, so that each caller gets a tight loop.
 */
typedef struct ZmRawFilter
{
	const ZmRawAttribute *attribute;
	Page page;
	OffsetNumber *offsets;
	int count;
	int next;
	int kept;	   /* the offsets that are left, at the front of the list */
	bool in_doubt; /* some of those may not pass */
	bool is_null;
	const char *data; /* the value at hand, unless it is NULL */
} ZmRawFilter;

/* ZM_NONE drops the tuple at hand, and ZM_SOME keeps it in doubt. */
static pg_attribute_always_inline void
zm_raw_judge(ZmRawFilter *filter, ZmVerdict verdict)
{
	filter->offsets[filter->kept] = filter->offsets[filter->next++];
	filter->kept += verdict != ZM_NONE;
	filter->in_doubt |= verdict == ZM_SOME;
}

static pg_attribute_always_inline bool
zm_raw_next(ZmRawFilter *filter)
{
	while (filter->next < filter->count)
	{
		ItemId item =
			PageGetItemId(filter->page, filter->offsets[filter->next]);
		ZmRawResult result =
			zm_raw_find(filter->attribute,
						(HeapTupleHeader) PageGetItem(filter->page, item),
						ItemIdGetLength(item), &filter->data);

		filter->is_null = result == ZM_RAW_NULL;
		if (likely(result != ZM_RAW_UNKNOWN))
			return true;
		zm_raw_judge(filter, ZM_SOME);
	}
	return false;
}

/* Is the value at hand out of line or compressed, so that its bytes say nothing? */
static inline bool
zm_raw_is_toasted(const ZmRawFilter *filter)
{
	return filter->attribute->len == -1 &&
		   (VARATT_IS_1B_E(filter->data) || VARATT_IS_4B_C(filter->data));
}

#endif /* ZM_RAW_H */
