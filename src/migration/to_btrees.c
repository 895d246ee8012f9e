/*
 * to_btrees.c
 *	  The way back: B-trees in the place of all a table's zonemaps.
 *
 * A zonemap that the migration made gives way to the B-trees that it replaced, and any other to a
 * B-tree on its key.  INCLUDE is not carried over, since a B-tree refuses a row that is too wide.
 *
 * A key's B-tree is built beside it.  Then one transaction moves all that depends on the old key to
 * the new one, so that no write ever finds the table without it.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "catalog/dependency.h"
#include "catalog/index.h"
#include "catalog/pg_am.h"
#include "catalog/pg_constraint.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_proc.h"
#include "commands/comment.h"
#include "commands/extension.h"
#include "nodes/nodeFuncs.h"
#include "utils/builtins.h"
#include "utils/fmgrprotos.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "advice/statement.h"
#include "am/am.h"
#include "migration/lineage.h"
#include "migration/migration.h"

static bool
is_our_function(Oid function, void *arg)
{
	return getExtensionOfObject(ProcedureRelationId, function) ==
		   get_extension_oid("zonemap", false);
}

/* A B-tree on such an expression would keep the extension from being dropped. */
static bool
calls_our_function(Node *node, void *arg)
{
	return node != NULL &&
		   (check_functions_in_node(node, is_our_function, arg) ||
			expression_tree_walker(node, calls_our_function, arg));
}

/* The B-tree with those of the zonemap's columns that it can have.  It may be left with no key. */
static ZmDefinition
as_btree(const ZmDefinition *zonemap)
{
	ZmDefinition all = *zonemap;
	ZmDefinition btree;

	(void) zm_change_method(&all, BTREE_AM_OID);
	btree = zm_key_prefix(&all, 0);
	if (calls_our_function(all.predicate, NULL))
		return btree;
	for (int i = 0; i < all.ncolumns; i++)
	{
		if (i < all.nkeys &&
			(!OidIsValid(all.columns[i].opclass) ||
			 calls_our_function(all.columns[i].expression, NULL)))
			continue;
		btree.columns[btree.ncolumns++] = all.columns[i];
		btree.nkeys += i < all.nkeys;
	}
	return btree;
}

/* A valid index of the table that covers the B-tree, or InvalidOid. */
static Oid
find_cover(const ZmDefinition *btree)
{
	Oid found = InvalidOid;
	ListCell *cell;

	foreach(cell, RelationGetIndexList(btree->table))
	{
		Relation index = index_open(lfirst_oid(cell), AccessShareLock);
		ZmDefinition other = zm_definition_of(btree->table, index);

		if (index->rd_index->indisvalid && zm_covers(&other, btree))
			found = other.source;
		index_close(index, NoLock);
	}
	return found;
}

/* The ZmAncestors in a zonemap's record that a B-tree can still be, each with that B-tree's definition. */
static List *
former_btrees(const ZmDefinition *zonemap)
{
	List *ancestors = zm_ancestors_of(zonemap);
	ListCell *cell;

	foreach(cell, ancestors)
	{
		ZmAncestor *ancestor = lfirst(cell);
		int nkeys = ancestor->definition.nkeys;

		ancestor->definition = as_btree(&ancestor->definition);
		if (ancestor->definition.nkeys < nkeys)
			ancestors = foreach_delete_current(ancestors, cell);
	}
	return ancestors;
}

/* Builds those B-trees, and returns their ZmBuilts. */
static List *
restore_btrees(ZmScript *script, const ZmDefinition *zonemap, List *ancestors)
{
	const char *reason =
		psprintf("Restores a B-tree that %s replaced.",
				 quote_identifier(get_rel_name(zonemap->source)));
	List *builds = NIL;
	ListCell *cell;

	foreach(cell, ancestors)
	{
		const ZmAncestor *ancestor = lfirst(cell);

		builds = lappend(builds, zm_add_build(script, &ancestor->definition,
											  ancestor->name, reason));
	}
	return builds;
}

