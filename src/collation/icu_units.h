/*
 * icu_units.h
 *	  The pieces into which an ICU collator can split a set's strings.
 */
#ifndef ZM_ICU_UNITS_H
#define ZM_ICU_UNITS_H

#ifdef USE_ICU

#include <unicode/ucol.h>

#include "collation/fingerprint.h"
#include "nodes/pg_list.h"

/* Why a string is a unit.  Several can hold at once.  Part of the digest. */
#define ZM_UNIT_CHARACTER 0x01
#define ZM_UNIT_CONTRACTION 0x02 /* weighed as a whole: Czech "ch" */
#define ZM_UNIT_CONTEXT 0x04	 /* its end is weighed by what precedes it */
#define ZM_UNIT_PARTIAL 0x08	 /* the start of one of the last two */
#define ZM_UNIT_OVERLAP 0x10	 /* a contraction that runs into another unit */
#define ZM_UNIT_FOLLOWER 0x20 /* a character that continues any contraction */

typedef struct ZmUnit
{
	int flags;	/* ZM_UNIT_ bits */
	int length; /* in UChars; the text has no terminator */
	UChar text[FLEXIBLE_ARRAY_MEMBER];
} ZmUnit;

/* Returns all of a collator's contractions and contexts, as a list of ZmUnit. */
extern List *zm_icu_sequences(const UCollator *collator);

/*
 * Returns the units of the strings made of some classes, in code unit order and
 * each text once, or NIL if there are too many to digest.  "sequences" comes from
 * zm_icu_sequences().  ZM_UNIT_FOLLOWER is set only if "flag_followers" is.
 */
extern List *zm_icu_units(List *sequences, uint32 classes, bool flag_followers);

/* Appends a unit's text and flags, and a character's Unicode properties. */
extern void zm_icu_fingerprint_unit(ZmFingerprint *fp, const ZmUnit *unit);

#endif /* USE_ICU */
#endif /* ZM_ICU_UNITS_H */
