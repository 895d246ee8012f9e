/*
 * times.c
 *	  Recognizes the expressions of a time that summaries can follow.
 *
 * There are three sorts, each of which builds on the one before:
 *
 *	a mapping		date_trunc('day', ts AT TIME ZONE 'Asia/Seoul'), which gives a time again
 *	a line			extract(epoch FROM ts) / 300, which keeps the order (arithmetic.c)
 *	a bucket		a mapping, or a line that rounds, or extract() or to_char() of a time
 *
 * A mapping or a line can be solved for the column, so a comparison with one becomes ranges.  Of
 * a bucket we know only for how long it keeps its value, but that serves any expression of it.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "utils/fmgroids.h"

#include "compat.h"
#include "plan/clause/arithmetic.h"
#include "plan/clause/times.h"

static const ZmColumn *
match_steps(ZmMatch *match, Node *expr, int depth, List **steps)
{
	FuncExpr call;
	const ZmStepInfo *info = zm_step_info(expr, &call);
	const ZmColumn *column;
	Node *value;

	/* The last place is for a period. */
	if (info == NULL || depth == ZM_MAX_STEPS - 1)
		return NULL;

	value = list_nth(call.args, info->value_arg);
	column = zm_match_column(match, value);
	if (column == NULL)
		column = match_steps(match, value, depth + 1, steps);
	if (column == NULL || column->order != ZM_ORDER_KEY)
		return NULL;

	*steps = zm_steps_append(*steps, info, call.funcid,
							 list_length(match->arguments));
	for (int i = 0; i < info->nargs; i++)
	{
		if (i == info->value_arg)
			continue;
		if (!zm_is_argument(match, list_nth(call.args, i)))
			return NULL;
		match->arguments = lappend(match->arguments, list_nth(call.args, i));
	}
	return column;
}

/*
 * The column that the expression is a mapping of, or NULL.  Adds to the match's
 * arguments, even if it fails.
 */
const ZmColumn *
zm_match_mapping(ZmMatch *match, Node *expr, List **steps)
{
	*steps = NIL;
	return match_steps(match, expr, 0, steps);
}

/* The same, but the expression may also be the column itself, which then must have bounds. */
const ZmColumn *
zm_match_time(ZmMatch *match, Node *expr, List **steps)
{
	const ZmColumn *column = zm_match_column(match, expr);

	*steps = NIL;
	if (column == NULL)
		column = zm_match_mapping(match, expr, steps);
	if (column == NULL || column->order != ZM_ORDER_KEY ||
		zm_is_equality_only(column) ||
		(*steps == NIL && column->input_type != exprType(expr)))
		return NULL;
	return column;
}

/* Is the expression a time that we can follow?  "has_steps" says whether it is a mapping. */
static bool
is_time(ZmMatch *match, Node *expr, bool *has_steps)
{
	int narguments = list_length(match->arguments);
	List *steps;
	bool found = zm_match_time(match, expr, &steps) != NULL;

	match->arguments = list_truncate(match->arguments, narguments);
	*has_steps = steps != NIL;
	return found;
}

/* Every line and bucket has a call or an integer division in it.  Most clauses have neither. */
static bool
has_call_or_division(Node *node, void *arg)
{
	if (node == NULL || IsA(node, Var) || IsA(node, Const))
		return false;
	switch (IsA(node, OpExpr) ? ((const OpExpr *) node)->opfuncid : InvalidOid)
	{
		case F_INT4DIV:
		case F_INT42DIV:
		case F_INT48DIV:
		case F_INT8DIV:
		case F_INT82DIV:
		case F_INT84DIV:
		case F_INT4MOD:
		case F_INT8MOD:
			return true;
		default:
			return IsA(node, FuncExpr) ||
				   expression_tree_walker(node, has_call_or_division, arg);
	}
}

/* Returns the time that the expression is a line of, or NULL. */
Node *
zm_match_line(ZmMatch *match, Node *expr, ZmLine *line)
{
	Node *time = has_call_or_division(expr, NULL)
					 ? zm_unwind_arithmetic(expr, line)
					 : NULL;
	bool has_steps;

	/* "id + 0" is how people keep an index out of a query, so an integer must be divided. */
	if (time == NULL ||
		(zm_is_integer_time(line->period.type) && line->period.stride == 1))
		return NULL;
	return is_time(match, time, &has_steps) ? time : NULL;
}

static const text *
text_constant(const Node *expr)
{
	const Const *constant = (const Const *) expr;

	return IsA(expr, Const) && !constant->constisnull
			   ? DatumGetTextPP(constant->constvalue)
			   : NULL;
}

