/*
 * rolled.c
 *	  The zones under a rollup, which say whether it can be believed.
 *
 * Writers know nothing of rollups.  Once a segment's rollup is stored, each of its zones gets a
 * flag, which every later change of the zone's state takes away.  So a rollup is exact while all
 * its zones have the flag and all its pages are all-visible.  A zone that is sealed again has no
 * flag, and does not revive it.
 *
 * As for a seal, the map is read before the zones.  The rollup is read last, and may by then be a
 * newer one.  That is as good: its pages were read after we saw the flags, and were all-visible.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/memutils.h"

#include "rollup/rolled.h"
#include "storage/spread.h"
#include "storage/wait.h"
#include "storage/wal.h"

/* A cohort takes as long as so many rows of a stripe.  Opening a stripe takes as long as so many cohorts. */
#define ROWS_PER_COHORT 12
#define FEW_COHORTS 1000

#define MEASURED_SEGMENTS 32

/* Says how a segment stands, and unless it has changed counts its rows. */
ZmSegmentState
zm_segment_state(ZmSegments *segments, uint32 segment)
{
	ZmSegmentState state = ZM_SEGMENT_ROLLED;
	ZmSlice slice = {0};

	segments->rows = 0;
	while (state != ZM_SEGMENT_CHANGED &&
		   zm_next_slice(segments, segment, &slice))
	{
		ZmLockedPage page;

		zm_wait_point("rollup-before-map");
		if (zm_count_visible(segments->visibility, slice.leaf, slice.position,
							 slice.count) < slice.count)
			return ZM_SEGMENT_CHANGED;
		zm_wait_point("rollup-after-map");

		zm_lock_page(&page, segments->index, slice.leaf, false);
		for (int i = 0; i < slice.count; i++)
		{
			const char *entry = zm_locked_entry(&page, slice.position + i);

			if (!zm_entry_is_exact(page.layout, entry))
				state = ZM_SEGMENT_CHANGED;
			else if (!(zm_entry_flags(entry) & ZM_ENTRY_ROLLED))
				state = Min(state, ZM_SEGMENT_SEALED);
			segments->rows += zm_entry_rows(page.layout, entry);
		}
		zm_unlock_page(&page);
	}
	return state;
}

/*
 * Returns a segment's rollup in the current memory context, whether or not it can be believed, or
 * NULL if it has none just now.  Sets "block" to the page that it starts on.
 */
ZmRollup *
zm_rollup_load(ZmSegments *segments, uint32 segment, BlockNumber *block)
{
	const ZmIndex *index = segments->index;
	ZmDirEntry entry = zm_segment_entry(segments, segment, ZM_ROLLUP_OBJECT);
	StringInfoData bytes;
	ZmRollup *rollup;
	ZmBlame blame;

	*block = entry.block;
	initStringInfo(&bytes);
	if (!zm_store_read(
			index, (uint32) zm_segment_object(index, segment, ZM_ROLLUP_OBJECT),
			entry, &bytes))
		return NULL;
	zm_blame_begin(&blame, index->rel, *block);
	rollup = zm_rollup_parse(index, bytes.data, bytes.len);
	zm_blame_end(&blame);
	return rollup;
}

/*
 * Returns a segment's rollup if it is exact for a snapshot that was taken before the map was set
 * up, and that can believe seals.  Otherwise returns NULL.  "block" is for blaming damage on.
 */
ZmRollup *
zm_segment_rollup(ZmSegments *segments, uint32 segment, BlockNumber *block)
{
	if (segments->directory.first == 0 ||
		zm_segment_state(segments, segment) != ZM_SEGMENT_ROLLED ||
		segments->rows == 0)
		return NULL;
	zm_wait_point("rollup-after-zones");
	return zm_rollup_load(segments, segment, block);
}

/*
 * Flags the zones of a segment that was sealed, and whose rollup has been stored since.  Only the
 * caller seals, so a zone that is still exact has had no write meanwhile.
 */
