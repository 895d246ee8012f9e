/*
 * regroup_path.c
 *	  Plans grouping sets and DISTINCT aggregates as two groupings.
 *
 * Core cannot combine partial states for either.  So we first aggregate by all the grouping columns
 * and all the arguments of DISTINCT aggregates together, which leaves few rows, and then let core
 * group those as the query asks:
 *
 *		SELECT count(DISTINCT status), avg(amount) FROM t GROUP BY ROLLUP (day)
 *
 *		SELECT count(DISTINCT status), sum(s) / sum(n)
 *		FROM (SELECT day, status, sum(amount) s, count(amount) n FROM t GROUP BY 1, 2)
 *		GROUP BY ROLLUP (day)
 *
 * The quotient is the very one that avg() computes, so the digits are the same.
 */
#include "postgres.h"

#include "access/transam.h"
#include "catalog/pg_aggregate.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"
#include "optimizer/tlist.h"
#include "parser/parse_coerce.h"
#include "parser/parse_oper.h"
#include "rewrite/rewriteManip.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "compat.h"
#include "plan/aggregate/aggregate_path.h"
#include "plan/aggregate/aggregates.h"
#include "plan/aggregate/present.h"
#include "plan/join/joins.h"
#include "plan/join/split.h"

typedef struct Regrouping
{
	PlannerInfo *root;
	const RelOptInfo *table; /* that is aggregated below any joins */
	bool has_failed;

	/* The first grouping. */
	PathTarget *inner; /* its keys, until its aggregates are added */
	List *clause;
	Index last_ref;
	List *inner_aggrefs;

	/* The second. */
	List *originals;	/* the query's aggregates */
	List *replacements; /* an expression for each */
	int nouter;
} Regrouping;

/* How a type is summed, and how avg() divides that. */
static const struct Summing
{
	Oid type;
	Oid sum;
	Oid divide;
} summings[] = {
	{INT2OID, F_SUM_INT2},	   {INT4OID, F_SUM_INT4},
	{INT8OID, F_SUM_INT8},	   {NUMERICOID, F_SUM_NUMERIC, F_NUMERIC_DIV},
	{FLOAT4OID, F_SUM_FLOAT4}, {FLOAT8OID, F_SUM_FLOAT8, F_FLOAT8DIV},
	{MONEYOID, F_SUM_MONEY},   {INTERVALOID, F_SUM_INTERVAL, F_INTERVAL_DIV},
};

static const struct Summing *
summing_of(const Expr *expr)
{
	Oid type = getBaseType(exprType((const Node *) expr));
	const struct Summing *summing = summings;

	while (summing->type != type)
		summing++;
	return summing;
}

static Expr *
call(Oid function, List *args)
{
	return (Expr *) makeFuncExpr(function, get_func_rettype(function), args,
								 InvalidOid, InvalidOid, COERCE_EXPLICIT_CALL);
}

static Const *
bigint_zero(void)
{
	return makeConst(INT8OID, -1, InvalidOid, sizeof(int64), Int64GetDatum(0),
					 false, FLOAT8PASSBYVAL);
}

static Aggref *
make_aggref(Oid function, Expr *input, Expr *filter)
{
	HeapTuple tuple = SearchSysCache1(AGGFNOID, ObjectIdGetDatum(function));
	Aggref *aggref = makeNode(Aggref);

	if (!HeapTupleIsValid(tuple))
		elog(ERROR, "cache lookup failed for aggregate %u", function);
	aggref->aggfnoid = function;
	aggref->aggtype = get_func_rettype(function);
	aggref->aggtranstype = ((Form_pg_aggregate) GETSTRUCT(tuple))->aggtranstype;
	aggref->aggargtypes = list_make1_oid(exprType((Node *) input));
	aggref->args = list_make1(makeTargetEntry(input, 1, NULL, false));
	aggref->aggfilter = filter;
	aggref->aggkind = AGGKIND_NORMAL;
	aggref->location = -1;
	ReleaseSysCache(tuple);
	return aggref;
}

/* An Agg node wants its aggregates numbered without gaps. */
static Expr *
add_inner(Regrouping *regrouping, Aggref *aggref)
{
	aggref->aggno = aggref->aggtransno = list_length(regrouping->inner_aggrefs);
	zm_forget_presorting(aggref);
	regrouping->inner_aggrefs = lappend(regrouping->inner_aggrefs, aggref);
	return (Expr *) aggref;
}

