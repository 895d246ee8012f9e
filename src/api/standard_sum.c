/*
 * standard_sum.c
 *	  standard_sum(x) and list_sum(array): sums that are NULL on overflow.
 *
 * They add with the same arithmetic as the aggregate node (types/total.c), so
 * an answer from summaries agrees with one from rows.
 */
#include "postgres.h"

#include "utils/array.h"
#include "utils/arrayaccess.h"
#include "utils/lsyscache.h"

#include "types/total.h"

typedef struct SumState
{
	ZmSumType type;
	ZmTotal total;
} SumState;

PG_FUNCTION_INFO_V1(zonemap_sum_accum);
PG_FUNCTION_INFO_V1(zonemap_sum_combine);
PG_FUNCTION_INFO_V1(zonemap_sum_serialize);
PG_FUNCTION_INFO_V1(zonemap_sum_deserialize);
PG_FUNCTION_INFO_V1(zonemap_sum_final);
PG_FUNCTION_INFO_V1(zonemap_list_sum);

static MemoryContext
aggregate_context(FunctionCallInfo fcinfo)
{
	MemoryContext context;

	if (!AggCheckCallContext(fcinfo, &context))
		elog(ERROR, "aggregate function called in non-aggregate context");
	return context;
}

static SumState *
new_state(MemoryContext context, ZmSumType type)
{
	SumState *state = MemoryContextAllocZero(context, sizeof(SumState));

	state->type = type;
	return state;
}

/* Adds a value to the state: standard_sum's transition function. */
Datum
zonemap_sum_accum(PG_FUNCTION_ARGS)
{
	MemoryContext context = aggregate_context(fcinfo);
	SumState *state;

	if (PG_ARGISNULL(0))
		state =
			new_state(context, zm_sum_type_of(getBaseType(
								   get_fn_expr_argtype(fcinfo->flinfo, 1))));
	else
		state = (SumState *) PG_GETARG_POINTER(0);
	if (!PG_ARGISNULL(1))
		zm_total_add(state->type, &state->total, &PG_GETARG_DATUM(1), 1,
					 context);
	PG_RETURN_POINTER(state);
}

/* Adds the second state to the first.  Either may be NULL. */
Datum
zonemap_sum_combine(PG_FUNCTION_ARGS)
{
	MemoryContext context = aggregate_context(fcinfo);
	SumState *state =
		PG_ARGISNULL(0) ? NULL : (SumState *) PG_GETARG_POINTER(0);

	if (!PG_ARGISNULL(1))
	{
		const SumState *other = (SumState *) PG_GETARG_POINTER(1);

		if (state == NULL)
			state = new_state(context, other->type);
		zm_total_add(state->type, &state->total, &other->total.excess,
					 other->total.has_excess, context);
		zm_total_merge(state->type, &state->total, &other->total.held, context);
	}
	if (state == NULL)
		PG_RETURN_NULL();
	PG_RETURN_POINTER(state);
}

/* Returns the state as bytes, the form that the aggregate node emits too. */
Datum
zonemap_sum_serialize(PG_FUNCTION_ARGS)
{
	const SumState *state = (SumState *) PG_GETARG_POINTER(0);

	PG_RETURN_BYTEA_P(zm_total_serialize(state->type, &state->total));
}

/* Returns the state that zonemap_sum_serialize() was given. */
Datum
zonemap_sum_deserialize(PG_FUNCTION_ARGS)
{
	SumState *state = palloc(sizeof(SumState));

	state->type = zm_total_deserialize(PG_GETARG_BYTEA_PP(0), &state->total);
	PG_RETURN_POINTER(state);
}

static Datum
result_of(FunctionCallInfo fcinfo, const SumState *state)
{
	Datum value;

	if (!zm_total_standard(state->type, &state->total, &value))
		PG_RETURN_NULL();
	return value;
}

/* Returns the total, or NULL if it does not fit the result type. */
Datum
zonemap_sum_final(PG_FUNCTION_ARGS)
{
	return result_of(fcinfo, (SumState *) PG_GETARG_POINTER(0));
}

/*
 * Returns the total of an array's elements that are not NULL, as standard_sum
 * would.
 */
Datum
zonemap_list_sum(PG_FUNCTION_ARGS)
{
	AnyArrayType *array = PG_GETARG_ANY_ARRAY_P(0);
	int nitems = ArrayGetNItems(AARR_NDIM(array), AARR_DIMS(array));
	SumState state = {.type = zm_sum_type_of(AARR_ELEMTYPE(array))};
	array_iter iter;
	int16 len;
	bool byval;
	char align;

	get_typlenbyvalalign(AARR_ELEMTYPE(array), &len, &byval, &align);
	array_iter_setup(&iter, array);
	for (int i = 0; i < nitems; i++)
	{
		bool isnull;
		Datum value = array_iter_next(&iter, &isnull, i, len, byval, align);

		zm_total_add(state.type, &state.total, &value, !isnull,
					 CurrentMemoryContext);
	}
	return result_of(fcinfo, &state);
}
