/*
 * normkey.c
 *	  A row's key as a string of bytes, which memcmp() puts in order.
 *
 * The locator compares nothing but these normalized keys, so it calls no type's functions and
 * no collation library.  A normalized key is the key columns one after another, each as a
 * marker byte and then, unless it is NULL, its value.  (5::bigint, 'ab', NULL) is
 *
 *		01 80 00 00 00 00 00 00 05    01 61 62 00 00    02
 *
 * A column whose NULLs come first has the two markers exchanged.  One that descends has every
 * bit of its value flipped, which reverses the order.
 *
 * Three things must hold.  Equal values have equal normalized keys, even -0 and 0, or 1.0 and
 * 1.00.  No whole normalized key is the start of another, which is why strings end in two
 * zeros.  And where a column's normalized keys are "ordered", a value that comes earlier never has a
 * greater normalized key.  All of this is on-disk format.
 *
 * A long normalized key is cut off.  But a uniqueness check has to read the page of every row
 * that has its normalized key, so a zonemap_unique folds the rest of the key into the last eight
 * bytes, as a hash.  Only a search for one whole key can use those.  Such a key may by chance start
 * with a slightly shorter whole one, which locator/run.h allows for.
 *
 * A column that has no image of its values has their hashes instead (hashing.c), which serve only
 * equality.  Those are never taken from a tuple as it lies.  Any other value may come from a dead
 * tuple and be nonsense, so no image reads outside the value's length or raises an error.
 */
#include "postgres.h"

#include <sys/socket.h>

#include "access/tupmacs.h"
#include "utils/array.h"
#include "utils/date.h"
#include "utils/fmgroids.h"
#include "utils/inet.h"

#include "types/decimal.h"
#include "types/normkey.h"

#define FOLD_MULTIPLIER UINT64CONST(0x9E3779B97F4A7C15)

/* Before each element of a list, and after the last. */
#define LIST_END 0
#define LIST_VALUE 1
#define LIST_NULL 2

/* The first byte of a numeric. */
typedef enum NumericClass
{
	CLASS_MINUS_INFINITY,
	CLASS_NEGATIVE,
	CLASS_ZERO,
	CLASS_POSITIVE,
	CLASS_PLUS_INFINITY,
	CLASS_NAN,
} NumericClass;

/* What the column's normalized keys are good for. */
ZmNormKeyTraits
zm_normkey_traits(const ZmColumn *column)
{
	if (column->hashing != ZM_NO_HASH)
		return (ZmNormKeyTraits){true, false, true};
	if (!zm_column_has_image(column))
		return (ZmNormKeyTraits){false};

	/* Adding a label to an enum can renumber its order, but never changes an OID. */
	if (column->order == ZM_ORDER_COLLATED ||
		(column->order == ZM_ORDER_FUNCTION &&
		 column->type.compare->fn_oid == F_ENUM_CMP))
		return (ZmNormKeyTraits){true, false};
	return (ZmNormKeyTraits){true, true,
							 column->order == ZM_ORDER_LIST ||
								 column->string == ZM_STRING_BITS};
}

/* How many leading columns can make up a key. */
int
zm_count_key_columns(const ZmColumn *columns, int ncolumns)
{
	int count = 0;

	while (count < ncolumns && zm_normkey_traits(&columns[count]).exists)
		count++;
	return count;
}

/*
 * Can the column be in a key that is enforced?  Under a nondeterministic collation, any upgrade of
 * the library may make two stored keys equal.
 */
bool
zm_can_be_unique(const ZmColumn *column)
{
	return zm_normkey_traits(column).exists &&
		   column->hashing != ZM_HASH_BY_COLLATOR;
}

/* A normalized key that a column is being added to. */
typedef struct Writer
{
	ZmNormKey *normkey;
	uint8 most; /* bytes */
	bool folds;
	int8 flip; /* all ones or all zeros, whatever it is widened to */
} Writer;

/* Would further bytes make no difference? */
static inline bool
is_finished(Writer to)
{
	return to.normkey->len == to.most && !to.folds;
}

static pg_noinline void
fold_byte(ZmNormKey *normkey, uint8 byte)
{
	uint8 *place = normkey->bytes + normkey->len - ZM_FOLDED_BYTES;
	uint64 word = zm_load_big_endian((const char *) place, sizeof(word));

	word = (word ^ byte) * FOLD_MULTIPLIER + 1;
	word = pg_hton64(word ^ word >> 32);
	memcpy(place, &word, sizeof(word));
}

static inline void
add_byte(Writer to, int byte)
{
	byte ^= to.flip;
	if (likely(to.normkey->len < to.most))
		to.normkey->bytes[to.normkey->len++] = (uint8) byte;
	else if (to.folds)
		fold_byte(to.normkey, (uint8) byte);
}

/* The last "width" bytes of a word, the most significant first. */
static inline void
add_word(Writer to, uint64 word, int width)
{
	ZmNormKey *normkey = to.normkey;

	if (likely(normkey->len + sizeof(word) <= to.most))
	{
		word = pg_hton64((word ^ (uint64) to.flip)
						 << (sizeof(word) - width) * BITS_PER_BYTE);
		memcpy(normkey->bytes + normkey->len, &word, sizeof(word));
		normkey->len += width;
		return;
	}
	while (width-- > 0)
		add_byte(to, (uint8) (word >> width * BITS_PER_BYTE));
}

