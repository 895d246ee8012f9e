/*
 * aggregate_state.c
 *	  Makes the transition states of the server's own sum(), avg() and variance().
 *
 * The layout of a state of type internal is private.  So we have the aggregate
 * itself take in the sum as one value, and then correct the count, which each
 * serializes first.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_aggregate.h"
#include "catalog/pg_type.h"
#include "executor/nodeAgg.h"
#include "libpq/pqformat.h"
#include "port/pg_bswap.h"
#include "utils/array.h"
#include "utils/float.h"
#include "utils/syscache.h"
#include "utils/timestamp.h"

#include "compat.h"
#include "server/aggregate_state.h"

struct ZmStateMaker
{
	FmgrInfo advance;
	FmgrInfo combine;
	FmgrInfo serialize;
	FmgrInfo deserialize;
	WindowAggState *caller; /* the least that AggCheckCallContext() accepts */
};

/*
 * Returns what a transition function takes for the Agg node that calls it.  It has the fields that
 * AggCheckCallContext() and its kin read.  States belong in the holder's per-tuple memory.
 */
Node *
zm_aggregate_caller(const Aggref *aggref, ExprContext *holder,
					ExprContext *scratch)
{
	AggState *caller = makeNode(AggState);

	caller->curaggcontext = holder;
	caller->tmpcontext = scratch;
	caller->curpertrans = palloc0(sizeof(AggStatePerTransData));
	caller->curpertrans->aggref = unconstify(Aggref *, aggref);
	return (Node *) caller;
}

/* Looks up the functions of an aggregate whose state is of type internal. */
ZmStateMaker *
zm_state_maker_create(Oid aggregate)
{
	ZmStateMaker *maker = palloc(sizeof(ZmStateMaker));
	HeapTuple tuple = SearchSysCache1(AGGFNOID, ObjectIdGetDatum(aggregate));
	Form_pg_aggregate form;

	if (!HeapTupleIsValid(tuple))
		elog(ERROR, "cache lookup failed for aggregate %u", aggregate);
	form = (Form_pg_aggregate) GETSTRUCT(tuple);
	fmgr_info(form->aggtransfn, &maker->advance);
	fmgr_info(form->aggcombinefn, &maker->combine);
	fmgr_info(form->aggserialfn, &maker->serialize);
	fmgr_info(form->aggdeserialfn, &maker->deserialize);
	ReleaseSysCache(tuple);
	maker->caller = makeNode(WindowAggState);
	return maker;
}

/*
 * Calls one of the aggregate's support functions.  A state of 0 stands for
 * NULL.  A serialization function ignores the second argument.
 */
static Datum
call(ZmStateMaker *maker, FmgrInfo *function, Datum state, Datum argument)
{
	LOCAL_FCINFO(fcinfo, 2);

	maker->caller->curaggcontext = CurrentMemoryContext;
	InitFunctionCallInfoData(*fcinfo, function, function->fn_nargs, InvalidOid,
							 (Node *) maker->caller, NULL);
	fcinfo->args[0] = (NullableDatum){state, state == (Datum) 0};
	fcinfo->args[1] = (NullableDatum){argument, false};
	return FunctionCallInvoke(fcinfo);
}

/*
 * Serializes a state that has taken in "taken" values, as if those were "count".
 * A NaN or an infinity is not counted there, and decides the result.
 */
static Datum
serialize(ZmStateMaker *maker, Datum state, uint64 taken, int64 count)
{
	bytea *bytes = DatumGetByteaP(call(maker, &maker->serialize, state, 0));
	uint64 stored = PG_UINT64_MAX;

	if (VARSIZE(bytes) >= VARHDRSZ + sizeof(stored))
		memcpy(&stored, VARDATA(bytes), sizeof(stored));
	if (pg_ntoh64(stored) == taken)
	{
		stored = pg_hton64(count);
		memcpy(VARDATA(bytes), &stored, sizeof(stored));
	}
	else if (stored != 0)
		elog(ERROR, "aggregate state does not start with its count");
	return PointerGetDatum(bytes);
}

/* Returns the serialized state of "count" values whose sum is of their own type. */
Datum
zm_internal_state(ZmStateMaker *maker, int64 count, Datum sum)
{
	return serialize(maker, call(maker, &maker->advance, 0, sum), 1, count);
}

