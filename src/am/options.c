/*
 * options.c
 *	  The options of an index and of its operator classes.
 *
 * They are read when the index is built, and what follows from them is kept in
 * its metapage.  So ALTER INDEX changes nothing until the next REINDEX.  The names of BRIN
 * and B-tree are accepted too, so that their definitions carry over.  A numeric option
 * that was not given is 0.
 */
#include "postgres.h"

#include "access/reloptions.h"
#include "miscadmin.h"

#include "am/am.h"
#include "storage/meta.h"
#include "types/normkey.h"

typedef enum Choice
{
	CHOICE_AUTO,
	CHOICE_ON,
	CHOICE_OFF,
} Choice;

static relopt_enum_elt_def choices[] = {
	{"auto", CHOICE_AUTO}, {"on", CHOICE_ON},
	{"off", CHOICE_OFF},   {"true", CHOICE_ON},
	{"false", CHOICE_OFF}, {"yes", CHOICE_ON},
	{"no", CHOICE_OFF},	   {"1", CHOICE_ON},
	{"0", CHOICE_OFF},	   {NULL}};

typedef struct ZmOptions
{
	int32 vl_len_;
	int pages_per_zone; /* 0 if not given */
	int pages_per_range;
	bool autosummarize;
	int locator; /* a Choice */
	int pages_per_lookup;
	int rollups; /* a Choice */
	int pages_per_rollup;
	int stripes; /* a Choice */

	/* B-tree's, which change nothing. */
	int fillfactor;
	bool deduplicate_items;
	double vacuum_cleanup_index_scale_factor;
} ZmOptions;

static relopt_kind option_kind;

PG_FUNCTION_INFO_V1(zonemap_key_options);
PG_FUNCTION_INFO_V1(zonemap_bounds_options);
PG_FUNCTION_INFO_V1(zonemap_text_options);
PG_FUNCTION_INFO_V1(zonemap_multi_options);
PG_FUNCTION_INFO_V1(zonemap_bloom_options);

/* Declares the index's options.  Call this once, when the library is loaded. */
void
zm_options_register(void)
{
	option_kind = add_reloption_kind();
	add_int_reloption(option_kind, "pages_per_zone",
					  "Number of heap pages that each zone covers", 0, 1,
					  ZM_MAX_PAGES_PER_ZONE, AccessExclusiveLock);
	add_int_reloption(option_kind, "pages_per_range",
					  "BRIN's name for pages_per_zone", 0, 1,
					  ZM_MAX_PAGES_PER_ZONE, AccessExclusiveLock);
	add_enum_reloption(
		option_kind, "locator", "Keeps a tree from keys to heap pages", choices,
		CHOICE_AUTO, "Valid values are \"on\", \"off\", and \"auto\".",
		AccessExclusiveLock);
	add_int_reloption(option_kind, "pages_per_lookup",
					  "Heap pages that the locator may name for one key",
					  ZM_DEFAULT_PAGES_PER_LOOKUP, 1, ZM_MAX_PAGES_PER_LOOKUP,
					  AccessExclusiveLock);
	add_enum_reloption(
		option_kind, "rollups", "Keeps totals by hour and by category", choices,
		CHOICE_AUTO, "Valid values are \"on\", \"off\", and \"auto\".",
		AccessExclusiveLock);
	add_enum_reloption(
		option_kind, "stripes", "Keeps the values of the indexed columns",
		choices, CHOICE_AUTO, "Valid values are \"on\", \"off\", and \"auto\".",
		AccessExclusiveLock);
	add_int_reloption(option_kind, "pages_per_rollup",
					  "Number of heap pages that each rollup and stripe covers",
					  0, 1, ZM_MAX_PAGES_PER_ROLLUP, AccessExclusiveLock);

	/* The same name must take the same lock in every access method. */
	add_bool_reloption(option_kind, "autosummarize",
					   "Accepted as for BRIN; every row is summarized at once",
					   false, AccessExclusiveLock);
	add_int_reloption(option_kind, "fillfactor", "Accepted as for a B-tree", 0,
					  10, 100, ShareUpdateExclusiveLock);
	add_bool_reloption(option_kind, "deduplicate_items",
					   "Accepted as for a B-tree", true,
					   ShareUpdateExclusiveLock);
	add_real_reloption(option_kind, "vacuum_cleanup_index_scale_factor",
					   "Accepted as for a B-tree", 0, 0, 1e10,
					   ShareUpdateExclusiveLock);
}

