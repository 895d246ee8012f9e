/*
 * proposal.c
 *	  The columns of a zonemap that does not exist yet.
 */
#include "postgres.h"

#include "access/genam.h"
#include "nodes/nodeFuncs.h"
#include "utils/lsyscache.h"

#include "advice/proposal.h"
#include "storage/expressions.h"

/*
 * Makes a definition ready to be tried.  Its predicate must be that of the index that it was taken
 * from, and its expressions the first of that one's.
 */
ZmProposal
zm_propose(const ZmDefinition *definition)
{
	Relation source = index_open(definition->source, AccessShareLock);
	ZmProposal proposal = {definition->table, zm_index_info(source)};
	IndexInfo *info = proposal.info;
	int nexpressions = 0;

	index_close(source, NoLock);
	info->ii_Am = definition->method;
	info->ii_NumIndexAttrs = definition->ncolumns;
	info->ii_NumIndexKeyAttrs = definition->nkeys;
	for (int i = 0; i < definition->ncolumns; i++)
	{
		const ZmIndexColumn *column = &definition->columns[i];

		info->ii_IndexAttrNumbers[i] = column->attno;
		proposal.opclasses[i] = column->opclass;
		proposal.collations[i] = column->collation;
		proposal.options[i] = column->options;
		nexpressions += column->expression != NULL;
	}
	info->ii_Expressions = list_truncate(info->ii_Expressions, nexpressions);
	return proposal;
}

/* An index on one column of the table. */
ZmProposal
zm_propose_column(Relation table, AttrNumber attno, Oid opclass)
{
	IndexInfo *info = makeNode(IndexInfo);

	info->ii_NumIndexAttrs = info->ii_NumIndexKeyAttrs = 1;
	info->ii_IndexAttrNumbers[0] = attno;
	return (ZmProposal){
		table,
		info,
		{opclass},
		{TupleDescAttr(RelationGetDescr(table), attno - 1)->attcollation}};
}

/* The table's column that the i'th is.  For an expression, only the type and the collation are set. */
FormData_pg_attribute
zm_proposed_attribute(const ZmProposal *proposal, int i)
{
	const AttrNumber *attnos = proposal->info->ii_IndexAttrNumbers;
	FormData_pg_attribute attr = {0};
	const Node *expression;
	int earlier = 0;

	if (attnos[i] != InvalidAttrNumber)
	{
		memcpy(&attr,
			   TupleDescAttr(RelationGetDescr(proposal->table), attnos[i] - 1),
			   ATTRIBUTE_FIXED_PART_SIZE);
		return attr;
	}
	for (int other = 0; other < i; other++)
		earlier += attnos[other] == InvalidAttrNumber;
	expression = list_nth(proposal->info->ii_Expressions, earlier);
	attr.atttypid = exprType(expression);
	attr.atttypmod = exprTypmod(expression);
	attr.attcollation = exprCollation(expression);
	return attr;
}

static void
set_direction(ZmColumn *column, const ZmProposal *proposal)
{
	int nkeys = proposal->info->ii_NumIndexKeyAttrs;
	Oid input_types[INDEX_MAX_KEYS];

	for (int i = 0; i < nkeys; i++)
		input_types[i] = get_opclass_input_type(proposal->opclasses[i]);
	zm_column_set_direction(column, input_types, proposal->options, nkeys);
}

/* The i'th column, as a real index would have it before its fields are chosen. */
ZmColumn
zm_proposed_column(const ZmProposal *proposal, int i)
{
	FormData_pg_attribute attr = zm_proposed_attribute(proposal, i);
	ZmColumn column = {.number = i,
					   .key_bytes = ZM_NORMKEY_BYTES,
					   .heap_attno = proposal->info->ii_IndexAttrNumbers[i],
					   .included = i >= proposal->info->ii_NumIndexKeyAttrs,
					   .collation = proposal->collations[i],
					   .input_type = attr.atttypid,
					   .type.oid = attr.atttypid};

	if (OidIsValid(proposal->opclasses[i]))
		zm_column_set_class(&column, &attr, proposal->opclasses[i],
							CurrentMemoryContext);
	else
		zm_column_forget_order(&column);
	if (!column.included && OidIsValid(proposal->opclasses[i]))
		set_direction(&column, proposal);
	if (column.order == ZM_ORDER_COLLATED)
	{
		column.versions = palloc0(sizeof(ZmVersions));
		column.versions->collation = zm_collation_lookup(column.collation);
		column.versions->running = 1;
	}
	return column;
}
