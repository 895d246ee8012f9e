/*
 * duplicates.c
 *	  Looks for two rows with one key: on some pages for a build, and on all for zonemap_verify().
 *
 * This uses nothing that the index stores.  The server's own scan for index builds says which
 * rows count, and waits for those in doubt.  We sort their normalized keys, each followed by the
 * row's TID, and compare the keys themselves wherever neighbors have the same normalized key.
 */
#include "postgres.h"

#include "access/heapam.h"
#include "access/tableam.h"
#include "access/xact.h"
#include "catalog/pg_operator.h"
#include "catalog/pg_type.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "pgstat.h"
#include "storage/bufmgr.h"
#include "utils/datum.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"
#include "utils/tuplesort.h"

#include "compat.h"
#include "heap/stream.h"
#include "maintain/build_progress.h"
#include "maintain/key_reader.h"
#include "storage/expressions.h"
#include "storage/wait.h"
#include "unique/unique.h"

typedef struct Hunt
{
	ZmKeyReader reader;
	ZmColumn columns[INDEX_MAX_KEYS];
	Snapshot snapshot; /* that sees the rows which count */
	Tuplesortstate *sort;
	MemoryContext scratch;
} Hunt;

/* An IndexBuildCallback. */
static void
take_row(Relation rel, ItemPointer tid, Datum *values, bool *isnull,
		 bool is_alive, void *arg)
{
	Hunt *hunt = arg;
	union
	{
		bytea header;
		char bytes[VARHDRSZ + ZM_NORMKEY_BYTES + sizeof(ItemPointerData)];
		int32 force_align;
	} item;
	MemoryContext old;
	ZmNormKey normkey;

	if (!is_alive || zm_nulls_excuse(rel, isnull))
		return;
	old = MemoryContextSwitchTo(hunt->scratch);
	normkey.len = 0;
	for (int i = 0; i < hunt->reader.nkeys; i++)
		zm_normkeys_add_column(&normkey, &hunt->columns[i], &values[i],
							   &isnull[i], 1);
	MemoryContextSwitchTo(old);
	MemoryContextReset(hunt->scratch);

	memcpy(item.bytes + VARHDRSZ, normkey.bytes, normkey.len);
	memcpy(item.bytes + VARHDRSZ + normkey.len, tid, sizeof(ItemPointerData));
	SET_VARSIZE(item.bytes, VARHDRSZ + normkey.len + sizeof(ItemPointerData));
	tuplesort_putdatum(hunt->sort, PointerGetDatum(item.bytes), false);
}

/* The key of the row whose HOT chain starts here, in the current memory context. */
static ZmRowKey *
fetch_key(Hunt *hunt, ItemPointerData root)
{
	Relation heap = hunt->reader.heap;
	Buffer buffer = ReadBuffer(heap, ItemPointerGetBlockNumber(&root));
	ZmRowKey *key = palloc(sizeof(ZmRowKey));
	HeapTupleData tuple;
	HeapTuple copy = NULL;

	LockBuffer(buffer, BUFFER_LOCK_SHARE);
	if (heap_hot_search_buffer(&root, heap, buffer, hunt->snapshot, &tuple,
							   NULL, true))
		copy = heap_copytuple(&tuple);
	UnlockReleaseBuffer(buffer);
	if (copy == NULL || !zm_read_key(&hunt->reader, copy, key))
		ereport(ERROR,
				(errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
				 errmsg("could not find a row of index \"%s\" a second time",
						RelationGetRelationName(hunt->reader.rel)),
				 errhint("The index's predicate may not be immutable.")));

	/* The result of an expression can lie in memory that the next call reuses. */
	for (int i = 0; i < hunt->reader.nkeys; i++)
	{
		if (!key->nulls[i])
			key->values[i] =
				datumCopy(key->values[i], hunt->columns[i].type.byval,
						  hunt->columns[i].type.len);
	}
	return key;
}

