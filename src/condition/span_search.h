/*
 * span_search.h
 *	  Finds a key's place among sorted spans.
 */
#ifndef ZM_SPAN_SEARCH_H
#define ZM_SPAN_SEARCH_H

#include "condition/spans.h"

/* The number of the first span that does not end before a key, or their count. */
static inline int
zm_spans_search(const ZmKeySpans *spans, const uint8 *key, int len)
{
	int low = 0;
	int high = spans->count;

	while (low < high)
	{
		int middle = low + (high - low) / 2;
		const ZmNormKey *last = &spans->items[middle].last;

		if (zm_prefix_compare(last->bytes, last->len, key, len) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* Is a whole key in one of the spans? */
static inline bool
zm_spans_hold(const ZmKeySpans *spans, const ZmNormKey *key)
{
	int i = zm_spans_search(spans, key->bytes, key->len);

	return i < spans->count && zm_prefix_compare(spans->items[i].first.bytes,
												 spans->items[i].first.len,
												 key->bytes, key->len) <= 0;
}

/* Moves a key just beyond all that start with it, or returns false if none comes after those. */
static inline bool
zm_step_beyond(ZmNormKey *key)
{
	while (key->len > 0 && ++key->bytes[key->len - 1] == 0)
		key->len--;
	return key->len > 0;
}

#endif /* ZM_SPAN_SEARCH_H */
