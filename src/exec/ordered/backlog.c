/*
 * backlog.c
 *	  The rows that an ordered scan has found and not yet returned.
 *
 * Zones overlap, so a row that has been read may have to wait for rows of other
 * zones.  The rows of each page are sorted into a pile, and a priority queue
 * merges the piles.  A table that is in order has one pile at a time.  If
 * the piles outgrow their memory, they spill: a tuplesort takes them, and
 * every later row.
 *
 * At first only sort keys and TIDs are kept.  While our snapshot lasts, a row
 * that it sees keeps its TID.  When the scan leaves a page, the rows that still
 * wait are copied, if there is room, so that the page need not be read again.
 *
 * Under a LIMIT, the piles are now and then cut down to the rows that can still be
 * among the first.  Later rows that come after the last of those are not added at all.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "utils/datum.h"

#include "exec/ordered/backlog.h"

/* The piles are cut when they have this many rows more than twice what the last cut left. */
#define ROWS_BEFORE_CUT 256

typedef struct Value
{
	bool isnull;
	union
	{
		ZmKey key;
		Datum datum; /* if the column has no keys */
	};
} Value;

typedef struct Row
{
	ItemPointerData tid;
	HeapTuple copy; /* or NULL */
	Value values[FLEXIBLE_ARRAY_MEMBER];
} Row;

/*
 * Rows of one page, sorted.  Those from "next" up to "count" are still waiting.
 */
typedef struct Pile
{
	pairingheap_node node;
	int count;
	int next;
	char rows[FLEXIBLE_ARRAY_MEMBER];
} Pile;

static inline Size
row_size(const ZmBacklog *backlog)
{
	return offsetof(Row, values) + sizeof(Value) * backlog->nkeys;
}

static inline Row *
row_at(const ZmBacklog *backlog, const Pile *pile, int i)
{
	return (Row *) (pile->rows + row_size(backlog) * i);
}

static inline Row *
next_row(const ZmBacklog *backlog, const pairingheap_node *pile)
{
	return row_at(backlog, (const Pile *) pile, ((const Pile *) pile)->next);
}

static inline int
compare_values(const ZmSortKey *key, const Value *a, const Value *b)
{
	const ZmColumn *column = key->column;
	int order;

	if (unlikely(a->isnull || b->isnull))
		return ((int) a->isnull - (int) b->isnull) *
			   (key->nulls_first ? -1 : 1);
	if (column->order == ZM_ORDER_KEY)
		order = zm_key_compare(column->type.key, a->key, b->key);
	else
		order = DatumGetInt32(FunctionCall2Coll(
			column->type.compare, column->collation, a->datum, b->datum));
	return key->start == ZM_LOWER ? order : (order < 0) - (order > 0);
}

static inline int
compare_keys(const ZmBacklog *backlog, const Value *a, const Value *b)
{
	for (int i = 0; i < backlog->nkeys; i++)
	{
		int order = compare_values(&backlog->keys[i], &a[i], &b[i]);

		if (order != 0)
			return order;
	}
	return 0;
}

/* Ties go in the table's order, or against it in a descending scan. */
static inline int
compare_rows(const void *a, const void *b, void *arg)
{
	const ZmBacklog *backlog = arg;
	Row *left = (Row *) a;
	Row *right = (Row *) b;
	int order = compare_keys(backlog, left->values, right->values);

	if (order != 0)
		return order;
	return ItemPointerCompare(&left->tid, &right->tid) *
		   (backlog->keys[0].start == ZM_LOWER ? 1 : -1);
}

/* The heap gives its greatest member first. */
static int
compare_piles(const pairingheap_node *a, const pairingheap_node *b,
			  void *backlog)
{
	return compare_rows(next_row(backlog, b), next_row(backlog, a), backlog);
}

/*
 * Sets up an empty backlog, whose rows live in "context".  The caller empties
 * that after zm_backlog_clear().
 */
void
zm_backlog_init(ZmBacklog *backlog, const ZmSortKey *keys, const Oid *operators,
				int nkeys, MemoryContext context)
{
	Assert(nkeys > 0 && nkeys <= INDEX_MAX_KEYS);
	*backlog = (ZmBacklog){.nkeys = nkeys,
						   .keys = keys,
						   .operators = operators,
						   .context = context,
						   .heap = {compare_piles, backlog}};
}

