/*
 * encode.c
 *	  Turns a partition's cohorts into a rollup's bytes, which rollup.c reads.
 *
 * The cohorts go in the order of time, and then of their values.  So a query meets each day's
 * together, and the same rows give the same cohorts in whatever order they lie.
 */
#include "postgres.h"

#include "access/tupmacs.h"

#include "compat.h"
#include "rollup/partition.h"

static int
compare_codes(const void *a, const void *b, void *arg)
{
	const ZmPartition *partition = arg;

	for (int i = 0; i < partition->index->ncolumns; i++)
	{
		int order = (*(ZmCohort *const *) a)->columns[i].code -
					(*(ZmCohort *const *) b)->columns[i].code;

		if (order != 0 && (partition->split >> i & 1))
			return order;
	}
	return 0;
}

/* A cohort, and the number of its combination of values. */
typedef struct Member
{
	ZmCohort *cohort;
	int combination;
} Member;

#define ST_SORT sort_members
#define ST_ELEMENT_TYPE Member
#define ST_COMPARE(a, b) \
	((a)->cohort->slot != (b)->cohort->slot \
		 ? ((a)->cohort->slot < (b)->cohort->slot ? -1 : 1) \
		 : (a)->combination - (b)->combination)
#define ST_SCOPE static
#define ST_DEFINE
#include "lib/sort_template.h"

/* A category's value, as a rollup stores it. */
typedef struct Value
{
	const char *bytes;
	int len;
	int code; /* in the partition */
} Value;

static int
compare_values(const void *a, const void *b)
{
	const Value *left = a;
	const Value *right = b;

	return left->len != right->len
			   ? left->len - right->len
			   : memcmp(left->bytes, right->bytes, left->len);
}

/* Returns a dictionary's values by new codes, whose order does not depend on that of the rows. */
static Value *
sort_values(const ZmDictionary *dictionary)
{
	const ZmCodebook *codebook = &dictionary->codebook;
	Value *values = palloc0(sizeof(Value) * codebook->count);
	Datum *spaces = palloc(sizeof(Datum) * codebook->count);
	int len = dictionary->type.len;

	for (int code = 1; code < codebook->count; code++)
	{
		const char *bytes = DatumGetPointer(codebook->values[code]);

		if (dictionary->type.byval)
		{
			store_att_byval(&spaces[code], codebook->values[code], len);
			bytes = (const char *) &spaces[code];
		}
		values[code] = len > 0 ? (Value){bytes, len, code}
							   : (Value){VARDATA_ANY(bytes),
										 (int) VARSIZE_ANY_EXHDR(bytes), code};
	}
	qsort(values + 1, codebook->count - 1, sizeof(Value), compare_values);
	return values;
}

typedef struct Encoder
{
	Value *values[INDEX_MAX_KEYS]; /* of each category, by their new codes */
	ZmPartition *partition;
	StringInfo out;
	Member *members;
	ZmCohort **combinations; /* a cohort that has each */
	int ncombinations;
	uint64 *numbers; /* room for one for each cohort */
} Encoder;

static void
put_in_order(Encoder *encoder)
{
	ZmPartition *partition = encoder->partition;
	ZmCohort **cohorts = partition->cohorts;

	for (int c = 0; c < partition->index->ncolumns; c++)
	{
		uint16 new_codes[ZM_MAX_CATEGORIES + 1];

		if (!(partition->split >> c & 1))
			continue;
		encoder->values[c] = sort_values(partition->dictionaries[c]);
		for (int code = 0; code < partition->dictionaries[c]->codebook.count;
			 code++)
			new_codes[encoder->values[c][code].code] = (uint16) code;
		for (int i = 0; i < partition->count; i++)
			cohorts[i]->columns[c].code =
				new_codes[cohorts[i]->columns[c].code];
	}
	qsort_arg(cohorts, partition->count, sizeof(ZmCohort *), compare_codes,
			  partition);
	for (int i = 0; i < partition->count; i++)
	{
		if (i == 0 ||
			compare_codes(&cohorts[i - 1], &cohorts[i], partition) != 0)
			encoder->combinations[encoder->ncombinations++] = cohorts[i];
		encoder->members[i] = (Member){cohorts[i], encoder->ncombinations - 1};
	}
	sort_members(encoder->members, partition->count);
}

