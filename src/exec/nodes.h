/*
 * nodes.h
 *	  The plan nodes, as the planner and the library's entry point see them.
 *
 * A plan must be copyable, so the planner passes everything to a node in lists.
 * The enums here and in node_search.h name the members of those lists.
 */
#ifndef ZM_NODES_H
#define ZM_NODES_H

#include "exec/report.h"

/* The rest of the ordered scan's custom_private. */
typedef enum ZmOrderedItem
{
	ZM_ORDERED_KEYS = ZM_PRIVATE_NODE,
	ZM_ORDERED_HIDES_ROWS, /* must the qual come before the keys? */
	ZM_ORDERED_BY_LOCATOR, /* how many of the keys the locator is to give */
} ZmOrderedItem;

/* Each key is a list of these integers. */
typedef enum ZmSortItem
{
	ZM_SORT_COLUMN,
	ZM_SORT_START, /* a ZmSide */
	ZM_SORT_NULLS_FIRST,
	ZM_SORT_OPERATOR,
} ZmSortItem;

/* The rest of the aggregate node's custom_private. */
typedef enum ZmAggregateItem
{
	/* Each key is a list, as zm_group_key_init() takes it. */
	ZM_AGGREGATE_KEYS = ZM_PRIVATE_NODE,
	ZM_AGGREGATE_OUTPUTS,	  /* each a ZmAggregateType, and a list of terms */
	ZM_AGGREGATE_ALL_MATCHED, /* does ZM_ALL prove every qual? */
	ZM_AGGREGATE_FILTERS,	  /* each a list of ZmFilterItems */
	ZM_AGGREGATE_ROLLUPS, /* a list of ZmRollupItems, or NIL if they cannot answer */
} ZmAggregateItem;

/* A term of an aggregate's input: see plan/aggregate/aggregate_terms.c. */
typedef enum ZmTermItem
{
	ZM_TERM_NUMBERS, /* a list of ZmTermNumbers */
	ZM_TERM_PASSES,	 /* the filters that its rows pass */
	ZM_TERM_FAILS,	 /* and those that they do not */
} ZmTermItem;

typedef enum ZmTermNumber
{
	ZM_TERM_COLUMN,	  /* or -1 */
	ZM_TERM_OF_NULLS, /* its rows are those where the column is NULL */
	ZM_TERM_CONSTANT, /* its place in the cargo, or -1 */
} ZmTermNumber;

/* A filter's arguments follow the node's two lists in its custom_exprs. */
#define ZM_EXPRS_FIRST_FILTER 2

typedef enum ZmFilterItem
{
	ZM_FILTER_PROGRAM,
	ZM_FILTER_RISKS,
	ZM_FILTER_ALL_MATCHED,
	ZM_FILTER_CATEGORIES, /* NIL, or a list of one integer: the columns that it is of */
} ZmFilterItem;

/* These are integers, with a bit for each column. */
typedef enum ZmRollupItem
{
	ZM_ROLLUP_QUAL_COLUMNS,	  /* whose constants the quals of categories need */
	ZM_ROLLUP_KEY_COLUMNS,	  /* whose constants the keys need */
	ZM_ROLLUP_NEEDED_COLUMNS, /* that cohorts must likely be parted by */
} ZmRollupItem;

/*
 * Its custom_scan_tlist has what it groups by, the aggregates, and then these lists, each
 * wrapped in a RowExpr.  Anywhere else in such a plan, setrefs.c would make
 * their Vars refer to the node's output instead of the table.
 */
typedef enum ZmAggregateCargo
{
	ZM_CARGO_CLAUSES,
	ZM_CARGO_RESIDUAL,
	ZM_CARGO_ALL_QUALS,		 /* take the place of those if an argument fails */
	ZM_CARGO_COLUMNS,		 /* of the index, as expressions */
	ZM_CARGO_CATEGORY_QUALS, /* the residual ones that are of categories alone */
	ZM_CARGO_FILTERS,
	ZM_CARGO_CONSTANTS,
	ZM_CARGO_COUNT,
} ZmAggregateCargo;

extern const CustomScanMethods zm_scan_methods;
extern const CustomScanMethods zm_ordered_methods;
extern const CustomScanMethods zm_aggregate_methods;
extern const CustomScanMethods zm_regroup_methods;

#endif /* ZM_NODES_H */
