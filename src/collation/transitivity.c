/*
 * transitivity.c
 *	  Notices comparators that contradict themselves, whose bounds mean nothing.
 *
 * Skipping a zone relies on transitivity: if the sought value is below the lower
 * bound, it is below every value in the zone.  Not every collator provides that.
 *
 * ICU compares Latin text by a shortcut and other text by its full algorithm,
 * which is also the source of sort keys.  Under some settings, such as
 * en-u-kr-latn-digit, the two disagree, and a < b < c < a can be made by mixing
 * them.  Sort keys are always a true order, so the comparator is checked against
 * them on every pair of ASCII characters.  Passing is evidence, not proof.
 */
#include "postgres.h"

#include "collation/characters.h"
#include "collation/icu_collator.h"
#include "collation/locale_compat.h"
#include "collation/transitivity.h"

#define ASCII_END 128

/* The palloc'd sort key of one ASCII character. */
static char *
sort_key(pg_locale_t locale, char c)
{
	char string[2] = {c, '\0'};
	size_t size;
	char *key;

#ifdef USE_ICU
	if (zm_locale_provider(locale) == COLLPROVIDER_ICU)
	{
		UChar wide = (UChar) c;

		return zm_icu_sort_key(zm_locale_collator(locale), &wide, 1);
	}
#endif

	size = zm_locale_strxfrm(locale, NULL, string, 0) + 1;
	key = palloc0(size);
	zm_locale_strxfrm(locale, key, string, size);
	return key;
}

/* Compare two ASCII characters as the library does, with no tie-break. */
static int
collate(pg_locale_t locale, char a, char b)
{
	char left[2] = {a, '\0'};
	char right[2] = {b, '\0'};

#ifdef USE_ICU
	if (zm_locale_provider(locale) == COLLPROVIDER_ICU)
	{
		UChar wide[2] = {(UChar) a, (UChar) b};

		return ucol_strcoll(zm_locale_collator(locale), &wide[0], 1, &wide[1],
							1);
	}
#endif

	return zm_locale_strcoll(locale, left, right);
}

bool
zm_locale_is_transitive(pg_locale_t locale)
{
	char *keys[ASCII_END];
	bool agree = true;

	for (int c = 1; c < ASCII_END; c++)
		keys[c] = sort_key(locale, (char) c);

	for (int a = 1; a < ASCII_END && agree; a++)
	{
		for (int b = a + 1; b < ASCII_END && agree; b++)
		{
			int by_keys = strcmp(keys[a], keys[b]);
			int direct = collate(locale, (char) a, (char) b);

			agree =
				(by_keys < 0) == (direct < 0) && (by_keys > 0) == (direct > 0);
		}
	}

	for (int c = 1; c < ASCII_END; c++)
		pfree(keys[c]);
	return agree;
}

#ifdef USE_ICU
/*
 * ICU skips the prefix that two strings share, and backs up if that would split
 * a number.  A tailored collator recognizes only ASCII digits at that point, so
 * it puts 100 before 12 if their last digits are, say, Thai.
 */
uint32
zm_icu_intransitive_classes(pg_locale_t locale)
{
	/* Arabic, Persian, Devanagari, Thai and full-width */
	static const UChar zeros[] = {0x0660, 0x06F0, 0x0966, 0x0E50, 0xFF10};
	const UCollator *collator = zm_locale_collator(locale);

	if (zm_icu_attribute(collator, UCOL_NUMERIC_COLLATION) != UCOL_ON)
		return 0;

	for (size_t i = 0; i < lengthof(zeros); i++)
	{
		UChar twelve[] = {'1', (UChar) (zeros[i] + 2)};
		UChar hundred[] = {'1', zeros[i], zeros[i]};

		if (ucol_strcoll(collator, twelve, lengthof(twelve), hundred,
						 lengthof(hundred)) != UCOL_LESS)
			return ZM_CLASS_ARABIC | ZM_CLASS_DEVANAGARI | ZM_CLASS_THAI |
				   ZM_CLASS_OTHER;
	}
	return 0;
}
#endif
