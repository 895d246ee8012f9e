/*
 * distinct.c
 *	  Lets each of a group's values into a DISTINCT aggregate once.
 *
 * count(DISTINCT x) is the plain count of the rows that are the first of their group with their x.
 * Such counts can be added up, so the node may still hand its groups over early.  The planner sees
 * to it that one node has all the rows, that its groups are just the query's, and that equal
 * values have equal bytes.
 *
 * We number the groups, and the values unless they are words.  A hash table has a bit for each pair
 * of those, 64 neighboring values to an entry, so that ids and codes take little room.  When
 * memory is full nothing more is numbered and no entry is added.  A pair that has no bit is then
 * sorted, and those are let in at the end.
 */
#include "postgres.h"

#include "catalog/pg_collation.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "utils/memutils.h"
#include "utils/tuplesort.h"
#include "utils/typcache.h"

#include "batch/dictionary.h"
#include "exec/aggregate/distinct.h"

#define VALUES_PER_ENTRY 64

typedef struct Span
{
	uint64 first; /* value, divided by VALUES_PER_ENTRY */
	int32 owner;
} pg_attribute_packed() Span;

typedef struct Entry
{
	uint64 seen;
	Span span;
	char status;
} Entry;

static inline uint32
hash_span(Span span)
{
	const uint64 odd = UINT64CONST(0x9E3779B97F4A7C15);
	uint128 product = (uint128) (span.first + (uint64) span.owner * odd) * odd;

	return (uint32) ((uint64) product >> 32) ^ (uint32) (product >> 64);
}

#define SH_PREFIX zmseen
#define SH_ELEMENT_TYPE Entry
#define SH_KEY_TYPE Span
#define SH_KEY span
#define SH_HASH_KEY(table, key) hash_span(key)
#define SH_EQUAL(table, a, b) ((a).first == (b).first && (a).owner == (b).owner)
#define SH_FILLFACTOR 0.4
#define SH_SCOPE static inline
#define SH_DECLARE
#define SH_DEFINE
#include "lib/simplehash.h"

struct ZmDistinct
{
	MemoryContext context; /* of all that is in memory */
	Size most_bytes;
	ZmGroups owners; /* the groups again, never handed over */
	ZmGroupKey value;
	ZmDictionary *codes; /* NULL if the values are words */
	zmseen_hash *table;	 /* NULL before the first row */

	/* The pairs that found no room: the keys, and then the value. */
	TupleDesc desc;
	Tuplesortstate *spilled;
	bool is_sorted;
	TupleTableSlot *in;
	TupleTableSlot *out[2]; /* the latest, and the one before */
};

/* "exprs" are the groups' keys, and then the aggregate's argument. */
ZmDistinct *
zm_distinct_create(const ZmGroups *groups, List *exprs, Size most_bytes)
{
	ZmDistinct *distinct = palloc0(sizeof(ZmDistinct));
	Form_pg_attribute value;

	distinct->context = AllocSetContextCreate(
		CurrentMemoryContext, "zonemap distinct", ALLOCSET_DEFAULT_SIZES);
	distinct->most_bytes = most_bytes;
	distinct->owners = (ZmGroups){.nkeys = groups->nkeys, .keys = groups->keys};
	distinct->desc = ExecTypeFromExprList(exprs);
	value = TupleDescAttr(distinct->desc, groups->nkeys);
	distinct->value =
		(ZmGroupKey){.len = value->attlen, .byval = value->attbyval};
	distinct->in = MakeSingleTupleTableSlot(distinct->desc, &TTSOpsVirtual);
	for (int i = 0; i < 2; i++)
		distinct->out[i] =
			MakeSingleTupleTableSlot(distinct->desc, &TTSOpsMinimalTuple);
	return distinct;
}

/* Forgets all values, and closes any temporary file. */
void
zm_distinct_clear(ZmDistinct *distinct)
{
	for (int i = 0; i < 2; i++)
		ExecClearTuple(distinct->out[i]);
	if (distinct->spilled != NULL)
		tuplesort_end(distinct->spilled);
	MemoryContextReset(distinct->context);
	distinct->spilled = NULL;
	distinct->is_sorted = false;
	distinct->table = NULL;
}

