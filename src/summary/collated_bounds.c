/*
 * collated_bounds.c
 *	  The kind that keeps pairs of bounds, each tagged with a collation version.
 *
 * A slot is valid under the version that it names, for every row of the entry.
 * Whoever cannot prove that a slot stays valid empties it.  An entry that has
 * values and no slot that we can use says nothing.
 *
 * Comparisons are dear, so the sealer ranks each page: it flags entries whose
 * first slots are of its version, and ascend.  Any change to an entry takes its
 * flag away, so those that are left still ascend, and a reader can bisect them.
 *
 * The parameters are bound_bytes and the number of slots.
 */
#include "postgres.h"

#include "summary/pair.h"

#define DEFAULT_BOUND_BYTES 32
#define DEFAULT_SLOTS 2

/* On-disk format: a header, then the slots, each padded to four bytes. */
typedef struct Header
{
	uint8 has_values;
	uint8 ranked;
	uint16 classes; /* of the characters of whole values */
} Header;

typedef struct Slot
{
	ZmVersionId version;
	char pair[FLEXIBLE_ARRAY_MEMBER];
} Slot;

static int
nslots(const ZmField *field)
{
	return field->params[1];
}

static int
slot_width(const ZmField *field)
{
	return (int) INTALIGN(sizeof(Slot) +
						  zm_pair_width(field->column, field->params[0]));
}

static Slot *
slot_at(const ZmField *field, const char *state, int i)
{
	return (Slot *) (state + sizeof(Header) + (Size) i * slot_width(field));
}

/* With ZM_NO_VERSION, finds a free slot. */
static Slot *
find_slot(const ZmField *field, const char *state, ZmVersionId version)
{
	for (int i = 0; i < nslots(field); i++)
	{
		if (slot_at(field, state, i)->version == version)
			return slot_at(field, state, i);
	}
	return NULL;
}

/* A bound can outlive its row, so the entry's classes need not include these. */
static uint32
classes_of_bounds(const ZmColumn *column, const Slot *slot)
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
static bool
sorts_alike(const ZmVersions *versions, ZmVersionId other, uint32 classes)
{
	for (int i = 0; i < versions->nothers; i++)
	{
		if (versions->others[i].id == other)
			return zm_sets_cover(versions->others[i].sets, classes);
	}
	return false;
}

static bool
is_other_version(const ZmVersions *versions, ZmVersionId version)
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
static bool
is_erratic(const char *state, const ZmVersions *versions)
{
	return !versions->collation->transitive ||
		   (((const Header *) state)->classes &
			versions->collation->intransitive_classes) != 0;
}

/* A slot that is valid under the running version, by preference its own. */
static const Slot *
usable_slot(const ZmField *field, const char *state, const ZmVersions *versions)
{
	uint32 classes = ((const Header *) state)->classes;
	uint32 erratic = versions->collation->intransitive_classes;
	const Slot *slot = NULL;

	if (is_erratic(state, versions))
		return NULL;

	if (versions->running != ZM_NO_VERSION)
		slot = find_slot(field, state, versions->running);
	for (int i = 0; slot == NULL && i < nslots(field); i++)
	{
		const Slot *other = slot_at(field, state, i);

		if (other->version != ZM_NO_VERSION &&
			sorts_alike(versions, other->version,
						classes | classes_of_bounds(field->column, other)))
			slot = other;
	}

	if (slot != NULL && erratic != 0 &&
		(classes_of_bounds(field->column, slot) & erratic) != 0)
		return NULL;
	return slot;
}

ZmBoundsStatus
zm_collated_status(const ZmField *field, const char *state,
				   const ZmVersions *versions)
{
	const Slot *slot;

	if (!((const Header *) state)->has_values)
		return ZM_BOUNDS_UNNEEDED;
	slot = usable_slot(field, state, versions);
	if (slot == NULL)
		return ZM_BOUNDS_UNUSABLE;
	return slot->version == versions->running ? ZM_BOUNDS_CURRENT
											  : ZM_BOUNDS_REUSED;
}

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
		field->params[0] > ZM_MAX_BOUND_BYTES || nslots(field) < 1 ||
		nslots(field) > ZM_MAX_VERSION_SLOTS)
		return -1;
	return (int) sizeof(Header) + nslots(field) * slot_width(field);
}

