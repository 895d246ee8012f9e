/*
 * stats.c
 *	  zonemap_stats(index): a row for each column, without reading a heap page.
 *
 * A delete leaves the seals alone, so only the visibility map can say which of
 * them still hold.
 */
#include "postgres.h"

#include "funcapi.h"
#include "utils/builtins.h"

#include "api/access.h"
#include "heap/visibility.h"
#include "search/overlap.h"

PG_FUNCTION_INFO_V1(zonemap_stats);

typedef struct Extreme
{
	bool found;
	bool exact; /* a sealed zone has this very value */
	ZmLimit limit;
	ZmBoundSpace space;
} Extreme;

typedef struct ColumnStats
{
	Extreme extremes[2];
	int64 nulls;
	bool nulls_inexact;
} ColumnStats;

/* Keeps the limit if it lies further out, or ties and is the first exact one. */
static void
consider(Extreme *extreme, const ZmColumn *column, const ZmLimit *limit,
		 ZmSide side, bool sealed)
{
	bool exact = sealed && zm_bound_is_exact(&limit->bound);

	if (extreme->found)
	{
		int order =
			zm_limit_compare(column, limit, side, &extreme->limit, side);

		if (order == 0 ? extreme->exact || !exact
					   : (order < 0) != (side == ZM_LOWER))
			return;
	}
	extreme->found = true;
	extreme->exact = exact;
	extreme->limit = *limit;
	extreme->limit.bound.data =
		memcpy(extreme->space.data, limit->bound.data, limit->bound.len);
}

static void
add_zone(ColumnStats *stats, const ZmLayout *layout, const char *entry,
		 const ZmColumn *column, bool sealed)
{
	uint64 nulls = zm_entry_nulls(layout, entry, column);
	ZmLimit limit;

	stats->nulls += (int64) nulls;
	stats->nulls_inexact |= nulls > 0 && !sealed;
	for (ZmSide side = ZM_LOWER; side <= ZM_UPPER; side++)
	{
		if (zm_entry_limit(layout, entry, column, side, &limit))
			consider(&stats->extremes[side], column, &limit, side, sealed);
	}
}

/* Fills in the value and its exactness.  With no values, NULL is exact. */
static void
put_extreme(const Extreme *extreme, const ZmColumn *column, ZmSide side,
			Datum *values, bool *nulls)
{
	Datum value;

	nulls[0] = !extreme->found ||
			   !zm_limit_to_datum(column, &extreme->limit, side, &value);
	if (!nulls[0])
		values[0] =
			CStringGetTextDatum(zm_type_output(column->type.oid, value));
	values[1] = BoolGetDatum(extreme->exact || !extreme->found);
}

/* Returns each column's extremes, NULL count, sealed share and overlap. */
Datum
zonemap_stats(PG_FUNCTION_ARGS)
{
	ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;
	ZmAccess access;
	ZmIndex *index;
	ColumnStats *stats;
	ZmOverlap overlap;
	ZmVisibility visibility;
	ZmCursor cursor;
	ZmSpan span;
	ZmZone end = 0;
	double zones = 0;
	double sealed = 0;

	InitMaterializedSRF(fcinfo, 0);
	access = zm_access_open(PG_GETARG_OID(0), ZM_TO_INSPECT);
	index = access.index;
	stats = palloc0(sizeof(ColumnStats) * index->ncolumns);

	zm_visibility_begin(&visibility, index, access.heap);
	zm_cursor_init(&cursor, index, true);
	zm_cursor_start(&cursor, &zm_cond_true);
	while (zm_cursor_next_zone(&cursor, &span))
	{
		bool holds = zm_renew_seals(&visibility, &cursor, &span) > 0 &&
					 zm_entry_state(span.entry) == ZM_SEALED;

		zones++;
		sealed += holds;
		end = zm_span_end(index, &span);
		for (int i = 0; i < index->ncolumns; i++)
			add_zone(&stats[i], zm_layout(index, 0), span.entry,
					 &index->columns[i], holds);
	}
	zm_visibility_end(&visibility);
	overlap = zm_overlap_measure(index, end);

	for (int i = 0; i < index->ncolumns; i++)
	{
		const ZmColumn *column = &index->columns[i];
		Datum values[9] = {
			[0] = CStringGetTextDatum(zm_column_name(index, column)),
			[5] = Int64GetDatum(stats[i].nulls),
			[6] = BoolGetDatum(!stats[i].nulls_inexact),
			[7] = Float8GetDatum(sealed / Max(zones, 1)),
			[8] = Float8GetDatum(overlap.columns[i]),
		};
		bool nulls[9] = {[7] = zones == 0, [8] = overlap.columns[i] == 0};

		put_extreme(&stats[i].extremes[ZM_LOWER], column, ZM_LOWER, &values[1],
					&nulls[1]);
		put_extreme(&stats[i].extremes[ZM_UPPER], column, ZM_UPPER, &values[3],
					&nulls[3]);
		tuplestore_putvalues(result->setResult, result->setDesc, values, nulls);
	}

	zm_access_close(&access);
	return (Datum) 0;
}
