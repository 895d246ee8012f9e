/*
 * transitivity.h
 *	  A quick check that a comparator defines an order.
 */
#ifndef ZM_TRANSITIVITY_H
#define ZM_TRANSITIVITY_H

#include "utils/pg_locale.h"

/*
 * Does the comparator agree with its sort keys on all ASCII characters?  The
 * locale must be of libc or of our own ICU, and must not compare bytes.
 */
extern bool zm_locale_is_transitive(pg_locale_t locale);

#ifdef USE_ICU
/* Returns the classes in which an ICU locale is known not to be transitive. */
extern uint32 zm_icu_intransitive_classes(pg_locale_t locale);
#endif

#endif /* ZM_TRANSITIVITY_H */
