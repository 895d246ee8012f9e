/*
 * earlier_keys.c
 *	  Tells when a rival's row is held up behind ours, by another of the table's keys.
 *
 * When a client sends one row twice, the second copy waits for the first in the table's first unique
 * index.  It is in the heap by then, so the first copy's check in a later index can see it.  To wait
 * for it there would be a deadlock.
 *
 * The server puts a row in a table's indexes in the order of their OIDs, so our row has passed the
 * earlier ones.  A row with the same key in one of those cannot have passed it too.  If that row
 * ever gets to this index, its check starts after our run went in, and sees our row.  So we can
 * ignore it.  An upsert's row does go on after a conflict, but only to be taken back.  So does a
 * subscriber's from PostgreSQL 18 on, but it then waits in the earlier index, and fails if the
 * other row lives.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/heapam.h"
#include "catalog/pg_collation.h"
#include "catalog/pg_type.h"
#include "utils/datum.h"
#include "utils/snapmgr.h"

#include "storage/index.h"
#include "unique/earlier_keys.h"

/* May a column's order depend on a collation's library?  That of a row or of jsonb can, though the column names none. */
static bool
may_collate(Relation rel, int column)
{
	if (OidIsValid(rel->rd_indcollation[column]))
		return rel->rd_indcollation[column] != C_COLLATION_OID;
	return TupleDescAttr(RelationGetDescr(rel), column)->attlen < 0 &&
		   rel->rd_opcintype[column] != NUMERICOID &&
		   rel->rd_opcintype[column] != BYTEAOID;
}

/*
 * Is the index sure to let only one of two rows pass, if its columns are the same in both?  A B-tree
 * on collated text may not, once the collation has changed, and our key must outlive that.
 */
static bool
is_reliable(Relation rel, Oid our_method)
{
	Form_pg_index form = rel->rd_index;
	bool is_ours = rel->rd_rel->relam == our_method;

	for (int i = 0; i < form->indnkeyatts; i++)
	{
		if (form->indkey.values[i] == InvalidAttrNumber ||
			(!is_ours && may_collate(rel, i)))
			return false;
	}
	return form->indisvalid && form->indimmediate &&
		   !zm_index_is_partial(rel) &&
		   (form->indisexclusion ? is_ours : form->indisunique);
}

/* Do the rows store the same bytes in the index's key columns, and no NULL? */
static bool
have_same_key(Relation rel, TupleDesc columns, HeapTuple a, HeapTuple b)
{
	for (int i = 0; i < rel->rd_index->indnkeyatts; i++)
	{
		AttrNumber attno = rel->rd_index->indkey.values[i];
		Form_pg_attribute column = TupleDescAttr(columns, attno - 1);
		NullableDatum left;
		NullableDatum right;

		left.value = heap_getattr(a, attno, columns, &left.isnull);
		right.value = heap_getattr(b, attno, columns, &right.isnull);
		if (left.isnull || right.isnull ||
			!datumIsEqual(left.value, right.value, column->attbyval,
						  column->attlen))
			return false;
	}
	return true;
}

/* A copy of a stored tuple, or NULL if it is gone. */
static HeapTuple
copy_row(Relation heap, ItemPointerData tid)
{
	HeapTupleData tuple = {.t_self = tid};
	HeapTuple copy;
	Buffer buffer;

	if (!heap_fetch(heap, SnapshotAny, &tuple, &buffer, false))
		return NULL;
	copy = heap_copytuple(&tuple);
	ReleaseBuffer(buffer);
	return copy;
}

/* Does the probe's own row, which is being inserted, keep the claim's from reaching this index? */
bool
zm_is_held_up(const ZmProbe *probe, const ZmClaim *claim)
{
	Relation heap = probe->reader.heap;
	Relation ours = probe->index->rel;
	bool is_held_up = false;
	HeapTuple own_row;
	HeapTuple rival_row;
	List *indexes;
	ListCell *cell;

	if (claim->standing != ZM_ARRIVING ||
		(own_row = copy_row(heap, probe->own_row)) == NULL ||
		(rival_row = copy_row(heap, claim->tid)) == NULL)
		return false;
	indexes = RelationGetIndexList(heap);
	foreach(cell, indexes)
	{
		Relation rel;

		if (is_held_up || lfirst_oid(cell) >= RelationGetRelid(ours))
			break;
		rel = index_open(lfirst_oid(cell), RowExclusiveLock);
		is_held_up =
			is_reliable(rel, ours->rd_rel->relam) &&
			have_same_key(rel, RelationGetDescr(heap), own_row, rival_row);
		index_close(rel, RowExclusiveLock);
	}
	return is_held_up;
}
