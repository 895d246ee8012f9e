/*
 * prices.h
 *	  What the steps of our nodes take.
 *
 * Each price is in units of cpu_operator_cost, which stands for about 9 ns where a sequential scan's costs
 * were compared with its time.  bench/suites/regret.suite.sh shows how well they choose.
 */
#ifndef ZM_PRICES_H
#define ZM_PRICES_H

/* Pinning and locking a cached heap page, and getting to a row of it. */
#define ZM_VISIT_COST 25.0

/* Planning our nodes for a table. */
#define ZM_PLANNING_COST 8000.0

#endif /* ZM_PRICES_H */
