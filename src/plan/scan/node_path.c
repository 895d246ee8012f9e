/*
 * node_path.c
 *	  What the paths and plans of all our nodes have in common.
 *
 * A path records only which index it uses.  If the planner chooses it, the clauses
 * are matched again in their final form, and the plan carries them as a program
 * with a list of argument expressions.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/restrictinfo.h"
#include "optimizer/pathnode.h"
#include "parser/parsetree.h"

#include "plan/cost/pages_read.h"
#include "plan/scan/bitmap_cost.h"
#include "plan/scan/paths.h"

bool zm_enable = true;

static bool
rel_is_suitable(PlannerInfo *root, RelOptInfo *rel)
{
	RangeTblEntry *rte = planner_rt_fetch(rel->relid, root);
	ListCell *cell;

	if (rte->inh || rte->tablesample != NULL || IS_DUMMY_REL(rel))
		return false;

	/* Only a TID scan can evaluate this. */
	foreach(cell, rel->baserestrictinfo)
	{
		if (IsA(lfirst_node(RestrictInfo, cell)->clause, CurrentOfExpr))
			return false;
	}
	return zm_heap_has_all_rows(root, rel);
}

/*
 * The relation's zonemap indexes that cover the query's rows.  This runs for
 * every table in every query, so it must be quick to find none.
 */
List *
zm_usable_indexes(PlannerInfo *root, RelOptInfo *rel)
{
	List *indexes = NIL;
	ListCell *cell;

	if (!zm_enable || !enable_indexscan)
		return NIL;
	foreach(cell, rel->indexlist)
	{
		IndexOptInfo *info = lfirst(cell);

		if (zm_is_our_index(info) && !info->hypothetical &&
			(info->indpred == NIL || info->predOK))
			indexes = lappend(indexes, info);
	}
	return indexes != NIL && rel_is_suitable(root, rel) ? indexes : NIL;
}

/* A path with no costs.  It names only the index and any lists of keys: see zm_match_path(). */
CustomPath *
zm_make_path(const ZmMatch *match, const CustomPathMethods *methods)
{
	RelOptInfo *rel = match->info->rel;
	CustomPath *custom = makeNode(CustomPath);
	Path *path = &custom->path;

	path->pathtype = T_CustomScan;
	path->parent = rel;
	path->pathtarget = rel->reltarget;
	path->param_info = match->outer;
	path->parallel_safe = rel->consider_parallel;
	path->rows = match->rows;
	custom->flags = CUSTOMPATH_SUPPORT_PROJECTION;
	custom->custom_private = list_make3(list_make1_oid(match->info->indexoid),
										match->key_lists, NULL);
	custom->methods = methods;
	return custom;
}

/*
 * Matches the clauses of a chosen path, which are final and in order only now.
 * The index stays open until zm_finish_plan().
 */
ZmMatch *
zm_match_path(PlannerInfo *root, const CustomPath *path, List *rinfos)
{
	Oid oid = ZM_PATH_INDEX(path);
	ListCell *cell;

	rinfos =
		list_concat_copy(rinfos, zm_plan_key_lists(root, path->path.parent,
												   ZM_PATH_KEY_LISTS(path)));

	foreach(cell, path->path.parent->indexlist)
	{
		IndexOptInfo *info = lfirst(cell);

		if (info->indexoid == oid)
			return zm_match_clauses(root, info, zm_plan_open(info), rinfos);
	}
	elog(ERROR, "index %u is not among those of the planned relation", oid);
}

/* The matched clauses, as a plan carries them. */
ZmConditionPlan
zm_plan_condition(const ZmMatch *match)
{
	ZmConditionPlan condition = {.code = zm_match_code(match),
								 .arguments = match->arguments,
								 .all_matched = match->unmatched == NIL};
	ListCell *cell;

	foreach(cell, match->arguments)
		condition.risks =
			lappend_int(condition.risks, zm_expression_risk(lfirst(cell)));
	return condition;
}

