/*
 * build_leaves.c
 *	  Reads the table for a build, in the leader and each worker alike.
 *
 * The tree grows as it does for inserts, but a whole leaf at a time, so this takes
 * the same memory at any table size.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "maintain/build_leaves.h"
#include "storage/wait.h"
#include "storage/wal.h"
#include "tree/grow.h"

/*
 * Writes a slice of the summarizer's zones to their leaf, unless they are all empty.  The
 * leaf's parent may be closed already; the build recomputes all the parents at its end.
 */
static void
write_slice(ZmIndex *index, ZmSummarizer *summarizer, ZmSlice slice,
			bool may_seal)
{
	const ZmLayout *layout = zm_layout(index, 0);
	bool has_rows = false;
	bool created;
	ZmLockedPage page;

	for (int i = 0; i < slice.count; i++)
	{
		ZmZoneSummary *zone = &summarizer->zones[slice.position + i];

		if (zm_entry_is_empty(layout, zone->entry))
			continue;
		has_rows = true;
		if (may_seal && zone->all_visible)
			zm_entry_transition(zone->entry,
								index->partial ? ZM_ON_NARROW : ZM_ON_SEAL, 0);
	}
	if (!has_rows)
		return;

	zm_lock_page(&page, index,
				 zm_leaf_for(index, slice.leaf.first_zone, &created), true);
	zm_write(index->logged, page.buffer, zm_locked_entry(&page, slice.position),
			 summarizer->zones[slice.position].entry,
			 (Size) slice.count * layout->width);
	zm_unlock_page(&page);
}

/* Summarizes and writes some zones, along with the rollups and stripes of their segments. */
static void
build_zones(ZmIndex *index, ZmSummarizer *summarizer, ZmZone zone, ZmZone end,
			bool may_seal)
{
	ZmBuilder *builder = summarizer->builder;

	while (zone < end)
	{
		int position = (int) (zone % index->reach[1]);
		ZmSlice slice = zm_slice_at(
			index, (ZmAddress){.first_zone = zone - position}, position);

		if (builder != NULL)
			(void) zm_builder_enter(builder, zone);
		zm_summarize(summarizer, slice);
		write_slice(index, summarizer, slice, may_seal);
		zone += slice.count;
	}
	if (builder != NULL)
		zm_builder_leave(builder);
}

/* A participant claims whole segments, and at least a leaf's worth. */
static ZmZone
zones_per_claim(const ZmIndex *index)
{
	ZmZone unit = Max(index->zones_per_segment, 1);

	return (index->reach[1] + unit - 1) / unit * unit;
}

/*
 * Summarizes and writes zones until none is left to claim.  An ordinary build
 * keeps writers and VACUUM out, so it can seal as it goes.  A concurrent one
 * cannot.
 */
static void
build_leaves(ZmIndex *index, Relation heap, IndexInfo *info, ZmBuildWork *work,
			 Tuplesortstate *sort)
{
	bool concurrent = work->rows == ZM_ROWS_OF_SNAPSHOT;
	BufferAccessStrategy strategy = GetAccessStrategy(BAS_BULKREAD);
	ZmSummarizer *summarizer =
		zm_summarizer_begin(index, heap, info, work->rows,
							concurrent ? GetActiveSnapshot() : NULL, strategy);
	ZmRunSorter *sorter =
		sort != NULL ? zm_run_sorter_create(index, sort, work->repeats != NULL)
					 : NULL;
	MemoryContext scratch = AllocSetContextCreate(
		CurrentMemoryContext, "zonemap build", ALLOCSET_DEFAULT_SIZES);
	ZmZone heap_zones = zm_zones_in_blocks(index, work->scan.nblocks);
	MemoryContext old;

	index->logged = false;
	if (!concurrent)
		summarizer->builder =
			zm_builder_create(index, heap, ZM_SEALER_BUILD, NULL);
	old = MemoryContextSwitchTo(scratch);
	summarizer->progress = &work->scan;
	if (sorter != NULL)
		summarizer->key_taker = (ZmKeyTaker){zm_run_sorter_take_page, sorter};
	for (int position = 0; position < zm_layout(index, 0)->fanout; position++)
		summarizer->zones[position].wanted = true;

	for (;;)
	{
		ZmZone zone = pg_atomic_fetch_add_u64(&work->next_claim, 1) *
					  zones_per_claim(index);

		if (zone >= heap_zones)
			break;
		build_zones(index, summarizer, zone,
					Min(zone + zones_per_claim(index), heap_zones),
					!concurrent);
		MemoryContextReset(scratch);
		zm_wait_point("build-after-leaf");
	}

	pg_atomic_fetch_add_u64(&work->live_rows, (int64) summarizer->live_rows);
	pg_atomic_fetch_or_u32(&work->skipped_versions,
						   summarizer->skipped_versions);
	MemoryContextSwitchTo(old);
	MemoryContextDelete(scratch);
	if (summarizer->builder != NULL)
		zm_builder_end(summarizer->builder);
	if (sorter != NULL)
		pg_atomic_fetch_add_u64(&work->runs, zm_run_sorter_finish(sorter));
	zm_summarizer_end(summarizer);
	FreeAccessStrategy(strategy);
	if (sort != NULL)
		zm_progress_begin_sort();
}

/* Builds the zone tree's leaves and the locator, with no workers. */
void
zm_build_alone(ZmIndex *index, Relation heap, IndexInfo *info,
			   ZmBuildWork *work)
{
	Tuplesortstate *sort = zm_has_locator(index)
							   ? zm_run_sort_begin(maintenance_work_mem, NULL)
							   : NULL;

	build_leaves(index, heap, info, work, sort);
	if (sort != NULL)
		zm_load_sorted_runs(index, sort,
							(int64) pg_atomic_read_u64(&work->runs),
							work->repeats);
}

/* One participant's part of a parallel build.  It leaves its runs in the shared sort. */
void
zm_build_share(ZmIndex *index, Relation heap, IndexInfo *info,
			   ZmBuildWork *work, Sharedsort *shared)
{
	SortCoordinateData coordinate = {
		.isWorker = true, .nParticipants = -1, .sharedsort = shared};
	Tuplesortstate *sort = zm_has_locator(index)
							   ? zm_run_sort_begin(work->memory_kb, &coordinate)
							   : NULL;

	build_leaves(index, heap, info, work, sort);
	if (sort == NULL)
		return;
	tuplesort_performsort(sort);
	tuplesort_end(sort);
}
