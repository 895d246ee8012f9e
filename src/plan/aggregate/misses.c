/*
 * misses.c
 *	  Tells the user why an aggregate reads the heap.
 *
 * While a grouping is planned we note what stood in the way.  Once it is known which plan won, the
 * note is dropped, or sent as a notice if zonemap.report_misses is on.  From PostgreSQL 18 on it is
 * also kept for EXPLAIN, for as long as the memory in which the plan was made.  A note is put into
 * words only when someone asks.
 */
#include "postgres.h"

#include "access/xact.h"
#include "commands/explain.h"
#include "nodes/nodeFuncs.h"
#include "parser/parsetree.h"
#include "port/pg_bitutils.h"
#include "utils/lsyscache.h"
#include "utils/ruleutils.h"

#include "compat.h"
#include "plan/aggregate/misses.h"
#include "plan/clause/rows.h"
#include "segment/segment.h"
#include "storage/meta.h"

#if ZM_HAVE_SEPARATE_EXPLAIN_HEADERS
#include "commands/explain_format.h"
#include "commands/explain_state.h"
#endif

bool zm_report_misses = false;

typedef struct Note
{
	MemoryContextCallback forget;
	struct Note *next;
	const PlannerInfo *root;
	Oid table; /* that the query names */
	Oid owner; /* of the expression's columns: that table, or a partition */
	ZmMiss miss;
	bool is_settled;
	bool is_shown; /* once it is settled: EXPLAIN is still to show it */
} Note;

/* Those of every plan that is still in memory, the newest first. */
static Note *notes;

/* Each sentence has at most one %s, for the expression. */
static const struct
{
	const char *reason;
	const char *remedy;
} wordings[] = {
	[ZM_MISS_JOIN] = {"The table cannot be aggregated before it is joined.",
					  "Aggregate it in a subquery, and join the result."},
	[ZM_MISS_UNJOINED] =
		{"%s could fail on a row that does not join.",
		 "Join each table by equality with one indexed column."},
	[ZM_MISS_SETTING] = {"A setting rules out the plan.",
						 "Turn enable_indexscan and enable_hashagg on."},
	[ZM_MISS_UNUSABLE] =
		{"The index is partial, or the table is sampled, inherited from or not stored in its heap.",
		 "Summaries need an index with no WHERE clause, and a scan of one whole heap."},
	[ZM_MISS_SYSTEM_COLUMN] =
		{"Only the heap has %s.",
		 "Leave system columns and whole rows out of the query."},
	[ZM_MISS_COLUMN] = {"Column %s is not in the index.",
						"Add it to the index's INCLUDE list."},
	[ZM_MISS_FLOATS] =
		{"%s adds floating-point values, and their order could change its last digits.",
		 "Set zonemap.float_sums to on."},
	[ZM_MISS_SERIALIZABLE] = {"A serializable transaction must read every row.",
							  "Run the query at REPEATABLE READ."},
	[ZM_MISS_NO_STRIPES] =
		{"Its totals do not suit the query, and it keeps no stripes.",
		 "Set its option stripes to on, and REINDEX it."},
	[ZM_MISS_UNSTORED] =
		{"Its stripes lack most values of %s.",
		 "Name a key column in INCLUDE too. Long values are never stored."},
	[ZM_MISS_STALE] = {"Much of the table has changed since it was vacuumed.",
					   "Run VACUUM on it."},
	[ZM_MISS_COST] = {"Another plan was estimated to be cheaper.",
					  "If it is not, run VACUUM ANALYZE on the table."},
};

static void
forget_note(void *arg)
{
	Note **link = &notes;

	while (*link != arg)
		link = &(*link)->next;
	*link = (*link)->next;
}

/* Could anyone be told of a miss? */
bool
zm_wants_misses(void)
{
	return zm_report_misses || ZM_HAVE_EXPLAIN_PLAN_HOOK;
}

/* Why the index's stripes cannot give the values that these expressions read. */
ZmMiss
zm_miss_of_stripes(const ZmMatch *match, Node *exprs)
{
	uint32 columns = 0;
	Node *unindexed = zm_find_unindexed(match, exprs, &columns);
	ZmStripeStats stats;

	if (match->index->partial)
		return (ZmMiss){ZM_MISS_UNUSABLE};
	if (unindexed != NULL)
		return (ZmMiss){((Var *) unindexed)->varattno > 0
							? ZM_MISS_COLUMN
							: ZM_MISS_SYSTEM_COLUMN,
						unindexed};
	if (IsolationIsSerializable())
		return (ZmMiss){ZM_MISS_SERIALIZABLE};
	if (!zm_has_stripes(match->index))
		return (ZmMiss){ZM_MISS_NO_STRIPES};
	stats = zm_meta_read_tail(match->index->rel).stripe_stats;
	if (stats.share == 0)
		return (ZmMiss){ZM_MISS_STALE};
	if ((columns &= ~stats.columns) != 0)
		return (ZmMiss){ZM_MISS_UNSTORED,
						zm_column_expr(match, pg_rightmost_one_pos32(columns))};
	return (ZmMiss){ZM_NO_MISS};
}

