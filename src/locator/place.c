/*
 * place.c
 *	  Puts a new row's key in the locator.
 *
 * A row adds a run of one key to its leaf's tail, and runs are merged when the tail is packed.
 * But rows that keep coming to one leaf are probably in order.  For them we first look for the
 * newest run of the row's page.  If it covers the key there is nothing to do, and otherwise we
 * extend it if the rule in run.c allows.
 *
 * A run that is extended upwards is made longer than it needs to be, and a new page's run
 * starts out as long as the last page's turned out.  So when rows come in order, one or two
 * of a page's 80 write anything, and the others find themselves covered.  That costs some
 * lookups one more page.  It is not done in a zonemap_unique, where a row that is covered in
 * advance would have its key checked against the whole of its heap page.
 *
 * Whoever is about to split a leaf first checks whether its runs are stale.
 */
#include "postgres.h"

#include "access/amapi.h"
#include "common/hashfn.h"
#include "miscadmin.h"
#include "port/pg_bitutils.h"
#include "utils/memutils.h"

#include "compat.h"
#include "heap/chains.h"
#include "locator/find.h"
#include "locator/key_locks.h"
#include "locator/place.h"
#include "locator/reshape.h"
#include "locator/trim.h"
#include "storage/wait.h"

/*
 * Where keys come at random, packing the tail rewrites nearly every group.  Such a leaf is
 * split sooner, which leaves room for a longer tail, so that it is packed less often.
 */
#define SCATTERED_LEAF_ROOM (ZM_LEAF_ROOM - 500)

/*
 * Where keys come in order, each insert searches the tail and packing rewrites few groups.
 * So the tail is packed once it has this many runs.
 */
#define BUSY_TAIL_RUNS 48

/* A packed leaf has room for about so many runs in its tail, however long their keys. */
#define LONG_TAIL_RUNS 7

/*
 * How far a run is extended past a new key: by its whole length for the first FIRST_ROWS
 * rows of a heap page, and by LATER_EXTENSION of its length after that.
 */
#define FIRST_ROWS 16
#define LATER_EXTENSION 0.25

/* A new heap page's run starts out this many times as long as the previous page's. */
#define NEW_PAGE_EXTENSION 1.03

/* Do at most "allowed" other heap pages have runs that meet these keys? */
static bool
gap_is_clear(const ZmLocatorPage *leaf, const ZmNormKey *first,
			 const ZmNormKey *last, BlockNumber block, int allowed)
{
	BlockNumber others[ZM_MAX_PAGES_PER_LOOKUP];
	int count = 0;
	const ZmRun *run;
	ZmLeafScan scan;

	zm_leaf_scan_start(&scan, leaf, first, last);
	while ((run = zm_leaf_next(&scan)) != NULL)
	{
		bool is_new = run->block != block;

		/* A page can have several runs here. */
		for (int i = 0; is_new && i < count; i++)
			is_new = others[i] != run->block;
		if (is_new && count == allowed)
			return false;
		if (is_new)
			others[count++] = run->block;
	}
	return true;
}

static ZmNormKey
normkey_of(const uint8 *bytes, int len)
{
	ZmNormKey normkey;

	normkey.len = (uint8) len;
	memcpy(normkey.bytes, bytes, len);
	return normkey;
}

/* The eight bytes from "at" on as a number, with zeros for those that the key lacks. */
static uint64
word_at(const ZmNormKey *normkey, int at)
{
	char bytes[sizeof(uint64)] = {0};

	if (at < normkey->len)
		memcpy(bytes, normkey->bytes + at,
			   Min((int) sizeof(bytes), normkey->len - at));
	return zm_load_big_endian(bytes, sizeof(bytes));
}

/*
 * Returns about key + times * (last - first), as the new last end of a run.  The normalized keys are
 * treated as numbers, using eight bytes from near where "first" and "key" begin to differ.
 */
