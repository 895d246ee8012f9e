/*
 * collated_bounds.c
 *	  The kind that keeps pairs of bounds, each tagged with a collation version.
 *
 * A slot is valid under the version that it names, for every row of the entry.
 * Whoever cannot prove that a slot stays valid empties it.  An entry that has
 * values and no slot that we can use says nothing.
 */
#include "postgres.h"

#include "summary/slots.h"

#define DEFAULT_BOUND_BYTES 32
#define DEFAULT_SLOTS 2

static bool
collated_choose(const ZmColumn *column, const ZmChoice *choice, uint16 *params)
{
	const ZmColumnOptions *options = &choice->options;

	if (column == NULL || column->order != ZM_ORDER_COLLATED)
		return false;
	params[0] =
		options->bound_bytes > 0 ? options->bound_bytes : DEFAULT_BOUND_BYTES;
	params[1] = options->collation_versions > 0 ? options->collation_versions
												: DEFAULT_SLOTS;
	return true;
}

static int
collated_width(const ZmField *field)
{
	if (field->column->order != ZM_ORDER_COLLATED ||
		field->params[0] < ZM_MIN_BOUND_BYTES ||
		field->params[0] > ZM_MAX_BOUND_BYTES || zm_nslots(field) < 1 ||
		zm_nslots(field) > ZM_MAX_VERSION_SLOTS)
		return -1;
	return (int) sizeof(ZmSlotsHeader) +
		   zm_nslots(field) * zm_slot_width(field);
}

/* Borrowed bounds that serve us now may not after the write, so copy them. */
static void
adopt_borrowed(const ZmField *field, char *state)
{
	const ZmVersions *versions = field->column->versions;
	const ZmSlot *borrowed = zm_slot_usable(field, state, versions);
	ZmSlot *own;

	if (borrowed == NULL || borrowed->version == versions->running)
		return;
	own = unconstify(ZmSlot *, borrowed);
	for (int i = 0; i < zm_nslots(field); i++)
	{
		if (!zm_version_is_other(versions,
								 zm_slot_at(field, state, i)->version))
			own = zm_slot_at(field, state, i);
	}
	memmove(own, borrowed, zm_slot_width(field));
	own->version = versions->running;
}

static void
extend_slot(const ZmColumn *column, ZmSlot *slot, const ZmBound *extremes)
{
	bool empty = zm_pair_is_empty(slot->pair);

	for (ZmSide side = ZM_LOWER; side <= ZM_UPPER; side++)
	{
		ZmBound bound = extremes[side];
		ZmBoundSpace space;

		/* Cutting takes several comparisons, and most values are inside. */
		if (!empty && bound.len > column->bound_bytes)
		{
			ZmBound old = zm_pair_get(column, slot->pair, side);

			if (!zm_bound_extend(column, &old, &bound, side))
				continue;
		}
		bound = zm_bound_cap(column, bound, side, &space);
		zm_pair_extend(column, slot->pair, side, &bound);
	}
}

static void
find_extremes(const ZmColumn *column, const ZmValues *values, ZmBound *extremes)
{
	extremes[ZM_LOWER] = extremes[ZM_UPPER] =
		zm_bound_of_string(column->string, values->datums[0]);
	for (int i = 1; i < values->count; i++)
	{
		ZmBound value = zm_bound_of_string(column->string, values->datums[i]);

		/* A value that is above all the others cannot be the least. */
		if (!zm_bound_extend(column, &extremes[ZM_UPPER], &value, ZM_UPPER) ||
			(extremes[ZM_UPPER].flags & ZM_BOUND_TIED))
			zm_bound_extend(column, &extremes[ZM_LOWER], &value, ZM_LOWER);
	}
}

