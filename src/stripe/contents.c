/*
 * contents.c
 *	  A stripe's table of contents: its pages' rows, and its columns' sizes and checksums.
 *
 * A reader has this before it decides whether to read any column.  Parsing trusts nothing, as in
 * chunk.c.  docs/format.md has the bytes.
 */
#include "postgres.h"

#include "access/htup_details.h"

#include "stripe/contents.h"
#include "types/damage.h"

#define NUMBERS_PER_COLUMN 3

/* Contents in which no page is present, in the current memory context. */
ZmStripeContents
zm_contents_create(uint32 npages, int ncolumns)
{
	return (ZmStripeContents){npages,
							  palloc0(npages),
							  palloc0(sizeof(int) * (npages + 1)),
							  palloc0(sizeof(uint32) * npages),
							  0,
							  ncolumns,
							  palloc0(sizeof(ZmStripeColumn) * ncolumns)};
}

/* Appends contents that have at least one page. */
void
zm_contents_write(StringInfo out, const ZmStripeContents *contents)
{
	int npages = (int) contents->npages;
	uint64 *numbers = palloc(sizeof(uint64) * Max(npages, NUMBERS_PER_COLUMN));

	zm_packed_write(out, &(uint64){npages}, 1);
	for (int page = 0; page < npages; page++)
		numbers[page] =
			contents->is_present[page]
				? 1 + contents->starts[page + 1] - contents->starts[page]
				: 0;
	zm_packed_write(out, numbers, npages);
	for (int page = 0; page < npages; page++)
		numbers[page] = contents->lacking[page];
	zm_packed_write(out, numbers, npages);
	for (int i = 0; i < contents->ncolumns; i++)
	{
		const ZmStripeColumn *column = &contents->columns[i];

		zm_packed_write(
			out, (uint64[]){column->encoding, column->bytes, column->checksum},
			NUMBERS_PER_COLUMN);
	}
	pfree(numbers);
}

/* Parses contents in the current memory context, or reports damage.  Eight more bytes must be readable. */
ZmStripeContents
zm_contents_parse(ZmBytesLeft in, uint32 most_pages, int ncolumns)
{
	uint64 npages = zm_packed_parse(&in, 1).base;
	ZmStripeContents contents;
	ZmPacked rows;
	ZmPacked lacking;

	if (npages > most_pages)
		zm_summary_damaged("A stripe has more pages than its segment.");
	contents = zm_contents_create((uint32) npages, ncolumns);
	rows = zm_packed_parse(&in, (int) npages);
	lacking = zm_packed_parse(&in, (int) npages);
	for (int page = 0; page < (int) npages; page++)
	{
		uint64 count = zm_packed_at(&rows, page);

		if (count > MaxHeapTuplesPerPage + 1)
			zm_summary_damaged("A stripe has more rows than their page holds.");
		contents.is_present[page] = count > 0;
		contents.starts[page + 1] =
			contents.starts[page] + (int) count - (count > 0);
		contents.lacking[page] = (uint32) zm_packed_at(&lacking, page);
	}
	for (int i = 0; i < ncolumns; i++)
	{
		ZmPacked numbers = zm_packed_parse(&in, NUMBERS_PER_COLUMN);

		if (zm_packed_at(&numbers, 0) >= ZM_NENCODINGS)
			zm_summary_damaged("A stripe's column has an impossible encoding.");
		contents.columns[i] =
			(ZmStripeColumn){(ZmEncoding) zm_packed_at(&numbers, 0),
							 (uint32) zm_packed_at(&numbers, 1),
							 (uint32) zm_packed_at(&numbers, 2)};
		contents.omitted |=
			(uint32) (contents.columns[i].encoding == ZM_AS_OMITTED) << i;
	}
	if (in.next != in.end)
		zm_summary_damaged("A stripe's contents have bytes left over.");
	return contents;
}