static void
write_number(Encoder *encoder, uint64 number)
{
	zm_packed_write(encoder->out, &number, 1);
}

/* Writes an array with the expression's value for each member "it". */
#define WRITE_FOR_EACH(encoder, expression) \
	do \
	{ \
		for (int n = 0; n < (encoder)->partition->count; n++) \
		{ \
			const Member *it = &(encoder)->members[n]; \
\
			(encoder)->numbers[n] = (expression); \
		} \
		zm_packed_write((encoder)->out, (encoder)->numbers, \
						(encoder)->partition->count); \
	} while (0)

/*
 * A cohort whose values are all NULL has no bounds.  Store another cohort's key for it, so
 * that the array's numbers stay close together and take few bytes.
 */
static void
fill_empty_bounds(const ZmPartition *partition, int c)
{
	uint64 any = 0;

	for (int i = 0; i < partition->count; i++)
		any = Max(any, partition->cohorts[i]->columns[c].greatest);
	for (int i = 0; i < partition->count; i++)
	{
		ZmCohortColumn *column = &partition->cohorts[i]->columns[c];

		if (column->least > column->greatest)
			column->least = column->greatest = any;
	}
}

/* A sum's high word, once its low word is taken as signed.  It is 0 if the sum fits an int64. */
static uint64
high_word(const ZmSum *sum)
{
	return (uint64) (((uint128) sum->integer -
					  (uint128) (int128) (int64) sum->integer) >>
					 64);
}

static void
write_category(Encoder *encoder, int c)
{
	int ncodes = encoder->partition->dictionaries[c]->codebook.count;
	const Value *values = encoder->values[c];
	uint64 *ends = palloc0(sizeof(uint64) * ncodes);

	write_number(encoder, ncodes);
	for (int i = 0; i < encoder->ncombinations; i++)
		encoder->numbers[i] = encoder->combinations[i]->columns[c].code;
	zm_packed_write(encoder->out, encoder->numbers, encoder->ncombinations);
	for (int code = 1; code < ncodes; code++)
		ends[code] = ends[code - 1] + values[code].len;
	zm_packed_write(encoder->out, ends, ncodes);
	for (int code = 1; code < ncodes; code++)
		appendBinaryStringInfo(encoder->out, values[code].bytes,
							   values[code].len);
}

static void
write_column(Encoder *encoder, const ZmColumn *column)
{
	int c = column->number;

	WRITE_FOR_EACH(encoder, it->cohort->columns[c].nulls);
	if (zm_rollup_has_bounds(column))
	{
		fill_empty_bounds(encoder->partition, c);
		WRITE_FOR_EACH(encoder, it->cohort->columns[c].least);
		WRITE_FOR_EACH(encoder, it->cohort->columns[c].greatest -
									it->cohort->columns[c].least);
	}
	if (zm_rollup_sum_type(column) != ZM_SUM_NONE)
	{
		WRITE_FOR_EACH(
			encoder, zm_key_of_int((int64) it->cohort->columns[c].sum.integer));
		WRITE_FOR_EACH(encoder, high_word(&it->cohort->columns[c].sum));
		WRITE_FOR_EACH(encoder,
					   it->cohort->columns[c].sum.flags |
						   it->cohort->columns[c].sum.scale << BITS_PER_BYTE);
	}
	if (encoder->partition->split >> c & 1)
		write_category(encoder, c);
}

/* Returns the bytes of a partition that has cohorts, with room after them for parsing. */
StringInfo
zm_partition_encode(ZmPartition *partition)
{
	Encoder encoder = {.partition = partition,
					   .out = makeStringInfo(),
					   .members = palloc(sizeof(Member) * partition->count),
					   .combinations =
						   palloc(sizeof(ZmCohort *) * partition->count),
					   .numbers = palloc(sizeof(uint64) * partition->count)};

	Assert(partition->count > 0);
	put_in_order(&encoder);
	write_number(&encoder, partition->count);
	write_number(&encoder, encoder.ncombinations);
	write_number(&encoder, partition->split);
	write_number(&encoder, partition->unit);
	WRITE_FOR_EACH(&encoder, it->cohort->rows);
	WRITE_FOR_EACH(&encoder, it->combination);
	for (int i = 0; i < partition->index->ncolumns; i++)
		write_column(&encoder, &partition->index->columns[i]);
	enlargeStringInfo(encoder.out, sizeof(uint64));
	return encoder.out;
}
