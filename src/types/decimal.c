/*
 * decimal.c
 *	  Converts between numeric and a 128-bit integer with a decimal scale.
 *
 * A numeric has no fixed width, and adding two is slow.  So a stored sum
 * counts units of its last decimal place: 12.50 is 1250 with scale 2.  To add
 * 0.125, that is rescaled to 12500, which gives 12625 with scale 3.  As in
 * SQL, a sum has the greatest scale of its terms.
 */
#include "postgres.h"

#include "fmgr.h"
#include "utils/builtins.h"
#include "utils/numeric.h"

#include "compat.h"
#include "types/decimal.h"

/*
 * numeric's stored form, which no header declares but pg_upgrade keeps fixed: a
 * 16-bit header, in the long form a 16-bit weight, then digits in base 10000.
 */
#define FORM_MASK 0xC000
#define FORM_LONG_NEGATIVE 0x4000
#define FORM_SHORT 0x8000
#define FORM_SPECIAL 0xC000
#define SPECIAL_PLUS_INFINITY 0xD000
#define SPECIAL_MINUS_INFINITY 0xF000
#define LONG_SCALE_MASK 0x3FFF
#define SHORT_NEGATIVE 0x2000
#define SHORT_SCALE_SHIFT 7
#define SHORT_WEIGHT_MASK 0x7F
#define SHORT_SCALE(header) (((header) >> SHORT_SCALE_SHIFT) & 0x3F)
#define SHORT_WEIGHT(header) (((header) &0x3F) - ((header) &0x40))
#define DECIMALS_PER_DIGIT 4

/* 10^38 is the greatest power of ten that 127 bits hold. */
#define MAX_DECIMALS 38

#define DIGIT_BASE 10000
#define MAX_WORD_DIGITS 6

const int64 zm_powers_of_ten[ZM_MAX_SCALE + 1] = {1,
												  10,
												  100,
												  1000,
												  10000,
												  100000,
												  1000000,
												  10000000,
												  100000000,
												  1000000000,
												  10000000000,
												  100000000000,
												  1000000000000,
												  10000000000000,
												  100000000000000,
												  1000000000000000,
												  10000000000000000,
												  100000000000000000,
												  1000000000000000000};

/* Multiplies by 10^digits.  On overflow, returns false and changes nothing. */
bool
zm_decimal_rescale(int128 *value, int digits)
{
	int128 result = *value;

	for (; digits > 0 && result != 0; digits -= DECIMALS_PER_DIGIT)
	{
		if (__builtin_mul_overflow(
				result, zm_powers_of_ten[Min(digits, DECIMALS_PER_DIGIT)],
				&result))
			return false;
	}
	*value = result;
	return true;
}

/* Takes apart a numeric that is in line and not compressed.  It may be nonsense. */
ZmNumericParts
zm_numeric_parts(Datum value)
{
	const char *data = VARDATA_ANY(DatumGetPointer(value));
	int nwords =
		(int) (VARSIZE_ANY_EXHDR(DatumGetPointer(value)) / sizeof(uint16));
	uint16 words[2] = {0};
	uint16 header;

	if (nwords > 0)
		memcpy(&words[0], data, sizeof(uint16));
	header = words[0];
	if ((header & FORM_MASK) == FORM_SPECIAL)
		return (ZmNumericParts){
			header == SPECIAL_PLUS_INFINITY	   ? ZM_SUM_PLUS_INFINITY
			: header == SPECIAL_MINUS_INFINITY ? ZM_SUM_MINUS_INFINITY
											   : ZM_SUM_NAN};
	if ((header & FORM_MASK) == FORM_SHORT)
		return (ZmNumericParts){0,
								(header & SHORT_NEGATIVE) != 0,
								SHORT_SCALE(header),
								SHORT_WEIGHT(header),
								nwords - 1,
								data + sizeof(uint16)};
	if (nwords < 2)
		return (ZmNumericParts){0};
	memcpy(&words[1], data + sizeof(uint16), sizeof(uint16));
	return (ZmNumericParts){0,
							(header & FORM_MASK) == FORM_LONG_NEGATIVE,
							header & LONG_SCALE_MASK,
							(int16) words[1],
							nwords - 2,
							data + sizeof(words)};
}

/*
 * Gives a numeric as units of its last decimal place.  Returns false if it is no number, is
 * compressed or out of line, does not surely fit, or has the long form that old servers wrote.
 */
bool
zm_numeric_to_decimal(Datum value, int64 *units, int *scale)
{
	ZmNumericParts parts;
	int64 result = 0;
	int excess;

	if (VARATT_IS_EXTERNAL(DatumGetPointer(value)) ||
		VARATT_IS_COMPRESSED(DatumGetPointer(value)))
		return false;
	parts = zm_numeric_parts(value);
	if (parts.special != 0 || parts.scale > ZM_MAX_SCALE ||
		parts.digits != VARDATA_ANY(DatumGetPointer(value)) + sizeof(uint16))
		return false;
	for (int i = 0; i < parts.ndigits; i++)
	{
		if (result >= PG_INT64_MAX / DIGIT_BASE)
			return false;
		result = result * DIGIT_BASE + zm_numeric_digit(&parts, i);
	}

	/* The last digit may have zeros beyond the scale, or may stop short of it. */
	excess =
		DECIMALS_PER_DIGIT * (parts.ndigits - 1 - parts.weight) - parts.scale;
	if (excess >= DECIMALS_PER_DIGIT || excess < -ZM_MAX_SCALE)
		return false;
	if (excess > 0)
		result = excess == 1   ? result / 10
				 : excess == 2 ? result / 100
							   : result / 1000;
	else if (__builtin_mul_overflow(result, zm_powers_of_ten[-excess], &result))
		return false;
	*units = parts.negative ? -result : result;
	*scale = parts.scale;
	return true;
}

