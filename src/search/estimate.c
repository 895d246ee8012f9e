/*
 * estimate.c
 *	  Bounded-cost estimates of how many zones a condition reads.
 *
 * The walk has a budget of pages.  Where more children match than it can pay
 * for, it visits some at even steps and scales what it finds.
 */
#include "postgres.h"

#include <math.h>

#include "search/estimate.h"

/* Leaves that one estimate may visit, give or take rounding. */
#define LEAF_BUDGET 3

/* A range has two ends, and the right edge is open: visit all three. */
#define ALWAYS_AFFORDABLE 3
#define AFFORDABLE_DEPTH 4

typedef struct Walk
{
	ZmIndex *index;
	const ZmCond *cond;
	ZmZone heap_zones;
	ZmVisit *visits[ZM_MAX_LEVELS];
	ZmEstimate total;
} Walk;

/* Needs no descent: a zone, or an inner entry all of whose rows match. */
static bool
is_final(const ZmSpan *span)
{
	return span->page.level == 0 || span->verdict == ZM_ALL;
}

static void
count_final(Walk *walk, const ZmSpan *span, bool continues, double weight)
{
	ZmZone first = zm_span_first(walk->index, span);
	ZmZone end = Min(zm_span_end(walk->index, span), walk->heap_zones);
	double zones = first < end ? (double) (end - first) * weight : 0;

	walk->total.zones += zones;
	if (span->verdict == ZM_ALL)
		walk->total.whole_zones += zones;
	if (!continues)
		walk->total.runs += weight;
	if (span->page.level > 0)
		walk->total.index_pages += zones / (double) walk->index->span[1];
}

static void
walk_page(Walk *walk, const ZmSpan *parent, int depth, int budget,
		  double weight)
{
	ZmVisit *visit;
	int pending = 0;
	int samples;
	int seen = 0;
	int taken = 0;

	if (walk->visits[depth] == NULL)
		walk->visits[depth] = zm_visit_create(walk->index, false);
	visit = walk->visits[depth];
	zm_visit(visit, walk->index, walk->cond, parent);
	walk->total.index_pages += weight;

	for (int i = 0; i < visit->count; i++)
	{
		ZmSpan span = zm_visit_span(visit, walk->index, i);

		if (is_final(&span))
			count_final(walk, &span,
						i > 0 &&
							visit->matches[i - 1].position == span.position - 1,
						weight);
		else
			pending++;
	}

	if (pending == 0 ||
		(pending <= ALWAYS_AFFORDABLE && depth < AFFORDABLE_DEPTH))
		samples = pending;
	else if (pending > visit->matches[visit->count - 1].position)
		samples = 1; /* nothing is pruned, so one child is like another */
	else
		samples = Min(pending, Max(budget, 1));
	for (int i = 0; taken < samples; i++)
	{
		ZmSpan span = zm_visit_span(visit, walk->index, i);

		if (is_final(&span) ||
			seen++ != (2 * taken + 1) * pending / (2 * samples))
			continue;
		taken++;
		walk_page(walk, &span, depth + 1, budget / samples,
				  weight * pending / samples);
	}
}

ZmEstimate
zm_estimate(ZmIndex *index, const ZmCond *cond, ZmZone heap_zones)
{
	Walk walk = {.index = index, .cond = cond, .heap_zones = heap_zones};

	if (cond->type != ZM_COND_FALSE)
		walk_page(&walk, NULL, 0, LEAF_BUDGET, 1.0);
	for (int i = 0; i < ZM_MAX_LEVELS && walk.visits[i] != NULL; i++)
		pfree(walk.visits[i]);

	walk.total.zones = Min(walk.total.zones, (double) heap_zones);
	walk.total.whole_zones = Min(walk.total.whole_zones, walk.total.zones);
	return walk.total;
}

/*
 * Finds a zone with rows, for the i'th of nsamples from all over the table.  The
 * visit is a new one, or that of the sample before.
 */
bool
zm_sample_zone(ZmIndex *index, ZmVisit *visit, int i, int nsamples,
			   ZmZone heap_zones, ZmSpan *span)
{
	/* Steps of the golden ratio never fall in with a period in the data. */
	double jitter = fmod(0.5 + i * 0.6180339887, 1.0);
	ZmZone zone = (ZmZone) ((i + jitter) * (double) heap_zones / nsamples);

	if (visit->count == 0 || zone - visit->page.first_zone >= index->span[1])
		zm_visit(visit, index, &zm_cond_true, NULL);
	while (visit->count > 0)
	{
		int hit = 0;

		while (hit + 1 < visit->count &&
			   zm_position_zone(index, visit->page,
								visit->matches[hit].position + 1) <= zone)
			hit++;
		*span = zm_visit_span(visit, index, hit);
		if (span->page.level == 0)
			return true;
		zm_visit(visit, index, &zm_cond_true, span);
	}
	return false;
}
