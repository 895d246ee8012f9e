/*
 * joins.h
 *	  What a zonemap does for a join of its table.
 */
#ifndef ZM_JOINS_H
#define ZM_JOINS_H

#include "optimizer/paths.h"

#include "plan/aggregate/partial_path.h"

/* A plan that costs less than this runs in about the time that we would take to improve it. */
#define ZM_LEAST_JOIN_COST 100

/* join_search.c */
extern join_search_hook_type zm_next_join_search;

extern RelOptInfo *zm_search_joins(PlannerInfo *root, int nlevels, List *rels);
extern RelOptInfo *zm_rejoin(PlannerInfo *root, RelOptInfo *stand_in);
extern RelOptInfo *zm_join_pair(PlannerInfo *root, RelOptInfo *a,
								RelOptInfo *b);
extern RelOptInfo *zm_join_connected(PlannerInfo *root, RelOptInfo *rel,
									 List *others);
extern RelOptInfo *zm_largest_table(PlannerInfo *root, Relids among);

/* key_lists.c */
extern bool zm_joins_are_steady(PlannerInfo *root, const RelOptInfo *rel);
extern bool zm_find_key_lists(PlannerInfo *root, RelOptInfo *rel,
							  bool must_be_exact, ZmNarrowing *narrowing);

/* keyed_scan.c */
extern void zm_add_keyed_scans(PlannerInfo *root, List *rels);

/* joined_states.c */
extern RelOptInfo *zm_aggregated_table(PlannerInfo *root);
extern List *zm_joined_states(PlannerInfo *root, RelOptInfo *join,
							  const ZmPartialRequest *request, ZmMiss *miss);

#endif /* ZM_JOINS_H */
