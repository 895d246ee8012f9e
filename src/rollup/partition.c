/*
 * partition.c
 *	  Parts a segment's rows into cohorts, as finely as its budget allows.
 *
 * We start with the finest partition: by quarters of an hour, and by every column that could be
 * a category.  A column is given up once it has too many values.  Whenever the cohorts outgrow
 * the budget we coarsen one step, and merge those that have become alike: to whole hours, then
 * without the column that has the most values, and last to days and to no cut at all.  So the
 * rows are read once, and any outcome is correct.
 */
#include "postgres.h"

#include "common/hashfn.h"
#include "miscadmin.h"
#include "port/pg_bitutils.h"

#include "compat.h"
#include "rollup/partition.h"

/* A rollup may take about this part of its segment's bytes. */
#define BUDGET_ONE_IN 16
#define MIN_BUDGET 1024

/* A column has few values if each has so many rows on average, or there are just a handful. */
#define ROWS_PER_CATEGORY 64
#define MIN_CATEGORIES 16

/* Cohorts that are smaller than this are not worth cutting at quarters of an hour. */
#define ROWS_PER_QUARTER 128

/* Slots that no time has. */
#define NULL_SLOT PG_INT64_MIN

typedef struct Bucket
{
	ZmCohort *cohort;
	char status;
} Bucket;

static inline uint32
hash_cohort(const ZmPartition *partition, const ZmCohort *cohort)
{
	uint32 hash = (uint32) cohort->slot;

	for (uint32 left = partition->split; left != 0; left &= left - 1)
		hash = hash * (ZM_MAX_CATEGORIES + 3) +
			   cohort->columns[pg_rightmost_one_pos32(left)].code;
	return murmurhash32(hash);
}

static inline bool
are_alike(const ZmPartition *partition, const ZmCohort *a, const ZmCohort *b)
{
	for (uint32 left = partition->split; left != 0; left &= left - 1)
	{
		int i = pg_rightmost_one_pos32(left);

		if (a->columns[i].code != b->columns[i].code)
			return false;
	}
	return a->slot == b->slot;
}

#define SH_PREFIX zmcohorts
#define SH_ELEMENT_TYPE Bucket
#define SH_KEY_TYPE ZmCohort *
#define SH_KEY cohort
#define SH_HASH_KEY(table, key) hash_cohort((table)->private_data, key)
#define SH_EQUAL(table, a, b) are_alike((table)->private_data, a, b)
#define SH_SCOPE static inline
#define SH_DECLARE
#define SH_DEFINE
#include "lib/simplehash.h"

/* Room for the values of one heap page. */
ZmRowValues *
zm_row_values_create(const ZmIndex *index)
{
	ZmRowValues *rows = palloc(offsetof(ZmRowValues, columns) +
							   sizeof(struct ZmColumnValues) * index->ncolumns);

	rows->count = 0;
	return rows;
}

static Size
cohort_size(const ZmIndex *index)
{
	return offsetof(ZmCohort, columns) +
		   sizeof(ZmCohortColumn) * index->ncolumns;
}

static ZmCohort *
empty_cohort(const ZmIndex *index)
{
	ZmCohort *cohort = palloc0(cohort_size(index));

	for (int i = 0; i < index->ncolumns; i++)
		cohort->columns[i].least = PG_UINT64_MAX;
	return cohort;
}

static ZmPartition *
create(const ZmIndex *index, ZmTimeUnit unit, uint32 split, int most_values,
	   uint64 rows)
{
	ZmPartition *partition = palloc0(sizeof(ZmPartition));

	partition->index = index;
	partition->time = zm_time_column(index);
	partition->unit = partition->time != NULL ? unit : ZM_UNCUT;
	for (int i = 0; i < index->ncolumns; i++)
	{
		if (!(split >> i & 1) || !zm_is_category(&index->columns[i]))
			continue;
		partition->split |= (uint32) 1 << i;
		partition->dictionaries[i] =
			zm_dictionary_create(&index->columns[i], most_values);
	}
	partition->cohorts =
		palloc(sizeof(ZmCohort *) *
			   (Min(rows, ZM_MAX_COHORTS) + MaxHeapTuplesPerPage));
	partition->spare = empty_cohort(index);
	partition->table = zmcohorts_create(CurrentMemoryContext, 128, partition);
	return partition;
}

/* Starts on a segment with so many rows and pages.  All goes in the current memory context. */
ZmPartition *
zm_partition_create(const ZmIndex *index, uint64 rows, uint32 pages)
{
	int most_values = (int) Min(Max(rows / ROWS_PER_CATEGORY, MIN_CATEGORIES),
								ZM_MAX_CATEGORIES);
	ZmPartition *partition =
		create(index, ZM_BY_QUARTER_HOUR, PG_UINT32_MAX, most_values,
			   (uint64) pages * MaxHeapTuplesPerPage);

	partition->bytes_allowed =
		Max((uint64) pages * BLCKSZ / BUDGET_ONE_IN, MIN_BUDGET);
	return partition;
}

