/*
 * best_rows.h
 *	  Drops the rows that a LIMIT over a sort could never return.
 */
#ifndef ZM_BEST_ROWS_H
#define ZM_BEST_ROWS_H

#include "condition/select.h"
#include "exec/plans.h"

typedef struct ZmBestRows ZmBestRows;

extern ZmBestRows *zm_best_rows_create(const ZmLimitPlan *limit,
									   const ZmColumn *column);
extern void zm_best_rows_forget(ZmBestRows *best);
extern void zm_best_rows_test(ZmBestRows *best, ZmBatch *batch, bool *mask);
extern void zm_best_rows_select(ZmBestRows *best, ZmBatch *batch, bool *mask);

#endif /* ZM_BEST_ROWS_H */
