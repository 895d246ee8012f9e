/*
 * aggregate_filters.c
 *	  Matches the conditions of FILTER and CASE, those on categories, and what is computed on rows.
 *
 * A cohort knows the value of each column that splits it.  So any expression of such columns
 * can be evaluated once for the cohort, unless it is volatile.  A FILTER clause is also compiled
 * as WHERE is, so that bounds can judge it.
 */
#include "postgres.h"

#include "nodes/makefuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "optimizer/restrictinfo.h"

#include "plan/aggregate/aggregates.h"
#include "plan/scan/paths.h"
#include "rollup/rollup.h"

/* Can the node evaluate this on each row?  If so, no summary can stand in for the rows. */
bool
zm_match_computed(ZmAggregation *aggregation, Node *expr)
{
	Node *unindexed = zm_find_unindexed(aggregation->match, expr,
										&aggregation->stripe_columns);

	if (!zm_suits_batches(expr))
		return zm_refuse(aggregation, ZM_MISS_SHAPE, NULL);
	if (unindexed != NULL)
		return zm_refuse(aggregation, ZM_MISS_COLUMN, unindexed);
	aggregation->plan.needs_rows = true;
	aggregation->computed = lappend(aggregation->computed, expr);
	return true;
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
	{
		if (!zm_match_computed(aggregation, (Node *) guarded))
			return -1;
	}
	else if (match->residual != NIL)
		aggregation->computed = lappend(aggregation->computed, guarded);
	(void) zm_find_unindexed(outer, (Node *) guarded,
							 &aggregation->stripe_columns);

	aggregation->conditions = lappend(aggregation->conditions, clause);
	aggregation->plan.needed_columns |= categories | zm_tested_columns(match);
	return add_filter(aggregation, clause,
					  (ZmFilterPlan){guarded, zm_plan_condition(match),
									 match->residual == NIL, false,
									 zm_tested_columns(match), is_of_categories,
									 categories});
}
