/*
 * hashing.c
 *	  Hashes of values, which key the types that have no image of their order.
 *
 * Values that a type's default operator holds equal have one hash, which comes from the type's
 * default hash class.  The server keeps those the same across its releases, as its own hash
 * indexes and partitions need.  Arrays and composite values are put together here instead, so
 * that adding an attribute to a type changes no hash.  All of this is on-disk format.
 *
 * Some hashes can still change under an index: with a collation library, or when an attribute
 * is dropped.  A "signature" sums up all that they depend on.  An index stores it, and does not
 * trust its hashes under another.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/transam.h"
#include "catalog/pg_collation.h"
#include "catalog/pg_type.h"
#include "common/hashfn.h"
#include "miscadmin.h"
#include "tsearch/ts_type.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/typcache.h"

#include "collation/identity.h"
#include "collation/letter_case.h"
#include "types/hashing.h"

/* What is known of a type's hashes, once some of its parts have been looked at. */
typedef struct Survey
{
	ZmHashing hashing;
	bool signs; /* the signature is wanted, which can take a while */
	uint32 signature;
} Survey;

/* Asking for equality too has the cache pass over a hash class that disagrees with it. */
static TypeCacheEntry *
look_up(Oid type)
{
	check_stack_depth();
	return lookup_type_cache(getBaseType(type), TYPECACHE_EQ_OPR |
													TYPECACHE_CMP_PROC |
													TYPECACHE_HASH_PROC_FINFO);
}

static inline uint32
mix(uint32 hash, uint32 part)
{
	return murmurhash32(hash) + part;
}

static void
depend(Survey *survey, ZmHashing hashing)
{
	survey->hashing = Max(survey->hashing, hashing);
}

static bool survey_type(Survey *survey, Oid type, Oid collation);

static bool
survey_attributes(Survey *survey, Oid type)
{
	TupleDesc desc = lookup_rowtype_tupdesc(type, -1);
	bool has_hash = true;

	depend(survey, ZM_HASH_BY_SHAPE);
	for (int i = 0; i < desc->natts && has_hash; i++)
	{
		Form_pg_attribute attr = TupleDescAttr(desc, i);

		if (attr->attisdropped)
			survey->signature = mix(survey->signature, attr->attnum);
		else
			has_hash = survey_type(survey, attr->atttypid, attr->attcollation);
	}
	ReleaseTupleDesc(desc);
	return has_hash;
}

/*
 * The server hashes a range's bounds as their type does by default, whatever order the range has.
 * It would also count each attribute of a composite bound, even one that is added later.
 */
static bool
survey_bounds(Survey *survey, Oid type)
{
	const TypeCacheEntry *range = lookup_type_cache(
		type_is_multirange(type) ? get_multirange_range(type) : type,
		TYPECACHE_RANGE_INFO);
	const TypeCacheEntry *bound = look_up(range->rngelemtype->type_id);

	return bound->cmp_proc == range->rng_cmp_proc_finfo.fn_oid &&
		   bound->cmp_proc != F_BTRECORDCMP &&
		   bound->cmp_proc != F_BTARRAYCMP &&
		   survey_type(survey, bound->type_id, range->rng_collation);
}

static bool
survey_case(Survey *survey, Oid collation)
{
	if (zm_case_is_ascii(collation))
		return true;
	if (!zm_case_can_be_signed())
		return false;
	depend(survey, ZM_HASH_BY_CASE);
	if (survey->signs)
		survey->signature =
			mix(survey->signature, zm_case_signature(collation));
	return true;
}

/* The hash is of a sort key, which we trust only where the comparator does not contradict itself. */
static bool
survey_collator(Survey *survey, Oid collation)
{
	const ZmCollation *running = zm_collation_lookup(collation);

	depend(survey, ZM_HASH_BY_COLLATOR);
	survey->signature = mix(survey->signature,
							hash_bytes(running->identity, ZM_IDENTITY_BYTES));
	return running->transitive && running->intransitive_classes == 0;
}

/* Returns whether the type has a hash. */
static bool
survey_type(Survey *survey, Oid type, Oid collation)
{
	const TypeCacheEntry *entry = look_up(type);

	if (entry->cmp_proc == F_BTRECORDCMP)
		return entry->typtype == TYPTYPE_COMPOSITE &&
			   survey_attributes(survey, entry->type_id);
	if (entry->cmp_proc == F_BTARRAYCMP)
		return survey_type(survey, entry->typelem, collation);
	if (entry->cmp_proc == F_TSQUERY_CMP)
		return true;
	if (!OidIsValid(entry->cmp_proc) || !OidIsValid(entry->hash_proc))
		return false;
	if (entry->hash_proc == F_HASH_RANGE ||
		entry->hash_proc == F_HASH_MULTIRANGE)
		return survey_bounds(survey, entry->type_id);
	if (!OidIsValid(entry->typcollation))
		return true;
	if (!OidIsValid(collation))
		return false;

	/* An extension's type may ignore case.  citext does so by the database's collation, not the column's. */
	if (entry->hash_proc >= FirstGenbkiObjectId &&
		!(survey_case(survey, DEFAULT_COLLATION_OID) &&
		  survey_case(survey, collation)))
		return false;

	/* The server hashes a name by its bytes, though it compares names by their collation. */
	return zm_collation_is_deterministic(collation) ||
		   (entry->type_id != NAMEOID && survey_collator(survey, collation));
}

