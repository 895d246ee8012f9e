/*
 * any_aggregate.c
 *	  Computes an aggregate that has no loop of ours, by its own transition function.
 *
 * We call it by the rules of CREATE AGGREGATE, as a parallel worker's Agg node would, and hand
 * its state to core's Agg to combine.  Variance is common enough to have its transitions
 * written out here, for floats, integers and decimals.
 */
#include "postgres.h"

#include <math.h>

#include "access/htup_details.h"
#include "access/transam.h"
#include "catalog/pg_aggregate.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "parser/parse_agg.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/datum.h"
#include "utils/expandeddatum.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "exec/aggregate/any_aggregate.h"
#include "server/aggregate_state.h"

/* The squares of values below this can be added up in 128 bits, for more rows than a table can have. */
#define MOST_SQUARED (INT64CONST(1) << 42)

/* What an exact variance needs of some values that all have one scale. */
typedef struct ZmSquares
{
	int128 sum;
	int128 squares;
	int64 count;
	int scale;
} ZmSquares;

struct ZmAnyAggregate
{
	FmgrInfo advance;
	FmgrInfo serialize; /* only for a state of type internal */
	FunctionCallInfo call;
	int nargs;
	NullableDatum initial;
	int16 len; /* of the state */
	bool byval;
	MemoryContext lasting; /* holds the states */
	ExprContext *scratch;  /* is reset after each call */

	/* These are NULL unless it is an exact variance. */
	ZmStateMaker *own_states;
	ZmStateMaker *numeric_states;
};

static NullableDatum
initial_state(HeapTuple aggregate, Oid type)
{
	NullableDatum state;
	Oid input;
	Oid parameter;

	state.value = SysCacheGetAttr(AGGFNOID, aggregate,
								  Anum_pg_aggregate_agginitval, &state.isnull);
	if (state.isnull)
		return state;
	getTypeInputInfo(type, &input, &parameter);
	return (NullableDatum){OidInputFunctionCall(
		input, TextDatumGetCString(state.value), parameter, -1)};
}

/* Looks up an aggregate's functions.  Its states are kept in the holder's per-tuple memory. */
ZmAnyAggregate *
zm_any_aggregate_create(const Aggref *aggref, ExprContext *holder)
{
	ZmAnyAggregate *any = palloc0(sizeof(ZmAnyAggregate));
	HeapTuple tuple =
		SearchSysCache1(AGGFNOID, ObjectIdGetDatum(aggref->aggfnoid));
	Oid types[FUNC_MAX_ARGS];
	Form_pg_aggregate form;
	Expr *call;

	if (!HeapTupleIsValid(tuple))
		elog(ERROR, "cache lookup failed for aggregate %u", aggref->aggfnoid);
	form = (Form_pg_aggregate) GETSTRUCT(tuple);
	any->nargs = get_aggregate_argtypes(unconstify(Aggref *, aggref), types);
	any->initial = initial_state(tuple, aggref->aggtranstype);
	any->lasting = holder->ecxt_per_tuple_memory;
	any->scratch = CreateExprContext(holder->ecxt_estate);
	get_typlenbyval(aggref->aggtranstype, &any->len, &any->byval);

	/* A polymorphic function learns its types from this expression. */
	build_aggregate_transfn_expr(types, any->nargs, 0, aggref->aggvariadic,
								 aggref->aggtranstype, aggref->inputcollid,
								 form->aggtransfn, InvalidOid, &call, NULL);
	fmgr_info(form->aggtransfn, &any->advance);
	fmgr_info_set_expr((Node *) call, &any->advance);
	if (OidIsValid(form->aggserialfn))
		fmgr_info(form->aggserialfn, &any->serialize);
	ReleaseSysCache(tuple);
	if (aggref->aggfnoid < FirstNormalObjectId &&
		(any->advance.fn_oid == F_INT2_ACCUM ||
		 any->advance.fn_oid == F_INT4_ACCUM ||
		 any->advance.fn_oid == F_INT8_ACCUM ||
		 any->advance.fn_oid == F_NUMERIC_ACCUM))
	{
		any->own_states = zm_state_maker_create(aggref->aggfnoid);
		any->numeric_states = zm_state_maker_create(F_VARIANCE_NUMERIC);
	}

	any->call = palloc(SizeForFunctionCallInfo(any->nargs + 1));
	InitFunctionCallInfoData(*any->call, &any->advance,
							 (short) (any->nargs + 1), aggref->inputcollid,
							 zm_aggregate_caller(aggref, holder, any->scratch),
							 NULL);
	return any;
}

/* Makes a value the state, and frees the old one.  A function may have changed that in place. */
static void
keep_state(const ZmAnyAggregate *any, NullableDatum *state, NullableDatum next)
{
	if (!any->byval &&
		(next.isnull || state->isnull || next.value != state->value))
	{
		MemoryContext old = MemoryContextSwitchTo(any->lasting);

		if (!next.isnull)
			next.value = datumTransfer(next.value, false, any->len);
		if (DatumIsReadWriteExpandedObject(state->value, state->isnull,
										   any->len))
			DeleteExpandedObject(state->value);
		else if (!state->isnull)
			pfree(DatumGetPointer(state->value));
		MemoryContextSwitchTo(old);
	}
	*state = next;
}

