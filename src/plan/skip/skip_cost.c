/*
 * skip_cost.c
 *	  The price of a skip scan, and the budget after which it gives up.
 *
 * Each seek is a descent and a heap page.  It reads more pages for the rows that it has to pass
 * over, and for those that tie with the first.  The price of those is that of a walk through the locator.
 */
#include "postgres.h"

#include <math.h>

#include "optimizer/cost.h"
#include "optimizer/optimizer.h"

#include "plan/cost/cost.h"
#include "plan/skip/skip.h"
#include "plan/cost/prices.h"

/*
 * The chance that the node gives up because whole groups fail a clause on other columns.  No
 * statistic says whether the rows that pass are spread over all the groups.
 */
#define FILTER_RISK 0.05

/* Passing so many rows up to be sorted or hashed takes as long as a step. */
#define ROWS_PER_STEP 16.0

/* The budget is this share of the steps that a plain scan is worth ... */
#define BUDGET_SHARE 0.5

/* ... or so many times those that are expected, and a few more, if that is greater. */
#define BUDGET_MARGIN 2.0
#define SPARE_STEPS 32.0

/* The shares of the rows that pass the query's clauses, by what those are of. */
typedef struct Shares
{
	Selectivity of_groups; /* the columns that the node groups by */
	Selectivity of_rows;   /* anything that a seek cannot go straight to */
	bool starts_inside;	   /* a clause says where in a group a seek starts */
} Shares;

static Bitmapset *
attnos_of(const ZmMatch *match, void *node)
{
	Bitmapset *attnos = NULL;

	pull_varattnos(node, match->info->rel->relid, &attnos);
	return attnos;
}

/* Is the clause a search by this key column alone? */
static bool
limits_key(const ZmMatch *match, const RestrictInfo *rinfo, int column)
{
	ListCell *cell;

	foreach(cell, match->clauses)
	{
		const ZmClause *clause = lfirst(cell);

		if (clause->rinfo == rinfo)
			return column < match->index->locator.nkeys && clause->exact &&
				   clause->columns == (uint32) 1 << column &&
				   zm_normkey_traits(&match->index->columns[column]).ordered;
	}
	return false;
}

static Shares
shares_of(const ZmMatch *match, List *group)
{
	Bitmapset *grouped = attnos_of(match, group);
	List *of_groups = NIL;
	List *of_rows = NIL;
	bool starts_inside = false;
	ListCell *cell;

	foreach(cell, match->rinfos)
	{
		RestrictInfo *rinfo = lfirst(cell);

		if (bms_is_subset(attnos_of(match, rinfo->clause), grouped))
			of_groups = lappend(of_groups, rinfo);
		else if (limits_key(match, rinfo, list_length(group)))
			starts_inside = true;
		else
			of_rows = lappend(of_rows, rinfo);
	}
	return (Shares){zm_selectivity(match, of_groups),
					zm_selectivity(match, of_rows), starts_inside};
}

/* How many of the table's rows a seek must find at one end of a group. */
static double
count_ties(const ZmMatch *match, List *group, const ZmGroupEndPlan *end)
{
	List *exprs = list_copy(group);
	ListCell *cell;

	if (!end->needs_ties)
		return 1;
	foreach(cell, end->keys)
		exprs = lappend(exprs, ((ZmSortKeyPlan *) lfirst(cell))->expr);
	return Max(match->info->rel->tuples / zm_count_values(match, exprs), 1);
}

/* How many seeks a group takes: see exec/skip/route.c. */
static int
count_seeks(const ZmSkipPlan *plan, const Shares *shares)
{
	const ZmGroupEndPlan *end = linitial(plan->ends);
	const ZmSortKeyPlan *key = end->keys != NIL ? linitial(end->keys) : NULL;
	int seeks = list_length(plan->ends);

	if (key == NULL)
		return seeks + shares->starts_inside;
	return seeks + (shares->starts_inside || key->backward != plan->backward) +
		   (key->nulls_first && key->moves_nulls);
}

/*
 * How many different pages have the rows at one end of so many groups.  If the next key column
 * follows the table's order, as a time does, those rows lie together.  It then takes about n log n
 * runs to come across n groups that are mixed at random.
 */
static double
count_end_pages(const ZmMatch *match, int grouped, double groups,
				const ZmWalk *walk)
{
	double groups_per_page = walk->estimate.pages / Max(walk->filled, 1);

	if (grouped == match->index->locator.nkeys)
		return groups;
	return Min(groups, groups * log(groups + 1) / groups_per_page +
						   zm_column_overlap(match, grouped) *
							   match->index->pages_per_zone);
}

/* Sets the rows and the costs of a path, and returns its budget. */
double
zm_cost_skip(Path *path, const ZmMatch *match, const ZmSkipPlan *plan)
{
	int nends = list_length(plan->ends);
	double tuples = Max(match->info->rel->tuples, 1);
	Shares shares = shares_of(match, plan->group);
	ZmWalk walk = zm_guess_walk(match);
	double all_groups =
		clamp_row_est(zm_count_values(match, plan->group) * shares.of_groups);
	double ties = count_ties(match, plan->group, linitial(plan->ends));
	double wanted = plan->limit > 0
						? Min(plan->limit / Min(all_groups, match->rows), 1)
						: 1;
	double groups = wanted * all_groups;
	double seeks = groups * count_seeks(plan, &shares);
	double end_pages =
		count_end_pages(match, list_length(plan->group), groups, &walk) *
		seeks / groups;
	double walked = Max(tuples * walk.filled / zm_heap_pages(match), 1);
	double passed;
	double share;
	ZmSearchCost search;
	ZmSearchCost plain = zm_cost_search(match, 1);

	/* A group that fails a clause is read to its end, unless the walk keeps clear of it. */
	passed =
		Max(walked - tuples * shares.of_groups, 0) +
		all_groups * nends * (1 / Max(shares.of_rows, 1 / tuples) + ties - 2);
	share = wanted * Min(passed / walked, 1);
	walk.estimate.pages = seeks + share * walk.estimate.pages;
	walk.estimate.seeks = seeks + share * walk.estimate.seeks;
	walk.estimate.index_pages =
		Min(groups + share * walk.estimate.index_pages, match->info->pages);
	walk.filled *= share;

	search = zm_price_walk(match, &walk);
	search.heap_io *= 1 - (seeks - end_pages) / walk.estimate.pages;
	search.index += seeks * ZM_DESCENT_COST * cpu_operator_cost;
	search.rows = seeks + share * walked;
	path->rows = clamp_row_est(Min(groups * nends * ties, match->rows));
	zm_cost_scan(path, match, &search);
	if (shares.of_rows < 1)
		path->total_cost +=
			wanted * FILTER_RISK *
			(plain.heap_io + plain.sifting + plain.rows * cpu_tuple_cost);

	return Max(
		BUDGET_SHARE * (plain.estimate.pages + match->rows / ROWS_PER_STEP),
		BUDGET_MARGIN * (walk.estimate.pages + ZM_STEPS_PER_DESCENT * seeks) +
			SPARE_STEPS);
}
