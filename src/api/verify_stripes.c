/*
 * verify_stripes.c
 *	  Checks an index's stripes against its table, for zonemap_verify().
 *
 * Each page that a query would take from a stripe must have the rows that our snapshot sees on
 * it.  A HOT update can have put them in another order, so we compare sums of the rows' hashes.
 */
#include "postgres.h"

#include "common/hashfn.h"
#include "miscadmin.h"
#include "utils/memutils.h"

#include "api/table_rows.h"
#include "api/verify_stripes.h"
#include "compat.h"
#include "stripe/stored.h"

/* Adds a value's bytes to its row's hash.  Of an omitted column, only whether it is NULL counts. */
static uint64
hash_value(uint64 hash, const ZmColumn *column, NullableDatum value,
		   bool is_omitted)
{
	const char *bytes = DatumGetPointer(value.value);
	int len = column->type.len;

	if (value.isnull || is_omitted)
		return hash_bytes_uint32_extended(value.isnull, hash + 1);
	if (column->type.byval)
	{
		bytes = (const char *) &value.value;
		len = sizeof(Datum);
	}
	else if (len == -1)
	{
		bytes = (const char *) PG_DETOAST_DATUM_PACKED(value.value);
		len = (int) VARSIZE_ANY_EXHDR(bytes);
		bytes = VARDATA_ANY(bytes);
	}
	return hash_bytes_extended((const unsigned char *) bytes, len, hash + 1);
}

static uint64
hash_row(const ZmStripe *stripe, uint32 page, const NullableDatum *values)
{
	uint64 hash = 0;

	for (int i = 0; i < stripe->index->ncolumns; i++)
	{
		if (!(stripe->contents.lacking[page] >> i & 1))
			hash = hash_value(hash, &stripe->index->columns[i], values[i],
							  stripe->contents.omitted >> i & 1);
	}
	return hash;
}

/* "rows" is at the page's first row, or beyond if it has none.  This moves past the page. */
static bool
page_agrees(const ZmStripe *stripe, uint32 page, BlockNumber block,
			ZmTableRows *rows, ZmVectorSpace *spaces)
{
	int ncolumns = stripe->index->ncolumns;
	ZmVector vectors[INDEX_MAX_KEYS];
	NullableDatum values[INDEX_MAX_KEYS];
	int count = zm_stripe_page_rows(stripe, page, spaces, vectors);
	uint64 sum = 0;

	for (int row = 0; row < count; row++)
	{
		for (int i = 0; i < ncolumns; i++)
			values[i] = vectors[i].form == ZM_OMITTED
							? (NullableDatum){.isnull = zm_vector_is_null(
												  &vectors[i], row)}
							: zm_vector_value(&vectors[i], row);
		sum += hash_row(stripe, page, values);
	}
	for (; rows->block == block; zm_table_rows_advance(rows), count--)
	{
		for (int i = 0; i < ncolumns; i++)
			values[i] = (NullableDatum){rows->values[i], rows->nulls[i]};
		sum -= hash_row(stripe, page, values);
	}
	return count == 0 && sum == 0;
}

/* Raises an error at the first stripe that is wrong.  The snapshot must be able to believe seals. */
void
zm_verify_stripes(ZmIndex *index, Relation heap, Snapshot snapshot)
{
	ZmVectorSpace *spaces = palloc(sizeof(ZmVectorSpace) * index->ncolumns);
	ZmStripe *stripe = zm_stripe_create(index);
	MemoryContext scratch = AllocSetContextCreate(
		CurrentMemoryContext, "zonemap stripe page", ALLOCSET_DEFAULT_SIZES);
	ZmVisibility visibility;
	ZmSegments segments;
	ZmTableRows rows;

	zm_visibility_begin(&visibility, index, heap);
	segments = zm_segments_open(index, &visibility);
	zm_table_rows_begin(&rows, index, heap, snapshot);
	for (uint32 segment = 0;
		 segment < zm_segments_in_blocks(index, visibility.nblocks); segment++)
	{
		BlockNumber first =
			zm_segment_blocks(index, segment, visibility.nblocks).first;
		bool holds[ZM_MAX_STRIPE_PAGES];

		CHECK_FOR_INTERRUPTS();
		(void) zm_keep_stored(&segments, segment,
							  memset(holds, true, sizeof(holds)));
		if (!zm_stripe_open(stripe, &segments, segment) ||
			!zm_stripe_load(stripe, zm_all_columns(index)))
			continue;
		for (uint32 page = 0; page < stripe->contents.npages; page++)
		{
			MemoryContext old;

			if (!holds[page] || !zm_stripe_has_page(stripe, page, 0))
				continue;
			while (rows.block < first + page)
				zm_table_rows_advance(&rows);
			old = MemoryContextSwitchTo(scratch);
			if (!page_agrees(stripe, page, first + page, &rows, spaces))
				zm_stripe_damaged(
					stripe,
					psprintf(
						"The stripe of segment %u does not match the rows of heap block %u.",
						segment, first + page));
			MemoryContextSwitchTo(old);
			MemoryContextReset(scratch);
		}
	}
	zm_table_rows_end(&rows);
	zm_visibility_end(&visibility);
}
