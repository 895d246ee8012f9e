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

#include "access/tupmacs.h"

#include "heap/chains.h"
#include "heap/raw.h"
#include "heap/reader.h"
#include "locator/trim.h"

/* Pages that one oracle reads at most.  The leaf's lock holds off interrupts meanwhile. */
#define MAX_READS 192

typedef struct HeapOracle
{
	ZmKeyOracle oracle;
	const ZmIndex *index;
	Relation heap;
	ZmRawAttribute attributes[INDEX_MAX_KEYS];
	NullableDatum defaults
		[INDEX_MAX_KEYS];	   /* for a tuple that is older than the column */
	const ZmSuspect *suspects; /* if not NULL, the only pages to read */
	int nsuspects;
	int reads;
	bool keys_are_stored;

	/* The page that was last asked about. */
	BlockNumber block;
	bool known;
	bool was_read;
	bool is_root[MaxHeapTuplesPerPage + 1];
	ZmSortedKeys sorted;
	ZmPageKeys keys;
} HeapOracle;

static bool
read_key(const HeapOracle *oracle, Page page, OffsetNumber offset,
		 ZmNormKey *normkey)
{
	ItemId item = PageGetItemId(page, offset);
	HeapTupleHeader tuple = (HeapTupleHeader) PageGetItem(page, item);

	normkey->len = 0;
	for (int i = 0; i < oracle->index->locator.nkeys; i++)
	{
		const ZmColumn *column = &oracle->index->columns[i];
		NullableDatum value = oracle->defaults[i];

		if (column->heap_attno <= HeapTupleHeaderGetNatts(tuple))
		{
			const char *data;
			ZmRawResult result = zm_raw_find(&oracle->attributes[i], tuple,
											 ItemIdGetLength(item), &data);

			if (result == ZM_RAW_UNKNOWN)
				return false;
			value.isnull = result == ZM_RAW_NULL;
			if (!value.isnull)
				value.value =
					fetch_att(data, column->type.byval, column->type.len);
		}
		if (value.isnull)
			zm_normkey_add_null(normkey);
		else if (column->type.len == -1 &&
				 (VARATT_IS_1B_E(value.value) || VARATT_IS_4B_C(value.value)))
			return false;
		else
			zm_normkey_add_value(normkey, column, value.value);
	}
	return true;
}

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
	if (block > MaxBlockNumber ||
		zm_clamp_to_length(oracle->heap, block + 1) <= block)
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
			known = oracle->keys_are_stored &&
					read_key(oracle, BufferGetPage(buffer), offsets[i],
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

/* Can the index's keys be read from tuples as they lie, even dead ones? */
bool
zm_keys_are_stored(const ZmIndex *index)
{
	for (int i = 0; i < index->locator.nkeys; i++)
	{
		if (!zm_is_stored(&index->columns[i]))
			return false;
	}
	return true;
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
	oracle->index = index;
	oracle->heap = heap;
	oracle->suspects = suspects;
	oracle->nsuspects = count;
	oracle->reads = 0;
	oracle->keys_are_stored = zm_keys_are_stored(index);
	oracle->block = InvalidBlockNumber;
	oracle->known = true;
	oracle->was_read = false;
	oracle->sorted = (ZmSortedKeys){0, oracle->keys.sorted};
	for (int i = 0; oracle->keys_are_stored && i < index->locator.nkeys; i++)
	{
		AttrNumber attno = index->columns[i].heap_attno;

		zm_raw_attribute_init(&oracle->attributes[i], RelationGetDescr(heap),
							  attno);
		oracle->defaults[i].value = getmissingattr(
			RelationGetDescr(heap), attno, &oracle->defaults[i].isnull);
	}
	return &oracle->oracle;
}

/* The same for any page, or NULL if it would know only the empty ones. */
ZmKeyOracle *
zm_heap_oracle(const ZmIndex *index, Relation heap)
{
	return zm_writers_can_trim(index) ? zm_suspects_oracle(index, heap, NULL, 0)
									  : NULL;
}
