/*
 * guess.c
 *	  Guesses what a search will read, without looking its keys up.
 *
 * A generic plan or a join does not know its keys.  The planner's selectivity gives
 * the pages that the rows would fill if they lay together, and the overlap that the
 * index keeps of each column adds the rest, which we call the spill.  If one value
 * falls in 3 zones, "x BETWEEN $1 AND $2" reads its rows' pages and about 3 zones.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "optimizer/optimizer.h"

#include "plan/clause/clauses.h"
#include "plan/cost/guess.h"

#define MIXED_COLUMNS INDEX_MAX_KEYS

typedef struct Guess
{
	const ZmMatch *match;
	double heap_zones;
	ZmOverlap overlap;
	bool measured; /* just now, rather than read from the index */
	const List *program;
	int position;
	bool leaves_only; /* the best of the term's tests prunes only there */
	bool has_range;	  /* the term tests more than equality */
	int column;		  /* that the term tests, or MIXED_COLUMNS; -1 before any */
} Guess;

static double
overlap_of(Guess *guess, int column)
{
	ZmIndex *index = guess->match->index;

	if (!guess->measured &&
		!zm_overlap_holds(&guess->overlap, &index->columns[column]))
	{
		if (!zm_query_hides_no_rows(guess->match->root))
			return guess->heap_zones;
		guess->overlap = zm_overlap_measure(index, (ZmZone) guess->heap_zones);
		guess->measured = true;
	}

	/* It is measured at bounds, which miss half the zones of scattered values. */
	if (guess->overlap.columns[column] >=
		Max(ZM_POOR_SHARE * guess->heap_zones, 2))
		return guess->heap_zones;
	return Max(guess->overlap.columns[column], 1);
}

static Guess
start_guess(const ZmMatch *match)
{
	return (Guess){match, (double) zm_heap_zones(match),
				   zm_meta_read_overlap(match->index->rel)};
}

/* The zones that one value of the column falls in. */
double
zm_column_overlap(const ZmMatch *match, int column)
{
	Guess guess = start_guess(match);

	return overlap_of(&guess, column);
}

/* Can a summary of the column say which parts of a zone have a value? */
static bool
names_parts(const ZmColumn *column)
{
	for (int i = 0; i < column->nfields; i++)
	{
		if (column->leaf_fields[i].kind->parts != NULL)
			return true;
	}
	return false;
}

/*
 * The pages that a search for one value reads.  A value that falls in one zone is
 * mostly in one part of it.  The overlap does not tell how it lies in any further
 * zones, so those count in full.
 */
static double
pages_of_value(Guess *guess, int column)
{
	const ZmIndex *index = guess->match->index;
	double zones = overlap_of(guess, column);

	if (zones < guess->heap_zones && names_parts(&index->columns[column]))
		return zm_pages_per_part(index) + (zones - 1) * index->pages_per_zone;
	return zones * index->pages_per_zone;
}

/* The same for an operator that is no comparison. */
static double
pages_of_own_test(Guess *guess, int column)
{
	ZmIndex *index = guess->match->index;
	double zones = guess->heap_zones;

	if (zm_query_hides_no_rows(guess->match->root))
		zones = zm_overlap_of_own_tests(index, &index->columns[column],
										(ZmZone) zones);
	return zones > 0 ? zones * index->pages_per_zone
					 : pages_of_value(guess, column);
}

static double
probes_of(const Guess *guess, ZmInstruction instruction)
{
	if (instruction.opcode != ZM_OP_ANY)
		return 1;
	return zm_list_length(guess->match, instruction.operand);
}

/*
 * The pages that a term reads besides those that its rows would fill if they
 * lay together, and the number of separate places that it looks in.
 */
static double
guess_term(Guess *guess, double *probes)
{
	ZmInstruction next =
		zm_instruction_decode(list_nth(guess->program, guess->position++));
	double pages = next.opcode == ZM_OP_AND ? zm_heap_pages(guess->match) : 0;
	bool leaves_only = false;

	check_stack_depth();
	guess->leaves_only = next.opcode >= ZM_OP_COMPARE &&
						 guess->match->index->columns[next.column].leaves_only;
	*probes = next.opcode == ZM_OP_OR || next.opcode == ZM_OP_BOOLEAN ? 0 : 1;
	if (next.opcode >= ZM_OP_LIKE &&
		!zm_bounds_prefixes(&guess->match->index->columns[next.column]))
		return zm_heap_pages(guess->match);

	switch (next.opcode)
	{
		case ZM_OP_AND:
		case ZM_OP_OR:
			for (int i = 0; i < next.operand; i++)
			{
				double its_probes;
				double its_pages = guess_term(guess, &its_probes);

				if (next.opcode == ZM_OP_OR)
				{
					leaves_only |= guess->leaves_only;
					pages += its_pages;
					*probes += its_probes;
				}
				else if (its_probes > 0 && its_pages < pages)
				{
					pages = its_pages;
					*probes = its_probes;
					leaves_only = guess->leaves_only;
				}
			}
			guess->leaves_only = leaves_only;
			return pages;
		case ZM_OP_BOOLEAN:
			return 0;
		case ZM_OP_MAYBE:
		case ZM_OP_STEPWISE:
		case ZM_OP_IS_NULL:
		case ZM_OP_NOT_NULL:
			return zm_heap_pages(guess->match);
		default:
			guess->column = guess->column < 0 || guess->column == next.column
								? next.column
								: MIXED_COLUMNS;
			guess->has_range |= next.strategy != BTEqualStrategyNumber ||
								next.steps != NIL || next.opcode == ZM_OP_LINE;
			*probes = probes_of(guess, next);
			return *probes * (next.strategy >= ZM_FIRST_OWN_STRATEGY
								  ? pages_of_own_test(guess, next.column)
								  : pages_of_value(guess, next.column));
	}
}

