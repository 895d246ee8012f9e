/*
 * key.h
 *	  Order-preserving unsigned keys for the fixed-width built-in types.
 *
 * A key turns every comparison on these types into an integer comparison.
 * All signed integers share one key space, and so do both float widths, which
 * is what makes comparisons across widths free.  Only uuid uses the low word.
 * The mapping is on-disk format.
 *
 * A signed integer has its sign bit flipped.  So has a positive float, and a
 * negative one has all its bits flipped, which reverses their order:
 *
 *		integer -1   7FFFFFFFFFFFFFFF      float -1.0   400FFFFFFFFFFFFF
 *		integer  0   8000000000000000      float  0.0   8000000000000000
 *		integer  1   8000000000000001      float  1.0   BFF0000000000000
 */
#ifndef ZM_KEY_H
#define ZM_KEY_H

#include <math.h>

#include "port/pg_bswap.h"
#include "storage/itemptr.h"

typedef enum ZmKeyType
{
	ZM_KEY_NONE,
	ZM_KEY_UINT8, /* bool, "char" */
	ZM_KEY_INT16,
	ZM_KEY_INT32,
	ZM_KEY_INT64,
	ZM_KEY_UINT32,
	ZM_KEY_UINT64,
	ZM_KEY_FLOAT4,
	ZM_KEY_FLOAT8,
	ZM_KEY_TID,
	ZM_KEY_BYTES6, /* macaddr */
	ZM_KEY_BYTES8, /* macaddr8 */
	ZM_KEY_UUID,
} ZmKeyType;

typedef struct ZmKey
{
	uint64 high;
	uint64 low;
} ZmKey;

/* Both ends are included. */
typedef struct ZmKeyRange
{
	ZmKey first;
	ZmKey last;
} ZmKeyRange;

#define ZM_SIGN_BIT (UINT64CONST(1) << 63)

/* -0 has its own key, just below that of +0, so that bounds give it back. */
#define ZM_KEY_MINUS_ZERO (ZM_SIGN_BIT - 1)
#define ZM_KEY_PLUS_ZERO ZM_SIGN_BIT
#define ZM_KEY_NAN UINT64CONST(0xFFF8000000000000)

#define ZM_KEY_MIN ((ZmKey){0, 0})
#define ZM_KEY_MAX ((ZmKey){PG_UINT64_MAX, PG_UINT64_MAX})

/* Is a before b?  Unlike SQL, this puts -0 before +0. */
static inline bool
zm_key_less(ZmKey a, ZmKey b)
{
	return a.high < b.high || (a.high == b.high && a.low < b.low);
}

/* The next lesser key.  That of the least wraps around to the greatest. */
static inline ZmKey
zm_key_before(ZmKey key)
{
	return (ZmKey){key.high - (key.low == 0), key.low - 1};
}

/* The next greater key.  That of the greatest wraps around to the least. */
static inline ZmKey
zm_key_after(ZmKey key)
{
	return (ZmKey){key.high + (key.low == PG_UINT64_MAX), key.low + 1};
}

/* Is this either of the float types, which have two zeros and a NaN? */
static inline bool
zm_key_is_float(ZmKeyType type)
{
	return type == ZM_KEY_FLOAT4 || type == ZM_KEY_FLOAT8;
}

/* The high word of a signed integer's key. */
static inline uint64
zm_key_of_int(int64 value)
{
	return (uint64) value ^ ZM_SIGN_BIT;
}

/* The reverse of zm_key_of_int(). */
static inline int64
zm_key_to_int(uint64 key)
{
	return (int64) (key ^ ZM_SIGN_BIT);
}

/* The high word of a float's key.  All NaNs share one, above infinity's. */
static inline uint64
zm_key_of_float(float8 value)
{
	uint64 bits;

	if (unlikely(isnan(value)))
		return ZM_KEY_NAN;
	memcpy(&bits, &value, sizeof(bits));
	return (bits & ZM_SIGN_BIT) ? ~bits : bits | ZM_SIGN_BIT;
}

/* Reads up to eight bytes into the top of a word, the first byte highest. */
static inline uint64
zm_load_big_endian(const char *bytes, int len)
{
	uint64 word = 0;

	Assert(len <= (int) sizeof(word));
	memcpy(&word, bytes, len);
	return pg_ntoh64(word);
}

#define ZM_LOAD_AS(ctype, convert) \
	do \
	{ \
		ctype loaded; \
		memcpy(&loaded, bytes, sizeof(loaded)); \
		return convert(loaded); \
	} while (0)

/* The high word of the key of a value in its stored form, aligned or not. */
static pg_attribute_always_inline uint64
zm_key_load_high(ZmKeyType type, const char *bytes)
{
	ItemPointerData tid;

	switch (type)
	{
		case ZM_KEY_UINT8:
			return (uint8) *bytes;
		case ZM_KEY_INT16:
			ZM_LOAD_AS(int16, zm_key_of_int);
		case ZM_KEY_INT32:
			ZM_LOAD_AS(int32, zm_key_of_int);
		case ZM_KEY_INT64:
			ZM_LOAD_AS(int64, zm_key_of_int);
		case ZM_KEY_UINT32:
			ZM_LOAD_AS(uint32, (uint64));
		case ZM_KEY_UINT64:
			ZM_LOAD_AS(uint64, (uint64));
		case ZM_KEY_FLOAT4:
			ZM_LOAD_AS(float4, zm_key_of_float);
		case ZM_KEY_FLOAT8:
			ZM_LOAD_AS(float8, zm_key_of_float);
		case ZM_KEY_TID:
			memcpy(&tid, bytes, sizeof(tid));
			return (uint64) ItemPointerGetBlockNumberNoCheck(&tid) << 16 |
				   ItemPointerGetOffsetNumberNoCheck(&tid);
		case ZM_KEY_BYTES6:
			return zm_load_big_endian(bytes, 6) >> 16;
		case ZM_KEY_BYTES8:
		case ZM_KEY_UUID:
			return zm_load_big_endian(bytes, 8);
		case ZM_KEY_NONE:
			break;
	}
	pg_unreachable();
}

