/*
 * mapping.c
 *	  Evaluates a chain of date and time functions, by calling the real ones.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "parser/scansup.h"
#include "utils/builtins.h"
#include "utils/date.h"
#include "utils/datetime.h"
#include "utils/fmgroids.h"

#include "compat.h"
#include "predicate/mapping.h"

/* About 2000 BC and AD 100000: no step comes near an overflow between them. */
#define FIRST_ORDINARY_DAY (-1461000)
#define LAST_ORDINARY_DAY 35794000

/* clang-format off */
static const ZmStepInfo step_infos[] = {
	{F_DATE_TRUNC_TEXT_TIMESTAMP, 2, 1, ZM_NO_ZONE, TIMESTAMPOID, TIMESTAMPOID},
	{F_DATE_TRUNC_TEXT_TIMESTAMPTZ, 2, 1, ZM_SESSION_ZONE, TIMESTAMPTZOID, TIMESTAMPTZOID},
	{F_DATE_TRUNC_TEXT_TIMESTAMPTZ_TEXT, 3, 1, 2, TIMESTAMPTZOID, TIMESTAMPTZOID},
	{F_DATE_BIN_INTERVAL_TIMESTAMP_TIMESTAMP, 3, 1, ZM_NO_ZONE, TIMESTAMPOID, TIMESTAMPOID},
	{F_DATE_BIN_INTERVAL_TIMESTAMPTZ_TIMESTAMPTZ, 3, 1, ZM_NO_ZONE, TIMESTAMPTZOID, TIMESTAMPTZOID},
	{F_DATE_TIMESTAMP, 1, 0, ZM_NO_ZONE, TIMESTAMPOID, DATEOID},
	{F_DATE_TIMESTAMPTZ, 1, 0, ZM_SESSION_ZONE, TIMESTAMPTZOID, DATEOID},
	{F_TIMESTAMP_DATE, 1, 0, ZM_NO_ZONE, DATEOID, TIMESTAMPOID},
	{F_TIMESTAMP_TIMESTAMPTZ, 1, 0, ZM_SESSION_ZONE, TIMESTAMPTZOID, TIMESTAMPOID},
	{F_TIMESTAMPTZ_DATE, 1, 0, ZM_SESSION_ZONE, DATEOID, TIMESTAMPTZOID},
	{F_TIMESTAMPTZ_TIMESTAMP, 1, 0, ZM_SESSION_ZONE, TIMESTAMPOID, TIMESTAMPTZOID},
	{F_TIMEZONE_TEXT_TIMESTAMP, 2, 1, 0, TIMESTAMPOID, TIMESTAMPTZOID},
	{F_TIMEZONE_TEXT_TIMESTAMPTZ, 2, 1, 0, TIMESTAMPTZOID, TIMESTAMPOID},
	{F_TIMEZONE_INTERVAL_TIMESTAMP, 2, 1, ZM_NO_ZONE, TIMESTAMPOID, TIMESTAMPTZOID},
	{F_TIMEZONE_INTERVAL_TIMESTAMPTZ, 2, 1, ZM_NO_ZONE, TIMESTAMPTZOID, TIMESTAMPOID},
};
/* clang-format on */

/* NULL if the function cannot be a step. */
const ZmStepInfo *
zm_step_info(Oid function)
{
	for (int i = 0; i < (int) lengthof(step_infos); i++)
	{
		if (step_infos[i].function == function)
			return &step_infos[i];
	}
	return NULL;
}

/*
 * The zone whose clock changes a name follows.  An abbreviation comes first, as
 * in the functions themselves, which will also reject an unknown name.
 */
static pg_tz *
zone_named(Datum name)
{
	char *string = TextDatumGetCString(name);
	char *lower =
		downcase_truncate_identifier(string, (int) strlen(string), false);
	pg_tz *zone = NULL;
	int type = UNKNOWN_FIELD;
	int offset;

	zm_decode_abbreviation(lower, &type, &offset, &zone);
	if (type == TZ || type == DTZ)
		return NULL;
	return type == DYNTZ ? zone : pg_tzset(string);
}

/*
 * "steps" has two integers for each, innermost first: the function, and the
 * number of its first fixed argument.  Returns NULL if one of those is NULL,
 * which makes every result NULL.
 */
ZmMapping *
zm_mapping_create(const List *steps, ZmArgumentFetcher fetch, void *arg)
{
	ZmMapping *mapping = palloc0(sizeof(ZmMapping));

	mapping->nsteps = list_length(steps) / 2;
	for (int i = 0; i < mapping->nsteps; i++)
	{
		ZmStep *step = &mapping->steps[i];
		const ZmStepInfo *info = zm_step_info(list_nth_int(steps, 2 * i));
		int number = list_nth_int(steps, 2 * i + 1);
		FmgrInfo *function = palloc(sizeof(FmgrInfo));

		fmgr_info(info->function, function);
		step->info = info;
		step->call = palloc0(SizeForFunctionCallInfo(info->nargs));
		InitFunctionCallInfoData(*step->call, function, (short) info->nargs,
								 InvalidOid, NULL, NULL);
		for (int a = 0; a < info->nargs; a++)
		{
			NullableDatum *argument = &step->call->args[a];

			if (a != info->value_arg)
				argument->value = fetch(arg, number++, &argument->isnull);
			if (argument->isnull)
				return NULL;
		}

		if (info->zone_arg == ZM_SESSION_ZONE)
			step->zone = session_timezone;
		else if (info->zone_arg != ZM_NO_ZONE)
			step->zone = zone_named(step->call->args[info->zone_arg].value);
	}
	return mapping;
}

/* A column of the result's type, to build conditions on the result with. */
ZmColumn
zm_mapping_stand_in(const ZmColumn *column, Oid result_type)
{
	return (ZmColumn){.number = column->number,
					  .input_type = result_type,
					  .order = ZM_ORDER_KEY,
					  .type.key =
						  result_type == DATEOID ? ZM_KEY_INT32 : ZM_KEY_INT64};
}

/* May a value that no row has be mapped, with no fear of an error? */
bool
zm_time_is_ordinary(Oid type, int64 value)
{
	int64 day = type == DATEOID ? value : value / USECS_PER_DAY;

	return day >= FIRST_ORDINARY_DAY && day <= LAST_ORDINARY_DAY;
}

/* The value must be ordinary. */
int64
zm_time_to_microseconds(Oid type, int64 value)
{
	return type == DATEOID ? value * USECS_PER_DAY : value;
}

Datum
zm_time_to_datum(Oid type, int64 value)
{
	return type == DATEOID ? DateADTGetDatum((DateADT) value)
						   : Int64GetDatum(value);
}

int64
zm_mapping_apply(const ZmMapping *mapping, int64 value, ZmTrail *trail)
{
	trail->values[0] = value;
	for (int i = 0; i < mapping->nsteps; i++)
	{
		const ZmStep *step = &mapping->steps[i];
		Datum result;

		step->call->args[step->info->value_arg].value =
			zm_time_to_datum(step->info->input, value);
		result = FunctionCallInvoke(step->call);
		value = step->info->result == DATEOID ? DatumGetDateADT(result)
											  : DatumGetInt64(result);
		trail->values[i + 1] = value;
	}
	return value;
}
