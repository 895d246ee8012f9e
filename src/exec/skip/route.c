/*
 * route.c
 *	  The seeks that take a skip scan from one group to the next.
 *
 * A probe finds the first row beyond the last group, and so the next group's prefix.  Mostly that
 * is also the row that the query wants.  Where it is not, legs follow, which seek within the group.
 * With the key (host, taken):
 *
 *	- "ORDER BY host, taken DESC" needs only probes, which go backwards through the hosts.
 *	- min(taken) beside max(taken) has a leg for the group's other end.
 *	- max(taken) has a leg for the times if the probe meets a NULL, since those come last.
 *	- "WHERE taken < x" has a probe that takes any row, and then a leg that starts at x.
 */
#include "postgres.h"

#include "exec/skip/route.h"

/* A leg goes through no more spans than this.  Of more, it takes all that lies between them too. */
#define MAX_LEG_SPANS 32

static const ZmSortKeyPlan *
first_key(const ZmRoute *route, int end)
{
	const ZmGroupEndPlan *planned = list_nth(route->plan->ends, end);

	return planned->keys != NIL ? linitial(planned->keys) : NULL;
}

static ZmSeek
seek_for_end(ZmRoute *route, int end)
{
	const ZmGroupEndPlan *planned = list_nth(route->plan->ends, end);
	const ZmSortKeyPlan *key = first_key(route, end);

	return (ZmSeek){.spans = &route->within,
					.backward =
						key != NULL ? key->backward : route->plan->backward,
					.ncolumns = list_length(route->plan->group) +
								list_length(planned->keys),
					.tests = true,
					.needs_ties = planned->needs_ties};
}

/* Adds a leg through those of the spans' keys that start with these bytes. */
static void
add_leg(ZmRoute *route, int end, const ZmKeySpans *spans, ZmNormKey start)
{
	ZmKeySpan all = {start, start};

	Assert(route->nlegs < ZM_MAX_LEGS);
	route->legs[route->nlegs++] =
		(ZmLeg){end, zm_spans_intersect(spans, &(ZmKeySpans){1, &all}),
				seek_for_end(route, end)};
}

static void
add_legs(ZmRoute *route, int end, const ZmKeySpans *spans)
{
	const ZmSortKeyPlan *key = first_key(route, end);
	ZmNormKey nulls = {0};
	ZmNormKey values = {0};

	if (key == NULL || !key->moves_nulls)
	{
		add_leg(route, end, spans, (ZmNormKey){0});
		return;
	}
	zm_normkey_add_null(&nulls, &route->index->columns[key->column]);
	zm_normkey_add_any_value(&values, &route->index->columns[key->column]);
	add_leg(route, end, spans, key->nulls_first ? nulls : values);
	add_leg(route, end, spans, key->nulls_first ? values : nulls);
}

/* Sets the spans of the key columns from "first" on.  Returns false if they have all the keys. */
static bool
spans_from(const ZmIndex *index, const ZmCond *cond, int first,
		   ZmKeySpans *spans)
{
	if (zm_cond_spans(cond, index->columns + first,
					  index->locator.nkeys - first, spans))
		return true;
	*spans = (ZmKeySpans){1, palloc0(sizeof(ZmKeySpan))};
	return false;
}

/* Returns the first seek.  The current memory context must last as long as the route. */
ZmSeek
zm_route_start(ZmRoute *route, const ZmSkipPlan *plan, const ZmIndex *index,
			   const ZmCond *cond)
{
	int grouped = list_length(plan->group);
	ZmKeySpans later;
	bool starts_inside = spans_from(index, cond, grouped, &later);

	route->plan = plan;
	route->index = index;
	route->nlegs = route->groups = 0;
	route->leg = -1;
	if (later.count > MAX_LEG_SPANS)
	{
		later.items->last = later.items[later.count - 1].last;
		later.count = 1;
	}
	route->within.items = palloc(sizeof(ZmKeySpan) * later.count);
	for (int end = 0; end < list_length(plan->ends); end++)
		add_legs(route, end, &later);

	/* If the condition names the groups, its spans lead a probe to the right place in each. */
	if (spans_from(index, cond, 0, &route->ahead) &&
		route->ahead.columns >> (grouped - 1) > 1)
		starts_inside = false;
	route->probe = seek_for_end(route, 0);
	if (starts_inside || route->probe.backward != plan->backward)
		route->probe =
			(ZmSeek){.backward = plan->backward, .ncolumns = grouped};
	route->probe.spans = &route->ahead;
	return route->probe;
}

/* Is the row that a probe has found the first of its group for the first end? */
static bool
probe_has_end(const ZmRoute *route, const ZmFirstRows *probe)
{
	const ZmSortKeyPlan *key = first_key(route, 0);

	if (!route->probe.tests)
		return false;
	if (key == NULL || !key->moves_nulls)
		return true;

	/* The query has NULLs at the other end, so the row must be of the sort that it puts first. */
	return probe->key.len > probe->prefix.len &&
		   (probe->key.bytes[probe->prefix.len] ==
			zm_null_marker(&route->index->columns[key->column])) ==
			   key->nulls_first;
}

/* Gives the seek that follows the last, which has ended.  Returns false if there is none. */
bool
zm_route_next(ZmRoute *route, const ZmFirstRows *last, ZmSeek *seek)
{
	if (route->leg >= 0)
		route->has_end[route->legs[route->leg].end] = last->found;
	else if (!last->found)
		return false;
	else
	{
		route->prefix = last->prefix;
		memset(route->has_end, 0, sizeof(route->has_end));
		route->has_end[0] = probe_has_end(route, last);
	}

	while (++route->leg < route->nlegs)
	{
		const ZmLeg *leg = &route->legs[route->leg];

		/* A group with no row for one end has none for the other. */
		if (route->has_end[leg->end] || (leg->end > 0 && !route->has_end[0]))
			continue;
		zm_spans_behind(&route->within, &route->prefix, &leg->spans,
						route->index->columns);
		*seek = leg->seek;
		return true;
	}

	if (route->plan->limit > 0 && route->has_end[0] &&
		++route->groups == route->plan->limit)
		return false;
	zm_spans_pass(&route->ahead, &route->prefix, route->plan->backward);
	route->leg = -1;
	*seek = route->probe;
	return true;
}
