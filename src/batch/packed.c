/*
 * packed.c
 *	  An array of numbers as it is stored: in as few bytes each as their spread needs.
 *
 * A packed array is a byte that holds two widths, then the least number in the one, and then by how
 * much each number exceeds that in the other.  So 1000, 1007 and 1002 are
 *
 *		21   E8 03   00 07 02
 *
 * Any number can be read without those before it, and a query parses past the arrays that it
 * does not need.
 */
#include "postgres.h"

#include "port/pg_bitutils.h"

#include "batch/packed.h"
#include "types/damage.h"

#define WIDTH_BITS 4

static int
bytes_for(uint64 number)
{
	return number == 0 ? 0 : pg_leftmost_one_pos64(number) / BITS_PER_BYTE + 1;
}

static uint64
mask_for(int width)
{
	return width == 0
			   ? 0
			   : PG_UINT64_MAX >> (sizeof(uint64) - width) * BITS_PER_BYTE;
}

/* Appends a packed array of at least one number. */
void
zm_packed_write(StringInfo out, const uint64 *numbers, int count)
{
	uint64 least = numbers[0];
	uint64 greatest = least;
	uint64 word;
	int width;

	for (int i = 1; i < count; i++)
	{
		least = Min(least, numbers[i]);
		greatest = Max(greatest, numbers[i]);
	}
	width = bytes_for(greatest - least);
	appendStringInfoChar(out, (char) (bytes_for(least) << WIDTH_BITS | width));
	word = zm_little_endian(least);
	appendBinaryStringInfo(out, (const char *) &word, bytes_for(least));

	enlargeStringInfo(out, count * width + (int) sizeof(word));
	for (int i = 0; i < count; i++, out->len += width)
	{
		word = zm_little_endian(numbers[i] - least);
		memcpy(out->data + out->len, &word, sizeof(word));
	}
}

/* Moves past a packed array of so many numbers, and returns it. */
ZmPacked
zm_packed_parse(ZmBytesLeft *in, int count)
{
	int widths = (uint8) *zm_bytes_take(in, 1);
	int base_width = widths >> WIDTH_BITS;
	ZmPacked packed = {.width = widths & ((1 << WIDTH_BITS) - 1)};

	if (unlikely(Max(base_width, packed.width) > (int) sizeof(uint64)))
		zm_summary_damaged(
			"A rollup or a stripe has a width that is out of range.");
	memcpy(&packed.base, zm_bytes_take(in, base_width), sizeof(uint64));
	packed.base = zm_little_endian(packed.base) & mask_for(base_width);
	packed.mask = mask_for(packed.width);
	packed.data = zm_bytes_take(in, (uint64) count * packed.width);
	return packed;
}