static void
collated_add(const ZmField *field, char *state, const ZmValues *values)
{
	const ZmColumn *column = field->column;
	const ZmVersions *versions = column->versions;
	ZmSlotsHeader *header = (ZmSlotsHeader *) state;
	uint32 classes = values->characters.classes;
	ZmBound extremes[2];

	if (values->count == 0)
		return;

	/* A slot must cover every row, so only the first value can start one. */
	if (!header->has_values)
		zm_slot_at(field, state, 0)->version = versions->running;
	else if (versions->running != ZM_NO_VERSION)
		adopt_borrowed(field, state);
	header->has_values = true;
	header->ranked = false;
	header->classes |= classes;

	find_extremes(column, values, extremes);
	for (int i = 0; i < zm_nslots(field); i++)
	{
		ZmSlot *slot = zm_slot_at(field, state, i);

		if (slot->version == ZM_NO_VERSION)
			continue;
		if (slot->version == versions->running
				? !zm_slots_are_erratic(state, versions)
				: zm_version_sorts_alike(versions, slot->version,
										 classes |
											 zm_slot_classes(column, slot)))
			extend_slot(column, slot, extremes);
		else
			memset(slot, 0, zm_slot_width(field));
	}
}

/*
 * Merges the children's slots of another version, if they all have one.  If our
 * comparator cannot stand in for that version's, the parent's old slot can.
 */
static bool
merge_other(const ZmField *field, const ZmStates *children, const char *old,
			ZmSlot *merged)
{
	const ZmColumn *column = field->column;
	const ZmSlot *kept = old ? zm_slot_find(field, old, merged->version) : NULL;
	uint32 classes = 0;

	for (int i = 0; i < children->count; i++)
	{
		const char *child = zm_state_at(children, i);
		const ZmSlot *slot = zm_slot_find(field, child, merged->version);

		if (!((const ZmSlotsHeader *) child)->has_values)
			continue;
		if (slot == NULL)
			return false;
		classes |= zm_slot_classes(column, slot);
		zm_pair_merge(column, merged->pair, slot->pair, 0);
	}

	if (zm_version_sorts_alike(column->versions, merged->version, classes))
		return true;
	if (kept != NULL)
		memcpy(merged, kept, zm_slot_width(field));
	return kept != NULL;
}

static bool
merge_running(const ZmField *field, const ZmStates *children, ZmSlot *merged)
{
	for (int i = 0; i < children->count; i++)
	{
		const char *child = zm_state_at(children, i);
		const ZmSlot *slot;

		if (!((const ZmSlotsHeader *) child)->has_values)
			continue;
		slot = zm_slot_usable(field, child, field->column->versions);
		if (slot == NULL)
			return false;
		zm_pair_merge(field->column, merged->pair, slot->pair,
					  slot->version == merged->version ? 0 : ZM_BOUND_LOOSE);
	}
	return true;
}

static void
collated_merge(const ZmField *field, char *state, const ZmStates *children,
			   const char *old)
{
	const ZmVersions *versions = field->column->versions;
	ZmSlotsHeader *header = (ZmSlotsHeader *) state;
	int used = 0;

	for (int i = 0; i < children->count; i++)
	{
		const ZmSlotsHeader *child =
			(const ZmSlotsHeader *) zm_state_at(children, i);

		header->has_values |= child->has_values;
		header->classes |= child->classes;
	}
	if (!header->has_values)
		return;

	/* Ours first, then the others from the newest. */
	for (int i = versions->nothers; i >= 0 && used < zm_nslots(field); i--)
	{
		ZmSlot *slot = zm_slot_at(field, state, used);
		bool ours = i == versions->nothers;

		slot->version = ours ? versions->running : versions->others[i].id;
		if (slot->version != ZM_NO_VERSION &&
			(ours ? merge_running(field, children, slot)
				  : merge_other(field, children, old, slot)))
			used++;
		else
			memset(slot, 0, zm_slot_width(field));
	}

	if (old != NULL &&
		header->classes == ((const ZmSlotsHeader *) old)->classes &&
		memcmp(zm_slot_at(field, state, 0), zm_slot_at(field, old, 0),
			   zm_slot_width(field)) == 0)
		header->ranked = ((const ZmSlotsHeader *) old)->ranked;
}

static void
collated_judge(const ZmStates *states, const ZmTest *test, ZmVerdict *verdicts)
{
	bool below = false;

	zm_ranks_judge(states, test, verdicts);
	for (int i = 0; i < states->count; i++)
	{
		const char *state = zm_state_at(states, i);
		const ZmSlot *slot;

		if (verdicts[i] != ZM_SOME)
			continue;
		if (!((const ZmSlotsHeader *) state)->has_values)
			verdicts[i] = ZM_NONE;
		else if ((slot = zm_slot_usable(states->field, state,
										test->column->versions)) != NULL)
			verdicts[i] = zm_pair_judge(slot->pair, test, &below);
	}
}

