/*
 * slots.h
 *	  The state of collated bounds: pairs, each tagged with a collation version.
 *
 * The field's parameters are bound_bytes and the number of slots.
 */
#ifndef ZM_SLOTS_H
#define ZM_SLOTS_H

#include "summary/pair.h"

/* On-disk format: a header, then the slots, each padded to four bytes. */
typedef struct ZmSlotsHeader
{
	uint8 has_values;
	uint8 ranked;
	uint16 classes; /* of the characters of whole values */
} ZmSlotsHeader;

typedef struct ZmSlot
{
	ZmVersionId version;
	char pair[FLEXIBLE_ARRAY_MEMBER];
} ZmSlot;

static inline int
zm_nslots(const ZmField *field)
{
	return field->params[1];
}

static inline int
zm_slot_width(const ZmField *field)
{
	return (int) INTALIGN(sizeof(ZmSlot) +
						  zm_pair_width(field->column, field->params[0]));
}

static inline ZmSlot *
zm_slot_at(const ZmField *field, const char *state, int i)
{
	return (ZmSlot *) (state + sizeof(ZmSlotsHeader) +
					   (Size) i * zm_slot_width(field));
}

/* With ZM_NO_VERSION, finds a free slot. */
static inline ZmSlot *
zm_slot_find(const ZmField *field, const char *state, ZmVersionId version)
{
	for (int i = 0; i < zm_nslots(field); i++)
	{
		if (zm_slot_at(field, state, i)->version == version)
			return zm_slot_at(field, state, i);
	}
	return NULL;
}

/* slots.c */
extern uint32 zm_slot_classes(const ZmColumn *column, const ZmSlot *slot);
extern bool zm_version_sorts_alike(const ZmVersions *versions,
								   ZmVersionId other, uint32 classes);
extern bool zm_version_is_other(const ZmVersions *versions,
								ZmVersionId version);
extern bool zm_slots_are_erratic(const char *state, const ZmVersions *versions);
extern const ZmSlot *zm_slot_usable(const ZmField *field, const char *state,
									const ZmVersions *versions);

/* ranks.c */
extern void zm_ranks_assign(const ZmField *field, char *entries, int stride,
							int count);
extern int zm_ranks_check(const ZmStates *states);
extern void zm_ranks_judge(const ZmStates *states, const ZmTest *test,
						   ZmVerdict *verdicts);

#endif /* ZM_SLOTS_H */
