/*
 * unmap.c
 *	  Turns a condition on the result of a mapping or a line into one on its column.
 *
 * ts::date IN ('2024-06-01', '2024-06-05') is first built as if ts::date were a
 * column, the stand-in, which gives two ranges of dates.  inverse.c then tells
 * where each range starts and ends among the values of ts.  That makes two sets
 * of ranges: the values that surely meet the condition, and those that possibly
 * do.  They differ only near a clock change, or for dates very far away.
 */
#include "postgres.h"

#include <math.h>

#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "utils/fmgrprotos.h"

#include "calendar/inverse.h"
#include "condition/unmap.h"

/* A column of the result's type, to build conditions on the result with. */
ZmColumn
zm_mapping_stand_in(const ZmColumn *column, Oid result_type)
{
	return (ZmColumn){.number = column->number,
					  .input_type = result_type,
					  .order = ZM_ORDER_KEY,
					  .type.key =
						  result_type == DATEOID ? ZM_KEY_INT32 : ZM_KEY_INT64};
}

static ZmKeyRange *
allocate_ranges(int count)
{
	return MemoryContextAllocHuge(CurrentMemoryContext,
								  sizeof(ZmKeyRange) * count);
}

/* From first up to end, which stands for no end if it is the greatest. */
static void
add_range(ZmKeyRange *ranges, int *count, int64 first, int64 end)
{
	if (first < end)
		ranges[(*count)++] = (ZmKeyRange){
			{zm_key_of_int(first), 0},
			{zm_key_of_int(end - (end != PG_INT64_MAX)), PG_UINT64_MAX}};
}

static ZmCond *
unmap_test(const ZmTest *test, const ZmMapping *mapping, const ZmColumn *column)
{
	ZmKeyRange *sure = allocate_ranges(test->nranges);
	ZmKeyRange *possible = allocate_ranges(test->nranges);
	int nsure = 0;
	int npossible = 0;
	bool in_doubt = false;

	for (int i = 0; i < test->nranges; i++)
	{
		int64 first = zm_key_to_int(test->keys[i].first.high);
		int64 last = zm_key_to_int(test->keys[i].last.high);
		ZmCrossing start = {PG_INT64_MIN, PG_INT64_MIN};
		ZmCrossing end = {PG_INT64_MAX, PG_INT64_MAX};

		CHECK_FOR_INTERRUPTS();
		if (first != PG_INT64_MIN)
			start = zm_mapping_crossing(mapping, first);
		if (last != PG_INT64_MAX)
			end = zm_mapping_crossing(mapping, last + 1);
		add_range(sure, &nsure, start.late, end.early);
		add_range(possible, &npossible, start.early, end.late);
		in_doubt |= start.early != start.late || end.early != end.late;
	}
	if (!in_doubt)
		return zm_cond_keys(column, sure, nsure);
	return zm_cond_between(zm_cond_keys(column, sure, nsure),
						   zm_cond_keys(column, possible, npossible));
}

static ZmCond *
invert_test(const ZmTest *test, const ZmKind *kind, const ZmColumn *column)
{
	ZmKeyRange *ranges = allocate_ranges(test->nranges);
	int count = kind->invert(test, ranges);
	ZmCond *exceptions =
		zm_cond_own(column, (ZmOwnTest){kind, ZM_EXCEPTIONS_STRATEGY});

	return zm_cond_between(
		NULL, zm_cond_or(zm_cond_keys(column, ranges, count), exceptions));
}

/*
 * Given a condition on the stand-in for a mapping's result, returns one on the
 * column that admits the same rows, and perhaps more by way of ZM_COND_MAYBE.
 * Either the mapping is understood, or it is NULL and the result is that of a
 * function which the kind takes.
 */
ZmCond *
zm_cond_unmap(const ZmCond *cond, const ZmMapping *mapping, const ZmKind *kind,
			  const ZmColumn *column)
{
	bool is_and = cond->type == ZM_COND_AND;
	ZmCond *result;
	ListCell *cell;

	if (cond->type == ZM_COND_TEST)
		return mapping != NULL ? unmap_test(&cond->test, mapping, column)
							   : invert_test(&cond->test, kind, column);
	if (cond->children == NIL)
		return zm_cond_make(cond->type, cond->test.column ? column : NULL);

	check_stack_depth();
	result = zm_cond_make(is_and ? ZM_COND_TRUE : ZM_COND_FALSE, NULL);
	foreach(cell, cond->children)
	{
		ZmCond *child = zm_cond_unmap(lfirst(cell), mapping, kind, column);

		result =
			is_and ? zm_cond_and(result, child) : zm_cond_or(result, child);
	}
	return result;
}

/*
 * Gives a number of any built-in type as a double, or NaN for another type.  Returns whether that
 * is a whole number, and exactly the value.
 */
bool
zm_number_is_whole(Oid type, Datum value, double *number)
{
	bool is_exact = true;

	if (type == INT2OID)
		*number = DatumGetInt16(value);
	else if (zm_is_integer_time(type))
		*number = (double) zm_time_of_datum(type, value);
	else if (type == FLOAT4OID || type == FLOAT8OID)
		*number =
			type == FLOAT4OID ? DatumGetFloat4(value) : DatumGetFloat8(value);
	else if (type == NUMERICOID)
	{
		*number = DatumGetFloat8(
			DirectFunctionCall1(numeric_float8_no_overflow, value));
		is_exact = DatumGetBool(DirectFunctionCall2(
			numeric_eq, value,
			DirectFunctionCall2(numeric_trunc, value, Int32GetDatum(0))));
	}
	else
		*number = NAN;
	return is_exact && fabs(*number) < 0x1p53 && *number == floor(*number);
}

/* The condition on a time, of which this line is compared with a number. */
ZmCond *
zm_cond_on_line(const ZmColumn *column, const ZmLine *line,
				StrategyNumber strategy, Oid type, Datum value)
{
	ZmKeyRange *sure = allocate_ranges(1);
	ZmKeyRange *possible = allocate_ranges(1);
	ZmCrossing start = {PG_INT64_MIN, PG_INT64_MIN};
	ZmCrossing end = {PG_INT64_MAX, PG_INT64_MAX};
	int nsure = 0;
	int npossible = 0;
	double number;
	bool is_whole = zm_number_is_whole(type, value, &number);

	if (strategy >= BTEqualStrategyNumber)
		start = zm_line_crossing(line, number, is_whole,
								 strategy == BTGreaterStrategyNumber);
	if (strategy <= BTEqualStrategyNumber)
		end = zm_line_crossing(line, number, is_whole,
							   strategy != BTLessStrategyNumber);
	add_range(sure, &nsure, start.late, end.early);
	add_range(possible, &npossible, start.early, end.late);
	if (start.early == start.late && end.early == end.late)
		return zm_cond_keys(column, sure, nsure);
	return zm_cond_between(zm_cond_keys(column, sure, nsure),
						   zm_cond_keys(column, possible, npossible));
}
