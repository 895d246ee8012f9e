/*
 * locator_page.c
 *	  The pages of the locator's tree, and how to reach one.
 *
 * Each page says which level it is on, and has a low and a high fence: it is for exactly
 * the rows between them.  Whoever descends holds one lock at a time, so a page may have
 * been split, joined, freed or even reused between reading its downlink and arriving.
 * That is why every arrival checks the level and the fences, and starts again from the
 * root if they are wrong.  Any page that passes is the right one, whatever its history.
 *
 * So there are no sibling links.  To go on to the next leaf, descend to this one's high
 * fence.  The root never moves; to grow, the tree pushes the root's contents down.
 *
 * The header has the first 80 bytes of each fence's key, and the body's end any others.
 *
 * An inner page's body is an array of offsets, and then the downlinks that they point
 * to: the child's block, and the block, length and bytes of the child's low fence.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "compat.h"
#include "locator/locator_page.h"
#include "storage/wait.h"

StaticAssertDecl(sizeof(ZmLocatorContents) == ZM_CONTENTS_SIZE,
				 "the locator's contents must fill a page");

/* Where the members of a stored downlink are. */
#define DOWNLINK_BLOCK sizeof(BlockNumber)
#define DOWNLINK_LEN (2 * sizeof(BlockNumber))
#define DOWNLINK_KEY (DOWNLINK_LEN + 1)

/* After this many descents that went astray, the next locks the anchor so that no page moves. */
#define MAX_RESTARTS 3

/* Raises the error for a page that cannot be right. */
void
zm_locator_damaged(const ZmLocatorPage *page, const char *detail)
{
	zm_corrupt(page->index->rel, page->block, detail);
}

/* Fills in a whole page. */
void
zm_locator_page_init(Page page, int level, const ZmLocatorContents *contents)
{
	ZmLocatorContents *copy = (ZmLocatorContents *) PageGetContents(page);
	int room = zm_body_room(&contents->header);

	zm_page_init(page, ZM_PAGE_LOCATOR, ZM_CONTENTS_SIZE);
	zm_page_opaque(page)->level = (uint8) level;
	memcpy(copy, contents, zm_contents_used(contents));
	memcpy(copy->body + room, contents->body + room, ZM_BODY_SIZE - room);
}

/* Describes a locked page of the tree, or a free one, and checks its header. */
static void
take_locked(ZmLocatorPage *page, const ZmIndex *index, Buffer buffer,
			BlockNumber block)
{
	Page bytes = BufferGetPage(buffer);
	const ZmLocatorHeader *header =
		(const ZmLocatorHeader *) PageGetContents(bytes);
	uint8 infinite[2];

	*page = (ZmLocatorPage){index, buffer, block, zm_page_opaque(bytes)->level,
							(const ZmLocatorContents *) header};
	zm_test_for_old_snapshot(index->snapshot, index->rel, bytes);
	if (page->level == ZM_FREE_LEVEL)
		return;

	/* Read the flags as bytes: on a damaged page they need not be valid bools. */
	memcpy(&infinite[0], &header->low.infinite, 1);
	memcpy(&infinite[1], &header->high.infinite, 1);
	if (page->level >= ZM_MAX_LOCATOR_LEVELS || infinite[0] != 0 ||
		infinite[1] > 1 || header->low.len > index->columns->key_bytes ||
		header->high.len > index->columns->key_bytes ||
		header->end > header->tail_end ||
		header->tail_end > zm_body_room(header) ||
		header->count > header->end / sizeof(uint32) ||
		(page->level > 0 && header->count == 0))
		zm_locator_damaged(page,
						   "The header of the locator's page is out of range.");
}

/* Locks any page of the tree, or a free one. */
void
zm_locator_lock(ZmLocatorPage *page, const ZmIndex *index, BlockNumber block,
				bool exclusive)
{
	/* The caller may have the anchor locked, and would wait for itself. */
	if (block == index->locator.anchor)
		zm_corrupt(index->rel, block, "The page is not of the expected type.");
	take_locked(page, index,
				zm_read_page(index->rel, block, ZM_PAGE_LOCATOR, exclusive),
				block);
}

