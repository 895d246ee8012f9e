/*
 * locator.c
 *	  zonemap_locator(index): how large the locator is, and how many pages a lookup reads.
 *
 * It reads every leaf to count the runs, and no heap page.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/memutils.h"

#include "api/access.h"
#include "locator/find.h"

PG_FUNCTION_INFO_V1(zonemap_locator);

typedef enum Output
{
	OUT_FORMAT,
	OUT_KEY_COLUMNS,
	OUT_BYTES,
	OUT_FREE_BYTES,
	OUT_LEVELS,
	OUT_LEAVES,
	OUT_RUNS,
	OUT_PAGES_PER_LOOKUP,
	NOUTPUTS,
} Output;

static Datum
key_columns(const ZmIndex *index)
{
	Datum names[INDEX_MAX_KEYS];

	for (int i = 0; i < index->locator.nkeys; i++)
		names[i] =
			CStringGetTextDatum(zm_column_name(index, &index->columns[i]));
	return PointerGetDatum(construct_array(names, index->locator.nkeys, TEXTOID,
										   -1, false, TYPALIGN_INT));
}

static int
count_runs(const ZmLocatorPage *leaf)
{
	ZmKeySpan everything = {0};
	ZmLeafScan scan;
	int count = 0;

	zm_leaf_scan_start(&scan, leaf, &everything.first, &everything.last);
	while (zm_leaf_next(&scan) != NULL)
		count++;
	return count;
}

static void
describe(const ZmIndex *index, Relation heap, Datum *values)
{
	ZmFence place = {0};
	ZmDescent descent;
	ZmAnchor *anchor;
	Buffer buffer = zm_anchor_lock(index, false, &anchor);
	int64 pages =
		1 + (int64) anchor->leaves + anchor->inner_pages + anchor->free_pages;
	int64 runs = 0;

	values[OUT_BYTES] = Int64GetDatum(pages * BLCKSZ);
	values[OUT_FREE_BYTES] = Int64GetDatum((int64) anchor->free_pages * BLCKSZ);
	values[OUT_LEAVES] = Int64GetDatum(anchor->leaves);
	UnlockReleaseBuffer(buffer);

	do
	{
		ZmLocatorPage leaf;

		CHECK_FOR_INTERRUPTS();
		zm_locator_descend(&leaf, index, &place, 0, 0, &descent);
		runs += count_runs(&leaf);
		place = zm_high_fence(leaf.contents);
		zm_locator_unlock(&leaf);
	} while (!place.infinite);

	values[OUT_KEY_COLUMNS] = key_columns(index);
	values[OUT_LEVELS] = Int32GetDatum(descent.top + 1);
	values[OUT_RUNS] = Int64GetDatum(runs);
	values[OUT_PAGES_PER_LOOKUP] = Float8GetDatum(
		zm_locator_measure(index, RelationGetNumberOfBlocks(heap))
			.pages_per_key);
}

/* One row.  All but the format are NULL for an index with no locator. */
Datum
zonemap_locator(PG_FUNCTION_ARGS)
{
	Datum values[NOUTPUTS] = {0};
	bool nulls[NOUTPUTS] = {0};
	ZmAccess access;
	TupleDesc desc;

	if (get_call_result_type(fcinfo, NULL, &desc) != TYPEFUNC_COMPOSITE)
		elog(ERROR, "return type must be a row type");

	access = zm_access_open(PG_GETARG_OID(0), ZM_TO_INSPECT);
	values[OUT_FORMAT] = Int32GetDatum(access.index->format);
	if (zm_has_locator(access.index))
		describe(access.index, access.heap, values);
	else
		memset(nulls + OUT_KEY_COLUMNS, true, NOUTPUTS - OUT_KEY_COLUMNS);
	zm_access_close(&access);
	return HeapTupleGetDatum(
		heap_form_tuple(BlessTupleDesc(desc), values, nulls));
}