/* The keys of the r'th gathered row.  They may point into its page. */
static inline void
read_values(const ZmBacklog *backlog, Value *values,
			ZmPageColumn *const *columns, int r)
{
	for (int i = 0; i < backlog->nkeys; i++)
	{
		const ZmColumn *column = backlog->keys[i].column;

		values[i].isnull = columns[i]->nulls[r];
		if (!values[i].isnull && column->order == ZM_ORDER_KEY)
			values[i].key =
				zm_key_of_datum(column->type.key, columns[i]->values[r]);
		else
			values[i].datum = columns[i]->values[r];
	}
}

/* Gives a row its own copies of what its keys point to. */
static void
copy_values(const ZmBacklog *backlog, Row *row)
{
	for (int i = 0; i < backlog->nkeys; i++)
	{
		const ZmColumn *column = backlog->keys[i].column;
		Value *value = &row->values[i];

		if (value->isnull || column->order == ZM_ORDER_KEY)
			continue;
		value->datum =
			column->type.len == -1
				? PointerGetDatum(PG_DETOAST_DATUM_COPY(value->datum))
				: datumCopy(value->datum, column->type.byval, column->type.len);
	}
}

static void
free_values(const ZmBacklog *backlog, Row *row)
{
	for (int i = 0; i < backlog->nkeys; i++)
	{
		const ZmColumn *column = backlog->keys[i].column;

		if (!row->values[i].isnull && column->order != ZM_ORDER_KEY &&
			!column->type.byval)
			pfree(DatumGetPointer(row->values[i].datum));
	}
}

static void
free_row(const ZmBacklog *backlog, Row *row)
{
	if (row->copy != NULL)
		pfree(row->copy);
	free_values(backlog, row);
}

/* Gives the sort a row, whose keys the caller has put in the slot. */
static void
put_in_sort(ZmBacklog *backlog, ItemPointer tid)
{
	TupleTableSlot *slot = backlog->slots[0];

	slot->tts_values[backlog->nkeys] = PointerGetDatum(tid);
	slot->tts_isnull[backlog->nkeys] = false;
	tuplesort_puttupleslot(backlog->sort, ExecStoreVirtualTuple(slot));
	ExecClearTuple(slot);
}

/* Moves the pile's remaining rows to the sort, and frees the pile. */
static void
sort_pile(ZmBacklog *backlog, Pile *pile)
{
	TupleTableSlot *slot = backlog->slots[0];

	for (; pile->next < pile->count; pile->next++)
	{
		Row *row = next_row(backlog, &pile->node);

		for (int i = 0; i < backlog->nkeys; i++)
		{
			const ZmColumn *column = backlog->keys[i].column;
			const Value *value = &row->values[i];

			slot->tts_isnull[i] = value->isnull;
			if (!value->isnull)
				slot->tts_values[i] =
					column->order == ZM_ORDER_KEY
						? zm_key_to_datum(column->type.key, value->key)
						: value->datum;
		}
		put_in_sort(backlog, &row->tid);
		free_row(backlog, row);
	}
	pfree(pile);
}

/*
 * Is it time to spill?  The piles may take half of work_mem, which leaves the
 * other half for the sort.
 */
bool
zm_backlog_is_full(const ZmBacklog *backlog)
{
	return backlog->context->mem_allocated > (Size) work_mem * 1024 / 2;
}

/*
 * Makes a pile of the gathered rows from "first" on, and returns the first
 * that it left.  A few bytes on a page can be megabytes once detoasted, so it
 * stops when memory is full.
 */
