/*
 * kind.h
 *	  The interface of a kind of summary.
 *
 * A field is one kind applied to one column.  Its summary is a fixed number of
 * bytes in every entry, and all zeros is the summary of no values.
 *
 * Only a kind knows what its bytes mean.  The rest of the source asks through the
 * members below, and never names a kind.
 */
#ifndef ZM_KIND_H
#define ZM_KIND_H

#include "lib/stringinfo.h"

#include "collation/characters.h"
#include "entry/test.h"
#include "types/limit.h"
#include "types/sum.h"

/* One column of some rows of one heap page. */
typedef struct ZmValues
{
	ZmParts part; /* that the page is in */
	int nrows;
	int nnulls;

	/*
	 * The values of the rows that are neither NULL nor left unread.  A string that
	 * repeats may be given only once, unless the column's class brings a kind.
	 */
	int count;
	Datum *datums;			 /* through zm_column_detoast() */
	ZmKey *keys;			 /* for ZM_ORDER_KEY */
	ZmCharacters characters; /* for ZM_ORDER_COLLATED; min > max if none */

	/* For "widen": how far beyond a rising key the next rows' keys are expected, or 0. */
	uint64 lead;

	/* For "widen": the summary may give up some precision, to change less often. */
	bool loosely;
} ZmValues;

#define ZM_FIELD_PARAMS 2

/* One kind applied to one column, and where its summary lies in an entry. */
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

/* The summaries of one field in consecutive entries. */
typedef struct ZmSummaries
{
	const ZmField *field;
	const char *entries;
	int stride;
	int count;
} ZmSummaries;

/* What a kind may consider when the fields of a new index are chosen. */
typedef struct ZmChoice
{
	ZmColumnOptions options;
	const char *column_name; /* for notices; NULL for none */
	double rows_per_page;
	int pages_per_zone;
	int spare_bytes; /* the most that a field of flexible size may take */
	bool partial;	 /* a partial index, which is never sealed */
	bool
		is_crowded; /* the entry is too wide with all the fields that kinds would like */
	bool
		is_located; /* the column leads a locator's key, so lookups need no summaries */
} ZmChoice;

/* Every entry starts with a row count, and every column with a NULL count. */
typedef enum ZmRole
{
	ZM_ROLE_VALUES,
	ZM_ROLE_ROW_COUNT,
	ZM_ROLE_NULL_COUNT,
} ZmRole;

/* Ids from here up to 65535 are for kinds that an operator class brings. */
#define ZM_FIRST_FOREIGN_KIND 0x8000

