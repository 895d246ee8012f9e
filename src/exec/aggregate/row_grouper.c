/*
 * row_grouper.c
 *	  Sorts batches of rows into groups, and adds them up there.
 *
 * A key's vector is mostly codes or small integers, and a bucket of time is made into codes.
 * So rows can be given classes with no hashing, and a class's group is looked up only once.
 * Where the keys have too many values for that, each row's group is looked up by hash.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "batch/classes.h"
#include "batch/loops.h"
#include "calendar/stretches.h"
#include "exec/aggregate/add_rows.h"
#include "exec/aggregate/row_grouper.h"

struct ZmRowGrouper
{
	ZmGrouper *grouper;
	MemoryContext context;
	ZmExpr **key_exprs; /* of a mapped key, that of its column */
	bool needs_lists;	/* some input cannot be added under a mask */
	ZmVector *keys;
	ZmStretches *
		*stretches; /* of each mapped key, once a search has needed them */
	ZmInputRows *inputs;
	ZmClassifier classifier; /* whose notes are groups */
	uint64 generation;		 /* of those groups */
};

static void
init_input(ZmRowGrouper *rows, int number, const ZmAggregatePlan *plan)
{
	const ZmGroups *groups = &rows->grouper->groups;
	ZmEvaluator *evaluator = &rows->grouper->scan->evaluator;
	const ZmInput *input = &rows->grouper->inputs[number];
	ZmInputRows *from = &rows->inputs[number];
	List *pair = NIL;
	int ndistinct = 0;

	*from = (ZmInputRows){
		input, number, groups->context,
		.arguments =
			palloc(sizeof(ZmVector) * Max(list_length(input->computed), 1))};
	if (input->computed == NIL && input->column != NULL)
		from->exprs =
			list_make1(zm_expr_of_column(evaluator, input->column->number));
	for (int i = 0; i < list_length(input->computed); i++)
		from->exprs = lappend(
			from->exprs,
			zm_expr_compile(evaluator, list_nth(input->computed, i), true));
	rows->needs_lists |= input->any != NULL || input->is_distinct;
	if (!input->is_distinct)
		return;

	for (int i = 0; i < groups->ninputs; i++)
		ndistinct += rows->grouper->inputs[i].is_distinct;
	for (int i = 0; i < groups->nkeys; i++)
		pair =
			lappend(pair, ((ZmGroupKeyPlan *) list_nth(plan->keys, i))->expr);
	from->distinct =
		zm_distinct_create(groups, list_concat(pair, input->computed),
						   get_hash_memory_limit() / Max(ndistinct, 1));
}

/* Call this once the grouper has all its inputs. */
ZmRowGrouper *
zm_row_grouper_create(ZmGrouper *grouper, const ZmAggregatePlan *plan)
{
	const ZmGroups *groups = &grouper->groups;
	ZmRowGrouper *rows = palloc0(sizeof(ZmRowGrouper));

	rows->grouper = grouper;
	rows->context = CurrentMemoryContext;
	rows->keys = palloc(sizeof(ZmVector) * groups->nkeys);
	rows->stretches = palloc0(sizeof(ZmStretches *) * groups->nkeys);
	rows->inputs = palloc(sizeof(ZmInputRows) * groups->ninputs);
	zm_classifier_init(&rows->classifier, groups->nkeys, sizeof(ZmGroup *));
	rows->key_exprs = palloc(sizeof(ZmExpr *) * groups->nkeys);
	for (int i = 0; i < groups->nkeys; i++)
	{
		const ZmGroupKeyPlan *key = list_nth(plan->keys, i);

		rows->key_exprs[i] =
			key->column >= 0
				? zm_expr_of_column(&grouper->scan->evaluator, key->column)
				: zm_expr_compile(&grouper->scan->evaluator, key->expr, true);
	}
	for (int i = 0; i < groups->ninputs; i++)
		init_input(rows, i, plan);
	return rows;
}

/* Call this as each search starts, since the keys' arguments may have changed, and at the end. */
void
zm_row_grouper_restart(ZmRowGrouper *rows)
{
	memset(rows->stretches, 0,
		   sizeof(ZmStretches *) * rows->grouper->groups.nkeys);
	zm_classifier_forget(&rows->classifier);
	for (int i = 0; i < rows->grouper->groups.ninputs; i++)
	{
		if (rows->inputs[i].distinct != NULL)
			zm_distinct_clear(rows->inputs[i].distinct);
	}
}

