/*
 * icu_collator.c
 *	  Reads the settings and sort keys of an ICU collator.
 *
 * ICU reports failure through a status argument, and wants buffers sized by a
 * first call.  These wrappers raise PostgreSQL errors and return palloc'd memory
 * instead, so that the files that identify and digest a collator need not.
 */
#include "postgres.h"

#include "collation/icu_collator.h"

#ifdef USE_ICU

/* Enough for the key of nearly any character, which saves a second call. */
#define USUAL_KEY_BYTES 32

void
zm_icu_check(UErrorCode status, const char *function)
{
	if (U_FAILURE(status))
		ereport(ERROR, (errcode(status == U_MEMORY_ALLOCATION_ERROR
									? ERRCODE_OUT_OF_MEMORY
									: ERRCODE_SYSTEM_ERROR),
						errmsg("ICU function %s failed: %s", function,
							   u_errorName(status))));
}

/*
 * ICU's function names carry its major version, so two releases can be loaded at
 * once: the server's, and an older one that zonemap was linked with.  Nothing
 * that the server exports tells them apart, since ICU 72 and 73 report the same
 * collator and Unicode versions.  The collator itself does.  Since ICU 53 it is
 * a C++ object, whose first word points to a table of methods in the library
 * that made it, so we make one of our own and compare that word.  Were ICU to
 * change this layout, the words would differ, which only costs pruning.
 */
bool
zm_icu_owns(const UCollator *collator)
{
	UErrorCode status = U_ZERO_ERROR;
	UCollator *ours = ucol_open("", &status);
	bool same;

	zm_icu_check(status, "ucol_open");
	same = memcmp(ours, collator, sizeof(void *)) == 0;
	ucol_close(ours);
	return same;
}

UColAttributeValue
zm_icu_attribute(const UCollator *collator, UColAttribute attribute)
{
	UErrorCode status = U_ZERO_ERROR;
	UColAttributeValue value = ucol_getAttribute(collator, attribute, &status);

	zm_icu_check(status, "ucol_getAttribute");
	return value;
}

static int
count_reorder_codes(const UCollator *collator)
{
	UErrorCode status = U_ZERO_ERROR;
	int count = ucol_getReorderCodes(collator, NULL, 0, &status);

	if (status != U_BUFFER_OVERFLOW_ERROR)
		zm_icu_check(status, "ucol_getReorderCodes");
	return count;
}

bool
zm_icu_reorders_scripts(const UCollator *collator)
{
	return count_reorder_codes(collator) > 0;
}

uint32
zm_icu_variable_top(const UCollator *collator)
{
	UErrorCode status = U_ZERO_ERROR;
	uint32 top = ucol_getVariableTop(collator, &status);

	zm_icu_check(status, "ucol_getVariableTop");
	return top;
}

char *
zm_icu_sort_key(const UCollator *collator, const UChar *text, int length)
{
	uint8 *key = palloc(USUAL_KEY_BYTES);
	int size = ucol_getSortKey(collator, text, length, key, USUAL_KEY_BYTES);

	if (size > USUAL_KEY_BYTES)
	{
		key = repalloc(key, size);
		size = ucol_getSortKey(collator, text, length, key, size);
	}
	zm_icu_check(size > 0 ? U_ZERO_ERROR : U_INTERNAL_PROGRAM_ERROR,
				 "ucol_getSortKey");
	return (char *) key;
}

void
zm_icu_fingerprint_settings(ZmFingerprint *fp, const UCollator *collator)
{
	static const UColAttribute attributes[] = {
		UCOL_FRENCH_COLLATION,	UCOL_ALTERNATE_HANDLING, UCOL_CASE_FIRST,
		UCOL_CASE_LEVEL,		UCOL_NORMALIZATION_MODE, UCOL_STRENGTH,
		UCOL_NUMERIC_COLLATION,
	};
	UErrorCode status = U_ZERO_ERROR;
	int count = count_reorder_codes(collator);
	int32_t *codes = palloc(count * sizeof(int32_t));

	for (size_t i = 0; i < lengthof(attributes); i++)
		zm_fingerprint_int(fp, zm_icu_attribute(collator, attributes[i]));

	ucol_getReorderCodes(collator, codes, count, &status);
	zm_icu_check(status, "ucol_getReorderCodes");
	zm_fingerprint_int(fp, count);
	for (int i = 0; i < count; i++)
		zm_fingerprint_int(fp, codes[i]);
	pfree(codes);
}

void
zm_icu_fingerprint_text(ZmFingerprint *fp, const UChar *text, int length)
{
	zm_fingerprint_int(fp, length);
	for (int i = 0; i < length; i++)
		zm_fingerprint_int(fp, text[i]);
}

#endif /* USE_ICU */
