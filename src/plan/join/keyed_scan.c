/*
 * keyed_scan.c
 *	  Offers scans that leave out the rows which a join is going to drop.
 *
 * Such a scan is a path of the table like any other, with fewer rows.  It is right in any order of
 * the joins, since the rows that it lacks could reach the result in none.
 */
#include "postgres.h"

#include "optimizer/pathnode.h"
#include "parser/parsetree.h"

#include "plan/clause/clauses.h"
#include "plan/join/joins.h"
#include "plan/scan/paths.h"
#include "plan/cost/rivals.h"

/* The cheapest scan of a table or of all its partitions, or NULL if none takes a list. */
static Path *
keyed_scan(PlannerInfo *root, RelOptInfo *rel, const ZmNarrowing *narrowing,
		   Path **shared)
{
	List *parts = NIL;
	Path *best = NULL;
	ZmScanChoice choice = {0};
	ListCell *cell;

	foreach(cell, zm_child_rels(root, rel))
	{
		RelOptInfo *child = lfirst(cell);
		Path *path;

		if (IS_DUMMY_REL(child))
			continue;
		path = keyed_scan(root, child, narrowing, &(Path *){NULL});
		best = path != NULL ? path : best;
		parts =
			lappend(parts, path != NULL ? path : child->cheapest_total_path);
	}
	if (best != NULL)
		return (Path *) create_append_path(root, rel, parts, NIL, NIL, NULL, 0,
										   false, -1);

	foreach(cell, zm_usable_indexes(root, rel))
	{
		ZmIndex *index = zm_plan_open(lfirst(cell));
		ZmMatch *match =
			zm_match_narrowed(root, lfirst(cell), index, narrowing);

		if (match->key_lists != NIL)
			zm_consider_scan(&choice, match, NIL);
		zm_plan_close(index);
	}
	*shared = choice.shared;
	return choice.path;
}

/* Call this before these relations are joined, when every table has its paths. */
void
zm_add_keyed_scans(PlannerInfo *root, List *rels)
{
	RelOptInfo *rel = zm_largest_table(root, root->all_baserels);
	ZmNarrowing narrowing;
	Path *shared = NULL;
	Path *path;

	if (rel == NULL || !list_member_ptr(rels, rel) ||
		!bms_is_empty(rel->lateral_relids) ||
		rel->cheapest_total_path->total_cost < ZM_LEAST_JOIN_COST ||
		zm_leaves_table_alone(root, rel) ||
		!zm_find_key_lists(root, rel, false, &narrowing) ||
		narrowing.key_lists == NIL ||
		(path = keyed_scan(root, rel, &narrowing, &shared)) == NULL)
		return;

	/*
	 * Core does not know of the InitPlans yet, and must not put the node that gets them in a worker.
	 * That is the top node of this query.  So the scan runs in workers only under a Gather of the same
	 * query, and an outer query could take a partial path for a Gather of its own.
	 */
	path->parallel_safe = false;
	if (root->parent_root != NULL)
		shared = NULL;
	zm_charge_for_keys(path, &narrowing);
	add_path(rel, path);
	set_cheapest(rel);
	if (shared == NULL)
		return;

	/* add_partial_path() would free paths that a Gather already points to. */
	zm_charge_for_keys(shared, &narrowing);
	if (rel->partial_pathlist == NIL ||
		compare_path_costs(shared, linitial(rel->partial_pathlist),
						   TOTAL_COST) < 0)
		rel->partial_pathlist = lcons(shared, rel->partial_pathlist);
}
