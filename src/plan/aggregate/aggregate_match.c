/*
 * aggregate_match.c
 *	  Matches a query's aggregates and groups to an index.
 *
 * The aggregate node can compute any aggregate that core can combine, of expressions of indexed
 * columns, grouped by such expressions.  This file decides whether a query asks for no more than
 * that, with aggregate_keys.c and aggregate_terms.c.  Those also find what summaries can supply.*/
#include "postgres.h"

#include "nodes/nodeFuncs.h"
#include "optimizer/paths.h"
#include "optimizer/restrictinfo.h"
#include "parser/parsetree.h"

#include "plan/aggregate/aggregates.h"
#include "plan/scan/paths.h"
#include "rollup/rolled.h"

int zm_float_sums = ZM_FLOAT_SUMS_AUTO;
bool zm_enable_rollups = true;

static double
table_pages(PlannerInfo *root, const RelOptInfo *rel)
{
	double pages = 0;
	ListCell *cell;

	if (!planner_rt_fetch(rel->relid, root)->inh)
		return rel->pages;
	foreach(cell, zm_child_rels(root, rel))
		pages += table_pages(root, lfirst(cell));
	return pages;
}

/*
 * May floats be added in another order than the table's?  By default they may from the size at
 * which core would use workers, whose sums already vary from run to run.
 */
bool
zm_may_sum_floats(PlannerInfo *root, const RelOptInfo *rel)
{
	return zm_float_sums == ZM_FLOAT_SUMS_AUTO
			   ? table_pages(root, rel) >= min_parallel_table_scan_size
			   : zm_float_sums == ZM_FLOAT_SUMS_ON;
}

typedef struct Search
{
	List *keys;
	List **aggrefs;
	Node *ungrouped;
} Search;

static bool
meets_ungrouped(Node *node, void *arg)
{
	Search *search = arg;

	if (node == NULL || list_member(search->keys, node) ||
		IsA(node, GroupingFunc))
		return false;
	if (IsA(node, Aggref))
	{
		*search->aggrefs = list_append_unique(*search->aggrefs, node);
		return false;
	}
	if (!IsA(node, Var) && !IsA(node, PlaceHolderVar))
		return expression_tree_walker(node, meets_ungrouped, arg);
	search->ungrouped = node;
	return true;
}

/* Adds an expression's aggregates to a list.  Returns a column that is not among the keys, or NULL. */
Node *
zm_find_aggregates(Node *expr, List *keys, List **aggrefs)
{
	Search search = {keys, aggrefs};

	meets_ungrouped(expr, &search);
	return search.ungrouped;
}

/* Picks the quals that a cohort's constants can decide.  The condition must decide the others. */
static void
match_residual(const ZmMatch *match, ZmAggregation *aggregation)
{
	ListCell *cell;

	foreach(cell, match->residual)
	{
		RestrictInfo *rinfo = lfirst(cell);

		if (zm_match_categories(match, (Node *) rinfo->clause,
								&aggregation->plan.qual_columns))
			aggregation->plan.category_quals =
				lappend(aggregation->plan.category_quals, rinfo->clause);
		else if (list_member_ptr(match->unmatched, rinfo))
			aggregation->plan.suits_rollups = false;
	}
}

/* Plans how the node reads the rows that no summary stands in for. */
static void
match_rows(ZmMatch *match, ZmAggregation *aggregation)
{
	ZmRowsPlan *rows = &aggregation->plan.rows;

	rows->residual = extract_actual_clauses(match->residual, false);
	rows->needs_tuples =
		rows->residual != NIL && !zm_suits_batches((Node *) rows->residual);
	zm_plan_rows(match, zm_stored_quals(match, ZM_RISK_OPAQUE), rows);
	(void) zm_find_unindexed(match, (Node *) rows->stored_quals,
							 &aggregation->stripe_columns);
	zm_note_stepwise(match, (Node *) aggregation->computed, rows);
	if (!rows->needs_tuples)
		zm_note_stepwise(
			match,
			(Node *) list_difference_ptr(rows->residual, rows->stored_quals),
			rows);
}

/*
 * Can the node compute all of this partial target?  Describes it in *aggregation if
 * so.  May add to the match's arguments.
 */
bool
zm_match_aggregation(ZmMatch *match, const PathTarget *partial,
					 ZmAggregateOptions options, ZmAggregation *aggregation)
{
	List *keys = NIL;
	ListCell *cell;

	*aggregation =
		(ZmAggregation){match, options,
						.plan.suits_rollups =
							zm_enable_rollups && zm_has_rollups(match->index)};

	/* An indexed expression must be evaluated on the heap's batches, and those have no whole rows. */
	if (zm_needs_tuple((Node *) match->info->indexprs) &&
		zm_needs_tuple((Node *) partial->exprs))
		return zm_refuse(aggregation, ZM_MISS_SHAPE, NULL);
	foreach(cell, partial->exprs)
	{
		if (!IsA(lfirst(cell), Aggref))
			keys = lappend(keys, lfirst(cell));
	}
	if (!zm_match_keys(aggregation, keys))
		return false;
	for_each_from(cell, partial->exprs, list_length(keys))
	{
		if (!zm_match_aggregate(aggregation, lfirst(cell), partial->exprs))
			return false;
	}

	match_residual(match, aggregation);
	match_rows(match, aggregation);
	zm_match_limit(aggregation);
	aggregation->plan.suits_rollups &= !aggregation->plan.needs_rows;
	aggregation->plan.needed_columns |= aggregation->plan.key_columns |
										aggregation->plan.qual_columns |
										zm_tested_columns(match);
	return true;
}
