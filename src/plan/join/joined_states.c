/*
 * joined_states.c
 *	  Aggregates a table before it is joined, and joins the partial states.
 *
 * A state that matches two rows is combined twice, and one that matches none is dropped, just as
 * the rows that it stands for would be.  So the join must treat all those rows alike.  There are two
 * ways to see to that:
 *
 * - The table is also grouped by every column that a join clause reads.  Core then joins the groups
 *	 in any way that it likes.
 * - The node is the inner side of a nested loop, and tests the join clauses itself.  That suits a
 *	 series of times, or any other clause whose columns have too many values to group by.
 */
#include "postgres.h"

#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/placeholder.h"
#include "optimizer/restrictinfo.h"
#include "optimizer/tlist.h"
#include "parser/parse_oper.h"

#include "compat.h"
#include "plan/aggregate/aggregates.h"
#include "plan/aggregate/present.h"
#include "plan/join/joins.h"
#include "plan/join/split.h"
#include "plan/scan/paths.h"

/* About what it costs to join a row of states and to combine it, in units of cpu_tuple_cost. */
#define ROW_ABOVE_COST 5

/* Grouping by the join's columns has served if it leaves at most this share of the rows. */
#define GOOD_SHARE 0.01

typedef struct Joining
{
	ZmSplit split;
	const ZmPartialRequest *request; /* for the whole join */
	Cost to_beat;
	ZmMiss miss;
} Joining;

/* The table with a zonemap that the query's aggregates read, or else the largest with one; or NULL. */
RelOptInfo *
zm_aggregated_table(PlannerInfo *root)
{
	RelOptInfo *largest = zm_largest_table(root, root->all_baserels);
	RelOptInfo *read;
	List *aggrefs = NIL;
	ListCell *cell;

	if (largest == NULL)
		return NULL;
	foreach(cell, root->agginfos)
		aggrefs = lappend(aggrefs, zm_aggref_of((AggInfo *) lfirst(cell)));
	read = zm_largest_table(root, pull_varnos(root, (Node *) aggrefs));
	return read != NULL ? read : largest;
}

static bool
is_in_full_join(const RelOptInfo *rel, const SpecialJoinInfo *join)
{
	return join->jointype == JOIN_FULL &&
		   bms_overlap(rel->relids,
					   bms_union(join->syn_lefthand, join->syn_righthand));
}

/* Would the joins treat two rows alike whose columns are the same?  Notes whether they can make up rows. */
static bool
joins_allow(ZmSplit *split)
{
	PlannerInfo *root = split->root;
	const RelOptInfo *rel = split->rel;
	ListCell *cell;

	if (!list_member_ptr(root->initial_rels, rel) ||
		!bms_is_empty(rel->lateral_relids) ||
		!bms_is_empty(rel->lateral_referencers))
		return false;
	foreach(cell, root->join_info_list)
	{
		const SpecialJoinInfo *join = lfirst(cell);
		bool is_right = bms_overlap(rel->relids, join->syn_righthand);

		if (is_right &&
			(join->jointype == JOIN_SEMI || join->jointype == JOIN_ANTI))
			return false;
		split->is_nullable |= is_right || is_in_full_join(rel, join);
	}
	foreach(cell, root->placeholder_list)
	{
		const PlaceHolderInfo *info = lfirst(cell);

		if (!bms_is_empty(info->ph_needed) &&
			bms_overlap(info->ph_eval_at, rel->relids))
			return false;
	}
	for (int i = -1; (i = bms_next_member(root->all_baserels, i)) >= 0;)
	{
		if (!zm_joins_are_steady(root, root->simple_rel_array[i]))
			return false;
	}
	return true;
}

/* The table's columns that some join clause reads. */
static List *
join_columns(const RelOptInfo *rel)
{
	Relids not_joins = bms_add_member(bms_copy(rel->relids), 0);
	List *columns = NIL;
	ListCell *cell;

	foreach(cell, rel->reltarget->exprs)
	{
		Var *var = lfirst_node(Var, cell);

		if (bms_nonempty_difference(
				rel->attr_needed[var->varattno - rel->min_attr], not_joins))
			columns = lappend(columns, var);
	}
	return columns;
}

static Expr *
carried_value(Expr *carried)
{
	return IsA(carried, PlaceHolderVar) ? ((PlaceHolderVar *) carried)->phexpr
										: carried;
}

/*
 * The node keeps apart values that are equal but look different, as a join might.  Core's partial
 * Agg does not.  Nor can it group a type with no hash class, or know what the join adds to the search.
 */
