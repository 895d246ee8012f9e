/*
 * arrival.c
 *	  Checks a new row's key, for a unique index or an exclusion constraint.
 *
 * The row is in the heap already.  We put its key in the locator, and only then take the pages
 * whose runs cover that key.  Of two rows with one key, the later to do so is thus sent to the
 * other's page, and sees it there with a dirty snapshot.
 *
 * A check that has waited starts again from the locator, because the rival may have moved to
 * another page meanwhile.  parking.c says who waits for whom.
 */
#include "postgres.h"

#include "access/heapam.h"
#include "access/tableam.h"
#include "access/xact.h"
#include "storage/predicate.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "heap/reader.h"
#include "maintain/maintain.h"
#include "storage/wait.h"
#include "unique/parking.h"
#include "unique/unique.h"
#include "unique/earlier_keys.h"

/* What lasts from row to row of a statement. */
typedef struct Checker
{
	ZmInserter *inserter;
	ZmProbe probe;
	ZmPlaced placed;
	MemoryContext scratch;
	ItemPointerData holder; /* of the key, once settle() has found it taken */
	bool validates;			/* the rows are old ones, from a concurrent build */
} Checker;

/* The last row that was found free of conflicts for an exclusion constraint. */
static struct
{
	Oid index; /* invalid if there is none */
	TransactionId xid;
	ZmNormKey key;
} just_passed;

static Checker *
get_checker(Relation rel, Relation heap, IndexInfo *info)
{
	Checker *checker = info->ii_AmCache;
	MemoryContext old;

	if (checker != NULL)
		return checker;
	old = MemoryContextSwitchTo(info->ii_Context);
	checker = palloc(sizeof(Checker));
	checker->inserter = zm_inserter_create(rel, info);
	checker->placed.others.leaf = 0;
	checker->validates = info->ii_Concurrent;
	checker->scratch = AllocSetContextCreate(
		info->ii_Context, "zonemap key check", ALLOCSET_DEFAULT_SIZES);
	zm_probe_init(&checker->probe, zm_inserter_index(checker->inserter), heap);
	MemoryContextSwitchTo(old);
	info->ii_AmCache = checker;
	return checker;
}

/* The claims of other rows that may have come to the index, on the pages that the locator last gave. */
static List *
gather_claims(Checker *checker)
{
	const ZmBlocks *blocks = &checker->placed.others.blocks;
	List *claims = NIL;
	ListCell *cell;

	zm_wait_point("unique-before-pages");
	zm_probe_start(&checker->probe);
	for (int i = 0; i < blocks->count; i++)
		claims = list_concat(
			claims, zm_claims_on_page(&checker->probe, blocks->items[i], NULL));
	zm_probe_trim(&checker->probe, &checker->placed.key);
	foreach(cell, claims)
	{
		if (!checker->validates && zm_is_held_up(&checker->probe, lfirst(cell)))
			claims = foreach_delete_current(claims, cell);
	}
	return claims;
}

static List *
gather_claims_again(Checker *checker)
{
	MemoryContextReset(checker->scratch);
	zm_locator_find_key(checker->probe.index, &checker->placed.key,
						&checker->placed.others.blocks);
	return gather_claims(checker);
}

static bool
find_holder(Checker *checker, const List *claims)
{
	ListCell *cell;

	foreach(cell, claims)
	{
		const ZmClaim *claim = lfirst(cell);

		checker->holder = claim->tid;
		if (claim->standing == ZM_HELD)
			return true;
	}
	return false;
}

static List *
drop_parked(const Checker *checker, List *claims)
{
	ListCell *cell;

	foreach(cell, claims)
	{
		if (zm_is_parked(checker->probe.index->rel, lfirst(cell)))
			claims = foreach_delete_current(claims, cell);
	}
	return claims;
}

/* Has a concurrent build's row died since its snapshot?  Then it needs no key. */
static bool
has_died(const Checker *checker)
{
	ItemPointerData root = checker->probe.own_row;

	return checker->validates &&
		   !table_index_fetch_tuple_check(checker->probe.reader.heap, &root,
										  SnapshotSelf, NULL);
}

