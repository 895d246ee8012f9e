/*
 * node_search.c
 *	  What the plan nodes share: the index, the condition, and reading its pages.
 *
 * A search goes through the same steps in every node. zm_search_begin() opens
 * the index. zm_search_evaluate() turns the plan's program and the current
 * values of its arguments into a condition. zm_search_start() gives that to a
 * source, from which a reader then takes its pages.  A rescan goes back to the
 * second step.
 */
#include "postgres.h"

#include "access/genam.h"
#include "executor/executor.h"
#include "pgstat.h"

#include "condition/program.h"
#include "exec/node_search.h"

/*
 * Opens the index and sets up the source, the reader and the program, except
 * for a plain EXPLAIN.  The index is locked here, because a cached plan holds
 * no lock on it, and it may have been rebuilt.
 */
void
zm_search_begin(ZmNodeSearch *search, CustomScanState *node,
				const ZmSearchPlan *plan, int eflags)
{
	EState *estate = node->ss.ps.state;

	search->node = node;
	search->plan = plan;
	search->heap = node->ss.ss_currentRelation;
	if (eflags & EXEC_FLAG_EXPLAIN_ONLY)
		return;

	search->rel = index_open(plan->index, AccessShareLock);
	search->index = zm_index_open(search->rel);
	search->source =
		zm_source_create(search->index, search->heap, estate->es_snapshot,
						 estate->es_instrument != 0);
	zm_source_advise_skip(search->source,
						  plan->skips ? ZM_SKIP_PAYS : ZM_SKIP_NEVER);
	search->context = CreateExprContext(estate);
	zm_reader_begin(&search->reader, search->heap, estate->es_snapshot,
					node->ss.ps.ps_ExprContext->ecxt_per_tuple_memory,
					zm_source_next, search->source);
	search->reader.listener = zm_source_hear;
	search->reader.key_filter = zm_source_keep_wanted;

	zm_arguments_init(&search->arguments, &node->ss.ps, search->context,
					  plan->condition.arguments, plan->condition.risks);
	search->program =
		zm_program_load(plan->condition.code, search->index->columns,
						&search->arguments.arguments);
}

/*
 * Builds the condition from the arguments' current values.  Returns false the first
 * time that one of them fails.  The condition then admits too much, and the caller
 * must from now on test all of the query's clauses.
 */
bool
zm_search_evaluate(ZmNodeSearch *search)
{
	const ZmArguments *arguments = &search->arguments.arguments;
	bool had_failed = arguments->failures > 0;
	MemoryContext old;

	ResetExprContext(search->context);
	old = MemoryContextSwitchTo(search->context->ecxt_per_tuple_memory);
	search->cond = zm_program_run(search->program);
	MemoryContextSwitchTo(old);
	return had_failed || arguments->failures == 0;
}

/* Drops the condition.  Call this in a rescan, while chgParam is still set. */
void
zm_search_rescan(ZmNodeSearch *search)
{
	const PlanState *node = &search->node->ss.ps;
	const Bitmapset *changed = node->chgParam;

	zm_source_stop(search->source);

	/*
	 * EvalPlanQual changes parameters without saying which.  So may another extension's
	 * node above us, since the server's own scans evaluate their keys at every rescan.
	 */
	if (node->state->es_epq_active != NULL || bms_is_empty(changed))
		changed = search->arguments.all_params;
	zm_program_invalidate(search->program, changed);
	search->cond = NULL;
}

/* Starts the source and the reader on the condition that was last evaluated. */
void
zm_search_start(ZmNodeSearch *search)
{
	ZmReader *reader = &search->reader;
	MemoryContext old;

	Assert(search->cond != NULL);

	pgstat_count_index_scan(search->rel);

	old = MemoryContextSwitchTo(search->context->ecxt_per_tuple_memory);
	zm_reader_start(reader, search->cond);
	zm_source_start(search->source, search->cond);
	MemoryContextSwitchTo(old);
}

/* Releases the pins and closes the index, if it was opened.  The lock stays. */
void
zm_search_end(ZmNodeSearch *search)
{
	if (search->rel == NULL)
		return;
	zm_reader_end(&search->reader);
	zm_source_stop(search->source);
	zm_source_release(search->source);
	index_close(search->rel, NoLock);
}

/* Returns a zeroed node state of this size, starting with a CustomScanState. */
CustomScanState *
zm_node_create(Size size, const CustomExecMethods *methods)
{
	CustomScanState *node = palloc0(size);

	Assert(size >= sizeof(CustomScanState));
	NodeSetTag(node, T_CustomScanState);
	node->methods = methods;
	return node;
}

/*
 * Compiles an expression, or a list of quals, to read the table's rows from this slot.
 * The node's own scan slot may be of another shape.
 */
ExprState *
zm_compile_for_slot(PlanState *node, const TupleTableSlot *slot, Node *source)
{
	TupleDesc desc = node->scandesc;
	const TupleTableSlotOps *ops = node->scanops;
	ExprState *state;

	node->scandesc = slot->tts_tupleDescriptor;
	node->scanops = slot->tts_ops;
	state = IsA(source, List) ? ExecInitQual((List *) source, node)
							  : ExecInitExpr((Expr *) source, node);
	node->scandesc = desc;
	node->scanops = ops;
	return state;
}
