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

/* A small cache spares most rows the hash table.  It serves while the codes fit one word. */
#define RECENT_BITS 8
#define CODE_BITS 13
#define MAX_CODES_IN_WORD (64 / CODE_BITS)

typedef struct ZmRecentCohort
{
	uint64 codes;
	int64 slot;
	ZmCohort *cohort; /* NULL if this is unused */
} ZmRecentCohort;

typedef int64 PageCodes[MaxHeapTuplesPerPage];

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
create(const ZmIndex *index, ZmTimeUnit unit, uint32 split, uint64 rows)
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
			zm_dictionary_create(zm_value_type_of(&index->columns[i]));
	}
	partition->cohorts =
		palloc(sizeof(ZmCohort *) *
			   (Min(rows, ZM_MAX_COHORTS) + MaxHeapTuplesPerPage));
	partition->spare = empty_cohort(index);
	partition->recent = palloc0(sizeof(ZmRecentCohort) << RECENT_BITS);
	partition->table = zmcohorts_create(CurrentMemoryContext, 128, partition);
	return partition;
}

/* Starts on a segment with so many pages.  All goes in the current memory context. */
ZmPartition *
zm_partition_create(const ZmIndex *index, uint32 pages)
{
	ZmPartition *partition = create(index, ZM_BY_QUARTER_HOUR, PG_UINT32_MAX,
									(uint64) pages * MaxHeapTuplesPerPage);

	partition->pages = pages;
	return partition;
}

/* The same, but parts the rows just as they are in this rollup. */
ZmPartition *
zm_partition_like(const ZmRollup *rollup)
{
	ZmPartition *partition =
		create(rollup->index, rollup->unit, rollup->split, ZM_MAX_COHORTS);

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
	memset(partition->recent, 0, sizeof(ZmRecentCohort) << RECENT_BITS);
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
			(widest < 0 || partition->dictionaries[i]->codebook.count >=
							   partition->dictionaries[widest]->codebook.count))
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
	uint64 budget =
		Max((uint64) partition->pages * BLCKSZ / BUDGET_ONE_IN, MIN_BUDGET);
	int bytes = 3;

	for (int i = 0; i < index->ncolumns; i++)
		bytes += 4 * zm_rollup_has_bounds(&index->columns[i]) +
				 4 * (zm_rollup_sum_type(&index->columns[i]) != ZM_SUM_NONE);
	return (int) Min(Min(budget / bytes, in_memory), ZM_MAX_COHORTS);
}

/* Stops splitting by the columns that have a long value, or too many for so many rows. */
static void
drop_categories(ZmPartition *partition, uint32 unknown, uint64 rows)
{
	uint64 most = partition->is_given
					  ? ZM_MAX_CATEGORIES
					  : Min(Max(rows / ROWS_PER_CATEGORY, MIN_CATEGORIES),
							ZM_MAX_CATEGORIES);
	uint32 split = partition->split & ~unknown;

	for (uint32 left = split; left != 0; left &= left - 1)
	{
		const ZmDictionary *dictionary =
			partition->dictionaries[pg_rightmost_one_pos32(left)];

		if ((uint64) dictionary->codebook.count - 1 > most ||
			dictionary->longest > ZM_MAX_CATEGORY_BYTES)
			split &= ~(left & -left);
	}
	if (split == partition->split)
		return;
	partition->split = split;
	regroup(partition);
}

/* Sets each row's codes.  The segment's rows are not known yet, so we go by its fullest page. */
static void
encode_categories(ZmPartition *partition, const ZmVector *vectors, int count,
				  PageCodes *codes)
{
	uint32 omitted = 0;

	for (uint32 left = partition->split; left != 0; left &= left - 1)
	{
		int i = pg_rightmost_one_pos32(left);

		if (vectors[i].form == ZM_OMITTED)
			omitted |= (uint32) 1 << i;
		else
			zm_dictionary_encode(partition->dictionaries[i], &vectors[i], count,
								 codes[i]);
	}
	partition->most_rows = Max(partition->most_rows, count);
	drop_categories(partition, omitted,
					(uint64) partition->pages * partition->most_rows);
}

/* Sets each row's slot.  Most rows are in that of the one before, which saves a division. */
static void
find_slots(const ZmPartition *partition, const ZmVector *vectors, int count,
		   int64 *slots)
{
	const ZmVector *times = &vectors[partition->time->number];
	int64 length = zm_slot_length(partition->time, partition->unit);
	int64 slot = 0;

	for (int row = 0; row < count; row++)
	{
		int64 time = times->words[row];

		if (unlikely((uint64) time - (uint64) slot * length >=
						 (uint64) length ||
					 (time < 0) != (slot < 0)))
			slot = zm_slot_of(time, length);
		slots[row] = zm_vector_is_null(times, row) ? NULL_SLOT : slot;
	}
}

static pg_noinline ZmCohort *
look_up_cohort(ZmPartition *partition, int64 slot, PageCodes *codes, int row)
{
	ZmCohort *spare = partition->spare;
	ZmCohort *cohort;

	spare->slot = slot;
	for (uint32 left = partition->split; left != 0; left &= left - 1)
		spare->columns[pg_rightmost_one_pos32(left)].code =
			(uint16) codes[pg_rightmost_one_pos32(left)][row];
	cohort = find_like(partition, spare);
	if (cohort == spare)
		partition->spare = empty_cohort(partition->index);
	return cohort;
}

