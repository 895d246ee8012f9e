/*
 * report.c
 *	  What the plan nodes tell EXPLAIN.
 *
 * The nodes show their index, clauses and counters under the same labels.
 * Under a plain EXPLAIN the index is not open, so only the plan may be read.
 */
#include "postgres.h"

#include "nodes/makefuncs.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/ruleutils.h"

#include "compat.h"
#include "exec/report.h"

#if ZM_HAVE_SEPARATE_EXPLAIN_HEADERS
#include "commands/explain_format.h"
#include "commands/explain_state.h"
#endif

static char *
deparse(Expr *expr, CustomScanState *node, List *ancestors, ExplainState *es)
{
	List *context =
		set_deparse_context_plan(es->deparse_cxt, node->ss.ps.plan, ancestors);

	return deparse_expression((Node *) expr, context, es->verbose, false);
}

/* Shows the AND of the clauses under a label, unless there are none. */
void
zm_explain_clauses(const char *label, List *clauses, CustomScanState *node,
				   List *ancestors, ExplainState *es)
{
	if (clauses != NIL)
		ExplainPropertyText(
			label, deparse(make_ands_explicit(clauses), node, ancestors, es),
			es);
}

/* Shows a list of expressions under a label. */
void
zm_explain_list(const char *label, List *exprs, CustomScanState *node,
				List *ancestors, ExplainState *es)
{
	List *items = NIL;
	ListCell *cell;

	foreach(cell, exprs)
		items = lappend(items, deparse(lfirst(cell), node, ancestors, es));
	ExplainPropertyList(label, items, es);
}

/* Shows sort keys under a label, as ORDER BY would spell them. */
void
zm_explain_order(const char *label, List *keys, CustomScanState *node,
				 List *ancestors, ExplainState *es)
{
	List *items = NIL;

	for (int i = 0; i < list_length(keys); i++)
	{
		const ZmSortKeyPlan *key = list_nth(keys, i);
		bool descending = key->start == ZM_UPPER;
		const char *nulls = key->nulls_first ? " NULLS FIRST" : " NULLS LAST";

		items = lappend(
			items, psprintf("%s%s%s", deparse(key->expr, node, ancestors, es),
							descending ? " DESC" : "",
							key->nulls_first == descending ? "" : nulls));
	}
	ExplainPropertyList(label, items, es);
}

/* Shows a counter, under ANALYZE only.  It is a total over loops and workers. */
void
zm_explain_counter(const char *label, uint64 count, ExplainState *es)
{
	if (es->analyze)
		ExplainPropertyUInteger(label, NULL, count, es);
}

/* Shows a counter that the text format leaves out when it is zero. */
void
zm_explain_rare_counter(const char *label, uint64 count, ExplainState *es)
{
	if (count > 0 || es->format != EXPLAIN_FORMAT_TEXT)
		zm_explain_counter(label, count, es);
}

/* Shows the index, the clauses that it judges, and the counts of zones. */
void
zm_explain_search(const ZmNodeSearch *search, List *ancestors, ExplainState *es)
{
	const char *name = get_rel_name(search->plan->index);
	bool by_locator;

	if (es->format == EXPLAIN_FORMAT_TEXT)
		name = quote_identifier(name);
	ExplainPropertyText("Index Name", name, es);
	zm_explain_clauses("Zone Cond", search->plan->clauses, search->node,
					   ancestors, es);
	if (!es->analyze)
		return;

	by_locator = zm_source_counter(search->source, ZM_COUNT_BY_LOCATOR) > 0;
	if (!by_locator ||
		zm_source_counter(search->source, ZM_COUNT_BY_ZONES) == 0)
		ExplainPropertyText("Found By", by_locator ? "locator" : "zones", es);
	else
		ExplainPropertyText("Found By", "locator and zones", es);
	zm_explain_rare_counter(
		"Locator Pages Read",
		zm_source_counter(search->source, ZM_COUNT_LOCATOR_PAGES), es);
	zm_explain_counter("Heap Pages Read",
					   zm_source_counter(search->source, ZM_COUNT_HEAP_PAGES),
					   es);
	zm_explain_rare_counter(
		"Pages From Stripes",
		zm_source_counter(search->source, ZM_COUNT_STRIPE_PAGES), es);
	zm_explain_counter("Zones Read",
					   zm_source_counter(search->source, ZM_COUNT_READ), es);
	zm_explain_counter("Zones Skipped",
					   zm_source_counter(search->source, ZM_COUNT_SKIPPED), es);
	zm_explain_rare_counter(
		"Zones Without Usable Bounds",
		zm_source_counter(search->source, ZM_COUNT_UNBOUNDED), es);
}
