/*
 * zonemap_storage_test.c
 *	  Stands in for an extension that keeps some of a table's rows elsewhere.
 *
 * A table in the schema "chunks" is a chunk.  If the schema "cold" has a table
 * of the same name and columns, its rows belong to the chunk too.
 *
 * To read such a chunk, each of its paths is replaced with an Append of that
 * path and a scan of the cold table.  To modify it no path is added: the cold
 * rows are moved into the heap when execution starts, but only if one of core's
 * nodes scans the chunk.
 *
 * Every chunk's RelOptInfo is claimed, unless zonemap_storage_test.claim is off.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/tableam.h"
#include "access/xact.h"
#include "catalog/namespace.h"
#include "executor/executor.h"
#include "executor/spi.h"
#include "nodes/extensible.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"
#include "optimizer/plancat.h"
#include "optimizer/restrictinfo.h"
#include "parser/parsetree.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"

PG_MODULE_MAGIC;

#if PG_VERSION_NUM < 160000
void _PG_init(void); /* NOLINT(bugprone-reserved-identifier) */
#endif

typedef struct ColdScanState
{
	CustomScanState base;
	Relation table;
	TableScanDesc scan;
	TupleTableSlot *slot;
} ColdScanState;

static bool claim = true;
static get_relation_info_hook_type next_info_hook;
static set_rel_pathlist_hook_type next_rel_hook;
static ExecutorStart_hook_type next_start_hook;

static bool
is_chunk(Oid relid)
{
	return OidIsValid(relid) &&
		   get_rel_namespace(relid) == get_namespace_oid("chunks", true);
}

static Oid
cold_table_of(Oid relid)
{
	if (!is_chunk(relid))
		return InvalidOid;
	return get_relname_relid(get_rel_name(relid),
							 get_namespace_oid("cold", true));
}

static void
begin_cold_scan(CustomScanState *node, EState *estate, int eflags)
{
	ColdScanState *state = (ColdScanState *) node;
	Oid chunk = RelationGetRelid(node->ss.ss_currentRelation);

	state->table = table_open(cold_table_of(chunk), AccessShareLock);
	state->scan = table_beginscan(state->table, estate->es_snapshot, 0, NULL);
	state->slot = table_slot_create(state->table, &estate->es_tupleTable);
}

static TupleTableSlot *
next_cold_row(ScanState *node)
{
	ColdScanState *state = (ColdScanState *) node;

	if (!table_scan_getnextslot(state->scan, ForwardScanDirection, state->slot))
		return NULL;
	return ExecCopySlot(node->ss_ScanTupleSlot, state->slot);
}

static bool
recheck_cold_row(ScanState *node, TupleTableSlot *slot)
{
	return true;
}

static TupleTableSlot *
exec_cold_scan(CustomScanState *node)
{
	return ExecScan(&node->ss, next_cold_row, recheck_cold_row);
}

static void
rescan_cold_scan(CustomScanState *node)
{
	table_rescan(((ColdScanState *) node)->scan, NULL);
}

static void
end_cold_scan(CustomScanState *node)
{
	ColdScanState *state = (ColdScanState *) node;

	table_endscan(state->scan);
	table_close(state->table, NoLock);
}

static const CustomExecMethods exec_methods = {
	.CustomName = "Cold Scan",
	.BeginCustomScan = begin_cold_scan,
	.ExecCustomScan = exec_cold_scan,
	.ReScanCustomScan = rescan_cold_scan,
	.EndCustomScan = end_cold_scan,
};

static Node *
create_cold_state(CustomScan *plan)
{
	ColdScanState *state = palloc0(sizeof(ColdScanState));

	NodeSetTag(state, T_CustomScanState);
	state->base.methods = &exec_methods;
	return (Node *) state;
}

static const CustomScanMethods scan_methods = {
	.CustomName = "Cold Scan",
	.CreateCustomScanState = create_cold_state,
};

static Plan *
plan_cold_scan(PlannerInfo *root, RelOptInfo *rel, CustomPath *path,
			   List *tlist, List *rinfos, List *children)
{
	CustomScan *plan = makeNode(CustomScan);

	plan->scan.plan.targetlist = tlist;
	plan->scan.plan.qual = extract_actual_clauses(rinfos, false);
	plan->scan.scanrelid = rel->relid;
	plan->methods = &scan_methods;
	return &plan->scan.plan;
}