/* Unlocks and unpins the page. */
void
zm_locator_unlock(ZmLocatorPage *page)
{
	UnlockReleaseBuffer(page->buffer);
	page->contents = NULL;
}

/* Locks the anchor, which comes before every other lock on the locator. */
Buffer
zm_anchor_lock(const ZmIndex *index, bool exclusive, ZmAnchor **anchor)
{
	Buffer buffer = zm_read_page(index->rel, index->locator.anchor,
								 ZM_PAGE_ANCHOR, exclusive);

	*anchor = (ZmAnchor *) PageGetContents(BufferGetPage(buffer));
	return buffer;
}

/* Where in the body the overflow of one of the header's fences starts. */
static int
overflow_offset(const ZmLocatorHeader *header, const ZmStoredFence *stored)
{
	return stored == &header->high ? zm_body_room(header)
								   : ZM_BODY_SIZE - zm_overflow_of(stored->len);
}

static ZmFence
read_fence(const ZmLocatorContents *contents, const ZmStoredFence *stored)
{
	int overflow = zm_overflow_of(stored->len);
	ZmFence fence = {stored->block, {stored->len}, stored->infinite};

	memcpy(fence.key.bytes, stored->bytes, sizeof(stored->bytes));
	if (overflow > 0)
		memcpy(fence.key.bytes + sizeof(stored->bytes),
			   contents->body + overflow_offset(&contents->header, stored),
			   overflow);
	return fence;
}

/* Where the rows of a page that is not free begin. */
ZmFence
zm_low_fence(const ZmLocatorContents *contents)
{
	return read_fence(contents, &contents->header.low);
}

/* Where they end. */
ZmFence
zm_high_fence(const ZmLocatorContents *contents)
{
	return read_fence(contents, &contents->header.high);
}

static void
write_fence(ZmLocatorContents *contents, ZmStoredFence *stored,
			const ZmFence *fence)
{
	int overflow = zm_overflow_of(stored->len);

	memcpy(stored->bytes, fence->key.bytes, stored->len - overflow);
	memcpy(contents->body + overflow_offset(&contents->header, stored),
		   fence->key.bytes + sizeof(stored->bytes), overflow);
}

/* Gives contents their fences.  Their runs or downlinks must leave room for the overflows. */
void
zm_set_fences(ZmLocatorContents *contents, const ZmFence *low,
			  const ZmFence *high)
{
	ZmLocatorHeader *header = &contents->header;

	header->low = (ZmStoredFence){low->block, low->key.len};
	header->high =
		(ZmStoredFence){high->block, high->key.len, .infinite = high->infinite};
	Assert(!low->infinite && header->tail_end <= zm_body_room(header));
	write_fence(contents, &header->low, low);
	write_fence(contents, &header->high, high);
}

/* Does a place come before one of a page's fences?  Every descent asks, so the fence is not copied. */
static inline bool
precedes_stored(const ZmFence *place, const ZmLocatorContents *contents,
				const ZmStoredFence *stored)
{
	const ZmNormKey *key = &place->key;
	int overflow = zm_overflow_of(stored->len);
	int order;

	if (stored->infinite)
		return true;
	order = zm_normkey_compare(
		key->bytes,
		overflow > 0 ? Min(key->len, ZM_SHORT_NORMKEY_BYTES) : key->len,
		stored->bytes, stored->len - overflow);
	if (order == 0 && overflow > 0)
		order = zm_normkey_compare(
			key->bytes + ZM_SHORT_NORMKEY_BYTES,
			key->len - ZM_SHORT_NORMKEY_BYTES,
			contents->body + overflow_offset(&contents->header, stored),
			overflow);
	return order != 0 ? order < 0 : place->block < stored->block;
}

