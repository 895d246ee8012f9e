/*
 * tuples.c
 *	  Returns the rows of a zonemap_unique one by one, for the server's own checks.
 *
 * Exclusion constraints, ON CONFLICT and logical replication look a key up through amgettuple,
 * with a dirty snapshot, and trust the answer.  So we read the heap pages ourselves, and return
 * the root of each matching HOT chain once.  The planner never gets to use this.
 *
 * The server waits for the first row that is in doubt.  So the settled rows come first, and the
 * pages of the others are read again at the end.  Parked rows are left out.
 *
 * A dirty snapshot loses a row that is updated after we have its name, since the new version has
 * another.  Logical replication would then skip a change.  So a scan for a unique key that has met
 * a replaced version asks the locator again, and a scan for part of a key reads its pages whole.
 */
#include "postgres.h"

#include "access/relscan.h"
#include "pgstat.h"
#include "storage/predicate.h"
#include "utils/memutils.h"

#include "am/am.h"
#include "compat.h"
#include "search/source.h"
#include "storage/wait.h"
#include "unique/parking.h"
#include "unique/unique.h"

typedef struct TupleScan
{
	MemoryContext context; /* of all this */
	MemoryContext page_context;
	ZmProbe probe;

	/* The pages come from the locator if the scan is for one whole key, or else from a source. */
	ZmRowKey key;
	ZmNormKey normkey;
	ZmBlocks blocks;
	int next_block;
	ZmSource *source;
	ZmBlockRange range;
	bool has_read_all;

	List *in_doubt; /* the roots that are put off until then */
	ZmPatience patience;

	bool follows_row; /* the scan is dirty, and for a unique key */
	List *given;	  /* the roots that this pass has returned, if so */
	uint64 replaced;  /* the probe's, after the last pass over the pages */

	/* The current page, which is pinned, and its roots that have yet to be returned. */
	Buffer buffer;
	List *roots;
} TupleScan;

/* Sets "key" to the one whole key that the scan is for, or returns false. */
static bool
read_whole_key(IndexScanDesc scan, const ZmIndex *index, ZmRowKey *key)
{
	bool is_whole = scan->numberOfKeys == index->locator.nkeys;

	for (int i = 0; i < scan->numberOfKeys; i++)
	{
		const ScanKeyData *test = &scan->keyData[i];

		if (test->sk_flags & (SK_SEARCHARRAY | SK_ROW_HEADER))
			elog(
				ERROR,
				"a zonemap_unique cannot return single rows for an array or a row");
		is_whole =
			is_whole && test->sk_attno == i + 1 &&
			(test->sk_flags & SK_ISNULL
				 ? (test->sk_flags & SK_SEARCHNULL) != 0
				 : test->sk_strategy == BTEqualStrategyNumber &&
					   (!OidIsValid(test->sk_subtype) ||
						test->sk_subtype == index->columns[i].input_type));
		if (!is_whole)
			continue;
		key->values[i] = test->sk_argument;
		key->nulls[i] = (test->sk_flags & SK_ISNULL) != 0;
	}
	return is_whole;
}

static TupleScan *
start(IndexScanDesc scan)
{
	MemoryContext context =
		AllocSetContextCreate(GetMemoryChunkContext(scan), "zonemap tuple scan",
							  ALLOCSET_DEFAULT_SIZES);
	MemoryContext old = MemoryContextSwitchTo(context);
	TupleScan *state = palloc0(sizeof(TupleScan));
	ZmIndex *index = zm_index_open(scan->indexRelation);
	ZmProbe *probe = &state->probe;

	pgstat_count_index_scan(index->rel);
	zm_count_index_search(scan);

	/* This does nothing for the server's own checks, whose snapshots are dirty. */
	PredicateLockRelation(index->rel, scan->xs_snapshot);
	state->context = context;
	state->page_context = AllocSetContextCreate(
		context, "zonemap tuple scan page", ALLOCSET_SMALL_SIZES);
	zm_probe_init(probe, index, scan->heapRelation);
	if (scan->xs_snapshot->snapshot_type != SNAPSHOT_DIRTY)
		probe->snapshot = scan->xs_snapshot;

	if (read_whole_key(scan, index, &state->key))
	{
		probe->key = &state->key;
		state->follows_row = probe->snapshot == NULL &&
							 index->rel->rd_index->indisunique &&
							 !zm_nulls_excuse(index->rel, state->key.nulls);
		state->normkey = zm_normalize_key(index, &state->key);
		if (!zm_has_just_passed(index->rel, &state->normkey))
			zm_locator_find_key(index, &state->normkey, &state->blocks);
	}
	else
	{
		probe->tests = scan->keyData;
		probe->ntests = scan->numberOfKeys;
		state->source = zm_source_create(index, scan->heapRelation,
										 scan->xs_snapshot, false);
		zm_source_start(state->source, zm_cond_of_scan(index, scan));
	}
	MemoryContextSwitchTo(old);
	zm_wait_point("tuples-before-pages");
	return state;
}

