/*
 * key_order.c
 *	  Produces zones best first for a sort order, and only when they are needed.
 *
 * Entries wait in a queue, by the first place in the order that their rows can have.  While the
 * taker has no row before the first entry's, we take that entry: an inner one is replaced by its
 * children, and a zone is read.  A taker that runs out of memory gives the order up, and is then
 * given all the rest.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "search/producer.h"

static void
start_in_order(ZmSource *source)
{
	zm_count_rest(source);
	for (int i = 0; i < source->frontier.nkeys; i++)
		zm_sort_key_restrict(&source->keys[i], source->cond);
	zm_frontier_start(&source->frontier, source->cond);
	source->has_due = source->unordered = false;
}

static bool
take_entry(ZmSource *source, ZmHit *hit)
{
	bool is_whole;

	if (!zm_frontier_take(&source->frontier, hit, &is_whole))
		return false;
	if (is_whole && hit->page.level == 0)
		zm_count_read_after_all(source, hit);
	return true;
}

static void
read_zones(ZmSource *source, const ZmRowTaker *taker)
{
	const ZmPending *first;

	while (
		(first = zm_frontier_first(&source->frontier)) != NULL &&
		!taker->has_row_before(taker->arg, (ZmUnread){.places = first->places}))
	{
		CHECK_FOR_INTERRUPTS();
		if (!source->unordered)
		{
			source->has_due =
				take_entry(source, &source->due) &&
				!zm_frontier_expand(&source->frontier, &source->due);
			if (!source->has_due)
				continue;
		}
		for (zm_reader_rewind(taker->reader);
			 zm_reader_next_page(taker->reader);)
			taker->take_page(taker->arg);
	}
}

/*
 * Makes all the remaining pages due, in no order, and queues nothing more.  A search by the
 * locator has no queue to outgrow memory, and goes on as it was.
 */
void
zm_source_give_up_order(ZmSource *source)
{
	if (source->producer != &zm_in_key_order)
		return;
	zm_cursor_reset(&source->cursor, source->cond);
	source->unordered = true;
}

/* Walks depth first under each of the entries that were queued. */
static bool
any_zone(ZmSource *source, ZmHit *hit)
{
	while (!zm_cursor_next_zone(&source->cursor, hit))
	{
		if (!take_entry(source, hit))
			return false;
		if (hit->page.level == 0)
			return true;
		zm_cursor_descend(&source->cursor, hit);
	}
	zm_count_read_after_all(source, hit);
	return true;
}

static bool
next_due(ZmSource *source, ZmBlockRange *range)
{
	if (!source->has_due &&
		!(source->unordered && any_zone(source, &source->due)))
		return false;
	source->has_due = false;
	*range = zm_hit_blocks(source->index, &source->due);
	return true;
}

const ZmProducer zm_in_key_order = {start_in_order, next_due, read_zones};
