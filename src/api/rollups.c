/*
 * rollups.c
 *	  zonemap_rollups(index): each segment of the table, and the rollup that it has.
 *
 * It reads the visibility map and the index, and no heap page.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/memutils.h"

#include "api/access.h"
#include "rollup/rolled.h"

PG_FUNCTION_INFO_V1(zonemap_rollups);

typedef enum Output
{
	OUT_SEGMENT,
	OUT_FIRST_BLOCK,
	OUT_LAST_BLOCK,
	OUT_STATE,
	OUT_TIME_UNIT, /* from here on they are NULL if there is no rollup */
	OUT_CATEGORIES,
	OUT_COHORTS,
	OUT_ROWS,
	OUT_BYTES,
	NOUTPUTS,
} Output;

static void
describe(const ZmRollup *rollup, Datum *values, bool *nulls)
{
	static const char *const units[] = {"quarter hour", "hour", "day"};
	const ZmIndex *index = rollup->index;
	const ZmColumn *time = zm_time_column(index);
	Datum names[INDEX_MAX_KEYS];
	int count = 0;
	uint64 rows = 0;

	for (int i = 0; i < index->ncolumns; i++)
	{
		if (rollup->split >> i & 1)
			names[count++] =
				CStringGetTextDatum(zm_column_name(index, &index->columns[i]));
	}
	for (int i = 0; i < rollup->ncohorts; i++)
		rows += zm_packed_at(&rollup->rows, i);

	nulls[OUT_TIME_UNIT] = rollup->unit == ZM_UNCUT || time == NULL;
	if (!nulls[OUT_TIME_UNIT])
		values[OUT_TIME_UNIT] = CStringGetTextDatum(
			units[time->input_type == DATEOID ? ZM_BY_DAY : rollup->unit]);
	values[OUT_CATEGORIES] = PointerGetDatum(
		construct_array(names, count, TEXTOID, -1, false, TYPALIGN_INT));
	values[OUT_COHORTS] = Int32GetDatum(rollup->ncohorts);
	values[OUT_ROWS] = Int64GetDatum((int64) rows);
	values[OUT_BYTES] = Int32GetDatum(rollup->size);
}

static void
put_segment(ReturnSetInfo *result, ZmSegments *segments, uint32 segment)
{
	ZmBlockRange blocks = zm_segment_blocks(segments->index, segment,
											segments->visibility->nblocks);
	bool holds = zm_segment_state(segments, segment) == ZM_SEGMENT_ROLLED;
	BlockNumber block;
	const ZmRollup *rollup = zm_rollup_load(segments, segment, &block);
	Datum values[NOUTPUTS] = {0};
	bool nulls[NOUTPUTS] = {0};

	values[OUT_SEGMENT] = Int64GetDatum(segment);
	values[OUT_FIRST_BLOCK] = Int64GetDatum(blocks.first);
	values[OUT_LAST_BLOCK] = Int64GetDatum(blocks.end - 1);
	values[OUT_STATE] = CStringGetTextDatum(!holds			 ? "stale"
											: rollup != NULL ? "current"
															 : "none");
	if (rollup != NULL)
		describe(rollup, values, nulls);
	else
		memset(nulls + OUT_TIME_UNIT, true, NOUTPUTS - OUT_TIME_UNIT);
	tuplestore_putvalues(result->setResult, result->setDesc, values, nulls);
}

/* A row for each segment, or none if the index keeps no rollups. */
Datum
zonemap_rollups(PG_FUNCTION_ARGS)
{
	MemoryContext context = AllocSetContextCreate(
		CurrentMemoryContext, "zonemap_rollups", ALLOCSET_DEFAULT_SIZES);
	ZmVisibility visibility;
	ZmAccess access;

	InitMaterializedSRF(fcinfo, 0);
	access = zm_access_open(PG_GETARG_OID(0), ZM_TO_INSPECT);
	zm_visibility_begin(&visibility, access.index, access.heap);
	if (zm_has_rollups(access.index))
	{
		ZmSegments segments = zm_segments_open(access.index, &visibility);
		MemoryContext old = MemoryContextSwitchTo(context);

		for (uint32 i = 0;
			 i < zm_segments_in_blocks(access.index, visibility.nblocks); i++)
		{
			CHECK_FOR_INTERRUPTS();
			put_segment((ReturnSetInfo *) fcinfo->resultinfo, &segments, i);
			MemoryContextReset(context);
		}
		MemoryContextSwitchTo(old);
	}
	zm_visibility_end(&visibility);
	zm_access_close(&access);
	return (Datum) 0;
}
