/*
 * node_search.h
 *	  What the plan nodes share: the index, the condition, and reading its pages.
 */
#ifndef ZM_NODE_SEARCH_H
#define ZM_NODE_SEARCH_H

#include "nodes/execnodes.h"
#include "nodes/extensible.h"
#include "pgstat.h"

#include "compat.h"
#include "exec/arguments.h"
#include "exec/plans.h"
#include "heap/reader.h"
#include "search/source.h"

typedef struct ZmNodeSearch
{
	CustomScanState *node;
	const ZmSearchPlan *plan;
	Relation heap;
	Relation rel;
	ZmIndex *index;
	ZmNodeArguments arguments;
	ZmProgram *program;
	ExprContext *context; /* holds the condition until the next rescan */
	const ZmCond *cond;	  /* NULL until it is evaluated */
	ZmSource *source;
	ZmReader reader;
} ZmNodeSearch;

extern void zm_search_begin(ZmNodeSearch *search, CustomScanState *node,
							const ZmSearchPlan *plan, int eflags);
extern bool zm_search_evaluate(ZmNodeSearch *search);
extern void zm_search_rescan(ZmNodeSearch *search);
extern void zm_search_start(ZmNodeSearch *search);
extern void zm_search_end(ZmNodeSearch *search);
extern ExprState *zm_compile_for_slot(PlanState *node,
									  const TupleTableSlot *slot, Node *source);
extern CustomScanState *zm_node_create(Size size,
									   const CustomExecMethods *methods);

/*
 * Counts rows that the search has found in the index's statistics.  As for a B-tree, they are
 * all "read", and those that came from the heap are "fetched" too.  A row counts when the node
 * uses it or a qual rejects it, and so not if it was only looked at to find another.
 */
static inline void
zm_search_count_rows(const ZmNodeSearch *search, int count, bool from_heap)
{
	pgstat_count_index_tuples(search->rel, count);
	if (from_heap && pgstat_should_count_relation(search->rel))
		zm_count_heap_fetches(search->rel, count);
}

/* The same for rows that a qual has rejected, which EXPLAIN shows as well. */
static inline void
zm_search_count_rejects(const ZmNodeSearch *search, int count, bool from_heap)
{
	zm_search_count_rows(search, count, from_heap);
	InstrCountFiltered1(search->node, count);
}

#endif /* ZM_NODE_SEARCH_H */
