/*
 * frontier.h
 *	  The entries that an ordered scan has yet to look under, best first.
 */
#ifndef ZM_FRONTIER_H
#define ZM_FRONTIER_H

#include "lib/pairingheap.h"

#include "condition/order.h"
#include "tree/cursor.h"

/* A queued entry, and the places at which its rows can start. */
typedef struct ZmPending
{
	pairingheap_node node;
	ZmHit hit;
	bool is_part; /* of a zone, and not to be split again */
	ZmPlace places[FLEXIBLE_ARRAY_MEMBER]; /* one for each sort key */
} ZmPending;

typedef struct ZmFrontier
{
	ZmIndex *index;
	const ZmCond *cond;
	int nkeys;
	const ZmSortKey *keys;
	MemoryContext context;
	ZmVisit *visit;
	pairingheap heap;
} ZmFrontier;

extern void zm_frontier_init(ZmFrontier *frontier, ZmIndex *index,
							 const ZmSortKey *keys, int nkeys,
							 MemoryContext context);
extern void zm_frontier_start(ZmFrontier *frontier, const ZmCond *cond);
extern const ZmPending *zm_frontier_first(ZmFrontier *frontier);
extern bool zm_frontier_take(ZmFrontier *frontier, ZmHit *hit, bool *is_whole);
extern bool zm_frontier_expand(ZmFrontier *frontier, const ZmHit *hit);

#endif /* ZM_FRONTIER_H */