/* Is this place between the fences of a page that is not free? */
bool
zm_page_holds(const ZmLocatorPage *page, const ZmFence *place)
{
	const ZmLocatorContents *contents = page->contents;

	Assert(page->level != ZM_FREE_LEVEL && !place->infinite);
	return !precedes_stored(place, contents, &contents->header.low) &&
		   precedes_stored(place, contents, &contents->header.high);
}

static const uint8 *
stored_downlink(const ZmLocatorPage *page, int i)
{
	const uint8 *body = page->contents->body;
	Size offset = ((const uint16 *) body)[i];
	Size end = page->contents->header.end;

	Assert(page->level > 0 && i >= 0 && i < page->contents->header.count);
	if (offset + DOWNLINK_KEY > end ||
		body[offset + DOWNLINK_LEN] > ZM_NORMKEY_BYTES ||
		offset + DOWNLINK_KEY + body[offset + DOWNLINK_LEN] > end)
		zm_locator_damaged(page, "A downlink lies outside its page.");
	return body + offset;
}

static inline BlockNumber
load_block(const uint8 *bytes)
{
	BlockNumber block;

	memcpy(&block, bytes, sizeof(block));
	return block;
}

/* The i'th downlink of an inner page. */
ZmDownlink
zm_downlink_at(const ZmLocatorPage *page, int i)
{
	const uint8 *stored = stored_downlink(page, i);

	return (ZmDownlink){zm_fence_at(stored + DOWNLINK_KEY, stored[DOWNLINK_LEN],
									load_block(stored + DOWNLINK_BLOCK)),
						load_block(stored)};
}

