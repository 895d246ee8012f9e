/*
 * skip_upper.c
 *	  Offers DISTINCT and GROUP BY over skip scans.
 *
 * A skip scan returns the rows that the query needs, and perhaps others.  So core's usual nodes go
 * on top, just as they would on a scan of every row.  For the same reason each partition can
 * have a skip scan of its own, or any other scan.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/prep.h"
#include "optimizer/tlist.h"
#include "parser/parsetree.h"
#include "utils/selfuncs.h"

#include "compat.h"
#include "plan/scan/paths.h"
#include "plan/skip/skip.h"
#include "search/source.h"
#include "plan/cost/rivals.h"

typedef struct Thinning
{
	PlannerInfo *root;
	ZmNeeds needs;
	PathTarget *target; /* in terms of the table that the query names */
	List *paths;		/* one for each table that is read */
	bool skips;			/* one of them is a skip scan */
} Thinning;

/* Each row that a scan returns has yet to be sorted or hashed. */
static Cost
cost_with_rows(const Path *path)
{
	return path->total_cost + path->rows * cpu_tuple_cost;
}

static void
add_table(Thinning *thinning, RelOptInfo *rel)
{
	PlannerInfo *root = thinning->root;
	PathTarget *target = copy_pathtarget(thinning->target);
	Path *best = NULL;
	ListCell *cell;

	target->exprs = (List *) zm_for_member(root, rel, (Node *) target->exprs);
	if (rel->reloptkind != RELOPT_BASEREL)
		best = (Path *) create_projection_path(
			root, rel, rel->cheapest_total_path, target);
	foreach(cell, zm_usable_indexes(root, rel))
	{
		Path *path = zm_skip_path(root, lfirst(cell), &thinning->needs, target);

		if (path != NULL)
			zm_yield(root, path, NULL, zm_find_rival(root, rel));
		if (path != NULL &&
			(best == NULL || cost_with_rows(path) < cost_with_rows(best)))
			best = path;
	}
	if (best == NULL)
		return;
	thinning->skips |= zm_is_skip_path(best);
	thinning->paths = lappend(thinning->paths, best);
}

static void
add_tables(Thinning *thinning, RelOptInfo *rel)
{
	ListCell *cell;

	check_stack_depth();
	if (IS_DUMMY_REL(rel))
		return;
	if (!planner_rt_fetch(rel->relid, thinning->root)->inh)
		add_table(thinning, rel);
	foreach(cell, zm_child_rels(thinning->root, rel))
		add_tables(thinning, lfirst(cell));
}

/* A path for the needed rows of a table and all its partitions, or NULL if none would skip. */
static Path *
thinned_path(Thinning *thinning, RelOptInfo *rel)
{
	Path *path;

	thinning->target = rel->cheapest_total_path->pathtarget;
	if (contain_volatile_functions((Node *) thinning->target->exprs))
		return NULL;
	add_tables(thinning, rel);
	if (!thinning->skips)
		return NULL;
	if (!planner_rt_fetch(rel->relid, thinning->root)->inh)
		return linitial(thinning->paths);
	path = (Path *) create_append_path(thinning->root, rel, thinning->paths,
									   NIL, NIL, NULL, 0, false, -1);
	path->pathtarget = thinning->target;
	return path;
}

static Path *
sorted(PlannerInfo *root, RelOptInfo *rel, Path *path, List *pathkeys)
{
	return pathkeys != NIL
			   ? (Path *) create_sort_path(root, rel, path, pathkeys, -1)
			   : path;
}

/* The number of rows that come out, which core has estimated for its own paths. */
static double
count_results(const RelOptInfo *output_rel, const Path *input)
{
	return Min(((Path *) linitial(output_rel->pathlist))->rows, input->rows);
}

/* We hash wherever that is allowed, as it suffers less if the scan gives up. */
static bool
may_hash(List *clause)
{
	return enable_hashagg && clause != NIL && grouping_is_hashable(clause);
}

static Path *
distinct_over(PlannerInfo *root, RelOptInfo *rel, Path *input)
{
	const Query *query = root->parse;
	List *pathkeys = root->distinct_pathkeys;

	if (!query->hasDistinctOn && may_hash(query->distinctClause))
		return (Path *) create_agg_path(
			root, rel, input, input->pathtarget, AGG_HASHED, AGGSPLIT_SIMPLE,
			query->distinctClause, NIL, NULL, count_results(rel, input));
	if (list_length(root->sort_pathkeys) > list_length(pathkeys))
		pathkeys = root->sort_pathkeys;
	return (Path *) create_upper_unique_path(
		root, rel, sorted(root, rel, input, pathkeys),
		list_length(root->distinct_pathkeys), count_results(rel, input));
}

static Path *
grouping_over(PlannerInfo *root, RelOptInfo *rel, Path *input)
{
	List *clause = zm_distinct_group_clause(root);
	AggStrategy strategy = AGG_HASHED;
	AggClauseCosts costs = {0};

	if (root->numOrderedAggs > 0 || !may_hash(clause))
	{
		strategy = root->parse->groupClause != NIL ? AGG_SORTED : AGG_PLAIN;
		input = sorted(root, rel, input, root->group_pathkeys);
	}
	get_agg_clause_costs(root, AGGSPLIT_SIMPLE, &costs);
	return (Path *) create_agg_path(
		root, rel, input, rel->reltarget, strategy, AGGSPLIT_SIMPLE, clause,
		(List *) root->parse->havingQual, &costs, count_results(rel, input));
}

/* Offers a path over skip scans for the stage that groups, or else for DISTINCT. */
void
zm_add_skip_paths(PlannerInfo *root, UpperRelationKind stage,
				  RelOptInfo *input_rel, RelOptInfo *output_rel)
{
	bool is_distinct = stage == UPPERREL_DISTINCT;
	Thinning thinning = {root};
	Path *input;

	if (input_rel->reloptkind != RELOPT_BASEREL || !zm_enable_locator ||
		zm_member_with_zonemap(root, input_rel) == NULL ||
		zm_leaves_table_alone(root, input_rel) || root->parse->hasTargetSRFs ||
		output_rel->pathlist == NIL ||
		!bms_is_empty(input_rel->lateral_relids) ||
		!(is_distinct ? zm_needs_of_distinct(root, &thinning.needs)
					  : zm_needs_of_grouping(root, &thinning.needs)))
		return;
	input = thinned_path(&thinning, input_rel);
	if (input != NULL)
		add_path(output_rel, is_distinct
								 ? distinct_over(root, output_rel, input)
								 : grouping_over(root, output_rel, input));
}
