/*
 * identity.h
 *	  Which order a collation stands for in this process.
 *
 * These functions may read the catalogs, so they must not be called under a
 * buffer lock.  All of them refuse InvalidOid.
 */
#ifndef ZM_IDENTITY_H
#define ZM_IDENTITY_H

#include "collation/fingerprint.h"

#define ZM_IDENTITY_BYTES ZM_FINGERPRINT_BYTES
#define ZM_LIBRARY_BYTES 64

typedef struct ZmCollation
{
	Oid collid;
	char provider; /* a COLLPROVIDER_ value, never "default" */
	bool deterministic;

	/*
	 * False if the server sorts with an ICU that zonemap is not linked with.  The
	 * identity then stands for no particular order, and must never be stored.
	 * Such a collation has no digests, and is not counted as transitive.
	 */
	bool identified;

	/*
	 * False if the comparator was seen to contradict itself, or could not be
	 * examined.  Bounds then say nothing about the values between them.
	 */
	bool transitive;

	/*
	 * Character classes in which an otherwise transitive comparator contradicts
	 * itself.  Bounds say nothing if they, the values or the string compared
	 * with them have one of these.  Nearly always zero.
	 */
	uint32 intransitive_classes;

	/* Equal identities mean one order, whatever the OID or the server. */
	uint8 identity[ZM_IDENTITY_BYTES];

	/* For people to read, such as "glibc 2.36".  Padded with zeros. */
	char library[ZM_LIBRARY_BYTES];

	/* The rest is private to this directory. */
	bool numeric; /* runs of digits compare as numbers */
	struct pg_locale_struct *locale;
} ZmCollation;

/* Is the order memcmp's, under every library version? */
extern bool zm_collation_is_memcmp(Oid collid);

/* Are strings equal under the collation only if their bytes are? */
extern bool zm_collation_is_deterministic(Oid collid);

/*
 * Describes a collation as it runs here.  The result stays valid until the
 * backend exits.  The first that cannot be identified raises a warning.
 */
extern const ZmCollation *zm_collation_lookup(Oid collid);

#endif /* ZM_IDENTITY_H */
