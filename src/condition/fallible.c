/*
 * fallible.c
 *	  Arguments whose evaluation can fail.
 *
 * A sequential scan evaluates the "1 / $1" of "id > 0 OR id = 1 / $1" only if
 * some row gets that far.  We need its value before we read any row, so we must
 * not let its error end the statement.  Instead the comparison admits every row,
 * and the executor raises the error if a row does reach it.
 *
 * Catching an error normally takes a subtransaction, to release the locks, pins
 * and files that the failed code held.  None can start in a parallel query before
 * PostgreSQL 17, and one for each outer row of a join is costly.  So we catch only
 * the errors of built-in functions that compute on plain scalars, which hold
 * nothing but memory.
 */
#include "postgres.h"

#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "executor/executor.h"
#include "nodes/nodeFuncs.h"
#include "nodes/pathnodes.h"
#include "utils/fmgroids.h"
#include "utils/fmgrtab.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "condition/fallible.h"

static bool
is_time_type(Oid type)
{
	return type == DATEOID || type == TIMEOID || type == TIMETZOID ||
		   type == TIMESTAMPOID || type == TIMESTAMPTZOID ||
		   type == INTERVALOID;
}

/* Can values of the type be read and computed on without the catalogs? */
static bool
is_plain_type(Oid type)
{
	switch (type)
	{
		case BOOLOID:
		case INT2OID:
		case INT4OID:
		case INT8OID:
		case FLOAT4OID:
		case FLOAT8OID:
		case NUMERICOID:
		case TEXTOID:
		case VARCHAROID:
		case BPCHAROID:
		case NAMEOID:
		case BYTEAOID:
		case UUIDOID:
		case JSONBOID:
			return true;
		default:
			return is_time_type(type) ||
				   (type_is_array(type) &&
					is_plain_type(get_element_type(type)));
	}
}

/* A domain's constraints run when a value is made, and not when one is read. */
static Oid
operand_type(const Node *operand)
{
	return getBaseType(exprType(operand));
}

static bool
compares_enums(Oid function)
{
	return function == F_ENUM_EQ || function == F_ENUM_NE ||
		   function == F_ENUM_LT || function == F_ENUM_LE ||
		   function == F_ENUM_GT || function == F_ENUM_GE;
}

static ZmRisk
call_risk(Oid function, Oid result_type, const List *args)
{
	bool uses_time = is_time_type(result_type);
	ListCell *cell;

	if (function > fmgr_last_builtin_oid ||
		fmgr_builtin_oid_index[function] == InvalidOidBuiltinMapping)
		return ZM_RISK_OPAQUE;

	/* A leakproof function raises no error that depends on its arguments. */
	if (function == F_NOW || compares_enums(function) ||
		get_func_leakproof(function))
		return ZM_RISK_NONE;

	if (!is_plain_type(result_type))
		return ZM_RISK_OPAQUE;
	foreach(cell, args)
	{
		Oid type = operand_type(lfirst(cell));

		if (!is_plain_type(type))
			return ZM_RISK_OPAQUE;
		uses_time |= is_time_type(type);
	}

	/* Of the stable functions, these depend on nothing but settings. */
	if (uses_time || function == F_CURRENT_SETTING_TEXT ||
		function == F_CURRENT_SETTING_TEXT_BOOL ||
		func_volatile(function) == PROVOLATILE_IMMUTABLE)
		return ZM_RISK_CATCHABLE;
	return ZM_RISK_OPAQUE;
}

