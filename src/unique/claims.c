/*
 * claims.c
 *	  Finds the rows of a heap page that have a key, and how firmly each has it.
 *
 * Under the page's lock we drop the tuples whose stored columns differ, by the sieve's rules,
 * and check the visibility of the rest.  With only a pin, we then evaluate whatever else the key
 * needs, and compare by the operator class.
 *
 * That last step can fail on a row that another transaction is still inserting.  The row may not
 * have reached the index yet, and be about to fail on its expression, or it may be rolled back
 * and lose its TOAST values.  So such a row is tested in a subtransaction.  If that fails it counts
 * as a claim, and the caller waits for its transaction and looks again.
 */
#include "postgres.h"

#include "access/heapam.h"
#include "access/xact.h"
#include "access/xlog.h"
#include "common/hashfn.h"
#include "miscadmin.h"
#include "utils/snapmgr.h"

#include "heap/chains.h"
#include "heap/reader.h"
#include "locator/trim.h"
#include "server/prune.h"
#include "unique/claims.h"

/* Trim once a key was sought in vain on this many pages more than pages_per_lookup. */
#define SPARE_BARREN_PAGES 4

/* Sets up a probe that lasts as long as the current memory context.  This is quick. */
void
zm_probe_init(ZmProbe *probe, ZmIndex *index, Relation heap)
{
	zm_index_check_key(index);
	*probe = (ZmProbe){.index = index};
	zm_key_reader_init(&probe->reader, index->rel, heap);
}

/* Forgets what earlier pages have shown. */
void
zm_probe_start(ZmProbe *probe)
{
	probe->gave_up_key = false;
	probe->replaced = 0;
	probe->nbarren = 0;
	probe->unpruned = 0;
}

static void
prepare_attributes(ZmProbe *probe)
{
	MemoryContext old = MemoryContextSwitchTo(probe->reader.context);
	ZmRawAttribute *attributes =
		palloc(sizeof(ZmRawAttribute) * probe->reader.nkeys);

	for (int i = 0; i < probe->reader.nkeys; i++)
	{
		if (probe->index->columns[i].heap_attno != InvalidAttrNumber)
			zm_raw_attribute_init(&attributes[i],
								  RelationGetDescr(probe->reader.heap),
								  probe->index->columns[i].heap_attno);
	}
	probe->attributes = attributes;
	MemoryContextSwitchTo(old);
}

/*
 * Keeps the tuples that may have this fixed-width value.  It is not used for floats, which
 * can be equal with different bits.
 */
static pg_attribute_always_inline int
keep_same_key(ZmRawAttribute attribute, ZmKeyType type, Datum value, Page page,
			  OffsetNumber *offsets, int count)
{
	ZmKey wanted = zm_key_of_datum(type, value);
	ZmRawFilter filter = {&attribute, page, offsets, count};

	while (zm_raw_next(&filter))
	{
		bool is_same = false;

		if (likely(!filter.is_null))
		{
			ZmKey key = zm_key_load(type, filter.data);

			is_same = key.high == wanted.high && key.low == wanted.low;
		}
		zm_raw_judge(&filter, is_same ? ZM_SOME : ZM_NONE);
	}
	return filter.kept;
}

/* Keeps those that may have this string, whose equality is that of its bytes. */
static int
keep_same_string(const ZmRawAttribute *attribute, ZmStringType type,
				 Datum value, Page page, OffsetNumber *offsets, int count)
{
	ZmBound wanted = zm_bound_of_string(type, value);
	ZmRawFilter filter = {attribute, page, offsets, count};

	while (zm_raw_next(&filter))
	{
		bool differs = filter.is_null;

		if (!differs && !zm_raw_is_toasted(&filter))
		{
			ZmBound string =
				zm_bound_of_string(type, PointerGetDatum(filter.data));

			differs = string.len != wanted.len ||
					  memcmp(string.data, wanted.data, wanted.len) != 0;
		}
		zm_raw_judge(&filter, differs ? ZM_NONE : ZM_SOME);
	}
	return filter.kept;
}