/* Goes through the sorted normalized keys, and returns the equal ZmRowKeys of two rows, or NIL. */
static List *
compare_neighbors(Hunt *hunt)
{
	ZmNormKey normkey = {0};
	ItemPointerData first_row = {0};
	List *keys =
		NIL; /* of the rows so far with that normalized key, if there are several */
	Datum item;
	bool isnull;

	while (zm_tuplesort_getdatum(hunt->sort, &item, &isnull))
	{
		const char *bytes = VARDATA_ANY(DatumGetPointer(item));
		int len = (int) (VARSIZE_ANY_EXHDR(DatumGetPointer(item)) -
						 sizeof(ItemPointerData));
		ItemPointerData row;
		ZmRowKey *key;
		ListCell *cell;

		CHECK_FOR_INTERRUPTS();
		memcpy(&row, bytes + len, sizeof(row));
		if (len != normkey.len || memcmp(bytes, normkey.bytes, len) != 0)
		{
			normkey.len = (uint8) len;
			memcpy(normkey.bytes, bytes, len);
			first_row = row;
			keys = NIL;
			MemoryContextReset(hunt->scratch);
			continue;
		}
		if (keys == NIL)
			keys = list_make1(fetch_key(hunt, first_row));
		key = fetch_key(hunt, row);
		foreach(cell, keys)
		{
			if (zm_keys_equal(&hunt->reader, lfirst(cell), key))
				return list_make2(lfirst(cell), key);
		}
		keys = lappend(keys, key);
	}
	return NIL;
}

/* Sorts the keys of so many pages, or for InvalidBlockNumber of all. */
static void
take_pages(Hunt *hunt, IndexInfo *info, BlockNumber first, BlockNumber count)
{
	Relation heap = hunt->reader.heap;
	TableScanDesc scan = NULL;

	/*
	 * The server ends a scan that it is given, and takes that to have its limits already.  It
	 * ignores "allow_sync" then, but asserts that it is true.
	 */
	if (hunt->snapshot != SnapshotSelf)
	{
		scan =
			table_beginscan_strat(heap, hunt->snapshot, 0, NULL, true, false);
		heap_setscanlimits(scan, first, count);
		first = 0;
		count = InvalidBlockNumber;
	}
	(void) table_index_build_range_scan(heap, hunt->reader.rel, info,
										scan != NULL, false, false, first,
										count, take_row, hunt, scan);
}

/* Moves a range, which is empty at first, to the next neighboring stretches.  Returns false if there are none. */
static bool
next_stretches(const ZmRepeats *repeats, BlockNumber nblocks,
			   ZmBlockRange *range)
{
	int start, end;

	if (range->end >= nblocks)
		return false;
	start = bms_next_member(repeats->stretches,
							(int) (range->end / repeats->stretch_pages) - 1);
	if (start < 0)
		return false;
	for (end = start; bms_is_member(end, repeats->stretches);)
		end++;
	range->first = start * repeats->stretch_pages;
	range->end =
		(BlockNumber) Min((uint64) end * repeats->stretch_pages, nblocks);
	return true;
}

static void
take_stretches(Hunt *hunt, IndexInfo *info, const ZmRepeats *repeats)
{
	BlockNumber nblocks = RelationGetNumberOfBlocks(hunt->reader.heap);
	int64 total = 0;
	int64 done = 0;

	for (ZmBlockRange range = {0}; next_stretches(repeats, nblocks, &range);)
		total += range.end - range.first;
	zm_progress_enter(ZM_PHASE_DUPLICATES, total, 0);
	for (ZmBlockRange range = {0}; next_stretches(repeats, nblocks, &range);)
	{
		take_pages(hunt, info, range.first, range.end - range.first);
		done += range.end - range.first;
		pgstat_progress_update_param(PROGRESS_SCAN_BLOCKS_DONE, done);
	}
	zm_wait_point("build-after-repeats");
}

/*
 * Returns the equal keys of two rows, or NIL.  The rows are those of the snapshot, or if that
 * is NULL the live ones of a table that nobody else can write to.  With no "repeats", all pages are read.
 */
