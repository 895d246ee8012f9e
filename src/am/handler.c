/*
 * handler.c
 *	  Describes the two access methods to the server.
 *
 * The server reaches the index through these callbacks for builds, writes,
 * VACUUM and bitmap scans.  Our own plan nodes come in by the planner's hooks
 * instead; see zonemap.c.
 *
 * A zonemap_unique is the same index, for constraints.  The server checks those
 * through amgettuple, and takes all of a HOT chain to have one key.  So it has that
 * callback, and is not "summarizing".
 */
#include "postgres.h"

#include "commands/vacuum.h"
#include "utils/guc.h"
#include "utils/regproc.h"

#include "am/am.h"
#include "compat.h"
#include "maintain/build_progress.h"
#include "maintain/maintain.h"
#include "plan/scan/bitmap_cost.h"
#include "unique/unique.h"

PG_FUNCTION_INFO_V1(zonemap_handler);
PG_FUNCTION_INFO_V1(zonemap_unique_handler);

static IndexBuildResult *
build(Relation heap, Relation rel, IndexInfo *info)
{
	zm_prepare_build(heap, rel, info);
	return zm_build(heap, rel, info, zm_build_options(rel), NULL);
}

/* A key is checked only against equal ones, so no other operator could be enforced. */
static void
check_exclusion(const IndexInfo *info)
{
	for (int i = 0;
		 info->ii_ExclusionOps != NULL && i < info->ii_NumIndexKeyAttrs; i++)
	{
		if (info->ii_ExclusionStrats[i] != BTEqualStrategyNumber)
			ereport(
				ERROR,
				(errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				 errmsg(
					 "a zonemap_unique constraint cannot exclude by operator %s",
					 format_operator(info->ii_ExclusionOps[i])),
				 errdetail("It can exclude only equal values."),
				 errhint("Use a GiST index.")));
	}
}

static IndexBuildResult *
build_unique(Relation heap, Relation rel, IndexInfo *info)
{
	bool is_checked = info->ii_Unique || info->ii_ExclusionOps != NULL;
	IndexBuildResult *result;

	zm_prepare_build(heap, rel, info);
	zm_check_key_columns(rel);
	check_exclusion(info);
	result = zm_build(heap, rel, info, zm_build_options(rel),
					  is_checked ? zm_refuse_duplicates : NULL);

	/*
	 * The server would now check an exclusion constraint again, by a search for each row, which takes
	 * ten times as long as the build.  This is how its own reindex_index() turns that off.
	 */
	info->ii_ExclusionOps = info->ii_ExclusionProcs = NULL;
	info->ii_ExclusionStrats = NULL;
	return result;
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
	return rel->rd_rel->relkind == RELKIND_INDEX && zm_has_our_method(rel);
}

/* The same, or a partitioned index of those. */
bool
zm_has_our_method(Relation rel)
{
	return rel->rd_indam != NULL &&
		   rel->rd_indam->ambulkdelete == zm_bulk_delete;
}

#if ZM_HAVE_UNIQUE_AM
/* Our strategies are numbered as a B-tree's.  Constraints ask only for equality. */
static StrategyNumber
strategy_for(CompareType type, Oid family)
{
	return type == COMPARE_EQ ? BTEqualStrategyNumber : InvalidStrategy;
}
#endif

static IndexAmRoutine *
shared_routine(void)
{
	IndexAmRoutine *am = makeNode(IndexAmRoutine);

	am->amstrategies = 0; /* a kind may bring any number of its own */
	am->amsupport = ZM_NPROCS;
	am->amoptsprocnum = ZM_OPTIONS_PROC;
	am->amcanorder = zm_admits_ordering();
	am->amcanmulticol = true;
	am->amcaninclude = true;
	am->amoptionalkey = true;
	am->amsearcharray = true;
	am->amsearchnulls = true;
	am->ampredlocks = true;
	am->amcanunique = true; /* so that refusal.c can say why not */
#if ZM_HAVE_UNIQUE_AM
	/* A zonemap needs this only to get as far as that refusal on a partitioned table. */
	am->amtranslatecmptype = strategy_for;
#endif
#if ZM_HAVE_PARALLEL_BUILD
	am->amcanbuildparallel = true;
#endif
	/* Sealing evaluates index expressions, which need not be parallel safe. */
	am->amparallelvacuumoptions = VACUUM_OPTION_NO_PARALLEL;

	am->ambuildempty = build_empty;
	am->ambulkdelete = zm_bulk_delete;
	am->amvacuumcleanup = zm_vacuum_cleanup;
	am->amcostestimate = zm_cost_bitmap;
	am->amproperty = zm_property;
	am->ambuildphasename = zm_build_phase_name;
	am->amvalidate = zm_validate;
	am->amgetbitmap = zm_get_bitmap;
	return am;
}

#if ZM_HAVE_SUMMARIZING_AM
/*
 * A server that was configured with --enable-cassert asserts that a summarizing index has no
 * included columns, though nothing depends on that.  It asks the method and not the index, so
 * there we do without HOT updates of indexed columns.  Define ZM_ALWAYS_SUMMARIZING to test them
 * on a server that has had that assertion, in makeIndexInfo(), taken out.
 */
static bool
may_summarize(void)
{
#ifdef ZM_ALWAYS_SUMMARIZING
	return true;
#else
	static const char *assertions;

	/* From 18 on the planner calls the handler several times for each operator of any query. */
	if (assertions == NULL)
		assertions = GetConfigOption("debug_assertions", false, false);
	return strcmp(assertions, "off") == 0;
#endif
}
#endif

/* Returns the properties and callbacks of zonemap. */
Datum
zonemap_handler(PG_FUNCTION_ARGS)
{
	IndexAmRoutine *am = shared_routine();

#if ZM_HAVE_SUMMARIZING_AM
	am->amsummarizing = may_summarize();
#endif
	am->amoptions = zm_options;
	am->ambuild = build;
	am->aminsert = zm_insert;
	am->ambeginscan = zm_begin_scan;
	am->amrescan = zm_rescan;
	am->amendscan = zm_end_scan;
	PG_RETURN_POINTER(am);
}

/* Returns those of zonemap_unique. */
Datum
zonemap_unique_handler(PG_FUNCTION_ARGS)
{
	IndexAmRoutine *am = shared_routine();

#if ZM_HAVE_UNIQUE_AM
	am->amproperty = NULL;
#endif
	am->amoptions = zm_unique_options;
	am->ambuild = build_unique;
	am->aminsert = zm_unique_insert;
	am->ambeginscan = zm_begin_scan;
	am->amrescan = zm_restart_tuples;
	am->amgettuple = zm_get_tuple;
	am->amendscan = zm_end_tuples;
	PG_RETURN_POINTER(am);
}
