/*
 * grouping.c
 *	  Finds the group of a row, or the one group of all of a summary's rows.
 *
 * For SELECT shop, ts::date, count(*) ... GROUP BY 1, 2, an entry can stand in
 * for its rows only if they all have one shop and one date.  They have one shop
 * if its bounds are equal, and one date if bucket.c finds that everything
 * between the bounds of ts maps to it.  Other entries' rows are read.
 */
#include "postgres.h"

#include "catalog/pg_type.h"

#include "condition/grouping.h"

static const NullableDatum null_group = {.isnull = true};

/* Can the column's exact bounds stand for its rows' values? */
bool
zm_bounds_are_values(const ZmColumn *column)
{
	return (column->string != ZM_STRING_BPCHAR || column->padded_typmod > 0) &&
		   zm_comparison_supported(column, column->input_type) &&
		   zm_comparison_is_exact(column, column->input_type);
}

/* Sets up one key.  "steps" are those of a mapping of the column, or NIL. */
void
zm_group_key_init(ZmGroupKey *key, const ZmColumn *column, const List *steps,
				  ZmArgumentFetcher fetch, void *arg)
{
	const ZmMapping *mapping;

	*key = (ZmGroupKey){.column = column,
						.has_bounds = zm_bounds_are_values(column),
						.mapped = steps != NIL,
						.len = column->type.len,
						.byval = column->type.byval};
	if (!key->mapped)
		return;

	mapping = zm_mapping_create(steps, fetch, arg);
	key->bucket.mapping = mapping;
	if (mapping != NULL)
	{
		Oid type = zm_mapping_result_type(mapping);
		bool is_narrow = type == DATEOID || type == INT4OID;

		key->len = is_narrow ? sizeof(int32) : sizeof(int64);
		key->byval = is_narrow || FLOAT8PASSBYVAL;
	}
}

static NullableDatum
mapped_group(const ZmGroupKey *key, int64 result)
{
	return (NullableDatum){
		zm_time_to_datum(zm_mapping_result_type(key->bucket.mapping), result)};
}

/* Returns the group of a row whose value has this key.  A mapping raises the error that the query would. */
NullableDatum
zm_group_of_key(ZmGroupKey *key, uint64 high)
{
	if (key->mapped)
		return mapped_group(
			key, zm_bucket_of_row(&key->bucket, zm_key_to_int(high)));
	return (NullableDatum){
		zm_key_to_datum(key->column->type.key, (ZmKey){high})};
}

/* Gives a mapped key's one group for all these times, if they have one.  It raises no error. */
bool
zm_group_of_times(ZmGroupKey *key, int64 first, int64 last,
				  NullableDatum *group)
{
	int64 result;

	if (!zm_bucket_of(&key->bucket, first, last, &result))
		return false;
	*group = mapped_group(key, result);
	return true;
}

/*
 * Gives the group of all the rows of a cohort, or of an entry, sealed or not.  Returns false
 * unless they are surely in one.  A bound may be a dead row's value, so this
 * never raises the error of a mapping's function.
 */
bool
zm_group_of_summary(ZmGroupKey *key, const ZmBatch *batch, int i,
					NullableDatum *group)
{
	const ZmColumn *column = key->column;
	ZmLimit lower;
	ZmLimit upper;

	*group = null_group;
	if (!key->has_bounds)
		return false;
	if ((key->mapped && key->bucket.mapping == NULL) ||
		!zm_batch_limit(batch, batch->type, i, column, ZM_LOWER, &lower))
		return true;

	zm_batch_limit(batch, batch->type, i, column, ZM_UPPER, &upper);
	if (zm_batch_nulls(batch, batch->type, i, column) != 0 ||
		!zm_limit_is_value(column, &lower) ||
		!zm_limit_is_value(column, &upper))
		return false;

	if (key->mapped)
		return zm_group_of_times(key, zm_key_to_int(lower.key.high),
								 zm_key_to_int(upper.key.high), group);

	/* An expression of the key can tell equal values apart, such as 1.0 and 1.00 or a float's two zeros. */
	if (((lower.bound.flags | upper.bound.flags) & ZM_BOUND_TIED) ||
		zm_limit_compare(column, &lower, ZM_LOWER, &upper, ZM_UPPER) != 0 ||
		zm_key_less(lower.key, upper.key))
		return false;
	*group = (NullableDatum){zm_limit_answer(column, &lower, ZM_LOWER)};
	return true;
}

/*
 * After zm_group_of_summary() has found a group for the first of these entries, how
 * many of them are surely in it, before one that is in doubt?
 */
int
zm_count_same_group(const ZmGroupKey *key, const ZmBatch *batch)
{
	ZmKeyRange range = {{zm_key_of_int(key->bucket.first.values[0]), 0},
						{zm_key_of_int(key->bucket.last), PG_UINT64_MAX}};
	ZmCond within = {
		.type = ZM_COND_TEST,
		.test = {.column = key->column, .nranges = 1, .keys = &range}};
	ZmVerdict verdicts[ZM_MAX_FANOUT];
	int nsure = 0;

	if (!key->bucket.known)
		return 1;
	memset(verdicts, ZM_SOME, batch->count);
	zm_cond_judge(&within, batch, verdicts);
	while (nsure < batch->count && verdicts[nsure] == ZM_ALL)
		nsure++;
	return Max(nsure, 1);
}
