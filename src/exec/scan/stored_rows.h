/*
 * stored_rows.h
 *	  The scan's use of stripes: for its rows, or to rule pages out.
 */
#ifndef ZM_STORED_ROWS_H
#define ZM_STORED_ROWS_H

#include "exec/row_node.h"

typedef struct ZmStoredRows ZmStoredRows;

extern ZmStoredRows *zm_stored_rows_create(ZmRowNode *node,
										   const ZmScanPlan *plan);
extern void zm_stored_rows_start(ZmStoredRows *stored);
extern bool zm_stored_rows_next(ZmStoredRows *stored, TupleTableSlot *slot);

#endif /* ZM_STORED_ROWS_H */
