/*
 * normkey.h
 *	  A row's key as a string of bytes, which memcmp() puts in order.
 */
#ifndef ZM_NORMKEY_H
#define ZM_NORMKEY_H

#include "catalog/pg_type.h"

#include "types/bound.h"

/* Where long keys are folded, so many of their last bytes are a hash. */
#define ZM_FOLDED_BYTES 8

/* A column starts with one of these markers: one is for its values, and the other for NULL. */
#define ZM_MARK_LOW 1
#define ZM_MARK_HIGH 2

/* The normalized key of a whole key, or the start of one. */
typedef struct ZmNormKey
{
	uint8 len;
	uint8 bytes[ZM_NORMKEY_BYTES];
} ZmNormKey;

/* What the normalized keys of a column's values are good for. */
typedef struct ZmNormKeyTraits
{
	bool exists;
	bool ordered; /* they never reverse the column's order */
	bool lossy;	  /* unequal values can share one, even below the cap */
} ZmNormKeyTraits;

/*
 * Compares as many bytes as both have, so it is 0 if one starts with the other.  Normalized keys are
 * so short that a call of memcmp() would take longer than this.
 */
static pg_attribute_always_inline int
zm_prefix_compare(const uint8 *a, int a_len, const uint8 *b, int b_len)
{
	int common = Min(a_len, b_len);

	if (common < (int) sizeof(uint64))
	{
		for (int i = 0; i < common; i++)
		{
			if (a[i] != b[i])
				return a[i] - b[i];
		}
		return 0;
	}

	/* The last word overlaps the one before. */
	for (int next = 0; next < common; next += sizeof(uint64))
	{
		int at = Min(next, common - (int) sizeof(uint64));
		uint64 left = zm_load_big_endian((const char *) a + at, sizeof(uint64));
		uint64 right =
			zm_load_big_endian((const char *) b + at, sizeof(uint64));

		if (left != right)
			return left < right ? -1 : 1;
	}
	return 0;
}

/* The order of normalized keys: a string comes before those that start with it. */
static inline int
zm_normkey_compare(const uint8 *a, int a_len, const uint8 *b, int b_len)
{
	int order = zm_prefix_compare(a, a_len, b, b_len);

	return order != 0 ? order : a_len - b_len;
}

/*
 * Negative if a scan meets the keys that start with "a" before those that start with "b".  In
 * either direction, it meets those of a shorter string before those of one that extends it.
 */
static inline int
zm_start_compare(const ZmNormKey *a, const ZmNormKey *b, bool backward)
{
	int order = zm_prefix_compare(a->bytes, a->len, b->bytes, b->len);

	if (order == 0)
		return a->len - b->len;
	return backward ? -order : order;
}

/*
 * Can no key that a scan meets from "start" on come before this one?  "decides" says that rows
 * with this normalized key are tied, so that any of them may come first.  It must be false for one that is cut.
 */
static inline bool
zm_normkey_is_due(const ZmNormKey *key, const ZmNormKey *start, bool backward,
				  bool decides)
{
	int order =
		zm_prefix_compare(key->bytes, key->len, start->bytes, start->len);

	if (order != 0)
		return (order < 0) != backward;
	return decides && key->len <= start->len;
}

static inline uint8
zm_null_marker(const ZmColumn *column)
{
	return column->nulls_first ? ZM_MARK_LOW : ZM_MARK_HIGH;
}

static inline uint8
zm_value_marker(const ZmColumn *column)
{
	return column->nulls_first ? ZM_MARK_HIGH : ZM_MARK_LOW;
}

/* The bits to flip in each word of the column's values. */
static inline uint64
zm_direction_mask(const ZmColumn *column)
{
	return column->descends ? PG_UINT64_MAX : 0;
}

/* Must a scan go backward through the locator, to start at this side of the column's values? */
static inline bool
zm_goes_backward(const ZmColumn *column, ZmSide start)
{
	return (start == ZM_UPPER) != column->descends;
}

/* Would that scan meet the column's NULLs at the other end than where they are wanted? */
static inline bool
zm_moves_nulls(const ZmColumn *column, ZmSide start, bool nulls_first)
{
	return (column->nulls_first != zm_goes_backward(column, start)) !=
		   nulls_first;
}

/* How many bytes of a normalized key with this key column in it follow the order of the keys. */
static inline int
zm_ordered_bytes(const ZmColumn *column)
{
	return column->key_bytes - (column->folds ? ZM_FOLDED_BYTES : 0);
}

/* Cuts a normalized key to those bytes, so that it stands for all the keys that start so. */
static inline void
zm_normkey_cut_to_order(ZmNormKey *normkey, const ZmColumn *column)
{
	normkey->len = (uint8) Min(normkey->len, zm_ordered_bytes(column));
}

/*
 * Does a key that enforces nothing get a locator unasked?  It has so many columns, and the first has a
 * class for this type.  A Bloom class asks for a small index.  A lone range is there for overlap and
 * containment, which the zones serve, and a locator of its hashes would be most of the index.
 */
static inline bool
zm_usually_locates(int nkeys, Oid input_type, bool is_bloom)
{
	return !is_bloom && (nkeys > 1 || (input_type != ANYRANGEOID &&
									   input_type != ANYMULTIRANGEOID));
}

extern ZmNormKeyTraits zm_normkey_traits(const ZmColumn *column);
extern int zm_count_key_columns(const ZmColumn *columns, int ncolumns);
extern bool zm_can_be_unique(const ZmColumn *column);
extern void zm_normkey_add_null(ZmNormKey *normkey, const ZmColumn *column);
extern void zm_normkey_add_any_value(ZmNormKey *normkey,
									 const ZmColumn *column);
extern void zm_normkey_add_key(ZmNormKey *normkey, const ZmColumn *column,
							   ZmKey key);
extern void zm_normkey_add_string(ZmNormKey *normkey, const ZmColumn *column,
								  const ZmBound *string);
extern void zm_normkey_add_value(ZmNormKey *normkey, const ZmColumn *column,
								 Datum value);
extern void zm_normkeys_add_column(ZmNormKey *normkeys, const ZmColumn *column,
								   const Datum *values, const bool *nulls,
								   int count);

#endif /* ZM_NORMKEY_H */
