/*
 * rivals.c
 *	  When a zonemap leaves a query to another index of the table.
 *
 * Adding a zonemap must not make a query slower.  The cheapest path by cost does not
 * always keep that promise, since core prices some of its own scans far above what
 * they take when the table is cached.  Rather than bend our prices to match, we state
 * the exceptions here.  A "rival" is any index of the table that is not a zonemap.
 */
#include "postgres.h"

#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/paths.h"

#include "plan/cost/rivals.h"

/* How many times cheaper we must be to take a query from a sorted rival. */
#define CLEAR_WIN 2.0

/* An index scan takes about this many times as long over a cached row as our scan does. */
#define FETCH_TIME 4.0

/* It fetches about so many in the time that planning one of our nodes takes. */
#define FETCHES_PER_PLANNING 200

static bool
is_rival(const IndexOptInfo *other, const IndexOptInfo *ours)
{
	return other->amcostestimate != ours->amcostestimate;
}

/* Does an ordered index of all the table's rows start with this column of ours? */
bool
zm_rival_starts_with(const ZmMatch *match, int column)
{
	ListCell *cell;

	foreach(cell, match->info->rel->indexlist)
	{
		const IndexOptInfo *other = lfirst(cell);

		if (other->sortopfamily != NULL && other->indpred == NIL &&
			other->indexkeys[0] != 0 &&
			other->indexkeys[0] == match->info->indexkeys[column] &&
			other->indexcollations[0] ==
				match->index->columns[column].collation)
			return true;
	}
	return false;
}

/* The paths just under a bitmap scan, or under an AND or an OR of bitmaps.  NIL for any other. */
List *
zm_bitmap_inputs(const Path *path)
{
	if (IsA(path, BitmapHeapPath))
		return list_make1(((const BitmapHeapPath *) path)->bitmapqual);
	if (IsA(path, BitmapAndPath))
		return ((const BitmapAndPath *) path)->bitmapquals;
	return IsA(path, BitmapOrPath) ? ((const BitmapOrPath *) path)->bitmapquals
								   : NIL;
}

static bool
uses_rival(const Path *path, const IndexOptInfo *ours)
{
	ListCell *cell;

	if (IsA(path, IndexPath))
		return is_rival(((const IndexPath *) path)->indexinfo, ours);
	if (IsA(path, BitmapHeapPath) && !enable_bitmapscan)
		return false;
	foreach(cell, zm_bitmap_inputs(path))
	{
		if (uses_rival(lfirst(cell), ours))
			return true;
	}
	return false;
}

/*
 * Does the search prune little, while a rival beats the sequential scan?  Then it
 * should get no path.
 *
 * Such a search is a slightly cheaper sequential scan, and core prices the rival's
 * scattered reads as if from disk, so we could win on cost and be slower.  It also
 * undercuts a generic plan of the rival's, and a prepared statement then settles on
 * reading the whole table where plans for its values read less.
 */
bool
zm_search_should_yield(const ZmMatch *match, const ZmEstimate *estimate)
{
	List *paths = match->info->rel->pathlist;
	ListCell *cell;

	if (estimate->pages - estimate->whole_pages <
		ZM_POOR_SHARE * Max(match->info->rel->pages, 1))
		return false;

	/* They are in order of cost. */
	foreach(cell, paths)
	{
		const Path *path = lfirst(cell);

		if (path->param_info == NULL)
			return uses_rival(path, match->info);
	}
	return false;
}

/* Does the path search by all the match's clauses?  Then it reads none but our pages. */
static bool
searches_by_all(const IndexPath *path, const ZmMatch *match)
{
	List *rinfos = list_difference_ptr(path->path.parent->baserestrictinfo,
									   path->indexinfo->indrestrictinfo);
	ListCell *cell;

	foreach(cell, path->indexclauses)
		rinfos = lappend(rinfos, lfirst_node(IndexClause, cell)->rinfo);
	foreach(cell, match->clauses)
	{
		if (!list_member_ptr(rinfos, ((ZmClause *) lfirst(cell))->rinfo))
			return false;
	}
	return true;
}

/* The rows that an index scan fetches, for all the rows of the tables that give it keys. */
static double
count_fetches(PlannerInfo *root, const IndexPath *path)
{
	Relids outer = PATH_REQ_OUTER(&path->path);
	double fetches =
		clamp_row_est(path->indexselectivity * path->path.parent->tuples);

	for (int i = -1; (i = bms_next_member(outer, i)) >= 0;)
	{
		if (i < root->simple_rel_array_size &&
			root->simple_rel_array[i] != NULL)
			fetches *= root->simple_rel_array[i]->rows;
	}
	return fetches;
}

/* The search of one rival by its first column that a path makes, or NULL. */
static const IndexPath *
rival_search(const Path *path, const IndexOptInfo *ours)
{
	const Path *search =
		IsA(path, BitmapHeapPath) ? linitial(zm_bitmap_inputs(path)) : path;
	const List *clauses = IsA(search, IndexPath)
							  ? ((const IndexPath *) search)->indexclauses
							  : NIL;

	return clauses != NIL &&
				   linitial_node(IndexClause, clauses)->indexcol == 0 &&
				   uses_rival(path, ours)
			   ? (const IndexPath *) search
			   : NULL;
}

/* Has a rival a search that takes less time than planning ours would?  Then we offer none. */
bool
zm_rival_is_quick(PlannerInfo *root, const IndexOptInfo *ours)
{
	ListCell *cell;

	foreach(cell, ours->rel->pathlist)
	{
		const IndexPath *search = rival_search(lfirst(cell), ours);

		if (search != NULL && search->path.param_info == NULL &&
			count_fetches(root, search) < FETCHES_PER_PLANNING)
			return true;
	}
	return false;
}

/*
 * Does a rival fetch only a few of the rows that a scan of ours would give the executor?  Then the scan
 * should get no path.  A partial index can, or one that a nested loop searches for a few keys.  Core
 * prices each of its pages as a seek, though they are among ours, and so we could win on cost.
 */
bool
zm_rival_fetches_fewer(const ZmMatch *match, double rows)
{
	ListCell *cell;

	foreach(cell, match->info->rel->pathlist)
	{
		const IndexPath *search = rival_search(lfirst(cell), match->info);

		if (search != NULL &&
			FETCH_TIME * count_fetches(match->root, search) < rows &&
			searches_by_all(search, match))
			return true;
	}
	return false;
}

/*
 * Does a rival's index-only scan give the query's order at not much more than this
 * path's cost?  Then the path should be dropped.  Such a scan spares the query a sort
 * or a hash table, and core overprices it: a GROUP BY of a few hundred keys takes a
 * sixth longer by our path, though that costs less.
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
