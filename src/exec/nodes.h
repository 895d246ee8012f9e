/*
 * nodes.h
 *	  The plan nodes, as the planner and the library's entry point see them.
 */
#ifndef ZM_NODES_H
#define ZM_NODES_H

#include "nodes/extensible.h"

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

typedef enum ZmFilterItem
{
	ZM_FILTER_PROGRAM,
	ZM_FILTER_RISKS,
	ZM_FILTER_ALL_MATCHED,
	ZM_FILTER_CATEGORIES, /* NIL, or a list of one integer: the columns that it is of */
} ZmFilterItem;

extern const CustomScanMethods zm_scan_methods;
extern const CustomScanMethods zm_ordered_methods;
extern const CustomScanMethods zm_aggregate_methods;
extern const CustomScanMethods zm_regroup_methods;

#endif /* ZM_NODES_H */
