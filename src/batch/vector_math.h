/*
 * vector_math.h
 *	  The server's commonest operators and casts, as loops over vectors.
 */
#ifndef ZM_VECTOR_MATH_H
#define ZM_VECTOR_MATH_H

#include "nodes/primnodes.h"

#include "batch/vector.h"

typedef enum ZmOperation
{
	ZM_ADD,
	ZM_SUBTRACT,
	ZM_MULTIPLY,
	ZM_DIVIDE,
	ZM_REMAINDER,
	ZM_COMPARE,
	ZM_CAST,
	ZM_FLOOR,
	ZM_CEILING,
	ZM_ROUND,
} ZmOperation;

/* What a vector's words mean. */
typedef enum ZmDomain
{
	ZM_OF_OTHERS,
	ZM_OF_INTEGERS,
	ZM_OF_TIMES, /* integers that can only be compared */
	ZM_OF_DECIMALS,
	ZM_OF_FLOAT4,
	ZM_OF_FLOAT8,
} ZmDomain;

typedef struct ZmOperator
{
	ZmOperation operation;
	ZmDomain from; /* of all its operands */
	ZmDomain to;
	ZmWordBounds range; /* of the result's type */
	bool is_true_if[3]; /* of a comparison: less, equal, greater */
	List *operands;		/* one or two expressions */
} ZmOperator;

extern bool zm_operator_of(const Expr *expr, ZmOperator *op);
extern bool zm_operate(const ZmOperator *op, const ZmVector *operands,
					   const bool *mask, int count, ZmVectorSpace *space,
					   ZmVector *result);

#endif /* ZM_VECTOR_MATH_H */
