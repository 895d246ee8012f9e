/*
 * arithmetic.c
 *	  Reads an expression as arithmetic on a time.
 *
 * The time is an integer, or extract(epoch) of a timestamp.  It may be shifted, scaled and rounded
 * by constants that are whole numbers.  calendar/line.c works out what that comes to.
 */
#include "postgres.h"

#include <math.h>

#include "access/transam.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

#include "condition/unmap.h"
#include "plan/clause/arithmetic.h"

static bool
is_number_type(Oid type)
{
	return zm_is_integer_time(type) || type == FLOAT8OID || type == NUMERICOID;
}

static bool
is_whole_constant(const Node *expr, int64 *number)
{
	const Const *constant = (const Const *) expr;
	double value;

	if (!IsA(expr, Const) || constant->constisnull ||
		!zm_number_is_whole(constant->consttype, constant->constvalue, &value))
		return false;
	*number = (int64) value;
	return true;
}

/* The name of a built-in operator on two numbers, which is one character, or else 0. */
static char
symbol_of(const Node *expr)
{
	const OpExpr *op = (const OpExpr *) expr;
	const char *name;

	if (!IsA(expr, OpExpr) || op->opno >= FirstGenbkiObjectId ||
		list_length(op->args) != 2)
		return 0;
	name = get_opname(op->opno);
	if (name[1] != '\0')
		return 0;
	return name[0];
}

static bool
apply_operator(ZmLine *line, char symbol, Oid type, int64 number)
{
	bool is_integer = zm_is_integer_time(type);

	if (symbol == '/')
		return zm_line_apply(line, ZM_LINE_DIVIDE, number) &&
			   zm_line_apply(
				   line, is_integer ? ZM_LINE_TRUNCATE : ZM_LINE_APPROXIMATE,
				   0);
	return zm_line_apply(line, symbol == '*' ? ZM_LINE_MULTIPLY : ZM_LINE_ADD,
						 symbol == '-' ? -number : number) &&
		   (!is_integer || zm_line_apply(line, ZM_LINE_MAY_OVERFLOW, 0));
}

/* Of integers, t - t % n is t / n * n. */
static Node *
unwind_remainder(const OpExpr *difference, ZmLine *line)
{
	const OpExpr *remainder = lsecond(difference->args);
	Oid type = difference->opresulttype;
	Node *time;
	int64 number;

	if (symbol_of((const Node *) remainder) != '%' ||
		!zm_is_integer_time(type) ||
		!equal(linitial(difference->args), linitial(remainder->args)) ||
		!is_whole_constant(lsecond(remainder->args), &number))
		return NULL;
	time = zm_unwind_arithmetic(linitial(difference->args), line);
	return time != NULL && apply_operator(line, '/', type, number) &&
				   apply_operator(line, '*', type, number)
			   ? time
			   : NULL;
}

static Node *
unwind_operator(const OpExpr *op, char symbol, ZmLine *line)
{
	Node *operand = linitial(op->args);
	Node *time;
	int64 number;

	if (!is_whole_constant(lsecond(op->args), &number))
	{
		if (symbol == '-')
			return unwind_remainder(op, line);
		if (symbol == '/' || !is_whole_constant(operand, &number))
			return NULL;
		operand = lsecond(op->args);
	}
	time = zm_unwind_arithmetic(operand, line);
	return time != NULL &&
				   apply_operator(line, symbol, op->opresulttype, number)
			   ? time
			   : NULL;
}

static Node *
unwind_epoch(const FuncExpr *call, ZmLine *line)
{
	const Const *field = linitial(call->args);

	if (!IsA(field, Const) || field->constisnull ||
		pg_strcasecmp(TextDatumGetCString(field->constvalue), "epoch") != 0)
		return NULL;
	*line = zm_line_of(exprType(lsecond(call->args)));
	return lsecond(call->args);
}

