/*
 * reshape.c
 *	  Splits and joins the locator's pages, and keeps the list of free ones.
 *
 * One backend at a time changes the tree's shape, under an exclusive lock on the anchor.
 * It is the only one that ever holds two of the tree's pages, so it can lock them in any
 * order, and for it the inner pages stand still.  Searches and inserts do not touch the
 * anchor, and go on meanwhile.
 *
 * Each step is one WAL record of at most four pages, and leaves a whole tree: the two
 * neighbors, their parent and the anchor.  So a parent that has no room for another
 * downlink is split first, in a step of its own.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "storage/predicate.h"

#include "locator/reshape.h"
#include "storage/wait.h"
#include "storage/wal.h"

/* Neighbors are joined if that leaves this much, so that they do not soon split again. */
#define JOINED_ROOM (ZM_BODY_SIZE * 3 / 4)

/* Locks the anchor.  The caller must hold no other page of the locator. */
void
zm_reshape_begin(ZmReshape *reshape, const ZmIndex *index)
{
	ZmAnchor *stored;

	zm_wait_point("locator-before-reshape");
	reshape->index = index;
	reshape->buffer = zm_anchor_lock(index, true, &stored);
	reshape->stored = stored;
	reshape->anchor = *stored;
}

/* Unlocks the anchor. */
void
zm_reshape_end(ZmReshape *reshape)
{
	UnlockReleaseBuffer(reshape->buffer);
}

/*
 * Starts a step's WAL record with the anchor, in which every step changes a count.  Replay
 * locks pages in the order in which they were added to the record.  So on a standby too the
 * anchor is locked first, and no page moves while a reader holds it.
 */
static void
start_step(ZmReshape *reshape, ZmChange *change)
{
	zm_change_start(change, reshape->index->logged);
	zm_change_write(change, reshape->buffer, reshape->stored, &reshape->anchor,
					sizeof(ZmAnchor));
	Assert(change->npages == 1);
}

static void
rewrite(ZmChange *change, const ZmLocatorPage *page,
		const ZmLocatorContents *contents)
{
	int room = zm_body_room(&contents->header);

	zm_change_write(change, page->buffer, page->contents, contents,
					zm_contents_used(contents));
	zm_change_write(change, page->buffer, page->contents->body + room,
					contents->body + room, ZM_BODY_SIZE - room);
}

/*
 * Call this when a step gives some of a page's keys to another, and before either is unlocked.
 * Whoever has a predicate lock on the first gets one on the second too.  Only leaves have any.
 */
static void
pass_on_locks(const ZmLocatorPage *from, BlockNumber to)
{
	if (from->level == 0)
		PredicateLockPageSplit(from->index->rel, from->block, to);
}

/* Locking one page twice would hang, and a damaged pointer must not cause that. */
static void
check_not_held(const ZmLocatorPage *held, BlockNumber block)
{
	if (held != NULL && held->block == block)
		zm_locator_damaged(held, "Two pointers lead to the page.");
}

/* An exclusively locked page for this level, from the free list or the file's end. */
static Buffer
take_page(ZmReshape *reshape, int level, const ZmLocatorPage *held,
		  const ZmLocatorPage *also_held)
{
	ZmAnchor *anchor = &reshape->anchor;
	ZmLocatorPage page;

	*(level == 0 ? &anchor->leaves : &anchor->inner_pages) += 1;
	if (anchor->first_free == 0)
		return zm_new_page(reshape->index->rel, MAIN_FORKNUM);

	check_not_held(held, anchor->first_free);
	check_not_held(also_held, anchor->first_free);
	zm_locator_lock(&page, reshape->index, anchor->first_free, true);
	if (page.level != ZM_FREE_LEVEL)
		zm_locator_damaged(&page, "The page is listed as free, but is in use.");
	anchor->first_free = page.contents->header.low.block;
	anchor->free_pages--;
	return page.buffer;
}

/* Room for the downlinks of an inner page, and some more. */
static ZmDownlink *
allocate_downlinks(const ZmLocatorPage *page, int more)
{
	return palloc(sizeof(ZmDownlink) * (page->contents->header.count + more));
}

/* Makes the contents of an inner page that ends where this one does.  The downlinks must fit. */
static void
pack_up_to_end(ZmLocatorContents *contents, const ZmDownlink *downlinks,
			   int count, const ZmLocatorPage *page)
{
	ZmFence high = zm_high_fence(page->contents);

	if (!zm_downlinks_pack(contents, downlinks, count, &high))
		zm_locator_damaged(page,
						   "The downlinks take more room than the page says.");
}

