/*
 * windows.c
 *	  Produces heap pages in the order of the locator's keys.
 *
 * The keys are taken a window at a time (locator/window.c), and each page is given for the rows
 * of one window only.  Pages are read until the taker has a row that comes before the keys
 * of the next one.
 *
 * With the key (tenant, ts), "tenant IN (3, 8) ORDER BY ts" has two lanes, one for each
 * value of the fixed columns.  Each goes through its own keys, and their pages are merged by
 * what follows that prefix.  The order of the pages does not depend on their rows, so we plan a
 * number of visits at a time, and the reader can read ahead.
 *
 * A search can also be steered.  It then has one lane, which goes through whatever keys its
 * caller names next.
 */
#include "postgres.h"

#include "lib/pairingheap.h"
#include "miscadmin.h"

#include "search/producer.h"

#define MAX_VISITS 128

/* About what a window takes for each group of runs, with the rows that wait on its account. */
#define KB_PER_GROUP 16

/* The first window has one group, as a LIMIT may want no more.  Later ones grow by this much. */
#define WINDOW_GROWTH 4

/* The keys that have one prefix. */
typedef struct Lane
{
	pairingheap_node node;
	int prefix_len;
	int nspans;			   /* that have not been started */
	ZmKeySpan *spans;	   /* the next of them */
	int step;			   /* from one to the next */
	const ZmKeySpan *span; /* the current one, of which these are left: */
	ZmFence low;
	ZmFence high;
	int groups;
	int next; /* of the window's pages */
	ZmWindow window;
} Lane;

typedef struct ZmWindows
{
	bool backward;
	ZmVerdict verdict; /* that the pages are given */
	uint64 taken;	   /* windows */
	Lane *steered;	   /* the only lane, if the search is steered */
	int nlanes;
	int most_groups;
	pairingheap lanes; /* those whose windows have pages left */
	Lane *spent;	  /* needs another window, once its visits have been read */
	ZmZone last_zone; /* that was counted */
	int nvisits;
	int given;
	int heard;
	ZmWindowVisit visits[MAX_VISITS];
} ZmWindows;

static bool
moves_nulls(const ZmSortKey *key)
{
	return zm_moves_nulls(key->column, key->start, key->nulls_first);
}

/* Makes a normalized key that starts with a sort key's column compare as that key puts NULLs. */
void
zm_order_nulls(const ZmSortKey *key, ZmNormKey *normkey)
{
	if (moves_nulls(key) && normkey->len > 0 &&
		normkey->bytes[0] == zm_null_marker(key->column))
		normkey->bytes[0] =
			key->column->nulls_first ? ZM_MARK_HIGH + 1 : ZM_MARK_LOW - 1;
}

static const ZmNormKey *
start_of_lane(const pairingheap_node *node)
{
	const Lane *lane = (const Lane *) node;

	return &lane->window.pages[lane->next]->start;
}

/* The heap gives its greatest member first. */
static int
compare_lanes(const pairingheap_node *a, const pairingheap_node *b, void *arg)
{
	return zm_start_compare(start_of_lane(b), start_of_lane(a),
							((const ZmWindows *) arg)->backward);
}

/* Makes the starts of the window's pages comparable with those of other lanes, and with rows. */
static void
drop_prefixes(const ZmSource *source, Lane *lane)
{
	bool backward = source->windows->backward;
	const ZmNormKey *least = backward ? &lane->span->last : &lane->span->first;

	for (int i = 0; i < lane->window.count; i++)
	{
		ZmNormKey *start = &lane->window.pages[i]->start;

		/* A run can come in from another lane's keys. */
		if (zm_start_compare(start, least, backward) < 0)
			*start = *least;
		zm_normkey_cut_to_order(start, source->index->columns);
		if (lane->prefix_len > 0)
		{
			start->len -= Min(start->len, lane->prefix_len);
			memmove(start->bytes, start->bytes + lane->prefix_len, start->len);
		}
		if (source->keys != NULL)
			zm_order_nulls(source->keys, start);
	}
}

/* Gives a lane its next window that has pages, and queues it, unless it has come to its end. */
static void
refill(ZmSource *source, Lane *lane)
{
	ZmWindows *windows = source->windows;

	do
	{
		while (!zm_fence_precedes(&lane->low, &lane->high))
		{
			if (lane->nspans-- == 0)
				return;
			lane->span = lane->spans;
			if (lane->nspans > 0)
				lane->spans += lane->step;
			lane->low = (ZmFence){.key = lane->span->first};
			lane->high = zm_fence_after(&lane->span->last);
		}
		zm_window_take(&lane->window, source->index, &lane->low, &lane->high,
					   windows->backward, lane->groups,
					   windows->steered != NULL ? &source->leaf : NULL);
		windows->taken++;
		zm_count(source, ZM_COUNT_LOCATOR_PAGES, lane->window.index_pages);
		lane->groups = Min(lane->groups * WINDOW_GROWTH, windows->most_groups);
	} while (lane->window.count == 0);

	drop_prefixes(source, lane);
	lane->next = 0;
	pairingheap_add(&windows->lanes, &lane->node);
}