static ZmNormKey
end_beyond(const ZmNormKey *key, const ZmNormKey *first, const ZmNormKey *last,
		   double times)
{
	ZmNormKey end = normkey_of(key->bytes, key->len);
	uint64 distance;
	uint64 word;
	int at = 0;

	while (at < first->len && at < key->len &&
		   first->bytes[at] == key->bytes[at])
		at++;

	/* Start two bytes before the first that differs, to leave room for a carry. */
	at = Max(at - 2, 0);
	word = word_at(&end, at);
	distance = (uint64) Min(
		times * (double) (word_at(last, at) - word_at(first, at)), 0x1p63);
	word = word + distance >= word ? word + distance : PG_UINT64_MAX;

	/* A short end takes less room, so cut it after the distance's two highest bytes. */
	end.len = (uint8) Min(
		at + (int) sizeof(word) + 1 -
			(pg_leftmost_one_pos64(distance | 0x100) / BITS_PER_BYTE),
		Min(at + (int) sizeof(word), key->len));
	word = pg_hton64(word);
	memcpy(end.bytes + at, &word, end.len - at);
	return end;
}

static int
others_allowed(const ZmLocatorPage *leaf, const ZmRun *run)
{
	return zm_others_allowed(leaf->index->locator.pages_per_lookup, run->block);
}

/*
 * Makes a run go on past its keys, from "last" to "end", and says whether it did.  The next
 * heap page's run will probably overlap that part, so one fewer other page may meet it now
 * than the rule in run.c allows.
 */
static bool
overreach(const ZmLocatorPage *leaf, ZmRun *run, const ZmNormKey *last,
		  const ZmNormKey *end)
{
	int allowed = others_allowed(leaf, run);

	if (leaf->index->columns->folds || allowed < 2 ||
		!gap_is_clear(leaf, last, end, run->block, allowed - 1))
		return false;
	run->last = end->bytes;
	run->last_len = end->len;
	run->whole = false;
	return true;
}

/*
 * Makes "run", which is of one key, cover its page's newest run too, and returns true, if
 * the rule allows.  It may then point into the leaf and into "space".
 */
static bool
extend(const ZmLocatorPage *leaf, const ZmRun *newest, const ZmNormKey *key,
	   OffsetNumber offset, ZmRun *run, ZmNormKey *space)
{
	int allowed = others_allowed(leaf, run);
	ZmNormKey first = normkey_of(newest->first, newest->first_len);
	ZmNormKey last = normkey_of(newest->last, newest->last_len);

	/* The key is not covered, so if the run reaches it, it lies before the run or is that of its row. */
	if (zm_run_reaches(newest, key->bytes, key->len))
	{
		if (!gap_is_clear(leaf, key, &first, run->block, allowed))
			return false;
		run->last = newest->last;
		run->last_len = newest->last_len;
		run->whole = newest->whole;
		return true;
	}

	/* The key lies beyond the run.  Go past it if we may, and otherwise just up to it. */
	*space = end_beyond(key, &first, key,
						offset <= FIRST_ROWS ? 1 : LATER_EXTENSION);
	if (!overreach(leaf, run, &last, space) &&
		!gap_is_clear(leaf, &last, key, run->block, allowed))
		return false;
	run->first = newest->first;
	run->first_len = newest->first_len;
	return true;
}

/*
 * Extends the run of a heap page's first row in advance.  If the key comes after the
 * start of the tail's newest run, the new page will probably span as many keys as that
 * run's page did.
 */
static void
follow_last_page(const ZmLocatorPage *leaf, const ZmNormKey *key, ZmRun *run,
				 ZmNormKey *space)
{
	ZmRun before;
	ZmNormKey first;
	ZmNormKey last;

	if (zm_leaf_newest(leaf, InvalidBlockNumber, &before) == 0 ||
		before.whole ||
		zm_normkey_compare(before.first, before.first_len, key->bytes,
						   key->len) >= 0)
		return;

	/*
	 * That run may have been extended too far, or the keys may have jumped since.  So
	 * measure from its start to its end or to our key, whichever comes first.
	 */
	first = normkey_of(before.first, before.first_len);
	last = normkey_of(before.last, before.last_len);
	*space =
		end_beyond(key, &first,
				   zm_run_reaches(&before, key->bytes, key->len) ? key : &last,
				   NEW_PAGE_EXTENSION);
	(void) overreach(leaf, run, key, space);
}

