/*
 * loops.c
 *	  The innermost loops over a batch's rows.
 *
 * These are written for the compiler to vectorize: no branch depends on a row, no arrays
 * overlap, and masks are read as bytes, because arithmetic on bool defeats GCC.
 */
#include "postgres.h"

#include "batch/loops.h"
#include "batch/packed.h"
#include "types/key.h"

/* Floats are added in so many separate sums, since the compiler may not reorder one. */
#define FLOAT_LANES 32

#define BYTES(mask) ((uint8 *) (mask))

/* How many rows take part? */
ZM_VECTORIZED int
zm_mask_count(const bool *mask, int count)
{
	uint16 total = 0;

	Assert(count <= PG_UINT16_MAX);
	for (int i = 0; i < count; i++)
		total += BYTES(mask)[i];
	return total;
}

/* For each byte, the places of its bits that are set. */
static uint16 places_of_bits[PG_UINT8_MAX + 1][BITS_PER_BYTE];

static void
list_places(void)
{
	for (int byte = 0; byte <= PG_UINT8_MAX; byte++)
	{
		for (int bit = 0, found = 0; bit < BITS_PER_BYTE; bit++)
		{
			if (byte >> bit & 1)
				places_of_bits[byte][found++] = (uint16) bit;
		}
	}
}

/* Lists those rows, and returns their number.  It takes eight at a time, with no branch. */
int
zm_mask_list(const bool *restrict mask, int count, uint16 *restrict rows)
{
	int listed = 0;
	int start = 0;

	if (unlikely(places_of_bits[2][0] == 0))
		list_places();
	for (; start + BITS_PER_BYTE <= count; start += BITS_PER_BYTE)
	{
		uint64 eight;
		uint64 places[2];
		uint8 bits;

		/* The product gathers the low bit of each byte in the top one. */
		memcpy(&eight, mask + start, sizeof(eight));
		bits = (uint8) (zm_little_endian(eight) *
							UINT64CONST(0x0102040810204080) >>
						56);
		memcpy(places, places_of_bits[bits], sizeof(places));
		places[0] += start * UINT64CONST(0x0001000100010001);
		places[1] += start * UINT64CONST(0x0001000100010001);
		memcpy(rows + listed, places, sizeof(places));
		listed += (int) (eight * UINT64CONST(0x0101010101010101) >> 56);
	}
	for (; start < count; start++)
	{
		rows[listed] = (uint16) start;
		listed += mask[start];
	}
	return listed;
}

/* Keeps the rows for which the other mask is as wanted. */
ZM_VECTORIZED void
zm_mask_and(bool *restrict mask, const bool *restrict other, bool wanted,
			int count)
{
	uint8 flip = !wanted;

	for (int i = 0; i < count; i++)
		BYTES(mask)[i] &= BYTES(other)[i] ^ flip;
}

/* Adds the other mask's rows. */
ZM_VECTORIZED void
zm_mask_or(bool *restrict mask, const bool *restrict other, int count)
{
	for (int i = 0; i < count; i++)
		BYTES(mask)[i] |= BYTES(other)[i];
}

/* Adds the rows whose words lie within the bounds, which must not be empty. */
ZM_VECTORIZED void
zm_mask_within(bool *restrict mask, const int64 *restrict words,
			   ZmWordBounds bounds, int count)
{
	uint64 spread = (uint64) bounds.greatest - (uint64) bounds.least;

	for (int i = 0; i < count; i++)
		BYTES(mask)[i] |= (uint64) words[i] - (uint64) bounds.least <= spread;
}

/* Sets the mask to the rows whose words are zero, or else to the others. */
ZM_VECTORIZED void
zm_mask_of_words(bool *restrict mask, const int64 *restrict words,
				 bool of_zeros, int count)
{
	uint8 flip = of_zeros;

	for (int i = 0; i < count; i++)
		BYTES(mask)[i] = (words[i] != 0) ^ flip;
}

/* Keeps the rows whose codes, all below 64, have their bit set in "passing". */
ZM_VECTORIZED void
zm_mask_by_codes(bool *restrict mask, const int64 *restrict codes,
				 uint64 passing, int count)
{
	for (int i = 0; i < count; i++)
		BYTES(mask)[i] &= (uint8) (passing >> (uint64) codes[i]);
}

/* Keeps the rows whose words lie within the bounds, and have their bit set among "size", a power of two. */
ZM_VECTORIZED void
zm_mask_by_bitmap(bool *restrict mask, const int64 *restrict words,
				  ZmWordBounds bounds, const uint64 *restrict bits, uint64 size,
				  int count)
{
	uint64 spread = (uint64) bounds.greatest - (uint64) bounds.least;
	uint16 rows[ZM_BATCH_ROWS];
	int nrows = zm_mask_list(mask, count, rows);

	for (int i = 0; i < nrows; i++)
	{
		uint64 distance = (uint64) words[rows[i]] - (uint64) bounds.least;
		uint64 bit = distance & (size - 1);

		BYTES(mask)
		[rows[i]] = (bits[bit / 64] >> bit % 64) & (distance <= spread);
	}
}

/* Sets the mask to the rows of one class, and returns their number. */
ZM_VECTORIZED int
zm_mask_of_class(bool *restrict mask, const uint32 *restrict classes,
				 uint32 wanted, int count)
{
	uint16 total = 0;

	for (int i = 0; i < count; i++)
	{
		BYTES(mask)[i] = classes[i] == wanted;
		total += classes[i] == wanted;
	}
	return total;
}