static void
map_key(ZmRowGrouper *rows, int number, const bool *mask, int count)
{
	const ZmGroupKey *key = &rows->grouper->groups.keys[number];
	ZmVector values = rows->keys[number];

	if (key->mapped && key->bucket.mapping == NULL)
		rows->keys[number] = zm_vector_of_nulls();
	if (key->bucket.mapping == NULL)
		return;
	if (rows->stretches[number] == NULL)
	{
		MemoryContext old =
			MemoryContextSwitchTo(rows->grouper->scan->batches.search->context
									  ->ecxt_per_tuple_memory);

		rows->stretches[number] = zm_stretches_create(key->bucket.mapping);
		MemoryContextSwitchTo(old);
	}
	(void) zm_stretches_map(rows->stretches[number], &values, mask, count, true,
							&rows->keys[number]);
}

static ZmVectorSpace *
space_of(const ZmRowGrouper *rows, ZmInputRows *from)
{
	if (from->space == NULL)
		from->space = zm_vector_space_create(rows->context);
	return from->space;
}

/* Keeps an input's rows for which a mask is as wanted. */
static void
narrow(const ZmRowGrouper *rows, ZmInputRows *from, const bool *mask,
	   bool wanted, int count)
{
	bool *present = space_of(rows, from)->nulls;

	if (from->present == NULL)
		from->present = memset(present, true, count);
	zm_mask_and(present, mask, wanted, count);
}

/* An input is evaluated only on the rows that pass its filters. */
static void
evaluate_input(const ZmRowGrouper *rows, ZmInputRows *from, ZmBatch *batch,
			   const bool *mask)
{
	ZmFilterSet filters = from->input->filters;
	bool reached[ZM_BATCH_ROWS];

	from->present = NULL;
	for (int f = 0; f < rows->grouper->nfilters; f++)
	{
		if (filters.passes >> f & 1)
			narrow(rows, from, rows->grouper->filters[f].passes, true,
				   batch->count);
		if (filters.fails >> f & 1)
			narrow(rows, from, rows->grouper->filters[f].passes, false,
				   batch->count);
	}
	if (from->present != NULL && from->exprs != NIL)
	{
		zm_mask_and(memcpy(reached, mask, batch->count), from->present, true,
					batch->count);
		mask = reached;
	}
	for (int i = 0; i < list_length(from->exprs); i++)
		from->arguments[i] =
			*zm_expr_evaluate(list_nth(from->exprs, i), batch, mask);
}

static void
ready_input(const ZmRowGrouper *rows, ZmInputRows *from, int count)
{
	const ZmInput *input = from->input;
	const ZmColumn *column = input->column;

	from->keys = NULL;
	from->is_small = false;
	if (column == NULL)
		return;
	from->vector = from->arguments[0];
	if (from->vector.nulls != NULL)
		narrow(rows, from, from->vector.nulls, false, count);
	if (zm_sum_is_integer(input->sum_type) ||
		(input->sum_type != ZM_SUM_NONE && from->vector.form == ZM_DECIMALS))
	{
		ZmWordBounds bounds = zm_vector_bounds(&from->vector, count);

		from->is_small = bounds.least > PG_INT64_MIN / ZM_BATCH_ROWS &&
						 bounds.greatest < PG_INT64_MAX / ZM_BATCH_ROWS;
	}
	if (!input->needs_extreme[ZM_LOWER] && !input->needs_extreme[ZM_UPPER])
		return;
	if (from->vector.form == ZM_DECIMALS)
		from->keys = from->vector.words;
	else if (column->type.byval && column->type.key != ZM_KEY_NONE)
		from->keys = zm_vector_keys(&from->vector, column->type.key, count,
									space_of(rows, from)->words);
}

static ZmGroup *
group_of_row(const ZmRowGrouper *rows, int row)
{
	ZmGrouper *grouper = rows->grouper;

	for (int i = 0; i < grouper->groups.nkeys; i++)
		grouper->keys[i] = zm_vector_value(&rows->keys[i], row);
	return zm_groups_find(&grouper->groups, grouper->keys);
}

