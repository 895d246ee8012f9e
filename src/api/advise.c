/*
 * advise.c
 *	  zonemap_advise(table) and zonemap_advise_indexes(table).
 */
#include "postgres.h"

#include "access/relation.h"
#include "commands/defrem.h"
#include "funcapi.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/ruleutils.h"

#include "advice/column_advice.h"
#include "advice/replacement.h"
#include "api/access.h"

PG_FUNCTION_INFO_V1(zonemap_advise);
PG_FUNCTION_INFO_V1(zonemap_advise_indexes);

/* The restricted search_path also has every name that we print come with its schema. */
static List *
find_replacements(Relation table, List *members)
{
	ZmCaller caller = zm_become_examiner(table);
	List *replacements = zm_replacements(table, members, true);

	zm_become_caller(&caller);
	return replacements;
}

/* The advice on a column, and then that on each index that starts with it. */
static char *
full_remark(const ZmColumnAdvice *advice, AttrNumber attno, List *replacements)
{
	StringInfo remark = makeStringInfo();
	ListCell *cell;

	appendStringInfoString(remark, advice->remark);
	foreach(cell, replacements)
	{
		const ZmReplacement *replacement = lfirst(cell);

		if (replacement->existing.columns[0].attno != attno)
			continue;
		appendStringInfo(
			remark, "\nIndex %s: %s",
			quote_identifier(get_rel_name(replacement->existing.source)),
			replacement->advice);
		if (replacement->statement != NULL)
			appendStringInfo(remark,
							 " The new one would take about " INT64_FORMAT
							 " kB and read %.0f pages a lookup: %s",
							 replacement->forecast.bytes / 1024,
							 Max(replacement->forecast.pages, 1),
							 replacement->statement);
	}
	return remark->data;
}

static void
put_advice(ReturnSetInfo *result, Form_pg_attribute attr, ZmColumnAdvice advice,
		   List *replacements)
{
	bool suits = OidIsValid(advice.opclass);
	Datum values[] = {
		CStringGetTextDatum(NameStr(attr->attname)),
		CStringGetTextDatum(advice.pruning),
		Float8GetDatum(advice.forecast.share),
		suits ? CStringGetTextDatum(generate_opclass_name(advice.opclass)) : 0,
		Int64GetDatum(advice.forecast.bytes),
		CStringGetTextDatum(full_remark(&advice, attr->attnum, replacements)),
		advice.statement != NULL ? CStringGetTextDatum(advice.statement) : 0,
	};
	bool nulls[lengthof(values)] = {[2] = advice.forecast.share < 0,
									[3] = !suits,
									[4] = advice.forecast.bytes == 0,
									[6] = advice.statement == NULL};

	tuplestore_putvalues(result->setResult, result->setDesc, values, nulls);
}

/* Returns a row of advice for each stored column of the table. */
Datum
zonemap_advise(PG_FUNCTION_ARGS)
{
	List *members;
	Relation table = zm_access_table(PG_GETARG_OID(0), true, &members);

	/* The library also serves release 1.0.0's SQL, which lacks the method that replaces a key. */
	List *replacements = OidIsValid(get_index_am_oid("zonemap_unique", true))
							 ? find_replacements(table, members)
							 : NIL;

	InitMaterializedSRF(fcinfo, 0);
	for (int i = 0; i < RelationGetDescr(table)->natts; i++)
	{
		Form_pg_attribute attr = TupleDescAttr(RelationGetDescr(table), i);

		/* A virtual generated column is not stored, and cannot be indexed. */
		if (!attr->attisdropped && attr->attgenerated != 'v')
			put_advice((ReturnSetInfo *) fcinfo->resultinfo, attr,
					   zm_advise_on_column(table, members, attr), replacements);
	}
	relation_close(table, NoLock);
	return (Datum) 0;
}

/* Returns a row for each B-tree and BRIN of the table. */
Datum
zonemap_advise_indexes(PG_FUNCTION_ARGS)
{
	ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;
	List *members;
	Relation table = zm_access_table(PG_GETARG_OID(0), true, &members);
	ListCell *cell;

	InitMaterializedSRF(fcinfo, 0);
	foreach(cell, find_replacements(table, members))
	{
		const ZmReplacement *replacement = lfirst(cell);
		Datum values[] = {
			ObjectIdGetDatum(replacement->existing.source),
			Int64GetDatum(replacement->bytes),
			Int64GetDatum(replacement->forecast.bytes),
			Float8GetDatum(replacement->forecast.pages),
			CStringGetTextDatum(replacement->advice),
			replacement->statement != NULL
				? CStringGetTextDatum(replacement->statement)
				: 0,
		};
		bool nulls[lengthof(values)] = {[2] = replacement->forecast.bytes == 0,
										[3] = replacement->forecast.pages < 0,
										[5] = replacement->statement == NULL};

		tuplestore_putvalues(result->setResult, result->setDesc, values, nulls);
	}
	relation_close(table, NoLock);
	return (Datum) 0;
}