static const CustomPathMethods path_methods = {
	.CustomName = "Cold Scan",
	.PlanCustomPath = plan_cold_scan,
};

/* The cold scan costs enough that any path without it would win. */
static Path *
append_cold_scan(PlannerInfo *root, RelOptInfo *rel, Path *heap)
{
	CustomPath *cold = makeNode(CustomPath);

	cold->path.pathtype = T_CustomScan;
	cold->path.parent = rel;
	cold->path.pathtarget = rel->reltarget;
	cold->path.param_info = heap->param_info;
	cold->path.rows = heap->rows;
	cold->path.total_cost = 1000;
	cold->methods = &path_methods;
	return (Path *) create_append_path(root, rel, list_make2(heap, cold), NIL,
									   NIL, PATH_REQ_OUTER(heap), 0, false, -1);
}

static void
info_hook(PlannerInfo *root, Oid relid, bool inhparent, RelOptInfo *rel)
{
	if (next_info_hook != NULL)
		next_info_hook(root, relid, inhparent, rel);
	if (claim && is_chunk(relid))
		rel->fdw_private = &claim;
}

static void
rel_hook(PlannerInfo *root, RelOptInfo *rel, Index rti, RangeTblEntry *rte)
{
	ListCell *cell;

	if (next_rel_hook != NULL)
		next_rel_hook(root, rel, rti, rte);
	if (IS_DUMMY_REL(rel) || !OidIsValid(cold_table_of(rte->relid)) ||
		bms_is_member((int) rti, root->all_result_relids))
		return;

	foreach(cell, rel->pathlist)
		lfirst(cell) = append_cold_scan(root, rel, lfirst(cell));
	rel->partial_pathlist = NIL;
}

static void
move_cold_rows(Oid chunk, Snapshot snapshot)
{
	const char *name = quote_identifier(get_rel_name(chunk));

	SPI_connect();
	SPI_execute(psprintf("WITH moved AS (DELETE FROM cold.%s RETURNING *) "
						 "INSERT INTO chunks.%s SELECT * FROM moved",
						 name, name),
				false, 0);
	SPI_finish();

	/* The statement that is starting must see them. */
	CommandCounterIncrement();
	snapshot->curcid = GetCurrentCommandId(false);
}

static void
prepare_targets(const QueryDesc *query, const Plan *plan)
{
	ListCell *cell;

	if (plan == NULL)
		return;
	if (IsA(plan, SeqScan) || IsA(plan, IndexScan) || IsA(plan, BitmapHeapScan))
	{
		int rti = (int) ((const Scan *) plan)->scanrelid;
		Oid relid = rt_fetch(rti, query->plannedstmt->rtable)->relid;

		if (list_member_int(query->plannedstmt->resultRelations, rti) &&
			OidIsValid(cold_table_of(relid)))
			move_cold_rows(relid, query->snapshot);
	}
	else if (IsA(plan, Append))
	{
		foreach(cell, ((const Append *) plan)->appendplans)
			prepare_targets(query, lfirst(cell));
	}
	prepare_targets(query, plan->lefttree);
	prepare_targets(query, plan->righttree);
}

static void
start_hook(QueryDesc *query, int eflags)
{
	if (!(eflags & EXEC_FLAG_EXPLAIN_ONLY))
		prepare_targets(query, query->plannedstmt->planTree);
	if (next_start_hook != NULL)
		next_start_hook(query, eflags);
	else
		standard_ExecutorStart(query, eflags);
}

void
_PG_init(void)
{
	DefineCustomBoolVariable("zonemap_storage_test.claim",
							 "Sets fdw_private in the RelOptInfo of a chunk.",
							 NULL, &claim, true, PGC_USERSET, 0, NULL, NULL,
							 NULL);

	next_info_hook = get_relation_info_hook;
	get_relation_info_hook = info_hook;
	next_rel_hook = set_rel_pathlist_hook;
	set_rel_pathlist_hook = rel_hook;
	next_start_hook = ExecutorStart_hook;
	ExecutorStart_hook = start_hook;
}
