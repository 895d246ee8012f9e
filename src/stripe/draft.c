/*
 * draft.c
 *	  A stripe in the making.
 *
 * Pages are added in order, and any may be passed over.  A page counts only once it has been
 * ended, so that an error in an index expression costs no other page.
 */
#include "postgres.h"

#include "batch/batch.h"
#include "compat.h"
#include "stripe/draft.h"
#include "stripe/stripe.h"
#include "types/sum.h"

/* A longer value takes its page out of its column. */
#define MAX_VALUE_BYTES 1024

/* A key column was not asked to be stored, and is left out if it would take more for each row. */
#define MAX_KEY_BYTES_PER_ROW 8
#define ALWAYS_KEPT_BYTES 256

/* Starts a stripe of a segment that has so many pages, in the current memory context. */
ZmDraft *
zm_draft_create(const ZmIndex *index, uint32 npages)
{
	ZmDraft *draft = palloc0(sizeof(ZmDraft));

	draft->index = index;
	draft->contents = zm_contents_create(npages, index->ncolumns);
	draft->columns = palloc(sizeof(ZmColumnBuffer) * index->ncolumns);
	for (int i = 0; i < index->ncolumns; i++)
		zm_buffer_init(&draft->columns[i],
					   zm_value_type_of(&index->columns[i]));
	return draft;
}

/* Moves on to a page, and drops the rows of one that was not ended. */
void
zm_draft_start_page(ZmDraft *draft, uint32 page)
{
	ZmStripeContents *contents = &draft->contents;

	Assert(page >= draft->next_page && page <= contents->npages);
	for (; draft->next_page < page; draft->next_page++)
	{
		contents->starts[draft->next_page + 1] =
			contents->starts[draft->next_page];
		contents->lacking[draft->next_page] = 0;
	}
	for (int i = 0; i < contents->ncolumns; i++)
		draft->columns[i].count = contents->starts[page];
}

static bool
can_store(ZmValueType type, const ZmVector *vector, int count)
{
	if (type.len != -1 || vector->form != ZM_DATUMS)
		return type.len >= -1 && type.len <= MAX_VALUE_BYTES;
	for (int i = 0; i < count; i++)
	{
		const char *value = DatumGetPointer((Datum) vector->words[i]);

		if (!zm_vector_is_null(vector, i) &&
			(VARATT_IS_EXTERNAL(value) || VARATT_IS_COMPRESSED(value) ||
			 VARSIZE_ANY(value) > MAX_VALUE_BYTES))
			return false;
	}
	return true;
}

/* Adds some of the page's rows.  "lacking" has a bit for each column whose vector is not to be read. */
void
zm_draft_add(ZmDraft *draft, const ZmVector *vectors, int count, uint32 lacking)
{
	ZmVector nulls = zm_vector_of_nulls();

	for (int i = 0; i < draft->contents.ncolumns; i++)
	{
		if (!(lacking >> i & 1) &&
			!can_store(draft->columns[i].type, &vectors[i], count))
			lacking |= (uint32) 1 << i;
		zm_buffer_append(&draft->columns[i],
						 lacking >> i & 1 ? &nulls : &vectors[i], count);
	}
	draft->contents.lacking[draft->next_page] |= lacking;
}

void
zm_draft_end_page(ZmDraft *draft)
{
	draft->contents.is_present[draft->next_page++] = true;
	draft->contents.starts[draft->next_page] = draft->columns[0].count;
}

/* A rollup is made from the stripe, and must find all that it has bounds or a sum of. */
static bool
may_omit(const ZmColumn *column)
{
	return !column->included && !zm_rollup_has_bounds(column) &&
		   zm_sum_type_of(column->input_type) == ZM_SUM_NONE;
}

/* Turns the draft into bytes, and returns their number: 0 if it has no rows. */
Size
zm_draft_encode(ZmDraft *draft)
{
	ZmStripeContents *contents = &draft->contents;
	StringInfo out;
	uint32 checksum;
	Size size = 0;
	int count;

	zm_draft_start_page(draft, contents->npages);
	count = contents->starts[contents->npages];
	if (count == 0)
		return 0;
	out = draft->bytes =
		palloc(sizeof(StringInfoData) * (contents->ncolumns + 1));
	for (int i = 0; i < contents->ncolumns; i++, out++)
	{
		ZmVector vector = zm_buffer_vector(&draft->columns[i]);
		ZmEncoding encoding;

		initStringInfo(out);
		encoding = zm_chunk_write(out, draft->columns[i].type, vector, count);
		if (may_omit(&draft->index->columns[i]) &&
			out->len > Max(MAX_KEY_BYTES_PER_ROW * count, ALWAYS_KEPT_BYTES))
		{
			vector.form = ZM_OMITTED;
			resetStringInfo(out);
			encoding =
				zm_chunk_write(out, draft->columns[i].type, vector, count);
		}
		contents->columns[i] = (ZmStripeColumn){
			encoding, out->len, zm_stripe_checksum(out->data, out->len)};
		size += out->len;
	}
	initStringInfo(out);
	zm_contents_write(out, contents);
	checksum = zm_stripe_checksum(out->data, out->len);
	appendBinaryStringInfo(out, (const char *) &checksum, sizeof(checksum));
	return size + out->len;
}

/*
 * Gives a segment an encoded draft as its stripe, or none if that has no rows.  The contents go
 * first and come last, so whoever finds them finds the columns of that version, or later ones.
 */
void
zm_stripe_replace(ZmStoreWriter *writer, const ZmIndex *index, uint32 segment,
				  const ZmDraft *draft)
{
	uint32 contents =
		(uint32) zm_segment_object(index, segment, ZM_STRIPE_OBJECT);
	uint32 columns =
		(uint32) zm_segment_object(index, segment, ZM_FIRST_COLUMN_OBJECT);
	uint32 version = zm_store_remove(writer, contents) + 1;

	for (int i = index->ncolumns - 1; i >= 0; i--)
		(void) zm_store_remove(writer, columns + i);
	if (draft->bytes == NULL)
		return;
	for (int i = 0; i < index->ncolumns; i++)
		zm_store_put(writer, columns + i, version, &draft->bytes[i]);
	zm_store_put(writer, contents, version, &draft->bytes[index->ncolumns]);
}
