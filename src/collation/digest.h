/*
 * digest.h
 *	  Evidence that two collation versions sort some strings alike.
 *
 * Where two versions' digests of a character set agree, varstr_cmp() gives the
 * same answer under both for any two strings made of that set's characters.
 */
#ifndef ZM_DIGEST_H
#define ZM_DIGEST_H

#include "collation/identity.h"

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
	uint32 classes;
} ZmDigestSet;

extern const ZmDigestSet zm_digest_sets[ZM_DIGEST_SETS];

/*
 * Never NULL: a collation without digests has no bit in "sets".  The first call
 * for an ICU collation takes tens of milliseconds, so hold no buffer lock.  The
 * result stays valid until the backend exits.
 */
extern const ZmDigests *zm_collation_digests(const ZmCollation *collation);

/* The mask of sets that both have a digest for, and the same one. */
extern uint32 zm_digests_agree(const ZmDigests *a, const ZmDigests *b);

/* Does some one set of the mask contain all these classes? */
extern bool zm_sets_cover(uint32 sets, uint32 classes);

#endif /* ZM_DIGEST_H */
