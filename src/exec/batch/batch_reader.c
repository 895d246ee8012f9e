/*
 * batch_reader.c
 *	  Reads a search's rows in batches, from stripes and from the heap.
 *
 * A batch of a stripe is some neighboring rows, with those of the pages that are not wanted
 * masked out.  Its columns are unpacked when they are first asked for.  A batch of the heap is
 * the matching rows of several pages, whose columns are copied out while each is pinned.
 * Either way the vectors have the same forms, so whoever reads them need not know which it is.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "miscadmin.h"
#include "port/pg_bitutils.h"

#include "batch/buffer.h"
#include "condition/spans.h"
#include "exec/batch/batch_reader.h"
#include "exec/plans.h"
#include "heap/deform.h"

/* This bounds the bytes of a heap batch's values. */
#define MAX_PAGES_PER_BATCH 32

/* A stripe's batch ends before so many rows that are not wanted. */
#define LONG_GAP 128

/* An attribute that is taken from heap tuples. */
typedef struct Gathered
{
	int number; /* of its vector */
	ZmRawAttribute attribute;
	ZmColumnBuffer buffer;
} Gathered;

static void
unpack_column(ZmBatch *batch, int column)
{
	ZmBatchReader *batches = (ZmBatchReader *) batch;
	const ZmStripe *stripe = batches->visit->stripe;

	Assert(stripe->loaded >> column & 1);
	if (batches->spaces[column] == NULL)
		batches->spaces[column] =
			zm_vector_space_create(batches->context->ecxt_per_query_memory);
	batch->vectors[column] =
		zm_chunk_unpack(&stripe->chunks[column], batches->first_row,
						batches->count, batches->spaces[column]);
}

/* Sets up a zeroed reader of a search that has been begun. */
void
zm_batches_init(ZmBatchReader *batches, ZmNodeSearch *search)
{
	EState *estate = search->node->ss.ps.state;

	batches->search = search;
	batches->nvectors = search->index->ncolumns;
	batches->batch = (ZmBatch){
		ZM_ROWS, .vectors = palloc(sizeof(ZmVector) * batches->nvectors),
		.load = unpack_column};
	batches->context = CreateExprContext(estate);
	batches->slot = ExecInitExtraTupleSlot(
		estate, RelationGetDescr(search->heap), &TTSOpsBufferHeapTuple);
	batches->context->ecxt_scantuple = batches->slot;
}

static int
compare_attributes(const ListCell *a, const ListCell *b)
{
	return ((const Gathered *) lfirst(a))->attribute.index -
		   ((const Gathered *) lfirst(b))->attribute.index;
}

static void
add_gathered(ZmBatchReader *batches, AttrNumber attno, int number)
{
	TupleDesc desc = batches->slot->tts_tupleDescriptor;
	Form_pg_attribute attr = TupleDescAttr(desc, attno - 1);
	MemoryContext old =
		MemoryContextSwitchTo(batches->context->ecxt_per_query_memory);
	Gathered *gathered = palloc(sizeof(Gathered));

	gathered->number = number;
	zm_raw_attribute_init(&gathered->attribute, desc, attno);
	zm_buffer_init(
		&gathered->buffer,
		number < batches->search->index->ncolumns
			? zm_value_type_of(&batches->search->index->columns[number])
			: (ZmValueType){attr->attlen, attr->attbyval, attr->attalign,
							attr->atttypid});
	batches->gathered = lappend(batches->gathered, gathered);
	list_sort(batches->gathered, compare_attributes);
	MemoryContextSwitchTo(old);
}

/* Has heap batches include a column of the index, unless it is an expression. */
void
zm_batches_gather_column(ZmBatchReader *batches, const ZmColumn *column)
{
	if (column->heap_attno == InvalidAttrNumber)
		return;
	for (int i = 0; i < list_length(batches->gathered); i++)
	{
		if (((Gathered *) list_nth(batches->gathered, i))->number ==
			column->number)
			return;
	}
	add_gathered(batches, column->heap_attno, column->number);
}

/* The same for any attribute.  Returns its vector's number, which is its column's if it is indexed. */
int
zm_batches_gather(ZmBatchReader *batches, const Var *var)
{
	const ZmIndex *index = batches->search->index;
	AttrNumber attno = var->varattno;
	int column = zm_stored_column(index, NIL, (const Node *) var);

	if (column >= 0)
	{
		zm_batches_gather_column(batches, &index->columns[column]);
		return column;
	}
	for (int i = 0; i < list_length(batches->gathered); i++)
	{
		const Gathered *gathered = list_nth(batches->gathered, i);

		if (gathered->attribute.index == attno - 1)
			return gathered->number;
	}
	batches->batch.vectors = repalloc(batches->batch.vectors,
									  sizeof(ZmVector) * ++batches->nvectors);
	add_gathered(batches, attno, batches->nvectors - 1);
	return batches->nvectors - 1;
}