/* Moves the root's contents to a new page, and makes the root its parent. */
static void
push_root_down(ZmReshape *reshape)
{
	static const ZmFence infinity = {.infinite = true};
	ZmLocatorContents contents;
	PGAlignedBlock lower;
	PGAlignedBlock upper;
	ZmDownlink downlink = {0};
	ZmLocatorPage root;
	ZmChange change;
	Buffer buffer;

	zm_locator_lock(&root, reshape->index, reshape->index->locator.root, true);
	if (root.level + 1 >= ZM_MAX_LOCATOR_LEVELS)
		zm_locator_damaged(&root, "The root's level is out of range.");
	buffer = take_page(reshape, root.level + 1, &root, NULL);
	downlink.child = BufferGetBlockNumber(buffer);
	zm_downlinks_pack(&contents, &downlink, 1, &infinity);
	zm_locator_page_init(lower.data, root.level, root.contents);
	zm_locator_page_init(upper.data, root.level + 1, &contents);

	start_step(reshape, &change);
	zm_change_new_page(&change, buffer, lower.data);
	zm_change_new_page(&change, root.buffer, upper.data);
	zm_change_finish(&change);
	pass_on_locks(&root, downlink.child);
	UnlockReleaseBuffer(buffer);
	zm_locator_unlock(&root);
}

/*
 * Locks the parent of a page that the caller has locked.  The way down stops one level
 * above that page, and so cannot meet it unless the tree is damaged.
 */
static void
lock_parent(const ZmLocatorPage *page, ZmLocatorPage *parent, BlockNumber block)
{
	ZmFence low = zm_low_fence(page->contents);

	check_not_held(page, block);
	zm_locator_lock(parent, page->index, block, true);
	if (parent->level != page->level + 1 || !zm_page_holds(parent, &low) ||
		zm_downlink_at(parent, zm_downlink_for(parent, &low)).child !=
			page->block)
		zm_locator_damaged(page, "The page's parent does not point at it.");
}

/* One step: gives a locked page the left contents, and a new page the right ones. */
static void
split_page(ZmReshape *reshape, const ZmLocatorPage *page,
		   const ZmLocatorContents *left, const ZmLocatorContents *right)
{
	ZmFence low = zm_low_fence(left);
	ZmLocatorContents parent_contents;
	ZmLocatorPage parent;
	ZmDownlink *downlinks;
	PGAlignedBlock added;
	ZmChange change;
	Buffer buffer;
	int count;
	int at;

	lock_parent(page, &parent, reshape->parent);
	buffer = take_page(reshape, page->level, page, &parent);
	downlinks = allocate_downlinks(&parent, 1);
	count = zm_downlinks_read(&parent, downlinks);
	at = zm_downlink_for(&parent, &low) + 1;
	memmove(downlinks + at + 1, downlinks + at,
			sizeof(ZmDownlink) * (count - at));
	downlinks[at] =
		(ZmDownlink){zm_low_fence(right), BufferGetBlockNumber(buffer)};
	pack_up_to_end(&parent_contents, downlinks, count + 1, &parent);
	zm_locator_page_init(added.data, page->level, right);

	start_step(reshape, &change);
	rewrite(&change, page, left);
	zm_change_new_page(&change, buffer, added.data);
	rewrite(&change, &parent, &parent_contents);
	zm_change_finish(&change);
	pass_on_locks(page, BufferGetBlockNumber(buffer));
	UnlockReleaseBuffer(buffer);
	zm_locator_unlock(&parent);
	pfree(downlinks);
}

/*
 * Splits an inner page in half.  If the place is in its last child the keys are probably
 * rising, and the left page will get no more, so that keeps nine tenths.
 */
static void
split_inner_page(ZmReshape *reshape, const ZmLocatorPage *page,
				 const ZmFence *place)
{
	ZmDownlink *downlinks = allocate_downlinks(page, 0);
	int count = zm_downlinks_read(page, downlinks);
	int middle =
		zm_downlink_for(page, place) == count - 1 ? count * 9 / 10 : count / 2;
	ZmLocatorContents left = {0};
	ZmLocatorContents right;

	if (middle == 0 ||
		!zm_downlinks_pack(&left, downlinks, middle, &downlinks[middle].low))
		zm_locator_damaged(page,
						   "The downlinks take more room than the page says.");
	pack_up_to_end(&right, downlinks + middle, count - middle, page);
	split_page(reshape, page, &left, &right);
	pfree(downlinks);
}

/*
 * Sees to it that the page of this level which holds a place has a parent, with room for
 * one more downlink.  The caller must hold no page but the anchor.
 */