static void
start(ZmDistinct *distinct)
{
	MemoryContext old = MemoryContextSwitchTo(distinct->context);

	distinct->owners = (ZmGroups){distinct->context, distinct->owners.nkeys,
								  distinct->owners.keys, .unordered = true};
	distinct->codes =
		distinct->value.byval
			? NULL
			: zm_dictionary_create((ZmValueType){distinct->value.len});
	distinct->table = zmseen_create(distinct->context, 64, NULL);
	MemoryContextSwitchTo(old);
}

/* The tables grow by doubling, so we stop at half. */
static void
freeze_if_full(ZmDistinct *distinct)
{
	if (MemoryContextMemAllocated(distinct->context, true) <=
		distinct->most_bytes / 2)
		return;
	distinct->owners.is_frozen = true;
	if (distinct->codes != NULL)
		distinct->codes->is_frozen = true;
}

/* Any order will do that brings equal bytes together. */
static Tuplesortstate *
begin_sort(const ZmDistinct *distinct)
{
	MemoryContext old = MemoryContextSwitchTo(distinct->context);
	int natts = distinct->desc->natts;
	AttrNumber *attnos = palloc(sizeof(AttrNumber) * natts);
	Oid *operators = palloc(sizeof(Oid) * natts);
	Oid *collations = palloc(sizeof(Oid) * natts);
	Tuplesortstate *sort;

	for (int i = 0; i < natts; i++)
	{
		attnos[i] = (AttrNumber) (natts - i);
		operators[i] =
			lookup_type_cache(
				TupleDescAttr(distinct->desc, natts - i - 1)->atttypid,
				TYPECACHE_LT_OPR)
				->lt_opr;
		collations[i] = C_COLLATION_OID;
	}
	sort = tuplesort_begin_heap(
		distinct->desc, natts, attnos, operators, collations, palloc0(natts),
		(int) Max(distinct->most_bytes / 2 / 1024, 64), NULL, TUPLESORT_NONE);
	MemoryContextSwitchTo(old);
	return sort;
}

static void
spill(ZmDistinct *distinct, const ZmGroup *group, Datum value)
{
	TupleTableSlot *slot = ExecClearTuple(distinct->in);
	int nkeys = distinct->owners.nkeys;

	for (int i = 0; i <= nkeys; i++)
	{
		slot->tts_values[i] = i < nkeys ? group->keys[i].value : value;
		slot->tts_isnull[i] = i < nkeys && group->keys[i].isnull;
	}
	if (distinct->spilled == NULL)
		distinct->spilled = begin_sort(distinct);
	tuplesort_puttupleslot(distinct->spilled, ExecStoreVirtualTuple(slot));
}

/* A dictionary does not look into a value that is compressed or out of line. */
static int64
code_of_toasted(ZmDistinct *distinct, Datum value)
{
	struct varlena *whole = PG_DETOAST_DATUM_PACKED(value);
	int64 code = (int64) PointerGetDatum(whole);

	freeze_if_full(distinct);
	zm_dictionary_encode(distinct->codes,
						 &(ZmVector){ZM_DATUMS, .words = &code}, 1, &code);
	pfree(whole);
	return code;
}

/* Gives each listed row its value's word or code. */
static void
number_values(ZmDistinct *distinct, const ZmVector *values, const uint16 *rows,
			  int nrows, int64 *words)
{
	bool is_toasted[ZM_BATCH_ROWS];

	for (int i = 0; i < nrows; i++)
		words[i] = values->words[rows[i]];
	if (distinct->codes == NULL)
		return;
	Assert(values->form == ZM_CODES);
	for (int i = 0; i < nrows; i++)
	{
		is_toasted[i] =
			distinct->value.len == -1 &&
			!zm_is_plain_varlena(values->codebook->values[words[i]]);
		words[i] = is_toasted[i] ? 0 : words[i];
	}
	zm_dictionary_encode(
		distinct->codes,
		&(ZmVector){ZM_CODES, .words = words, .codebook = values->codebook},
		nrows, words);
	for (int i = 0; i < nrows; i++)
	{
		if (unlikely(is_toasted[i]))
			words[i] =
				code_of_toasted(distinct, zm_vector_datum(values, rows[i]));
	}
}

