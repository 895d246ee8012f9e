/*
 * narrowing.c
 *	  What a join adds to the search of one of its tables.
 *
 * That is either the join's clauses, for each outer row of a nested loop, or lists of keys.  For
 *
 *		FROM sales JOIN products p ON p.id = product WHERE aisle = 'tea'
 *
 * the search of sales gets the clause
 *
 *		product = ANY (ARRAY(SELECT id FROM products WHERE aisle = 'tea'))
 *
 * plan/join/key_lists.c finds such lists.  The subquery becomes an InitPlan only once a path that
 * uses it has won, so core runs it once, and hands its result to any workers.
 */
#include "postgres.h"

#include "nodes/makefuncs.h"
#include "optimizer/appendinfo.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/planmain.h"
#include "optimizer/restrictinfo.h"
#include "optimizer/subselect.h"

#include "compat.h"
#include "plan/clause/clauses.h"
#include "plan/scan/narrowing.h"

/* Puts an expression of a table that the query names in terms of one of its partitions. */
Node *
zm_for_member(PlannerInfo *root, const RelOptInfo *rel, Node *expr)
{
	AppendRelInfo *link;

	if (rel->reloptkind == RELOPT_BASEREL)
		return expr;
	link = root->append_rel_array[rel->relid];
	expr = zm_for_member(root, find_base_rel(root, (int) link->parent_relid),
						 expr);
	return adjust_appendrel_attrs(root, expr, 1, &link);
}

/* The clause is tested after those of any policy, like one that the user wrote. */
static RestrictInfo *
restriction_of(PlannerInfo *root, const RelOptInfo *rel, const ZmKeyList *keys)
{
	Node *clause = zm_for_member(root, rel, (Node *) keys->clause);
	RestrictInfo *rinfo = make_simple_restrictinfo(root, (Expr *) clause);

	rinfo->security_level = root->qual_security_level;
	rinfo->leakproof =
		rinfo->security_level > 0 && !contain_leaked_vars(clause);
	rinfo->norm_selec = keys->share;
	return rinfo;
}

/*
 * Matches a table's clauses together with what the join adds.  Returns NULL if that is required,
 * and the index cannot take it all.
 */
ZmMatch *
zm_match_narrowed(PlannerInfo *root, IndexOptInfo *info, ZmIndex *index,
				  const ZmNarrowing *narrowing)
{
	RelOptInfo *rel = info->rel;
	ParamPathInfo *outer =
		narrowing->outer != NULL
			? get_baserel_parampathinfo(root, rel, narrowing->outer->relids)
			: NULL;
	List *rinfos = list_concat_copy(rel->baserestrictinfo,
									outer != NULL ? outer->ppi_clauses : NIL);
	double rows = outer != NULL ? outer->ppi_rows : rel->rows;
	List *taken = NIL;
	ZmMatch *match;
	ListCell *cell;

	foreach(cell, narrowing->key_lists)
	{
		ZmKeyList *keys = lfirst(cell);
		RestrictInfo *rinfo = restriction_of(root, rel, keys);

		/* The executor would go through the whole list for each row. */
		if (zm_match_clauses(root, info, index, list_make1(rinfo))->residual !=
			NIL)
			continue;
		rinfos = lappend(rinfos, rinfo);
		taken = lappend(taken, keys);
		rows *= keys->share;
	}
	if (narrowing->is_required &&
		list_length(taken) < list_length(narrowing->key_lists))
		return NULL;
	match = zm_match_clauses(root, info, index, rinfos);
	match->key_lists = taken;
	match->outer = outer;
	match->rows = clamp_row_est(rows);
	return match;
}

/* Adds the cost of making the lists to a path for the whole table. */
void
zm_charge_for_keys(Path *path, const ZmNarrowing *narrowing)
{
	ListCell *cell;

	foreach(cell, narrowing->key_lists)
	{
		Cost cost = ((ZmKeyList *) lfirst(cell))->source->total_cost;

		path->startup_cost += cost;
		path->total_cost += cost;
	}
}

/*
 * Core wants a PlannerInfo for each subplan, and gives each a copy of its range table.  The
 * source's paths were made under the query's, so we copy that, less what core must see only once.
 * The copy keeps the query's InitPlans so far.  Core looks there for the plan of a WITH query, and for
 * the values that a Gather must hand to its workers.
 */
static PlannerInfo *
root_for_subplan(const PlannerInfo *root, Bitmapset *init_params)
{
	PlannerInfo *subroot = makeNode(PlannerInfo);

	*subroot = *root;
	subroot->outer_params = bms_union(root->outer_params, init_params);
	subroot->init_plans = list_copy(root->init_plans);
	subroot->plan_params = NIL;
	subroot->append_rel_list = NIL;
	subroot->processed_tlist =
		list_make1(makeTargetEntry(NULL, 1, NULL, false));
	zm_forget_pruning(subroot);
	return subroot;
}

/* Makes the InitPlan of a list, unless the plan of another partition has. */
static void
plan_source(PlannerInfo *root, const ZmKeyList *keys)
{
	Bitmapset *init_params = NULL;
	PlannerInfo *subroot;
	Plan *plan;
	ListCell *cell;

	foreach(cell, root->init_plans)
	{
		const List *params = lfirst_node(SubPlan, cell)->setParam;

		for (int i = 0; i < list_length(params); i++)
			init_params = bms_add_member(init_params, list_nth_int(params, i));
	}
	if (bms_is_member(keys->param->paramid, init_params))
		return;
	subroot = root_for_subplan(root, init_params);
	plan = create_plan(subroot, keys->source);

	/* Those are attached to the query's own plan. */
	plan->initPlan = NIL;
	SS_make_initplan_from_plan(root, subroot, plan, keys->param);
	llast_node(SubPlan, root->init_plans)->subLinkType = ARRAY_SUBLINK;
}

/* For a path that has won: sees to it that its lists are made, and returns their RestrictInfos. */
List *
zm_plan_key_lists(PlannerInfo *root, const RelOptInfo *rel,
				  const List *key_lists)
{
	List *rinfos = NIL;
	ListCell *cell;

	foreach(cell, key_lists)
	{
		plan_source(root, lfirst(cell));
		rinfos = lappend(rinfos, restriction_of(root, rel, lfirst(cell)));
	}
	return rinfos;
}
