/*
 * building.c
 *	  Names an index, and writes the steps that build it while writes go on.
 *
 * PostgreSQL cannot build a partitioned index concurrently.  So each partition's is built first, and
 * one transaction then makes the parent's and attaches them.  It never leaves that index invalid.
 *
 * An index with the wanted definition is not built twice.  That is how a second run takes up the
 * work where the first one failed.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/table.h"
#include "catalog/index.h"
#include "catalog/partition.h"
#include "catalog/pg_am.h"
#include "catalog/pg_inherits.h"
#include "commands/comment.h"
#include "commands/defrem.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "advice/statement.h"
#include "migration/script.h"

/* Describes an index that exists, with those of its partitions.  All steps share one description. */
ZmBuilt *
zm_existing_index(ZmScript *script, Oid index)
{
	ZmBuilt *built;
	ListCell *cell;

	foreach(cell, script->built)
	{
		if (((ZmBuilt *) lfirst(cell))->existing == index)
			return lfirst(cell);
	}
	built = palloc(sizeof(ZmBuilt));
	*built =
		(ZmBuilt){IndexGetRelation(index, false), get_rel_name(index), index,
				  .comment = GetComment(index, RelationRelationId, 0)};
	script->built = lappend(script->built, built);
	foreach(cell, find_inheritance_children(index, AccessShareLock))
		built->partitions = lappend(
			built->partitions, zm_existing_index(script, lfirst_oid(cell)));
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

		/* Every build comes before any renaming. */
		if (strcmp(other->former_name ? other->former_name : other->name,
				   name) == 0 &&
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

/* Returns such indexes of the table, the valid ones first.  Of those, the oldest leads. */
static List *
find_indexes(Relation table, const ZmBuilt *wanted, bool to_attach)
{
	List *valid = NIL;
	List *invalid = NIL;
	ListCell *cell;

	foreach(cell, RelationGetIndexList(table))
	{
		Relation index = index_open(lfirst_oid(cell), AccessShareLock);

		if (!(to_attach && index->rd_rel->relispartition) &&
			will_do(table, index, wanted))
		{
			List **found = index->rd_index->indisvalid ? &valid : &invalid;

			*found = lappend_oid(*found, lfirst_oid(cell));
		}
		index_close(index, NoLock);
	}
	return list_concat(valid, invalid);
}

/* Uses the first of those indexes.  Each REINDEX of it that failed has left another, which is dropped. */
static ZmBuilt *
take_up(ZmScript *script, Relation table, List *found, const char *reason)
{
	Oid first = linitial_oid(found);
	ListCell *cell;

	if (!get_index_isvalid(first))
		zm_add_step(
			script, ZM_BUILDING,
			psprintf("REINDEX INDEX CONCURRENTLY %s;", zm_name_of(first)),
			psprintf("An earlier build of it failed. %s", reason));
	for_each_from(cell, found, 1)
	{
		if (!get_index_isvalid(lfirst_oid(cell)) &&
			!get_rel_relispartition(lfirst_oid(cell)))
			zm_add_drop_of_invalid(script, table, lfirst_oid(cell));
	}
	return zm_existing_index(script, first);
}

static ZmBuilt *
find_planned(const ZmScript *script, const ZmBuilt *wanted)
{
	ListCell *cell;

	foreach(cell, script->built)
	{
		ZmBuilt *other = lfirst(cell);

		if (other->table == wanted->table && other->unique == wanted->unique &&
			other->clause != NULL && strcmp(other->clause, wanted->clause) == 0)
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
	zm_add_step(
		script, ZM_BUILDING,
		zm_create_index(definition, table, name, ZM_CREATE_CONCURRENTLY),
		reason);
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

/*
 * Makes a partitioned index of its parts.  Left to itself, CREATE INDEX would attach each partition's
 * oldest index that is like it, even one that is invalid or deferrable.  But only that way passes over
 * foreign partitions, and then ATTACH PARTITION serves to check its choice.
 */
static void
add_attachment(ZmScript *script, const ZmDefinition *definition, Relation table,
			   const ZmBuilt *built, bool has_foreign, const char *reason)
{
	const char *name = zm_name_in_schema(built->table, built->name);
	StringInfo sql = makeStringInfo();
	ListCell *cell;

	appendStringInfoString(
		sql,
		zm_create_index(definition, table, built->name,
						has_foreign ? ZM_CREATE_PLAINLY : ZM_CREATE_ON_ONLY));
	foreach(cell, built->partitions)
	{
		const ZmBuilt *part = lfirst(cell);

		appendStringInfo(sql, " ALTER INDEX %s ATTACH PARTITION %s;", name,
						 zm_name_in_schema(part->table, part->name));
	}
	appendStringInfo(sql, " %s",
					 zm_check_of_index(name, "indisvalid",
									   "lacks a part for a new partition"));
	zm_add_guarded_step(
		script, ZM_BUILDING, table, built->partitions, sql->data,
		psprintf(
			"%s This attaches the partitions' indexes, and locks the table for a moment.",
			reason));
}

/*
 * Builds the index on the definition's table, or on a partition of it.  It goes to the tablespace of
 * "replaced", which is the definition's source or that index's part on the partition.
 */
static ZmBuilt *
build_on(ZmScript *script, const ZmDefinition *definition, Relation table,
		 Oid replaced, const char *name, const char *reason)
{
	ZmBuilt wanted = {.table = RelationGetRelid(table),
					  .clause = zm_index_clause(definition),
					  .unique = definition->unique};
	ZmBuilt *built = find_planned(script, &wanted);
	ZmDefinition placed = *definition;
	bool has_foreign = false;
	List *found;
	ListCell *cell;

	if (built != NULL)
		return built;
	found = find_indexes(table, &wanted, table != definition->table);
	if (found != NIL)
	{
		built = take_up(script, table, found, reason);
		built->clause = wanted.clause;
		built->unique = wanted.unique;
		return built;
	}

	built = palloc(sizeof(ZmBuilt));
	*built = wanted;
	built->name = choose_name(script, definition, table, name);
	script->built = lappend(script->built, built);
	if (OidIsValid(replaced))
		placed.tablespace = get_rel_tablespace(replaced);
	if (table->rd_rel->relkind != RELKIND_PARTITIONED_TABLE)
	{
		add_concurrent_build(script, &placed, table, built->name, reason);
		return built;
	}

	foreach(cell, find_inheritance_children(built->table, AccessShareLock))
	{
		Relation partition = table_open(lfirst_oid(cell), NoLock);

		if (partition->rd_rel->relkind == RELKIND_FOREIGN_TABLE)
			has_foreign = true;
		else
			built->partitions =
				lappend(built->partitions,
						build_on(script, definition, partition,
								 index_get_partition(partition, replaced), NULL,
								 psprintf("A part of %s.",
										  quote_identifier(built->name))));
		table_close(partition, NoLock);
	}
	add_attachment(script, &placed, table, built, has_foreign, reason);
	return built;
}

/* Sees to it that the index exists.  "name" is a wish, and may be NULL. */
ZmBuilt *
zm_add_build(ZmScript *script, const ZmDefinition *definition, const char *name,
			 const char *reason)
{
	return build_on(script, definition, definition->table, definition->source,
					name, reason);
}