static int
add_pile(ZmBacklog *backlog, const ZmPageRows *rows,
		 ZmPageColumn *const *columns, int first)
{
	BlockNumber block = BufferGetBlockNumber(rows->reader->buffer);
	int most = rows->count - first;
	Pile *pile = palloc(offsetof(Pile, rows) + row_size(backlog) * most);
	bool ascending = backlog->keys[0].start == ZM_LOWER;
	bool sorted = true;
	int count = 0;

	/* A descending pile is filled from its end, so that it too is mostly sorted. */
	do
	{
		int at = ascending ? count : most - 1 - count;
		Row *row = row_at(backlog, pile, at);

		ItemPointerSet(&row->tid, block, rows->offsets[first + count]);
		row->copy = NULL;
		read_values(backlog, row->values, columns, first + count);
		copy_values(backlog, row);
		if (sorted && count > 0)
			sorted = (compare_rows(
						  row_at(backlog, pile, ascending ? at - 1 : at + 1),
						  row, backlog) < 0) == ascending;
	} while (++count < most && !zm_backlog_is_full(backlog));

	pile->next = ascending ? 0 : most - count;
	pile->count = pile->next + count;
	if (!sorted)
		qsort_interruptible(next_row(backlog, &pile->node), count,
							row_size(backlog), compare_rows, backlog);
	pairingheap_add(&backlog->heap, &pile->node);
	backlog->newest = pile;
	backlog->count += count;
	return first + count;
}

/*
 * Copies the rows that wait from the page that was last added, which must still be pinned.
 * Copies may take half of the memory.
 */
void
zm_backlog_leave_page(ZmBacklog *backlog, Buffer buffer)
{
	Pile *pile = backlog->newest;
	MemoryContext old = MemoryContextSwitchTo(backlog->context);

	backlog->newest = NULL;
	for (int i = pile != NULL ? pile->next : 0;
		 pile != NULL && i < pile->count &&
		 backlog->context->mem_allocated < (Size) work_mem * 1024 / 4;
		 i++)
	{
		Row *row = row_at(backlog, pile, i);
		HeapTupleData tuple = {0};

		Assert(ItemPointerGetBlockNumber(&row->tid) ==
			   BufferGetBlockNumber(buffer));
		zm_page_tuple(BufferGetPage(buffer), BufferGetBlockNumber(buffer),
					  ItemPointerGetOffsetNumber(&row->tid), &tuple);
		row->copy = heap_copytuple(&tuple);
	}
	MemoryContextSwitchTo(old);
}

/*
 * Adds at least one of the gathered rows from "first" on, and returns the number of
 * the first that it left.  "columns" has their values for each key.
 */
int
zm_backlog_add(ZmBacklog *backlog, const ZmPageRows *rows,
			   ZmPageColumn *const *columns, int first)
{
	MemoryContext old = MemoryContextSwitchTo(backlog->context);
	BlockNumber block = BufferGetBlockNumber(rows->reader->buffer);
	int next = first;

	Assert(first < rows->count);
	Assert(!backlog->sorted);
	if (backlog->sort == NULL)
		next = add_pile(backlog, rows, columns, first);
	for (; backlog->sort != NULL && next < rows->count; next++)
	{
		ItemPointerData tid;

		for (int i = 0; i < backlog->nkeys; i++)
		{
			backlog->slots[0]->tts_values[i] = columns[i]->values[next];
			backlog->slots[0]->tts_isnull[i] = columns[i]->nulls[next];
		}
		ItemPointerSet(&tid, block, rows->offsets[next]);
		put_in_sort(backlog, &tid);
	}
	MemoryContextSwitchTo(old);
	return next;
}

/*
 * May the first waiting row be returned, given that no unread row comes before
 * these places?  False if no row is waiting, and after a spill.
 */
bool
zm_backlog_precedes(ZmBacklog *backlog, const ZmPlace *places)
{
	const Row *row;

	if (pairingheap_is_empty(&backlog->heap))
		return false;

	row = next_row(backlog, pairingheap_first(&backlog->heap));
	for (int i = 0; i < backlog->nkeys; i++)
	{
		const ZmSortKey *key = &backlog->keys[i];
		const Value *value = &row->values[i];
		ZmPlace place = {.isnull = value->isnull};
		ZmBoundSpace space;
		int order;

		if (!value->isnull && key->column->order == ZM_ORDER_KEY)
			place.limit.key = value->key;
		else if (!value->isnull)
			place.limit.bound =
				zm_bound_of_value(key->column, value->datum, &space);

		order = zm_place_compare(key, &place, !key->start, &places[i]);
		if (order != 0)
			return order < 0;
	}
	return true;
}

