/*
 * builder.c
 *	  Makes each segment's rollup and stripe from the pages that the summarizer reads.
 *
 * On entering a segment we decide what it is to get.  It gets a rollup if all its zones are
 * about to be sealed, and it has none that holds.  It gets a new stripe if that would gain a
 * sixteenth of its pages: scattered updates touch every segment, and must not have each VACUUM
 * write the whole index again.
 *
 * The summarizer then hands us each page that we want, along with those that it wants itself.
 * We in turn give it the pages that the old stripe still has.  So a changed heap page is read
 * once, and an unchanged one not at all.
 *
 * Both structures are optional.  In VACUUM, a failure to store one ends only the storing.
 */
#include "postgres.h"

#include "access/visibilitymap.h"
#include "miscadmin.h"
#include "port/pg_bitutils.h"
#include "utils/memutils.h"

#include "maintain/builder.h"
#include "rollup/partition.h"
#include "rollup/rolled.h"
#include "storage/wait.h"
#include "stripe/draft.h"
#include "stripe/stored.h"

#define REWRITE_FOR_ONE_IN 16
#define NO_SEGMENT PG_UINT32_MAX

/* A stripe takes no more pages once it has this much memory. */
#define DRAFT_MEMORY ((Size) Max(maintenance_work_mem / 4, 2048) * 1024)

/* The work on one segment. */
typedef struct Work
{
	uint32 segment;
	ZmBlockRange blocks;

	bool rolls; /* it is due for a rollup, and no page has been missed */
	ZmPartition *partition; /* NULL if there is nothing to part its rows by */

	ZmDraft *draft; /* NULL if the stripe stays */
	bool drafts_page;
	bool gains; /* the draft has something that the old stripe has not */

	bool has_looked; /* for the old stripe */
	bool *stored;	 /* its pages that still hold, or NULL if there are none */
} Work;

struct ZmBuilder
{
	ZmIndex *index;
	ZmSealer who;
	ZmGuard *guard; /* NULL if an error is to end all the work */
	ZmVisibility visibility;
	ZmSegments segments;
	MemoryContext context;
	MemoryContext work_context;
	Work work;

	ZmStripe *old;
	ZmVectorSpace *spaces; /* for each of its columns */
	ZmStoreWriter *writer; /* NULL until something is stored */
	bool cannot_store;
	List *rolled; /* segments whose zones are yet to be flagged */
};

/* Might reading the zone again give a better leaf entry than this one? */
bool
zm_zone_could_improve(const ZmIndex *index, const char *entry, ZmSealer who)
{
	ZmSealState state = zm_entry_state(entry);

	if (zm_entry_is_empty(zm_layout(index, 0), entry))
		return false;
	if (state != ZM_SEALED && state != ZM_NARROWED)
		return true;
	if (zm_entry_flags(entry) & ZM_ENTRY_UNREAD)
		return who != ZM_SEALER_VACUUM;
	return zm_entry_is_outdated(zm_layout(index, 0), entry);
}

/* Returns a builder, or NULL if the index needs none.  The caller is a sealer, or part of a build. */
ZmBuilder *
zm_builder_create(ZmIndex *index, Relation heap, ZmSealer who, ZmGuard *guard)
{
	ZmBuilder *builder;

	if (!zm_has_rollups(index) && !zm_has_stripes(index))
		return NULL;
	builder = palloc(sizeof(ZmBuilder));
	*builder = (ZmBuilder){index, who, guard, .context = CurrentMemoryContext,
						   .work.segment = NO_SEGMENT};
	builder->work_context = AllocSetContextCreate(
		CurrentMemoryContext, "zonemap segment", ALLOCSET_DEFAULT_SIZES);
	zm_visibility_begin(&builder->visibility, index, heap);
	builder->segments = zm_segments_open(index, &builder->visibility);
	if (zm_has_stripes(index) && who != ZM_SEALER_BUILD)
	{
		builder->old = zm_stripe_create(index);
		builder->spaces = palloc(sizeof(ZmVectorSpace) * index->ncolumns);
	}
	return builder;
}

