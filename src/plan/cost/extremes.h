/*
 * extremes.h
 *	  Tells the planner how far a column's values go beyond its histogram.
 */
#ifndef ZM_EXTREMES_H
#define ZM_EXTREMES_H

#include "utils/selfuncs.h"

extern bool zm_extend_statistics(PlannerInfo *root, IndexOptInfo *info,
								 int column, VariableStatData *vardata);

#endif /* ZM_EXTREMES_H */
