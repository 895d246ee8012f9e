/*
 * estimate.c
 *	  Bounded-cost estimates of how many zones a condition reads.
 *
 * The walk has a budget of pages.  Where more children match than it can pay
 * for, it visits some at even steps and scales what it finds.
 */
#include "postgres.h"

#include <math.h>

#include "utils/memutils.h"

#include "summary/bloom.h"
#include "tree/estimate.h"
#include "tree/wal.h"

/* Leaves that one estimate may visit, give or take rounding. */
#define LEAF_BUDGET 3

/* A range has two ends, and the right edge is open: visit all three. */
#define ALWAYS_AFFORDABLE 3
#define AFFORDABLE_DEPTH 4

/* Zones whose bounds serve as typical values. */
#define OVERLAP_SAMPLES 24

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
						i > 0 && visit->matches[i - 1].slot == span.slot - 1,
						weight);
		else
			pending++;
	}

	if (pending == 0 ||
		(pending <= ALWAYS_AFFORDABLE && depth < AFFORDABLE_DEPTH))
		samples = pending;
	else if (pending > visit->matches[visit->count - 1].slot)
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
			   zm_slot_zone(index, visit->page, visit->matches[hit].slot + 1) <=
				   zone)
			hit++;
		*span = zm_visit_span(visit, index, hit);
		if (span->page.level == 0)
			return true;
		zm_visit(visit, index, &zm_cond_true, span);
	}
	return false;
}

/* The overlap by some consecutive ones of the samples, which wrap around. */
static ZmOverlap
measure_samples(ZmIndex *index, ZmZone heap_zones, uint32 first, int count)
{
	MemoryContext context = AllocSetContextCreate(
		CurrentMemoryContext, "zonemap overlap", ALLOCSET_DEFAULT_SIZES);
	MemoryContext old = MemoryContextSwitchTo(context);
	ZmVisit *visit = zm_visit_create(index, true);
	int nsamples = (int) Min(heap_zones, OVERLAP_SAMPLES);
	ZmOverlap overlap = {.zones = (uint32) heap_zones};
	double zones[INDEX_MAX_KEYS] = {0};
	int tries[INDEX_MAX_KEYS] = {0};

	for (int taken = 0; taken < Min(count, nsamples); taken++)
	{
		int i = (int) ((first + taken) % nsamples);
		ZmSpan span;

		if (!zm_sample_zone(index, visit, i, nsamples, heap_zones, &span))
			continue;
		if (zm_entry_state(span.entry) == ZM_SEALED)
			overlap.sealed_share += 1.0F / (float4) nsamples;
		for (int c = 0; c < index->ncolumns; c++)
		{
			const ZmColumn *column = &index->columns[c];
			const ZmField *filter =
				zm_layout_find(zm_layout(index, 0), column, &zm_bloom_kind);
			ZmLimit limit;
			ZmCond *cond;

			if (filter != NULL)
			{
				zones[c] += 1 + (double) (heap_zones - 1) *
									zm_bloom_false_positives(
										filter, span.entry + filter->offset);
				tries[c]++;
				continue;
			}
			if (!zm_entry_limit(zm_layout(index, 0), span.entry, column,
								i % 2 ? ZM_UPPER : ZM_LOWER, &limit))
				continue;
			cond = zm_cond_at_limit(column, &limit);
			zones[c] += Max(zm_estimate(index, cond, heap_zones).zones, 1);
			tries[c]++;
		}
	}

	for (int c = 0; c < index->ncolumns; c++)
	{
		overlap.columns[c] = tries[c] > 0 ? (float4) (zones[c] / tries[c]) : 0;
		if (index->columns[c].versions != NULL)
			overlap.versions[c] = index->columns[c].versions->running;
	}

	MemoryContextSwitchTo(old);
	MemoryContextDelete(context);
	return overlap;
}

/*
 * For each column, the mean number of zones that a search for one value reads.
 * The values tried are the bounds of zones from all over the table.
 */
ZmOverlap
zm_overlap_measure(ZmIndex *index, ZmZone heap_zones)
{
	return measure_samples(index, heap_zones, 0, OVERLAP_SAMPLES);
}

/* A rough overlap, from one lower and one upper bound that the seed picks. */
ZmOverlap
zm_overlap_glance(ZmIndex *index, ZmZone heap_zones, uint32 seed)
{
	return measure_samples(index, heap_zones, seed, 2);
}

/* A column whose overlap is 0 had no values when it was measured. */
ZmOverlap
zm_overlap_read(const ZmIndex *index)
{
	Buffer buffer =
		zm_read_page(index->rel, ZM_META_BLOCK, ZM_PAGE_META, false);
	ZmOverlap overlap = zm_page_meta(BufferGetPage(buffer))->overlap;

	UnlockReleaseBuffer(buffer);
	if (!(overlap.sealed_share >= 0))
		overlap.sealed_share = 0;
	for (int c = 0; c < index->ncolumns; c++)
	{
		/* This catches a NaN too. */
		if (!(overlap.columns[c] >= 0 &&
			  overlap.columns[c] <= (float4) PG_UINT32_MAX))
			zm_corrupt(index->rel, ZM_META_BLOCK,
					   "An overlap is out of range.");
	}
	return overlap;
}

/* False after a collation upgrade, until VACUUM or ANALYZE measures again. */
bool
zm_overlap_holds(const ZmOverlap *overlap, const ZmColumn *column)
{
	return column->versions == NULL ||
		   (column->versions->running != ZM_NO_VERSION &&
			column->versions->running == overlap->versions[column->number]);
}

/* Replaces the metapage's overlap. */
void
zm_overlap_store(const ZmIndex *index, const ZmOverlap *overlap)
{
	Buffer buffer = zm_read_page(index->rel, ZM_META_BLOCK, ZM_PAGE_META, true);

	zm_write(index, buffer, &zm_page_meta(BufferGetPage(buffer))->overlap,
			 overlap, sizeof(*overlap));
	UnlockReleaseBuffer(buffer);
}

/* Measures the overlap, and stores it. */
void
zm_overlap_update(ZmIndex *index, ZmZone heap_zones)
{
	ZmOverlap overlap = zm_overlap_measure(index, heap_zones);

	zm_overlap_store(index, &overlap);
}
