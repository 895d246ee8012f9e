/*
 * batch_scan.h
 *	  Gives a node batches of the rows that pass all of its quals.
 */
#ifndef ZM_BATCH_SCAN_H
#define ZM_BATCH_SCAN_H

#include "exec/batch/best_rows.h"
#include "exec/batch/evaluator.h"

typedef struct ZmBatchScan
{
	ZmBatchReader batches;
	ZmEvaluator evaluator;
	bool qual_follows;		  /* from a verdict of ZM_ALL */
	List *quals;			  /* ZmExprs, for batches of the heap ... */
	List *stored_quals;		  /* ... and of stripes */
	ZmBestRows *best;		  /* or NULL */
	bool mask[ZM_BATCH_ROWS]; /* the rows of the batch at hand that pass */
} ZmBatchScan;

extern void zm_batch_scan_init(ZmBatchScan *scan, ZmNodeSearch *search,
							   const ZmRowsPlan *plan);
extern void zm_batch_scan_init_stored(ZmBatchScan *scan, ZmNodeSearch *search,
									  const ZmRowsPlan *plan,
									  const ZmStripeUse *use,
									  const ZmLimitPlan *limit);
extern void zm_batch_scan_restart(ZmBatchScan *scan);
extern void zm_batch_scan_evaluate(ZmBatchScan *scan);
extern ZmBatch *zm_batch_scan_next(ZmBatchScan *scan, MemoryContext scratch);

#endif /* ZM_BATCH_SCAN_H */