void
zm_make_parent_room(ZmReshape *reshape, const ZmFence *place, int level)
{
	const ZmIndex *index = reshape->index;
	ZmLocatorPage parent;

	check_stack_depth();
	for (;;)
	{
		bool has_room;

		if (!zm_locator_descend(&parent, index, place, level + 1, ZM_ANCHORED,
								NULL))
		{
			push_root_down(reshape);
			continue;
		}
		has_room = parent.contents->header.end +
					   zm_downlink_size(index->columns->key_bytes) <=
				   zm_body_room(&parent.contents->header);
		zm_locator_unlock(&parent);
		if (has_room)
			break;

		zm_make_parent_room(reshape, place, level + 1);
		zm_locator_descend(&parent, index, place, level + 1,
						   ZM_ANCHORED | ZM_EXCLUSIVE, NULL);
		split_inner_page(reshape, &parent, place);
		zm_locator_unlock(&parent);
	}
	reshape->parent = parent.block;
}

/*
 * Chooses the first run of the right half.  If the new runs lie close together, keys keep
 * coming at that spot, such as the end of the table or of one tenant.  Splitting there
 * leaves full leaves behind as the spot moves on.  Otherwise split in the middle.
 *
 * Unless "has_one_spot", inserts alternate between leaves.  Then most rows have a run of
 * their own and each update adds one, so the left half keeps an eighth free.
 */
static int
choose_split(const ZmRuns *runs, bool has_one_spot)
{
	int *fresh = palloc(sizeof(int) * runs->count);
	int nfresh = 0;
	int first;
	int last;

	for (int i = 0; i < runs->count; i++)
	{
		if (runs->items[i].fresh != 0)
			fresh[nfresh++] = i;
	}
	if (nfresh == 0)
		return runs->count / 2;

	/* Ignore an eighth of the new runs at either end, which may be strays. */
	first = fresh[nfresh / 8];
	last = fresh[nfresh - 1 - nfresh / 8];
	if (last - first > runs->count / 8)
		return runs->count / 2;
	if (last >= runs->count * 7 / 8)
		return has_one_spot ? first : Min(first, runs->count * 7 / 8);
	return Max(fresh[nfresh - 1] + 1, runs->count / 8);
}

static bool
pack_between(ZmLocatorContents *contents, const ZmLocator *locator,
			 const ZmRuns *runs, const ZmFence *low, const ZmFence *high)
{
	ZmRuns between = zm_runs_between(runs, low, high);

	between = zm_runs_entering(&between, low);
	return zm_leaf_pack(contents, locator, &between, low, high, ZM_BODY_SIZE) ==
		   between.count;
}

/*
 * Replaces an exclusively locked leaf by two with these sorted runs, in one step.  The
 * caller has called zm_make_parent_room() for it.
 */
void
zm_split_leaf(ZmReshape *reshape, const ZmLocatorPage *leaf, const ZmRuns *runs)
{
	ZmFence start = zm_low_fence(leaf->contents);
	ZmFence end = zm_high_fence(leaf->contents);
	int middle = choose_split(runs, leaf->index->locator.same_leaf);
	int low = 1;
	int high = runs->count - 1;

	/* Runs differ in size, so if a half does not fit, bisect for a better place. */
	for (; low <= high; middle = low + (high - low) / 2)
	{
		ZmLocatorContents left;
		ZmLocatorContents right;
		ZmFence fence;
		bool too_low;

		middle = Min(Max(middle, low), high);
		fence = zm_runs_fence_before(runs, middle);
		too_low = zm_fence_compare(fence.key.bytes, fence.key.len, fence.block,
								   &start) <= 0;
		if (!too_low &&
			(!zm_page_holds(leaf, &fence) ||
			 !pack_between(&left, &leaf->index->locator, runs, &start, &fence)))
			high = middle - 1;
		else if (too_low || !pack_between(&right, &leaf->index->locator, runs,
										  &fence, &end))
			low = middle + 1;
		else
		{
			split_page(reshape, leaf, &left, &right);
			return;
		}
	}
	zm_locator_damaged(leaf, "The runs cannot be divided between two pages.");
}

/* The contents of two neighbors as one page, if they leave it enough room. */
static bool
pack_joined(ZmLocatorContents *contents, const ZmLocatorPage *left,
			const ZmLocatorPage *right)
{
	const ZmLocatorHeader *first = &left->contents->header;
	const ZmLocatorHeader *second = &right->contents->header;
	int room = Min(first->tail_end, second->tail_end) == 0 ? ZM_BODY_SIZE
														   : JOINED_ROOM;
	ZmFence low = zm_low_fence(left->contents);
	ZmFence middle = zm_high_fence(left->contents);
	ZmFence high = zm_high_fence(right->contents);
	ZmRuns runs;
	ZmRuns more;

	if (first->end + second->end > room)
		return false;
	if (left->level > 0)
	{
		ZmDownlink *downlinks = allocate_downlinks(left, second->count);
		int count = zm_downlinks_read(left, downlinks);

		count += zm_downlinks_read(right, downlinks + count);
		return zm_downlinks_pack(contents, downlinks, count, &high);
	}

	/* A run speaks only for its own leaf's rows, however far its ends go. */
	runs = zm_leaf_runs(left);
	runs = zm_runs_between(&runs, &low, &middle);
	more = zm_leaf_runs(right);
	more = zm_runs_between(&more, &middle, &high);
	for (int i = 0; i < more.count; i++)
		zm_runs_add(&runs, more.items[i]);
	zm_runs_sort(&runs, runs.count - more.count);
	zm_runs_tidy(&runs, &left->index->locator);
	return zm_leaf_pack(contents, &left->index->locator, &runs, &low, &high,
						room) == runs.count;
}

