/*
 * aggregate_filters.c
 *	  Matches the conditions of FILTER and CASE, and those on categories, to an index.
 *
 * A cohort knows the value of each column that splits it.  So any expression of such columns
 * can be evaluated once for the cohort, unless it is volatile.  A FILTER clause is also compiled
 * as WHERE is, so that bounds can judge it.
 */
#include "postgres.h"

#include "access/sysattr.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "optimizer/restrictinfo.h"
#include "utils/fmgroids.h"

#include "compat.h"
#include "plan/aggregates.h"
#include "rollup/rollup.h"

static bool
is_column_size(Oid function, void *arg)
{
	return function == F_PG_COLUMN_SIZE;
}

/* A cohort's constant equals its rows' values, but may have a header of another length. */
static bool
looks_at_storage(Node *node, void *arg)
{
	return node != NULL &&
		   (check_functions_in_node(node, is_column_size, NULL) ||
			expression_tree_walker(node, looks_at_storage, NULL));
}

/* Is the result the same on any two rows whose columns look the same? */
bool
zm_follows_values(Node *expr)
{
	return !contain_volatile_functions(expr) && !contain_subplans(expr) &&
		   !expression_returns_set(expr) && !looks_at_storage(expr, NULL);
}

/* Are all of an expression's inputs indexed categories?  Adds them to "columns" if so. */
bool
zm_match_categories(const ZmMatch *match, Node *expr, uint32 *columns)
{
	List *inputs = pull_var_clause(expr, PVC_INCLUDE_PLACEHOLDERS);
	uint32 found = 0;
	ListCell *cell;

	if (!zm_follows_values(expr))
		return false;
	foreach(cell, inputs)
	{
		const ZmColumn *column = IsA(lfirst(cell), Var)
									 ? zm_match_column(match, lfirst(cell))
									 : NULL;

		if (column == NULL || column->heap_attno == InvalidAttrNumber ||
			!zm_is_category(column))
			return false;
		found |= (uint32) 1 << column->number;
	}
	*columns |= found;
	return true;
}

/* A bit for each column that the match's clauses test. */
uint32
zm_tested_columns(const ZmMatch *match)
{
	uint32 columns = 0;
	ListCell *cell;

	foreach(cell, match->clauses)
		columns |= ((ZmClause *) lfirst(cell))->columns;
	return columns;
}

/*
 * Its arguments are evaluated before any row is seen, so none may raise an error that we cannot
 * catch.  Where some rows are hidden, only leakproof clauses are compiled.
 */
static ZmMatch *
compile(const ZmMatch *outer, Expr *clause)
{
	List *rinfos = NIL;
	ZmMatch *match;
	ListCell *cell;

	foreach(cell, make_ands_implicit(clause))
	{
		RestrictInfo *rinfo =
			make_simple_restrictinfo(outer->root, lfirst(cell));

		rinfo->security_level = outer->root->qual_security_level;
		rinfo->leakproof = !contain_leaked_vars(lfirst(cell));
		rinfos = lappend(rinfos, rinfo);
	}
	match = zm_match_clauses(outer->root, outer->info, outer->index, rinfos);
	foreach(cell, match->arguments)
	{
		if (zm_argument_risk(match->root, lfirst(cell)) == ZM_RISK_OPAQUE)
		{
			match =
				zm_match_clauses(outer->root, outer->info, outer->index, NIL);
			match->unmatched = rinfos;
			break;
		}
	}
	return match;
}

/*
 * Returns the number of a filter for this clause, adding it if it is new, or else -1.  The query
 * evaluates the clause only on rows that pass the guards, and the filter means nothing on others.
 */
int
zm_match_filter(ZmAggregation *aggregation, Expr *clause, List *guards)
{
	const ZmMatch *outer = aggregation->match;
	Expr *guarded =
		zm_argument_risk(outer->root, (Node *) clause) == ZM_RISK_NONE
			? clause
			: make_ands_explicit(lappend(list_copy(guards), clause));
	uint32 categories = 0;
	bool is_of_categories =
		zm_match_categories(outer, (Node *) guarded, &categories);
	List *risks = NIL;
	ZmMatch *match;
	ListCell *cell;

	for (int i = 0; i < list_length(aggregation->filters); i++)
	{
		if (equal(list_nth(aggregation->filter_sources, i), clause) &&
			equal(list_nth(aggregation->filter_clauses, i), guarded))
			return i;
	}
	if (list_length(aggregation->filters) == ZM_MAX_FILTERS ||
		!zm_follows_values((Node *) clause))
		return -1;
	match = compile(outer, clause);
	if (match->unmatched != NIL && !is_of_categories)
		return -1;

	foreach(cell, match->arguments)
		risks = lappend_int(risks, zm_expression_risk(lfirst(cell)));
	aggregation->filter_sources = lappend(aggregation->filter_sources, clause);
	aggregation->filter_clauses = lappend(aggregation->filter_clauses, guarded);
	aggregation->filter_arguments =
		lappend(aggregation->filter_arguments, match->arguments);
	aggregation->filters = lappend(
		aggregation->filters,
		list_make4(zm_match_code(match), risks,
				   makeBoolean(match->unmatched == NIL),
				   is_of_categories ? list_make1_int((int) categories) : NIL));
	aggregation->needed_columns |= categories | zm_tested_columns(match);
	return list_length(aggregation->filters) - 1;
}