/* Keeps those that may have a value, or a NULL, with this normalized key. */
static int
keep_same_normkey(const ZmRawAttribute *attribute, const ZmColumn *column,
				  const ZmNormKey *wanted, Page page, OffsetNumber *offsets,
				  int count)
{
	ZmRawFilter filter = {attribute, page, offsets, count};

	while (zm_raw_next(&filter))
	{
		ZmNormKey normkey;
		bool differs;

		normkey.len = 0;
		if (filter.is_null)
			zm_normkey_add_null(&normkey, column);
		else if (!zm_raw_is_toasted(&filter))
			zm_normkey_add_value(
				&normkey, column,
				fetch_att(filter.data, column->type.byval, column->type.len));
		differs = normkey.len > 0 &&
				  zm_normkey_compare(normkey.bytes, normkey.len, wanted->bytes,
									 wanted->len) != 0;
		zm_raw_judge(&filter, differs ? ZM_NONE : ZM_SOME);
	}
	return filter.kept;
}

static bool
has_plain_key(const ZmColumn *column)
{
	return column->order == ZM_ORDER_KEY && !zm_key_is_float(column->type.key);
}

/* What keep_matching() needs of one column of the key. */
typedef struct Wanted
{
	Datum value;
	ZmNormKey normkey; /* empty if the value itself is compared */
} Wanted;

/* Detoasting is not allowed under the page's lock. */
static void
prepare_wanted(const ZmProbe *probe, Wanted *wanted)
{
	for (int i = 0; i < probe->reader.nkeys; i++)
	{
		const ZmColumn *column = &probe->index->columns[i];

		wanted[i].normkey.len = 0;
		if (probe->key->nulls[i])
			zm_normkey_add_null(&wanted[i].normkey, column);
		else if (zm_is_stored(column))
		{
			wanted[i].value = zm_column_detoast(column, probe->key->values[i]);
			if (!has_plain_key(column) && column->string == ZM_STRING_NONE)
				zm_normkey_add_value(&wanted[i].normkey, column,
									 wanted[i].value);
		}
	}
}

/* Drops the tuples whose stored columns show that they do not have the key. */
static int
keep_matching(const ZmProbe *probe, const Wanted *wanted, Page page,
			  OffsetNumber *offsets, int count)
{
	for (int i = 0; i < probe->reader.nkeys && count > 0; i++)
	{
		const ZmColumn *column = &probe->index->columns[i];
		const ZmRawAttribute *attribute = &probe->attributes[i];
		Datum value = probe->key->values[i];

		if (!zm_is_stored(column))
			continue;
		if (wanted[i].normkey.len > 0)
			count = keep_same_normkey(attribute, column, &wanted[i].normkey,
									  page, offsets, count);
		else if (column->string != ZM_STRING_NONE)
			count = keep_same_string(attribute, column->string, wanted[i].value,
									 page, offsets, count);
		else if (column->type.key == ZM_KEY_UUID)
			count = keep_same_key(*attribute, ZM_KEY_UUID, value, page, offsets,
								  count);
		else
			count = keep_same_key(*attribute, column->type.key, value, page,
								  offsets, count);
	}
	return count;
}

static bool
was_deleted_by_us(HeapTupleHeader tuple)
{
	return !(tuple->t_infomask & (HEAP_XMAX_INVALID | HEAP_XMAX_COMMITTED)) &&
		   !HEAP_XMAX_IS_LOCKED_ONLY(tuple->t_infomask) &&
		   TransactionIdIsCurrentTransactionId(
			   HeapTupleHeaderGetUpdateXid(tuple));
}

/* Has an update put the row's next version in another chain? */
static bool
was_moved(HeapTuple tuple)
{
	return !HeapTupleIsHotUpdated(tuple) &&
		   memcmp(&tuple->t_data->t_ctid, &tuple->t_self,
				  sizeof(ItemPointerData)) != 0;
}

