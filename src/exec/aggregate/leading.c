/*
 * leading.c
 *	  Finds only the first few groups in the order of a time.
 *
 * For GROUP BY date_trunc('minute', ts) ORDER BY 1 DESC LIMIT 5, the node searches one range of
 * ts after another, from the latest on, until it has met five minutes.  Each range ends just where
 * a bucket does, so every group that it emits is complete.  The zones say where to start, and the
 * groups that were met say how far to go next.  Both only affect the speed.
 */
#include "postgres.h"

#include <math.h>

#include "batch/dictionary.h"
#include "calendar/inverse.h"
#include "exec/aggregate/leading.h"
#include "tree/frontier.h"

/* The first range is as long as the first so many zones, or parts of zones. */
#define FIRST_ZONES 16

/* After so many ranges, the next is all the rest. */
#define MOST_RANGES 8
#define MOST_GROWTH 16

struct ZmLeading
{
	ZmNodeSearch *search;
	const ZmLimitPlan *limit;
	const ZmGroupKeyPlan *key;
	ZmSortKey order;
	ZmDictionary *met; /* the values of the key */

	/* Of this search. */
	const ZmCond *cond;
	const ZmMapping *mapping; /* NULL if the key is the column itself */
	int64 start;			  /* about the first time in the order */
	double reach;			  /* how far from there the ranges go so far */
	int64 edge;				  /* the least time on the upper side of that */
	int nranges;
	bool is_over;
};

ZmLeading *
zm_leading_create(ZmNodeSearch *search, const ZmAggregatePlan *plan)
{
	ZmLeading *leading = palloc0(sizeof(ZmLeading));

	leading->search = search;
	leading->limit = &plan->limit;
	leading->key = list_nth(plan->keys, plan->limit.key);
	leading->order = (ZmSortKey){&search->index->columns[leading->key->column],
								 plan->limit.start};
	leading->met = zm_dictionary_create((ZmValueType){sizeof(Datum), true});
	return leading;
}

/* Sets the start and the first reach, or returns false if the table is too small to tell. */
static bool
look_at_zones(ZmLeading *leading)
{
	Oid type = leading->order.column->input_type;
	const ZmPending *first;
	ZmFrontier frontier;
	int nzones = 0;

	zm_sort_key_restrict(&leading->order, leading->cond);
	zm_frontier_init(&frontier, leading->search->index, &leading->order, 1,
					 CurrentMemoryContext);
	zm_frontier_start(&frontier, leading->cond);
	while (nzones < FIRST_ZONES &&
		   (first = zm_frontier_first(&frontier)) != NULL)
	{
		ZmPlace place = first->places[0];
		int64 time = zm_key_to_int(place.limit.key.high);
		ZmHit hit;

		(void) zm_frontier_take(&frontier, &hit, &(bool){false});
		if (hit.page.level > 0)
			(void) zm_frontier_expand(&frontier, &hit);
		else if (place.isnull)
			return false;
		else if (!(place.limit.bound.flags & ZM_BOUND_UNKNOWN) &&
				 zm_time_is_ordinary(type, time))
		{
			leading->start = nzones++ == 0 ? time : leading->start;
			leading->reach = fabs((double) time - (double) leading->start) + 1;
		}
	}
	return nzones == FIRST_ZONES;
}

/* Finds the first time of the bucket that lies at the reach, or returns false if there is no sharp one. */
static bool
find_edge(const ZmLeading *leading, int64 *edge)
{
	double time =
		(double) leading->start +
		(leading->order.start == ZM_LOWER ? leading->reach : -leading->reach);
	ZmCrossing crossing;
	ZmTrail trail;

	if (fabs(time) >= (double) PG_INT64_MAX ||
		!zm_time_is_ordinary(leading->order.column->input_type,
							 *edge = (int64) time))
		return false;
	if (leading->mapping == NULL)
		return true;
	if (!zm_mapping_probe(leading->mapping, *edge, &trail))
		return false;
	crossing = zm_mapping_crossing(leading->mapping,
								   trail.values[leading->mapping->nsteps]);
	*edge = crossing.early;
	return crossing.early == crossing.late &&
		   zm_time_is_ordinary(leading->order.column->input_type, *edge);
}

/* The times that lie on one side of an edge. */
static ZmCond *
beside(const ZmLeading *leading, int64 edge, bool is_earlier_in_order)
{
	ZmKeyRange *range = palloc(sizeof(ZmKeyRange));
	ZmKey key = {zm_key_of_int(edge)};

	*range = is_earlier_in_order == (leading->order.start == ZM_LOWER)
				 ? (ZmKeyRange){ZM_KEY_MIN, zm_key_before(key)}
				 : (ZmKeyRange){key, ZM_KEY_MAX};
	return zm_cond_keys(leading->order.column, range, 1);
}

/* The condition of the range from the last edge to one at the reach.  NULLs go with the first or the last. */
static const ZmCond *
next_range(ZmLeading *leading)
{
	bool is_first = leading->nranges++ == 0;
	int64 before = leading->edge;
	ZmCond *range;

	leading->is_over =
		leading->nranges > MOST_RANGES || !find_edge(leading, &leading->edge) ||
		(!is_first && leading->edge != before &&
		 (leading->edge < before) == (leading->order.start == ZM_LOWER));
	if (is_first && leading->is_over)
		return leading->cond;
	range = is_first ? beside(leading, leading->edge, true)
					 : beside(leading, before, false);
	if (!is_first && !leading->is_over)
		range = zm_cond_and(range, beside(leading, leading->edge, true));
	if (!leading->order.not_null &&
		(leading->limit->nulls_first ? is_first : leading->is_over))
		range = zm_cond_or(
			range, zm_cond_make(ZM_COND_IS_NULL, leading->order.column));
	return zm_cond_and(unconstify(ZmCond *, leading->cond), range);
}

/* Returns the part of the condition to search first, in the current memory context. */
const ZmCond *
zm_leading_start(ZmLeading *leading, const ZmCond *cond)
{
	zm_dictionary_clear(leading->met);
	leading->cond = cond;
	leading->nranges = 0;
	leading->mapping =
		leading->key->steps != NIL
			? zm_mapping_create(leading->key->steps, zm_argument_value,
								&leading->search->arguments)
			: NULL;
	leading->is_over =
		(leading->key->steps != NIL && leading->mapping == NULL) ||
		!look_at_zones(leading);
	return leading->is_over ? cond : next_range(leading);
}

static int
count_met(const ZmLeading *leading)
{
	return leading->met->codebook.count - 1;
}

/* Call this for each group that is emitted. */
void
zm_leading_note(ZmLeading *leading, const ZmGroup *group)
{
	NullableDatum key = group->keys[leading->limit->key];

	if (count_met(leading) < leading->limit->count)
		zm_dictionary_encode(leading->met,
							 &(ZmVector){ZM_DATUMS,
										 .words = (int64 *) &key.value,
										 .nulls = &key.isnull},
							 1, &(int64){0});
}

/* Returns the part to search next, or NULL if that is needless. */
const ZmCond *
zm_leading_next(ZmLeading *leading)
{
	double met = count_met(leading);

	if (leading->is_over || met >= leading->limit->count)
		return NULL;
	leading->reach *=
		Min(1.5 * (leading->limit->count + 1) / Max(met - 1, 0.1), MOST_GROWTH);
	return next_range(leading);
}
