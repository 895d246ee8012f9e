/*
 * arguments.c
 *	  Evaluates the arguments of a node's program.
 *
 * An argument is whatever a column is compared with: a constant, a parameter, or
 * an expression of those.  The program has to know which parameters each depends
 * on, and which of them failed; condition/fallible.c says why.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "executor/nodeSubplan.h"
#include "nodes/nodeFuncs.h"

#include "exec/arguments.h"

/*
 * Returns an argument's value, in the current memory context.  "arg" is the
 * ZmNodeArguments.  An error is not caught.
 */
Datum
zm_argument_value(void *arg, int number, bool *isnull)
{
	ZmNodeArguments *arguments = arg;
	ZmFallible *argument = &arguments->each[number];
	const Const *constant = (const Const *) argument->expr;

	if (!IsA(argument->expr, Const))
		return ExecEvalExpr(zm_fallible_state(argument), arguments->context,
							isnull);
	*isnull = constant->constisnull;
	return constant->constvalue;
}

/*
 * Fetches for the program.  An argument whose error may be caught gives NULL and is counted
 * as a failure.
 */
static Datum
fetch_or_count_failure(void *arg, int number, bool *isnull)
{
	ZmNodeArguments *arguments = arg;
	NullableDatum result;

	if (list_nth_int(arguments->risks, number) != ZM_RISK_CATCHABLE)
		return zm_argument_value(arguments, number, isnull);

	/* A subquery holds pins and locks, so it must not run under zm_try(). */
	ExecSetParamPlanMulti(arguments->arguments.params[number],
						  arguments->context);
	if (!zm_try_evaluate(&arguments->each[number], &result))
	{
		arguments->arguments.failures++;
		result = (NullableDatum){.isnull = true};
	}
	*isnull = result.isnull;
	return result.value;
}

static ZmFallible *
prepare(void *arg, int number)
{
	return &((ZmNodeArguments *) arg)->each[number];
}

static bool
collect_params(Node *node, void *arg)
{
	Bitmapset **params = arg;

	if (node == NULL)
		return false;
	if (IsA(node, Param) && ((Param *) node)->paramkind == PARAM_EXEC)
		*params = bms_add_member(*params, ((Param *) node)->paramid);
	return expression_tree_walker(node, collect_params, arg);
}

/* Compiles the expressions, to be evaluated in the given context. */
void
zm_arguments_init(ZmNodeArguments *arguments, PlanState *node,
				  ExprContext *context, List *exprs, List *risks)
{
	int count = list_length(exprs);
	Bitmapset **params = palloc0(sizeof(Bitmapset *) * count);

	Assert(list_length(risks) == count);
	*arguments =
		(ZmNodeArguments){.arguments = {.fetch = fetch_or_count_failure,
										.prepare = prepare,
										.params = params},
						  .risks = risks,
						  .each = palloc(sizeof(ZmFallible) * count),
						  .context = context};

	for (int i = 0; i < count; i++)
	{
		Node *expr = list_nth(exprs, i);

		arguments->each[i] = (ZmFallible){(Expr *) expr, .context = context};
		if (IsA(expr, Const))
			continue;
		arguments->each[i].state = ExecInitExpr((Expr *) expr, node);
		collect_params(expr, &params[i]);
		arguments->all_params =
			bms_add_members(arguments->all_params, params[i]);
	}
}