/* What a segment's entries say that it needs.  Parts are those of zones. */
typedef struct Survey
{
	bool can_roll;
	bool lacks_rollup;
	int parts;	/* of the zones that have rows */
	int gained; /* by a new stripe */
} Survey;

static void
survey_zone(ZmBuilder *builder, Survey *survey, ZmZone zone, const char *entry,
			bool has_stripe)
{
	const ZmIndex *index = builder->index;
	bool is_read = zm_zone_could_improve(index, entry, builder->who);
	ZmParts held;

	survey->can_roll &=
		is_read || zm_entry_is_exact(zm_layout(index, 0), entry);
	survey->lacks_rollup |=
		is_read || !(zm_entry_flags(entry) & ZM_ENTRY_ROLLED);
	if (!zm_has_stripes(index) ||
		zm_entry_rows(zm_layout(index, 0), entry) == 0)
		return;

	/* zonemap_refresh can evaluate the expressions that VACUUM could not. */
	held = has_stripe && !(is_read && (zm_entry_flags(entry) & ZM_ENTRY_UNREAD))
			   ? ZM_STORED_PARTS(entry)
			   : 0;
	survey->parts += pg_number_of_ones[zm_zone_parts(index)];
	if (held != zm_zone_parts(index))
		survey->gained += pg_number_of_ones
			[zm_visible_parts(&builder->visibility, zone, NULL) & ~held];
}

/* Decides what the segment is to get.  Returns whether that includes a stripe. */
static bool
plan_work(ZmBuilder *builder, Work *work)
{
	const ZmIndex *index = builder->index;
	bool has_stripe =
		zm_has_stripes(index) &&
		zm_segment_entry(&builder->segments, work->segment, ZM_STRIPE_OBJECT)
				.block != 0;
	Survey survey = {true};
	ZmSlice slice = {0};

	while (zm_next_slice(&builder->segments, work->segment, &slice))
	{
		PGAlignedBlock entries;

		zm_copy_entries(index, slice.leaf, slice.position, slice.count,
						entries.data);
		survey.can_roll &=
			zm_count_visible(&builder->visibility, slice.leaf, slice.position,
							 slice.count) == slice.count;
		for (int i = 0; i < slice.count; i++)
			survey_zone(builder, &survey,
						slice.leaf.first_zone + slice.position + i,
						entries.data + (Size) i * zm_layout(index, 0)->width,
						has_stripe);
	}
	work->rolls =
		zm_has_rollups(index) && survey.can_roll && survey.lacks_rollup;
	work->gains = has_stripe && survey.parts == 0;
	return work->gains ||
		   (survey.gained > 0 &&
			(!has_stripe || builder->who == ZM_SEALER_REFRESH ||
			 survey.gained * REWRITE_FOR_ONE_IN >= survey.parts));
}

/*
 * Moves to a zone's segment, which is the current one or a later one.  Returns whether we want
 * any of its pages.
 */
bool
zm_builder_enter(ZmBuilder *builder, ZmZone zone)
{
	const ZmIndex *index = builder->index;
	uint64 segment = zone / index->zones_per_segment;
	Work *work = &builder->work;
	MemoryContext old;
	bool drafts = zm_has_stripes(index);

	if (segment != work->segment)
		zm_builder_leave(builder);
	if (work->segment != NO_SEGMENT || builder->cannot_store ||
		zm_segment_object(index, segment + 1, 0) >= PG_UINT32_MAX)
		return work->partition != NULL || work->draft != NULL;

	old = MemoryContextSwitchTo(builder->work_context);
	work->segment = (uint32) segment;
	work->blocks =
		zm_segment_blocks(index, segment, builder->visibility.nblocks);
	if (builder->who == ZM_SEALER_BUILD)
		work->rolls = zm_has_rollups(index);
	else
		drafts = plan_work(builder, work);
	if (work->rolls)
		work->partition =
			zm_partition_create(index, work->blocks.end - work->blocks.first);
	if (drafts)
		work->draft =
			zm_draft_create(index, work->blocks.end - work->blocks.first);
	MemoryContextSwitchTo(old);
	if (work->rolls || drafts)
		zm_wait_point("builder-before-read");
	return work->rolls || drafts;
}

