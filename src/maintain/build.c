/*
 * build.c
 *	  CREATE INDEX and REINDEX.
 *
 * A build writes the first pages, fills the leaves from the table (in
 * build_leaves.c), and has the sealer compute the levels above.  It logs nothing
 * on the way, and every page at the end.
 *
 * A build runs as the table's owner, under the search_path that the server gives a B-tree's.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/tableam.h"
#include "access/xloginsert.h"
#include "catalog/index.h"
#include "catalog/indexing.h"
#include "commands/defrem.h"
#include "optimizer/plancat.h"
#include "pgstat.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"

#include "compat.h"
#include "heap/reader.h"
#include "maintain/guard.h"
#include "maintain/maintain.h"
#include "maintain/summarize.h"
#include "maintain/validation.h"
#include "maintain/workers.h"
#include "search/overlap.h"
#include "storage/expressions.h"
#include "storage/wait.h"

#define SAMPLED_PAGES 32
#define MIN_ZONES_TO_JUDGE 8

/* A ZmRepeats has about this many stretches at most, which bounds its memory. */
#define MAX_STRETCHES (512 * 1024)

/* Raises an error unless the table is a heap. */
void
zm_check_table_am(Relation heap)
{
	if (heap->rd_tableam != GetHeapamTableAmRoutine())
		ereport(ERROR,
				(errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				 errmsg("access method \"zonemap\" does not support table "
						"access method \"%s\"",
						get_am_name(heap->rd_rel->relam)),
				 errdetail("A zonemap reads heap pages directly."),
				 errhint("Use ALTER TABLE ... SET ACCESS METHOD heap.")));
}

/*
 * Checks the table, and readies the IndexInfo that the server has passed to a build.
 *
 * REINDEX takes the expressions from the relcache, so we load them again.  But when the server
 * empties a table in place, as at COMMIT, no user code can run.  It passes dummies, which we keep.
 */
void
zm_prepare_build(Relation heap, Relation rel, IndexInfo *info)
{
	const IndexInfo *fresh;

	zm_check_table_am(heap);
	if (RelationGetNumberOfBlocks(heap) == 0)
		return;
	fresh = zm_index_info(rel);
	info->ii_Expressions = fresh->ii_Expressions;
	info->ii_Predicate = fresh->ii_Predicate;
}

/*
 * Estimates how many rows a full page has, for sizing Bloom filters.
 * Statistics may be missing or old, so this looks at some pages, but not at the
 * last, which is seldom full.
 */
double
zm_estimate_rows_per_page(Relation heap)
{
	BlockNumber nblocks = RelationGetNumberOfBlocks(heap);
	int nsamples = nblocks > 0 ? (int) Min(nblocks - 1, SAMPLED_PAGES) : 0;
	double rows = 0;
	int pages = 0;

	for (int i = 0; i < nsamples; i++)
	{
		Buffer buffer = ReadBuffer(
			heap, (BlockNumber) ((uint64) i * (nblocks - 1) / nsamples));
		OffsetNumber offsets[MaxHeapTuplesPerPage];
		int count;

		LockBuffer(buffer, BUFFER_LOCK_SHARE);
		count = zm_page_tuples(BufferGetPage(buffer), offsets);
		UnlockReleaseBuffer(buffer);
		rows += count;
		pages += count > 0;
	}
	if (pages > 0)
		return rows / pages;
	return (double) (BLCKSZ - SizeOfPageHeaderData) /
		   (double) (MAXALIGN(SizeofHeapTupleHeader) +
					 MAXALIGN(get_rel_data_width(heap, NULL)) +
					 sizeof(ItemIdData));
}

/* Has the column a class for equality, or is it indexed a second time with one? */
static bool
serves_equality(const ZmIndex *index, const ZmColumn *column)
{
	for (int i = 0; i < index->ncolumns; i++)
	{
		const ZmColumn *other = &index->columns[i];

		if (zm_is_equality_only(other) &&
			(other == column || (other->heap_attno != InvalidAttrNumber &&
								 other->heap_attno == column->heap_attno)))
			return true;
	}
	return false;
}

/* Tells the user that the index's first column cannot be a locator's key. */
static void
point_out_no_locator(const ZmIndex *index)
{
	ereport(
		NOTICE,
		errmsg("zonemap index \"%s\" will have no locator",
			   RelationGetRelationName(index->rel)),
		errdetail(
			"Column \"%s\" cannot be a key, so lookups are fast only while the table is in its order.",
			zm_column_name(index, &index->columns[0])),
		errhint("Put another column first, or say WITH (locator = off)."));
}

