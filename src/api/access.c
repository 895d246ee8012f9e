/*
 * access.c
 *	  Opens an index or a table for a SQL function, with the locks and checks that needs.
 *
 * The functions show table data and can run the index's expressions.  So the caller's rights
 * are checked first, from the catalogs alone.  The work is then done under the restrictions
 * that VACUUM has: as the table's owner if the caller may maintain the table, and otherwise as
 * the caller.  A mere reader never gets to act as the owner, because a session can shape user
 * code in ways that no search_path undoes.
 */
#include "postgres.h"

#include "access/relation.h"
#include "access/sysattr.h"
#include "access/table.h"
#include "access/xlog.h"
#include "catalog/index.h"
#include "catalog/objectaddress.h"
#include "miscadmin.h"
#include "optimizer/optimizer.h"
#include "utils/acl.h"
#include "utils/lsyscache.h"
#include "utils/rls.h"

#include "am/am.h"
#include "api/access.h"
#include "compat.h"
#include "heap/extensions.h"
#include "heap/members.h"
#include "storage/expressions.h"

/*
 * Returns the relation's name, or raises an error if there is no such relation.
 * Any number can be cast to regclass.
 */
const char *
zm_existing_relation_name(Oid oid)
{
	const char *name = get_rel_name(oid);

	if (name == NULL)
		ereport(ERROR, (errcode(ERRCODE_UNDEFINED_TABLE),
						errmsg("relation with OID %u does not exist", oid)));
	return name;
}

static void
not_a_zonemap(Oid oid)
{
	const char *name = zm_existing_relation_name(oid);

	ereport(ERROR, (errcode(ERRCODE_WRONG_OBJECT_TYPE),
					errmsg("\"%s\" is not a zonemap index", name),
					errhint("Name an index that was created USING zonemap.")));
}

static bool
may_select_column(Oid user, Oid table, int attno)
{
	if (attno == InvalidAttrNumber)
		return pg_attribute_aclcheck_all(table, user, ACL_SELECT,
										 ACLMASK_ALL) == ACLCHECK_OK;
	return pg_attribute_aclcheck(table, (AttrNumber) attno, user, ACL_SELECT) ==
		   ACLCHECK_OK;
}

/*
 * Raises an error unless the user may read these columns in every row, because
 * summaries are table data.  The columns are numbered as by pull_varattnos().
 */
void
zm_check_may_read(Relation heap, const Bitmapset *columns)
{
	Oid user = GetUserId();
	Oid table = RelationGetRelid(heap);

	if (pg_class_aclcheck(table, user, ACL_SELECT) != ACLCHECK_OK)
	{
		bool allowed = !bms_is_empty(columns);

		for (int i = -1; allowed && (i = bms_next_member(columns, i)) >= 0;)
			allowed = may_select_column(user, table,
										i + FirstLowInvalidHeapAttributeNumber);
		if (!allowed)
			aclcheck_error(ACLCHECK_NO_PRIV,
						   get_relkind_objtype(heap->rd_rel->relkind),
						   RelationGetRelationName(heap));
	}

	if (check_enable_rls(table, user, true) == RLS_ENABLED)
		ereport(
			ERROR,
			(errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
			 errmsg("permission denied for summaries of table \"%s\"",
					RelationGetRelationName(heap)),
			 errdetail("They describe rows that row-level security may hide."),
			 errhint("Use a role that bypasses row-level security.")));
}

static Bitmapset *
columns_read_by(Relation rel)
{
	Bitmapset *columns = NULL;

	for (int i = 0; i < IndexRelationGetNumberOfAttributes(rel); i++)
	{
		int attno = rel->rd_index->indkey.values[i];

		if (attno != InvalidAttrNumber)
			columns = bms_add_member(
				columns, attno - FirstLowInvalidHeapAttributeNumber);
	}
	pull_varattnos((Node *) zm_stored_expressions(rel), 1, &columns);
	pull_varattnos(zm_stored_predicate(rel), 1, &columns);
	return columns;
}

