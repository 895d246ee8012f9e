/*
 * sweep.c
 *	  Keeps the keys that the sealer reads, and trims the locator by them.
 *
 * Looking at the heap page of each run would be a random read for each.  But the sealer
 * reads every all-visible zone that has changed, so we keep the keys of those pages, up to
 * maintenance_work_mem, and then go through the locator's leaves once.
 *
 * A run that names its row needs none of this, as ambulkdelete drops it when the row dies.  So a
 * page's keys are kept only if it has some other run, or more runs than rows, as after a HOT update.
 *
 * Sweeping takes several times as long as sealing alone, and a stale run does little harm, as
 * writers and scans remove those that are in their way.  So on a large table most VACUUMs
 * keep only the keys of pages that have been left much emptier, and every eighth keeps all.
 *
 * By then a page may have gained a row.  The sealer's mark tells: it was set before the page
 * was read, and an inserter clears it before it looks at the locator.  So if the mark is
 * still there while we hold a leaf's lock, any inserter has yet to come to that leaf.  The
 * zones are sealed only after the sweep, so a crash in between leaves them to be read again.
 */
#include "postgres.h"

#include "common/hashfn.h"
#include "miscadmin.h"
#include "postmaster/autovacuum.h"
#include "utils/memutils.h"

#include "compat.h"
#include "locator/find.h"
#include "maintain/sweep.h"
#include "storage/meta.h"
#include "storage/wait.h"
#include "tree/tree_page.h"

/* On a table with more pages, only one VACUUM in so many sweeps all that it reads. */
#define LARGE_TABLE_PAGES 2048
#define VACUUMS_PER_FULL_SWEEP 8

typedef struct KnownPage
{
	BlockNumber block;
	BlockNumber leaf; /* of the zone tree, which has its zone's mark */
	ZmSortedKeys keys;
	int bookmark;
	char status;
} KnownPage;

#define SH_PREFIX zmpages
#define SH_ELEMENT_TYPE KnownPage
#define SH_KEY_TYPE BlockNumber
#define SH_KEY block
#define SH_HASH_KEY(table, key) murmurhash32(key)
#define SH_EQUAL(table, a, b) ((a) == (b))
#define SH_SCOPE static inline
#define SH_DECLARE
#define SH_DEFINE
#include "lib/simplehash.h"

struct ZmSweeper
{
	ZmKeyOracle oracle;
	const ZmIndex *index;
	Relation heap;
	Size budget;
	Size least_free;	   /* bytes, of a page that is worth sweeping */
	BlockNumber last_page; /* of the heap, which is not yet full */
	MemoryContext context; /* of the pages */
	zmpages_hash *pages;
	BlockNumber leaf; /* whose zones are being read */
	uint8 *census;	  /* see zm_locator_census(); NULL until it is needed */
	BlockNumber census_pages; /* the heap's first so many */
};

static bool
keys_of(ZmKeyOracle *oracle, const ZmRun *run, ZmSortedKeys *keys)
{
	BlockNumber block = run->block;
	ZmSweeper *sweeper = (ZmSweeper *) oracle;
	KnownPage *page = zmpages_lookup(sweeper->pages, block);

	/* A page that the table does not have at this moment has no rows. */
	*keys = page != NULL ? page->keys
						 : (ZmSortedKeys){0, (const uint8 *const *) keys};
	keys->bookmark = page != NULL ? &page->bookmark : NULL;
	return page != NULL || !zm_has_block(sweeper->heap, block);
}

static bool
still_holds(ZmKeyOracle *oracle, const ZmRun *run)
{
	ZmSweeper *sweeper = (ZmSweeper *) oracle;
	const ZmIndex *index = sweeper->index;
	const KnownPage *page = zmpages_lookup(sweeper->pages, run->block);
	ZmZone zone = zm_zone_of_block(index, run->block);
	ZmLockedPage leaf;
	bool is_marked;

	if (page == NULL)
		return true;
	zm_lock_page(&leaf, index,
				 (ZmAddress){page->leaf, 0, zone - zone % index->reach[1]},
				 false);
	is_marked =
		zm_entry_state(zm_locked_entry(
			&leaf, zm_zone_position(index, leaf.address, zone))) == ZM_SEALING;
	zm_unlock_page(&leaf);
	return is_marked;
}

/* Where writers cannot tell a stale run, VACUUM must remove them all. */
static bool
may_leave_some(const ZmIndex *index, Relation heap)
{
	return !index->partial && zm_keys_are_stored(index) &&
		   RelationGetNumberOfBlocks(heap) > LARGE_TABLE_PAGES &&
		   zm_meta_count_vacuum(index->rel, index->logged) %
				   VACUUMS_PER_FULL_SWEEP !=
			   0;
}

