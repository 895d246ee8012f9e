/*
 * fallible.h
 *	  Arguments whose evaluation can fail.
 */
#ifndef ZM_FALLIBLE_H
#define ZM_FALLIBLE_H

#include "nodes/execnodes.h"

/* In ascending order.  Plans store these numbers. */
typedef enum ZmRisk
{
	ZM_RISK_NONE,	   /* it cannot fail */
	ZM_RISK_CATCHABLE, /* it can, but zm_try() may be used on it */
	ZM_RISK_OPAQUE,	   /* it runs code that we know nothing about */
} ZmRisk;

/* An expression of ZM_RISK_CATCHABLE at most, and what evaluates it. */
typedef struct ZmFallible
{
	Expr *expr;
	ExprState *state; /* NULL if it is still to be compiled */
	ExprContext *context;
	MemoryContext
		memory; /* of a state that we compiled; NULL before the first */
} ZmFallible;

extern ZmRisk zm_expression_risk(Node *expr);
extern bool zm_try(void (*evaluate)(void *arg), void *arg);
extern ExprState *zm_fallible_state(ZmFallible *fallible);
extern bool zm_try_evaluate(ZmFallible *fallible, NullableDatum *result);

#endif /* ZM_FALLIBLE_H */
