/*
 * window_rows.c
 *	  Picks out those rows of a heap page that lie in a window of the locator's keys.
 *
 * A page can have rows in many windows, and each must be returned for its own window only.  The
 * exact test compares a row's normalized key with the two fences.  That would be slow where a window has one
 * row of each page.  So if the first ordered column has keys, we first compare those where they
 * lie, as the sieve does.  That settles every row except those that start as a fence does.
 */
#include "postgres.h"

#include "exec/ordered/window_rows.h"

/* The high words of the keys that start as a fence's normalized key does, flipped if the column descends. */
typedef struct Edge
{
	uint64 least;
	uint64 greatest;
} Edge;

/*
 * Where a fence cuts the column that follows a prefix.  Either fence of a window can lie before
 * all the keys with that prefix: the end of a run may have been cut to the prefix alone.
 */
static Edge
edge_of(const ZmFence *fence, const ZmNormKey *prefix, int len,
		const ZmColumn *column)
{
	const ZmNormKey *key = &fence->key;
	int order = fence->infinite ? 1
								: zm_prefix_compare(key->bytes, key->len,
													prefix->bytes, len);

	/* The bytes after these may be a hash. */
	int ordered = Min(key->len, Max(zm_ordered_bytes(column), len + 1));
	int known = Min(ordered - len - 1, (int) sizeof(uint64));
	uint8 bytes[sizeof(uint64)] = {0};
	uint64 least;

	if (order != 0 || known < 0)
		least = order > 0 ? PG_UINT64_MAX : 0;
	else if (key->bytes[len] != zm_value_marker(column))
		least = key->bytes[len] > zm_value_marker(column) ? PG_UINT64_MAX : 0;
	else
	{
		memcpy(bytes, key->bytes + len + 1, known);
		least = zm_load_big_endian((const char *) bytes, sizeof(bytes));
		if (known < (int) sizeof(uint64))
			return (Edge){least,
						  least | PG_UINT64_MAX >> known * BITS_PER_BYTE};
	}
	return (Edge){least, least};
}

static pg_attribute_always_inline int
sift(ZmWindowRows *picker, ZmKeyType type, Edge low, Edge high, Page page,
	 OffsetNumber *offsets, int count)
{
	const ZmRawAttribute attribute = picker->first_ordered->attribute;
	const uint64 flip = zm_direction_mask(picker->first_ordered->column);
	ZmRawFilter filter = {&attribute, page, offsets, count};

	while (zm_raw_next(&filter))
	{
		ZmVerdict verdict = ZM_SOME;

		if (likely(!filter.is_null))
		{
			uint64 key = zm_key_load_high(type, filter.data);

			if (zm_key_is_float(type) && key == ZM_KEY_MINUS_ZERO)
				key = ZM_KEY_PLUS_ZERO;
			key ^= flip;
			if (key - low.least > high.greatest - low.least)
				verdict = ZM_NONE;
			else if (key > low.greatest && key < high.least)
				verdict = ZM_ALL;
		}
		zm_raw_judge(&filter, verdict);
	}
	picker->all_inside =
		!filter.in_doubt && zm_source_has_one_prefix(picker->source);
	return filter.kept;
}

/* A ZmNarrower. */
static int
narrow(void *arg, int number, Page page, OffsetNumber *offsets, int count)
{
	ZmWindowRows *picker = arg;
	const ZmWindowVisit *visit = zm_source_visit(picker->source, number);
	const ZmWindow *window = visit->window;
	const ZmColumn *column = picker->first_ordered->column;
	ZmKeyType type = column->type.key;
	Edge low =
		edge_of(&window->low, &window->low.key, visit->prefix_len, column);
	Edge high =
		edge_of(&window->high, &window->low.key, visit->prefix_len, column);

	if (type == ZM_KEY_UUID)
		return sift(picker, ZM_KEY_UUID, low, high, page, offsets, count);
	if (type == ZM_KEY_INT64)
		return sift(picker, ZM_KEY_INT64, low, high, page, offsets, count);
	return sift(picker, type, low, high, page, offsets, count);
}

/* Has "rows" gather the locator's key columns too.  "exprs" compute them, or is NIL if all are plain. */
void
zm_window_rows_init(ZmWindowRows *picker, const ZmSource *source,
					const ZmIndex *index, ZmKeyOrder order, ZmPageRows *rows,
					List *exprs)
{
	picker->source = source;
	picker->rows = rows;
	picker->nkeys = index->locator.nkeys;
	for (int i = 0; i < picker->nkeys; i++)
		picker->keys[i] =
			zm_page_rows_add_column(rows, rows->node, &index->columns[i],
									exprs != NIL ? list_nth(exprs, i) : NULL);
	picker->first_ordered = picker->keys[order.fixed];
}

/* Sets the reader up for a search that the source has just started. */
void
zm_window_rows_start(ZmWindowRows *picker)
{
	const ZmPageColumn *first = picker->first_ordered;
	bool narrows = zm_source_has_windows(picker->source) &&
				   first->expression == NULL &&
				   first->column->order == ZM_ORDER_KEY;

	picker->all_inside = false;
	picker->rows->reader->narrower = narrows ? narrow : NULL;
	picker->rows->reader->narrower_arg = picker;
}

/* Sets "key" to the normalized key of a gathered row's first so many columns. */
void
zm_window_rows_key(const ZmWindowRows *picker, int row, int ncolumns,
				   ZmNormKey *key)
{
	key->len = 0;
	for (int i = 0; i < ncolumns; i++)
	{
		const ZmColumn *column = picker->keys[i]->column;
		Datum value = picker->keys[i]->values[row];
		Datum whole;

		if (picker->keys[i]->nulls[row])
		{
			zm_normkey_add_null(key, column);
			continue;
		}
		whole = zm_column_detoast(column, value);
		zm_normkey_add_value(key, column, whole);
		if (whole != value)
			pfree(DatumGetPointer(whole));
	}
}

static bool
is_inside(const ZmWindowRows *picker, const ZmWindow *window, BlockNumber block,
		  int row)
{
	ZmNormKey key;

	zm_window_rows_key(picker, row, picker->nkeys, &key);
	return zm_window_holds(window, &key, block);
}

/* Drops the gathered rows that are not in the window that their page was read for. */
void
zm_window_rows_pick(ZmWindowRows *picker)
{
	ZmPageRows *rows = picker->rows;
	const ZmWindowVisit *visit =
		zm_source_visit(picker->source, rows->reader->number);
	int kept = 0;

	if (picker->all_inside)
		return;
	for (int row = 0; row < rows->count; row++)
	{
		if (!is_inside(picker, visit->window, visit->page->block, row))
			continue;
		for (int i = 0; i < rows->ncolumns; i++)
		{
			rows->columns[i]->values[kept] = rows->columns[i]->values[row];
			rows->columns[i]->nulls[kept] = rows->columns[i]->nulls[row];
		}
		rows->offsets[kept++] = rows->offsets[row];
	}
	rows->count = kept;
}
