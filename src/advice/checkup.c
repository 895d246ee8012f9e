/*
 * checkup.c
 *	  Measures an index for the view zonemap_health.
 *
 * The view is polled, so this reads no heap page, and of a large index only a sample and the
 * zone tree's inner pages.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/ruleutils.h"

#include "advice/health.h"
#include "locator/find.h"
#include "rollup/rolled.h"
#include "search/estimate.h"
#include "search/overlap.h"
#include "storage/registry.h"
#include "storage/spread.h"
#include "stripe/stored.h"

#define SAMPLED_ZONES 400
#define SAMPLED_SEGMENTS 100

static BlockNumber
count_tree_pages(const ZmIndex *index, ZmAddress address)
{
	const ZmLayout *layout = zm_layout(index, address.level);
	BlockNumber pages = 1;
	char *entries;

	if (address.level == 0)
		return pages;
	CHECK_FOR_INTERRUPTS();
	entries = palloc(ZM_CONTENTS_SIZE);
	zm_copy_entries(index, address, 0, layout->fanout, entries);
	for (int position = 0; position < layout->fanout; position++)
	{
		BlockNumber child =
			zm_entry_child(entries + (Size) position * layout->width);

		if (child != ZM_NO_CHILD)
			pages += count_tree_pages(
				index, zm_child_address(index, address, position, child));
	}
	pfree(entries);
	return pages;
}

/* The store gets the pages that are in neither tree.  The file is measured last, as it may grow. */
static void
count_pages(ZmCheckup *checkup, ZmIndex *index, const ZmMetaTail *tail)
{
	BlockNumber others;

	if (zm_has_locator(index))
	{
		ZmAnchor *anchor;
		Buffer buffer = zm_anchor_lock(index, false, &anchor);

		checkup->free_locator_pages = anchor->free_pages;
		checkup->locator_pages =
			1 + anchor->leaves + anchor->inner_pages + anchor->free_pages;
		UnlockReleaseBuffer(buffer);
	}
	checkup->zone_pages = 1 +
						  zm_registry_pages(index->columns, index->ncolumns) +
						  count_tree_pages(index, zm_root_address(index));
	others = RelationGetNumberOfBlocks(index->rel) - checkup->zone_pages -
			 checkup->locator_pages;
	*(tail->store_roots.directory != 0 ? &checkup->rollup_pages
									   : &checkup->zone_pages) += others;
}

/* Names a collation, the version that runs, and the others that wrote to the index. */
static char *
describe_versions(const ZmIndex *index, const ZmColumn *column)
{
	const ZmCollation *collation = column->versions->collation;
	ZmRegistry *registry = palloc(sizeof(ZmRegistry));
	StringInfo text = makeStringInfo();
	const char *separator = ", after ";

	appendStringInfo(text, "%s: %.*s",
					 generate_collation_name(column->collation),
					 ZM_LIBRARY_BYTES, collation->library);
	zm_registry_read(index, zm_registry_page_of(index->columns, column),
					 registry);
	for (const ZmVersionRecord *record = registry->records;
		 record < registry->records + registry->count; record++)
	{
		if (record->id == column->versions->running)
			continue;
		appendStringInfo(text, "%s%.*s", separator, ZM_LIBRARY_BYTES,
						 record->library);
		separator = " and ";
	}
	return text->data;
}

/* A bit for each column whose bounds in the entry the running collation version cannot use. */
static uint32
unusable_columns(const ZmIndex *index, const char *entry)
{
	uint32 columns = 0;

	for (const ZmColumn *column = index->columns;
		 column < index->columns + index->ncolumns; column++)
	{
		if (column->order == ZM_ORDER_COLLATED &&
			zm_entry_bounds_status(zm_layout(index, 0), entry, column,
								   column->versions) == ZM_BOUNDS_UNUSABLE)
			columns |= (uint32) 1 << column->number;
	}
	return columns;
}

