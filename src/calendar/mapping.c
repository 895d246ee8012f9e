/*
 * mapping.c
 *	  Describes and evaluates a chain of date and time functions.
 *
 * An index on ts can serve date_trunc('day', ts AT TIME ZONE 'Asia/Seoul'),
 * because that mostly keeps the order of ts.  We call such an expression a
 * mapping, and each call in it a step.  Every step does up to three things:
 *
 *	1. If its input is an instant, it adds its clock's offset.
 *	2. It rounds that local time down.
 *	3. If its result is an instant, it subtracts its clock's offset.
 *
 * Adding an interval is a step too, which just shifts the time.
 * A step with no time zone has the clock of UTC, and one that does not round
 * has a stride of a microsecond.  inverse.c and bucket.c reason from this
 * description.  Results always come from the server's own functions.  The last step
 * may instead be a period, whose result only stands for a stretch of times.
 *
 * We also map values that no row has, and that must never raise an error: the
 * query might not have called the function at all.  Errors cannot be caught in
 * parallel mode, so we rule them out first.  No function fails if its fixed
 * arguments are "understood" (valid, and of moderate size) and its input is
 * "ordinary" (far from the ends of its type's range).
 */
#include "postgres.h"

#include <math.h>

#include "access/transam.h"
#include "catalog/dependency.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "commands/extension.h"
#include "common/int.h"
#include "nodes/nodeFuncs.h"
#include "parser/scansup.h"
#include "utils/builtins.h"
#include "utils/datetime.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "calendar/mapping.h"

/* A plan has this many integers for each step. */
#define STEP_LENGTH 3

/* 3 January 2000 */
#define A_MONDAY (2 * USECS_PER_DAY)

/* With no more than these, one step cannot take an ordinary time out of range. */
#define LONGEST_STRIDE (2500 * 365 * USECS_PER_DAY)
#define LONGEST_SHIFT (50 * 365 * USECS_PER_DAY)

