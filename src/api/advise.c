/*
 * advise.c
 *	  zonemap_advise(table): which index suits each column.
 *
 * Whether a zonemap prunes depends on where the values lie in the table.  So
 * each column's default class is tried on a sample (see trial.c), and then, if
 * that does not prune well, a class with a Bloom filter.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/relation.h"
#include "access/sysattr.h"
#include "catalog/pg_opclass.h"
#include "commands/defrem.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/catcache.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/ruleutils.h"
#include "utils/syscache.h"
#include "utils/typcache.h"

#include "api/access.h"
#include "api/trial.h"
#include "maintain/maintain.h"
#include "search/estimate.h"
#include "types/sum.h"

/* A lookup that reads this share of the table is far from a B-tree's speed. */
#define GOOD_SHARE 0.02

PG_FUNCTION_INFO_V1(zonemap_advise);

typedef struct Advice
{
	const char *pruning;
	Oid opclass; /* invalid if a zonemap does not suit */
	ZmTrial trial;
	const char *remark;
} Advice;

static void
check_table(Relation heap, const char *name)
{
	char kind = heap->rd_rel->relkind;

	if (kind != RELKIND_RELATION && kind != RELKIND_MATVIEW)
		ereport(ERROR,
				(errcode(ERRCODE_WRONG_OBJECT_TYPE),
				 errmsg("\"%s\" is not a table with rows of its own", name),
				 kind == RELKIND_PARTITIONED_TABLE
					 ? errhint("Name one of its partitions.")
					 : 0));
	zm_check_table_am(heap);
	zm_check_may_read(GetUserId(), heap,
					  bms_make_singleton(-FirstLowInvalidHeapAttributeNumber));
}

/* The class with a Bloom filter for the same type, if the column can have one. */
static Oid
bloom_class_for(Oid ordered, Oid am, Oid collation)
{
	CatCList *list;
	Oid found = InvalidOid;

	if (OidIsValid(collation) && !get_collation_isdeterministic(collation))
		return InvalidOid;

	list = SearchSysCacheList1(CLAAMNAMENSP, ObjectIdGetDatum(am));
	for (int i = 0; i < list->n_members && !OidIsValid(found); i++)
	{
		Form_pg_opclass form =
			(Form_pg_opclass) GETSTRUCT(&list->members[i]->tuple);

		if (form->opcintype == get_opclass_input_type(ordered) &&
			OidIsValid(get_opfamily_proc(form->opcfamily, form->opcintype,
										 form->opcintype, ZM_HASH_PROC)))
			found = form->oid;
	}
	ReleaseCatCacheList(list);
	return found;
}

static Advice
advise_on(Relation heap, Form_pg_attribute attr, Oid am)
{
	Oid ordered = zm_default_class(attr->atttypid, am);
	Oid bloom;
	ZmTrial trial;
	ZmTrial bloom_trial;

	if (!OidIsValid(ordered))
		return (Advice){"unsupported",
						InvalidOid,
						{-1},
						"The type has no zonemap operator class."};

	trial = zm_try_opclass(heap, attr->attnum, ordered);
	if (trial.share < 0)
		return (Advice){"unknown", ordered, trial,
						"There are too few values to tell."};
	if (trial.share <= GOOD_SHARE)
		return (Advice){"good", ordered, trial,
						"The values follow the table's order, so a zonemap can "
						"replace a B-tree that is not unique."};

	bloom = bloom_class_for(ordered, am, attr->attcollation);
	if (OidIsValid(bloom) &&
		(bloom_trial = zm_try_opclass(heap, attr->attnum, bloom)).share <=
			GOOD_SHARE)
		return (Advice){
			"equality only", bloom, bloom_trial,
			"Each lookup reads the whole index. A B-tree is the better "
			"choice for frequent lookups, for ranges and for sorting."};

	if (trial.share < ZM_POOR_SHARE)
		return (Advice){
			"partial", ordered, trial,
			"This suits wide ranges and aggregates. A B-tree is the "
			"better choice for finding a few rows."};
	return (Advice){
		"none", InvalidOid, trial,
		zm_sum_type_of(getBaseType(attr->atttypid)) != ZM_SUM_NONE
			? "A B-tree is the better choice for searches. To have the column "
			  "summed, add it to a zonemap on another column."
			: "A B-tree is the better choice."};
}

/* Returns the CREATE INDEX that follows the advice, or NULL if there is none. */
static char *
statement_for(Relation heap, Form_pg_attribute attr, const Advice *advice)
{
	StringInfoData sql;

	if (!OidIsValid(advice->opclass) && advice->trial.share < 0)
		return NULL;

	initStringInfo(&sql);
	appendStringInfo(&sql, "CREATE INDEX ON %s USING %s (%s",
					 quote_qualified_identifier(
						 get_namespace_name_or_temp(RelationGetNamespace(heap)),
						 RelationGetRelationName(heap)),
					 OidIsValid(advice->opclass) ? "zonemap" : "btree",
					 quote_identifier(NameStr(attr->attname)));
	if (OidIsValid(advice->opclass))
		appendStringInfo(&sql, " %s", generate_opclass_name(advice->opclass));
	appendStringInfoString(&sql, ");");
	return sql.data;
}

static void
put_advice(ReturnSetInfo *result, Relation heap, Form_pg_attribute attr, Oid am)
{
	Advice advice = advise_on(heap, attr, am);
	bool suits = OidIsValid(advice.opclass);
	char *statement = statement_for(heap, attr, &advice);
	Datum values[] = {
		CStringGetTextDatum(NameStr(attr->attname)),
		CStringGetTextDatum(advice.pruning),
		Float8GetDatum(advice.trial.share),
		suits ? CStringGetTextDatum(generate_opclass_name(advice.opclass)) : 0,
		Int64GetDatum(advice.trial.bytes),
		CStringGetTextDatum(advice.remark),
		statement != NULL ? CStringGetTextDatum(statement) : 0,
	};
	bool nulls[lengthof(values)] = {[2] = advice.trial.share < 0,
									[3] = !suits,
									[4] = advice.trial.bytes == 0,
									[6] = statement == NULL};

	tuplestore_putvalues(result->setResult, result->setDesc, values, nulls);
}

/* Returns a row of advice for each stored column of the table. */
Datum
zonemap_advise(PG_FUNCTION_ARGS)
{
	const char *name = zm_existing_relation_name(PG_GETARG_OID(0));
	Relation heap = relation_open(PG_GETARG_OID(0), AccessShareLock);
	Oid am = get_index_am_oid("zonemap", false);
	MemoryContext context = AllocSetContextCreate(
		CurrentMemoryContext, "zonemap_advise", ALLOCSET_DEFAULT_SIZES);

	check_table(heap, name);
	InitMaterializedSRF(fcinfo, 0);
	for (int i = 0; i < RelationGetDescr(heap)->natts; i++)
	{
		Form_pg_attribute attr = TupleDescAttr(RelationGetDescr(heap), i);
		MemoryContext old = MemoryContextSwitchTo(context);

		/* A virtual generated column is not stored, and cannot be indexed. */
		if (!attr->attisdropped && attr->attgenerated != 'v')
			put_advice((ReturnSetInfo *) fcinfo->resultinfo, heap, attr, am);
		MemoryContextSwitchTo(old);
		MemoryContextReset(context);
	}
	relation_close(heap, NoLock);
	return (Datum) 0;
}
