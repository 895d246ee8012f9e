/*
 * counts.c
 *	  The kinds that count an entry's rows and a column's NULLs.
 *
 * The summary is a uint64, but in a leaf a uint16 if the parameter is 1.  An insert
 * only makes a zero nonzero, so that most inserts change nothing here.
 */
#include "postgres.h"

#include "access/htup_details.h"

#include "kinds/built_in.h"

static uint64
count_get(const ZmField *field, const char *summary)
{
	return zm_count_in(field, summary - field->offset);
}

static void
count_add(const ZmField *field, char *summary, uint64 count)
{
	if (field->width == sizeof(uint16))
		*(uint16 *) summary += (uint16) count;
	else
		*(uint64 *) summary += count;
}

static bool
zones_are_small(const ZmChoice *choice)
{
	return choice->pages_per_zone <= PG_UINT16_MAX / MaxHeapTuplesPerPage;
}

static bool
rows_choose(const ZmColumn *column, const ZmChoice *choice, uint16 *params)
{
	params[0] = zones_are_small(choice);
	return column == NULL;
}

static bool
nulls_choose(const ZmColumn *column, const ZmChoice *choice, uint16 *params)
{
	params[0] = zones_are_small(choice);
	return column != NULL;
}

static int
counts_width(const ZmField *field)
{
	return field->leaf && field->params[0] == 1 ? sizeof(uint16)
												: sizeof(uint64);
}

static void
counts_add(const ZmField *field, char *summary, const ZmValues *values)
{
	count_add(field, summary, field->column ? values->nnulls : values->nrows);
}

static void
counts_widen(const ZmField *field, char *summary, const ZmValues *value)
{
	if (count_get(field, summary) == 0)
		counts_add(field, summary, value);
}

static void
counts_merge(const ZmField *field, char *summary, const ZmSummaries *children,
			 const char *old)
{
	for (int i = 0; i < children->count; i++)
		count_add(field, summary,
				  count_get(children->field, zm_summary_at(children, i)));
}

static void
nulls_print(const ZmField *field, const char *summary, bool sealed,
			StringInfo json)
{
	uint64 count = count_get(field, summary);

	if (sealed || count == 0)
		appendStringInfo(json, ", \"nulls\": " UINT64_FORMAT, count);
	else
		zm_print_member(json, "nulls", "some");
}

const ZmKind zm_rows_kind = {
	.id = ZM_KIND_ROWS,
	.name = "row count",
	.role = ZM_ROLE_ROW_COUNT,
	.align = sizeof(uint64),
	.choose = rows_choose,
	.width = counts_width,
	.add = counts_add,
	.widen = counts_widen,
	.merge = counts_merge,
	.is_exact = zm_always_exact,
};

const ZmKind zm_nulls_kind = {
	.id = ZM_KIND_NULLS,
	.name = "NULL count",
	.role = ZM_ROLE_NULL_COUNT,
	.align = sizeof(uint64),
	.choose = nulls_choose,
	.width = counts_width,
	.add = counts_add,
	.widen = counts_widen,
	.merge = counts_merge,
	.is_exact = zm_always_exact,
	.print = nulls_print,
};