/* The number of the downlink to follow for a place that the page holds. */
int
zm_downlink_for(const ZmLocatorPage *page, const ZmFence *place)
{
	int low = 1;
	int high = page->contents->header.count;

	while (low < high)
	{
		int middle = low + (high - low) / 2;
		const uint8 *stored = stored_downlink(page, middle);

		if (zm_fence_compare(stored + DOWNLINK_KEY, stored[DOWNLINK_LEN],
							 load_block(stored + DOWNLINK_BLOCK), place) <= 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low - 1;
}

/* Copies all the downlinks of an inner page, and returns how many. */
int
zm_downlinks_read(const ZmLocatorPage *page, ZmDownlink *downlinks)
{
	for (int i = 0; i < page->contents->header.count; i++)
		downlinks[i] = zm_downlink_at(page, i);
	return page->contents->header.count;
}

/* The room that a downlink with a key of this length takes. */
int
zm_downlink_size(int key_len)
{
	return (int) (sizeof(uint16) + DOWNLINK_KEY) + key_len;
}

/* Makes the contents of an inner page, or returns false if they do not fit. */
bool
zm_downlinks_pack(ZmLocatorContents *contents, const ZmDownlink *downlinks,
				  int count, const ZmFence *high)
{
	Size end = sizeof(uint16) * count;
	Size room = ZM_BODY_SIZE - zm_overflow_of(downlinks[0].low.key.len) -
				zm_overflow_of(high->key.len);

	Assert(count > 0);
	for (int i = 0; i < count; i++)
	{
		const ZmFence *low = &downlinks[i].low;

		if (end + DOWNLINK_KEY + low->key.len > room)
			return false;
		((uint16 *) contents->body)[i] = (uint16) end;
		memcpy(contents->body + end, &downlinks[i].child, sizeof(BlockNumber));
		memcpy(contents->body + end + DOWNLINK_BLOCK, &low->block,
			   sizeof(BlockNumber));
		memcpy(contents->body + end + DOWNLINK_LEN, &low->key,
			   1 + low->key.len);
		end += DOWNLINK_KEY + low->key.len;
	}
	contents->header = (ZmLocatorHeader){
		.count = (uint16) count, .end = (uint16) end, .tail_end = (uint16) end};
	zm_set_fences(contents, &downlinks[0].low, high);
	return true;
}

typedef enum Outcome
{
	ARRIVED,
	TOO_LOW, /* the root is below the level that is wanted */
	ASTRAY,	 /* page->block was not what its downlink promised */
} Outcome;

static Outcome
try_descent(ZmLocatorPage *page, const ZmIndex *index, const ZmFence *place,
			int level, int flags, ZmDescent *descent)
{
	bool exclusive = (flags & ZM_EXCLUSIVE) != 0;
	int expected;

	zm_locator_lock(page, index, index->locator.root, false);
	expected = descent->top = page->level;

	/* The root's level can change while we lock it again, which the loop below notices. */
	if (expected < level || (expected == level && exclusive))
	{
		zm_locator_unlock(page);
		if (expected < level)
			return TOO_LOW;
		zm_locator_lock(page, index, index->locator.root, true);
	}

	while (page->level == expected && expected != ZM_FREE_LEVEL &&
		   zm_page_holds(page, place))
	{
		BlockNumber child;

		if (expected == level)
			return ARRIVED;
		descent->count[expected] = page->contents->header.count;
		descent->chosen[expected] = zm_downlink_for(page, place);
		child = load_block(stored_downlink(page, descent->chosen[expected]));
		zm_locator_unlock(page);
		if (!(flags & ZM_ANCHORED))
			zm_wait_point("locator-between-levels");
		zm_locator_lock(page, index, child, --expected == level && exclusive);
	}
	zm_locator_unlock(page);
	return ASTRAY;
}

/*
 * Locks the page of this level that holds a place.  Returns false, with nothing locked,
 * if the tree is not that high.  "descent" may be NULL.
 */
bool
zm_locator_descend(ZmLocatorPage *page, const ZmIndex *index,
				   const ZmFence *place, int level, int flags,
				   ZmDescent *descent)
{
	ZmDescent unused;
	Outcome outcome = ASTRAY;

	if (descent == NULL)
		descent = &unused;
	for (int i = 0;
		 i < (flags & ZM_ANCHORED ? 1 : MAX_RESTARTS) && outcome == ASTRAY; i++)
		outcome = try_descent(page, index, place, level, flags, descent);

	/* While the anchor is locked no page can move, so going astray means damage. */
	if (outcome == ASTRAY && !(flags & ZM_ANCHORED))
	{
		ZmAnchor *anchor;
		Buffer buffer = zm_anchor_lock(index, false, &anchor);

		outcome = try_descent(page, index, place, level, flags | ZM_ANCHORED,
							  descent);
		UnlockReleaseBuffer(buffer);
	}
	if (outcome == ASTRAY)
		zm_locator_damaged(
			page, "The page is not the one that a pointer to it expects.");
	return outcome == ARRIVED;
}

/*
 * Share-locks the leaf that holds a place, and returns how many pages that read.  Unless it is NULL, "kept"
 * has a pin on the last such leaf, or InvalidBuffer; the caller releases it in the end.  That leaf is
 * tried first.  The pin keeps nobody from splitting or freeing it, which its level and fences show.
 */
int
zm_locator_revisit(ZmLocatorPage *leaf, const ZmIndex *index,
				   const ZmFence *place, Buffer *kept)
{
	ZmDescent descent;

	if (kept != NULL && BufferIsValid(*kept))
	{
		LockBuffer(*kept, BUFFER_LOCK_SHARE);
		take_locked(leaf, index, *kept, BufferGetBlockNumber(*kept));
		if (leaf->level == 0 && zm_page_holds(leaf, place))
		{
			IncrBufferRefCount(*kept);
			return 0;
		}
		zm_locator_unlock(leaf);
	}
	zm_locator_descend(leaf, index, place, 0, 0, &descent);
	if (kept != NULL)
	{
		*kept = leaf->buffer;
		IncrBufferRefCount(*kept);
	}
	return descent.top + 1;
}
