/*
 * locale_compat.h
 *	  Access to the server's locale objects, whose API differs between majors.
 *
 * Before 18, a database's libc default has no locale object: it is NULL, and
 * stands for the process's own LC_COLLATE.  These functions accept that NULL, so
 * that the rest of the directory need not test the server's version.
 */
#ifndef ZM_LOCALE_COMPAT_H
#define ZM_LOCALE_COMPAT_H

#include "catalog/pg_collation.h"
#include "utils/pg_locale.h"

/* Does varstr_cmp() compare bytes under this collation? */
static inline bool
zm_locale_compares_bytes(Oid collid)
{
#if PG_VERSION_NUM >= 180000
	return pg_newlocale_from_collation(collid)->collate_is_c;
#else
	return lc_collate_is_c(collid);
#endif
}

/* Does lower() change only ASCII letters under this collation? */
static inline bool
zm_locale_has_ascii_case(Oid collid)
{
#if PG_VERSION_NUM >= 180000
	return pg_newlocale_from_collation(collid)->ctype_is_c;
#else
	return lc_ctype_is_c(collid);
#endif
}

/* Returns the locale's COLLPROVIDER_ value, which is never "default". */
static inline char
zm_locale_provider(pg_locale_t locale)
{
	if (locale == NULL)
		return COLLPROVIDER_LIBC;
	return locale->provider;
}

/* Are strings equal under the locale only if their bytes are? */
static inline bool
zm_locale_deterministic(pg_locale_t locale)
{
	return locale == NULL || locale->deterministic;
}

/* Calls strcoll() under a libc locale. */
static inline int
zm_locale_strcoll(pg_locale_t locale, const char *a, const char *b)
{
	Assert(zm_locale_provider(locale) == COLLPROVIDER_LIBC);
	return locale ? strcoll_l(a, b, locale->info.lt) : strcoll(a, b);
}

/* Calls strxfrm() under a libc locale. */
static inline size_t
zm_locale_strxfrm(pg_locale_t locale, char *dest, const char *src, size_t size)
{
	Assert(zm_locale_provider(locale) == COLLPROVIDER_LIBC);
	return locale ? strxfrm_l(dest, src, size, locale->info.lt)
				  : strxfrm(dest, src, size);
}

#ifdef USE_ICU
/* Returns an ICU locale's collator.  Check zm_icu_owns() before using it. */
static inline const UCollator *
zm_locale_collator(pg_locale_t locale)
{
	Assert(zm_locale_provider(locale) == COLLPROVIDER_ICU);
	return locale->info.icu.ucol;
}

/* Returns the name that an ICU locale was opened by, such as "en-US". */
static inline const char *
zm_locale_icu_name(pg_locale_t locale)
{
	Assert(zm_locale_provider(locale) == COLLPROVIDER_ICU);
	return locale->info.icu.locale;
}
#endif

#endif /* ZM_LOCALE_COMPAT_H */
