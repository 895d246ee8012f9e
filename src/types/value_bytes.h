/*
 * value_bytes.h
 *	  One value as bytes with no varlena header, which is how a bound holds it.
 */
#ifndef ZM_VALUE_BYTES_H
#define ZM_VALUE_BYTES_H

#include "types/column.h"

/* Flags, which are on-disk format. */
#define ZM_BOUND_PRESENT 0x01 /* clear in a summary of no values */
#define ZM_BOUND_CUT 0x02	  /* a proper prefix of the value */
#define ZM_BOUND_SHAPED 0x04  /* all of a list but its unusual dimensions */
#define ZM_BOUND_LOOSE 0x08	  /* a valid limit that no row need reach */
#define ZM_BOUND_UNKNOWN 0x10 /* no limit at all */
#define ZM_BOUND_TIED 0x20	  /* an equal value may look different */
#define ZM_BOUND_FLAGS 0x3F

typedef struct ZmBound
{
	const char *data;
	int len;
	uint8 flags;
	uint8 pad_bits; /* unused bits in the last byte of a bit string */
} ZmBound;

/* Room for any encoded bound, with a list's bitmap of NULL elements. */
typedef union ZmBoundSpace
{
	char data[ZM_MAX_BOUND_BYTES + ZM_MAX_BOUND_BYTES / BITS_PER_BYTE];
	double force_align;
	int64 force_align_int;
} ZmBoundSpace;

extern ZmBound zm_bytes_of(const ZmType *type, Datum value, char *by_value);
extern Datum zm_bytes_to_datum(const ZmType *type, const char *data, int len);
extern int zm_bytes_compare(const ZmType *type, Oid collation, const char *a,
							int a_len, const char *b, int b_len);

#endif /* ZM_VALUE_BYTES_H */
