/*
 * statement.c
 *	  Writes a definition as SQL.
 *
 * A name comes with its schema unless the search_path has that, so callers restrict the path.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/stratnum.h"
#include "catalog/pg_index.h"
#include "catalog/pg_namespace.h"
#include "catalog/pg_operator.h"
#include "commands/defrem.h"
#include "commands/tablespace.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/ruleutils.h"
#include "utils/syscache.h"

#include "advice/statement.h"
#include "types/column.h"

/* A name, quoted and with the schema of this relation. */
char *
zm_name_in_schema(Oid relation, const char *name)
{
	return quote_qualified_identifier(
		get_namespace_name_or_temp(get_rel_namespace(relation)), name);
}

/* The relation's own name, likewise. */
char *
zm_qualified_name(Relation rel)
{
	return zm_name_in_schema(RelationGetRelid(rel),
							 RelationGetRelationName(rel));
}

static char *
deparse(const ZmDefinition *definition, Node *expression)
{
	return deparse_expression(
		expression,
		deparse_context_for(RelationGetRelationName(definition->table),
							RelationGetRelid(definition->table)),
		false, false);
}

/* The i'th column's name or expression. */
char *
zm_column_text(const ZmDefinition *definition, int i)
{
	Node *expression = definition->columns[i].expression;

	if (expression == NULL)
		return pstrdup(
			quote_identifier(get_attname(RelationGetRelid(definition->table),
										 definition->columns[i].attno, false)));
	if (IsA(expression, FuncExpr) &&
		((FuncExpr *) expression)->funcformat == COERCE_EXPLICIT_CALL)
		return deparse(definition, expression);
	return psprintf("(%s)", deparse(definition, expression));
}

/* Those of the first columns, as a list. */
char *
zm_key_text(const ZmDefinition *definition, int nkeys)
{
	StringInfo text = makeStringInfo();

	for (int i = 0; i < nkeys; i++)
		appendStringInfo(text, "%s%s", i > 0 ? ", " : "",
						 zm_column_text(definition, i));
	return text->data;
}

static void
append_ordering(StringInfo sql, const ZmDefinition *definition, int i)
{
	const ZmIndexColumn *column = &definition->columns[i];
	bool descends = (column->options & INDOPTION_DESC) != 0;
	bool nulls_first = (column->options & INDOPTION_NULLS_FIRST) != 0;

	if (column->collation != zm_natural_collation(definition, i))
		appendStringInfo(sql, " COLLATE %s",
						 generate_collation_name(column->collation));
	if (column->opclass != zm_default_class(column->type, definition->method))
		appendStringInfo(sql, " %s", generate_opclass_name(column->opclass));
	if (descends)
		appendStringInfoString(sql, " DESC");
	if (nulls_first != descends)
		appendStringInfoString(sql,
							   nulls_first ? " NULLS FIRST" : " NULLS LAST");
}

static void
append_equality(StringInfo sql, Oid opclass)
{
	Oid type = get_opclass_input_type(opclass);
	Oid equality = get_opfamily_member(get_opclass_family(opclass), type, type,
									   BTEqualStrategyNumber);
	Oid schema = GetSysCacheOid1(OPEROID, Anum_pg_operator_oprnamespace,
								 ObjectIdGetDatum(equality));

	if (schema == PG_CATALOG_NAMESPACE)
		appendStringInfo(sql, " WITH %s", get_opname(equality));
	else
		appendStringInfo(sql, " WITH OPERATOR(%s.%s)",
						 quote_identifier(get_namespace_name(schema)),
						 get_opname(equality));
}

/* All from USING on.  "tablespace" may be invalid. */
static char *
using_clause(const ZmDefinition *definition, Oid tablespace, bool as_exclusion)
{
	StringInfo sql = makeStringInfo();

	appendStringInfo(sql, "USING %s (", get_am_name(definition->method));
	for (int i = 0; i < definition->ncolumns; i++)
	{
		if (i > 0)
			appendStringInfoString(sql, i == definition->nkeys ? ") INCLUDE ("
															   : ", ");
		appendStringInfoString(sql, zm_column_text(definition, i));
		if (i >= definition->nkeys)
			continue;
		append_ordering(sql, definition, i);
		if (as_exclusion)
			append_equality(sql, definition->columns[i].opclass);
	}
	appendStringInfoChar(sql, ')');

	if (definition->nulls_not_distinct)
		appendStringInfoString(sql, " NULLS NOT DISTINCT");
	if (OidIsValid(tablespace))
		appendStringInfo(sql, "%s TABLESPACE %s",
						 as_exclusion ? " USING INDEX" : "",
						 quote_identifier(get_tablespace_name(tablespace)));
	if (definition->predicate != NULL)
		appendStringInfo(sql, " WHERE (%s)",
						 deparse(definition, definition->predicate));
	return sql->data;
}

/* The method, columns and predicate.  That is the same for a table's index and for a partition's. */
char *
zm_index_clause(const ZmDefinition *definition)
{
	return using_clause(definition, InvalidOid, false);
}

/* The exclusion constraint that makes the key unique. */
char *
zm_exclusion_clause(const ZmDefinition *definition)
{
	return psprintf("EXCLUDE %s",
					using_clause(definition, definition->tablespace, true));
}

/* The table is the definition's, or a partition of it.  The name may be NULL. */
char *
zm_create_index(const ZmDefinition *definition, Relation table,
				const char *name, ZmCreation how)
{
	return psprintf(
		"CREATE %sINDEX %s%sON %s%s %s;", definition->unique ? "UNIQUE " : "",
		how == ZM_CREATE_CONCURRENTLY ? "CONCURRENTLY " : "",
		name != NULL ? psprintf("%s ", quote_identifier(name)) : "",
		how == ZM_CREATE_ON_ONLY ? "ONLY " : "", zm_qualified_name(table),
		using_clause(definition, definition->tablespace, false));
}
