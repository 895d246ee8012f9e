/*
 * row_grouper.c
 *	  Sorts batches of rows into groups, and adds them up there.
 *
 * A key's vector is mostly codes or small integers, and a bucket of time is made into codes.
 * So rows can be given classes with no hashing, and a class's group is looked up only once.
 * Where the keys have too many values for that, each row's group is looked up by hash.
 */
#include "postgres.h"

#include "batch/classes.h"
#include "batch/loops.h"
#include "calendar/stretches.h"
#include "exec/aggregate/add_rows.h"
#include "exec/aggregate/row_grouper.h"

struct ZmRowGrouper
{
	ZmGrouper *grouper;
	MemoryContext context;
	ZmExpr *columns[INDEX_MAX_KEYS]; /* those that keys and inputs need */
	const ZmVector *values[INDEX_MAX_KEYS];
	ZmVector *keys;
	ZmStretches *
		*stretches; /* of each mapped key, once a search has needed them */
	ZmInputRows *inputs;
	ZmClassifier classifier; /* whose notes are groups */
	uint64 generation;		 /* of those groups */
};

static void
need_column(ZmRowGrouper *rows, int column)
{
	if (rows->columns[column] == NULL)
		rows->columns[column] =
			zm_expr_of_column(&rows->grouper->scan->evaluator, column);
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
	for (int i = 0; i < groups->nkeys; i++)
		need_column(rows, ((ZmGroupKeyPlan *) list_nth(plan->keys, i))->column);
	for (int i = 0; i < groups->ninputs; i++)
	{
		rows->inputs[i] =
			(ZmInputRows){&grouper->inputs[i], i, groups->context};
		if (grouper->inputs[i].column != NULL)
			need_column(rows, grouper->inputs[i].column->number);
	}
	return rows;
}

/* Call this as each search starts, since the keys' arguments may have changed. */
void
zm_row_grouper_restart(ZmRowGrouper *rows)
{
	memset(rows->stretches, 0,
		   sizeof(ZmStretches *) * rows->grouper->groups.nkeys);
	zm_classifier_forget(&rows->classifier);
}

static void
map_key(ZmRowGrouper *rows, int number, const bool *mask, int count)
{
	const ZmGroupKey *key = &rows->grouper->groups.keys[number];
	const ZmVector *values = rows->values[key->column->number];

	if (!key->mapped || key->bucket.mapping == NULL)
	{
		rows->keys[number] = key->mapped ? zm_vector_of_nulls() : *values;
		return;
	}
	if (rows->stretches[number] == NULL)
	{
		MemoryContext old =
			MemoryContextSwitchTo(rows->grouper->scan->batches.search->context
									  ->ecxt_per_tuple_memory);

		rows->stretches[number] = zm_stretches_create(key->bucket.mapping);
		MemoryContextSwitchTo(old);
	}
	(void) zm_stretches_map(rows->stretches[number], values, mask, count, true,
							&rows->keys[number]);
}

static ZmVectorSpace *
space_of(const ZmRowGrouper *rows, ZmInputRows *from)
{
	if (from->space == NULL)
		from->space = MemoryContextAlloc(rows->context, sizeof(ZmVectorSpace));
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

static void
ready_input(const ZmRowGrouper *rows, ZmInputRows *from, int count)
{
	const ZmInput *input = from->input;
	const ZmColumn *column = input->column;

	from->present = NULL;
	from->keys = NULL;
	from->is_small = false;
	for (int f = 0; f < rows->grouper->nfilters; f++)
	{
		if (input->filters.passes >> f & 1)
			narrow(rows, from, rows->grouper->filters[f].passes, true, count);
		if (input->filters.fails >> f & 1)
			narrow(rows, from, rows->grouper->filters[f].passes, false, count);
	}
	if (column == NULL)
		return;
	from->vector = *rows->values[column->number];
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
add_by_class(const ZmRowGrouper *rows, const uint16 *classes, int count)
{
	ZmGroup **groups = rows->classifier.notes;
	bool mask[ZM_BATCH_ROWS];

	for (int class = 1; class <= rows->classifier.nclasses; class ++)
	{
		int nrows = zm_mask_of_class(mask, classes, (uint16) class, count);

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
add_by_row(const ZmRowGrouper *rows, const uint16 *classes, const bool *mask,
		   int count)
{
	ZmGroup **of_class = rows->classifier.notes;
	ZmGroup *groups[ZM_BATCH_ROWS];
	uint16 listed[ZM_BATCH_ROWS];
	int nlisted = zm_mask_list(mask, count, listed);

	for (int i = 0; i < nlisted; i++)
	{
		ZmGroup *group = classes != NULL ? of_class[classes[listed[i]]] : NULL;

		if (unlikely(group == NULL))
		{
			group = group_of_row(rows, listed[i]);
			if (classes != NULL)
				of_class[classes[listed[i]]] = group;
		}
		group->rows++;
		groups[i] = group;
	}
	for (int i = 0; i < rows->grouper->groups.ninputs; i++)
		zm_add_listed(&rows->inputs[i], groups, listed, nlisted);
}

/* Adds the mask's rows, or some leading ones if it lowers the batch's count.  The keys must be ready. */
void
zm_group_rows(ZmRowGrouper *rows, ZmBatch *batch, const bool *mask)
{
	ZmGrouper *grouper = rows->grouper;
	uint16 classes[ZM_BATCH_ROWS];
	bool has_classes;
	int count;

	for (int i = 0; i < grouper->nfilters; i++)
		zm_filter_select(&grouper->filters[i], &grouper->scan->batches, mask);
	for (int i = 0; i < grouper->index->ncolumns; i++)
	{
		if (rows->columns[i] != NULL)
			rows->values[i] = zm_expr_evaluate(rows->columns[i], batch, mask);
	}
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
	if (has_classes && rows->classifier.nclasses * count <=
						   ZM_FEW_CLASSES * zm_mask_count(mask, count))
		add_by_class(rows, classes, count);
	else
		add_by_row(rows, has_classes ? classes : NULL, mask, count);
}
