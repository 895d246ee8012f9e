/*
 * characters.h
 *	  Facts about a string that no collation version changes.
 */
#ifndef ZM_CHARACTERS_H
#define ZM_CHARACTERS_H

/*
 * Character classes.  The bits, and the code points of each, are on-disk
 * format.  Outside UTF8 only ASCII and OTHER occur.
 */
#define ZM_CLASS_ASCII 0x0001U
#define ZM_CLASS_LATIN1 0x0002U
#define ZM_CLASS_LATIN_EUROPEAN 0x0004U
#define ZM_CLASS_LATIN_EXTENDED 0x0008U
#define ZM_CLASS_COMBINING 0x0010U
#define ZM_CLASS_PUNCTUATION 0x0020U
#define ZM_CLASS_QUOTES 0x0040U
#define ZM_CLASS_GREEK 0x0080U
#define ZM_CLASS_CYRILLIC 0x0100U
#define ZM_CLASS_HEBREW 0x0200U
#define ZM_CLASS_ARABIC 0x0400U
#define ZM_CLASS_DEVANAGARI 0x0800U
#define ZM_CLASS_THAI 0x1000U
#define ZM_CLASS_KANA 0x2000U
#define ZM_CLASS_HANGUL 0x4000U
#define ZM_CLASS_OTHER 0x8000U

/*
 * ICU sorts U+FFFF last, so it ends cut upper bounds.  Every digest covers it,
 * and it alone is in no class: a string that is not empty can have no classes.
 */
#define ZM_LAST_CHARACTER 0xFFFF

/*
 * In UTF8, min and max are code points.  In other encodings they are a
 * character's bytes read as a big-endian number.
 */
typedef struct ZmCharacters
{
	uint32 min;
	uint32 max;
	uint32 classes; /* the ZM_CLASS_ bits of all its characters */
} ZmCharacters;

/* The code points from first to last, inclusive, are all in one class. */
typedef struct ZmClassRange
{
	uint32 first;
	uint32 last;
	uint32 class_bit;
} ZmClassRange;

/* In ascending order.  A code point in none of them is ZM_CLASS_OTHER. */
extern const ZmClassRange zm_class_ranges[];
extern const int zm_class_range_count;

/*
 * Describes a string in the database encoding in *out, and returns true.  For the
 * empty string, zeroes *out and returns false.  Safe under a buffer lock.
 */
extern bool zm_characters_of(const char *s, int len, ZmCharacters *out);

/* Does the same for a string in any server encoding. */
extern bool zm_characters_in(int encoding, const char *s, int len,
							 ZmCharacters *out);

#endif /* ZM_CHARACTERS_H */
