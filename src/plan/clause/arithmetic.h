/*
 * arithmetic.h
 *	  Reads an expression as arithmetic on a time.
 */
#ifndef ZM_ARITHMETIC_H
#define ZM_ARITHMETIC_H

#include "nodes/nodes.h"

#include "calendar/line.h"

extern Node *zm_unwind_arithmetic(Node *expr, ZmLine *line);

#endif /* ZM_ARITHMETIC_H */