typedef struct ZmKind
{
	int id; /* stored in the metapage; its bytes never change meaning */
	const char *name;
	ZmRole role;
	int align;	 /* of the summary, at most */
	bool capped; /* the first parameter is bound_bytes */

	/*
	 * Keeping summaries.
	 */

	/* Does a new index give the column this kind?  Sets the parameters. */
	bool (*choose)(const ZmColumn *column, const ZmChoice *choice,
				   uint16 *params);

	/*
	 * Bytes of a summary, or -1 if the column or the parameters do not suit.  It
	 * may be 0 above the leaves.
	 */
	int (*width)(const ZmField *field);

	/* Adds one heap page's values, while a whole zone is being summarized. */
	void (*add)(const ZmField *field, char *summary, const ZmValues *values);

	/*
	 * Makes an unsealed summary valid for one more row, changing as few bytes as
	 * it can.  A NULL reaches the NULL count alone.  Optional, if the summary means
	 * nothing while unsealed.
	 */
	void (*widen)(const ZmField *field, char *summary, const ZmValues *value);

	/* Guesses a lead for a key from the summary alone, or gives 0.  Optional. */
	uint64 (*guess_lead)(const ZmField *field, const char *summary, ZmKey key);

	/*
	 * Sets an empty summary to that of all the children.  "old" is NULL, or the
	 * valid summary that this replaces.
	 */
	void (*merge)(const ZmField *field, char *summary,
				  const ZmSummaries *children, const char *old);

	/*
	 * Completes a zone's recomputed summary from its old one, which is all that
	 * we know of any values that were left unread.  Optional, if the kind looks
	 * at no varlena.
	 */
	void (*keep)(const ZmField *field, char *summary, const char *old,
				 bool unread);

	/*
	 * Notes how a whole page's summaries lie among themselves, to judge them
	 * faster.  It changes nothing that they say.  Optional.
	 */
	void (*rank)(const ZmField *field, char *entries, int stride, int count);

	/* Would a sealed zone gain from being read again?  Optional. */
	bool (*is_outdated)(const ZmField *field, const char *summary);

	/*
	 * Comparisons.  All these are optional, and speak of the values that are not
	 * NULL.
	 */

	/* Works out once what judging by a test needs: see zm_prepared(). */
	void *(*prepare)(const ZmTest *test);

	/* Changes ZM_SOME to ZM_NONE or ZM_ALL where it can, and no other verdict. */
	void (*judge)(const ZmSummaries *summaries, const ZmTest *test,
				  ZmVerdict *verdicts);

	/* The parts of a zone that can have a value that passes. */
	ZmParts (*parts)(const ZmField *field, const char *summary,
					 const ZmTest *test);

	/* For a kind that tells only equality: its chance of admitting an absent value. */
	double (*false_positives)(const ZmField *field, const char *summary);

	/*
	 * Questions of the kind's own, which need no order of the values.  All these
	 * are optional.  The executor tests the rows that are let through.
	 */

	/* Can it judge the operator with this strategy and right-hand type? */
	bool (*takes_operator)(const ZmColumn *column, int strategy, Oid type);

	/*
	 * If it can judge comparisons of this function of the column, the function's
	 * result type, which is a date or time type.  Otherwise InvalidOid.
	 */
	Oid (*takes_function)(Oid function);

	/*
	 * Given a test of that result, stores at most as many ranges of the column's
	 * keys, and returns how many.  They hold every value that can pass, apart
	 * from those that ZM_EXCEPTIONS_STRATEGY asks about.
	 */
	int (*invert)(const ZmTest *test, ZmKeyRange *keys);

	/* Works out once what judging by an operator needs.  It must not fail. */
	void *(*prepare_own)(const ZmColumn *column, const ZmOwnTest *test);

	/*
	 * Ranges in the column's order, which hold every value that passes an operator's test.  The
	 * locator searches by them.  The list has the first and the last value of each, by reference.
	 */
	List *(*own_ranges)(const ZmOwnTest *test);

	/* As "judge", for an operator or for the exceptions. */
	void (*judge_own)(const ZmSummaries *summaries, const ZmOwnTest *test,
					  ZmVerdict *verdicts);

	/*
	 * Can a stored value pass an operator's test?  These are its bytes, with no header and
	 * no alignment.  They may be a dead tuple's nonsense, so this must not fail.
	 */
	bool (*sift)(const ZmColumn *column, const ZmOwnTest *test,
				 const char *data, int len);

	/*
	 * Makes a test like a search for one of the summary's values, by which the planner learns
	 * how well the operators prune.  False if there is no such value.
	 */
	bool (*typical_test)(const ZmField *field, const char *summary,
						 ZmOwnTest *test);

	/*
	 * Order and aggregates.  Each is optional, and at most one of a column's kinds
	 * has it.
	 */

	/* Gives a limit of the values, or false if there are none. */
	bool (*limit)(const ZmField *field, const char *summary, ZmSide side,
				  ZmLimit *limit);

	/*
	 * Moves a key away from the given side, to the nearest that these parts can
	 * have.  False if there is none.  It goes with "parts".
	 */
	bool (*skip_to_key)(const ZmField *field, const char *summary,
						ZmParts parts, ZmSide from, ZmKey *key);

	/* The sum of the values under a sealed entry. */
	ZmSum (*sum)(const ZmField *field, const char *summary);

	/*
	 * Inspection.
	 */

	/* How its bounds stand with a collation version.  Optional. */
	ZmBoundsStatus (*bounds_status)(const ZmField *field, const char *summary,
									const ZmVersions *versions);

	/* The first entry whose rank is wrong, or -1.  It goes with "rank". */
	int (*check_ranks)(const ZmSummaries *summaries);

	/* Is the summary valid for these values?  Optional, if "judge" can tell. */
	bool (*covers)(const ZmField *field, const char *summary,
				   const ZmValues *values);

	/* Is a sealed summary the only one that its rows can have?  Optional. */
	bool (*is_exact)(const ZmField *field, const char *summary);

	/* Appends members to a JSON object, each after a comma. */
	void (*print)(const ZmField *field, const char *summary, bool sealed,
				  StringInfo json);
} ZmKind;

/* The summary in the i'th of the entries. */
static inline const char *
zm_summary_at(const ZmSummaries *summaries, int i)
{
	return summaries->entries + (Size) i * summaries->stride +
		   summaries->field->offset;
}

/*
 * Reads an entry's count of rows or of NULLs.  Unless the entry is sealed, the
 * count only tells zero from nonzero.
 */
static inline uint64
zm_count_in(const ZmField *field, const char *entry)
{
	const char *summary = entry + field->offset;

	return field->width == sizeof(uint16) ? *(const uint16 *) summary
										  : *(const uint64 *) summary;
}

extern void zm_test_prepare(ZmTest *test);
extern const void *zm_prepared(const ZmTest *test, const ZmKind *kind);
extern const ZmKind *zm_kind_for_operator(const ZmColumn *column, int strategy,
										  Oid type);
extern const ZmKind *zm_kind_for_function(const ZmColumn *column, Oid function);
extern bool zm_always_exact(const ZmField *field, const char *summary);
extern void zm_print_member(StringInfo json, const char *name,
							const char *text);

#endif /* ZM_KIND_H */
