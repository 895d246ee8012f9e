/*
 * guess.c
 *	  Guesses how many zones a search will read, without looking its keys up.
 *
 * The planner's selectivity gives the zones that the rows would fill if they lay
 * together, and the overlap that the index keeps of each column adds the rest.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "optimizer/optimizer.h"
#include "utils/selfuncs.h"

#include "compat.h"
#include "plan/cost.h"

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
		if (!zm_may_probe(guess->match))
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

/* The zones that one value of the column falls in. */
double
zm_column_overlap(const ZmMatch *match, int column, double heap_zones)
{
	Guess guess = {match, heap_zones, zm_meta_read_overlap(match->index->rel)};

	return overlap_of(&guess, column);
}

static double
probes_of(const Guess *guess, ZmInstruction instruction)
{
	if (instruction.opcode != ZM_OP_ANY)
		return 1;
	return zm_estimate_array_length(
		guess->match->root,
		list_nth(guess->match->arguments, instruction.operand));
}

/*
 * The zones that a term reads besides those that its rows would fill if they
 * lay together, and the number of separate places that it looks in.
 */
static double
guess_term(Guess *guess, double *probes)
{
	ZmInstruction next =
		zm_instruction_decode(list_nth(guess->program, guess->position++));
	double zones = next.opcode == ZM_OP_AND ? guess->heap_zones : 0;
	bool leaves_only = false;

	check_stack_depth();
	guess->leaves_only = next.opcode >= ZM_OP_COMPARE &&
						 guess->match->index->columns[next.column].leaves_only;
	*probes = next.opcode == ZM_OP_OR || next.opcode == ZM_OP_BOOLEAN ? 0 : 1;

	switch (next.opcode)
	{
		case ZM_OP_AND:
		case ZM_OP_OR:
			for (int i = 0; i < next.operand; i++)
			{
				double its_probes;
				double its_zones = guess_term(guess, &its_probes);

				if (next.opcode == ZM_OP_OR)
				{
					leaves_only |= guess->leaves_only;
					zones += its_zones;
					*probes += its_probes;
				}
				else if (its_probes > 0 && its_zones < zones)
				{
					zones = its_zones;
					*probes = its_probes;
					leaves_only = guess->leaves_only;
				}
			}
			guess->leaves_only = leaves_only;
			return zones;
		case ZM_OP_BOOLEAN:
			return 0;
		case ZM_OP_MAYBE:
		case ZM_OP_IS_NULL:
		case ZM_OP_NOT_NULL:
			return guess->heap_zones;
		default:
			guess->column = guess->column < 0 || guess->column == next.column
								? next.column
								: MIXED_COLUMNS;
			guess->has_range |=
				next.strategy != BTEqualStrategyNumber || next.steps != NIL;
			*probes = probes_of(guess, next);
			return *probes * overlap_of(guess, next.column);
	}
}

/* If a clause prunes nothing above the leaves, a few of those would mislead. */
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

static ZmEstimate
guess_column(const Guess *guess, const ColumnGuess *column)
{
	const RelOptInfo *rel = guess->match->info->rel;
	double leaves = guess->heap_zones / (double) guess->match->index->span[1];
	double selectivity = clauselist_selectivity(
		guess->match->root, column->rinfos, (int) rel->relid, JOIN_INNER, NULL);
	double filled =
		selectivity * (column->leaves_only ? rel->tuples : guess->heap_zones);
	/* The overlap counts a value's own rows too, and needs no ANALYZE. */
	bool by_overlap = !column->has_range && !column->leaves_only;
	ZmEstimate estimate = {
		.zones =
			Min((by_overlap ? 0 : filled) + column->spill, guess->heap_zones),
		.runs = Max(column->probes, 1)};

	estimate.index_pages =
		estimate.runs + 2 + leaves * estimate.zones / guess->heap_zones;
	if (column->leaves_only)
	{
		estimate.runs =
			estimate.zones * (1 - estimate.zones / guess->heap_zones);
		estimate.index_pages = leaves;
	}
	else if (estimate.zones < guess->heap_zones)
		estimate.whole_zones =
			Max(by_overlap ? Min(filled, column->spill) - 2 * column->probes
						   : filled - column->spill,
				0);
	return estimate;
}

/* The better of two estimates of conditions that must both hold. */
ZmEstimate
zm_narrower(ZmEstimate a, ZmEstimate b)
{
	ZmEstimate result = a.zones < b.zones ? a : b;

	result.whole_zones = Min(a.whole_zones, b.whole_zones);
	result.index_pages = Min(a.index_pages, b.index_pages);
	return result;
}

ZmEstimate
zm_everything(const ZmMatch *match, double heap_zones)
{
	return (ZmEstimate){.zones = heap_zones,
						.whole_zones = match->index->partial ? 0 : heap_zones,
						.runs = 1,
						.index_pages =
							2 + heap_zones / (double) match->index->span[1]};
}

/* Estimates the clauses on each column together, and takes the best column. */
ZmEstimate
zm_guess_clauses(const ZmMatch *match, List *clauses, double heap_zones)
{
	Guess guess = {match, heap_zones, zm_meta_read_overlap(match->index->rel)};
	ColumnGuess columns[MIXED_COLUMNS + 1] = {0};
	ZmEstimate best = zm_everything(match, heap_zones);
	ListCell *cell;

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
			best = zm_narrower(best, guess_column(&guess, &columns[i]));
	}
	return best;
}