ZM_VECTORIZED void
zm_words_fill(int64 *words, int64 word, int count)
{
	for (int i = 0; i < count; i++)
		words[i] = word;
}

/* Sets the mask's rows to a Boolean value, and the others to its opposite. */
ZM_VECTORIZED void
zm_words_of_mask(int64 *restrict words, const bool *restrict mask, bool value,
				 int count)
{
	uint8 flip = !value;

	for (int i = 0; i < count; i++)
		words[i] = BYTES(mask)[i] ^ flip;
}

/* Copies the other words of the mask's rows. */
ZM_VECTORIZED void
zm_words_blend(int64 *restrict words, const int64 *restrict others,
			   const bool *restrict mask, int count)
{
	for (int i = 0; i < count; i++)
	{
		int64 in = -(int64) BYTES(mask)[i];

		words[i] = (others[i] & in) | (words[i] & ~in);
	}
}

/* Turns the bits of float8 values into their keys, as signed integers.  See types/key.h. */
ZM_VECTORIZED void
zm_words_of_floats(int64 *restrict words, const int64 *restrict floats,
				   int count)
{
	const int64 infinity = INT64CONST(0x7FF0000000000000);

	for (int i = 0; i < count; i++)
	{
		int64 word = floats[i] < 0 ? floats[i] ^ PG_INT64_MAX : floats[i];

		words[i] = (floats[i] & PG_INT64_MAX) > infinity
					   ? zm_key_to_int(ZM_KEY_NAN)
					   : word;
	}
}

/* The least and the greatest word of the mask's rows, or of all if it is NULL. */
ZM_VECTORIZED ZmWordBounds
zm_words_bounds(const int64 *words, const bool *mask, int count)
{
	int64 least = PG_INT64_MAX;
	int64 greatest = PG_INT64_MIN;

	if (mask == NULL)
	{
		/* With two halves, the processor need not wait for each comparison before the next. */
		const int64 *upper = words + count / 2;
		int64 upper_least = least;
		int64 upper_greatest = greatest;

		for (int i = 0; i < (count + 1) / 2; i++)
		{
			upper_least = Min(upper_least, upper[i]);
			upper_greatest = Max(upper_greatest, upper[i]);
			least = Min(least, words[i]);
			greatest = Max(greatest, words[i]);
		}
		return (ZmWordBounds){Min(least, upper_least),
							  Max(greatest, upper_greatest)};
	}
	for (int i = 0; i < count; i++)
	{
		int64 in = -(int64) BYTES(mask)[i];
		int64 for_least = (words[i] & in) | (PG_INT64_MAX & ~in);
		int64 for_greatest = (words[i] & in) | (PG_INT64_MIN & ~in);

		least = Min(least, for_least);
		greatest = Max(greatest, for_greatest);
	}
	return (ZmWordBounds){least, greatest};
}

/* The sum of the mask's words, modulo 2^64. */
ZM_VECTORIZED int64
zm_words_sum(const int64 *words, const bool *mask, int count)
{
	uint64 sum = 0;

	for (int i = 0; i < count; i++)
	{
		uint64 word = (uint64) words[i];

		sum += BYTES(mask)[i] ? word : 0;
	}
	return (int64) sum;
}

/* A row that is out adds -0, which changes no sum, not even that of other negative zeros. */
static pg_attribute_always_inline float8
float_or_nothing(int64 word, bool is_narrow, uint8 is_in)
{
	uint64 in = -(uint64) is_in;
	uint64 bits = (uint64) word;
	float8 value;
	float4 narrow;

	if (is_narrow)
	{
		uint32 low =
			((uint32) bits & (uint32) in) | (0x80000000 & ~(uint32) in);

		memcpy(&narrow, &low, sizeof(narrow));
		return narrow;
	}
	bits = (bits & in) | (ZM_SIGN_BIT & ~in);
	memcpy(&value, &bits, sizeof(value));
	return value;
}

static pg_attribute_always_inline float8
sum_floats(const int64 *floats, bool are_narrow, const uint8 *mask, int count)
{
	float8 sums[FLOAT_LANES];
	float8 sum = -0.0;
	int i = 0;

	for (int lane = 0; lane < FLOAT_LANES; lane++)
		sums[lane] = -0.0;
	for (; i + FLOAT_LANES <= count; i += FLOAT_LANES)
	{
		for (Size lane = 0; lane < FLOAT_LANES; lane++)
			sums[lane] +=
				float_or_nothing(floats[i + lane], are_narrow, mask[i + lane]);
	}
	for (int lane = 0; lane < FLOAT_LANES; lane++)
		sum += sums[lane];
	for (; i < count; i++)
		sum += float_or_nothing(floats[i], are_narrow, mask[i]);
	return sum;
}

/* The sum of the mask's float8 or float4 Datums, in no particular order.  Overflow gives an infinity. */
ZM_VECTORIZED float8
zm_floats_sum(const int64 *floats, bool are_narrow, const bool *mask, int count)
{
	return are_narrow ? sum_floats(floats, true, BYTES(mask), count)
					  : sum_floats(floats, false, BYTES(mask), count);
}
