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

/* The name that LockTuple() uses.  With the offset 0, which no row has, it is that of a key. */
static LOCKTAG
make_tag(Relation rel, uint32 block_or_hash, OffsetNumber offset)
{
	LOCKTAG tag;

	SET_LOCKTAG_TUPLE(tag, rel->rd_lockInfo.lockRelId.dbId,
					  rel->rd_lockInfo.lockRelId.relId, block_or_hash, offset);
	return tag;
}

/* Has the row's inserter stepped aside, to wait for another? */
bool
zm_is_parked(Relation rel, const ZmClaim *claim)
{
	LOCKTAG tag = make_tag(rel, ItemPointerGetBlockNumber(&claim->tid),
						   ItemPointerGetOffsetNumber(&claim->tid));

	if (claim->standing != ZM_ARRIVING)
		return false;
	if (LockAcquire(&tag, ShareLock, false, true) == LOCKACQUIRE_NOT_AVAIL)
		return true;
	LockRelease(&tag, ShareLock, false);
	return false;
}

/*
 * Waits, with the probe's own row parked, for the first of these claims that is not parked
 * itself.  Returns false at once if they all are.  No buffer may be locked.
 */
bool
zm_park_behind(const ZmProbe *probe, const ZmImage *key, const List *claims)
{
	Relation rel = probe->index->rel;
	ItemPointerData own_row = probe->own_row;
	LOCKTAG key_tag =
		make_tag(rel, hash_bytes(key->bytes, key->len), InvalidOffsetNumber);
	ZmClaim *rival = NULL;

	zm_wait_point("unique-before-parking");
	(void) LockAcquire(&key_tag, ExclusiveLock, false, false);
	for (int i = 0; i < list_length(claims) && rival == NULL; i++)
	{
		if (!zm_is_parked(rel, list_nth(claims, i)))
			rival = list_nth(claims, i);
	}
	if (rival != NULL)
		LockTuple(rel, &own_row, ExclusiveLock);
	LockRelease(&key_tag, ExclusiveLock, false);
	if (rival == NULL)
		return false;

	if (rival->token != 0)
		SpeculativeInsertionWait(rival->xid, rival->token);
	else
		XactLockTableWait(rival->xid, rel, &own_row, XLTW_InsertIndex);
	zm_wait_point("unique-after-waiting");
	UnlockTuple(rel, &own_row, ExclusiveLock);
	return true;
}

/*
 * Sleeps briefly, for a rival that is about to park or back out.  The deadlock detector cannot
 * see such a wait, so once it has lasted for deadlock_timeout this returns false instead.
 */
bool
zm_pause(ZmPatience *patience)
{
	TimestampTz now = GetCurrentTimestamp();

	if (patience->since == 0)
		*patience = (ZmPatience){now, SHORTEST_PAUSE};
	if (TimestampDifferenceExceeds(patience->since, now, DeadlockTimeout))
		return false;
	zm_wait_point("unique-pause");
	pg_usleep(patience->pause);
	patience->pause = Min(2 * patience->pause, LONGEST_PAUSE);
	CHECK_FOR_INTERRUPTS();
	return true;
}