/* Replaces a zonemap that enforces nothing.  "btree" is on its key. */
static void
replace_index(ZmScript *script, const ZmDefinition *zonemap,
			  const ZmDefinition *btree)
{
	const char *name = quote_identifier(get_rel_name(zonemap->source));
	List *ancestors = former_btrees(zonemap);
	List *needs = restore_btrees(script, zonemap, ancestors);
	bool is_served = btree->nkeys == 0;
	ListCell *cell;

	foreach(cell, ancestors)
		is_served |=
			zm_covers(&((ZmAncestor *) lfirst(cell))->definition, btree);
	if (!is_served)
	{
		Oid cover = find_cover(btree);

		needs =
			lappend(needs, OidIsValid(cover)
							   ? zm_existing_index(script, cover)
							   : zm_add_build(script, btree, NULL,
											  psprintf("Replaces %s.", name)));
	}
	zm_add_drops(
		script, zonemap->table, list_make1_oid(zonemap->source), needs, "",
		psprintf(
			"If its B-trees are valid, gives up %s.%s", name,
			btree->nkeys < zonemap->nkeys
				? " They lack the key columns that have no order, or that rely on zonemap's functions."
				: ""));
}

static FormData_pg_constraint
constraint_form(Oid constraint)
{
	HeapTuple tuple = SearchSysCache1(CONSTROID, ObjectIdGetDatum(constraint));
	FormData_pg_constraint form;

	if (!HeapTupleIsValid(tuple))
		elog(ERROR, "cache lookup failed for constraint %u", constraint);
	form = *(Form_pg_constraint) GETSTRUCT(tuple);
	ReleaseSysCache(tuple);
	return form;
}

/* "ALTER TABLE table VERB CONSTRAINT name" */
static char *
alter_constraint(const FormData_pg_constraint *form, const char *verb)
{
	return psprintf("ALTER TABLE %s %s CONSTRAINT %s",
					zm_name_of(form->conrelid), verb,
					quote_identifier(NameStr(form->conname)));
}

/* Makes a dropped constraint again, with its comment. */
static void
append_addition(StringInfo sql, const FormData_pg_constraint *form,
				const char *definition)
{
	const char *comment = GetComment(form->oid, ConstraintRelationId, 0);

	appendStringInfo(sql, " %s %s;", alter_constraint(form, "ADD"), definition);
	if (comment != NULL)
		appendStringInfo(sql, " COMMENT ON CONSTRAINT %s ON %s IS %s;",
						 quote_identifier(NameStr(form->conname)),
						 zm_name_of(form->conrelid),
						 quote_literal_cstr(comment));
}

/* Each table or partition whose replica identity is one of the old indexes gets the new one instead. */
static void
append_identities(StringInfo sql, List *old_indexes, const ZmBuilt *built)
{
	ListCell *cell;

	foreach(cell, old_indexes)
	{
		if (IndexGetRelation(lfirst_oid(cell), false) == built->table &&
			get_index_isreplident(lfirst_oid(cell)))
			appendStringInfo(
				sql, "ALTER TABLE %s REPLICA IDENTITY USING INDEX %s; ",
				zm_name_of(built->table), quote_identifier(built->name));
	}
	foreach(cell, built->partitions)
		append_identities(sql, old_indexes, lfirst(cell));
}

/* Starts the step in which a new index takes over a key.  Another index may have had its name when it was to be built. */
static StringInfo
begin_takeover(const ZmBuilt *built)
{
	StringInfo sql = makeStringInfo();

	appendStringInfo(
		sql, "%s ",
		zm_check_of_index(zm_name_in_schema(built->table, built->name),
						  "indisunique", "is not unique"));
	return sql;
}

/* The new index takes the old one's name, which frameworks know.  One that is a constraint's, or replaces another key too, does not. */
static bool
may_rename(const ZmBuilt *built)
{
	return built->former_name == NULL &&
		   (!OidIsValid(built->existing) ||
			!OidIsValid(get_index_constraint(built->existing)));
}

