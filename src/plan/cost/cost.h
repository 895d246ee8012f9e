/*
 * cost.h
 *	  What a search will read, and what that costs.
 */
#ifndef ZM_COST_H
#define ZM_COST_H

#include "plan/clause/clauses.h"
#include "plan/cost/effort.h"
#include "plan/cost/guess.h"
#include "plan/cost/locator_guess.h"
#include "plan/cost/pages_read.h"

/* The price of a search, in pieces, since not every node pays all of each. */
typedef struct ZmSearchCost
{
	ZmEstimate estimate; /* with at least one page */
	double share;		 /* of the heap's pages that are read */
	Cost startup;		 /* of building the condition */
	Cost index;			 /* of finding the pages */
	Cost index_io;		 /* of waiting for the index's pages meanwhile */
	Cost heap_io;		 /* of waiting for the heap's */
	Cost sifting; /* of finding on them the rows that the condition admits */
	double rows;  /* which are this many */
} ZmSearchCost;

extern ZmSearchCost zm_price_search(const ZmMatch *match, ZmEstimate estimate,
									double loop_count);
extern ZmSearchCost zm_price_walk(const ZmMatch *match, const ZmWalk *walk);
extern ZmSearchCost zm_cost_search(const ZmMatch *match, double loop_count);
extern double zm_sharers(int workers);
extern void zm_charge_for_workers(Path *path);
extern void zm_cost_scan(Path *path, const ZmMatch *match,
						 const ZmSearchCost *search);
extern double zm_ever_among_best(double rows, int count);

#endif /* ZM_COST_H */
