/*
 * cost.c
 *	  The price of a search, given the pages that it reads.
 *
 * There is one model.  pages_read.c estimates what a search reads, and
 * zm_price_search() turns that into the planner's units, by the rules that core
 * has for its own scans: a seek is a random page, any other page is a sequential
 * one, and each row on a page is looked at.  The scan, the ordered scan, the
 * aggregate and the bitmap start from that price, and add only what they do besides.
 */
#include "postgres.h"

#include <math.h>

#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "utils/spccache.h"

#include "plan/cost/cost.h"
#include "plan/cost/prices.h"
#include "plan/cost/rivals.h"

/* The pages of a descent and of the edges of a range, but for one leaf. */
#define CACHED_INDEX_PAGES 8

/* Of the pages that each of the loops reads, the share that is not yet cached. */
static double
uncached_share(const ZmMatch *match, double pages, BlockNumber of_pages,
			   double loop_count)
{
	if (loop_count <= 1)
		return 1;
	return index_pages_fetched(pages * loop_count, of_pages, match->info->pages,
							   match->root) /
		   (pages * loop_count);
}

/*
 * The price of one search that reads what the estimate says.  loop_count is how
 * often a nested loop repeats it.  As in core, no search reads less than a page.
 */
ZmSearchCost
zm_price_search(const ZmMatch *match, ZmEstimate estimate, double loop_count)
{
	const RelOptInfo *rel = match->info->rel;
	QualCost tests = zm_condition_cost(match);
	ZmSearchCost cost = {0};
	double random_cost;
	double seq_cost;
	double rows_read;
	double rows_tested;
	QualCost arguments;

	estimate.pages = Max(estimate.pages, 1);
	estimate.seeks = Min(Max(estimate.seeks, 1), estimate.pages);
	cost.estimate = estimate;
	cost.share = Min(estimate.pages / zm_heap_pages(match), 1);
	get_tablespace_page_costs(rel->reltablespace, &random_cost, &seq_cost);

	cost_qual_eval(&arguments, match->arguments, match->root);
	cost.startup =
		arguments.startup + arguments.per_tuple + tests.startup / loop_count;

	/* As for a B-tree, the first leaf is a seek and the upper levels are cached. */
	cost.index = estimate.index_pages * ZM_INDEX_PAGE_COST * cpu_operator_cost;
	cost.index_io =
		random_cost * uncached_share(match, 1, match->info->pages, loop_count) +
		Max(estimate.index_pages - CACHED_INDEX_PAGES, 0) * seq_cost;
	cost.heap_io =
		(estimate.seeks * random_cost +
		 (estimate.pages - estimate.seeks) * seq_cost) *
		uncached_share(match, estimate.pages, rel->pages, loop_count);

	rows_read = rel->tuples * cost.share * (1 - estimate.named_share) +
				estimate.pages * estimate.named_share;
	rows_tested = rows_read * (1 - estimate.whole_pages / estimate.pages);
	cost.rows = clamp_row_est(
		Min(rows_read, rel->tuples * zm_clause_selectivity(match)));
	cost.sifting =
		estimate.seeks * ZM_VISIT_COST * cpu_operator_cost +
		ZM_SIEVE_SHARE * (rows_tested * tests.per_tuple +
						  Max(rows_read - cost.rows, 0) * cpu_tuple_cost);
	return cost;
}

/*
 * The price of a walk through the locator.  It looks at every row of each page that it comes to,
 * but tests only those in its window.  As for core's index scans, pages may be cached by the time
 * that they are come back to.
 */
ZmSearchCost
zm_price_walk(const ZmMatch *match, const ZmWalk *walk)
{
	const RelOptInfo *rel = match->info->rel;
	double visits = walk->estimate.pages;
	ZmEstimate tested = walk->estimate;
	ZmEstimate fetched = walk->estimate;
	ZmSearchCost cost;

	tested.pages = walk->filled;
	tested.named_share = 0;
	cost = zm_price_search(match, tested, 1);
	if (visits > zm_heap_pages(match))
	{
		fetched.pages = index_pages_fetched(visits, zm_heap_pages(match),
											match->info->pages, match->root);
		fetched.seeks *= fetched.pages / visits;
	}
	cost.heap_io = zm_price_search(match, fetched, 1).heap_io;
	cost.sifting += Max(visits - walk->filled, 0) * cpu_operator_cost *
					(ZM_VISIT_COST + (1 - walk->estimate.named_share) *
										 rel->tuples / zm_heap_pages(match));
	return cost;
}

/* Estimates what the search for a match reads, and prices that. */
ZmSearchCost
zm_cost_search(const ZmMatch *match, double loop_count)
{
	return zm_price_search(match, zm_estimate_match(match), loop_count);
}

/* How many processes' work a path with so many workers gets, by core's rule. */
double
zm_sharers(int workers)
{
	if (workers == 0)
		return 1;
	return workers +
		   (parallel_leader_participation ? Max(1.0 - 0.3 * workers, 0) : 0);
}

/* Adds to a path for workers what a Gather does not charge for them.  Partitions share one Gather. */
void
zm_charge_for_workers(Path *path)
{
	Cost more = IS_OTHER_REL(path->parent)
					? 0
					: (ZM_WORKER_START_SHARE - 1) * parallel_setup_cost;

	path->startup_cost += more;
	path->total_cost += more;
}

/*
 * Sets the costs of a path that returns the search's rows.  As for a sequential
 * scan, workers share the CPU's work and not the disk's.
 */
void
zm_cost_scan(Path *path, const ZmMatch *match, const ZmSearchCost *search)
{
	const QualCost *target = &path->pathtarget->cost;
	double sharers = zm_sharers(path->parallel_workers);
	QualCost residual;

	if (path->parallel_workers > 0)
		path->rows = clamp_row_est(path->rows / sharers);

	cost_qual_eval(&residual, match->residual, match->root);
	path->startup_cost = search->startup + residual.startup + target->startup;
	path->total_cost = path->startup_cost + search->index + search->index_io +
					   search->heap_io +
					   (search->sifting +
						search->rows * (cpu_tuple_cost + residual.per_tuple)) /
						   sharers +
					   path->rows * target->per_tuple;
	zm_note_waiting(match->root, path, search->index_io + search->heap_io);
}

/* Of rows in a random order, the n'th is among the "count" best so far with a chance of count / n. */
double
zm_ever_among_best(double rows, int count)
{
	return Min(rows, count * (1 + log(Max(rows, 1))));
}
