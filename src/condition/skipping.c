/*
 * skipping.c
 *	  The keys that a condition wants, where it tests a later key column and not all before it.
 *
 * With the key (region, code), "code = 7" has a span in each region.  We cannot list those, as we do not
 * know the regions.  But given any key we can tell the least wanted one that is not before it:
 *
 *		(3, 2) gives (3, 7)		(3, 7) gives itself		(3, 9) gives (4, 7)
 *
 * There may be no region 4, and then whoever looks there comes upon a key of the next that there is.
 * A string has no next value, so ('ab', 9) gives just the start of whatever follows 'ab'.
 *
 * All this goes by bytes alone.  A key that is cut before its later column is taken to be wanted.
 */
#include "postgres.h"

#include "port/pg_bitutils.h"

#include "condition/skipping.h"
#include "condition/span_search.h"

/*
 * Returns NULL unless the condition limits a key column that its spans do not go by.  Those
 * are "outer", which is NULL if it has none.  The result is in the current memory context.
 */
ZmSkipping *
zm_cond_skipping(const ZmCond *cond, const ZmColumn *columns, int nkeys,
				 const ZmKeySpans *outer)
{
	int grouped = outer != NULL ? pg_leftmost_one_pos32(outer->columns) + 1 : 1;
	ZmSkipping *skipping;
	ZmKeySpans later;

	while (grouped < nkeys &&
		   !zm_cond_spans(cond, columns + grouped, nkeys - grouped, &later))
		grouped++;
	if (grouped >= nkeys)
		return NULL;

	skipping = palloc(offsetof(ZmSkipping, shapes) + sizeof(ZmShape) * grouped);
	skipping->columns = columns;
	skipping->outer =
		outer != NULL ? *outer : (ZmKeySpans){1, palloc0(sizeof(ZmKeySpan))};
	skipping->later = later;
	skipping->ngrouped = grouped;
	for (int i = 0; i < grouped; i++)
	{
		skipping->shapes[i] = zm_shape_of(&columns[i]);
		if (skipping->shapes[i].type == ZM_SHAPE_UNKNOWN)
			return NULL;
	}
	return skipping;
}

/* The length of a key's prefix, which is beyond "len" if it is not all there. */
static int
prefix_length(const ZmSkipping *skipping, const uint8 *key, int len)
{
	int end = 0;

	for (int i = 0; i < skipping->ngrouped; i++)
		end = zm_column_end(&skipping->shapes[i], key, len, end);
	return end;
}

/*
 * Moves a key forward over keys that cannot be wanted, if there are any.  Returns false if no
 * wanted key is left.
 */
bool
zm_skip_to_wanted(const ZmSkipping *skipping, ZmNormKey *key)
{
	const ZmKeySpans *later = &skipping->later;
	int ordered = zm_ordered_bytes(skipping->columns);

	/* The second round is for the group after the key's own. */
	for (int round = 0; round < 2; round++)
	{
		int len = Min(key->len, ordered);
		int prefix = prefix_length(skipping, key->bytes, len);
		int next;

		if (prefix > len)
			break;
		next = zm_spans_search(later, key->bytes + prefix, len - prefix);
		if (next < later->count)
		{
			const ZmNormKey *first = &later->items[next].first;
			int first_len = Min(first->len, ordered - prefix);

			if (zm_normkey_compare(first->bytes, first_len, key->bytes + prefix,
								   len - prefix) > 0)
			{
				memcpy(key->bytes + prefix, first->bytes, first_len);
				key->len = (uint8) (prefix + first_len);
			}
			break;
		}
		key->len = (uint8) prefix;
		if (!zm_step_beyond(key))
			return false;
	}
	return true;
}

/* May a wanted key lie from "first" up to those that start with "last"? */
bool
zm_wants_any(const ZmSkipping *skipping, const uint8 *first, int first_len,
			 const uint8 *last, int last_len)
{
	ZmNormKey key;

	key.len = (uint8) first_len;
	memcpy(key.bytes, first, first_len);
	return zm_skip_to_wanted(skipping, &key) &&
		   zm_prefix_compare(key.bytes, key.len, last, last_len) <= 0;
}
