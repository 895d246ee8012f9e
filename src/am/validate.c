/*
 * validate.c
 *	  Checks an operator class, for amvalidate().
 *
 * Anyone may define a class, and CREATE OPERATOR CLASS checks little.  A class
 * needs a comparison function and an equality operator, unless it brings a kind
 * of its own.  Each problem is reported at level INFO, so one call lists them
 * all.
 */
#include "postgres.h"

#include "access/amvalidate.h"
#include "access/htup_details.h"
#include "catalog/pg_amop.h"
#include "catalog/pg_amproc.h"
#include "catalog/pg_opclass.h"
#include "catalog/pg_type.h"
#include "utils/catcache.h"
#include "utils/lsyscache.h"
#include "utils/regproc.h"
#include "utils/syscache.h"

#include "am/am.h"
#include "entry/test.h"

static bool
complain(Form_pg_opclass opclass, const char *problem)
{
	ereport(INFO, (errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
				   errmsg("operator class \"%s\" of access method zonemap %s",
						  NameStr(opclass->opcname), problem)));
	return false;
}

/* A class that brings a kind of its own need compare nothing. */
static bool
brings_kind(Form_pg_opclass opclass)
{
	return OidIsValid(get_opfamily_proc(opclass->opcfamily, opclass->opcintype,
										opclass->opcintype, ZM_KIND_PROC));
}

static bool
function_is_valid(Form_pg_amproc proc)
{
	if (proc->amprocnum == ZM_OPTIONS_PROC)
		return check_amoptsproc_signature(proc->amproc);
	if (proc->amprocnum == ZM_KIND_PROC)
		return check_amproc_signature(proc->amproc, INTERNALOID, true, 1, 1,
									  INTERNALOID);
	if (proc->amprocnum == ZM_HASH_PROC)
		return get_func_rettype(proc->amproc) == INT8OID &&
			   get_func_nargs(proc->amproc) == 2;
	return proc->amprocnum == ZM_COMPARE_PROC &&
		   check_amproc_signature(proc->amproc, INT4OID, false, 2, 2,
								  proc->amproclefttype, proc->amprocrighttype);
}

static bool
check_functions(Form_pg_opclass opclass)
{
	CatCList *list =
		SearchSysCacheList1(AMPROCNUM, ObjectIdGetDatum(opclass->opcfamily));
	bool has_comparison = false;
	bool valid = true;

	for (int i = 0; i < list->n_members; i++)
	{
		Form_pg_amproc proc =
			(Form_pg_amproc) GETSTRUCT(&list->members[i]->tuple);

		if (!function_is_valid(proc))
			valid = complain(opclass,
							 psprintf("has function %s with a wrong signature "
									  "for support number %d",
									  format_procedure(proc->amproc),
									  proc->amprocnum));
		has_comparison |= proc->amprocnum == ZM_COMPARE_PROC &&
						  proc->amproclefttype == opclass->opcintype &&
						  proc->amprocrighttype == opclass->opcintype;
	}
	ReleaseCatCacheList(list);

	if (!has_comparison && !brings_kind(opclass))
		valid = complain(opclass, "is missing its comparison function");
	return valid;
}

static bool
check_operators(Form_pg_opclass opclass)
{
	CatCList *list =
		SearchSysCacheList1(AMOPSTRATEGY, ObjectIdGetDatum(opclass->opcfamily));
	bool has_equality = false;
	bool valid = true;

	for (int i = 0; i < list->n_members; i++)
	{
		Form_pg_amop op = (Form_pg_amop) GETSTRUCT(&list->members[i]->tuple);

		if (op->amoppurpose != AMOP_SEARCH ||
			op->amopstrategy == ZM_NOT_EQUAL_STRATEGY ||
			!check_amop_signature(op->amopopr, BOOLOID, op->amoplefttype,
								  op->amoprighttype))
			valid = complain(opclass,
							 psprintf("has operator %s, which is no comparison",
									  format_operator(op->amopopr)));
		has_equality |= op->amopstrategy == BTEqualStrategyNumber &&
						op->amoplefttype == opclass->opcintype &&
						op->amoprighttype == opclass->opcintype;
	}
	ReleaseCatCacheList(list);

	if (!has_equality && !brings_kind(opclass))
		valid = complain(opclass, "is missing its equality operator");
	return valid;
}

/* Reports every problem of the class, and returns whether it has none. */
bool
zm_validate(Oid opclass)
{
	HeapTuple tuple = SearchSysCache1(CLAOID, ObjectIdGetDatum(opclass));
	bool valid;

	if (!HeapTupleIsValid(tuple))
		elog(ERROR, "cache lookup failed for operator class %u", opclass);
	valid = check_functions((Form_pg_opclass) GETSTRUCT(tuple));
	valid &= check_operators((Form_pg_opclass) GETSTRUCT(tuple));
	ReleaseSysCache(tuple);
	return valid;
}