static Expr *
add_outer(Regrouping *regrouping, Aggref *aggref)
{
	aggref->aggno = aggref->aggtransno = regrouping->nouter++;
	zm_forget_presorting(aggref);
	return (Expr *) aggref;
}

/* The total of an aggregate over the first grouping's rows.  That of bigints is a numeric. */
static Expr *
total_of(Regrouping *regrouping, Aggref *aggref)
{
	Expr *inner = add_inner(regrouping, aggref);

	return add_outer(regrouping,
					 make_aggref(summing_of(inner)->sum, inner, NULL));
}

static Expr *
replace_count(Regrouping *regrouping, Aggref *aggref)
{
	CoalesceExpr *count = makeNode(CoalesceExpr);

	count->coalescetype = INT8OID;
	count->args = list_make2(
		call(F_INT8_NUMERIC, list_make1(total_of(regrouping, aggref))),
		bigint_zero());
	count->location = -1;
	return (Expr *) count;
}

static Expr *
replace_avg(Regrouping *regrouping, const Aggref *aggref)
{
	Expr *input = linitial_node(TargetEntry, aggref->args)->expr;
	Expr *sum;
	Expr *count;

	if (summing_of(input)->type == FLOAT4OID)
		input = call(F_FLOAT8_FLOAT4, list_make1(input));
	sum = total_of(regrouping, make_aggref(summing_of(input)->sum, input,
										   aggref->aggfilter));
	count = total_of(regrouping,
					 make_aggref(F_COUNT_ANY, input, aggref->aggfilter));
	if (summing_of(sum)->type != NUMERICOID)
		count = call(F_FLOAT8_NUMERIC, list_make1(count));
	return call(summing_of(sum)->divide, list_make2(sum, count));
}

static Expr *
replace_extreme(Regrouping *regrouping, Aggref *aggref)
{
	Aggref *outer = copyObjectImpl(aggref);

	linitial_node(TargetEntry, outer->args)->expr =
		add_inner(regrouping, aggref);
	outer->aggfilter = NULL;
	return add_outer(regrouping, outer);
}

/* Has the first grouping keep apart the values of an expression that this clause tells apart. */
static void
add_key(Regrouping *regrouping, Expr *expr, const SortGroupClause *like,
		Index ref)
{
	SortGroupClause *clause = copyObjectImpl(like);

	clause->tleSortGroupRef = ref;
	regrouping->clause = lappend(regrouping->clause, clause);
	add_column_to_pathtarget(regrouping->inner, expr, ref);
}

/*
 * Wraps an expression so that nothing else in the query equals it.  The planner would take any
 * equal one from this key, which a grouping set does not set to NULL.
 */
static Expr *
set_apart(Expr *expr)
{
	return (Expr *) makeRelabelType(
		expr, exprType((Node *) expr), exprTypmod((Node *) expr),
		exprCollation((Node *) expr), COERCE_IMPLICIT_CAST);
}

/* Makes an expression a key of the first grouping, and returns it as the second can read it. */
static Expr *
group_by(Regrouping *regrouping, Expr *expr)
{
	SortGroupClause clause = {.type = T_SortGroupClause};

	expr = set_apart(expr);
	get_sort_group_operators(exprType((Node *) expr), true, true, false,
							 &clause.sortop, &clause.eqop, NULL,
							 &clause.hashable);
	if (!list_member(regrouping->inner->exprs, expr))
		add_key(regrouping, expr, &clause, ++regrouping->last_ref);
	return expr;
}

/* A DISTINCT aggregate stays as it is, since all that it reads become keys. */
static Expr *
keep_distinct(Regrouping *regrouping, Aggref *aggref)
{
	ListCell *cell;

	foreach(cell, aggref->aggdistinct)
	{
		TargetEntry *argument =
			get_sortgroupclause_tle(lfirst(cell), aggref->args);

		argument->expr = set_apart(argument->expr);
		add_key(regrouping, argument->expr, lfirst(cell),
				++regrouping->last_ref);
	}
	if (aggref->aggfilter != NULL)
		aggref->aggfilter = group_by(regrouping, aggref->aggfilter);
	return add_outer(regrouping, aggref);
}

