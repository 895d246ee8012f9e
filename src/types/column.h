/*
 * column.h
 *	  What the summaries need to know about an indexed column.
 *
 * A ZmColumn is filled in from the catalogs when an index is opened.  Its
 * "order" decides how values are compared, and so which kinds of summary it
 * can have.
 */
#ifndef ZM_COLUMN_H
#define ZM_COLUMN_H

#include "fmgr.h"
#include "utils/relcache.h"

#include "types/hashing.h"
#include "types/key.h"
#include "types/versions.h"

/* Support functions of an operator class. */
#define ZM_COMPARE_PROC 1
#define ZM_OPTIONS_PROC 2
#define ZM_HASH_PROC 3 /* a class that has this tells only equality */
#define ZM_KIND_PROC 4 /* returns a ZmKind; makes function 1 optional */
#define ZM_NPROCS 4

/* A longer normalized key is cut off here; in format 2, at the second. */
#define ZM_NORMKEY_BYTES 248
#define ZM_SHORT_NORMKEY_BYTES 80

#define ZM_MIN_BOUND_BYTES 8
#define ZM_MAX_BOUND_BYTES 256
#define ZM_DEFAULT_BOUND_BYTES 64
#define ZM_MAX_TAGGED_PAIRS 4
#define ZM_MAX_INTERVALS 16

/* How two values of the column are compared.  zm_order_signature() stores these numbers. */
typedef enum ZmOrder
{
	ZM_ORDER_KEY,	   /* as keys */
	ZM_ORDER_BYTES,	   /* as unsigned bytes, the shorter first */
	ZM_ORDER_LIST,	   /* as array_cmp does */
	ZM_ORDER_FUNCTION, /* by the comparison function */
	ZM_ORDER_COLLATED, /* as strings, by a collation that has versions */
	ZM_ORDER_UNSTABLE, /* in a way that can change unseen: keep no bounds */
	ZM_ORDER_NONE,	   /* the class has no comparison function */
} ZmOrder;

/* Where a value keeps the bytes that are compared. */
typedef enum ZmStringType
{
	ZM_STRING_NONE,
	ZM_STRING_BYTEA,
	ZM_STRING_TEXT,
	ZM_STRING_BPCHAR, /* less trailing spaces */
	ZM_STRING_NAME,
	ZM_STRING_BITS,
} ZmStringType;

/* How values of a column, or the elements of a list, are stored and compared. */
typedef struct ZmType
{
	Oid oid;
	int16 len;
	bool byval;
	char align;
	ZmKeyType key;
	FmgrInfo *compare; /* in the relcache or the type cache, or NULL */
} ZmType;

typedef struct ZmColumn
{
	int number;			   /* among the index's columns, from 0 */
	AttrNumber heap_attno; /* 0 for an expression */
	bool included;	   /* by INCLUDE, and so with its type's default class */
	bool has_registry; /* is included, and was built with collated bounds */
	bool folds;		   /* is a key of a zonemap_unique: see types/normkey.c */
	uint8 key_bytes;   /* the most that its index's normalized keys have */
	bool is_located;   /* is in the locator's key, once the index is open */
	bool descends;	   /* in the locator: see zm_column_set_direction() */
	bool nulls_first;  /* likewise */
	bool leaves_only;  /* nothing above the leaves can rule out a value */
	Oid input_type;	   /* the operator class's */
	Oid family;
	Oid collation;
	ZmOrder order;
	ZmStringType string;
	ZmType type;
	FmgrInfo *hash; /* NULL unless the class tells only equality */
	const struct ZmKind *class_kind; /* that the class brings, or NULL */
	ZmHashing
		hashing; /* ZM_NO_HASH unless its normalized keys would be hashes */
	int32
		padded_typmod; /* of a char(n) whose equal values are identical; else 0 */
	ZmType element;	   /* of a list */
	ZmType subtype;	   /* of a range or a multirange */
	struct TypeCacheEntry *range_type; /* likewise; otherwise NULL */
	int bound_bytes;	/* as built; 0 if no field has capped bounds */
	int bound_capacity; /* the most that a bound then takes */
	int first_field;	/* the column's fields are consecutive */
	int nfields;
	const struct ZmField *leaf_fields; /* those fields, in the leaves' layout */
	ZmVersions *versions; /* for ZM_ORDER_COLLATED, once the index is open */
} ZmColumn;

/* Operator class options.  Zero stands for one that was not given. */
typedef struct ZmColumnOptions
{
	int32 vl_len_;
	int bound_bytes;
	int collation_versions;
	int intervals;
	int values_per_range; /* BRIN's: two for each interval */
	double n_distinct;
	double false_positive_rate;
} ZmColumnOptions;

/* Does the column's class promise nothing about order, only about equality? */
static inline bool
zm_is_equality_only(const ZmColumn *column)
{
	return column->hash != NULL;
}

/* Character classes that the column's collation does not put in one order. */
static inline uint32
zm_erratic_classes(const ZmColumn *column)
{
	return column->versions ? column->versions->collation->intransitive_classes
							: 0;
}

/* Do the column's bounds have the strings with one prefix together? */
static inline bool
zm_bounds_prefixes(const ZmColumn *column)
{
	return column->order == ZM_ORDER_BYTES && !zm_is_equality_only(column);
}

/* Does the locator find the column's values by their hashes? */
static inline bool
zm_is_hashed(const ZmColumn *column)
{
	return column->is_located && column->hashing != ZM_NO_HASH;
}

/* Does the index look at more than whether a value is NULL? */
static inline bool
zm_column_reads_values(const ZmColumn *column)
{
	return (column->order != ZM_ORDER_UNSTABLE &&
			column->order != ZM_ORDER_NONE) ||
		   column->class_kind != NULL || zm_is_hashed(column);
}

extern bool zm_is_for_constraints(Relation index);
extern bool zm_class_is_borrowed(Oid type, Oid opclass);
extern Oid zm_default_class(Oid type, Oid am);
extern uint32 zm_order_signature(const ZmColumn *column);
extern uint32 zm_hash_signature(const ZmColumn *column);
extern bool zm_column_has_image(const ZmColumn *column);
extern void zm_column_forget_order(ZmColumn *column);
extern void zm_column_set_direction(ZmColumn *column, const Oid *input_types,
									const int16 *options, int nkeys);
extern void zm_column_init(ZmColumn *column, Relation index, int number);

extern ZmColumn zm_column_of_subtype(const ZmColumn *column);
extern ZmColumn *zm_column_of_result(const Node *expr);
extern void zm_column_set_class(ZmColumn *column, Form_pg_attribute attr,
								Oid opclass, MemoryContext context);
extern ZmStringType zm_string_type_of(Oid type);
extern Datum zm_column_detoast(const ZmColumn *column, Datum value);
extern char *zm_type_output(Oid type, Datum value);

#endif /* ZM_COLUMN_H */
