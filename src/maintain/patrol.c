/*
 * patrol.c
 *	  Has a writer that has split a leaf of the locator look for stale runs in others.
 *
 * A HOT update of a key leaves a run behind and may never start a VACUUM.  So each split is followed
 * by a look at a few leaves.  The staler the tree is, the more room that wins back.
 *
 * The usual oracle reads heap pages while the leaf is locked, and so can evaluate and detoast nothing.
 * It sees that a row is gone, but not that a HOT update has changed such a key.  So a writer that makes
 * HOT updates reads those keys beforehand, with no lock, from a copy of the leaf's runs.  It notes
 * which tuples it read.  Under the leaf's lock, the keys count only if those are still all that there are.
 *
 * A writer runs no user code for this.  Its search_path or settings could give other rows the wrong keys,
 * and those would lose their runs.  It calls for a VACUUM instead, which goes through all the leaves.
 */
#include "postgres.h"

#include <math.h>

#include "access/amapi.h"
#include "access/transam.h"
#include "access/xact.h"
#include "commands/vacuum.h"
#include "common/hashfn.h"
#include "common/pg_prng.h"
#include "miscadmin.h"
#include "pgstat.h"
#include "storage/procarray.h"
#include "utils/hsearch.h"
#include "utils/memutils.h"

#include "compat.h"
#include "heap/chains.h"
#include "heap/reader.h"
#include "locator/find.h"
#include "locator/trim.h"
#include "maintain/key_reader.h"
#include "maintain/patrol.h"
#include "server/prune.h"
#include "storage/expressions.h"
#include "storage/wait.h"

/* A patrol ends once it has left MAX_MISSES leaves unchanged, or tried MAX_LEAVES. */
#define MAX_MISSES 2
#define MAX_LEAVES 6

/* A leaf is split for about every so many new runs. */
#define RUNS_PER_SPLIT 1000

/* No more keys are read for a leaf once there are this many. */
#define MAX_KEYS 8192

/*
 * A stored tuple.  No other can have all three, as a transaction's tuples are not pruned while it can
 * add more.  The exception is one that an upsert takes back, hence the token.
 */
typedef struct Version
{
	uint32 offset;
	TransactionId xmin;
	uint32 token; /* if its insertion is speculative, or else 0 */
} Version;

/* What has been read of the tuples that a run speaks for: one chain, or a whole page. */
typedef struct Reading
{
	ItemPointerData name; /* the hash key; the offset is 0 for a page */
	ZmSortedKeys keys;
	int nversions;
	Version *versions;
} Reading;

/* An oracle of the keys that were read before the leaf was locked. */
typedef struct Scout
{
	ZmKeyOracle oracle;
	const ZmIndex *index;
	ZmKeyReader reader;
	ZmRuns runs; /* the leaf's, as they were */
	uint32 seed;
	HTAB *readings;
	int keys_left; /* that may yet be read */
	bool looks_stale;
	MemoryContext scratch;
	ZmPageKeys keys;
} Scout;

/* Was the tuple's insertion rolled back?  Its page must be locked. */
static bool
was_rolled_back(HeapTupleHeader tuple)
{
	TransactionId xmin = HeapTupleHeaderGetRawXmin(tuple);

	if (HeapTupleHeaderXminCommitted(tuple))
		return false;
	return HeapTupleHeaderXminInvalid(tuple) || !TransactionIdIsValid(xmin) ||
		   !(TransactionIdIsCurrentTransactionId(xmin) ||
			 TransactionIdIsInProgress(xmin) || TransactionIdDidCommit(xmin));
}

/*
 * Lists the tuples that a run speaks for, and returns their number.  "pin" gets their page, if it exists.
 * Those that were rolled back need no run, and may have other types than the descriptor says.
 */
static int
list_versions(Relation heap, const ZmRun *run, Version *versions, Buffer *pin)
{
	OffsetNumber offsets[MaxHeapTuplesPerPage];
	Page page;
	int count;
	int kept = 0;

	*pin = InvalidBuffer;
	if (!zm_has_block(heap, run->block))
		return 0;
	*pin = ReadBuffer(heap, run->block);
	page = BufferGetPage(*pin);
	LockBuffer(*pin, BUFFER_LOCK_SHARE);
	count = run->row != InvalidOffsetNumber
				? zm_chain_tuples(page, run->row, offsets)
				: zm_page_tuples(page, offsets);
	for (int i = 0; i < count; i++)
	{
		HeapTupleData tuple;

		zm_page_tuple(page, run->block, offsets[i], &tuple);
		if (!was_rolled_back(tuple.t_data))
			versions[kept++] =
				(Version){offsets[i], HeapTupleHeaderGetRawXmin(tuple.t_data),
						  HeapTupleHeaderIsSpeculative(tuple.t_data)
							  ? HeapTupleHeaderGetSpeculativeToken(tuple.t_data)
							  : 0};
	}
	LockBuffer(*pin, BUFFER_LOCK_UNLOCK);
	return kept;
}