/* Raises an error if this session cannot read the table's pages. */
void
zm_check_reachable(Relation table)
{
	if (RELATION_IS_OTHER_TEMP(table))
		ereport(ERROR,
				(errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				 errmsg("cannot access temporary indexes of other sessions")));
	if (!RelationIsPermanent(table) && RecoveryInProgress())
		ereport(ERROR,
				(errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				 errmsg("cannot access unlogged indexes during recovery")));
}

static void
check_readable(Relation heap, Relation rel)
{
	zm_check_reachable(heap);
	if (!rel->rd_index->indisvalid)
		ereport(
			ERROR,
			(errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			 errmsg("index \"%s\" is not valid", RelationGetRelationName(rel)),
			 errhint("Wait for its concurrent build to end, or REINDEX it.")));
}

/* Runs as the role that examines the table for this caller, until zm_become_caller(). */
ZmCaller
zm_become_examiner(Relation table)
{
	return zm_become(zm_may_maintain(RelationGetRelid(table))
						 ? table->rd_rel->relowner
						 : GetUserId());
}

/* Raises an error if the table is Citus's, and so is empty here. */
void
zm_refuse_distributed(Relation table)
{
	if (zm_is_distributed(RelationGetRelid(table)))
		ereport(
			ERROR,
			(errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			 errmsg("the rows of table \"%s\" are in Citus shards",
					RelationGetRelationName(table)),
			 errhint(
				 "Call the function for each shard, with run_command_on_shards().")));
}

/* Locks and returns the table's members, but for foreign tables.  Raises an error if one cannot be read. */
List *
zm_local_members(Relation table)
{
	List *members = zm_member_tables(table, AccessShareLock);
	ListCell *cell;

	foreach(cell, members)
	{
		Relation member = relation_open(lfirst_oid(cell), NoLock);

		zm_check_reachable(member);
		if (member->rd_rel->relkind == RELKIND_FOREIGN_TABLE)
			members = foreach_delete_current(members, cell);
		relation_close(member, NoLock);
	}
	return members;
}

/*
 * Opens a table that the caller may read all of, and finds the heaps that hold its rows.  If no row will
 * be read, the right to maintain the table is enough, even under forced row-level security.
 */
Relation
zm_access_table(Oid oid, bool reads_rows, List **members)
{
	const char *name = zm_existing_relation_name(oid);
	Relation table = relation_open(oid, AccessShareLock);
	char kind = table->rd_rel->relkind;

	if (kind != RELKIND_RELATION && kind != RELKIND_MATVIEW &&
		kind != RELKIND_PARTITIONED_TABLE)
		ereport(ERROR,
				(errcode(ERRCODE_WRONG_OBJECT_TYPE),
				 errmsg("\"%s\" is not a table with rows of its own", name)));
	if (reads_rows || !zm_may_maintain(oid))
		zm_check_may_read(
			table, bms_make_singleton(-FirstLowInvalidHeapAttributeNumber));
	zm_refuse_distributed(table);

	*members = zm_local_members(table);
	return table;
}

static LOCKMODE
lock_for(ZmPurpose purpose)
{
	return purpose == ZM_TO_MAINTAIN ? ShareUpdateExclusiveLock
									 : AccessShareLock;
}

/* Opens the table first, as everywhere else in the server.  The index may be a partitioned one. */
static Relation
open_both(Oid index_oid, ZmPurpose purpose, Relation *heap)
{
	Oid table = IndexGetRelation(index_oid, true);
	Relation rel;

	if (!OidIsValid(table))
		not_a_zonemap(index_oid);
	*heap = table_open(table, lock_for(purpose));
	rel = relation_open(index_oid, lock_for(purpose));
	if (!zm_has_our_method(rel) || rel->rd_index->indrelid != table)
		not_a_zonemap(index_oid);
	check_readable(*heap, rel);
	return rel;
}

