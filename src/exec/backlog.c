/*
 * backlog.c
 *	  The rows that an ordered scan has found and not yet returned.
 *
 * Only sort keys and TIDs are kept.  While our snapshot lasts, a row that it
 * sees keeps its TID.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "utils/datum.h"

#include "compat.h"
#include "exec/backlog.h"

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
	pairingheap_node node;
	ItemPointerData tid;
	Value values[FLEXIBLE_ARRAY_MEMBER];
} Row;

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

/* The heap gives its greatest member first.  Ties go in the table's order. */
static int
compare_rows(const pairingheap_node *a, const pairingheap_node *b, void *arg)
{
	const ZmBacklog *backlog = arg;
	Row *left = (Row *) a;
	Row *right = (Row *) b;

	for (int i = 0; i < backlog->nkeys; i++)
	{
		int order = compare_values(&backlog->keys[i], &right->values[i],
								   &left->values[i]);

		if (order != 0)
			return order;
	}
	return ItemPointerCompare(&right->tid, &left->tid);
}

/* The caller empties the context after zm_backlog_clear(). */
void
zm_backlog_init(ZmBacklog *backlog, const ZmSortKey *keys, const Oid *operators,
				int nkeys, MemoryContext context)
{
	*backlog = (ZmBacklog){.nkeys = nkeys,
						   .keys = keys,
						   .operators = operators,
						   .context = context,
						   .heap = {compare_rows, backlog}};
}

static void
push_row(ZmBacklog *backlog, ZmPageColumn *const *columns, int r,
		 ItemPointer tid)
{
	Row *row = palloc(offsetof(Row, values) + sizeof(Value) * backlog->nkeys);

	row->tid = *tid;
	for (int i = 0; i < backlog->nkeys; i++)
	{
		const ZmColumn *column = backlog->keys[i].column;
		Datum datum = columns[i]->values[r];
		Value *value = &row->values[i];

		value->isnull = columns[i]->nulls[r];
		if (value->isnull)
			continue;
		if (column->order == ZM_ORDER_KEY)
			value->key = zm_key_of_datum(column->type.key, datum);
		else if (column->type.len == -1)
			value->datum = PointerGetDatum(PG_DETOAST_DATUM_COPY(datum));
		else
			value->datum =
				datumCopy(datum, column->type.byval, column->type.len);
	}
	pairingheap_add(&backlog->heap, &row->node);
}

static void
free_row(const ZmBacklog *backlog, Row *row)
{
	for (int i = 0; i < backlog->nkeys; i++)
	{
		const ZmColumn *column = backlog->keys[i].column;

		if (!row->values[i].isnull && column->order != ZM_ORDER_KEY &&
			!column->type.byval)
			pfree(DatumGetPointer(row->values[i].datum));
	}
	pfree(row);
}

/* The keys are in the slot already. */
static void
put_in_sort(ZmBacklog *backlog, ItemPointer tid)
{
	TupleTableSlot *slot = backlog->slots[0];

	slot->tts_values[backlog->nkeys] = PointerGetDatum(tid);
	slot->tts_isnull[backlog->nkeys] = false;
	tuplesort_puttupleslot(backlog->sort, ExecStoreVirtualTuple(slot));
	ExecClearTuple(slot);
}

/* Adds the gathered rows; "columns" has their values for each key. */
void
zm_backlog_add(ZmBacklog *backlog, const ZmPageRows *rows,
			   ZmPageColumn *const *columns)
{
	MemoryContext old = MemoryContextSwitchTo(backlog->context);
	BlockNumber block = BufferGetBlockNumber(rows->reader->buffer);
	bool ascending = backlog->keys[0].start == ZM_LOWER;

	/* On ordered rows, adding the best last leaves the heap nothing to do. */
	for (int n = 0; n < rows->count; n++)
	{
		int r = ascending ? rows->count - 1 - n : n;
		ItemPointerData tid;

		ItemPointerSet(&tid, block, rows->offsets[r]);
		if (backlog->sort == NULL)
		{
			push_row(backlog, columns, r, &tid);
			continue;
		}
		for (int i = 0; i < backlog->nkeys; i++)
		{
			backlog->slots[0]->tts_values[i] = columns[i]->values[r];
			backlog->slots[0]->tts_isnull[i] = columns[i]->nulls[r];
		}
		put_in_sort(backlog, &tid);
	}
	MemoryContextSwitchTo(old);
}

/* Is there a row, and can no row that comes from these places precede it? */
bool
zm_backlog_precedes(ZmBacklog *backlog, const ZmPlace *places)
{
	const Row *row;

	if (pairingheap_is_empty(&backlog->heap))
		return false;

	row = (const Row *) pairingheap_first(&backlog->heap);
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

/* After a spill, all the rows must have been added by now. */
bool
zm_backlog_take(ZmBacklog *backlog, ItemPointer tid)
{
	bool isnull;
	Row *row;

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
	row = (Row *) pairingheap_remove_first(&backlog->heap);
	*tid = row->tid;
	free_row(backlog, row);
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

	begin_sort(backlog, estate);
	MemoryContextSwitchTo(backlog->context);
	while (!pairingheap_is_empty(&backlog->heap))
	{
		Row *row = (Row *) pairingheap_remove_first(&backlog->heap);

		CHECK_FOR_INTERRUPTS();
		for (int i = 0; i < backlog->nkeys; i++)
		{
			const ZmColumn *column = backlog->keys[i].column;
			const Value *value = &row->values[i];

			backlog->slots[0]->tts_isnull[i] = value->isnull;
			if (!value->isnull)
				backlog->slots[0]->tts_values[i] =
					column->order == ZM_ORDER_KEY
						? zm_key_to_datum(column->type.key, value->key)
						: value->datum;
		}
		put_in_sort(backlog, &row->tid);
		free_row(backlog, row);
	}
	MemoryContextSwitchTo(old);
}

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
	pairingheap_reset(&backlog->heap);
}