static void
add_by_class(const ZmRowGrouper *rows, const uint32 *classes, int count)
{
	ZmGroup **groups = rows->classifier.notes;
	bool mask[ZM_BATCH_ROWS];

	for (int class = 1; class <= rows->classifier.nclasses; class ++)
	{
		int nrows = zm_mask_of_class(mask, classes, (uint32) class, count);

		if (nrows == 0)
			continue;
		if (groups[class] == NULL)
			groups[class] = group_of_row(
				rows, (int) ((bool *) memchr(mask, true, count) - mask));
		groups[class]->rows += nrows;
		for (int i = 0; i < rows->grouper->groups.ninputs; i++)
			zm_add_masked(&rows->inputs[i], groups[class], mask, count, nrows);
	}
}

/* "classes" is NULL if the rows have none. */
static void
add_by_row(const ZmRowGrouper *rows, const uint32 *classes, const bool *mask,
		   int count)
{
	ZmGroup **of_class = rows->classifier.notes;
	ZmGroup *groups[ZM_BATCH_ROWS];
	uint16 listed[ZM_BATCH_ROWS];
	int nlisted = zm_mask_list(mask, count, listed);

	if (classes == NULL)
		zm_groups_find_rows(&rows->grouper->groups, rows->keys, listed, nlisted,
							groups);
	for (int i = 0; classes != NULL && i < nlisted; i++)
	{
		ZmGroup **group = &of_class[classes[listed[i]]];

		if (unlikely(*group == NULL))
			*group = group_of_row(rows, listed[i]);
		groups[i] = *group;
		zm_prefetch(&groups[i]->rows);
		zm_prefetch(&groups[i]->accumulators->total.held.flags);
	}
	for (int i = 0; i < nlisted; i++)
		groups[i]->rows++;
	for (int i = 0; i < rows->grouper->groups.ninputs; i++)
		zm_add_listed(&rows->inputs[i], groups, listed, nlisted);
}

/* Adds the mask's rows, or some leading ones if it lowers the batch's count.  The keys must be ready. */
void
zm_group_rows(ZmRowGrouper *rows, ZmBatch *batch, const bool *mask)
{
	ZmGrouper *grouper = rows->grouper;
	uint32 classes[ZM_BATCH_ROWS];
	bool has_classes;
	int count;

	for (int i = 0; i < grouper->nfilters; i++)
		zm_filter_select(&grouper->filters[i], &grouper->scan->batches, mask);
	for (int i = 0; i < grouper->groups.nkeys; i++)
		rows->keys[i] = zm_expr_evaluate_lasting(rows->key_exprs[i], batch,
												 mask, &rows->classifier);
	for (int i = 0; i < grouper->groups.ninputs; i++)
		evaluate_input(rows, &rows->inputs[i], batch, mask);
	count = batch->count;
	for (int i = 0; i < grouper->groups.nkeys; i++)
		map_key(rows, i, mask, count);
	for (int i = 0; i < grouper->groups.ninputs; i++)
		ready_input(rows, &rows->inputs[i], count);

	if (rows->generation != grouper->groups.generation)
		zm_classifier_forget(&rows->classifier);
	rows->generation = grouper->groups.generation;
	has_classes =
		zm_classify(&rows->classifier, rows->keys, mask, count, classes);
	if (has_classes && !rows->needs_lists &&
		rows->classifier.nclasses * count <=
			ZM_FEW_CLASSES * zm_mask_count(mask, count))
		add_by_class(rows, classes, count);
	else
		add_by_row(rows, has_classes ? classes : NULL, mask, count);
}

/* After the last batch, adds a value that a DISTINCT aggregate had no room for.  False if none is left. */
bool
zm_group_spilled(ZmRowGrouper *rows)
{
	ZmGrouper *grouper = rows->grouper;

	for (int i = 0; i < grouper->groups.ninputs; i++)
	{
		ZmInputRows *from = &rows->inputs[i];
		Datum value;

		if (from->distinct == NULL ||
			!zm_distinct_next_spilled(from->distinct, grouper->keys, &value))
			continue;
		zm_add_value(from, zm_groups_find(&grouper->groups, grouper->keys),
					 value);
		return true;
	}
	return false;
}
