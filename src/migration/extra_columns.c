/*
 * extra_columns.c
 *	  Chooses the columns to add to a zonemap's INCLUDE, so that it answers totals.
 *
 * First come those that costly queries are known to read, by the time of those queries.  Then come
 * those that totals are likely to want: the ones that the table is searched by, and then any to sum
 * or to group by, the smallest first.  Each is added if it fits.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "catalog/pg_statistic.h"
#include "catalog/pg_type.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "compat.h"
#include "migration/extra_columns.h"
#include "types/sum.h"

/* Longer values are text to read, rather than names to group by. */
#define MOST_NAME_BYTES 100

typedef struct Candidate
{
	AttrNumber attno;
	const char *name;
	double ms; /* of the costly queries that read it */
	bool is_searched;
	int64 bytes; /* that it adds to the index */
} Candidate;

/* Does ANALYZE say that the column's values are short, are not all the same, and have two rows each or more? */
static bool
has_repeated_names(Oid member, const char *column)
{
	HeapTuple tuple = SearchSysCache3(STATRELATTINH, ObjectIdGetDatum(member),
									  Int16GetDatum(get_attnum(member, column)),
									  BoolGetDatum(false));
	Form_pg_statistic statistics;
	bool repeats;

	if (!HeapTupleIsValid(tuple))
		return false;
	statistics = (Form_pg_statistic) GETSTRUCT(tuple);

	/* A negative count of values is a share of the rows, and zero is unknown. */
	repeats = statistics->stadistinct != 0 &&
			  (statistics->stadistinct != 1 || statistics->stanullfrac > 0) &&
			  statistics->stadistinct >= -(1 - statistics->stanullfrac) / 2 &&
			  statistics->stawidth <= MOST_NAME_BYTES;
	ReleaseSysCache(tuple);
	return repeats;
}

static bool
is_likely_wanted(Form_pg_attribute attr, List *members)
{
	Oid type = getBaseType(attr->atttypid);
	char category;
	bool preferred;
	ListCell *cell;

	get_type_category_preferred(type, &category, &preferred);
	if (zm_sum_type_of(type) != ZM_SUM_NONE ||
		category == TYPCATEGORY_DATETIME || category == TYPCATEGORY_BOOLEAN ||
		category == TYPCATEGORY_ENUM)
		return true;
	if (category != TYPCATEGORY_STRING && type != UUIDOID)
		return false;
	foreach(cell, members)
	{
		if (has_repeated_names(lfirst_oid(cell), NameStr(attr->attname)))
			return true;
	}
	return false;
}

static int
compare_candidates(const ListCell *a, const ListCell *b)
{
	const Candidate *x = lfirst(a);
	const Candidate *y = lfirst(b);

	if (x->ms != y->ms)
		return x->ms > y->ms ? -1 : 1;
	if (x->is_searched != y->is_searched)
		return x->is_searched ? -1 : 1;
	if (x->bytes != y->bytes)
		return x->bytes < y->bytes ? -1 : 1;
	return x->attno - y->attno;
}

/* Does an index that is not unique start with this column? */
static bool
is_searched(Relation table, AttrNumber attno)
{
	bool found = false;
	ListCell *cell;

	foreach(cell, RelationGetIndexList(table))
	{
		Relation index = index_open(lfirst_oid(cell), AccessShareLock);

		found |= index->rd_index->indkey.values[0] == attno &&
				 !index->rd_index->indisunique;
		index_close(index, NoLock);
	}
	return found;
}

/* Returns the candidates, best first.  Each is sized beside the zonemap's first column alone, which is quick. */
static List *
find_candidates(const ZmDefinition *zonemap, List *members,
				const ZmWorkload *workload)
{
	TupleDesc columns = RelationGetDescr(zonemap->table);
	ZmDefinition first = zm_key_prefix(zonemap, 1);
	int64 first_bytes = zm_forecast_of(&first, members).bytes;
	List *candidates = NIL;

	for (int i = 0; i < columns->natts; i++)
	{
		Form_pg_attribute attr = TupleDescAttr(columns, i);
		ZmDefinition pair = first;
		Candidate *candidate;

		/* A virtual generated column is not stored, and cannot be indexed. */
		if (attr->attisdropped || attr->attgenerated == 'v' ||
			zm_place_of_attribute(zonemap, attr->attnum) >= 0)
			continue;
		candidate = palloc(sizeof(Candidate));
		*candidate =
			(Candidate){attr->attnum, NameStr(attr->attname),
						zm_time_reading(workload, NameStr(attr->attname)),
						is_searched(zonemap->table, attr->attnum)};
		if (candidate->ms == 0 && !is_likely_wanted(attr, members))
			continue;
		zm_include(&pair, attr->attnum);
		candidate->bytes = zm_forecast_of(&pair, members).bytes - first_bytes;
		candidates = lappend(candidates, candidate);
	}
	list_sort(candidates, compare_candidates);
	return candidates;
}

static void
append_name(StringInfo names, const char *name)
{
	appendStringInfo(names, "%s%s", names->len > 0 ? ", " : "",
					 quote_identifier(name));
}

/* Adds columns as long as the zonemap stays within "room" bytes.  Returns sentences that say which, each after a space. */
char *
zm_add_extra_columns(ZmDefinition *zonemap, List *members,
					 const ZmWorkload *workload, int64 room)
{
	StringInfo known = makeStringInfo();
	StringInfo likely = makeStringInfo();
	StringInfo left_out = makeStringInfo();
	StringInfo text = makeStringInfo();
	ListCell *cell;

	foreach(cell, find_candidates(zonemap, members, workload))
	{
		const Candidate *candidate = lfirst(cell);
		ZmDefinition wider = *zonemap;

		if (zonemap->ncolumns < ZM_MOST_COLUMNS)
			zm_include(&wider, candidate->attno);
		if (wider.ncolumns == zonemap->ncolumns ||
			zm_forecast_of(&wider, members).bytes > room)
		{
			append_name(left_out, candidate->name);
			continue;
		}
		*zonemap = wider;
		append_name(candidate->ms > 0 ? known : likely, candidate->name);
	}

	if (known->len > 0)
		appendStringInfo(text, " It includes %s, which costly queries read.",
						 known->data);
	if (likely->len > 0)
		appendStringInfo(text,
						 " It includes %s, which totals are likely to want.",
						 likely->data);
	if (known->len + likely->len > 0)
		appendStringInfoString(text,
							   " Dropping any of its columns drops the index.");
	if (left_out->len > 0)
		appendStringInfo(text, " There is no room for %s.", left_out->data);
	if (known->len + likely->len > 0 && !ZM_HAVE_SUMMARIZING_AM)
		appendStringInfoString(
			text,
			" Before PostgreSQL 16, an update of an included column cannot be HOT.");
	return text->data;
}
