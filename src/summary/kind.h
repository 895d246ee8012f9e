/*
 * kind.h
 *	  The interface of a kind of summary.
 *
 * A field is one kind applied to one column.  Its state is a fixed number of
 * bytes in every entry, and all zeros is the state of no values.
 */
#ifndef ZM_KIND_H
#define ZM_KIND_H

#include "collation/characters.h"
#include "summary/bound.h"

/* Stored in the metapage.  An id's bytes never change meaning. */
typedef enum ZmKindId
{
	ZM_KIND_ROWS = 1,
	ZM_KIND_NULLS = 2,
	ZM_KIND_KEY_BOUNDS = 3,
	ZM_KIND_VALUE_BOUNDS = 4,
	ZM_KIND_COLLATED_BOUNDS = 5,
	ZM_KIND_CHARACTERS = 6,
	ZM_KIND_SUMS = 7,
	ZM_KIND_GAPS = 8,
	ZM_KIND_UUID_VERSIONS = 9,
	ZM_KIND_BLOOM = 10,
} ZmKindId;

/* How many rows satisfy a condition.  AND is the lesser, OR the greater. */
typedef uint8 ZmVerdict;

#define ZM_NONE 0
#define ZM_SOME 1
#define ZM_ALL 2

/*
 * A zone's pages fall into at most eight parts of equal length.  This has a bit
 * for each.
 */
typedef uint8 ZmParts;

#define ZM_MAX_PARTS 8
#define ZM_ALL_PARTS ((ZmParts) 0xFF)

/* A range of values that have no key.  An absent end is unknown. */
typedef struct ZmValueRange
{
	ZmBound end[2]; /* by ZmSide */
	bool excludes[2];
	Datum value[2]; /* what each end was made from, unless it is a string */
} ZmValueRange;

/* Is the column's value in one of these sorted, disjoint ranges? */
typedef struct ZmTest
{
	const ZmColumn *column;
	int nranges;
	ZmKeyRange *keys;	  /* for ZM_ORDER_KEY */
	ZmValueRange *values; /* for the other orders */
	bool equality;		  /* each range is one value */
	int nhashes;		  /* of all the values, for a filter; or 0 */
	uint64 *hashes;
} ZmTest;

/* One column of some rows of one heap page. */
typedef struct ZmValues
{
	ZmParts part; /* that the page is in */
	int nrows;
	int nnulls;
	int count;	   /* the rows that are neither NULL nor left unread */
	Datum *datums; /* through zm_column_detoast() */
	ZmKey *keys;   /* for ZM_ORDER_KEY */
	ZmCharacters characters; /* for ZM_ORDER_COLLATED; min > max if none */
} ZmValues;

/* One end of an entry's values.  Only the flags of a key's bound are set. */
typedef struct ZmLimit
{
	ZmKey key;
	ZmBound bound; /* points into the entry */
} ZmLimit;

#define ZM_FIELD_PARAMS 2

typedef struct ZmField
{
	const struct ZmKind *kind;
	const ZmColumn *column; /* NULL for the row count */
	uint16 params[ZM_FIELD_PARAMS];
	bool leaf; /* which level's layout offset and width are for */
	int offset;
	int width;
} ZmField;

#define ZM_MIN_ENTRY_WIDTH 16
#define ZM_MAX_FANOUT (BLCKSZ / ZM_MIN_ENTRY_WIDTH)

/* The states of one field in consecutive entries. */
typedef struct ZmStates
{
	const ZmField *field;
	const char *entries;
	int stride;
	int count;
} ZmStates;

/* What a new index's fields are chosen from. */
typedef struct ZmChoice
{
	ZmColumnOptions options;
	const char *column_name; /* for notices; NULL for none */
	double rows_per_page;
	int pages_per_zone;
	int spare_bytes; /* the most that the column's filter may take */
	bool partial;	 /* the index will never be sealed */
} ZmChoice;

