/*
 * characters.c
 *	  Finds a string's least and greatest character, and its characters' classes.
 *
 * An upgrade can make collated bounds unusable, but it changes neither of these
 * facts.  The range of characters still rules out a search for an equal string,
 * and the classes tell whether the upgrade affected the string at all.
 *
 * For example, "cafe" with an acute accent on the e has the least character
 * U+0061, the greatest U+00E9, and the classes ASCII and LATIN1.
 *
 * Every inserted string comes through here, so ASCII has a fast path.
 */
#include "postgres.h"

#include "mb/pg_wchar.h"
#include "miscadmin.h"

#include "collation/characters.h"

/* A loop of fixed length over this many bytes compiles to vector code. */
#define BLOCK_BYTES 16

#define BYTES_BETWEEN_INTERRUPTS (1024 * 1024)

/*
 * One character that moves, or is newly assigned, spoils every digest that
 * holds it.  So the classes keep to what everyday text needs, and leave out
 * historic letters, rare symbols and the gaps in each block.  U+018D and U+0675
 * to U+0678 keep weights that Azerbaijani and the Arabic-script languages give
 * to no letter, which would leave those locales without a digest.
 */
const ZmClassRange zm_class_ranges[] = {
	{0x0000, 0x007F, ZM_CLASS_ASCII},
	{0x0080, 0x00FF, ZM_CLASS_LATIN1},
	{0x0100, 0x017F, ZM_CLASS_LATIN_EUROPEAN},
	{0x0180, 0x018C, ZM_CLASS_LATIN_EXTENDED},
	{0x018E, 0x0217, ZM_CLASS_LATIN_EXTENDED},
	{0x0218, 0x021B, ZM_CLASS_LATIN_EUROPEAN}, /* Romanian */
	{0x021C, 0x024F, ZM_CLASS_LATIN_EXTENDED},
	{0x0259, 0x0259, ZM_CLASS_LATIN_EXTENDED}, /* Azerbaijani schwa */
	{0x02BB, 0x02BC, ZM_CLASS_PUNCTUATION}, /* apostrophes that are letters */
	{0x0300, 0x0333, ZM_CLASS_COMBINING},
	{0x0384, 0x038A, ZM_CLASS_GREEK},
	{0x038C, 0x038C, ZM_CLASS_GREEK},
	{0x038E, 0x03A1, ZM_CLASS_GREEK},
	{0x03A3, 0x03CE, ZM_CLASS_GREEK},
	{0x0400, 0x045F, ZM_CLASS_CYRILLIC},
	{0x0490, 0x04FF, ZM_CLASS_CYRILLIC},
	{0x05B0, 0x05C3, ZM_CLASS_HEBREW},
	{0x05D0, 0x05EA, ZM_CLASS_HEBREW},
	{0x05F0, 0x05F2, ZM_CLASS_HEBREW},
	{0x05F3, 0x05F4, ZM_CLASS_QUOTES}, /* geresh and gershayim */
	{0x060C, 0x060C, ZM_CLASS_ARABIC},
	{0x061B, 0x061B, ZM_CLASS_ARABIC},
	{0x061F, 0x061F, ZM_CLASS_ARABIC},
	{0x0621, 0x063A, ZM_CLASS_ARABIC},
	{0x0640, 0x0655, ZM_CLASS_ARABIC},
	{0x0660, 0x0674, ZM_CLASS_ARABIC},
	{0x0679, 0x06D5, ZM_CLASS_ARABIC},
	{0x06F0, 0x06F9, ZM_CLASS_ARABIC},
	{0x0901, 0x0939, ZM_CLASS_DEVANAGARI},
	{0x093C, 0x094D, ZM_CLASS_DEVANAGARI},
	{0x0950, 0x0950, ZM_CLASS_DEVANAGARI},
	{0x0958, 0x0970, ZM_CLASS_DEVANAGARI},
	{0x0E01, 0x0E3A, ZM_CLASS_THAI},
	{0x0E3F, 0x0E5B, ZM_CLASS_THAI},
	{0x1E00, 0x1EF9, ZM_CLASS_LATIN_EXTENDED},
	{0x2000, 0x2015, ZM_CLASS_PUNCTUATION}, /* spaces, joiners and dashes */
	{0x2018, 0x201F, ZM_CLASS_QUOTES},
	{0x2020, 0x2022, ZM_CLASS_PUNCTUATION},
	{0x2026, 0x2026, ZM_CLASS_PUNCTUATION},
	{0x2028, 0x2030, ZM_CLASS_PUNCTUATION},
	{0x2039, 0x203A, ZM_CLASS_PUNCTUATION},
	{0x20AC, 0x20AC, ZM_CLASS_PUNCTUATION}, /* euro */
	{0x2116, 0x2116, ZM_CLASS_PUNCTUATION}, /* numero */
	{0x2122, 0x2122, ZM_CLASS_PUNCTUATION}, /* trade mark */
	{0x2212, 0x2212, ZM_CLASS_PUNCTUATION}, /* minus */
	{0x3000, 0x3002, ZM_CLASS_KANA},
	{0x300C, 0x300F, ZM_CLASS_KANA},
	{0x3041, 0x3096, ZM_CLASS_KANA},
	{0x3099, 0x309E, ZM_CLASS_KANA},
	{0x30A1, 0x30FE, ZM_CLASS_KANA},
	{0xAC00, 0xD7A3, ZM_CLASS_HANGUL},
	{ZM_LAST_CHARACTER, ZM_LAST_CHARACTER, 0},
};

