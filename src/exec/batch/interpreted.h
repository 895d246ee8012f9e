/*
 * interpreted.h
 *	  Has the executor evaluate an expression on a batch's rows.
 */
#ifndef ZM_INTERPRETED_H
#define ZM_INTERPRETED_H

#include "batch/classes.h"
#include "batch/dictionary.h"
#include "exec/node_search.h"

typedef struct ZmInterpreted
{
	PlanState *node;
	Expr *expr;	   /* whose Vars are numbered by operand */
	List *sources; /* the expressions that the operands are the values of */
	ZmValueType type;
	ZmDictionary
		*dictionary; /* of the results, unless they are passed by value */
	ZmClassifier classifier; /* the caller's, of the rows; its notes are ours */

	/* These are made by zm_interpreted_compile(). */
	ExprState *state;
	ExprContext *context;
} ZmInterpreted;

extern void zm_interpreted_init(ZmInterpreted *interpreted, PlanState *node,
								Expr *expr, List *sources, int nvectors);
extern void zm_interpreted_compile(ZmInterpreted *interpreted);
extern void zm_interpreted_tidy(ZmInterpreted *interpreted);
extern ZmVector zm_interpret(ZmInterpreted *interpreted,
							 const ZmVector *operands, const uint32 *classes,
							 const bool *mask, int *count,
							 ZmVectorSpace *space);

#endif /* ZM_INTERPRETED_H */
