/*
 * skimming.c
 *	  Passes over leaves of the zone tree where stripes make it pointless to judge them.
 *
 * A stripe is scanned whole, so ruling out a few of its zones gains next to nothing.  Yet judging
 * them all can take a third of the query's time.  So once a leaf has settled little, the next ones
 * are given out unread, with their parents' verdicts.  Then another is tried.  Each time that one
 * settles little too, more are passed over.
 */
#include "postgres.h"

#include "search/producer.h"

/* A leaf has settled little if this share of its zones got no better verdict than the whole. */
#define MOST_UNSETTLED 0.75

/* At most so many leaves in a row go unread. */
#define LONGEST_SKIM 15

/*
 * Call this before going down from an entry to its leaf.  Returns true if all the leaf's pages
 * should be given out instead, as one range.
 */
bool
zm_skims_leaf(ZmSource *source, const ZmHit *hit)
{
	const ZmIndex *index = source->index;
	ZmSkimming *skimming = &source->skimming;
	ZmZone first = zm_hit_first(index, hit);
	ZmZone end = zm_hit_end(index, hit);

	if (hit->verdict != skimming->verdict)
		skimming->rest = (ZmRest){0};
	else if (skimming->has_tried)
		zm_rest_after(&skimming->rest,
					  skimming->unsettled >=
						  MOST_UNSETTLED * (double) (end - first),
					  LONGEST_SKIM);
	skimming->verdict = hit->verdict;
	skimming->unsettled = 0;

	/* Pages are sorted a segment at a time, so a range must lie within one. */
	skimming->has_tried =
		!skimming->is_stored || skimming->rest.left == 0 ||
		first / index->zones_per_segment !=
			(end - 1) / index->zones_per_segment ||
		zm_zone_start(index, end) > source->visibility.nblocks;
	skimming->rest.left -= !skimming->has_tried;
	return !skimming->has_tried;
}