/* It takes a comment with the name, unless that is NULL. */
static void
append_renaming(StringInfo sql, const ZmBuilt *built, Oid old,
				const char *comment)
{
	if (!may_rename(built))
		return;
	appendStringInfo(sql, " ALTER INDEX %s RENAME TO %s;",
					 zm_name_in_schema(built->table, built->name),
					 quote_identifier(get_rel_name(old)));
	if (comment != NULL)
		appendStringInfo(sql, " COMMENT ON INDEX %s IS %s;", zm_name_of(old),
						 quote_literal_cstr(comment));
}

/* Adds the step that begin_takeover() started.  Later steps know the index by the name that it leaves. */
static void
end_takeover(ZmScript *script, const ZmDefinition *btree, ZmBuilt *built,
			 StringInfo sql, const char *remarks)
{
	const char *old_name = get_rel_name(btree->source);

	zm_add_guarded_step(
		script, ZM_DROPPING, btree->table, list_make1(built), sql->data,
		psprintf("If %s is valid, it takes over the key from %s, %s",
				 quote_identifier(built->name), quote_identifier(old_name),
				 remarks));
	if (may_rename(built))
	{
		built->former_name = built->name;
		built->name = old_name;
	}
}

/*
 * Replaces a unique index.  A foreign key stays bound to the index that it was made with, so it is
 * made again.  NOT VALID spares that a scan under lock, and new writes are checked all the same.
 */
static void
replace_unique_index(ZmScript *script, const ZmDefinition *btree,
					 ZmBuilt *built)
{
	Oid old = btree->source;
	List *foreign_keys = zm_foreign_keys_to(old);
	StringInfo sql = begin_takeover(built);
	StringInfo additions = makeStringInfo();
	ListCell *cell;

	append_identities(sql, find_all_inheritors(old, AccessShareLock, NULL),
					  built);
	foreach(cell, foreign_keys)
	{
		FormData_pg_constraint form = constraint_form(lfirst_oid(cell));
		const char *definition = TextDatumGetCString(DirectFunctionCall1(
			pg_get_constraintdef, ObjectIdGetDatum(form.oid)));

		appendStringInfo(sql, "%s; ", alter_constraint(&form, "DROP"));
		append_addition(additions, &form,
						psprintf("%s%s", definition,
								 form.convalidated ? " NOT VALID" : ""));
	}
	appendStringInfo(sql, "DROP INDEX %s;", zm_name_of(old));
	append_renaming(sql, built, old, GetComment(old, RelationRelationId, 0));
	appendStringInfoString(sql, additions->data);
	end_takeover(
		script, btree, built, sql,
		"with any foreign keys and replica identity. This locks the tables for a moment.");

	foreach(cell, foreign_keys)
	{
		FormData_pg_constraint form = constraint_form(lfirst_oid(cell));

		if (form.convalidated)
			zm_add_step(
				script, ZM_DROPPING,
				psprintf("%s;", alter_constraint(&form, "VALIDATE")),
				"Marks the foreign key as valid again, while writes go on.");
	}
}

/* Would ADD CONSTRAINT ... UNIQUE USING INDEX take this index? */
static bool
can_be_constraint(const ZmDefinition *btree)
{
	for (int i = 0; i < btree->nkeys; i++)
	{
		if (!zm_is_plain_column(btree, i) || btree->columns[i].options != 0)
			return false;
	}
	return btree->predicate == NULL &&
		   btree->table->rd_rel->relkind != RELKIND_PARTITIONED_TABLE;
}

