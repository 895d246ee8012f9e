/*
 * estimate.c
 *	  Estimates what a search of the zone tree will read, by making part of it.
 *
 * The planner cannot afford the whole search, so the walk here has a budget of
 * leaves.  Where more children match than it can pay for, it visits some at even
 * steps and scales what it finds: if 30 match and it visits 3, each counts ten
 * times.  An entry whose rows all match is counted without going below it.  So a
 * lookup, or a range of a column in the table's order, is counted exactly.
 */
#include "postgres.h"

#include "port/pg_bitutils.h"

#include "search/estimate.h"
#include "storage/spread.h"

/* Leaves that one estimate may visit, give or take rounding. */
#define LEAF_BUDGET 3

/* A range has two ends, and the right edge is open: visit all three. */
#define ALWAYS_AFFORDABLE 3
#define AFFORDABLE_DEPTH 4

typedef struct Walk
{
	ZmIndex *index;
	const ZmCond *cond;
	BlockNumber heap_pages;
	ZmVisit *visits[ZM_MAX_LEVELS];
	ZmEstimate total;
	double zones; /* that the pages are in */
} Walk;

/* Needs no descent: a zone, or an inner entry all of whose rows match. */
static bool
is_final(const ZmHit *hit)
{
	return hit->page.level == 0 || hit->verdict == ZM_ALL;
}

/* Is the first page to read for the i'th hit next to the last of the one before? */
static bool
continues_last_hit(const ZmIndex *index, const ZmVisit *visit, int i)
{
	const struct ZmPackedHit *hit = &visit->matches[i];
	ZmParts last_part = zm_part_of_block(index, index->pages_per_zone - 1);

	return i > 0 && hit[-1].position == hit->position - 1 &&
		   (hit[-1].parts & last_part) && (hit->parts & 1);
}

/* Counts the pages of an entry.  A gap within a zone is too short for a seek. */
static void
count_final(Walk *walk, const ZmHit *hit, bool continues, double weight)
{
	const ZmIndex *index = walk->index;
	BlockNumber first = zm_zone_start(index, zm_hit_first(index, hit));
	BlockNumber end =
		Min(zm_zone_start(index, zm_hit_end(index, hit)), walk->heap_pages);
	double zones;
	double pages;

	if (first >= end)
		return;
	zones = (double) zm_zones_in_blocks(index, end - first);
	pages = end - first;
	if (hit->page.level == 0)
		pages =
			Min(pages, pg_popcount32(hit->parts) * zm_pages_per_part(index));
	else
		walk->total.index_pages += weight * zones / (double) index->reach[1];

	walk->zones += weight * zones;
	walk->total.pages += weight * pages;
	if (hit->verdict == ZM_ALL)
		walk->total.whole_pages += weight * pages;
	if (!continues)
		walk->total.seeks += weight;
}

static void
walk_page(Walk *walk, const ZmHit *parent, int depth, int budget, double weight)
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
		ZmHit hit = zm_visit_hit(visit, walk->index, i);

		if (is_final(&hit))
			count_final(walk, &hit, continues_last_hit(walk->index, visit, i),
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
	walk->total.is_sampled |= samples < pending;
	for (int i = 0; taken < samples; i++)
	{
		ZmHit hit = zm_visit_hit(visit, walk->index, i);

		if (is_final(&hit) ||
			seen++ != (int) zm_spread(taken, samples, pending))
			continue;
		taken++;
		walk_page(walk, &hit, depth + 1, budget / samples,
				  weight * pending / samples);
	}
}

static Walk
walk_tree(ZmIndex *index, const ZmCond *cond, BlockNumber heap_pages)
{
	Walk walk = {.index = index, .cond = cond, .heap_pages = heap_pages};

	if (cond->type != ZM_COND_FALSE)
		walk_page(&walk, NULL, 0, LEAF_BUDGET, 1.0);
	for (int i = 0; i < ZM_MAX_LEVELS && walk.visits[i] != NULL; i++)
		pfree(walk.visits[i]);
	return walk;
}

/*
 * What a search of the zone tree would read of a heap of this length.  It visits
 * a few index pages, needs no planner, and leaves nothing locked.
 */
ZmEstimate
zm_estimate(ZmIndex *index, const ZmCond *cond, BlockNumber heap_pages)
{
	ZmEstimate total = walk_tree(index, cond, heap_pages).total;

	total.pages = Min(total.pages, heap_pages);
	total.whole_pages = Min(total.whole_pages, total.pages);
	total.seeks = Min(total.seeks, total.pages);
	return total;
}

/* The number of zones that the same search would read any page of. */
double
zm_estimate_zones(ZmIndex *index, const ZmCond *cond, ZmZone heap_zones)
{
	Walk walk = walk_tree(index, cond, zm_zone_start(index, heap_zones));

	return Min(walk.zones, (double) heap_zones);
}

/*
 * Finds a zone with rows, for the i'th of nsamples from all over the table.  The
 * visit is a new one, or that of the sample before.
 */
bool
zm_sample_zone(ZmIndex *index, ZmVisit *visit, int i, int nsamples,
			   ZmZone heap_zones, ZmHit *hit)
{
	double jitter = zm_spread_jitter(i);
	ZmZone zone = (ZmZone) ((i + jitter) * (double) heap_zones / nsamples);

	if (visit->count == 0 || zone - visit->page.first_zone >= index->reach[1])
		zm_visit(visit, index, &zm_cond_true, NULL);
	while (visit->count > 0)
	{
		int match = 0;

		while (match + 1 < visit->count &&
			   zm_position_zone(index, visit->page,
								visit->matches[match].position + 1) <= zone)
			match++;
		*hit = zm_visit_hit(visit, index, match);
		if (hit->page.level == 0)
			return true;
		zm_visit(visit, index, &zm_cond_true, hit);
	}
	return false;
}
