/*
 * split.c
 *	  Splits a grouping into what one table computes below the joins, and what follows above them.
 *
 * For
 *
 *		SELECT aisle, date_trunc('month', sold), sum(price) FILTER (WHERE p.is_new), max(p.weight)
 *
 * the table's rows are grouped by the month, with a state of sum(price).  Above the joins, the two
 * states are "CASE WHEN p.is_new THEN that state END" and "p.weight".  A NULL state stands for no
 * rows, as it does to all of the server's own aggregates.
 *
 * Core's joins carry only Vars and PlaceHolderVars, so each value that is not a column goes up in one
 * of the latter.  An outer join then sets it to NULL in the rows that it makes up.
 */
#include "postgres.h"

#include "access/transam.h"
#include "catalog/pg_aggregate.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "optimizer/placeholder.h"
#include "optimizer/tlist.h"
#include "parser/parse_coerce.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "plan/clause/aggregate_functions.h"
#include "plan/clause/operands.h"
#include "plan/join/split.h"

static Relids
tables_of(PlannerInfo *root, Node *expr)
{
	return bms_int_members(pull_varnos(root, expr), root->all_baserels);
}

/* Does the expression read a column of any table but this one? */
bool
zm_reads_other_tables(PlannerInfo *root, const RelOptInfo *rel, Node *expr)
{
	return !bms_is_subset(tables_of(root, expr), rel->relids);
}

static bool
reads_others(const ZmSplit *split, void *expr)
{
	return zm_reads_other_tables(split->root, split->rel, expr);
}

static bool
can_fail(const ZmSplit *split, void *expr)
{
	return zm_argument_risk(split->root, expr) != ZM_RISK_NONE;
}

static bool
any_passes_null(const List *exprs)
{
	ListCell *cell;

	foreach(cell, exprs)
	{
		if (zm_passes_null(lfirst(cell)))
			return true;
	}
	return false;
}

/*
 * Is an expression of one table surely NULL on a row that an outer join made up?  Having only strict
 * functions is not enough: "NULL = ANY ('{}')" is false.
 */
bool
zm_passes_null(Node *expr)
{
	if (expr == NULL)
		return false;
	switch (nodeTag(expr))
	{
		case T_Var:
		case T_PlaceHolderVar:
			return true;
		case T_RelabelType:
			return zm_passes_null((Node *) ((RelabelType *) expr)->arg);
		case T_CoerceViaIO:
			return zm_passes_null((Node *) ((CoerceViaIO *) expr)->arg);
		case T_FuncExpr:
			return func_strict(((FuncExpr *) expr)->funcid) &&
				   any_passes_null(((FuncExpr *) expr)->args);
		case T_OpExpr:
			return op_strict(((OpExpr *) expr)->opno) &&
				   any_passes_null(((OpExpr *) expr)->args);
		case T_BoolExpr:
			return is_notclause(expr) &&
				   any_passes_null(((BoolExpr *) expr)->args);
		default:
			return false;
	}
}

/* The same expression, on the table's rows as they are before any outer join. */
static Node *
below_joins(Node *node, void *arg)
{
	node = expression_tree_mutator(node, below_joins, arg);
	if (node != NULL && IsA(node, Var))
		zm_forget_nulling((Var *) node);
	return node;
}

static Node *
carry_key(ZmSplit *split, Node *expr)
{
	Node *below = below_joins(expr, NULL);
	ListCell *cell;

	if (IsA(expr, Var))
	{
		split->keys = list_append_unique(split->keys, below);
		return expr;
	}
	foreach(cell, split->keys)
	{
		if (IsA(lfirst(cell), PlaceHolderVar) &&
			equal(lfirst_node(PlaceHolderVar, cell)->phexpr, below))
			return lfirst(cell);
	}
	if (can_fail(split, below))
		split->fallible = below;
	split->keys =
		lappend(split->keys, make_placeholder_expr(split->root, (Expr *) below,
												   split->rel->relids));
	return llast(split->keys);
}

static Node *
carry_columns(Node *node, void *arg)
{
	ZmSplit *split = arg;

	if (node == NULL || IsA(node, PlaceHolderVar))
		return node;
	if (IsA(node, Var) && ((Var *) node)->varno == (int) split->rel->relid)
		return carry_key(split, node);
	return expression_tree_mutator(node, carry_columns, arg);
}

/* Carries the largest parts of an expression that are of the table alone, and are always evaluated. */
static Node *
carry_parts(Node *node, void *arg)
{
	ZmSplit *split = arg;

	if (node != NULL && !IsA(node, List) &&
		bms_equal(tables_of(split->root, node), split->rel->relids) &&
		(!split->is_nullable || zm_passes_null(node)))
		return carry_key(split, node);
	if (node != NULL && (IsA(node, List) || IsA(node, FuncExpr) ||
						 IsA(node, OpExpr) || IsA(node, RelabelType)))
		return expression_tree_mutator(node, carry_parts, arg);
	return carry_columns(node, arg);
}

static Node *
first_input(const Aggref *aggref)
{
	return aggref->args != NIL
			   ? (Node *) linitial_node(TargetEntry, aggref->args)->expr
			   : NULL;
}