/* Unless it is, the tail can take the key alone, or any run whose ends are short. */
static bool
tail_is_full(const ZmLocatorPage *leaf, const ZmNormKey *key)
{
	return !zm_leaf_has_room(leaf, Max(key->len, 2 * ZM_SHORT_NORMKEY_BYTES)) ||
		   (leaf->index->locator.same_leaf &&
			leaf->contents->header.tail_count >= BUSY_TAIL_RUNS);
}

/* From PostgreSQL 16 on, an index that summarizes is also given the later tuples of a HOT chain. */
static OffsetNumber
row_to_name(const ZmIndex *index, Relation heap, ItemPointer tid)
{
	if (index->locator.naming == ZM_NAMES_NONE)
		return InvalidOffsetNumber;
	return zm_may_get_heap_only(index->rel) ? zm_root_of(heap, tid)
											: ItemPointerGetOffsetNumber(tid);
}

/*
 * Covers the key in a leaf that holds it.  Returns false if that takes room that it lacks.
 * "follows" says that no run reaches the key, nor the end of the tail's newest.
 */
static bool
cover_in_tail(const ZmLocatorPage *leaf, Relation heap, const ZmNormKey *key,
			  ItemPointer tid, bool follows)
{
	const ZmLocator *locator = &leaf->index->locator;
	BlockNumber block = ItemPointerGetBlockNumber(tid);
	OffsetNumber offset = ItemPointerGetOffsetNumber(tid);
	bool in_order = locator->same_leaf && locator->naming != ZM_NAMES_EVERY;
	ZmRun run = zm_run_of_key(key->bytes, key->len, block, InvalidOffsetNumber);
	ZmRun newest;
	ZmNormKey space;
	int newest_end = in_order ? zm_leaf_newest(leaf, block, &newest) : 0;
	bool extended = false;

	/* If the page's newest run covers the key already, for any row, there is nothing to write. */
	if (newest_end > 0 && newest.row == InvalidOffsetNumber &&
		zm_run_reaches(&newest, key->bytes, key->len) &&
		zm_normkey_compare(newest.first, newest.first_len, key->bytes,
						   key->len) <= 0)
		return true;
	if (tail_is_full(leaf, key))
		return false;

	if (follows && newest_end == leaf->contents->header.tail_end)
	{
		run.first = newest.first;
		run.first_len = newest.first_len;
		extended = true;
	}
	else if (newest_end > 0)
		extended = extend(leaf, &newest, key, offset, &run, &space);
	else if (in_order && offset == FirstOffsetNumber)
		follow_last_page(leaf, key, &run, &space);
	if (!zm_leaf_has_room(leaf, run.first_len + run.last_len))
	{
		run = zm_run_of_key(key->bytes, key->len, block, InvalidOffsetNumber);
		extended = false;
	}
	if (!extended && run.whole)
		run.row = row_to_name(leaf->index, heap, tid);

	/* An extended run overwrites the old one only if that is last in the tail. */
	zm_leaf_append(leaf, &run,
				   extended && newest_end == leaf->contents->header.tail_end);
	return true;
}

/* What a leaf's packed runs may take before it is split.  The tail has keys in full, so long ones need more of it. */
static int
room_for_runs(const ZmIndex *index, const ZmFence *place)
{
	return (index->locator.same_leaf ? ZM_LEAF_ROOM : SCATTERED_LEAF_ROOM) -
		   LONG_TAIL_RUNS * zm_overflow_of(place->key.len);
}

static bool
tidy_and_repack(const ZmLocatorPage *leaf, ZmRuns *runs, int room)
{
	zm_runs_tidy(runs, &leaf->index->locator);
	return zm_leaf_repack(leaf, runs, room);
}