typedef struct ZmKind
{
	ZmKindId id;
	const char *name;
	int align;		  /* of the state, at most */
	bool needs_order; /* is of no use on values in no order */
	bool capped;	  /* the first parameter is bound_bytes */

	/* Does a new index give the column this kind?  Sets the parameters. */
	bool (*choose)(const ZmColumn *column, const ZmChoice *choice,
				   uint16 *params);

	/* Bytes of state, or -1 if the column or the parameters do not suit. */
	int (*width)(const ZmField *field);

	/* Takes in values, on the way to a summary of a whole zone. */
	void (*add)(const ZmField *field, char *state, const ZmValues *values);

	/*
	 * Makes an unsealed state valid for one more row, changing as few bytes as
	 * it can.  A NULL reaches the NULL count alone.  Optional, if the state means
	 * nothing while unsealed.
	 */
	void (*widen)(const ZmField *field, char *state, const ZmValues *value);

	/*
	 * Sets an empty state to the summary of all the children.  "old" is NULL,
	 * or the valid state that this replaces.
	 */
	void (*merge)(const ZmField *field, char *state, const ZmStates *children,
				  const char *old);

	/*
	 * Decides ZM_SOME verdicts where it can, speaking of the values that are
	 * not NULL.  Optional.
	 */
	void (*judge)(const ZmStates *states, const ZmTest *test,
				  ZmVerdict *verdicts);

	/* The parts of a zone that can have a value that passes.  Optional. */
	ZmParts (*parts)(const ZmField *field, const char *state,
					 const ZmTest *test);

	/*
	 * Completes a zone's recomputed state from its old one, which is all that
	 * we know of any values that were left unread.  Optional, if the kind looks
	 * at no varlena.
	 */
	void (*keep)(const ZmField *field, char *state, const char *old,
				 bool unread);

	/*
	 * Notes how a whole page's states lie among themselves, to judge them
	 * faster.  It changes nothing that they say.  Optional.
	 */
	void (*rank)(const ZmField *field, char *entries, int stride, int count);

	/* The first entry whose rank is wrong, or -1.  Goes with rank. */
	int (*check_ranks)(const ZmStates *states);

	/* Would a sealed zone gain from being read again?  Optional. */
	bool (*is_outdated)(const ZmField *field, const char *state);

	/*
	 * Gives a limit of the values, or false if there are none.  Optional: at
	 * most one of a column's kinds has it.
	 */
	bool (*limit)(const ZmField *field, const char *state, ZmSide side,
				  ZmLimit *limit);

	/* Is a sealed state the only one that its rows can have?  Optional. */
	bool (*is_exact)(const ZmField *field, const char *state);

	/* Appends members to a JSON object, each after a comma. */
	void (*print)(const ZmField *field, const char *state, bool sealed,
				  StringInfo json);
} ZmKind;

static inline const char *
zm_state_at(const ZmStates *states, int i)
{
	return states->entries + (Size) i * states->stride + states->field->offset;
}

/* The value of a rows or NULLs field.  Unless sealed, only zero is exact. */
static inline uint64
zm_count_in(const ZmField *field, const char *entry)
{
	const char *state = entry + field->offset;

	return field->width == sizeof(uint16) ? *(const uint16 *) state
										  : *(const uint64 *) state;
}

/* kind.c */
extern const ZmKind *const zm_kinds[];
extern const int zm_nkinds;
extern const ZmKind *zm_kind_by_id(int id);
extern bool zm_always_exact(const ZmField *field, const char *state);
extern void zm_print_member(StringInfo json, const char *name,
							const char *text);

/* The kinds, a file each. */
extern const ZmKind zm_rows_kind;
extern const ZmKind zm_nulls_kind;
extern const ZmKind zm_key_bounds_kind;
extern const ZmKind zm_value_bounds_kind;
extern const ZmKind zm_collated_bounds_kind;
extern const ZmKind zm_characters_kind;
extern const ZmKind zm_sums_kind;
extern const ZmKind zm_gaps_kind;
extern const ZmKind zm_bloom_kind;
extern const ZmKind zm_uuid_versions_kind;

/* slots.c */
extern ZmBoundsStatus zm_collated_status(const ZmField *field,
										 const char *state,
										 const ZmVersions *versions);

#endif /* ZM_KIND_H */
