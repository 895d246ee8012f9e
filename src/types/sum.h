/*
 * sum.h
 *	  Sums as entries store them, and totals as queries need them.
 *
 * A sum has a fixed width.  It is empty, has a value, or has overflowed.
 * Merging in an empty sum changes nothing, and merging in an overflowed one
 * gives an overflowed one, which sends a query to the rows.  A total is a sum
 * that can go on growing, in memory.
 */
#ifndef ZM_SUM_H
#define ZM_SUM_H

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

/* A sum of any size: what "held" has no room for is kept as a value. */
typedef struct ZmTotal
{
	ZmSum held;
	bool has_excess;
	Datum excess;
} ZmTotal;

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

/* sum.c */
extern ZmSumType zm_sum_type_of(Oid type);
extern ZmSum zm_sum_of(ZmSumType type, Datum value);
extern void zm_sum_merge(ZmSumType type, ZmSum *sum, const ZmSum *other);
extern void zm_sum_add(ZmSumType type, ZmSum *sum, const Datum *values,
					   int count);
extern Datum zm_sum_to_datum(ZmSumType type, const ZmSum *sum);

/* A numeric as it is stored. */
typedef struct ZmNumericParts
{
	uint8 special; /* ZM_SUM_NAN, an infinity's flag, or 0 for a number */
	bool negative;
	int scale;	/* decimals that are shown */
	int weight; /* the first digit's power of 10000 */
	int ndigits;
	const char *digits; /* not aligned */
} ZmNumericParts;

/* The i'th digit, in base 10000. */
static inline int
zm_numeric_digit(const ZmNumericParts *parts, int i)
{
	uint16 digit;

	memcpy(&digit, parts->digits + sizeof(digit) * i, sizeof(digit));
	return digit;
}

/* decimal.c */
extern ZmNumericParts zm_numeric_parts(Datum value);
extern ZmSum zm_sum_of_numeric(Datum value);
extern bool zm_decimal_rescale(int128 *value, int digits);
extern Datum zm_sum_to_numeric(const ZmSum *sum);

/* total.c */
extern void zm_total_merge(ZmSumType type, ZmTotal *total, const ZmSum *sum,
						   MemoryContext context);
extern void zm_total_add(ZmSumType type, ZmTotal *total, const Datum *values,
						 int count, MemoryContext context);
extern bool zm_total_value(ZmSumType type, const ZmTotal *total, Datum *value);
extern bool zm_total_standard(ZmSumType type, const ZmTotal *total,
							  Datum *value);
extern ZmTotal zm_total_of_copies(ZmSumType type, Datum value, int64 count);
extern void zm_total_widen(ZmSumType from, ZmSumType to, ZmTotal *total);
extern bytea *zm_total_serialize(ZmSumType type, const ZmTotal *total);
extern ZmSumType zm_total_deserialize(const bytea *bytes, ZmTotal *total);

/* Has nothing been added to the total? */
static inline bool
zm_total_is_empty(const ZmTotal *total)
{
	return total->held.flags == 0 && !total->has_excess;
}

#endif /* ZM_SUM_H */