/* Says that some pages of the segment will not be given, so that it can get no rollup. */
void
zm_builder_miss_pages(ZmBuilder *builder)
{
	builder->work.rolls = false;
	builder->work.partition = NULL;
}

/*
 * Is a page worth reading for us alone?  If it is wanted but not all-visible, it is missed.
 * The summarizer may run in a subtransaction, and so brings its own pin on the map.
 */
bool
zm_builder_wants_page(ZmBuilder *builder, BlockNumber block, Buffer *map)
{
	Work *work = &builder->work;

	if (work->partition == NULL && work->draft == NULL)
		return false;
	if (VM_ALL_VISIBLE(builder->visibility.heap, block, map))
		return true;
	zm_builder_miss_pages(builder);
	return false;
}

static void
load_old_stripe(void *arg)
{
	ZmBuilder *builder = arg;

	if (!zm_stripe_open(builder->old, &builder->segments,
						builder->work.segment) ||
		!zm_stripe_load(builder->old, zm_all_columns(builder->index)))
		builder->work.stored = NULL;
}

/* Call this before any page of the segment is read.  In VACUUM, a damaged stripe is done without. */
void
zm_builder_prepare(ZmBuilder *builder)
{
	Work *work = &builder->work;
	bool *stored;

	if (work->has_looked || builder->old == NULL || work->segment == NO_SEGMENT)
		return;
	work->has_looked = true;
	stored =
		memset(MemoryContextAlloc(builder->work_context, ZM_MAX_STRIPE_PAGES),
			   true, ZM_MAX_STRIPE_PAGES);
	if (zm_keep_stored(&builder->segments, work->segment, stored) == 0)
		return;
	work->stored = stored;
	if (!zm_guarded(builder->guard, load_old_stripe, builder))
		work->stored = NULL;
}

/* Did the old stripe hold for a page when we looked, whichever of its columns it has? */
static bool
was_stored(ZmBuilder *builder, uint32 page)
{
	const Work *work = &builder->work;

	return work->stored != NULL && zm_stripe_has_page(builder->old, page, 0) &&
		   work->stored[page];
}

/* Can the old stripe give the page's rows?  We ourselves can do without omitted values. */
bool
zm_builder_has_page(ZmBuilder *builder, BlockNumber block, bool with_all_values)
{
	uint32 page = block - builder->work.blocks.first;

	return was_stored(builder, page) &&
		   builder->old->contents.lacking[page] == 0 &&
		   (builder->old->contents.omitted == 0 || !with_all_values);
}

/*
 * Gives the rows of such a page, and returns their number.  They are right if the page is still
 * all-visible, since nothing has made it so again.  Otherwise this returns -1.
 */
int
zm_builder_stored_rows(ZmBuilder *builder, BlockNumber block, Buffer *map,
					   ZmVector *vectors)
{
	if (!VM_ALL_VISIBLE(builder->visibility.heap, block, map))
		return -1;
	return zm_stripe_page_rows(builder->old, block - builder->work.blocks.first,
							   builder->spaces, vectors);
}

/* Announces a page.  After an error, the summarizer may come again with those that we have had. */
void
zm_builder_start_page(ZmBuilder *builder, BlockNumber block, bool all_visible)
{
	Work *work = &builder->work;
	uint32 page = block - work->blocks.first;

	if (!all_visible)
		zm_builder_miss_pages(builder);
	work->drafts_page =
		all_visible && work->draft != NULL && block < work->blocks.end &&
		page >= work->draft->next_page &&
		MemoryContextMemAllocated(builder->work_context, true) < DRAFT_MEMORY;
	if (work->drafts_page)
		zm_draft_start_page(work->draft, page);
}

/* Adds some rows of that page.  "lacking" has a bit for each column that could not be computed. */
void
zm_builder_add(ZmBuilder *builder, const ZmVector *vectors, int count,
			   uint32 lacking)
{
	Work *work = &builder->work;
	MemoryContext old = MemoryContextSwitchTo(builder->work_context);

	if (lacking != 0)
		zm_builder_miss_pages(builder);
	if (work->partition != NULL &&
		!zm_partition_add(work->partition, vectors, count))
		work->partition = NULL;
	if (work->drafts_page)
		zm_draft_add(work->draft, vectors, count, lacking);
	MemoryContextSwitchTo(old);
}