static ZmPartialRequest
request_below(const Joining *joining, List *keys, ZmNarrowing narrowing)
{
	ZmPartialRequest request = {
		create_empty_pathtarget(), .is_ours = true,
		.may_be_parallel = joining->request->may_be_parallel,
		.needs_node = narrowing.is_required, .narrowing = narrowing};
	ListCell *cell;

	foreach(cell, keys)
	{
		SortGroupClause *clause = makeNode(SortGroupClause);
		Expr *key = carried_value(lfirst(cell));

		clause->tleSortGroupRef = foreach_current_index(cell) + 1;
		get_sort_group_operators(exprType((Node *) key), false, false, false,
								 &clause->sortop, &clause->eqop, NULL,
								 &clause->hashable);
		add_column_to_pathtarget(request.target, key, clause->tleSortGroupRef);
		request.clause = lappend(request.clause, clause);
		request.needs_node |=
			!clause->hashable ||
			!zm_equality_is_identity(
				clause, make_tlist_from_pathtarget(request.target));
	}
	foreach(cell, joining->split.states)
		add_column_to_pathtarget(request.target, carried_value(lfirst(cell)),
								 0);
	set_pathtarget_cost_width(joining->split.root, request.target);
	return request;
}

static Cost
cost_with_rows(const Path *path)
{
	return path->total_cost + path->rows * ROW_ABOVE_COST * cpu_tuple_cost;
}

/* A relation of the table's groups by these keys, to be joined in its place.  NULL if that cannot win. */
static RelOptInfo *
make_stand_in(Joining *joining, List *keys, ZmNarrowing narrowing)
{
	PlannerInfo *root = joining->split.root;
	RelOptInfo *rel = joining->split.rel;
	ZmPartialRequest request = request_below(joining, keys, narrowing);
	List *paths = zm_partial_paths(root, rel, &request, &joining->miss);
	RelOptInfo *stand_in;
	Path *path;
	ListCell *cell;

	if (paths == NIL)
		return NULL;
	path = cost_with_rows(llast(paths)) < cost_with_rows(linitial(paths))
			   ? llast(paths)
			   : linitial(paths);
	if (path->total_cost >= joining->to_beat)
		return NULL;

	/* It is not partitioned, has no unique keys, and has been through the table's own clauses. */
	stand_in = makeNode(RelOptInfo);
	*stand_in = *rel;
	stand_in->part_scheme = NULL;
	stand_in->consider_partitionwise_join = stand_in->consider_parallel = false;
	stand_in->indexlist = stand_in->unique_for_rels =
		stand_in->non_unique_for_rels = NIL;
	stand_in->baserestrictinfo = stand_in->partial_pathlist = NIL;
	stand_in->reltarget = create_empty_pathtarget();
	stand_in->reltarget->exprs = list_concat_copy(keys, joining->split.states);
	stand_in->reltarget->width = request.target->width;

	/* The joins' selectivities will take the lists' share again. */
	stand_in->rows = path->rows;
	foreach(cell, narrowing.key_lists)
		stand_in->rows /= ((ZmKeyList *) lfirst(cell))->share;
	stand_in->rows = clamp_row_est(stand_in->rows);

	/* That also keeps the InitPlans, which core does not know of yet, out of an outer query's workers. */
	path = zm_present_as(stand_in, stand_in->reltarget, path);
	path->parallel_safe = false;
	stand_in->pathlist = list_make1(path);
	set_cheapest(stand_in);
	return stand_in;
}

/* Has joins that are built from now on carry the split's placeholders to the top, or no longer. */
static void
carry_placeholders(const ZmSplit *split, bool is_needed)
{
	ListCell *cell;

	zm_freeze_placeholders(split->root, false);
	foreach(cell, list_concat_copy(split->keys, split->states))
	{
		if (IsA(lfirst(cell), PlaceHolderVar))
			zm_find_placeholder_info(split->root, lfirst(cell))->ph_needed =
				is_needed ? bms_make_singleton(0) : NULL;
	}
	zm_freeze_placeholders(split->root, true);
}

/* A placeholder comes out of the joins marked with those that can set it to NULL. */
static Node *
as_joined(Node *node, void *arg)
{
	ListCell *cell;

	if (node == NULL || !IsA(node, PlaceHolderVar))
		return expression_tree_mutator(node, as_joined, arg);
	foreach(cell, ((RelOptInfo *) arg)->reltarget->exprs)
	{
		if (IsA(lfirst(cell), PlaceHolderVar) &&
			lfirst_node(PlaceHolderVar, cell)->phid ==
				((PlaceHolderVar *) node)->phid)
			return lfirst(cell);
	}
	return node;
}

/* The path that gives what was asked for, from a join of the stand-in. */
static Path *
states_from(const Joining *joining, RelOptInfo *join)
{
	PlannerInfo *root = joining->split.root;
	PathTarget *above = create_empty_pathtarget();

	above->exprs = (List *) as_joined((Node *) joining->split.above, join);
	return zm_present_as(join, joining->request->target,
						 (Path *) create_projection_path(
							 root, join, join->cheapest_total_path,
							 set_pathtarget_cost_width(root, above)));
}

