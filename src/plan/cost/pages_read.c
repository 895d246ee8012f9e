/*
 * pages_read.c
 *	  Estimates what the search for a match will read.
 *
 * Column correlation says little about zones: one stray row in each leaves it
 * near 1.  So the clauses whose arguments are constants are looked up in the index
 * itself (search/estimate.c), and for the others we guess (guess.c).  A search
 * must pass both sorts, so the narrower of the two estimates stands.
 *
 * The locator gets an estimate of its own in the same way.  A search goes by whichever
 * structure reads less, and chooses when it runs, so the plan is priced by the better one.
 * It skips over leading key columns only if we expect that to be better still.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "optimizer/paths.h"
#include "port/pg_bitutils.h"

#include "locator/find.h"
#include "plan/cost/guess.h"
#include "plan/cost/locator_guess.h"
#include "plan/cost/pages_read.h"
#include "plan/cost/rivals.h"
#include "search/choice.h"
#include "search/source.h"
#include "plan/cost/memo.h"

#define CLUSTERED_OVERLAP 2

/* Reading this many cached zones takes about as long as planning does. */
#define ZONES_PER_PLANNING 8

/*
 * Does the clause test one column that an ordered index starts with, and that is
 * well clustered or not at all?  Then we guess even for a constant, from the same
 * statistics as that index.  If we looked, a plan for the actual values would seem
 * so much cheaper than the generic one that a prepared statement would be planned
 * at every execution, which takes longer than a short range does.
 */
static bool
belongs_to_rival(const ZmMatch *match, const ZmClause *clause)
{
	int column;
	double overlap;

	/* That index cannot search by a mapping, and a mapping is never exact. */
	if (pg_popcount32(clause->columns) != 1 || !clause->exact)
		return false;
	column = pg_rightmost_one_pos32(clause->columns);
	if (!zm_rival_starts_with(match, column))
		return false;
	overlap = zm_column_overlap(match, column);
	return overlap <= CLUSTERED_OVERLAP ||
		   overlap >= (double) zm_heap_zones(match);
}

static Datum
fetch_constant(void *arg, int number, bool *isnull)
{
	const Const *constant =
		castNode(Const, ((ZmConstants *) arg)->values[number]);

	*isnull = constant->constisnull;
	return constant->constvalue;
}

static ZmFallible *
prepare_clause(void *arg, int number)
{
	ZmFallible *clause = palloc(sizeof(ZmFallible));

	*clause = (ZmFallible){(Expr *) ((ZmConstants *) arg)->values[number],
						   .context = CreateStandaloneExprContext()};
	return clause;
}

/* Room for the values of the match's arguments, none of which is known yet. */
ZmConstants *
zm_constants_create(const ZmMatch *match)
{
	ZmConstants *constants =
		palloc(offsetof(ZmConstants, values) +
			   sizeof(Node *) * list_length(match->arguments));

	constants->arguments = (ZmArguments){.fetch = fetch_constant,
										 .prepare = prepare_clause,
										 .for_estimate = true};
	return constants;
}

static bool
is_variable(Node *node, void *arg)
{
	return node != NULL &&
		   (IsA(node, Var) || IsA(node, Param) || IsA(node, PlaceHolderVar) ||
			expression_tree_walker(node, is_variable, arg));
}

static bool
has_placeholder(Node *node, void *arg)
{
	return node != NULL && (IsA(node, CoerceToDomainValue) ||
							expression_tree_walker(node, has_placeholder, arg));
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

		if (!IsA(expr, Const) &&
			(is_variable(expr, NULL) ||
			 zm_expression_risk(expr) == ZM_RISK_OPAQUE ||
			 !(has_placeholder(expr, NULL) || zm_try(evaluate, &expr))))
			return false;
		constants->values[i] = expr;
	}
	return true;
}

static bool
is_one_key(const List *program)
{
	ZmInstruction only;

	if (list_length(program) != 1)
		return false;
	only = zm_instruction_decode(linitial(program));
	return only.opcode == ZM_OP_COMPARE &&
		   only.strategy == BTEqualStrategyNumber;
}

/*
 * The plan cache takes planning to be nearly free, and would plan a lookup at every
 * execution for the sake of a zone or two.  So a key is never estimated to read less
 * than the generic plan's does, where that is little.
 */