/* Tells the user that the index has no stripes, though they were asked for in one way or another. */
static void
point_out_no_stripes(const ZmIndex *index)
{
	ereport(
		NOTICE,
		errmsg("zonemap index \"%s\" will have no stripes",
			   RelationGetRelationName(index->rel)),
		index->partial ? errdetail("A partial index has none.")
					   : errdetail("A stripe can cover at most %d pages.",
								   ZM_MAX_STRIPE_PAGES),
		index->partial
			? errhint("Leave out the option \"stripes\".")
			: errhint(
				  "Lower pages_per_zone and pages_per_rollup, or say WITH (stripes = off)."));
}

/*
 * Sends a notice if the first column, or a uuid column, will prune little.
 * Other columns are often there for their sums, and need not prune.
 */
static void
point_out_poor_columns(const ZmIndex *index)
{
	ZmOverlap overlap = zm_meta_read_overlap(index->rel);

	for (int i = 0; i < index->ncolumns && overlap.zones >= MIN_ZONES_TO_JUDGE;
		 i++)
	{
		const ZmColumn *column = &index->columns[i];
		bool is_uuid = column->type.key == ZM_KEY_UUID;

		/* The overlap tells nothing about a class's own operators. */
		if (column->class_kind != NULL)
			continue;
		if ((i == 0 ? zm_has_locator(index) : !is_uuid) || column->included ||
			serves_equality(index, column) ||
			overlap.columns[i] < ZM_POOR_SHARE * overlap.zones)
			continue;
		ereport(
			NOTICE,
			(errmsg("zonemap index \"%s\" will prune little on column \"%s\"",
					RelationGetRelationName(index->rel),
					zm_column_name(index, column)),
			 column->order == ZM_ORDER_UNSTABLE
				 ? errdetail(
					   "No bounds are kept for its type, whose order can change.")
				 : errdetail("Many zones have overlapping values."),
			 zm_normkey_traits(column).exists
				 ? errhint(
					   "For lookups by it, put it first in a zonemap that has a locator.")
				 : errhint(
					   "zonemap_advise() tells which index suits each column.")));
	}
}

/*
 * An old snapshot can see an older member of a HOT chain, so it is best to
 * summarize them all.  But a B-tree's build evaluates nothing on those members,
 * and ours must not fail where that one succeeds.
 */
static ZmRowChoice
rows_to_summarize(const ZmIndex *index, const IndexInfo *info)
{
	if (info->ii_Concurrent)
		return ZM_ROWS_OF_SNAPSHOT;
	return zm_summarizing_can_fail(index) ? ZM_ROWS_LATEST : ZM_ROWS_NOT_DEAD;
}

/*
 * Keeps the planner from using the index for snapshots older than this build.
 *
 * For CREATE INDEX the server sees to that.  For REINDEX it assumes that the
 * members of a chain made since the first build have equal values, which is not
 * so for a summarizing index.  Then we set indcheckxmin ourselves; the new
 * pg_index row's xmin is what snapshots are compared with.
 */
static void
shut_out_old_snapshots(Relation rel, IndexInfo *info)
{
	Relation catalog;
	HeapTuple tuple;

	info->ii_BrokenHotChain = true;
	if (!ZM_HAVE_SUMMARIZING_AM ||
		!ReindexIsProcessingIndex(RelationGetRelid(rel)))
		return;

	catalog = table_open(IndexRelationId, RowExclusiveLock);
	tuple = SearchSysCacheCopy1(INDEXRELID,
								ObjectIdGetDatum(RelationGetRelid(rel)));
	if (!HeapTupleIsValid(tuple))
		elog(ERROR, "cache lookup failed for index %u", RelationGetRelid(rel));
	((Form_pg_index) GETSTRUCT(tuple))->indcheckxmin = true;
	CatalogTupleUpdate(catalog, &tuple->t_self, tuple);
	heap_freetuple(tuple);
	table_close(catalog, RowExclusiveLock);
}

