/*
 * effort.c
 *	  What it costs to build a search's condition, and to test a row against it.
 *
 * Core's cost of the clauses would mislead, because we treat lists differently: a
 * list of n values or rows is sorted once, and then a row takes log n comparisons.
 */
#include "postgres.h"

#include <math.h>

#include "miscadmin.h"
#include "optimizer/optimizer.h"

#include "plan/clause/clauses.h"
#include "plan/cost/effort.h"
#include "plan/cost/prices.h"

/* In comparisons.  "columns" has a bit for each that a list could be guarded by. */
typedef struct Effort
{
	double build;
	double per_row;
	uint32 columns;
} Effort;

static Effort
comparison_effort(const ZmMatch *match, ZmInstruction instruction)
{
	const ZmColumn *column = &match->index->columns[instruction.column];
	double weight = column->order == ZM_ORDER_KEY ? ZM_KEY_COMPARISON_COST
					: column->order == ZM_ORDER_BYTES
						? 1
						: ZM_FUNCTION_COMPARISON_COST;
	Effort effort = {0, 1, (uint32) 1 << instruction.column};

	if (instruction.opcode == ZM_OP_ANY || instruction.opcode == ZM_OP_ALL)
	{
		double length = zm_list_length(match, instruction.operand);
		double steps = weight * log2(length + 1);

		effort.build = length * steps;
		effort.per_row = Max(steps, 1);
	}
	return effort;
}

/* Of the AND or the OR of the next "count" terms, split as the program will be. */
static Effort
terms_effort(const ZmMatch *match, const List *code, int *position, int count)
{
	ZmInstruction next;
	Effort a;
	Effort b;

	check_stack_depth();
	if (count == 1)
	{
		next = zm_instruction_decode(list_nth(code, (*position)++));
		if (next.opcode <= ZM_OP_OR)
			return terms_effort(match, code, position, next.operand);
		return next.opcode >= ZM_OP_COMPARE
				   ? comparison_effort(match, next)
				   : (Effort){0, next.opcode == ZM_OP_IS_NULL ||
									 next.opcode == ZM_OP_NOT_NULL};
	}

	a = terms_effort(match, code, position, count / 2);
	b = terms_effort(match, code, position, count - count / 2);
	if (count == 2 || (a.columns & b.columns) == 0)
		return (Effort){a.build + b.build, a.per_row + b.per_row,
						count == 2 ? a.columns | b.columns : 0};

	/* Halves with a column in common are folded or guarded, and seldom entered. */
	return (Effort){a.build + b.build + count,
					Max(a.per_row, b.per_row) + ZM_KEY_COMPARISON_COST,
					a.columns & b.columns};
}

/* The cost of building the condition of the match, and of testing one row. */
QualCost
zm_condition_cost(const ZmMatch *match)
{
	List *code = zm_match_code(match);
	Effort effort = {0};
	int position = 0;

	if (code != NIL)
		effort =
			terms_effort(match, code, &position, zm_program_count_terms(code));
	return (QualCost){effort.build * cpu_operator_cost,
					  effort.per_row * cpu_operator_cost};
}