/* Gives the normalized key of the first waiting row's first so many keys, or returns false if there is none. */
bool
zm_backlog_first_normkey(ZmBacklog *backlog, int nkeys, ZmNormKey *normkey)
{
	const Row *row;

	if (pairingheap_is_empty(&backlog->heap))
		return false;
	row = next_row(backlog, pairingheap_first(&backlog->heap));
	normkey->len = 0;
	for (int i = 0; i < nkeys; i++)
	{
		const ZmColumn *column = backlog->keys[i].column;

		if (row->values[i].isnull)
			zm_normkey_add_null(normkey, column);
		else if (column->order == ZM_ORDER_KEY)
			zm_normkey_add_key(normkey, column, row->values[i].key);
		else
			zm_normkey_add_value(normkey, column, row->values[i].datum);
	}
	return true;
}

/* A few stray rows must not keep the room of a whole page until their turn. */
static Pile *
shrink_pile(const ZmBacklog *backlog, Pile *pile)
{
	int left = pile->count - pile->next;
	Pile *small;

	if (left > pile->count / 4)
		return pile;
	small = MemoryContextAlloc(backlog->context,
							   offsetof(Pile, rows) + row_size(backlog) * left);
	small->count = left;
	small->next = 0;
	memcpy(small->rows, next_row(backlog, &pile->node),
		   row_size(backlog) * left);
	pfree(pile);
	return small;
}

/* Moves the first waiting row out of the piles.  Its values and its copy are then the caller's. */
static void
take_from_piles(ZmBacklog *backlog, Row *into)
{
	Pile *pile = (Pile *) pairingheap_remove_first(&backlog->heap);
	bool is_newest = pile == backlog->newest;

	memcpy(into, next_row(backlog, &pile->node), row_size(backlog));
	backlog->count--;
	if (++pile->next < pile->count)
	{
		pile = shrink_pile(backlog, pile);
		pairingheap_add(&backlog->heap, &pile->node);
	}
	else
	{
		pfree(pile);
		pile = NULL;
	}
	if (is_newest)
		backlog->newest = pile;
}

/* Makes one pile of the rows that the limit allows, and frees the others. */
static void
cut_piles(ZmBacklog *backlog)
{
	Pile *best = MemoryContextAllocHuge(backlog->context,
										offsetof(Pile, rows) +
											row_size(backlog) * backlog->count);
	const Row *last = row_at(backlog, best, backlog->limit - 1);
	MemoryContext old;

	for (best->next = best->count = 0; backlog->count > 0; best->count++)
	{
		if (best->count >= backlog->limit &&
			compare_keys(
				backlog, last->values,
				next_row(backlog, pairingheap_first(&backlog->heap))->values) <
				0)
			break;
		take_from_piles(backlog, row_at(backlog, best, best->count));
	}
	while (!pairingheap_is_empty(&backlog->heap))
	{
		Pile *pile = (Pile *) pairingheap_remove_first(&backlog->heap);

		for (; pile->next < pile->count; pile->next++)
			free_row(backlog, next_row(backlog, &pile->node));
		pfree(pile);
	}
	pairingheap_add(&backlog->heap, &best->node);
	backlog->newest = NULL;
	backlog->count = backlog->kept = best->count;

	old = MemoryContextSwitchTo(backlog->context);
	if (backlog->cutoff != NULL)
		free_values(backlog, backlog->cutoff);
	else
		backlog->cutoff = palloc(row_size(backlog));
	copy_values(backlog, memcpy(backlog->cutoff, last, row_size(backlog)));
	MemoryContextSwitchTo(old);
}

/* Drops the gathered rows that cannot be among those which the limit allows. */
void
zm_backlog_sift(ZmBacklog *backlog, ZmPageRows *rows,
				ZmPageColumn *const *columns)
{
	int kept = 0;

	if (backlog->limit > 0 && backlog->sort == NULL &&
		backlog->count >=
			2 * Max(backlog->kept, backlog->limit) + ROWS_BEFORE_CUT)
		cut_piles(backlog);
	if (backlog->cutoff == NULL)
		return;
	for (int r = 0; r < rows->count; r++)
	{
		Value values[INDEX_MAX_KEYS];

		read_values(backlog, values, columns, r);
		if (compare_keys(backlog, values, backlog->cutoff->values) > 0)
			continue;
		for (int i = 0; i < backlog->nkeys; i++)
		{
			columns[i]->values[kept] = columns[i]->values[r];
			columns[i]->nulls[kept] = columns[i]->nulls[r];
		}
		rows->offsets[kept++] = rows->offsets[r];
	}
	rows->count = kept;
}

