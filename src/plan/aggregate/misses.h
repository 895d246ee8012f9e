/*
 * misses.h
 *	  Tells the user why an aggregate reads the heap.
 */
#ifndef ZM_MISSES_H
#define ZM_MISSES_H

#include "plan/clause/match.h"

/* Of several indexes' reasons the latest here is given, as that index came closest. */
typedef enum ZmReason
{
	ZM_NO_MISS,
	ZM_MISS_SETTING,
	ZM_MISS_UNUSABLE,
	ZM_MISS_JOIN,
	ZM_MISS_UNJOINED,
	ZM_MISS_SHAPE, /* the aggregate node cannot run; this gives way to the scan's reason */
	ZM_MISS_SYSTEM_COLUMN,
	ZM_MISS_COLUMN,
	ZM_MISS_FLOATS,
	ZM_MISS_SERIALIZABLE,
	ZM_MISS_NO_STRIPES,
	ZM_MISS_UNSTORED,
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
extern bool zm_wants_misses(void);
extern ZmMiss zm_miss_of_stripes(const ZmMatch *match, Node *exprs);
extern void zm_note_miss(PlannerInfo *root, const RelOptInfo *rel, ZmMiss miss);
extern bool zm_has_pending_misses(const PlannerInfo *root);
extern void zm_settle_misses(const PlannerInfo *root, ZmServing serving);

#endif /* ZM_MISSES_H */
