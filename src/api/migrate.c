/*
 * migrate.c
 *	  zonemap_migration(table, back).
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/relation.h"
#include "catalog/namespace.h"
#include "catalog/partition.h"
#include "catalog/pg_am.h"
#include "catalog/pg_inherits.h"
#include "funcapi.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "advice/statement.h"
#include "am/am.h"
#include "api/access.h"
#include "migration/migration.h"

PG_FUNCTION_INFO_V1(zonemap_migration);

/* Says which indexes only the migration of the table's parent can replace. */
static void
keep_attached_indexes(ZmScript *script, Relation table, bool back)
{
	ListCell *cell;

	foreach(cell, RelationGetIndexList(table))
	{
		Relation index = index_open(lfirst_oid(cell), AccessShareLock);

		if (index->rd_rel->relispartition &&
			(back ? zm_has_our_method(index)
				  : index->rd_rel->relam == BTREE_AM_OID))
			zm_keep(script, lfirst_oid(cell),
					psprintf("it is a part of %s, and goes only with that.",
							 zm_names_of(list_make1_oid(llast_oid(
								 get_partition_ancestors(lfirst_oid(cell)))))));
		index_close(index, NoLock);
	}
}

/* Adds the steps for one table's own indexes. */
static void
migrate(ZmScript *script, Oid oid, const ZmWorkload *workload, bool back)
{
	Relation table = relation_open(oid, NoLock);
	ZmCaller caller = zm_become_examiner(table);

	if (back)
		zm_migrate_to_btrees(script, table);
	else
		zm_migrate_to_zonemaps(script, table, zm_local_members(table),
							   workload);
	zm_become_caller(&caller);
	relation_close(table, NoLock);
}

static void
put_steps(ReturnSetInfo *result, const ZmScript *script)
{
	int number = 0;
	ListCell *cell;

	for (int phase = 0; phase < ZM_PHASES; phase++)
	{
		foreach(cell, script->steps[phase])
		{
			const ZmStep *step = lfirst(cell);
			Datum values[] = {
				Int32GetDatum(++number),
				step->statement != NULL ? CStringGetTextDatum(step->statement)
										: 0,
				CStringGetTextDatum(step->reason),
			};
			bool nulls[lengthof(values)] = {[1] = step->statement == NULL};

			tuplestore_putvalues(result->setResult, result->setDesc, values,
								 nulls);
		}
	}
}

/* Returns a row for each step, and then one for each index that stays.  It changes nothing. */
Datum
zonemap_migration(PG_FUNCTION_ARGS)
{
	Oid oid = PG_GETARG_OID(0);
	bool back = PG_GETARG_BOOL(1);
	List *members;
	Relation table = zm_access_table(oid, !back, &members);
	bool is_partitioned = table->rd_rel->relkind == RELKIND_PARTITIONED_TABLE;
	ZmScript script = {get_func_namespace(fcinfo->flinfo->fn_oid),
					   pstrdup(namespace_search_path)};
	ZmWorkload workload = {oid};
	ListCell *cell;

	if (!is_partitioned && !list_member_oid(members, oid))
		ereport(
			ERROR,
			(errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			 errmsg("cannot migrate hypertable \"%s\"",
					RelationGetRelationName(table)),
			 errdetail("Its indexes cannot be built or dropped concurrently."),
			 errhint(
				 "zonemap_advise_indexes() gives a statement for each index.")));
	if (!back)
		workload = zm_read_workload(table);

	/* A partition can have indexes of its own. */
	foreach(cell, is_partitioned
					  ? find_all_inheritors(oid, AccessShareLock, NULL)
					  : list_make1_oid(oid))
		migrate(&script, lfirst_oid(cell), &workload, back);
	keep_attached_indexes(&script, table, back);

	if (script.steps[ZM_DROPPING] != NIL)
		zm_add_step(
			&script, ZM_VACUUMING,
			psprintf(back ? "ANALYZE %s;"
						  : "VACUUM (ANALYZE, INDEX_CLEANUP on) %s;",
					 zm_qualified_name(table)),
			back ? "An index on an expression has no statistics until then."
				 : "A concurrent build stores no totals, and this does.");

	InitMaterializedSRF(fcinfo, 0);
	put_steps((ReturnSetInfo *) fcinfo->resultinfo, &script);
	relation_close(table, NoLock);
	return (Datum) 0;
}
