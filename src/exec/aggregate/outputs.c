/*
 * outputs.c
 *	  The query's aggregates, each as the terms that its input splits into.
 *
 * plan/aggregate/aggregate_terms.c says what a term is.  A group accumulates values and counts
 * of rows.  Here a column's total is widened to the aggregate's type, and a constant is multiplied
 * by the number of rows that have it.
 */
#include "postgres.h"

#include <math.h>

#include "executor/executor.h"
#include "nodes/nodeFuncs.h"
#include "utils/lsyscache.h"

#include "exec/aggregate/any_aggregate.h"
#include "exec/aggregate/outputs.h"

/* In place of an input's number: all the group's rows, which need no accumulator. */
#define ALL_ROWS (-1)

typedef struct Term
{
	int input; /* the column's values, or else the rows that count */
	bool has_values;
	ZmSumType sum_type;	 /* of those values */
	int not_null;		 /* an input whose rows do not count, or -1 */
	ExprState *constant; /* NULL if the value does not matter */
	ZmAnyAggregate
		*any; /* NULL unless it is the one term of such an aggregate */
} Term;

struct ZmOutput
{
	ZmAggregateType type;
	ZmSumType sum_type; /* of its argument, if it sums */
	ZmTransition *transition;
	int nterms;
	Term terms[FLEXIBLE_ARRAY_MEMBER];
};

static Term
make_term(const ZmOutputPlan *output, const ZmTermPlan *plan,
		  ZmGrouper *grouper)
{
	ZmInput input = {plan->column >= 0 ? &grouper->index->columns[plan->column]
									   : NULL,
					 plan->filters, plan->computed, output->is_distinct};
	Term term = {.input = ALL_ROWS, .not_null = -1};

	if (output->type == ZM_AGG_OTHER)
	{
		input.any = term.any =
			zm_any_aggregate_create(output->aggref, grouper->groups.holder);
		term.input = zm_grouper_add_input(grouper, output->type, input);
		return term;
	}
	if (plan->computed != NIL)
		input.column = zm_column_of_result(linitial(plan->computed));
	if (input.column != NULL && !plan->of_nulls)
	{
		term.input = zm_grouper_add_input(grouper, output->type, input);
		term.has_values = true;
		term.sum_type = zm_sum_type_of(input.column->input_type);
		return term;
	}
	if ((plan->filters.passes | plan->filters.fails) != 0)
		term.input = zm_grouper_add_input(grouper, ZM_AGG_COUNT,
										  (ZmInput){NULL, plan->filters});
	if (input.column != NULL)
		term.not_null = zm_grouper_add_input(grouper, ZM_AGG_COUNT, input);
	term.constant = ExecInitExpr(plan->constant, grouper->node);
	return term;
}

/* Sets an aggregate up, and has the grouper accumulate what it needs. */
ZmOutput *
zm_output_create(const ZmOutputPlan *plan, ZmGrouper *grouper)
{
	const Aggref *aggref = plan->aggref;
	const List *terms = plan->terms;
	ZmOutput *output =
		palloc0(offsetof(ZmOutput, terms) + sizeof(Term) * list_length(terms));

	output->type = plan->type;
	if (zm_aggregate_sums(output->type))
		output->sum_type = zm_sum_type_of(getBaseType(
			exprType((Node *) linitial_node(TargetEntry, aggref->args)->expr)));
	if (output->type != ZM_AGG_OTHER)
		output->transition = zm_transition_create(aggref, output->type);
	output->nterms = list_length(terms);
	for (int i = 0; i < output->nterms; i++)
		output->terms[i] = make_term(plan, list_nth(terms, i), grouper);
	return output;
}

/* How many states the aggregate has for each group. */
int
zm_output_terms(const ZmOutput *output)
{
	return output->nterms;
}

/* A constant is evaluated only if some row has it, as it may fail. */
static void
accumulate_constant(const ZmOutput *output, const Term *term,
					ZmAccumulator *accumulator, ExprContext *context)
{
	bool isnull;
	Datum value = ExecEvalExpr(term->constant, context, &isnull);

	if (isnull)
		accumulator->count = 0;
	else if (zm_aggregate_sums(output->type))
		accumulator->total =
			zm_total_of_copies(output->sum_type, value, accumulator->count);
	else
		accumulator->extremes[output->type == ZM_AGG_MAX].value = value;
}

/* The transition state of one term in a group, in the current memory context. */
NullableDatum
zm_output_state(const ZmOutput *output, int number, const ZmGroup *group,
				ExprContext *context)
{
	ZmAccumulator accumulator = {0};

	if (output->type == ZM_AGG_OTHER)
		return zm_any_aggregate_state(
			output->terms->any, number == 0
									? &group->accumulators[output->terms->input]
									: &accumulator);
	if (number < output->nterms)
	{
		const Term *term = &output->terms[number];

		if (term->input == ALL_ROWS)
			accumulator.count = group->rows;
		else
			accumulator = group->accumulators[term->input];
		if (term->not_null >= 0)
			accumulator.count -= group->accumulators[term->not_null].count;

		if (term->has_values && zm_aggregate_sums(output->type))
			zm_total_widen(term->sum_type, output->sum_type,
						   &accumulator.total);
		else if (term->constant != NULL && accumulator.count > 0)
			accumulate_constant(output, term, &accumulator, context);
	}
	return zm_transition_state(output->transition, output->sum_type,
							   &accumulator);
}

/* About the value of a count, a sum or an average of one term.  NaN if it is NULL, or not so simple. */
float8
zm_output_roughly(const ZmOutput *output, const ZmGroup *group)
{
	const Term *term = output->terms;
	const ZmAccumulator *accumulator;
	const ZmSum *sum;
	float8 total;

	if (output->nterms != 1 || term->constant != NULL)
		return NAN;
	if (term->input == ALL_ROWS)
		return (float8) group->rows;
	accumulator = &group->accumulators[term->input];
	sum = &accumulator->total.held;
	if (output->type == ZM_AGG_COUNT)
		return (float8) accumulator->count;
	if (sum->flags != ZM_SUM_PRESENT || accumulator->total.has_excess ||
		term->sum_type == ZM_SUM_INTERVAL || sum->scale > ZM_MAX_SCALE)
		return NAN;
	total = zm_sum_is_float(term->sum_type)
				? sum->real
				: (float8) sum->integer / (float8) zm_powers_of_ten[sum->scale];
	return output->type == ZM_AGG_AVG ? total / (float8) accumulator->count
									  : total;
}
