/*
 * needs.c
 *	  Works out which rows of each group a query needs, whatever the table's indexes.
 *
 * SELECT DISTINCT needs any row for each value, and DISTINCT ON the first by the rest of ORDER BY.
 * GROUP BY is the same as DISTINCT if no aggregate minds how often a row comes: min() and max() need
 * the first row in an order, and a DISTINCT aggregate a row for each value of its input.
 */
#include "postgres.h"

#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"

#include "compat.h"
#include "plan/clause/aggregate_functions.h"
#include "plan/clause/rows.h"
#include "plan/skip/skip.h"

static ZmOrdering *
make_ordering(ZmOrdering ordering)
{
	return memcpy(palloc(sizeof(ZmOrdering)), &ordering, sizeof(ZmOrdering));
}

/* The ZmOrderings of some SortGroupClauses. */
static List *
orderings_of(const List *clauses, List *tlist)
{
	List *orderings = NIL;
	ListCell *cell;

	foreach(cell, clauses)
	{
		SortGroupClause *clause = lfirst(cell);
		Node *expr = get_sortgroupclause_expr(clause, tlist);

		orderings =
			lappend(orderings, make_ordering((ZmOrdering){
								   (Expr *) expr, clause->sortop,
								   exprCollation(expr), clause->nulls_first}));
	}
	return orderings;
}

/* Sets what DISTINCT or DISTINCT ON needs of its input, or returns false if that is every row. */
bool
zm_needs_of_distinct(PlannerInfo *root, ZmNeeds *needs)
{
	const Query *query = root->parse;
	List *order = NIL;
	ListCell *cell;

	foreach(cell, query->sortClause)
	{
		SortGroupClause *clause = lfirst(cell);

		if (get_sortgroupref_clause_noerr(clause->tleSortGroupRef,
										  query->distinctClause) == NULL)
			order = lappend(order, clause);
	}
	*needs =
		(ZmNeeds){orderings_of(query->distinctClause, root->processed_tlist),
				  list_make1(orderings_of(order, root->processed_tlist)),
				  query->limitOption == LIMIT_OPTION_WITH_TIES
					  ? 0
					  : zm_constant_limit(query)};
	return root->distinct_pathkeys != NIL;
}

static bool
add_aggregate(const Aggref *aggref, ZmNeeds *needs)
{
	ZmAggregateType type;
	Oid sort_operator;

	if (aggref->aggfilter != NULL)
		return false;
	if (zm_classify_aggregate(aggref->aggfnoid, &type, &sort_operator) &&
		OidIsValid(sort_operator))
	{
		ZmOrdering ordering = {linitial_node(TargetEntry, aggref->args)->expr,
							   sort_operator, aggref->inputcollid};

		needs->orders =
			lappend(needs->orders, list_make1(make_ordering(ordering)));
		return true;
	}
	needs->distinct = list_concat(
		needs->distinct, orderings_of(aggref->aggdistinct, aggref->args));
	return aggref->aggdistinct != NIL;
}

/*
 * The same for GROUP BY and the aggregates.  A LIMIT is of no use here: a stray row beyond it
 * would make a group with wrong aggregates, on which an expression could fail.
 */
bool
zm_needs_of_grouping(PlannerInfo *root, ZmNeeds *needs)
{
	ListCell *cell;

	if (root->parse->groupingSets != NIL)
		return false;
	*needs = (ZmNeeds){
		orderings_of(root->parse->groupClause, root->processed_tlist)};
	foreach(cell, root->agginfos)
	{
		if (!add_aggregate(zm_aggref_of((AggInfo *) lfirst(cell)), needs))
			return false;
	}
	return needs->distinct != NIL;
}
