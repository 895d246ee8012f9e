/*
 * vector.h
 *	  An array of numbers as a rollup stores it: in as few bytes each as their spread needs.
 */
#ifndef ZM_VECTOR_H
#define ZM_VECTOR_H

#include "lib/stringinfo.h"
#include "port/pg_bswap.h"

/* A stored vector, ready to be read.  Eight more bytes must be readable after its data. */
typedef struct ZmVector
{
	uint64 base;
	uint64 mask;
	int width; /* 0 if all the numbers are the same */
	const char *data;
} ZmVector;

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
zm_vector_at(const ZmVector *vector, int i)
{
	uint64 word;

	memcpy(&word, vector->data + (Size) i * vector->width, sizeof(word));
	return vector->base + (zm_little_endian(word) & vector->mask);
}

static inline bool
zm_vector_is_zero(const ZmVector *vector)
{
	return vector->width == 0 && vector->base == 0;
}

extern void zm_vector_write(StringInfo out, const uint64 *numbers, int count);
extern ZmVector zm_vector_parse(ZmBytesLeft *in, int count);
extern const char *zm_bytes_take(ZmBytesLeft *in, uint64 len);

#endif /* ZM_VECTOR_H */
