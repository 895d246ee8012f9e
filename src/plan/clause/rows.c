/*
 * rows.c
 *	  What can be evaluated on batches of rows, and on a stripe's copies of their values.
 */
#include "postgres.h"

#include "access/transam.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "optimizer/paths.h"
#include "optimizer/tlist.h"
#include "utils/lsyscache.h"

#include "plan/clause/aggregate_functions.h"
#include "plan/clause/rows.h"
#include "plan/clause/times.h"

#define MOST_LIMITED_ROWS 10000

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

/* Is there a system column, a whole row, or a value that only the scan's own slot can give? */
bool
zm_needs_tuple(Node *expr)
{
	return needs_tuple(expr, NULL);
}

/* Can it be evaluated on copies of the columns that it reads? */
bool
zm_suits_batches(Node *expr)
{
	return !zm_needs_tuple(expr) && zm_follows_values(expr);
}

/* Is the result the same on any two rows whose columns look the same? */
bool
zm_follows_values(Node *expr)
{
	return !contain_volatile_functions(expr) && !contain_subplans(expr) &&
		   !expression_returns_set(expr) &&
		   !looks_at_storage(expr, &(bool){false});
}

typedef struct Reading
{
	const ZmMatch *match;
	List *stored; /* the index's columns, if any is an expression */
	uint32 columns;
	Node *unindexed;
} Reading;

static bool
note_columns(Node *node, void *arg)
{
	Reading *reading = arg;
	const ZmMatch *match = reading->match;
	int column;

	if (node == NULL)
		return false;

	/* Core's matching tells our table's columns from another's. */
	column = zm_stored_column(match->index, reading->stored, node);
	if (column >= 0 && match_index_to_operand(node, column, match->info))
		reading->columns |= (uint32) 1 << column;
	else if (!IsA(node, Var))
		return expression_tree_walker(node, note_columns, arg);
	else if (((Var *) node)->varno == (int) match->info->rel->relid)
		reading->unindexed = node;
	return reading->unindexed != NULL;
}

/* Returns a column that the expression reads and the index lacks.  If none, adds those that it reads to a set. */
Node *
zm_find_unindexed(const ZmMatch *match, Node *expr, uint32 *columns)
{
	Reading reading = {match};

	if (match->info->indexprs != NIL)
		reading.stored = get_tlist_exprs(match->info->indextlist, true);
	if (!note_columns(expr, &reading))
		*columns |= reading.columns;
	return reading.unindexed;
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

typedef struct Noting
{
	ZmMatch *match;
	ZmRowsPlan *rows;
} Noting;

/* The bucket's arguments are fetched whether or not the expression would get to them, so none may fail. */
static bool
find_stepwise(Node *node, void *arg)
{
	ZmMatch *match = ((Noting *) arg)->match;
	ZmRowsPlan *rows = ((Noting *) arg)->rows;
	int narguments = list_length(match->arguments);
	ZmGroupKeyPlan *key;
	ZmTimeBucket bucket;

	if (node == NULL || IsA(node, List) ||
		zm_match_stepwise(match, node, &bucket) == NULL)
		return expression_tree_walker(node, find_stepwise, arg);
	key = palloc0(sizeof(ZmGroupKeyPlan));
	key->expr = (Expr *) node;
	key->column = zm_bucket_steps(match, &bucket, &key->steps)->number;
	for (int i = narguments; i < list_length(match->arguments); i++)
	{
		if (zm_argument_risk(match->root, list_nth(match->arguments, i)) !=
			ZM_RISK_NONE)
		{
			match->arguments = list_truncate(match->arguments, narguments);
			return false;
		}
	}
	rows->stepwise = lappend(rows->stepwise, key);
	return false;
}

/*
 * Lets the parts of an expression that follow from a bucket of time be evaluated once for each
 * bucket.  It may add to the match's arguments.
 */
void
zm_note_stepwise(ZmMatch *match, Node *expr, ZmRowsPlan *rows)
{
	(void) find_stepwise(expr, &(Noting){match, rows});
}

/*
 * The residual quals that can be tested on stripes, of those that have no greater risk than this.  One
 * may go before an earlier qual only if it can neither fail nor leak.
 */
List *
zm_stored_quals(const ZmMatch *match, ZmRisk most_risk)
{
	List *quals = NIL;
	ListCell *cell;

	foreach(cell, match->residual)
	{
		Node *clause = (Node *) lfirst_node(RestrictInfo, cell)->clause;

		if (zm_find_unindexed(match, clause, &(uint32){0}) == NULL &&
			zm_suits_batches(clause) &&
			bms_is_subset(lfirst_node(RestrictInfo, cell)->clause_relids,
						  match->info->rel->relids) &&
			(most_risk == ZM_RISK_OPAQUE ||
			 zm_argument_risk(match->root, clause) <= most_risk))
			quals = lappend(quals, clause);
		else
			most_risk = ZM_RISK_NONE;
	}
	return quals;
}

/* Plans the reading of a match's stripes.  It may add to the match's arguments. */
void
zm_plan_rows(ZmMatch *match, List *stored_quals, ZmRowsPlan *rows)
{
	rows->columns = get_tlist_exprs(match->info->indextlist, true);
	rows->stored_quals = stored_quals;
	zm_note_stepwise(match, (Node *) stored_quals, rows);
}

/* The rows that the query's LIMIT and OFFSET come to, if those are constants and few; or else 0. */
int
zm_constant_limit(const Query *query)
{
	const Node *parts[] = {query->limitCount, query->limitOffset};
	int total = 0;

	for (int i = 0; i < (int) lengthof(parts); i++)
	{
		const Const *part = (const Const *) parts[i];

		if (part == NULL && i > 0)
			continue;
		if (part == NULL || !IsA(part, Const) || part->constisnull ||
			(uint64) DatumGetInt64(part->constvalue) > MOST_LIMITED_ROWS)
			return 0;
		total += (int) DatumGetInt64(part->constvalue);
	}
	return total;
}

/* How many of its one table's first rows the query keeps, if that is a small constant; or else 0. */
int
zm_rows_kept(const PlannerInfo *root)
{
	return root->limit_tuples > 0 &&
				   bms_membership(root->all_baserels) == BMS_SINGLETON &&
				   root->rowMarks == NIL
			   ? zm_constant_limit(root->parse)
			   : 0;
}
