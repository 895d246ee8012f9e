/*
 * role.c
 *	  Runs an index's functions as some role, out of the session's reach.
 *
 * These are the restrictions that the server puts on maintenance from PostgreSQL 17 on.  We
 * apply them on every major.  They do not cover what the session has cached, so expressions must
 * be loaded afterwards, by storage/expressions.c.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/namespace.h"
#include "catalog/pg_authid.h"
#include "catalog/pg_database.h"
#include "catalog/pg_namespace.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/syscache.h"

#include "maintain/role.h"
#include "storage/expressions.h"

/* Looks names up in these schemas, between the built-in and the temporary one, until the settings are restored. */
void
zm_set_search_path(const List *schemas)
{
	StringInfoData path;
	ListCell *cell;

	initStringInfo(&path);
	appendStringInfoString(&path, "pg_catalog, ");
	foreach(cell, schemas)
	{
		if (!isAnyTempNamespace(lfirst_oid(cell)))
			appendStringInfo(
				&path, "%s, ",
				quote_identifier(get_namespace_name(lfirst_oid(cell))));
	}
	appendStringInfoString(&path, "pg_temp");
	(void) set_config_option("search_path", path.data, PGC_USERSET,
							 PGC_S_SESSION, GUC_ACTION_SAVE, true, 0, false);
}

/* Has this role, which may stand for others, no members that lack the owner's rights? */
static bool
is_trusted_role(Oid role, Oid owner)
{
	if (role == ROLE_PG_DATABASE_OWNER)
		role = GetSysCacheOid1(DATABASEOID, Anum_pg_database_datdba,
							   ObjectIdGetDatum(MyDatabaseId));
	return role != ACL_ID_PUBLIC && has_privs_of_role(role, owner);
}

/* Does it take the owner's rights to create anything in the schema? */
static bool
is_trusted_schema(Oid schema, Oid owner)
{
	HeapTuple tuple =
		SearchSysCacheCopy1(NAMESPACEOID, ObjectIdGetDatum(schema));
	const Acl *acl;
	Datum stored;
	bool isnull;

	if (tuple == NULL ||
		!is_trusted_role(((Form_pg_namespace) GETSTRUCT(tuple))->nspowner,
						 owner))
		return false;
	stored =
		SysCacheGetAttr(NAMESPACEOID, tuple, Anum_pg_namespace_nspacl, &isnull);
	acl = isnull ? NULL : DatumGetAclP(stored);
	for (int i = 0; acl != NULL && i < ACL_NUM(acl); i++)
	{
		const AclItem *grant = &ACL_DAT(acl)[i];

		if ((ACLITEM_GET_PRIVS(*grant) & ACL_CREATE) &&
			!is_trusted_role(grant->ai_grantee, owner))
			return false;
	}
	return true;
}

/*
 * After zm_become(), adds the schemas in which an index's user code is likely to expect its names,
 * if nobody else could plant any there.  Without them a function might not only fail.  It might
 * get text's regexp_replace() in place of citext's, and give VACUUM other values than it gave the
 * rows' writers.
 */
void
zm_widen_search_path(Relation rel)
{
	List *schemas = zm_schemas_of_user_code(rel);
	ListCell *cell;

	if (schemas == NIL)
		return;
	schemas =
		list_append_unique_oid(schemas, get_namespace_oid("public", true));
	foreach(cell, schemas)
	{
		if (!is_trusted_schema(lfirst_oid(cell), rel->rd_rel->relowner))
			schemas = foreach_delete_current(schemas, cell);
	}
	zm_set_search_path(schemas);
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
	zm_set_search_path(NIL);
	return caller;
}

/* Restores the user and the settings. */
void
zm_become_caller(const ZmCaller *caller)
{
	AtEOXact_GUC(false, caller->settings);
	SetUserIdAndSecContext(caller->user, caller->context);
}
