/*
 * cost.c
 *	  What a search will read, and what that costs.
 *
 * Column correlation says little about zones: one stray row in each leaves it
 * near 1.  So constants are looked up in the index itself, and for other
 * arguments we have the overlap that the index keeps of each column.
 */
#include "postgres.h"

#include <math.h>

#include "miscadmin.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "utils/selfuncs.h"
#include "utils/spccache.h"

#include "compat.h"
#include "plan/cost.h"

/* In units of cpu_operator_cost. */
#define RAW_TEST_COST 0.5	 /* one tuple, by the raw filter */
#define INDEX_PAGE_COST 50.0 /* judging one page of entries */

#define MIXED_COLUMNS INDEX_MAX_KEYS

typedef struct Guess
{
	const ZmMatch *match;
	double heap_zones;
	ZmOverlap overlap;
	bool measured; /* just now, rather than read from the index */
	const List *program;
	int position;
	int column; /* that the term tests, or MIXED_COLUMNS; -1 before any */
} Guess;

/* An estimate would tell the user of rows that a policy or a view hides. */
bool
zm_may_probe(const ZmMatch *match)
{
	PlannerInfo *root = match->root;

	if (root->qual_security_level > 0)
		return false;
	for (; root->parent_root != NULL; root = root->parent_root)
	{
		ListCell *cell;

		foreach(cell, root->parent_root->parse->rtable)
		{
			if (lfirst_node(RangeTblEntry, cell)->security_barrier)
				return false;
		}
	}
	return true;
}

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
	return Max(guess->overlap.columns[column], 1);
}

/* The zones that one value of the column falls in. */
double
zm_column_overlap(const ZmMatch *match, int column, double heap_zones)
{
	Guess guess = {match, heap_zones, zm_overlap_read(match->index)};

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

	check_stack_depth();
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
					zones += its_zones;
					*probes += its_probes;
				}
				else if (its_probes > 0 && its_zones < zones)
				{
					zones = its_zones;
					*probes = its_probes;
				}
			}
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
			*probes = probes_of(guess, next);
			return *probes * overlap_of(guess, next.column);
	}
}

/* Estimates the clauses on each column together, and takes the best column. */
static ZmEstimate
guess_clauses(const ZmMatch *match, List *clauses, double heap_zones)
{
	Guess guess = {match, heap_zones, zm_overlap_read(match->index)};
	ZmEstimate best = {.zones = heap_zones, .runs = 1};
	List *rinfos[MIXED_COLUMNS + 1] = {0};
	double spill[MIXED_COLUMNS + 1];
	double probes[MIXED_COLUMNS + 1];
	ListCell *cell;

	foreach(cell, clauses)
	{
		const ZmClause *clause = lfirst(cell);
		double its_probes;
		double its_spill;
		int c;

		guess.program = clause->program;
		guess.position = 0;
		guess.column = -1;
		its_spill = guess_term(&guess, &its_probes);
		c = guess.column < 0 ? MIXED_COLUMNS : guess.column;
		if (rinfos[c] == NIL || its_spill < spill[c])
		{
			spill[c] = its_spill;
			probes[c] = its_probes;
		}
		rinfos[c] = lappend(rinfos[c], clause->rinfo);
	}

	for (int c = 0; c <= MIXED_COLUMNS; c++)
	{
		double filled;

		if (rinfos[c] == NIL)
			continue;
		filled =
			heap_zones * clauselist_selectivity(match->root, rinfos[c],
												(int) match->info->rel->relid,
												JOIN_INNER, NULL);
		if (filled + spill[c] < best.zones)
			best = (ZmEstimate){.zones = filled + spill[c],
								.whole_zones = Max(filled - spill[c], 0),
								.runs = Max(probes[c], 1)};
	}
	best.index_pages =
		best.runs + best.zones / (double) match->index->span[1] + 2;
	return best;
}

/* A ZmArgumentFetcher over the results of zm_reduce_arguments(). */
Datum
zm_fetch_constant(void *arg, int number, bool *isnull)
{
	const Const *constant = castNode(Const, ((Node **) arg)[number]);

	*isnull = constant->constisnull;
	return constant->constvalue;
}

/* Can these arguments be taken for constants?  Stores those in values. */
bool
zm_reduce_arguments(const ZmMatch *match, int first, int end, Node **values)
{
	for (int i = first; i < end; i++)
	{
		values[i] = list_nth(match->arguments, i);
		if (!IsA(values[i], Const))
			values[i] = estimate_expression_value(match->root, values[i]);
		if (!IsA(values[i], Const))
			return false;
	}
	return true;
}