static bool
is_count(const Aggref *aggref)
{
	return aggref->aggfnoid == F_COUNT_ || aggref->aggfnoid == F_COUNT_ANY;
}

static bool
is_extreme(const Aggref *aggref)
{
	ZmAggregateType type;
	Oid sort_operator;

	return zm_classify_aggregate(aggref->aggfnoid, &type, &sort_operator) &&
		   OidIsValid(sort_operator);
}

/* Does the aggregate pass over NULL inputs and NULL states?  Of a user's we cannot tell. */
static bool
ignores_nulls(const Aggref *aggref)
{
	return aggref->aggfnoid < FirstNormalObjectId &&
		   aggref->aggfnoid != F_ARRAY_AGG_ANYNONARRAY &&
		   aggref->aggfnoid != F_ARRAY_AGG_ANYARRAY;
}

/* Can adding up fail, whatever the inputs' expressions do?  Floats, money and intervals overflow. */
static bool
transition_can_fail(const Aggref *aggref)
{
	Oid type = aggref->args != NIL ? getBaseType(exprType(first_input(aggref)))
								   : InvalidOid;

	return !is_count(aggref) && !is_extreme(aggref) &&
		   !(ignores_nulls(aggref) && (type == INT2OID || type == INT4OID ||
									   type == INT8OID || type == NUMERICOID));
}

static Node *
input_that_can_fail(const ZmSplit *split, Aggref *aggref)
{
	return transition_can_fail(aggref) ||
				   can_fail(split, lappend(get_tlist_exprs(aggref->args, true),
										   aggref->aggfilter))
			   ? (Node *) aggref
			   : NULL;
}

/*
 * An Agg node wants its aggregates and its transitions numbered without gaps.  Two that share a
 * transition above the joins must do so below, since only one's state is read.
 */
static Node *
carry_state(ZmSplit *split, Aggref *aggref)
{
	Aggref *unnumbered = (Aggref *) below_joins((Node *) aggref, NULL);
	Aggref *below = copyObjectImpl(unnumbered);

	below->aggno = list_length(split->states);
	below->aggtransno = split->ntransitions;
	for (int i = 0; i < list_length(split->states); i++)
	{
		const Aggref *other = list_nth(split->unnumbered, i);
		PlaceHolderVar *carried = list_nth(split->states, i);

		if (equal(other, unnumbered))
			return (Node *) carried;
		if (other->aggtransno == unnumbered->aggtransno &&
			equal(other->args, unnumbered->args) &&
			equal(other->aggfilter, unnumbered->aggfilter))
			below->aggtransno = castNode(Aggref, carried->phexpr)->aggtransno;
	}
	split->ntransitions += below->aggtransno == split->ntransitions;
	if (input_that_can_fail(split, below) != NULL)
		split->fallible = (Node *) below;
	split->unnumbered = lappend(split->unnumbered, unnumbered);
	split->states = lappend(
		split->states,
		make_placeholder_expr(split->root, (Expr *) below, split->rel->relids));
	return llast(split->states);
}

static Node *
no_state(const Aggref *aggref)
{
	return (Node *) makeNullConst(aggref->aggtype, -1, aggref->aggcollid);
}

/* CASE WHEN condition THEN state ELSE otherwise END.  With no condition, just the state. */
Node *
zm_choose(Node *condition, Node *state, Node *otherwise)
{
	CaseExpr *choice = makeNode(CaseExpr);
	CaseWhen *when = makeNode(CaseWhen);

	if (condition == NULL)
		return state;
	when->expr = (Expr *) condition;
	when->result = (Expr *) state;
	choice->casetype = exprType(otherwise);
	choice->casecollid = exprCollation(otherwise);
	choice->args = list_make1(when);
	choice->defresult = (Expr *) otherwise;
	when->location = choice->location = -1;
	return (Node *) choice;
}

/* The test "expr IS NOT NULL", of the value as a whole. */
Node *
zm_is_not_null(Node *expr)
{
	NullTest *test = makeNode(NullTest);

	test->arg = (Expr *) expr;
	test->nulltesttype = IS_NOT_NULL;
	test->location = -1;
	return (Node *) test;
}

/* The state that one row with this input gives.  Only some are plain values. */
static Node *
state_of_row(ZmSplit *split, const Aggref *aggref, Node *input)
{
	Node *one = (Node *) makeConst(INT8OID, -1, InvalidOid, sizeof(int64),
								   Int64GetDatum(1), false, FLOAT8PASSBYVAL);

	if (is_count(aggref))
		return zm_choose(input != NULL ? zm_is_not_null(input) : NULL, one,
						 no_state(aggref));
	if (aggref->aggfnoid == F_SUM_INT2 || aggref->aggfnoid == F_SUM_INT4)
		return coerce_to_specific_type(NULL, input, INT8OID, "sum");
	split->has_failed |= !is_extreme(aggref);
	return input != NULL ? input : one;
}

