/*
 * zonemap.c
 *	  The library's entry point: settings and planner hooks.
 *
 * The planner opens a table's indexes, and so loads us, before it calls the
 * hooks that add paths.  That is why no preload is needed.
 */
#include "postgres.h"

#include "optimizer/paths.h"
#include "optimizer/plancat.h"
#include "optimizer/planner.h"
#include "utils/guc.h"
#include "utils/plancache.h"

#include "am/am.h"
#include "exec/nodes.h"
#include "plan/aggregate/aggregates.h"
#include "plan/join/joins.h"
#include "plan/scan/bitmap_cost.h"
#include "plan/scan/paths.h"
#include "plan/scan/scrolling.h"
#include "plan/scan/statistics.h"
#include "plan/skip/skip.h"
#include "search/source.h"
#include "storage/wait.h"

PG_MODULE_MAGIC;

#if PG_VERSION_NUM < 160000
void _PG_init(void); /* NOLINT(bugprone-reserved-identifier) */
#endif

/* The hidden ones are the spellings of a Boolean that the server's own such settings accept. */
static const struct config_enum_entry float_sums_options[] = {
	{"auto", ZM_FLOAT_SUMS_AUTO, false}, {"on", ZM_FLOAT_SUMS_ON, false},
	{"off", ZM_FLOAT_SUMS_OFF, false},	 {"true", ZM_FLOAT_SUMS_ON, true},
	{"yes", ZM_FLOAT_SUMS_ON, true},	 {"1", ZM_FLOAT_SUMS_ON, true},
	{"false", ZM_FLOAT_SUMS_OFF, true},	 {"no", ZM_FLOAT_SUMS_OFF, true},
	{"0", ZM_FLOAT_SUMS_OFF, true},		 {NULL, 0, false},
};

static planner_hook_type next_planner_hook;
static get_relation_info_hook_type next_info_hook;
static get_relation_stats_hook_type next_column_hook;
static get_index_stats_hook_type next_expression_hook;
static set_rel_pathlist_hook_type next_rel_hook;
static create_upper_paths_hook_type next_upper_hook;

static void
info_hook(PlannerInfo *root, Oid table, bool is_parent, RelOptInfo *rel)
{
	if (next_info_hook != NULL)
		next_info_hook(root, table, is_parent, rel);
	zm_hide_ordering(rel);
	zm_put_ours_last(rel);
	zm_forbid_leaking_bitmaps(root, rel);
}

static bool
column_hook(PlannerInfo *root, RangeTblEntry *rte, AttrNumber attno,
			VariableStatData *vardata)
{
	return (next_column_hook != NULL &&
			next_column_hook(root, rte, attno, vardata)) ||
		   zm_column_statistics(root, rte, attno, vardata);
}

static bool
expression_hook(PlannerInfo *root, Oid index, AttrNumber attno,
				VariableStatData *vardata)
{
	return (next_expression_hook != NULL &&
			next_expression_hook(root, index, attno, vardata)) ||
		   zm_expression_statistics(root, index, attno, vardata);
}

static void
rel_hook(PlannerInfo *root, RelOptInfo *rel, Index rti, RangeTblEntry *rte)
{
	zm_drop_refused_bitmaps(root, rel);

	/* Other hooks go first, so that plan/scan/other_storage.c sees their paths. */
	if (next_rel_hook != NULL)
		next_rel_hook(root, rel, rti, rte);
	zm_add_scan_paths(root, rel);
}

static RelOptInfo *
join_hook(PlannerInfo *root, int nlevels, List *rels)
{
	zm_add_keyed_scans(root, rels);
	return zm_search_joins(root, nlevels, rels);
}

static void
upper_hook(PlannerInfo *root, UpperRelationKind stage, RelOptInfo *input_rel,
		   RelOptInfo *output_rel, void *extra)
{
	if (next_upper_hook != NULL)
		next_upper_hook(root, stage, input_rel, output_rel, extra);
	if (stage == UPPERREL_GROUP_AGG)
		zm_add_aggregate_paths(root, input_rel, output_rel, extra);
	if (stage == UPPERREL_DISTINCT)
		zm_add_distinct_paths(root, input_rel, output_rel);
	if (stage == UPPERREL_GROUP_AGG || stage == UPPERREL_DISTINCT)
		zm_add_skip_paths(root, stage, input_rel, output_rel);
	if (stage == UPPERREL_FINAL)
	{
		zm_keep_cursor_scrolling(root, output_rel);
		zm_finish_upper_paths(root, output_rel);
	}
}

