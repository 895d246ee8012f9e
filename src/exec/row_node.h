/*
 * row_node.h
 *	  What the nodes that return table rows have in common.
 */
#ifndef ZM_ROW_NODE_H
#define ZM_ROW_NODE_H

#include "commands/explain.h"

#include "exec/node_search.h"
#include "exec/scroll.h"

/* How the states of these nodes begin. */
typedef struct ZmRowNode
{
	CustomScanState node;
	ZmNodeSearch search;
	bool started; /* set by find_next, and cleared by a rescan */
	ExecScanAccessMtd find_next;
	ZmScroll *scroll; /* NULL unless a cursor may fetch backwards */

	/* The qual, if find_next applies it in place of ExecScan(). */
	bool tests_early;
	ExprState *early_qual;
} ZmRowNode;

extern Node *zm_row_node_create(Size size, const CustomExecMethods *methods);
extern void zm_row_node_begin(ZmRowNode *node, const ZmSearchPlan *plan,
							  int eflags, ExecScanAccessMtd find_next);
extern void zm_row_node_test_early(ZmRowNode *node);
extern TupleTableSlot *zm_row_node_exec(CustomScanState *node);
extern void zm_row_node_rescan(CustomScanState *node);
extern void zm_row_node_end(ZmRowNode *node);
extern void zm_row_node_explain(CustomScanState *node, List *ancestors,
								ExplainState *es);

#endif /* ZM_ROW_NODE_H */
