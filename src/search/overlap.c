/*
 * overlap.c
 *	  How many zones one value of a column falls in.
 *
 * That is 1 for a column in the table's order, and all of them for a scattered one.
 * The planner needs it for values that it does not know, such as join keys, so it is
 * measured on samples and kept in the metapage.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "search/overlap.h"

/* Zones whose bounds serve as typical values. */
#define OVERLAP_SAMPLES 24

/* Fewer, as the planner takes these each time. */
#define OWN_TEST_SAMPLES 4

/* The zones that a search reads for a value of this entry, or 0 if it has none. */
static double
zones_for_sample(ZmIndex *index, const ZmColumn *column, const char *entry,
				 ZmSide side, ZmZone heap_zones)
{
	ZmLimit limit;
	double zones;

	for (int i = 0; i < column->nfields; i++)
	{
		const ZmField *field = &column->leaf_fields[i];

		if (field->kind->false_positives != NULL)
			return 1 + (double) (heap_zones - 1) *
						   field->kind->false_positives(field,
														entry + field->offset);
	}
	if (!zm_entry_limit(zm_layout(index, 0), entry, column, side, &limit))
		return 0;
	zones =
		zm_estimate_zones(index, zm_cond_at_limit(column, &limit), heap_zones);
	return Max(zones, 1);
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
		ZmHit hit;

		if (!zm_sample_zone(index, visit, i, nsamples, heap_zones, &hit))
			continue;
		if (zm_entry_state(hit.entry) == ZM_SEALED)
			overlap.sealed_share += 1.0F / (float4) nsamples;
		for (int c = 0; c < index->ncolumns; c++)
		{
			double these =
				zones_for_sample(index, &index->columns[c], hit.entry,
								 i % 2 ? ZM_UPPER : ZM_LOWER, heap_zones);

			zones[c] += these;
			tries[c] += these > 0;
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

/*
 * The overlap for operators that are no comparisons, or 0 if the column's kinds cannot tell.
 * It is not stored: ranges that ascend in their order can still all contain one point.
 */
double
zm_overlap_of_own_tests(ZmIndex *index, const ZmColumn *column,
						ZmZone heap_zones)
{
	ZmVisit *visit = zm_visit_create(index, true);
	int nsamples = (int) Min(heap_zones, OWN_TEST_SAMPLES);
	double zones = 0;
	int tries = 0;

	for (int i = 0; i < nsamples; i++)
	{
		ZmHit hit;
		const ZmCond *cond;

		if (!zm_sample_zone(index, visit, i, nsamples, heap_zones, &hit) ||
			(cond = zm_cond_typical(column, hit.entry)) == NULL)
			continue;
		zones += Max(zm_estimate_zones(index, cond, heap_zones), 1);
		tries++;
	}
	return tries > 0 ? zones / tries : 0;
}

/* False after a collation upgrade, until VACUUM or ANALYZE measures again. */
bool
zm_overlap_holds(const ZmOverlap *overlap, const ZmColumn *column)
{
	return column->versions == NULL ||
		   (column->versions->running != ZM_NO_VERSION &&
			column->versions->running == overlap->versions[column->number]);
}

/* Measures the overlap, and stores it. */
void
zm_overlap_update(ZmIndex *index, ZmZone heap_zones)
{
	ZmOverlap overlap = zm_overlap_measure(index, heap_zones);

	zm_meta_write_overlap(index->rel, index->logged, &overlap);
}
