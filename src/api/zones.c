/*
 * zones.c
 *	  zonemap_zones(index): a row for each zone.
 *
 * The cursor gives only the zones that have rows.  The others, up to the end of
 * the heap, are listed as empty.
 */
#include "postgres.h"

#include "funcapi.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/json.h"
#include "utils/memutils.h"

#include "api/access.h"
#include "tree/cursor.h"

PG_FUNCTION_INFO_V1(zonemap_zones);

/* Returns the entry's summaries as jsonb, with a member for each column. */
static Datum
fields_of(const ZmIndex *index, const char *entry)
{
	StringInfoData json;

	initStringInfo(&json);
	for (int i = 0; i < index->ncolumns; i++)
	{
		appendStringInfoChar(&json, i == 0 ? '{' : ',');
		escape_json(&json, zm_column_name(index, &index->columns[i]));
		appendStringInfoChar(&json, ':');
		zm_entry_print_column(zm_layout(index, 0), entry, &index->columns[i],
							  &json);
	}
	appendStringInfoChar(&json, '}');
	return DirectFunctionCall1(jsonb_in, CStringGetDatum(json.data));
}

/* Adds a zone's row to the result.  "entry" is NULL for a zone without rows. */
static void
put_zone(ReturnSetInfo *result, const ZmIndex *index, ZmZone zone,
		 const char *entry)
{
	bool sealed = entry != NULL && zm_entry_state(entry) == ZM_SEALED;
	Datum values[] = {
		Int64GetDatum((int64) zone),
		Int64GetDatum(zm_zone_start(index, zone)),
		Int64GetDatum((int64) zm_zone_start(index, zone + 1) - 1),
		CStringGetTextDatum(entry ? zm_state_name(zm_entry_state(entry))
								  : "empty"),
		Int64GetDatum(sealed ? (int64) zm_entry_rows(zm_layout(index, 0), entry)
							 : 0),
		entry ? fields_of(index, entry) : (Datum) 0,
	};
	bool nulls[lengthof(values)] = {
		[4] = entry != NULL && !sealed, [5] = entry == NULL};

	tuplestore_putvalues(result->setResult, result->setDesc, values, nulls);
}

/* Returns each zone's pages, state, row count and summaries. */
Datum
zonemap_zones(PG_FUNCTION_ARGS)
{
	MemoryContext context = AllocSetContextCreate(
		CurrentMemoryContext, "zonemap_zones", ALLOCSET_DEFAULT_SIZES);
	ZmAccess access;
	ZmCursor cursor;
	ZmHit hit;
	ZmZone nzones;
	bool more;

	InitMaterializedSRF(fcinfo, 0);
	access = zm_access_open(PG_GETARG_OID(0), ZM_TO_INSPECT);
	nzones = zm_zones_in_blocks(access.index,
								RelationGetNumberOfBlocks(access.heap));

	zm_cursor_init(&cursor, access.index, true);
	zm_cursor_start(&cursor, &zm_cond_true);
	more = zm_cursor_next_zone(&cursor, &hit);
	for (ZmZone zone = 0; zone < nzones; zone++)
	{
		MemoryContext old = MemoryContextSwitchTo(context);
		bool has_rows = more && zm_hit_first(access.index, &hit) == zone;

		CHECK_FOR_INTERRUPTS();
		put_zone((ReturnSetInfo *) fcinfo->resultinfo, access.index, zone,
				 has_rows ? hit.entry : NULL);
		if (has_rows)
			more = zm_cursor_next_zone(&cursor, &hit);
		MemoryContextSwitchTo(old);
		MemoryContextReset(context);
	}

	zm_access_close(&access);
	return (Datum) 0;
}
