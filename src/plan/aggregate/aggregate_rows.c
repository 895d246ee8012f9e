/*
 * aggregate_rows.c
 *	  Plans how the aggregate node reads the rows that no summary stands in for.
 */
#include "postgres.h"

#include "nodes/nodeFuncs.h"
#include "optimizer/restrictinfo.h"
#include "optimizer/tlist.h"

#include "plan/aggregate/aggregates.h"
#include "plan/clause/times.h"
#include "segment/segment.h"

/* Notes the indexed columns that an expression reads, and whether it reads others. */
static bool
note_columns(Node *node, void *arg)
{
	ZmAggregation *aggregation = arg;
	const ZmColumn *column = node != NULL && !IsA(node, List)
								 ? zm_match_column(aggregation->match, node)
								 : NULL;

	if (column != NULL)
		aggregation->stripe_columns |= (uint32) 1 << column->number;
	else if (node != NULL && IsA(node, Var))
		aggregation->suits_stripes = false;
	else
		(void) expression_tree_walker(node, note_columns, arg);
	return false;
}

/*
 * Lets a clause be evaluated once for each bucket of a time, if it follows from that.  The bucket's
 * arguments are then fetched whether or not the clause would get to them, so none may fail.
 */
static void
note_stepwise(ZmAggregation *aggregation, Expr *clause)
{
	ZmMatch *match = aggregation->match;
	int narguments = list_length(match->arguments);
	ZmGroupKeyPlan *key;
	ZmTimeBucket bucket;

	if (zm_match_stepwise(match, (Node *) clause, &bucket) == NULL)
		return;
	key = palloc0(sizeof(ZmGroupKeyPlan));
	key->expr = clause;
	key->column = zm_bucket_steps(match, &bucket, &key->steps)->number;
	for (int i = narguments; i < list_length(match->arguments); i++)
	{
		if (zm_argument_risk(match->root, list_nth(match->arguments, i)) !=
			ZM_RISK_NONE)
		{
			match->arguments = list_truncate(match->arguments, narguments);
			return;
		}
	}
	aggregation->plan.rows.stepwise =
		lappend(aggregation->plan.rows.stepwise, key);
}

/* Call this once the keys and the aggregates have been matched.  It may add to the match's arguments. */
void
zm_match_rows(ZmAggregation *aggregation)
{
	ZmAggregatePlan *plan = &aggregation->plan;
	ZmRowsPlan *rows = &plan->rows;
	ListCell *cell;

	rows->residual =
		extract_actual_clauses(aggregation->match->residual, false);
	rows->columns = get_tlist_exprs(aggregation->match->info->indextlist, true);
	rows->needs_tuples =
		rows->residual != NIL && !zm_suits_batches((Node *) rows->residual);
	aggregation->suits_stripes =
		zm_has_stripes(aggregation->match->index) && !rows->needs_tuples;
	foreach(cell, rows->residual)
	{
		note_columns(lfirst(cell), aggregation);
		if (!rows->needs_tuples)
			note_stepwise(aggregation, lfirst(cell));
	}
	foreach(cell, plan->filters)
	{
		const ZmFilterPlan *filter = lfirst(cell);

		if (!filter->holds_for_all)
			note_columns((Node *) filter->clause, aggregation);
		if (!filter->is_exact)
			note_stepwise(aggregation, filter->clause);
	}
	foreach(cell, plan->keys)
		aggregation->stripe_columns |=
			(uint32) 1 << ((ZmGroupKeyPlan *) lfirst(cell))->column;
	foreach(cell, plan->outputs)
	{
		const List *terms = ((ZmOutputPlan *) lfirst(cell))->terms;

		for (int i = 0; i < list_length(terms); i++)
		{
			int column = ((const ZmTermPlan *) list_nth(terms, i))->column;

			aggregation->stripe_columns |=
				column >= 0 ? (uint32) 1 << column : 0;
		}
	}
}
