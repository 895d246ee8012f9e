/*
 * seal.c
 *	  Narrows and seals the entries of all-visible zones.
 *
 * Inserts only widen entries, and deletes leave them as they are.  Sealing
 * recomputes an entry from its rows, so that its bounds are tight again and its
 * counts and sums can answer an aggregate.
 *
 * The sealer marks an entry, reads the zone, and writes the result only if no
 * insert has taken the mark away.  A mark has no owner, so there must be one
 * sealer at a time: the caller holds ShareUpdateExclusiveLock, or a stronger
 * lock, on the table.
 */
#include "postgres.h"

#include "commands/vacuum.h"
#include "miscadmin.h"
#include "utils/memutils.h"

#include "compat.h"
#include "heap/visibility.h"
#include "maintain/maintain.h"
#include "maintain/summarize.h"
#include "maintain/sweep.h"
#include "maintain/watch.h"
#include "rollup/rolled.h"
#include "search/overlap.h"
#include "storage/expressions.h"
#include "storage/wait.h"
#include "storage/wal.h"
#include "stripe/stored.h"
#include "tree/grow.h"
#include "tree/widen.h"

/* Zones of a partial index that one VACUUM reads although nothing told it of a change. */
#define MAX_REVISITS 4096

/* A leaf whose marked zones have been read, and are not sealed yet. */
typedef struct ReadLeaf
{
	ZmAddress address;
	ZmZoneSummary *zones;
} ReadLeaf;

typedef struct Sealer
{
	ZmIndex *index;
	Relation heap;
	ZmSealer who;
	ZmVisibility visibility;
	BufferAccessStrategy strategy;
	ZmGuard *guard; /* for reading; NULL if an error is to end the sealing */
	ZmBuilder *builder;	   /* NULL if there are no segments */
	ZmZoneSummary *zones;  /* one for each position of the current leaf */
	char *recomputed;	   /* their entries */
	MemoryContext scratch; /* for what the kinds allocate */
	int64 zones_done;

	ZmSweeper *sweeper;	   /* NULL if there is no locator */
	MemoryContext waiting; /* of the leaves that wait for the sweep */
	List *read_leaves;
	int revisits; /* that are left */
	ZmZone revisit_from;
} Sealer;

/* A request to read some zones of the current leaf. */
typedef struct Reading
{
	Sealer *sealer;
	ZmSlice slice;
} Reading;

/*
 * A HOT update can take a row out of a partial index without a call of ours, and its run
 * must go all the same.  So each VACUUM reads some of the other zones too, in turn.
 */
static bool
is_due_for_revisit(Sealer *sealer, ZmZone zone, const char *entry)
{
	if (sealer->revisits == 0 || zone < sealer->revisit_from ||
		zm_entry_is_empty(zm_layout(sealer->index, 0), entry))
		return false;
	if (--sealer->revisits == 0)
		sealer->revisit_from = zone + 1;
	return true;
}

/*
 * Sets "wanted" for the zones that are worth reading.  Returns false if none
 * is.
 */
static bool
choose_zones(Sealer *sealer, ZmAddress leaf, const char *entries)
{
	const ZmLayout *layout = zm_layout(sealer->index, 0);
	bool any = false;

	for (int position = 0; position < layout->fanout; position++)
	{
		const char *entry = entries + (Size) position * layout->width;
		bool wanted =
			(zm_zone_could_improve(sealer->index, entry, sealer->who) ||
			 is_due_for_revisit(sealer, leaf.first_zone + position, entry)) &&
			zm_all_visible(&sealer->visibility, leaf, position);

		sealer->zones[position] =
			(ZmZoneSummary){wanted, !zm_entry_is_empty(layout, entry)};
		any |= wanted;
	}
	return any;
}

static void
mark_zone(Sealer *sealer, const ZmZoneSummary *zone, char *entry)
{
	zm_entry_transition(entry, ZM_ON_MARK, 0);
}

