/*
 * workload.c
 *	  Learns from pg_stat_statements which columns a table's queries read.
 *
 * The stored texts cannot be analyzed: their constants are gone, and their search_path is not known.
 * So a query is taken to read each column whose name is among its words.
 *
 * The view is read as the caller, so it hides the texts that the caller may not see.  Nothing of a
 * text is passed on but the names of the table's own columns.
 */
#include "postgres.h"

#include "access/sysattr.h"
#include "catalog/pg_type.h"
#include "executor/spi.h"
#include "miscadmin.h"
#include "optimizer/optimizer.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "maintain/guard.h"
#include "maintain/role.h"
#include "migration/workload.h"

/* Until the table has had so many queries, a kind that is missing may just not have run yet. */
#define ENOUGH_CALLS 1000

/* A query that reads fewer pages than this is a lookup, which stored columns would not speed up. */
#define LOOKUP_PAGES 100

typedef struct Statement
{
	Bitmapset *columns; /* of the table, that it may read */
	Bitmapset
		*own_columns; /* those that no other relation in it has a namesake of */
	bool uses_order;
	double
		scan_ms; /* in all its calls, if it is a SELECT that reads much of the table */
} Statement;

static const char *const schema_sql =
	"SELECT extnamespace::regnamespace::text FROM pg_extension WHERE extname = 'pg_stat_statements'";

/* A query that does not name the table is still wanted, as it may read it through a view. */
static const char *const queries_sql =
	"SELECT s.queryid IS NULL OR s.query IS NULL, c.columns, c.own_columns,"
	"       words && '{order, group, distinct, min, max, between}' OR s.query ~ '[<>]',"
	"       CASE WHEN names_table THEN s.calls ELSE 0 END,"
	"       CASE WHEN names_table AND NOT words && '{insert, update, delete, merge, create}'"
	"                 AND s.shared_blks_hit + s.shared_blks_read >= s.calls * %d"
	"            THEN s.total_exec_time ELSE 0 END "
	"FROM %s.pg_stat_statements s,"
	"     LATERAL (SELECT array_agg(DISTINCT coalesce(replace(m[1], '\"\"', '\"'), lower(m[2])))::name[]"
	"              FROM regexp_matches(s.query, '\"((?:[^\"]|\"\")+)\"|([[:alpha:]_][[:alnum:]_$]*)', 'g') m) w(words),"
	"     LATERAL (SELECT relname = ANY (words) FROM pg_class WHERE oid = $1) t(names_table),"
	"     LATERAL (SELECT array_agg(attnum), array_agg(attnum) FILTER (WHERE attname NOT IN ("
	"                  SELECT b.attname FROM pg_class o JOIN pg_attribute b ON b.attrelid = o.oid"
	"                  WHERE o.relname = ANY (words) AND o.oid <> $1))"
	"              FROM pg_attribute WHERE attrelid = $1 AND attnum > 0 AND attname = ANY (words)) c(columns, own_columns) "
	"WHERE s.dbid = $2 AND (s.queryid IS NULL OR s.query IS NULL OR words && '{select, where}')";

static Datum
field(uint64 row, int number, bool *isnull)
{
	return SPI_getbinval(SPI_tuptable->vals[row], SPI_tuptable->tupdesc, number,
						 isnull);
}

static Bitmapset *
columns_in(uint64 row, int number)
{
	bool isnull;
	Datum value = field(row, number, &isnull);
	Bitmapset *columns = NULL;
	ArrayType *array;

	if (isnull)
		return NULL;
	array = DatumGetArrayTypeP(value);
	for (int i = 0; i < ARR_DIMS(array)[0]; i++)
		columns = bms_add_member(columns, ((int16 *) ARR_DATA_PTR(array))[i]);
	return columns;
}

/* Takes the rows of queries_sql. */
static void
take_queries(ZmWorkload *workload)
{
	bool any_hidden = false;
	int64 calls = 0;

	for (uint64 row = 0; row < SPI_processed; row++)
	{
		bool isnull;
		Statement *query;

		if (DatumGetBool(field(row, 1, &isnull)))
		{
			any_hidden = true;
			continue;
		}
		query = palloc(sizeof(Statement));
		*query = (Statement){columns_in(row, 2), columns_in(row, 3),
							 DatumGetBool(field(row, 4, &isnull)),
							 DatumGetFloat8(field(row, 6, &isnull))};
		calls += DatumGetInt64(field(row, 5, &isnull));
		workload->queries = lappend(workload->queries, query);
	}
	workload->is_complete = !any_hidden && calls >= ENOUGH_CALLS;
}