/* Adds those of the spans' keys that start with these bytes to a lane, in the scan's direction. */
static void
add_spans(Lane *lane, const ZmKeySpans *spans, const ZmNormKey *start,
		  bool backward)
{
	ZmKeySpan all = {*start, *start};
	ZmKeySpans own = zm_spans_intersect(spans, &(ZmKeySpans){1, &all});

	for (int i = 0; i < own.count; i++)
		lane->spans[lane->nspans++] =
			own.items[backward ? own.count - 1 - i : i];
	pfree(own.items);
}

/* Drops the spans before a prefix, and returns those that meet it. */
static ZmKeySpans
spans_of_prefix(ZmKeySpans *spans, const ZmNormKey *prefix)
{
	ZmKeySpans own;

	while (spans->count > 0 &&
		   zm_prefix_compare(spans->items->last.bytes, spans->items->last.len,
							 prefix->bytes, prefix->len) < 0)
	{
		spans->items++;
		spans->count--;
	}
	own = (ZmKeySpans){0, spans->items};
	while (own.count < spans->count &&
		   zm_prefix_compare(own.items[own.count].first.bytes,
							 own.items[own.count].first.len, prefix->bytes,
							 prefix->len) <= 0)
		own.count++;
	return own;
}

static void
start_lane(ZmSource *source, const ZmNormKey *prefix, const ZmKeySpans *spans)
{
	bool backward = source->windows->backward;
	Lane *lane = palloc0(sizeof(Lane));

	lane->prefix_len = prefix->len;
	lane->groups = lane->step = 1;
	lane->spans = MemoryContextAllocHuge(
		CurrentMemoryContext, sizeof(ZmKeySpan) * (spans->count + 1));
	if (source->keys->not_null || moves_nulls(source->keys))
	{
		ZmNormKey nulls = *prefix;
		ZmNormKey values = *prefix;

		zm_normkey_add_null(&nulls, source->keys->column);
		zm_normkey_add_any_value(&values, source->keys->column);
		if (!source->keys->not_null && source->keys->nulls_first)
			add_spans(lane, spans, &nulls, backward);
		add_spans(lane, spans, &values, backward);
		if (!source->keys->not_null && !source->keys->nulls_first)
			add_spans(lane, spans, &nulls, backward);
	}
	else
		add_spans(lane, spans, prefix, backward);
	refill(source, lane);
}

/* Can there be a lane for each?  A prefix that has been cut leaves nothing to order by. */
static bool
make_lanes_fit(const ZmIndex *index, const ZmKeySpans *prefixes,
			   int *most_groups)
{
	for (int i = 0; i < prefixes->count; i++)
	{
		if (prefixes->items[i].first.len >= zm_ordered_bytes(index->columns))
			return false;
	}
	*most_groups = Min(work_mem / KB_PER_GROUP / 4 / Max(prefixes->count, 1),
					   ZM_BODY_SIZE);
	*most_groups = Max(*most_groups, 1);
	return prefixes->count <= work_mem * 2 / KB_PER_GROUP;
}

/* Gives the source room for so many lanes, and starts none. */
static ZmWindows *
create_windows(ZmSource *source, int nlanes, int most_groups)
{
	ZmWindows *windows = source->windows = palloc(sizeof(ZmWindows));

	memset(windows, 0, offsetof(ZmWindows, visits));
	windows->verdict = ZM_SOME;
	windows->nlanes = nlanes;
	windows->most_groups = most_groups;
	windows->lanes = (pairingheap){compare_lanes, windows};
	windows->last_zone = PG_UINT64_MAX;
	return windows;
}

/* Prepares to give the order by the locator, and returns true, if this search allows that. */
bool
zm_open_windows(ZmSource *source)
{
	const ZmIndex *index = source->index;
	ZmKeySpan everything = {0};
	ZmKeySpans prefixes = {1, &everything};
	ZmKeySpans spans;
	ZmWindows *windows;
	int most_groups;

	if (source->order.ordered == 0 || !zm_enable_locator ||
		source->cond->type == ZM_COND_FALSE ||
		(source->order.fixed > 0 &&
		 !zm_cond_points(source->cond, index->columns, source->order.fixed,
						 &prefixes)) ||
		!make_lanes_fit(index, &prefixes, &most_groups))
		return false;
	if (!zm_cond_spans(source->cond, index->columns, index->locator.nkeys,
					   &spans))
		spans = prefixes;
	zm_sort_key_restrict(source->keys, source->cond);

	windows = create_windows(source, prefixes.count, most_groups);
	windows->backward =
		zm_goes_backward(source->keys->column, source->keys->start);
	for (int i = 0; i < prefixes.count; i++)
	{
		const ZmNormKey *prefix = &prefixes.items[i].first;
		ZmKeySpans own = spans_of_prefix(&spans, prefix);

		start_lane(source, prefix, &own);
	}
	return true;
}

/* Prepares a search that gives no pages until it is steered, and returns true, if it can be. */
bool
zm_open_steered(ZmSource *source)
{
	ZmKeySpan everything = {0};
	int most_groups;

	if (!zm_enable_locator || source->cond->type == ZM_COND_FALSE ||
		!make_lanes_fit(source->index, &(ZmKeySpans){1, &everything},
						&most_groups))
		return false;
	create_windows(source, 1, most_groups)->steered = palloc0(sizeof(Lane));
	source->at_head = false;
	return true;
}

