/*
 * icu_digest.h
 *	  Digests of how an ICU collator orders character sets.
 */
#ifndef ZM_ICU_DIGEST_H
#define ZM_ICU_DIGEST_H

#ifdef USE_ICU

#include <unicode/ucol.h>

#include "collation/digest.h"

/* Add to *digests those of the sets in the mask that can be digested. */
extern void zm_icu_digest_sets(const UCollator *collator, bool deterministic,
							   uint32 sets, ZmDigests *digests);

#endif /* USE_ICU */
#endif /* ZM_ICU_DIGEST_H */
