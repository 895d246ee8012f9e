/*
 * aggregate_functions.c
 *	  The aggregate functions that summaries can compute, and those that the node can call.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/transam.h"
#include "catalog/pg_aggregate.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "plan/clause/aggregate_functions.h"

static HeapTuple
find_aggregate(Oid function)
{
	HeapTuple tuple = SearchSysCache1(AGGFNOID, ObjectIdGetDatum(function));

	if (!HeapTupleIsValid(tuple))
		elog(ERROR, "cache lookup failed for aggregate %u", function);
	return tuple;
}

/* Only a superuser can write an aggregate around this function. */
static bool
is_standard_sum(Form_pg_aggregate form)
{
	char *module;
	char *symbol;

	if (form->aggtranstype != INTERNALOID || !OidIsValid(form->aggserialfn))
		return false;
	fmgr_symbol(form->aggserialfn, &module, &symbol);
	return symbol != NULL && strcmp(symbol, "zonemap_sum_serialize") == 0;
}

/* Is this an aggregate that summaries can compute?  Only min() and its like have an operator. */
bool
zm_classify_aggregate(Oid function, ZmAggregateType *type, Oid *sort_operator)
{
	HeapTuple tuple;
	Form_pg_aggregate form;
	bool known;

	*sort_operator = InvalidOid;
	switch (function)
	{
		case F_COUNT_:
		case F_COUNT_ANY:
			*type = ZM_AGG_COUNT;
			return true;
		case F_SUM_INT2:
		case F_SUM_INT4:
		case F_SUM_INT8:
		case F_SUM_FLOAT4:
		case F_SUM_FLOAT8:
		case F_SUM_NUMERIC:
		case F_SUM_MONEY:
		case F_SUM_INTERVAL:
			*type = ZM_AGG_SUM;
			return true;
		case F_AVG_INT2:
		case F_AVG_INT4:
		case F_AVG_INT8:
		case F_AVG_FLOAT4:
		case F_AVG_FLOAT8:
		case F_AVG_NUMERIC:
		case F_AVG_INTERVAL:
			*type = ZM_AGG_AVG;
			return true;
		default:
			break;
	}

	tuple = find_aggregate(function);
	form = (Form_pg_aggregate) GETSTRUCT(tuple);
	*type = ZM_AGG_STANDARD_SUM;
	known = function < FirstNormalObjectId ? OidIsValid(form->aggsortop)
										   : is_standard_sum(form);
	if (known && function < FirstNormalObjectId)
	{
		*sort_operator = form->aggsortop;
		*type = get_opname(*sort_operator)[0] == '<' ? ZM_AGG_MIN : ZM_AGG_MAX;
	}
	ReleaseSysCache(tuple);
	return known;
}

/*
 * Can the node compute a state of this aggregate by its transition function, for core to combine?
 * That is given copies of values, in no particular order, and so must depend on nothing else.
 */
bool
zm_may_call_aggregate(const PlannerInfo *root, const Aggref *aggref)
{
	HeapTuple tuple;
	Oid advance;

	if (root->hasNonPartialAggs || root->hasNonSerialAggs)
		return false;
	tuple = find_aggregate(aggref->aggfnoid);
	advance = ((Form_pg_aggregate) GETSTRUCT(tuple))->aggtransfn;
	ReleaseSysCache(tuple);
	return func_volatile(advance) == PROVOLATILE_IMMUTABLE;
}
