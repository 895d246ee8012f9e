/*
 * icu_collator.h
 *	  Questions put to an ICU collator, with failures reported as errors.
 */
#ifndef ZM_ICU_COLLATOR_H
#define ZM_ICU_COLLATOR_H

#ifdef USE_ICU

#include <unicode/ucol.h>

#include "collation/fingerprint.h"

extern void zm_icu_check(UErrorCode status, const char *function);
extern UColAttributeValue zm_icu_attribute(const UCollator *collator,
										   UColAttribute attribute);
extern bool zm_icu_reorders_scripts(const UCollator *collator);

/* The greatest primary weight that "alternate=shifted" ignores. */
extern uint32 zm_icu_variable_top(const UCollator *collator);

/* A palloc'd key, to be compared with strcmp(). */
extern char *zm_icu_sort_key(const UCollator *collator, const UChar *text,
							 int length);

/* Add the attributes and reorder codes, whose meaning no version changes. */
extern void zm_icu_fingerprint_settings(ZmFingerprint *fp,
										const UCollator *collator);
extern void zm_icu_fingerprint_text(ZmFingerprint *fp, const UChar *text,
									int length);

#endif /* USE_ICU */
#endif /* ZM_ICU_COLLATOR_H */