void
zm_segment_note_rolled(ZmSegments *segments, uint32 segment)
{
	ZmSlice slice = {0};

	while (zm_next_slice(segments, segment, &slice))
	{
		PGAlignedBlock entries;
		ZmLockedPage page;
		Size size;

		zm_lock_page(&page, segments->index, slice.leaf, true);
		size = (Size) slice.count * page.layout->width;
		memcpy(entries.data, zm_locked_entry(&page, slice.position), size);
		for (char *entry = entries.data; entry < entries.data + size;
			 entry += page.layout->width)
		{
			if (zm_entry_is_exact(page.layout, entry))
				zm_entry_transition(entry, ZM_ON_ROLL,
									zm_entry_flags(entry) | ZM_ENTRY_ROLLED);
		}
		zm_write(segments->index->logged, page.buffer,
				 zm_locked_entry(&page, slice.position), entries.data, size);
		zm_unlock_page(&page);
	}
}

/* Measures what the planner wants to know, from a few segments all over the table. */
ZmRollupStats
zm_rollups_measure(ZmIndex *index, Relation heap)
{
	MemoryContext scratch = AllocSetContextCreate(
		CurrentMemoryContext, "zonemap rollups", ALLOCSET_DEFAULT_SIZES);
	MemoryContext old = MemoryContextSwitchTo(scratch);
	int splits[INDEX_MAX_KEYS] = {0};
	ZmRollupStats stats = {0};
	ZmVisibility visibility;
	ZmSegments segments;
	uint32 nsegments;
	int nsamples;
	int tried = 0;
	int usable = 0;
	int hourly = 0;

	zm_visibility_begin(&visibility, index, heap);
	segments = zm_segments_open(index, &visibility);
	nsegments = zm_segments_in_blocks(index, visibility.nblocks);
	nsamples = (int) Min(nsegments, MEASURED_SEGMENTS);
	for (int i = 0; i < nsamples; i++)
	{
		uint32 segment = (uint32) zm_spread(i, nsamples, nsegments);
		BlockNumber block;
		const ZmRollup *rollup = zm_segment_rollup(&segments, segment, &block);

		/* An empty segment needs no rollup, so it does not count against the share. */
		tried += rollup != NULL ||
				 zm_segment_state(&segments, segment) == ZM_SEGMENT_CHANGED ||
				 segments.rows > 0;
		if (rollup != NULL)
		{
			usable++;
			hourly += rollup->unit <= ZM_BY_HOUR;
			stats.cohorts += (float4) rollup->ncohorts;
			for (int c = 0; c < index->ncolumns; c++)
				splits[c] += (int) (rollup->split >> c & 1);
		}
		MemoryContextReset(scratch);
	}
	zm_visibility_end(&visibility);
	MemoryContextSwitchTo(old);
	MemoryContextDelete(scratch);

	/* Set a column's bit if most rollups are split by it; for the time, by hours or finer. */
	if (zm_time_column(index) != NULL)
		splits[zm_time_column(index)->number] = hourly;
	for (int c = 0; c < index->ncolumns; c++)
		stats.columns |= (uint32) (2 * splits[c] > usable) << c;
	stats.share = (float4) usable / (float4) Max(tried, 1);
	stats.cohorts /= (float4) Max(usable, 1);
	return stats;
}

/* Are the cohorts so many that the rows are added up sooner, from their stripes? */
bool
zm_stripes_beat_rollups(const ZmIndex *index, Relation heap,
						const ZmMetaTail *tail)
{
	double rows = heap->rd_rel->reltuples /
				  (double) Max(heap->rd_rel->relpages, 1) *
				  index->zones_per_segment * index->pages_per_zone;

	return tail->stripe_stats.share >= tail->rollup_stats.share &&
		   (tail->rollup_stats.columns & ~tail->stripe_stats.columns) == 0 &&
		   rows > 0 &&
		   tail->rollup_stats.cohorts >
			   Max(rows / ROWS_PER_COHORT, FEW_COHORTS);
}

/* The share of the table whose rollups are expected to answer a query about these columns. */
double
zm_rollup_share(const ZmIndex *index, const ZmRollupStats *stats,
				uint32 columns)
{
	return zm_has_rollups(index) && (columns & ~stats->columns) == 0
			   ? stats->share
			   : 0;
}
