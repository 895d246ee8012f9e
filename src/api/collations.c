/*
 * collations.c
 *	  zonemap_collations(index) and zonemap_drop_collation_version(index, id).
 *
 * After a collation library changes, these show how many zones each version can
 * still prune, and let the owner forget a version that no server runs any more.
 */
#include "postgres.h"

#include "catalog/pg_collation.h"
#include "funcapi.h"
#include "utils/builtins.h"

#include "api/access.h"
#include "maintain/maintain.h"
#include "storage/registry.h"
#include "tree/cursor.h"

PG_FUNCTION_INFO_V1(zonemap_collations);
PG_FUNCTION_INFO_V1(zonemap_drop_collation_version);

/* A row of the result, which adds up the partitions that know the version. */
typedef struct Version
{
	Oid collation;
	ZmVersionRecord
		record; /* its id is ZM_NO_VERSION if they number it differently */
	bool running;
	int64 counts[ZM_BOUNDS_UNUSABLE + 1];
} Version;

static const char *
provider_name(char provider)
{
	if (provider == COLLPROVIDER_ICU)
		return "icu";
	return provider == COLLPROVIDER_LIBC ? "libc" : "builtin";
}

/*
 * Counts the zones by the status of their bounds under these versions.  A zone
 * counts as the worst of its columns that have this collation.
 */
static void
count_zones(ZmIndex *index, const ZmVersions *versions, int page, int64 *counts)
{
	const ZmLayout *layout = zm_layout(index, 0);
	ZmCursor cursor;
	ZmHit hit;

	zm_cursor_init(&cursor, index, true);
	zm_cursor_start(&cursor, &zm_cond_true);
	while (zm_cursor_next_zone(&cursor, &hit))
	{
		ZmBoundsStatus worst = ZM_BOUNDS_UNNEEDED;

		for (int i = 0; i < index->ncolumns; i++)
		{
			const ZmColumn *column = &index->columns[i];
			ZmBoundsStatus status;

			if (column->order != ZM_ORDER_COLLATED ||
				zm_registry_page_of(index->columns, column) != page)
				continue;
			status =
				zm_entry_bounds_status(layout, hit.entry, column, versions);
			worst = Max(worst, status);
		}
		counts[worst]++;
	}
}

static Version *
row_for(List **rows, const ZmColumn *column, const ZmVersionRecord *record)
{
	Version *row;

	for (int i = 0; i < list_length(*rows); i++)
	{
		row = list_nth(*rows, i);
		if (row->collation == column->collation &&
			memcmp(row->record.identity, record->identity, ZM_IDENTITY_BYTES) ==
				0)
		{
			if (row->record.id != record->id)
				row->record.id = ZM_NO_VERSION;
			return row;
		}
	}
	row = palloc(sizeof(Version));
	*row = (Version){column->collation, *record,
					 memcmp(record->identity,
							column->versions->collation->identity,
							ZM_IDENTITY_BYTES) == 0};
	*rows = lappend(*rows, row);
	return row;
}

static void
add_version(List **rows, ZmIndex *index, const ZmColumn *column,
			const ZmRegistry *registry, const ZmVersionRecord *record)
{
	const ZmCollation *collation = column->versions->collation;
	ZmCollation registered = *collation;
	ZmVersions versions;

	zm_registry_view(registry, record->identity, collation, &versions);

	/*
	 * A registered version's bounds are still usable by that version, even if
	 * we cannot examine the running one.
	 */
	if (!collation->identified && record->id != ZM_NO_VERSION)
	{
		registered.transitive = true;
		versions.collation = &registered;
	}
	count_zones(index, &versions, zm_registry_page_of(index->columns, column),
				row_for(rows, column, record)->counts);
}

static void
add_collation(List **rows, ZmIndex *index, const ZmColumn *column, int page)
{
	const ZmCollation *collation = column->versions->collation;
	ZmRegistry *registry = palloc(sizeof(ZmRegistry));
	ZmVersionRecord unregistered = {.provider = collation->provider};
	ZmVersions versions;

	zm_registry_read(index, page, registry);
	for (uint32 i = 0; i < registry->count; i++)
		add_version(rows, index, column, registry, &registry->records[i]);

	/*
	 * The running version is not registered on a standby, or before the first
	 * write after an upgrade.  List it all the same.
	 */
	zm_registry_view(registry, collation->identity, collation, &versions);
	if (versions.running == ZM_NO_VERSION)
	{
		memcpy(unregistered.identity, collation->identity, ZM_IDENTITY_BYTES);
		memcpy(unregistered.library, collation->library, ZM_LIBRARY_BYTES);
		add_version(rows, index, column, registry, &unregistered);
	}
}

static void
add_member(List **rows, ZmIndex *index)
{
	int page = 0;

	for (int i = 0; i < index->ncolumns; i++)
	{
		const ZmColumn *column = &index->columns[i];

		if (column->order == ZM_ORDER_COLLATED &&
			zm_registry_page_of(index->columns, column) >= page)
		{
			page = zm_registry_page_of(index->columns, column);
			add_collation(rows, index, column, page++);
		}
	}
}

/* Returns a row for each version of each collation, including the running one. */
Datum
zonemap_collations(PG_FUNCTION_ARGS)
{
	ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;
	List *rows = NIL;
	ListCell *cell;

	InitMaterializedSRF(fcinfo, 0);
	foreach(cell, zm_access_members(PG_GETARG_OID(0), ZM_TO_INSPECT))
	{
		ZmAccess access = zm_access_member(lfirst_oid(cell), ZM_TO_INSPECT);

		add_member(&rows, access.index);
		zm_access_close(&access);
	}
	foreach(cell, rows)
	{
		const Version *row = lfirst(cell);
		Datum values[] = {
			Int32GetDatum((int32) row->record.id),
			ObjectIdGetDatum(row->collation),
			CStringGetTextDatum(provider_name(row->record.provider)),
			CStringGetTextDatum(
				pnstrdup(row->record.library, ZM_LIBRARY_BYTES)),
			BoolGetDatum(row->running),
			Int64GetDatum(row->counts[ZM_BOUNDS_CURRENT]),
			Int64GetDatum(row->counts[ZM_BOUNDS_REUSED]),
			Int64GetDatum(row->counts[ZM_BOUNDS_UNUSABLE]),
		};
		bool nulls[lengthof(values)] = {row->record.id == ZM_NO_VERSION};

		tuplestore_putvalues(result->setResult, result->setDesc, values, nulls);
	}
	return (Datum) 0;
}

/* Forgets a registered version, or raises an error if there is no such id. */
Datum
zonemap_drop_collation_version(PG_FUNCTION_ARGS)
{
	ZmAccess access = zm_access_open(PG_GETARG_OID(0), ZM_TO_MAINTAIN);
	int32 id = PG_GETARG_INT32(1);

	if (id < 0 || !zm_registry_drop(access.index, (ZmVersionId) id))
		ereport(ERROR, (errcode(ERRCODE_UNDEFINED_OBJECT),
						errmsg("index \"%s\" has no collation version %d",
							   RelationGetRelationName(access.index->rel), id),
						errhint("zonemap_collations() lists the versions.")));

	/* The planner must learn what pruning is left. */
	zm_registry_load(access.index);
	zm_remeasure(access.index, access.heap);
	zm_access_close(&access);
	PG_RETURN_VOID();
}
