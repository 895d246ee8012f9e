/*
 * tagged_pairs.c
 *	  Decides which of an entry's tagged pairs this server can use.
 *
 * It can use a pair of its own collation version, and one of another version
 * that sorts alike all the characters in the entry's values and in the pair.
 */
#include "postgres.h"

#include "kinds/collated/tagged_pairs.h"

/*
 * Returns the character classes of the pair's two bounds.  A bound can outlive
 * its row, so the entry's classes need not include these.
 */
uint32
zm_tagged_classes(const ZmColumn *column, const ZmTaggedPair *tagged)
{
	uint32 classes = 0;

	for (ZmSide side = ZM_LOWER; side <= ZM_UPPER; side++)
	{
		ZmBound bound = zm_pair_get(column, tagged->pair, side);
		ZmCharacters characters;

		zm_characters_of(bound.data, bound.len, &characters);
		classes |= characters.classes;
	}
	return classes;
}

/* Does the other version sort strings of these classes as we do? */
bool
zm_version_sorts_alike(const ZmVersions *versions, ZmVersionId other,
					   uint32 classes)
{
	for (int i = 0; i < versions->nothers; i++)
	{
		if (versions->others[i].id == other)
			return zm_sets_cover(versions->others[i].sets, classes);
	}
	return false;
}

/* Is this a version that the index has registered, other than ours? */
bool
zm_version_is_other(const ZmVersions *versions, ZmVersionId version)
{
	for (int i = 0; i < versions->nothers; i++)
	{
		if (versions->others[i].id == version)
			return true;
	}
	return false;
}

/*
 * Could the running comparator contradict itself on the entry's values?  Then
 * it keeps no pair, which another version might keep after those rows are gone.
 */
bool
zm_pairs_are_erratic(const char *summary, const ZmVersions *versions)
{
	return !versions->collation->transitive ||
		   (((const ZmPairsHeader *) summary)->classes &
			versions->collation->intransitive_classes) != 0;
}

/*
 * Returns a pair that is valid under the running version, by preference its
 * own, or NULL if there is none.
 */
const ZmTaggedPair *
zm_tagged_usable(const ZmField *field, const char *summary,
				 const ZmVersions *versions)
{
	uint32 classes = ((const ZmPairsHeader *) summary)->classes;
	uint32 erratic = versions->collation->intransitive_classes;
	const ZmTaggedPair *tagged = NULL;

	if (zm_pairs_are_erratic(summary, versions))
		return NULL;

	if (versions->running != ZM_NO_VERSION)
		tagged = zm_tagged_find(field, summary, versions->running);
	for (int i = 0; tagged == NULL && i < zm_npairs(field); i++)
	{
		const ZmTaggedPair *other = zm_tagged_at(field, summary, i);

		if (other->version != ZM_NO_VERSION &&
			zm_version_sorts_alike(versions, other->version,
								   classes |
									   zm_tagged_classes(field->column, other)))
			tagged = other;
	}

	if (tagged != NULL && erratic != 0 &&
		(zm_tagged_classes(field->column, tagged) & erratic) != 0)
		return NULL;
	return tagged;
}

/*
 * Says whether the summary has a usable pair, and if so whether it is our own.
 */
ZmBoundsStatus
zm_collated_status(const ZmField *field, const char *summary,
				   const ZmVersions *versions)
{
	const ZmTaggedPair *tagged;

	if (!((const ZmPairsHeader *) summary)->has_values)
		return ZM_BOUNDS_UNNEEDED;
	tagged = zm_tagged_usable(field, summary, versions);
	if (tagged == NULL)
		return ZM_BOUNDS_UNUSABLE;
	return tagged->version == versions->running ? ZM_BOUNDS_CURRENT
												: ZM_BOUNDS_REUSED;
}
