/*
 * other_storage.c
 *	  Recognizes a table whose rows may not all be in its heap.
 *
 * An extension can keep some of a table's rows elsewhere.  TimescaleDB moves a
 * chunk's rows into a compressed table, and leaves only later ones in the heap.
 * For SELECT it replaces core's paths with ones that read both places.  For
 * UPDATE and DELETE it adds no path: its executor looks for core's scan nodes,
 * and moves the rows that they ask for back into the heap.  Our nodes read only
 * the heap and are not core's, so they would lose rows either way.  A bitmap
 * scan of a zonemap is core's node, and stays right.
 *
 * There are two general signs of such a table, and either rules our nodes out.
 *
 * 1. It has a path that is neither core's scan of it nor ours.  That shows only
 * once the other extension's set_rel_pathlist hook has run.  If ours runs first
 * the other finds our scans among core's, and may use them to read the heap,
 * which is right.  Aggregates are planned after every such hook.
 *
 * 2. An extension has claimed it, by storing something in fdw_private, which
 * core leaves NULL for a table that is not foreign.  That is done when the
 * RelOptInfo is built, so it shows in any order of hooks and in any command.
 *
 * TimescaleDB claims every chunk, compressed or not.  Only its catalog tells
 * them apart, so we read that to excuse the plain ones.  A catalog that does
 * not look as we expect excuses none.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/relation.h"
#include "catalog/namespace.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "parser/parsetree.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "plan/paths.h"

/* The CustomName of each of our paths starts with this. */
#define OUR_PATH_PREFIX "Zonemap "

/*
 * Is this core's scan of the table, or ours?  By the time that aggregates are
 * planned, core may have put a projection, a sort or a Gather on top.
 */
static bool
is_heap_scan(const RelOptInfo *rel, const Path *path)
{
	switch (nodeTag(path))
	{
		case T_ProjectionPath:
			return is_heap_scan(rel, ((const ProjectionPath *) path)->subpath);
		case T_SortPath:
		case T_IncrementalSortPath:
			return is_heap_scan(rel, ((const SortPath *) path)->subpath);
		case T_GatherPath:
			return is_heap_scan(rel, ((const GatherPath *) path)->subpath);
		case T_GatherMergePath:
			return is_heap_scan(rel, ((const GatherMergePath *) path)->subpath);
		case T_Path:
		case T_IndexPath:
		case T_BitmapHeapPath:
		case T_TidPath:
		case T_TidRangePath:
			return path->parent == rel;
		case T_CustomPath:
			return strncmp(((const CustomPath *) path)->methods->CustomName,
						   OUR_PATH_PREFIX, strlen(OUR_PATH_PREFIX)) == 0;
		default:
			return false;
	}
}

static bool
are_heap_scans(const RelOptInfo *rel, List *paths)
{
	ListCell *cell;

	foreach(cell, paths)
	{
		if (!is_heap_scan(rel, lfirst(cell)))
			return false;
	}
	return true;
}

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

/* Does the key find a chunk with no flag, such as "compressed", in its status? */
static bool
chunk_status_is_zero(Relation catalog, const char *index_name, int nkeys,
					 ScanKey keys)
{
	Oid index = get_relname_relid(index_name, RelationGetNamespace(catalog));
	AttrNumber status = find_column(catalog, "status", INT4OID);
	bool is_zero = false;
	SysScanDesc scan;
	HeapTuple tuple;

	if (!OidIsValid(index) || status == InvalidAttrNumber)
		return false;
	for (int i = 0; i < nkeys; i++)
	{
		if (keys[i].sk_attno == InvalidAttrNumber)
			return false;
	}

	/* The latest status counts, and not that in the query's snapshot. */
	scan = systable_beginscan(catalog, index, true, NULL, nkeys, keys);
	tuple = systable_getnext(scan);
	if (HeapTupleIsValid(tuple))
	{
		bool isnull;
		Datum value =
			heap_getattr(tuple, status, RelationGetDescr(catalog), &isnull);

		is_zero = !isnull && DatumGetInt32(value) == 0;
	}
	systable_endscan(scan);
	return is_zero;
}

/* TimescaleDB lists chunks by OID from 2.29 on, and by name before. */
static bool
catalog_lists_plain_chunk(Relation catalog, Oid relid)
{
	AttrNumber relid_column = find_column(catalog, "relid", REGCLASSOID);
	ScanKeyData keys[2];
	NameData schema;
	NameData table;

	if (relid_column != InvalidAttrNumber)
	{
		ScanKeyInit(&keys[0], relid_column, BTEqualStrategyNumber, F_OIDEQ,
					ObjectIdGetDatum(relid));
		return chunk_status_is_zero(catalog, "chunk_relid_key", 1, keys);
	}

	namestrcpy(&schema, get_namespace_name(get_rel_namespace(relid)));
	namestrcpy(&table, get_rel_name(relid));
	ScanKeyInit(&keys[0], find_column(catalog, "schema_name", NAMEOID),
				BTEqualStrategyNumber, F_NAMEEQ, NameGetDatum(&schema));
	ScanKeyInit(&keys[1], find_column(catalog, "table_name", NAMEOID),
				BTEqualStrategyNumber, F_NAMEEQ, NameGetDatum(&table));
	return chunk_status_is_zero(catalog, "chunk_schema_name_table_name_key", 2,
								keys);
}

/*
 * Is this a TimescaleDB chunk that is not compressed?  If so, the plan is made
 * to depend on its staying that way.
 *
 * Compression need not invalidate the chunk's own relcache entry.  But every
 * change of a chunk's status invalidates that of one empty table, which exists
 * for the purpose.
 */
static bool
is_plain_chunk(PlannerInfo *root, Oid relid)
{
	Oid catalog_oid = find_relation("_timescaledb_catalog", "chunk");
	Oid signal_oid =
		find_relation("_timescaledb_cache", "cache_inval_hypertable");
	Relation catalog;
	bool is_plain;

	if (!OidIsValid(catalog_oid) || !OidIsValid(signal_oid))
		return false;

	/* Where TimescaleDB is not installed, any user might take these names. */
	catalog = relation_open(catalog_oid, AccessShareLock);
	is_plain = catalog->rd_rel->relkind == RELKIND_RELATION &&
			   superuser_arg(catalog->rd_rel->relowner) &&
			   catalog_lists_plain_chunk(catalog, relid);
	relation_close(catalog, AccessShareLock);

	if (is_plain)
		root->glob->relationOids =
			list_append_unique_oid(root->glob->relationOids, signal_oid);
	return is_plain;
}

/*
 * Returns false if another extension may keep some of the table's rows outside
 * its heap.  No catalog is read for a table that no extension has claimed.
 */
bool
zm_heap_has_all_rows(PlannerInfo *root, const RelOptInfo *rel)
{
	if (!are_heap_scans(rel, rel->pathlist) ||
		!are_heap_scans(rel, rel->partial_pathlist))
		return false;
	return rel->fdw_private == NULL ||
		   is_plain_chunk(root, planner_rt_fetch(rel->relid, root)->relid);
}