/*
 * Waits until the key is known to be free, or held by another row.  Returns true if it is free.
 *
 * When we replace a row of our own, as an UPDATE does, any rival has to wait for us, so we
 * must not wait for it.  It will park as soon as it sees our old row, and we pause until then.
 * To pass it by unparked would be wrong: if it read that row's page after our commit, it would
 * see neither version.
 */
static bool
settle(Checker *checker, List *claims)
{
	ZmPatience patience = {0};

	for (; claims != NIL; claims = gather_claims_again(checker))
	{
		/*
		 * Ask only after gathering the claims.  If the row was updated meanwhile, one of
		 * them may be its own new version, which is no duplicate.
		 */
		if (has_died(checker))
			break;
		if (find_holder(checker, claims))
		{
			zm_wait_point("unique-found-holder");
			return false;
		}

		/* We replace a row of our own, so pause instead of waiting, as explained above. */
		if (checker->probe.gave_up_key)
		{
			claims = drop_parked(checker, claims);
			if (claims != NIL && zm_pause(&patience))
				continue;
		}
		if (claims == NIL ||
			!zm_park_behind(&checker->probe, &checker->placed.key, claims))
			break;
	}
	return true;
}

static bool
are_younger_upserts(const List *claims)
{
	ListCell *cell;

	foreach(cell, claims)
	{
		const ZmClaim *claim = lfirst(cell);

		if (claim->token == 0 ||
			!TransactionIdPrecedes(GetCurrentTransactionId(), claim->xid))
			return false;
	}
	return true;
}

/*
 * As settle(), for ON CONFLICT, which backs out and tries again unless the key is surely
 * free.  Two upserts that see each other could do so for ever, so the older one lets the
 * younger back out first.  It pauses and does not block, as the younger may be waiting for
 * it in another index.
 */
static bool
settle_upsert(Checker *checker, List *claims)
{
	ZmPatience patience = {0};

	while ((claims = drop_parked(checker, claims)) != NIL)
	{
		if (!are_younger_upserts(claims) || !zm_pause(&patience))
			return false;
		claims = gather_claims_again(checker);
	}
	return true;
}

static bool
is_speculative(Relation heap, ItemPointer tid)
{
	Buffer buffer = ReadBuffer(heap, ItemPointerGetBlockNumber(tid));
	HeapTupleData tuple;
	bool speculative;

	LockBuffer(buffer, BUFFER_LOCK_SHARE);
	zm_page_tuple(BufferGetPage(buffer), ItemPointerGetBlockNumber(tid),
				  ItemPointerGetOffsetNumber(tid), &tuple);
	speculative = HeapTupleHeaderIsSpeculative(tuple.t_data);
	UnlockReleaseBuffer(buffer);
	return speculative;
}

/* The row that holds a key, and its own spelling of that key. */
typedef struct Holder
{
	ZmKeyReader *reader;
	HeapTupleData tuple;
	ZmRowKey key;
} Holder;

static void
read_holder(void *arg)
{
	Holder *holder = arg;

	(void) zm_read_key(holder->reader, &holder->tuple, &holder->key);
}

/* Raises the server's error for an exclusion constraint, which shows both keys. */
static void
report_exclusion(Checker *checker)
{
	Relation rel = checker->probe.index->rel;
	Relation heap = checker->probe.reader.heap;
	ZmRowKey ours = *checker->probe.key;
	Holder holder = {&checker->probe.reader, {.t_self = checker->holder}, ours};
	Buffer buffer;
	char *description =
		BuildIndexValueDescription(rel, ours.values, ours.nulls);

	/* Our snapshot keeps the holder from being pruned, even if it has just been deleted. */
	if (heap_fetch(heap, SnapshotAny, &holder.tuple, &buffer, false))
		zm_key_reader_run(holder.reader, read_holder, &holder);

	ereport(
		ERROR,
		(errcode(ERRCODE_EXCLUSION_VIOLATION),
		 errmsg("conflicting key value violates exclusion constraint \"%s\"",
				RelationGetRelationName(rel)),
		 description != NULL
			 ? errdetail("Key %s conflicts with existing key %s.", description,
						 BuildIndexValueDescription(rel, holder.key.values,
													holder.key.nulls))
			 : errdetail("Key conflicts with existing key."),
		 errtableconstraint(heap, RelationGetRelationName(rel))));
}