/* Stores what was read, unless an insert has taken the mark away meanwhile. */
static void
finish_zone(Sealer *sealer, const ZmZoneSummary *zone, char *entry)
{
	const ZmLayout *layout = zm_layout(sealer->index, 0);
	bool exact = !zone->incomplete && !sealer->index->partial;

	if (zm_entry_state(entry) != ZM_SEALING)
		return;
	if (!zone->all_visible)
	{
		zm_entry_transition(entry, ZM_ON_GIVE_UP, 0);
		return;
	}

	if (!zone->incomplete)
	{
		zm_entry_keep(layout, zone->entry, entry, zone->unread);
		zm_entry_copy_fields(layout, entry, zone->entry);
	}
	zm_entry_transition(entry, exact ? ZM_ON_SEAL : ZM_ON_NARROW,
						zone->incomplete || zone->unread ? ZM_ENTRY_UNREAD : 0);
	sealer->zones_done++;
}

/* Changes the entries of the wanted zones, all in one WAL record. */
static void
change_zones(Sealer *sealer, ZmAddress leaf, char *entries,
			 void (*change)(Sealer *, const ZmZoneSummary *, char *))
{
	const ZmLayout *layout = zm_layout(sealer->index, 0);
	Size size = (Size) layout->fanout * layout->width;
	ZmLockedPage page;

	zm_lock_page(&page, sealer->index, leaf, true);
	memcpy(entries, page.entries, size);
	for (int position = 0; position < layout->fanout; position++)
	{
		if (sealer->zones[position].wanted)
			change(sealer, &sealer->zones[position],
				   entries + (Size) position * layout->width);
	}
	zm_write(sealer->index->logged, page.buffer, page.entries, entries, size);
	zm_unlock_page(&page);
}

/*
 * Each reading has a summarizer of its own, because an error leaves the read
 * stream and the state of the expressions unusable.  The sealer's zones change
 * only after all has gone well.
 */
static void
read_zones(void *arg)
{
	Sealer *sealer = ((const Reading *) arg)->sealer;
	ZmSlice slice = ((const Reading *) arg)->slice;
	Size width = zm_layout(sealer->index, 0)->width;
	ZmSummarizer *summarizer = zm_summarizer_begin(
		sealer->index, sealer->heap, zm_index_info(sealer->index->rel),
		ZM_ROWS_ALL_VISIBLE, NULL, sealer->strategy);

	summarizer->in_vacuum = sealer->who == ZM_SEALER_VACUUM;
	summarizer->builder = sealer->builder;
	if (sealer->sweeper != NULL)
		summarizer->key_taker = (ZmKeyTaker){
			zm_sweeper_take_page, sealer->sweeper, zm_sweeper_wants_page};
	memcpy(summarizer->zones + slice.position, sealer->zones + slice.position,
		   sizeof(ZmZoneSummary) * slice.count);
	zm_summarize(summarizer, slice);
	zm_summarizer_end(summarizer);

	for (int position = slice.position; position < slice.position + slice.count;
		 position++)
	{
		if (!sealer->zones[position].wanted)
			continue;
		sealer->zones[position] = summarizer->zones[position];
		sealer->zones[position].entry =
			memcpy(sealer->recomputed + position * width,
				   summarizer->zones[position].entry, width);
	}
}

/* Returns false if the guard caught an error. */
static bool
try_reading(Sealer *sealer, ZmSlice slice)
{
	bool done =
		zm_guarded(sealer->guard, read_zones, &(Reading){sealer, slice});

	MemoryContextReset(sealer->scratch);
	return done;
}

/*
 * Reads what the sealer and the builder want of a slice.
 *
 * One bad row should cost only its own zone's seal, so after a failure the zones
 * are tried one by one.  Those that fail again are not known to be all-visible,
 * and finish_zone() gives them up.
 */
static void
read_slice(Sealer *sealer, ZmSlice slice)
{
	ZmBuilder *builder = sealer->builder;
	bool is_wanted =
		builder != NULL &&
		zm_builder_enter(builder, slice.leaf.first_zone + slice.position);

	for (int i = 0; i < slice.count; i++)
		is_wanted |= sealer->zones[slice.position + i].wanted;
	if (is_wanted && builder != NULL)
		zm_builder_prepare(builder);
	if (!is_wanted || try_reading(sealer, slice))
		return;
	if (builder != NULL)
		zm_builder_miss_pages(builder);
	for (int i = 0; i < slice.count; i++)
		(void) try_reading(sealer,
						   (ZmSlice){slice.leaf, slice.position + i, 1});
}