/* Adds the marker that a value follows, and returns what is to write that. */
static inline Writer
start_value(ZmNormKey *normkey, const ZmColumn *column)
{
	Writer to = {normkey, column->key_bytes, column->folds};

	add_byte(to, zm_value_marker(column));
	to.flip = (int8) zm_direction_mask(column);
	return to;
}

static inline void
add_key(Writer to, ZmKeyType type, ZmKey key)
{
	if (zm_key_is_float(type) && key.high == ZM_KEY_MINUS_ZERO)
		key.high = ZM_KEY_PLUS_ZERO;
	add_word(to, key.high, sizeof(key.high));
	if (type == ZM_KEY_UUID)
		add_word(to, key.low, sizeof(key.low));
}

/* Adds a column that is NULL. */
void
zm_normkey_add_null(ZmNormKey *normkey, const ZmColumn *column)
{
	add_byte((Writer){normkey, column->key_bytes}, zm_null_marker(column));
}

/* Adds what all the values of a column start with, and NULL does not. */
void
zm_normkey_add_any_value(ZmNormKey *normkey, const ZmColumn *column)
{
	add_byte((Writer){normkey, column->key_bytes}, zm_value_marker(column));
}

/* Adds a column of ZM_ORDER_KEY.  The key need not be one that the type can have. */
void
zm_normkey_add_key(ZmNormKey *normkey, const ZmColumn *column, ZmKey key)
{
	add_key(start_value(normkey, column), column->type.key, key);
}

/* Adds a string column.  For a cut string, adds what all that start so have. */
void
zm_normkey_add_string(ZmNormKey *normkey, const ZmColumn *column,
					  const ZmBound *string)
{
	Writer to = start_value(normkey, column);

	if (unlikely(column->hashing != ZM_NO_HASH))
	{
		Assert(!(string->flags & ZM_BOUND_CUT));
		add_word(to,
				 zm_hash_string(column->collation, string->data, string->len),
				 sizeof(uint32));
		return;
	}
	for (int i = 0; i < string->len && !is_finished(to); i++)
	{
		add_byte(to, string->data[i]);
		if (string->data[i] == 0)
			add_byte(to, 1);
	}
	if (!(string->flags & ZM_BOUND_CUT))
		add_word(to, 0, 2);
}

/* The class, then the weight and the digits, with their bits flipped if negative. */
static void
add_numeric(Writer to, Datum value)
{
	ZmNumericParts parts = zm_numeric_parts(value);
	uint64 flip = parts.negative ? PG_UINT64_MAX : 0;

	if (parts.special != 0)
	{
		add_byte(to, parts.special == ZM_SUM_NAN ? CLASS_NAN
					 : parts.special == ZM_SUM_PLUS_INFINITY
						 ? CLASS_PLUS_INFINITY
						 : CLASS_MINUS_INFINITY);
		return;
	}
	if (parts.ndigits == 0)
	{
		add_byte(to, CLASS_ZERO);
		return;
	}

	add_byte(to, parts.negative ? CLASS_NEGATIVE : CLASS_POSITIVE);
	add_word(to, (uint64) (parts.weight - PG_INT16_MIN) ^ flip, 2);

	/* No digit starts with a zero byte, so that can end them. */
	for (int i = 0; i < parts.ndigits && !is_finished(to); i++)
		add_word(to, (uint64) (zm_numeric_digit(&parts, i) + 0x100) ^ flip, 2);
	add_word(to, flip, 1);
}

/* As the type compares: a month is 30 days, and a day 24 hours. */
static void
add_interval(Writer to, Datum value)
{
	Interval interval;
	int128 span;

	memcpy(&interval, DatumGetPointer(value), sizeof(interval));
	span = interval.time +
		   ((int128) interval.month * DAYS_PER_MONTH + interval.day) *
			   USECS_PER_DAY;
	add_word(to, (uint64) (span >> 64) + 0x8000, 2);
	add_word(to, (uint64) span, 8);
}

/* As the type compares: by the time in UTC, and then by the zone. */
static void
add_timetz(Writer to, Datum value)
{
	TimeTzADT time;

	memcpy(&time, DatumGetPointer(value),
		   offsetof(TimeTzADT, zone) + sizeof(int32));
	add_word(to,
			 ((uint64) time.time + (uint64) (time.zone * USECS_PER_SEC)) ^
				 ZM_SIGN_BIT,
			 8);
	add_word(to, (uint64) time.zone - (uint64) PG_INT32_MIN, 4);
}

/*
 * As the type compares: by the family, the network, the length of its mask, and then the host.  So
 * a network is followed at once by all that lie within it.
 */
