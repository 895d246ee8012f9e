/*
 * shield.c
 *	  Keeps a key check from showing other rows to a role that may not read them.
 *
 * A B-tree evaluates a key's expression only on the row that is being written.  We store no
 * whole keys, so a check evaluates it on that row's neighbors too.  If the expression has user
 * code, the writer could have that call a function of the writer's own, or could read its
 * messages.  So for a writer who may not read the whole table, those evaluations get
 *
 *	- no messages, and an error that quotes nothing;
 *	- the session's search_path, less any schema in which the writer has planted a name;
 *	- nothing that the session has compiled under another path.
 *
 * An ordinary writer thus keeps its path.  That matters: under another path, a function
 * could give the neighbors other keys than it gave them when they were written.
 *
 * The evaluations still run as the writer.  As the table's owner, any gap here would give away
 * the owner's rights, and not only a few values.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/namespace.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "plpgsql.h"
#include "storage/sinval.h"
#include "tcop/tcopprot.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/memutils.h"
#include "utils/rel.h"
#include "utils/rls.h"
#include "utils/syscache.h"

#include "compat.h"
#include "maintain/guard.h"
#include "maintain/role.h"
#include "storage/expressions.h"
#include "maintain/holdings.h"
#include "maintain/shield.h"

struct ZmShield
{
	Relation rel;

	/* The writer's holdings, and how far the catalogs had got when they were found. */
	MemoryContext context;
	ZmHoldings holdings;
	CommandId command;
	uint64 invalidations;

	/* What is being run. */
	void (*work)(void *arg);
	void *arg;
};

/* PL/pgSQL's plugin calls take no argument of ours, so check_variables() finds the shield here. */
static const ZmShield *current_shield;

static bool
may_read_all_rows(Oid table)
{
	return (pg_class_aclcheck(table, GetUserId(), ACL_SELECT) == ACLCHECK_OK &&
			check_enable_rls(table, InvalidOid, true) != RLS_ENABLED) ||
		   zm_owns_relation(table);
}

/* Returns a shield in the current memory context, or NULL if the current user needs none. */
ZmShield *
zm_shield_create(Relation rel)
{
	ZmShield *shield;

	if (may_read_all_rows(rel->rd_index->indrelid) || !zm_has_user_code(rel))
		return NULL;
	shield = palloc0(sizeof(ZmShield));
	shield->rel = rel;
	shield->context = AllocSetContextCreate(
		CurrentMemoryContext, "zonemap shield", ALLOCSET_SMALL_SIZES);
	return shield;
}

/*
 * Finds the writer's holdings again if the catalogs may have changed.  The writer can
 * create objects while its statement runs, in this session or another.
 */
static void
update_holdings(ZmShield *shield)
{
	MemoryContext old;

	if (shield->holdings.roles != NIL &&
		shield->command == GetCurrentCommandId(false) &&
		shield->invalidations == SharedInvalidMessageCounter)
		return;
	shield->command = GetCurrentCommandId(false);
	shield->invalidations = SharedInvalidMessageCounter;
	MemoryContextReset(shield->context);
	old = MemoryContextSwitchTo(shield->context);
	shield->holdings = zm_find_holdings(shield->rel->rd_rel->relowner);
	MemoryContextSwitchTo(old);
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
 * PL/pgSQL looks up the types of a function's variables at the session's first call, and nothing
 * makes it look again.  By then the writer may have made a domain called "text", whose constraint
 * sees each value.  So refuse a type of the writer's, unless its owner controls the function too.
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
		if (list_member_oid(current_shield->holdings.roles, owner) &&
			!has_privs_of_role(
				owner, GetSysCacheOid1(PROCOID, Anum_pg_proc_proowner,
									   ObjectIdGetDatum(function->fn_oid))))
			ereport(
				ERROR,
				(errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				 errmsg(
					 "function %s has a variable of type %s, which the session's user owns",
					 function->fn_signature, format_type_be(type))));
	}
}

static void
work_behind_shield(void *arg)
{
	static PLpgSQL_plugin checker = {.func_setup = check_variables};
	const ZmShield *shield = arg;
	const ZmShield *outer_shield = current_shield;
	void **plugin = find_rendezvous_variable("PLpgSQL_plugin");
	void *other_plugin = *plugin;
	CommandDest client = whereToSendOutput;
	List *path = fetch_search_path(false);
	List *safe_path = list_difference_oid(path, shield->holdings.schemas);
	int settings = NewGUCNestLevel();

	if (list_length(safe_path) < list_length(path))
		zm_set_search_path(safe_path);
	if (shield->holdings.has_code)
		zm_forget_inlined_code();

	PG_TRY();
	{
		current_shield = shield;
		*plugin = &checker;
		whereToSendOutput = DestNone;
		shield->work(shield->arg);
	}
	PG_FINALLY();
	{
		whereToSendOutput = client;
		*plugin = other_plugin;
		current_shield = outer_shield;
	}
	PG_END_TRY();
	AtEOXact_GUC(false, settings);
}

/* Calls work(arg) behind the shield, under the terms of zm_in_subtransaction(). */
void
zm_run_shielded(ZmShield *shield, void (*work)(void *arg), void *arg)
{
	const char *name = RelationGetRelationName(shield->rel);
	ErrorData *error;

	/* The temporary schema is searched whatever the search_path is, so we can only refuse. */
	update_holdings(shield);
	if (shield->holdings.namesake != NULL)
		ereport(
			ERROR,
			(errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
			 errmsg(
				 "cannot check the key of index \"%s\" while temporary object \"%s\" exists",
				 name, shield->holdings.namesake),
			 errdetail(
				 "The index's functions could take it for another of that name, and show it rows that you may not read."),
			 errhint("Give the temporary object a name of its own.")));

	shield->work = work;
	shield->arg = arg;
	error = zm_in_subtransaction("while reading the keys of other rows",
								 work_behind_shield, shield);
	if (error != NULL)
		ereport(
			ERROR,
			(errcode(error->sqlerrcode),
			 errmsg("could not compute the key of another row for index \"%s\"",
					name),
			 errdetail(
				 "The cause is in the server's log, as it may show a row that you may not read."),
			 errdetail_log("%s", error->message)));
}
