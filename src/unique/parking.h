/*
 * parking.h
 *	  How two inserters of one key settle which of them waits.
 */
#ifndef ZM_PARKING_H
#define ZM_PARKING_H

#include "datatype/timestamp.h"

#include "unique/claims.h"

/* How long a backend has been looking again and again for a rival to move. */
typedef struct ZmPatience
{
	TimestampTz since; /* 0 before the first pause */
	long pause;		   /* in microseconds */
} ZmPatience;

extern bool zm_is_parked(Relation rel, const ZmClaim *claim);
extern void zm_wait_for_claim(const ZmClaim *claim, Relation rel,
							  ItemPointerData row);
extern bool zm_park_behind(const ZmProbe *probe, const ZmNormKey *key,
						   const List *claims);
extern bool zm_pause(ZmPatience *patience);

#endif /* ZM_PARKING_H */
