/*
 * refusal.c
 *	  Refuses the unique indexes that cannot work, and says what to write instead.
 *
 * If a method says that it cannot be unique, the server's error has no hint.  So both of ours
 * say that they can, and we refuse as the index enters the catalogs.  The build would be too
 * late: a partitioned index has none, and a failed concurrent one leaves its index behind.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/objectaccess.h"
#include "catalog/pg_class.h"
#include "catalog/pg_index.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/snapmgr.h"

#include "am/am.h"
#include "compat.h"

static object_access_hook_type next_access_hook;

/* A copy of the row that this command has just added to a catalog, or NULL. */
static HeapTuple
new_catalog_row(Oid catalog, Oid catalog_index, AttrNumber attno, Oid object)
{
	Relation rel = table_open(catalog, AccessShareLock);
	ScanKeyData key;
	SysScanDesc scan;
	HeapTuple tuple;

	ScanKeyInit(&key, attno, BTEqualStrategyNumber, F_OIDEQ,
				ObjectIdGetDatum(object));
	scan = systable_beginscan(rel, catalog_index, true, SnapshotSelf, 1, &key);
	tuple = heap_copytuple(systable_getnext(scan));
	systable_endscan(scan);
	table_close(rel, AccessShareLock);
	return tuple;
}

static void
check_new_relation(Oid relation)
{
	HeapTuple tuple = new_catalog_row(IndexRelationId, IndexRelidIndexId,
									  Anum_pg_index_indexrelid, relation);
	const IndexAmRoutine *am;

	if (tuple == NULL || !((Form_pg_index) GETSTRUCT(tuple))->indisunique)
		return;
	tuple = new_catalog_row(RelationRelationId, ClassOidIndexId,
							Anum_pg_class_oid, relation);
	am = GetIndexAmRoutineByAmId(((Form_pg_class) GETSTRUCT(tuple))->relam,
								 false);
	if (am->ambulkdelete != zm_bulk_delete ||
		(ZM_HAVE_UNIQUE_AM && am->amgettuple != NULL))
		return;

	ereport(
		ERROR,
		(errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
		 am->amgettuple == NULL
			 ? errmsg(
				   "access method \"zonemap\" does not support unique indexes")
			 : errmsg(
				   "access method \"zonemap_unique\" supports unique indexes only from PostgreSQL 18 on"),
		 ZM_HAVE_UNIQUE_AM
			 ? errhint("Use CREATE UNIQUE INDEX ... USING zonemap_unique.")
			 : errhint(
				   "Use ALTER TABLE ... ADD EXCLUDE USING zonemap_unique (column WITH =).")));
}

static void
access_hook(ObjectAccessType access, Oid class, Oid object, int column,
			void *arg)
{
	if (next_access_hook != NULL)
		next_access_hook(access, class, object, column, arg);
	if (access == OAT_POST_CREATE && class == RelationRelationId && column == 0)
		check_new_relation(object);
}

/* Installs the hook.  CREATE INDEX loads the library before it touches the catalogs. */
void
zm_refusal_register(void)
{
	next_access_hook = object_access_hook;
	object_access_hook = access_hook;
}

/* Has pg_indexam_has_property() say that a method cannot be unique after all (amproperty). */
bool
zm_property(Oid index, int attno, IndexAMProperty property, const char *name,
			bool *result, bool *isnull)
{
	*result = false;
	return property == AMPROP_CAN_UNIQUE && !OidIsValid(index);
}

/*
 * Raises an error unless all the key columns of a zonemap_unique will be in its locator.
 * Otherwise each insert could have to read the whole table.
 */
void
zm_check_key_columns(Relation rel)
{
	int nkeys = IndexRelationGetNumberOfKeyAttributes(rel);

	if (!zm_build_options(rel).locator)
		ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE),
						errmsg("a zonemap_unique index must have a locator"),
						errhint("Leave out the option \"locator\".")));

	for (int i = 0; i < nkeys; i++)
	{
		ZmColumn column;
		ZmImaging imaging;

		zm_column_init(&column, rel, i);
		imaging = zm_column_imaging(&column);
		if (imaging.exists && (!imaging.lossy || i == nkeys - 1))
			continue;
		ereport(
			ERROR,
			(errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			 errmsg(
				 "column \"%s\" cannot be in the key of a zonemap_unique index",
				 NameStr(TupleDescAttr(RelationGetDescr(rel), i)->attname)),
			 imaging.exists
				 ? errdetail("A column of type %s can only come last.",
							 format_type_be(column.type.oid))
			 : column.order == ZM_ORDER_COLLATED
				 ? errdetail("Its collation is not deterministic.")
				 : errdetail(
					   "The locator has no keys for type %s with this operator class.",
					   format_type_be(column.type.oid)),
			 imaging.exists ? errhint("Reorder the columns, or use a B-tree.")
							: errhint("Use a B-tree.")));
	}
}
