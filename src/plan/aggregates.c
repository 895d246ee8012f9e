/*
 * aggregates.c
 *	  Matches a query's aggregates and groups to an index.
 *
 * The aggregate node can compute count, sum, avg, min and max of indexed columns,
 * grouped by indexed columns, mappings of them or expressions of categories.  This file
 * decides whether a query asks for no more than that, and encodes what it asks for the executor.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/transam.h"
#include "catalog/pg_aggregate.h"
#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/planner.h"
#include "optimizer/tlist.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "condition/grouping.h"
#include "exec/aggregate/accumulate.h"
#include "plan/aggregates.h"
#include "rollup/segment.h"

bool zm_float_sums = false;
bool zm_enable_rollups = true;

typedef struct TargetBuilder
{
	List *keys;
	List *aggregates;
} TargetBuilder;

/* Returns true for a column that is neither grouped nor aggregated. */
static bool
collect_aggregates(Node *node, void *arg)
{
	TargetBuilder *builder = arg;

	if (node == NULL || list_member(builder->keys, node))
		return false;
	if (IsA(node, Aggref))
	{
		builder->aggregates = list_append_unique(builder->aggregates, node);
		return false;
	}
	if (IsA(node, Var) || IsA(node, PlaceHolderVar) || IsA(node, GroupingFunc))
		return true;
	return expression_tree_walker(node, collect_aggregates, arg);
}

/*
 * What a finalizing Agg needs from below: the GROUP BY items, then the partial
 * form of each aggregate, HAVING's too.  NULL if it needs anything else.
 */
PathTarget *
zm_partial_target(PlannerInfo *root, PathTarget *target, Node *having)
{
	PathTarget *partial = create_empty_pathtarget();
	TargetBuilder builder = {0};
	ListCell *cell;

	foreach(cell, target->exprs)
	{
		Index ref =
			get_pathtarget_sortgroupref(target, foreach_current_index(cell));

		if (ref != 0 && get_sortgroupref_clause_noerr(
							ref, root->parse->groupClause) != NULL)
		{
			add_column_to_pathtarget(partial, lfirst(cell), ref);
			builder.keys = lappend(builder.keys, lfirst(cell));
		}
	}
	if (list_length(builder.keys) != list_length(root->parse->groupClause) ||
		collect_aggregates((Node *) target->exprs, &builder) ||
		collect_aggregates(having, &builder))
		return NULL;

	foreach(cell, builder.aggregates)
	{
		Aggref *aggref = copyObjectImpl(lfirst(cell));

		mark_partial_aggref(aggref, AGGSPLIT_INITIAL_SERIAL);
		add_column_to_pathtarget(partial, (Expr *) aggref, 0);
	}
	return set_pathtarget_cost_width(root, partial);
}

/* Only a superuser can write an aggregate around this function. */
static bool
is_standard_sum(Form_pg_aggregate form)
{
	char *module;
	char *symbol;

	if (form->aggtranstype != INTERNALOID || !OidIsValid(form->aggserialfn))
		return false;
	fmgr_symbol(form->aggserialfn, &module, &symbol);
	return symbol != NULL && strcmp(symbol, "zonemap_sum_serialize") == 0;
}

/* For min() and max() this gives ZM_AGG_MIN, and the operator that tells. */
static bool
classify(Oid function, ZmAggregateType *type, Oid *sort_operator)
{
	HeapTuple tuple;
	bool known;

	switch (function)
	{
		case F_COUNT_:
			*type = ZM_AGG_COUNT_ROWS;
			return true;
		case F_COUNT_ANY:
			*type = ZM_AGG_COUNT;
			return true;
		case F_SUM_INT2:
		case F_SUM_INT4:
		case F_SUM_INT8:
		case F_SUM_FLOAT4:
		case F_SUM_FLOAT8:
		case F_SUM_NUMERIC:
		case F_SUM_MONEY:
		case F_SUM_INTERVAL:
			*type = ZM_AGG_SUM;
			return true;
		case F_AVG_INT2:
		case F_AVG_INT4:
		case F_AVG_INT8:
		case F_AVG_FLOAT4:
		case F_AVG_FLOAT8:
		case F_AVG_NUMERIC:
		case F_AVG_INTERVAL:
			*type = ZM_AGG_AVG;
			return true;
		default:
			break;
	}

	tuple = SearchSysCache1(AGGFNOID, ObjectIdGetDatum(function));
	if (!HeapTupleIsValid(tuple))
		elog(ERROR, "cache lookup failed for aggregate %u", function);
	*sort_operator = ((Form_pg_aggregate) GETSTRUCT(tuple))->aggsortop;
	*type = function < FirstNormalObjectId ? ZM_AGG_MIN : ZM_AGG_STANDARD_SUM;
	known = *type == ZM_AGG_MIN
				? OidIsValid(*sort_operator)
				: is_standard_sum((Form_pg_aggregate) GETSTRUCT(tuple));
	ReleaseSysCache(tuple);
	return known;
}

/* A char(n) loses its padding in a bound, and so is never given back. */
static bool
has_usable_bounds(const ZmColumn *column)
{
	return column->string != ZM_STRING_BPCHAR &&
		   zm_comparison_supported(column, column->input_type) &&
		   zm_comparison_is_exact(column, column->input_type);
}

