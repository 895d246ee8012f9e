/*
 * arguments.h
 *	  Evaluates the arguments of a node's program.
 */
#ifndef ZM_ARGUMENTS_H
#define ZM_ARGUMENTS_H

#include "nodes/execnodes.h"

#include "condition/program.h"

typedef struct ZmNodeArguments
{
	ZmArguments arguments; /* for the program */
	List *risks;		   /* a ZmRisk for each */
	ZmFallible *each;	   /* a constant gets no state */
	ExprContext *context;
	Bitmapset *all_params;
} ZmNodeArguments;

extern void zm_arguments_init(ZmNodeArguments *arguments, PlanState *node,
							  ExprContext *context, List *exprs, List *risks);
extern Datum zm_argument_value(void *arg, int number, bool *isnull);

#endif /* ZM_ARGUMENTS_H */