/*
 * Notes a cursor's options, which the planner keeps nowhere that the other
 * hooks could see them.
 */
static PlannedStmt *
plan_hook(Query *query, const char *text, int options, ParamListInfo params)
{
	int outer_options = zm_cursor_options;
	PlannedStmt *plan;

	zm_cursor_options = options;
	PG_TRY();
	{
		plan = next_planner_hook(query, text, options, params);
	}
	PG_FINALLY();
	{
		zm_cursor_options = outer_options;
	}
	PG_END_TRY();
	return plan;
}

/* Defines an assign hook, so that no plan outlives the value that it was cached under. */
#define REPLAN_ON_CHANGE(type, name) \
	static void assign_##name(type value, void *extra) \
	{ \
		if (value != zm_##name) \
			ResetPlanCache(); \
	}

REPLAN_ON_CHANGE(bool, enable)
REPLAN_ON_CHANGE(bool, enable_locator)
REPLAN_ON_CHANGE(bool, enable_rollups)
REPLAN_ON_CHANGE(bool, report_misses)
REPLAN_ON_CHANGE(int, float_sums)

/* Defines the settings and the index options, and installs the hooks. */
void
_PG_init(void)
{
	DefineCustomBoolVariable(
		"zonemap.enable", "Enables the planner's use of zonemap's plan nodes.",
		"Bitmap scans of zonemap indexes remain possible when this is off.",
		&zm_enable, true, PGC_USERSET, GUC_EXPLAIN, NULL, assign_enable, NULL);
	DefineCustomBoolVariable(
		"zonemap.enable_locator", "Enables searches of zonemap's locators.",
		"When this is off, searches use the zones alone. Locators are still kept up.",
		&zm_enable_locator, true, PGC_USERSET, GUC_EXPLAIN, NULL,
		assign_enable_locator, NULL);
	DefineCustomBoolVariable(
		"zonemap.enable_rollups",
		"Enables the use of zonemap's rollups by aggregates.",
		"When this is off, rollups are still kept up.", &zm_enable_rollups,
		true, PGC_USERSET, GUC_EXPLAIN, NULL, assign_enable_rollups, NULL);
	DefineCustomEnumVariable(
		"zonemap.float_sums",
		"Lets summaries answer sums of floating-point values.",
		"They can then differ from a sequential scan's by rounding. "
		"With auto they do if the table could be read in parallel, which has the same effect.",
		&zm_float_sums, ZM_FLOAT_SUMS_AUTO, float_sums_options, PGC_USERSET,
		GUC_EXPLAIN, NULL, assign_float_sums, NULL);
	DefineCustomBoolVariable(
		"zonemap.report_misses",
		"Sends a notice when an aggregate has to read a table that has a zonemap.",
		"It says what stood in the way, and what to change.", &zm_report_misses,
		false, PGC_USERSET, 0, NULL, assign_report_misses, NULL);
	DefineCustomStringVariable(
		"zonemap.debug_wait_point",
		"Names a place where this backend waits for an advisory lock.",
		"This is for zonemap's own tests.", &zm_wait_point_name, "", PGC_SUSET,
		GUC_NOT_IN_SAMPLE | GUC_NO_SHOW_ALL, NULL, NULL, NULL);
	MarkGUCPrefixReserved("zonemap");

	zm_our_estimator = zm_cost_bitmap;
	zm_options_register();
	zm_ordering_register();
	zm_refusal_register();
	zm_misses_register();
	RegisterCustomScanMethods(&zm_scan_methods);
	RegisterCustomScanMethods(&zm_ordered_methods);
	RegisterCustomScanMethods(&zm_skip_methods);
	RegisterCustomScanMethods(&zm_aggregate_methods);
	RegisterCustomScanMethods(&zm_regroup_methods);

	next_planner_hook = planner_hook != NULL ? planner_hook : standard_planner;
	planner_hook = plan_hook;
	next_info_hook = get_relation_info_hook;
	get_relation_info_hook = info_hook;
	next_column_hook = get_relation_stats_hook;
	get_relation_stats_hook = column_hook;
	next_expression_hook = get_index_stats_hook;
	get_index_stats_hook = expression_hook;
	next_rel_hook = set_rel_pathlist_hook;
	set_rel_pathlist_hook = rel_hook;
	zm_next_join_search = join_search_hook;
	join_search_hook = join_hook;
	next_upper_hook = create_upper_paths_hook;
	create_upper_paths_hook = upper_hook;
}
