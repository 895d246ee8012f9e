/*
 * program.c
 *	  Evaluates a program's arguments, and builds its condition.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "miscadmin.h"

#include "predicate/mapping.h"

typedef struct Run
{
	const List *program;
	int position;
	const ZmColumn *columns;
	ZmArgumentFetcher fetch;
	void *arg;
} Run;

List *
zm_instruction_encode(ZmInstruction instruction)
{
	return list_concat(list_make5_int(instruction.opcode, instruction.operand,
									  instruction.column, instruction.strategy,
									  (int) instruction.type),
					   instruction.steps);
}

ZmInstruction
zm_instruction_decode(const List *encoded)
{
	return (ZmInstruction){.opcode = list_nth_int(encoded, 0),
						   .operand = list_nth_int(encoded, 1),
						   .column = list_nth_int(encoded, 2),
						   .strategy = list_nth_int(encoded, 3),
						   .type = (Oid) list_nth_int(encoded, 4),
						   .steps = list_copy_tail(encoded, 5)};
}

/* A bit for each column that the program compares with an argument. */
uint32
zm_program_columns(const List *program)
{
	uint32 columns = 0;
	ListCell *cell;

	foreach(cell, program)
	{
		ZmInstruction instruction = zm_instruction_decode(lfirst(cell));

		if (instruction.opcode >= ZM_OP_COMPARE)
			columns |= (uint32) 1 << instruction.column;
	}
	return columns;
}

static ZmInstruction
next_instruction(Run *run)
{
	return zm_instruction_decode(list_nth(run->program, run->position++));
}

static void
skip_terms(Run *run, int count)
{
	while (count-- > 0)
	{
		ZmInstruction next = next_instruction(run);

		if (next.opcode == ZM_OP_AND || next.opcode == ZM_OP_OR)
			count += next.operand;
	}
}

static ZmCond *
run_with_argument(Run *run, ZmInstruction next, const ZmColumn *column)
{
	bool isnull;
	Datum value = run->fetch(run->arg, next.operand, &isnull);

	if (isnull)
		return zm_cond_make(ZM_COND_FALSE, NULL);

	switch (next.opcode)
	{
		case ZM_OP_BOOLEAN:
			return zm_cond_make(
				DatumGetBool(value) ? ZM_COND_TRUE : ZM_COND_FALSE, NULL);
		case ZM_OP_COMPARE:
			return zm_cond_compare(column, next.strategy, next.type, value);
		case ZM_OP_ANY:
		case ZM_OP_ALL:
			return zm_cond_compare_array(column, next.strategy, next.type,
										 value, next.opcode == ZM_OP_ANY);
		case ZM_OP_LIKE:
		case ZM_OP_STARTS_WITH:
			return zm_cond_prefix(column, value, next.opcode == ZM_OP_LIKE);
		default:
			elog(ERROR, "unrecognized zonemap opcode: %d", (int) next.opcode);
	}
}

static ZmCond *
run_mapped(Run *run, ZmInstruction next, const ZmColumn *column)
{
	ZmMapping *mapping = NULL;
	ZmColumn result = zm_mapping_stand_in(column, TIMESTAMPTZOID);

	if (column->type.key != ZM_KEY_UUID)
	{
		mapping = zm_mapping_create(next.steps, run->fetch, run->arg);
		/* Every result is NULL, which still satisfies ALL of an empty array. */
		if (mapping == NULL)
			return zm_cond_make(
				next.opcode == ZM_OP_ALL ? ZM_COND_MAYBE : ZM_COND_FALSE, NULL);
		result = zm_mapping_stand_in(column, zm_mapping_result_type(mapping));
	}
	return zm_cond_unmap(run_with_argument(run, next, &result), mapping,
						 column);
}

static ZmCond *run_term(Run *run);

/*
 * Once the outcome is known, later arguments are not evaluated, as they would
 * not be by the executor.  Halving keeps long lists from being quadratic.
 */
static ZmCond *
run_terms(Run *run, bool is_and, int count)
{
	ZmCond *left;
	ZmCond *right;

	if (count == 1)
		return run_term(run);

	left = run_terms(run, is_and, count / 2);
	if (left->type == (is_and ? ZM_COND_FALSE : ZM_COND_TRUE))
	{
		skip_terms(run, count - count / 2);
		return left;
	}
	right = run_terms(run, is_and, count - count / 2);
	return is_and ? zm_cond_and(left, right) : zm_cond_or(left, right);
}

static ZmCond *
run_term(Run *run)
{
	ZmInstruction next = next_instruction(run);

	check_stack_depth();
	CHECK_FOR_INTERRUPTS();

	switch (next.opcode)
	{
		case ZM_OP_AND:
		case ZM_OP_OR:
			return run_terms(run, next.opcode == ZM_OP_AND, next.operand);
		case ZM_OP_MAYBE:
			return zm_cond_make(ZM_COND_MAYBE, NULL);
		case ZM_OP_IS_NULL:
			return zm_cond_make(ZM_COND_IS_NULL, &run->columns[next.column]);
		case ZM_OP_NOT_NULL:
			return zm_cond_make(ZM_COND_NOT_NULL, &run->columns[next.column]);
		default:
			if (next.steps != NIL)
				return run_mapped(run, next, &run->columns[next.column]);
			return run_with_argument(run, next, &run->columns[next.column]);
	}
}

/*
 * The AND of the program's terms.  It is built in the current memory context,
 * and may point into the arguments.
 */
ZmCond *
zm_program_run(const List *program, const ZmColumn *columns,
			   ZmArgumentFetcher fetch, void *arg)
{
	Run run = {program, 0, columns, fetch, arg};
	ZmCond *cond =
		program != NIL ? run_term(&run) : zm_cond_make(ZM_COND_TRUE, NULL);

	while (run.position < list_length(program) && cond->type != ZM_COND_FALSE)
		cond = zm_cond_and(cond, run_term(&run));
	return cond;
}
