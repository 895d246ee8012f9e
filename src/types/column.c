/*
 * column.c
 *	  Works out from the catalogs how an indexed column is ordered.
 *
 * An operator class gives only a comparison function, which is slow to call
 * and says nothing about how a value can be shortened.  So we recognize the
 * built-in functions, and choose a ZmOrder that agrees with each: btint4cmp
 * means integer keys, byteacmp means plain bytes, and btarraycmp means lists.
 * Any other function is simply called.
 */
#include "postgres.h"

#include "access/amapi.h"
#include "access/genam.h"
#include "access/htup_details.h"
#include "access/stratnum.h"
#include "catalog/pg_am.h"
#include "catalog/pg_collation.h"
#include "catalog/dependency.h"
#include "catalog/pg_index.h"
#include "catalog/pg_opclass.h"
#include "catalog/pg_opfamily.h"
#include "catalog/pg_type.h"
#include "commands/extension.h"
#include "commands/defrem.h"
#include "common/hashfn.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/syscache.h"
#include "utils/typcache.h"

#include "collation/identity.h"
#include "types/column.h"

/*
 * Can two stored values come to compare differently with no change that the
 * index sees?  Collation libraries get upgraded, and a composite type can gain
 * or lose attributes.
 */
static bool
order_is_unstable(Oid type, Oid collation)
{
	check_stack_depth();

	type = getBaseType(type);
	if (type == JSONBOID)
		return !zm_collation_is_memcmp(DEFAULT_COLLATION_OID);
	if (type_is_rowtype(type))
		return true;
	if (type_is_multirange(type))
		type = get_multirange_range(type);
	if (type_is_range(type))
		return order_is_unstable(get_range_subtype(type),
								 get_range_collation(type));
	if (type_is_array(type))
		return order_is_unstable(get_element_type(type), collation);
	return OidIsValid(collation) && !zm_collation_is_memcmp(collation);
}

static ZmStringType
string_type_of_comparator(Oid function)
{
	switch (function)
	{
		case F_BYTEACMP:
			return ZM_STRING_BYTEA;
		case F_BTTEXTCMP:
		case F_BTTEXT_PATTERN_CMP:
			return ZM_STRING_TEXT;
		case F_BPCHARCMP:
		case F_BTBPCHAR_PATTERN_CMP:
			return ZM_STRING_BPCHAR;
		case F_BTNAMECMP:
			return ZM_STRING_NAME;
		case F_BITCMP:
		case F_VARBITCMP:
			return ZM_STRING_BITS;
		default:
			return ZM_STRING_NONE;
	}
}

/*
 * Recognizes text and name, the two types that are compared with each other as
 * strings.  Any other type gives ZM_STRING_NONE.
 */
ZmStringType
zm_string_type_of(Oid type)
{
	if (type == TEXTOID)
		return ZM_STRING_TEXT;
	return type == NAMEOID ? ZM_STRING_NAME : ZM_STRING_NONE;
}

static void
type_init(ZmType *type, Oid oid, FmgrInfo *compare)
{
	type->oid = oid;
	type->compare = compare;
	type->key = compare != NULL ? zm_key_type_of_comparator(compare->fn_oid)
								: ZM_KEY_NONE;
	get_typlenbyvalalign(oid, &type->len, &type->byval, &type->align);
}

static void
element_init(ZmColumn *column, const char *name)
{
	Oid oid = get_base_element_type(column->type.oid);
	TypeCacheEntry *entry = lookup_type_cache(oid, TYPECACHE_CMP_PROC_FINFO);

	if (!OidIsValid(entry->cmp_proc_finfo.fn_oid))
		ereport(
			ERROR,
			(errcode(ERRCODE_UNDEFINED_FUNCTION),
			 errmsg("could not identify a comparison function for type %s",
					format_type_be(oid)),
			 errdetail("Index column \"%s\" is an array of that type.", name),
			 errhint("Define a default B-tree operator class for the "
					 "element type.")));
	type_init(&column->element, oid, &entry->cmp_proc_finfo);
}

static void
subtype_init(ZmColumn *column)
{
	Oid oid = getBaseType(column->type.oid);
	TypeCacheEntry *range = lookup_type_cache(
		type_is_multirange(oid) ? get_multirange_range(oid) : oid,
		TYPECACHE_RANGE_INFO);

	column->range_type = range;
	type_init(&column->subtype, range->rngelemtype->type_id,
			  &range->rng_cmp_proc_finfo);
}