/* The same, but parts the rows just as they are in this rollup. */
ZmPartition *
zm_partition_like(const ZmRollup *rollup)
{
	ZmPartition *partition = create(rollup->index, rollup->unit, rollup->split,
									ZM_MAX_CATEGORIES, ZM_MAX_COHORTS);

	partition->is_given = true;
	return partition;
}

/* The cohort that is like this one.  That is this one, if it is the first of its kind. */
static inline ZmCohort *
find_like(ZmPartition *partition, ZmCohort *cohort)
{
	bool found;
	Bucket *bucket = zmcohorts_insert(partition->table, cohort, &found);

	if (!found)
		partition->cohorts[partition->count++] = cohort;
	return bucket->cohort;
}

static void
merge(const ZmIndex *index, ZmCohort *into, const ZmCohort *from)
{
	into->rows += from->rows;
	for (int i = 0; i < index->ncolumns; i++)
	{
		ZmCohortColumn *to = &into->columns[i];

		to->nulls += from->columns[i].nulls;
		to->least = Min(to->least, from->columns[i].least);
		to->greatest = Max(to->greatest, from->columns[i].greatest);
		zm_sum_merge(zm_rollup_sum_type(&index->columns[i]), &to->sum,
					 &from->columns[i].sum);
	}
}

static int64
slot_of_key(const ZmPartition *partition, uint64 key)
{
	return zm_slot_of(zm_key_to_int(key),
					  zm_slot_length(partition->time, partition->unit));
}

/* Merges the cohorts that are alike, now that the unit or the split has changed. */
static void
regroup(ZmPartition *partition)
{
	int count = partition->count;

	zmcohorts_reset(partition->table);
	partition->count = 0;
	for (int i = 0; i < count; i++)
	{
		ZmCohort *cohort = partition->cohorts[i];
		ZmCohort *like;

		if (partition->unit == ZM_UNCUT)
			cohort->slot = 0;
		else if (cohort->slot != NULL_SLOT)
			cohort->slot = slot_of_key(
				partition, cohort->columns[partition->time->number].least);
		like = find_like(partition, cohort);
		if (like == cohort)
			continue;
		merge(partition->index, like, cohort);
		pfree(cohort);
	}
}

static void
coarsen(ZmPartition *partition)
{
	int widest = -1;

	for (int i = 0; i < partition->index->ncolumns; i++)
	{
		if ((partition->split >> i & 1) &&
			(widest < 0 || partition->dictionaries[i]->count >=
							   partition->dictionaries[widest]->count))
			widest = i;
	}
	if (widest >= 0 && partition->unit != ZM_BY_QUARTER_HOUR)
		partition->split &= ~((uint32) 1 << widest);
	else
		partition->unit++;
	regroup(partition);
}

/* How many cohorts fit the budget, going by what their numbers usually take, and fit in memory. */
static int
cohorts_allowed(const ZmPartition *partition)
{
	const ZmIndex *index = partition->index;
	uint64 in_memory =
		(uint64) maintenance_work_mem * 1024 / 4 / cohort_size(index);
	int bytes = 3;

	for (int i = 0; i < index->ncolumns; i++)
		bytes += 4 * zm_rollup_has_bounds(&index->columns[i]) +
				 4 * (zm_rollup_sum_type(&index->columns[i]) != ZM_SUM_NONE);
	return (int) Min(Min(partition->bytes_allowed / bytes, in_memory),
					 ZM_MAX_COHORTS);
}

/* Sets each row's codes, and stops splitting by the columns that have too many values. */
static void
encode_categories(ZmPartition *partition, const ZmRowValues *rows,
				  uint16 (*codes)[MaxHeapTuplesPerPage])
{
	uint32 split = partition->split;

	for (int i = 0; i < partition->index->ncolumns; i++)
	{
		if ((split >> i & 1) &&
			!zm_dictionary_encode(
				partition->dictionaries[i], rows->columns[i].values,
				rows->columns[i].nulls, rows->count, codes[i]))
			partition->split &= ~((uint32) 1 << i);
	}
	if (partition->split != split)
		regroup(partition);
}

static void
find_cohorts(ZmPartition *partition, const ZmRowValues *rows,
			 uint16 (*codes)[MaxHeapTuplesPerPage], ZmCohort **cohorts)
{
	const ZmColumn *time = partition->unit != ZM_UNCUT ? partition->time : NULL;
	const struct ZmColumnValues *times =
		time != NULL ? &rows->columns[time->number] : NULL;
	uint64 length = time != NULL ? zm_slot_length(time, partition->unit) : 0;
	int64 slot = 0;

	for (int row = 0; row < rows->count; row++)
	{
		ZmCohort *spare = partition->spare;

		/* Most rows are in the slot of the one before, which saves a division. */
		if (time != NULL && !times->nulls[row])
		{
			uint64 key =
				zm_key_of_datum(time->type.key, times->values[row]).high;

			if (key - zm_key_of_int((int64) (slot * length)) >= length ||
				(zm_key_to_int(key) < 0) != (slot < 0))
				slot = slot_of_key(partition, key);
		}
		spare->slot = time != NULL && times->nulls[row] ? NULL_SLOT : slot;
		for (uint32 left = partition->split; left != 0; left &= left - 1)
			spare->columns[pg_rightmost_one_pos32(left)].code =
				codes[pg_rightmost_one_pos32(left)][row];

		cohorts[row] = row > 0 && are_alike(partition, spare, cohorts[row - 1])
						   ? cohorts[row - 1]
						   : find_like(partition, spare);
		if (cohorts[row] == spare)
			partition->spare = empty_cohort(partition->index);
		cohorts[row]->rows++;
	}
}