/* Adds a tuple's key to the scout's, unless it is outside a partial index. */
static void
read_key(Scout *scout, Buffer buffer, OffsetNumber offset)
{
	MemoryContext old = MemoryContextSwitchTo(scout->scratch);
	HeapTupleData tuple = {.t_tableOid = RelationGetRelid(scout->reader.heap)};
	ZmRowKey key;

	CHECK_FOR_INTERRUPTS();
	zm_page_tuple(BufferGetPage(buffer), BufferGetBlockNumber(buffer), offset,
				  &tuple);
	if (zm_read_key(&scout->reader, &tuple, &key))
		scout->keys.normkeys[scout->keys.count++] =
			zm_normalize_key(scout->index, &key);
	MemoryContextSwitchTo(old);
	MemoryContextReset(scout->scratch);
}

/* Dead tuples count, as a standby may see them.  But their TOAST values may be gone, so have them pruned first. */
static void
read_keys(Scout *scout, const ZmRun *run, Reading *reading)
{
	Relation heap = scout->reader.heap;
	Version versions[MaxHeapTuplesPerPage];
	Buffer buffer;
	Size size;

	if (zm_has_block(heap, run->block))
		(void) zm_prune_page(heap, run->block);
	reading->nversions = list_versions(heap, run, versions, &buffer);
	size = sizeof(Version) * reading->nversions;
	reading->versions = memcpy(palloc(size), versions, size);

	scout->keys.count = 0;
	for (int i = 0; i < reading->nversions; i++)
		read_key(scout, buffer, (OffsetNumber) versions[i].offset);
	if (BufferIsValid(buffer))
		ReleaseBuffer(buffer);
	reading->keys = zm_page_keys_keep(&scout->keys, CurrentMemoryContext);
	scout->keys_left -= reading->nversions;
}

static Reading *
find_reading(const Scout *scout, const ZmRun *run, HASHACTION action,
			 bool *found)
{
	ItemPointerData name;

	ItemPointerSet(&name, run->block, run->row);
	return hash_search(scout->readings, &name, action, found);
}

static bool
keys_of(ZmKeyOracle *oracle, const ZmRun *run, ZmSortedKeys *keys)
{
	Scout *scout = (Scout *) oracle;
	bool found;
	Reading *reading = find_reading(
		scout, run, scout->keys_left > 0 ? HASH_ENTER : HASH_FIND, &found);

	if (reading == NULL)
		return false;
	if (!found)
		read_keys(scout, run, reading);
	*keys = reading->keys;
	return true;
}

/* Has every tuple that the run speaks for been read?  Some that were may have been pruned since. */
static bool
still_holds(ZmKeyOracle *oracle, const ZmRun *run)
{
	const Scout *scout = (const Scout *) oracle;
	const Reading *reading = find_reading(scout, run, HASH_FIND, NULL);
	Version versions[MaxHeapTuplesPerPage];
	Buffer buffer;
	int count = list_versions(scout->reader.heap, run, versions, &buffer);
	int matched = 0;

	if (BufferIsValid(buffer))
		ReleaseBuffer(buffer);

	/* Both lists are in the same order. */
	for (int i = 0; i < reading->nversions && matched < count; i++)
		matched += memcmp(&reading->versions[i], &versions[matched],
						  sizeof(Version)) == 0;
	return matched == count;
}

/* Samples the runs, and if they look stale reads the keys for as many as it may. */
static void
read_runs(void *arg)
{
	Scout *scout = arg;
	const ZmRuns *runs = &scout->runs;
	ZmSortedKeys keys;

	if (!zm_runs_look_stale(runs, &scout->oracle, scout->seed))
		return;
	for (int i = 0; i < runs->count; i++)
		(void) keys_of(
			&scout->oracle,
			&runs->items[(scout->seed % runs->count + i) % runs->count], &keys);
	scout->looks_stale = true;
}

/* An expression may fail on another row.  That is not the writer's error, and only spares the leaf. */
static void
try_reading_runs(void *arg)
{
	Scout *scout = arg;

	(void) zm_key_reader_try(&scout->reader, read_runs, scout);
}

