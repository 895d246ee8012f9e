/*
 * aggregate_terms.c
 *	  Splits an aggregate's input into terms that summaries can supply.
 *
 * A term is an indexed column or a constant, on the rows that pass some conditions and fail
 * others.  No row is in two terms, and a row that is in none gives NULL.  So
 *
 *		sum(CASE WHEN status = 'paid' THEN coalesce(amount, 5) ELSE 0 END)
 *
 * has three: amount where status is 'paid'; 5 for each NULL amount there; and 0 on the other rows.
 * The node emits a state for each term, and core combines them as it does those of workers.
 * What no summary has, such as quantity * price, is a term that is computed on its rows.
 */
#include "postgres.h"

#include "access/table.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "optimizer/tlist.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "condition/grouping.h"
#include "plan/aggregate/aggregates.h"

#define NO_COLUMN (-1)

/* The aggregate that is being split. */
typedef struct Splitting
{
	ZmAggregation *aggregation;
	const Aggref *aggref;
	ZmAggregateType type;
	Oid sort_operator; /* of min() or max() */
	List *terms;
} Splitting;

/* The rows that reach a part of the input, and what is done to its value on the way out. */
typedef struct Reach
{
	ZmFilterSet filters;
	List *guards;	   /* the same, as expressions */
	Node *null_column; /* this column is NULL too, or NULL */
	List *casts;	   /* FuncExprs of one argument, innermost first */
} Reach;

static bool split(Splitting *splitting, Node *expr, Reach reach);

static Expr *
test_of(Node *clause, BoolTestType type)
{
	BooleanTest *test = makeNode(BooleanTest);

	test->arg = (Expr *) clause;
	test->booltesttype = type;
	test->location = -1;
	return (Expr *) test;
}

static Node *
null_test_of(Node *expr, NullTestType type)
{
	NullTest *test = makeNode(NullTest);

	test->arg = (Expr *) expr;
	test->nulltesttype = type;
	test->location = -1;
	return (Node *) test;
}

/* Parts the rows by a condition.  Those that fail it stay in *reach. */
static bool
branch(Splitting *splitting, Node *clause, Reach *reach, Reach *passing)
{
	List *guards = list_copy(reach->guards);
	int filter;

	if (reach->null_column != NULL)
		guards = lappend(guards, null_test_of(reach->null_column, IS_NULL));
	filter = zm_match_filter(splitting->aggregation, (Expr *) clause, guards);
	if (filter < 0)
		return false;

	*passing = *reach;
	passing->filters.passes |= UINT64CONST(1) << filter;
	passing->guards =
		lappend(list_copy(reach->guards), test_of(clause, IS_TRUE));
	reach->filters.fails |= UINT64CONST(1) << filter;
	reach->guards =
		lappend(list_copy(reach->guards), test_of(clause, IS_NOT_TRUE));
	return true;
}

/* Only a constant can be counted by a column's NULLs.  Anything else needs a filter for them. */
static bool
filter_nulls(Splitting *splitting, Reach *reach)
{
	Node *column = reach->null_column;
	Reach others;

	reach->null_column = NULL;
	others = *reach;
	return column == NULL ||
		   branch(splitting, null_test_of(column, IS_NULL), &others, reach);
}

static bool
add_term(Splitting *splitting, const Reach *reach, const ZmColumn *column,
		 Node *constant)
{
	ZmTermPlan *term = palloc(sizeof(ZmTermPlan));

	if (reach->null_column != NULL)
		column =
			zm_match_column(splitting->aggregation->match, reach->null_column);
	*term = (ZmTermPlan){reach->filters,
						 column != NULL ? column->number : NO_COLUMN,
						 reach->null_column != NULL, (Expr *) constant};
	if (column != NULL)
		splitting->aggregation->stripe_columns |= (uint32) 1 << column->number;
	splitting->terms = lappend(splitting->terms, term);
	return true;
}

static Node *
apply_casts(Node *expr, const Reach *reach)
{
	ListCell *cell;

	foreach(cell, reach->casts)
	{
		FuncExpr *cast = palloc(sizeof(FuncExpr));

		*cast = *lfirst_node(FuncExpr, cell);
		cast->args = list_make1(expr);
		expr = (Node *) cast;
	}
	return expr;
}