/*
 * Removes the first row and gives its TID, or returns false if there is none.
 * If it was copied, the caller gets the copy to free, and otherwise NULL.
 * After a spill, all the rows must have been added by now.
 */
bool
zm_backlog_take(ZmBacklog *backlog, ItemPointer tid, HeapTuple *copy)
{
	union
	{
		Row row;
		char bytes[offsetof(Row, values) + sizeof(Value) * INDEX_MAX_KEYS];
	} first;
	bool isnull;

	*copy = NULL;
	if (backlog->sort != NULL)
	{
		if (!backlog->sorted)
			tuplesort_performsort(backlog->sort);
		backlog->sorted = true;
		if (!tuplesort_gettupleslot(backlog->sort, true, false,
									backlog->slots[1], NULL))
			return false;
		*tid = *(ItemPointer) DatumGetPointer(
			slot_getattr(backlog->slots[1], backlog->nkeys + 1, &isnull));
		return true;
	}

	if (pairingheap_is_empty(&backlog->heap))
		return false;
	take_from_piles(backlog, &first.row);
	free_values(backlog, &first.row);
	*tid = first.row.tid;
	*copy = first.row.copy;
	return true;
}

static void
begin_sort(ZmBacklog *backlog, EState *estate)
{
	int nkeys = backlog->nkeys;
	AttrNumber attnos[INDEX_MAX_KEYS];
	Oid collations[INDEX_MAX_KEYS];
	bool nulls_first[INDEX_MAX_KEYS];

	if (backlog->slots[0] == NULL)
	{
		TupleDesc desc = CreateTemplateTupleDesc(nkeys + 1);

		for (int i = 0; i <= nkeys; i++)
			TupleDescInitEntry(
				desc, (AttrNumber) (i + 1), NULL,
				i < nkeys ? backlog->keys[i].column->type.oid : TIDOID, -1, 0);
		backlog->slots[0] =
			ExecInitExtraTupleSlot(estate, desc, &TTSOpsVirtual);
		backlog->slots[1] =
			ExecInitExtraTupleSlot(estate, desc, &TTSOpsMinimalTuple);
	}

	for (int i = 0; i < nkeys; i++)
	{
		attnos[i] = (AttrNumber) (i + 1);
		collations[i] = backlog->keys[i].column->collation;
		nulls_first[i] = backlog->keys[i].nulls_first;
	}

	/* The other half of work_mem is full. */
	backlog->sort = tuplesort_begin_heap(
		backlog->slots[0]->tts_tupleDescriptor, nkeys, attnos,
		unconstify(Oid *, backlog->operators), collations, nulls_first,
		work_mem / 2, NULL, TUPLESORT_NONE);
}

/* Moves the rows to a sort, which will take all later ones too. */
void
zm_backlog_spill(ZmBacklog *backlog, EState *estate)
{
	MemoryContext old = MemoryContextSwitchTo(estate->es_query_cxt);

	Assert(backlog->sort == NULL);
	begin_sort(backlog, estate);
	backlog->newest = NULL;
	MemoryContextSwitchTo(backlog->context);
	while (!pairingheap_is_empty(&backlog->heap))
	{
		CHECK_FOR_INTERRUPTS();
		sort_pile(backlog, (Pile *) pairingheap_remove_first(&backlog->heap));
	}
	MemoryContextSwitchTo(old);
}

/* Forgets all the rows, and ends the sort if there is one. */
void
zm_backlog_clear(ZmBacklog *backlog)
{
	if (backlog->sort != NULL)
	{
		ExecClearTuple(backlog->slots[1]);
		tuplesort_end(backlog->sort);
	}
	backlog->sort = NULL;
	backlog->sorted = false;
	backlog->count = backlog->kept = 0;
	backlog->cutoff = NULL;
	backlog->newest = NULL;
	pairingheap_reset(&backlog->heap);
}
