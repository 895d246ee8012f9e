/*
 * stored.c
 *	  The flags that say which of a stripe's pages can be believed.
 *
 * A page's rows in a stripe are right while the page is all-visible and its part of the zone has
 * its flag.  An insert takes the flag away.  A DELETE only clears the page's bit, and VACUUM takes
 * the flag away before it sets that bit again.  So, as for a seal, a reader checks the map first
 * and the flags second.  It opens the stripe last.  README.md argues the races.
 */
#include "postgres.h"

#include "server/visibility_map.h"
#include "storage/spread.h"
#include "storage/wait.h"
#include "storage/wal.h"
#include "stripe/stored.h"

#define MEASURED_SEGMENTS 32

/*
 * The parts of a zone that have pages, all of them all-visible.  Unless "present" is NULL they must
 * also be true there.  It starts with the zone's first page.
 */
ZmParts
zm_visible_parts(ZmVisibility *visibility, ZmZone zone, const bool *present)
{
	const ZmIndex *index = visibility->index;
	BlockNumber first = zm_zone_start(index, zone);
	BlockNumber end = Min(zm_zone_start(index, zone + 1), visibility->nblocks);
	ZmParts parts = 0;
	ZmParts spoiled = 0;

	for (BlockNumber block = first; block < end; block++)
	{
		parts |= zm_part_of_block(index, block);
		if ((present != NULL && !present[block - first]) ||
			!VM_ALL_VISIBLE(visibility->heap, block, &visibility->map))
			spoiled |= zm_part_of_block(index, block);
	}
	return parts & ~spoiled;
}

/*
 * "pages" has a bool for each page of a segment.  Leaves true only those that are all-visible and
 * flagged, and returns their number.  The stripe must be opened after this.
 */
int
zm_keep_stored(ZmSegments *segments, uint32 segment, bool *pages)
{
	const ZmIndex *index = segments->index;
	ZmVisibility *visibility = segments->visibility;
	ZmBlockRange blocks =
		zm_segment_blocks(index, segment, visibility->nblocks);
	uint32 npages = index->zones_per_segment * index->pages_per_zone;
	uint32 part_pages = zm_pages_per_part(index);
	ZmParts flags[ZM_MAX_STRIPE_PAGES];
	ZmSlice slice = {0};
	int count = 0;

	zm_wait_point("stripe-before-map");
	memset(pages + (blocks.end - blocks.first), false,
		   npages - (blocks.end - blocks.first));
	for (BlockNumber block = blocks.first;
		 (block = zm_skip_all_visible(visibility->heap, block, blocks.end,
									  &visibility->map)) < blocks.end;
		 block++)
		pages[block - blocks.first] = false;
	zm_wait_point("stripe-after-map");

	memset(flags, 0, index->zones_per_segment);
	while (zm_next_slice(segments, segment, &slice))
	{
		ZmParts *into = flags + (slice.leaf.first_zone + slice.position -
								 zm_segment_zone(index, segment));
		ZmLockedPage page;

		zm_lock_page(&page, index, slice.leaf, false);
		for (int i = 0; i < slice.count; i++)
			into[i] =
				ZM_STORED_PARTS(zm_locked_entry(&page, slice.position + i));
		zm_unlock_page(&page);
	}
	zm_wait_point("stripe-after-flags");

	for (uint32 zone = 0; zone < index->zones_per_segment; zone++)
	{
		for (uint32 i = 0; i < index->pages_per_zone; i++, pages++)
		{
			*pages &= flags[zone] >> (part_pages == 1 ? i : i / part_pages) & 1;
			count += *pages;
		}
	}
	return count;
}

/*
 * Flags the pages of a stripe that has just been stored, and no others.
 *
 * A row may have reached a page since it was read.  That cleared the page's all-visible bit, which
 * nobody can set while the caller is the sealer.  So the map is checked again under the leaf's lock:
 * an insert that has been to the leaf is seen there, and a later one clears the flag itself.
 */