static bool
add_constant(Splitting *splitting, Node *constant, const Reach *reach)
{
	return (IsA(constant, Const) && ((Const *) constant)->constisnull) ||
		   add_term(splitting, reach, NULL, apply_casts(constant, reach));
}

static bool
add_arguments(Splitting *splitting, List *arguments, Reach reach)
{
	if (!zm_match_computed(splitting->aggregation, (Node *) arguments) ||
		!filter_nulls(splitting, &reach))
		return false;
	add_term(splitting, &reach, NULL, NULL);
	((ZmTermPlan *) llast(splitting->terms))->computed = arguments;
	return true;
}

/* The term is given the aggregate's collation, by which min() and max() compare. */
static bool
add_computed(Splitting *splitting, Node *expr, Reach reach)
{
	expr = apply_casts(expr, &reach);
	if (OidIsValid(splitting->sort_operator) &&
		exprCollation(expr) != splitting->aggref->inputcollid)
		expr = (Node *) makeRelabelType((Expr *) expr, exprType(expr), -1,
										splitting->aggref->inputcollid,
										COERCE_IMPLICIT_CAST);
	return add_arguments(splitting, list_make1(expr), reach);
}

/* Is a sum of the cast values the cast of their sum?  Those to float8 only up to rounding. */
static bool
is_widening(Oid function)
{
	switch (function)
	{
		case F_INT4_INT2:
		case F_INT8_INT2:
		case F_INT8_INT4:
		case F_NUMERIC_INT2:
		case F_NUMERIC_INT4:
		case F_NUMERIC_INT8:
		case F_FLOAT8_INT2:
		case F_FLOAT8_INT4:
		case F_FLOAT8_INT8:
		case F_FLOAT8_FLOAT4:
			return true;
		default:
			return false;
	}
}

static bool
only_widens(const Reach *reach)
{
	ListCell *cell;

	foreach(cell, reach->casts)
	{
		if (!is_widening(lfirst_node(FuncExpr, cell)->funcid))
			return false;
	}
	return true;
}

/* A column may be indexed under several collations, so try each. */
static const ZmColumn *
column_for_extreme(const Splitting *splitting, Node *operand)
{
	ZmAggregation *aggregation = splitting->aggregation;
	const ZmColumn *column = NULL;
	ZmInstruction comparison;

	do
		column = zm_match_next_column(aggregation->match, operand, column);
	while (column != NULL &&
		   !(zm_bounds_are_values(column) &&
			 zm_match_operator(aggregation->match, column,
							   splitting->sort_operator,
							   splitting->aggref->inputcollid, &comparison)));
	if (column == NULL)
		return NULL;
	aggregation->may_be_inexact |= column->type.len < 0;
	aggregation->plan.suits_rollups &= zm_rollup_has_bounds(column);
	return column;
}

static bool
add_column(Splitting *splitting, Node *operand, const ZmColumn *column,
		   Reach reach)
{
	ZmSumType sum_type = zm_sum_type_of(column->input_type);

	if (OidIsValid(splitting->sort_operator))
		column =
			reach.casts == NIL ? column_for_extreme(splitting, operand) : NULL;
	else if (!only_widens(&reach) ||
			 (splitting->type != ZM_AGG_COUNT &&
			  (sum_type == ZM_SUM_NONE ||
			   sum_type != zm_sum_type_of(getBaseType(exprType(operand))))))
		column = NULL;
	if (column == NULL)
		return add_computed(splitting, operand, reach);
	return filter_nulls(splitting, &reach) &&
		   add_term(splitting, &reach, column, NULL);
}

/* In "CASE x WHEN 1", the condition has a placeholder for x as its first operand. */
static Node *
spell_out(Node *condition, Expr *subject)
{
	OpExpr *comparison = copyObjectImpl(condition);
	Expr **operand;

	if (!IsA(condition, OpExpr))
		return NULL;
	operand = (Expr **) &linitial(comparison->args);
	if (IsA(*operand, RelabelType))
		operand = &((RelabelType *) *operand)->arg;
	if (!IsA(*operand, CaseTestExpr))
		return NULL;
	*operand = subject;
	return (Node *) comparison;
}

