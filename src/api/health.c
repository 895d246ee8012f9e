/*
 * health.c
 *	  zonemap_check_health(index), which gives the view zonemap_health its rows.
 *
 * A monitor polls the view, so no one index may hold it up or make it fail.  We wait for no
 * relation's lock, keep none, and turn an error into that index's problem.
 */
#include "postgres.h"

#include "access/relation.h"
#include "access/xlog.h"
#include "catalog/index.h"
#include "catalog/pg_authid.h"
#include "catalog/pg_type.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "storage/lock.h"
#include "utils/acl.h"
#include "utils/array.h"
#include "utils/builtins.h"

#include "advice/health.h"
#include "am/am.h"
#include "api/access.h"
#include "compat.h"
#include "heap/extensions.h"
#include "maintain/guard.h"

PG_FUNCTION_INFO_V1(zonemap_check_health);

typedef enum Output
{
	OUT_FORMAT,
	OUT_ZONE_BYTES,
	OUT_LOCATOR_BYTES,
	OUT_ROLLUP_BYTES,
	OUT_PAGES_PER_LOOKUP,
	OUT_SUMMARIZED_SHARE,
	OUT_ROLLUP_SHARE,
	OUT_STALE_COLLATIONS,
	OUT_PROBLEM,
	OUT_REMEDY,
	OUT_STRIPE_BYTES,
	OUT_STRIPE_SHARE,
	NOUTPUTS,
} Output;

typedef struct Examination
{
	Relation heap;
	Relation rel;
	Datum values[NOUTPUTS];
	bool nulls[NOUTPUTS];
} Examination;

static void
put(Examination *examination, Output output, Datum value)
{
	examination->values[output] = value;
	examination->nulls[output] = false;
}

static void
put_if_known(Examination *examination, Output output, double value)
{
	if (value >= 0)
		put(examination, output, Float8GetDatum(value));
}

static void
put_problem(Examination *examination, ZmProblem problem)
{
	if (problem.sentence != NULL)
		put(examination, OUT_PROBLEM, CStringGetTextDatum(problem.sentence));
	if (problem.remedy != NULL)
		put(examination, OUT_REMEDY, CStringGetTextDatum(problem.remedy));
}

static Datum
array_of_strings(const List *strings)
{
	ArrayBuildState *array =
		initArrayResult(TEXTOID, CurrentMemoryContext, false);

	for (int i = 0; i < list_length(strings); i++)
		accumArrayResult(array, CStringGetTextDatum(list_nth(strings, i)),
						 false, TEXTOID, CurrentMemoryContext);
	return makeArrayResult(array, CurrentMemoryContext);
}

static void
measure(void *arg)
{
	Examination *examination = arg;
	ZmCaller caller = zm_become_examiner(examination->heap);
	ZmIndex *index = zm_index_open(examination->rel);
	ZmCheckup checkup = zm_check_up(index, examination->heap);

	put(examination, OUT_FORMAT, Int32GetDatum(index->format));
	put(examination, OUT_ZONE_BYTES,
		Int64GetDatum((int64) checkup.zone_pages * BLCKSZ));
	put(examination, OUT_LOCATOR_BYTES,
		Int64GetDatum((int64) checkup.locator_pages * BLCKSZ));
	put(examination, OUT_ROLLUP_BYTES,
		Int64GetDatum((int64) checkup.rollup_pages * BLCKSZ));
	put(examination, OUT_STRIPE_BYTES,
		Int64GetDatum((int64) checkup.stripe_pages * BLCKSZ));
	put_if_known(examination, OUT_STRIPE_SHARE, checkup.stripe_share);
	put_if_known(examination, OUT_PAGES_PER_LOOKUP, checkup.pages_per_lookup);
	put_if_known(examination, OUT_SUMMARIZED_SHARE, checkup.summarized_share);
	put_if_known(examination, OUT_ROLLUP_SHARE, checkup.rollup_share);
	put(examination, OUT_STALE_COLLATIONS,
		array_of_strings(checkup.stale_collations));
	put_problem(examination,
				zm_find_problem(index, examination->heap, &checkup));
	zm_become_caller(&caller);
}

/* A concurrent build holds a lock that conflicts with another like it. */
static bool
may_be_in_build(Relation heap)
{
	LOCKTAG tag;
	int count;

	SET_LOCKTAG_RELATION(tag, MyDatabaseId, RelationGetRelid(heap));
	if (RecoveryInProgress())
		return true;
	(void) GetLockConflicts(&tag, ShareUpdateExclusiveLock, &count);
	return count > 0;
}

/* The message of an error is left out, as it may show table data. */
static ZmProblem
problem_of_error(Relation rel, const ErrorData *error)
{
	if (error->sqlerrcode == ERRCODE_INDEX_CORRUPTED ||
		error->sqlerrcode == ERRCODE_DATA_CORRUPTED)
		return zm_problem_to_rebuild(
			rel, "It is damaged; zonemap_verify says where.");
	return zm_problem_to_call(rel, "zonemap_verify",
							  psprintf("Examining it failed with SQLSTATE %s.",
									   unpack_sql_state(error->sqlerrcode)));
}

static void
examine(Examination *examination)
{
	Relation heap = examination->heap;
	ErrorData *error;

	if (RELATION_IS_OTHER_TEMP(heap) ||
		(!RelationIsPermanent(heap) && RecoveryInProgress()) ||
		zm_is_distributed(RelationGetRelid(heap)))
		return;
	if (!examination->rel->rd_index->indisvalid)
	{
		if (!may_be_in_build(heap))
			put_problem(examination, zm_problem_of_invalid(examination->rel));
		return;
	}
	error = zm_in_subtransaction("while checking the health of a zonemap index",
								 measure, examination);
	if (error != NULL)
		put_problem(examination, problem_of_error(examination->rel, error));
}

/* Returns NULL if it is locked, or gone. */
static Relation
open_unless_locked(Oid oid)
{
	Relation rel;

	if (!ConditionalLockRelationOid(oid, AccessShareLock))
		return NULL;
	rel = try_relation_open(oid, NoLock);
	if (rel == NULL)
		UnlockRelationOid(oid, AccessShareLock);
	return rel;
}

/* Members of pg_monitor see every index, and others those of the tables that they may read or maintain. */
static bool
may_see(Oid table)
{
	bool is_missing = false;

	return has_privs_of_role(GetUserId(), ROLE_PG_STAT_SCAN_TABLES) ||
		   pg_class_aclcheck_ext(table, GetUserId(),
								 ACL_SELECT | ZM_MAINTAIN_RIGHT,
								 &is_missing) == ACLCHECK_OK;
}

/* Returns one row, which is all NULLs if the index cannot be examined now; or none if the caller may not see it. */
Datum
zonemap_check_health(PG_FUNCTION_ARGS)
{
	ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;
	Oid table = IndexGetRelation(PG_GETARG_OID(0), true);
	Examination examination = {0};

	InitMaterializedSRF(fcinfo, 0);
	if (!OidIsValid(table) || !may_see(table))
		return (Datum) 0;

	memset(examination.nulls, true, sizeof(examination.nulls));
	examination.heap = open_unless_locked(table);
	if (examination.heap != NULL)
	{
		examination.rel = open_unless_locked(PG_GETARG_OID(0));
		if (examination.rel != NULL)
		{
			if (zm_is_zonemap(examination.rel))
				examine(&examination);
			relation_close(examination.rel, AccessShareLock);
		}
		relation_close(examination.heap, AccessShareLock);
	}
	tuplestore_putvalues(result->setResult, result->setDesc, examination.values,
						 examination.nulls);
	return (Datum) 0;
}