/* The recomputed slot misses the unread values: widen it, or give it up. */
static void
cover_unread(const ZmField *field, char *state, const char *old)
{
	const ZmVersions *versions = field->column->versions;
	const ZmSlot *valid = zm_slot_usable(field, old, versions);
	ZmSlotsHeader *header = (ZmSlotsHeader *) state;
	ZmSlot *own = zm_slot_at(field, state, 0);

	header->has_values = true;
	header->classes |= ((const ZmSlotsHeader *) old)->classes;
	if (valid == NULL || versions->running == ZM_NO_VERSION)
		memset(own, 0, zm_slot_width(field));
	else
	{
		own->version = versions->running;
		zm_pair_merge(field->column, own->pair, valid->pair, ZM_BOUND_LOOSE);
	}
}

/* The zone has gained no row, so the other versions' slots are still valid. */
static void
collated_keep(const ZmField *field, char *state, const char *old, bool unread)
{
	const ZmVersions *versions = field->column->versions;

	if (unread)
		cover_unread(field, state, old);
	if (!((const ZmSlotsHeader *) state)->has_values)
		return;

	for (int i = versions->nothers - 1; i >= 0; i--)
	{
		const ZmSlot *other = zm_slot_find(field, old, versions->others[i].id);
		ZmSlot *slot = zm_slot_find(field, state, ZM_NO_VERSION);

		if (other == NULL || slot == NULL)
			continue;
		/* The pair is empty, so this compares nothing. */
		slot->version = other->version;
		zm_pair_merge(field->column, slot->pair, other->pair, ZM_BOUND_LOOSE);
	}
}

static bool
collated_limit(const ZmField *field, const char *state, ZmSide side,
			   ZmLimit *limit)
{
	const ZmVersions *versions = field->column->versions;
	const ZmSlot *slot;

	if (!((const ZmSlotsHeader *) state)->has_values)
		return false;
	slot = zm_slot_usable(field, state, versions);
	if (slot != NULL)
	{
		limit->bound = zm_pair_get(field->column, slot->pair, side);
		if (slot->version != versions->running)
			limit->bound.flags |= ZM_BOUND_LOOSE;
	}
	return true;
}

static bool
collated_is_outdated(const ZmField *field, const char *state)
{
	const ZmVersions *versions = field->column->versions;

	return ((const ZmSlotsHeader *) state)->has_values &&
		   versions->running != ZM_NO_VERSION &&
		   !zm_slots_are_erratic(state, versions) &&
		   zm_slot_find(field, state, versions->running) == NULL;
}

static void
collated_print(const ZmField *field, const char *state, bool sealed,
			   StringInfo json)
{
	const ZmVersions *versions = field->column->versions;
	const ZmSlot *usable = zm_slot_usable(field, state, versions);
	const char *separator = "";

	if (usable != NULL)
		zm_pair_print(field->column, usable->pair, json);

	appendStringInfoString(json, ", \"versions\": [");
	for (int i = 0; i < zm_nslots(field); i++)
	{
		ZmVersionId version = zm_slot_at(field, state, i)->version;

		if (version != ZM_NO_VERSION &&
			(version == versions->running ||
			 zm_version_is_other(versions, version)))
		{
			appendStringInfo(json, "%s%u", separator, version);
			separator = ", ";
		}
	}
	appendStringInfoChar(json, ']');
}

const ZmKind zm_collated_bounds_kind = {
	.id = ZM_KIND_COLLATED_BOUNDS,
	.name = "bounds",
	.align = sizeof(ZmVersionId),
	.capped = true,
	.needs_order = true,
	.choose = collated_choose,
	.width = collated_width,
	.add = collated_add,
	.widen = collated_add,
	.merge = collated_merge,
	.rank = zm_ranks_assign,
	.check_ranks = zm_ranks_check,
	.judge = collated_judge,
	.keep = collated_keep,
	.limit = collated_limit,
	.is_outdated = collated_is_outdated,
	.print = collated_print,
};
