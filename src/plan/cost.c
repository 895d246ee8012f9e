/*
 * cost.c
 *	  What a search costs, given the zones that it reads.
 */
#include "postgres.h"

#include "access/sysattr.h"
#include "access/xact.h"
#include "optimizer/clauses.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/paths.h"
#include "optimizer/restrictinfo.h"
#include "utils/selfuncs.h"
#include "utils/spccache.h"

#include "exec/serializable.h"
#include "plan/cost.h"
#include "plan/scrolling.h"

/* Of judging one page of entries, in units of cpu_operator_cost. */
#define INDEX_PAGE_COST 50.0

/*
 * What a row that the condition rejects costs us, as a share of what it costs a
 * sequential scan.  The sieve is faster than this, but a B-tree that finds
 * the same rows is as fast as we are, and should keep its queries.
 */
#define REJECTED_ROW_SHARE 0.9

#define CACHED_INDEX_PAGES 8
#define CLEAR_WIN 2.0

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
	QualCost tests = zm_condition_cost(match);
	double seeks;
	double tested;
	List *rinfos = NIL;
	QualCost arguments;
	ListCell *cell;

	foreach(cell, match->clauses)
		rinfos = lappend(rinfos, ((ZmClause *) lfirst(cell))->rinfo);

	get_tablespace_page_costs(rel->reltablespace, &random_page_cost_here,
							  &seq_page_cost_here);
	cost_qual_eval(&arguments, match->arguments, root);
	cost.startup = arguments.startup + arguments.per_tuple +
				   tests.startup / loop_count +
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

	cost.rows = clamp_row_est(
		rel->tuples *
		Min(share, clauselist_selectivity(root, rinfos, (int) rel->relid,
										  JOIN_INNER, NULL)));
	tested = rel->tuples * (share - estimate->whole_zones / cost.heap_zones);
	cost.filter = REJECTED_ROW_SHARE *
				  (tested * tests.per_tuple +
				   Max(share * rel->tuples - cost.rows, 0) * cpu_tuple_cost);
	return cost;
}

static bool
uses_other_index(const Path *path)
{
	List *inputs = NIL;
	ListCell *cell;

	if (IsA(path, IndexPath))
		return !zm_is_our_index(((const IndexPath *) path)->indexinfo);
	if (IsA(path, BitmapHeapPath))
		return enable_bitmapscan &&
			   uses_other_index(((const BitmapHeapPath *) path)->bitmapqual);

	if (IsA(path, BitmapAndPath))
		inputs = ((const BitmapAndPath *) path)->bitmapquals;
	else if (IsA(path, BitmapOrPath))
		inputs = ((const BitmapOrPath *) path)->bitmapquals;
	foreach(cell, inputs)
	{
		if (uses_other_index(lfirst(cell)))
			return true;
	}
	return false;
}

/*
 * A search that prunes little is a slightly faster sequential scan.  Core prices
 * another index's scattered reads as if from disk, so where that index beats the
 * sequential scan even so, we could win on cost and be several times slower.
 */
bool
zm_search_should_yield(const ZmMatch *match, const ZmSearchCost *search)
{
	List *paths = match->info->rel->pathlist;
	ListCell *cell;

	if (search->estimate.zones - search->estimate.whole_zones <
		ZM_POOR_SHARE * search->heap_zones)
		return false;

	/* They are in order of cost. */
	foreach(cell, paths)
	{
		const Path *path = lfirst(cell);

		if (path->param_info == NULL)
			return uses_other_index(path);
	}
	return false;
}

/*
 * An index-only scan in the order that the query wants spares it a sort or a hash
 * table, and core overprices such a scan.  So a narrow win over it is a loss.
 */
bool
zm_sorted_rival_is_close(const ZmMatch *match, const Path *path)
{
	List *wanted = match->root->query_pathkeys;
	const Path *rival;

	if (wanted == NIL || !enable_indexonlyscan)
		return false;
	rival = get_cheapest_path_for_pathkeys(path->parent->pathlist, wanted, NULL,
										   TOTAL_COST, false);
	return rival != NULL && rival->pathtype == T_IndexOnlyScan &&
		   rival->total_cost < CLEAR_WIN * path->total_cost;
}

static bool
has_other_index(const RelOptInfo *rel)
{
	ListCell *cell;

	foreach(cell, rel->indexlist)
	{
		if (!zm_is_our_index(lfirst(cell)))
			return true;
	}
	return false;
}

/*
 * A serializable search by a zonemap conflicts with every write to the table.  That
 * is no worse than a sequential scan, but is worse than any other index's search.
 * Is this such a search, and has core found a use for another index?
 */
bool
zm_locks_more_than_rival(const PlannerInfo *root, const RelOptInfo *rel)
{
	ListCell *cell;

	if (!IsolationIsSerializable())
		return false;
	foreach(cell, rel->pathlist)
	{
		if (uses_other_index(lfirst(cell)))
			return true;
	}
	return root->minmax_aggs != NIL && has_other_index(rel);
}

/* A plan that may have displaced another index must not run as serializable. */
void
zm_note_isolation(const ZmMatch *match)
{
	if (!IsolationIsSerializable() && has_other_index(match->info->rel))
		zm_assume_weak_isolation(match->root, match->index->rel);
}

/*
 * The same question for a bitmap, which is costed before the other indexes have
 * their paths.  So ask whether the query has anything that they could search by.
 */
