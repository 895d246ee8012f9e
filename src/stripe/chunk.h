/*
 * chunk.h
 *	  One column of a stripe, as it is stored.
 */
#ifndef ZM_CHUNK_H
#define ZM_CHUNK_H

#include "batch/vector.h"
#include "stripe/bits.h"

/* On-disk format. */
typedef enum ZmEncoding
{
	ZM_AS_OMITTED,	  /* only the NULLs */
	ZM_AS_WORDS,	  /* the values themselves */
	ZM_AS_DECIMALS,	  /* numerics or floats, as units of a decimal place */
	ZM_AS_DICTIONARY, /* a code for each row, and a value for each code */
	ZM_AS_PLAIN,	  /* a value for each row */
	ZM_NENCODINGS,
} ZmEncoding;

/* A stored column, ready to be unpacked.  It points into the bytes that it was parsed from. */
typedef struct ZmChunk
{
	ZmValueType type;
	ZmEncoding encoding;
	int scale;
	bool has_nulls;
	ZmBits nulls;
	ZmBits words;
	ZmCodebook codebook;
} ZmChunk;

extern ZmEncoding zm_chunk_write(StringInfo out, ZmValueType type,
								 ZmVector vector, int count);
extern void zm_chunk_parse(ZmChunk *chunk, ZmValueType type, ZmBytesLeft in,
						   int count);
extern ZmVector zm_chunk_unpack(const ZmChunk *chunk, int first, int count,
								ZmVectorSpace *space);

#endif /* ZM_CHUNK_H */
