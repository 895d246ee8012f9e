/*
 * digest_sets.c
 *	  Decides for which strings two collation versions are known to sort alike.
 *
 * An upgrade of ICU nearly always moves some character, so one digest of a whole
 * collation would never match.  We keep one for each of twenty sets of
 * characters instead.  Each set is a union of the classes of characters.h.
 *
 * For example, ICU 73 moved the curly quotes.  Between 72 and 73,
 * zm_digests_agree() then gives a mask with "european" and without
 * "european_wide".  zm_sets_cover() accepts the classes of a French word under
 * that mask, so its bounds can be reused, but not once it has a curly quote.
 */
#include "postgres.h"

#include "port/pg_bitutils.h"

#include "collation/characters.h"
#include "collation/digest_sets.h"

StaticAssertDecl(sizeof(ZmDigests) ==
					 2 * sizeof(uint32) + ZM_DIGEST_SETS * ZM_DIGEST_BYTES,
				 "ZmDigests must have no padding");
StaticAssertDecl(ZM_DIGEST_SETS < 32, "a mask of sets must fit in 32 bits");

#define ALL_SETS ((1U << ZM_DIGEST_SETS) - 1)

/* What text in any script borrows: digits, names, dashes, guillemets. */
#define COMMON (ZM_CLASS_ASCII | ZM_CLASS_LATIN1 | ZM_CLASS_PUNCTUATION)
#define EUROPEAN (COMMON | ZM_CLASS_LATIN_EUROPEAN)
#define LATIN (EUROPEAN | ZM_CLASS_LATIN_EXTENDED | ZM_CLASS_COMBINING)

/*
 * Agreement on two sets says nothing of strings that mix them, so each set is a
 * whole repertoire.  A script has a narrow set, likely to survive an upgrade,
 * and a wide one, likely to hold a whole zone.  Curly quotes are only in the
 * wide ones, since ICU 73 moved them.
 *
 * Positions are on-disk format.
 */
const ZmDigestSet zm_digest_sets[ZM_DIGEST_SETS] = {
	{"ascii", ZM_CLASS_ASCII},
	{"latin1", ZM_CLASS_ASCII | ZM_CLASS_LATIN1},
	{"european", EUROPEAN},
	{"european_wide", EUROPEAN | ZM_CLASS_QUOTES},
	{"latin", LATIN},
	{"latin_wide", LATIN | ZM_CLASS_QUOTES},
	{"greek", COMMON | ZM_CLASS_GREEK},
	{"greek_wide", EUROPEAN | ZM_CLASS_QUOTES | ZM_CLASS_GREEK},
	{"cyrillic", COMMON | ZM_CLASS_CYRILLIC},
	{"cyrillic_wide", EUROPEAN | ZM_CLASS_QUOTES | ZM_CLASS_CYRILLIC},
	{"latin_greek_cyrillic",
	 LATIN | ZM_CLASS_QUOTES | ZM_CLASS_GREEK | ZM_CLASS_CYRILLIC},
	{"hebrew", ZM_CLASS_ASCII | ZM_CLASS_HEBREW},
	{"hebrew_wide", COMMON | ZM_CLASS_QUOTES | ZM_CLASS_HEBREW},
	{"arabic", ZM_CLASS_ASCII | ZM_CLASS_ARABIC},
	{"arabic_wide", COMMON | ZM_CLASS_QUOTES | ZM_CLASS_ARABIC},
	{"thai", ZM_CLASS_ASCII | ZM_CLASS_THAI},
	{"thai_wide", COMMON | ZM_CLASS_QUOTES | ZM_CLASS_THAI},
	{"devanagari", COMMON | ZM_CLASS_DEVANAGARI},
	{"kana", ZM_CLASS_ASCII | ZM_CLASS_KANA},
	{"hangul", COMMON | ZM_CLASS_HANGUL},
};

uint32
zm_digests_agree(const ZmDigests *a, const ZmDigests *b)
{
	uint32 agreed = 0;

	/* Another format numbers other sets, even if both sides share it. */
	if (a->format != ZM_DIGEST_FORMAT || b->format != ZM_DIGEST_FORMAT)
		return 0;

	for (int set = 0; set < ZM_DIGEST_SETS; set++)
	{
		if (memcmp(a->digest[set], b->digest[set], ZM_DIGEST_BYTES) == 0)
			agreed |= 1U << set;
	}
	return agreed & a->sets & b->sets;
}

bool
zm_sets_cover(uint32 sets, uint32 classes)
{
	for (sets &= ALL_SETS; sets != 0; sets &= sets - 1)
	{
		if ((classes & ~zm_digest_sets[pg_rightmost_one_pos32(sets)].classes) ==
			0)
			return true;
	}
	return false;
}