void
zm_builder_end_page(ZmBuilder *builder)
{
	Work *work = &builder->work;
	uint32 page;

	if (!work->drafts_page)
		return;
	page = work->draft->next_page;
	zm_draft_end_page(work->draft);
	work->gains |= !was_stored(builder, page) ||
				   (builder->old->contents.lacking[page] &
					~work->draft->contents.lacking[page]) != 0;
}

static ZmStoreWriter *
writer_of(ZmBuilder *builder)
{
	if (builder->writer == NULL)
	{
		MemoryContext old = MemoryContextSwitchTo(builder->context);

		builder->writer = zm_store_writer_create(
			builder->index, builder->who == ZM_SEALER_BUILD);
		builder->segments =
			zm_segments_open(builder->index, &builder->visibility);
		MemoryContextSwitchTo(old);
	}
	return builder->writer;
}

static void
store_work(void *arg)
{
	ZmBuilder *builder = arg;
	Work *work = &builder->work;

	if (work->rolls)
	{
		uint32 object = (uint32) zm_segment_object(
			builder->index, work->segment, ZM_ROLLUP_OBJECT);
		bool is_useful =
			work->partition != NULL && zm_partition_finish(work->partition);
		uint32 version = 0;

		if (is_useful || zm_segment_entry(&builder->segments, work->segment,
										  ZM_ROLLUP_OBJECT)
								 .block != 0)
			version = zm_store_remove(writer_of(builder), object);
		if (is_useful)
			zm_store_put(builder->writer, object, version + 1,
						 zm_partition_encode(work->partition));
	}
	if (work->gains && (zm_draft_encode(work->draft) > 0 ||
						builder->segments.directory.first != 0))
		zm_stripe_replace(writer_of(builder), builder->index, work->segment,
						  work->draft);
}

/* After an error the writer is not used again, and so leaves the store for the next to tidy. */
static void
try_storing(ZmBuilder *builder, void (*store)(void *arg))
{
	if (!builder->cannot_store)
		builder->cannot_store = !zm_guarded(builder->guard, store, builder);
}

/* Stores what has been made of the current segment, and flags the stripe's pages. */
void
zm_builder_leave(ZmBuilder *builder)
{
	Work *work = &builder->work;
	MemoryContext old = MemoryContextSwitchTo(builder->work_context);

	if (work->rolls || work->gains)
	{
		zm_wait_point("builder-after-read");
		try_storing(builder, store_work);
		zm_wait_point("builder-before-flags");
	}
	if (work->gains && !builder->cannot_store)
		zm_flag_stored(&builder->segments, work->segment,
					   &work->draft->contents);
	MemoryContextSwitchTo(builder->context);
	if (work->rolls && !builder->cannot_store)
		builder->rolled = lappend_oid(builder->rolled, work->segment);
	MemoryContextSwitchTo(old);
	MemoryContextReset(builder->work_context);
	*work = (Work){NO_SEGMENT};
}

/* Has the stored rollups believed.  Call this once the zones of the segments that we have left are sealed. */
void
zm_builder_flag_rolled(ZmBuilder *builder)
{
	for (int i = 0; i < list_length(builder->rolled); i++)
	{
		CHECK_FOR_INTERRUPTS();
		zm_segment_note_rolled(&builder->segments,
							   list_nth_oid(builder->rolled, i));
	}
	list_free(builder->rolled);
	builder->rolled = NIL;
}

static void
finish_writer(void *arg)
{
	zm_store_writer_finish(((ZmBuilder *) arg)->writer);
}

/* Call this once the last segment has been left, and its zones are sealed. */
void
zm_builder_end(ZmBuilder *builder)
{
	zm_builder_flag_rolled(builder);
	if (builder->writer != NULL)
		try_storing(builder, finish_writer);
	zm_visibility_end(&builder->visibility);
	MemoryContextDelete(builder->work_context);
}
