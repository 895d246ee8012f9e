/*
 * autovacuum.c
 *	  Says if a table's autovacuum settings will let its summaries go stale.
 *
 * A new row costs only its share of the table, so aggregates stay fast if VACUUM comes once for
 * every half percent of those.  A changed row can cost a segment, which has about 10,000 rows, so
 * it must come far sooner for those.  It must also remove a few dead rows, which by default it
 * leaves: their pages would never become all-visible.
 *
 * With stripes a changed row costs only its page, and a new one next to nothing.  The settings then
 * matter only once so many pages have changed that we are asked, and autovacuum is still waiting.
 */
#include "postgres.h"

#include "postmaster/autovacuum.h"
#include "utils/fmgrprotos.h"

#include "advice/health.h"
#include "advice/statement.h"

#define RECOMMENDED \
	"autovacuum_vacuum_threshold = 50, autovacuum_vacuum_scale_factor = 0.0001, " \
	"autovacuum_vacuum_insert_threshold = 1000, autovacuum_vacuum_insert_scale_factor = 0.005, " \
	"vacuum_index_cleanup = on"

/* Settings that wait for no more rows than these are eager enough. */
#define MOST_DEAD(rows) (1000 + 0.0005 * (rows))
#define MOST_INSERTED(rows) (10000 + 0.02 * (rows))

static int64
counted(PGFunction counter, Relation heap)
{
	return DatumGetInt64(
		DirectFunctionCall1(counter, ObjectIdGetDatum(RelationGetRelid(heap))));
}

/* The table's options, with the server's settings where it has none. */
static AutoVacOpts
effective_options(Relation heap)
{
	const StdRdOptions *given = (const StdRdOptions *) heap->rd_options;
	AutoVacOpts options = {.enabled = true,
						   .vacuum_threshold = -1,
						   .vacuum_scale_factor = -1,
						   .vacuum_ins_threshold = -2,
						   .vacuum_ins_scale_factor = -1};

	if (given != NULL)
		options = given->autovacuum;
	if (options.vacuum_threshold < 0)
		options.vacuum_threshold = autovacuum_vac_thresh;
	if (options.vacuum_scale_factor < 0)
		options.vacuum_scale_factor = autovacuum_vac_scale;
	if (options.vacuum_ins_threshold < -1)
		options.vacuum_ins_threshold = autovacuum_vac_ins_thresh;
	if (options.vacuum_ins_scale_factor < 0)
		options.vacuum_ins_scale_factor = autovacuum_vac_ins_scale;
	return options;
}

/* A table that was loaded once needs no settings, so we go by the writes that it has had. */
ZmProblem
zm_autovacuum_problem(Relation heap, bool has_stripes)
{
	const StdRdOptions *given = (const StdRdOptions *) heap->rd_options;
	AutoVacOpts options = effective_options(heap);
	double rows = Max(heap->rd_rel->reltuples, 0);
	bool is_changed = counted(pg_stat_get_tuples_updated, heap) +
						  counted(pg_stat_get_tuples_deleted, heap) >
					  0;
	bool is_growing = counted(pg_stat_get_autovacuum_count, heap) > 1;
	bool waits_for_dead =
		options.vacuum_threshold + options.vacuum_scale_factor * rows >
			MOST_DEAD(rows) ||
		given == NULL ||
		given->vacuum_index_cleanup != STDRD_OPTION_VACUUM_INDEX_CLEANUP_ON;
	bool waits_for_new =
		options.vacuum_ins_threshold < 0 ||
		options.vacuum_ins_threshold + options.vacuum_ins_scale_factor * rows >
			MOST_INSERTED(rows);

	if (has_stripes)
	{
		double dead = (double) counted(pg_stat_get_dead_tuples, heap);

		is_growing = waits_for_new = false;
		is_changed =
			dead > MOST_DEAD(rows) &&
			(!options.enabled || dead < options.vacuum_threshold +
											options.vacuum_scale_factor * rows);
	}
	if (RelationUsesLocalBuffers(heap) || !(is_changed || is_growing) ||
		(options.enabled && !waits_for_new && !(is_changed && waits_for_dead)))
		return (ZmProblem){0};
	return (ZmProblem){
		"The table is being written to, and its autovacuum settings will leave aggregates slow for long periods.",
		psprintf("ALTER TABLE %s SET (%s" RECOMMENDED ");",
				 zm_qualified_name(heap),
				 options.enabled ? "" : "autovacuum_enabled = on, ")};
}
