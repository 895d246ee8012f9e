/*
 * access.c
 *	  Opens an index for a SQL function, with the locks and checks that needs.
 *
 * The functions show table data and can run the index's expressions.  So the
 * caller's rights are checked here, and the work is then done as the table's
 * owner, under the restrictions that VACUUM has.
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
#include "tcop/utility.h"
#include "utils/acl.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/rls.h"

#include "am/am.h"
#include "api/access.h"
#include "compat.h"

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

	ereport(ERROR,
			(errcode(ERRCODE_WRONG_OBJECT_TYPE),
			 errmsg("\"%s\" is not a zonemap index", name),
			 get_rel_relkind(oid) == RELKIND_PARTITIONED_INDEX
				 ? errhint("A partitioned index holds no data. Name the index "
						   "of a partition; pg_partition_tree() lists them.")
				 : errhint("Name an index that was created USING zonemap.")));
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
zm_check_may_read(Oid user, Relation heap, const Bitmapset *columns)
{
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
	pull_varattnos((Node *) RelationGetIndexExpressions(rel), 1, &columns);
	pull_varattnos((Node *) RelationGetIndexPredicate(rel), 1, &columns);
	return columns;
}

static void
check_readable(Relation heap, Relation rel)
{
	if (RELATION_IS_OTHER_TEMP(heap))
		ereport(ERROR,
				(errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				 errmsg("cannot access temporary indexes of other sessions")));
	if (!RelationIsPermanent(heap) && RecoveryInProgress())
		ereport(ERROR,
				(errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				 errmsg("cannot access unlogged indexes during recovery")));
	if (!rel->rd_index->indisvalid)
		ereport(
			ERROR,
			(errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			 errmsg("index \"%s\" is not valid", RelationGetRelationName(rel)),
			 errhint("Wait for its concurrent build to end, or REINDEX it.")));
}

/*
 * Opens a zonemap and its table, or raises an error if the caller may not use
 * it for this purpose.  Until zm_access_close() we run as the table's owner.
 * The table is locked before the index, as everywhere else in the server.
 */
ZmAccess
zm_access_open(Oid index_oid, ZmPurpose purpose)
{
	LOCKMODE mode =
		purpose == ZM_TO_MAINTAIN ? ShareUpdateExclusiveLock : AccessShareLock;
	Oid table = IndexGetRelation(index_oid, true);
	ZmAccess access;
	Relation rel;

	if (!OidIsValid(table))
		not_a_zonemap(index_oid);
	if (purpose == ZM_TO_MAINTAIN)
	{
		/* Check first, so that a stranger cannot queue for the lock. */
		PreventCommandDuringRecovery("zonemap maintenance");
		if (!zm_may_maintain(table))
			aclcheck_error(ACLCHECK_NOT_OWNER, OBJECT_INDEX,
						   get_rel_name(index_oid));
	}

	access.heap = table_open(table, mode);
	GetUserIdAndSecContext(&access.saved_user, &access.saved_context);
	rel = relation_open(index_oid, mode);
	if (!zm_is_zonemap(rel) || rel->rd_index->indrelid != table)
		not_a_zonemap(index_oid);
	check_readable(access.heap, rel);

	/* Even loading an index's expressions can run the owner's functions. */
	SetUserIdAndSecContext(access.heap->rd_rel->relowner,
						   access.saved_context |
							   SECURITY_RESTRICTED_OPERATION);
	access.saved_settings = NewGUCNestLevel();
	zm_restrict_search_path();

	if (purpose == ZM_TO_INSPECT)
		zm_check_may_read(access.saved_user, access.heap, columns_read_by(rel));

	access.index = zm_index_open(rel);
	if (purpose == ZM_TO_MAINTAIN)
		zm_index_check_writable(access.index);
	return access;
}

/*
 * Restores the user and the settings.  The locks last until the transaction
 * ends.
 */
void
zm_access_close(ZmAccess *access)
{
	AtEOXact_GUC(false, access->saved_settings);
	SetUserIdAndSecContext(access->saved_user, access->saved_context);
	relation_close(access->index->rel, NoLock);
	table_close(access->heap, NoLock);
}
