/*
 * join_search.c
 *	  Has core build joins that are kept apart from the query's own.
 *
 * Core keeps one RelOptInfo for each set of tables.  Ours have other rows or columns than those,
 * so while they are built we hide core's list, as the genetic optimizer does.
 */
#include "postgres.h"

#include "optimizer/geqo.h"
#include "optimizer/joininfo.h"
#include "optimizer/pathnode.h"

#include "plan/join/joins.h"
#include "plan/scan/paths.h"

join_search_hook_type zm_next_join_search;

typedef struct Hidden
{
	List *list;
	struct HTAB *hash;
} Hidden;

/* Installs a list of joins, and returns the one that was there. */
static Hidden
swap_joins(PlannerInfo *root, Hidden joins)
{
	Hidden old = {root->join_rel_list, root->join_rel_hash};

	root->join_rel_list = joins.list;
	root->join_rel_hash = joins.hash;
	return old;
}

/* The search that core would make if we had no hook. */
RelOptInfo *
zm_search_joins(PlannerInfo *root, int nlevels, List *rels)
{
	if (zm_next_join_search != NULL)
		return zm_next_join_search(root, nlevels, rels);
	if (enable_geqo && nlevels >= geqo_threshold)
		return geqo(root, nlevels, rels);
	return standard_join_search(root, nlevels, rels);
}

/* Joins all the query's tables again, with another RelOptInfo in the place of one. */
RelOptInfo *
zm_rejoin(PlannerInfo *root, RelOptInfo *stand_in)
{
	Hidden hidden = swap_joins(root, (Hidden){0});
	List *originals = root->initial_rels;
	RelOptInfo *join;
	ListCell *cell;

	root->initial_rels = list_copy(originals);
	foreach(cell, root->initial_rels)
	{
		if (lfirst_node(RelOptInfo, cell)->relid == stand_in->relid)
			lfirst(cell) = stand_in;
	}
	join = zm_search_joins(root, list_length(originals), root->initial_rels);
	root->initial_rels = originals;
	swap_joins(root, hidden);
	return join;
}

/* Returns NULL if the query does not allow these two to be joined. */
RelOptInfo *
zm_join_pair(PlannerInfo *root, RelOptInfo *a, RelOptInfo *b)
{
	Hidden hidden = swap_joins(root, (Hidden){0});
	RelOptInfo *join = make_join_rel(root, a, b);

	swap_joins(root, hidden);
	if (join == NULL || join->pathlist == NIL)
		return NULL;
	set_cheapest(join);
	return join->cheapest_total_path->param_info == NULL ? join : NULL;
}

/* Joins a relation with all those of a list that clauses lead to, in the first order that is allowed. */
RelOptInfo *
zm_join_connected(PlannerInfo *root, RelOptInfo *rel, List *others)
{
	for (int i = 0; i < list_length(others); i++)
	{
		RelOptInfo *other = list_nth(others, i);
		RelOptInfo *join = !bms_overlap(rel->relids, other->relids) &&
								   have_relevant_joinclause(root, rel, other)
							   ? zm_join_pair(root, rel, other)
							   : NULL;

		if (join != NULL)
		{
			rel = join;
			i = -1;
		}
	}
	return rel;
}

/* Of these tables, the one with a zonemap that gives the most rows; or NULL. */
RelOptInfo *
zm_largest_table(PlannerInfo *root, Relids among)
{
	RelOptInfo *largest = NULL;

	for (int i = -1; (i = bms_next_member(among, i)) >= 0;)
	{
		RelOptInfo *rel = root->simple_rel_array[i];

		if (rel != NULL && (largest == NULL || rel->rows > largest->rows) &&
			zm_member_with_zonemap(root, rel) != NULL)
			largest = rel;
	}
	return largest;
}