/* VACUUM may not read a TOAST value, so a cohort that has one has no sum. */
static void
add_to_sum(const ZmColumn *column, ZmSumType type, ZmSum *sum, Datum value)
{
	static const ZmSum unknown = {.flags = ZM_SUM_OVERFLOWED};
	Datum whole = value;

	if (column->type.len < 0 && VARATT_IS_EXTERNAL(DatumGetPointer(value)))
	{
		*sum = unknown;
		return;
	}
	if (column->type.len < 0)
		whole = zm_column_detoast(column, value);
	zm_sum_add(type, sum, &whole, 1);
	if (whole != value)
		pfree(DatumGetPointer(whole));
}

static void
add_column(const ZmColumn *column, const struct ZmColumnValues *from,
		   ZmCohort **cohorts, int count)
{
	ZmKeyType key_type =
		zm_rollup_has_bounds(column) ? column->type.key : ZM_KEY_NONE;
	ZmSumType sum_type = zm_rollup_sum_type(column);
	bool sums_keys = zm_sum_is_integer(sum_type) && key_type != ZM_KEY_NONE;

	for (int row = 0; row < count; row++)
	{
		ZmCohortColumn *to = &cohorts[row]->columns[column->number];
		uint64 key = 0;

		if (from->nulls[row])
		{
			to->nulls++;
			continue;
		}
		if (key_type != ZM_KEY_NONE)
		{
			key = zm_key_of_datum(key_type, from->values[row]).high;
			to->least = Min(to->least, key);
			to->greatest = Max(to->greatest, key);
		}
		if (sums_keys)
		{
			to->sum.integer += zm_key_to_int(key);
			to->sum.flags = ZM_SUM_PRESENT;
		}
		else if (sum_type != ZM_SUM_NONE)
			add_to_sum(column, sum_type, &to->sum, from->values[row]);
	}
}

/* Adds some rows.  Returns false if no partition is left, or the given one does not fit them. */
bool
zm_partition_add(ZmPartition *partition, const ZmRowValues *rows)
{
	uint16 codes[INDEX_MAX_KEYS][MaxHeapTuplesPerPage];
	ZmCohort *cohorts[MaxHeapTuplesPerPage];
	uint32 split = partition->split;
	int allowed;

	encode_categories(partition, rows, codes);
	find_cohorts(partition, rows, codes, cohorts);
	for (int i = 0; i < partition->index->ncolumns; i++)
		add_column(&partition->index->columns[i], &rows->columns[i], cohorts,
				   rows->count);
	partition->rows += rows->count;
	if (partition->is_given)
		return partition->split == split && partition->count <= ZM_MAX_COHORTS;

	allowed = Max(cohorts_allowed(partition), 1);
	while (partition->count > allowed)
		coarsen(partition);
	return partition->split != 0 || partition->unit != ZM_UNCUT;
}

/*
 * Settles the unit once all the rows are in.  Returns false if the cohorts say no more than the
 * zones do.  Quarters serve time zones such as India's, but with no category the zones do too.
 */
bool
zm_partition_finish(ZmPartition *partition)
{
	if (partition->unit == ZM_BY_QUARTER_HOUR &&
		(partition->split == 0 ||
		 partition->rows < (uint64) partition->count * ROWS_PER_QUARTER))
	{
		partition->unit = ZM_BY_HOUR;
		regroup(partition);
	}
	return partition->count > (partition->split == 0);
}

/* The same for one row, whose values may be TOASTed.  "scratch" must last until it returns. */
bool
zm_partition_add_row(ZmPartition *partition, const Datum *values,
					 const bool *nulls, MemoryContext scratch)
{
	const ZmIndex *index = partition->index;
	MemoryContext old = MemoryContextSwitchTo(scratch);
	ZmRowValues *row = zm_row_values_create(index);

	row->count = 1;
	for (int i = 0; i < index->ncolumns; i++)
	{
		row->columns[i].nulls[0] = nulls[i];
		row->columns[i].values[0] =
			nulls[i] || !(partition->split >> i & 1)
				? values[i]
				: zm_column_detoast(&index->columns[i], values[i]);
	}
	MemoryContextSwitchTo(old);
	return zm_partition_add(partition, row);
}