/* The part of a plan that all the nodes have. */
ZmSearchPlan
zm_plan_search(const ZmMatch *match)
{
	ZmSearchPlan plan = {match->info->indexoid, zm_plan_condition(match)};
	ListCell *cell;

	foreach(cell, match->clauses)
		plan.clauses =
			lappend(plan.clauses, ((ZmClause *) lfirst(cell))->rinfo->clause);
	if (list_member_int(plan.condition.risks, ZM_RISK_CATCHABLE))
		plan.all_quals = extract_actual_clauses(match->rinfos, false);
	plan.skips = zm_expects_to_skip(match);
	return plan;
}

/* Makes a plan node of a CustomScan that exec/plans.c has packed, and closes the index. */
Plan *
zm_finish_plan(CustomScan *scan, const ZmMatch *match,
			   const CustomScanMethods *methods, List *tlist)
{
	scan->scan.plan.targetlist = tlist;
	scan->scan.scanrelid = match->info->rel->relid;
	scan->methods = methods;

	/* A node that returns the table's own rows has a qual, as any scan does. */
	if (scan->custom_scan_tlist == NIL)
	{
		scan->scan.plan.qual = extract_actual_clauses(match->residual, false);
		scan->flags =
			CUSTOMPATH_SUPPORT_PROJECTION | CUSTOMPATH_SUPPORT_BACKWARD_SCAN;
	}
	zm_plan_close(match->index);
	return &scan->scan.plan;
}

/*
 * The partitions, or the tables that inherit, that a query reads in the place of this relation.
 * TimescaleDB's chunks are of the second sort.  NIL for a relation that is read itself.
 */
List *
zm_child_rels(PlannerInfo *root, const RelOptInfo *rel)
{
	List *children = NIL;
	ListCell *cell;

	if (rel->part_rels != NULL)
	{
		for (int i = -1; (i = bms_next_member(rel->live_parts, i)) >= 0;)
			children = lappend(children, rel->part_rels[i]);
	}
	else if (planner_rt_fetch(rel->relid, root)->inh)
	{
		foreach(cell, root->append_rel_list)
		{
			const AppendRelInfo *link = lfirst(cell);

			if (link->parent_relid == rel->relid)
				children = lappend(
					children, find_base_rel(root, (int) link->child_relid));
		}
	}
	return children;
}

/*
 * The relation itself, or its first partition, that has a zonemap, usable or not; or else NULL.
 * This runs for every grouping and every join, so it must be quick to find none.
 */
RelOptInfo *
zm_member_with_zonemap(PlannerInfo *root, RelOptInfo *rel)
{
	ListCell *cell;

	if (!zm_enable || !IS_SIMPLE_REL(rel) || rel->rtekind != RTE_RELATION)
		return NULL;
	check_stack_depth();
	foreach(cell, rel->indexlist)
	{
		if (zm_is_our_index(lfirst(cell)))
			return rel;
	}
	foreach(cell, zm_child_rels(root, rel))
	{
		RelOptInfo *member = zm_member_with_zonemap(root, lfirst(cell));

		if (member != NULL)
			return member;
	}
	return NULL;
}

/* Might one zonemap of the table have all the columns that an expression reads?  This opens none. */
bool
zm_may_be_indexed(PlannerInfo *root, RelOptInfo *rel, Node *expr)
{
	RelOptInfo *member = zm_member_with_zonemap(root, rel);
	Bitmapset *wanted = NULL;
	ListCell *cell;

	pull_varattnos(zm_for_member(root, member, expr), member->relid, &wanted);
	foreach(cell, member->indexlist)
	{
		const IndexOptInfo *info = lfirst(cell);
		Bitmapset *columns = NULL;

		if (!zm_is_our_index(info))
			continue;
		pull_varattnos((Node *) info->indextlist, member->relid, &columns);
		if (bms_is_subset(wanted, columns))
			return true;
	}
	return false;
}
