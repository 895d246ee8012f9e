/*
 * paths.h
 *	  Offers the planner our nodes.
 */
#ifndef ZM_PATHS_H
#define ZM_PATHS_H

#include "nodes/extensible.h"

#include "plan/cost.h"

/* common.c */
extern bool zm_enable;

extern List *zm_usable_indexes(PlannerInfo *root, RelOptInfo *rel);
extern IndexOptInfo *zm_find_index(RelOptInfo *rel, Oid oid);
extern CustomScan *zm_make_plan(const ZmMatch *match,
								const CustomScanMethods *methods, List *tlist);

/* scan_path.c */
extern void zm_add_scan_paths(PlannerInfo *root, RelOptInfo *rel);

#endif /* ZM_PATHS_H */
