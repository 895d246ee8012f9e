/*
 * members.c
 *	  The partitions or chunks that hold a table's rows, and their indexes.
 *
 * A partitioned table and a hypertable of TimescaleDB's have members.  Any other table is its
 * own only member, even if tables inherit from it: its indexes have nothing to do with theirs.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/table.h"
#include "catalog/index.h"
#include "catalog/partition.h"
#include "catalog/pg_inherits.h"
#include "utils/datum.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "compat.h"
#include "heap/extensions.h"
#include "heap/members.h"
#include "storage/expressions.h"

static bool
is_hypertable(Relation table)
{
	List *children;

	if (!table->rd_rel->relhassubclass || !OidIsValid(zm_chunk_status_signal()))
		return false;
	children =
		find_inheritance_children(RelationGetRelid(table), AccessShareLock);
	return children != NIL &&
		   zm_chunk_kind(linitial_oid(children)) != ZM_NO_CHUNK;
}

/* Locks and returns the members of a table that is locked.  Some may be foreign tables. */
List *
zm_member_tables(Relation table, LOCKMODE mode)
{
	List *members = NIL;
	ListCell *cell;

	if (table->rd_rel->relkind != RELKIND_PARTITIONED_TABLE &&
		!is_hypertable(table))
		return list_make1_oid(RelationGetRelid(table));
	for_each_from(cell,
				  find_all_inheritors(RelationGetRelid(table), mode, NULL), 1)
	{
		if (get_rel_relkind(lfirst_oid(cell)) != RELKIND_PARTITIONED_TABLE)
			members = lappend_oid(members, lfirst_oid(cell));
	}
	return members;
}

/*
 * Could the member's index be a copy of the table's?  This runs no code.  The copy's expressions
 * were folded, which may have taken user code out, but has put none in.
 */
static bool
may_be_copy(Relation copy, Relation index)
{
	return copy->rd_rel->relam == index->rd_rel->relam &&
		   copy->rd_index->indisvalid &&
		   copy->rd_index->indisexclusion == index->rd_index->indisexclusion &&
		   (!zm_has_user_code(copy) || zm_has_user_code(index));
}

static bool
have_same_options(Relation a, Relation b)
{
	if (a->rd_options == NULL || b->rd_options == NULL)
		return a->rd_options == b->rd_options;
	return datumIsEqual(PointerGetDatum(a->rd_options),
						PointerGetDatum(b->rd_options), false, -1);
}

/* How well an index of a member matches the table's, from worst to best. */
typedef enum Likeness
{
	UNLIKE,
	SAME_BUT_FOR_OPTIONS,
	SAME
} Likeness;

/* A partition's index is attached to the table's.  A chunk's is known only by its definition. */
static Likeness
likeness(Relation table, Relation index, Relation member, Oid candidate)
{
	Likeness result = UNLIKE;
	Relation other;

	if (member->rd_rel->relispartition)
		return list_member_oid(get_partition_ancestors(candidate),
							   RelationGetRelid(index))
				   ? SAME
				   : UNLIKE;

	other = index_open(candidate, AccessShareLock);
	if (may_be_copy(other, index) &&
		CompareIndexInfo(
			zm_index_info(other), zm_index_info(index), other->rd_indcollation,
			index->rd_indcollation, other->rd_opfamily, index->rd_opfamily,
			zm_map_by_name(RelationGetDescr(member), RelationGetDescr(table))))
		result = have_same_options(index, other) ? SAME : SAME_BUT_FOR_OPTIONS;
	index_close(other, AccessShareLock);
	return result;
}

/* Returns the member's counterpart of the table's index, or InvalidOid if it has none. */
Oid
zm_member_index(Relation table, Relation index, Oid member)
{
	Oid found = InvalidOid;
	Likeness best = UNLIKE;
	Relation rel;
	ListCell *cell;

	if (member == RelationGetRelid(table))
		return RelationGetRelid(index);
	rel = table_open(member, NoLock);
	foreach(cell, RelationGetIndexList(rel))
	{
		Likeness score = likeness(table, index, rel, lfirst_oid(cell));

		if (score > best)
		{
			best = score;
			found = lfirst_oid(cell);
		}
		if (best == SAME)
			break;
	}
	table_close(rel, NoLock);
	return found;
}