/* A stand-in for a column of a range column's bounds, whose order must be stable. */
ZmColumn
zm_column_of_subtype(const ZmColumn *column)
{
	ZmColumn bounds = {
		.key_bytes = ZM_NORMKEY_BYTES,
		.type = column->subtype,
		.string = string_type_of_comparator(column->subtype.compare->fn_oid)};

	bounds.order = bounds.type.key != ZM_KEY_NONE	 ? ZM_ORDER_KEY
				   : bounds.string != ZM_STRING_NONE ? ZM_ORDER_BYTES
													 : ZM_ORDER_FUNCTION;
	return bounds;
}

/* A stand-in for a column of an expression's results, in their type's default order if it has one. */
ZmColumn *
zm_column_of_result(const Node *expr)
{
	ZmColumn *column = palloc0(sizeof(ZmColumn));
	TypeCacheEntry *entry = lookup_type_cache(getBaseType(exprType(expr)),
											  TYPECACHE_CMP_PROC_FINFO);

	column->number = -1;
	column->key_bytes = ZM_NORMKEY_BYTES;
	column->input_type = entry->type_id;
	column->collation = exprCollation(expr);
	type_init(&column->type, entry->type_id,
			  OidIsValid(entry->cmp_proc) ? &entry->cmp_proc_finfo : NULL);
	return column;
}

/* int2vector and oidvector are arrays whose functions take only one shape. */
static bool
is_vector(Oid type)
{
	type = getBaseType(type);
	return type == INT2VECTOROID || type == OIDVECTOROID;
}

static FmgrInfo *
comparator_of(Relation index, int number)
{
	AttrNumber attno = (AttrNumber) (number + 1);

	if (!OidIsValid(index_getprocid(index, attno, ZM_COMPARE_PROC)))
		ereport(ERROR,
				(errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
				 errmsg("operator class of column %d of index \"%s\" has no "
						"comparison function",
						attno, RelationGetRelationName(index)),
				 errhint("Give it the type's B-tree comparison function as "
						 "FUNCTION 1.")));
	return index_getprocinfo(index, attno, ZM_COMPARE_PROC);
}

/*
 * Refuses a collation under which a Bloom filter, or a pattern class's bounds, could be
 * wrong.  Both tell equal from unequal by bytes, as a deterministic collation does whatever
 * its version.
 */
static void
check_equal_means_same(const ZmColumn *column, const char *name)
{
	if (OidIsValid(column->collation) &&
		!zm_collation_is_deterministic(column->collation))
		ereport(
			ERROR,
			(errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			 column->hash != NULL
				 ? errmsg("nondeterministic collations are not supported for "
						  "Bloom filters")
				 : errmsg("nondeterministic collations are not supported for "
						  "pattern operator classes"),
			 errdetail("Which values of column \"%s\" are equal could change "
					   "with the collation library.",
					   name),
			 errhint("Use the default operator class, or index an expression "
					 "such as lower() with a deterministic collation.")));
}

/* Only a column's own values are sure to be padded to their type's length. */
static int32
padded_typmod(const ZmColumn *column, Form_pg_attribute attr)
{
	int32 typmod = attr->atttypmod;

	if (getBaseTypeAndTypmod(attr->atttypid, &typmod) != BPCHAROID ||
		column->heap_attno == InvalidAttrNumber ||
		!zm_collation_is_deterministic(column->collation))
		return 0;
	return Max(typmod, 0);
}

/*
 * Can the column's values be written as bytes that tell them apart, and mostly keep their order?  That
 * goes by its comparison function and not by its type, so a class with an order of its own has no image.
 */
bool
zm_column_has_image(const ZmColumn *column)
{
	switch (column->order)
	{
		case ZM_ORDER_KEY:
		case ZM_ORDER_BYTES:
			return true;
		case ZM_ORDER_LIST:
			return column->element.key != ZM_KEY_NONE;
		case ZM_ORDER_COLLATED:
			return zm_collation_is_deterministic(column->collation);
		case ZM_ORDER_FUNCTION:
			break;
		case ZM_ORDER_UNSTABLE:
		case ZM_ORDER_NONE:
			return false;
	}
	switch (column->type.compare->fn_oid)
	{
		case F_NUMERIC_CMP:
		case F_INTERVAL_CMP:
		case F_TIMETZ_CMP:
		case F_NETWORK_CMP:
		case F_ENUM_CMP:
			return true;
		default:
			return false;
	}
}