static void
check_has_all_rows(Oid table, Oid index)
{
	const char *reason = NULL;

	if (get_rel_relkind(table) == RELKIND_FOREIGN_TABLE)
		reason = "It is a foreign table.";
	else if (zm_chunk_kind(table) == ZM_OTHER_CHUNK)
		reason = "It is a compressed chunk.";
	else if (!OidIsValid(index))
		reason = "It has no such index.";
	if (reason != NULL)
		ereport(
			ERROR,
			(errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			 errmsg("the index does not cover all rows of \"%s\"",
					get_rel_name(table)),
			 errdetail_internal("%s", reason),
			 errhint(
				 "Name the index of one partition or chunk that is stored in the usual way.")));
}

/*
 * Returns the indexes that hold the summaries of the named one: itself, or those of the table's
 * partitions or chunks.  Raises an error if the caller may not use it for this purpose.  As in a
 * query, the rights on the table that is named are the ones that count.
 */
List *
zm_access_members(Oid index_oid, ZmPurpose purpose)
{
	Oid table = IndexGetRelation(index_oid, true);
	List *members = NIL;
	ZmCaller caller;
	Relation heap;
	Relation rel;
	ListCell *cell;

	if (OidIsValid(table) && purpose == ZM_TO_MAINTAIN)
	{
		/* Check first, so that a stranger cannot queue for the lock. */
		PreventCommandDuringRecovery("zonemap maintenance");
		if (!zm_may_maintain(table))
			aclcheck_error(ACLCHECK_NOT_OWNER, OBJECT_INDEX,
						   get_rel_name(index_oid));
	}
	rel = open_both(index_oid, purpose, &heap);
	if (purpose != ZM_TO_MAINTAIN)
		zm_check_may_read(heap, columns_read_by(rel));
	zm_refuse_distributed(heap);

	/* Finding a chunk's index loads expressions. */
	caller = zm_become_examiner(heap);
	foreach(cell, zm_member_tables(heap, lock_for(purpose)))
	{
		Oid member = zm_member_index(heap, rel, lfirst_oid(cell));

		if (purpose == ZM_TO_DESCRIBE)
			check_has_all_rows(lfirst_oid(cell), member);
		if (OidIsValid(member))
			members = lappend_oid(members, member);
	}
	zm_become_caller(&caller);
	relation_close(rel, NoLock);
	table_close(heap, NoLock);
	return members;
}

/* Opens one of those, and its table.  Until zm_access_close() we run under restrictions. */
ZmAccess
zm_access_member(Oid index_oid, ZmPurpose purpose)
{
	ZmAccess access;
	Relation rel = open_both(index_oid, purpose, &access.heap);

	access.caller = purpose == ZM_TO_MAINTAIN
						? zm_become(access.heap->rd_rel->relowner)
						: zm_become_examiner(access.heap);
	zm_widen_search_path(rel);
	access.index = zm_index_open(rel);
	if (purpose == ZM_TO_MAINTAIN)
		zm_index_check_writable(access.index);
	return access;
}

/* Both steps, for a function that takes only an index with summaries of its own. */
ZmAccess
zm_access_open(Oid index_oid, ZmPurpose purpose)
{
	if (!list_member_oid(zm_access_members(index_oid, purpose), index_oid))
		ereport(
			ERROR,
			(errcode(ERRCODE_WRONG_OBJECT_TYPE),
			 errmsg("index \"%s\" has no summaries of its own",
					get_rel_name(index_oid)),
			 errhint(
				 "Name the index of a partition or a chunk; the view zonemap_health lists them.")));
	return zm_access_member(index_oid, purpose);
}

/* Restores the user and the settings.  The locks last until the transaction ends. */
void
zm_access_close(ZmAccess *access)
{
	zm_become_caller(&access->caller);
	relation_close(access->index->rel, NoLock);
	table_close(access->heap, NoLock);
}
