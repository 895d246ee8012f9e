/*
 * node_search.h
 *	  What the plan nodes share: the index, the condition, and reading its pages.
 */
#ifndef ZM_NODE_SEARCH_H
#define ZM_NODE_SEARCH_H

#include "nodes/execnodes.h"
#include "nodes/extensible.h"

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

#endif /* ZM_NODE_SEARCH_H */