/* Returns the time that a call reads the calendar of, or NULL. */
static Node *
match_reading(const FuncExpr *call, ZmPeriod *period)
{
	const text *what;

	switch (call->funcid)
	{
		case F_EXTRACT_TEXT_DATE:
		case F_EXTRACT_TEXT_TIMESTAMP:
		case F_EXTRACT_TEXT_TIMESTAMPTZ:
		case F_DATE_PART_TEXT_DATE:
		case F_DATE_PART_TEXT_TIMESTAMP:
		case F_DATE_PART_TEXT_TIMESTAMPTZ:
			what = text_constant(linitial(call->args));
			return what != NULL &&
						   zm_period_of_field(exprType(lsecond(call->args)),
											  what, period)
					   ? lsecond(call->args)
					   : NULL;
		case F_TO_CHAR_TIMESTAMP_TEXT:
		case F_TO_CHAR_TIMESTAMPTZ_TEXT:
			what = text_constant(lsecond(call->args));
			return what != NULL &&
						   zm_period_of_pattern(exprType(linitial(call->args)),
												what, period)
					   ? linitial(call->args)
					   : NULL;
		default:
			return NULL;
	}
}

/* Is the expression a bucket?  Describes it if so.  The match does not change. */
bool
zm_match_bucket(ZmMatch *match, Node *expr, ZmTimeBucket *bucket)
{
	bool has_steps;
	ZmLine line;

	if (!IsA(expr, FuncExpr) && !IsA(expr, OpExpr))
		return false;
	*bucket = (ZmTimeBucket){.time = expr};
	if (is_time(match, expr, &has_steps))
		return has_steps;

	bucket->has_period = true;
	bucket->time = zm_match_line(match, expr, &line);
	if (bucket->time != NULL && line.period.stride > 1)
	{
		bucket->period = line.period;
		return true;
	}
	bucket->time = IsA(expr, FuncExpr)
					   ? match_reading((FuncExpr *) expr, &bucket->period)
					   : NULL;
	return bucket->time != NULL && is_time(match, bucket->time, &has_steps);
}

/* Adds an argument that carries one of our structs to the executor. */
void
zm_add_struct_argument(ZmMatch *match, const void *data, Size size)
{
	bytea *bytes = palloc(VARHDRSZ + size);

	SET_VARSIZE(bytes, VARHDRSZ + size);
	memcpy(VARDATA(bytes), data, size);
	match->arguments = lappend(match->arguments,
							   makeConst(BYTEAOID, -1, InvalidOid, -1,
										 PointerGetDatum(bytes), false, false));
}

/* Gives the steps from a bucket's column to the first time in it.  Adds to the match's arguments. */
const ZmColumn *
zm_bucket_steps(ZmMatch *match, const ZmTimeBucket *bucket, List **steps)
{
	const ZmColumn *column = zm_match_time(match, bucket->time, steps);

	if (bucket->has_period)
	{
		*steps = zm_steps_append(*steps, zm_period_step(bucket->period.type),
								 InvalidOid, list_length(match->arguments));
		zm_add_struct_argument(match, &bucket->period, sizeof(ZmPeriod));
	}
	return column;
}

typedef struct Stepwise
{
	ZmMatch *match;
	ZmTimeBucket *bucket; /* that is fine enough for all those met */
} Stepwise;

/* Does the mapping give one result for a stretch of values? */
static bool
rounds(const Node *time)
{
	FuncExpr call;
	const ZmStepInfo *info = zm_step_info(time, &call);

	return info != NULL && (info->rounding != ZM_ROUND_NONE ||
							rounds(list_nth(call.args, info->value_arg)));
}

/* Is the bucket more than a shift of its column? */
bool
zm_bucket_is_coarse(const ZmTimeBucket *bucket)
{
	return bucket->has_period || rounds(bucket->time);
}

static bool
meet_buckets(Node *node, void *arg)
{
	Stepwise *stepwise = arg;
	ZmTimeBucket *all = stepwise->bucket;
	ZmTimeBucket one;

	if (node == NULL)
		return false;
	if (!zm_match_bucket(stepwise->match, node, &one))
		return IsA(node, Var) ? !zm_is_argument(stepwise->match, node)
							  : expression_tree_walker(node, meet_buckets, arg);
	if (all->time == NULL)
	{
		*all = one;
		return false;
	}
	if (!equal(all->time, one.time))
		return true;
	all->has_period &= one.has_period;
	return all->has_period && !zm_period_refine(&all->period, &one.period);
}

static Node *
put_placeholder(Node *node, void *time)
{
	CoerceToDomainValue *placeholder;

	if (!equal(node, time))
		return expression_tree_mutator(node, put_placeholder, time);
	placeholder = makeNode(CoerceToDomainValue);
	placeholder->typeId = exprType(time);
	placeholder->typeMod = -1;
	placeholder->location = -1;
	return (Node *) placeholder;
}

/*
 * If a clause depends on a row only through buckets of one time, returns it with a placeholder
 * for that time, and gives a bucket on which it is constant.  See condition/stepwise.c.
 */
Node *
zm_match_stepwise(ZmMatch *match, Node *clause, ZmTimeBucket *bucket)
{
	Stepwise stepwise = {match, bucket};

	bucket->time = NULL;
	if (!has_call_or_division(clause, NULL) ||
		meet_buckets(clause, &stepwise) || bucket->time == NULL ||
		!zm_bucket_is_coarse(bucket))
		return NULL;
	clause = put_placeholder(clause, bucket->time);
	return zm_argument_risk(match->root, clause) != ZM_RISK_OPAQUE &&
				   zm_is_argument(match, clause)
			   ? clause
			   : NULL;
}
