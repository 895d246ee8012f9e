/*
 * report.h
 *	  What the plan nodes tell EXPLAIN.
 */
#ifndef ZM_REPORT_H
#define ZM_REPORT_H

#include "commands/explain.h"

#include "exec/node_search.h"

extern void zm_explain_search(const ZmNodeSearch *search, List *ancestors,
							  ExplainState *es);
extern void zm_explain_clauses(const char *label, List *clauses,
							   CustomScanState *node, List *ancestors,
							   ExplainState *es);
extern void zm_explain_list(const char *label, List *exprs,
							CustomScanState *node, List *ancestors,
							ExplainState *es);
extern void zm_explain_order(const char *label, List *keys,
							 CustomScanState *node, List *ancestors,
							 ExplainState *es);
extern void zm_explain_counter(const char *label, uint64 count,
							   ExplainState *es);
extern void zm_explain_rare_counter(const char *label, uint64 count,
									ExplainState *es);

#endif /* ZM_REPORT_H */
