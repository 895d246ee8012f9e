/*
 * parking.c
 *	  How two inserters of one key settle which of them waits.
 *
 * A heap page shows rows that have not been checked yet.  So two inserters can each see the
 * other's row, and if both waited they would deadlock, where a B-tree gives one of them 23505.
 *
 * Whoever waits therefore parks its row first, by holding a lock named after the index and the
 * row's TID.  Everyone ignores a parked row.  That is safe because a row passes only by a whole
 * check made while it is not parked, and that check sees whoever went ahead meanwhile.
 *
 * To look at the rivals and park is one step, under a lock named after the key.  So a row only
 * ever waits for one that parks later or never, and such waits cannot form a circle.
 *
 * The row is also parked in the indexes that it has yet to reach.  Otherwise the rival that it
 * waits for could come to one of those, and wait for it in turn.
 */
#include "postgres.h"

#include "common/hashfn.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "storage/proc.h"
#include "utils/timestamp.h"

#include "storage/wait.h"
#include "unique/parking.h"

/* In microseconds. */
#define SHORTEST_PAUSE 20
#define LONGEST_PAUSE 10000

/* The name of a row's lock in an index.  With the offset 0, which no row has, it is a key's. */
static LOCKTAG
make_tag(Oid index, uint32 block_or_hash, OffsetNumber offset)
{
	LOCKTAG tag;

	SET_LOCKTAG_TUPLE(tag, MyDatabaseId, index, block_or_hash, offset);
	return tag;
}

static LOCKTAG
row_tag(Oid index, ItemPointerData row)
{
	return make_tag(index, ItemPointerGetBlockNumber(&row),
					ItemPointerGetOffsetNumber(&row));
}

/*
 * Parks the probe's own row, or ends that.  The server puts a row in a table's indexes in the
 * order of their OIDs.  In the earlier ones it has passed, and must go on counting.
 */
static void
set_parked(const ZmProbe *probe, const List *indexes, bool parked)
{
	ListCell *cell;

	foreach(cell, indexes)
	{
		LOCKTAG tag = row_tag(lfirst_oid(cell), probe->own_row);

		if (lfirst_oid(cell) < RelationGetRelid(probe->index->rel))
			continue;
		if (parked)
			(void) LockAcquire(&tag, ExclusiveLock, false, false);
		else
			LockRelease(&tag, ExclusiveLock, false);
	}
}

/* Has the row's inserter stepped aside, to wait for another? */
bool
zm_is_parked(Relation rel, const ZmClaim *claim)
{
	LOCKTAG tag = row_tag(RelationGetRelid(rel), claim->tid);

	if (claim->standing != ZM_ARRIVING)
		return false;
	if (LockAcquire(&tag, ShareLock, false, true) == LOCKACQUIRE_NOT_AVAIL)
		return true;
	LockRelease(&tag, ShareLock, false);
	return false;
}

/* Waits until a claim is no longer in doubt.  "row" of "rel" is named in an error's context. */
void
zm_wait_for_claim(const ZmClaim *claim, Relation rel, ItemPointerData row)
{
	if (claim->token != 0)
		SpeculativeInsertionWait(claim->xid, claim->token);
	else
		XactLockTableWait(claim->xid, rel, &row, XLTW_InsertIndex);
}

/*
 * Waits, with the probe's own row parked, for the first of these claims that is not parked
 * itself.  Returns false at once if they all are.  No buffer may be locked.
 */
bool
zm_park_behind(const ZmProbe *probe, const ZmNormKey *key, const List *claims)
{
	Relation rel = probe->index->rel;
	List *indexes = RelationGetIndexList(probe->reader.heap);
	LOCKTAG key_tag =
		make_tag(RelationGetRelid(rel), hash_bytes(key->bytes, key->len),
				 InvalidOffsetNumber);
	ZmClaim *rival = NULL;

	zm_wait_point("unique-before-parking");
	(void) LockAcquire(&key_tag, ExclusiveLock, false, false);
	for (int i = 0; i < list_length(claims) && rival == NULL; i++)
	{
		if (!zm_is_parked(rel, list_nth(claims, i)))
			rival = list_nth(claims, i);
	}
	if (rival != NULL)
		set_parked(probe, indexes, true);
	LockRelease(&key_tag, ExclusiveLock, false);
	if (rival == NULL)
		return false;

	zm_wait_for_claim(rival, rel, probe->own_row);
	zm_wait_point("unique-after-waiting");
	set_parked(probe, indexes, false);
	return true;
}

/*
 * Sleeps briefly, for a rival that is about to park or back out.  The deadlock detector cannot
 * see such a wait, so once it has lasted for deadlock_timeout this returns false instead.  It stands
 * for a wait on a lock, and so lock_timeout ends it too.
 */
bool
zm_pause(ZmPatience *patience)
{
	TimestampTz now = GetCurrentTimestamp();

	if (patience->since == 0)
		*patience = (ZmPatience){now, SHORTEST_PAUSE};
	if (LockTimeout > 0 &&
		TimestampDifferenceExceeds(patience->since, now, LockTimeout))
		ereport(ERROR, (errcode(ERRCODE_LOCK_NOT_AVAILABLE),
						errmsg("canceling statement due to lock timeout")));
	if (TimestampDifferenceExceeds(patience->since, now, DeadlockTimeout))
		return false;
	zm_wait_point("unique-pause");
	pg_usleep(patience->pause);
	patience->pause = Min(2 * patience->pause, LONGEST_PAUSE);
	CHECK_FOR_INTERRUPTS();
	return true;
}
