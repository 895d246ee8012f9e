/*
 * icu_digest.h
 *	  Digests of how an ICU collator orders character sets.
 */
#ifndef ZM_ICU_DIGEST_H
#define ZM_ICU_DIGEST_H

#ifdef USE_ICU

#include <unicode/ucol.h>

#include "collation/digest_sets.h"

/*
 * Stores in *digests a digest for each set in the mask, and sets its bit there.
 * A set is left out if the collator's weights do not fully describe its order.
 */
extern void zm_icu_digest_sets(const UCollator *collator, bool deterministic,
							   uint32 sets, ZmDigests *digests);

#endif /* USE_ICU */
#endif /* ZM_ICU_DIGEST_H */