/* clang-format off */
static const ZmStepInfo step_infos[] = {
	{F_DATE_TRUNC_TEXT_TIMESTAMP, 2, 1, TIMESTAMPOID, TIMESTAMPOID, ZM_CLOCK_NONE, ZM_ROUND_UNIT},
	{F_DATE_TRUNC_TEXT_TIMESTAMPTZ, 2, 1, TIMESTAMPTZOID, TIMESTAMPTZOID, ZM_CLOCK_SESSION, ZM_ROUND_UNIT},
	{F_DATE_TRUNC_TEXT_TIMESTAMPTZ_TEXT, 3, 1, TIMESTAMPTZOID, TIMESTAMPTZOID, ZM_CLOCK_ZONE, ZM_ROUND_UNIT},
	{F_DATE_BIN_INTERVAL_TIMESTAMP_TIMESTAMP, 3, 1, TIMESTAMPOID, TIMESTAMPOID, ZM_CLOCK_NONE, ZM_ROUND_BIN},
	{F_DATE_BIN_INTERVAL_TIMESTAMPTZ_TIMESTAMPTZ, 3, 1, TIMESTAMPTZOID, TIMESTAMPTZOID, ZM_CLOCK_NONE, ZM_ROUND_BIN},
	{F_DATE_TIMESTAMP, 1, 0, TIMESTAMPOID, DATEOID, ZM_CLOCK_NONE, ZM_ROUND_DAY},
	{F_DATE_TIMESTAMPTZ, 1, 0, TIMESTAMPTZOID, DATEOID, ZM_CLOCK_SESSION, ZM_ROUND_DAY},
	{F_TIMESTAMP_DATE, 1, 0, DATEOID, TIMESTAMPOID, ZM_CLOCK_NONE, ZM_ROUND_NONE},
	{F_TIMESTAMP_TIMESTAMPTZ, 1, 0, TIMESTAMPTZOID, TIMESTAMPOID, ZM_CLOCK_SESSION, ZM_ROUND_NONE},
	{F_TIMESTAMPTZ_DATE, 1, 0, DATEOID, TIMESTAMPTZOID, ZM_CLOCK_SESSION, ZM_ROUND_NONE},
	{F_TIMESTAMPTZ_TIMESTAMP, 1, 0, TIMESTAMPOID, TIMESTAMPTZOID, ZM_CLOCK_SESSION, ZM_ROUND_NONE},
	{F_TIMEZONE_TEXT_TIMESTAMP, 2, 1, TIMESTAMPOID, TIMESTAMPTZOID, ZM_CLOCK_NAME, ZM_ROUND_NONE},
	{F_TIMEZONE_TEXT_TIMESTAMPTZ, 2, 1, TIMESTAMPTZOID, TIMESTAMPOID, ZM_CLOCK_NAME, ZM_ROUND_NONE},
	{F_TIMEZONE_INTERVAL_TIMESTAMP, 2, 1, TIMESTAMPOID, TIMESTAMPTZOID, ZM_CLOCK_INTERVAL, ZM_ROUND_NONE},
	{F_TIMEZONE_INTERVAL_TIMESTAMPTZ, 2, 1, TIMESTAMPTZOID, TIMESTAMPOID, ZM_CLOCK_INTERVAL, ZM_ROUND_NONE},
	{F_TIMESTAMP_PL_INTERVAL, 2, 0, TIMESTAMPOID, TIMESTAMPOID, ZM_CLOCK_PLUS, ZM_ROUND_NONE},
	{F_TIMESTAMP_MI_INTERVAL, 2, 0, TIMESTAMPOID, TIMESTAMPOID, ZM_CLOCK_MINUS, ZM_ROUND_NONE},
	{F_TIMESTAMPTZ_PL_INTERVAL, 2, 0, TIMESTAMPTZOID, TIMESTAMPTZOID, ZM_CLOCK_PLUS, ZM_ROUND_NONE},
	{F_TIMESTAMPTZ_MI_INTERVAL, 2, 0, TIMESTAMPTZOID, TIMESTAMPTZOID, ZM_CLOCK_MINUS, ZM_ROUND_NONE},
	{InvalidOid, 2, 1, TIMESTAMPOID, TIMESTAMPOID, ZM_CLOCK_NONE, ZM_ROUND_BUCKET},
	{InvalidOid, 3, 1, TIMESTAMPOID, TIMESTAMPOID, ZM_CLOCK_NONE, ZM_ROUND_BUCKET, TIMESTAMPOID},
	{InvalidOid, 3, 1, TIMESTAMPOID, TIMESTAMPOID, ZM_CLOCK_NONE, ZM_ROUND_BUCKET, INTERVALOID},
	{InvalidOid, 2, 1, TIMESTAMPTZOID, TIMESTAMPTZOID, ZM_CLOCK_NONE, ZM_ROUND_BUCKET},
	{InvalidOid, 3, 1, TIMESTAMPTZOID, TIMESTAMPTZOID, ZM_CLOCK_NONE, ZM_ROUND_BUCKET, TIMESTAMPTZOID},
	{InvalidOid, 3, 1, TIMESTAMPTZOID, TIMESTAMPTZOID, ZM_CLOCK_NONE, ZM_ROUND_BUCKET, INTERVALOID},
	{InvalidOid, 2, 1, DATEOID, DATEOID, ZM_CLOCK_NONE, ZM_ROUND_BUCKET},
	{InvalidOid, 3, 1, DATEOID, DATEOID, ZM_CLOCK_NONE, ZM_ROUND_BUCKET, DATEOID},
	{InvalidOid, 2, 1, TIMESTAMPOID, TIMESTAMPOID, ZM_CLOCK_NONE, ZM_ROUND_PERIOD},
	{InvalidOid, 2, 1, TIMESTAMPTZOID, TIMESTAMPTZOID, ZM_CLOCK_NONE, ZM_ROUND_PERIOD},
	{InvalidOid, 2, 1, DATEOID, DATEOID, ZM_CLOCK_NONE, ZM_ROUND_PERIOD},
	{InvalidOid, 2, 1, INT4OID, INT4OID, ZM_CLOCK_NONE, ZM_ROUND_PERIOD},
	{InvalidOid, 2, 1, INT8OID, INT8OID, ZM_CLOCK_NONE, ZM_ROUND_PERIOD},
};
/* clang-format on */