/*
 * The server checks an exclusion constraint itself, by a scan that follows at once.  It would
 * wait for a rival without parking, and could deadlock.  So we settle the key first, and if it is
 * free tell that scan so.  A conflict is raised here, as the holder could be updated before that
 * scan.  A deferred check and ON CONFLICT are left to the server.
 */
static void
settle_exclusion(Checker *checker, List *claims)
{
	ZmProbe *probe = &checker->probe;
	Relation rel = probe->index->rel;

	if (claims != NIL && (!rel->rd_index->indimmediate ||
						  is_speculative(probe->reader.heap, &probe->own_row)))
		return;
	if (!settle(checker, claims))
		report_exclusion(checker);
	just_passed.index = RelationGetRelid(rel);
	just_passed.xid = GetCurrentTransactionIdIfAny();
	just_passed.key = checker->placed.key;
}

/*
 * Is this the server's scan for the row that settle_exclusion() has just passed?  The pass
 * is used up by asking, so that no later scan can skip its check.
 */
bool
zm_has_just_passed(Relation rel, const ZmNormKey *key)
{
	bool is_next =
		just_passed.index == RelationGetRelid(rel) &&
		just_passed.xid == GetCurrentTransactionIdIfAny() &&
		zm_normkey_compare(just_passed.key.bytes, just_passed.key.len,
						   key->bytes, key->len) == 0;

	just_passed.index = InvalidOid;
	return is_next;
}

/* Raises a B-tree's error. */
static void
report_violation(Relation rel, Relation heap, ZmRowKey *key)
{
	char *description;

	/* A serializable transaction that had read the key as absent gets 40001 instead. */
	CheckForSerializableConflictIn(rel, NULL, InvalidBlockNumber);

	description = BuildIndexValueDescription(rel, key->values, key->nulls);
	ereport(ERROR,
			(errcode(ERRCODE_UNIQUE_VIOLATION),
			 errmsg("duplicate key value violates unique constraint \"%s\"",
					RelationGetRelationName(rel)),
			 description != NULL
				 ? errdetail("Key %s already exists.", description)
				 : 0,
			 errtableconstraint(heap, RelationGetRelationName(rel))));
}

/* Adds a row to a zonemap_unique, and says whether its key is surely free (aminsert). */
bool
zm_unique_insert(Relation rel, Datum *values, bool *isnull, ItemPointer tid,
				 Relation heap, IndexUniqueCheck check_unique, bool unchanged,
				 IndexInfo *info)
{
	Checker *checker = get_checker(rel, heap, info);
	bool excludes = info->ii_ExclusionOps != NULL;
	int nkeys = checker->probe.reader.nkeys;
	bool is_free = true;
	MemoryContext old;
	ZmRowKey key;
	List *claims;

	/* Only a deferrable UNIQUE constraint asks for this, and no such constraint can use us. */
	if (check_unique == UNIQUE_CHECK_EXISTING)
		elog(ERROR, "index \"%s\" cannot be deferred",
			 RelationGetRelationName(rel));

	just_passed.index = InvalidOid;
	if (zm_inserter_has_row(checker->inserter, heap, tid))
		return true;
	if ((check_unique == UNIQUE_CHECK_NO && !excludes) ||
		zm_nulls_excuse(rel, isnull))
	{
		zm_insert_row(checker->inserter, heap, values, isnull, tid, NULL);
		return true;
	}

	old = MemoryContextSwitchTo(checker->scratch);
	checker->placed.others.blocks = (ZmBlocks){0};
	zm_insert_row(checker->inserter, heap, values, isnull, tid,
				  &checker->placed);

	memcpy(key.values, values, sizeof(Datum) * nkeys);
	memcpy(key.nulls, isnull, sizeof(bool) * nkeys);
	checker->probe.key = &key;
	checker->probe.own_row = *tid;
	claims = gather_claims(checker);

	if (excludes)
		settle_exclusion(checker, claims);
	else if (check_unique == UNIQUE_CHECK_PARTIAL)
		is_free = settle_upsert(checker, claims);
	else if (!settle(checker, claims))
		report_violation(rel, heap, &key);

	checker->probe.key = NULL;
	MemoryContextSwitchTo(old);
	MemoryContextReset(checker->scratch);
	return is_free;
}