static void
find_cohorts(ZmPartition *partition, const ZmVector *vectors, int count,
			 PageCodes *codes, ZmCohort **cohorts)
{
	bool caches = pg_popcount32(partition->split) <= MAX_CODES_IN_WORD;
	uint64 words[MaxHeapTuplesPerPage];
	int64 slots[MaxHeapTuplesPerPage];

	if (partition->unit != ZM_UNCUT)
		find_slots(partition, vectors, count, slots);
	else
		memset(slots, 0, sizeof(int64) * count);
	memset(words, 0, sizeof(uint64) * count);
	for (uint32 left = partition->split; left != 0; left &= left - 1)
	{
		const int64 *these = codes[pg_rightmost_one_pos32(left)];

		for (int row = 0; row < count; row++)
			words[row] = words[row] << CODE_BITS | these[row];
	}

	for (int row = 0; row < count; row++)
	{
		uint64 hash = (words[row] + ((uint64) slots[row] << 32)) *
					  UINT64CONST(0x9E3779B97F4A7C15);
		ZmRecentCohort *recent = &partition->recent[hash >> (64 - RECENT_BITS)];

		if (unlikely(recent->codes != words[row] ||
					 recent->slot != slots[row] || recent->cohort == NULL ||
					 !caches))
			*recent = (ZmRecentCohort){
				words[row], slots[row],
				look_up_cohort(partition, slots[row], codes, row)};
		cohorts[row] = recent->cohort;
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
add_column(const ZmColumn *column, const ZmVector *vector, ZmCohort **cohorts,
		   int count)
{
	const ZmVector from = *vector;
	ZmKeyType key_type =
		zm_rollup_has_bounds(column) ? column->type.key : ZM_KEY_NONE;
	ZmSumType sum_type = zm_rollup_sum_type(column);
	bool sums_keys = zm_sum_is_integer(sum_type) && key_type != ZM_KEY_NONE;
	int number = column->number;
	int64 room[MaxHeapTuplesPerPage];
	const int64 *keys = room;

	for (int row = 0; from.nulls != NULL && row < count; row++)
		cohorts[row]->columns[number].nulls += from.nulls[row];

	if (key_type != ZM_KEY_NONE && column->type.byval)
		keys = zm_vector_keys(vector, key_type, count, room);
	for (int row = 0;
		 key_type != ZM_KEY_NONE && !column->type.byval && row < count; row++)
		room[row] =
			zm_vector_is_null(&from, row)
				? 0
				: zm_key_to_int(
					  zm_key_of_datum(key_type, zm_vector_datum(&from, row))
						  .high);
	for (int row = 0; key_type != ZM_KEY_NONE && row < count; row++)
	{
		ZmCohortColumn *to = &cohorts[row]->columns[number];

		if (zm_vector_is_null(&from, row))
			continue;
		to->least = Min(to->least, zm_key_of_int(keys[row]));
		to->greatest = Max(to->greatest, zm_key_of_int(keys[row]));
		if (sums_keys)
		{
			to->sum.integer += keys[row];
			to->sum.flags = ZM_SUM_PRESENT;
		}
	}

	for (int row = 0; sum_type != ZM_SUM_NONE && !sums_keys && row < count;
		 row++)
	{
		ZmSum *sum = &cohorts[row]->columns[number].sum;

		if (zm_vector_is_null(&from, row))
			continue;
		if (from.form != ZM_DECIMALS)
			add_to_sum(column, sum_type, sum, zm_vector_datum(&from, row));
		else if (!zm_sum_add_decimal(sum, from.words[row], from.scale))
			zm_sum_merge(sum_type, sum,
						 &(ZmSum){.integer = from.words[row],
								  .flags = ZM_SUM_PRESENT,
								  .scale = (uint8) from.scale});
	}
}

/* Adds at most a page's rows.  Returns false if no partition is left, or the given one does not fit them. */
bool
zm_partition_add(ZmPartition *partition, const ZmVector *vectors, int count)
{
	PageCodes codes[INDEX_MAX_KEYS];
	ZmCohort *cohorts[MaxHeapTuplesPerPage];
	uint32 split = partition->split;
	int allowed;

	Assert(count <= MaxHeapTuplesPerPage);
	encode_categories(partition, vectors, count, codes);
	find_cohorts(partition, vectors, count, codes, cohorts);
	for (int i = 0; i < partition->index->ncolumns; i++)
		add_column(&partition->index->columns[i], &vectors[i], cohorts, count);
	partition->rows += count;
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
	drop_categories(partition, 0, partition->rows);
	if (partition->unit == ZM_BY_QUARTER_HOUR &&
		(partition->split == 0 ||
		 partition->rows < (uint64) partition->count * ROWS_PER_QUARTER))
	{
		partition->unit = ZM_BY_HOUR;
		regroup(partition);
	}
	return partition->count > (partition->split == 0);
}

/* Adds one row, whose values may be TOASTed.  They are detoasted in "scratch". */
bool
zm_partition_add_row(ZmPartition *partition, const Datum *values,
					 const bool *nulls, MemoryContext scratch)
{
	const ZmIndex *index = partition->index;
	MemoryContext old = MemoryContextSwitchTo(scratch);
	Datum whole[INDEX_MAX_KEYS];
	ZmVector vectors[INDEX_MAX_KEYS];

	for (int i = 0; i < index->ncolumns; i++)
	{
		whole[i] = nulls[i] || !(partition->split >> i & 1)
					   ? values[i]
					   : zm_column_detoast(&index->columns[i], values[i]);
		vectors[i] = zm_vector_of_datums(&whole[i], &nulls[i], 1);
	}
	MemoryContextSwitchTo(old);
	return zm_partition_add(partition, vectors, 1);
}