static Node *
with_null_columns(Node *node, void *arg)
{
	const Var *var = (const Var *) node;

	if (node != NULL && IsA(node, Var))
		return (Node *) makeNullConst(var->vartype, var->vartypmod,
									  var->varcollid);
	return expression_tree_mutator(node, with_null_columns, arg);
}

/* The state of an aggregate that reads only the table. */
static Node *
state_of_table(ZmSplit *split, Aggref *aggref)
{
	Node *filter = (Node *) aggref->aggfilter;
	Node *input = first_input(aggref);
	Node *state = carry_state(split, aggref);

	if (!split->is_nullable)
		return state;
	split->has_failed |= !ignores_nulls(aggref);
	if (zm_passes_null(input) || zm_passes_null(filter))
		return state;

	/* A row that was made up counts too.  It is the only sort in which a carried constant is NULL. */
	return zm_choose(
		zm_is_not_null(carry_key(split, makeBoolConst(true, false))), state,
		zm_choose(with_null_columns(filter, NULL),
				  state_of_row(split, aggref, with_null_columns(input, NULL)),
				  no_state(aggref)));
}

static Node *state_of(ZmSplit *split, Aggref *aggref);

/* The state for some rows of a group, which the table cannot tell from the others. */
static Node *
state_if(ZmSplit *split, Node *condition, Aggref *aggref, Node *otherwise)
{
	split->has_failed |=
		!ignores_nulls(aggref) || input_that_can_fail(split, aggref) != NULL;
	return zm_choose(carry_columns(condition, split), state_of(split, aggref),
					 otherwise);
}

/* sum(CASE WHEN a THEN x ELSE y END) has the state of sum(x) where a holds, and else that of sum(y). */
static Node *
state_of_case(ZmSplit *split, const Aggref *aggref, const CaseExpr *choice)
{
	Node *state = no_state(aggref);

	for (int i = list_length(choice->args); i >= 0; i--)
	{
		const CaseWhen *when =
			i < list_length(choice->args) ? list_nth(choice->args, i) : NULL;
		Aggref *arm = copyObjectImpl(aggref);

		linitial_node(TargetEntry, arm->args)->expr =
			when != NULL ? when->result : choice->defresult;
		state = state_if(split, when != NULL ? (Node *) when->expr : NULL, arm,
						 state);
	}
	return state;
}

/*
 * Leaves the table the terms of a FILTER that read no other, and returns the rest.  If a term can
 * fail, those before it may be its guards, so all stay together.
 */
static Node *
take_filter(ZmSplit *split, Aggref *aggref)
{
	bool stays_whole = can_fail(split, aggref->aggfilter);
	List *ours = NIL;
	List *theirs = NIL;
	ListCell *cell;

	foreach(cell, make_ands_implicit(aggref->aggfilter))
	{
		if (stays_whole || reads_others(split, lfirst(cell)))
			theirs = lappend(theirs, lfirst(cell));
		else
			ours = lappend(ours, lfirst(cell));
	}
	aggref->aggfilter = ours != NIL ? make_ands_explicit(ours) : NULL;
	return (Node *) make_ands_explicit(theirs);
}

/* Can the aggregate's input be taken apart by state_of_case()? */
bool
zm_is_choice(const Aggref *aggref)
{
	return list_length(aggref->args) == 1 &&
		   IsA(first_input(aggref), CaseExpr) &&
		   ((CaseExpr *) first_input(aggref))->arg == NULL;
}

/* An expression for the state of the aggregate, over the rows that one joined row stands for. */
static Node *
state_of(ZmSplit *split, Aggref *aggref)
{
	Node *input = first_input(aggref);

	if (!reads_others(split, aggref))
		return state_of_table(split, aggref);
	aggref = copyObjectImpl(aggref);
	if (!reads_others(split, aggref->args))
		return state_if(split, take_filter(split, aggref), aggref,
						no_state(aggref));
	if (zm_is_choice(aggref) && aggref->aggfilter == NULL)
		return state_of_case(split, aggref, (CaseExpr *) input);
	if (is_extreme(aggref))
		return zm_choose(carry_columns((Node *) aggref->aggfilter, split),
						 carry_columns(input, split), no_state(aggref));
	if (is_count(aggref))
	{
		aggref->aggfilter = (Expr *) make_and_qual((Node *) aggref->aggfilter,
												   zm_is_not_null(input));
		aggref->aggfnoid = F_COUNT_;
		aggref->aggstar = true;
		aggref->args = aggref->aggargtypes = NIL;
		return state_of(split, aggref);
	}
	split->has_failed = true;
	return no_state(aggref);
}

/* Splits the keys and partial Aggrefs of a grouping, in a ZmSplit that has only its first fields set.  Returns false if it cannot. */
bool
zm_split_grouping(ZmSplit *split, List *exprs)
{
	ListCell *cell;

	if (contain_volatile_functions((Node *) exprs) ||
		contain_subplans((Node *) exprs))
		return false;
	foreach(cell, exprs)
		split->above =
			lappend(split->above, IsA(lfirst(cell), Aggref)
									  ? state_of(split, lfirst(cell))
									  : carry_parts(lfirst(cell), split));
	return !split->has_failed;
}
