/*
 * program.c
 *	  Evaluates a program's arguments, and builds its condition.
 *
 * A scan on the inner side of a join builds its condition for every outer row,
 * and mostly just one argument has changed.  In "id = outer.id AND r IN (a long
 * list)" the list must not be sorted again.  So the program is loaded as a binary
 * tree of terms, and a term that is costly to build keeps its condition until a
 * parameter that it depends on changes.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/memutils.h"

#include "condition/program.h"
#include "condition/stepwise.h"
#include "condition/unmap.h"

/* An AND or an OR of this many instructions is costly, as lists and mappings are. */
#define MANY_INSTRUCTIONS 8

typedef struct Term
{
	ZmInstruction instruction;
	struct Term *halves[2]; /* of AND and OR */
	int weight;				/* in simple comparisons, roughly */
	Bitmapset *params;		/* that its arguments depend on */
	MemoryContext context;	/* NULL unless it keeps its condition */
	ZmCond *cond;			/* NULL if that is to be built */
} Term;

struct ZmProgram
{
	const ZmColumn *columns;
	ZmArguments *arguments;
	Term *root;	   /* NULL if there are no terms */
	List *keepers; /* the terms that keep their conditions */
};

/* An instruction as a plan stores it. */
List *
zm_instruction_encode(ZmInstruction instruction)
{
	return list_concat(list_make5_int(instruction.opcode, instruction.operand,
									  instruction.column, instruction.strategy,
									  (int) instruction.type),
					   instruction.steps);
}

/* The reverse of zm_instruction_encode(). */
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

/* A bit for each column that the instructions compare with an argument. */
uint32
zm_program_columns(const List *code)
{
	uint32 columns = 0;
	ListCell *cell;

	foreach(cell, code)
	{
		ZmInstruction instruction = zm_instruction_decode(lfirst(cell));

		if (instruction.opcode >= ZM_OP_COMPARE)
			columns |= (uint32) 1 << instruction.column;
	}
	return columns;
}

/* The number of terms that the whole program is the AND of. */
int
zm_program_count_terms(const List *code)
{
	int count = list_length(code);
	ListCell *cell;

	foreach(cell, code)
	{
		if (linitial_int(lfirst(cell)) <= ZM_OP_OR)
			count -= lsecond_int(lfirst(cell));
	}
	return count;
}

static void
keep_if_costly(ZmProgram *program, Term *term)
{
	if (term->weight < MANY_INSTRUCTIONS)
		return;
	term->context = AllocSetContextCreate(
		CurrentMemoryContext, "zonemap condition", ALLOCSET_START_SMALL_SIZES);
	program->keepers = lappend(program->keepers, term);
}

static Term *
load_leaf(const ZmProgram *program, ZmInstruction instruction)
{
	Bitmapset *const *params = program->arguments->params;
	Term *term = palloc0(sizeof(Term));
	int first = instruction.operand;

	term->instruction = instruction;
	term->weight = instruction.opcode == ZM_OP_ANY ||
						   instruction.opcode == ZM_OP_ALL ||
						   instruction.steps != NIL
					   ? MANY_INSTRUCTIONS
					   : 1;
	if (params == NULL || instruction.opcode < ZM_OP_BOOLEAN)
		return term;

	/* A mapping's own arguments come just before the one compared with. */
	if (list_length(instruction.steps) > 1)
		first = lsecond_int(instruction.steps);
	for (int i = first; i <= instruction.operand; i++)
		term->params = bms_add_members(term->params, params[i]);
	return term;
}

