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

#include "plan/clause/operands.h"
#include "plan/cost/locator_guess.h"
#include "storage/meta.h"

/* A leaf has about so many runs. */
#define RUNS_PER_LEAF 700

/* What a term says of one key column. */
typedef struct Narrowing
{
	double
		spans; /* that the column's values lie in; 0 if it does not limit them */
	bool points; /* each is a single value */
} Narrowing;

static Narrowing
limit_of_test(const ZmMatch *match, ZmInstruction test, const ZmColumn *column)
{
	bool is_equality = test.strategy == BTEqualStrategyNumber &&
					   test.steps == NIL && test.opcode != ZM_OP_LINE;
	double spans = 1;

	if (test.column != column->number || test.opcode == ZM_OP_STEPWISE)
		return (Narrowing){0};
	if (test.opcode == ZM_OP_IS_NULL)
		return (Narrowing){1, true};
	if (test.opcode == ZM_OP_LIKE || test.opcode == ZM_OP_STARTS_WITH)
		return (Narrowing){1, false};
	if (test.strategy > BTMaxStrategyNumber ||
		(!is_equality && !zm_normkey_traits(column).ordered))
		return (Narrowing){0};
	if (test.opcode == ZM_OP_ANY)
		spans = zm_list_length(match, test.operand);
	return (Narrowing){Max(spans, 1), is_equality};
}

/* Of two limits that both hold, the one that a search would go by. */
static Narrowing
tighter(Narrowing a, Narrowing b)
{
	if (a.spans == 0 || b.spans == 0)
		return a.spans == 0 ? b : a;
	if (a.points != b.points)
		return a.points ? a : b;
	return a.spans <= b.spans ? a : b;
}

/* Reads the term at "position", and leaves that after it. */
static Narrowing
limit_of_term(const ZmMatch *match, const List *program, int *position,
			  const ZmColumn *column)
{
	ZmInstruction next =
		zm_instruction_decode(list_nth(program, (*position)++));
	Narrowing limit = {0, true};
	bool has_free_arm = false;

	check_stack_depth();
	if (next.opcode == ZM_OP_IS_NULL || next.opcode >= ZM_OP_COMPARE)
		return limit_of_test(match, next, column);
	if (next.opcode != ZM_OP_AND && next.opcode != ZM_OP_OR)
		return (Narrowing){0};

	for (int i = 0; i < next.operand; i++)
	{
		/* In "$1 IS NULL OR id = $1" the first arm is taken to be false. */
		bool is_constant =
			zm_instruction_decode(list_nth(program, *position)).opcode ==
			ZM_OP_BOOLEAN;
		Narrowing its = limit_of_term(match, program, position, column);

		if (next.opcode == ZM_OP_AND)
			limit = tighter(limit, its);
		else if (!is_constant)
		{
			has_free_arm |= its.spans == 0;
			limit = (Narrowing){limit.spans + its.spans,
								limit.points && its.points};
		}
	}
	return has_free_arm ? (Narrowing){0} : limit;
}

/* What the match says of a key column.  Adds the clauses that say it to "rinfos". */
static Narrowing
limit_of_column(const ZmMatch *match, const ZmColumn *column, List **rinfos)
{
	Narrowing best = {0};
	ListCell *cell;

	foreach(cell, match->clauses)
	{
		const ZmClause *clause = lfirst(cell);
		int position = 0;
		Narrowing its;

		if (!(clause->columns >> column->number & 1))
			continue;
		its = limit_of_term(match, clause->program, &position, column);
		if (its.spans > 0)
			*rinfos = list_append_unique_ptr(*rinfos, clause->rinfo);
		best = tighter(best, its);
	}
	return best;
}

/* What the match says of the first so many key columns together. */
typedef struct KeyLimit
{
	Narrowing limit;
	int used;	  /* columns that narrow the search */
	List *rinfos; /* that do so */
} KeyLimit;

static KeyLimit
limit_of_key(const ZmMatch *match, int ncolumns)
{
	KeyLimit key = {{1, true}};

	for (; key.used < ncolumns && key.limit.points; key.used++)
	{
		Narrowing next = limit_of_column(
			match, &match->index->columns[key.used], &key.rinfos);

		if (next.spans == 0)
			break;
		key.limit = (Narrowing){key.limit.spans * next.spans, next.points};
	}
	return key;
}

/* How many values the match allows the first so many key columns, or 0 if it names no single ones. */
double
zm_guess_prefixes(const ZmMatch *match, int ncolumns)
{
	KeyLimit key = limit_of_key(match, ncolumns);

	return key.used == ncolumns && key.limit.points ? key.limit.spans : 0;
}

/* Does a walk keep to the rows that pass a clause?  One that limits a key it does. */
static bool
walk_uses(const KeyLimit *key, const ZmClause *clause)
{
	/* The NULLs of the column that it goes by are passed over too. */
	return list_member_ptr(key->rinfos, clause->rinfo) ||
		   (zm_instruction_decode(linitial(clause->program)).opcode ==
				ZM_OP_NOT_NULL &&
			clause->columns >> (key->used - !key->limit.points) <= 1);
}

static ZmWalk
walk_over(const ZmMatch *match, const KeyLimit *key)
{
	ZmLocatorStats stats = zm_meta_read_tail(match->index->rel).stats;
	double spans = key->limit.spans;
	ZmWalk walk = {.pages_per_key = Max(stats.pages_per_key, 1),
				   .uses_all_clauses = true};
	ListCell *cell;

	foreach(cell, match->clauses)
		walk.uses_all_clauses &= walk_uses(key, lfirst(cell));

	/* The figure for a whole key counts its own rows too, and needs no ANALYZE. */
	if (!key->limit.points || key->used < match->index->locator.nkeys)
		walk.filled = zm_heap_pages(match) *
					  clauselist_selectivity(match->root, key->rinfos,
											 (int) match->info->rel->relid,
											 JOIN_INNER, NULL);
	walk.estimate = (ZmEstimate){
		.pages = spans * walk.pages_per_key +
				 walk.filled * Max(stats.visits_per_page, 1),
		.seeks = spans + walk.filled * stats.seeks_per_page,
		.index_pages =
			1 + spans + walk.filled * stats.runs_per_page / RUNS_PER_LEAF};
	return walk;
}

/* What going through the match's keys in order reads, even if they are all the keys. */
ZmWalk
zm_guess_walk(const ZmMatch *match)
{
	KeyLimit key = limit_of_key(match, match->index->locator.nkeys);

	return walk_over(match, &key);
}

/*
 * Sets what a search of the locator by the match's clauses reads.  Returns false if they
 * do not limit its first column.
 */
bool
zm_guess_locator(const ZmMatch *match, ZmEstimate *estimate)
{
	KeyLimit key = limit_of_key(match, match->index->locator.nkeys);

	if (key.used == 0)
		return false;
	*estimate = walk_over(match, &key).estimate;
	estimate->pages = Min(estimate->pages, zm_heap_pages(match));
	return true;
}