const int zm_class_range_count = lengthof(zm_class_ranges);

/*
 * The class of a code point.  *hint is the range last found, which is tried first
 * because the next character is usually in it too.
 */
static inline uint32
class_of(uint32 c, const ZmClassRange **hint)
{
	int low = 0;
	int high = zm_class_range_count;

	if (c >= (*hint)->first && c <= (*hint)->last)
		return (*hint)->class_bit;

	while (low < high)
	{
		int middle = (low + high) / 2;
		const ZmClassRange *range = &zm_class_ranges[middle];

		if (c < range->first)
			high = middle;
		else if (c > range->last)
			low = middle + 1;
		else
		{
			*hint = range;
			return range->class_bit;
		}
	}
	return ZM_CLASS_OTHER;
}

static inline void
note(ZmCharacters *seen, uint32 c, uint32 class_bit)
{
	seen->min = Min(seen->min, c);
	seen->max = Max(seen->max, c);
	seen->classes |= class_bit;
}

/* Take whole blocks while they are ASCII, and return where that ended. */
static inline const uint8 *
note_ascii_blocks(ZmCharacters *seen, const uint8 *p, const uint8 *stop)
{
	for (; stop - p >= BLOCK_BYTES; p += BLOCK_BYTES)
	{
		uint8 low = PG_UINT8_MAX;
		uint8 high = 0;

		for (int i = 0; i < BLOCK_BYTES; i++)
		{
			low = Min(low, p[i]);
			high = Max(high, p[i]);
		}
		if (IS_HIGHBIT_SET(high))
			break;
		note(seen, low, ZM_CLASS_ASCII);
		note(seen, high, ZM_CLASS_ASCII);
	}
	return p;
}

/*
 * Take one character that is not ASCII, and return its length.  One that the
 * end of the string cuts short is corrupt, and counts as the bytes it has.
 */
static inline int
note_wide(ZmCharacters *seen, int encoding, const uint8 *p, const uint8 *end,
		  const ZmClassRange **hint)
{
	int len = pg_encoding_mblen(encoding, (const char *) p);
	uint32 c = 0;

	if (encoding == PG_UTF8 && len > 1 && len <= end - p)
	{
		c = utf8_to_unicode(p);
		note(seen, c, class_of(c, hint));
		return len;
	}

	len = (int) Min(len, end - p);
	for (int i = 0; i < len; i++)
		c = (c << BITS_PER_BYTE) | p[i];
	note(seen, c, ZM_CLASS_OTHER);
	return len;
}

bool
zm_characters_in(int encoding, const char *s, int len, ZmCharacters *out)
{
	const uint8 *p = (const uint8 *) s;
	const uint8 *end = p + len;
	const ZmClassRange *hint = zm_class_ranges;
	ZmCharacters seen = {.min = len > 0 ? PG_UINT32_MAX : 0};

	Assert(len >= 0 && PG_VALID_BE_ENCODING(encoding));
	while (p < end)
	{
		const uint8 *stop = p + Min(end - p, BYTES_BETWEEN_INTERRUPTS);

		p = note_ascii_blocks(&seen, p, stop);
		while (p < stop)
		{
			if (IS_HIGHBIT_SET(*p))
				p += note_wide(&seen, encoding, p, end, &hint);
			else
				note(&seen, *p++, ZM_CLASS_ASCII);
		}

		/* This does nothing while a buffer lock is held. */
		if (p < end)
			CHECK_FOR_INTERRUPTS();
	}

	Assert(seen.min <= seen.max);
	*out = seen;
	return len > 0;
}

bool
zm_characters_of(const char *s, int len, ZmCharacters *out)
{
	return zm_characters_in(GetDatabaseEncoding(), s, len, out);
}
