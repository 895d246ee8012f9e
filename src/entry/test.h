/*
 * test.h
 *	  The questions that a kind is asked about a column, and its answers.
 *
 * "x < 5 OR x = 9" reaches a kind as a ZmTest with two ranges, whatever
 * operators and types the query used.  The kind answers with a verdict for
 * each entry.
 */
#ifndef ZM_TEST_H
#define ZM_TEST_H

#include "types/bound.h"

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
	bool equality;		  /* each range of values is one value */
	void **prepared;	  /* by each of the column's kinds; NULL if by none */
	int last_place; /* among the values, of the last row that was tested; only a hint */
} ZmTest;

/* A question that only one kind understands. */
typedef struct ZmOwnTest
{
	const struct ZmKind *kind;
	int strategy; /* of one of its operators, or ZM_EXCEPTIONS_STRATEGY */
	Oid type;	  /* of the operator's right-hand argument */
	Datum argument;
	const void *prepared; /* by the kind's "prepare_own" */
} ZmOwnTest;

/* Strategies 1 to 5 are B-tree's.  The next is ours, and in no operator class. */
#define ZM_NOT_EQUAL_STRATEGY 6
#define ZM_FIRST_OWN_STRATEGY 7

/* Is the value one that the kind's "invert" does not account for? */
#define ZM_EXCEPTIONS_STRATEGY 0

#endif /* ZM_TEST_H */