/*
 * The same for bigints.  The transition function takes only 64 bits at a time,
 * so a larger sum is built from its leading bits by doubling.
 */
Datum
zm_bigint_state(ZmStateMaker *maker, int64 count, int128 sum)
{
	uint64 taken = 1;
	int shift = 0;
	Datum state;

	while (sum >> shift != (int64) (sum >> shift))
		shift++;
	state =
		call(maker, &maker->advance, 0, Int64GetDatum((int64) (sum >> shift)));
	while (shift-- > 0)
	{
		state = call(maker, &maker->combine, state, state);
		state = call(maker, &maker->advance, state,
					 Int64GetDatum((int64) (sum >> shift & 1)));
		taken = 2 * taken + 1;
	}
	return serialize(maker, state, taken, count);
}

/* Moves past a numeric in a serialized state: the number of its digits, three more fields, and the digits. */
static void
skip_numeric(StringInfo state)
{
	int ndigits = (int) pq_getmsgint(state, sizeof(int32));

	(void) pq_getmsgbytes(state,
						  (int) (3 * sizeof(int32) + ndigits * sizeof(int16)));
}

/* Appends the count and the sum of such a state, or only the sum.  Returns it, with the cursor after the sum. */
static StringInfoData
append_sum(StringInfo out, Datum serialized, bool with_count)
{
	bytea *bytes = DatumGetByteaP(serialized);
	StringInfoData state = {VARDATA(bytes), (int) VARSIZE(bytes) - VARHDRSZ,
							.cursor = sizeof(int64)};
	int start = with_count ? 0 : state.cursor;

	skip_numeric(&state);
	appendBinaryStringInfo(out, state.data + start, state.cursor - start);
	return state;
}

/*
 * Returns the serialized state of a variance, from two numerics.  "of_numerics" must be the maker of
 * variance(numeric).  A state of smallints or integers is the same as that one, but ends sooner.
 */
Datum
zm_variance_state(ZmStateMaker *of_numerics, int64 count, Datum sum,
				  Datum squares, bool is_short)
{
	StringInfoData out;
	StringInfoData rest;

	pq_begintypsend(&out);
	rest = append_sum(&out, zm_internal_state(of_numerics, count, sum), true);
	(void) append_sum(&out, zm_internal_state(of_numerics, count, squares),
					  false);
	skip_numeric(&rest);
	if (!is_short)
		appendBinaryStringInfo(&out, rest.data + rest.cursor,
							   rest.len - rest.cursor);
	return PointerGetDatum(pq_endtypsend(&out));
}

/* Returns a serialized state with the values of another added, which is not serialized. */
Datum
zm_combine_states(ZmStateMaker *maker, Datum serialized, Datum other)
{
	Datum state = call(maker, &maker->deserialize, serialized, 0);

	return call(maker, &maker->serialize,
				call(maker, &maker->combine, state, other), 0);
}

static Datum
array_of(Datum *items, int count, Oid type, int len)
{
	return PointerGetDatum(construct_array(
		items, count, type, len, len == sizeof(int64) && FLOAT8PASSBYVAL,
		TYPALIGN_DOUBLE));
}

/* Returns a state of avg() that is an array of bigint, float8 or interval. */
Datum
zm_array_state(Oid state_type, int64 count, Datum sum)
{
	Interval count_as_interval = {.time = count};

	if (state_type == INT8ARRAYOID)
		return array_of((Datum[]){Int64GetDatum(count), sum}, 2, INT8OID,
						sizeof(int64));
	if (state_type == INTERVALARRAYOID)
		return array_of((Datum[]){sum, IntervalPGetDatum(&count_as_interval)},
						2, INTERVALOID, sizeof(Interval));

	/*
	 * Unlike sum(), avg() starts from 0, so its total is never -0.  The third is for the variance;
	 * NaN combines with anything.
	 */
	return array_of((Datum[]){Float8GetDatum((float8) count),
							  Float8GetDatum(0.0 + DatumGetFloat8(sum)),
							  Float8GetDatum(get_float8_nan())},
					3, FLOAT8OID, sizeof(float8));
}
