/*
 * row_grouper.h
 *	  Sorts batches of rows into groups, and adds them up there.
 */
#ifndef ZM_ROW_GROUPER_H
#define ZM_ROW_GROUPER_H

#include "exec/aggregate/grouper.h"

typedef struct ZmRowGrouper ZmRowGrouper;

extern ZmRowGrouper *zm_row_grouper_create(ZmGrouper *grouper,
										   const ZmAggregatePlan *plan);
extern void zm_row_grouper_restart(ZmRowGrouper *rows);
extern void zm_group_rows(ZmRowGrouper *rows, ZmBatch *batch, const bool *mask);
extern bool zm_group_spilled(ZmRowGrouper *rows);

#endif /* ZM_ROW_GROUPER_H */
