/*
 * route.h
 *	  The seeks that take a skip scan from one group to the next.
 */
#ifndef ZM_ROUTE_H
#define ZM_ROUTE_H

#include "exec/skip/first_rows.h"

/* A group has a first row in at most so many orders, and in each its NULLs may be apart. */
#define ZM_MAX_ENDS 2
#define ZM_MAX_LEGS (2 * ZM_MAX_ENDS)

/* A seek that is made within each group. */
typedef struct ZmLeg
{
	int end;		  /* that it is for */
	ZmKeySpans spans; /* of the key columns after the group's */
	ZmSeek seek;
} ZmLeg;

typedef struct ZmRoute
{
	const ZmSkipPlan *plan;
	const ZmIndex *index;
	ZmKeySpans ahead; /* the keys of the groups that are still to come */
	ZmSeek probe;
	int nlegs;
	ZmLeg legs[ZM_MAX_LEGS];
	int groups; /* that have had rows, if there is a limit */

	/* The current group. */
	int leg; /* that is being sought, or -1 for the probe */
	ZmNormKey prefix;
	bool has_end[ZM_MAX_ENDS];
	ZmKeySpans within;
} ZmRoute;

extern ZmSeek zm_route_start(ZmRoute *route, const ZmSkipPlan *plan,
							 const ZmIndex *index, const ZmCond *cond);
extern bool zm_route_next(ZmRoute *route, const ZmFirstRows *last,
						  ZmSeek *seek);

#endif /* ZM_ROUTE_H */
