/*
 * key.c
 *	  Which orders have keys, and the way back from a key to its value.
 *
 * key.h explains keys, and has the conversions that scans need inline.
 */
#include "postgres.h"

#include "utils/fmgroids.h"
#include "utils/uuid.h"

#include "types/key.h"

/*
 * Returns the type of key that sorts as this comparison function does, or
 * ZM_KEY_NONE.  We go by the function and not by the data type, as an operator
 * class that sorts integers some other way must not get integer keys.
 */
ZmKeyType
zm_key_type_of_comparator(Oid function)
{
	switch (function)
	{
		case F_BTBOOLCMP:
		case F_BTCHARCMP:
			return ZM_KEY_UINT8;
		case F_BTINT2CMP:
			return ZM_KEY_INT16;
		case F_BTINT4CMP:
		case F_DATE_CMP:
			return ZM_KEY_INT32;
		case F_BTINT8CMP:
		case F_CASH_CMP:
		case F_TIME_CMP:
		case F_TIMESTAMP_CMP:
		case F_TIMESTAMPTZ_CMP:
			return ZM_KEY_INT64;
		case F_BTOIDCMP:
			return ZM_KEY_UINT32;
		case F_PG_LSN_CMP:
		case F_XID8CMP:
			return ZM_KEY_UINT64;
		case F_BTFLOAT4CMP:
			return ZM_KEY_FLOAT4;
		case F_BTFLOAT8CMP:
			return ZM_KEY_FLOAT8;
		case F_BTTIDCMP:
			return ZM_KEY_TID;
		case F_MACADDR_CMP:
			return ZM_KEY_BYTES6;
		case F_MACADDR8_CMP:
			return ZM_KEY_BYTES8;
		case F_UUID_CMP:
			return ZM_KEY_UUID;
		default:
			return ZM_KEY_NONE;
	}
}

static float8
key_to_float(uint64 key)
{
	uint64 bits = (key & ZM_SIGN_BIT) ? key ^ ZM_SIGN_BIT : ~key;
	float8 value;

	memcpy(&value, &bits, sizeof(value));
	return value;
}

static Datum
big_endian_datum(uint64 high, uint64 low)
{
	uint64 *words = palloc(UUID_LEN);

	words[0] = pg_hton64(high);
	words[1] = pg_hton64(low);
	return PointerGetDatum(words);
}

/*
 * Returns the value that has this key.  One that is passed by reference is
 * allocated in the current memory context.
 */
Datum
zm_key_to_datum(ZmKeyType type, ZmKey key)
{
	ItemPointer tid;

	switch (type)
	{
		case ZM_KEY_UINT8:
			return CharGetDatum((char) key.high);
		case ZM_KEY_INT16:
			return Int16GetDatum((int16) zm_key_to_int(key.high));
		case ZM_KEY_INT32:
			return Int32GetDatum((int32) zm_key_to_int(key.high));
		case ZM_KEY_INT64:
			return Int64GetDatum(zm_key_to_int(key.high));
		case ZM_KEY_UINT32:
			return UInt32GetDatum((uint32) key.high);
		case ZM_KEY_UINT64:
			return UInt64GetDatum(key.high);
		case ZM_KEY_FLOAT4:
			return Float4GetDatum((float4) key_to_float(key.high));
		case ZM_KEY_FLOAT8:
			return Float8GetDatum(key_to_float(key.high));
		case ZM_KEY_TID:
			tid = palloc(sizeof(ItemPointerData));
			ItemPointerSet(tid, (BlockNumber) (key.high >> 16),
						   (OffsetNumber) key.high);
			return PointerGetDatum(tid);
		case ZM_KEY_BYTES6:
			return big_endian_datum(key.high << 16, 0);
		case ZM_KEY_BYTES8:
		case ZM_KEY_UUID:
			return big_endian_datum(key.high, key.low);
		case ZM_KEY_NONE:
			break;
	}
	elog(ERROR, "unrecognized zonemap key type: %d", (int) type);
}

/*
 * The high word that lies "lead" beyond a key's.  It is the key's own unless the other
 * is sure to be a valid value of the type.
 */
uint64
zm_key_overreach(ZmKeyType type, uint64 key, uint64 lead)
{
	uint64 further = key + lead;
	uint64 limit = type == ZM_KEY_UUID	  ? PG_UINT64_MAX
				   : type == ZM_KEY_INT64 ? zm_key_of_int(INT64CONST(1) << 62)
				   : type == ZM_KEY_INT32 ? zm_key_of_int(1 << 30)
										  : 0;

	return further > key && further < limit ? further : key;
}
