/*
 * earlier_keys.h
 *	  Tells when a rival's row is held up behind ours, by another of the table's keys.
 */
#ifndef ZM_EARLIER_KEYS_H
#define ZM_EARLIER_KEYS_H

#include "unique/claims.h"

extern bool zm_is_held_up(const ZmProbe *probe, const ZmClaim *claim);

#endif /* ZM_EARLIER_KEYS_H */
