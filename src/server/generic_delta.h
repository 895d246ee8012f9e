/*
 * generic_delta.h
 *	  What a generic WAL record holds for one page.
 *
 * That is a list of fragments, each followed by its bytes, with no padding.
 * For example, changing the bytes at offsets 100, 101 and 300 of a page logs
 * two fragments, {100, 2, ...} and {300, 1, ...}.
 */
#ifndef ZM_GENERIC_DELTA_H
#define ZM_GENERIC_DELTA_H

typedef struct ZmFragment
{
	uint16 offset;
	uint16 length;
} ZmFragment;

typedef struct ZmDelta
{
	int len;
	char bytes[BLCKSZ + 64];
} ZmDelta;

/* Appends a fragment.  Its bytes are the first of "readable" ones at "from". */
static inline void
zm_delta_add(ZmDelta *delta, ZmFragment fragment, const char *from,
			 Size readable)
{
	char *to = delta->bytes + delta->len + sizeof(fragment);

	Assert(delta->len + sizeof(fragment) + fragment.length + sizeof(uint64) <=
		   sizeof(delta->bytes));
	memcpy(delta->bytes + delta->len, &fragment, sizeof(fragment));

	/* Copying a whole word saves a call, and the delta has room to spare. */
	if (fragment.length <= sizeof(uint64) && readable >= sizeof(uint64))
		memcpy(to, from, sizeof(uint64));
	else
		memcpy(to, from, fragment.length);
	delta->len += (int) sizeof(fragment) + fragment.length;
}

/* Most fragments are a few bytes, for which a call costs more than the copy. */
static inline void
zm_copy_fragment(char *to, const char *from, int length)
{
	if (length > (int) sizeof(uint64))
		memcpy(to, from, length);
	else if (length >= (int) sizeof(uint32))
	{
		memcpy(to, from, sizeof(uint32));
		memcpy(to + length - sizeof(uint32), from + length - sizeof(uint32),
			   sizeof(uint32));
	}
	else
	{
		to[0] = from[0];
		to[length / 2] = from[length / 2];
		to[length - 1] = from[length - 1];
	}
}

/* Changes the page just as replaying the record will. */
static inline void
zm_delta_apply(const ZmDelta *delta, char *page)
{
	ZmFragment fragment;

	for (int at = 0; at < delta->len; at += fragment.length)
	{
		memcpy(&fragment, delta->bytes + at, sizeof(fragment));
		at += sizeof(fragment);
		zm_copy_fragment(page + fragment.offset, delta->bytes + at,
						 fragment.length);
	}
}

#endif /* ZM_GENERIC_DELTA_H */
