/*
 * bitmap_cost.c
 *	  The access method's cost function, which core calls for a bitmap scan.
 *
 * Core makes the bitmap paths of a zonemap itself, and asks us only what the index's
 * share of one costs.  That is also our chance to mend such a path, or to refuse it: where it
 * could fail although a B-tree's could not, or would scroll worse than the plan that
 * the query has without the zonemap.  One that could leak is forbidden beforehand.
 */
#include "postgres.h"

#include "optimizer/clauses.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/restrictinfo.h"
#include "utils/lsyscache.h"

#include "plan/scan/bitmap_cost.h"
#include "plan/cost/cost.h"
#include "plan/scan/scrolling.h"

/* The clause's argument if its operator is no comparison, and otherwise NULL. */
static Node *
own_operators_argument(const IndexOptInfo *info, const IndexClause *clause)
{
	const Expr *qual;
	Oid opno;
	List *args;

	if (clause->indexquals == NIL)
		return NULL;
	qual = linitial_node(RestrictInfo, clause->indexquals)->clause;
	if (IsA(qual, OpExpr))
	{
		opno = ((const OpExpr *) qual)->opno;
		args = ((const OpExpr *) qual)->args;
	}
	else if (IsA(qual, ScalarArrayOpExpr))
	{
		opno = ((const ScalarArrayOpExpr *) qual)->opno;
		args = ((const ScalarArrayOpExpr *) qual)->args;
	}
	else
		return NULL;
	return get_op_opfamily_strategy(opno, info->opfamily[clause->indexcol]) >=
				   ZM_FIRST_OWN_STRATEGY
			   ? lsecond(args)
			   : NULL;
}

/*
 * Core evaluates a bitmap's keys before it reads any row, even those in an arm of OR that no row
 * reaches.  It does so for a B-tree too.  But an operator such as && is no B-tree's key, so its
 * argument must not fail in such an arm.
 */
static bool
may_fail_early(PlannerInfo *root, const IndexPath *path)
{
	const RelOptInfo *rel = path->indexinfo->rel;
	ListCell *cell;

	foreach(cell, path->indexclauses)
	{
		const IndexClause *clause = lfirst(cell);
		Node *argument = own_operators_argument(path->indexinfo, clause);

		if (argument != NULL &&
			(restriction_is_or_clause(clause->rinfo) ||
			 (!list_member_ptr(rel->baserestrictinfo, clause->rinfo) &&
			  !list_member_ptr(rel->joininfo, clause->rinfo))) &&
			zm_argument_risk(root, argument) != ZM_RISK_NONE)
			return true;
	}
	return false;
}

/*
 * Our pages also hold rows that are outside a partial index, and its expressions may fail on
 * those.  Core rechecks each row by the path's clauses in their order, and by the predicate last.
 * So put the predicate first, as a clause that gives the index no key.
 */
static void
recheck_predicate_first(PlannerInfo *root, IndexPath *path)
{
	const IndexOptInfo *info = path->indexinfo;

	/* A path can be costed twice. */
	if (info->indpred == NIL || info->indexprs == NIL ||
		path->indexclauses == NIL ||
		linitial_node(IndexClause, path->indexclauses)->indexquals == NIL)
		return;
	for (int i = list_length(info->indpred) - 1; i >= 0; i--)
	{
		IndexClause *guard = makeNode(IndexClause);

		guard->rinfo =
			make_simple_restrictinfo(root, list_nth(info->indpred, i));
		guard->lossy = true;
		path->indexclauses = lcons(guard, list_copy(path->indexclauses));
	}
}

/* Core costs a table's indexes in their order.  If the rivals come first, we know when one is cheap already. */
void
zm_put_ours_last(RelOptInfo *rel)
{
	List *ours = NIL;
	ListCell *cell;

	foreach(cell, rel->indexlist)
	{
		if (!zm_is_our_index(lfirst(cell)))
			continue;
		ours = lappend(ours, lfirst(cell));
		rel->indexlist = foreach_delete_current(rel->indexlist, cell);
	}
	rel->indexlist = list_concat(rel->indexlist, ours);
}

/*
 * A bitmap scan tests a partial index's predicate on every row of our pages, hidden or not.
 * So an index whose predicate might leak must give no bitmap.  We say so before core makes any path.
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

static bool
has_refused_bitmap(const Path *path)
{
	ListCell *cell;

	if (IsA(path, IndexPath))
		return zm_is_our_index(((const IndexPath *) path)->indexinfo) &&
			   ((const IndexPath *) path)->indextotalcost >= disable_cost;
	foreach(cell, zm_bitmap_inputs(path))
	{
		if (has_refused_bitmap(lfirst(cell)))
			return true;
	}
	return false;
}

/* Returns whether there were any. */
static bool
drop_refused(List **paths)
{
	int count = list_length(*paths);
	ListCell *cell;

	foreach(cell, *paths)
	{
		const Path *path = lfirst(cell);

		if (path->total_cost >= disable_cost && has_refused_bitmap(path))
			*paths = foreach_delete_current(*paths, cell);
	}
	return list_length(*paths) < count;
}

/*
 * Within an OR, core keeps a bitmap that the cost function has refused, and prefers it to a
 * sequential scan that a setting disables.  So drop such paths, and offer that scan again.
 */
void
zm_drop_refused_bitmaps(PlannerInfo *root, RelOptInfo *rel)
{
	(void) drop_refused(&rel->partial_pathlist);
	if (drop_refused(&rel->pathlist))
		add_path(rel, create_seqscan_path(root, rel, rel->lateral_relids, 0));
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
	*total_cost = cost.startup + cost.index + cost.index_io +
				  *selectivity * path->indexinfo->rel->tuples * cpu_tuple_cost;

	/*
	 * Core looks at these flags once it has the cost, and then drops the path.  Our own
	 * nodes do all that its plain scan of a zonemap_unique could, and faster.
	 */
	path->indexinfo->amhasgettuple = false;
	if (zm_scan_must_scroll(root))
		path->indexinfo->amhasgetbitmap = false;
	if (!path->indexinfo->amhasgetbitmap || may_fail_early(root, path))
		*total_cost += disable_cost;
	recheck_predicate_first(root, path);
	*correlation = 0;
	*pages = cost.estimate.index_pages;
	zm_plan_close(index);
}