static void
read_queries(void *arg)
{
	ZmWorkload *workload = arg;
	MemoryContext context = CurrentMemoryContext;
	Oid types[] = {OIDOID, OIDOID};
	Datum values[] = {ObjectIdGetDatum(workload->table),
					  ObjectIdGetDatum(MyDatabaseId)};

	SPI_connect();
	if (SPI_execute(schema_sql, true, 0) == SPI_OK_SELECT && SPI_processed > 0)
	{
		const char *schema =
			SPI_getvalue(SPI_tuptable->vals[0], SPI_tuptable->tupdesc, 1);
		MemoryContext old;

		if (SPI_execute_with_args(psprintf(queries_sql, LOOKUP_PAGES, schema),
								  lengthof(types), types, values, NULL, true,
								  0) != SPI_OK_SELECT)
			elog(ERROR, "could not read pg_stat_statements");
		old = MemoryContextSwitchTo(context);
		take_queries(workload);
		MemoryContextSwitchTo(old);
	}
	SPI_finish();
}

/* The result has no queries if pg_stat_statements is not installed, or cannot be read. */
ZmWorkload
zm_read_workload(Relation table)
{
	ZmWorkload workload = {RelationGetRelid(table)};
	ZmCaller caller = zm_become(GetUserId());
	ErrorData *error = zm_in_subtransaction("while reading pg_stat_statements",
											read_queries, &workload);

	zm_become_caller(&caller);
	if (error == NULL)
		return workload;
	ereport(NOTICE, (errmsg("the migration does without pg_stat_statements"),
					 errdetail_internal("%s", error->message)));
	return (ZmWorkload){RelationGetRelid(table)};
}

/* The milliseconds of the costly queries that read this column. */
double
zm_time_reading(const ZmWorkload *workload, const char *column)
{
	AttrNumber attno = get_attnum(workload->table, column);
	double ms = 0;
	ListCell *cell;

	foreach(cell, workload->queries)
	{
		const Statement *query = lfirst(cell);

		if (bms_is_member(attno, query->columns))
			ms += query->scan_ms;
	}
	return ms;
}

/* The columns of the workload's table that an expression on the B-tree's reads.  A partition may number them otherwise. */
static Bitmapset *
columns_of(const ZmWorkload *workload, const ZmDefinition *btree,
		   AttrNumber attno, Node *expression)
{
	Bitmapset *attnos = NULL;
	Bitmapset *columns = NULL;

	if (attno != InvalidAttrNumber)
		attnos = bms_make_singleton(attno - FirstLowInvalidHeapAttributeNumber);
	pull_varattnos(expression, 1, &attnos);

	/* A reference to the whole row has the number 0, and no name. */
	for (int i = -FirstLowInvalidHeapAttributeNumber;
		 (i = bms_next_member(attnos, i)) >= 0;)
		columns = bms_add_member(
			columns,
			get_attnum(
				workload->table,
				get_attname(
					RelationGetRelid(btree->table),
					(AttrNumber) (i + FirstLowInvalidHeapAttributeNumber),
					false)));
	return columns;
}

/* Might a query on the table be made much slower by this loss?  When in doubt, it might. */
bool
zm_may_have_victims(const ZmWorkload *workload, const ZmDefinition *btree,
					const ZmLoss *loss)
{
	Bitmapset *stored;
	Bitmapset *tested = NULL;
	ListCell *cell;

	if (loss->victims == ZM_NO_QUERIES)
		return false;
	if (!workload->is_complete)
		return true;

	stored = columns_of(workload, btree, InvalidAttrNumber, btree->predicate);
	for (int i = 0; i < btree->ncolumns; i++)
	{
		Bitmapset *columns =
			columns_of(workload, btree, btree->columns[i].attno,
					   btree->columns[i].expression);

		stored = bms_add_members(stored, columns);
		if (i == 0 || i == loss->column)
			tested = bms_add_members(tested, columns);
	}

	foreach(cell, workload->queries)
	{
		const Statement *query = lfirst(cell);

		if (!bms_is_subset(tested, query->columns))
			continue;
		if (loss->victims == ZM_BY_COLUMN ||
			(loss->victims == ZM_BY_ORDER && query->uses_order) ||
			(loss->victims == ZM_INDEX_ONLY &&
			 bms_is_subset(query->own_columns, stored)))
			return true;
	}
	return false;
}
