/*
 * mapping.h
 *	  Chains of casts, truncations and zone shifts of a date or time column.
 *
 * Each step keeps the order of its input, as long as no clock changes.
 */
#ifndef ZM_MAPPING_H
#define ZM_MAPPING_H

#include "pgtime.h"

#include "predicate/program.h"

#define ZM_MAX_STEPS 4

#define ZM_NO_ZONE (-1)
#define ZM_SESSION_ZONE (-2)

typedef struct ZmStepInfo
{
	Oid function;
	int nargs;
	int value_arg; /* the others are fixed for a scan */
	int zone_arg;  /* or one of the two above */
	Oid input;
	Oid result;
} ZmStepInfo;

typedef struct ZmStep
{
	const ZmStepInfo *info;
	FunctionCallInfo call;
	pg_tz *zone; /* NULL if its offset never changes */
} ZmStep;

typedef struct ZmMapping
{
	int nsteps;
	ZmStep steps[ZM_MAX_STEPS];
} ZmMapping;

/* A value, and then each step's result.  A date is a number of days. */
typedef struct ZmTrail
{
	int64 values[ZM_MAX_STEPS + 1];
} ZmTrail;

/* Remembers a stretch of values that all map to one result. */
typedef struct ZmBucket
{
	const ZmMapping *mapping;
	bool known;
	ZmTrail first;
	int64 last;
	int64 beyond;	  /* is not in the stretch; PG_INT64_MAX if none is known */
	int64 guesses[2]; /* at "last" and "beyond" */
	ZmTrail probe;	  /* the latest value that was mapped */
} ZmBucket;

static inline Oid
zm_mapping_result_type(const ZmMapping *mapping)
{
	return mapping->steps[mapping->nsteps - 1].info->result;
}

/* mapping.c */
extern const ZmStepInfo *zm_step_info(Oid function);
extern ZmMapping *zm_mapping_create(const List *steps, ZmArgumentFetcher fetch,
									void *arg);
extern ZmColumn zm_mapping_stand_in(const ZmColumn *column, Oid result_type);
extern bool zm_time_is_ordinary(Oid type, int64 value);
extern int64 zm_time_to_microseconds(Oid type, int64 value);
extern Datum zm_time_to_datum(Oid type, int64 value);
extern int64 zm_mapping_apply(const ZmMapping *mapping, int64 value,
							  ZmTrail *trail);

/* bucket.c */
extern bool zm_bucket_of(ZmBucket *bucket, int64 first, int64 last,
						 int64 *result);

/* inverse.c */
extern ZmCond *zm_cond_unmap(const ZmCond *cond, const ZmMapping *mapping,
							 const ZmColumn *column);

#endif /* ZM_MAPPING_H */
