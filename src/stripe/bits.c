/*
 * bits.c
 *	  A column's words, packed in as few bits each as their neighbors allow.
 *
 * Words go in blocks of 512.  A block has a base, and for each word the steps by which it exceeds
 * that.  A step is 1, or for times in whole milliseconds or seconds 1,000 or 1,000,000.  A few
 * words that lie far from the rest, as the times of updated rows do, are stored whole.
 *
 * The steps are dealt out to eight lanes in turn, and each lane packs its own into 64-bit
 * words.  The lanes' words alternate.  So eight neighbors are always at the same bit of eight
 * neighboring words, and one vector instruction shifts them all.  docs/format.md has the bytes.
 */
#include "postgres.h"

#include "port/pg_bitutils.h"

#include "stripe/bits.h"
#include "types/damage.h"
#include "types/decimal.h"

#define BLOCK_WORDS 512
#define WORD_BITS 64
#define ROW_BYTES (ZM_LANES * (int) sizeof(uint64)) /* a word of each lane */

/* Narrower words leave too little to gain from setting strays apart. */
#define MIN_WIDTH_FOR_STRAYS 8
#define PIVOT_SAMPLES 7

/* On-disk format: what comes before a block's steps.  It is not aligned. */
typedef struct pg_attribute_packed() Header
{
	int64 base;
	uint8 width;
	uint8 zeros; /* a step is this power of ten */
	uint16 nstrays;
}
Header;

/* On-disk format: these follow the steps. */
typedef struct pg_attribute_packed() Stray
{
	uint16 position;
	int64 word;
}
Stray;

typedef struct ZmBitsBlock
{
	const Header *header;
	const char *steps;
	const Stray *strays;
} ZmBitsBlock;

static int
bits_for(uint64 number)
{
	return number == 0 ? 0 : pg_leftmost_one_pos64(number) + 1;
}

static uint64
spread_of(ZmWordBounds bounds)
{
	return (uint64) bounds.greatest - (uint64) bounds.least;
}

static int
step_bytes(int count, int width)
{
	return ((count + ZM_LANES - 1) / ZM_LANES * width + WORD_BITS - 1) /
		   WORD_BITS * ROW_BYTES;
}

/* The median of a few words, which is seldom a stray. */
static int64
choose_pivot(const int64 *words, int count)
{
	int64 sorted[PIVOT_SAMPLES];

	for (int i = 0; i < PIVOT_SAMPLES; i++)
	{
		int64 word = words[(2 * i + 1) * count / (2 * PIVOT_SAMPLES)];
		int at = i;

		for (; at > 0 && sorted[at - 1] > word; at--)
			sorted[at] = sorted[at - 1];
		sorted[at] = word;
	}
	return sorted[PIVOT_SAMPLES / 2];
}

/* Sets the mask to the words that are not worth storing whole, and returns their bounds. */
static ZmWordBounds
choose_usual(const int64 *words, int count, bool *usual)
{
	ZmWordBounds all = zm_words_bounds(words, NULL, count);
	int width = bits_for(spread_of(all));
	int64 pivot = choose_pivot(words, count);
	uint8 distances[BLOCK_WORDS]; /* from the pivot, in bits */
	int at_distance[WORD_BITS + 1] = {0};
	int least_cost = count * width;
	int limit = WORD_BITS;

	memset(usual, true, count);
	if (width < MIN_WIDTH_FOR_STRAYS)
		return all;
	for (int i = 0; i < count; i++)
	{
		distances[i] = (uint8) bits_for(spread_of(
			(ZmWordBounds){Min(words[i], pivot), Max(words[i], pivot)}));
		at_distance[distances[i]]++;
	}

	/* Words within so many bits on either side of the pivot need one bit more. */
	for (int bits = WORD_BITS - 1, nstrays = 0; bits >= 0; bits--)
	{
		int cost;

		nstrays += at_distance[bits + 1];
		cost =
			count * (bits + 1) + nstrays * (int) sizeof(Stray) * BITS_PER_BYTE;
		if (cost < least_cost)
		{
			least_cost = cost;
			limit = bits;
		}
	}
	for (int i = 0; i < count; i++)
		usual[i] = distances[i] <= limit;
	return zm_words_bounds(words, usual, count);
}

/* Divides the numbers by a constant if they all are its multiples. */
static pg_attribute_always_inline bool
divide_all(uint64 *numbers, int count, uint64 divisor)
{
	for (int i = 0; i < count; i++)
	{
		if (numbers[i] % divisor != 0)
			return false;
	}
	for (int i = 0; i < count; i++)
		numbers[i] /= divisor;
	return true;
}

ZM_VECTORIZED static void
pack(uint64 *restrict packed, const uint64 *restrict steps, int count,
	 int width)
{
	for (Size first = 0, bit = 0; first < (Size) count;
		 first += ZM_LANES, bit += width)
	{
		uint64 *row = packed + bit / WORD_BITS * ZM_LANES;
		uint64 shift = bit % WORD_BITS;

		for (int lane = 0; lane < ZM_LANES; lane++)
			row[lane] |= steps[first + lane] << shift;
		for (int lane = 0; lane < ZM_LANES; lane++)
			row[ZM_LANES + lane] =
				steps[first + lane] >> 1 >> (WORD_BITS - 1 - shift);
	}
}

