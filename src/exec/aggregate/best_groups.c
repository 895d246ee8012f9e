/*
 * best_groups.c
 *	  Drops the groups that a LIMIT over a sort by a total could never return.
 *
 * With many groups, most of the time can go into making their states, and into core's combining
 * and sorting them.  For ORDER BY count(*) DESC LIMIT 10 that is needless for all but a few, if the
 * node holds every one of the query's groups whole.  We compare the totals roughly, as floats, and
 * keep whatever is in doubt.
 */
#include "postgres.h"

#include <math.h>

#include "lib/binaryheap.h"

#include "exec/aggregate/best_groups.h"

/* This is far more than a float's rounding, or that of an average. */
#define DOUBT 1e-6

/* The rank is higher for a group that comes earlier.  It is NaN for one that we cannot place. */
static float8
rank_of(const ZmGroup *group, const ZmOutput *output, const ZmLimitPlan *limit)
{
	float8 value = zm_output_roughly(output, group);

	return limit->start == ZM_UPPER ? value : -value;
}

static int
lowest_first(Datum a, Datum b, void *arg)
{
	return (DatumGetFloat8(a) < DatumGetFloat8(b)) -
		   (DatumGetFloat8(a) > DatumGetFloat8(b));
}

/* Unlinks from a list the groups that cannot be among the first, and returns its new start. */
ZmGroup *
zm_best_groups(ZmGroup *first, const ZmOutput *output, const ZmLimitPlan *limit)
{
	binaryheap *best = binaryheap_allocate(limit->count, lowest_first, NULL);
	float8 bar = -INFINITY;

	for (const ZmGroup *group = first; group != NULL; group = group->next)
	{
		float8 rank = rank_of(group, output, limit);

		if (!isfinite(rank) || rank <= bar)
			continue;
		if (best->bh_size < limit->count)
			binaryheap_add(best, Float8GetDatum(rank));
		else
			binaryheap_replace_first(best, Float8GetDatum(rank));
		if (best->bh_size == limit->count)
			bar = DatumGetFloat8(binaryheap_first(best));
	}
	binaryheap_free(best);

	bar -= DOUBT * (fabs(bar) + 1);
	for (ZmGroup **link = &first; *link != NULL;)
	{
		float8 rank = rank_of(*link, output, limit);

		if (isfinite(rank) && rank < bar)
			*link = (*link)->next;
		else
			link = &(*link)->next;
	}
	return first;
}