/* Parses the index's options, and checks them if "validate" (amoptions). */
bytea *
zm_options(Datum reloptions, bool validate)
{
	static const relopt_parse_elt table[] = {
		{"pages_per_zone", RELOPT_TYPE_INT,
		 offsetof(ZmOptions, pages_per_zone)},
		{"pages_per_range", RELOPT_TYPE_INT,
		 offsetof(ZmOptions, pages_per_range)},
		{"autosummarize", RELOPT_TYPE_BOOL, offsetof(ZmOptions, autosummarize)},
		{"locator", RELOPT_TYPE_ENUM, offsetof(ZmOptions, locator)},
		{"pages_per_lookup", RELOPT_TYPE_INT,
		 offsetof(ZmOptions, pages_per_lookup)},
		{"rollups", RELOPT_TYPE_ENUM, offsetof(ZmOptions, rollups)},
		{"pages_per_rollup", RELOPT_TYPE_INT,
		 offsetof(ZmOptions, pages_per_rollup)},
		{"stripes", RELOPT_TYPE_ENUM, offsetof(ZmOptions, stripes)},
		{"fillfactor", RELOPT_TYPE_INT, offsetof(ZmOptions, fillfactor)},
		{"deduplicate_items", RELOPT_TYPE_BOOL,
		 offsetof(ZmOptions, deduplicate_items)},
		{"vacuum_cleanup_index_scale_factor", RELOPT_TYPE_REAL,
		 offsetof(ZmOptions, vacuum_cleanup_index_scale_factor)},
	};
	ZmOptions *options =
		build_reloptions(reloptions, validate, option_kind, sizeof(ZmOptions),
						 table, lengthof(table));

	if (validate && options != NULL && options->pages_per_zone != 0 &&
		options->pages_per_range != 0 &&
		options->pages_per_zone != options->pages_per_range)
		ereport(ERROR,
				(errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				 errmsg("\"pages_per_zone\" and \"pages_per_range\" disagree"),
				 errdetail("They are two names for one option."),
				 errhint("Set only \"pages_per_zone\".")));
	return (bytea *) options;
}

/* The same for a zonemap_unique.  Release 2.0.0 let ALTER INDEX store what this refuses. */
bytea *
zm_unique_options(Datum reloptions, bool validate)
{
	bytea *options = zm_options(reloptions, validate);

	if (validate && !IsBinaryUpgrade && options != NULL &&
		((const ZmOptions *) options)->locator == CHOICE_OFF)
		ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE),
						errmsg("a zonemap_unique index must have a locator"),
						errhint("Leave out the option \"locator\".")));
	return options;
}

