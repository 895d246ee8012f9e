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

#include <math.h>

#include "miscadmin.h"
#include "optimizer/optimizer.h"
#include "utils/selfuncs.h"

#include "locator/find.h"
#include "plan/clause/operands.h"
#include "plan/cost/locator_guess.h"
#include "storage/meta.h"
#include "types/normkey_shape.h"

/* A leaf has about so many runs. */
#define RUNS_PER_LEAF 700

/* Decoding so many groups of runs takes as long as is charged for an index page. */
#define GROUPS_PER_PAGE 4

/* What a term says of one key column. */
typedef struct Narrowing
{
	double
		spans; /* that the column's values lie in; 0 if it does not limit them */
	bool points; /* each is a single value */
} Narrowing;

static bool
has_own_ranges(const ZmColumn *column, ZmInstruction test)
{
	return test.strategy >= ZM_FIRST_OWN_STRATEGY &&
		   zm_kind_for_operator(column, test.strategy, test.type)->own_ranges !=
			   NULL;
}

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
	if ((test.strategy > BTMaxStrategyNumber &&
		 !has_own_ranges(column, test)) ||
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

		/* A test for NULL has no bit among the columns. */
		if (clause->columns != 0 && !(clause->columns >> column->number & 1))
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

/* The same of the key columns from "first" on.  Those before it count as used. */
static KeyLimit
limit_from(const ZmMatch *match, int first, int ncolumns)
{
	KeyLimit key = {{1, true}, first};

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

static KeyLimit
limit_of_key(const ZmMatch *match, int ncolumns)
{
	return limit_from(match, 0, ncolumns);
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

static bool
has_null_test(const List *rinfos)
{
	ListCell *cell;

	foreach(cell, rinfos)
	{
		if (IsA(lfirst_node(RestrictInfo, cell)->clause, NullTest))
			return true;
	}
	return false;
}

/* The share of a search's pages on which one row is named.  It is all of them if each row has a run of its own, on a page of its own. */
static double
named_share(const ZmMatch *match, const ZmLocatorStats *stats)
{
	double rows_per_visit = match->info->rel->tuples / zm_heap_pages(match) /
							Max(stats->visits_per_page, 1);

	return match->index->locator.naming == ZM_NAMES_NONE
			   ? 0
			   : Min(Max(2 - rows_per_visit, 0), 1);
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

	/* The figure for a whole key counts its own rows too, and needs no ANALYZE.  But NULL is no typical key. */
	if (!key->limit.points || key->used < match->index->locator.nkeys ||
		has_null_test(key->rinfos))
		walk.filled = zm_heap_pages(match) * zm_selectivity(match, key->rinfos);
	walk.estimate = (ZmEstimate){
		.pages = spans * walk.pages_per_key +
				 walk.filled * Max(stats.visits_per_page, 1),
		.seeks = spans + walk.filled * stats.seeks_per_page,
		.index_pages =
			1 + spans + walk.filled * stats.runs_per_page / RUNS_PER_LEAF};
	walk.estimate.named_share = named_share(match, &stats);
	return walk;
}

/*
 * Makes an estimate count a page once, however many leaves name it.  The pages that are sought are
 * taken to lie at random, and one that is named twice is sifted whole.
 */
ZmEstimate
zm_distinct_pages(const ZmMatch *match, ZmEstimate visits)
{
	double heap_pages = zm_heap_pages(match);
	double named = visits.named_share * visits.pages;
	double missed = exp(-named / heap_pages);

	visits.pages =
		Min(visits.pages - named + heap_pages * (1 - missed), heap_pages);
	visits.named_share = Min(named * missed / Max(visits.pages, 1), 1);
	return visits;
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
	*estimate = zm_distinct_pages(match, walk_over(match, &key).estimate);
	return true;
}

/*
 * The values that some columns have in the whole table.  Core would count only the matching rows'.
 * Before ANALYZE it would also say 200, and skipping over a million would then look quick.
 */
double
zm_count_values(const ZmMatch *match, List *exprs)
{
	RelOptInfo *rel = match->info->rel;
	double rows = rel->rows;
	EstimationInfo how = {0};
	double values;

	rel->rows = Max(rel->tuples, 1);
	values = estimate_num_groups(match->root, exprs, rel->rows, NULL, &how);
	rel->rows = rows;
	return how.flags & SELFLAG_USED_DEFAULT ? Max(rel->tuples, 1) : values;
}

/*
 * Sets what a search reads if it skips, as condition/skipping.c has it do.  Returns false if it
 * cannot.  This looks at no page but the metapage.
 */
bool
zm_guess_skipping(const ZmMatch *match, ZmSkipGuess *guess)
{
	const ZmIndex *index = match->index;
	int nkeys = index->locator.nkeys;
	KeyLimit outer = limit_of_key(match, nkeys);
	KeyLimit later = {0};
	int grouped = Max(outer.used, 1);
	double heap_pages = zm_heap_pages(match);
	bool counts_up = true;
	List *exprs = NIL;
	ZmLocatorStats stats;
	double outer_share;
	double outer_runs;
	double filled;
	double seeks;
	double strays;
	double groups;
	double descents;
	double tested;

	while (grouped < nkeys &&
		   (later = limit_from(match, grouped, nkeys)).used == grouped)
		grouped++;
	if (grouped >= nkeys)
		return false;
	for (int i = 0; i < grouped; i++)
	{
		ZmShapeType shape = zm_shape_of(&index->columns[i]).type;

		if (shape == ZM_SHAPE_UNKNOWN)
			return false;
		counts_up = shape == ZM_SHAPE_FIXED;
		exprs = lappend(exprs, zm_column_expr(match, i));
	}

	stats = zm_meta_read_tail(index->rel).stats;
	outer_share = zm_selectivity(match, outer.rinfos);
	outer_runs = heap_pages * outer_share * Max(stats.runs_per_page, 1);
	filled = heap_pages * outer_share * zm_selectivity(match, later.rinfos);
	seeks =
		Max(zm_count_values(match, exprs) * outer_share, outer.limit.spans) *
		later.limit.spans;

	/* Unless runs are of one row, some cover the place that is sought whether or not it has any. */
	strays = seeks * (Max(stats.pages_per_key, 1) *
					  (1 - Min(stats.runs_per_page * heap_pages /
								   Max(match->info->rel->tuples, 1),
							   1)));

	/* Where the next value cannot be told from the last, it takes a seek of its own. */
	seeks *= counts_up ? 1 : 2;
	groups = Min(seeks + filled * stats.runs_per_page / ZM_RUNS_PER_GROUP,
				 outer.limit.spans + outer_runs / ZM_RUNS_PER_GROUP);
	descents = Min(seeks + filled * stats.runs_per_page / RUNS_PER_LEAF,
				   outer.limit.spans + outer_runs / RUNS_PER_LEAF);

	/* A seek tests the runs from its place to the end of their group. */
	tested = Min(seeks * ZM_RUNS_PER_GROUP / 2 + filled * stats.runs_per_page,
				 outer_runs);
	guess->steps = descents + groups + tested / ZM_RUNS_PER_STEP;
	guess->estimate = (ZmEstimate){
		.pages =
			Min(strays + filled * Max(stats.visits_per_page, 1), heap_pages),
		.seeks = strays + filled * Max(stats.seeks_per_page, 0),
		.index_pages = 1 + descents + groups / GROUPS_PER_PAGE};
	return true;
}