/* Fills in a claim but for its root, or returns false if the snapshot does not see the tuple. */
static bool
judge_tuple(ZmProbe *probe, HeapTuple tuple, Buffer buffer, ZmClaim *claim)
{
	SnapshotData dirty;

	*claim = (ZmClaim){ZM_HELD, tuple->t_self, tuple->t_self};
	if (probe->snapshot != NULL)
		return HeapTupleSatisfiesVisibility(tuple, probe->snapshot, buffer);

	InitDirtySnapshot(dirty);
	if (!HeapTupleSatisfiesVisibility(tuple, &dirty, buffer))
	{
		if (was_deleted_by_us(tuple->t_data))
			probe->gave_up_key = true;
		else if (was_moved(tuple))
			probe->replaced += hash_bytes_extended(
				(const uint8 *) &tuple->t_self, sizeof(ItemPointerData), 0);
		return false;
	}
	if (TransactionIdIsValid(dirty.xmin))
	{
		claim->standing = ZM_ARRIVING;
		claim->xid = dirty.xmin;
		claim->token = dirty.speculativeToken;
	}
	else if (TransactionIdIsValid(dirty.xmax))
	{
		claim->standing = ZM_LEAVING;
		claim->xid = dirty.xmax;
	}
	return true;
}

/* Makes a claim of each of these tuples of a locked page that the snapshot sees. */
static List *
judge_tuples(ZmProbe *probe, Buffer buffer, const OffsetNumber *offsets,
			 int count)
{
	Page page = BufferGetPage(buffer);
	BlockNumber block = BufferGetBlockNumber(buffer);
	HeapTupleData tuple = {.t_tableOid = RelationGetRelid(probe->reader.heap)};
	OffsetNumber roots[MaxHeapTuplesPerPage];
	bool has_roots = false;
	List *claims = NIL;

	for (int i = 0; i < count; i++)
	{
		ZmClaim claim;

		zm_page_tuple(page, block, offsets[i], &tuple);
		if (!judge_tuple(probe, &tuple, buffer, &claim))
			continue;
		if (HeapTupleIsHeapOnly(&tuple))
		{
			if (!has_roots)
				heap_get_root_tuples(page, roots);
			has_roots = true;

			/* A heap-only tuple with no root was rolled back. */
			if (roots[offsets[i] - 1] == InvalidOffsetNumber)
				continue;
			claim.root.ip_posid = roots[offsets[i] - 1];
		}
		if (memcmp(&claim.root, &probe->own_row, sizeof(ItemPointerData)) != 0)
			claims = lappend(
				claims, memcpy(palloc(sizeof(claim)), &claim, sizeof(claim)));
	}
	return claims;
}

/* The exact test of one row. */
typedef struct Trial
{
	ZmProbe *probe;
	HeapTupleData tuple;
	bool matches;
} Trial;

static void
try_row(void *arg)
{
	Trial *trial = arg;
	ZmProbe *probe = trial->probe;
	ZmRowKey key;

	trial->matches =
		zm_read_key(&probe->reader, &trial->tuple, &key) &&
		(probe->key != NULL ? zm_keys_equal(&probe->reader, &key, probe->key)
							: zm_key_passes(&key, probe->tests, probe->ntests));
}

/* Does the claim's row really have the key?  If its key cannot be read, assume so. */
static bool
stands(ZmProbe *probe, Buffer buffer, ZmClaim *claim)
{
	Trial trial = {probe, {.t_tableOid = RelationGetRelid(probe->reader.heap)}};

	CHECK_FOR_INTERRUPTS();
	zm_page_tuple(BufferGetPage(buffer), BufferGetBlockNumber(buffer),
				  ItemPointerGetOffsetNumber(&claim->tid), &trial.tuple);
	if (claim->standing != ZM_ARRIVING ||
		!(probe->reader.evaluates || HeapTupleHasExternal(&trial.tuple)))
		try_row(&trial);
	else
		claim->is_unread = !zm_key_reader_try(&probe->reader, try_row, &trial);
	return claim->is_unread || trial.matches;
}