/* Loads the AND or the OR of the next "count" terms, as a balanced tree. */
static Term *
load_terms(ZmProgram *program, const List *code, int *next_instruction,
		   ZmOpcode opcode, int count)
{
	Term *term;

	check_stack_depth();
	CHECK_FOR_INTERRUPTS();
	Assert(count > 0);
	if (count == 1)
	{
		ZmInstruction next =
			zm_instruction_decode(list_nth(code, (*next_instruction)++));

		if (next.opcode > ZM_OP_OR)
			return load_leaf(program, next);
		return load_terms(program, code, next_instruction, next.opcode,
						  next.operand);
	}

	term = palloc0(sizeof(Term));
	term->instruction.opcode = opcode;
	for (int i = 0; i < 2; i++)
	{
		term->halves[i] = load_terms(program, code, next_instruction, opcode,
									 (count + i) / 2);
		term->weight += term->halves[i]->weight;
		term->params = bms_add_members(term->params, term->halves[i]->params);
	}

	/* A half that changes whenever the whole does is built along with it. */
	for (int i = 0; i < 2; i++)
	{
		if (!bms_equal(term->halves[i]->params, term->params))
			keep_if_costly(program, term->halves[i]);
	}
	return term;
}

/*
 * Readies a program to be run any number of times.  It is allocated in the
 * current memory context, and points to the columns and the arguments.
 */
ZmProgram *
zm_program_load(const List *code, const ZmColumn *columns,
				ZmArguments *arguments)
{
	ZmProgram *program = palloc0(sizeof(ZmProgram));
	int next_instruction = 0;

	program->columns = columns;
	program->arguments = arguments;
	if (code == NIL)
		return program;

	program->root = load_terms(program, code, &next_instruction, ZM_OP_AND,
							   zm_program_count_terms(code));
	Assert(next_instruction == list_length(code));
	if (arguments->params != NULL)
		keep_if_costly(program, program->root);
	return program;
}

/* Has the next run build again whatever depends on these parameters. */
void
zm_program_invalidate(ZmProgram *program, const Bitmapset *changed)
{
	ListCell *cell;

	foreach(cell, program->keepers)
	{
		Term *term = lfirst(cell);

		if (bms_overlap(term->params, changed))
			term->cond = NULL;
	}
}

static ZmCond *
run_with_argument(ZmArguments *arguments, const ZmInstruction *next,
				  const ZmColumn *column)
{
	bool isnull;
	Datum value = arguments->fetch(arguments, next->operand, &isnull);

	if (isnull)
		return zm_cond_make(ZM_COND_FALSE, NULL);

	switch (next->opcode)
	{
		case ZM_OP_BOOLEAN:
			return zm_cond_make(
				DatumGetBool(value) ? ZM_COND_TRUE : ZM_COND_FALSE, NULL);
		case ZM_OP_COMPARE:
			return zm_cond_compare(column, next->strategy, next->type, value);
		case ZM_OP_ANY:
		case ZM_OP_ALL:
			return zm_cond_compare_array(column, next->strategy, next->type,
										 value, next->opcode == ZM_OP_ANY,
										 arguments->for_estimate);
		case ZM_OP_WITHIN:
			return zm_cond_within(column, next->type, value);
		case ZM_OP_LINE:
			return zm_cond_on_line(column,
								   zm_fetch_struct(arguments->fetch, arguments,
												   next->operand - 1,
												   sizeof(ZmLine)),
								   next->strategy, next->type, value);
		case ZM_OP_LIKE:
		case ZM_OP_STARTS_WITH:
			return zm_cond_prefix(column, value, next->opcode == ZM_OP_LIKE);
		default:
			elog(ERROR, "unrecognized zonemap opcode: %d", (int) next->opcode);
	}
}

static ZmCond *
run_mapped(ZmArguments *arguments, const ZmInstruction *next,
		   const ZmColumn *column)
{
	ZmMapping *mapping = NULL;
	const ZmKind *kind = NULL;
	ZmColumn result;

	if (list_length(next->steps) == 1)
	{
		Oid function = linitial_int(next->steps);

		kind = zm_kind_for_function(column, function);
		if (kind == NULL)
			return zm_cond_make(ZM_COND_MAYBE, NULL);
		result = zm_mapping_stand_in(column, kind->takes_function(function));
	}
	else
	{
		mapping = zm_mapping_create(next->steps, arguments->fetch, arguments);
		/* Every result is NULL, which still satisfies ALL of an empty array. */
		if (mapping == NULL)
			return zm_cond_make(next->opcode == ZM_OP_ALL ? ZM_COND_MAYBE
														  : ZM_COND_FALSE,
								NULL);
		if (!mapping->understood)
			return zm_cond_make(ZM_COND_MAYBE, NULL);
		result = zm_mapping_stand_in(column, zm_mapping_result_type(mapping));
	}
	return zm_cond_unmap(run_with_argument(arguments, next, &result), mapping,
						 kind, column);
}