/* An oracle for the leaf that holds a place, or NULL if that does not look stale.  Sets its high fence. */
static ZmKeyOracle *
scout_leaf(const ZmIndex *index, Relation heap, const ZmFence *place,
		   uint32 seed, ZmFence *high)
{
	Scout *scout = palloc0(sizeof(Scout));
	HASHCTL table = {.keysize = sizeof(ItemPointerData),
					 .entrysize = sizeof(Reading),
					 .hcxt = CurrentMemoryContext};
	ZmLocatorPage leaf;

	zm_locator_descend(&leaf, index, place, 0, 0, NULL);
	scout->runs = zm_leaf_runs(&leaf);
	*high = zm_high_fence(leaf.contents);
	zm_locator_unlock(&leaf);

	scout->oracle =
		(ZmKeyOracle){.keys_of = keys_of, .still_holds = still_holds};
	scout->index = index;
	scout->seed = seed;
	scout->readings =
		hash_create("zonemap patrol readings", scout->runs.count, &table,
					HASH_ELEM | HASH_BLOBS | HASH_CONTEXT);
	scout->scratch = AllocSetContextCreate(
		CurrentMemoryContext, "zonemap patrol key", ALLOCSET_DEFAULT_SIZES);
	scout->keys_left = MAX_KEYS;
	zm_key_reader_init(&scout->reader, index->rel, heap);
	zm_key_reader_run(&scout->reader, try_reading_runs, scout);
	scout->keys_left = 0;
	zm_wait_point("patrol-before-leaf");
	return scout->looks_stale ? &scout->oracle : NULL;
}

/* Can a HOT update change a key that may take evaluating or detoasting? */
static bool
may_need_scout(const ZmIndex *index)
{
	bool is_costly = !zm_keys_are_stored(index);

	for (int i = 0; i < index->locator.nkeys; i++)
		is_costly |= index->columns[i].type.len == -1;
	return is_costly && zm_may_get_heap_only(index->rel);
}

/* Samples a few leaves at random, and trims those that look stale.  "tid" is the row that was just put in. */
void
zm_patrol(const ZmIndex *index, Relation heap, ItemPointer tid, uint32 seed)
{
	MemoryContext scratch = AllocSetContextCreate(
		CurrentMemoryContext, "zonemap patrol", ALLOCSET_DEFAULT_SIZES);
	MemoryContext old = MemoryContextSwitchTo(scratch);
	bool scouts = may_need_scout(index) &&
				  zm_root_of(heap, tid) != ItemPointerGetOffsetNumber(tid);

	/* Under a B-tree these updates would not be HOT, and would count towards an autovacuum. */
	if (scouts && zm_has_user_code(index->rel))
	{
		pgstat_update_heap_dead_tuples(heap, -RUNS_PER_SPLIT);
		scouts = false;
	}
	for (int i = 0, misses = 0; i < MAX_LEAVES && misses < MAX_MISSES; i++)
	{
		uint32 draw = murmurhash32(seed + i);
		ZmFence place = zm_locator_pick_leaf(index, ldexp(draw, -32));
		ZmKeyOracle *oracle =
			scouts ? scout_leaf(index, heap, &place, draw, &(ZmFence){0})
				   : zm_heap_oracle(index, heap);

		misses +=
			oracle == NULL || !zm_trim_leaf(index, &place, oracle, !scouts);
		MemoryContextReset(scratch);
		CHECK_FOR_INTERRUPTS();
	}
	MemoryContextSwitchTo(old);
	MemoryContextDelete(scratch);
}

/* For VACUUM, as the table's owner: trims the stale runs that writers have to leave. */
void
zm_patrol_all_leaves(const ZmIndex *index, Relation heap)
{
	MemoryContext scratch;
	MemoryContext old;

	if (!may_need_scout(index) || !zm_has_user_code(index->rel))
		return;
	scratch = AllocSetContextCreate(CurrentMemoryContext, "zonemap patrol",
									ALLOCSET_DEFAULT_SIZES);
	old = MemoryContextSwitchTo(scratch);
	for (ZmFence place = {0}, next; !place.infinite; place = next)
	{
		ZmKeyOracle *oracle = scout_leaf(
			index, heap, &place, pg_prng_uint32(&pg_global_prng_state), &next);

		if (oracle != NULL)
			(void) zm_trim_leaf(index, &place, oracle, false);
		MemoryContextReset(scratch);
		zm_vacuum_delay_point();
	}
	MemoryContextSwitchTo(old);
	MemoryContextDelete(scratch);
}
