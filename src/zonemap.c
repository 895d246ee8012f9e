/*
 * zonemap.c
 *	  The library's entry point: settings and planner hooks.
 *
 * The planner opens a table's indexes, and so loads us, before it calls either
 * hook.  That is why no preload is needed.
 */
#include "postgres.h"

#include "optimizer/paths.h"
#include "utils/guc.h"

#include "am/am.h"
#include "exec/nodes.h"
#include "plan/paths.h"
#include "tree/wait.h"

PG_MODULE_MAGIC;

PGDLLEXPORT void _PG_init(void);

static set_rel_pathlist_hook_type next_rel_hook;

static void
rel_hook(PlannerInfo *root, RelOptInfo *rel, Index rti, RangeTblEntry *rte)
{
	if (next_rel_hook != NULL)
		next_rel_hook(root, rel, rti, rte);
	zm_add_scan_paths(root, rel);
}

void
_PG_init(void)
{
	DefineCustomBoolVariable(
		"zonemap.enable", "Enables the planner's use of zonemap's plan nodes.",
		"Bitmap scans of zonemap indexes remain possible when this is off.",
		&zm_enable, true, PGC_USERSET, GUC_EXPLAIN, NULL, NULL, NULL);
	DefineCustomStringVariable(
		"zonemap.debug_wait_point",
		"Names a place where this backend waits for an advisory lock.",
		"This is for zonemap's own tests.", &zm_wait_point_name, "", PGC_SUSET,
		GUC_NOT_IN_SAMPLE | GUC_NO_SHOW_ALL, NULL, NULL, NULL);
	MarkGUCPrefixReserved("zonemap");

	zm_options_register();
	RegisterCustomScanMethods(&zm_scan_methods);

	next_rel_hook = set_rel_pathlist_hook;
	set_rel_pathlist_hook = rel_hook;
}
