/*
 * stripe_list.c
 *	  zonemap_stripes(index): how each column of each stripe is stored.
 *
 * It reads the visibility map, the zones and the stripes' contents, and no column or heap page.
 */
#include "postgres.h"

#include "funcapi.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/memutils.h"

#include "api/access.h"
#include "stripe/stored.h"

PG_FUNCTION_INFO_V1(zonemap_stripes);

typedef enum Output
{
	OUT_SEGMENT,
	OUT_FIRST_BLOCK,
	OUT_LAST_BLOCK,
	OUT_COLUMN_NAME,
	OUT_ENCODING,
	OUT_BYTES,
	OUT_ROWS,
	OUT_PAGES,
	OUT_CURRENT_PAGES,
	NOUTPUTS,
} Output;

static void
put_stripe(ReturnSetInfo *result, ZmSegments *segments, ZmStripe *stripe,
		   uint32 segment)
{
	static const char *const encodings[ZM_NENCODINGS] = {
		[ZM_AS_OMITTED] = "omitted",
		[ZM_AS_WORDS] = "packed",
		[ZM_AS_DECIMALS] = "decimal",
		[ZM_AS_DICTIONARY] = "dictionary",
		[ZM_AS_PLAIN] = "plain"};
	const ZmIndex *index = segments->index;
	const ZmStripeContents *contents = &stripe->contents;
	ZmBlockRange blocks =
		zm_segment_blocks(index, segment, segments->visibility->nblocks);
	bool holds[ZM_MAX_STRIPE_PAGES];

	(void) zm_keep_stored(segments, segment,
						  memset(holds, true, sizeof(holds)));
	if (!zm_stripe_open(stripe, segments, segment))
		return;
	for (int i = 0; i < index->ncolumns; i++)
	{
		Datum values[NOUTPUTS];
		bool nulls[NOUTPUTS] = {0};
		int rows = 0;
		int pages = 0;
		int current = 0;

		for (uint32 page = 0; page < contents->npages; page++)
		{
			if (!zm_stripe_has_page(stripe, page, (uint32) 1 << i))
				continue;
			rows += contents->starts[page + 1] - contents->starts[page];
			pages++;
			current += holds[page];
		}
		values[OUT_SEGMENT] = Int64GetDatum(segment);
		values[OUT_FIRST_BLOCK] = Int64GetDatum(blocks.first);
		values[OUT_LAST_BLOCK] = Int64GetDatum(blocks.end - 1);
		values[OUT_COLUMN_NAME] =
			CStringGetTextDatum(zm_column_name(index, &index->columns[i]));
		values[OUT_ENCODING] =
			CStringGetTextDatum(encodings[contents->columns[i].encoding]);
		values[OUT_BYTES] = Int32GetDatum((int32) contents->columns[i].bytes);
		values[OUT_ROWS] = Int32GetDatum(rows);
		values[OUT_PAGES] = Int32GetDatum(pages);
		values[OUT_CURRENT_PAGES] = Int32GetDatum(current);
		tuplestore_putvalues(result->setResult, result->setDesc, values, nulls);
	}
}

/* A row for each column of each segment that has a stripe. */
Datum
zonemap_stripes(PG_FUNCTION_ARGS)
{
	MemoryContext context = AllocSetContextCreate(
		CurrentMemoryContext, "zonemap_stripes", ALLOCSET_DEFAULT_SIZES);
	ZmVisibility visibility;
	ZmAccess access;

	InitMaterializedSRF(fcinfo, 0);
	access = zm_access_open(PG_GETARG_OID(0), ZM_TO_INSPECT);
	zm_visibility_begin(&visibility, access.index, access.heap);
	if (zm_has_stripes(access.index))
	{
		ZmSegments segments = zm_segments_open(access.index, &visibility);
		ZmStripe *stripe = zm_stripe_create(access.index);
		MemoryContext old = MemoryContextSwitchTo(context);

		for (uint32 i = 0;
			 i < zm_segments_in_blocks(access.index, visibility.nblocks); i++)
		{
			CHECK_FOR_INTERRUPTS();
			put_stripe((ReturnSetInfo *) fcinfo->resultinfo, &segments, stripe,
					   i);
			MemoryContextReset(context);
		}
		MemoryContextSwitchTo(old);
	}
	zm_visibility_end(&visibility);
	zm_access_close(&access);
	return (Datum) 0;
}