static ZmCond *
run_stepwise(ZmArguments *arguments, const ZmInstruction *next,
			 const ZmColumn *column)
{
	ZmMapping *mapping =
		zm_mapping_create(next->steps, arguments->fetch, arguments);
	ZmCond *cond;

	if (mapping == NULL || !mapping->understood)
		return zm_cond_make(ZM_COND_MAYBE, NULL);
	cond = zm_cond_make(ZM_COND_STEPWISE, column);
	cond->stepwise = zm_stepwise_create(
		mapping, arguments->prepare(arguments, next->operand));
	cond->evaluates = true;
	return cond;
}

/* Without one of its arguments, a comparison can rule out no row. */
static ZmCond *
run_comparison(const ZmProgram *program, const ZmInstruction *next)
{
	ZmArguments *arguments = program->arguments;
	const ZmColumn *column = &program->columns[next->column];
	uint64 failures = arguments->failures;
	ZmCond *cond;

	if (next->opcode == ZM_OP_STEPWISE)
		cond = run_stepwise(arguments, next, column);
	else if (next->steps != NIL)
		cond = run_mapped(arguments, next, column);
	else
		cond = run_with_argument(arguments, next, column);
	return arguments->failures == failures ? cond
										   : zm_cond_make(ZM_COND_MAYBE, NULL);
}

static ZmCond *run_term(const ZmProgram *program, Term *term);

/* As in the executor, later arguments are not evaluated once the outcome is known. */
static ZmCond *
run_halves(const ZmProgram *program, const Term *term)
{
	bool is_and = term->instruction.opcode == ZM_OP_AND;
	ZmCond *first = run_term(program, term->halves[0]);

	if (first->type == (is_and ? ZM_COND_FALSE : ZM_COND_TRUE))
		return first;
	return zm_cond_join_halves(is_and ? ZM_COND_AND : ZM_COND_OR, first,
							   run_term(program, term->halves[1]));
}

static ZmCond *
build_term(const ZmProgram *program, const Term *term)
{
	const ZmInstruction *next = &term->instruction;

	check_stack_depth();
	CHECK_FOR_INTERRUPTS();

	switch (next->opcode)
	{
		case ZM_OP_AND:
		case ZM_OP_OR:
			return run_halves(program, term);
		case ZM_OP_MAYBE:
			return zm_cond_make(ZM_COND_MAYBE, NULL);
		case ZM_OP_IS_NULL:
			return zm_cond_make(ZM_COND_IS_NULL,
								&program->columns[next->column]);
		case ZM_OP_NOT_NULL:
			return zm_cond_make(ZM_COND_NOT_NULL,
								&program->columns[next->column]);
		default:
			return run_comparison(program, next);
	}
}

static ZmCond *
run_term(const ZmProgram *program, Term *term)
{
	if (term->context == NULL)
		return build_term(program, term);

	if (term->cond == NULL)
	{
		MemoryContext old = MemoryContextSwitchTo(term->context);

		MemoryContextReset(term->context);
		term->cond = build_term(program, term);
		zm_cond_keep(term->cond);
		MemoryContextSwitchTo(old);
	}
	return term->cond;
}

/*
 * The condition for the arguments' current values.  It may point into them and
 * into the current memory context, and lasts until the next run.
 */
ZmCond *
zm_program_run(ZmProgram *program)
{
	if (program->root == NULL)
		return zm_cond_make(ZM_COND_TRUE, NULL);
	return run_term(program, program->root);
}