static double
no_less_than_usual(const ZmMatch *match, double pages, double usual)
{
	double most = ZONES_PER_PLANNING * match->index->pages_per_zone;

	return usual <= most && usual < zm_heap_pages(match) ? Max(pages, usual)
														 : pages;
}

/* The clauses of a match, sorted by whether they can be looked up. */
typedef struct Known
{
	bool may_look;
	List *program; /* of those that can */
	List *others;  /* ZmClauses */
	ZmCond *cond;  /* of the program; NULL if there is nothing to look up */
} Known;

/* Is the query sorted by a column of the locator that follows those which it fixes, and cut short? */
static bool
wants_first_keys(const ZmMatch *match)
{
	const PlannerInfo *root = match->root;

	if (root->limit_tuples <= 0 || root->query_pathkeys == NIL ||
		!zm_enable_locator)
		return false;
	for (int i = 0;
		 i < match->index->locator.nkeys && zm_guess_prefixes(match, i) > 0;
		 i++)
	{
		if (find_ec_member_matching_expr(
				linitial_node(PathKey, root->query_pathkeys)->pk_eclass,
				zm_column_expr(match, i), match->info->rel->relids) != NULL)
			return zm_guess_walk(match).uses_all_clauses;
	}
	return false;
}

/* Might the query take far longer than looking its constants up does? */
static bool
is_worth_looking(const ZmMatch *match)
{
	return !zm_is_quick(zm_find_rival(match->root, match->info->rel)) &&
		   !wants_first_keys(match);
}

static Known
find_known(const ZmMatch *match)
{
	ZmConstants *values = zm_constants_create(match);
	Known known = {zm_query_hides_no_rows(match->root) &&
				   is_worth_looking(match)};
	ListCell *cell;

	foreach(cell, match->clauses)
	{
		ZmClause *clause = lfirst(cell);

		if (known.may_look && !zm_prunes_leaves_only(match, clause) &&
			!belongs_to_rival(match, clause) &&
			zm_reduce_arguments(match, clause->first_argument,
								clause->end_argument, values))
			known.program = list_concat(known.program, clause->program);
		else
			known.others = lappend(known.others, clause);
	}
	if (known.program != NIL || (known.may_look && match->index->partial))
		known.cond = zm_program_run(zm_program_load(
			known.program, match->index->columns, &values->arguments));
	return known;
}

/*
 * Where stray rows have widened the inner entries, a sample of the leaves can miss a long stretch of
 * matching rows.  Those take at least the pages that they would fill.
 */
static ZmEstimate
look_in_zones(const ZmMatch *match, const ZmCond *cond)
{
	ZmEstimate estimate = zm_estimate(match->index, cond, zm_heap_pages(match));

	if (estimate.is_sampled && !match->index->partial)
		estimate.pages = Max(estimate.pages, zm_clause_selectivity(match) *
												 zm_heap_pages(match));
	return estimate;
}

static ZmEstimate
by_zones(const ZmMatch *match, const Known *known)
{
	ZmEstimate estimate = zm_guess_clauses(match, known->others);

	if (known->cond != NULL)
		estimate = zm_narrower(estimate, look_in_zones(match, known->cond));
	if (known->others == NIL && is_one_key(known->program))
		estimate.pages =
			no_less_than_usual(match, estimate.pages,
							   zm_guess_clauses(match, match->clauses).pages);
	return estimate;
}

/* Replaces the guess of what the locator reads, if all its keys can be looked up. */
static void
look_in_locator(const ZmMatch *match, const Known *known, ZmEstimate *estimate)
{
	const ZmIndex *index = match->index;
	uint32 key_columns = (uint32) (((uint64) 1 << index->locator.nkeys) - 1);
	ZmLocatorEstimate found;
	ZmKeySpans spans;
	ListCell *cell;

	foreach(cell, known->others)
	{
		if (((const ZmClause *) lfirst(cell))->columns & key_columns)
			return;
	}
	if (known->cond == NULL || !zm_cond_spans(known->cond, index->columns,
											  index->locator.nkeys, &spans))
		return;

	/* A few of a list's values may have most of its rows.  The statistics know those, and a sample would miss them. */
	if (spans.count > ZM_ESTIMATED_SPANS && spans.columns != key_columns)
		return;
	found = zm_locator_estimate(index, &spans);
	if (spans.points)
		found.pages = no_less_than_usual(match, found.pages, estimate->pages);
	*estimate = zm_distinct_pages(
		match,
		(ZmEstimate){.pages = found.pages,
					 .seeks = found.seeks,
					 .index_pages = 1 + found.leaves,
					 .named_share = Min(found.named / Max(found.pages, 1), 1)});
}