static bool
split_case(Splitting *splitting, const CaseExpr *choice, Reach reach)
{
	ListCell *cell;

	foreach(cell, choice->args)
	{
		const CaseWhen *when = lfirst_node(CaseWhen, cell);
		Node *condition = choice->arg != NULL
							  ? spell_out((Node *) when->expr, choice->arg)
							  : (Node *) when->expr;
		Reach passing;

		if (condition == NULL ||
			!branch(splitting, condition, &reach, &passing) ||
			!split(splitting, (Node *) when->result, passing))
			return false;
	}
	return split(splitting, (Node *) choice->defresult, reach);
}

/* The indexed column, perhaps widened, that is NULL just when the expression is; or NULL. */
static Node *
column_under_casts(const ZmMatch *match, Node *expr)
{
	while (zm_match_column(match, expr) == NULL)
	{
		if (!IsA(expr, FuncExpr) || !is_widening(((FuncExpr *) expr)->funcid))
			return NULL;
		expr = linitial(((FuncExpr *) expr)->args);
	}
	return expr;
}

static bool
split_coalesce(Splitting *splitting, const CoalesceExpr *coalesce, Reach reach)
{
	ListCell *cell;

	foreach(cell, coalesce->args)
	{
		if (!split(splitting, lfirst(cell), reach))
			return false;
		if (lnext(coalesce->args, cell) == NULL)
			break;
		if (!filter_nulls(splitting, &reach))
			return false;
		reach.null_column =
			column_under_casts(splitting->aggregation->match, lfirst(cell));
		if (reach.null_column == NULL)
			return false;
	}
	return true;
}

/* A condition is the constant true on some rows, and false on others. */
static bool
split_condition(Splitting *splitting, Node *clause, Reach reach)
{
	Reach others = reach;
	Reach passing;

	return branch(splitting, clause, &others, &passing) &&
		   add_constant(splitting, makeBoolConst(true, false), &passing) &&
		   branch(splitting, negate_clause(clause), &reach, &passing) &&
		   add_constant(splitting, makeBoolConst(false, false), &passing);
}

static bool
has_not_null_constraint(const ZmMatch *match, const Var *var)
{
	Relation heap = table_open(match->index->rel->rd_index->indrelid, NoLock);
	bool not_null =
		zm_attribute_is_not_null(RelationGetDescr(heap), var->varattno - 1);

	table_close(heap, NoLock);
	return not_null;
}

/* Adds a count of a column that is not indexed, if summaries can take it for a count of rows. */
static bool
count_unindexed(Splitting *splitting, Var *var, Reach reach)
{
	int filter;

	/* A system column and a whole row are never NULL. */
	if (var->varattno <= 0)
		return add_term(splitting, &reach, NULL, NULL);
	if (!has_not_null_constraint(splitting->aggregation->match, var) ||
		(filter =
			 zm_match_constraint(splitting->aggregation,
								 null_test_of((Node *) var, IS_NOT_NULL))) < 0)
		return zm_refuse(splitting->aggregation, ZM_MISS_COLUMN, var);
	reach.filters.passes |= UINT64CONST(1) << filter;
	return add_term(splitting, &reach, NULL, NULL);
}

static bool
split(Splitting *splitting, Node *expr, Reach reach)
{
	ZmAggregation *aggregation = splitting->aggregation;
	const ZmColumn *column = zm_match_column(aggregation->match, expr);
	const FuncExpr *call = (const FuncExpr *) expr;

	check_stack_depth();
	if (zm_is_argument(aggregation->match, expr))
		return add_constant(splitting, expr, &reach);
	if (splitting->type == ZM_AGG_COUNT && only_widens(&reach) &&
		IsA(expr, Var) && column == NULL)
		return count_unindexed(splitting, (Var *) expr, reach);
	if (exprType(expr) == BOOLOID && (column == NULL || reach.casts != NIL) &&
		!IsA(expr, CaseExpr) && !(IsA(expr, Var) && column == NULL))
		return split_condition(splitting, expr, reach);
	if (column != NULL)
		return add_column(splitting, expr, column, reach);

	if (IsA(expr, CaseExpr))
		return split_case(splitting, (const CaseExpr *) expr, reach);
	if (IsA(expr, CoalesceExpr))
		return split_coalesce(splitting, (const CoalesceExpr *) expr, reach);
	if (IsA(expr, FuncExpr) && list_length(call->args) == 1 &&
		func_strict(call->funcid))
	{
		reach.casts = lcons(expr, list_copy(reach.casts));
		return split(splitting, linitial(call->args), reach);
	}
	return add_computed(splitting, expr, reach);
}