static ZmEstimate
estimate_zones(const ZmMatch *match, ZmZone heap_zones)
{
	Node **values = palloc(sizeof(Node *) * list_length(match->arguments));
	bool probe = zm_may_probe(match);
	List *known = NIL;
	List *unknown = NIL;
	ZmEstimate guessed;
	ZmEstimate found;
	ListCell *cell;

	foreach(cell, match->clauses)
	{
		ZmClause *clause = lfirst(cell);

		if (probe && zm_reduce_arguments(match, clause->first_argument,
										 clause->end_argument, values))
			known = list_concat(known, clause->program);
		else
			unknown = lappend(unknown, clause);
	}

	if (match->clauses == NIL && !match->index->partial)
		return (ZmEstimate){.zones = (double) heap_zones,
							.whole_zones = (double) heap_zones,
							.runs = 1,
							.index_pages = (double) heap_zones /
										   (double) match->index->span[1]};

	if (unknown != NIL || !probe)
	{
		guessed = guess_clauses(match, unknown, (double) heap_zones);
		if (known == NIL)
			return guessed;
	}
	found = zm_estimate(
		match->index,
		zm_program_run(known, match->index->columns, zm_fetch_constant, values),
		heap_zones);
	if (unknown == NIL)
		return found;

	guessed.whole_zones = found.whole_zones =
		Min(found.whole_zones, guessed.whole_zones);
	return found.zones < guessed.zones ? found : guessed;
}

/* loop_count is how often a nested loop repeats the search. */
ZmSearchCost
zm_cost_search(const ZmMatch *match, double loop_count)
{
	PlannerInfo *root = match->root;
	RelOptInfo *rel = match->info->rel;
	double pages = Max(rel->pages, 1);
	ZmZone heap_zones = zm_zones_in_blocks(match->index, (BlockNumber) pages);
	ZmSearchCost cost = {.estimate = estimate_zones(match, heap_zones),
						 .heap_zones = (double) heap_zones};
	const ZmEstimate *estimate = &cost.estimate;
	double share = Max(estimate->zones, 1) / cost.heap_zones;
	double random_page_cost_here;
	double seq_page_cost_here;
	double test_cost = 0;
	double seeks;
	List *rinfos = NIL;
	QualCost arguments;
	ListCell *cell;

	foreach(cell, match->clauses)
	{
		const ZmClause *clause = lfirst(cell);
		ZmInstruction first = zm_instruction_decode(linitial(clause->program));
		bool raw = clause->exact && list_length(clause->program) == 1 &&
				   (match->index->columns[first.column].order == ZM_ORDER_KEY ||
					first.strategy == BTEqualStrategyNumber);

		rinfos = lappend(rinfos, clause->rinfo);
		test_cost += raw ? RAW_TEST_COST : list_length(clause->program);
	}

	get_tablespace_page_costs(rel->reltablespace, &random_page_cost_here,
							  &seq_page_cost_here);
	cost_qual_eval(&arguments, match->arguments, root);
	cost.startup = arguments.startup + arguments.per_tuple +
				   INDEX_PAGE_COST * cpu_operator_cost;

	/* As for a B-tree, take the upper levels to be cached. */
	cost.index = estimate->index_pages * INDEX_PAGE_COST * cpu_operator_cost;
	cost.heap_pages = share * pages;
	seeks = Min(Max(estimate->runs, 1), cost.heap_pages);
	cost.heap_io = seeks * random_page_cost_here +
				   (cost.heap_pages - seeks) * seq_page_cost_here;

	/* Repeated searches find more and more of their pages cached. */
	if (loop_count > 1)
		cost.heap_io *=
			index_pages_fetched(cost.heap_pages * loop_count, rel->pages,
								match->info->pages, root) /
			(cost.heap_pages * loop_count);

	cost.filter = rel->tuples *
				  (share - estimate->whole_zones / cost.heap_zones) *
				  test_cost * cpu_operator_cost;
	cost.rows = clamp_row_est(
		rel->tuples *
		Min(share, clauselist_selectivity(root, rinfos, (int) rel->relid,
										  JOIN_INNER, NULL)));
	return cost;
}

/* For a bitmap scan, whose heap scan rechecks every row of the zones. */
void
zm_cost_estimate(PlannerInfo *root, IndexPath *path, double loop_count,
				 Cost *startup_cost, Cost *total_cost, Selectivity *selectivity,
				 double *correlation, double *pages)
{
	ZmIndex *index = zm_plan_open(path->indexinfo);
	ZmSearchCost cost = zm_cost_search(
		zm_match_clauses(root, path->indexinfo, index,
						 get_quals_from_indexclauses(path->indexclauses)),
		loop_count);

	*startup_cost = cost.startup;
	*total_cost =
		cost.startup + cost.index + cost.heap_pages * cpu_operator_cost;
	*selectivity = Min(Max(cost.estimate.zones, 1) / cost.heap_zones, 1);
	*correlation = 0;
	*pages = cost.estimate.index_pages;
	zm_plan_close(index);
}
