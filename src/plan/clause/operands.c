/*
 * operands.c
 *	  Matches expressions and operators to an index's columns.
 *
 * In "ts::date = $1", one side must be an indexed column or a mapping of one (times.c), the
 * other an argument, which has one value for the whole scan, and the operator one
 * that the column can prune by.  This file answers those three questions.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "optimizer/paths.h"
#include "utils/lsyscache.h"
#include "utils/selfuncs.h"
#include "utils/typcache.h"

#include "compat.h"
#include "plan/clause/operands.h"

/* The first column after "after", which may be NULL, that the operand is. */
const ZmColumn *
zm_match_next_column(const ZmMatch *match, Node *operand, const ZmColumn *after)
{
	for (int i = after ? after->number + 1 : 0; i < match->index->ncolumns; i++)
	{
		if (match_index_to_operand(operand, i, match->info))
			return &match->index->columns[i];
	}
	return NULL;
}

/* The column that the operand is, or NULL.  Of two, the one that keeps bounds. */
const ZmColumn *
zm_match_column(const ZmMatch *match, Node *operand)
{
	const ZmColumn *first = zm_match_next_column(match, operand, NULL);
	const ZmColumn *column = first;

	while (column != NULL && zm_is_equality_only(column))
		column = zm_match_next_column(match, operand, column);
	return column != NULL ? column : first;
}

/* Does the expression have one value for the whole of a scan? */
bool
zm_is_argument(const ZmMatch *match, Node *expr)
{
	if (IsA(expr, Const) || IsA(expr, Param))
		return true;
	return !bms_is_member((int) match->info->rel->relid,
						  pull_varnos(match->root, expr)) &&
		   !contain_volatile_functions(expr) && !contain_subplans(expr);
}

/* The expected length of the argument with this number, which is an array. */
double
zm_list_length(const ZmMatch *match, int argument)
{
	Node *array = list_nth(match->arguments, argument);
	ListCell *cell;

	foreach(cell, match->key_lists)
	{
		const ZmKeyList *keys = lfirst(cell);

		if (equal(keys->param, array))
			return keys->count;
	}
	return zm_estimate_array_length(match->root, array);
}

static bool
runs_subquery(Node *node, void *arg)
{
	const Param *param = (const Param *) node;

	if (node == NULL)
		return false;
	if (!IsA(node, Param) || param->paramkind != PARAM_EXEC)
		return expression_tree_walker(node, runs_subquery, arg);

	for (const PlannerInfo *root = arg; root != NULL; root = root->parent_root)
	{
		ListCell *cell;

		foreach(cell, root->init_plans)
		{
			if (list_member_int(lfirst_node(SubPlan, cell)->setParam,
								param->paramid))
				return true;
		}
	}
	return false;
}

/* As zm_expression_risk(), but counting the subqueries that set its parameters. */
ZmRisk
zm_argument_risk(PlannerInfo *root, Node *expr)
{
	return runs_subquery(expr, root) ? ZM_RISK_OPAQUE
									 : zm_expression_risk(expr);
}

/* Can the column serve a comparison under this collation? */
bool
zm_collation_fits(const ZmColumn *column, Oid collation)
{
	return !OidIsValid(column->collation) || column->collation == collation;
}

/*
 * Sets the strategy and the type, if the operator is of this family and is one
 * that we can prune by.  The column may be a stand-in for a mapping's result.
 */
bool
zm_match_family_operator(Oid family, const ZmColumn *column, Oid opno,
						 ZmInstruction *instruction)
{
	bool negated = OidIsValid(opno) && !op_in_opfamily(opno, family);
	Oid left_type;

	if (negated)
		opno = get_negator(opno);
	if (!OidIsValid(opno) ||
		(negated &&
		 get_op_opfamily_strategy(opno, family) != BTEqualStrategyNumber))
		return false;

	get_op_opfamily_properties(opno, family, false, &instruction->strategy,
							   &left_type, &instruction->type);
	if (left_type != column->input_type ||
		instruction->strategy == ZM_NOT_EQUAL_STRATEGY)
		return false;
	if (negated)
		instruction->strategy = ZM_NOT_EQUAL_STRATEGY;
	if (instruction->strategy >= ZM_FIRST_OWN_STRATEGY)
		return zm_kind_for_operator(column, instruction->strategy,
									instruction->type) != NULL;
	return zm_comparison_supported(column, instruction->type) ||
		   zm_comparison_is_hashed(column, instruction->strategy,
								   instruction->type);
}

/* As zm_match_family_operator(), for the column's own family and collation. */
bool
zm_match_operator(const ZmMatch *match, const ZmColumn *column, Oid opno,
				  Oid collation, ZmInstruction *instruction)
{
	return zm_collation_fits(column, collation) &&
		   zm_match_family_operator(column->family, column, opno, instruction);
}

/* B-tree's family for date and both timestamps. */
Oid
zm_datetime_family(void)
{
	return lookup_type_cache(TIMESTAMPTZOID, TYPECACHE_BTREE_OPFAMILY)
		->btree_opf;
}

/*
 * Is the query free of row security policies and security barrier views?  If not,
 * the planner must not look in the index: an estimate would tell of hidden rows.
 */
bool
zm_query_hides_no_rows(const PlannerInfo *root)
{
	if (root->qual_security_level > 0)
		return false;
	for (; root->parent_root != NULL; root = root->parent_root)
	{
		ListCell *cell;

		foreach(cell, root->parent_root->parse->rtable)
		{
			if (lfirst_node(RangeTblEntry, cell)->security_barrier)
				return false;
		}
	}
	return true;
}
