/*
 * cost.h
 *	  What a search will read, and what that costs.
 */
#ifndef ZM_COST_H
#define ZM_COST_H

#include "plan/clauses.h"
#include "search/overlap.h"

typedef struct ZmSearchCost
{
	ZmEstimate estimate;
	double heap_zones;
	double heap_pages; /* in the zones that are read */
	Cost startup;	   /* of evaluating the arguments, and one descent */
	Cost index;		   /* of the rest of the walk */
	Cost heap_io;
	Cost filter; /* of finding the rows that the condition admits */
	double rows; /* which are this many */
} ZmSearchCost;

/* The values that a match's arguments are expected to have. */
typedef struct ZmConstants
{
	ZmArguments arguments;
	const Const *values[FLEXIBLE_ARRAY_MEMBER];
} ZmConstants;

/* zones_read.c */
extern ZmEstimate zm_estimate_zones(const ZmMatch *match, ZmZone heap_zones);
extern ZmConstants *zm_constants_create(const ZmMatch *match);
extern bool zm_reduce_arguments(const ZmMatch *match, int first, int end,
								ZmConstants *constants);

/* effort.c */
extern QualCost zm_condition_cost(const ZmMatch *match);

/* guess.c */
extern double zm_column_overlap(const ZmMatch *match, int column,
								double heap_zones);
extern bool zm_prunes_leaves_only(const ZmMatch *match, const ZmClause *clause);
extern ZmEstimate zm_everything(const ZmMatch *match, double heap_zones);
extern ZmEstimate zm_narrower(ZmEstimate a, ZmEstimate b);
extern ZmEstimate zm_guess_clauses(const ZmMatch *match, List *clauses,
								   double heap_zones);

/* cost.c */
extern ZmSearchCost zm_cost_search(const ZmMatch *match, double loop_count);
extern void zm_cost_scan(Path *path, const ZmMatch *match,
						 const ZmSearchCost *search);
extern bool zm_search_should_yield(const ZmMatch *match,
								   const ZmSearchCost *search);
extern bool zm_sorted_rival_is_close(const ZmMatch *match, const Path *path);
extern bool zm_locks_more_than_rival(const PlannerInfo *root,
									 const RelOptInfo *rel);
extern void zm_note_isolation(const ZmMatch *match);
extern bool zm_is_our_index(const IndexOptInfo *info);
extern void zm_cost_estimate(PlannerInfo *root, IndexPath *path,
							 double loop_count, Cost *startup_cost,
							 Cost *total_cost, Selectivity *selectivity,
							 double *correlation, double *pages);

#endif /* ZM_COST_H */
