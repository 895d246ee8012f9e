/*
 * shield.c
 *	  Keeps a key check from showing other rows to a role that may not read them.
 *
 * A B-tree evaluates a key's expression only on the row that is being written.  We store no
 * whole keys, so a check evaluates it on that row's neighbors too.  If the expression has user
 * code, the writer could have that call a function of the writer's own, or could read its
 * messages.  So for a writer who may not read the whole table, those evaluations get
 *
 *	- a search_path with no schema that the writer can create anything in;
 *	- their own copy of the expression, loaded under that path;
 *	- no messages, and an error that quotes nothing;
 *	- no PL/pgSQL function that the session has compiled against a type of the writer's.
 *
 * They still run as the writer.  As the table's owner, any gap here would give away the owner's
 * rights, and not only a few values.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "catalog/pg_namespace.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "plpgsql.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/rls.h"
#include "utils/syscache.h"

#include "compat.h"
#include "maintain/guard.h"
#include "maintain/role.h"
#include "storage/expressions.h"
#include "unique/shield.h"

static bool
may_read_all_rows(Oid table)
{
	return (pg_class_aclcheck(table, GetUserId(), ACL_SELECT) == ACLCHECK_OK &&
			check_enable_rls(table, InvalidOid, true) != RLS_ENABLED) ||
		   zm_owns_relation(table);
}

/*
 * The search_path for the current user's checks, or NULL if they need no shield.  It has the
 * schemas in which a function is likely to expect its names, so that it goes on working.
 */
char *
zm_shield_path(Relation rel, Relation heap)
{
	List *schemas = may_read_all_rows(RelationGetRelid(heap))
						? NIL
						: zm_user_code_schemas(rel);
	StringInfoData path;
	ListCell *cell;

	if (schemas == NIL)
		return NULL;
	initStringInfo(&path);
	appendStringInfoString(&path, "pg_catalog, ");
	foreach(cell,
			list_append_unique_oid(schemas, get_namespace_oid("public", true)))
	{
		Oid schema = lfirst_oid(cell);

		if (OidIsValid(schema) && !zm_may_create_in(schema))
			appendStringInfo(&path, "%s, ",
							 quote_identifier(get_namespace_name(schema)));
	}
	appendStringInfoString(&path, "pg_temp");
	return path.data;
}

static Oid
type_of_variable(const PLpgSQL_datum *variable)
{
	if (variable->dtype == PLPGSQL_DTYPE_VAR)
		return ((const PLpgSQL_var *) variable)->datatype->typoid;
	if (variable->dtype == PLPGSQL_DTYPE_REC)
		return ((const PLpgSQL_rec *) variable)->rectypeid;
	return InvalidOid;
}

/*
 * PL/pgSQL looks up the types of a function's variables at the session's first call, and keeps
 * them.  By then the writer may have made a domain called "text", whose constraint sees each
 * value.  So refuse a type that the writer controls, unless its owner controls the function too.
 */
static void
check_variables(PLpgSQL_execstate *state, PLpgSQL_function *function)
{
	for (int i = 0; i < function->ndatums; i++)
	{
		Oid type = type_of_variable(function->datums[i]);
		Oid owner;

		if (type < FirstNormalObjectId)
			continue;
		owner = GetSysCacheOid1(TYPEOID, Anum_pg_type_typowner,
								ObjectIdGetDatum(type));
		if (is_member_of_role(GetSessionUserId(), owner) &&
			!has_privs_of_role(
				owner, GetSysCacheOid1(PROCOID, Anum_pg_proc_proowner,
									   ObjectIdGetDatum(function->fn_oid))))
			ereport(
				ERROR,
				(errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				 errmsg(
					 "function %s has a variable of type %s, which the session's user controls",
					 function->fn_signature, format_type_be(type))));
	}
}

typedef struct Shielded
{
	const char *path;
	void (*work)(void *arg);
	void *arg;
} Shielded;

static void
work_behind_shield(void *arg)
{
	static PLpgSQL_plugin checker = {.func_setup = check_variables};
	const Shielded *shielded = arg;
	void **plugin = find_rendezvous_variable("PLpgSQL_plugin");
	void *other_plugin = *plugin;
	ZmCaller caller = zm_become(GetUserId());

	zm_set_locally("search_path", shielded->path);
	zm_set_locally("client_min_messages", "error");
	*plugin = &checker;
	PG_TRY();
	{
		shielded->work(shielded->arg);
	}
	PG_FINALLY();
	{
		*plugin = other_plugin;
	}
	PG_END_TRY();
	zm_become_caller(&caller);
}

/* Calls work(arg) behind the shield, under the terms of zm_in_subtransaction(). */
void
zm_run_shielded(Relation rel, const char *path, void (*work)(void *arg),
				void *arg)
{
	Shielded shielded = {path, work, arg};
	ErrorData *error = zm_in_subtransaction(
		"while reading the keys of other rows", work_behind_shield, &shielded);

	if (error != NULL)
		ereport(
			ERROR,
			(errcode(error->sqlerrcode),
			 errmsg("could not compute the key of another row for index \"%s\"",
					RelationGetRelationName(rel)),
			 errdetail(
				 "The cause is in the server's log, as it may show a row that you may not read."),
			 errdetail_log("%s", error->message),
			 errhint(
				 "Give the functions that the index uses a SET search_path clause.")));
}
