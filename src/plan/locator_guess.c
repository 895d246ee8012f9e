/*
 * locator_guess.c
 *	  Guesses what a search by the locator will read, without looking its keys up.
 *
 * The index keeps a few figures about its locator.  One is the pages that a whole key
 * is looked for on.  Another is how often a walk through all the keys comes to each heap
 * page: once in a table in order, and once for each row in a random one.  A range of
 * keys makes its share of those visits.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "optimizer/optimizer.h"
#include "utils/selfuncs.h"

#include "compat.h"
#include "plan/cost.h"

/* A leaf has about so many runs. */
#define RUNS_PER_LEAF 700

/* What a term says of one key column. */
typedef struct Limit
{
	double
		spans; /* that the column's values lie in; 0 if it does not limit them */
	bool points; /* each is a single value */
} Limit;

static Limit
limit_of_test(const ZmMatch *match, ZmInstruction test, const ZmColumn *column)
{
	bool is_equality =
		test.strategy == BTEqualStrategyNumber && test.steps == NIL;
	double spans = 1;

	if (test.column != column->number)
		return (Limit){0};
	if (test.opcode == ZM_OP_IS_NULL)
		return (Limit){1, true};
	if (test.opcode == ZM_OP_LIKE || test.opcode == ZM_OP_STARTS_WITH)
		return (Limit){1, false};
	if (test.strategy > BTMaxStrategyNumber ||
		(!is_equality && !zm_column_imaging(column).ordered))
		return (Limit){0};
	if (test.opcode == ZM_OP_ANY)
		spans = zm_estimate_array_length(
			match->root, list_nth(match->arguments, test.operand));
	return (Limit){Max(spans, 1), is_equality};
}

/* Of two limits that both hold, the one that a search would go by. */
static Limit
tighter(Limit a, Limit b)
{
	if (a.spans == 0 || b.spans == 0)
		return a.spans == 0 ? b : a;
	if (a.points != b.points)
		return a.points ? a : b;
	return a.spans <= b.spans ? a : b;
}

/* Reads the term at "position", and leaves that after it. */
static Limit
limit_of_term(const ZmMatch *match, const List *program, int *position,
			  const ZmColumn *column)
{
	ZmInstruction next =
		zm_instruction_decode(list_nth(program, (*position)++));
	Limit limit = {0, true};
	bool has_free_arm = false;

	check_stack_depth();
	if (next.opcode == ZM_OP_IS_NULL || next.opcode >= ZM_OP_COMPARE)
		return limit_of_test(match, next, column);
	if (next.opcode != ZM_OP_AND && next.opcode != ZM_OP_OR)
		return (Limit){0};

	for (int i = 0; i < next.operand; i++)
	{
		/* In "$1 IS NULL OR id = $1" the first arm is taken to be false. */
		bool is_constant =
			zm_instruction_decode(list_nth(program, *position)).opcode ==
			ZM_OP_BOOLEAN;
		Limit its = limit_of_term(match, program, position, column);

		if (next.opcode == ZM_OP_AND)
			limit = tighter(limit, its);
		else if (!is_constant)
		{
			has_free_arm |= its.spans == 0;
			limit =
				(Limit){limit.spans + its.spans, limit.points && its.points};
		}
	}
	return has_free_arm ? (Limit){0} : limit;
}

/* What the match says of a key column.  Adds the clauses that say it to "rinfos". */
static Limit
limit_of_column(const ZmMatch *match, const ZmColumn *column, List **rinfos)
{
	Limit best = {0};
	ListCell *cell;

	foreach(cell, match->clauses)
	{
		const ZmClause *clause = lfirst(cell);
		int position = 0;
		Limit its;

		if (!(clause->columns >> column->number & 1))
			continue;
		its = limit_of_term(match, clause->program, &position, column);
		if (its.spans > 0)
			*rinfos = list_append_unique_ptr(*rinfos, clause->rinfo);
		best = tighter(best, its);
	}
	return best;
}

/*
 * Sets what a search of the locator by the match's clauses reads.  Returns false if they
 * do not limit its first column.
 */
bool
zm_guess_locator(const ZmMatch *match, ZmEstimate *estimate)
{
	const ZmIndex *index = match->index;
	Limit key = {1, true};
	List *rinfos = NIL;
	ZmLocatorStats stats;
	double filled = 0;
	int used = 0;

	for (; used < index->locator.nkeys && key.points; used++)
	{
		Limit next = limit_of_column(match, &index->columns[used], &rinfos);

		if (next.spans == 0)
			break;
		key = (Limit){key.spans * next.spans, next.points};
	}
	if (used == 0)
		return false;

	/* The figure for a whole key counts its own rows too, and needs no ANALYZE. */
	stats = zm_meta_read_tail(index->rel).stats;
	if (!key.points || used < index->locator.nkeys)
		filled = zm_heap_pages(match) *
				 clauselist_selectivity(match->root, rinfos,
										(int) match->info->rel->relid,
										JOIN_INNER, NULL);

	*estimate = (ZmEstimate){
		.pages = Min(key.spans * Max(stats.pages_per_key, 1) +
						 filled * Max(stats.visits_per_page, 1),
					 zm_heap_pages(match)),
		.seeks = key.spans + filled * stats.seeks_per_page,
		.index_pages =
			1 + key.spans + filled * stats.runs_per_page / RUNS_PER_LEAF};
	return true;
}