/*
 * Core gives avg() of floats the state of any aggregate with the same transition, such as stddev().
 * So it must then be the real one, and not just a count and a sum.
 */
static bool
shares_moments(const Aggref *aggref, const List *all)
{
	for (int i = 0;
		 aggref->aggtranstype == FLOAT8ARRAYOID && i < list_length(all); i++)
	{
		const Aggref *other = list_nth(all, i);

		if (IsA(other, Aggref) && other->aggtransno == aggref->aggtransno &&
			other->aggfnoid != aggref->aggfnoid)
			return true;
	}
	return false;
}

/* Might another order of the rows round the result differently? */
static bool
adds_floats(const Splitting *splitting, const List *arguments)
{
	for (int i = 0; i < list_length(arguments); i++)
	{
		if ((zm_aggregate_sums(splitting->type) ||
			 splitting->type == ZM_AGG_OTHER) &&
			zm_sum_is_float(
				zm_sum_type_of(getBaseType(exprType(list_nth(arguments, i))))))
			return true;
	}
	return false;
}

static bool
match_input(Splitting *splitting, List *arguments, bool is_distinct,
			Reach reach)
{
	Node *input = arguments != NIL ? linitial(arguments) : NULL;

	if (splitting->type == ZM_AGG_OTHER || is_distinct)
		return add_arguments(splitting, arguments, reach);
	if (input == NULL)
		return add_term(splitting, &reach, NULL, NULL);
	if (!zm_follows_values(input) &&
		zm_match_column(splitting->aggregation->match, input) == NULL)
		return zm_refuse(splitting->aggregation, ZM_MISS_SHAPE, NULL);
	if (split(splitting, input, reach))
		return true;

	/* The filters that it has added so far do no harm. */
	splitting->terms = NIL;
	return add_computed(splitting, input, reach);
}

/*
 * Can the node compute this aggregate, with the keys that it has?  Adds it to the outputs if so.
 * "all" has the query's other aggregates.
 */
bool
zm_match_aggregate(ZmAggregation *aggregation, Aggref *aggref, const List *all)
{
	Splitting splitting = {aggregation, aggref};
	List *arguments = get_tlist_exprs(aggref->args, true);
	bool is_distinct =
		list_member_int(aggregation->options.distinct, aggref->aggno);
	Reach reach = {0};
	Reach others = {0};
	ZmOutputPlan *output;

	Assert(aggref->aggorder == NIL && aggref->aggdistinct == NIL);
	if (!zm_classify_aggregate(aggref->aggfnoid, &splitting.type,
							   &splitting.sort_operator) ||
		shares_moments(aggref, all))
		splitting.type = ZM_AGG_OTHER;
	if ((aggref->aggfilter != NULL &&
		 !branch(&splitting, (Node *) aggref->aggfilter, &others, &reach)) ||
		!match_input(&splitting, arguments, is_distinct, reach))
		return zm_refuse(aggregation, ZM_MISS_SHAPE, NULL);
	if (!aggregation->options.may_sum_floats &&
		adds_floats(&splitting, arguments))
		return zm_refuse(aggregation, ZM_MISS_FLOATS, aggref);

	output = palloc(sizeof(ZmOutputPlan));
	*output =
		(ZmOutputPlan){aggref, splitting.type, splitting.terms, is_distinct};
	aggregation->plan.outputs = lappend(aggregation->plan.outputs, output);
	return true;
}