static ZmNamed
next_page(TupleScan *state)
{
	BlockNumber block;

	if (state->source == NULL)
		return state->next_block < state->blocks.count
				   ? state->blocks.items[state->next_block++]
				   : (ZmNamed){InvalidBlockNumber};
	while ((block = zm_range_next(&state->range)) == InvalidBlockNumber &&
		   zm_source_next(state->source, &state->range))
		state->range.end =
			zm_clamp_to_length(state->probe.reader.heap, state->range.end);
	return (ZmNamed){block};
}

static void
leave_page(TupleScan *state)
{
	if (BufferIsValid(state->buffer))
		ReleaseBuffer(state->buffer);
	state->buffer = InvalidBuffer;
	state->roots = NIL;
	MemoryContextReset(state->page_context);
}

static List *
enter_page(TupleScan *state, ZmNamed named)
{
	MemoryContext old;
	List *claims;

	leave_page(state);
	old = MemoryContextSwitchTo(state->page_context);
	claims = zm_claims_on_page(&state->probe, named, &state->buffer);
	MemoryContextSwitchTo(old);
	return claims;
}

static List *
enter_chain(TupleScan *state, ItemPointer root)
{
	return enter_page(state, (ZmNamed){ItemPointerGetBlockNumber(root),
									   ItemPointerGetOffsetNumber(root)});
}

static List *
add_root(List *roots, const ZmClaim *claim)
{
	ItemPointerData root = claim->root;
	ListCell *cell;

	foreach(cell, roots)
	{
		if (ItemPointerEquals(lfirst(cell), &root))
			return roots;
	}
	return lappend(roots, memcpy(palloc(sizeof(root)), &root, sizeof(root)));
}

static void
read_page(TupleScan *state, ZmNamed named)
{
	List *claims = enter_page(state, named);
	List *in_doubt = NIL;
	ListCell *cell;

	/* A transaction can end while we go through a chain, so its members may disagree. */
	foreach(cell, claims)
	{
		if (((ZmClaim *) lfirst(cell))->standing != ZM_HELD)
			in_doubt = add_root(in_doubt, lfirst(cell));
	}
	foreach(cell, claims)
	{
		ZmClaim *claim = lfirst(cell);
		bool is_settled = true;

		for (int i = 0; i < list_length(in_doubt); i++)
			is_settled &=
				!ItemPointerEquals(list_nth(in_doubt, i), &claim->root);
		if (is_settled)
		{
			MemoryContext old = MemoryContextSwitchTo(state->page_context);

			state->roots = add_root(state->roots, claim);
			MemoryContextSwitchTo(old);
		}
	}
	state->in_doubt = list_concat(state->in_doubt, in_doubt);
}

/* Waits or pauses, and returns true, if the server should not be given this claim yet. */
static bool
hold_back(TupleScan *state, const ZmClaim *claim)
{
	const ZmProbe *probe = &state->probe;

	/* The server would evaluate the key too, and raise the other transaction's error here. */
	if (claim->is_unread)
	{
		zm_wait_for_claim(claim, probe->index->rel, claim->tid);
		return true;
	}

	/* If we have given the key up, an inserter is about to park, as in unique/arrival.c. */
	return claim->standing == ZM_ARRIVING && probe->gave_up_key &&
		   probe->index->rel->rd_index->indimmediate &&
		   zm_pause(&state->patience);
}

