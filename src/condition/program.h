/*
 * program.h
 *	  A condition as a plan carries it: with its arguments still to evaluate.
 *
 * A program is a list of instructions in prefix order.  Each instruction is a
 * list of integers, so that plans can be copied and sent to workers.
 *
 * "a = $1 AND (b < 5 OR b IS NULL)" has the arguments $1 and 5, and this
 * program.  Its outermost terms are ANDed without an instruction.
 *
 *		COMPARE   column a, strategy =, argument 0
 *		OR        of the next 2 terms
 *		COMPARE   column b, strategy <, argument 1
 *		IS_NULL   column b
 */
#ifndef ZM_PROGRAM_H
#define ZM_PROGRAM_H

#include "nodes/execnodes.h"

#include "condition/condition.h"
#include "calendar/mapping.h"
#include "condition/fallible.h"

typedef enum ZmOpcode
{
	ZM_OP_AND, /* of the next "operand" terms */
	ZM_OP_OR,
	ZM_OP_MAYBE,
	ZM_OP_IS_NULL,
	ZM_OP_NOT_NULL,

	/* For these, "operand" is the number of an argument. */
	ZM_OP_BOOLEAN, /* the argument is true */
	ZM_OP_COMPARE,
	ZM_OP_ANY,
	ZM_OP_ALL,
	ZM_OP_WITHIN, /* the argument is a range */
	ZM_OP_LINE,	  /* as COMPARE, for the ZmLine that is the argument before */
	ZM_OP_STEPWISE, /* the argument is a clause with a placeholder for the steps' result */
	ZM_OP_LIKE,
	ZM_OP_STARTS_WITH,
} ZmOpcode;

typedef struct ZmInstruction
{
	ZmOpcode opcode;
	int operand;
	int column;
	int strategy;
	Oid type; /* of the value compared with */

	/*
	 * What to apply to the column first: nothing, the steps of a mapping, or one
	 * function that a kind takes.
	 */
	List *steps;
} ZmInstruction;

/* Where a program gets its arguments from. */
typedef struct ZmArguments
{
	ZmArgumentFetcher fetch; /* is passed this struct */
	/* Readies an argument that has a placeholder. */
	ZmFallible *(*prepare)(void *arg, int number);
	uint64 failures; /* "fetch" counts here the NULLs that stand for errors */
	Bitmapset **params; /* that each depends on; NULL to run only once */
	bool for_estimate;	/* the condition may admit too much, to save time */
} ZmArguments;

typedef struct ZmProgram ZmProgram;

extern List *zm_instruction_encode(ZmInstruction instruction);
extern ZmInstruction zm_instruction_decode(const List *encoded);
extern uint32 zm_program_columns(const List *code);
extern int zm_program_count_terms(const List *code);
extern ZmProgram *zm_program_load(const List *code, const ZmColumn *columns,
								  ZmArguments *arguments);
extern void zm_program_invalidate(ZmProgram *program, const Bitmapset *changed);
extern ZmCond *zm_program_run(ZmProgram *program);

#endif /* ZM_PROGRAM_H */
