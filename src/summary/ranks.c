/*
 * ranks.c
 *	  Lets a reader bisect a page's collated bounds, as comparisons are dear.
 *
 * The sealer flags entries whose first slots are of its version, and ascend.  Any
 * change to an entry takes its flag away, so those that are left still ascend.
 */
#include "postgres.h"

#include "summary/slots.h"

static bool
is_ranked(const ZmField *field, const char *state)
{
	return ((const ZmSlotsHeader *) state)->ranked &&
		   zm_slot_at(field, state, 0)->version ==
			   field->column->versions->running;
}

void
zm_ranks_assign(const ZmField *field, char *entries, int stride, int count)
{
	const ZmVersions *versions = field->column->versions;
	const ZmSlot *last = NULL;

	for (int i = 0; i < count; i++)
	{
		char *state = entries + (Size) i * stride + field->offset;
		const ZmSlot *slot = zm_slot_at(field, state, 0);
		ZmSlotsHeader *header = (ZmSlotsHeader *) state;

		header->ranked =
			zm_collated_status(field, state, versions) == ZM_BOUNDS_CURRENT &&
			slot->version == versions->running &&
			(last == NULL ||
			 zm_pairs_ascend(field->column, last->pair, slot->pair));
		if (header->ranked)
			last = slot;
	}
}

/* Rules out the ranked entries that lie below the ranges, or above them. */
void
zm_ranks_judge(const ZmStates *states, const ZmTest *test, ZmVerdict *verdicts)
{
	int ranked[ZM_MAX_FANOUT];
	int ends[2];
	int count = 0;

	for (int i = 0; i < states->count; i++)
	{
		if (verdicts[i] == ZM_SOME &&
			is_ranked(states->field, zm_state_at(states, i)))
			ranked[count++] = i;
	}

	for (ZmSide side = ZM_LOWER; side <= ZM_UPPER; side++)
	{
		int low = side == ZM_LOWER ? 0 : ends[ZM_LOWER];
		int high = count;

		while (low < high)
		{
			int middle = low + (high - low) / 2;
			const ZmSlot *slot = zm_slot_at(
				states->field, zm_state_at(states, ranked[middle]), 0);

			if (zm_pair_lies_beyond(slot->pair, test, side) ==
				(side == ZM_LOWER))
				low = middle + 1;
			else
				high = middle;
		}
		ends[side] = low;
	}

	for (int i = 0; i < count; i++)
	{
		if (i < ends[ZM_LOWER] || i >= ends[ZM_UPPER])
			verdicts[ranked[i]] = ZM_NONE;
	}
}

/* The first ranked entry that does not ascend from the one before, or -1. */
int
zm_ranks_check(const ZmStates *states)
{
	const ZmField *field = states->field;
	const ZmSlot *last = NULL;

	for (int i = 0; i < states->count; i++)
	{
		const char *state = zm_state_at(states, i);
		const ZmSlot *slot = zm_slot_at(field, state, 0);

		if (!is_ranked(field, state))
			continue;
		if (last != NULL &&
			!zm_pairs_ascend(field->column, last->pair, slot->pair))
			return i;
		last = slot;
	}
	return -1;
}