/* Borrowed bounds that serve us now may not after the write, so copy them. */
static void
adopt_borrowed(const ZmField *field, char *state)
{
	const ZmVersions *versions = field->column->versions;
	const Slot *borrowed = usable_slot(field, state, versions);
	Slot *own;

	if (borrowed == NULL || borrowed->version == versions->running)
		return;
	own = unconstify(Slot *, borrowed);
	for (int i = 0; i < nslots(field); i++)
	{
		if (!is_other_version(versions, slot_at(field, state, i)->version))
			own = slot_at(field, state, i);
	}
	memmove(own, borrowed, slot_width(field));
	own->version = versions->running;
}

static void
extend_slot(const ZmColumn *column, Slot *slot, const ZmBound *extremes)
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
	Header *header = (Header *) state;
	uint32 classes = values->characters.classes;
	ZmBound extremes[2];

	if (values->count == 0)
		return;

	/* A slot must cover every row, so only the first value can start one. */
	if (!header->has_values)
		slot_at(field, state, 0)->version = versions->running;
	else if (versions->running != ZM_NO_VERSION)
		adopt_borrowed(field, state);
	header->has_values = true;
	header->ranked = false;
	header->classes |= classes;

	find_extremes(column, values, extremes);
	for (int i = 0; i < nslots(field); i++)
	{
		Slot *slot = slot_at(field, state, i);

		if (slot->version == ZM_NO_VERSION)
			continue;
		if (slot->version == versions->running
				? !is_erratic(state, versions)
				: sorts_alike(versions, slot->version,
							  classes | classes_of_bounds(column, slot)))
			extend_slot(column, slot, extremes);
		else
			memset(slot, 0, slot_width(field));
	}
}

/*
 * Merges the children's slots of another version, if they all have one.  If our
 * comparator cannot stand in for that version's, the parent's old slot can.
 */
static bool
merge_other(const ZmField *field, const ZmStates *children, const char *old,
			Slot *merged)
{
	const ZmColumn *column = field->column;
	const Slot *kept = old ? find_slot(field, old, merged->version) : NULL;
	uint32 classes = 0;

	for (int i = 0; i < children->count; i++)
	{
		const char *child = zm_state_at(children, i);
		const Slot *slot = find_slot(field, child, merged->version);

		if (!((const Header *) child)->has_values)
			continue;
		if (slot == NULL)
			return false;
		classes |= classes_of_bounds(column, slot);
		zm_pair_merge(column, merged->pair, slot->pair, 0);
	}

	if (sorts_alike(column->versions, merged->version, classes))
		return true;
	if (kept != NULL)
		memcpy(merged, kept, slot_width(field));
	return kept != NULL;
}

