/*
 * transition.c
 *	  Turns an accumulator into the transition state of one of the query's
 *	  aggregates, for the core Agg node above us to combine and finalize.
 *
 * Using core's own final functions is what gives the same types and digits.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_aggregate.h"
#include "catalog/pg_type.h"
#include "nodes/execnodes.h"
#include "utils/array.h"
#include "utils/float.h"
#include "utils/fmgrprotos.h"
#include "utils/syscache.h"
#include "utils/timestamp.h"

#include "compat.h"
#include "exec/aggregate/accumulate.h"

struct ZmTransition
{
	ZmAggregateType type;
	Oid state_type;

	/* For a state of type internal. */
	FmgrInfo advance;
	FmgrInfo combine;
	FmgrInfo serialize;
	WindowAggState *caller; /* the least that AggCheckCallContext() accepts */
};

/* Looks up what it takes to make states for this aggregate. */
ZmTransition *
zm_transition_create(const Aggref *aggref, ZmAggregateType type)
{
	ZmTransition *transition = palloc0(sizeof(ZmTransition));

	transition->type = type;
	transition->state_type = aggref->aggtranstype;
	if (aggref->aggtranstype == INTERNALOID && type != ZM_AGG_STANDARD_SUM)
	{
		HeapTuple tuple =
			SearchSysCache1(AGGFNOID, ObjectIdGetDatum(aggref->aggfnoid));
		Form_pg_aggregate form;

		if (!HeapTupleIsValid(tuple))
			elog(ERROR, "cache lookup failed for aggregate %u",
				 aggref->aggfnoid);
		form = (Form_pg_aggregate) GETSTRUCT(tuple);
		fmgr_info(form->aggtransfn, &transition->advance);
		fmgr_info(form->aggcombinefn, &transition->combine);
		fmgr_info(form->aggserialfn, &transition->serialize);
		ReleaseSysCache(tuple);
		transition->caller = makeNode(WindowAggState);
	}
	return transition;
}

/*
 * Calls one of the aggregate's support functions.  A state of 0 stands for
 * NULL.  A serialization function ignores the second argument.
 */
static Datum
call(ZmTransition *transition, FmgrInfo *function, Datum state, Datum argument)
{
	LOCAL_FCINFO(fcinfo, 2);

	transition->caller->curaggcontext = CurrentMemoryContext;
	InitFunctionCallInfoData(*fcinfo, function, function->fn_nargs, InvalidOid,
							 (Node *) transition->caller, NULL);
	fcinfo->args[0] = (NullableDatum){state, state == (Datum) 0};
	fcinfo->args[1] = (NullableDatum){argument, false};
	return FunctionCallInvoke(fcinfo);
}

/*
 * Returns a state of sum(bigint) that holds this sum.  The transition function
 * takes only 64 bits at a time, so a larger sum is built from its leading bits
 * by doubling. *count is the state's own count.
 */
static Datum
bigint_state(ZmTransition *transition, int128 sum, uint64 *count)
{
	int shift = 0;
	Datum state;

	while (sum >> shift != (int64) (sum >> shift))
		shift++;
	state = call(transition, &transition->advance, (Datum) 0,
				 Int64GetDatum((int64) (sum >> shift)));
	while (shift-- > 0)
	{
		state = call(transition, &transition->combine, state, state);
		state = call(transition, &transition->advance, state,
					 Int64GetDatum((int64) (sum >> shift & 1)));
		*count = 2 * *count + 1;
	}
	return state;
}

static Datum
total_or_error(ZmSumType sum_type, const ZmAccumulator *accumulator)
{
	Datum total;

	if (zm_total_value(sum_type, &accumulator->total, &total))
		return total;
	if (zm_sum_is_float(sum_type))
		float_overflow_error();
	ereport(ERROR, (errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
					errmsg("value overflows numeric format")));
}

/*
 * The layout of these states is private, so we have the aggregate itself take
 * in the sum as one value, and then correct the count, which each serializes
 * first.  A NaN or an infinity is not counted there, and decides the result.
 */
