/*
 * digest.c
 *	  Chooses the sets that a running collation gets digests of, and caches them.
 *
 * Bounds written under one collation version can be reused under another only
 * with evidence that the two sort alike, and digests are that evidence.  Only
 * ICU shows enough of its data to make them; icu_digest.c does that work.  It is
 * slow, so a backend does it once for each collation, and only when asked.
 */
#include "postgres.h"

#include "mb/pg_wchar.h"
#include "nodes/pg_list.h"
#include "utils/memutils.h"

#include "collation/characters.h"
#include "collation/digest.h"
#include "collation/icu_digest.h"
#include "collation/locale_compat.h"

typedef struct CachedDigests
{
	const ZmCollation *collation;
	ZmDigests digests;
} CachedDigests;

static List *cached_digests = NIL;

#ifdef USE_ICU
/*
 * The mask of the sets that are worth digesting: those with no class that the
 * comparator orders inconsistently, or that this encoding cannot recognize.
 */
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
	{
		Assert(collation->identified);
		zm_icu_digest_sets(zm_locale_collator(collation->locale),
						   collation->deterministic, eligible_sets(collation),
						   digests);
	}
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