/* A sweeper for an index that has a locator, under the current memory context. */
ZmSweeper *
zm_sweeper_create(const ZmIndex *index, Relation heap, bool for_vacuum)
{
	ZmSweeper *sweeper = palloc0(sizeof(ZmSweeper));
	int budget_kb = zm_is_autovacuum_worker() && autovacuum_work_mem != -1
						? autovacuum_work_mem
						: maintenance_work_mem;

	sweeper->oracle =
		(ZmKeyOracle){.keys_of = keys_of, .still_holds = still_holds};
	sweeper->index = index;
	sweeper->heap = heap;
	sweeper->budget = (Size) budget_kb * 1024;
	sweeper->last_page = InvalidBlockNumber;
	if (index->locator.naming != ZM_NAMES_NONE)
		sweeper->census_pages = Min(RelationGetNumberOfBlocks(heap),
									Min(sweeper->budget / 4, MaxAllocSize));
	sweeper->budget -= sweeper->census_pages;
	if (for_vacuum && may_leave_some(index, heap))
	{
		sweeper->least_free =
			RelationGetTargetPageFreeSpace(heap, HEAP_DEFAULT_FILLFACTOR) +
			BLCKSZ * RelationGetFillFactor(heap, HEAP_DEFAULT_FILLFACTOR) / 400;
		sweeper->last_page = RelationGetNumberOfBlocks(heap) - 1;
	}
	sweeper->context = GenerationContextCreate(
		CurrentMemoryContext, "zonemap sweep keys", 0, 64 * 1024, 64 * 1024);
	sweeper->pages = zmpages_create(sweeper->context, 256, NULL);
	return sweeper;
}

/* Says which leaf of the zone tree has the marks for the pages that come next. */
void
zm_sweeper_enter_leaf(ZmSweeper *sweeper, ZmAddress leaf)
{
	sweeper->leaf = leaf.block;
}

/* Is it time to sweep, given what else the caller is keeping until then? */
bool
zm_sweeper_is_full(const ZmSweeper *sweeper, Size other_memory)
{
	return sweeper->context->mem_allocated + other_memory >
		   sweeper->budget * 7 / 8;
}

/* For a ZmKeyTaker: is this heap page worth sweeping? */
bool
zm_sweeper_wants_page(void *arg, BlockNumber block, Size free_space)
{
	const ZmSweeper *sweeper = arg;

	return free_space >= sweeper->least_free && block != sweeper->last_page;
}

/* Has the page just one run for each of so many rows?  A wrong answer only leaves a stale run. */
static bool
has_no_stale_run(ZmSweeper *sweeper, BlockNumber block, int nrows)
{
	if (block >= sweeper->census_pages)
		return false;
	if (sweeper->census == NULL)
	{
		MemoryContext old =
			MemoryContextSwitchTo(GetMemoryChunkContext(sweeper));

		sweeper->census =
			zm_locator_census(sweeper->index, sweeper->census_pages);
		MemoryContextSwitchTo(old);
	}
	return sweeper->census[block] < PG_UINT8_MAX &&
		   sweeper->census[block] <= nrows;
}

/* A ZmKeyTaker, for an all-visible page that was read after its zone was marked. */
void
zm_sweeper_take_page(void *arg, BlockNumber block, ZmPageKeys *keys)
{
	ZmSweeper *sweeper = arg;
	ZmSortedKeys kept;
	KnownPage *page;
	bool found;

	if (has_no_stale_run(sweeper, block, keys->count))
		return;

	/* The zones of one leaf can be larger than the memory. */
	if (sweeper->context->mem_allocated > sweeper->budget)
		zm_sweep(sweeper);

	kept = zm_page_keys_keep(keys, sweeper->context);
	page = zmpages_insert(sweeper->pages, block, &found);
	page->leaf = sweeper->leaf;
	page->bookmark = 0;
	page->keys = kept;
}

/* Trims the locator by the pages that have been taken, and forgets them. */
void
zm_sweep(ZmSweeper *sweeper)
{
	if (sweeper->pages->members == 0)
		return;
	zm_wait_point("seal-before-sweep");
	zm_locator_sweep(sweeper->index, &sweeper->oracle);
	zm_wait_point("seal-after-sweep");
	MemoryContextReset(sweeper->context);
	sweeper->pages = zmpages_create(sweeper->context, 256, NULL);
}
