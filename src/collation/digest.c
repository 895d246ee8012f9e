/*
 * digest.c
 *	  The digested character sets, and each collation's digests of them.
 */
#include "postgres.h"

#include "mb/pg_wchar.h"
#include "nodes/pg_list.h"
#include "port/pg_bitutils.h"
#include "utils/memutils.h"

#include "collation/characters.h"
#include "collation/digest.h"
#include "collation/icu_digest.h"
#include "collation/locale_compat.h"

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

typedef struct CachedDigests
{
	const ZmCollation *collation;
	ZmDigests digests;
} CachedDigests;

static List *cached_digests = NIL;

#ifdef USE_ICU
static uint32
eligible_sets(const ZmCollation *collation)
{
	uint32 excluded = collation->intransitive_classes;
	uint32 sets = 0;

	if (GetDatabaseEncoding() != PG_UTF8)
		excluded |= ~ZM_CLASS_ASCII;
	for (int set = 0; set < ZM_DIGEST_SETS; set++)
	{
		if ((zm_digest_sets[set].classes & excluded) == 0)
			sets |= 1U << set;
	}
	return sets;
}
#endif

static void
compute_digests(const ZmCollation *collation, ZmDigests *digests)
{
	memset(digests, 0, sizeof(ZmDigests));
	digests->format = ZM_DIGEST_FORMAT;

#ifdef USE_ICU

	/*
	 * A digest describes weights.  A comparator that is not transitive departs
	 * from its weights, and so do the bounds written with it.
	 */
	if (collation->provider == COLLPROVIDER_ICU && collation->transitive)
		zm_icu_digest_sets(zm_locale_collator(collation->locale),
						   collation->deterministic, eligible_sets(collation),
						   digests);
#endif
}

const ZmDigests *
zm_collation_digests(const ZmCollation *collation)
{
	CachedDigests fresh = {.collation = collation};
	CachedDigests *kept;
	MemoryContext caller;
	ListCell *cell;

	foreach(cell, cached_digests)
	{
		kept = lfirst(cell);
		if (kept->collation == collation)
			return &kept->digests;
	}

	compute_digests(collation, &fresh.digests);

	caller = MemoryContextSwitchTo(TopMemoryContext);
	kept = palloc(sizeof(CachedDigests));
	*kept = fresh;
	cached_digests = lappend(cached_digests, kept);
	MemoryContextSwitchTo(caller);
	return &kept->digests;
}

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
