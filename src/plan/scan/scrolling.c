/*
 * scrolling.c
 *	  Keeps a cursor that is declared without SCROLL able to fetch backwards.
 *
 * Such a cursor can do so if its plan happens to, which a sequential scan and a
 * sort do, and our two scans as well.  But a zonemap also makes plans possible that
 * cannot: a bitmap scan in place of the sequential one, or a merge of ordered
 * partitions in place of the sort.  We avoid the first, and materialize the second.
 *
 * A scan is never materialized, as WHERE CURRENT OF could then not find its row.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "optimizer/pathnode.h"
#include "optimizer/planner.h"

#include "compat.h"
#include "plan/scan/paths.h"
#include "plan/scan/scrolling.h"

/* Of the statement that is being planned, if the library was loaded before that began. */
int zm_cursor_options = ZM_OPTIONS_UNKNOWN;

/* Is this the top of a cursor that will scroll only if its plan can? */
static bool
is_cursor(const PlannerInfo *root)
{
	int scroll_options = CURSOR_OPT_SCROLL | CURSOR_OPT_NO_SCROLL;

	if (root->parent_root != NULL || root->parse->rowMarks != NIL)
		return false;

	/* A cursor is planned for a share of its rows, and never in parallel. */
	if (zm_cursor_options == ZM_OPTIONS_UNKNOWN)
		return root->tuple_fraction > 0 && !root->glob->parallelModeOK;
	return (zm_cursor_options & (CURSOR_OPT_FAST_PLAN | scroll_options)) ==
		   CURSOR_OPT_FAST_PLAN;
}

/*
 * Would a cursor read straight from the scan of this query's table?  It may do so through
 * subqueries in FROM.  Any other subquery is planned before its parent has base relations.
 */
bool
zm_scan_must_scroll(const PlannerInfo *root)
{
	const Query *query = root->parse;

	/* An ORDER BY or DISTINCT has no path keys, and needs no sort, if WHERE fixes all its columns. */
	return root->sort_pathkeys == NIL && root->distinct_pathkeys == NIL &&
		   !query->hasAggs && query->groupClause == NIL &&
		   bms_membership(root->all_baserels) == BMS_SINGLETON &&
		   (root->parent_root != NULL ? zm_scan_must_scroll(root->parent_root)
									  : is_cursor(root));
}

/* The paths whose rows this one passes on in their order.  A sort has none. */
static List *
streamed_inputs(const Path *path)
{
	switch (nodeTag(path))
	{
		case T_CustomPath:
			return ((const CustomPath *) path)->custom_paths;
		case T_MergeAppendPath:
			return ((const MergeAppendPath *) path)->subpaths;
		case T_AppendPath:
			return ((const AppendPath *) path)->subpaths;
		case T_NestPath:
		case T_MergePath:
			return list_make2(((const JoinPath *) path)->outerjoinpath,
							  ((const JoinPath *) path)->innerjoinpath);
		case T_AggPath:
		case T_GroupPath:
		case T_IncrementalSortPath:
		case T_LimitPath:
		case T_MemoizePath:
		case T_ProjectionPath:
		case T_SubqueryScanPath:
		case T_UpperUniquePath:
			/* In each of these the subpath comes first. */
			return list_make1(((const SortPath *) path)->subpath);
		default:
			return NIL;
	}
}

/* Do rows come from one of our nodes to the top of this path, with no sort between? */
static bool
streams_from_us(const Path *path)
{
	ListCell *cell;

	check_stack_depth();
	if (zm_is_our_path(path))
		return true;
	foreach(cell, streamed_inputs(path))
	{
		if (streams_from_us(lfirst(cell)))
			return true;
	}
	return false;
}

/* Can this go backwards whenever its inputs can? */
static bool
scrolls_with_inputs(const Path *path)
{
	return IsA(path, AppendPath) || IsA(path, LimitPath) ||
		   IsA(path, ProjectionPath) || IsA(path, SubqueryScanPath);
}

/*
 * Does the path stand in for a sort, without being able to go backwards?  "sorted"
 * says whether its query has an ORDER BY.
 */
static bool
loses_scrolling(const Path *path, bool sorted)
{
	ListCell *cell;

	check_stack_depth();
	if (!scrolls_with_inputs(path))
		return sorted && !zm_is_our_path(path) && streams_from_us(path);

	sorted |= IsA(path, SubqueryScanPath) && path->parent->subroot != NULL &&
			  path->parent->subroot->parse->sortClause != NIL;
	foreach(cell, streamed_inputs(path))
	{
		if (loses_scrolling(lfirst(cell), sorted))
			return true;
	}
	return false;
}

static bool
is_bitmap_scan(const Path *path)
{
	return IsA(path, ProjectionPath)
			   ? is_bitmap_scan(((const ProjectionPath *) path)->subpath)
			   : IsA(path, BitmapHeapPath);
}

/*
 * A scan to stand in for a partition's bitmap scan, or that itself.  It stays if it is also the
 * quickest to give the cursor's share of the rows, as core would then have it in any case.  Only
 * PostgreSQL 17 takes the quickest to start instead, which a bitmap scan never is.
 */
static Path *
without_bitmap(const PlannerInfo *root, Path *bitmap)
{
	RelOptInfo *rel = bitmap->parent;
	ListCell *cell;

	/* Another extension may have made the bitmap scan only a part of the table's paths. */
	if (!list_member_ptr(rel->pathlist, bitmap) ||
		(!ZM_APPEND_GOES_BY_STARTUP_COST &&
		 is_bitmap_scan(
			 get_cheapest_fractional_path(rel, root->tuple_fraction))))
		return bitmap;

	/* They are in order of cost. */
	foreach(cell, rel->pathlist)
	{
		Path *other = lfirst(cell);

		if (!is_bitmap_scan(other) && other->param_info == bitmap->param_info)
			return other;
	}
	return bitmap;
}

/*
 * For a cursor, core chooses between the quickest start of all partitions and the least total.
 * Our scan of one partition can tip that choice, and so give another a B-tree's bitmap scan in
 * place of a sequential one.  This takes such scans out again, and returns the cost that it adds.
 */
static Cost
replace_bitmap_scans(const PlannerInfo *root, Path *path)
{
	Cost added = 0;
	ListCell *cell;

	check_stack_depth();
	if (!scrolls_with_inputs(path))
		return 0;
	foreach(cell, streamed_inputs(path))
	{
		Path *input = lfirst(cell);

		if (IsA(path, AppendPath) && is_bitmap_scan(input))
		{
			lfirst(cell) = without_bitmap(root, input);
			added += ((Path *) lfirst(cell))->total_cost - input->total_cost;
		}
		else
			added += replace_bitmap_scans(root, input);
	}
	path->total_cost += added;
	return added;
}

/* Gives the final paths of a cursor back the scrolling that a zonemap may have cost them. */
void
zm_keep_cursor_scrolling(PlannerInfo *root, RelOptInfo *final_rel)
{
	ListCell *cell;

	if (!is_cursor(root))
		return;
	foreach(cell, final_rel->pathlist)
	{
		Path *path = lfirst(cell);

		if (loses_scrolling(path, root->parse->sortClause != NIL))
			lfirst(cell) = create_material_path(path->parent, path);
		else if (streams_from_us(path))
			(void) replace_bitmap_scans(root, path);
	}
}
