/*
 * refusal.c
 *	  Refuses the keys that cannot work, and says what to write instead.
 *
 * If a method says that it cannot be unique, the server's error has no hint.  So both of ours
 * say that they can, and we refuse as the index enters the catalogs.  The build would be too
 * late.  A partitioned index has none, ALTER COLUMN TYPE may skip it, and a failed concurrent one
 * leaves its index behind.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/relation.h"
#include "access/table.h"
#include "catalog/objectaccess.h"
#include "catalog/pg_am.h"
#include "catalog/pg_class.h"
#include "catalog/pg_index.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"

#include "am/am.h"
#include "compat.h"
#include "unique/unique.h"

static object_access_hook_type next_access_hook;

/* A copy of the row that this command has just added to pg_index, or NULL if the relation is no index. */
static HeapTuple
new_definition(Oid relation)
{
	Relation rel = table_open(IndexRelationId, AccessShareLock);
	ScanKeyData key;
	SysScanDesc scan;
	HeapTuple tuple;

	ScanKeyInit(&key, Anum_pg_index_indexrelid, BTEqualStrategyNumber, F_OIDEQ,
				ObjectIdGetDatum(relation));
	scan =
		systable_beginscan(rel, IndexRelidIndexId, true, SnapshotSelf, 1, &key);
	tuple = heap_copytuple(systable_getnext(scan));
	systable_endscan(scan);
	table_close(rel, AccessShareLock);
	return tuple;
}

static void
refuse_unique(const IndexAmRoutine *am)
{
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

/* The first key column whose class is borrowed, counted from 0, or -1.  See zm_class_is_borrowed(). */
static int
find_borrowing(Relation rel, HeapTuple definition)
{
	bool isnull;
	const oidvector *classes =
		(const oidvector *) DatumGetPointer(SysCacheGetAttr(
			INDEXRELID, definition, Anum_pg_index_indclass, &isnull));

	for (int i = 0; i < classes->dim1; i++)
	{
		if (zm_class_is_borrowed(
				TupleDescAttr(RelationGetDescr(rel), i)->atttypid,
				classes->values[i]))
			return i;
	}
	return -1;
}

static char *
describe_borrowing(Relation rel, int column)
{
	Form_pg_attribute attr = TupleDescAttr(RelationGetDescr(rel), column);

	return psprintf(
		"Column \"%s\" has an operator class of another type, which does not compare values as %s does.",
		NameStr(attr->attname), format_type_be(attr->atttypid));
}

/* Says in a sentence that a key column's class is borrowed, or returns NULL if none is. */
char *
zm_borrowed_class(Relation rel)
{
	int column = find_borrowing(rel, rel->rd_indextuple);

	return column >= 0 ? describe_borrowing(rel, column) : NULL;
}

/* The schema of the extension, which may not be on the user's search_path. */
static const char *
our_schema(Relation rel)
{
	HeapTuple method =
		SearchSysCache1(AMOID, ObjectIdGetDatum(rel->rd_rel->relam));
	Oid handler;

	if (!HeapTupleIsValid(method))
		elog(ERROR, "cache lookup failed for access method %u",
			 rel->rd_rel->relam);
	handler = ((Form_pg_am) GETSTRUCT(method))->amhandler;
	ReleaseSysCache(method);
	return get_namespace_name(get_func_namespace(handler));
}

/* A key would admit duplicates.  Any other index is right, but of little use. */
static void
check_classes(Relation rel, HeapTuple definition)
{
	int column = find_borrowing(rel, definition);
	const char *hint;

	if (column < 0)
		return;
	hint = psprintf(
		"Run SELECT %s(%s) before creating the index.",
		quote_qualified_identifier(our_schema(rel), "zonemap_add_type"),
		quote_literal_cstr(format_type_be_qualified(getBaseType(
			TupleDescAttr(RelationGetDescr(rel), column)->atttypid))));
	if (zm_enforces_key((Form_pg_index) GETSTRUCT(definition)))
		ereport(IsBinaryUpgrade ? WARNING : ERROR,
				(errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				 errmsg("zonemap index \"%s\" cannot enforce this key",
						RelationGetRelationName(rel)),
				 errdetail_internal("%s", describe_borrowing(rel, column)),
				 errhint("%s", hint)));
	else
		ereport(
			NOTICE,
			(errmsg(
				 "zonemap index \"%s\" will not serve a column's own operators",
				 RelationGetRelationName(rel)),
			 errdetail_internal("%s", describe_borrowing(rel, column)),
			 errhint("%s", hint)));
}

/* The relcache has a new index's name, method and columns, but not yet its pg_index row. */
static void
check_new_relation(Oid relation)
{
	HeapTuple definition = new_definition(relation);
	const IndexAmRoutine *am;
	Relation rel;

	if (definition == NULL)
		return;
	rel = relation_open(relation, NoLock);
	am = GetIndexAmRoutineByAmId(rel->rd_rel->relam, false);
	if (am->ambulkdelete == zm_bulk_delete)
	{
		if (((Form_pg_index) GETSTRUCT(definition))->indisunique &&
			!(ZM_HAVE_UNIQUE_AM && am->amgettuple != NULL))
			refuse_unique(am);
		check_classes(rel, definition);
	}
	relation_close(rel, NoLock);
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

	for (int i = 0; i < nkeys; i++)
	{
		ZmColumn column;

		zm_column_init(&column, rel, i);
		if (zm_can_be_unique(&column))
			continue;
		ereport(
			ERROR,
			(errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			 errmsg(
				 "column \"%s\" cannot be in the key of a zonemap_unique index",
				 NameStr(TupleDescAttr(RelationGetDescr(rel), i)->attname)),
			 column.order == ZM_ORDER_COLLATED ||
					 column.hashing == ZM_HASH_BY_COLLATOR
				 ? errdetail(
					   "Under a nondeterministic collation, an upgrade could make two of its keys equal.")
				 : errdetail(
					   "Type %s has no hash function that suits this operator class.",
					   format_type_be(column.type.oid)),
			 errhint("Use a B-tree, or index an expression.")));
	}
}