void
zm_flag_stored(ZmSegments *segments, uint32 segment,
			   const ZmStripeContents *contents)
{
	const ZmIndex *index = segments->index;
	ZmSlice slice = {0};

	while (zm_next_slice(segments, segment, &slice))
	{
		ZmZone zone = slice.leaf.first_zone + slice.position;
		PGAlignedBlock entries;
		ZmLockedPage page;
		Size width;

		/* This pins the map's page, which may take I/O. */
		(void) zm_all_visible(segments->visibility, slice.leaf, slice.position);
		zm_lock_page(&page, index, slice.leaf, true);
		width = page.layout->width;
		memcpy(entries.data, zm_locked_entry(&page, slice.position),
			   width * slice.count);
		for (int i = 0; i < slice.count; i++, zone++)
		{
			uint32 first = (uint32) (zone - zm_segment_zone(index, segment)) *
						   index->pages_per_zone;

			ZM_STORED_PARTS(entries.data + width * i) =
				first < contents->npages
					? zm_visible_parts(segments->visibility, zone,
									   contents->is_present + first)
					: 0;
		}
		zm_write(index->logged, page.buffer,
				 zm_locked_entry(&page, slice.position), entries.data,
				 width * slice.count);
		zm_unlock_page(&page);
	}
}

/* Has some zone of the segment rows?  One that retention has emptied needs no stripe. */
static bool
has_rows(ZmSegments *segments, uint32 segment)
{
	ZmSlice slice = {0};
	bool found = false;

	while (!found && zm_next_slice(segments, segment, &slice))
	{
		ZmLockedPage page;

		zm_lock_page(&page, segments->index, slice.leaf, false);
		for (int i = 0; i < slice.count; i++)
			found |=
				zm_entry_rows(page.layout,
							  zm_locked_entry(&page, slice.position + i)) > 0;
		zm_unlock_page(&page);
	}
	return found;
}

/* Measures what the planner and zonemap_health want to know.  It reads no column. */
ZmStripeSample
zm_stripes_measure(ZmIndex *index, Relation heap)
{
	ZmStripe *stripe = zm_stripe_create(index);
	double with_column[INDEX_MAX_KEYS] = {0};
	ZmStripeSample sample = {0};
	ZmVisibility visibility;
	ZmSegments segments;
	uint32 nsegments;
	int nsamples;
	double tried = 0;
	double present = 0;
	double usable = 0;

	zm_visibility_begin(&visibility, index, heap);
	segments = zm_segments_open(index, &visibility);
	nsegments = zm_segments_in_blocks(index, visibility.nblocks);
	nsamples = (int) Min(nsegments, MEASURED_SEGMENTS);
	for (int i = 0; i < nsamples; i++)
	{
		uint32 segment = (uint32) zm_spread(i, nsamples, nsegments);
		ZmBlockRange blocks =
			zm_segment_blocks(index, segment, visibility.nblocks);
		bool pages[ZM_MAX_STRIPE_PAGES];

		if (!has_rows(&segments, segment))
			continue;
		tried += blocks.end - blocks.first;
		(void) zm_keep_stored(&segments, segment,
							  memset(pages, true, sizeof(pages)));
		if (!zm_stripe_open(stripe, &segments, segment))
			continue;
		for (uint32 page = 0; page < stripe->contents.npages; page++)
		{
			present += stripe->contents.is_present[page];
			usable += pages[page] && stripe->contents.is_present[page];
			for (int c = 0; c < index->ncolumns; c++)
				with_column[c] +=
					zm_stripe_has_page(stripe, page, (uint32) 1 << c);
		}
		for (int c = 0; c < index->ncolumns; c++)
			sample.bytes += stripe->contents.columns[c].bytes;
	}
	zm_visibility_end(&visibility);

	sample.stats.share = (float4) Min(usable / Max(tried, 1), 1);
	sample.stats.size = (float4) (sample.bytes / BLCKSZ / Max(present, 1));
	for (int c = 0; c < index->ncolumns; c++)
		sample.stats.columns |= (uint32) (2 * with_column[c] > present) << c;
	sample.bytes *= (double) nsegments / Max(nsamples, 1);
	return sample;
}