/* Trims the locator by what has been read, and only then seals those zones. */
static void
finish_leaves(Sealer *sealer)
{
	MemoryContext old = MemoryContextSwitchTo(sealer->scratch);
	PGAlignedBlock entries;
	ListCell *cell;

	if (sealer->sweeper != NULL)
		zm_sweep(sealer->sweeper);
	foreach(cell, sealer->read_leaves)
	{
		const ReadLeaf *leaf = lfirst(cell);

		CHECK_FOR_INTERRUPTS();
		sealer->zones = leaf->zones;
		change_zones(sealer, leaf->address, entries.data, finish_zone);
		MemoryContextReset(sealer->scratch);
	}
	if (sealer->builder != NULL)
		zm_builder_flag_rolled(sealer->builder);
	MemoryContextSwitchTo(old);
	MemoryContextReset(sealer->waiting);
	sealer->read_leaves = NIL;
}

/* Marks the zones of a leaf that are worth reading, and leaves them to be finished. */
static void
mark_leaf(Sealer *sealer, ZmAddress address, char *entries)
{
	MemoryContext old = MemoryContextSwitchTo(sealer->waiting);
	ReadLeaf *leaf = palloc(sizeof(ReadLeaf));

	*leaf = (ReadLeaf){address, sealer->zones};
	sealer->read_leaves = lappend(sealer->read_leaves, leaf);
	sealer->recomputed = palloc(ZM_CONTENTS_SIZE);
	MemoryContextSwitchTo(old);

	/*
	 * A row whose insert came before the mark is on a page that the summarizer
	 * will find: it asks for the heap's length again when a zone ends beyond.
	 */
	zm_wait_point("seal-before-mark");
	change_zones(sealer, address, entries, mark_zone);
	zm_wait_point("seal-after-mark");
	if (sealer->sweeper != NULL)
		zm_sweeper_enter_leaf(sealer->sweeper, address);
}

/* Reads what is wanted of a leaf, a segment's share at a time. */
static void
read_leaf(Sealer *sealer, ZmAddress address, char *entries)
{
	int fanout = zm_layout(sealer->index, 0)->fanout;
	MemoryContext old = MemoryContextSwitchTo(sealer->scratch);
	bool is_marked;

	Assert(address.level == 0);
	sealer->zones =
		MemoryContextAlloc(sealer->waiting, sizeof(ZmZoneSummary) * fanout);
	is_marked = choose_zones(sealer, address, entries);
	if (is_marked)
		mark_leaf(sealer, address, entries);
	for (int position = 0; position < fanout;)
	{
		ZmSlice slice = zm_slice_at(sealer->index, address, position);

		read_slice(sealer, slice);
		position += slice.count;
	}
	MemoryContextSwitchTo(old);

	if (!is_marked)
	{
		pfree(sealer->zones);
		return;
	}
	zm_wait_point("seal-after-read");
	if (sealer->sweeper == NULL ||
		zm_sweeper_is_full(sealer->sweeper, sealer->waiting->mem_allocated))
		finish_leaves(sealer);
}

/* Lets the kinds that rank a page's entries against each other do so. */
static void
rank_page(Sealer *sealer, ZmAddress address, char *entries)
{
	const ZmLayout *layout = zm_layout(sealer->index, address.level);
	Size size = (Size) layout->fanout * layout->width;

	for (int i = 0; i < layout->nfields; i++)
	{
		const ZmField *field = &layout->fields[i];
		ZmLockedPage page;

		if (field->kind->rank == NULL)
			continue;
		zm_lock_page(&page, sealer->index, address, true);
		memcpy(entries, page.entries, size);
		field->kind->rank(field, entries, layout->width, layout->fanout);
		zm_write(sealer->index->logged, page.buffer, page.entries, entries,
				 size);
		zm_unlock_page(&page);
	}
}

/* What to do to a page after its children.  "last_child" is the position of the last. */
typedef void (*PageWork)(Sealer *sealer, ZmAddress address, char *entries,
						 int last_child);

static void
read_if_leaf(Sealer *sealer, ZmAddress address, char *entries, int last_child)
{
	if (address.level == 0)
		read_leaf(sealer, address, entries);
}

/*
 * Every parent is recomputed, not only those of the leaves that changed: an
 * earlier sealer may have stopped halfway, and closing an entry never seals it.
 */
static void
update_parent(Sealer *sealer, ZmAddress address, char *entries, int last_child)
{
	MemoryContext old = MemoryContextSwitchTo(sealer->scratch);

	zm_close_entries_before(sealer->index, address, last_child);
	rank_page(sealer, address, entries);
	zm_recompute_parent(sealer->index, address);
	MemoryContextSwitchTo(old);
	MemoryContextReset(sealer->scratch);
}

