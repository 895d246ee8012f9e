/*
 * digest.h
 *	  A running collation's digests, to compare with those of other versions.
 */
#ifndef ZM_DIGEST_H
#define ZM_DIGEST_H

#include "collation/digest_sets.h"
#include "collation/identity.h"

/*
 * Returns the collation's digests, which stay valid until the backend exits.  If
 * it has none, the result has no bit in "sets".  The first call for an ICU
 * collation takes tens of milliseconds, so hold no buffer lock.
 */
extern const ZmDigests *zm_collation_digests(const ZmCollation *collation);

#endif /* ZM_DIGEST_H */
