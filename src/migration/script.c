/*
 * script.c
 *	  Collects a migration's steps, in a form that is safe to run even after one has failed.
 *
 * psql's \gexec goes on after an error.  So whatever relies on a new index is run through the
 * procedure zonemap_migration_step(), which first checks that the index is there and is valid.
 *
 * DROP INDEX CONCURRENTLY cannot run in a procedure.  The procedure therefore renames the old
 * index, and the next step drops it by its new name.  If the check fails, nothing has that name.
 */
#include "postgres.h"

#include "catalog/pg_class.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "advice/statement.h"
#include "migration/script.h"

/* The relation's name, quoted and with its schema. */
char *
zm_name_of(Oid relation)
{
	return zm_name_in_schema(relation, get_rel_name(relation));
}

/* The relations' names, as a list for people to read. */
char *
zm_names_of(List *relations)
{
	StringInfo names = makeStringInfo();
	ListCell *cell;

	foreach(cell, relations)
		appendStringInfo(names, "%s%s", names->len > 0 ? ", " : "",
						 quote_identifier(get_rel_name(lfirst_oid(cell))));
	return names->data;
}

static ZmStep *
new_step(const char *statement, const char *reason)
{
	ZmStep *step = palloc(sizeof(ZmStep));

	*step = (ZmStep){statement, reason};
	return step;
}

void
zm_add_step(ZmScript *script, ZmPhase phase, const char *statement,
			const char *reason)
{
	script->steps[phase] =
		lappend(script->steps[phase], new_step(statement, reason));
}

/*
 * Adds statements that run in one transaction, and only if the indexes in "needs" were built.  Those
 * are ZmBuilts of the table or its partitions.  The casts keep other roles' overloads from being called.
 */
void
zm_add_guarded_step(ZmScript *script, ZmPhase phase, Relation table,
					List *needs, const char *statements, const char *reason)
{
	StringInfo names = makeStringInfo();
	ListCell *cell;

	foreach(cell, needs)
	{
		const ZmBuilt *index = lfirst(cell);

		appendStringInfo(
			names, "%s%s", names->len > 0 ? ", " : "",
			quote_literal_cstr(zm_name_in_schema(index->table, index->name)));
	}
	zm_add_step(
		script, phase,
		psprintf(
			"CALL %s.zonemap_migration_step(%s::pg_catalog.regclass, ARRAY[%s]::pg_catalog.regclass[], %s);",
			quote_identifier(get_namespace_name(script->schema)),
			quote_literal_cstr(zm_qualified_name(table)), names->data,
			strchr(statements, '$') == NULL ? psprintf("$$%s$$", statements)
											: quote_literal_cstr(statements)),
		reason);
}

/* A statement for a guarded step, which fails it unless an index's row of pg_index passes a test. */
char *
zm_check_of_index(const char *name, const char *test, const char *complaint)
{
	return psprintf(
		"DO %s;",
		quote_literal_cstr(psprintf(
			"BEGIN IF NOT (SELECT %s FROM pg_index WHERE indexrelid = %s::regclass) THEN "
			"RAISE object_not_in_prerequisite_state USING MESSAGE = %s, HINT = 'Call zonemap_migration again.'; END IF; END",
			test, quote_literal_cstr(name),
			quote_literal_cstr(psprintf("index %s %s", name, complaint)))));
}

/* Drops the indexes, if those in "needs" were built.  "first" is run in the same transaction as that check. */
void
zm_add_drops(ZmScript *script, Relation table, List *indexes, List *needs,
			 const char *first, const char *reason)
{
	StringInfo guarded = makeStringInfo();
	List *drops = NIL;
	ListCell *cell;

	appendStringInfoString(guarded, first);
	foreach(cell, indexes)
	{
		Oid index = lfirst_oid(cell);
		const char *doomed = psprintf("zonemap_replaced_%u", index);

		if (guarded->len > 0)
			appendStringInfoChar(guarded, ' ');

		/* PostgreSQL cannot drop a partitioned index concurrently. */
		if (get_rel_relkind(index) == RELKIND_PARTITIONED_INDEX)
		{
			appendStringInfo(guarded, "DROP INDEX %s;", zm_name_of(index));
			continue;
		}

		/* An earlier run may have got as far as this. */
		if (strcmp(get_rel_name(index), doomed) == 0)
			doomed = psprintf("%s_again", doomed);
		appendStringInfo(guarded, "ALTER INDEX %s RENAME TO %s;",
						 zm_name_of(index), doomed);
		drops = lappend(
			drops, new_step(psprintf("DROP INDEX CONCURRENTLY %s;",
									 zm_name_in_schema(index, doomed)),
							psprintf("Drops what was %s, while writes go on.",
									 quote_identifier(get_rel_name(index)))));
	}
	zm_add_guarded_step(script, ZM_DROPPING, table, needs, guarded->data,
						reason);
	script->steps[ZM_DROPPING] = list_concat(script->steps[ZM_DROPPING], drops);
}

/* Drops what a failed build left.  The lock on the table waits for a build that is in fact still running. */
void
zm_add_drop_of_invalid(ZmScript *script, Relation table, Oid index)
{
	const char *name = zm_qualified_name(table);

	/* LOCK refuses a materialized view.  Resetting an option that does not exist takes the same lock. */
	const char *locking =
		table->rd_rel->relkind == RELKIND_MATVIEW
			? psprintf("ALTER MATERIALIZED VIEW %s RESET (nothing);", name)
			: psprintf("LOCK TABLE %s IN SHARE UPDATE EXCLUSIVE MODE;", name);

	zm_add_drops(script, table, list_make1_oid(index), NIL,
				 psprintf("%s %s", locking,
						  zm_check_of_index(zm_name_of(index), "NOT indisvalid",
											"has been built meanwhile")),
				 psprintf("Gives up %s, which a failed build left.",
						  quote_identifier(get_rel_name(index))));
}

/* Says why an index stays.  The reason follows a colon. */
void
zm_keep(ZmScript *script, Oid index, const char *reason)
{
	zm_add_step(script, ZM_KEEPING, NULL,
				psprintf("%s stays: %s", quote_identifier(get_rel_name(index)),
						 reason));
}