/* A group's number, from 1, or -1 if it came too late to get one. */
static int32
number_group(ZmDistinct *distinct, const ZmGroup *group)
{
	ZmGroup *owner = zm_groups_find(&distinct->owners, group->keys);

	if (owner != NULL && owner->rows == 0)
		owner->rows = distinct->owners.count;
	return owner != NULL ? (int32) owner->rows : -1;
}

/*
 * Keeps in the two lists the rows that are to be added now, and returns their number.  No value is
 * NULL.  "number" is that of the aggregate's accumulator.
 */
int
zm_distinct_select(ZmDistinct *distinct, int number, const ZmVector *values,
				   ZmGroup **groups, uint16 *rows, int nrows)
{
	int64 words[ZM_BATCH_ROWS];
	int kept = 0;

	if (nrows == 0)
		return 0;
	if (distinct->table == NULL)
		start(distinct);
	else
		freeze_if_full(distinct);
	number_values(distinct, values, rows, nrows, words);
	for (int i = 0; i < nrows; i++)
	{
		int32 *owner = &groups[i]->accumulators[number].owner;
		uint64 bit = UINT64CONST(1) << (uint64) words[i] % VALUES_PER_ENTRY;
		Entry *entry;
		Span span;
		bool found;

		if (unlikely(*owner == 0))
			*owner = number_group(distinct, groups[i]);
		span = (Span){(uint64) words[i] / VALUES_PER_ENTRY, *owner};
		entry = zmseen_lookup(distinct->table, span);

		/* A missing number is in no entry, since none is added once numbers are refused. */
		if (unlikely(entry == NULL) && distinct->owners.is_frozen)
		{
			spill(distinct, groups[i], zm_vector_datum(values, rows[i]));
			continue;
		}
		if (unlikely(entry == NULL))
			(entry = zmseen_insert(distinct->table, span, &found))->seen = 0;
		groups[kept] = groups[i];
		rows[kept] = rows[i];
		kept += (entry->seen & bit) == 0;
		entry->seen |= bit;
	}
	return kept;
}

static bool
repeats(const ZmDistinct *distinct, TupleTableSlot *slot,
		TupleTableSlot *before)
{
	int nkeys = distinct->owners.nkeys;

	for (int i = 0; i <= nkeys && !TTS_EMPTY(before); i++)
	{
		if (!zm_group_is(
				i < nkeys ? &distinct->owners.keys[i] : &distinct->value,
				(NullableDatum){slot->tts_values[i], slot->tts_isnull[i]},
				(NullableDatum){before->tts_values[i], before->tts_isnull[i]}))
			return false;
	}
	return !TTS_EMPTY(before);
}

/* After the last row, gives each pair that found no room, once.  It lasts until the next call. */
bool
zm_distinct_next_spilled(ZmDistinct *distinct, NullableDatum *keys,
						 Datum *value)
{
	TupleTableSlot *slot = distinct->out[1];
	MemoryContext old;

	if (distinct->spilled == NULL)
		return false;
	if (!distinct->is_sorted)
		tuplesort_performsort(distinct->spilled);
	distinct->is_sorted = true;
	old = MemoryContextSwitchTo(distinct->context);
	while (tuplesort_gettupleslot(distinct->spilled, true, true, slot, NULL))
	{
		CHECK_FOR_INTERRUPTS();
		slot_getallattrs(slot);
		if (!repeats(distinct, slot, distinct->out[0]))
			break;
	}
	MemoryContextSwitchTo(old);
	if (TTS_EMPTY(slot))
	{
		zm_distinct_clear(distinct);
		return false;
	}
	distinct->out[1] = distinct->out[0];
	distinct->out[0] = slot;
	for (int i = 0; i < distinct->owners.nkeys; i++)
		keys[i] = (NullableDatum){slot->tts_values[i], slot->tts_isnull[i]};
	*value = slot->tts_values[distinct->owners.nkeys];
	return true;
}
