/*
 * prices.h
 *	  What the steps of our nodes take.
 *
 * A COST is in units of cpu_operator_cost, and a SHARE is of some other price.  They were fitted
 * so that, with no charge for pages, each node takes about as long for its cost as a sequential scan
 * does.  The benchmark's suite "regret" shows how well they choose.
 */
#ifndef ZM_PRICES_H
#define ZM_PRICES_H

/* Planning our nodes for a table. */
#define ZM_PLANNING_COST 8000.0

/*
 * Starting workers takes this many times parallel_setup_cost, on the scale of our other prices.  It matters
 * where all the work is about as short as that, as it is with stripes and summaries.
 */
#define ZM_WORKER_START_SHARE 2.5

/* Judging a page of the index, and going down the locator to decode a window. */
#define ZM_INDEX_PAGE_COST 50.0
#define ZM_DESCENT_COST 200.0

/* Pinning and locking a cached heap page that does not follow the last, and getting to a row of it. */
#define ZM_VISIT_COST 25.0

/* Comparing two keys in a sort or a bisection; and the same by a type's own function, or by a collation. */
#define ZM_KEY_COMPARISON_COST 0.25
#define ZM_FUNCTION_COMPARISON_COST 2

/*
 * Testing a row in the sieve, as a share of testing it in the executor.  At 1, a search that prunes
 * nothing would lose to the sequential scan, which takes half as long again.
 */
#define ZM_SIEVE_SHARE 0.9

/* Testing the heap's rows in batches, as a share of the sieve's time. */
#define ZM_BATCH_TEST_SHARE 0.5

/* Evaluating a built-in function on a batch's row, as a share of the executor's time. */
#define ZM_LOOP_SHARE 0.15

/* Copying, checking and unpacking a page's worth of a stripe's columns. */
#define ZM_COLUMN_PAGE_COST 200.0

/* Testing a stripe's row, as a share of the executor's time; and taking one in, as a share of a heap row's. */
#define ZM_STRIPE_TEST_SHARE 0.04
#define ZM_STRIPE_ROW_SHARE 0.3

/* Queueing a row in an ordered scan, and fetching it again. */
#define ZM_ROW_ORDERING_COST 6.0

/* Aggregating a heap row or a cohort, and what each key and each aggregate adds to that. */
#define ZM_ROW_COST 0.5
#define ZM_ROW_COLUMN_COST 0.15

/* Taking a zone's summary, which is mostly a look at the visibility map; and finding and checking a rollup. */
#define ZM_ZONE_SUMMARY_COST 0.02
#define ZM_ROLLUP_COST 100.0

/* Emitting the state of a sum or an average. */
#define ZM_STATE_COST 10.0

/* This is a margin, and was not fitted: how many times cheaper a plan must look if it rests on a guess. */
#define ZM_GAIN_ON_A_GUESS 2

#endif /* ZM_PRICES_H */