static bool
bitmap_locks_more_than_rival(const RelOptInfo *rel)
{
	Bitmapset *tested = NULL;
	ListCell *cell;

	if (!IsolationIsSerializable() || !has_other_index(rel))
		return false;
	if (rel->joininfo != NIL || rel->has_eclass_joins)
		return true;

	pull_varattnos(
		(Node *) extract_actual_clauses(rel->baserestrictinfo, false),
		rel->relid, &tested);
	foreach(cell, rel->indexlist)
	{
		const IndexOptInfo *other = lfirst(cell);

		if (zm_is_our_index(other))
			continue;
		if (other->predOK || other->indexprs != NIL)
			return true;
		for (int i = 0; i < other->nkeycolumns; i++)
		{
			if (bms_is_member(other->indexkeys[i] -
								  FirstLowInvalidHeapAttributeNumber,
							  tested))
				return true;
		}
	}
	return false;
}

/* Core evaluates a bitmap's keys first, even those of an arm of OR. */
static bool
bitmap_may_fail_early(const ZmMatch *match, const IndexPath *path)
{
	const RelOptInfo *rel = match->info->rel;
	bool can_fail = false;
	ListCell *cell;

	foreach(cell, match->arguments)
		can_fail |= zm_argument_risk(match, lfirst(cell)) != ZM_RISK_NONE;
	for (int i = 0; can_fail && i < list_length(path->indexclauses); i++)
	{
		RestrictInfo *rinfo =
			list_nth_node(IndexClause, path->indexclauses, i)->rinfo;

		if (restriction_is_or_clause(rinfo) ||
			(rinfo->parent_ec == NULL &&
			 !list_member_ptr(rel->baserestrictinfo, rinfo) &&
			 !list_member_ptr(rel->joininfo, rinfo)))
			return true;
	}
	return false;
}

/* Core tests a partial index's predicate on every row of our pages, hidden or not. */
static bool
bitmap_may_leak(const ZmMatch *match)
{
	return !zm_may_probe(match) &&
		   contain_leaked_vars((Node *) match->info->indpred);
}

/* This is asked of every index in every query, so it looks nothing up. */
bool
zm_is_our_index(const IndexOptInfo *info)
{
	return (void (*)(void)) info->amcostestimate ==
		   (void (*)(void)) zm_cost_estimate;
}

/* The query's own clauses, where those say the same as the index's. */
static List *
clauses_of(const IndexPath *path)
{
	List *rinfos = NIL;
	ListCell *cell;

	foreach(cell, path->indexclauses)
	{
		const IndexClause *clause = lfirst(cell);

		rinfos = clause->lossy || restriction_is_or_clause(clause->rinfo)
					 ? list_concat(rinfos, clause->indexquals)
					 : lappend(rinfos, clause->rinfo);
	}
	return rinfos;
}

/* For a bitmap scan, whose heap scan rechecks every row of the zones. */
void
zm_cost_estimate(PlannerInfo *root, IndexPath *path, double loop_count,
				 Cost *startup_cost, Cost *total_cost, Selectivity *selectivity,
				 double *correlation, double *pages)
{
	ZmIndex *index = zm_plan_open(path->indexinfo);
	ZmMatch *match =
		zm_match_clauses(root, path->indexinfo, index, clauses_of(path));
	ZmSearchCost cost = zm_cost_search(match, loop_count);

	*startup_cost = cost.startup;
	*selectivity = Min(Max(cost.estimate.zones, 1) / cost.heap_zones, 1);

	/*
	 * Of the bitmaps for the same clauses, core keeps only the one whose index
	 * costs least, whatever it leaves for the heap scan to do.  So charge here
	 * for the rows that we give it, as a B-tree does for its index tuples.
	 */
	*total_cost = cost.startup + cost.index +
				  *selectivity * path->indexinfo->rel->tuples * cpu_tuple_cost;

	/* Core looks at this flag once it has the cost, and then drops the path. */
	if (bitmap_locks_more_than_rival(path->indexinfo->rel) ||
		bitmap_may_leak(match) || zm_scan_must_scroll(root))
		path->indexinfo->amhasgetbitmap = false;
	if (!path->indexinfo->amhasgetbitmap || bitmap_may_fail_early(match, path))
		*total_cost += disable_cost;
	else
		zm_note_isolation(match);
	*correlation = 0;
	*pages = cost.estimate.index_pages;
	zm_plan_close(index);
}

/* As for a sequential scan, workers share the CPU's work and not the disk's. */
void
zm_cost_scan(Path *path, const ZmMatch *match, const ZmSearchCost *search)
{
	const QualCost *target = &path->pathtarget->cost;
	double sharers = 1;
	QualCost residual;

	if (path->parallel_workers > 0)
	{
		sharers = path->parallel_workers;
		if (parallel_leader_participation)
			sharers += Max(1.0 - 0.3 * path->parallel_workers, 0);
		path->rows = clamp_row_est(path->rows / sharers);
	}

	cost_qual_eval(&residual, match->residual, match->root);
	path->startup_cost = search->startup + residual.startup + target->startup;
	path->total_cost = path->startup_cost + search->index + search->heap_io +
					   (search->filter +
						search->rows * (cpu_tuple_cost + residual.per_tuple)) /
						   sharers +
					   path->rows * target->per_tuple;
}
