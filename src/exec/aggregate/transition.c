/*
 * transition.c
 *	  Turns an accumulator into the transition state of one of the query's
 *	  aggregates, for the core Agg node above us to combine and finalize.
 *
 * Using core's own final functions is what gives the same types and digits.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "utils/float.h"
#include "utils/fmgrprotos.h"

#include "exec/aggregate/accumulate.h"
#include "server/aggregate_state.h"

struct ZmTransition
{
	ZmAggregateType type;
	Oid state_type;
	ZmStateMaker *maker; /* for a state of type internal */
};

/* Looks up what it takes to make states for this aggregate. */
ZmTransition *
zm_transition_create(const Aggref *aggref, ZmAggregateType type)
{
	ZmTransition *transition = palloc0(sizeof(ZmTransition));

	transition->type = type;
	transition->state_type = aggref->aggtranstype;
	if (aggref->aggtranstype == INTERNALOID && type != ZM_AGG_STANDARD_SUM)
		transition->maker = zm_state_maker_create(aggref->aggfnoid);
	return transition;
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

static Datum
bigint_total(ZmSumType sum_type, const ZmAccumulator *accumulator)
{
	Datum total;

	if (!zm_total_standard(sum_type, &accumulator->total, &total))
		ereport(ERROR, (errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
						errmsg("bigint out of range")));
	return total;
}

/* Returns the state of sum() or avg() of at least one value. */
static Datum
sum_state(ZmTransition *transition, ZmSumType sum_type,
		  const ZmAccumulator *accumulator)
{
	int64 count = accumulator->count;

	switch (transition->state_type)
	{
		case INTERNALOID:
			if (sum_type == ZM_SUM_INT8)
				return zm_bigint_state(transition->maker, count,
									   accumulator->total.held.integer);
			return zm_internal_state(transition->maker, count,
									 total_or_error(sum_type, accumulator));
		case INT8OID:
			return bigint_total(sum_type, accumulator);
		case INT8ARRAYOID:
			return zm_array_state(INT8ARRAYOID, count,
								  bigint_total(sum_type, accumulator));
		case FLOAT4OID:
			return DirectFunctionCall1(dtof,
									   total_or_error(sum_type, accumulator));
		case FLOAT8ARRAYOID:
		case INTERVALARRAYOID:
			return zm_array_state(transition->state_type, count,
								  total_or_error(sum_type, accumulator));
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
