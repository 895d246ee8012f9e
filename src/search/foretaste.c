/*
 * foretaste.c
 *	  Gives a search that may stop early a few pages before it has found them all.
 *
 * EXISTS or LIMIT 1 on a key with thousands of scattered rows needs one page, and gathering and
 * sorting them all would take far longer than reading that.  So once the locator has named more than
 * a few, we give out the first of those whole.  Only if the caller comes back is a producer chosen,
 * and those pages are then left out of what it gives.
 */
#include "postgres.h"

#include "search/producer.h"

/* Would the search start with a foretaste, if it had many pages? */
bool
zm_wants_taste(const ZmSource *source)
{
	return source->may_stop && source->shared == NULL && source->ntasted == 0;
}

/* Call this when the source's blocks are some of a key's many.  Returns whether it will begin with those. */
bool
zm_start_tasting(ZmSource *source)
{
	if (!zm_wants_taste(source))
		return false;
	source->ntasted = Min(source->blocks.count, ZM_TASTED_PAGES);
	for (int i = 0; i < source->ntasted; i++)
		source->tasted[i] = source->blocks.items[i].block;
	source->next_block = 0;
	source->rest = (ZmBlockRange){0};
	return source->is_tasting = source->ntasted > 0;
}

/* Gives the next of those pages, or returns false and ends the tasting. */
bool
zm_next_taste(ZmSource *source, ZmBlockRange *range)
{
	BlockNumber block;

	if (source->next_block == source->ntasted)
		return source->is_tasting = false;
	block = source->tasted[source->next_block++];
	*range = (ZmBlockRange){block, block + 1, .tag.verdict = ZM_SOME};
	return true;
}

/* The producer's next pages but for those, which ascend. */
bool
zm_produce(ZmSource *source, ZmBlockRange *range)
{
	ZmBlockRange *rest = &source->rest;

	if (source->ntasted == 0)
		return source->producer->next(source, range);
	do
	{
		if (rest->first >= rest->end && !source->producer->next(source, rest))
		{
			*rest = (ZmBlockRange){0};
			return false;
		}
		*range = *rest;
		for (int i = 0; i < source->ntasted; i++)
		{
			if (source->tasted[i] >= range->first &&
				source->tasted[i] < range->end)
				range->end = source->tasted[i];
		}
		rest->first = range->end + (range->end < rest->end);
	} while (range->first == range->end);
	return true;
}