/* The aggregates of a type whose sums are exact. */
static const struct Exact
{
	Oid type;
	Oid min;
	Oid max;
} exacts[] = {
	{INT2OID, F_MIN_INT2, F_MAX_INT2},
	{INT4OID, F_MIN_INT4, F_MAX_INT4},
	{INT8OID, F_MIN_INT8, F_MAX_INT8},
	{NUMERICOID, F_MIN_NUMERIC, F_MAX_NUMERIC},
};

static const struct Exact *
exact_of(const Expr *expr)
{
	for (int i = 0; i < (int) lengthof(exacts); i++)
	{
		if (exacts[i].type == getBaseType(exprType((const Node *) expr)))
			return &exacts[i];
	}
	return NULL;
}

static Expr *
as_numeric(Expr *expr)
{
	return (Expr *) coerce_to_specific_type(NULL, (Node *) expr, NUMERICOID,
											"sum");
}

/* If the input is a product of the table's value and another table's, returns the side of the first.  Otherwise -1. */
static int
side_of_table(const Regrouping *regrouping, const OpExpr *product)
{
	if (!IsA(product, OpExpr) || product->opno >= FirstNormalObjectId ||
		strcmp(get_opname(product->opno), "*") != 0)
		return -1;
	for (int side = 0; side < 2; side++)
	{
		if (!zm_reads_other_tables(regrouping->root, regrouping->table,
								   list_nth(product->args, side)) &&
			!bms_overlap(
				pull_varnos(regrouping->root, list_nth(product->args, !side)),
				regrouping->table->relids))
			return side;
	}
	return -1;
}

/*
 * sum(x) * factor, for one of the first grouping's rows.  We also compute the query's own product
 * at the least and the greatest x.  That overflows if any row's would, and if it is not finite it
 * is the answer: the sum of 0 and 1, times infinity, is not the sum of the products.
 */
static Expr *
sum_of_products(Regrouping *regrouping, const OpExpr *product, int side,
				Expr *factor, Expr *filter)
{
	Expr *x = list_nth(product->args, side);
	Expr *sum =
		add_inner(regrouping, make_aggref(summing_of(x)->sum, x, filter));
	List *at_ends = NIL;
	Expr *ends;

	for (int i = 0; i < 2; i++)
	{
		OpExpr *at_end = copyObjectImpl(product);

		lfirst(list_nth_cell(at_end->args, side)) =
			add_inner(regrouping,
					  make_aggref(i == 0 ? exact_of(x)->min : exact_of(x)->max,
								  x, filter));
		lfirst(list_nth_cell(at_end->args, !side)) = factor;
		at_ends = lappend(at_ends, as_numeric((Expr *) at_end));
	}
	ends = call(F_NUMERIC_ADD, at_ends);
	return (Expr *) zm_choose(
		zm_is_not_null((Node *) call(F_SCALE, list_make1(ends))),
		(Node *) call(F_NUMERIC_MUL,
					  list_make2(as_numeric(sum), as_numeric(factor))),
		(Node *) ends);
}

/*
 * A sum or an average whose input reads another table.  That part of the input becomes a key, which
 * the second grouping multiplies by the sum of the rest, or by the number of rows.
 */
