/*
 * deform.c
 *	  Takes attributes out of a page's tuples, a column at a time.
 *
 * All the tuples step over one attribute together, so each loop knows its attribute's length and
 * alignment, and has no branch on them.  Attributes are quickest to take in the table's order.
 * Unlike raw.c, this trusts the tuples, and so must not be given dead ones.
 */
#include "postgres.h"

#include "access/tupmacs.h"

#include "heap/deform.h"

/* Starts on the tuples at these offsets. */
void
zm_tuples_init(ZmTuples *tuples, Page page, const OffsetNumber *offsets,
			   int count)
{
	uint32 flags = 0;
	int natts = MaxHeapAttributeNumber;

	for (int i = 0; i < count; i++)
	{
		uint32 header = ItemIdGetOffset(PageGetItemId(page, offsets[i]));
		const HeapTupleHeaderData *tuple =
			(const HeapTupleHeaderData *) (page + header);

		flags |= tuple->t_infomask;
		natts = Min(natts, HeapTupleHeaderGetNatts(tuple));
		tuples->headers[i] = (uint16) header;
		tuples->starts[i] = (uint16) (header + tuple->t_hoff);
	}
	tuples->page = page;
	tuples->count = count;
	tuples->natts = natts;
	tuples->has_nulls = (flags & HEAP_HASNULL) != 0;
	tuples->reached = -1;
}

static inline bool
is_null(const ZmTuples *tuples, int i, int attribute)
{
	const HeapTupleHeaderData *tuple =
		(const HeapTupleHeaderData *) (tuples->page + tuples->headers[i]);

	return (tuple->t_infomask & HEAP_HASNULL) &&
		   att_isnull(attribute, tuple->t_bits);
}

/* Where a value starts, if the one before it ends here.  A short varlena follows no padding. */
static pg_attribute_always_inline uint32
align(const char *page, uint32 at, int len, uint32 mask)
{
	return len == -1 && page[at] != 0 ? at : (at + mask) & ~mask;
}

static pg_attribute_always_inline void
step_over(ZmTuples *tuples, int len, uint32 mask, bool has_nulls)
{
	const char *page = tuples->page;

	for (int i = 0, count = tuples->count; i < count; i++)
	{
		uint32 at;

		if (has_nulls && is_null(tuples, i, tuples->reached))
			continue;
		at = align(page, tuples->at[i], len, mask);
		tuples->at[i] = (uint16) att_addlength_pointer(at, len, page + at);
	}
}

static void
advance(ZmTuples *tuples, const ZmRawAttribute *attribute)
{
	if (tuples->reached < 0 || tuples->reached > attribute->index)
	{
		memcpy(tuples->at, tuples->starts, sizeof(uint16) * tuples->count);
		tuples->reached = 0;
	}
	for (; tuples->reached < attribute->index; tuples->reached++)
	{
		ZmRawShape shape = attribute->shapes[tuples->reached];

		if (tuples->has_nulls || shape.len < -1)
			step_over(tuples, shape.len, shape.align_mask, tuples->has_nulls);
		else if (shape.len == -1)
			step_over(tuples, -1, shape.align_mask, false);
		else if (shape.len > 0)
			step_over(tuples, shape.len, shape.align_mask, false);
	}
}

/* Takes the value that follows each of the places, plus "skip" bytes. */
static pg_attribute_always_inline void
fetch(const ZmTuples *tuples, const uint16 *places, uint32 skip, uint32 mask,
	  bool byval, int len, Datum *restrict values)
{
	const char *page = tuples->page;

	for (int i = 0, count = tuples->count; i < count; i++)
		values[i] = fetch_att(page + align(page, places[i] + skip, len, mask),
							  byval, len);
}

/*
 * Takes an attribute from each tuple.  Returns false if some tuple is older than the column,
 * and so does not store it.
 */
bool
zm_tuples_gather(ZmTuples *tuples, const ZmRawAttribute *attribute,
				 Datum *values, bool *nulls)
{
	uint32 mask = attribute->shapes[attribute->index].align_mask;
	int skip = Max(attribute->offset, attribute->short_offset);
	const uint16 *places = tuples->starts;

	if (attribute->index >= tuples->natts)
		return false;
	if (skip < 0 || tuples->has_nulls)
	{
		advance(tuples, attribute);
		places = tuples->at;
		skip = 0;
	}
	for (int i = 0; tuples->has_nulls && i < tuples->count; i++)
	{
		nulls[i] = is_null(tuples, i, attribute->index);
		values[i] =
			nulls[i] ? 0
					 : fetch_att(tuples->page + align(tuples->page, places[i],
													  attribute->len, mask),
								 attribute->byval, attribute->len);
	}
	if (tuples->has_nulls)
		return true;

	/* The commonest shapes get loops of their own, with no switch in them. */
	memset(nulls, false, tuples->count);
	if (attribute->byval && attribute->len == sizeof(int64))
		fetch(tuples, places, skip, mask, true, sizeof(int64), values);
	else if (attribute->byval && attribute->len == sizeof(int32))
		fetch(tuples, places, skip, mask, true, sizeof(int32), values);
	else if (attribute->len == -1)
		fetch(tuples, places, skip, mask, false, -1, values);
	else
		fetch(tuples, places, skip, mask, attribute->byval, attribute->len,
			  values);
	return true;
}
