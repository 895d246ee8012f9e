/*
 * holdings.c
 *	  The objects of the session's user that could capture a name in someone else's function.
 *
 * A function that says lower(x) or x::text gets whatever the search_path finds first.  Only a
 * function, an operator, a type or a relation can make such a name run code, and a user can only
 * plant what it owns.  Most roles that write rows own nothing but temporary tables.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/dependency.h"
#include "catalog/namespace.h"
#include "catalog/pg_auth_members.h"
#include "catalog/pg_authid.h"
#include "catalog/pg_class.h"
#include "catalog/pg_operator.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_shdepend.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/catcache.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "maintain/holdings.h"

/*
 * The roles whose objects the writer may control: the session's user, and all that it is a
 * member of.  A user who can act as the table's owner could read the rows anyway, so then
 * start from the role that it has set.
 */
static List *
reachable_roles(Oid owner)
{
	List *roles = list_make1_oid(is_member_of_role(GetSessionUserId(), owner)
									 ? GetOuterUserId()
									 : GetSessionUserId());

	for (int i = 0; i < list_length(roles); i++)
	{
		CatCList *grants = SearchSysCacheList1(
			AUTHMEMMEMROLE, ObjectIdGetDatum(list_nth_oid(roles, i)));

		for (int g = 0; g < grants->n_members; g++)
			roles = list_append_unique_oid(
				roles,
				((Form_pg_auth_members) GETSTRUCT(&grants->members[g]->tuple))
					->roleid);
		ReleaseCatCacheList(grants);
	}
	return roles;
}

/* InvalidOid if the object is gone, or is of no kind that matters. */
static Oid
schema_of(Oid catalog, Oid object)
{
	Datum key = ObjectIdGetDatum(object);

	switch (catalog)
	{
		case ProcedureRelationId:
			return GetSysCacheOid1(PROCOID, Anum_pg_proc_pronamespace, key);
		case OperatorRelationId:
			return GetSysCacheOid1(OPEROID, Anum_pg_operator_oprnamespace, key);
		case TypeRelationId:
			return GetSysCacheOid1(TYPEOID, Anum_pg_type_typnamespace, key);
		case RelationRelationId:
			return get_rel_namespace(object);
		default:
			return InvalidOid;
	}
}

/* The type's name if another schema, not a temporary one, has a type of that name.  Otherwise NULL. */
static const char *
name_if_shared(Oid type)
{
	HeapTuple tuple = SearchSysCacheCopy1(TYPEOID, ObjectIdGetDatum(type));
	bool is_shared = false;
	CatCList *namesakes;
	Name name;

	if (tuple == NULL)
		return NULL;
	name = &((Form_pg_type) GETSTRUCT(tuple))->typname;
	namesakes = SearchSysCacheList1(TYPENAMENSP, NameGetDatum(name));
	for (int i = 0; i < namesakes->n_members; i++)
	{
		Form_pg_type other =
			(Form_pg_type) GETSTRUCT(&namesakes->members[i]->tuple);

		is_shared |=
			other->oid != type && !isAnyTempNamespace(other->typnamespace);
	}
	ReleaseCatCacheList(namesakes);
	return is_shared ? NameStr(*name) : NULL;
}

/*
 * Notes an object if it could capture a name.  A type or a relation can do so only if
 * another has the same name.  A relation is looked up by its row type, which has its name.
 */
static void
note_object(ZmHoldings *holdings, Oid catalog, Oid object)
{
	Oid schema = schema_of(catalog, object);
	const char *name = NULL;

	if (!OidIsValid(schema))
		return;
	holdings->has_code |= catalog != RelationRelationId;
	if (catalog == TypeRelationId || catalog == RelationRelationId)
	{
		name = name_if_shared(
			catalog == TypeRelationId ? object : get_rel_type_id(object));
		if (name == NULL)
			return;
	}

	/* Functions and operators are never looked for in the temporary schema. */
	if (!isAnyTempNamespace(schema))
		holdings->schemas = list_append_unique_oid(holdings->schemas, schema);
	else if (isTempNamespace(schema) && name != NULL)
		holdings->namesake = name;
}

/* Looks through what the user owns now.  "owner" is the table's.  The result is in the current memory context. */
ZmHoldings
zm_find_holdings(Oid owner)
{
	ZmHoldings holdings = {reachable_roles(owner)};
	Relation catalog = table_open(SharedDependRelationId, AccessShareLock);
	ListCell *cell;

	foreach(cell, holdings.roles)
	{
		ScanKeyData keys[2];
		SysScanDesc scan;
		HeapTuple tuple;

		ScanKeyInit(&keys[0], Anum_pg_shdepend_refclassid,
					BTEqualStrategyNumber, F_OIDEQ,
					ObjectIdGetDatum(AuthIdRelationId));
		ScanKeyInit(&keys[1], Anum_pg_shdepend_refobjid, BTEqualStrategyNumber,
					F_OIDEQ, ObjectIdGetDatum(lfirst_oid(cell)));
		scan = systable_beginscan(catalog, SharedDependReferenceIndexId, true,
								  NULL, lengthof(keys), keys);
		while (HeapTupleIsValid(tuple = systable_getnext(scan)))
		{
			Form_pg_shdepend link = (Form_pg_shdepend) GETSTRUCT(tuple);

			if (link->dbid == MyDatabaseId &&
				link->deptype == SHARED_DEPENDENCY_OWNER)
				note_object(&holdings, link->classid, link->objid);
		}
		systable_endscan(scan);
	}
	table_close(catalog, AccessShareLock);
	return holdings;
}
