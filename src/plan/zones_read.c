/*
 * zones_read.c
 *	  Estimates how many zones a search will read.
 *
 * Column correlation says little about zones: one stray row in each leaves it
 * near 1.  So constants are looked up in the index itself, and for other
 * arguments we guess.
 */
#include "postgres.h"

#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "port/pg_bitutils.h"

#include "plan/cost.h"

#define CLUSTERED_OVERLAP 2

/* Reading this many cached zones takes about as long as planning does. */
#define ZONES_PER_PLANNING 8

/*
 * Does the clause test one column that an ordered index starts with, and that is
 * well clustered or not at all?  Then the statistics will do.  Looking would slow
 * the planner down, and by beating that index's estimate keep prepared statements
 * from a generic plan.
 */
static bool
belongs_to_rival(const ZmMatch *match, const ZmClause *clause,
				 double heap_zones)
{
	int column;
	ListCell *cell;

	/* That index cannot search by a mapping, and a mapping is never exact. */
	if (pg_popcount32(clause->columns) != 1 || !clause->exact)
		return false;
	column = pg_rightmost_one_pos32(clause->columns);
	foreach(cell, match->info->rel->indexlist)
	{
		const IndexOptInfo *other = lfirst(cell);

		if (other->sortopfamily != NULL && other->indpred == NIL &&
			other->indexkeys[0] != 0 &&
			other->indexkeys[0] == match->info->indexkeys[column] &&
			other->indexcollations[0] == match->info->indexcollations[column])
		{
			double overlap = zm_column_overlap(match, column, heap_zones);

			return overlap <= CLUSTERED_OVERLAP || overlap >= heap_zones;
		}
	}
	return false;
}

static Datum
fetch_constant(void *arg, int number, bool *isnull)
{
	const Const *constant = ((ZmConstants *) arg)->values[number];

	*isnull = constant->constisnull;
	return constant->constvalue;
}

/* Room for the values of the match's arguments, none of which is known yet. */
ZmConstants *
zm_constants_create(const ZmMatch *match)
{
	ZmConstants *constants =
		palloc(offsetof(ZmConstants, values) +
			   sizeof(Const *) * list_length(match->arguments));

	constants->arguments =
		(ZmArguments){.fetch = fetch_constant, .for_estimate = true};
	return constants;
}

static bool
is_variable(Node *node, void *arg)
{
	return node != NULL &&
		   (IsA(node, Var) || IsA(node, Param) || IsA(node, PlaceHolderVar) ||
			expression_tree_walker(node, is_variable, arg));
}

/* Core's folding would hold catalog entries when a function fails. */
static void
evaluate(void *arg)
{
	Node **expr = arg;

	*expr = (Node *) evaluate_expr((Expr *) *expr, exprType(*expr),
								   exprTypmod(*expr), exprCollation(*expr));
}

/*
 * Can the arguments from first up to end be taken for constants?  Stores their
 * values if so.  Planning must raise no error that the query would not.
 */
bool
zm_reduce_arguments(const ZmMatch *match, int first, int end,
					ZmConstants *constants)
{
	for (int i = first; i < end; i++)
	{
		Node *expr = list_nth(match->arguments, i);

		if (!IsA(expr, Const) && (is_variable(expr, NULL) ||
								  zm_expression_risk(expr) == ZM_RISK_OPAQUE ||
								  !zm_try(evaluate, &expr)))
			return false;
		constants->values[i] = castNode(Const, expr);
	}
	return true;
}

/*
 * The plan cache thinks that planning is nearly free, and would plan a lookup
 * each time for the sake of a zone or two.  So a key is never cheaper than a
 * typical one, where those are cheap.
 */
static double
least_zones(const ZmMatch *match, const List *program, double heap_zones)
{
	ZmInstruction only;
	double typical;

	if (list_length(program) != 1)
		return 0;
	only = zm_instruction_decode(linitial(program));
	if (only.opcode != ZM_OP_COMPARE || only.strategy != BTEqualStrategyNumber)
		return 0;
	typical = zm_column_overlap(match, only.column, heap_zones);
	return typical <= ZONES_PER_PLANNING && typical < heap_zones ? typical : 0;
}

static ZmEstimate
estimate_zones(const ZmMatch *match, ZmZone heap_zones)
{
	ZmConstants *values = zm_constants_create(match);
	ZmEstimate estimate = zm_everything(match, (double) heap_zones);
	bool probe = zm_may_probe(match);
	List *known = NIL;
	List *unknown = NIL;
	ListCell *cell;

	foreach(cell, match->clauses)
	{
		ZmClause *clause = lfirst(cell);

		if (probe && !zm_prunes_leaves_only(match, clause) &&
			!belongs_to_rival(match, clause, (double) heap_zones) &&
			zm_reduce_arguments(match, clause->first_argument,
								clause->end_argument, values))
			known = list_concat(known, clause->program);
		else
			unknown = lappend(unknown, clause);
	}

	if (unknown != NIL)
		estimate = zm_guess_clauses(match, unknown, (double) heap_zones);
	if (known != NIL || (probe && match->index->partial))
		estimate = zm_narrower(
			estimate,
			zm_estimate(match->index,
						zm_program_run(zm_program_load(
							known, match->index->columns, &values->arguments)),
						heap_zones));
	if (unknown == NIL && estimate.zones < ZONES_PER_PLANNING)
	{
		double least = least_zones(match, known, (double) heap_zones);

		estimate.zones = Max(estimate.zones, least);
	}
	return estimate;
}

/*
 * The bitmap scan, our scans and the aggregate node all ask about the same
 * clauses in turn.  This lasts as long as the planner's memory does.
 */
typedef struct Memo
{
	const IndexOptInfo *info;
	List *rinfos;
	ZmEstimate estimate;
	MemoryContextCallback callback;
} Memo;

static Memo *last_estimate = NULL;

static void
forget_estimate(void *memo)
{
	if (last_estimate == memo)
		last_estimate = NULL;
}

static bool
was_just_estimated(const ZmMatch *match)
{
	ListCell *cell;

	if (last_estimate == NULL || last_estimate->info != match->info ||
		list_length(last_estimate->rinfos) != list_length(match->clauses))
		return false;
	foreach(cell, match->clauses)
	{
		RestrictInfo *rinfo = ((ZmClause *) lfirst(cell))->rinfo;

		/* They mostly come in the same order. */
		if (list_nth(last_estimate->rinfos, foreach_current_index(cell)) !=
				rinfo &&
			!list_member_ptr(last_estimate->rinfos, rinfo))
			return false;
	}
	return true;
}

ZmEstimate
zm_estimate_zones(const ZmMatch *match, ZmZone heap_zones)
{
	if (!was_just_estimated(match))
	{
		Memo *memo = palloc0(sizeof(Memo));
		ListCell *cell;

		memo->info = match->info;
		memo->estimate = estimate_zones(match, heap_zones);
		foreach(cell, match->clauses)
			memo->rinfos =
				lappend(memo->rinfos, ((ZmClause *) lfirst(cell))->rinfo);
		memo->callback = (MemoryContextCallback){forget_estimate, memo};
		MemoryContextRegisterResetCallback(CurrentMemoryContext,
										   &memo->callback);
		last_estimate = memo;
	}
	return last_estimate->estimate;
}