/* Clips the runs to a leaf, after trimming has brought in keys from beyond it. */
static void
clip_to_leaf(const ZmLocatorPage *leaf, ZmRuns *runs, ZmFence *fences)
{
	fences[0] = zm_low_fence(leaf->contents);
	fences[1] = zm_high_fence(leaf->contents);
	*runs = zm_runs_between(runs, &fences[0], &fences[1]);
}

/* Packs the tail with all the rest, and says whether that left room for a new one. */
static bool
pack_whole_leaf(const ZmLocatorPage *leaf, Relation heap, int room)
{
	ZmKeyOracle *oracle = zm_heap_oracle(leaf->index, heap);
	ZmRuns runs = zm_leaf_runs(leaf);
	ZmFence fences[2];

	if (oracle != NULL && zm_runs_break_up_crowded(&runs, oracle))
		clip_to_leaf(leaf, &runs, fences);
	return tidy_and_repack(leaf, &runs, room);
}

/* Trims the leaf if it looks stale, and says whether that left it well short of full. */
static bool
clear_stale_runs(const ZmLocatorPage *leaf, Relation heap, int room,
				 uint32 seed)
{
	ZmKeyOracle *oracle = zm_heap_oracle(leaf->index, heap);
	ZmFence fences[2];
	ZmRuns runs;

	if (oracle == NULL)
		return false;
	runs = zm_leaf_runs(leaf);
	if (!zm_runs_look_stale(&runs, oracle, seed) ||
		!zm_runs_trim(&runs, oracle))
		return false;
	clip_to_leaf(leaf, &runs, fences);

	/* Unless an eighth of the room is now free we would soon be back, so split instead. */
	return tidy_and_repack(leaf, &runs, room * 7 / 8);
}

/*
 * Splits the leaf that holds a place, unless someone has made room in it since we unlocked
 * it.  Returns the number of leaves in the tree.
 */
static uint32
split(const ZmIndex *index, const ZmFence *place)
{
	ZmReshape reshape;
	ZmLocatorPage leaf;

	zm_reshape_begin(&reshape, index);
	zm_make_parent_room(&reshape, place, 0);
	zm_locator_descend(&leaf, index, place, 0, ZM_ANCHORED | ZM_EXCLUSIVE,
					   NULL);
	if (tail_is_full(&leaf, &place->key))
	{
		ZmFence low = zm_low_fence(leaf.contents);
		ZmRuns runs = zm_leaf_runs(&leaf);

		zm_runs_tidy(&runs, &index->locator);
		runs = zm_runs_entering(&runs, &low);
		if (!zm_leaf_repack(&leaf, &runs, room_for_runs(index, place)))
			zm_split_leaf(&reshape, &leaf, &runs);
	}
	zm_locator_unlock(&leaf);
	zm_reshape_end(&reshape);
	return reshape.anchor.leaves;
}

/*
 * Makes room in a leaf whose tail is full, and unlocks it.  If that takes a split, returns the
 * number of leaves in the tree, and otherwise 0.
 */
static uint32
make_room(ZmLocatorPage *leaf, Relation heap, const ZmFence *place)
{
	const ZmIndex *index = leaf->index;
	MemoryContext scratch = AllocSetContextCreate(
		CurrentMemoryContext, "zonemap locator", 0, 64 * 1024, 256 * 1024);
	MemoryContext old = MemoryContextSwitchTo(scratch);
	uint32 seed = hash_bytes(place->key.bytes, place->key.len) + place->block;
	int room = room_for_runs(index, place);
	bool has_room = zm_leaf_pack_tail(leaf, room) ||
					pack_whole_leaf(leaf, heap, room) ||
					clear_stale_runs(leaf, heap, room, seed);
	uint32 leaves = 0;

	zm_locator_unlock(leaf);

	/* A split starts by locking the anchor, which must be done with no leaf held. */
	if (!has_room)
		leaves = split(index, place);
	MemoryContextSwitchTo(old);
	MemoryContextDelete(scratch);
	return leaves;
}

/*
 * Locks the leaf for a place.  If the last two rows went to one leaf, try that before
 * descending.  It may have been split or reused since, which its level and fences show.
 */
