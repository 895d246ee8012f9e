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
#include "utils/lsyscache.h"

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

/* The same for all the partitions together. */
typedef struct TableExtreme
{
	char *text; /* NULL if there is no value */
	Datum value;
	bool exact;
	bool unknown;
} TableExtreme;

typedef struct TableColumn
{
	TableExtreme extremes[2];
	int64 nulls;
	bool nulls_inexact;
	double overlap; /* in the partition where it is worst */
} TableColumn;

typedef struct TableStats
{
	double zones;
	double sealed;
	TableColumn columns[INDEX_MAX_KEYS];
} TableStats;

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

/* Takes in one member's extreme.  Its bounds' bytes mean nothing to another index, so we compare values. */
static void
merge_extreme(TableExtreme *into, const Extreme *extreme,
			  const ZmColumn *column, ZmSide side)
{
	Datum value;
	int order;

	if (!extreme->found || into->unknown)
		return;
	if (!zm_limit_to_datum(column, &extreme->limit, side, &value))
	{
		*into = (TableExtreme){.unknown = true};
		return;
	}
	order =
		into->text == NULL
			? 0
			: DatumGetInt32(FunctionCall2Coll(
				  column->type.compare, column->collation, value, into->value));
	if (into->text == NULL || (order == 0 ? extreme->exact && !into->exact
										  : (order < 0) == (side == ZM_LOWER)))
		*into = (TableExtreme){.text = zm_type_output(column->type.oid, value),
							   .value = value,
							   .exact = extreme->exact};
}

static void
add_member(TableStats *table, ZmIndex *index, Relation heap)
{
	ColumnStats *stats = palloc0(sizeof(ColumnStats) * index->ncolumns);
	ZmOverlap overlap;
	ZmVisibility visibility;
	ZmCursor cursor;
	ZmHit hit;
	ZmZone end = 0;

	zm_visibility_begin(&visibility, index, heap);
	zm_cursor_init(&cursor, index, true);
	zm_cursor_start(&cursor, &zm_cond_true);
	while (zm_cursor_next_zone(&cursor, &hit))
	{
		bool holds = zm_renew_seals(&visibility, &cursor, &hit) > 0 &&
					 zm_entry_state(hit.entry) == ZM_SEALED;

		table->zones++;
		table->sealed += holds;
		end = zm_hit_end(index, &hit);
		for (int i = 0; i < index->ncolumns; i++)
			add_zone(&stats[i], zm_layout(index, 0), hit.entry,
					 &index->columns[i], holds);
	}
	zm_visibility_end(&visibility);
	overlap = zm_overlap_measure(index, end);

	for (int i = 0; i < index->ncolumns; i++)
	{
		TableColumn *column = &table->columns[i];

		column->nulls += stats[i].nulls;
		column->nulls_inexact |= stats[i].nulls_inexact;
		column->overlap = Max(column->overlap, overlap.columns[i]);
		for (ZmSide side = ZM_LOWER; side <= ZM_UPPER; side++)
			merge_extreme(&column->extremes[side], &stats[i].extremes[side],
						  &index->columns[i], side);
	}
}

/* Fills in the value and its exactness.  With no values, NULL is exact. */
static void
put_extreme(const TableExtreme *extreme, Datum *values, bool *nulls)
{
	nulls[0] = extreme->text == NULL;
	if (!nulls[0])
		values[0] = CStringGetTextDatum(extreme->text);
	values[1] = BoolGetDatum(extreme->exact || (nulls[0] && !extreme->unknown));
}

/* Returns each column's extremes, NULL count, sealed share and overlap. */
Datum
zonemap_stats(PG_FUNCTION_ARGS)
{
	ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;
	Oid index_oid = PG_GETARG_OID(0);
	TableStats table = {0};
	const char *name;
	ListCell *cell;

	InitMaterializedSRF(fcinfo, 0);
	foreach(cell, zm_access_members(index_oid, ZM_TO_DESCRIBE))
	{
		ZmAccess access = zm_access_member(lfirst_oid(cell), ZM_TO_DESCRIBE);

		add_member(&table, access.index, access.heap);
		zm_access_close(&access);
	}

	for (int i = 0;
		 (name = get_attname(index_oid, (AttrNumber) (i + 1), true)) != NULL;
		 i++)
	{
		const TableColumn *column = &table.columns[i];
		Datum values[9] = {
			[0] = CStringGetTextDatum(name),
			[5] = Int64GetDatum(column->nulls),
			[6] = BoolGetDatum(!column->nulls_inexact),
			[7] = Float8GetDatum(table.sealed / Max(table.zones, 1)),
			[8] = Float8GetDatum(column->overlap),
		};
		bool nulls[9] = {[7] = table.zones == 0, [8] = column->overlap == 0};

		put_extreme(&column->extremes[ZM_LOWER], &values[1], &nulls[1]);
		put_extreme(&column->extremes[ZM_UPPER], &values[3], &nulls[3]);
		tuplestore_putvalues(result->setResult, result->setDesc, values, nulls);
	}
	return (Datum) 0;
}