/* The units that date_trunc() accepts, and the longest that each can be. */
static const struct
{
	int unit;
	int64 length;
} units[] = {
	{DTK_MICROSEC, 1},
	{DTK_MILLISEC, 1000},
	{DTK_SECOND, USECS_PER_SEC},
	{DTK_MINUTE, USECS_PER_MINUTE},
	{DTK_HOUR, USECS_PER_HOUR},
	{DTK_DAY, USECS_PER_DAY},
	{DTK_WEEK, 7 * USECS_PER_DAY},
	{DTK_MONTH, 31 * USECS_PER_DAY},
	{DTK_QUARTER, 92 * USECS_PER_DAY},
	{DTK_YEAR, 366 * USECS_PER_DAY},
	{DTK_DECADE, 3660 * USECS_PER_DAY},
	{DTK_CENTURY, 36600 * USECS_PER_DAY},
	{DTK_MILLENNIUM, 366000 * USECS_PER_DAY},
};

/* Is this one of TimescaleDB's functions of that name? */
bool
zm_is_time_bucket(Oid function)
{
	Oid extension;

	if (function < FirstNormalObjectId ||
		strcmp(get_func_name(function), "time_bucket") != 0)
		return false;
	extension = getExtensionOfObject(ProcedureRelationId, function);
	return OidIsValid(extension) &&
		   extension == get_extension_oid("timescaledb", true);
}

static bool
suits_time_bucket(const ZmStepInfo *info, const FuncExpr *call)
{
	return info->rounding == ZM_ROUND_BUCKET &&
		   info->nargs == list_length(call->args) &&
		   info->result == call->funcresulttype &&
		   info->input == exprType(lsecond(call->args)) &&
		   exprType(linitial(call->args)) == INTERVALOID &&
		   (info->nargs == 2 || info->third == exprType(lthird(call->args)));
}

/* Describes an expression's outermost call, or returns NULL if it cannot be a step.  Sets *call to it. */
const ZmStepInfo *
zm_step_info(const Node *expr, FuncExpr *call)
{
	const OpExpr *op = (const OpExpr *) expr;

	if (IsA(expr, FuncExpr))
		*call = *(const FuncExpr *) expr;
	else if (IsA(expr, OpExpr) && OidIsValid(op->opfuncid))
		*call = (FuncExpr){.funcid = op->opfuncid, .args = op->args};
	else
		return NULL;
	for (int i = 0; i < (int) lengthof(step_infos); i++)
	{
		const ZmStepInfo *info = &step_infos[i];

		if (info->function == call->funcid ||
			(suits_time_bucket(info, call) && zm_is_time_bucket(call->funcid)))
			return info;
	}
	return NULL;
}

/* The step that applies a period to values of this type.  Its fixed argument is the ZmPeriod. */
const ZmStepInfo *
zm_period_step(Oid type)
{
	const ZmStepInfo *info = step_infos;

	while (info->rounding != ZM_ROUND_PERIOD || info->input != type)
		info++;
	return info;
}

/* Adds an outer step to a mapping as a plan carries it.  The second integer is an argument's number. */
List *
zm_steps_append(List *steps, const ZmStepInfo *info, Oid function,
				int first_argument)
{
	return list_concat(steps, list_make3_int((int) function, first_argument,
											 (int) (info - step_infos)));
}

/* Returns an aligned copy of a struct that a plan carries as an argument. */
void *
zm_fetch_struct(ZmArgumentFetcher fetch, void *arg, int number, Size size)
{
	bool isnull;
	const bytea *bytes = DatumGetByteaPP(fetch(arg, number, &isnull));

	Assert(!isnull && VARSIZE_ANY_EXHDR(bytes) == size);
	return memcpy(palloc(size), VARDATA_ANY(bytes), size);
}

static bool
understand_shift(ZmStep *step, const Interval *shift)
{
	if (shift->month != 0 || shift->day != 0 || shift->time < -LONGEST_SHIFT ||
		shift->time > LONGEST_SHIFT)
		return false;

	/* The server ignores a fraction of a second. */
	step->clock.offset = shift->time / USECS_PER_SEC * USECS_PER_SEC;
	return true;
}

