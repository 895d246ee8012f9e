/*
 * misses.h
 *	  Tells the user why summaries did not answer an aggregate.
 */
#ifndef ZM_MISSES_H
#define ZM_MISSES_H

#include "nodes/pathnodes.h"

/* Of several indexes' reasons the latest here is given, as that index came closest. */
typedef enum ZmReason
{
	ZM_NO_MISS,
	ZM_MISS_JOIN,
	ZM_MISS_SHAPE,
	ZM_MISS_SETTING,
	ZM_MISS_UNUSABLE,
	ZM_MISS_COLUMN,
	ZM_MISS_AGGREGATE,
	ZM_MISS_REGROUP,
	ZM_MISS_VOLATILE,
	ZM_MISS_CONDITIONAL,
	ZM_MISS_NO_BOUNDS,
	ZM_MISS_INPUT,
	ZM_MISS_FILTER,
	ZM_MISS_FLOATS,

	/* The node can run, but would read most rows. */
	ZM_MISS_SERIALIZABLE,
	ZM_MISS_QUAL,
	ZM_MISS_SCATTERED_QUAL,
	ZM_MISS_SCATTERED_KEY,
	ZM_MISS_STALE,
	ZM_MISS_COST,
} ZmReason;

typedef struct ZmMiss
{
	ZmReason reason;
	const void *expr;		   /* that is at fault, or NULL */
	const IndexOptInfo *index; /* that was tried, or NULL */
} ZmMiss;

/* Where a query's best path gets its groups from. */
typedef enum ZmServing
{
	ZM_SERVED_BY_ROWS,
	ZM_SERVED_BY_NODE,
	ZM_SERVED_BY_ENDS, /* min() and max() from the ends of some index, which is no miss */
} ZmServing;

extern bool zm_report_misses;

extern void zm_misses_register(void);
extern void zm_note_miss(PlannerInfo *root, const RelOptInfo *rel, ZmMiss miss);
extern bool zm_has_pending_misses(const PlannerInfo *root);
extern void zm_settle_misses(const PlannerInfo *root, ZmServing serving);

#endif /* ZM_MISSES_H */