/* Its rows came from a snapshot, while writers went on. */
static void
point_out_no_seals(Relation heap)
{
	ereport(
		NOTICE,
		errmsg("a concurrent build leaves the zonemap's summaries unsealed"),
		errdetail(
			"Searches can use it at once, but aggregates only after a VACUUM."),
		errhint("Run VACUUM on table \"%s\" when the build has ended.",
				RelationGetRelationName(heap)));
}

/* Writes every page to the WAL, a record's worth at a time. */
static void
log_pages(Relation rel)
{
	BlockNumber nblocks = RelationGetNumberOfBlocks(rel);

	zm_progress_enter(ZM_PHASE_LOG, nblocks, 0);
	for (BlockNumber start = 0, end; start < nblocks; start = end)
	{
		end = start + Min(nblocks - start, XLR_MAX_BLOCK_ID);
		log_newpage_range(rel, MAIN_FORKNUM, start, end, true);
		pgstat_progress_update_param(PROGRESS_SCAN_BLOCKS_DONE, end);
	}
	zm_wait_point("build-after-log");
}

/* Fills an empty index from its table, and logs it.  Call zm_prepare_build() first.  "check" may be NULL. */
IndexBuildResult *
zm_build(Relation heap, Relation rel, IndexInfo *info, ZmBuildOptions options,
		 ZmBuildCheck check)
{
	IndexBuildResult *result = palloc(sizeof(IndexBuildResult));
	ZmBuildWork work = {.heap = RelationGetRelid(heap),
						.index = RelationGetRelid(rel)};
	ZmRepeats repeats = {0};
	ZmIndex *index;
	int nworkers;

	zm_index_create(rel, MAIN_FORKNUM, options,
					zm_estimate_rows_per_page(heap));
	index = zm_index_open(rel);
	index->logged = false;
	zm_index_begin_writes(index);

	work.rows = rows_to_summarize(index, info);
	zm_progress_begin_scan(&work.scan, RelationGetNumberOfBlocks(heap));
	repeats.stretch_pages = work.scan.nblocks / MAX_STRETCHES + 1;
	work.repeats = check != NULL ? &repeats : NULL;
	pg_atomic_init_u64(&work.next_claim, 0);
	pg_atomic_init_u64(&work.live_rows, 0);
	pg_atomic_init_u64(&work.runs, 0);
	pg_atomic_init_u32(&work.skipped_versions, 0);
	nworkers = zm_count_build_workers(index, info, &work);
	if (nworkers > 0)
		zm_build_in_parallel(index, heap, info, &work, nworkers);
	else
		zm_build_alone(index, heap, info, &work);
	Assert(check == NULL || zm_has_locator(index));
	if (check != NULL && repeats.stretches != NULL)
		check(heap, rel, info, &repeats);
	if (info->ii_Concurrent)
		zm_note_concurrent_build(rel, GetActiveSnapshot());
	result->heap_tuples = (double) pg_atomic_read_u64(&work.live_rows);
	result->index_tuples = (double) pg_atomic_read_u64(&work.scan.rows);
	if (pg_atomic_read_u32(&work.skipped_versions) != 0)
		shut_out_old_snapshots(rel, info);

	zm_progress_enter(ZM_PHASE_PARENTS, 0, 0);
	zm_seal(index, heap, ZM_SEALER_BUILD, GetAccessStrategy(BAS_BULKREAD),
			NULL);
	zm_wait_point("build-after-parents");

	/* COMMIT, which has no snapshot, rebuilds the indexes of a table that it empties. */
	if (!ReindexIsProcessingIndex(RelationGetRelid(rel)) && ActiveSnapshotSet())
	{
		if (options.locator && !zm_has_locator(index) &&
			index->columns[0].class_kind == NULL)
			point_out_no_locator(index);
		if (!index->keeps_stripes &&
			(index->partial ? options.asks_for_stripes : options.stripes))
			point_out_no_stripes(index);
		point_out_poor_columns(index);
	}
	if (info->ii_Concurrent && !index->partial && work.scan.nblocks > 0)
		point_out_no_seals(heap);
	if (RelationNeedsWAL(rel))
		log_pages(rel);
	return result;
}

/* Writes the init fork of an unlogged index (ambuildempty). */
void
zm_build_empty(Relation rel, ZmBuildOptions options)
{
	Relation heap = table_open(rel->rd_index->indrelid, NoLock);

	zm_index_create(rel, INIT_FORKNUM, options,
					zm_estimate_rows_per_page(heap));
	table_close(heap, NoLock);
}
