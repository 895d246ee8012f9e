/*
 * partition.h
 *	  Parts a segment's rows into cohorts, and turns those into a rollup's bytes.
 */
#ifndef ZM_PARTITION_H
#define ZM_PARTITION_H

#include "access/htup_details.h"

#include "batch/dictionary.h"
#include "rollup/rollup.h"

/* One column of a cohort that is being added up. */
typedef struct ZmCohortColumn
{
	ZmSum sum;
	uint64 least; /* above "greatest" while there is no value */
	uint64 greatest;
	uint32 nulls;
	uint16 code; /* 0 unless the cohorts are split by the column */
} ZmCohortColumn;

typedef struct ZmCohort
{
	int64 slot; /* of time */
	uint32 rows;
	ZmCohortColumn columns[FLEXIBLE_ARRAY_MEMBER];
} ZmCohort;

typedef struct ZmPartition
{
	const ZmIndex *index;
	const ZmColumn *time;
	ZmTimeUnit unit;
	uint32 split;
	ZmDictionary *dictionaries[INDEX_MAX_KEYS]; /* of the columns in "split" */
	bool is_given; /* the unit and the split must not be changed */
	uint32 pages;
	int most_rows; /* that were added at once, and so that a page has */
	uint64 rows;

	int count;
	ZmCohort **cohorts;
	ZmCohort *spare; /* for the next lookup */
	struct zmcohorts_hash *table;
	struct ZmRecentCohort *recent;
} ZmPartition;

/* partition.c */
extern ZmPartition *zm_partition_create(const ZmIndex *index, uint32 pages);
extern ZmPartition *zm_partition_like(const ZmRollup *rollup);
extern bool zm_partition_add(ZmPartition *partition, const ZmVector *vectors,
							 int count);
extern bool zm_partition_add_row(ZmPartition *partition, const Datum *values,
								 const bool *nulls, MemoryContext scratch);
extern bool zm_partition_finish(ZmPartition *partition);

/* encode.c */
extern StringInfo zm_partition_encode(ZmPartition *partition);

#endif /* ZM_PARTITION_H */
