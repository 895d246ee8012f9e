/*
 * best_groups.h
 *	  Drops the groups that a LIMIT over a sort by a total could never return.
 */
#ifndef ZM_BEST_GROUPS_H
#define ZM_BEST_GROUPS_H

#include "exec/aggregate/outputs.h"

extern ZmGroup *zm_best_groups(ZmGroup *first, const ZmOutput *output,
							   const ZmLimitPlan *limit);

#endif /* ZM_BEST_GROUPS_H */