/*
 * Has a steered search drop what it was doing, and go through these keys, which must stay as they
 * are meanwhile.  Unless "tests" is set, the reader takes every row to meet the condition.
 */
void
zm_source_steer(ZmSource *source, const ZmKeySpans *spans, bool backward,
				bool tests)
{
	ZmWindows *windows = source->windows;
	Lane *lane = windows->steered;

	lane->nspans = spans->count;
	lane->spans = spans->items + (backward ? Max(spans->count - 1, 0) : 0);
	lane->step = backward ? -1 : 1;
	lane->low = lane->high;
	lane->groups = 1;
	windows->backward = backward;
	windows->verdict = tests ? ZM_SOME : ZM_ALL;
	windows->spent = lane;
	windows->nvisits = windows->given = windows->heard = 0;
	pairingheap_reset(&windows->lanes);
}

/* How often this search by windows has gone down the locator. */
uint64
zm_source_descents(const ZmSource *source)
{
	return source->windows->taken;
}

/* Does this search go by the locator's order? */
bool
zm_source_has_windows(const ZmSource *source)
{
	return source->producer == &zm_in_windows;
}

/* Do all the rows that meet the condition have the same values in the fixed columns? */
bool
zm_source_has_one_prefix(const ZmSource *source)
{
	return source->windows->nlanes == 1;
}

/* Plans the next visits, once the last have all been read.  Returns false if no page is left. */
static bool
plan_visits(ZmSource *source)
{
	ZmWindows *windows = source->windows;

	Assert(windows->heard == windows->nvisits);
	if (windows->spent != NULL)
	{
		MemoryContext old = MemoryContextSwitchTo(source->context);

		refill(source, windows->spent);
		MemoryContextSwitchTo(old);
	}
	windows->spent = NULL;
	windows->nvisits = windows->given = windows->heard = 0;
	while (windows->spent == NULL && windows->nvisits < MAX_VISITS &&
		   !pairingheap_is_empty(&windows->lanes))
	{
		Lane *lane = (Lane *) pairingheap_remove_first(&windows->lanes);

		windows->visits[windows->nvisits++] = (ZmWindowVisit){
			&lane->window, lane->window.pages[lane->next], lane->prefix_len};
		if (++lane->next < lane->window.count)
			pairingheap_add(&windows->lanes, &lane->node);
		else
			windows->spent = lane;
	}
	if (windows->nvisits == 0 && source->suspects != NULL)
		zm_check_suspects(source);
	return windows->nvisits > 0;
}

/*
 * No unread row comes before the keys that start with the result, and zm_reader_step() reads
 * the page that may have them.  Returns NULL if no page is left.
 */
const ZmNormKey *
zm_source_next_start(ZmSource *source, ZmReader *reader)
{
	const ZmWindows *windows = source->windows;

	if (windows->heard == windows->nvisits)
	{
		/* This comes first, so that a finished scan keeps no page pinned. */
		zm_reader_rewind(reader);
		if (!plan_visits(source))
			return NULL;
	}
	return &windows->visits[windows->heard].page->start;
}

static void
read_windows(ZmSource *source, const ZmRowTaker *taker)
{
	const ZmNormKey *start;

	while ((start = zm_source_next_start(source, taker->reader)) != NULL)
	{
		if (taker->has_row_before(taker->arg, (ZmUnread){.normkey = start}))
		{
			source->at_head = false;
			return;
		}
		if (zm_reader_step(taker->reader))
			taker->take_page(taker->arg);
	}
}

/* The visit that a page's tag has the number of. */
const ZmWindowVisit *
zm_source_visit(const ZmSource *source, int number)
{
	Assert(number >= 0 && number < source->windows->nvisits);
	return &source->windows->visits[number];
}

/* Notes that the reader has come to a visit.  It passes over pages that the table has lost. */
void
zm_windows_hear(ZmSource *source, BlockNumber block, int number)
{
	ZmWindows *windows = source->windows;
	ZmZone zone = zm_zone_of_block(source->index, block);

	windows->heard =
		block != InvalidBlockNumber ? number + 1 : windows->nvisits;
	if (!source->counts || block == InvalidBlockNumber)
		return;

	/* A zone that is come back to counts again, up to the table's number. */
	if (zone != windows->last_zone && source->counters[ZM_COUNT_SKIPPED] > 0)
		zm_count_located(source, zone);
	windows->last_zone = zone;
}

static bool
next_visit(ZmSource *source, ZmBlockRange *range)
{
	ZmWindows *windows = source->windows;
	const ZmWindowPage *page;

	if (windows->given == windows->nvisits)
		return false;
	page = windows->visits[windows->given].page;
	*range =
		(ZmBlockRange){.first = page->block,
					   .end = page->block + 1,
					   .tag = {windows->verdict, page->row, windows->given++}};
	return true;
}

const ZmProducer zm_in_windows = {zm_count_rest, next_visit, read_windows};
