/*
 * role.c
 *	  Runs an index's functions as some role, out of the session's reach.
 *
 * These are the restrictions that the server puts on maintenance from PostgreSQL 17 on.  We
 * apply them on every major.  They do not cover what the session has cached, so expressions must
 * be loaded afterwards, by storage/expressions.c.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/guc.h"

#include "maintain/role.h"

/* Changes a setting until zm_become_caller(). */
void
zm_set_locally(const char *setting, const char *value)
{
	(void) set_config_option(setting, value, PGC_USERSET, PGC_S_SESSION,
							 GUC_ACTION_SAVE, true, 0, false);
}

/* Runs as this user, with a safe search_path, until zm_become_caller() or a rollback. */
ZmCaller
zm_become(Oid user)
{
	ZmCaller caller;

	GetUserIdAndSecContext(&caller.user, &caller.context);
	SetUserIdAndSecContext(user,
						   caller.context | SECURITY_RESTRICTED_OPERATION);
	caller.settings = NewGUCNestLevel();
	zm_set_locally("search_path", "pg_catalog, pg_temp");
	return caller;
}

/* Restores the user and the settings. */
void
zm_become_caller(const ZmCaller *caller)
{
	AtEOXact_GUC(false, caller->settings);
	SetUserIdAndSecContext(caller->user, caller->context);
}
