/*
 * transitivity.h
 *	  A quick check that a comparator defines an order.
 */
#ifndef ZM_TRANSITIVITY_H
#define ZM_TRANSITIVITY_H

#include "utils/pg_locale.h"

/* For an ICU or libc locale that does not compare bytes. */
extern bool zm_locale_is_transitive(pg_locale_t locale);

#ifdef USE_ICU
/* The character classes in which an ICU locale is known not to be transitive. */
extern uint32 zm_icu_intransitive_classes(pg_locale_t locale);
#endif

#endif /* ZM_TRANSITIVITY_H */
