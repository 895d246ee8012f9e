/*
 * extensions.c
 *	  What the catalogs of TimescaleDB and Citus say of a table.
 *
 * We link with neither, and read their catalogs as plain tables.  One that does not look as we
 * expect lists nothing.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/relation.h"
#include "catalog/namespace.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "heap/extensions.h"

/* Finds a relation without regard to privileges, or returns InvalidOid. */
static Oid
find_relation(const char *schema, const char *name)
{
	return get_relname_relid(name, get_namespace_oid(schema, true));
}

/* Returns InvalidAttrNumber unless there is a column of this name and type. */
static AttrNumber
find_column(Relation table, const char *name, Oid type)
{
	AttrNumber column = get_attnum(RelationGetRelid(table), name);

	if (column > 0 &&
		TupleDescAttr(RelationGetDescr(table), column - 1)->atttypid == type)
		return column;
	return InvalidAttrNumber;
}

/* Returns NULL if there is none.  Where the extension is not installed, any user might take its names. */
static Relation
open_catalog(const char *schema, const char *name)
{
	Oid oid = find_relation(schema, name);
	Relation catalog =
		OidIsValid(oid) ? try_relation_open(oid, AccessShareLock) : NULL;

	if (catalog == NULL || (catalog->rd_rel->relkind == RELKIND_RELATION &&
							superuser_arg(catalog->rd_rel->relowner)))
		return catalog;
	relation_close(catalog, AccessShareLock);
	return NULL;
}

/* Returns a copy of the latest row with these keys, whatever the query's snapshot, or NULL. */
static HeapTuple
find_row(Relation catalog, const char *index_name, int nkeys, ScanKey keys)
{
	Oid index = get_relname_relid(index_name, RelationGetNamespace(catalog));
	SysScanDesc scan;
	HeapTuple row;

	if (!OidIsValid(index))
		return NULL;
	for (int i = 0; i < nkeys; i++)
	{
		if (keys[i].sk_attno == InvalidAttrNumber)
			return NULL;
	}
	scan = systable_beginscan(catalog, index, true, NULL, nkeys, keys);
	row = heap_copytuple(systable_getnext(scan));
	systable_endscan(scan);
	return row;
}

static HeapTuple
find_row_by_oid(Relation catalog, const char *index_name, const char *column,
				Oid table)
{
	ScanKeyData key;

	ScanKeyInit(&key, find_column(catalog, column, REGCLASSOID),
				BTEqualStrategyNumber, F_OIDEQ, ObjectIdGetDatum(table));
	return find_row(catalog, index_name, 1, &key);
}

/* TimescaleDB lists chunks by OID from 2.29 on, and by name before. */
static HeapTuple
find_chunk(Relation catalog, Oid table)
{
	ScanKeyData keys[2];
	NameData schema;
	NameData name;

	if (find_column(catalog, "relid", REGCLASSOID) != InvalidAttrNumber)
		return find_row_by_oid(catalog, "chunk_relid_key", "relid", table);

	namestrcpy(&schema, get_namespace_name(get_rel_namespace(table)));
	namestrcpy(&name, get_rel_name(table));
	ScanKeyInit(&keys[0], find_column(catalog, "schema_name", NAMEOID),
				BTEqualStrategyNumber, F_NAMEEQ, NameGetDatum(&schema));
	ScanKeyInit(&keys[1], find_column(catalog, "table_name", NAMEOID),
				BTEqualStrategyNumber, F_NAMEEQ, NameGetDatum(&name));
	return find_row(catalog, "chunk_schema_name_table_name_key", 2, keys);
}

/* Is the table, which must be locked, a chunk of TimescaleDB's?  A plain one has no flag in its status. */
ZmChunkKind
zm_chunk_kind(Oid table)
{
	Relation catalog = open_catalog("_timescaledb_catalog", "chunk");
	ZmChunkKind kind = ZM_NO_CHUNK;
	HeapTuple row;

	if (catalog == NULL)
		return ZM_NO_CHUNK;
	row = find_chunk(catalog, table);
	if (row != NULL)
	{
		AttrNumber column = find_column(catalog, "status", INT4OID);
		bool isnull = true;
		Datum status =
			column == InvalidAttrNumber
				? 0
				: heap_getattr(row, column, RelationGetDescr(catalog), &isnull);

		kind = !isnull && DatumGetInt32(status) == 0 ? ZM_PLAIN_CHUNK
													 : ZM_OTHER_CHUNK;
	}
	relation_close(catalog, AccessShareLock);
	return kind;
}

/*
 * Compression need not invalidate the chunk's own relcache entry.  But every change of a chunk's
 * status invalidates that of one empty table, which exists for the purpose.  Returns it, or InvalidOid.
 */
Oid
zm_chunk_status_signal(void)
{
	return find_relation("_timescaledb_cache", "cache_inval_hypertable");
}

/* Is this the empty table that stands for some of Citus's shards? */
bool
zm_is_distributed(Oid table)
{
	Relation catalog = open_catalog("pg_catalog", "pg_dist_partition");
	bool is_listed;

	if (catalog == NULL)
		return false;
	is_listed =
		find_row_by_oid(catalog, "pg_dist_partition_logical_relid_index",
						"logicalrelid", table) != NULL;
	relation_close(catalog, AccessShareLock);
	return is_listed;
}
