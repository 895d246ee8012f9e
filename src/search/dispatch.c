/*
 * dispatch.c
 *	  The one source of candidate pages: which heap pages a search has to read.
 *
 * Every plan node and the bitmap scan give a source their condition, and get back
 * ranges of heap pages, each tagged with a verdict: ZM_ALL if every row there meets
 * the condition, and ZM_SOME if the rows must be tested.  No page comes twice in one
 * search, except for different windows of keys.  Which structure of the index is walked, and how, is up to a producer; the
 * callers know none of them.
 *
 * A source holds no lock between calls.  What it says stays true of the rows that a
 * snapshot taken before the search sees.
 */
#include "postgres.h"

#include "storage/bufmgr.h"

#include "search/producer.h"
#include "storage/wait.h"

/*
 * Returns a source that gives pages in the table's order, and allocates in the
 * context that is current now.  "counts" asks for counters, which cost a
 * little.
 */
ZmSource *
zm_source_create(ZmIndex *index, Relation heap, Snapshot snapshot, bool counts)
{
	ZmSource *source = palloc0(sizeof(ZmSource));

	source->index = index;
	source->heap = heap;
	source->snapshot = index->snapshot = snapshot;
	source->counts = counts;
	source->walker = &zm_in_table_order;
	zm_cursor_init(&source->cursor, index, false);
	return source;
}

/* Has the source give only those pages that no other participant has taken. */
void
zm_source_share(ZmSource *source, ZmSharedSearch *shared)
{
	Assert(source->keys == NULL);
	source->shared = shared;
}

/* Has the next searches offer sealed entries and rollups first, and leave out what is taken. */
void
zm_source_offer_summaries(ZmSource *source, ZmSummaryTaker taker)
{
	Assert(source->walker == &zm_in_table_order);
	source->taker = taker;
	source->cursor.copy_entries = true;
}

/*
 * Unless "use" is NULL, has the next searches pause at each stripe that is of use for enough of their
 * pages, and leave those pages out.  See stripes.c.
 */
void
zm_source_use_stripes(ZmSource *source, const ZmStripeUse *use)
{
	Assert(source->keys == NULL);
	source->uses_stripes = use != NULL && zm_has_stripes(source->index) &&
						   zm_seals_usable(source->index, source->snapshot);
	if (use != NULL)
		source->stripe_use = *use;
}

/*
 * Has the source give the pages best first for a sort order: see key_order.c and
 * windows.c.  Its queue is kept in "context", which the caller empties before each start.
 */
void
zm_source_order_by(ZmSource *source, ZmSortKey *keys, int nkeys,
				   ZmKeyOrder order, MemoryContext context)
{
	Assert(source->shared == NULL && !zm_source_has_taker(source));
	source->keys = keys;
	source->order = order;
	source->walker = &zm_in_key_order;
	zm_frontier_init(&source->frontier, source->index, keys, nkeys, context);
}

/* Says that the next searches may be stopped after their first rows. */
void
zm_source_expect_stop(ZmSource *source)
{
	source->may_stop = true;
}

/* Passes on what the planner expects of skipping. */
void
zm_source_advise_skip(ZmSource *source, ZmSkipAdvice advice)
{
	source->skip_advice = advice;
}

static void
choose_producer(ZmSource *source)
{
	bool has_tasted = source->ntasted > 0;

	if (source->keys != NULL)
		source->producer =
			zm_open_windows(source) ? &zm_in_windows : source->walker;
	else if (source->is_steered && zm_open_steered(source))
		source->producer = &zm_in_windows;
	else
		source->producer = zm_locate(source) ? &zm_by_locator : source->walker;
	if (source->producer == source->walker)
	{
		zm_lock_for_zones(source);
		zm_count(source, ZM_COUNT_BY_ZONES, 1);
	}
	else
		zm_count(source, ZM_COUNT_BY_LOCATOR, !has_tasted);
	source->sorts = false;
	if (source->is_tasting)
		return;
	zm_start_sorting(source);
	source->producer->start(source);
}