/* Notes how a grouping of this table went.  With no reason, it is a miss only if our path loses. */
void
zm_note_miss(PlannerInfo *root, const RelOptInfo *rel, ZmMiss miss)
{
	const RelOptInfo *owner = miss.index != NULL ? miss.index->rel : rel;
	Note *note;

	if (!zm_wants_misses())
		return;
	note = palloc(sizeof(Note));
	*note = (Note){.forget = {forget_note, note},
				   .next = notes,
				   .root = root,
				   .table = planner_rt_fetch(rel->relid, root)->relid,
				   .owner = planner_rt_fetch(owner->relid, root)->relid,
				   .miss = miss};
	MemoryContextRegisterResetCallback(CurrentMemoryContext, &note->forget);
	notes = note;
}

/* Has a grouping of this query been noted, and not yet settled? */
bool
zm_has_pending_misses(const PlannerInfo *root)
{
	for (const Note *note = notes; note != NULL; note = note->next)
	{
		if (note->root == root && !note->is_settled)
			return true;
	}
	return false;
}

/* Takes out what only a finished plan could put into words. */
static Node *
make_printable(Node *node, void *arg)
{
	if (node == NULL)
		return NULL;
	if (IsA(node, PlaceHolderVar))
		return make_printable((Node *) ((PlaceHolderVar *) node)->phexpr, arg);
	node = expression_tree_mutator(node, make_printable, arg);
	if (IsA(node, Var))
	{
		((Var *) node)->varno = 1;
		((Var *) node)->varnosyn = 0;
	}
	if (IsA(node, Param))
		((Param *) node)->paramkind = PARAM_EXTERN;
	if (IsA(node, Aggref))
		((Aggref *) node)->aggsplit = AGGSPLIT_SIMPLE;
	return node;
}

static char *
reason_of(const Note *note)
{
	const char *sentence = wordings[note->miss.reason].reason;
	const char *gap = strstr(sentence, "%s");
	char *expr;

	if (gap == NULL)
		return pstrdup(sentence);
	expr = deparse_expression(
		make_printable(unconstify(void *, note->miss.expr), NULL),
		deparse_context_for(get_rel_name(note->owner), note->owner), false,
		false);
	return psprintf("%.*s%s%s", (int) (gap - sentence), sentence, expr,
					gap + 2);
}

static void
send_notice(const Note *note)
{
	char *reason = reason_of(note);

	ereport(NOTICE,
			(note->miss.index != NULL
				 ? errmsg("summaries of index \"%s\" do not answer this query",
						  get_rel_name(note->miss.index->indexoid))
				 : errmsg("summaries of table \"%s\" do not answer this query",
						  get_rel_name(note->table)),
			 errdetail_internal("%s", reason),
			 errhint("%s", wordings[note->miss.reason].remedy)));
}

/* Call this once it is known whether the query's best path has our node. */
void
zm_settle_misses(const PlannerInfo *root, ZmServing serving)
{
	for (Note *note = notes; note != NULL; note = note->next)
	{
		if (note->root != root || note->is_settled)
			continue;
		note->is_settled = true;
		if (serving == ZM_SERVED_BY_ROWS && note->miss.reason == ZM_NO_MISS)
			note->miss.reason = ZM_MISS_COST;
		note->is_shown =
			note->miss.reason != ZM_NO_MISS && serving != ZM_SERVED_BY_ENDS;
		if (note->is_shown && zm_report_misses)
			send_notice(note);
	}
}

#if ZM_HAVE_EXPLAIN_PLAN_HOOK
static explain_per_plan_hook_type next_explain_hook;

static void
explain_note(const Note *note, ExplainState *es)
{
	const char *name = get_rel_name(
		note->miss.index != NULL ? note->miss.index->indexoid : note->table);
	const char *remedy = wordings[note->miss.reason].remedy;

	if (es->format == EXPLAIN_FORMAT_TEXT)
	{
		ExplainPropertyText(
			"Zonemap Miss",
			psprintf("%s: %s %s", name, reason_of(note), remedy), es);
		return;
	}
	ExplainOpenGroup("Zonemap Miss", NULL, true, es);
	ExplainPropertyText(
		note->miss.index != NULL ? "Index Name" : "Relation Name", name, es);
	ExplainPropertyText("Reason", reason_of(note), es);
	ExplainPropertyText("Remedy", remedy, es);
	ExplainCloseGroup("Zonemap Miss", NULL, true, es);
}

/* A plan that was just made shares its range table with the planner's state.  A cached one does not. */
static void
explain_misses(PlannedStmt *plan, IntoClause *into, ExplainState *es,
			   const char *query, ParamListInfo params,
			   QueryEnvironment *environment)
{
	List *found = NIL;
	ListCell *cell;

	if (next_explain_hook != NULL)
		next_explain_hook(plan, into, es, query, params, environment);

	/* The reasons follow from estimates, which COSTS OFF leaves out. */
	if (!es->costs && !es->verbose)
		return;
	for (Note *note = notes; note != NULL; note = note->next)
	{
		if (note->is_shown && note->root->glob->finalrtable == plan->rtable)
			found = lcons(note, found);
	}
	if (found == NIL)
		return;
	ExplainOpenGroup("Zonemap Misses", "Zonemap Misses", false, es);
	foreach(cell, found)
		explain_note(lfirst(cell), es);
	ExplainCloseGroup("Zonemap Misses", "Zonemap Misses", false, es);
}
#endif

/* Has EXPLAIN show the misses, where the server lets us. */
void
zm_misses_register(void)
{
#if ZM_HAVE_EXPLAIN_PLAN_HOOK
	next_explain_hook = explain_per_plan_hook;
	explain_per_plan_hook = explain_misses;
#endif
}
