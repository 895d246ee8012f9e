/*
 * load.c
 *	  Fills an empty locator from runs that come in order.
 *
 * The runs are merged and cut a few thousand at a time, and each leaf is written as soon
 * as it is full, so the memory does not grow with the table.  Nobody else uses the index
 * yet, and the build logs all its pages at the end.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "locator/load.h"
#include "locator/pack.h"
#include "storage/wal.h"

/* Runs that are gathered between flushes.  This is more than a leaf can take. */
#define RUNS_AT_ONCE 8192

/* Inner pages are left with room for a few splits. */
#define INNER_FILL (ZM_BODY_SIZE * 9 / 10)

/* The downlinks of the inner page that is being filled on one level. */
typedef struct Level
{
	ZmDownlink *downlinks;
	int count;
	int size;
	bool has_pages; /* some are written already */
} Level;

struct ZmLoader
{
	const ZmIndex *index;
	MemoryContext context;
	MemoryContext memory[2]; /* the first has the pending runs */
	ZmRuns pending;
	int limit;	 /* on those */
	ZmFence low; /* of the next leaf */
	ZmAnchor anchor;
	Level levels[ZM_MAX_LOCATOR_LEVELS];
};

static const ZmFence infinity = {.infinite = true};

/* Fills in the two pages of a locator with no runs. */
void
zm_empty_locator_pages(Page anchor, Page root)
{
	ZmLocatorContents contents = {.header.high.infinite = true};

	zm_page_init(anchor, ZM_PAGE_ANCHOR, sizeof(ZmAnchor));
	((ZmAnchor *) PageGetContents(anchor))->leaves = 1;
	zm_locator_page_init(root, 0, &contents);
}

/* Starts to load a locator that is empty, under the current memory context. */
ZmLoader *
zm_loader_begin(const ZmIndex *index)
{
	ZmLoader *loader = palloc0(sizeof(ZmLoader));

	Assert(!index->logged);
	loader->index = index;
	loader->context = CurrentMemoryContext;
	loader->limit = RUNS_AT_ONCE;
	for (int i = 0; i < 2; i++)
		loader->memory[i] = AllocSetContextCreate(
			CurrentMemoryContext, "zonemap loader", ALLOCSET_DEFAULT_SIZES);
	return loader;
}

static void finish_inner_page(ZmLoader *loader, int level, const ZmFence *high);

static void
add_downlink(ZmLoader *loader, int level, const ZmFence *low, BlockNumber child)
{
	Level *at = &loader->levels[level];

	Assert(level < ZM_MAX_LOCATOR_LEVELS);
	if (at->downlinks == NULL)
		at->downlinks = MemoryContextAlloc(
			loader->context,
			sizeof(ZmDownlink) * (ZM_BODY_SIZE / zm_downlink_size(0)));
	if (at->size + zm_downlink_size(low->key.len) > INNER_FILL)
		finish_inner_page(loader, level, low);
	at->downlinks[at->count++] = (ZmDownlink){*low, child};
	at->size += zm_downlink_size(low->key.len);
}

/* Writes the next page of a level.  One that is alone on its level is the root. */
static void
write_page(ZmLoader *loader, int level, const ZmLocatorContents *contents)
{
	const ZmIndex *index = loader->index;
	bool is_root =
		contents->header.high.infinite && !loader->levels[level].has_pages;
	Buffer buffer = is_root ? zm_read_page(index->rel, index->locator.root,
										   ZM_PAGE_LOCATOR, true)
							: zm_new_page(index->rel, MAIN_FORKNUM);
	BlockNumber block = BufferGetBlockNumber(buffer);
	ZmFence low;

	zm_locator_page_init(BufferGetPage(buffer), level, contents);
	MarkBufferDirty(buffer);
	UnlockReleaseBuffer(buffer);

	loader->levels[level].has_pages = true;
	*(level == 0 ? &loader->anchor.leaves : &loader->anchor.inner_pages) += 1;
	if (is_root)
		return;
	low = zm_low_fence(contents);
	add_downlink(loader, level + 1, &low, block);
	if (contents->header.high.infinite)
		finish_inner_page(loader, level + 1, &infinity);
}

static void
finish_inner_page(ZmLoader *loader, int level, const ZmFence *high)
{
	Level *at = &loader->levels[level];
	ZmLocatorContents contents;

	if (!zm_downlinks_pack(&contents, at->downlinks, at->count, high))
		elog(ERROR, "downlinks do not fit on a page");
	at->count = at->size = 0;
	write_page(loader, level, &contents);
}

