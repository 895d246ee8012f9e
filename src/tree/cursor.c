/*
 * cursor.c
 *	  Walks the entries that a condition does not rule out.
 *
 * A visit judges all the entries of one page under its share lock, and lists
 * those that may have matching rows.  A cursor is a stack of visits, one for
 * each level.  It goes under an inner entry only when asked to, so that its
 * caller can use the entry's summaries instead.
 *
 * No lock or pin is held between calls.  A verdict stays true of the rows that
 * a snapshot taken before the visit sees, whatever happens to the entry later.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "compat.h"
#include "tree/cursor.h"

/*
 * Allocates a visit that can hold a page of any level.  With copy_entries, its
 * hits point to copies of their entries.
 */
ZmVisit *
zm_visit_create(const ZmIndex *index, bool copy_entries)
{
	int fanout = Max(index->layouts[0].fanout, index->layouts[1].fanout);
	ZmVisit *visit =
		palloc(sizeof(ZmVisit) + sizeof(struct ZmPackedHit) * fanout);

	visit->count = 0;
	visit->matches = (struct ZmPackedHit *) (visit + 1);
	visit->entries = copy_entries ? palloc(ZM_CONTENTS_SIZE) : NULL;
	return visit;
}

/* How many positions of the page can be in use: on the right edge, not all. */
static int
used_positions(const ZmLockedPage *page)
{
	int count = page->layout->fanout;

	if (page->opaque->flags & ZM_PAGE_OPEN)
	{
		while (count > 0 && zm_entry_is_empty(page->layout,
											  zm_locked_entry(page, count - 1)))
			count--;
	}
	return Max(count, 0);
}

/* Fills the visit with the page's entries that the condition may admit. */
static void
judge_page(ZmVisit *visit, const ZmIndex *index, const ZmLockedPage *page,
		   const ZmCond *cond)
{
	bool inner = page->address.level > 0;
	bool has_open = inner && (page->opaque->flags & ZM_PAGE_OPEN);
	int count = used_positions(page);
	ZmParts all_parts = zm_zone_parts(index);
	ZmVerdict verdicts[ZM_MAX_FANOUT];

	/* Copying first brings the page into the cache faster than judging would. */
	if (visit->entries != NULL)
		memcpy(visit->entries, page->entries,
			   (Size) count * page->layout->width);

	memset(verdicts, ZM_SOME, count);
	zm_cond_judge(cond,
				  &(ZmBatch){ZM_ENTRIES, count, page->layout, page->entries},
				  verdicts);

	visit->page = page->address;
	visit->count = visit->next = visit->renewed = 0;
	for (int position = 0; position < count; position++)
	{
		const char *entry = zm_locked_entry(page, position);
		ZmVerdict verdict = verdicts[position];
		ZmParts parts = all_parts;

		if (has_open && zm_entry_state(entry) == ZM_OPEN)
			verdict = ZM_SOME;
		else if (verdict == ZM_NONE || zm_entry_rows(page->layout, entry) == 0)
			continue;

		if (!inner && verdict == ZM_SOME)
			parts = zm_cond_parts(cond, page->layout, entry, parts);
		if (parts == 0)
			continue;

		/* The zones of a partial index hold rows that it has not seen. */
		visit->matches[visit->count++] = (struct ZmPackedHit){
			.position = (uint16) position,
			.verdict = index->partial ? ZM_SOME : verdict,
			.parts = parts,
			.child = inner ? zm_entry_child(entry) : ZM_NO_CHILD};
	}
}

/* The same, but unlocks the page first: evaluating the query's expressions can fail or take long. */
static pg_noinline void
judge_copy(ZmVisit *visit, const ZmIndex *index, ZmLockedPage *page,
		   const ZmCond *cond)
{
	const char *original = BufferGetPage(page->buffer);
	ZmLockedPage copy = *page;
	PGAlignedBlock block;
	ZmBlame blame;

	memcpy(block.data, original, BLCKSZ);
	copy.entries = block.data + (page->entries - original);
	copy.opaque = (void *) PageGetSpecialPointer(block.data);
	zm_unlock_page(page);
	zm_blame_begin(&blame, index->rel, copy.address.block);
	judge_page(visit, index, &copy, cond);
	zm_blame_end(&blame);
}

