/*
 * identity.c
 *	  Names the order that a collation has in this process.
 *
 * A collation keeps its name and OID when an upgrade of ICU or the C library
 * changes how it sorts, and bounds that were written before may then be wrong.
 * So bounds are stored with an identity: a hash of the library's version, the
 * locale and its settings.  README.md lists what goes in for each provider.
 *
 * An identity describes the locale object that varstr_cmp() uses, and not the
 * catalog row.  The two can differ: collversion is whatever was last recorded,
 * and the server keeps a locale object for the backend's life, even once its
 * collation is dropped and another takes the OID.
 */
#include "postgres.h"

#ifdef __GLIBC__
#include <gnu/libc-version.h>
#include <langinfo.h>
#endif

#include "access/htup_details.h"
#include "access/parallel.h"
#include "catalog/pg_database.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "nodes/pg_list.h"
#include "utils/builtins.h"
#include "utils/memutils.h"
#include "utils/syscache.h"

#include "collation/digest_sets.h"
#include "collation/icu_collator.h"
#include "collation/identity.h"
#include "collation/locale_compat.h"
#include "collation/transitivity.h"

#ifdef USE_ICU
#define BUILT_WITH "with ICU " U_ICU_VERSION
#else
#define BUILT_WITH "without ICU"
#endif

/* Every ZmCollation made so far.  A backend meets only a few. */
static List *known_collations = NIL;

static void
require_collation(Oid collid)
{
	if (!OidIsValid(collid))
		ereport(
			ERROR,
			(errcode(ERRCODE_INDETERMINATE_COLLATION),
			 errmsg(
				 "could not determine which collation to use for string comparison"),
			 errhint(
				 "Use the COLLATE clause to set the collation explicitly.")));
}

static HeapTuple
catalog_row(int cache, Oid oid)
{
	HeapTuple tuple = SearchSysCache1(cache, ObjectIdGetDatum(oid));

	if (!HeapTupleIsValid(tuple))
		ereport(ERROR,
				(errcode(ERRCODE_UNDEFINED_OBJECT),
				 cache == COLLOID
					 ? errmsg("collation with OID %u does not exist", oid)
					 : errmsg("database with OID %u does not exist", oid)));
	return tuple;
}

/*
 * The provider that the catalog records for a collation.  *libc_name is set to
 * its LC_COLLATE, or to an empty string if it has none.
 */
static char
catalog_provider(Oid collid, char **libc_name)
{
	HeapTuple tuple;
	Datum name;
	bool isnull;
	char provider;

	if (collid == DEFAULT_COLLATION_OID)
	{
		tuple = catalog_row(DATABASEOID, MyDatabaseId);
		provider = ((Form_pg_database) GETSTRUCT(tuple))->datlocprovider;
		name = SysCacheGetAttr(DATABASEOID, tuple, Anum_pg_database_datcollate,
							   &isnull);
	}
	else
	{
		tuple = catalog_row(COLLOID, collid);
		provider = ((Form_pg_collation) GETSTRUCT(tuple))->collprovider;
		name = SysCacheGetAttr(COLLOID, tuple, Anum_pg_collation_collcollate,
							   &isnull);
	}
	*libc_name = isnull ? pstrdup("") : TextDatumGetCString(name);
	ReleaseSysCache(tuple);
	return provider;
}

/*
 * What is decided from this answer outlives the backend, so the catalog has to
 * confirm it: the locale object might be that of a dropped collation.
 */
bool
zm_collation_is_memcmp(Oid collid)
{
	char *name;
	char provider;
	bool result;

	require_collation(collid);
	if (!zm_locale_compares_bytes(collid))
		return false;

	provider = catalog_provider(collid, &name);
	if (provider == COLLPROVIDER_LIBC)
		result = strcmp(name, "C") == 0 || strcmp(name, "POSIX") == 0;
	else
		result = provider != COLLPROVIDER_ICU;
	pfree(name);
	return result;
}

