/*
 * bitmap_cost.h
 *	  The access method's cost function, which core calls for a bitmap scan.
 */
#ifndef ZM_BITMAP_COST_H
#define ZM_BITMAP_COST_H

#include "plan/cost/ours.h"

extern void zm_cost_bitmap(PlannerInfo *root, IndexPath *path,
						   double loop_count, Cost *startup_cost,
						   Cost *total_cost, Selectivity *selectivity,
						   double *correlation, double *pages);
extern void zm_put_ours_last(RelOptInfo *rel);
extern void zm_forbid_leaking_bitmaps(const PlannerInfo *root,
									  const RelOptInfo *rel);
extern void zm_drop_refused_bitmaps(PlannerInfo *root, RelOptInfo *rel);

#endif /* ZM_BITMAP_COST_H */
