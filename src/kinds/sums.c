/*
 * sums.c
 *	  The kind that keeps the sum of a column's values.
 *
 * It lets sum() and avg() skip the rows under a sealed entry.  Inserts do not
 * keep it up, so it means nothing in any other state.
 */
#include "postgres.h"

#include "catalog/pg_type.h"

#include "kinds/built_in.h"

static ZmSumType
type_of(const ZmField *field)
{
	return zm_sum_type_of(field->column->input_type);
}

static bool
sums_choose(const ZmColumn *column, const ZmChoice *choice, uint16 *params)
{
	return column != NULL && !choice->partial &&
		   zm_sum_type_of(column->input_type) != ZM_SUM_NONE;
}

static int
sums_width(const ZmField *field)
{
	return type_of(field) != ZM_SUM_NONE ? zm_sum_bytes(type_of(field)) : -1;
}

static ZmSum
sums_get(const ZmField *field, const char *summary)
{
	return zm_sum_load(type_of(field), summary);
}

static void
sums_add(const ZmField *field, char *summary, const ZmValues *values)
{
	ZmSum sum = zm_sum_load(type_of(field), summary);

	zm_sum_add(type_of(field), &sum, values->datums, values->count);
	memcpy(summary, &sum, field->width);
}

static void
sums_merge(const ZmField *field, char *summary, const ZmSummaries *children,
		   const char *old)
{
	ZmSum sum = {0};

	for (int i = 0; i < children->count; i++)
	{
		ZmSum child = zm_sum_load(type_of(field), zm_summary_at(children, i));

		zm_sum_merge(type_of(field), &sum, &child);
	}
	memcpy(summary, &sum, field->width);
}

static void
sums_keep(const ZmField *field, char *summary, const char *old, bool unread)
{
	static const ZmSum unknown = {.flags = ZM_SUM_OVERFLOWED};

	if (unread)
		memcpy(summary, &unknown, field->width);
}

/* A HOT update can reorder rows under a seal, and floats add up differently. */
static bool
sums_is_exact(const ZmField *field, const char *summary)
{
	return !zm_sum_is_float(type_of(field)) &&
		   !(zm_sum_load(type_of(field), summary).flags & ZM_SUM_OVERFLOWED);
}

static void
sums_print(const ZmField *field, const char *summary, bool sealed,
		   StringInfo json)
{
	ZmSumType type = type_of(field);
	ZmSum sum = zm_sum_load(type_of(field), summary);
	Oid result_type = zm_sum_is_integer(type) ? NUMERICOID
					  : zm_sum_is_float(type) ? FLOAT8OID
											  : field->column->input_type;

	if (!sealed)
		return;
	if (sum.flags & ZM_SUM_OVERFLOWED)
		zm_print_member(json, "sum_is", "overflowed");
	else
		zm_print_member(
			json, "sum",
			sum.flags == 0
				? NULL
				: zm_type_output(result_type, zm_sum_to_datum(type, &sum)));
}

const ZmKind zm_sums_kind = {
	.id = ZM_KIND_SUMS,
	.name = "sum",
	.align = 1,
	.choose = sums_choose,
	.width = sums_width,
	.add = sums_add,
	.merge = sums_merge,
	.keep = sums_keep,
	.sum = sums_get,
	.is_exact = sums_is_exact,
	.print = sums_print,
};