/* The reverse, for any units.  The result has the very bytes that the server would give it. */
Datum
zm_decimal_to_numeric(int64 units, int scale)
{
	int decimals = scale % DECIMALS_PER_DIGIT; /* in the last digit */
	uint64 rest = units < 0 ? -(uint64) units : (uint64) units;
	int weight = -(scale / DECIMALS_PER_DIGIT) - 1;
	uint16 digits[MAX_WORD_DIGITS];
	int first = MAX_WORD_DIGITS;
	int end = MAX_WORD_DIGITS;
	uint16 *result = palloc(VARHDRSZ + sizeof(uint16) + sizeof(digits));
	uint16 *header = result + VARHDRSZ / sizeof(uint16);

	Assert(scale >= 0 && scale <= ZM_MAX_SCALE);
	if (decimals > 0)
	{
		digits[--first] =
			(uint16) (rest % zm_powers_of_ten[decimals] *
					  zm_powers_of_ten[DECIMALS_PER_DIGIT - decimals]);
		rest /= zm_powers_of_ten[decimals];
	}
	for (; rest != 0; rest /= DIGIT_BASE, weight++)
		digits[--first] = (uint16) (rest % DIGIT_BASE);
	while (end > first && digits[end - 1] == 0)
		end--;

	*header = FORM_SHORT | (units < 0 ? SHORT_NEGATIVE : 0) |
			  scale << SHORT_SCALE_SHIFT |
			  (units != 0 ? weight & SHORT_WEIGHT_MASK : 0);
	memcpy(header + 1, digits + first, sizeof(uint16) * (end - first));
	SET_VARSIZE(result, VARHDRSZ + sizeof(uint16) * (1 + end - first));
	return PointerGetDatum(result);
}

/*
 * The sum of one numeric.  It is overflowed if 128 bits cannot hold the value.
 */
ZmSum
zm_sum_of_numeric(Datum value)
{
	ZmNumericParts parts =
		zm_numeric_parts(PointerGetDatum(PG_DETOAST_DATUM_PACKED(value)));
	int decimals = parts.scale +
				   DECIMALS_PER_DIGIT * (1 + parts.weight); /* still to come */
	int128 result = 0;

	if (parts.special != 0)
		return (ZmSum){.flags = ZM_SUM_PRESENT | parts.special};
	if (parts.scale > MAX_DECIMALS)
		return (ZmSum){.flags = ZM_SUM_OVERFLOWED};

	for (int i = 0; i < parts.ndigits && decimals > 0; i++)
	{
		/* The last digit's decimals beyond the scale are zeros. */
		int taken = Min(decimals, DECIMALS_PER_DIGIT);
		int64 digit = zm_numeric_digit(&parts, i) /
					  zm_powers_of_ten[DECIMALS_PER_DIGIT - taken];

		if (!zm_decimal_rescale(&result, taken) ||
			__builtin_add_overflow(result, digit, &result))
			return (ZmSum){.flags = ZM_SUM_OVERFLOWED};
		decimals -= taken;
	}
	if (!zm_decimal_rescale(&result, decimals))
		return (ZmSum){.flags = ZM_SUM_OVERFLOWED};

	if (parts.negative)
		result = -result;
	return (ZmSum){.integer = result,
				   .scale = (uint8) parts.scale,
				   .flags = ZM_SUM_PRESENT};
}

static Datum
parse_numeric(const char *text)
{
	return DirectFunctionCall3(numeric_in, CStringGetDatum(text),
							   ObjectIdGetDatum(InvalidOid), Int32GetDatum(-1));
}

/* Returns a sum as a numeric, whose display scale is the sum's scale. */
Datum
zm_sum_to_numeric(const ZmSum *sum)
{
	bool plus = (sum->flags & ZM_SUM_PLUS_INFINITY) != 0;
	bool minus = (sum->flags & ZM_SUM_MINUS_INFINITY) != 0;
	uint128 rest =
		sum->integer < 0 ? -(uint128) sum->integer : (uint128) sum->integer;
	char buffer[PG_UINT8_MAX + 4];
	char *text = buffer + sizeof(buffer);

	if ((sum->flags & ZM_SUM_NAN) || (plus && minus))
		return parse_numeric("NaN");
	if (plus || minus)
		return parse_numeric(plus ? "Infinity" : "-Infinity");
	if (sum->scale <= ZM_MAX_SCALE && sum->integer == (int64) sum->integer)
		return zm_decimal_to_numeric((int64) sum->integer, sum->scale);

	*--text = '\0';
	for (int place = 0; rest != 0 || place <= sum->scale; place++, rest /= 10)
	{
		if (place == sum->scale && place > 0)
			*--text = '.';
		*--text = (char) ('0' + (int) (rest % 10));
	}
	if (sum->integer < 0)
		*--text = '-';
	return parse_numeric(text);
}
