/*
 * rivals.h
 *	  When a zonemap leaves a query to another index of the table.
 */
#ifndef ZM_RIVALS_H
#define ZM_RIVALS_H

#include "plan/clause/clauses.h"
#include "search/estimate.h"

extern List *zm_bitmap_inputs(const Path *path);
extern bool zm_rival_starts_with(const ZmMatch *match, int column);
extern bool zm_search_should_yield(const ZmMatch *match,
								   const ZmEstimate *estimate);
extern bool zm_rival_is_quick(PlannerInfo *root, const IndexOptInfo *ours);
extern bool zm_rival_fetches_fewer(const ZmMatch *match, double rows);
extern bool zm_sorted_rival_is_close(const ZmMatch *match, const Path *path);

#endif /* ZM_RIVALS_H */