/* The risk of one node, apart from that of its operands. */
static ZmRisk
node_risk(Node *node)
{
	switch (nodeTag(node))
	{
		case T_List:
		case T_Const:
		case T_Param:
		case T_Var:
		case T_RelabelType:
		case T_BoolExpr:
		case T_NullTest:
		case T_BooleanTest:
		case T_CoalesceExpr:
		case T_CaseExpr:
		case T_CaseTestExpr:
		case T_CoerceToDomainValue:
		case T_SQLValueFunction:
		case T_ArrayCoerceExpr:
			return ZM_RISK_NONE;
		case T_ArrayExpr:
			return ((ArrayExpr *) node)->multidims ? ZM_RISK_CATCHABLE
												   : ZM_RISK_NONE;
		case T_MinMaxExpr:
			return is_plain_type(exprType(node)) ? ZM_RISK_CATCHABLE
												 : ZM_RISK_OPAQUE;
		case T_CoerceViaIO:
			return is_plain_type(exprType(node)) &&
						   is_plain_type(operand_type(
							   (Node *) ((CoerceViaIO *) node)->arg))
					   ? ZM_RISK_CATCHABLE
					   : ZM_RISK_OPAQUE;
		case T_FuncExpr:
			return call_risk(((FuncExpr *) node)->funcid, exprType(node),
							 ((FuncExpr *) node)->args);
		case T_OpExpr:
		case T_DistinctExpr:
		case T_NullIfExpr:
			return call_risk(get_opcode(((OpExpr *) node)->opno),
							 exprType(node), ((OpExpr *) node)->args);
		case T_ScalarArrayOpExpr:
			return call_risk(get_opcode(((ScalarArrayOpExpr *) node)->opno),
							 BOOLOID, ((ScalarArrayOpExpr *) node)->args);
		default:
			return ZM_RISK_OPAQUE;
	}
}

static bool
raise_risk(Node *node, void *worst)
{
	ZmRisk risk;

	/* The outer side of the join computes a placeholder, and passes it to us. */
	if (node == NULL || IsA(node, PlaceHolderVar))
		return false;
	risk = node_risk(node);
	*(ZmRisk *) worst = Max(*(ZmRisk *) worst, risk);
	return risk == ZM_RISK_OPAQUE ||
		   expression_tree_walker(node, raise_risk, worst);
}

/* How evaluating an expression can fail, once its parameters have their values. */
ZmRisk
zm_expression_risk(Node *expr)
{
	ZmRisk worst = ZM_RISK_NONE;

	raise_risk(expr, &worst);
	return worst;
}

/*
 * Calls a function that evaluates an expression of ZM_RISK_CATCHABLE, and returns
 * false if that rejects its input.  Other errors, such as a cancel, go on.
 */
bool
zm_try(void (*evaluate)(void *arg), void *arg)
{
	MemoryContext context = CurrentMemoryContext;
	volatile bool succeeded = true;

	PG_TRY();
	{
		evaluate(arg);
	}
	PG_CATCH();
	{
		int category = ERRCODE_TO_CATEGORY(geterrcode());

		if (category != ERRCODE_DATA_EXCEPTION &&
			category != ERRCODE_FEATURE_NOT_SUPPORTED &&
			category != ERRCODE_PROGRAM_LIMIT_EXCEEDED &&
			category != ERRCODE_SYNTAX_ERROR_OR_ACCESS_RULE_VIOLATION)
			PG_RE_THROW();
		MemoryContextSwitchTo(context);
		FlushErrorState();
		succeeded = false;
	}
	PG_END_TRY();
	return succeeded;
}

/* The expression's state, which is compiled if need be. */
ExprState *
zm_fallible_state(ZmFallible *fallible)
{
	MemoryContext old;

	if (fallible->state != NULL)
		return fallible->state;
	if (fallible->memory == NULL)
		fallible->memory =
			AllocSetContextCreate(fallible->context->ecxt_per_query_memory,
								  "zonemap argument", ALLOCSET_SMALL_SIZES);
	MemoryContextReset(fallible->memory);
	old = MemoryContextSwitchTo(fallible->memory);
	fallible->state = ExecInitExprWithParams(
		fallible->expr, fallible->context->ecxt_param_list_info);
	MemoryContextSwitchTo(old);
	return fallible->state;
}

typedef struct Evaluation
{
	ExprState *state;
	ExprContext *context;
	NullableDatum *result;
} Evaluation;

static void
evaluate_state(void *arg)
{
	const Evaluation *evaluation = arg;

	evaluation->result->value = ExecEvalExpr(
		evaluation->state, evaluation->context, &evaluation->result->isnull);
}

/*
 * Evaluates the expression under zm_try().  An error can leave what a function keeps between
 * calls half made, so the state is then given up.
 */
bool
zm_try_evaluate(ZmFallible *fallible, NullableDatum *result)
{
	Evaluation evaluation = {zm_fallible_state(fallible), fallible->context,
							 result};

	if (zm_try(evaluate_state, &evaluation))
		return true;
	fallible->state = NULL;
	return false;
}