static void
walk_subtree(Sealer *sealer, ZmAddress address, PageWork work)
{
	const ZmLayout *layout = zm_layout(sealer->index, address.level);
	char *entries = palloc(ZM_CONTENTS_SIZE);
	int last_child = 0;

	CHECK_FOR_INTERRUPTS();
	if (sealer->who == ZM_SEALER_VACUUM)
		zm_vacuum_delay_point();

	zm_copy_entries(sealer->index, address, 0, layout->fanout, entries);
	for (int position = 0; address.level > 0 && position < layout->fanout;
		 position++)
	{
		BlockNumber child =
			zm_entry_child(entries + (Size) position * layout->width);

		if (child == ZM_NO_CHILD)
			continue;
		walk_subtree(sealer,
					 zm_child_address(sealer->index, address, position, child),
					 work);
		last_child = position;
	}
	work(sealer, address, entries, last_child);
	pfree(entries);
}

static void
seal_leaves(Sealer *sealer, ZmGuard *guard)
{
	ZmIndex *index = sealer->index;
	bool revisits = ZM_HAVE_SUMMARIZING_AM && index->partial &&
					zm_has_locator(index) && sealer->who == ZM_SEALER_VACUUM;

	sealer->waiting = AllocSetContextCreate(
		CurrentMemoryContext, "zonemap sealer leaves", 0, 32 * 1024, 64 * 1024);
	if (zm_has_locator(index))
		sealer->sweeper = zm_sweeper_create(index, sealer->heap,
											sealer->who == ZM_SEALER_VACUUM);
	if (revisits)
	{
		sealer->revisits = MAX_REVISITS;
		sealer->revisit_from = zm_meta_read_tail(index->rel).revisit_from;
	}

	sealer->builder =
		zm_builder_create(index, sealer->heap, sealer->who, guard);
	walk_subtree(sealer, zm_root_address(index), read_if_leaf);
	if (sealer->builder != NULL)
		zm_builder_leave(sealer->builder);
	finish_leaves(sealer);
	if (sealer->builder != NULL)
		zm_builder_end(sealer->builder);
	if (revisits)
		ZM_META_WRITE(index, revisit_from,
					  sealer->revisits > 0 ? 0 : (uint32) sealer->revisit_from);
}

/* Measures and stores the overlap of the zones, for the planner. */
void
zm_remeasure(ZmIndex *index, Relation heap)
{
	zm_overlap_update(
		index, zm_zones_in_blocks(index, RelationGetNumberOfBlocks(heap)));
	if (zm_has_locator(index))
		zm_watch_locator(index, heap);
	if (zm_has_rollups(index))
		ZM_META_WRITE(index, rollup_stats, zm_rollups_measure(index, heap));
	if (zm_has_stripes(index))
		ZM_META_WRITE(index, stripe_stats,
					  zm_stripes_measure(index, heap).stats);
}

/*
 * Narrows and seals what it can, makes the rollups and stripes that are due, and returns
 * the number of zones that were recomputed.  With a guard, a zone whose rows raise an error
 * is left unsealed.  A build has done its leaves, and needs only the levels above.
 */
int64
zm_seal(ZmIndex *index, Relation heap, ZmSealer who,
		BufferAccessStrategy strategy, ZmGuard *guard)
{
	MemoryContext context = AllocSetContextCreate(
		CurrentMemoryContext, "zonemap sealer", ALLOCSET_DEFAULT_SIZES);
	MemoryContext old = MemoryContextSwitchTo(context);
	Sealer sealer = {.index = index,
					 .heap = heap,
					 .who = who,
					 .strategy = strategy,
					 .guard = zm_summarizing_can_fail(index) ? guard : NULL};

	sealer.scratch = AllocSetContextCreate(context, "zonemap sealer page",
										   ALLOCSET_DEFAULT_SIZES);
	zm_index_begin_writes(index);
	zm_visibility_begin(&sealer.visibility, index, heap);

	if (who != ZM_SEALER_BUILD)
		seal_leaves(&sealer, guard);
	walk_subtree(&sealer, zm_root_address(index), update_parent);
	zm_remeasure(index, heap);

	zm_visibility_end(&sealer.visibility);
	MemoryContextSwitchTo(old);
	MemoryContextDelete(context);
	return sealer.zones_done;
}