static List *
find_duplicate(Relation heap, Relation rel, IndexInfo *info, Snapshot snapshot,
			   const ZmRepeats *repeats)
{
	Hunt *hunt = palloc0(sizeof(Hunt));
	MemoryContext old;
	List *pair;

	zm_key_reader_init(&hunt->reader, rel, heap);
	for (int i = 0; i < hunt->reader.nkeys; i++)
		zm_column_init(&hunt->columns[i], rel, i);
	hunt->snapshot = snapshot != NULL ? snapshot : SnapshotSelf;
	hunt->scratch = AllocSetContextCreate(
		CurrentMemoryContext, "zonemap duplicates", ALLOCSET_DEFAULT_SIZES);
	hunt->sort =
		tuplesort_begin_datum(BYTEAOID, ByteaLessOperator, InvalidOid, false,
							  maintenance_work_mem, NULL, TUPLESORT_NONE);

	if (repeats != NULL)
		take_stretches(hunt, info, repeats);
	else
		take_pages(hunt, info, 0, InvalidBlockNumber);

	old = MemoryContextSwitchTo(hunt->scratch);
	tuplesort_performsort(hunt->sort);
	pair = compare_neighbors(hunt);
	MemoryContextSwitchTo(old);
	tuplesort_end(hunt->sort);
	if (pair == NIL)
		MemoryContextDelete(hunt->scratch);
	return pair;
}

/* Returns NULL if the user may not see the key. */
static char *
describe(Relation rel, ZmRowKey *key)
{
	return BuildIndexValueDescription(rel, key->values, key->nulls);
}

/* A ZmBuildCheck: raises the server's usual error if two rows have one key. */
void
zm_refuse_duplicates(Relation heap, Relation rel, IndexInfo *info,
					 const ZmRepeats *repeats)
{
	List *pair = find_duplicate(
		heap, rel, info, info->ii_Concurrent ? GetActiveSnapshot() : NULL,
		repeats);
	char *description;

	if (pair == NIL)
		return;

	description = describe(rel, lsecond(pair));
	if (rel->rd_index->indisexclusion)
		ereport(ERROR,
				(errcode(ERRCODE_EXCLUSION_VIOLATION),
				 errmsg("could not create exclusion constraint \"%s\"",
						RelationGetRelationName(rel)),
				 description != NULL
					 ? errdetail("Key %s conflicts with key %s.",
								 describe(rel, linitial(pair)), description)
					 : errdetail("Key conflicts exist."),
				 errtableconstraint(heap, RelationGetRelationName(rel))));
	ereport(ERROR, (errcode(ERRCODE_UNIQUE_VIOLATION),
					errmsg("could not create unique index \"%s\"",
						   RelationGetRelationName(rel)),
					description != NULL
						? errdetail("Key %s is duplicated.", description)
						: errdetail("Duplicate keys exist."),
					errtableconstraint(heap, RelationGetRelationName(rel))));
}

/* Raises an error if the index enforces a key, and two rows have one. */
void
zm_verify_uniqueness(Relation heap, Relation rel)
{
	Form_pg_index form = rel->rd_index;
	Snapshot snapshot;
	IndexInfo *info;
	List *pair;
	char *description;

	/* Our own transaction's rows may be awaiting a deferred check. */
	if (!zm_enforces_key(form) ||
		(TransactionIdIsValid(GetTopTransactionIdIfAny()) &&
		 !form->indimmediate))
		return;

	/* This is how the server's scan is told to go by a snapshot, and wait for nobody. */
	info = zm_index_info(rel);
	info->ii_Concurrent = true;
	info->ii_Unique = false;

	/*
	 * Only the latest state must be unique.  An older snapshot may see a row that has since
	 * given up its key, beside our own row that took it.
	 */
	snapshot = RegisterSnapshot(GetLatestSnapshot());
	pair = find_duplicate(heap, rel, info, snapshot, NULL);
	UnregisterSnapshot(snapshot);
	if (pair == NIL)
		return;

	description = describe(rel, lsecond(pair));
	ereport(ERROR, (errcode(ERRCODE_INDEX_CORRUPTED),
					errmsg("the key of zonemap index \"%s\" is not unique",
						   RelationGetRelationName(rel)),
					description != NULL
						? errdetail("Key %s is duplicated.", description)
						: 0,
					errhint("Delete the duplicates, and then REINDEX it.")));
}