static void
add_row(ZmAnyAggregate *any, ZmAccumulator *accumulator,
		const ZmVector *arguments, int row)
{
	FunctionCallInfo call = any->call;
	NullableDatum *state = &accumulator->state;
	bool is_strict = any->advance.fn_strict;
	NullableDatum next;

	for (int i = 0; i < any->nargs; i++)
	{
		call->args[i + 1] = zm_vector_value(&arguments[i], row);
		if (is_strict && call->args[i + 1].isnull)
			return;
	}
	if (accumulator->count++ == 0)
	{
		/* A strict function with no initial state starts from the first value. */
		bool takes_first = is_strict && any->initial.isnull;

		state->isnull = true;
		keep_state(any, state, takes_first ? call->args[1] : any->initial);
		if (takes_first)
			return;
	}
	if (is_strict && state->isnull)
		return;
	call->args[0] = *state;
	call->isnull = false;
	next.value = FunctionCallInvoke(call);
	next.isnull = call->isnull;
	keep_state(any, state, next);
}

/*
 * Adds a value to the count, sum and squared deviations of float8_accum(), by the method of Youngs
 * and Cramer.  Returns false, to leave it to that function, if anything is not finite.
 */
static inline bool
add_deviation(float8 *moments, float8 value)
{
	float8 count = moments[0] + 1;
	float8 sum = moments[1] + value;
	float8 distance = value * count - sum;
	float8 squares = moments[2] + distance * distance / (count * moments[0]);

	if (unlikely(!isfinite(squares)))
		return false;
	moments[0] = count;
	moments[1] = sum;
	moments[2] = squares;
	return true;
}

/* Returns false, to leave it to the transition function, if the value is too large or has another scale. */
static inline bool
add_square(const ZmAnyAggregate *any, ZmAccumulator *accumulator, int64 units,
		   int scale)
{
	ZmSquares *squares = accumulator->squares;

	if (unlikely(squares == NULL))
	{
		squares = accumulator->squares =
			MemoryContextAllocZero(any->lasting, sizeof(ZmSquares));
		squares->scale = scale;
	}
	if (unlikely(scale != squares->scale || units >= MOST_SQUARED ||
				 units <= -MOST_SQUARED))
		return false;
	squares->sum += units;
	squares->squares += (int128) units * units;
	squares->count++;
	return true;
}

/* Adds the listed rows, each to the group beside it, whose accumulator has this number. */
void
zm_any_aggregate_add(ZmAnyAggregate *any, int number, const ZmVector *arguments,
					 ZmGroup *const *groups, const uint16 *rows, int nrows)
{
	MemoryContext old =
		MemoryContextSwitchTo(any->scratch->ecxt_per_tuple_memory);
	bool has_moments = any->advance.fn_oid == F_FLOAT8_ACCUM;
	bool has_squares =
		any->own_states != NULL &&
		arguments->form ==
			(any->advance.fn_oid == F_NUMERIC_ACCUM ? ZM_DECIMALS : ZM_DATUMS);

	for (int i = 0; i < nrows; i++)
	{
		ZmAccumulator *accumulator = &groups[i]->accumulators[number];

		/* The function has checked the state's shape on the first row. */
		if (has_moments && accumulator->count > 0 &&
			!zm_vector_is_null(arguments, rows[i]) &&
			add_deviation(
				(float8 *) (DatumGetPointer(accumulator->state.value) +
							ARR_OVERHEAD_NONULLS(1)),
				DatumGetFloat8((Datum) arguments->words[rows[i]])))
			continue;
		if (has_squares &&
			(zm_vector_is_null(arguments, rows[i]) ||
			 add_square(any, accumulator, arguments->words[rows[i]],
						arguments->scale)))
			continue;
		CHECK_FOR_INTERRUPTS();
		add_row(any, accumulator, arguments, rows[i]);
		if (!CurrentMemoryContext->isReset)
			ResetExprContext(any->scratch);
	}
	MemoryContextSwitchTo(old);
}

static Datum
numeric_of(int128 units, int scale)
{
	return zm_sum_to_numeric(&(ZmSum){
		.integer = units, .flags = ZM_SUM_PRESENT, .scale = (uint8) scale});
}

static Datum
state_with_squares(const ZmAnyAggregate *any, const ZmSquares *squares,
				   NullableDatum others)
{
	Datum state =
		zm_variance_state(any->numeric_states, squares->count,
						  numeric_of(squares->sum, squares->scale),
						  numeric_of(squares->squares, 2 * squares->scale),
						  any->serialize.fn_oid == F_NUMERIC_POLY_SERIALIZE);

	return others.isnull
			   ? state
			   : zm_combine_states(any->own_states, state, others.value);
}

/* Returns the state for core to combine, serialized in the current memory context if need be. */
NullableDatum
zm_any_aggregate_state(ZmAnyAggregate *any, const ZmAccumulator *accumulator)
{
	NullableDatum state =
		accumulator->count > 0 ? accumulator->state : any->initial;
	LOCAL_FCINFO(call, 1);

	if (accumulator->squares != NULL && accumulator->squares->count > 0)
		return (NullableDatum){
			state_with_squares(any, accumulator->squares, state)};
	state.value =
		MakeExpandedObjectReadOnly(state.value, state.isnull, any->len);
	if (!OidIsValid(any->serialize.fn_oid) ||
		(state.isnull && any->serialize.fn_strict))
		return state;
	InitFunctionCallInfoData(*call, &any->serialize, 1, InvalidOid,
							 any->call->context, NULL);
	call->args[0] = state;
	state.value = FunctionCallInvoke(call);
	state.isnull = call->isnull;
	return state;
}
