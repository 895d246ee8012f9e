/*
 * packed.h
 *	  An array of numbers as it is stored: in as few bytes each as their spread needs.
 */
#ifndef ZM_PACKED_H
#define ZM_PACKED_H

#include "lib/stringinfo.h"
#include "port/pg_bswap.h"

#include "types/damage.h"

/* A stored array, ready to be read.  Eight more bytes must be readable after its data. */
typedef struct ZmPacked
{
	uint64 base;
	uint64 mask;
	int width; /* 0 if all the numbers are the same */
	const char *data;
} ZmPacked;

/* What is left of some bytes that are being parsed. */
typedef struct ZmBytesLeft
{
	const char *next;
	const char *end;
} ZmBytesLeft;

static inline uint64
zm_little_endian(uint64 word)
{
	return pg_bswap64(pg_hton64(word));
}

static inline uint64
zm_packed_at(const ZmPacked *packed, int i)
{
	uint64 word;

	memcpy(&word, packed->data + (Size) i * packed->width, sizeof(word));
	return packed->base + (zm_little_endian(word) & packed->mask);
}

static inline bool
zm_packed_is_zero(const ZmPacked *packed)
{
	return packed->width == 0 && packed->base == 0;
}

/* Moves past so many bytes and returns them, or reports damage. */
static inline const char *
zm_bytes_take(ZmBytesLeft *in, uint64 len)
{
	if (unlikely(len > (uint64) (in->end - in->next)))
		zm_summary_damaged("A rollup or a stripe ends too soon.");
	in->next += len;
	return in->next - len;
}

extern void zm_packed_write(StringInfo out, const uint64 *numbers, int count);
extern ZmPacked zm_packed_parse(ZmBytesLeft *in, int count);

#endif /* ZM_PACKED_H */