static bool
merge_running(const ZmField *field, const ZmStates *children, Slot *merged)
{
	for (int i = 0; i < children->count; i++)
	{
		const char *child = zm_state_at(children, i);
		const Slot *slot;

		if (!((const Header *) child)->has_values)
			continue;
		slot = usable_slot(field, child, field->column->versions);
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
	Header *header = (Header *) state;
	int used = 0;

	for (int i = 0; i < children->count; i++)
	{
		const Header *child = (const Header *) zm_state_at(children, i);

		header->has_values |= child->has_values;
		header->classes |= child->classes;
	}
	if (!header->has_values)
		return;

	/* Ours first, then the others from the newest. */
	for (int i = versions->nothers; i >= 0 && used < nslots(field); i--)
	{
		Slot *slot = slot_at(field, state, used);
		bool ours = i == versions->nothers;

		slot->version = ours ? versions->running : versions->others[i].id;
		if (slot->version != ZM_NO_VERSION &&
			(ours ? merge_running(field, children, slot)
				  : merge_other(field, children, old, slot)))
			used++;
		else
			memset(slot, 0, slot_width(field));
	}

	if (old != NULL && header->classes == ((const Header *) old)->classes &&
		memcmp(slot_at(field, state, 0), slot_at(field, old, 0),
			   slot_width(field)) == 0)
		header->ranked = ((const Header *) old)->ranked;
}

static void
collated_rank(const ZmField *field, char *entries, int stride, int count)
{
	const ZmVersions *versions = field->column->versions;
	const Slot *last = NULL;

	for (int i = 0; i < count; i++)
	{
		char *state = entries + (Size) i * stride + field->offset;
		const Slot *slot = slot_at(field, state, 0);
		Header *header = (Header *) state;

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
static void
judge_ranked(const ZmStates *states, const ZmTest *test, ZmVerdict *verdicts)
{
	int ranked[ZM_MAX_FANOUT];
	int ends[2];
	int count = 0;

	for (int i = 0; i < states->count; i++)
	{
		const char *state = zm_state_at(states, i);

		if (verdicts[i] == ZM_SOME && ((const Header *) state)->ranked &&
			slot_at(states->field, state, 0)->version ==
				test->column->versions->running)
			ranked[count++] = i;
	}

	for (ZmSide side = ZM_LOWER; side <= ZM_UPPER; side++)
	{
		int low = side == ZM_LOWER ? 0 : ends[ZM_LOWER];
		int high = count;

		while (low < high)
		{
			int middle = low + (high - low) / 2;
			const Slot *slot =
				slot_at(states->field, zm_state_at(states, ranked[middle]), 0);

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

static void
collated_judge(const ZmStates *states, const ZmTest *test, ZmVerdict *verdicts)
{
	bool below = false;

	judge_ranked(states, test, verdicts);
	for (int i = 0; i < states->count; i++)
	{
		const char *state = zm_state_at(states, i);
		const Slot *slot;

		if (verdicts[i] != ZM_SOME)
			continue;
		if (!((const Header *) state)->has_values)
			verdicts[i] = ZM_NONE;
		else if ((slot = usable_slot(states->field, state,
									 test->column->versions)) != NULL)
			verdicts[i] = zm_pair_judge(slot->pair, test, &below);
	}
}

/* The recomputed slot misses the unread values: widen it, or give it up. */
static void
cover_unread(const ZmField *field, char *state, const char *old)
{
	const ZmVersions *versions = field->column->versions;
	const Slot *valid = usable_slot(field, old, versions);
	Header *header = (Header *) state;
	Slot *own = slot_at(field, state, 0);

	header->has_values = true;
	header->classes |= ((const Header *) old)->classes;
	if (valid == NULL || versions->running == ZM_NO_VERSION)
		memset(own, 0, slot_width(field));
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
	if (!((const Header *) state)->has_values)
		return;

	for (int i = versions->nothers - 1; i >= 0; i--)
	{
		const Slot *other = find_slot(field, old, versions->others[i].id);
		Slot *slot = find_slot(field, state, ZM_NO_VERSION);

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
	const Slot *slot;

	if (!((const Header *) state)->has_values)
		return false;
	slot = usable_slot(field, state, versions);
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

	return ((const Header *) state)->has_values &&
		   versions->running != ZM_NO_VERSION && !is_erratic(state, versions) &&
		   find_slot(field, state, versions->running) == NULL;
}

static void
collated_print(const ZmField *field, const char *state, bool sealed,
			   StringInfo json)
{
	const ZmVersions *versions = field->column->versions;
	const Slot *usable = usable_slot(field, state, versions);
	const char *separator = "";

	if (usable != NULL)
		zm_pair_print(field->column, usable->pair, json);

	appendStringInfoString(json, ", \"versions\": [");
	for (int i = 0; i < nslots(field); i++)
	{
		ZmVersionId version = slot_at(field, state, i)->version;

		if (version != ZM_NO_VERSION && (version == versions->running ||
										 is_other_version(versions, version)))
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
	.rank = collated_rank,
	.judge = collated_judge,
	.keep = collated_keep,
	.limit = collated_limit,
	.is_outdated = collated_is_outdated,
	.print = collated_print,
};