/* The type that the column's values are hashed as. */
static Oid
hashed_type(const ZmColumn *column)
{
	return column->string != ZM_STRING_NONE ? TEXTOID : column->type.oid;
}

/* A type's hashes suit only a class that has the type's default equality. */
static ZmHashing
choose_hashing(const ZmColumn *column)
{
	if (column->included || zm_column_has_image(column) ||
		(column->string == ZM_STRING_NONE &&
		 get_opfamily_member(column->family, column->input_type,
							 column->input_type, BTEqualStrategyNumber) !=
			 lookup_type_cache(getBaseType(column->type.oid), TYPECACHE_EQ_OPR)
				 ->eq_opr))
		return ZM_NO_HASH;
	return zm_hashing_of(hashed_type(column), column->collation);
}

/* A number that changes if the hashes of the column's values may have. */
uint32
zm_hash_signature(const ZmColumn *column)
{
	return zm_hashing_signature(hashed_type(column), column->collation);
}

/*
 * Sets the column's type and order from its comparison function.  Its
 * collation and hash function must be set already.
 */
static void
set_order(ZmColumn *column, Form_pg_attribute attr, FmgrInfo *compare)
{
	bool is_pattern = compare->fn_oid == F_BTTEXT_PATTERN_CMP ||
					  compare->fn_oid == F_BTBPCHAR_PATTERN_CMP;

	/* Release 1.0.0 took these functions in a user's class for any other, and so must we. */
	bool ignores_collation =
		is_pattern &&
		getExtensionOfObject(OperatorFamilyRelationId, column->family) ==
			get_extension_oid("zonemap", false);
	bool is_list =
		compare->fn_oid == F_BTARRAYCMP && !is_vector(attr->atttypid);
	bool is_string;

	column->string = is_pattern && !ignores_collation
						 ? ZM_STRING_NONE
						 : string_type_of_comparator(compare->fn_oid);
	is_string = column->string != ZM_STRING_NONE;
	type_init(&column->type, attr->atttypid, compare);
	if (column->string == ZM_STRING_BPCHAR)
		column->padded_typmod = padded_typmod(column, attr);
	if (is_list)
		element_init(column, NameStr(attr->attname));
	if (compare->fn_oid == F_RANGE_CMP || compare->fn_oid == F_MULTIRANGE_CMP)
		subtype_init(column);
	if (column->hash != NULL || ignores_collation)
		check_equal_means_same(column, NameStr(attr->attname));

	if (column->type.key != ZM_KEY_NONE)
		column->order = ZM_ORDER_KEY;
	else if (column->hash == NULL && !ignores_collation &&
			 order_is_unstable(attr->atttypid, column->collation))
		column->order = is_string ? ZM_ORDER_COLLATED : ZM_ORDER_UNSTABLE;
	else if (is_string)
		column->order = ZM_ORDER_BYTES;
	else
		column->order =
			is_list && column->hash == NULL ? ZM_ORDER_LIST : ZM_ORDER_FUNCTION;
	column->hashing = choose_hashing(column);
}

/* An array class takes arrays of any type, but can compare only some. */
static bool
is_sortable(Oid type)
{
	Oid element = get_base_element_type(type);

	return !OidIsValid(element) ||
		   OidIsValid(lookup_type_cache(element, TYPECACHE_CMP_PROC)->cmp_proc);
}

/* The class of this access method that a column of the type gets, if there is one. */
Oid
zm_default_class(Oid type, Oid am)
{
	return is_sortable(type) ? GetDefaultOpClass(type, am) : InvalidOid;
}

static bool
is_default_class(Oid opclass)
{
	HeapTuple tuple = SearchSysCache1(CLAOID, ObjectIdGetDatum(opclass));
	bool is_default;

	if (!HeapTupleIsValid(tuple))
		elog(ERROR, "cache lookup failed for operator class %u", opclass);
	is_default = ((Form_pg_opclass) GETSTRUCT(tuple))->opcdefault;
	ReleaseSysCache(tuple);
	return is_default;
}

