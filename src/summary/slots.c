/*
 * slots.c
 *	  Which of an entry's slots a server that runs some collation version can use.
 */
#include "postgres.h"

#include "summary/slots.h"

/* A bound can outlive its row, so the entry's classes need not include these. */
uint32
zm_slot_classes(const ZmColumn *column, const ZmSlot *slot)
{
	uint32 classes = 0;

	for (ZmSide side = ZM_LOWER; side <= ZM_UPPER; side++)
	{
		ZmBound bound = zm_pair_get(column, slot->pair, side);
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
 * it keeps no slot, which another version might keep after those rows are gone.
 */
bool
zm_slots_are_erratic(const char *state, const ZmVersions *versions)
{
	return !versions->collation->transitive ||
		   (((const ZmSlotsHeader *) state)->classes &
			versions->collation->intransitive_classes) != 0;
}

/* A slot that is valid under the running version, by preference its own. */
const ZmSlot *
zm_slot_usable(const ZmField *field, const char *state,
			   const ZmVersions *versions)
{
	uint32 classes = ((const ZmSlotsHeader *) state)->classes;
	uint32 erratic = versions->collation->intransitive_classes;
	const ZmSlot *slot = NULL;

	if (zm_slots_are_erratic(state, versions))
		return NULL;

	if (versions->running != ZM_NO_VERSION)
		slot = zm_slot_find(field, state, versions->running);
	for (int i = 0; slot == NULL && i < zm_nslots(field); i++)
	{
		const ZmSlot *other = zm_slot_at(field, state, i);

		if (other->version != ZM_NO_VERSION &&
			zm_version_sorts_alike(versions, other->version,
								   classes |
									   zm_slot_classes(field->column, other)))
			slot = other;
	}

	if (slot != NULL && erratic != 0 &&
		(zm_slot_classes(field->column, slot) & erratic) != 0)
		return NULL;
	return slot;
}

ZmBoundsStatus
zm_collated_status(const ZmField *field, const char *state,
				   const ZmVersions *versions)
{
	const ZmSlot *slot;

	if (!((const ZmSlotsHeader *) state)->has_values)
		return ZM_BOUNDS_UNNEEDED;
	slot = zm_slot_usable(field, state, versions);
	if (slot == NULL)
		return ZM_BOUNDS_UNUSABLE;
	return slot->version == versions->running ? ZM_BOUNDS_CURRENT
											  : ZM_BOUNDS_REUSED;
}
