/*
 * digest_sets.h
 *	  The character sets that have digests, and the stored form of the digests.
 *
 * A digest is a hash of how one collation version orders one set of characters.
 * Where two versions' digests of a set agree, varstr_cmp() gives the same answer
 * under both for any two strings made of that set's characters.
 */
#ifndef ZM_DIGEST_SETS_H
#define ZM_DIGEST_SETS_H

#include "collation/fingerprint.h"

/* Changes whenever the sets do, or anything that goes into a digest. */
#define ZM_DIGEST_FORMAT 1

#define ZM_DIGEST_SETS 20
#define ZM_DIGEST_BYTES ZM_FINGERPRINT_BYTES

/* On-disk format.  A set without a digest has zeros. */
typedef struct ZmDigests
{
	uint32 format;
	uint32 sets; /* bit n: set n has a digest */
	uint8 digest[ZM_DIGEST_SETS][ZM_DIGEST_BYTES];
} ZmDigests;

typedef struct ZmDigestSet
{
	const char *name;
	uint32 classes; /* the ZM_CLASS_ bits of the characters that it holds */
} ZmDigestSet;

extern const ZmDigestSet zm_digest_sets[ZM_DIGEST_SETS];

/* Returns the mask of the sets for which a and b have the same digest. */
extern uint32 zm_digests_agree(const ZmDigests *a, const ZmDigests *b);

/*
 * Does a single set of the mask contain all these classes?  It is not enough for
 * several sets to contain them together.
 */
extern bool zm_sets_cover(uint32 sets, uint32 classes);

#endif /* ZM_DIGEST_SETS_H */