/* Forgets the last search. */
void
zm_batches_restart(ZmBatchReader *batches)
{
	batches->selector =
		(ZmSelector){batches->search->context->ecxt_per_tuple_memory};
	batches->has_run_out = false;
	batches->visit = NULL;
	batches->batch.count = batches->count = 0;
}

/* Starts the search, on the condition that it has now. */
void
zm_batches_start(ZmBatchReader *batches)
{
	ZmNodeSearch *search = batches->search;
	ZmStripeUse use = batches->use;

	zm_batches_restart(batches);
	search->reader.stream.warms = true;
	use.output = use.only_tests ? 0 : use.output;
	zm_source_use_stripes(search->source, &use);
	zm_search_start(search);

	/* What the sieve leaves is best tested on vectors.  But a qual must not see the rows before that. */
	batches->tests_heap = !zm_sieve_is_whole(search->reader.sieve) &&
						  batches->row_qual == NULL &&
						  search->cond->nodes <= ZM_SHORT_CONDITION;
	for (uint32 left = batches->tests_heap ? zm_cond_columns(search->cond) : 0;
		 left != 0; left &= left - 1)
		zm_batches_gather_column(
			batches, &search->index->columns[pg_rightmost_one_pos32(left)]);
}

/* Leaves the reader's page only the offsets of the rows that pass, and returns their number. */
static int
test_rows(ZmBatchReader *batches, ZmReader *reader)
{
	int count = 0;

	if ((reader->exact || batches->tests_heap) && batches->row_qual == NULL)
		return reader->next = reader->count;
	while (zm_reader_next_on_page(reader, batches->slot))
	{
		CHECK_FOR_INTERRUPTS();
		if (ExecQualAndReset(batches->row_qual, batches->context))
			reader->offsets[count++] = reader->offsets[reader->next - 1];
		else
			zm_search_count_rejects(batches->search, 1, true);
	}
	ExecClearTuple(batches->slot);
	return count;
}

static void
gather_page(ZmBatchReader *batches, ZmReader *reader, int count)
{
	Page page = BufferGetPage(reader->buffer);
	Datum values[MaxHeapTuplesPerPage];
	bool nulls[MaxHeapTuplesPerPage];
	ZmTuples tuples;
	ListCell *cell;

	if (batches->gathered != NIL)
		zm_tuples_init(&tuples, page, reader->offsets, count);
	foreach(cell, batches->gathered)
	{
		Gathered *gathered = lfirst(cell);
		bool is_raw =
			zm_tuples_gather(&tuples, &gathered->attribute, values, nulls);
		ZmVector vector;

		/* A tuple that is older than the column gets its default from the descriptor. */
		for (int i = 0; !is_raw && i < count; i++)
		{
			zm_page_tuple(page, BufferGetBlockNumber(reader->buffer),
						  reader->offsets[i], &reader->tuple);
			values[i] =
				heap_getattr(&reader->tuple, gathered->attribute.index + 1,
							 batches->slot->tts_tupleDescriptor, &nulls[i]);
		}
		vector = zm_vector_of_datums(values, nulls, count);
		vector.page = is_raw ? page : NULL;
		zm_buffer_append(&gathered->buffer, &vector, count);
	}
}

/* Makes a batch of the next heap pages.  It is empty only if they have run out for now. */
static void
read_heap(ZmBatchReader *batches)
{
	ZmReader *reader = &batches->search->reader;
	int npages = 0;
	ListCell *cell;

	foreach(cell, batches->gathered)
		zm_buffer_empty(&((Gathered *) lfirst(cell))->buffer);
	while (npages < MAX_PAGES_PER_BATCH)
	{
		int count;

		batches->has_run_out =
			reader->next >= reader->count && !zm_reader_next_page(reader);
		if (batches->has_run_out ||
			batches->count + reader->count > ZM_BATCH_ROWS)
			break;
		count = test_rows(batches, reader);
		if (count == 0)
			continue;
		gather_page(batches, reader, count);
		batches->all_match &= reader->verdict == ZM_ALL;
		batches->count += count;
		npages++;
	}
	foreach(cell, batches->gathered)
	{
		const Gathered *gathered = lfirst(cell);

		batches->batch.vectors[gathered->number] =
			zm_buffer_vector(&gathered->buffer);
	}
	memset(batches->mask, true, batches->count);
}

