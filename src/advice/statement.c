/*
 * statement.c
 *	  Writes the SQL that creates a zonemap in the place of another index.
 */
#include "postgres.h"

#include "catalog/pg_index.h"
#include "nodes/makefuncs.h"
#include "utils/builtins.h"
#include "utils/fmgrprotos.h"
#include "utils/lsyscache.h"
#include "utils/ruleutils.h"

#include "advice/statement.h"

/* The name, quoted and with its schema. */
char *
zm_qualified_name(Relation rel)
{
	return quote_qualified_identifier(
		get_namespace_name_or_temp(RelationGetNamespace(rel)),
		RelationGetRelationName(rel));
}

static void
append_column(StringInfo sql, Relation index, const ZmProposal *proposal, int i)
{
	FormData_pg_attribute attr = zm_proposed_attribute(proposal, i);
	Oid opclass = proposal->opclasses[i];
	bool descends = (proposal->options[i] & INDOPTION_DESC) != 0;
	bool nulls_first = (proposal->options[i] & INDOPTION_NULLS_FIRST) != 0;

	appendStringInfoString(
		sql, TextDatumGetCString(DirectFunctionCall3(
				 pg_get_indexdef_ext, ObjectIdGetDatum(RelationGetRelid(index)),
				 Int32GetDatum(i + 1), BoolGetDatum(false))));
	if (proposal->collations[i] != attr.attcollation)
		appendStringInfo(sql, " COLLATE %s",
						 generate_collation_name(proposal->collations[i]));
	if (opclass != zm_default_class(attr.atttypid, proposal->info->ii_Am))
		appendStringInfo(sql, " %s", generate_opclass_name(opclass));
	if (descends)
		appendStringInfoString(sql, " DESC");
	if (nulls_first != descends)
		appendStringInfoString(sql,
							   nulls_first ? " NULLS FIRST" : " NULLS LAST");
}

/* Returns a CREATE INDEX, or else an ALTER TABLE that adds an exclusion constraint. */
char *
zm_replacing_statement(Relation index, const ZmProposal *proposal,
					   bool as_exclusion)
{
	const IndexInfo *info = proposal->info;
	const char *table = zm_qualified_name(proposal->table);
	StringInfo sql = makeStringInfo();

	if (as_exclusion)
		appendStringInfo(
			sql, "ALTER TABLE %s ADD EXCLUDE USING zonemap_unique (", table);
	else if (info->ii_Unique)
		appendStringInfo(
			sql, "CREATE UNIQUE INDEX ON %s USING zonemap_unique (", table);
	else
		appendStringInfo(sql, "CREATE INDEX ON %s USING zonemap (", table);

	for (int i = 0; i < info->ii_NumIndexAttrs; i++)
	{
		if (i > 0)
			appendStringInfoString(
				sql, i == info->ii_NumIndexKeyAttrs ? ") INCLUDE (" : ", ");
		append_column(sql, index, proposal, i);
		if (as_exclusion && i < info->ii_NumIndexKeyAttrs)
			appendStringInfoString(sql, " WITH =");
	}
	appendStringInfoChar(sql, ')');

	if (info->ii_NullsNotDistinct)
		appendStringInfoString(sql, " NULLS NOT DISTINCT");
	if (info->ii_Predicate != NIL)
		appendStringInfo(
			sql, " WHERE (%s)",
			deparse_expression(
				(Node *) make_ands_explicit(info->ii_Predicate),
				deparse_context_for(RelationGetRelationName(proposal->table),
									RelationGetRelid(proposal->table)),
				false, false));
	appendStringInfoChar(sql, ';');
	return sql->data;
}