/*
 * Says whether the caller is to steer the next searches through the locator: see windows.c.  One
 * that cannot be steered has no windows, and gives all its pages in the table's order.
 */
void
zm_source_set_steered(ZmSource *source, bool is_steered)
{
	Assert(source->shared == NULL && source->keys == NULL);
	source->is_steered = is_steered;
}

/*
 * Starts a search, or starts again.  The condition and the current memory context
 * must last as long as the search.
 */
void
zm_source_start(ZmSource *source, const ZmCond *cond)
{
	source->cond = cond;
	source->done = false;
	source->at_head = true;
	source->counted = 0;
	source->cause = ZM_CAUSE_CONDITION;
	source->suspects = NULL;
	source->skipping = NULL;
	source->claimed_end = 0;
	zm_visibility_end(&source->visibility);
	source->visibility.index = source->segments.index = NULL;
	source->context = CurrentMemoryContext;
	if (source->counts)
		source->heap_zones = zm_zones_in_blocks(
			source->index, RelationGetNumberOfBlocks(source->heap));

	source->is_tasting = false;
	source->ntasted = 0;
	zm_start_locking(source);
	choose_producer(source);
	zm_wait_point("search-before-pages");
}

/* A ZmRangeSource: gives the next pages to read, or false if there are none for now. */
bool
zm_source_next(void *arg, ZmBlockRange *range)
{
	ZmSource *source = arg;

	if (source->is_tasting && !zm_next_taste(source, range))
	{
		MemoryContext old = MemoryContextSwitchTo(source->context);

		choose_producer(source);
		MemoryContextSwitchTo(old);
	}
	if (!source->is_tasting && !(source->sorts ? zm_next_unstored(source, range)
											   : zm_produce(source, range)))
		return false;
	if (source->counts)
		zm_count_heap_pages(source, *range);
	return true;
}

/* A ZmPageListener.  Pages that were read for nothing may get their runs trimmed. */
void
zm_source_hear(void *arg, BlockNumber block, int number, bool has_rows,
			   bool lost_rows)
{
	ZmSource *source = arg;
	bool has_windows = zm_source_has_windows(source);

	if (has_windows)
		zm_windows_hear(source, block, number);

	/*
	 * The candidates of a partial index may all be rows that have left it.  And at the head
	 * of an order, a page may have been read for a dead row and yet have later ones.
	 */
	if (lost_rows &&
		(!has_rows || source->index->partial ||
		 (has_windows && source->at_head)) &&
		zm_has_locator(source->index))
		zm_suspect_page(
			source, block,
			has_windows ? &zm_source_visit(source, number)->window->low : NULL);

	/* A LIMIT may end the search at any row. */
	if (source->suspects != NULL && (has_rows || block == InvalidBlockNumber))
		zm_check_suspects(source);
}

/* Gives the taker pages until its first row is the next in order, or none are left. */
void
zm_source_read_in_order(ZmSource *source, const ZmRowTaker *taker)
{
	source->producer->read_in_order(source, taker);
}

/* Does this search give the locator's pages, in the table's order? */
bool
zm_source_is_located(const ZmSource *source)
{
	return source->producer == &zm_by_locator;
}

/* Has a search in the table's order come to its end, rather than to a pause? */
bool
zm_source_is_done(const ZmSource *source)
{
	return source->done;
}

/* Lets go of every pin.  The source can be started again. */
void
zm_source_release(ZmSource *source)
{
	if (BufferIsValid(source->leaf))
		ReleaseBuffer(source->leaf);
	source->leaf = InvalidBuffer;
	zm_visibility_end(&source->visibility);
}

/* Returns the counts of all the searches so far, if counting was asked for. */
uint64
zm_source_counter(const ZmSource *source, ZmCounter counter)
{
	return source->counters[counter];
}