static void
lock_leaf(ZmLocatorPage *leaf, ZmIndex *index, const ZmFence *place)
{
	ZmLocator *locator = &index->locator;

	if (locator->same_leaf)
	{
		zm_locator_lock(leaf, index, locator->last_leaf, true);
		if (leaf->level == 0 && zm_page_holds(leaf, place))
			return;
		zm_locator_unlock(leaf);
	}
	zm_locator_descend(leaf, index, place, 0, ZM_EXCLUSIVE, NULL);
	locator->same_leaf = leaf->block == locator->last_leaf;
	locator->last_leaf = leaf->block;
	zm_index_remember(index);
}

static XLogRecPtr
lsn_of(const ZmLocatorPage *leaf)
{
	return PageGetLSN(BufferGetPage(leaf->buffer));
}

/*
 * Does the key come after all that the leaf had when we last changed it, and has nobody changed it
 * since?  Rising keys then need no search.  Without WAL, the LSN shows no change.
 */
static bool
follows_greatest(const ZmLocatorPage *leaf, const ZmNormKey *key,
				 const ZmKeyPages *others)
{
	const ZmNormKey *greatest = &others->greatest;

	return others->leaf == leaf->block && others->lsn == lsn_of(leaf) &&
		   zm_prefix_compare(key->bytes, key->len, greatest->bytes,
							 greatest->len) > 0 &&
		   leaf->contents->header.high.infinite;
}

/* Is it worth remembering that no run of the leaf reaches the key, and is that so? */
static bool
is_greatest(const ZmLocatorPage *leaf, const ZmNormKey *key)
{
	static const ZmNormKey anything = {0};
	ZmLeafScan scan;

	if (!leaf->index->logged || !leaf->index->locator.same_leaf ||
		!leaf->contents->header.high.infinite)
		return false;
	zm_leaf_scan_start(&scan, leaf, key, &anything);
	return zm_leaf_next(&scan) == NULL;
}

/*
 * Sees to it that a run of the row's heap page covers the key.  The row must be on the page
 * already, and its zone widened.  If a leaf had to be split, returns their number, and otherwise 0.
 *
 * Unless "others" is NULL, it is set to the pages of all the other rows with that key that had
 * been put in by the time that this one was.
 */
uint32
zm_locator_insert(ZmIndex *index, Relation heap, const ZmNormKey *key,
				  ItemPointer tid, ZmKeyPages *others)
{
	BlockNumber block = ItemPointerGetBlockNumber(tid);
	ZmFence place = zm_fence_at(key->bytes, key->len, block);
	uint32 leaves = 0;
	bool has_others;
	bool rises;
	ZmLocatorPage leaf;

	zm_wait_point("insert-before-locator");
	for (;;)
	{
		uint32 after_split;
		bool follows;

		lock_leaf(&leaf, index, &place);

		/* Look before adding our run, which would send the check to our page for nothing. */
		follows = others != NULL && follows_greatest(&leaf, key, others);
		has_others = others == NULL || follows ||
					 zm_leaf_find_key(&leaf, key, &others->blocks);
		rises = follows || (others != NULL && is_greatest(&leaf, key));
		if (cover_in_tail(&leaf, heap, key, tid, follows))
			break;
		after_split = make_room(&leaf, heap, &place);
		leaves = Max(leaves, after_split);

		/*
		 * Descend next time.  split() finds its leaf that way, so if a damaged fence made
		 * our remembered leaf a different one, we would loop for ever.
		 */
		index->locator.same_leaf = false;
		CHECK_FOR_INTERRUPTS();
	}
	if (rises)
	{
		others->leaf = leaf.block;
		others->lsn = lsn_of(&leaf);
		others->greatest = *key;
	}
	zm_locator_unlock(&leaf);
	zm_wait_point("insert-before-conflicts");
	zm_check_key_locks(index, leaf.block, key);

	/* The key's runs may lie in several leaves.  Ours is in place now, so search them all. */
	if (!has_others)
		zm_locator_find_key(index, key, &others->blocks);
	return leaves;
}
