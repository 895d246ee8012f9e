/*
 * bitmap_cost.c
 *	  The access method's cost function, which core calls for a bitmap scan.
 *
 * Core makes the bitmap paths of a zonemap itself, and asks us only what the index's
 * share of one costs.  That is also our chance to refuse such a path, which we do
 * where it could fail, lock or scroll differently from the plan that the query would
 * have had without the zonemap.  One that could leak is forbidden beforehand.
 */
#include "postgres.h"

#include "optimizer/clauses.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/restrictinfo.h"
#include "utils/selfuncs.h"

#include "plan/bitmap_cost.h"
#include "plan/cost.h"
#include "plan/rivals.h"
#include "plan/scrolling.h"

/* This counts the keys that cannot prune too, since core evaluates them all. */
static bool
has_fallible_key(PlannerInfo *root, const IndexPath *path)
{
	ListCell *cell;

	foreach(cell, get_quals_from_indexclauses(path->indexclauses))
	{
		Expr *qual = lfirst_node(RestrictInfo, cell)->clause;
		Node *key = NULL;

		if (IsA(qual, OpExpr))
			key = lsecond(((OpExpr *) qual)->args);
		else if (IsA(qual, ScalarArrayOpExpr))
			key = lsecond(((ScalarArrayOpExpr *) qual)->args);
		if (zm_argument_risk(root, key) != ZM_RISK_NONE)
			return true;
	}
	return false;
}

/* Core evaluates a bitmap's keys first, even those of an arm of OR. */
static bool
bitmap_may_fail_early(const ZmMatch *match, const IndexPath *path)
{
	const RelOptInfo *rel = match->info->rel;
	ListCell *cell;

	foreach(cell, path->indexclauses)
	{
		RestrictInfo *rinfo = lfirst_node(IndexClause, cell)->rinfo;

		if (restriction_is_or_clause(rinfo) ||
			(rinfo->parent_ec == NULL &&
			 !list_member_ptr(rel->baserestrictinfo, rinfo) &&
			 !list_member_ptr(rel->joininfo, rinfo)))
			return has_fallible_key(match->root, path);
	}
	return false;
}

/* Is it a zonemap?  Every query asks this of every index, so it looks nothing up. */
bool
zm_is_our_index(const IndexOptInfo *info)
{
	return (void (*)(void)) info->amcostestimate ==
		   (void (*)(void)) zm_cost_bitmap;
}

/*
 * A bitmap scan tests a partial index's predicate on every row of our pages, hidden or not.
 * So an index whose predicate might leak must give no bitmap.  This has to be said before core
 * makes any path: within an OR, it keeps one that the cost function refuses, and would use
 * it if every other were disabled.
 */
void
zm_forbid_leaking_bitmaps(const PlannerInfo *root, const RelOptInfo *rel)
{
	ListCell *cell;

	foreach(cell, rel->indexlist)
	{
		IndexOptInfo *info = lfirst(cell);

		if (zm_is_our_index(info) &&
			contain_leaked_vars((Node *) info->indpred) &&
			!zm_query_hides_no_rows(root))
			info->amhasgetbitmap = false;
	}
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

/*
 * The amcostestimate function.  The selectivity is that of the pages and not of the
 * clauses, because the heap scan rechecks every row of the pages that we give it.
 */
void
zm_cost_bitmap(PlannerInfo *root, IndexPath *path, double loop_count,
			   Cost *startup_cost, Cost *total_cost, Selectivity *selectivity,
			   double *correlation, double *pages)
{
	ZmIndex *index = zm_plan_open(path->indexinfo);
	ZmMatch *match =
		zm_match_clauses(root, path->indexinfo, index, clauses_of(path));
	ZmSearchCost cost = zm_cost_search(match, loop_count);

	*startup_cost = cost.startup;
	*selectivity = cost.share;

	/*
	 * Of the bitmaps for the same clauses, core keeps only the one whose index
	 * costs least, whatever it leaves for the heap scan to do.  So charge here
	 * for the rows that we give it, as a B-tree does for its index tuples.
	 * Otherwise a bitmap of every page would push out a B-tree's of three rows.
	 */
	*total_cost = cost.startup + cost.index +
				  *selectivity * path->indexinfo->rel->tuples * cpu_tuple_cost;

	/*
	 * Core looks at these flags once it has the cost, and then drops the path.  Our own
	 * nodes do all that its plain scan of a zonemap_unique could, and faster.
	 */
	path->indexinfo->amhasgettuple = false;
	if (zm_bitmap_locks_more_than_rival(path->indexinfo) ||
		zm_scan_must_scroll(root))
		path->indexinfo->amhasgetbitmap = false;
	if (!path->indexinfo->amhasgetbitmap || bitmap_may_fail_early(match, path))
		*total_cost += disable_cost;
	else
		zm_note_isolation(match);
	*correlation = 0;
	*pages = cost.estimate.index_pages;
	zm_plan_close(index);
}