/* What the type's hashes depend on, or ZM_NO_HASH if it has none that we can use. */
ZmHashing
zm_hashing_of(Oid type, Oid collation)
{
	Survey survey = {ZM_HASH_FIXED};

	return survey_type(&survey, type, collation) ? survey.hashing : ZM_NO_HASH;
}

/* A number that changes if the type's hashes may have.  It is 0 just if there are none. */
uint32
zm_hashing_signature(Oid type, Oid collation)
{
	Survey survey = {ZM_HASH_FIXED, true};

	return survey_type(&survey, type, collation) ? survey.signature << 1 | 1
												 : 0;
}

static uint32 hash_any_value(TypeCacheEntry *entry, Oid collation, Datum value);

/* The position of the first attribute from this one on that is not dropped, or the number of attributes. */
static int
skip_dropped(TupleDesc desc, int i)
{
	while (i < desc->natts && TupleDescAttr(desc, i)->attisdropped)
		i++;
	return i;
}

/*
 * A NULL counts for nothing, and so neither does an attribute that is newer than the value.
 *
 * A query can compare a column with a row of any type.  So the value is read as its own type, and its
 * attributes are paired with the column's as record_eq() does.  If they do not match, it equals no row.
 */
static uint32
hash_attributes(Oid type, Datum value)
{
	HeapTupleHeader header = DatumGetHeapTupleHeader(value);
	HeapTupleData tuple = {.t_len = HeapTupleHeaderGetDatumLength(header),
						   .t_data = header};
	TupleDesc desc = lookup_rowtype_tupdesc(type, -1);
	TupleDesc own = lookup_rowtype_tupdesc(HeapTupleHeaderGetTypeId(header),
										   HeapTupleHeaderGetTypMod(header));
	Datum *values = palloc(sizeof(Datum) * own->natts);
	bool *nulls = palloc(sizeof(bool) * own->natts);
	uint32 hash = 0;

	heap_deform_tuple(&tuple, own, values, nulls);
	for (int i = skip_dropped(desc, 0), j = skip_dropped(own, 0);
		 i < desc->natts && j < own->natts;
		 i = skip_dropped(desc, i + 1), j = skip_dropped(own, j + 1))
	{
		Form_pg_attribute attr = TupleDescAttr(desc, i);

		if (!nulls[j] && TupleDescAttr(own, j)->atttypid == attr->atttypid)
			hash = mix(hash + attr->attnum,
					   hash_any_value(look_up(attr->atttypid),
									  attr->attcollation, values[j]));
	}
	ReleaseTupleDesc(own);
	ReleaseTupleDesc(desc);
	return hash;
}

/* The elements alone, whatever the dimensions. */
static uint32
hash_elements(Oid element_type, Oid collation, Datum value)
{
	TypeCacheEntry *element = look_up(element_type);
	ArrayIterator iterator =
		array_create_iterator(DatumGetArrayTypeP(value), 0, NULL);
	uint32 hash = 0;
	bool isnull;

	while (array_iterate(iterator, &value, &isnull))
		hash = mix(hash + 1,
				   isnull ? 0 : hash_any_value(element, collation, value));
	return hash;
}

/* A tsquery has no hash class, but carries a checksum of each word, which equal ones agree in. */
static uint32
hash_words(Datum value)
{
	TSQuery query = (TSQuery) PG_DETOAST_DATUM(value);
	const QueryItem *items = GETQUERY(query);
	uint32 hash = 0;

	for (int i = 0; i < query->size; i++)
		hash = mix(hash, items[i].type == QI_VAL ? items[i].qoperand.valcrc
												 : items[i].qoperator.oper);
	return hash;
}

static uint32
hash_any_value(TypeCacheEntry *entry, Oid collation, Datum value)
{
	if (entry->cmp_proc == F_BTRECORDCMP)
		return hash_attributes(entry->type_id, value);
	if (entry->cmp_proc == F_BTARRAYCMP)
		return hash_elements(entry->typelem, collation, value);
	if (entry->cmp_proc == F_TSQUERY_CMP)
		return hash_words(value);

	/* The type has been altered since its index was opened. */
	if (!OidIsValid(entry->cmp_proc) || !OidIsValid(entry->hash_proc))
		ereport(ERROR, (errcode(ERRCODE_UNDEFINED_FUNCTION),
						errmsg("could not identify a hash function for type %s",
							   format_type_be(entry->type_id))));
	return DatumGetUInt32(
		FunctionCall1Coll(&entry->hash_proc_finfo, collation, value));
}

/* This calls the type's functions and reads the catalogs, so hold no buffer lock.  It leaks no memory. */
uint32
zm_hash_value(Oid type, Oid collation, Datum value)
{
	MemoryContext scratch = AllocSetContextCreate(
		CurrentMemoryContext, "zonemap hash", ALLOCSET_SMALL_SIZES);
	MemoryContext old = MemoryContextSwitchTo(scratch);
	uint32 hash = hash_any_value(look_up(type), collation, value);

	MemoryContextSwitchTo(old);
	MemoryContextDelete(scratch);
	return hash;
}

/* The same for a string of any type, which is hashed as text. */
uint32
zm_hash_string(Oid collation, const char *data, int len)
{
	text *string = cstring_to_text_with_len(data, len);
	uint32 hash = zm_hash_value(TEXTOID, collation, PointerGetDatum(string));

	pfree(string);
	return hash;
}
