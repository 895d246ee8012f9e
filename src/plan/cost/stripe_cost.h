/*
 * stripe_cost.h
 *	  The price of a search that has stripes to use.
 */
#ifndef ZM_STRIPE_COST_H
#define ZM_STRIPE_COST_H

#include "plan/cost/cost.h"

/* Testing a batch of the heap takes about this share of the time of testing its rows one by one. */
#define ZM_BATCH_TEST_SHARE 0.2

/* A stripe's row takes about this share of the time of a heap row. */
#define ZM_STRIPE_ROW_SHARE 0.1

typedef struct ZmStripeCost
{
	double
		share; /* of the table's pages that stripes can answer for just now; 0 if they will not be used */
	Cost reading; /* of the stripes of all the search's pages */
} ZmStripeCost;

extern ZmStripeCost zm_price_stripes(const ZmMatch *match,
									 const ZmSearchCost *search,
									 uint32 columns);
extern Cost zm_batch_cost(const ZmMatch *match, List *exprs);
extern ZmSearchCost zm_price_stored(const ZmMatch *match,
									const ZmSearchCost *search,
									ZmStripeCost stripes, double heap_rows);

#endif /* ZM_STRIPE_COST_H */