/* Months vary in length, and so do the days of a time zone. */
static bool
understand_addition(ZmStep *step, const Interval *added)
{
	if (added->month != 0 ||
		(added->day != 0 && step->info->input == TIMESTAMPTZOID) ||
		fabs((double) added->day) * USECS_PER_DAY + fabs((double) added->time) >
			LONGEST_SHIFT)
		return false;
	step->shift = (added->day * USECS_PER_DAY + added->time) *
				  (step->info->clock == ZM_CLOCK_PLUS ? 1 : -1);
	return true;
}

static bool
understand_clock(ZmStep *step)
{
	const NullableDatum *args = step->call->args;

	switch (step->info->clock)
	{
		case ZM_CLOCK_NONE:
			return true;
		case ZM_CLOCK_SESSION:
			step->clock.zone = session_timezone;
			return true;
		case ZM_CLOCK_NAME:
			return zm_clock_named(TextDatumGetCString(args[0].value),
								  &step->clock);
		case ZM_CLOCK_INTERVAL:
			return understand_shift(step, DatumGetIntervalP(args[0].value));
		case ZM_CLOCK_PLUS:
		case ZM_CLOCK_MINUS:
			return understand_addition(step, DatumGetIntervalP(args[1].value));
		case ZM_CLOCK_ZONE:
			if (!zm_clock_named(TextDatumGetCString(args[2].value),
								&step->clock))
				return false;

			/* date_trunc() takes an abbreviation for the whole of its zone. */
			step->clock.abbreviation = NULL;
			return true;
	}
	pg_unreachable();
}

static bool
understand_unit(ZmStep *step, const text *name)
{
	char *lower = downcase_truncate_identifier(
		VARDATA_ANY(name), (int) VARSIZE_ANY_EXHDR(name), false);
	int unit;

	if (DecodeUnits(0, lower, &unit) != UNITS)
		return false;
	for (int i = 0; i < (int) lengthof(units); i++)
	{
		if (units[i].unit == unit)
		{
			step->stride = units[i].length;
			step->origin = A_MONDAY;
			step->uneven = step->stride > 7 * USECS_PER_DAY;
			return true;
		}
	}
	return false;
}

static bool
understand_bin(ZmStep *step, const Interval *stride, Timestamp origin)
{
	/* A late origin overflows when it is subtracted from an early time. */
	if (TIMESTAMP_NOT_FINITE(origin) ||
		(origin > 0 && !zm_time_is_ordinary(TIMESTAMPOID, origin)))
		return false;

	step->origin = origin;
	return stride->month == 0 &&
		   !pg_mul_s64_overflow(stride->day, USECS_PER_DAY, &step->stride) &&
		   !pg_add_s64_overflow(step->stride, stride->time, &step->stride) &&
		   step->stride > 0 && step->stride <= LONGEST_STRIDE;
}

/* Its buckets are date_bin()'s, if they have no months, and for a date are whole days. */
static bool
understand_time_bucket(ZmStep *step)
{
	const NullableDatum *args = step->call->args;
	Oid type = step->info->input;
	int64 origin = A_MONDAY;

	if (step->info->third == INTERVALOID)
	{
		const Interval *offset = DatumGetIntervalP(args[2].value);

		if (offset->month != 0 || offset->day != 0 ||
			offset->time < -LONGEST_SHIFT || offset->time > LONGEST_SHIFT)
			return false;
		origin += offset->time;
	}
	else if (step->info->third == type)
	{
		origin = zm_time_of_datum(type, args[2].value);
		if (!zm_time_is_ordinary(type, origin))
			return false;
		origin = zm_time_to_microseconds(type, origin);
	}
	return understand_bin(step, DatumGetIntervalP(args[0].value), origin) &&
		   step->stride % zm_time_to_microseconds(type, 1) == 0;
}