static Datum
internal_state(ZmTransition *transition, ZmSumType sum_type,
			   const ZmAccumulator *accumulator)
{
	uint64 expected = 1;
	uint64 count;
	Datum state;
	bytea *bytes;

	if (sum_type == ZM_SUM_INT8)
		state = bigint_state(transition, accumulator->total.held.integer,
							 &expected);
	else
		state = call(transition, &transition->advance, (Datum) 0,
					 total_or_error(sum_type, accumulator));

	bytes = DatumGetByteaP(call(transition, &transition->serialize, state, 0));
	count = VARSIZE(bytes) >= VARHDRSZ + sizeof(count)
				? zm_load_big_endian(VARDATA(bytes), sizeof(count))
				: PG_UINT64_MAX;
	if (count == expected)
	{
		count = pg_hton64(accumulator->count);
		memcpy(VARDATA(bytes), &count, sizeof(count));
	}
	else if (count != 0)
		elog(ERROR, "aggregate state does not start with its count");
	return PointerGetDatum(bytes);
}

static Datum
bigint_total(ZmSumType sum_type, const ZmAccumulator *accumulator)
{
	Datum total;

	if (!zm_total_standard(sum_type, &accumulator->total, &total))
		ereport(ERROR, (errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
						errmsg("bigint out of range")));
	return total;
}

static Datum
array_of(Datum *items, int count, Oid type, int len)
{
	return PointerGetDatum(construct_array(
		items, count, type, len, len == sizeof(int64) && FLOAT8PASSBYVAL,
		TYPALIGN_DOUBLE));
}

/* Returns the state of sum() or avg() of at least one value. */
static Datum
sum_state(ZmTransition *transition, ZmSumType sum_type,
		  const ZmAccumulator *accumulator)
{
	Interval count = {.time = accumulator->count};
	Datum items[3];

	switch (transition->state_type)
	{
		case INTERNALOID:
			return internal_state(transition, sum_type, accumulator);
		case INT8OID:
			return bigint_total(sum_type, accumulator);
		case INT8ARRAYOID:
			items[0] = Int64GetDatum(accumulator->count);
			items[1] = bigint_total(sum_type, accumulator);
			return array_of(items, 2, INT8OID, sizeof(int64));
		case FLOAT4OID:
			return DirectFunctionCall1(dtof,
									   total_or_error(sum_type, accumulator));
		case FLOAT8ARRAYOID:
			/* The third is for the variance; NaN combines with anything. */
			items[0] = Float8GetDatum((float8) accumulator->count);
			items[1] = total_or_error(sum_type, accumulator);
			items[2] = Float8GetDatum(get_float8_nan());
			return array_of(items, 3, FLOAT8OID, sizeof(float8));
		case INTERVALARRAYOID:
			items[0] = total_or_error(sum_type, accumulator);
			items[1] = IntervalPGetDatum(&count);
			return array_of(items, 2, INTERVALOID, sizeof(Interval));
		default:
			return total_or_error(sum_type, accumulator);
	}
}

/*
 * Returns the aggregate's state for some values, serialized if its
 * type is internal, in the current memory context.  With no values, all but a
 * count give NULL, which a combine function passes over.
 */
NullableDatum
zm_transition_state(ZmTransition *transition, ZmSumType sum_type,
					const ZmAccumulator *accumulator)
{
	if (transition->type == ZM_AGG_COUNT)
		return (NullableDatum){Int64GetDatum(accumulator->count)};
	if (accumulator->count == 0)
		return (NullableDatum){.isnull = true};

	if (transition->type == ZM_AGG_MIN || transition->type == ZM_AGG_MAX)
		return (NullableDatum){
			accumulator->extremes[transition->type == ZM_AGG_MAX].value};
	if (transition->type == ZM_AGG_STANDARD_SUM)
		return (NullableDatum){
			PointerGetDatum(zm_total_serialize(sum_type, &accumulator->total))};
	return (NullableDatum){sum_state(transition, sum_type, accumulator)};
}
