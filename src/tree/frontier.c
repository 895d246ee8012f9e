/*
 * frontier.c
 *	  The entries that an ordered scan has yet to look under, best first.
 *
 * This is a priority queue of entries, by the place in the sort order at which
 * their rows can start.  Expanding an entry replaces it with its children, or a
 * zone with its parts.  If the root's entries cover 10..50 and 30..90, an
 * ascending scan expands the first, and leaves the second alone until it has
 * returned every row below 30.
 *
 * With several sort keys, no row under an entry comes before the entry's place
 * in any one key, so none comes before its places taken together.
 */
#include "postgres.h"

#include "tree/frontier.h"

static int
compare_pending(const pairingheap_node *a, const pairingheap_node *b, void *arg)
{
	const ZmFrontier *frontier = arg;
	const ZmPending *left = (const ZmPending *) a;
	const ZmPending *right = (const ZmPending *) b;

	/* The heap gives its greatest member first. */
	for (int i = 0; i < frontier->nkeys; i++)
	{
		const ZmSortKey *key = &frontier->keys[i];
		int order = zm_place_compare(key, &right->places[i], key->start,
									 &left->places[i]);

		if (order != 0)
			return order;
	}

	/* Among ties, reach a zone soon, and go through the heap in order. */
	if (left->hit.page.level != right->hit.page.level)
		return right->hit.page.level - left->hit.page.level;
	return zm_hit_first(frontier->index, &left->hit) <
				   zm_hit_first(frontier->index, &right->hit)
			   ? 1
			   : -1;
}

/*
 * Sets up a queue whose members live in "context".  The caller empties that
 * before each start.
 */
void
zm_frontier_init(ZmFrontier *frontier, ZmIndex *index, const ZmSortKey *keys,
				 int nkeys, MemoryContext context)
{
	Assert(nkeys > 0 && nkeys <= INDEX_MAX_KEYS);
	*frontier = (ZmFrontier){.index = index,
							 .nkeys = nkeys,
							 .keys = keys,
							 .context = context,
							 .visit = zm_visit_create(index, true),
							 .heap = {compare_pending, frontier}};
}

/* Queues an entry or a part, with copies of its places, if it can have rows. */
static void
push(ZmFrontier *frontier, const ZmHit *hit, bool is_part)
{
	const ZmLayout *layout = zm_layout(frontier->index, hit->page.level);
	Size size = offsetof(ZmPending, places) + sizeof(ZmPlace) * frontier->nkeys;
	ZmPlace places[INDEX_MAX_KEYS];
	ZmPending *pending;
	Size bytes = 0;

	for (int i = 0; i < frontier->nkeys; i++)
	{
		if (!zm_entry_start(&frontier->keys[i], layout, hit->entry,
							is_part ? hit->parts : ZM_ALL_PARTS, &places[i]))
			return;
		bytes += places[i].limit.bound.len;
	}

	pending = MemoryContextAlloc(frontier->context, size + bytes);
	pending->hit = *hit;
	pending->hit.entry = NULL;
	pending->is_part = is_part;
	for (int i = 0; i < frontier->nkeys; i++)
	{
		ZmBound *bound = &places[i].limit.bound;

		if (bound->len > 0)
			bound->data =
				memcpy((char *) pending + size, bound->data, bound->len);
		size += bound->len;
		pending->places[i] = places[i];
	}
	pairingheap_add(&frontier->heap, &pending->node);
}

/*
 * Queues the matches on a child page, or on the root.  If the table is in
 * order, this adds the best last, which leaves the pairing heap with nothing to
 * do.
 */
static void
push_children(ZmFrontier *frontier, const ZmHit *parent)
{
	ZmVisit *visit = frontier->visit;
	bool ascending = frontier->keys[0].start == ZM_LOWER;
	ZmBlame blame;

	zm_visit(visit, frontier->index, frontier->cond, parent);
	zm_blame_begin(&blame, frontier->index->rel, visit->page.block);
	for (int i = 0; i < visit->count; i++)
	{
		ZmHit hit = zm_visit_hit(visit, frontier->index,
								 ascending ? visit->count - 1 - i : i);

		push(frontier, &hit, false);
	}
	zm_blame_end(&blame);
}

/*
 * Queues each part of a zone.  The entry is read again; any later copy of it is
 * as good as the one that the zone was queued by.
 */
static void
push_parts(ZmFrontier *frontier, ZmHit zone)
{
	ZmParts parts = zone.parts;
	ZmEntrySpace entry;

	zm_copy_entries(frontier->index, zone.page, zone.position, 1, entry.data);
	zone.entry = entry.data;
	for (int part = 0; part < ZM_MAX_PARTS; part++)
	{
		zone.parts = parts & (1 << part);
		if (zone.parts != 0)
			push(frontier, &zone, true);
	}
}

/* Starts, or starts again, with the root's entries in the queue. */
void
zm_frontier_start(ZmFrontier *frontier, const ZmCond *cond)
{
	frontier->cond = cond;
	pairingheap_reset(&frontier->heap);
	if (cond->type != ZM_COND_FALSE)
		push_children(frontier, NULL);
}

/* Returns the first entry without removing it, or NULL if there is none. */
const ZmPending *
zm_frontier_first(ZmFrontier *frontier)
{
	if (pairingheap_is_empty(&frontier->heap))
		return NULL;
	return (const ZmPending *) pairingheap_first(&frontier->heap);
}

/*
 * Removes the first entry, or returns false if there is none. *is_whole is
 * false for a part of a zone.
 */
bool
zm_frontier_take(ZmFrontier *frontier, ZmHit *hit, bool *is_whole)
{
	ZmPending *pending;

	if (pairingheap_is_empty(&frontier->heap))
		return false;
	pending = (ZmPending *) pairingheap_remove_first(&frontier->heap);
	*hit = pending->hit;
	*is_whole = !pending->is_part;
	pfree(pending);
	return true;
}

/*
 * Queues what is under an entry just taken.  Returns false if it cannot be
 * divided further, and then the caller must read its pages.
 */
bool
zm_frontier_expand(ZmFrontier *frontier, const ZmHit *hit)
{
	const ZmLayout *leaf = zm_layout(frontier->index, 0);

	if (hit->page.level > 0)
		push_children(frontier, hit);
	else if ((hit->parts & (hit->parts - 1)) != 0 &&
			 zm_parts_field(leaf, frontier->keys[0].column) != NULL)
		push_parts(frontier, *hit);
	else
		return false;
	return true;
}