static Expr *
replace_weighted(Regrouping *regrouping, const Aggref *aggref,
				 ZmAggregateType type)
{
	Expr *input = linitial_node(TargetEntry, aggref->args)->expr;
	const OpExpr *product = (const OpExpr *) input;
	int side =
		exact_of(input) != NULL ? side_of_table(regrouping, product) : -1;
	Expr *factor = side >= 0 ? list_nth(product->args, !side) : input;
	Expr *x = side >= 0 ? list_nth(product->args, side)
						: (Expr *) makeBoolConst(true, false);
	Expr *count = NULL;
	Expr *sum;

	if (exact_of(input) == NULL ||
		(aggref->aggfilter != NULL &&
		 zm_argument_risk(regrouping->root, (Node *) factor) != ZM_RISK_NONE))
		return NULL;

	/* 1.0 and 1.00 are equal, but give sums with different digits. */
	if (exact_of(factor)->type == NUMERICOID)
		(void) group_by(regrouping, call(F_SCALE, list_make1(factor)));
	factor = group_by(regrouping, factor);
	if (side < 0 || type == ZM_AGG_AVG)
		count = add_inner(regrouping,
						  make_aggref(F_COUNT_ANY, x, aggref->aggfilter));
	sum = side >= 0 ? sum_of_products(regrouping, product, side, factor,
									  aggref->aggfilter)
					: call(F_NUMERIC_MUL,
						   list_make2(as_numeric(count), as_numeric(factor)));
	sum = add_outer(
		regrouping,
		make_aggref(F_SUM_NUMERIC, sum,
					side < 0 ? call(F_INT8GT, list_make2(count, bigint_zero()))
							 : NULL));
	if (type == ZM_AGG_SUM)
		return aggref->aggtype == INT8OID
				   ? call(F_INT8_NUMERIC, list_make1(sum))
				   : sum;
	count = add_outer(regrouping,
					  make_aggref(F_SUM_INT8, count,
								  (Expr *) zm_is_not_null((Node *) factor)));
	return call(F_NUMERIC_DIV, list_make2(sum, count));
}

/* Returns what the second grouping computes for one of the query's aggregates, or NULL. */
static Expr *
replace(Regrouping *regrouping, Aggref *aggref)
{
	ZmAggregateType type;
	Oid sort_operator;
	Expr *sum;

	/* The first grouping would evaluate an argument on the rows that a FILTER leaves out. */
	if (aggref->aggdistinct != NIL)
		return aggref->aggfilter == NULL ||
					   zm_argument_risk(regrouping->root,
										(Node *) get_tlist_exprs(
											aggref->args, true)) == ZM_RISK_NONE
				   ? keep_distinct(regrouping, aggref)
				   : NULL;
	if (aggref->aggorder != NIL ||
		!zm_classify_aggregate(aggref->aggfnoid, &type, &sort_operator))
		return NULL;
	if ((type == ZM_AGG_SUM || type == ZM_AGG_AVG) && !zm_is_choice(aggref) &&
		zm_reads_other_tables(regrouping->root, regrouping->table,
							  (Node *) aggref->args))
		return replace_weighted(regrouping, aggref, type);
	switch (type)
	{
		case ZM_AGG_COUNT:
			return replace_count(regrouping, aggref);
		case ZM_AGG_SUM:
			sum = total_of(regrouping, aggref);
			return aggref->aggtype == INT8OID
					   ? call(F_INT8_NUMERIC, list_make1(sum))
					   : sum;
		case ZM_AGG_AVG:
			return replace_avg(regrouping, aggref);
		case ZM_AGG_MIN:
		case ZM_AGG_MAX:
			return replace_extreme(regrouping, aggref);
		case ZM_AGG_STANDARD_SUM:
		case ZM_AGG_OTHER:
			break;
	}
	return NULL;
}

static Node *
replace_aggregates(Node *node, void *arg)
{
	Regrouping *regrouping = arg;
	Expr *replacement;
	ListCell *cell;

	if (node == NULL || !IsA(node, Aggref))
		return expression_tree_mutator(node, replace_aggregates, arg);
	foreach(cell, regrouping->originals)
	{
		if (equal(lfirst(cell), node))
			return copyObjectImpl(list_nth(regrouping->replacements,
										   foreach_current_index(cell)));
	}

	replacement = replace(regrouping, copyObjectImpl(node));
	regrouping->has_failed |= replacement == NULL;
	regrouping->originals = lappend(regrouping->originals, node);
	regrouping->replacements = lappend(regrouping->replacements, replacement);
	return replacement != NULL ? (Node *) replacement : node;
}

static void
add_query_keys(Regrouping *regrouping)
{
	PlannerInfo *root = regrouping->root;
	ListCell *cell;

	foreach(cell, root->processed_tlist)
		regrouping->last_ref =
			Max(regrouping->last_ref,
				lfirst_node(TargetEntry, cell)->ressortgroupref);
	foreach(cell, root->parse->groupClause)
	{
		SortGroupClause *clause = lfirst(cell);
		Node *expr = get_sortgroupclause_expr(clause, root->processed_tlist);

		add_key(regrouping, (Expr *) zm_below_grouping_sets(root, expr), clause,
				clause->tleSortGroupRef);
	}
}