static RelOptInfo *
join_groups(Joining *joining, double *ngroups)
{
	ZmSplit *split = &joining->split;
	List *keys =
		list_concat_unique(list_copy(split->keys), join_columns(split->rel));
	ZmNarrowing narrowing;
	RelOptInfo *stand_in;

	/* With no keys, core's partial Agg would emit a row even for an empty partition. */
	if (keys == NIL)
		return NULL;
	if (!zm_find_key_lists(split->root, split->rel, split->fallible != NULL,
						   &narrowing))
	{
		joining->miss = (ZmMiss){ZM_MISS_UNJOINED, split->fallible};
		return NULL;
	}
	stand_in = make_stand_in(joining, keys, narrowing);
	if (stand_in == NULL)
		return NULL;
	*ngroups = stand_in->cheapest_total_path->rows;
	return zm_rejoin(split->root, stand_in);
}

/* Does the join leave nothing to test that needs the table's rows, or that could drop a row after an input failed on it? */
static bool
tests_all_inside(const ZmSplit *split, const Path *path)
{
	ListCell *cell;

	if (!IsA(path, NestPath))
		return false;
	foreach(cell, ((const JoinPath *) path)->joinrestrictinfo)
	{
		const RestrictInfo *rinfo = lfirst(cell);

		if (bms_overlap(rinfo->clause_relids, split->rel->relids) ||
			(split->fallible != NULL &&
			 !equal(rinfo->clause, makeBoolConst(true, false))))
			return false;
	}
	return true;
}

static RelOptInfo *
join_for_each_row(Joining *joining)
{
	ZmSplit *split = &joining->split;
	PlannerInfo *root = split->root;
	List *others = list_delete_ptr(list_copy(root->initial_rels), split->rel);
	RelOptInfo *outer = zm_join_connected(root, linitial(others), others);
	RelOptInfo *stand_in;
	RelOptInfo *join;

	/* Core raises an error if a full join has no path but a nested loop. */
	for (int i = 0; i < list_length(root->join_info_list); i++)
	{
		if (is_in_full_join(split->rel, list_nth(root->join_info_list, i)))
			return NULL;
	}
	if (!bms_is_subset(root->all_baserels,
					   bms_union(outer->relids, split->rel->relids)) ||
		!bms_is_empty(outer->lateral_relids))
		return NULL;
	stand_in =
		make_stand_in(joining, split->keys,
					  (ZmNarrowing){.outer = outer, .is_required = true});
	if (stand_in == NULL ||
		(join = zm_join_pair(root, outer, stand_in)) == NULL ||
		IS_DUMMY_REL(stand_in) ||
		!tests_all_inside(split, join->cheapest_total_path))
		return NULL;

	/* Core took the join to be as selective on the states as on the rows. */
	join->rows = join->cheapest_total_path->rows =
		clamp_row_est(outer->rows * stand_in->rows);
	return join;
}

/* As zm_partial_paths(), for the join of all the query's tables. */
List *
zm_joined_states(PlannerInfo *root, RelOptInfo *join,
				 const ZmPartialRequest *request, ZmMiss *miss)
{
	RelOptInfo *table = zm_aggregated_table(root);
	Joining joining = {{root, table},
					   request,
					   cost_with_rows(join->cheapest_total_path),
					   {ZM_MISS_JOIN}};
	ZmSplit *split = &joining.split;
	double ngroups;
	List *paths = NIL;
	RelOptInfo *joined;

	*miss = (ZmMiss){ZM_MISS_COST};
	if (table == NULL || joining.to_beat < ZM_LEAST_JOIN_COST)
		return NIL;
	*miss = joining.miss;
	if (!joins_allow(split) ||
		!zm_split_grouping(split, request->target->exprs))
		return NIL;
	if (!zm_report_misses &&
		!zm_may_be_indexed(root, split->rel,
						   (Node *) list_make2(split->keys, split->states)))
	{
		*miss = (ZmMiss){ZM_MISS_SHAPE};
		return NIL;
	}

	ngroups = split->rel->rows;
	carry_placeholders(split, true);
	if ((joined = join_groups(&joining, &ngroups)) != NULL)
		paths = lappend(paths, states_from(&joining, joined));
	*miss = joining.miss;
	if (ngroups > GOOD_SHARE * split->rel->rows &&
		(joined = join_for_each_row(&joining)) != NULL)
	{
		if (paths == NIL)
			*miss = joining.miss;
		paths = lappend(paths, states_from(&joining, joined));
	}
	carry_placeholders(split, false);
	return paths;
}