/* The key of a value in its stored form, aligned or not. */
static pg_attribute_always_inline ZmKey
zm_key_load(ZmKeyType type, const char *bytes)
{
	return (ZmKey){zm_key_load_high(type, bytes),
				   type == ZM_KEY_UUID ? zm_load_big_endian(bytes + 8, 8) : 0};
}

/* The key of a value that is not NULL. */
static inline ZmKey
zm_key_of_datum(ZmKeyType type, Datum value)
{
	switch (type)
	{
		case ZM_KEY_UINT8:
			return (ZmKey){DatumGetUInt8(value), 0};
		case ZM_KEY_INT16:
			return (ZmKey){zm_key_of_int(DatumGetInt16(value)), 0};
		case ZM_KEY_INT32:
			return (ZmKey){zm_key_of_int(DatumGetInt32(value)), 0};
		case ZM_KEY_INT64:
			return (ZmKey){zm_key_of_int(DatumGetInt64(value)), 0};
		case ZM_KEY_UINT32:
			return (ZmKey){DatumGetUInt32(value), 0};
		case ZM_KEY_UINT64:
			return (ZmKey){DatumGetUInt64(value), 0};
		case ZM_KEY_FLOAT4:
			return (ZmKey){zm_key_of_float(DatumGetFloat4(value)), 0};
		case ZM_KEY_FLOAT8:
			return (ZmKey){zm_key_of_float(DatumGetFloat8(value)), 0};
		default:
			return zm_key_load(type, DatumGetPointer(value));
	}
}

/*
 * The range of keys that SQL takes to equal this one.  For a one-word type it
 * takes in every low word, so that the ranges of consecutive values adjoin and
 * can be compared by their high words alone.
 */
static inline ZmKeyRange
zm_key_equals(ZmKeyType type, ZmKey key)
{
	ZmKeyRange range = {key, key};

	if (type != ZM_KEY_UUID)
		range.last.low = PG_UINT64_MAX;
	if (zm_key_is_float(type) &&
		(key.high == ZM_KEY_MINUS_ZERO || key.high == ZM_KEY_PLUS_ZERO))
	{
		range.first.high = ZM_KEY_MINUS_ZERO;
		range.last.high = ZM_KEY_PLUS_ZERO;
	}
	return range;
}

/* Three-way comparison as SQL has it, where the two zeros are equal. */
static inline int
zm_key_compare(ZmKeyType type, ZmKey a, ZmKey b)
{
	ZmKeyRange equals = zm_key_equals(type, b);

	return zm_key_less(a, equals.first) ? -1 : zm_key_less(equals.last, a);
}

/* The loop of zm_keys_compare(), inlined so that the type can be a constant. */
static pg_attribute_always_inline int
zm_keys_compare_as(ZmKeyType type, const char *a, const char *b, int count,
				   int stride)
{
	for (; count > 0; count--, a += stride, b += stride)
	{
		int order =
			zm_key_compare(type, zm_key_load(type, a), zm_key_load(type, b));

		if (order != 0)
			return order;
	}
	return 0;
}

/* Compares two arrays of stored values, up to the first pair that differs. */
static inline int
zm_keys_compare(ZmKeyType type, const char *a, const char *b, int count,
				int stride)
{
	if (type == ZM_KEY_INT32)
		return zm_keys_compare_as(ZM_KEY_INT32, a, b, count, stride);
	if (type == ZM_KEY_INT64)
		return zm_keys_compare_as(ZM_KEY_INT64, a, b, count, stride);
	return zm_keys_compare_as(type, a, b, count, stride);
}

/*
 * Returns the number of the first of these sorted, disjoint ranges that ends
 * at the key or later, or nranges if none does.
 */
static inline int
zm_key_ranges_search(const ZmKeyRange *ranges, int nranges, ZmKey key)
{
	int low = 0;

	while (low < nranges)
	{
		int middle = low + (nranges - low) / 2;

		if (zm_key_less(ranges[middle].last, key))
			low = middle + 1;
		else
			nranges = middle;
	}
	return low;
}

/* Is the key in one of these sorted, disjoint ranges? */
static inline bool
zm_key_ranges_contain(const ZmKeyRange *ranges, int nranges, ZmKey key)
{
	int i = zm_key_ranges_search(ranges, nranges, key);

	return i < nranges && !zm_key_less(key, ranges[i].first);
}

extern uint64 zm_key_overreach(ZmKeyType type, uint64 key, uint64 lead);
extern ZmKeyType zm_key_type_of_comparator(Oid function);
extern Datum zm_key_to_datum(ZmKeyType type, ZmKey key);

#endif /* ZM_KEY_H */