/*
 * Writes a leaf of the first runs, and takes them off the list.  Returns false, and writes
 * nothing, if they would all fit, or if the leaf would hold the place where the runs to come start.
 */
static bool
write_full_leaf(ZmLoader *loader, ZmRuns *runs, const ZmFence *to_come)
{
	ZmLocatorContents contents;
	ZmRuns stored = zm_runs_entering(runs, &loader->low);
	int count = zm_leaf_pack(&contents, &loader->index->locator, &stored,
							 &loader->low, &infinity, ZM_LEAF_FILL);
	ZmRuns head = {.items = runs->items};
	ZmFence *fence;
	ZmRuns crossing;

	if (count == runs->count)
		return false;

	/* The leaf's runs need no clipping: they speak only for the rows before its fence. */
	fence = palloc(sizeof(ZmFence));
	*fence = zm_runs_fence_before(&stored, count);
	if (zm_fence_precedes(to_come, fence))
		return false;
	zm_set_fences(&contents, &loader->low, fence);
	if (zm_fence_compare(fence->key.bytes, fence->key.len, fence->block,
						 &loader->low) <= 0)
		elog(ERROR, "runs cannot be divided among pages");
	write_page(loader, 0, &contents);
	loader->low = *fence;

	/* The next leaf gets those that go on past the fence, with their ends as they were. */
	while (head.count < runs->count &&
		   zm_run_starts_before(&runs->items[head.count], fence))
		head.count++;
	crossing = zm_runs_between(&head, fence, &infinity);
	runs->items += head.count - crossing.count;
	runs->count -= head.count - crossing.count;
	if (crossing.count > 0)
	{
		memcpy(runs->items, crossing.items, sizeof(ZmRun) * crossing.count);
		zm_runs_sort(runs, 0);
	}
	return true;
}

/*
 * Writes what leaves it can, and moves the runs that are left to the other context.  A run that was
 * clipped to a fence now starts at that key with its own block.  So runs that arrive later may come before it.
 */
static void
flush(ZmLoader *loader, const ZmFence *to_come)
{
	MemoryContext full = loader->memory[0];
	MemoryContext old = MemoryContextSwitchTo(full);
	ZmRuns runs = loader->pending;

	zm_runs_sort(&runs, 0);
	zm_runs_tidy(&runs, &loader->index->locator);
	while (write_full_leaf(loader, &runs, to_come))
		continue;

	loader->memory[0] = loader->memory[1];
	loader->memory[1] = full;
	MemoryContextSwitchTo(loader->memory[0]);
	loader->pending = (ZmRuns){0};
	for (int i = 0; i < runs.count; i++)
	{
		runs.items[i].fresh = 0;
		zm_runs_add_copy(&loader->pending, runs.items[i]);
	}
	loader->limit = runs.count + RUNS_AT_ONCE;
	MemoryContextSwitchTo(old);
	MemoryContextReset(full);
}

/* Takes a copy of the next run, in the order of first keys and then of blocks. */
void
zm_loader_add(ZmLoader *loader, ZmRun run)
{
	MemoryContext old;

	if (loader->pending.count == loader->limit)
	{
		ZmFence place = zm_fence_at(run.first, run.first_len, run.block);

		flush(loader, &place);
	}
	old = MemoryContextSwitchTo(loader->memory[0]);
	zm_runs_add_copy(&loader->pending, run);
	MemoryContextSwitchTo(old);
}

/* Writes the last page of each level, and the anchor. */
void
zm_loader_end(ZmLoader *loader)
{
	ZmLocatorContents contents;
	ZmAnchor *anchor;
	Buffer buffer;

	flush(loader, &infinity);
	loader->pending = zm_runs_entering(&loader->pending, &loader->low);
	if (zm_leaf_pack(&contents, &loader->index->locator, &loader->pending,
					 &loader->low, &infinity,
					 ZM_BODY_SIZE) < loader->pending.count)
		elog(ERROR, "runs do not fit on a page");
	write_page(loader, 0, &contents);

	buffer = zm_anchor_lock(loader->index, true, &anchor);
	zm_write(false, buffer, anchor, &loader->anchor, sizeof(ZmAnchor));
	UnlockReleaseBuffer(buffer);
	for (int i = 0; i < 2; i++)
		MemoryContextDelete(loader->memory[i]);
}