/* One step: moves everything from a page to its left neighbor, and frees it. */
static void
join_pages(ZmReshape *reshape, const ZmLocatorPage *parent, int right_number,
		   const ZmLocatorPage *left, const ZmLocatorPage *right,
		   const ZmLocatorContents *joined)
{
	ZmAnchor *anchor = &reshape->anchor;
	ZmDownlink *downlinks = allocate_downlinks(parent, 0);
	int count = zm_downlinks_read(parent, downlinks) - 1;
	ZmLocatorHeader freed = {.low.block = anchor->first_free};
	uint8 level = ZM_FREE_LEVEL;
	ZmLocatorContents parent_contents;
	ZmChange change;

	memmove(downlinks + right_number, downlinks + right_number + 1,
			sizeof(ZmDownlink) * (count - right_number));
	pack_up_to_end(&parent_contents, downlinks, count, parent);
	anchor->first_free = right->block;
	anchor->free_pages++;
	*(right->level == 0 ? &anchor->leaves : &anchor->inner_pages) -= 1;

	start_step(reshape, &change);
	rewrite(&change, left, joined);
	zm_change_write(&change, right->buffer, right->contents, &freed,
					sizeof(freed));
	zm_change_write(&change, right->buffer,
					&zm_page_opaque(BufferGetPage(right->buffer))->level,
					&level, sizeof(level));
	rewrite(&change, parent, &parent_contents);
	zm_change_finish(&change);
	pass_on_locks(right, left->block);
}

/* Has a page that is not free some rows, which begin where another's end? */
static bool
follows(const ZmLocatorPage *right, const ZmLocatorPage *left)
{
	ZmFence start = zm_low_fence(right->contents);
	ZmFence end = zm_high_fence(left->contents);

	return zm_page_holds(right, &start) && zm_fences_equal(&start, &end);
}

/* Joins two children of a parent that is not locked, if they are small enough. */
static bool
try_join(ZmReshape *reshape, BlockNumber parent_block, int level,
		 int right_number, const ZmDownlink *pair)
{
	ZmLocatorContents joined;
	ZmLocatorPage parent;
	ZmLocatorPage left;
	ZmLocatorPage right;
	bool fits;

	zm_locator_lock(&left, reshape->index, pair[0].child, true);
	check_not_held(&left, pair[1].child);
	zm_locator_lock(&right, reshape->index, pair[1].child, true);
	if (left.level != level || right.level != level || !follows(&right, &left))
		zm_locator_damaged(&right, "The page does not follow its neighbor.");

	fits = pack_joined(&joined, &left, &right);
	if (fits)
	{
		check_not_held(&right, parent_block);
		lock_parent(&left, &parent, parent_block);
		join_pages(reshape, &parent, right_number, &left, &right, &joined);
		zm_locator_unlock(&parent);
	}
	zm_locator_unlock(&right);
	zm_locator_unlock(&left);
	return fits;
}

/* Joins the page of this level that holds a place with one of its siblings, if it can. */
static bool
join_at_level(ZmReshape *reshape, const ZmFence *place, int level)
{
	ZmDownlink around[3];
	ZmLocatorPage parent;
	int first;
	int last;

	if (!zm_locator_descend(&parent, reshape->index, place, level + 1,
							ZM_ANCHORED, NULL))
		return false;
	last = zm_downlink_for(&parent, place);
	first = Max(last - 1, 0);
	last = Min(last + 1, parent.contents->header.count - 1);
	for (int i = first; i <= last; i++)
		around[i - first] = zm_downlink_at(&parent, i);
	zm_locator_unlock(&parent);

	for (int i = first; i < last; i++)
	{
		if (try_join(reshape, parent.block, level, i + 1, &around[i - first]))
			return true;
	}

	/* A page with no siblings has none to join.  Join its parent first, and try again. */
	return first == last && join_at_level(reshape, place, level + 1) &&
		   join_at_level(reshape, place, level);
}

/*
 * Frees a page if the leaf that holds a place and a neighbor fit on one, and then does
 * the same for the levels above.  The caller must hold no page of the locator.
 */
void
zm_join_neighbors(const ZmIndex *index, const ZmFence *place)
{
	ZmReshape reshape;
	int level = 0;

	zm_reshape_begin(&reshape, index);
	while (join_at_level(&reshape, place, level))
		level++;
	zm_reshape_end(&reshape);
}
