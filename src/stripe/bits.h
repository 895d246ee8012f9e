/*
 * bits.h
 *	  A column's words, packed in as few bits each as their neighbors allow.
 */
#ifndef ZM_BITS_H
#define ZM_BITS_H

#include "batch/loops.h"
#include "batch/packed.h"

/* Unpacking starts at a multiple of this, and writes up to the next. */
#define ZM_LANES 8

/* Stored words, ready to be unpacked. */
typedef struct ZmBits
{
	int count;
	struct ZmBitsBlock *blocks;
} ZmBits;

extern void zm_bits_write(StringInfo out, const int64 *words, int count);
extern ZmBits zm_bits_parse(ZmBytesLeft *in, int count);
extern ZmWordBounds zm_bits_unpack(const ZmBits *bits, int first, int count,
								   int64 *words);

#endif /* ZM_BITS_H */
