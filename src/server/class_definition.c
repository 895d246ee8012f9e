/*
 * class_definition.c
 *	  Tells whether the server is in the middle of defining an operator class.
 *
 * A hook sees CREATE OPERATOR CLASS and ALTER OPERATOR FAMILY begin, and notes the statement's
 * memory context.  An event trigger that runs meanwhile has a context of its own, and so does
 * not count as part of the definition.
 *
 * But such a statement may be the very one that loads the library, and then it has passed the
 * place of the hook.  We know it by the catalog row that it holds while it calls our handler.
 */
#include "postgres.h"

#include "access/xact.h"
#include "miscadmin.h"
#include "tcop/utility.h"
#include "utils/catcache.h"
#include "utils/syscache.h"

#include "server/class_definition.h"

static ProcessUtility_hook_type next_hook;

/* The context of the statement that defines a class, or NULL. */
static MemoryContext defining;

static void
utility_hook(PlannedStmt *statement, const char *text, bool read_only_tree,
			 ProcessUtilityContext context, ParamListInfo params,
			 QueryEnvironment *environment, DestReceiver *dest,
			 QueryCompletion *completion)
{
	bool defines = IsA(statement->utilityStmt, CreateOpClassStmt) ||
				   IsA(statement->utilityStmt, AlterOpFamilyStmt);
	MemoryContext outer = defining;

	defining = defines ? CurrentMemoryContext : NULL;
	PG_TRY();
	{
		next_hook(statement, text, read_only_tree, context, params, environment,
				  dest, completion);
	}
	PG_FINALLY();
	{
		defining = outer;
	}
	PG_END_TRY();
}

/* Has our caller looked up this access method by its name, and not yet let go of the row? */
static bool
is_held_by_name(const char *method)
{
	HeapTuple tuple = SearchSysCache1(AMNAME, CStringGetDatum(method));
	bool is_held;

	if (!HeapTupleIsValid(tuple))
		return false;
	is_held = ((const CatCTup *) ((char *) tuple - offsetof(CatCTup, tuple)))
				  ->refcount > 1;
	ReleaseSysCache(tuple);
	return is_held;
}

static void
end_definition(void *arg)
{
	defining = NULL;
}

/* Call this once, when the library is loaded. */
void
zm_watch_class_definitions(void)
{
	static MemoryContextCallback at_end = {.func = end_definition};

	next_hook = ProcessUtility_hook != NULL ? ProcessUtility_hook
											: standard_ProcessUtility;
	ProcessUtility_hook = utility_hook;

	/* CREATE INDEX holds the row too, but has begun a restricted operation by then. */
	if (IsTransactionState() && OidIsValid(MyDatabaseId) &&
		!InSecurityRestrictedOperation() &&
		(is_held_by_name("zonemap") || is_held_by_name("zonemap_unique")))
	{
		defining = CurrentMemoryContext;
		MemoryContextRegisterResetCallback(defining, &at_end);
	}
}

/* Is it that statement itself which calls us? */
bool
zm_is_defining_class(void)
{
	return defining == CurrentMemoryContext;
}