/* Makes a batch of the stripe's next wanted rows.  It is empty if there are none. */
static void
read_stripe(ZmBatchReader *batches, int done)
{
	const ZmStripeVisit *visit = batches->visit;
	const ZmStripeContents *contents = &visit->stripe->contents;

	for (; batches->next_page < contents->npages; batches->next_page++)
	{
		ZmVerdict verdict = visit->verdicts[batches->next_page];
		int start = Max(contents->starts[batches->next_page], done);
		int end = contents->starts[batches->next_page + 1];

		if (verdict == ZM_NONE || start >= end)
			continue;
		if (batches->count == 0)
		{
			batches->first_row = start - start % ZM_LANES;
			batches->first_page = batches->next_page;
			memset(batches->mask, true, ZM_BATCH_ROWS);
		}
		start -= batches->first_row;
		end -= batches->first_row;
		if (start >= ZM_BATCH_ROWS || start - batches->count >= LONG_GAP)
			break;
		if (start > batches->count)
			memset(batches->mask + batches->count, false,
				   start - batches->count);
		batches->count = Min(end, ZM_BATCH_ROWS);

		batches->all_match &= verdict == ZM_ALL;
		if (end > ZM_BATCH_ROWS)
			break;
	}
	for (int i = 0; i < batches->nvectors; i++)
	{
		bool has_codes = i < contents->ncolumns &&
						 (visit->stripe->loaded >> i & 1) &&
						 visit->stripe->chunks[i].encoding == ZM_AS_DICTIONARY;

		batches->batch.vectors[i].form = ZM_PENDING;
		batches->batch.vectors[i].codebook =
			has_codes ? &visit->stripe->chunks[i].codebook : NULL;
	}
}

static void
leave_stripe(ZmBatchReader *batches, bool was_read)
{
	zm_source_leave_stripe(batches->search->source, was_read);
	batches->visit = NULL;
}

/* Moves to the next batch, or returns false if the source has nothing for now. */
bool
zm_batches_next(ZmBatchReader *batches)
{
	ZmNodeSearch *search = batches->search;
	int done = batches->first_row + batches->count;

	CHECK_FOR_INTERRUPTS();
	batches->count = 0;
	batches->all_match = true;
	for (;;)
	{
		if (batches->visit != NULL)
			read_stripe(batches, done);
		else if (!batches->has_run_out && !batches->leaves_heap)
			read_heap(batches);
		if (batches->count > 0)
			break;
		if (batches->visit != NULL)
		{
			leave_stripe(batches, true);
			continue;
		}

		zm_reader_rewind(&search->reader);
		batches->has_run_out = false;
		batches->visit = zm_source_stripe(search->source);
		if (batches->visit == NULL)
			return false;
		batches->next_page = done = 0;
		if (!zm_stripe_load(batches->visit->stripe,
							batches->visit->tested | batches->use.columns))
			leave_stripe(batches, false);
	}

	batches->batch.count = batches->count;
	batches->batch.is_stored = batches->visit != NULL;
	return true;
}

/* Leaves in the mask the rows that the condition admits.  It allocates in the current memory context. */
void
zm_batches_select(ZmBatchReader *batches)
{
	if ((batches->visit != NULL || batches->tests_heap) && !batches->all_match)
		zm_cond_select(&batches->selector,
					   batches->visit != NULL ? batches->visit->cond
											  : batches->search->cond,
					   &batches->batch, batches->mask);
}

/*
 * Call this before using any row of a batch.  A stripe's other columns are read only now, so it
 * may turn out to have been replaced.  Then this returns false, and its rows will come from the heap.
 */
bool
zm_batches_confirm(ZmBatchReader *batches)
{
	if (batches->visit == NULL ||
		zm_stripe_load(batches->visit->stripe, batches->use.output))
		return true;
	leave_stripe(batches, false);
	return false;
}

/* Has the pages of these rows of a stripe's batch be read from the heap. */
void
zm_batches_return(ZmBatchReader *batches, const bool *mask)
{
	const int *starts = batches->visit->stripe->contents.starts;
	uint32 page = batches->first_page;
	const bool *row;

	for (int from = 0;
		 from < batches->batch.count &&
		 (row = memchr(mask + from, true, batches->batch.count - from)) != NULL;
		 from = starts[page + 1] - batches->first_row)
	{
		while (starts[page + 1] - batches->first_row <= row - mask)
			page++;
		batches->visit->is_returned[page] = true;
	}
}