static Path *
sorted(PlannerInfo *root, RelOptInfo *rel, Path *path, List *pathkeys)
{
	return pathkeys != NIL
			   ? (Path *) create_sort_path(root, rel, path, pathkeys, -1)
			   : path;
}

/* Core has worked out how to compute the sets, so we copy that from its cheapest path. */
static Path *
group_by_sets(PlannerInfo *root, RelOptInfo *rel, Path *inner, List *having,
			  const AggClauseCosts *costs)
{
	const GroupingSetsPath *model = linitial(rel->pathlist);
	List *rollups = NIL;
	ListCell *cell;

	if (!IsA(model, GroupingSetsPath))
		return NULL;
	foreach(cell, model->rollups)
	{
		RollupData *rollup = palloc(sizeof(RollupData));

		*rollup = *lfirst_node(RollupData, cell);
		rollup->numGroups = Min(rollup->numGroups, inner->rows + 1);
		rollups = lappend(rollups, rollup);
	}
	if (model->aggstrategy != AGG_HASHED)
		inner = sorted(root, rel, inner, root->group_pathkeys);
	return (Path *) zm_create_groupingsets_path(
		root, rel, inner, having, model->aggstrategy, rollups, costs);
}

static Path *
group_by_keys(PlannerInfo *root, RelOptInfo *rel, Path *inner, List *having,
			  const AggClauseCosts *costs)
{
	List *clause = zm_distinct_group_clause(root);

	if (!grouping_is_sortable(clause))
		return NULL;
	return (Path *) create_agg_path(
		root, rel,
		sorted(
			root, rel, inner,
			make_pathkeys_for_sortclauses(root, clause, root->processed_tlist)),
		rel->reltarget, root->parse->groupClause ? AGG_SORTED : AGG_PLAIN,
		AGGSPLIT_SIMPLE, clause, having, costs,
		Min(inner->rows, ((const Path *) linitial(rel->pathlist))->rows));
}

/* Returns a path for a query with grouping sets or DISTINCT aggregates, or NULL. */
Path *
zm_regroup_path(PlannerInfo *root, RelOptInfo *input_rel,
				RelOptInfo *grouped_rel, Node *having, ZmMiss *miss)
{
	Regrouping regrouping = {
		root, IS_JOIN_REL(input_rel) ? zm_aggregated_table(root) : input_rel,
		.inner = create_empty_pathtarget()};
	PathTarget *target = copy_pathtarget(grouped_rel->reltarget);
	AggClauseCosts costs;
	Path *path;
	ListCell *cell;

	*miss = (ZmMiss){IS_JOIN_REL(input_rel) ? ZM_MISS_JOIN : ZM_MISS_SHAPE};
	add_query_keys(&regrouping);
	if (IS_OTHER_REL(input_rel) || contain_subplans((Node *) target->exprs) ||
		!zm_add_dependent_columns(
			input_rel, regrouping.inner,
			zm_below_grouping_sets(root,
								   (Node *) list_make2(target->exprs, having)),
			&(List *){NIL}))
		return NULL;

	target->exprs =
		(List *) replace_aggregates((Node *) target->exprs, &regrouping);
	having = replace_aggregates(having, &regrouping);
	if (regrouping.has_failed)
		return NULL;
	foreach(cell, regrouping.inner_aggrefs)
		add_column_to_pathtarget(regrouping.inner, lfirst(cell), 0);

	path = zm_grouping_path(
		root, input_rel, grouped_rel,
		&(ZmGrouping){set_pathtarget_cost_width(root, regrouping.inner),
					  regrouping.clause, .is_ours = true},
		miss);
	if (path == NULL)
		return NULL;
	costs = zm_plain_aggregate_costs(regrouping.nouter);
	path =
		root->parse->groupingSets != NIL
			? group_by_sets(root, grouped_rel, path, (List *) having, &costs)
			: group_by_keys(root, grouped_rel, path, (List *) having, &costs);
	if (path == NULL)
	{
		*miss = (ZmMiss){ZM_MISS_SHAPE};
		return NULL;
	}
	path->pathtarget = target;
	return zm_present_as(grouped_rel, grouped_rel->reltarget, path);
}
