/*
 * building.c
 *	  Names an index, and writes the steps that build it while writes go on.
 *
 * PostgreSQL cannot build a partitioned index concurrently.  So each partition's is built first,
 * and the parent's CREATE INDEX then only attaches them.  Unlike ON ONLY and ATTACH PARTITION, that
 * never leaves a partitioned index invalid, and it allows for foreign partitions.
 *
 * An index with the wanted definition is not built twice.  That is how a second run takes up the
 * work where the first one failed.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/table.h"
#include "catalog/index.h"
#include "catalog/pg_am.h"
#include "catalog/pg_inherits.h"
#include "commands/defrem.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "advice/statement.h"
#include "migration/script.h"

/* Describes an index that exists, with those of its partitions. */
ZmBuilt *
zm_existing_index(Oid index)
{
	ZmBuilt *built = palloc(sizeof(ZmBuilt));
	ListCell *cell;

	*built =
		(ZmBuilt){IndexGetRelation(index, false), get_rel_name(index), index};
	foreach(cell, find_inheritance_children(index, AccessShareLock))
		built->partitions =
			lappend(built->partitions, zm_existing_index(lfirst_oid(cell)));
	return built;
}

static bool
is_taken(const ZmScript *script, Relation table, const char *name)
{
	Oid schema = RelationGetNamespace(table);
	ListCell *cell;

	foreach(cell, script->built)
	{
		const ZmBuilt *other = lfirst(cell);

		if (strcmp(other->name, name) == 0 &&
			get_rel_namespace(other->table) == schema)
			return true;
	}
	return OidIsValid(get_relname_relid(name, schema));
}

/* The wanted name if there is one and it is free, or else one such as PostgreSQL would choose. */
static const char *
choose_name(const ZmScript *script, const ZmDefinition *definition,
			Relation table, const char *name)
{
	StringInfo columns = makeStringInfo();
	const char *label = definition->method != BTREE_AM_OID ? "zonemap"
						: definition->unique			   ? "key"
														   : "idx";

	for (int i = 0; i < definition->nkeys; i++)
	{
		AttrNumber attno = definition->columns[i].attno;

		appendStringInfo(
			columns, "%s%s", i > 0 ? "_" : "",
			attno != InvalidAttrNumber
				? get_attname(RelationGetRelid(definition->table), attno, false)
				: "expr");
	}
	for (int n = 0; name == NULL || is_taken(script, table, name); n++)
		name = makeObjectName(RelationGetRelationName(table), columns->data,
							  n > 0 ? psprintf("%s%d", label, n) : label);
	return name;
}

/* Is the index what "wanted" describes, or can REINDEX make it so? */
static bool
will_do(Relation table, Relation index, const ZmBuilt *wanted)
{
	const FormData_pg_index *form = index->rd_index;
	ZmDefinition definition = zm_definition_of(table, index);

	/* An option may have turned off what a zonemap is wanted for. */
	if (definition.method != BTREE_AM_OID && index->rd_options != NULL)
		return false;
	if (!form->indisvalid && index->rd_rel->relkind != RELKIND_INDEX)
		return false;
	return form->indisunique == wanted->unique && form->indimmediate &&
		   !form->indisexclusion &&
		   strcmp(zm_index_clause(&definition), wanted->clause) == 0;
}

/* Returns such an index of the table, a valid one by preference, or InvalidOid. */
static Oid
find_index(Relation table, const ZmBuilt *wanted, bool to_attach)
{
	Oid found = InvalidOid;
	ListCell *cell;

	foreach(cell, RelationGetIndexList(table))
	{
		Relation index = index_open(lfirst_oid(cell), AccessShareLock);

		if (!(to_attach && index->rd_rel->relispartition) &&
			(!OidIsValid(found) || index->rd_index->indisvalid) &&
			will_do(table, index, wanted))
			found = lfirst_oid(cell);
		index_close(index, NoLock);
	}
	return found;
}

static ZmBuilt *
find_planned(const ZmScript *script, const ZmBuilt *wanted)
{
	ListCell *cell;

	foreach(cell, script->built)
	{
		ZmBuilt *other = lfirst(cell);

		if (other->table == wanted->table && other->unique == wanted->unique &&
			strcmp(other->clause, wanted->clause) == 0)
			return other;
	}
	return NULL;
}

/*
 * Expressions are written for a search_path of pg_catalog alone.  Under the session's, another role's
 * function or operator could be a better match.
 */
static void
add_concurrent_build(ZmScript *script, const ZmDefinition *definition,
					 Relation table, const char *name, const char *reason)
{
	bool resolves_names = definition->predicate != NULL;

	for (int i = 0; i < definition->ncolumns; i++)
		resolves_names |= definition->columns[i].expression != NULL;
	if (resolves_names)
		zm_add_step(
			script, ZM_BUILDING, "SET search_path = pg_catalog, pg_temp;",
			"Has the next step's names mean what they did in the old index.");
	zm_add_step(script, ZM_BUILDING,
				zm_create_index(definition, table, name, true), reason);
	if (resolves_names)
		zm_add_step(
			script, ZM_BUILDING,
			psprintf(
				"DO %s;",
				quote_literal_cstr(psprintf(
					"BEGIN PERFORM set_config('search_path', %s, false); END",
					quote_literal_cstr(script->search_path)))),
			"Restores the session's search_path.");
}

/* Builds the index on the definition's table, or on a partition of it. */
static ZmBuilt *
build_on(ZmScript *script, const ZmDefinition *definition, Relation table,
		 const char *name, const char *reason)
{
	ZmBuilt wanted = {.table = RelationGetRelid(table),
					  .clause = zm_index_clause(definition),
					  .unique = definition->unique};
	ZmBuilt *built = find_planned(script, &wanted);
	Oid existing;
	ListCell *cell;

	if (built != NULL)
		return built;
	existing = find_index(table, &wanted, table != definition->table);
	if (OidIsValid(existing))
	{
		if (!get_index_isvalid(existing))
			zm_add_step(script, ZM_BUILDING,
						psprintf("REINDEX INDEX CONCURRENTLY %s;",
								 zm_name_of(existing)),
						psprintf("An earlier build of it failed. %s", reason));
		return zm_existing_index(existing);
	}

	built = palloc(sizeof(ZmBuilt));
	*built = wanted;
	built->name = choose_name(script, definition, table, name);
	script->built = lappend(script->built, built);
	if (table->rd_rel->relkind != RELKIND_PARTITIONED_TABLE)
	{
		add_concurrent_build(script, definition, table, built->name, reason);
		return built;
	}

	foreach(cell, find_inheritance_children(built->table, AccessShareLock))
	{
		Relation partition = table_open(lfirst_oid(cell), NoLock);

		if (partition->rd_rel->relkind != RELKIND_FOREIGN_TABLE)
			built->partitions =
				lappend(built->partitions,
						build_on(script, definition, partition, NULL,
								 psprintf("A part of %s.",
										  quote_identifier(built->name))));
		table_close(partition, NoLock);
	}
	zm_add_guarded_step(
		script, ZM_BUILDING, table, built->partitions,
		zm_create_index(definition, table, built->name, false),
		psprintf(
			"%s This attaches the partitions' indexes, and blocks writes for a moment.",
			reason));
	return built;
}

/* Sees to it that the index exists.  "name" is a wish, and may be NULL. */
ZmBuilt *
zm_add_build(ZmScript *script, const ZmDefinition *definition, const char *name,
			 const char *reason)
{
	return build_on(script, definition, definition->table, name, reason);
}
