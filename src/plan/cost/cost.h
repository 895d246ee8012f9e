/*
 * cost.h
 *	  What a search will read, and what that costs.
 */
#ifndef ZM_COST_H
#define ZM_COST_H

#include "plan/clause/clauses.h"
#include "search/overlap.h"

/* The price of a search, in pieces, since not every node pays all of each. */
typedef struct ZmSearchCost
{
	ZmEstimate estimate; /* with at least one page */
	double share;		 /* of the heap's pages that are read */
	Cost startup;		 /* of building the condition */
	Cost index;			 /* of finding the pages */
	Cost heap_io;		 /* of reading them */
	Cost sifting; /* of finding on them the rows that the condition admits */
	double rows;  /* which are this many */
} ZmSearchCost;

/* What going through the locator's keys in order reads. */
typedef struct ZmWalk
{
	ZmEstimate estimate; /* with a page counted each time that it is come to */
	double filled;		 /* the pages that those keys' rows would fill */
	double pages_per_key;
	bool uses_all_clauses;
} ZmWalk;

/* The values that a match's arguments are expected to have. */
typedef struct ZmConstants
{
	ZmArguments arguments;
	Node *values
		[FLEXIBLE_ARRAY_MEMBER]; /* each a Const, or a clause with a placeholder */
} ZmConstants;

/* The length that the planner takes the table to have, and at least 1. */
static inline BlockNumber
zm_heap_pages(const ZmMatch *match)
{
	return Max(match->info->rel->pages, 1);
}

/* The same in zones. */
static inline ZmZone
zm_heap_zones(const ZmMatch *match)
{
	return zm_zones_in_blocks(match->index, zm_heap_pages(match));
}

/* pages_read.c */
extern ZmEstimate zm_estimate_match(const ZmMatch *match);
extern ZmEstimate zm_estimate_by_zones(const ZmMatch *match);
extern ZmConstants *zm_constants_create(const ZmMatch *match);
extern bool zm_reduce_arguments(const ZmMatch *match, int first, int end,
								ZmConstants *constants);

/* effort.c */
extern QualCost zm_condition_cost(const ZmMatch *match);

/* guess.c */
extern double zm_column_overlap(const ZmMatch *match, int column);
extern bool zm_prunes_leaves_only(const ZmMatch *match, const ZmClause *clause);
extern ZmEstimate zm_narrower(ZmEstimate a, ZmEstimate b);
extern ZmEstimate zm_guess_clauses(const ZmMatch *match, List *clauses);

/* locator_guess.c */
extern double zm_guess_prefixes(const ZmMatch *match, int ncolumns);
extern ZmWalk zm_guess_walk(const ZmMatch *match);
extern bool zm_guess_locator(const ZmMatch *match, ZmEstimate *estimate);

/* cost.c */
extern ZmSearchCost zm_price_search(const ZmMatch *match, ZmEstimate estimate,
									double loop_count);
extern ZmSearchCost zm_price_walk(const ZmMatch *match, const ZmWalk *walk);
extern ZmSearchCost zm_cost_search(const ZmMatch *match, double loop_count);
extern void zm_cost_scan(Path *path, const ZmMatch *match,
						 const ZmSearchCost *search);

#endif /* ZM_COST_H */
