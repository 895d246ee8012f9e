/*
 * cost.c
 *	  What a search costs, given the zones that it reads.
 */
#include "postgres.h"

#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "utils/selfuncs.h"
#include "utils/spccache.h"

#include "plan/cost.h"

/* In units of cpu_operator_cost. */
#define RAW_TEST_COST 0.5	 /* one tuple, by the raw filter */
#define INDEX_PAGE_COST 50.0 /* judging one page of entries */

#define CACHED_INDEX_PAGES 8

/* loop_count is how often a nested loop repeats the search. */
ZmSearchCost
zm_cost_search(const ZmMatch *match, double loop_count)
{
	PlannerInfo *root = match->root;
	RelOptInfo *rel = match->info->rel;
	double pages = Max(rel->pages, 1);
	ZmZone heap_zones = zm_zones_in_blocks(match->index, (BlockNumber) pages);
	ZmSearchCost cost = {.estimate = zm_estimate_zones(match, heap_zones),
						 .heap_zones = (double) heap_zones};
	const ZmEstimate *estimate = &cost.estimate;
	double share = Max(estimate->zones, 1) / cost.heap_zones;
	double random_page_cost_here;
	double seq_page_cost_here;
	double test_cost = 0;
	double seeks;
	List *rinfos = NIL;
	QualCost arguments;
	ListCell *cell;

	foreach(cell, match->clauses)
	{
		const ZmClause *clause = lfirst(cell);
		ZmInstruction first = zm_instruction_decode(linitial(clause->program));
		bool raw = clause->exact && list_length(clause->program) == 1 &&
				   (match->index->columns[first.column].order == ZM_ORDER_KEY ||
					first.strategy == BTEqualStrategyNumber);

		rinfos = lappend(rinfos, clause->rinfo);
		test_cost += raw ? RAW_TEST_COST : list_length(clause->program);
	}

	get_tablespace_page_costs(rel->reltablespace, &random_page_cost_here,
							  &seq_page_cost_here);
	cost_qual_eval(&arguments, match->arguments, root);
	cost.startup = arguments.startup + arguments.per_tuple +
				   INDEX_PAGE_COST * cpu_operator_cost;

	/* As for a B-tree, take the upper levels to be cached. */
	cost.index =
		estimate->index_pages * INDEX_PAGE_COST * cpu_operator_cost +
		Max(estimate->index_pages - CACHED_INDEX_PAGES, 0) * seq_page_cost_here;
	cost.heap_pages = share * pages;
	seeks = Min(Max(estimate->runs, 1), cost.heap_pages);
	cost.heap_io = seeks * random_page_cost_here +
				   (cost.heap_pages - seeks) * seq_page_cost_here;

	/* Repeated searches find more and more of their pages cached. */
	if (loop_count > 1)
		cost.heap_io *=
			index_pages_fetched(cost.heap_pages * loop_count, rel->pages,
								match->info->pages, root) /
			(cost.heap_pages * loop_count);

	cost.filter = rel->tuples *
				  (share - estimate->whole_zones / cost.heap_zones) *
				  test_cost * cpu_operator_cost;
	cost.rows = clamp_row_est(
		rel->tuples *
		Min(share, clauselist_selectivity(root, rinfos, (int) rel->relid,
										  JOIN_INNER, NULL)));
	return cost;
}

/* For a bitmap scan, whose heap scan rechecks every row of the zones. */
void
zm_cost_estimate(PlannerInfo *root, IndexPath *path, double loop_count,
				 Cost *startup_cost, Cost *total_cost, Selectivity *selectivity,
				 double *correlation, double *pages)
{
	ZmIndex *index = zm_plan_open(path->indexinfo);
	ZmSearchCost cost = zm_cost_search(
		zm_match_clauses(root, path->indexinfo, index,
						 get_quals_from_indexclauses(path->indexclauses)),
		loop_count);

	*startup_cost = cost.startup;
	*total_cost =
		cost.startup + cost.index + cost.heap_pages * cpu_operator_cost;
	*selectivity = Min(Max(cost.estimate.zones, 1) / cost.heap_zones, 1);
	*correlation = 0;
	*pages = cost.estimate.index_pages;
	zm_plan_close(index);
}
