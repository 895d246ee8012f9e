/*
 * first_rows.c
 *	  Finds the first row among some of the locator's keys.
 *
 * A seek reads pages in the order of their runs, until no unread row can come before the best
 * so far.  No row waits for that.  Each that is the best when its page is read is kept, so the
 * true first row is among those kept, and mostly it is the only one.
 *
 * Rows are compared by their normalized keys alone.  Where those are cut or lossy they cannot
 * tell which row is first, and all that share the best one are kept.
 */
#include "postgres.h"

#include "exec/skip/first_rows.h"

/* Sets up a zeroed ZmFirstRows.  The locator's key columns must not be expressions. */
void
zm_first_rows_init(ZmFirstRows *first, ZmNodeSearch *search, int grouped)
{
	first->search = search;
	first->grouped = grouped;
	zm_page_rows_init(&first->rows, search, NIL, false);
	zm_window_rows_init(&first->picker, search->source, search->index,
						(ZmKeyOrder){0}, &first->rows, NIL);
}

/* Starts a seek.  "qual" is what the query's rows must pass besides the condition. */
void
zm_first_rows_seek(ZmFirstRows *first, ZmSeek seek, ExprState *qual)
{
	first->seek = seek;
	first->found = false;
	first->rows.qual = seek.tests ? qual : NULL;
	zm_source_steer(first->search->source, seek.spans, seek.backward,
					seek.tests);
}

/* Will any one of the rows with the best key do? */
static bool
key_decides(const ZmFirstRows *first)
{
	const ZmColumn *last =
		&first->search->index->columns[first->seek.ncolumns - 1];

	return !first->seek.needs_ties && first->key.len < zm_ordered_bytes(last) &&
		   !zm_normkey_traits(last).lossy;
}

/* Has the reader read another page, or returns false if the seek has come to its end. */
bool
zm_first_rows_step(ZmFirstRows *first)
{
	ZmNodeSearch *search = first->search;
	const ZmNormKey *start =
		zm_source_next_start(search->source, &search->reader);

	if (start == NULL ||
		(first->found &&
		 zm_normkey_is_due(&first->key, start, first->seek.backward,
						   key_decides(first))))
		return false;
	(void) zm_reader_step(&search->reader);
	return true;
}

static void
key_of(const ZmFirstRows *first, int row, int ncolumns, ZmNormKey *key)
{
	zm_window_rows_key(&first->picker, row, ncolumns, key);
	zm_normkey_cut_to_order(key, first->search->index->columns);
}

/* Leaves, of the rows just gathered, only the offsets of those that are to be kept. */
void
zm_first_rows_keep(ZmFirstRows *first)
{
	ZmPageRows *rows = &first->rows;
	int best = -1;
	int kept = 0;

	zm_window_rows_pick(&first->picker);
	for (int row = 0; row < rows->count; row++)
	{
		ZmNormKey key;
		int order;

		key_of(first, row, first->seek.ncolumns, &key);
		order = first->found
					? zm_start_compare(&key, &first->key, first->seek.backward)
					: -1;
		if (order < 0)
		{
			first->found = true;
			first->key = key;
			best = row;
			kept = 0;
		}
		if (order < 0 || (order == 0 && !key_decides(first)))
			rows->offsets[kept++] = rows->offsets[row];
	}
	if (best >= 0)
		key_of(first, best, first->grouped, &first->prefix);
	rows->count = first->seek.tests ? kept : 0;
}
