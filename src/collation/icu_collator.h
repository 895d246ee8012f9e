/*
 * icu_collator.h
 *	  Questions put to an ICU collator, with failures reported as errors.
 */
#ifndef ZM_ICU_COLLATOR_H
#define ZM_ICU_COLLATOR_H

#ifdef USE_ICU

#include <unicode/ucol.h>

#include "collation/fingerprint.h"

/*
 * Was the collator made by the ICU library that zonemap is linked with?  If not,
 * it must not be passed to any ICU function, nor to the others in this file.
 */
extern bool zm_icu_owns(const UCollator *collator);

/* Raises an error that names the ICU function, if the status is a failure. */
extern void zm_icu_check(UErrorCode status, const char *function);

/* Returns one of the collator's settings, such as UCOL_STRENGTH. */
extern UColAttributeValue zm_icu_attribute(const UCollator *collator,
										   UColAttribute attribute);

/* Does the collator move whole scripts, as Russian puts Cyrillic before Latin? */
extern bool zm_icu_reorders_scripts(const UCollator *collator);

/* Returns the greatest primary weight that "alternate=shifted" ignores. */
extern uint32 zm_icu_variable_top(const UCollator *collator);

/* Returns a palloc'd sort key.  strcmp() orders keys as their texts sort. */
extern char *zm_icu_sort_key(const UCollator *collator, const UChar *text,
							 int length);

/* Appends the attributes and reorder codes, whose meaning no version changes. */
extern void zm_icu_fingerprint_settings(ZmFingerprint *fp,
										const UCollator *collator);

/* Appends a UTF-16 string and its length. */
extern void zm_icu_fingerprint_text(ZmFingerprint *fp, const UChar *text,
									int length);

#endif /* USE_ICU */
#endif /* ZM_ICU_COLLATOR_H */