/*
 * Is this another type's default class, which takes a column of this type only by coercion, although
 * the type has an equality and an order of its own?  So it is with text and citext, but not with text
 * and varchar.  The index then compares values as the column's own operators do not.  Any other class
 * has been asked for by name, as it could be of a B-tree.
 */
bool
zm_class_is_borrowed(Oid type, Oid opclass)
{
	Oid input_type = get_opclass_input_type(opclass);
	Oid own =
		type != input_type ? GetDefaultOpClass(type, BTREE_AM_OID) : InvalidOid;

	return OidIsValid(own) &&
		   own != GetDefaultOpClass(input_type, BTREE_AM_OID) &&
		   is_default_class(opclass);
}

/* Has the column keep no summary of its values, and compare none. */
void
zm_column_forget_order(ZmColumn *column)
{
	column->order = ZM_ORDER_NONE;
	column->string = ZM_STRING_NONE;
	column->family = InvalidOid;
	column->class_kind = NULL;
	type_init(&column->type, column->type.oid, NULL);
}

/* Is this index of ours a zonemap_unique?  Only that method returns rows one by one. */
bool
zm_is_for_constraints(Relation index)
{
	return index->rd_indam->amgettuple != NULL;
}

static const struct ZmKind *
kind_of_class(FmgrInfo *function)
{
	return (const struct ZmKind *) DatumGetPointer(
		FunctionCall1(function, PointerGetDatum(NULL)));
}

static FmgrInfo *
support_function(const ZmColumn *column, int16 number, MemoryContext context)
{
	Oid function = get_opfamily_proc(column->family, column->input_type,
									 column->input_type, number);
	FmgrInfo *info;

	if (!OidIsValid(function))
		return NULL;
	info = MemoryContextAlloc(context, sizeof(FmgrInfo));
	fmgr_info_cxt(function, info, context);
	return info;
}

/*
 * Sets the type and the order of a column that the relcache has no class for.  Its
 * collation must be set already.  The class's functions are loaded into the context.
 */
void
zm_column_set_class(ZmColumn *column, Form_pg_attribute attr, Oid opclass,
					MemoryContext context)
{
	FmgrInfo *compare;
	FmgrInfo *kind;

	column->family = get_opclass_family(opclass);
	column->input_type = get_opclass_input_type(opclass);
	column->hash = support_function(column, ZM_HASH_PROC, context);
	compare = support_function(column, ZM_COMPARE_PROC, context);
	kind = support_function(column, ZM_KIND_PROC, context);
	if (kind != NULL)
		column->class_kind = kind_of_class(kind);

	column->order = ZM_ORDER_NONE;
	if (compare != NULL)
		set_order(column, attr, compare);
	else
		type_init(&column->type, attr->atttypid, NULL);
}

/* Core gives an included column no class and no collation, so take them from the table. */
static void
init_included(ZmColumn *column, Relation index, Form_pg_attribute attr)
{
	Oid opclass = zm_default_class(attr->atttypid, index->rd_rel->relam);
	int32 typmod;

	column->included = true;
	get_atttypetypmodcoll(index->rd_index->indrelid, column->heap_attno,
						  &column->type.oid, &typmod, &column->collation);
	column->input_type = column->type.oid;
	if (OidIsValid(opclass))
		zm_column_set_class(column, attr, opclass, index->rd_indexcxt);
	else
		zm_column_forget_order(column);
	column->has_registry = column->order == ZM_ORDER_COLLATED;
}

static uint32
hash_comparator(const ZmType *type)
{
	const char *name =
		type->compare != NULL ? get_func_name(type->compare->fn_oid) : NULL;

	return name != NULL
			   ? hash_bytes((const unsigned char *) name, (int) strlen(name))
			   : 0;
}

/*
 * A number that changes if the column comes to be ordered in another way.  It is stored,
 * so it is made of names: pg_upgrade keeps no OID of a function.  Collated bounds name
 * their own collation.  The lowest bit says whether the column has those.
 */
uint32
zm_order_signature(const ZmColumn *column)
{
	uint32 hash =
		hash_comparator(&column->type) + 31 * hash_comparator(&column->element);

	return (31 * hash + column->order) << 1 |
		   (column->order == ZM_ORDER_COLLATED);
}