static void
add_network(Writer to, Datum value)
{
	inet_struct address = {0};
	int len;
	int whole;

	memcpy(&address, VARDATA_ANY(DatumGetPointer(value)),
		   Min(VARSIZE_ANY_EXHDR(DatumGetPointer(value)), sizeof(address)));
	len = address.family == PGSQL_AF_INET ? 4 : 16;
	whole = address.bits / BITS_PER_BYTE;

	add_byte(to, address.family == PGSQL_AF_INET ? 4 : 6);
	for (int i = 0; i < len; i++)
		add_byte(to, i < whole	  ? address.ipaddr[i]
					 : i == whole ? address.ipaddr[i] &
										~(0xFF >> address.bits % BITS_PER_BYTE)
								  : 0);
	add_byte(to, address.bits);
	for (int i = whole; i < len; i++)
		add_byte(to, address.ipaddr[i]);
}

/* Elements of small integers take their own width, so that more of them fit. */
static void
add_element(Writer to, const ZmType *type, const char *data)
{
	ZmKey key = zm_key_load(type->key, data);

	add_byte(to, LIST_VALUE);
	if (type->key == ZM_KEY_INT16 || type->key == ZM_KEY_INT32)
		add_word(to,
				 key.high + (UINT64CONST(1) << (type->len * BITS_PER_BYTE - 1)),
				 type->len);
	else if (type->key == ZM_KEY_UINT8 || type->key == ZM_KEY_UINT32)
		add_word(to, key.high, type->len);
	else
		add_key(to, type->key, key);
}

/* The elements alone, whatever the dimensions.  The array need not be aligned. */
static void
add_list(Writer to, const ZmType *type, Datum value)
{
	const char *start = VARDATA_ANY(DatumGetPointer(value));
	int64 len = (int64) VARSIZE_ANY_EXHDR(DatumGetPointer(value));
	int32 header[3 + 2 * MAXDIM] = {
		0}; /* ndim, dataoffset, elemtype, dimensions */
	int64 count;
	int64 bitmap;
	int64 at;

	memcpy(header, start, Min(len, (int64) sizeof(header)));
	count = header[0] > 0 && header[0] <= MAXDIM;
	for (int i = 0; count > 0 && i < header[0]; i++)
		count =
			Min(count * header[3 + i], Min(len * BITS_PER_BYTE, PG_INT32_MAX));

	bitmap = (int64) sizeof(int32) * (3 + 2 * (int64) header[0]);
	at = (header[1] != 0 ? header[1] : (int64) MAXALIGN64(bitmap + VARHDRSZ)) -
		 VARHDRSZ;
	for (int64 i = 0;
		 i < count && at >= bitmap && at <= len && !is_finished(to); i++)
	{
		int64 flags = bitmap + i / BITS_PER_BYTE;

		if (header[1] != 0 && flags < len &&
			!(start[flags] >> i % BITS_PER_BYTE & 1))
			add_byte(to, LIST_NULL);
		else if (at + type->len <= len)
		{
			add_element(to, type, start + at);
			at += (int64) att_align_nominal(type->len, type->align);
		}
	}
	add_byte(to, LIST_END);
}

/* Adds a column that has normalized keys.  The value is in line and not compressed. */
void
zm_normkey_add_value(ZmNormKey *normkey, const ZmColumn *column, Datum value)
{
	Writer to;

	if (column->order == ZM_ORDER_KEY)
	{
		zm_normkey_add_key(normkey, column,
						   zm_key_of_datum(column->type.key, value));
		return;
	}
	if (column->string != ZM_STRING_NONE)
	{
		ZmBound string = zm_bound_of_string(column->string, value);

		zm_normkey_add_string(normkey, column, &string);
		return;
	}

	to = start_value(normkey, column);
	switch (column->type.compare->fn_oid)
	{
		case F_NUMERIC_CMP:
			add_numeric(to, value);
			break;
		case F_INTERVAL_CMP:
			add_interval(to, value);
			break;
		case F_TIMETZ_CMP:
			add_timetz(to, value);
			break;
		case F_ENUM_CMP:
			add_word(to, DatumGetObjectId(value), sizeof(Oid));
			break;
		case F_NETWORK_CMP:
			add_network(to, value);
			break;
		default:
			if (column->order == ZM_ORDER_LIST &&
				column->element.key != ZM_KEY_NONE)
				add_list(to, &column->element, value);
			else
				add_word(
					to,
					zm_hash_value(column->type.oid, column->collation, value),
					sizeof(uint32));
	}
}

/* Adds a column to the normalized keys of many rows.  The values are in line and not compressed. */
void
zm_normkeys_add_column(ZmNormKey *normkeys, const ZmColumn *column,
					   const Datum *values, const bool *nulls, int count)
{
	ZmKeyType type =
		column->order == ZM_ORDER_KEY ? column->type.key : ZM_KEY_NONE;

	for (int i = 0; i < count; i++)
	{
		if (nulls[i])
			zm_normkey_add_null(&normkeys[i], column);
		else if (type == ZM_KEY_NONE)
			zm_normkey_add_value(&normkeys[i], column,
								 zm_column_detoast(column, values[i]));
		else
			add_key(start_value(&normkeys[i], column), type,
					zm_key_of_datum(type, values[i]));
	}
}