static bool
understand_rounding(ZmStep *step)
{
	const NullableDatum *args = step->call->args;

	switch (step->info->rounding)
	{
		case ZM_ROUND_NONE:
			step->stride = 1;
			return true;
		case ZM_ROUND_DAY:
			step->stride = USECS_PER_DAY;
			return true;
		case ZM_ROUND_UNIT:
			return understand_unit(step, DatumGetTextPP(args[0].value));
		case ZM_ROUND_BIN:
			return understand_bin(step, DatumGetIntervalP(args[0].value),
								  DatumGetTimestamp(args[2].value));
		case ZM_ROUND_BUCKET:
			return understand_time_bucket(step);
		case ZM_ROUND_PERIOD:
			break;
	}
	pg_unreachable();
}

/*
 * Fetches the fixed arguments of a chain of calls.  "steps" is made by
 * zm_steps_append().  An invalid argument raises no error here.  Returns NULL if
 * an argument is NULL, which makes every result NULL.
 */
ZmMapping *
zm_mapping_create(const List *steps, ZmArgumentFetcher fetch, void *arg)
{
	ZmMapping *mapping = palloc0(sizeof(ZmMapping));

	mapping->understood = true;
	mapping->nsteps = list_length(steps) / STEP_LENGTH;
	Assert(mapping->nsteps >= 1 && mapping->nsteps <= ZM_MAX_STEPS);
	for (int i = 0; i < mapping->nsteps; i++)
	{
		ZmStep *step = &mapping->steps[i];
		const ZmStepInfo *info =
			&step_infos[list_nth_int(steps, STEP_LENGTH * i + 2)];
		int number = list_nth_int(steps, STEP_LENGTH * i + 1);
		FmgrInfo *function;

		Assert(i == 0 || info->input == mapping->steps[i - 1].info->result);
		step->info = info;
		if (info->rounding == ZM_ROUND_PERIOD)
		{
			step->period =
				zm_fetch_struct(fetch, arg, number, sizeof(ZmPeriod));
			step->stride = step->period->stride;
			continue;
		}

		function = palloc(sizeof(FmgrInfo));
		fmgr_info((Oid) list_nth_int(steps, STEP_LENGTH * i), function);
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
		if (!understand_clock(step) || !understand_rounding(step))
			mapping->understood = false;
	}
	return mapping;
}

/*
 * Rounds a local time in microseconds down, as an understood step does.  The
 * time may be later than an ordinary one by a stride, or off by an offset.
 */
int64
zm_step_round_down(const ZmStep *step, int64 local)
{
	int64 excess;

	Assert(step->stride > 0);
	if (step->uneven)
		return DatumGetTimestamp(DirectFunctionCall2(timestamp_trunc,
													 step->call->args[0].value,
													 TimestampGetDatum(local)));
	excess = (local - step->origin) % step->stride;
	return local - (excess < 0 ? excess + step->stride : excess);
}

/* Calls a step's function, which may raise an error. */
int64
zm_step_apply(const ZmStep *step, int64 value)
{
	Datum result;

	if (step->period != NULL)
		return zm_period_stretch(step->period, value).first;
	step->call->args[step->info->value_arg].value =
		zm_time_to_datum(step->info->input, value);
	result = FunctionCallInvoke(step->call);
	Assert(!step->call->isnull);
	return zm_time_of_datum(step->info->result, result);
}

/* Maps the value of a row, and raises any error that the query would. */
void
zm_mapping_apply(const ZmMapping *mapping, int64 value, ZmTrail *trail)
{
	trail->values[0] = value;
	for (int i = 0; i < mapping->nsteps; i++)
		trail->values[i + 1] =
			zm_step_apply(&mapping->steps[i], trail->values[i]);
}

/*
 * Maps a value that perhaps no row has.  If that might raise an error, returns
 * false instead, and leaves the trail as it was.
 */
bool
zm_mapping_probe(const ZmMapping *mapping, int64 value, ZmTrail *trail)
{
	ZmTrail found = {{value}};

	if (!mapping->understood)
		return false;
	for (int i = 0; i < mapping->nsteps; i++)
	{
		const ZmStep *step = &mapping->steps[i];

		if (!zm_time_is_ordinary(step->info->input, found.values[i]))
			return false;
		found.values[i + 1] = zm_step_apply(step, found.values[i]);
	}
	*trail = found;
	return true;
}