static void
write_block(StringInfo out, const int64 *words, int count)
{
	bool usual[BLOCK_WORDS];
	ZmWordBounds bounds = choose_usual(words, count, usual);
	uint64 steps[BLOCK_WORDS] = {0};
	uint64 packed[BLOCK_WORDS + ZM_LANES] = {0};
	Header header = {bounds.least,
					 .nstrays = (uint16) (count - zm_mask_count(usual, count))};

	for (int i = 0; i < count; i++)
		steps[i] = usual[i] ? (uint64) words[i] - (uint64) bounds.least : 0;
	while (header.zeros < 6 && spread_of(bounds) > 0 &&
		   divide_all(steps, count, 1000))
		header.zeros += 3;
	header.width =
		(uint8) bits_for(spread_of(bounds) / zm_powers_of_ten[header.zeros]);
	pack(packed, steps, count, header.width);

	appendBinaryStringInfo(out, (const char *) &header, sizeof(header));
	appendBinaryStringInfo(out, (const char *) packed,
						   step_bytes(count, header.width));
	for (int i = 0; header.nstrays > 0 && i < count; i++)
	{
		if (!usual[i])
			appendBinaryStringInfo(
				out, (const char *) &(Stray){(uint16) i, words[i]},
				sizeof(Stray));
	}
}

/* Appends so many words. */
void
zm_bits_write(StringInfo out, const int64 *words, int count)
{
	for (int first = 0; first < count; first += BLOCK_WORDS)
		write_block(out, words + first, Min(count - first, BLOCK_WORDS));
}

/* Moves past so many words and returns them, or reports damage.  128 more bytes must be readable. */
ZmBits
zm_bits_parse(ZmBytesLeft *in, int count)
{
	ZmBits bits = {count,
				   palloc(sizeof(ZmBitsBlock) * (count / BLOCK_WORDS + 1))};

	for (int first = 0; first < count; first += BLOCK_WORDS)
	{
		ZmBitsBlock *block = &bits.blocks[first / BLOCK_WORDS];
		const Header *header =
			(const Header *) zm_bytes_take(in, sizeof(Header));

		if (header->width > WORD_BITS || header->zeros > ZM_MAX_SCALE)
			zm_summary_damaged("A stripe has a width that is out of range.");
		block->header = header;
		block->steps = zm_bytes_take(
			in, step_bytes(Min(count - first, BLOCK_WORDS), header->width));
		block->strays =
			(const Stray *) zm_bytes_take(in, sizeof(Stray) * header->nstrays);
	}
	return bits;
}

static pg_attribute_always_inline void
unpack_steps(int64 *restrict words, const char *restrict steps, Header header,
			 uint64 step, int first, int count)
{
	uint64 mask = PG_UINT64_MAX >> (WORD_BITS - header.width);
	uint32 bit = first / ZM_LANES * header.width;

	for (const int64 *end = words + count; words < end;
		 words += ZM_LANES, bit += header.width)
	{
		const char *row = steps + bit / WORD_BITS * ROW_BYTES;
		uint64 shift = bit % WORD_BITS;

		/* Unrolled, this would be vectorized across rows, which is far slower. */
#pragma GCC unroll 1
		for (int lane = 0; lane < ZM_LANES; lane++)
		{
			uint64 low;
			uint64 high;

			memcpy(&low, row + sizeof(uint64) * lane, sizeof(low));
			memcpy(&high, row + ROW_BYTES + sizeof(uint64) * lane,
				   sizeof(high));
			words[lane] = (int64) ((uint64) header.base +
								   ((low >> shift |
									 high << 1 << (WORD_BITS - 1 - shift)) &
									mask) *
									   step);
		}
	}
}

/* Also widens the bounds to whatever the words could be. */
ZM_VECTORIZED static void
unpack_block(const ZmBitsBlock *block, int first, int count, int64 *words,
			 ZmWordBounds *bounds)
{
	Header header = *block->header;
	int128 greatest = header.base + (((int128) 1 << header.width) - 1) *
										zm_powers_of_ten[header.zeros];

	/* Only damaged steps could wrap around. */
	bounds->least = Min(bounds->least,
						greatest > PG_INT64_MAX ? PG_INT64_MIN : header.base);
	bounds->greatest =
		Max(bounds->greatest, (int64) Min(greatest, PG_INT64_MAX));

	if (header.width == 0)
		zm_words_fill(words, header.base, count);
	else if (header.zeros == 0)
		unpack_steps(words, block->steps, header, 1, first, count);
	else
		unpack_steps(words, block->steps, header,
					 zm_powers_of_ten[header.zeros], first, count);

	for (int i = 0; i < header.nstrays; i++)
	{
		int position = block->strays[i].position - first;

		if (position < 0 || position >= count)
			continue;
		words[position] = block->strays[i].word;
		bounds->least = Min(bounds->least, words[position]);
		bounds->greatest = Max(bounds->greatest, words[position]);
	}
}

/* Unpacks "count" words from the first'th on, which is a multiple of ZM_LANES.  Returns loose bounds. */
ZmWordBounds
zm_bits_unpack(const ZmBits *bits, int first, int count, int64 *words)
{
	ZmWordBounds bounds = {PG_INT64_MAX, PG_INT64_MIN};

	Assert(first % ZM_LANES == 0 && first + count <= bits->count);
	for (int done = 0, these; done < count; done += these)
	{
		int position = (first + done) % BLOCK_WORDS;

		these = Min(count - done, BLOCK_WORDS - position);
		unpack_block(&bits->blocks[(first + done) / BLOCK_WORDS], position,
					 these, words + done, &bounds);
	}
	return bounds;
}