/* Does a row that was in doubt still have the key?  Its page is then left pinned. */
static bool
still_claims(TupleScan *state, ItemPointer root)
{
	Relation rel = state->probe.index->rel;
	const ZmClaim *found;

	do
	{
		List *claims = enter_chain(state, root);

		found = NULL;
		for (int i = 0; i < list_length(claims) && found == NULL; i++)
		{
			ZmClaim *claim = list_nth(claims, i);

			if (!zm_is_parked(rel, claim))
				found = claim;
		}
	} while (found != NULL && hold_back(state, found));
	return found != NULL;
}

static bool
next_root(TupleScan *state, ItemPointer root)
{
	while (state->roots == NIL && !state->has_read_all)
	{
		ZmNamed named = next_page(state);

		state->has_read_all = named.block == InvalidBlockNumber;
		if (!state->has_read_all)
			read_page(state, named);
	}
	if (state->roots != NIL)
	{
		*root = *(ItemPointer) llast(state->roots);
		state->roots = list_delete_last(state->roots);
		return true;
	}
	while (state->in_doubt != NIL)
	{
		*root = *(ItemPointer) llast(state->in_doubt);
		state->in_doubt = list_delete_last(state->in_doubt);
		if (still_claims(state, root))
			return true;
	}
	return false;
}

/*
 * Starts another pass, and returns true, if the key's row may have moved during the last one.  If that
 * met the same replaced versions as the one before, they had all been replaced before it began.
 */
static bool
look_again(TupleScan *state)
{
	ZmProbe *probe = &state->probe;
	ListCell *cell;

	if (!state->follows_row)
		return false;

	/*
	 * The server has come back for more, so it may have found those rows replaced.  If one still
	 * holds the key, the server did not want it.  That is so of its own new row, which it must not get twice.
	 */
	foreach(cell, state->given)
	{
		List *claims = enter_chain(state, lfirst(cell));

		if (claims != NIL && ((ZmClaim *) llast(claims))->standing == ZM_HELD)
			probe->own_row = *(ItemPointer) lfirst(cell);
	}
	state->given = NIL;
	if (probe->replaced == state->replaced)
		return false;
	state->replaced = probe->replaced;
	zm_probe_start(probe);
	zm_locator_find_key(probe->index, &state->normkey, &state->blocks);
	state->next_block = 0;
	state->has_read_all = false;
	return true;
}

/* Gives the next row, which needs no recheck (amgettuple). */
bool
zm_get_tuple(IndexScanDesc scan, ScanDirection direction)
{
	TupleScan *state = scan->opaque;
	MemoryContext old;
	bool found;

	if (state == NULL)
		state = scan->opaque = start(scan);
	old = MemoryContextSwitchTo(state->context);
	do
		found = next_root(state, &scan->xs_heaptid);
	while (!found && look_again(state));
	if (found && state->follows_row)
		state->given =
			add_root(state->given, &(ZmClaim){.root = scan->xs_heaptid});
	if (found)
		zm_wait_point("tuples-before-return");
	MemoryContextSwitchTo(old);
	scan->xs_recheck = false;
	return found;
}

/* Releases all that the scan holds (amendscan). */
void
zm_end_tuples(IndexScanDesc scan)
{
	TupleScan *state = scan->opaque;
	MemoryContext old;

	if (state == NULL)
		return;
	leave_page(state);
	old = MemoryContextSwitchTo(state->context);
	if (state->source != NULL)
		zm_source_release(state->source);
	else
		zm_probe_trim(&state->probe, &state->normkey);
	MemoryContextSwitchTo(old);
	MemoryContextDelete(state->context);
	scan->opaque = NULL;
}

/* Starts again, with these keys if any are given (amrescan). */
void
zm_restart_tuples(IndexScanDesc scan, ScanKey keys, int nkeys, ScanKey orderbys,
				  int norderbys)
{
	zm_end_tuples(scan);
	zm_rescan(scan, keys, nkeys, orderbys, norderbys);
}
