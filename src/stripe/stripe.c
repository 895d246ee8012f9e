/*
 * stripe.c
 *	  A segment's rows, column by column: how a stored stripe is read.
 *
 * A stripe is an object of the store for each column, and one for its contents.  All have the
 * same version.  A reader copies the contents, and then only the columns that it needs.  If
 * VACUUM has replaced one of those meanwhile, the reader must do without the stripe.
 *
 * A stored value goes to its type's functions, which trust it.  So each object has a checksum.
 */
#include "postgres.h"

#include "port/pg_bitutils.h"
#include "port/pg_crc32c.h"
#include "utils/memutils.h"

#include "storage/wait.h"
#include "stripe/stripe.h"
#include "types/damage.h"

/* The checksum of a column, or of the contents. */
uint32
zm_stripe_checksum(const char *bytes, int len)
{
	pg_crc32c checksum;

	INIT_CRC32C(checksum);
	COMP_CRC32C(checksum, bytes, len);
	FIN_CRC32C(checksum);
	return checksum;
}

/* Makes a reader, under the current memory context. */
ZmStripe *
zm_stripe_create(const ZmIndex *index)
{
	ZmStripe *stripe = palloc0(sizeof(ZmStripe));

	stripe->index = index;
	stripe->chunks = palloc(sizeof(ZmChunk) * index->ncolumns);
	stripe->bytes = palloc0(sizeof(StringInfoData) * (index->ncolumns + 1));
	stripe->parsed = AllocSetContextCreate(
		CurrentMemoryContext, "zonemap stripe", ALLOCSET_DEFAULT_SIZES);
	return stripe;
}

/* Raises the error for a stripe that cannot be right. */
void
zm_stripe_damaged(const ZmStripe *stripe, const char *detail)
{
	zm_corrupt(stripe->index->rel, stripe->entry.block, detail);
}

static bool
read_object(ZmStripe *stripe, int which, ZmDirEntry entry, StringInfo bytes)
{
	if (bytes->data == NULL)
	{
		MemoryContext old =
			MemoryContextSwitchTo(GetMemoryChunkContext(stripe));

		initStringInfo(bytes);
		MemoryContextSwitchTo(old);
	}
	return zm_store_read(
		stripe->index,
		(uint32) zm_segment_object(stripe->index, stripe->segment, which),
		entry, bytes);
}

/*
 * Reads the contents of a segment's stripe, or returns false if it has none just now.  stored.c
 * says which of its pages can be believed.
 */
bool
zm_stripe_open(ZmStripe *stripe, ZmSegments *segments, uint32 segment)
{
	const ZmIndex *index = stripe->index;
	StringInfo bytes = &stripe->bytes[index->ncolumns];
	int len;
	uint32 checksum;
	MemoryContext old;
	ZmBlame blame;

	MemoryContextReset(stripe->parsed);
	stripe->contents = (ZmStripeContents){0};
	stripe->loaded = 0;
	stripe->segments = segments;
	stripe->segment = segment;
	stripe->entry = zm_segment_entry(segments, segment, ZM_STRIPE_OBJECT);
	if (!read_object(stripe, ZM_STRIPE_OBJECT, stripe->entry, bytes))
		return false;

	len = bytes->len - (int) sizeof(checksum);
	memcpy(&checksum, bytes->data + Max(len, 0), sizeof(checksum));
	if (len < 0 || checksum != zm_stripe_checksum(bytes->data, len))
		zm_stripe_damaged(stripe,
						  "The checksum of a stripe's contents is wrong.");
	old = MemoryContextSwitchTo(stripe->parsed);
	zm_blame_begin(&blame, index->rel, stripe->entry.block);
	stripe->contents = zm_contents_parse(
		(ZmBytesLeft){bytes->data, bytes->data + len},
		index->zones_per_segment * index->pages_per_zone, index->ncolumns);
	zm_blame_end(&blame);
	MemoryContextSwitchTo(old);
	return true;
}

static bool
load_column(ZmStripe *stripe, int number)
{
	const ZmStripeContents *contents = &stripe->contents;
	const ZmStripeColumn *column = &contents->columns[number];
	ZmChunk *chunk = &stripe->chunks[number];
	StringInfo bytes = &stripe->bytes[number];
	ZmDirEntry entry;
	MemoryContext old;
	ZmBlame blame;

	zm_wait_point(stripe->loaded == 0 ? "stripe-before-columns"
									  : "stripe-between-columns");
	entry = zm_segment_entry(stripe->segments, stripe->segment,
							 ZM_FIRST_COLUMN_OBJECT + number);
	if (entry.version != stripe->entry.version ||
		!read_object(stripe, ZM_FIRST_COLUMN_OBJECT + number, entry, bytes))
		return false;

	old = MemoryContextSwitchTo(stripe->parsed);
	zm_blame_begin(&blame, stripe->index->rel, entry.block);
	if (column->bytes != (uint32) bytes->len ||
		column->checksum != zm_stripe_checksum(bytes->data, bytes->len))
		zm_summary_damaged("The checksum of a stripe's column is wrong.");
	zm_chunk_parse(chunk, zm_value_type_of(&stripe->index->columns[number]),
				   (ZmBytesLeft){bytes->data, bytes->data + bytes->len},
				   contents->starts[contents->npages]);
	if (chunk->encoding != column->encoding)
		zm_summary_damaged("A stripe's column has an impossible encoding.");
	zm_blame_end(&blame);
	MemoryContextSwitchTo(old);
	return true;
}

/* Reads these columns of the open stripe, unless it has.  Returns false if the stripe has gone. */
bool
zm_stripe_load(ZmStripe *stripe, uint32 columns)
{
	while ((columns &= ~stripe->loaded) != 0)
	{
		int number = pg_rightmost_one_pos32(columns);

		if (!load_column(stripe, number))
			return false;
		stripe->loaded |= (uint32) 1 << number;
	}
	return true;
}

/* Unpacks all the columns of one page, which must be loaded.  Returns its number of rows. */
int
zm_stripe_page_rows(const ZmStripe *stripe, uint32 page, ZmVectorSpace *spaces,
					ZmVector *vectors)
{
	int start = stripe->contents.starts[page];
	int count = stripe->contents.starts[page + 1] - start;
	int before = start % ZM_LANES;

	for (int i = 0; i < stripe->index->ncolumns; i++)
		vectors[i] =
			zm_vector_from(zm_chunk_unpack(&stripe->chunks[i], start - before,
										   before + count, &spaces[i]),
						   before);
	return count;
}
