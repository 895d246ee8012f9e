/*
 * paths.h
 *	  Offers the planner our nodes.
 */
#ifndef ZM_PATHS_H
#define ZM_PATHS_H

#include "nodes/extensible.h"

#include "exec/plans.h"
#include "plan/cost/cost.h"
#include "plan/cost/ours.h"
#include "plan/scan/narrowing.h"

/* The best so far of the scans that a table's zonemaps could make once.  It starts out zeroed. */
typedef struct ZmScanChoice
{
	Path *path;
	Path *shared; /* the same for workers, if they could pay */
} ZmScanChoice;

/* node_path.c */
extern bool zm_enable;

extern List *zm_child_rels(PlannerInfo *root, const RelOptInfo *rel);
extern RelOptInfo *zm_member_with_zonemap(PlannerInfo *root, RelOptInfo *rel);
extern bool zm_may_be_indexed(PlannerInfo *root, RelOptInfo *rel, Node *expr);
extern List *zm_usable_indexes(PlannerInfo *root, RelOptInfo *rel);
extern CustomPath *zm_make_path(const ZmMatch *match,
								const CustomPathMethods *methods);
extern ZmMatch *zm_match_path(PlannerInfo *root, const CustomPath *path,
							  List *rinfos);
extern ZmConditionPlan zm_plan_condition(const ZmMatch *match);
extern ZmSearchPlan zm_plan_search(const ZmMatch *match);
extern Plan *zm_finish_plan(CustomScan *scan, const ZmMatch *match,
							const CustomScanMethods *methods, List *tlist);

/* other_storage.c */
extern bool zm_heap_has_all_rows(PlannerInfo *root, const RelOptInfo *rel);

/* scan_path.c */
extern void zm_consider_scan(ZmScanChoice *choice, ZmMatch *match,
							 const List *order);
extern void zm_add_scan_paths(PlannerInfo *root, RelOptInfo *rel);

/* ordered_path.c */
extern ZmSortKeyPlan *zm_match_sort_key(const ZmMatch *match,
										const ZmColumn *column, Oid opno,
										Oid collation, bool nulls_first);
extern int zm_count_located_keys(const ZmMatch *match, List *keys);
extern List *zm_match_order(const ZmMatch *match);
extern void zm_add_ordered_paths(const ZmMatch *match, List *keys);

/* upper_paths.c */
extern void zm_add_aggregate_paths(PlannerInfo *root, RelOptInfo *input_rel,
								   RelOptInfo *grouped_rel,
								   GroupPathExtraData *extra);
extern void zm_add_distinct_paths(PlannerInfo *root, RelOptInfo *input_rel,
								  RelOptInfo *distinct_rel);
extern void zm_finish_upper_paths(PlannerInfo *root, RelOptInfo *final_rel);

#endif /* ZM_PATHS_H */