/* A column may be indexed under several collations, so try each. */
static const ZmColumn *
match_extreme(const ZmMatch *match, const Aggref *aggref, Node *operand,
			  Oid sort_operator, ZmAggregateType *type)
{
	const ZmColumn *column = NULL;
	ZmInstruction comparison;

	while ((column = zm_match_next_column(match, operand, column)) != NULL)
	{
		if (!has_usable_bounds(column) ||
			!zm_match_operator(match, column, sort_operator,
							   aggref->inputcollid, &comparison))
			continue;
		*type = comparison.strategy == BTLessStrategyNumber ? ZM_AGG_MIN
															: ZM_AGG_MAX;
		break;
	}
	return column;
}

static bool
match_sum(const Node *operand, const ZmColumn *column)
{
	ZmSumType type = zm_sum_type_of(column->input_type);

	return type != ZM_SUM_NONE &&
		   type == zm_sum_type_of(getBaseType(exprType(operand))) &&
		   (zm_float_sums || !zm_sum_is_float(type));
}

static bool
match_aggregate(const ZmMatch *match, const Aggref *aggref,
				ZmAggregation *aggregation)
{
	const ZmColumn *column = NULL;
	Oid sort_operator = InvalidOid;
	int filter = -1;
	ZmAggregateType type;

	if (aggref->aggorder != NIL || aggref->aggdistinct != NIL ||
		!classify(aggref->aggfnoid, &type, &sort_operator))
		return false;

	if (type != ZM_AGG_COUNT_ROWS)
	{
		Node *operand = (Node *) linitial_node(TargetEntry, aggref->args)->expr;
		bool is_extreme = type == ZM_AGG_MIN;

		column = is_extreme ? match_extreme(match, aggref, operand,
											sort_operator, &type)
							: zm_match_column(match, operand);
		if (column == NULL || (!is_extreme && type != ZM_AGG_COUNT &&
							   !match_sum(operand, column)))
			return false;
		aggregation->may_be_inexact |=
			OidIsValid(sort_operator) && column->type.len < 0;

		/* Of equal values that look different min() gives the last, and cohorts have no order. */
		aggregation->suits_rollups &=
			!is_extreme || (zm_rollup_has_bounds(column) &&
							!zm_key_is_float(column->type.key));
	}
	if (aggref->aggfilter != NULL &&
		(filter = zm_match_filter(match, aggref->aggfilter, aggregation)) < 0)
		return false;
	aggregation->outputs =
		lappend(aggregation->outputs,
				list_make3_int(type, column ? column->number : 0, filter));
	return true;
}

/* Only cohorts can tell that their rows have one value of such a key. */
static bool
match_key_of_categories(const ZmMatch *match, Node *expr,
						ZmAggregation *aggregation)
{
	int16 len;
	bool byval;

	/* A key with no column could equal an argument, which setrefs.c would then point at it. */
	if (!IsA(expr, Const) && !contain_var_clause(expr))
		return false;
	if (!zm_has_rollups(match->index) ||
		list_length(aggregation->keys) >= ZM_MAX_FILTERS ||
		!zm_match_categories(match, expr, &aggregation->key_columns))
		return false;
	get_typlenbyval(exprType(expr), &len, &byval);
	aggregation->keys =
		lappend(aggregation->keys, list_make3_int(ZM_NO_COLUMN, len, byval));
	return true;
}

/* Values that look the same are in one group, whatever the collation. */
static bool
match_key(ZmMatch *match, Node *expr, ZmAggregation *aggregation)
{
	const ZmColumn *column = zm_match_column(match, expr);
	List *steps = NIL;

	if (column == NULL)
		column = zm_match_mapping(match, expr, &steps);
	if (column == NULL || !has_usable_bounds(column))
		return match_key_of_categories(match, expr, aggregation);

	/* A date, say, is one group wherever a cohort's bounds are equal. */
	if (steps != NIL)
		aggregation->suits_rollups &= zm_rollup_has_bounds(column);
	else if (zm_is_category(column) || !zm_rollup_has_bounds(column))
		aggregation->key_columns |= (uint32) 1 << column->number;
	else
		aggregation->suits_rollups &= !zm_key_is_float(column->type.key);
	aggregation->needed_columns |= (uint32) 1 << column->number;
	aggregation->keys =
		lappend(aggregation->keys, lcons_int(column->number, steps));
	return true;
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
								&aggregation->qual_columns))
			aggregation->category_quals =
				lappend(aggregation->category_quals, rinfo->clause);
		else if (list_member_ptr(match->unmatched, rinfo))
			aggregation->suits_rollups = false;
	}
}

/*
 * Can the node compute all of this partial target?  Describes it in *aggregation if
 * so.  May add to the match's arguments.
 */
bool
zm_match_aggregation(ZmMatch *match, const PathTarget *partial,
					 ZmAggregation *aggregation)
{
	ListCell *cell;

	*aggregation = (ZmAggregation){
		.suits_rollups = zm_enable_rollups && zm_has_rollups(match->index)};
	foreach(cell, partial->exprs)
	{
		Node *expr = lfirst(cell);

		if (IsA(expr, Aggref)
				? !match_aggregate(match, (Aggref *) expr, aggregation)
				: !match_key(match, expr, aggregation))
			return false;
	}

	match_residual(match, aggregation);
	aggregation->needed_columns |= aggregation->key_columns |
								   aggregation->qual_columns |
								   zm_tested_columns(match);
	return true;
}
