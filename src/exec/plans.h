/*
 * plans.h
 *	  What the planner tells each of our nodes.
 *
 * A field that is added here must be added to its struct's function in plans.c.
 */
#ifndef ZM_PLANS_H
#define ZM_PLANS_H

#include "nodes/plannodes.h"

#include "exec/aggregate/accumulate.h"
#include "storage/index.h"

/* Some clauses, compiled as condition/program.h says. */
typedef struct ZmConditionPlan
{
	List *code;
	List *arguments;
	List *risks;	  /* a ZmRisk for each argument */
	bool all_matched; /* ZM_ALL proves every clause */
} ZmConditionPlan;

/* The search that every node makes. */
typedef struct ZmSearchPlan
{
	Oid index;
	ZmConditionPlan condition;
	List *clauses;	 /* those that the condition was made from */
	List *all_quals; /* what rows must pass if an argument fails */
	bool skips;		 /* over leading key columns, by the estimate */
} ZmSearchPlan;

typedef struct ZmSortKeyPlan
{
	int column; /* of the index */
	Expr *expr; /* the same, as an expression */
	ZmSide start;
	bool nulls_first;
	Oid sort_operator;

	/* How that order stands to the locator's. */
	bool backward;
	bool moves_nulls;
} ZmSortKeyPlan;

typedef struct ZmOrderedPlan
{
	ZmSearchPlan search;
	List *keys;			/* ZmSortKeyPlans */
	int located;		/* how many of them the locator is to give */
	List *locator_keys; /* as expressions, if it is to give any */
	bool
		tests_early; /* the qual is tested as rows are read, not as they are returned */
	int limit; /* the query keeps only so many first rows, and their ties; or 0 */
} ZmOrderedPlan;

/* An order of a group's rows, of which the skip scan must return the first. */
typedef struct ZmGroupEndPlan
{
	List *
		keys; /* ZmSortKeyPlans of the key columns after the group's; NIL if any row will do */
	bool needs_ties; /* the query has further sort keys */
} ZmGroupEndPlan;

typedef struct ZmSkipPlan
{
	ZmSearchPlan search;
	List *group;   /* the leading key columns, as expressions */
	List *ends;	   /* one or two ZmGroupEndPlans */
	bool backward; /* from one group to the next */
	int limit;	   /* the query wants only so many groups, or 0 */
	double
		budget; /* of steps, after which the node reads all the rows instead */
} ZmSkipPlan;

/* A step of the skip scan is a visit to a heap page.  A descent of the locator is this many. */
#define ZM_STEPS_PER_DESCENT 2

/* Something that the aggregate node groups by. */
typedef struct ZmGroupKeyPlan
{
	Expr *expr;
	int column;	 /* of the index, or -1 if it is computed for each row */
	List *steps; /* of a mapping of that column, or NIL */
} ZmGroupKeyPlan;

/* What it takes to read a search's rows in batches. */
typedef struct ZmRowsPlan
{
	List *residual;	   /* the quals that they are tested by */
	bool needs_tuples; /* one of those cannot go by the columns' values alone */
	List *stored_quals; /* those that stripes can test before any other */
	List *columns;		/* of the index, as expressions */
	List *
		stepwise; /* ZmGroupKeyPlans: expressions, each with a bucket on which it is constant */
} ZmRowsPlan;

/* The query wants only its first rows or groups, in an order that starts with this key. */
typedef struct ZmLimitPlan
{
	int count; /* 0 if it wants all */
	int key;   /* its number; for a scan, that of the index's column */
	ZmSide start;
	bool nulls_first;
	Oid sort_operator;
	Oid collation;
} ZmLimitPlan;

typedef struct ZmScanPlan
{
	ZmSearchPlan search;
	bool may_stop;	  /* before the last row */
	bool has_stripes; /* the rest is set only then */
	ZmRowsPlan
		rows; /* whose residual is the node's own qual, and is left out */
	bool stores_quals; /* the stored quals are all that there are */
	bool may_copy; /* the query cannot tell a stripe's values from the heap's */
	bool
		may_be_current; /* a cursor on the query could be named in WHERE CURRENT OF */

	ZmLimitPlan limit;
} ZmScanPlan;

/* A term of an aggregate's input: see plan/aggregate/aggregate_terms.c. */
typedef struct ZmTermPlan
{
	ZmFilterSet filters;
	int column;		/* of the index, or -1 */
	bool of_nulls;	/* its rows are those where the column is NULL */
	Expr *constant; /* or NULL */
	List *
		computed; /* in place of either: the arguments, to be evaluated on each row */
} ZmTermPlan;

typedef struct ZmOutputPlan
{
	Aggref *aggref;
	ZmAggregateType type;
	List *terms; /* ZmTermPlans */
	bool
		is_distinct; /* the Aggref does not say so, as core would not combine it */
} ZmOutputPlan;

/* The most that a query can have of these. */
#define ZM_MAX_FILTERS 64

/* One of the distinct conditions of FILTER and CASE. */
typedef struct ZmFilterPlan
{
	Expr *clause; /* as it is evaluated on rows */
	ZmConditionPlan condition;
	bool is_exact;		/* the condition decides it on any row */
	bool holds_for_all; /* the rows that everyone sees: a constraint says so */
	uint32 tested;		/* the columns of the condition */
	bool is_of_categories; /* a cohort's constants can decide it */
	uint32 categories;	   /* the columns that it then needs */
} ZmFilterPlan;

typedef struct ZmAggregatePlan
{
	ZmSearchPlan search;
	ZmRowsPlan rows;
	List *params;  /* the Params whose change calls for a rescan */
	List *keys;	   /* ZmGroupKeyPlans, from which the query's own keys follow */
	List *outputs; /* ZmOutputPlans */
	List *filters; /* ZmFilterPlans */
	bool needs_rows;   /* no summary can stand in for them */
	ZmLimitPlan limit; /* if the order starts with a key ... */
	ZmLimitPlan best;  /* ... or with an output */

	/* What rollups must have to answer.  The masks have a bit for each column. */
	bool suits_rollups;
	List *category_quals;  /* the residual quals that are of categories alone */
	uint32 qual_columns;   /* whose constants those quals need */
	uint32 key_columns;	   /* whose constants the keys need */
	uint32 needed_columns; /* that cohorts must likely be parted by */
} ZmAggregatePlan;

extern int zm_stored_column(const ZmIndex *index, const List *columns,
							const Node *expr);

extern CustomScan *zm_pack_scan(ZmScanPlan *plan);
extern ZmScanPlan *zm_unpack_scan(const Plan *packed);
extern CustomScan *zm_pack_ordered(ZmOrderedPlan *plan);
extern ZmOrderedPlan *zm_unpack_ordered(const Plan *packed);
extern CustomScan *zm_pack_skip(ZmSkipPlan *plan);
extern ZmSkipPlan *zm_unpack_skip(const Plan *packed);
extern CustomScan *zm_pack_aggregate(ZmAggregatePlan *plan);
extern ZmAggregatePlan *zm_unpack_aggregate(const Plan *packed);

#endif /* ZM_PLANS_H */
