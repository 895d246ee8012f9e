/*
 * stepwise.c
 *	  Judges a clause that has one outcome for each bucket of a time.
 *
 * "extract(dow FROM ts) IN (0, 6)" is no list of ranges, but it is true or false of a whole day.
 * So bounds can be judged by evaluating it once for each day between them.  The planner has put a
 * placeholder, a CoerceToDomainValue, where the clause had its time.
 *
 * No row need have the times that we try, so an error must not end the query.  The clause has only
 * functions whose errors can be caught (fallible.c), and one that fails leaves the rows to be read.
 */
#include "postgres.h"

#include "common/hashfn.h"
#include "utils/memutils.h"

#include "calendar/bucket.h"
#include "condition/stepwise.h"

/* Bounds with more buckets between them are not judged. */
#define MAX_BUCKETS 8

#define KNOWN_OUTCOMES 256

typedef struct Outcome
{
	bool is_known;
	ZmVerdict verdict;
	int64 result; /* of the mapping */
} Outcome;

struct ZmStepwise
{
	ZmBucket bucket;
	uint64 longest; /* the most that is worth judging, in the column's unit */
	ZmFallible *clause;
	MemoryContext scratch;
	Outcome of_null;
	Outcome outcomes[KNOWN_OUTCOMES];
};

/* Returns a judge of the clause, whose placeholder stands for an understood mapping's result. */
ZmStepwise *
zm_stepwise_create(const ZmMapping *mapping, ZmFallible *clause)
{
	ZmStepwise *stepwise = palloc0(sizeof(ZmStepwise));
	int64 unit = zm_time_to_microseconds(zm_mapping_input_type(mapping), 1);

	for (int i = 0; i < mapping->nsteps; i++)
		stepwise->longest =
			Max(stepwise->longest,
				(uint64) (mapping->steps[i].stride / unit) * MAX_BUCKETS);
	stepwise->bucket.mapping = mapping;
	stepwise->clause = clause;
	stepwise->scratch = AllocSetContextCreate(
		CurrentMemoryContext, "zonemap stepwise clause", ALLOCSET_SMALL_SIZES);
	return stepwise;
}

static ZmVerdict
verdict_on(ZmStepwise *stepwise, Datum value, bool isnull)
{
	MemoryContext old = MemoryContextSwitchTo(stepwise->scratch);
	NullableDatum passes;
	bool succeeded;

	stepwise->clause->context->domainValue_datum = value;
	stepwise->clause->context->domainValue_isNull = isnull;
	succeeded = zm_try_evaluate(stepwise->clause, &passes);
	MemoryContextSwitchTo(old);
	MemoryContextReset(stepwise->scratch);
	if (!succeeded)
		return ZM_SOME;
	return !passes.isnull && DatumGetBool(passes.value) ? ZM_ALL : ZM_NONE;
}

static ZmVerdict
judge_result(ZmStepwise *stepwise, int64 result)
{
	Oid type = zm_mapping_result_type(stepwise->bucket.mapping);
	uint32 hash = murmurhash32((uint32) result ^ (uint32) (result >> 32));
	Outcome *outcome = &stepwise->outcomes[hash % KNOWN_OUTCOMES];

	if (!outcome->is_known || outcome->result != result)
		*outcome = (Outcome){
			true, verdict_on(stepwise, zm_time_to_datum(type, result), false),
			result};
	return outcome->verdict;
}

/* The verdict on all the column's values from first to last. */
ZmVerdict
zm_stepwise_judge(ZmStepwise *stepwise, int64 first, int64 last)
{
	ZmBucket *bucket = &stepwise->bucket;
	ZmVerdict verdict = ZM_SOME;

	if ((uint64) last - (uint64) first > stepwise->longest)
		return ZM_SOME;
	for (int i = 0; i < MAX_BUCKETS; i++)
	{
		ZmVerdict before = verdict;
		int64 result;

		if (!zm_bucket_of(bucket, first, first, &result))
			break;
		verdict = judge_result(stepwise, result);
		if (verdict == ZM_SOME || (i > 0 && verdict != before))
			break;
		if (zm_bucket_of(bucket, first, last, &result))
			return verdict;
		first = zm_bucket_end(bucket) + 1;
	}
	return ZM_SOME;
}

/* The verdict on the rows whose column is NULL. */
ZmVerdict
zm_stepwise_judge_null(ZmStepwise *stepwise)
{
	if (!stepwise->of_null.is_known)
		stepwise->of_null =
			(Outcome){true, verdict_on(stepwise, (Datum) 0, true)};
	return stepwise->of_null.verdict;
}
