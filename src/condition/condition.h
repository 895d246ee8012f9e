/*
 * condition.h
 *	  A search condition, with its arguments evaluated.
 *
 * A condition holds for the rows on which its SQL is true; false and NULL are
 * alike.  There is no NOT, so a condition that admits too much, by way of
 * ZM_COND_MAYBE, can only make the whole admit too much.
 *
 * For example, "a BETWEEN 1 AND 9 AND a <> 5 AND b IS NULL" becomes an AND of
 * two nodes: a ZM_COND_TEST of a, with the ranges [1, 4] and [6, 9], and a
 * ZM_COND_IS_NULL of b.
 */
#ifndef ZM_CONDITION_H
#define ZM_CONDITION_H

#include "access/stratnum.h"
#include "executor/tuptable.h"
#include "nodes/pg_list.h"

#include "batch/batch.h"
#include "entry/layout.h"

typedef enum ZmCondType
{
	ZM_COND_FALSE,
	ZM_COND_TRUE,
	ZM_COND_MAYBE, /* the caller tests the rows some other way */
	ZM_COND_IS_NULL,
	ZM_COND_NOT_NULL,
	ZM_COND_OWN, /* a kind judges the entries, and the caller the rows */
	ZM_COND_LOCATED, /* a prefix, or values to hash, for the locator; otherwise as MAYBE */
	ZM_COND_STEPWISE, /* stepwise.c judges bounds, and the caller the rows */
	ZM_COND_TEST,
	ZM_COND_AND,
	ZM_COND_OR,
} ZmCondType;

typedef struct ZmCond
{
	ZmCondType type;
	ZmTest
		test; /* only its column, unless this is a test or the locator can search by it */
	ZmOwnTest own;
	struct ZmStepwise *stepwise;
	List *children; /* of AND and OR */
	int nodes;		/* how many there are below this one */
	bool kept;		/* too long to copy at each rescan, so it is never folded */
	bool rows_only; /* not worth judging an entry by */
	bool
		evaluates; /* judging it runs the query's expressions, so hold no lock */
	void *sieve_form; /* what the sieve has made of the test, or NULL */
} ZmCond;

/* A test with more ranges, or a tree with more nodes, counts as long. */
#define ZM_SHORT_CONDITION 64

extern const ZmCond zm_cond_true;

/* ranges.c */
extern ZmCond *zm_cond_make(ZmCondType type, const ZmColumn *column);
extern ZmCond *zm_cond_own(const ZmColumn *column, ZmOwnTest test);
extern ZmCond *zm_cond_keys(const ZmColumn *column, ZmKeyRange *ranges,
							int nranges);
extern ZmCond *zm_cond_values(const ZmColumn *column, ZmValueRange *ranges,
							  int nranges, bool equality);
extern int zm_range_ends_compare(const ZmColumn *column, const ZmValueRange *a,
								 ZmSide a_side, const ZmValueRange *b,
								 ZmSide b_side);
extern ZmCond *zm_test_union(const ZmTest *a, const ZmTest *b);
extern ZmCond *zm_test_intersection(const ZmTest *a, const ZmTest *b);
extern ZmCond *zm_test_complement(const ZmTest *test);
extern bool zm_test_is_inequality(const ZmTest *test);

/* logic.c.  The results may point into the operands, which do not change. */
extern ZmCond *zm_cond_and(ZmCond *a, ZmCond *b);
extern ZmCond *zm_cond_or(ZmCond *a, ZmCond *b);
extern ZmCond *zm_cond_between(ZmCond *sure, ZmCond *possible);
extern ZmCond *zm_cond_join_halves(ZmCondType type, ZmCond *a, ZmCond *b);
extern void zm_cond_keep(ZmCond *cond);

/* comparison.c */
extern bool zm_comparison_supported(const ZmColumn *column, Oid type);
extern bool zm_comparison_is_hashed(const ZmColumn *column,
									StrategyNumber strategy, Oid type);
extern bool zm_comparison_is_exact(const ZmColumn *column, Oid type);
extern ZmCond *zm_cond_key_compare(const ZmColumn *column,
								   StrategyNumber strategy, ZmKeyRange equals);
extern ZmCond *zm_cond_compare(const ZmColumn *column, StrategyNumber strategy,
							   Oid type, Datum value);
extern ZmCond *zm_cond_compare_array(const ZmColumn *column,
									 StrategyNumber strategy, Oid type,
									 Datum array, bool any, bool roughly);
extern ZmCond *zm_cond_within(const ZmColumn *column, Oid type, Datum range);
extern ZmCond *zm_cond_at_limit(const ZmColumn *column, const ZmLimit *limit);
extern ZmCond *zm_cond_typical(const ZmColumn *column, const char *entry);
extern ZmCond *zm_cond_prefix(const ZmColumn *column, Datum pattern,
							  bool is_like);

/* A longer list of values that have no keys is not sorted for an estimate. */
#define ZM_LONGEST_ESTIMATED_LIST 1000

/* datetime.c */
extern bool zm_is_datetime_type(Oid type);
extern ZmCond *zm_cond_compare_datetime(const ZmColumn *column,
										StrategyNumber strategy, Oid type,
										Datum value);
extern ZmCond *zm_cond_compare_datetimes(const ZmColumn *column,
										 StrategyNumber strategy, Oid type,
										 const Datum *values, int count,
										 bool any);

/* verdict.c */
extern void zm_cond_judge(const ZmCond *cond, const ZmBatch *batch,
						  ZmVerdict *verdicts);

extern ZmParts zm_cond_parts(const ZmCond *cond, const ZmLayout *layout,
							 const char *entry, ZmParts wanted);
extern bool zm_cond_lacks_bounds(const ZmCond *cond, const ZmLayout *layout,
								 const char *entry);

/* row.c */
extern bool zm_test_is_of_bytes(const ZmTest *test);
extern bool zm_test_admits(const ZmTest *test, Datum value);
extern bool zm_cond_admits(const ZmCond *cond, TupleTableSlot *slot);

#endif /* ZM_CONDITION_H */
