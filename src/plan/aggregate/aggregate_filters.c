/*
 * aggregate_filters.c
 *	  Matches the conditions of FILTER and CASE, and those on categories, to an index.
 *
 * A cohort knows the value of each column that splits it.  So any expression of such columns
 * can be evaluated once for the cohort, unless it is volatile.  A FILTER clause is also compiled
 * as WHERE is, so that bounds can judge it.
 */
#include "postgres.h"

#include "access/transam.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "optimizer/restrictinfo.h"
#include "utils/lsyscache.h"

#include "plan/aggregate/aggregates.h"
#include "plan/scan/paths.h"
#include "rollup/rollup.h"

/*
 * An immutable function sees only values.  Of the server's other functions, one that looks at
 * how a value is stored does so for all types, and so takes "any"; those that take a list of
 * "any", as concat() does, print their arguments.  A user's function may call any of them.
 */
static bool
may_see_storage(Oid function, void *built_in_only)
{
	Oid *types;
	int count;

	if (func_volatile(function) == PROVOLATILE_IMMUTABLE)
		return false;
	if (function >= FirstNormalObjectId)
		return !*(bool *) built_in_only;
	(void) get_func_signature(function, &types, &count);
	count -= OidIsValid(get_func_variadictype(function));
	for (int i = 0; i < count; i++)
	{
		if (types[i] == ANYOID)
			return true;
	}
	return false;
}

/*
 * Might the stock plan have this value as a row stores it?  A fixed-width value is stored in only
 * one way, and of the aggregates that we compute only min() and max() give a row's own.
 */
static bool
may_be_as_stored(Node *node, void *arg)
{
	ZmAggregateType type;
	Oid sort_operator;

	if (node == NULL || IsA(node, List))
		return expression_tree_walker(node, may_be_as_stored, arg);
	if (IsA(node, Aggref) &&
		zm_classify_aggregate(((Aggref *) node)->aggfnoid, &type,
							  &sort_operator) &&
		!OidIsValid(sort_operator))
		return false;
	return get_typlen(exprType(node)) == -1 && contain_var_clause(node);
}

static bool
looks_at_storage(Node *node, void *built_in_only)
{
	return node != NULL &&
		   ((check_functions_in_node(node, may_see_storage, built_in_only) &&
			 expression_tree_walker(node, may_be_as_stored, NULL)) ||
			expression_tree_walker(node, looks_at_storage, built_in_only));
}

/*
 * Does the expression ask the server how a value is stored?  Our copy of a value is never
 * compressed or out of line, and may have a header of another length than its rows' have.
 */
bool
zm_asks_about_storage(Node *expr)
{
	return looks_at_storage(expr, &(bool){true});
}

/* Is there a system column, a whole row, or a value that only the scan's own slot can give? */
static bool
needs_tuple(Node *node, void *arg)
{
	if (node == NULL)
		return false;
	if (IsA(node, Var))
		return ((Var *) node)->varattno <= 0;
	return IsA(node, PlaceHolderVar) ||
		   expression_tree_walker(node, needs_tuple, arg);
}

/* Can it be evaluated on copies of the columns that it reads? */
bool
zm_suits_batches(Node *expr)
{
	return !needs_tuple(expr, NULL) && zm_follows_values(expr);
}

/* Is the result the same on any two rows whose columns look the same? */
bool
zm_follows_values(Node *expr)
{
	return !contain_volatile_functions(expr) && !contain_subplans(expr) &&
		   !expression_returns_set(expr) &&
		   !looks_at_storage(expr, &(bool){false});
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
			match->residual = match->unmatched = rinfos;
			break;
		}
	}
	return match;
}

static int
find_filter(const ZmAggregation *aggregation, const void *source,
			const void *clause)
{
	for (int i = 0; i < list_length(aggregation->plan.filters); i++)
	{
		const ZmFilterPlan *filter = list_nth(aggregation->plan.filters, i);

		if (equal(list_nth(aggregation->filter_sources, i), source) &&
			equal(filter->clause, clause))
			return i;
	}
	return -1;
}

/* Returns the new filter's number, or -1 if there are too many. */
static int
add_filter(ZmAggregation *aggregation, void *source, ZmFilterPlan filter)
{
	ZmFilterPlan *copy;

	if (list_length(aggregation->plan.filters) == ZM_MAX_FILTERS)
		return -1;
	copy = palloc(sizeof(ZmFilterPlan));
	*copy = filter;
	aggregation->plan.filters = lappend(aggregation->plan.filters, copy);
	aggregation->filter_sources = lappend(aggregation->filter_sources, source);
	return list_length(aggregation->plan.filters) - 1;
}

/*
 * Returns the number of a filter for a clause that a constraint of the table proves, or -1.
 *
 * A constraint may be newer than the query's snapshot, which can then see rows that break it.
 * So heap rows are tested.  Summaries and stripes are of rows that everyone sees, so they all pass.
 */
int
zm_match_constraint(ZmAggregation *aggregation, Node *clause)
{
	ZmFilterPlan filter = {(Expr *) clause, .condition.all_matched = true,
						   .holds_for_all = true};
	int found = find_filter(aggregation, NULL, clause);

	return found >= 0 ? found : add_filter(aggregation, NULL, filter);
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
	int found = find_filter(aggregation, clause, guarded);
	ZmMatch *match;

	if (found >= 0 || !zm_suits_batches((Node *) clause))
		return found;
	match = compile(outer, clause);
	if (match->unmatched != NIL && !is_of_categories)
		return -1;

	aggregation->conditions = lappend(aggregation->conditions, clause);
	aggregation->plan.needed_columns |= categories | zm_tested_columns(match);
	return add_filter(aggregation, clause,
					  (ZmFilterPlan){guarded, zm_plan_condition(match),
									 match->residual == NIL, false,
									 zm_tested_columns(match), is_of_categories,
									 categories});
}