/* The key column that is likeliest to rise as rows arrive: the first that is a time, or else the last. */
static int
rising_column(const Oid *input_types, int nkeys)
{
	int i = 0;

	while (i < nkeys - 1 && input_types[i] != DATEOID &&
		   input_types[i] != TIMESTAMPOID && input_types[i] != TIMESTAMPTZOID)
		i++;
	return i;
}

/*
 * Sets the order that the locator keeps a key column in, given pg_index's options for all of them.
 *
 * A scan can go either way, so the declared order and its exact reverse serve the same queries.  But
 * rising keys are cheaper to insert than falling ones.  So (tenant, created DESC) is kept as
 * (tenant DESC, created).  This choice is on-disk format.
 */
void
zm_column_set_direction(ZmColumn *column, const Oid *input_types,
						const int16 *options, int nkeys)
{
	int16 own = options[column->number];

	if (options[rising_column(input_types, nkeys)] & INDOPTION_DESC)
		own ^= INDOPTION_DESC | INDOPTION_NULLS_FIRST;
	column->descends = (own & INDOPTION_DESC) != 0;
	column->nulls_first = (own & INDOPTION_NULLS_FIRST) != 0;
}

/*
 * Is it the row type of the index's own table, or an array of that?  The server lets a table gain a column
 * with a default under an index of its whole rows, which changes each one's hash.
 */
static bool
has_own_rows(Oid type, Relation index)
{
	Oid element = get_base_element_type(type);

	return get_typ_typrelid(
			   getBaseType(OidIsValid(element) ? element : type)) ==
		   index->rd_index->indrelid;
}

/*
 * Describes the index's column with this number, counted from 0.  The members
 * that depend on the index's fields are left for zm_column_note_field().
 */
void
zm_column_init(ZmColumn *column, Relation index, int number)
{
	AttrNumber attno = (AttrNumber) (number + 1);
	Form_pg_attribute attr = TupleDescAttr(RelationGetDescr(index), number);

	*column = (ZmColumn){.number = number,
						 .key_bytes = ZM_NORMKEY_BYTES,
						 .heap_attno = index->rd_index->indkey.values[number]};
	if (number >= IndexRelationGetNumberOfKeyAttributes(index))
	{
		init_included(column, index, attr);
		return;
	}

	column->folds = zm_is_for_constraints(index);
	zm_column_set_direction(column, index->rd_opcintype, index->rd_indoption,
							IndexRelationGetNumberOfKeyAttributes(index));
	column->input_type = index->rd_opcintype[number];
	column->family = index->rd_opfamily[number];
	column->collation = index->rd_indcollation[number];
	if (OidIsValid(index_getprocid(index, attno, ZM_HASH_PROC)))
		column->hash = index_getprocinfo(index, attno, ZM_HASH_PROC);
	if (OidIsValid(index_getprocid(index, attno, ZM_KIND_PROC)))
		column->class_kind =
			kind_of_class(index_getprocinfo(index, attno, ZM_KIND_PROC));

	if (column->class_kind != NULL &&
		!OidIsValid(index_getprocid(index, attno, ZM_COMPARE_PROC)))
	{
		column->order = ZM_ORDER_NONE;
		type_init(&column->type, attr->atttypid, NULL);
	}
	else
		set_order(column, attr, comparator_of(index, number));
	if (column->hashing != ZM_NO_HASH && has_own_rows(attr->atttypid, index))
		column->hashing = ZM_NO_HASH;
}

/*
 * Returns a value in the form that the kinds take: in line, uncompressed and
 * flat.  Only strings may keep a short header.
 */
Datum
zm_column_detoast(const ZmColumn *column, Datum value)
{
	if (column->type.len != -1)
		return value;
	if (column->string != ZM_STRING_NONE && column->string != ZM_STRING_BITS)
		return PointerGetDatum(PG_DETOAST_DATUM_PACKED(value));
	return PointerGetDatum(PG_DETOAST_DATUM(value));
}

/* Returns a value as text, in the current memory context. */
char *
zm_type_output(Oid type, Datum value)
{
	Oid function;
	bool is_varlena;

	getTypeOutputInfo(type, &function, &is_varlena);
	return OidOutputFunctionCall(function, value);
}