/*
 * Fills the visit from the child page of an inner entry, or from the root if
 * "parent" is NULL.  Under an entry whose rows all match, nothing is tested.
 */
void
zm_visit(ZmVisit *visit, ZmIndex *index, const ZmCond *cond,
		 const ZmHit *parent)
{
	ZmLockedPage page;

	CHECK_FOR_INTERRUPTS();
	if (parent == NULL)
		zm_lock_root(&page, index, false);
	else
		zm_lock_page(&page, index,
					 zm_child_address(index, parent->page, parent->position,
									  parent->child),
					 false);
	zm_test_for_old_snapshot(index->snapshot, index->rel,
							 BufferGetPage(page.buffer));
	if (parent != NULL && parent->verdict == ZM_ALL)
		cond = &zm_cond_true;
	if (unlikely(cond->evaluates))
	{
		judge_copy(visit, index, &page, cond);
		return;
	}
	judge_page(visit, index, &page, cond);
	zm_unlock_page(&page);
}

/* Returns the visit's match number i. */
ZmHit
zm_visit_hit(const ZmVisit *visit, const ZmIndex *index, int i)
{
	const struct ZmPackedHit *match = &visit->matches[i];
	Size width = zm_layout(index, visit->page.level)->width;

	Assert(i >= 0 && i < visit->count);
	return (ZmHit){.page = visit->page,
				   .position = match->position,
				   .verdict = match->verdict,
				   .parts = match->parts,
				   .child = match->child,
				   .entry = visit->entries
								? visit->entries + match->position * width
								: NULL};
}

/* Sets up a cursor, which allocates in the context that is current now. */
void
zm_cursor_init(ZmCursor *cursor, ZmIndex *index, bool copy_entries)
{
	memset(cursor, 0, sizeof(ZmCursor));
	cursor->index = index;
	cursor->copy_entries = copy_entries;
	cursor->context = CurrentMemoryContext;
	cursor->depth = -1;
}

static void
push(ZmCursor *cursor, const ZmHit *parent)
{
	ZmVisit **visit = &cursor->visits[++cursor->depth];

	if (*visit == NULL)
	{
		MemoryContext old = MemoryContextSwitchTo(cursor->context);

		*visit = zm_visit_create(cursor->index, cursor->copy_entries);
		MemoryContextSwitchTo(old);
	}
	zm_visit(*visit, cursor->index, cursor->cond, parent);
}

/* Leaves the cursor at the end, from where it can descend into any entry. */
void
zm_cursor_reset(ZmCursor *cursor, const ZmCond *cond)
{
	cursor->cond = cond;
	cursor->depth = -1;
}

/* Starts, or starts again, before the root's first entry. */
void
zm_cursor_start(ZmCursor *cursor, const ZmCond *cond)
{
	zm_cursor_reset(cursor, cond);
	if (cond->type != ZM_COND_FALSE)
		push(cursor, NULL);
}

/*
 * Gives the next entry in zone order, or returns false at the end.  Whatever is
 * under the last entry is passed over, unless the caller has descended.
 */
bool
zm_cursor_next(ZmCursor *cursor, ZmHit *hit)
{
	for (; cursor->depth >= 0; cursor->depth--)
	{
		ZmVisit *visit = cursor->visits[cursor->depth];

		if (visit->next < visit->count)
		{
			*hit = zm_visit_hit(visit, cursor->index, visit->next++);
			return true;
		}
	}
	return false;
}

/* Makes the entries under this inner entry the next to be returned. */
void
zm_cursor_descend(ZmCursor *cursor, const ZmHit *hit)
{
	Assert(hit->page.level > 0);
	push(cursor, hit);
}

/*
 * Gives the next leaf entry, descending as needed, or returns false at the end.
 */
bool
zm_cursor_next_zone(ZmCursor *cursor, ZmHit *hit)
{
	while (zm_cursor_next(cursor, hit))
	{
		if (hit->page.level == 0)
			return true;
		zm_cursor_descend(cursor, hit);
	}
	return false;
}