static void
sample_zones(ZmCheckup *checkup, ZmIndex *index, ZmVisibility *visibility)
{
	ZmZone heap_zones = zm_zones_in_blocks(index, visibility->nblocks);
	int nsamples = (int) Min(heap_zones, SAMPLED_ZONES);
	ZmVisit *visit = zm_visit_create(index, true);
	List *collations = NIL;
	uint32 columns = 0;
	double tried = 0;
	int sealed = 0;
	int unread = 0;
	int unpruned = 0;

	for (int i = 0; i < nsamples; i++)
	{
		ZmHit hit;
		ZmBlame blame;
		uint32 unusable;

		if (!zm_sample_zone(index, visit, i, nsamples, heap_zones, &hit))
			continue;
		zm_blame_begin(&blame, index->rel, hit.page.block);
		unusable = unusable_columns(index, hit.entry);
		zm_blame_end(&blame);
		tried++;
		if (zm_all_visible(visibility, hit.page, hit.position))
		{
			sealed += zm_entry_state(hit.entry) == ZM_SEALED;
			unread += (zm_entry_flags(hit.entry) & ZM_ENTRY_UNREAD) != 0;
		}
		unpruned += unusable != 0;
		columns |= unusable;
	}
	checkup->summarized_share =
		tried > 0 && !index->partial ? sealed / tried : -1;
	checkup->unread_share = tried > 0 ? unread / tried : -1;
	checkup->unpruned_share = tried > 0 ? unpruned / tried : -1;

	for (const ZmColumn *column = index->columns;
		 column < index->columns + index->ncolumns; column++)
	{
		if (!(columns >> column->number & 1) ||
			list_member_oid(collations, column->collation))
			continue;
		collations = lappend_oid(collations, column->collation);
		checkup->has_other_icu |= !column->versions->collation->identified;
		checkup->stale_collations = lappend(checkup->stale_collations,
											describe_versions(index, column));
	}
}

static void
sample_segments(ZmCheckup *checkup, ZmIndex *index, ZmVisibility *visibility)
{
	ZmSegments segments = zm_segments_open(index, visibility);
	uint32 nsegments = zm_segments_in_blocks(index, visibility->nblocks);
	int nsamples = (int) Min(nsegments, SAMPLED_SEGMENTS);
	double tried = 0;
	int current = 0;
	int stale = 0;

	for (int i = 0; i < nsamples; i++)
	{
		uint32 segment = (uint32) zm_spread(i, nsamples, nsegments);
		ZmSegmentState state = zm_segment_state(&segments, segment);
		bool is_listed =
			zm_segment_entry(&segments, segment, ZM_ROLLUP_OBJECT).block != 0;

		/* A segment that retention has emptied is no loss. */
		if (state != ZM_SEGMENT_CHANGED && segments.rows == 0)
			continue;
		tried++;
		current += is_listed && state == ZM_SEGMENT_ROLLED;
		stale += state != ZM_SEGMENT_ROLLED;
	}
	if (tried > 0)
	{
		checkup->rollup_share = current / tried;
		checkup->stale_share = stale / tried;
	}
}

static double
pages_per_lookup(ZmIndex *index, const ZmMetaTail *tail, BlockNumber heap_pages)
{
	ZmOverlap overlap = zm_meta_read_overlap(index->rel);
	ZmZone heap_zones = zm_zones_in_blocks(index, heap_pages);
	double zones;

	if (zm_has_locator(index))
		return tail->stats.pages_per_key > 0
				   ? tail->stats.pages_per_key
				   : zm_locator_measure(index, heap_pages).pages_per_key;
	zones = index->columns[0].order == ZM_ORDER_NONE
				? zm_overlap_of_own_tests(index, &index->columns[0], heap_zones)
				: overlap.columns[0];
	return zones > 0 ? Min(zones * index->pages_per_zone, heap_pages) : -1;
}

/* The table and the index are locked. */
ZmCheckup
zm_check_up(ZmIndex *index, Relation heap)
{
	ZmCheckup checkup = {
		.rollup_share = -1, .stale_share = -1, .stripe_share = -1};
	ZmMetaTail tail = zm_meta_read_tail(index->rel);
	ZmVisibility visibility;

	count_pages(&checkup, index, &tail);
	zm_visibility_begin(&visibility, index, heap);
	checkup.heap_pages = visibility.nblocks;
	sample_zones(&checkup, index, &visibility);
	if (zm_has_rollups(index) && tail.store_roots.directory != 0)
		sample_segments(&checkup, index, &visibility);
	zm_visibility_end(&visibility);
	if (zm_has_stripes(index) && checkup.summarized_share >= 0)
	{
		ZmStripeSample sample = zm_stripes_measure(index, heap);

		/* Rollups and stripes share their pages, and the rollups get what is left. */
		checkup.stripe_share = sample.stats.share;
		checkup.stripe_pages =
			checkup.rollup_share > 0 || checkup.stale_share > 0
				? (BlockNumber) Min(ceil(sample.bytes / ZM_SHELF_ROOM),
									checkup.rollup_pages)
				: checkup.rollup_pages;
		checkup.rollup_pages -= checkup.stripe_pages;
	}
	checkup.pages_per_lookup =
		pages_per_lookup(index, &tail, checkup.heap_pages);
	return checkup;
}
