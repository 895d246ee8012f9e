/*
 * sum_format.h
 *	  A sum as entries store it.
 */
#ifndef ZM_SUM_FORMAT_H
#define ZM_SUM_FORMAT_H

#include "datatype/timestamp.h"

#ifndef HAVE_INT128
#error "zonemap needs a compiler with 128-bit integers"
#endif

typedef enum ZmSumType
{
	ZM_SUM_NONE,
	ZM_SUM_INT2,
	ZM_SUM_INT4,
	ZM_SUM_INT8,
	ZM_SUM_MONEY,
	ZM_SUM_FLOAT4,
	ZM_SUM_FLOAT8,
	ZM_SUM_NUMERIC,
	ZM_SUM_INTERVAL,
} ZmSumType;

/* Flags, which are on-disk format.  An overflowed sum has no other. */
#define ZM_SUM_PRESENT 0x01
#define ZM_SUM_OVERFLOWED 0x02
#define ZM_SUM_NAN 0x04 /* these three are for numeric */
#define ZM_SUM_PLUS_INFINITY 0x08
#define ZM_SUM_MINUS_INFINITY 0x10

/* All zeros is empty.  The first zm_sum_bytes() are on-disk format. */
typedef struct ZmSum
{
	union
	{
		int128 integer; /* for numeric, in units of 10^-scale */
		float8 real;
		Interval interval;
	};
	uint8 flags;
	uint8 scale; /* stored for numeric only */
} ZmSum;

/* Is the sum kept in "real", and so dependent on the order of addition? */
static inline bool
zm_sum_is_float(ZmSumType type)
{
	return type == ZM_SUM_FLOAT4 || type == ZM_SUM_FLOAT8;
}

/* Is this int2, int4 or int8? */
static inline bool
zm_sum_is_integer(ZmSumType type)
{
	return type >= ZM_SUM_INT2 && type <= ZM_SUM_INT8;
}

/* The number of bytes that an entry stores of such a sum. */
static inline int
zm_sum_bytes(ZmSumType type)
{
	return (int) offsetof(ZmSum, scale) + (type == ZM_SUM_NUMERIC);
}

/* Reads a stored sum, whose bytes need no alignment. */
static inline ZmSum
zm_sum_load(ZmSumType type, const char *bytes)
{
	int128 value;

	memcpy(&value, bytes, sizeof(value));
	return (ZmSum){.integer = value,
				   .flags = (uint8) bytes[offsetof(ZmSum, flags)],
				   .scale = type == ZM_SUM_NUMERIC
								? (uint8) bytes[offsetof(ZmSum, scale)]
								: 0};
}

#endif /* ZM_SUM_FORMAT_H */
