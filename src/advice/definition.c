/*
 * definition.c
 *	  Reads an index's definition, carries it over to another method, and compares two.
 *
 * Nothing here evaluates or folds an expression, so it takes no right to run an index's functions.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_am.h"
#include "catalog/pg_opclass.h"
#include "commands/defrem.h"
#include "nodes/nodeFuncs.h"
#include "utils/catcache.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "advice/definition.h"
#include "storage/expressions.h"
#include "types/column.h"

static Form_pg_attribute
attribute_of(const ZmDefinition *definition, AttrNumber attno)
{
	return TupleDescAttr(RelationGetDescr(definition->table), attno - 1);
}

/* A column of the table, with nothing said of how to index it. */
static ZmIndexColumn
plain_column(const ZmDefinition *definition, AttrNumber attno)
{
	Form_pg_attribute attr = attribute_of(definition, attno);

	return (ZmIndexColumn){
		.attno = attno,
		.type = attr->atttypid,
		.opclass = zm_default_class(attr->atttypid, definition->method),
		.collation = attr->attcollation};
}

ZmDefinition
zm_definition_of(Relation table, Relation index)
{
	const FormData_pg_index *form = index->rd_index;
	List *expressions = zm_stored_expressions(index);
	int nexpressions = 0;
	ZmDefinition definition = {.table = table,
							   .source = RelationGetRelid(index),
							   .method = index->rd_rel->relam,
							   .nkeys = form->indnkeyatts,
							   .ncolumns = form->indnatts,
							   .predicate = zm_stored_predicate(index),
							   .unique =
								   form->indisunique || form->indisexclusion,
							   .nulls_not_distinct = form->indnullsnotdistinct,
							   .tablespace = index->rd_rel->reltablespace};

	for (int i = 0; i < definition.ncolumns; i++)
	{
		ZmIndexColumn *column = &definition.columns[i];

		if (form->indkey.values[i] != InvalidAttrNumber)
			*column = plain_column(&definition, form->indkey.values[i]);
		else
		{
			column->expression = list_nth(expressions, nexpressions++);
			column->type = exprType(column->expression);
		}
		if (i >= definition.nkeys)
			continue;
		column->opclass = get_index_column_opclass(definition.source, i + 1);
		column->collation = index->rd_indcollation[i];
		column->options = index->rd_indoption[i];
	}
	return definition;
}

/* The method's class with the name and the type of another method's, or InvalidOid. */
static Oid
namesake_of(Oid opclass, Oid am)
{
	HeapTuple tuple = SearchSysCacheCopy1(CLAOID, ObjectIdGetDatum(opclass));
	Form_pg_opclass given = (Form_pg_opclass) GETSTRUCT(tuple);
	CatCList *list = SearchSysCacheList2(CLAAMNAMENSP, ObjectIdGetDatum(am),
										 NameGetDatum(&given->opcname));
	Oid found = InvalidOid;

	for (int i = 0; i < list->n_members; i++)
	{
		Form_pg_opclass form =
			(Form_pg_opclass) GETSTRUCT(&list->members[i]->tuple);

		if (form->opcintype == given->opcintype)
			found = form->oid;
	}
	ReleaseCatCacheList(list);
	return found;
}

/* Another method's class for the i'th column, or InvalidOid. */
static Oid
class_for(const ZmDefinition *definition, int i, Oid method)
{
	const ZmIndexColumn *column = &definition->columns[i];
	Oid usual = zm_default_class(column->type, method);
	Oid namesake;

	if (i >= definition->nkeys)
		return usual;
	if (!OidIsValid(column->opclass))
		return InvalidOid;

	/* BRIN may have borrowed its class too, and is then no better. */
	if (definition->method == BTREE_AM_OID && OidIsValid(usual) &&
		zm_class_is_borrowed(column->type, usual))
		return InvalidOid;

	/* The locator finds what BRIN needs a Bloom filter or several intervals for. */
	if (column->opclass ==
			GetDefaultOpClass(column->type, definition->method) ||
		(definition->method == BRIN_AM_OID && i == 0 && OidIsValid(usual)))
		return usual;

	/* Our classes that a B-tree lacks differ from the usual one only in their summaries. */
	namesake = namesake_of(column->opclass, method);
	return !OidIsValid(namesake) && method == BTREE_AM_OID ? usual : namesake;
}

/* Returns false if that leaves some key column with no class. */
bool
zm_change_method(ZmDefinition *definition, Oid method)
{
	bool complete = true;

	for (int i = 0; i < definition->ncolumns; i++)
	{
		definition->columns[i].opclass = class_for(definition, i, method);
		complete &= i >= definition->nkeys ||
					OidIsValid(definition->columns[i].opclass);
	}
	definition->method = method;
	return complete;
}

/* The same index with only its first key columns, and none included. */
ZmDefinition
zm_key_prefix(const ZmDefinition *definition, int nkeys)
{
	ZmDefinition prefix = *definition;

	prefix.nkeys = prefix.ncolumns = nkeys;
	return prefix;
}

/* Adds a column of the table to INCLUDE, unless the index has it.  There must be room. */
void
zm_include(ZmDefinition *definition, AttrNumber attno)
{
	if (zm_place_of_attribute(definition, attno) >= 0)
		return;
	Assert(definition->ncolumns < INDEX_MAX_KEYS);
	definition->columns[definition->ncolumns++] =
		plain_column(definition, attno);
}

/* The collation that the i'th column has if none is named. */
Oid
zm_natural_collation(const ZmDefinition *definition, int i)
{
	const ZmIndexColumn *column = &definition->columns[i];

	return column->expression != NULL
			   ? exprCollation(column->expression)
			   : attribute_of(definition, column->attno)->attcollation;
}

/* Is the i'th column compared as it would be in INCLUDE? */
bool
zm_is_plain_column(const ZmDefinition *definition, int i)
{
	const ZmIndexColumn *column = &definition->columns[i];

	return column->expression == NULL &&
		   column->collation == zm_natural_collation(definition, i) &&
		   column->opclass ==
			   zm_default_class(column->type, definition->method);
}

/* Where the index has this column of the table as a plain one, or -1. */
int
zm_place_of_attribute(const ZmDefinition *definition, AttrNumber attno)
{
	for (int i = 0; i < definition->ncolumns; i++)
	{
		if (definition->columns[i].attno == attno &&
			zm_is_plain_column(definition, i))
			return i;
	}
	return -1;
}

/* How many leading key columns two indexes of one table share.  None, if they have different rows. */
int
zm_common_keys(const ZmDefinition *a, const ZmDefinition *b)
{
	int count = 0;

	if (!equal(a->predicate, b->predicate))
		return 0;
	for (; count < Min(a->nkeys, b->nkeys); count++)
	{
		const ZmIndexColumn *x = &a->columns[count];
		const ZmIndexColumn *y = &b->columns[count];

		if (x->attno != y->attno || !equal(x->expression, y->expression) ||
			x->opclass != y->opclass || x->collation != y->collation ||
			x->options != y->options)
			break;
	}
	return count;
}

/* Does the wide index start with the narrow one's key, and have all its columns? */
bool
zm_covers(const ZmDefinition *wide, const ZmDefinition *narrow)
{
	for (int i = narrow->nkeys; i < narrow->ncolumns; i++)
	{
		if (zm_place_of_attribute(wide, narrow->columns[i].attno) < 0)
			return false;
	}
	return zm_common_keys(wide, narrow) == narrow->nkeys;
}
