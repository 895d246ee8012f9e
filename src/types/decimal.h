/*
 * decimal.h
 *	  Converts between numeric and a 128-bit integer with a decimal scale.
 */
#ifndef ZM_DECIMAL_H
#define ZM_DECIMAL_H

#include "types/sum_format.h"

/* The greatest scale of a decimal that is kept in 64 bits. */
#define ZM_MAX_SCALE 18

extern const int64 zm_powers_of_ten[ZM_MAX_SCALE + 1];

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

extern ZmNumericParts zm_numeric_parts(Datum value);
extern bool zm_numeric_to_decimal(Datum value, int64 *units, int *scale);
extern Datum zm_decimal_to_numeric(int64 units, int scale);
extern ZmSum zm_sum_of_numeric(Datum value);
extern bool zm_decimal_rescale(int128 *value, int digits);
extern Datum zm_sum_to_numeric(const ZmSum *sum);

#endif /* ZM_DECIMAL_H */
