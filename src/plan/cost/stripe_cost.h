/*
 * stripe_cost.h
 *	  The price of a search that has stripes to use.
 */
#ifndef ZM_STRIPE_COST_H
#define ZM_STRIPE_COST_H

#include "plan/cost/cost.h"
#include "plan/cost/prices.h"

typedef struct ZmStripeCost
{
	double
		share; /* of the table's pages that stripes can answer for just now; 0 if they will not be used */
	Cost reading;  /* of waiting for the stripes of all the search's pages */
	Cost scanning; /* of unpacking and testing them */
} ZmStripeCost;

extern ZmStripeCost zm_price_stripes(const ZmMatch *match,
									 const ZmSearchCost *search,
									 uint32 columns);
extern Cost zm_batch_cost(const ZmMatch *match, List *exprs);
extern ZmSearchCost zm_price_stored(const ZmMatch *match,
									const ZmSearchCost *search,
									ZmStripeCost stripes, double heap_rows);

#endif /* ZM_STRIPE_COST_H */