bool
zm_collation_is_deterministic(Oid collid)
{
	require_collation(collid);
	return zm_locale_deterministic(pg_newlocale_from_collation(collid));
}

/* Add a libc locale's name and version, and name the library. */
static void
describe_libc_version(ZmCollation *collation, ZmFingerprint *fp)
{
#ifdef __GLIBC__
	/* The server reports no version for C.UTF-8, whose order changed in 2.35. */
	const char *version = gnu_get_libc_version();
	const char *name = collation->locale
						   ? nl_langinfo_l(_NL_LOCALE_NAME(LC_COLLATE),
										   collation->locale->info.lt)
						   : nl_langinfo(_NL_LOCALE_NAME(LC_COLLATE));

	snprintf(collation->library, ZM_LIBRARY_BYTES, "glibc %s", version);
#else
	const char *version;
	char *name;

	catalog_provider(collation->collid, &name);
	version = get_collation_actual_version(COLLPROVIDER_LIBC, name);
	if (version == NULL)
		version = "of unknown version";
	snprintf(collation->library, ZM_LIBRARY_BYTES, "libc %s", version);
#endif

	zm_fingerprint_string(fp, name);
	zm_fingerprint_string(fp, version);
}

/*
 * Add the weights of a sample of characters.  Locale files are replaced apart
 * from the library, and some libraries have no version, so this notices many
 * changes that the version hides.
 */
static void
describe_libc_weights(const ZmCollation *collation, ZmFingerprint *fp)
{
	int encoding = GetDatabaseEncoding();
	pg_wchar last = 0x7F;
	StringInfoData sample;
	size_t size;
	char *key;

	if (encoding == PG_UTF8)
		last = 0x4FF; /* Latin, Greek and Cyrillic */
	else if (pg_encoding_max_length(encoding) == 1)
		last = 0xFF;

	initStringInfo(&sample);
	for (pg_wchar c = 1; c <= last; c++)
	{
		unsigned char bytes[MAX_MULTIBYTE_CHAR_LEN + 1] = {(unsigned char) c};

		if (encoding == PG_UTF8)
			unicode_to_utf8(c, bytes);
		appendStringInfoString(&sample, (char *) bytes);
	}

	size = zm_locale_strxfrm(collation->locale, NULL, sample.data, 0);
	if (AllocSizeIsValid(size))
	{
		key = palloc0(size + 1);
		zm_locale_strxfrm(collation->locale, key, sample.data, size + 1);
		zm_fingerprint_bytes(fp, key, size);
		pfree(key);
	}
	pfree(sample.data);
}

#ifdef USE_ICU
/* Add an ICU collator's locale, versions and settings, and name the library. */
static void
describe_icu(ZmCollation *collation, ZmFingerprint *fp)
{
	const UCollator *collator = zm_locale_collator(collation->locale);
	UVersionInfo version;
	char library_version[U_MAX_VERSION_STRING_LENGTH];
	char collator_version[U_MAX_VERSION_STRING_LENGTH];
	const UChar *rules;
	int32_t rules_length;

	/* ICU 72 and 73 give one collator version to different orders. */
	u_getVersion(version);
	u_versionToString(version, library_version);
	ucol_getVersion(collator, version);
	u_versionToString(version, collator_version);
	snprintf(collation->library, ZM_LIBRARY_BYTES, "ICU %s (collator %s)",
			 library_version, collator_version);
	collation->numeric =
		zm_icu_attribute(collator, UCOL_NUMERIC_COLLATION) == UCOL_ON;

	zm_fingerprint_string(fp, zm_locale_icu_name(collation->locale));
	zm_fingerprint_string(fp, library_version);
	zm_fingerprint_string(fp, collator_version);
	zm_icu_fingerprint_settings(fp, collator);
	zm_fingerprint_int(fp, zm_icu_variable_top(collator));
	rules = ucol_getRules(collator, &rules_length);
	zm_icu_fingerprint_text(fp, rules, rules_length);

	/* A new digest format registers a new version, with digests of its own. */
	zm_fingerprint_int(fp, ZM_DIGEST_FORMAT);
}
#endif

