/*
 * rollup.c
 *	  A segment's rows, summed up in cohorts: how a stored rollup is read.
 *
 * The rows of a segment are parted by the hour of their time column, and by the values of the
 * columns that have only a few.  Each cohort has its row count, and each column's NULLs, bounds
 * and sum.  With an index on (ts) INCLUDE (status, amount), three of them might be
 *
 *		status   rows   ts                   amount
 *		new       712   09:00:02 - 09:59:58  1 to 980, sum 351,207
 *		paid     2888   09:00:00 - 09:59:59  1 to 999, sum 1,437,551
 *		paid        1   16:41:07             12
 *
 * Nothing that reads a rollup relies on how the rows were parted, only on what each cohort says.
 * No collation has a part in it: strings are stored as they are, and compared by each query.
 * docs/format.md has the bytes.
 */
#include "postgres.h"

#include "access/tupmacs.h"
#include "catalog/pg_type.h"
#include "utils/builtins.h"

#include "rollup/rollup.h"
#include "types/damage.h"

/* Can cohorts be split by this column?  Amounts and times cannot, however few they are. */
bool
zm_is_category(const ZmColumn *column)
{
	switch (column->input_type)
	{
		case BOOLOID:
		case CHAROID:
		case INT2OID:
		case INT4OID:
		case INT8OID:
		case OIDOID:
		case UUIDOID:
		case ANYENUMOID:
		case TEXTOID:
		case BPCHAROID:
		case NAMEOID:
			return true;
		default:
			return false;
	}
}

/* The column by whose time slots the cohorts are split, or NULL. */
const ZmColumn *
zm_time_column(const ZmIndex *index)
{
	for (int i = 0; i < index->ncolumns; i++)
	{
		const ZmColumn *column = &index->columns[i];

		if (zm_rollup_has_bounds(column) &&
			zm_is_datetime_type(column->input_type))
			return column;
	}
	return NULL;
}

/* A slot's length in the column's own units: microseconds, or for a date always one day. */
int64
zm_slot_length(const ZmColumn *column, ZmTimeUnit unit)
{
	static const int64 lengths[] = {USECS_PER_HOUR / 4, USECS_PER_HOUR,
									USECS_PER_DAY};

	Assert(unit < ZM_UNCUT);
	return column->input_type == DATEOID ? 1 : lengths[unit];
}

/* The sum that a rollup keeps of a column, which may be ZM_SUM_NONE. */
ZmSumType
zm_rollup_sum_type(const ZmColumn *column)
{
	return zm_sum_type_of(column->input_type);
}

static void
parse_dictionary(ZmBytesLeft *in, const ZmRollup *rollup,
				 ZmRollupColumn *column)
{
	ZmPacked count = zm_packed_parse(in, 1);

	if (count.base < 1 || count.base > ZM_MAX_CATEGORIES + 1)
		zm_summary_damaged("A rollup has too many values of a column.");
	column->ncodes = (int) count.base;
	column->codes = zm_packed_parse(in, rollup->ncombinations);
	column->ends = zm_packed_parse(in, column->ncodes);
	column->nbytes = zm_packed_at(&column->ends, column->ncodes - 1);
	column->bytes = zm_bytes_take(in, column->nbytes);
}

static void
parse_column(ZmBytesLeft *in, const ZmRollup *rollup, const ZmColumn *column)
{
	ZmRollupColumn *to = &rollup->columns[column->number];

	to->nulls = zm_packed_parse(in, rollup->ncohorts);
	if (zm_rollup_has_bounds(column))
	{
		to->least = zm_packed_parse(in, rollup->ncohorts);
		to->spread = zm_packed_parse(in, rollup->ncohorts);
	}
	if (zm_rollup_sum_type(column) != ZM_SUM_NONE)
	{
		to->sum_low = zm_packed_parse(in, rollup->ncohorts);
		to->sum_high = zm_packed_parse(in, rollup->ncohorts);
		to->sum_flags = zm_packed_parse(in, rollup->ncohorts);
	}
	if (!(rollup->split >> column->number & 1))
		return;
	if (!zm_is_category(column))
		zm_summary_damaged(
			"A rollup is split by a column that cannot do that.");
	parse_dictionary(in, rollup, to);
}

/*
 * Returns a view of a rollup's bytes, in the current memory context, or reports damage.
 * Eight more bytes must be readable after them.
 */
ZmRollup *
zm_rollup_parse(const ZmIndex *index, const char *bytes, int size)
{
	ZmBytesLeft in = {bytes, bytes + size};
	ZmRollup *rollup = palloc(sizeof(ZmRollup));
	uint64 ncohorts = zm_packed_parse(&in, 1).base;
	uint64 ncombinations = zm_packed_parse(&in, 1).base;
	uint64 split = zm_packed_parse(&in, 1).base;
	uint64 unit = zm_packed_parse(&in, 1).base;

	if (ncombinations < 1 || ncombinations > ncohorts ||
		ncohorts > ZM_MAX_COHORTS || split >> index->ncolumns != 0 ||
		unit > ZM_UNCUT)
		zm_summary_damaged("A rollup's header is out of range.");
	*rollup =
		(ZmRollup){.index = index,
				   .ncohorts = (int) ncohorts,
				   .ncombinations = (int) ncombinations,
				   .split = (uint32) split,
				   .unit = (ZmTimeUnit) unit,
				   .size = size,
				   .columns = palloc(sizeof(ZmRollupColumn) * index->ncolumns)};
	rollup->rows = zm_packed_parse(&in, rollup->ncohorts);
	rollup->combinations = zm_packed_parse(&in, rollup->ncohorts);
	for (int i = 0; i < index->ncolumns; i++)
		parse_column(&in, rollup, &index->columns[i]);
	if (in.next != in.end)
		zm_summary_damaged("A rollup has bytes left over.");
	return rollup;
}

/* The value that a splitting column has in a combination, in the current memory context. */
NullableDatum
zm_rollup_constant(const ZmRollup *rollup, int column, int combination)
{
	const ZmRollupColumn *stored = &rollup->columns[column];
	const ZmType *type = &rollup->index->columns[column].type;
	uint64 code = zm_packed_at(&stored->codes, combination);
	uint64 start;
	uint64 end;

	Assert(rollup->split >> column & 1);
	if (code == 0)
		return (NullableDatum){.isnull = true};
	if (code >= (uint64) stored->ncodes)
		zm_summary_damaged("A cohort's values are out of range.");
	start = zm_packed_at(&stored->ends, (int) code - 1);
	end = zm_packed_at(&stored->ends, (int) code);
	if (start > end || end > stored->nbytes ||
		(type->len > 0 && end - start != (uint64) type->len))
		zm_summary_damaged("A cohort's values are out of range.");

	if (type->len < 0)
		return (NullableDatum){PointerGetDatum(cstring_to_text_with_len(
			stored->bytes + start, (int) (end - start)))};
	return (NullableDatum){
		fetch_att(memcpy(palloc(type->len), stored->bytes + start, type->len),
				  type->byval, type->len)};
}
