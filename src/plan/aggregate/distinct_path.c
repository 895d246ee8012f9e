/*
 * distinct_path.c
 *	  Plans DISTINCT aggregates that the aggregate node computes itself.
 *
 * The node lets each value into such an aggregate once (exec/aggregate/distinct.c).  Core is shown
 * the same aggregate without DISTINCT, so that it combines the node's states as it does any others.
 * That is right only if the node tells groups and values apart just as the query does.
 */
#include "postgres.h"

#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/pathnode.h"
#include "optimizer/tlist.h"
#include "parser/parsetree.h"

#include "compat.h"
#include "plan/aggregate/aggregate_path.h"
#include "plan/aggregate/aggregates.h"
#include "plan/aggregate/present.h"

typedef struct Stripping
{
	List *
		distinct; /* the numbers of the aggregates that the node must treat so */
	bool has_failed;
} Stripping;

static Node *
strip_distinct(Node *node, void *arg)
{
	Stripping *stripping = arg;
	ZmAggregateType type;
	Oid sort_operator;
	Aggref *aggref;

	if (node == NULL || !IsA(node, Aggref))
		return expression_tree_mutator(node, strip_distinct, arg);
	aggref = copyObjectImpl(node);
	if (aggref->aggdistinct == NIL)
		return node;
	if (!zm_classify_aggregate(aggref->aggfnoid, &type, &sort_operator))
		stripping->has_failed = true;
	else if (!OidIsValid(sort_operator))
	{
		stripping->has_failed |= !zm_equality_is_identity(
			linitial(aggref->aggdistinct), aggref->args);
		stripping->distinct =
			list_append_unique_int(stripping->distinct, aggref->aggno);
	}
	aggref->aggdistinct = NIL;
	zm_forget_presorting(aggref);
	return (Node *) aggref;
}

/* Returns a path for the query's own grouping, which has DISTINCT aggregates, or NULL. */
Path *
zm_distinct_path(PlannerInfo *root, RelOptInfo *input_rel,
				 RelOptInfo *grouped_rel, ZmGrouping grouping, ZmMiss *miss)
{
	Stripping stripping = {0};
	Path *path;
	ListCell *cell;

	*miss = (ZmMiss){ZM_MISS_SHAPE};
	if (input_rel->reloptkind != RELOPT_BASEREL ||
		planner_rt_fetch(input_rel->relid, root)->inh ||
		contain_subplans((Node *) grouping.target->exprs))
		return NULL;
	foreach(cell, grouping.clause)
		stripping.has_failed |=
			!zm_equality_is_identity(lfirst(cell), root->processed_tlist);
	grouping.target = copy_pathtarget(grouping.target);
	grouping.target->exprs =
		(List *) strip_distinct((Node *) grouping.target->exprs, &stripping);
	grouping.having = strip_distinct(grouping.having, &stripping);
	grouping.distinct = stripping.distinct;
	path = stripping.has_failed ? NULL
								: zm_grouping_path(root, input_rel, grouped_rel,
												   &grouping, miss);
	return path != NULL
			   ? zm_present_as(grouped_rel, grouped_rel->reltarget, path)
			   : NULL;
}
