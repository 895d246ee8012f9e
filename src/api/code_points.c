/*
 * code_points.c
 *	  SQL functions for the least and greatest Unicode code point of a string.
 *
 * The results are Unicode code points whatever the database's encoding is, so a
 * string that is neither ASCII nor UTF8 is converted first.
 */
#include "postgres.h"

#include "catalog/pg_conversion.h"
#include "catalog/pg_namespace.h"
#include "fmgr.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"

#include "collation/characters.h"
#include "compat.h"

#define CHUNK_BYTES 1024

PG_FUNCTION_INFO_V1(zonemap_min_code_point);
PG_FUNCTION_INFO_V1(zonemap_max_code_point);

/*
 * Describes a string as it would be in UTF8, a chunk at a time so that no length
 * is too great.  Only pg_catalog's conversion is used: one found through
 * search_path would make the functions mutable.
 */
static ZmCharacters
convert_and_describe(int encoding, const char *s, int len)
{
	Oid conversion =
		FindDefaultConversion(PG_CATALOG_NAMESPACE, encoding, PG_UTF8);
	ZmCharacters all = {.min = PG_UINT32_MAX};

	if (!OidIsValid(conversion))
		ereport(
			ERROR,
			(errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			 errmsg(
				 "cannot find code points of non-ASCII characters in encoding \"%s\"",
				 GetDatabaseEncodingName()),
			 errdetail("The encoding has no conversion to UTF8.")));

	while (len > 0)
	{
		char utf8[CHUNK_BYTES * MAX_CONVERSION_GROWTH + 1];
		int taken = len > CHUNK_BYTES ? pg_mbcliplen(s, len, CHUNK_BYTES) : len;
		ZmCharacters chunk;

		CHECK_FOR_INTERRUPTS();

		/* Only a zero byte stops the clip so early, and conversion rejects it. */
		taken = Max(taken, 1);
		pg_do_encoding_conversion_buf(
			conversion, encoding, PG_UTF8, (unsigned char *) s, taken,
			(unsigned char *) utf8, sizeof(utf8), false);
		zm_characters_in(PG_UTF8, utf8, (int) strlen(utf8), &chunk);
		all.min = Min(all.min, chunk.min);
		all.max = Max(all.max, chunk.max);
		s += taken;
		len -= taken;
	}
	return all;
}

/* SQL_ASCII gives its bytes no meaning, so each stands for itself, as in ascii(). */
static bool
code_points_of(const text *value, ZmCharacters *out)
{
	int encoding = GetDatabaseEncoding();
	const char *s = VARDATA_ANY(value);
	int len = VARSIZE_ANY_EXHDR(value);

	if (!zm_characters_of(s, len, out))
		return false;
	if (encoding != PG_UTF8 && encoding != PG_SQL_ASCII &&
		out->classes != ZM_CLASS_ASCII)
		*out = convert_and_describe(encoding, s, len);
	return true;
}

/* Returns the least code point, or NULL for an empty string. */
Datum
zonemap_min_code_point(PG_FUNCTION_ARGS)
{
	ZmCharacters characters;

	if (!code_points_of(PG_GETARG_TEXT_PP(0), &characters))
		PG_RETURN_NULL();
	PG_RETURN_INT32((int32) characters.min);
}

/* Returns the greatest code point, or NULL for an empty string. */
Datum
zonemap_max_code_point(PG_FUNCTION_ARGS)
{
	ZmCharacters characters;

	if (!code_points_of(PG_GETARG_TEXT_PP(0), &characters))
		PG_RETURN_NULL();
	PG_RETURN_INT32((int32) characters.max);
}
