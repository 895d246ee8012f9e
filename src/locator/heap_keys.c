/*
 * heap_keys.c
 *	  Reads the keys of all the tuples that a heap page stores, visible or not.
 *
 * This lets an inserter or a search trim runs with no help from VACUUM.  It holds a leaf's exclusive
 * lock meanwhile, so it can evaluate no expression and detoast nothing: a page with such
 * a key loses only the runs that name a dead row.  Nobody who holds a heap page's lock
 * ever waits for a leaf, so taking the two in this order cannot deadlock.
 */
#include "postgres.h"

#include "heap/chains.h"
#include "heap/reader.h"
#include "locator/trim.h"

/* Pages that one oracle reads at most.  The leaf's lock holds off interrupts meanwhile. */
#define MAX_READS 192

typedef struct HeapOracle
{
	ZmKeyOracle oracle;
	Relation heap;
	ZmStoredKeys stored;
	const ZmSuspect *suspects; /* if not NULL, the only pages to read */
	int nsuspects;
	int reads;

	/* The page that was last asked about. */
	BlockNumber block;
	bool known;
	bool was_read;
	bool is_root[MaxHeapTuplesPerPage + 1];
	ZmSortedKeys sorted;
	ZmPageKeys keys;
} HeapOracle;

static bool
read_page(HeapOracle *oracle, BlockNumber block, const Bitmapset *outside)
{
	OffsetNumber offsets[MaxHeapTuplesPerPage];
	bool known = true;
	Buffer buffer;
	int count;

	/* A block past the table's end, as after truncation, has no rows. */
	oracle->keys.count = 0;
	oracle->was_read = true;
	memset(oracle->is_root, false, sizeof(oracle->is_root));
	if (!zm_has_block(oracle->heap, block))
		return true;

	buffer = ReadBuffer(oracle->heap, block);
	LockBuffer(buffer, BUFFER_LOCK_SHARE);
	for (Size row = FirstOffsetNumber;
		 row <= Min(PageGetMaxOffsetNumber(BufferGetPage(buffer)),
					MaxHeapTuplesPerPage);
		 row++)
		oracle->is_root[row] =
			zm_is_root(BufferGetPage(buffer), (OffsetNumber) row);
	count = zm_page_tuples(BufferGetPage(buffer), offsets);
	for (int i = 0; known && i < count; i++)
	{
		if (!bms_is_member(offsets[i], outside))
			known = zm_read_stored_key(
				&oracle->stored, BufferGetPage(buffer), offsets[i],
				&oracle->keys.normkeys[oracle->keys.count++]);
	}
	UnlockReleaseBuffer(buffer);
	return known;
}

static bool
try_page(HeapOracle *oracle, BlockNumber block)
{
	if (oracle->suspects == NULL)
		return ++oracle->reads <= MAX_READS && read_page(oracle, block, NULL);
	for (int i = 0; i < oracle->nsuspects; i++)
	{
		if (oracle->suspects[i].block == block)
			return read_page(oracle, block, oracle->suspects[i].outside);
	}
	return false;
}

static HeapOracle *
turn_to(ZmKeyOracle *base, BlockNumber block)
{
	HeapOracle *oracle = (HeapOracle *) base;

	if (block != oracle->block)
	{
		oracle->block = block;
		oracle->was_read = false;
		oracle->known = try_page(oracle, block);
		if (oracle->known)
			oracle->sorted = zm_page_keys_sort(&oracle->keys);
	}
	return oracle;
}

static bool
keys_of(ZmKeyOracle *base, const ZmRun *run, ZmSortedKeys *keys)
{
	const HeapOracle *oracle = turn_to(base, run->block);

	*keys = oracle->sorted;
	return oracle->known;
}

static bool
is_gone(ZmKeyOracle *base, BlockNumber block, OffsetNumber row)
{
	const HeapOracle *oracle = turn_to(base, block);

	return oracle->was_read && !oracle->is_root[row];
}

/* Would these oracles know more than the empty pages? */
bool
zm_writers_can_trim(const ZmIndex *index)
{
	return index->locator.naming != ZM_NAMES_NONE || zm_keys_are_stored(index);
}

/*
 * An oracle that reads only these pages of the heap, or any if "suspects" is NULL.  It remembers
 * a page, so it is good only for one hold of one leaf's lock.
 */
ZmKeyOracle *
zm_suspects_oracle(const ZmIndex *index, Relation heap,
				   const ZmSuspect *suspects, int count)
{
	HeapOracle *oracle = palloc(sizeof(HeapOracle));

	Assert(count <= MAX_READS);
	oracle->oracle = (ZmKeyOracle){
		.keys_of = keys_of, .is_gone = is_gone, .reads_pages = true};
	oracle->heap = heap;
	oracle->suspects = suspects;
	oracle->nsuspects = count;
	oracle->reads = 0;
	oracle->block = InvalidBlockNumber;
	oracle->known = true;
	oracle->was_read = false;
	oracle->sorted = (ZmSortedKeys){0, oracle->keys.sorted};
	zm_stored_keys_init(&oracle->stored, index, heap);
	return &oracle->oracle;
}

/* The same for any page, or NULL if it would know only the empty ones. */
ZmKeyOracle *
zm_heap_oracle(const ZmIndex *index, Relation heap)
{
	return zm_writers_can_trim(index) ? zm_suspects_oracle(index, heap, NULL, 0)
									  : NULL;
}
