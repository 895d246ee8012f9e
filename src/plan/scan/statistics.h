/*
 * statistics.h
 *	  Finds the zonemap that can add to a column's statistics.
 */
#ifndef ZM_STATISTICS_H
#define ZM_STATISTICS_H

#include "utils/selfuncs.h"

extern bool zm_column_statistics(PlannerInfo *root, const RangeTblEntry *rte,
								 AttrNumber attno, VariableStatData *vardata);
extern bool zm_expression_statistics(PlannerInfo *root, Oid index,
									 AttrNumber attno,
									 VariableStatData *vardata);

#endif /* ZM_STATISTICS_H */
