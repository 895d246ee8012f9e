/*
 * collated_bounds.c
 *	  The kind that keeps pairs of bounds, each tagged with a collation version.
 *
 * A pair is valid under the version that it names, for every row of the entry.
 * Whoever cannot prove that a pair stays valid empties it.  An entry that has
 * values and no pair that we can use says nothing.
 *
 * For example, a zone has the pair ["apple", "pear"] of version 1, and a
 * server with version 2 inserts "plum".  If the two versions are known to sort
 * these characters alike, it keeps the pair of version 1 valid, and has one of
 * its own too if there is room.  If not, it empties the pair, and the zone is
 * read by every search until it is summarized again.
 */
#include "postgres.h"

#include "kinds/built_in.h"
#include "kinds/collated/tagged_pairs.h"

#define DEFAULT_BOUND_BYTES 32
#define DEFAULT_PAIRS 2

static bool
collated_choose(const ZmColumn *column, const ZmChoice *choice, uint16 *params)
{
	const ZmColumnOptions *options = &choice->options;

	if (column == NULL || column->order != ZM_ORDER_COLLATED)
		return false;
	params[0] =
		options->bound_bytes > 0 ? options->bound_bytes : DEFAULT_BOUND_BYTES;
	params[1] = options->collation_versions > 0 ? options->collation_versions
												: DEFAULT_PAIRS;
	return true;
}

static int
collated_width(const ZmField *field)
{
	if (field->column->order != ZM_ORDER_COLLATED ||
		field->params[0] < ZM_MIN_BOUND_BYTES ||
		field->params[0] > ZM_MAX_BOUND_BYTES || zm_npairs(field) < 1 ||
		zm_npairs(field) > ZM_MAX_TAGGED_PAIRS)
		return -1;
	return (int) sizeof(ZmPairsHeader) +
		   zm_npairs(field) * zm_tagged_width(field);
}

/*
 * If we are using another version's pair, copies it under our own version, as
 * the two may not sort the new value alike.  The copy takes a place that no
 * known version has, or else replaces the original.
 */
static void
adopt_borrowed(const ZmField *field, char *summary)
{
	const ZmVersions *versions = field->column->versions;
	const ZmTaggedPair *borrowed = zm_tagged_usable(field, summary, versions);
	ZmTaggedPair *own;

	if (borrowed == NULL || borrowed->version == versions->running)
		return;
	own = unconstify(ZmTaggedPair *, borrowed);
	for (int i = 0; i < zm_npairs(field); i++)
	{
		if (!zm_version_is_other(versions,
								 zm_tagged_at(field, summary, i)->version))
			own = zm_tagged_at(field, summary, i);
	}
	memmove(own, borrowed, zm_tagged_width(field));
	own->version = versions->running;
}

