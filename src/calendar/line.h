/*
 * line.h
 *	  Arithmetic on a time: scaling, shifting and rounding by whole numbers.
 */
#ifndef ZM_LINE_H
#define ZM_LINE_H

#include "calendar/inverse.h"
#include "calendar/period.h"

/*
 * The expression's value is (start - zero) / unit, where "start" is that of the period that the
 * time is in.  Until something rounds, the periods are single values.  A plan carries this struct
 * as a bytea.
 */
typedef struct ZmLine
{
	ZmPeriod period;
	int64 zero;
	int64 unit;
	bool is_whole;	 /* every value is a whole number */
	bool is_divided; /* there has been a division since anything was rounded */
} ZmLine;

typedef enum ZmLineOp
{
	ZM_LINE_ADD,
	ZM_LINE_MULTIPLY,
	ZM_LINE_DIVIDE, /* keeping the fraction */
	ZM_LINE_FLOOR,
	ZM_LINE_TRUNCATE,
	ZM_LINE_CEILING,
	ZM_LINE_ROUND,
	ZM_LINE_APPROXIMATE, /* a cast to float8, or a quotient that is no integer's */
	ZM_LINE_MAY_OVERFLOW, /* the value must fit an integer type here */
} ZmLineOp;

extern ZmLine zm_line_of(Oid type);
extern bool zm_line_apply(ZmLine *line, ZmLineOp op, int64 number);
extern ZmCrossing zm_line_crossing(const ZmLine *line, double value,
								   bool is_whole, bool strictly);

#endif /* ZM_LINE_H */