/*
 * Describe a collation of an ICU that we are not linked with.  Our ICU would
 * answer for itself, or misread the server's collator, so it is asked nothing.
 */
static void
describe_foreign_icu(ZmCollation *collation, ZmFingerprint *fp)
{
	static bool warned = false;

	collation->identified = false;
	collation->transitive = false;
	strlcpy(collation->library, "ICU of unknown version", ZM_LIBRARY_BYTES);
	zm_fingerprint_int(fp, COLLPROVIDER_ICU);

	/* A parallel worker's leader has opened the same index, and has warned. */
	if (warned || IsParallelWorker())
		return;
	warned = true;
	ereport(
		WARNING,
		(errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
		 errmsg("zonemap was not built with the server's ICU library"),
		 errdetail(
			 "It was built %s. Answers stay correct, but no bounds are used or written for text under ICU collations.",
			 BUILT_WITH),
		 errhint(
			 "Rebuild zonemap for this server and install it, then reconnect and run VACUUM.")));
}

/* Fill in a ZmCollation that has only its collid and locale. */
static void
describe(ZmCollation *collation)
{
	ZmFingerprint fp;

	collation->provider = zm_locale_provider(collation->locale);
	collation->deterministic = zm_locale_deterministic(collation->locale);
	collation->identified = true;

	zm_fingerprint_start(&fp);
	zm_fingerprint_string(&fp, GetDatabaseEncodingName());
	zm_fingerprint_int(&fp, collation->deterministic);

	if (zm_locale_compares_bytes(collation->collid))
	{
		strlcpy(collation->library, "byte order", ZM_LIBRARY_BYTES);
		collation->transitive = true;
	}
	else if (collation->provider == COLLPROVIDER_LIBC)
	{
		zm_fingerprint_int(&fp, COLLPROVIDER_LIBC);
		describe_libc_version(collation, &fp);
		describe_libc_weights(collation, &fp);
		collation->transitive = zm_locale_is_transitive(collation->locale);
	}
#ifdef USE_ICU
	else if (collation->provider == COLLPROVIDER_ICU &&
			 zm_icu_owns(zm_locale_collator(collation->locale)))
	{
		zm_fingerprint_int(&fp, COLLPROVIDER_ICU);
		describe_icu(collation, &fp);
		collation->intransitive_classes =
			zm_icu_intransitive_classes(collation->locale);
		collation->transitive = zm_locale_is_transitive(collation->locale);
	}
#endif
	else if (collation->provider == COLLPROVIDER_ICU)
		describe_foreign_icu(collation, &fp);
	else
		ereport(ERROR,
				(errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				 errmsg("collation provider \"%c\" is not supported by zonemap",
						collation->provider)));

	Assert(collation->identified || !collation->transitive);
	zm_fingerprint_finish(&fp, collation->identity);
}

const ZmCollation *
zm_collation_lookup(Oid collid)
{
	ZmCollation fresh;
	ZmCollation *kept;
	pg_locale_t locale;
	MemoryContext caller;
	ListCell *cell;

	require_collation(collid);

	/* An entry holds for as long as the server answers with the same object. */
	locale = pg_newlocale_from_collation(collid);
	foreach(cell, known_collations)
	{
		kept = lfirst(cell);
		if (kept->collid == collid && kept->locale == locale)
			return kept;
	}

	memset(&fresh, 0, sizeof(fresh));
	fresh.collid = collid;
	fresh.locale = locale;
	describe(&fresh);

	caller = MemoryContextSwitchTo(TopMemoryContext);
	kept = palloc(sizeof(ZmCollation));
	*kept = fresh;
	known_collations = lappend(known_collations, kept);
	MemoryContextSwitchTo(caller);
	return kept;
}