static void
extend_tagged(const ZmColumn *column, ZmTaggedPair *tagged_pair,
			  const ZmBound *extremes)
{
	bool empty = zm_pair_is_empty(tagged_pair->pair);

	for (ZmSide side = ZM_LOWER; side <= ZM_UPPER; side++)
	{
		ZmBound bound = extremes[side];
		ZmBoundSpace space;

		/* Cutting takes several comparisons, and most values are inside. */
		if (!empty && bound.len > column->bound_bytes)
		{
			ZmBound old = zm_pair_get(column, tagged_pair->pair, side);

			if (!zm_bound_extend(column, &old, &bound, side))
				continue;
		}
		bound = zm_bound_cap(column, bound, side, &space);
		zm_pair_extend(column, tagged_pair->pair, side, &bound);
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
collated_add(const ZmField *field, char *summary, const ZmValues *values)
{
	const ZmColumn *column = field->column;
	const ZmVersions *versions = column->versions;
	ZmPairsHeader *header = (ZmPairsHeader *) summary;
	uint32 classes = values->characters.classes;
	ZmBound extremes[2];

	if (values->count == 0)
		return;

	/* A pair must cover every row, so only the first value can start one. */
	if (!header->has_values)
		zm_tagged_at(field, summary, 0)->version = versions->running;
	else if (versions->running != ZM_NO_VERSION)
		adopt_borrowed(field, summary);
	header->has_values = true;
	header->ranked = false;
	header->classes |= classes;

	find_extremes(column, values, extremes);
	for (int i = 0; i < zm_npairs(field); i++)
	{
		ZmTaggedPair *tagged_pair = zm_tagged_at(field, summary, i);

		if (tagged_pair->version == ZM_NO_VERSION)
			continue;
		if (tagged_pair->version == versions->running
				? !zm_pairs_are_erratic(summary, versions)
				: zm_version_sorts_alike(
					  versions, tagged_pair->version,
					  classes | zm_tagged_classes(column, tagged_pair)))
			extend_tagged(column, tagged_pair, extremes);
		else
			memset(tagged_pair, 0, zm_tagged_width(field));
	}
}

/*
 * Merges the children's tagged pairs of another version, if they all have one.  If our
 * comparator cannot stand in for that version's, the parent's old pair can.
 */
static bool
merge_other(const ZmField *field, const ZmSummaries *children, const char *old,
			ZmTaggedPair *merged)
{
	const ZmColumn *column = field->column;
	const ZmTaggedPair *kept =
		old ? zm_tagged_find(field, old, merged->version) : NULL;
	uint32 classes = 0;

	for (int i = 0; i < children->count; i++)
	{
		const char *child = zm_summary_at(children, i);
		const ZmTaggedPair *tagged_pair =
			zm_tagged_find(field, child, merged->version);

		if (!((const ZmPairsHeader *) child)->has_values)
			continue;
		if (tagged_pair == NULL)
			return false;
		classes |= zm_tagged_classes(column, tagged_pair);
		zm_pair_merge(column, merged->pair, tagged_pair->pair, 0);
	}

	if (zm_version_sorts_alike(column->versions, merged->version, classes))
		return true;
	if (kept != NULL)
		memcpy(merged, kept, zm_tagged_width(field));
	return kept != NULL;
}

static bool
merge_running(const ZmField *field, const ZmSummaries *children,
			  ZmTaggedPair *merged)
{
	for (int i = 0; i < children->count; i++)
	{
		const char *child = zm_summary_at(children, i);
		const ZmTaggedPair *tagged_pair;

		if (!((const ZmPairsHeader *) child)->has_values)
			continue;
		tagged_pair = zm_tagged_usable(field, child, field->column->versions);
		if (tagged_pair == NULL)
			return false;
		zm_pair_merge(field->column, merged->pair, tagged_pair->pair,
					  tagged_pair->version == merged->version ? 0
															  : ZM_BOUND_LOOSE);
	}
	return true;
}

static void
collated_merge(const ZmField *field, char *summary, const ZmSummaries *children,
			   const char *old)
{
	const ZmVersions *versions = field->column->versions;
	ZmPairsHeader *header = (ZmPairsHeader *) summary;
	int used = 0;

	for (int i = 0; i < children->count; i++)
	{
		const ZmPairsHeader *child =
			(const ZmPairsHeader *) zm_summary_at(children, i);

		header->has_values |= child->has_values;
		header->classes |= child->classes;
	}
	if (!header->has_values)
		return;

	/* Ours first, then the others from the newest. */
	for (int i = versions->nothers; i >= 0 && used < zm_npairs(field); i--)
	{
		ZmTaggedPair *tagged_pair = zm_tagged_at(field, summary, used);
		bool ours = i == versions->nothers;

		tagged_pair->version =
			ours ? versions->running : versions->others[i].id;
		if (tagged_pair->version != ZM_NO_VERSION &&
			(ours ? merge_running(field, children, tagged_pair)
				  : merge_other(field, children, old, tagged_pair)))
			used++;
		else
			memset(tagged_pair, 0, zm_tagged_width(field));
	}

	if (old != NULL &&
		header->classes == ((const ZmPairsHeader *) old)->classes &&
		memcmp(zm_tagged_at(field, summary, 0), zm_tagged_at(field, old, 0),
			   zm_tagged_width(field)) == 0)
		header->ranked = ((const ZmPairsHeader *) old)->ranked;
}

static void
collated_judge(const ZmSummaries *summaries, const ZmTest *test,
			   ZmVerdict *verdicts)
{
	bool below = false;

	zm_ranks_judge(summaries, test, verdicts);
	for (int i = 0; i < summaries->count; i++)
	{
		const char *summary = zm_summary_at(summaries, i);
		const ZmTaggedPair *tagged_pair;

		if (verdicts[i] != ZM_SOME)
			continue;
		if (!((const ZmPairsHeader *) summary)->has_values)
			verdicts[i] = ZM_NONE;
		else if ((tagged_pair = zm_tagged_usable(summaries->field, summary,
												 test->column->versions)) !=
				 NULL)
			verdicts[i] = zm_pair_judge(tagged_pair->pair, test, &below);
	}
}

/* The recomputed pair misses the unread values: widen it, or give it up. */
static void
cover_unread(const ZmField *field, char *summary, const char *old)
{
	const ZmVersions *versions = field->column->versions;
	const ZmTaggedPair *valid = zm_tagged_usable(field, old, versions);
	ZmPairsHeader *header = (ZmPairsHeader *) summary;
	ZmTaggedPair *own = zm_tagged_at(field, summary, 0);

	header->has_values = true;
	header->classes |= ((const ZmPairsHeader *) old)->classes;
	if (valid == NULL || versions->running == ZM_NO_VERSION)
		memset(own, 0, zm_tagged_width(field));
	else
	{
		own->version = versions->running;
		zm_pair_merge(field->column, own->pair, valid->pair, ZM_BOUND_LOOSE);
	}
}

/* The zone has gained no row, so the other versions' tagged pairs are still valid. */
static void
collated_keep(const ZmField *field, char *summary, const char *old, bool unread)
{
	const ZmVersions *versions = field->column->versions;

	if (unread)
		cover_unread(field, summary, old);
	if (!((const ZmPairsHeader *) summary)->has_values)
		return;

	for (int i = versions->nothers - 1; i >= 0; i--)
	{
		const ZmTaggedPair *other =
			zm_tagged_find(field, old, versions->others[i].id);
		ZmTaggedPair *tagged_pair =
			zm_tagged_find(field, summary, ZM_NO_VERSION);

		if (other == NULL || tagged_pair == NULL)
			continue;
		/* The pair is empty, so this compares nothing. */
		tagged_pair->version = other->version;
		zm_pair_merge(field->column, tagged_pair->pair, other->pair,
					  ZM_BOUND_LOOSE);
	}
}

static bool
collated_limit(const ZmField *field, const char *summary, ZmSide side,
			   ZmLimit *limit)
{
	const ZmVersions *versions = field->column->versions;
	const ZmTaggedPair *tagged_pair;

	if (!((const ZmPairsHeader *) summary)->has_values)
		return false;
	tagged_pair = zm_tagged_usable(field, summary, versions);
	if (tagged_pair != NULL)
	{
		limit->bound = zm_pair_get(field->column, tagged_pair->pair, side);
		if (tagged_pair->version != versions->running)
			limit->bound.flags |= ZM_BOUND_LOOSE;
	}
	return true;
}

static bool
collated_is_outdated(const ZmField *field, const char *summary)
{
	const ZmVersions *versions = field->column->versions;

	return ((const ZmPairsHeader *) summary)->has_values &&
		   versions->running != ZM_NO_VERSION &&
		   !zm_pairs_are_erratic(summary, versions) &&
		   zm_tagged_find(field, summary, versions->running) == NULL;
}

static void
collated_print(const ZmField *field, const char *summary, bool sealed,
			   StringInfo json)
{
	const ZmVersions *versions = field->column->versions;
	const ZmTaggedPair *usable = zm_tagged_usable(field, summary, versions);
	const char *separator = "";

	if (usable != NULL)
		zm_pair_print(field->column, usable->pair, json);

	appendStringInfoString(json, ", \"versions\": [");
	for (int i = 0; i < zm_npairs(field); i++)
	{
		ZmVersionId version = zm_tagged_at(field, summary, i)->version;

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
	.bounds_status = zm_collated_status,
	.is_outdated = collated_is_outdated,
	.print = collated_print,
};
