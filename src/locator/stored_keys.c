/*
 * stored_keys.c
 *	  Reads a heap tuple's normalized key from the tuple as it lies.
 *
 * The tuple may be dead, and its page is locked.  So we evaluate no expression and detoast
 * nothing, and a key that needs either stays unknown.
 */
#include "postgres.h"

#include "access/tupmacs.h"

#include "locator/stored_keys.h"

/* Can the index's keys be read from tuples as they lie, even dead ones? */
bool
zm_keys_are_stored(const ZmIndex *index)
{
	for (int i = 0; i < index->locator.nkeys; i++)
	{
		if (!zm_is_stored(&index->columns[i]))
			return false;
	}
	return true;
}

/* Prepares to read the keys of an index that has a locator. */
void
zm_stored_keys_init(ZmStoredKeys *keys, const ZmIndex *index, Relation heap)
{
	keys->index = index;
	keys->exist = zm_keys_are_stored(index);
	for (int i = 0; keys->exist && i < index->locator.nkeys; i++)
	{
		AttrNumber attno = index->columns[i].heap_attno;

		zm_raw_attribute_init(&keys->attributes[i], RelationGetDescr(heap),
							  attno);
		keys->defaults[i].value = getmissingattr(RelationGetDescr(heap), attno,
												 &keys->defaults[i].isnull);
	}
}

/* Sets the key of a locked page's tuple, or returns false if that cannot be read. */
bool
zm_read_stored_key(const ZmStoredKeys *keys, Page page, OffsetNumber offset,
				   ZmNormKey *normkey)
{
	ItemId item = PageGetItemId(page, offset);
	HeapTupleHeader tuple = (HeapTupleHeader) PageGetItem(page, item);

	if (!keys->exist)
		return false;
	normkey->len = 0;
	for (int i = 0; i < keys->index->locator.nkeys; i++)
	{
		const ZmColumn *column = &keys->index->columns[i];
		NullableDatum value = keys->defaults[i];

		if (column->heap_attno <= HeapTupleHeaderGetNatts(tuple))
		{
			const char *data;
			ZmRawResult result = zm_raw_find(&keys->attributes[i], tuple,
											 ItemIdGetLength(item), &data);

			if (result == ZM_RAW_UNKNOWN)
				return false;
			value.isnull = result == ZM_RAW_NULL;
			if (!value.isnull)
				value.value =
					fetch_att(data, column->type.byval, column->type.len);
		}
		if (value.isnull)
			zm_normkey_add_null(normkey, column);
		else if (column->type.len == -1 &&
				 (VARATT_IS_1B_E(value.value) || VARATT_IS_4B_C(value.value)))
			return false;
		else
			zm_normkey_add_value(normkey, column, value.value);
	}
	return true;
}