/*
 * Does the clause test a column whose summaries prune nothing above the leaves?
 * The few leaves that zm_estimate() visits would then mislead.
 */
bool
zm_prunes_leaves_only(const ZmMatch *match, const ZmClause *clause)
{
	for (int i = 0; i < match->index->ncolumns; i++)
	{
		if ((clause->columns >> i & 1) && match->index->columns[i].leaves_only)
			return true;
	}
	return false;
}

/* The clauses that test one column, or those that test several. */
typedef struct ColumnGuess
{
	List *rinfos;
	double spill; /* as guess_term() gives them, for the best clause */
	double probes;
	bool leaves_only;
	bool has_range;
} ColumnGuess;

static double
count_leaves(const ZmMatch *match)
{
	return (double) zm_heap_zones(match) / (double) match->index->reach[1];
}

/* Every leaf is read, and each row or false positive is in a zone of its own. */
static ZmEstimate
guess_scattered(const ZmMatch *match, const ColumnGuess *column, double rows)
{
	double heap_pages = zm_heap_pages(match);
	double zone = match->index->pages_per_zone;
	double pages = Min(rows * zone + column->spill, heap_pages);

	return (ZmEstimate){.pages = pages,
						.seeks = pages / zone * (1 - pages / heap_pages),
						.index_pages = count_leaves(match)};
}

static ZmEstimate
guess_column(const ZmMatch *match, const ColumnGuess *column)
{
	const RelOptInfo *rel = match->info->rel;
	double heap_pages = zm_heap_pages(match);
	double zone = match->index->pages_per_zone;
	double selectivity = zm_selectivity(match, column->rinfos);
	double filled = selectivity * heap_pages;
	ZmEstimate estimate = {.seeks = Max(column->probes, 1)};

	if (column->leaves_only)
		return guess_scattered(match, column, selectivity * rel->tuples);

	if (column->has_range)
	{
		estimate.pages = filled + column->spill;
		estimate.whole_pages =
			filled - Max(column->spill, column->probes * zone);
	}
	else
	{
		/* The overlap counts a value's own rows too, and needs no ANALYZE. */
		estimate.pages = column->spill;
		estimate.whole_pages =
			Min(filled, column->spill) - 2 * column->probes * zone;
	}
	if (estimate.whole_pages < 0 || estimate.pages >= heap_pages)
		estimate.whole_pages = 0;
	estimate.pages = Min(estimate.pages, heap_pages);
	estimate.index_pages =
		estimate.seeks + 2 + count_leaves(match) * estimate.pages / heap_pages;
	return estimate;
}

/* The better of two estimates of conditions that must both hold. */
ZmEstimate
zm_narrower(ZmEstimate a, ZmEstimate b)
{
	ZmEstimate result = a.pages < b.pages ? a : b;

	result.whole_pages = Min(a.whole_pages, b.whole_pages);
	result.index_pages = Min(a.index_pages, b.index_pages);
	return result;
}

/*
 * Guesses what a search by these of the match's clauses reads: the whole table, if
 * there are none.  The clauses on each column count together, and the best column wins.
 */
ZmEstimate
zm_guess_clauses(const ZmMatch *match, List *clauses)
{
	Guess guess;
	ColumnGuess columns[MIXED_COLUMNS + 1] = {0};
	ZmEstimate best = {.pages = zm_heap_pages(match),
					   .whole_pages =
						   match->index->partial ? 0 : zm_heap_pages(match),
					   .seeks = 1,
					   .index_pages = 2 + count_leaves(match)};
	ListCell *cell;

	if (clauses == NIL)
		return best;

	guess = start_guess(match);
	foreach(cell, clauses)
	{
		const ZmClause *clause = lfirst(cell);
		ColumnGuess *column;
		double probes;
		double spill;

		guess.program = clause->program;
		guess.position = 0;
		guess.has_range = false;
		guess.column = -1;
		spill = guess_term(&guess, &probes);
		column = &columns[guess.column < 0 ? MIXED_COLUMNS : guess.column];
		if (column->rinfos == NIL || spill < column->spill)
			*column = (ColumnGuess){column->rinfos, spill, probes,
									guess.leaves_only, guess.has_range};
		column->rinfos = lappend(column->rinfos, clause->rinfo);
	}

	for (int i = 0; i <= MIXED_COLUMNS; i++)
	{
		if (columns[i].rinfos != NIL)
			best = zm_narrower(best, guess_column(match, &columns[i]));
	}
	return best;
}
