/*
 * scrolling.c
 *	  Keeps a cursor that is declared without SCROLL able to fetch backwards.
 *
 * Such a cursor can do so if its plan happens to, which a sequential scan and a
 * sort do, and our two scans as well.  But a zonemap also makes plans possible that
 * cannot: a bitmap scan in place of the sequential one, or a merge of ordered
 * partitions in place of the sort.  We avoid the first, and materialize the second.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "optimizer/pathnode.h"
#include "optimizer/planmain.h"

#include "plan/scrolling.h"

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

/* Can the path's order, or its keeping that order, be owed to a custom scan? */
static bool
order_is_ours(const Path *path)
{
	List *inputs = NIL;
	ListCell *cell;

	check_stack_depth();
	switch (nodeTag(path))
	{
		case T_CustomPath:
			return true;
		case T_MergeAppendPath:
			inputs = ((const MergeAppendPath *) path)->subpaths;
			break;
		case T_AppendPath:
			inputs = ((const AppendPath *) path)->subpaths;
			break;
		case T_NestPath:
		case T_MergePath:
			return order_is_ours(((const JoinPath *) path)->outerjoinpath) ||
				   order_is_ours(((const JoinPath *) path)->innerjoinpath);
		case T_IncrementalSortPath:
			return order_is_ours(((const SortPath *) path)->subpath);
		case T_ProjectionPath:
			return order_is_ours(((const ProjectionPath *) path)->subpath);
		case T_SubqueryScanPath:
			return order_is_ours(((const SubqueryScanPath *) path)->subpath);
		case T_LimitPath:
			return order_is_ours(((const LimitPath *) path)->subpath);
		case T_MemoizePath:
			return order_is_ours(((const MemoizePath *) path)->subpath);
		case T_AggPath:
			return order_is_ours(((const AggPath *) path)->subpath);
		case T_GroupPath:
			return order_is_ours(((const GroupPath *) path)->subpath);
		case T_UpperUniquePath:
			return order_is_ours(((const UpperUniquePath *) path)->subpath);
		default:
			break;
	}
	foreach(cell, inputs)
	{
		if (order_is_ours(lfirst(cell)))
			return true;
	}
	return false;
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
	switch (nodeTag(path))
	{
		case T_CustomPath:
			return false;
		case T_LimitPath:
			return loses_scrolling(((const LimitPath *) path)->subpath, sorted);
		case T_ProjectionPath:
			return loses_scrolling(((const ProjectionPath *) path)->subpath,
								   sorted);
		case T_SubqueryScanPath:
			return loses_scrolling(
				((const SubqueryScanPath *) path)->subpath,
				sorted || (path->parent->subroot != NULL &&
						   path->parent->subroot->parse->sortClause != NIL));
		case T_AppendPath:
			foreach(cell, ((const AppendPath *) path)->subpaths)
			{
				if (loses_scrolling(lfirst(cell), sorted))
					return true;
			}
			return false;
		default:
			return sorted && order_is_ours(path);
	}
}

/* Materializes the final paths of a cursor that a zonemap has rid of its sort. */
void
zm_keep_cursor_scrolling(PlannerInfo *root, RelOptInfo *final_rel)
{
	ListCell *cell;

	if (!is_cursor(root))
		return;
	foreach(cell, final_rel->pathlist)
	{
		if (loses_scrolling(lfirst(cell), root->parse->sortClause != NIL))
			lfirst(cell) = create_material_path(final_rel, lfirst(cell));
	}
}