/* The claims of a pinned page, before the exact test. */
typedef struct Candidates
{
	ZmProbe *probe;
	Buffer buffer;
	List *claims;
} Candidates;

static void
keep_standing(void *arg)
{
	Candidates *page = arg;
	ListCell *cell;

	foreach(cell, page->claims)
	{
		if (!stands(page->probe, page->buffer, lfirst(cell)))
			page->claims = foreach_delete_current(page->claims, cell);
	}
}

/*
 * Lists the claims of a page, or of its one named row, in the current memory context.  If there are any and "pin" is not
 * NULL, that gets the page, pinned: until it is released, their TIDs cannot go to other rows.
 */
List *
zm_claims_on_page(ZmProbe *probe, ZmNamed named, Buffer *pin)
{
	Relation heap = probe->reader.heap;
	BlockNumber block = named.block;
	OffsetNumber offsets[MaxHeapTuplesPerPage];
	Wanted wanted[INDEX_MAX_KEYS];
	Buffer buffer;
	bool is_own = ItemPointerIsValid(&probe->own_row) &&
				  ItemPointerGetBlockNumber(&probe->own_row) == block;
	Candidates page;
	int count;

	if (!zm_has_block(heap, block))
		return NIL;
	if (probe->attributes == NULL)
		prepare_attributes(probe);
	if (probe->key != NULL)
		prepare_wanted(probe, wanted);

	buffer = ReadBuffer(heap, block);
	heap_page_prune_opt(heap, buffer);
	LockBuffer(buffer, BUFFER_LOCK_SHARE);
	if (named.row != InvalidOffsetNumber)
		count = zm_chain_tuples(BufferGetPage(buffer), named.row, offsets);
	else
		count = zm_page_tuples(BufferGetPage(buffer), offsets);
	if (probe->key != NULL)
		count =
			keep_matching(probe, wanted, BufferGetPage(buffer), offsets, count);
	page = (Candidates){probe, buffer,
						judge_tuples(probe, buffer, offsets, count)};
	LockBuffer(buffer, BUFFER_LOCK_UNLOCK);

	if (page.claims == NIL && !is_own && probe->nbarren < ZM_MAX_BARREN)
	{
		probe->unpruned |= (uint64) (count > 0) << probe->nbarren;
		probe->barren[probe->nbarren++] = block;
	}
	if (page.claims != NIL)
		zm_key_reader_run(&probe->reader, keep_standing, &page);
	if (page.claims != NIL && pin != NULL)
		*pin = buffer;
	else
		ReleaseBuffer(buffer);
	return page.claims;
}

/*
 * A key that keeps being updated leaves a run on each page that it has been on, and every
 * check would read them all.  So trim them, if this search has met many.
 */
void
zm_probe_trim(ZmProbe *probe, const ZmNormKey *key)
{
	const ZmIndex *index = probe->index;
	int enough = Min(index->locator.pages_per_lookup + SPARE_BARREN_PAGES,
					 ZM_MAX_BARREN);
	ZmSuspect *suspects;
	ZmFence place;
	int count = 0;

	if (probe->nbarren < enough || !zm_writers_can_trim(index) ||
		RecoveryInProgress())
		return;
	suspects = palloc0(sizeof(ZmSuspect) * probe->nbarren);
	for (int i = 0; i < probe->nbarren; i++)
	{
		if (!(probe->unpruned >> i & 1) ||
			zm_prune_page(probe->reader.heap, probe->barren[i]))
			suspects[count++].block = probe->barren[i];
	}

	/* While an old snapshot keeps most of the dead rows, trimming would gain little. */
	if (2 * count < enough)
		return;
	place = zm_fence_at(key->bytes, key->len, suspects->block);
	(void) zm_trim_leaf(
		index, &place,
		zm_suspects_oracle(index, probe->reader.heap, suspects, count), false);
}
