/*
 * other_storage.c
 *	  Recognizes a table whose rows may not all be in its heap.
 *
 * An extension can keep some of a table's rows elsewhere.  TimescaleDB moves a
 * chunk's rows into a compressed table, and leaves only later ones in the heap.
 * For SELECT it replaces core's paths with ones that read both places.  For
 * UPDATE and DELETE it adds no path: its executor looks for core's scan nodes,
 * and moves the rows that they ask for back into the heap.  Our nodes read only
 * the heap and are not core's, so they would lose rows either way.  A bitmap
 * scan of a zonemap is core's node, and stays right.
 *
 * There are two general signs of such a table, and either rules our nodes out.
 *
 * 1. It has a path that is neither core's scan of it nor ours.  That shows only
 * once the other extension's set_rel_pathlist hook has run.  If ours runs first
 * the other finds our scans among core's, and may use them to read the heap,
 * which is right.  Aggregates are planned after every such hook.
 *
 * 2. An extension has claimed it, by storing something in fdw_private, which
 * core leaves NULL for a table that is not foreign.  That is done when the
 * RelOptInfo is built, so it shows in any order of hooks and in any command.
 *
 * TimescaleDB claims every chunk, compressed or not.  Only its catalog tells
 * them apart, so we read that to excuse the plain ones.  A catalog that does
 * not look as we expect excuses none.
 */
#include "postgres.h"

#include "parser/parsetree.h"

#include "heap/extensions.h"
#include "plan/scan/paths.h"

/*
 * Is this core's scan of the table, or ours?  By the time that aggregates are
 * planned, core may have put a projection, a sort or a Gather on top.
 */
static bool
is_heap_scan(const RelOptInfo *rel, const Path *path)
{
	switch (nodeTag(path))
	{
		case T_ProjectionPath:
			return is_heap_scan(rel, ((const ProjectionPath *) path)->subpath);
		case T_SortPath:
		case T_IncrementalSortPath:
			return is_heap_scan(rel, ((const SortPath *) path)->subpath);
		case T_GatherPath:
			return is_heap_scan(rel, ((const GatherPath *) path)->subpath);
		case T_GatherMergePath:
			return is_heap_scan(rel, ((const GatherMergePath *) path)->subpath);
		case T_Path:
		case T_IndexPath:
		case T_BitmapHeapPath:
		case T_TidPath:
		case T_TidRangePath:
			return path->parent == rel;
		default:
			return zm_is_our_path(path);
	}
}

static bool
are_heap_scans(const RelOptInfo *rel, List *paths)
{
	ListCell *cell;

	foreach(cell, paths)
	{
		if (!is_heap_scan(rel, lfirst(cell)))
			return false;
	}
	return true;
}

/*
 * Is this a TimescaleDB chunk that is not compressed?  If so, the plan is made
 * to depend on its staying that way.
 */
static bool
is_plain_chunk(PlannerInfo *root, Oid relid)
{
	Oid signal = zm_chunk_status_signal();

	if (!OidIsValid(signal) || zm_chunk_kind(relid) != ZM_PLAIN_CHUNK)
		return false;
	root->glob->relationOids =
		list_append_unique_oid(root->glob->relationOids, signal);
	return true;
}

/*
 * Returns false if another extension may keep some of the table's rows outside
 * its heap.  No catalog is read for a table that no extension has claimed.
 */
bool
zm_heap_has_all_rows(PlannerInfo *root, const RelOptInfo *rel)
{
	if (!are_heap_scans(rel, rel->pathlist) ||
		!are_heap_scans(rel, rel->partial_pathlist))
		return false;
	return rel->fdw_private == NULL ||
		   is_plain_chunk(root, planner_rt_fetch(rel->relid, root)->relid);
}
