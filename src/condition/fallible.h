/*
 * fallible.h
 *	  Arguments whose evaluation can fail.
 */
#ifndef ZM_FALLIBLE_H
#define ZM_FALLIBLE_H

#include "nodes/nodes.h"

/* In ascending order.  Plans store these numbers. */
typedef enum ZmRisk
{
	ZM_RISK_NONE,	   /* it cannot fail */
	ZM_RISK_CATCHABLE, /* it can, but zm_try() may be used on it */
	ZM_RISK_OPAQUE,	   /* it runs code that we know nothing about */
} ZmRisk;

extern ZmRisk zm_expression_risk(Node *expr);
extern bool zm_try(void (*evaluate)(void *arg), void *arg);

#endif /* ZM_FALLIBLE_H */