/* The index's options, with their defaults filled in. */
ZmBuildOptions
zm_build_options(Relation rel)
{
	static const ZmOptions defaults = {.pages_per_lookup =
										   ZM_DEFAULT_PAGES_PER_LOOKUP};
	const ZmOptions *options =
		rel->rd_options ? (const ZmOptions *) rel->rd_options : &defaults;
	int given = Max(options->pages_per_zone, options->pages_per_range);
	bool is_bloom = OidIsValid(index_getprocid(rel, 1, ZM_HASH_PROC));

	/* A statement that was written for BRIN asks for an index as small as BRIN's. */
	bool for_brin = !zm_is_for_constraints(rel) &&
					(options->pages_per_range != 0 || is_bloom);
	bool usually_locates =
		options->pages_per_range == 0 &&
		zm_usually_locates(IndexRelationGetNumberOfKeyAttributes(rel),
						   rel->rd_opcintype[0], is_bloom);

	return (ZmBuildOptions){
		.pages_per_zone = given > 0 ? given : ZM_DEFAULT_PAGES_PER_ZONE,
		.locator =
			zm_is_for_constraints(rel) ||
			(options->locator == CHOICE_AUTO ? usually_locates
											 : options->locator == CHOICE_ON),
		.pages_per_lookup = options->pages_per_lookup,
		.rollups = options->rollups == CHOICE_AUTO
					   ? !for_brin || options->pages_per_rollup != 0
					   : options->rollups == CHOICE_ON,
		.pages_per_rollup = options->pages_per_rollup,
		.stripes = options->stripes == CHOICE_AUTO
					   ? IndexRelationGetNumberOfAttributes(rel) >
							 IndexRelationGetNumberOfKeyAttributes(rel)
					   : options->stripes == CHOICE_ON,
		.asks_for_stripes = options->stripes == CHOICE_ON};
}

/* Declares the options of a class whose values have keys. */
Datum
zonemap_key_options(PG_FUNCTION_ARGS)
{
	local_relopts *options = (local_relopts *) PG_GETARG_POINTER(0);

	init_local_reloptions(options, sizeof(ZmColumnOptions));
	add_local_int_reloption(
		options, "intervals", "Stretches of values that an entry describes", 0,
		1, ZM_MAX_INTERVALS, offsetof(ZmColumnOptions, intervals));
	PG_RETURN_VOID();
}

/* Declares the options of a class whose bounds are capped in size. */
Datum
zonemap_bounds_options(PG_FUNCTION_ARGS)
{
	local_relopts *options = (local_relopts *) PG_GETARG_POINTER(0);

	init_local_reloptions(options, sizeof(ZmColumnOptions));
	add_local_int_reloption(options, "bound_bytes",
							"Most bytes of a value that a bound holds", 0,
							ZM_MIN_BOUND_BYTES, ZM_MAX_BOUND_BYTES,
							offsetof(ZmColumnOptions, bound_bytes));
	PG_RETURN_VOID();
}

/* Declares the options of a class of collatable strings. */
Datum
zonemap_text_options(PG_FUNCTION_ARGS)
{
	zonemap_bounds_options(fcinfo);
	add_local_int_reloption(
		(local_relopts *) PG_GETARG_POINTER(0), "collation_versions",
		"Collation versions that an entry has bounds for", 0, 1,
		ZM_MAX_TAGGED_PAIRS, offsetof(ZmColumnOptions, collation_versions));
	PG_RETURN_VOID();
}

/* Declares the options of a minmax_multi class, with BRIN's names and limits. */
Datum
zonemap_multi_options(PG_FUNCTION_ARGS)
{
	zonemap_key_options(fcinfo);
	add_local_int_reloption((local_relopts *) PG_GETARG_POINTER(0),
							"values_per_range", "Twice the number of intervals",
							0, 8, 256,
							offsetof(ZmColumnOptions, values_per_range));
	PG_RETURN_VOID();
}

/*
 * Declares the options of a Bloom filter's class, with BRIN's names and limits.
 */
Datum
zonemap_bloom_options(PG_FUNCTION_ARGS)
{
	local_relopts *options = (local_relopts *) PG_GETARG_POINTER(0);

	init_local_reloptions(options, sizeof(ZmColumnOptions));
	add_local_real_reloption(
		options, "n_distinct_per_range", "Distinct values expected in a zone",
		0, -1, PG_INT32_MAX, offsetof(ZmColumnOptions, n_distinct));
	add_local_real_reloption(options, "false_positive_rate",
							 "Share of zones that a lookup reads in vain", 0,
							 0.0001, 0.25,
							 offsetof(ZmColumnOptions, false_positive_rate));
	PG_RETURN_VOID();
}