/* Replaces an exclusion constraint by a UNIQUE constraint, or failing that by a unique index. */
static void
replace_exclusion(ZmScript *script, const ZmDefinition *btree, ZmBuilt *built)
{
	FormData_pg_constraint form =
		constraint_form(get_index_constraint(btree->source));
	bool stays_named = can_be_constraint(btree) && may_rename(built);
	StringInfo sql = begin_takeover(built);

	appendStringInfo(sql, "%s;", alter_constraint(&form, "DROP"));
	append_renaming(
		sql, built, btree->source,
		stays_named ? NULL : GetComment(form.oid, ConstraintRelationId, 0));
	if (stays_named)
		append_addition(
			sql, &form,
			psprintf("UNIQUE USING INDEX %s",
					 quote_identifier(get_rel_name(btree->source))));
	end_takeover(
		script, btree, built, sql,
		psprintf(
			"and a duplicate raises 23505.%s This locks the table for a moment.",
			stays_named
				? ""
				: " ON CONFLICT must then name the columns, and not the constraint."));
}

/* An index that is built concurrently would refuse at once the duplicates that this constraint allows until commit. */
static void
replace_deferrable(ZmScript *script, const ZmDefinition *btree)
{
	FormData_pg_constraint form =
		constraint_form(get_index_constraint(btree->source));
	StringInfo sql = makeStringInfo();

	appendStringInfo(sql, "%s;", alter_constraint(&form, "DROP"));
	append_addition(sql, &form,
					psprintf("%s DEFERRABLE%s", zm_exclusion_clause(btree),
							 form.condeferred ? " INITIALLY DEFERRED" : ""));
	zm_add_guarded_step(
		script, ZM_DROPPING, btree->table, NIL, sql->data,
		psprintf(
			"Replaces %s. A deferrable key cannot be built concurrently, so this blocks reads and writes until it is done.",
			quote_identifier(NameStr(form.conname))));
}

static void
replace(ZmScript *script, Relation table, Relation index)
{
	const FormData_pg_index *form = index->rd_index;
	const char *name = quote_identifier(RelationGetRelationName(index));
	ZmDefinition zonemap = zm_definition_of(table, index);
	ZmDefinition key = zm_key_prefix(&zonemap, zonemap.nkeys);
	ZmDefinition btree = as_btree(&key);

	/* An invalid partitioned index may still have parts that work. */
	if (!form->indisvalid && index->rd_rel->relkind == RELKIND_INDEX)
		zm_add_drop_of_invalid(script, table, zonemap.source);
	else if (!zonemap.unique)
		replace_index(script, &zonemap, &btree);
	else if (btree.nkeys < zonemap.nkeys)
		zm_keep(
			script, zonemap.source,
			"a B-tree cannot enforce its key without zonemap's functions or operator classes.");
	else if (!form->indimmediate)
		replace_deferrable(script, &btree);
	else
	{
		ZmBuilt *built =
			zm_add_build(script, &btree, NULL, psprintf("Replaces %s.", name));

		if (form->indisexclusion)
			replace_exclusion(script, &btree, built);
		else
			replace_unique_index(script, &btree, built);
	}
}

void
zm_migrate_to_btrees(ZmScript *script, Relation table)
{
	List *recorded = NIL;
	List *others = NIL;
	ListCell *cell;

	foreach(cell, RelationGetIndexList(table))
	{
		Relation index = index_open(lfirst_oid(cell), AccessShareLock);
		ZmDefinition zonemap = zm_definition_of(table, index);

		/* A part goes with its parent, but may have replaced B-trees of the partition's own. */
		if (zm_has_our_method(index) && index->rd_rel->relispartition)
			(void) restore_btrees(script, &zonemap, former_btrees(&zonemap));
		if (!zm_has_our_method(index) || index->rd_rel->relispartition)
			index_close(index, NoLock);
		else if (zm_ancestors_of(&zonemap) != NIL)
			recorded = lappend(recorded, index);
		else
			others = lappend(others, index);
	}

	/* If two zonemaps call for the same B-tree, it gets the name that it once had. */
	foreach(cell, list_concat(recorded, others))
	{
		replace(script, table, lfirst(cell));
		index_close(lfirst(cell), NoLock);
	}
}
