/*
 * key_order.c
 *	  Produces zones best first for a sort order, and only when they are needed.
 *
 * The caller holds the rows that it has read and not yet returned.  It compares its
 * best with zm_source_next_places(), before which no unread row can come.  If that
 * settles nothing it calls zm_source_advance(), and reads what has become due.  A
 * caller that runs out of memory gives the order up, and is then given all the rest.
 */
#include "postgres.h"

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
take_entry(ZmSource *source, ZmSpan *span)
{
	bool is_whole;

	if (!zm_frontier_take(&source->frontier, span, &is_whole))
		return false;
	if (is_whole && span->page.level == 0)
		zm_count_read_after_all(source, span);
	return true;
}

/*
 * Returns, for each sort key, a place that no unread row comes before.  Returns
 * NULL once all has been read.
 */
const ZmPlace *
zm_source_next_places(ZmSource *source)
{
	const ZmPending *first = zm_frontier_first(&source->frontier);

	Assert(source->producer == &zm_in_key_order);
	return first != NULL ? first->places : NULL;
}

/* Takes one step past those places.  Returns true if there are now pages to read. */
bool
zm_source_advance(ZmSource *source)
{
	Assert(source->producer == &zm_in_key_order);
	if (source->unordered)
		return true;
	source->has_due = take_entry(source, &source->due) &&
					  !zm_frontier_expand(&source->frontier, &source->due);
	return source->has_due;
}

/* Makes all the remaining pages due, in no order, and queues nothing more. */
void
zm_source_give_up_order(ZmSource *source)
{
	zm_cursor_reset(&source->cursor, source->cond);
	source->unordered = true;
}

/* Walks depth first under each of the entries that were queued. */
static bool
any_zone(ZmSource *source, ZmSpan *span)
{
	while (!zm_cursor_next_zone(&source->cursor, span))
	{
		if (!take_entry(source, span))
			return false;
		if (span->page.level == 0)
			return true;
		zm_cursor_descend(&source->cursor, span);
	}
	zm_count_read_after_all(source, span);
	return true;
}

static bool
next_due(ZmSource *source, ZmBlockRange *range)
{
	if (!source->has_due &&
		!(source->unordered && any_zone(source, &source->due)))
		return false;
	source->has_due = false;
	*range = zm_span_blocks(source->index, &source->due);
	return true;
}

const ZmProducer zm_in_key_order = {start_in_order, next_due};