/*
 * The bitmap scan, our scans and the aggregate node all ask about the same
 * clauses in turn.
 */
typedef struct Memo
{
	ZmMemo base;
	const IndexOptInfo *info;
	List *rinfos;
	ZmEstimate best;
	ZmEstimate by_zones;
	bool skips; /* for the best */
	bool has_best;
	bool has_by_zones;
} Memo;

static ZmMemo *latest = NULL;

static bool
was_just_estimated(const ZmMatch *match)
{
	const Memo *last_estimate = (const Memo *) latest;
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

static Memo *
memo_for(const ZmMatch *match)
{
	Memo *memo;
	ListCell *cell;

	if (was_just_estimated(match))
		return (Memo *) latest;
	memo = zm_new_memo(&latest, sizeof(Memo));
	memo->info = match->info;
	foreach(cell, match->clauses)
		memo->rinfos =
			lappend(memo->rinfos, ((ZmClause *) lfirst(cell))->rinfo);
	return memo;
}

static ZmEstimate
remember_by_zones(Memo *memo, const ZmMatch *match, const Known *known)
{
	if (!memo->has_by_zones)
		memo->by_zones = by_zones(match, known);
	memo->has_by_zones = true;
	return memo->by_zones;
}

static ZmEstimate
without_skipping(Memo *memo, const ZmMatch *match)
{
	Known known = find_known(match);
	ZmEstimate located;
	ZmEstimate zoned;

	if (!zm_enable_locator || !zm_guess_locator(match, &located))
		return remember_by_zones(memo, match, &known);
	look_in_locator(match, &known, &located);

	/* The aggregate node shares this estimate. */
	if (located.pages <= zm_few_located_pages(1, true))
		return located;
	zoned = remember_by_zones(memo, match, &known);
	return zm_zones_win(zoned.pages,
						zm_pages_worth(located.pages,
									   located.named_share * located.pages),
						false)
			   ? zoned
			   : located;
}

/* Would skipping keep within its budget, and clearly beat a search that reads so many pages? */
static bool
skipping_wins(const ZmSkipGuess *skip, double other_pages)
{
	return skip->steps <= zm_skip_budget(other_pages) &&
		   !zm_zones_win(
			   other_pages,
			   ZM_SKIP_STEP_SHARE * skip->steps + skip->estimate.pages, false);
}

/* The one place where the estimate for a match is made. */
static ZmEstimate
make_estimate(Memo *memo, const ZmMatch *match)
{
	ZmEstimate plain = without_skipping(memo, match);
	ZmSkipGuess skip;

	memo->skips =
		zm_enable_locator && plain.pages > zm_few_located_pages(1, true) &&
		zm_guess_skipping(match, &skip) && skipping_wins(&skip, plain.pages);
	return memo->skips ? skip.estimate : plain;
}

/*
 * The match's memo, with its estimate made.  That may run a stable function whose own queries are
 * planned, so afterward "latest" can be another memo or NULL.
 */
static const Memo *
estimated(const ZmMatch *match)
{
	Memo *memo = memo_for(match);

	if (!memo->has_best)
		memo->best = make_estimate(memo, match);
	memo->has_best = true;
	return memo;
}

/* What one search by the match's clauses is expected to read. */
ZmEstimate
zm_estimate_match(const ZmMatch *match)
{
	return estimated(match)->best;
}

/* Is that the estimate of a search that skips? */
bool
zm_expects_to_skip(const ZmMatch *match)
{
	ZmSkipGuess skip;

	/* Other matches may have taken the memo since, so avoid looking in the index again. */
	if (!(was_just_estimated(match) && ((Memo *) latest)->has_best) &&
		!(zm_guess_skipping(match, &skip) &&
		  skipping_wins(&skip, zm_heap_pages(match))))
		return false;
	return estimated(match)->skips;
}

/* What a search that cannot use the locator is expected to read. */
ZmEstimate
zm_estimate_by_zones(const ZmMatch *match)
{
	Memo *memo = memo_for(match);
	Known known = {0};

	if (!memo->has_by_zones)
		known = find_known(match);
	return remember_by_zones(memo, match, &known);
}
