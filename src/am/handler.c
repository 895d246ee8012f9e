/*
 * handler.c
 *	  Describes the access method to the server.
 *
 * The server reaches the index through these callbacks for builds, writes,
 * VACUUM and bitmap scans.  There is no amgettuple, as the index has no TIDs.
 * Our own plan nodes come in by the planner's hooks instead; see zonemap.c.
 */
#include "postgres.h"

#include "commands/vacuum.h"

#include "am/am.h"
#include "compat.h"
#include "maintain/maintain.h"
#include "plan/bitmap_cost.h"

PG_FUNCTION_INFO_V1(zonemap_handler);

static IndexBuildResult *
build(Relation heap, Relation rel, IndexInfo *info)
{
	return zm_build(heap, rel, info, zm_build_options(rel));
}

static void
build_empty(Relation rel)
{
	zm_build_empty(rel, zm_build_options(rel));
}

/*
 * Is this a zonemap index?  A partitioned one, which has no pages, does not
 * count.
 */
bool
zm_is_zonemap(Relation rel)
{
	return rel->rd_rel->relkind == RELKIND_INDEX &&
		   rel->rd_indam->aminsert == zm_insert;
}

/* Returns the access method's properties and callbacks. */
Datum
zonemap_handler(PG_FUNCTION_ARGS)
{
	IndexAmRoutine *am = makeNode(IndexAmRoutine);

	am->amstrategies = 0; /* a kind may bring any number of its own */
	am->amsupport = ZM_NPROCS;
	am->amoptsprocnum = ZM_OPTIONS_PROC;
	am->amcanmulticol = true;
	am->amcaninclude = true;
	am->amoptionalkey = true;
	am->amsearcharray = true;
	am->amsearchnulls = true;
#if ZM_HAVE_SUMMARIZING_AM
	am->amsummarizing = true;
#endif
#if ZM_HAVE_PARALLEL_BUILD
	am->amcanbuildparallel = true;
#endif
	/* Sealing evaluates index expressions, which need not be parallel safe. */
	am->amparallelvacuumoptions = VACUUM_OPTION_NO_PARALLEL;

	am->ambuild = build;
	am->ambuildempty = build_empty;
	am->aminsert = zm_insert;
	am->ambulkdelete = zm_bulk_delete;
	am->amvacuumcleanup = zm_vacuum_cleanup;
	am->amcostestimate = zm_cost_bitmap;
	am->amoptions = zm_options;
	am->amvalidate = zm_validate;
	am->ambeginscan = zm_begin_scan;
	am->amrescan = zm_rescan;
	am->amgetbitmap = zm_get_bitmap;
	am->amendscan = zm_end_scan;

	PG_RETURN_POINTER(am);
}
