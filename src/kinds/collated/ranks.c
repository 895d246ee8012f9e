/*
 * ranks.c
 *	  Lets a reader bisect a page's collated bounds, to save comparisons.
 *
 * Collated comparisons are slow, and judging a page's entries one by one takes
 * hundreds.  So the sealer flags as "ranked" a sequence of entries whose first
 * tagged pairs are of its version and ascend.  Of [a, c], [d, f], [b, z] and
 * [g, k] it flags the first two and the last, which a reader can then search
 * by halves.  Any change to an entry takes its flag away, so those that are
 * left still ascend.
 */
#include "postgres.h"

#include "kinds/collated/tagged_pairs.h"

static bool
is_ranked(const ZmField *field, const char *summary)
{
	return ((const ZmPairsHeader *) summary)->ranked &&
		   zm_tagged_at(field, summary, 0)->version ==
			   field->column->versions->running;
}

/* Sets or clears the flag of each of a page's entries, from first to last. */
void
zm_ranks_assign(const ZmField *field, char *entries, int stride, int count)
{
	const ZmVersions *versions = field->column->versions;
	const ZmTaggedPair *last = NULL;

	for (int i = 0; i < count; i++)
	{
		char *summary = entries + (Size) i * stride + field->offset;
		const ZmTaggedPair *tagged = zm_tagged_at(field, summary, 0);
		ZmPairsHeader *header = (ZmPairsHeader *) summary;

		header->ranked =
			zm_collated_status(field, summary, versions) == ZM_BOUNDS_CURRENT &&
			tagged->version == versions->running &&
			(last == NULL ||
			 zm_pairs_ascend(field->column, last->pair, tagged->pair));
		if (header->ranked)
			last = tagged;
	}
}

/* Rules out the ranked entries that lie below the ranges, or above them. */
void
zm_ranks_judge(const ZmSummaries *summaries, const ZmTest *test,
			   ZmVerdict *verdicts)
{
	int ranked[ZM_MAX_FANOUT];
	int ends[2];
	int count = 0;

	Assert(summaries->count <= ZM_MAX_FANOUT);
	for (int i = 0; i < summaries->count; i++)
	{
		if (verdicts[i] == ZM_SOME &&
			is_ranked(summaries->field, zm_summary_at(summaries, i)))
			ranked[count++] = i;
	}

	for (ZmSide side = ZM_LOWER; side <= ZM_UPPER; side++)
	{
		int low = side == ZM_LOWER ? 0 : ends[ZM_LOWER];
		int high = count;

		while (low < high)
		{
			int middle = low + (high - low) / 2;
			const ZmTaggedPair *tagged = zm_tagged_at(
				summaries->field, zm_summary_at(summaries, ranked[middle]), 0);

			if (zm_pair_lies_beyond(tagged->pair, test, side) ==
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
zm_ranks_check(const ZmSummaries *summaries)
{
	const ZmField *field = summaries->field;
	const ZmTaggedPair *last = NULL;

	for (int i = 0; i < summaries->count; i++)
	{
		const char *summary = zm_summary_at(summaries, i);
		const ZmTaggedPair *tagged = zm_tagged_at(field, summary, 0);

		if (!is_ranked(field, summary))
			continue;
		if (last != NULL &&
			!zm_pairs_ascend(field->column, last->pair, tagged->pair))
			return i;
		last = tagged;
	}
	return -1;
}
