/*
 * join_search.c
 *	  Has core build joins that are kept apart from the query's own.
 *
 * Core keeps one RelOptInfo for each set of tables.  Ours have other rows or columns than those,
 * so while they are built we hide core's list, as the genetic optimizer does.  Only the joins that
 * we build on stay in view, since core looks up the inner side of a semijoin to estimate its size.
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

/* Hides all joins but those among these relations, and returns the list to put back. */
static Hidden
hide_joins(PlannerInfo *root, const List *inputs)
{
	List *joins = NIL;
	ListCell *cell;

	foreach(cell, inputs)
	{
		if (IS_JOIN_REL(lfirst_node(RelOptInfo, cell)))
			joins = lappend(joins, lfirst(cell));
	}
	return swap_joins(root, (Hidden){joins});
}

/* Did core prove that the table, or one of these joins with it, has no rows? */
static bool
is_left_out(RelOptInfo *rel, const List *joins)
{
	ListCell *cell;

	foreach(cell, joins)
	{
		RelOptInfo *join = lfirst(cell);

		if (bms_overlap(join->relids, rel->relids) && IS_DUMMY_REL(join))
			return true;
	}
	return IS_DUMMY_REL(rel);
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

/*
 * Joins all the query's tables again, with another RelOptInfo in the place of one.  Returns NULL if
 * the plan would not read that.  Core would then put its columns in an empty Result node, which
 * cannot hold an aggregate.
 */
RelOptInfo *
zm_rejoin(PlannerInfo *root, RelOptInfo *stand_in)
{
	List *originals = root->initial_rels;
	Hidden hidden = hide_joins(root, originals);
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
	return is_left_out(stand_in, swap_joins(root, hidden).list) ? NULL : join;
}

/* Returns NULL if the query does not allow these two to be joined. */
RelOptInfo *
zm_join_pair(PlannerInfo *root, RelOptInfo *a, RelOptInfo *b)
{
	Hidden hidden = hide_joins(root, list_make2(a, b));
	RelOptInfo *join = make_join_rel(root, a, b);

	swap_joins(root, hidden);
	if (join == NULL || join->pathlist == NIL)
		return NULL;

	/* This also finishes the joins of partitions, which a further join builds on. */
	generate_partitionwise_join_paths(root, join);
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