static Node *
unwind_function(const FuncExpr *call, ZmLine *line)
{
	ZmLineOp op;
	Node *time;

	switch (call->funcid)
	{
		case F_EXTRACT_TEXT_TIMESTAMP:
		case F_EXTRACT_TEXT_TIMESTAMPTZ:
		case F_DATE_PART_TEXT_TIMESTAMP:
		case F_DATE_PART_TEXT_TIMESTAMPTZ:
			return unwind_epoch(call, line);
		case F_INT8_INT4:
		case F_NUMERIC_INT4:
		case F_NUMERIC_INT8:
			return zm_unwind_arithmetic(linitial(call->args), line);
		case F_FLOAT8_INT4:
		case F_FLOAT8_INT8:
		case F_FLOAT8_NUMERIC:
			op = ZM_LINE_APPROXIMATE;
			break;
		case F_FLOOR_FLOAT8:
		case F_FLOOR_NUMERIC:
			op = ZM_LINE_FLOOR;
			break;
		case F_TRUNC_FLOAT8:
		case F_TRUNC_NUMERIC:
			op = ZM_LINE_TRUNCATE;
			break;
		case F_CEIL_FLOAT8:
		case F_CEIL_NUMERIC:
		case F_CEILING_FLOAT8:
		case F_CEILING_NUMERIC:
			op = ZM_LINE_CEILING;
			break;
		case F_ROUND_FLOAT8:
		case F_ROUND_NUMERIC:
		case F_INT4_FLOAT8:
		case F_INT4_NUMERIC:
		case F_INT8_FLOAT8:
		case F_INT8_NUMERIC:
			op = ZM_LINE_ROUND;
			break;
		case F_ROUND_NUMERIC_INT4:
		case F_TRUNC_NUMERIC_INT4:
		{
			/* The planner inlines the forms with one argument as these. */
			int64 digits;

			if (!is_whole_constant(lsecond(call->args), &digits) || digits != 0)
				return NULL;
			op = call->funcid == F_ROUND_NUMERIC_INT4 ? ZM_LINE_ROUND
													  : ZM_LINE_TRUNCATE;
			break;
		}
		default:
			return NULL;
	}
	time = zm_unwind_arithmetic(linitial(call->args), line);
	return time != NULL && zm_line_apply(line, op, 0) &&
				   (call->funcresulttype != INT4OID ||
					zm_line_apply(line, ZM_LINE_MAY_OVERFLOW, 0))
			   ? time
			   : NULL;
}

/* The integer time_bucket(width, t [, offset]) is floor((t - offset) / width) * width + offset. */
static Node *
unwind_time_bucket(const FuncExpr *call, ZmLine *line)
{
	int64 width;
	int64 offset = 0;
	Node *time;

	if (!zm_is_time_bucket(call->funcid) ||
		!is_whole_constant(linitial(call->args), &width) ||
		(list_length(call->args) > 2 &&
		 !is_whole_constant(lthird(call->args), &offset)))
		return NULL;
	time = zm_unwind_arithmetic(lsecond(call->args), line);
	return time != NULL && zm_line_apply(line, ZM_LINE_ADD, -offset) &&
				   apply_operator(line, '/', INT8OID, width) &&
				   zm_line_apply(line, ZM_LINE_MULTIPLY, width) &&
				   zm_line_apply(line, ZM_LINE_ADD, offset)
			   ? time
			   : NULL;
}

/*
 * Describes the arithmetic that an expression does, and returns what it does it to, or NULL.
 * That is the timestamp whose epoch is taken, or the first integer that we see no arithmetic in.
 */
Node *
zm_unwind_arithmetic(Node *expr, ZmLine *line)
{
	Oid type = exprType(expr);
	Node *time = NULL;
	char symbol;

	check_stack_depth();
	if (!is_number_type(type))
		return NULL;
	symbol = symbol_of(expr);
	if (symbol != 0 && strchr("+-*/", symbol) != NULL)
		time = unwind_operator((const OpExpr *) expr, symbol, line);
	else if (IsA(expr, FuncExpr))
		time = ((const FuncExpr *) expr)->funcid < FirstNormalObjectId
				   ? unwind_function((const FuncExpr *) expr, line)
				   : unwind_time_bucket((const FuncExpr *) expr, line);
	if (time != NULL || !zm_is_integer_time(type))
		return time;
	*line = zm_line_of(type);
	return expr;
}
