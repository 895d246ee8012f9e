/*
 * mapping.h
 *	  Chains of casts, truncations and zone shifts of a date or time column.
 *
 * A value is an int64: days for a date, and microseconds for a timestamp.
 */
#ifndef ZM_MAPPING_H
#define ZM_MAPPING_H

#include "fmgr.h"
#include "nodes/primnodes.h"

#include "calendar/clock.h"
#include "calendar/period.h"

#define ZM_MAX_STEPS 6

/* Gives the value of one of a scan's numbered arguments. */
typedef Datum (*ZmArgumentFetcher)(void *arg, int number, bool *isnull);

/* Where a function gets its clock. */
typedef enum ZmClockSource
{
	ZM_CLOCK_NONE,
	ZM_CLOCK_SESSION,
	ZM_CLOCK_NAME,	   /* AT TIME ZONE text: the first argument */
	ZM_CLOCK_INTERVAL, /* AT TIME ZONE interval: the first argument */
	ZM_CLOCK_ZONE,	   /* date_trunc(): the third argument */
	ZM_CLOCK_PLUS,	/* none, but the second argument is added to the time ... */
	ZM_CLOCK_MINUS, /* ... or subtracted from it */
} ZmClockSource;

/* What a function rounds local times down to. */
typedef enum ZmRounding
{
	ZM_ROUND_NONE,
	ZM_ROUND_DAY,
	ZM_ROUND_UNIT,	 /* date_trunc() */
	ZM_ROUND_BIN,	 /* date_bin() */
	ZM_ROUND_BUCKET, /* TimescaleDB's time_bucket() */
	ZM_ROUND_PERIOD, /* no function: the first value of a stretch (period.c) */
} ZmRounding;

/* A function that can be a step. */
typedef struct ZmStepInfo
{
	Oid function; /* InvalidOid for time_bucket() and for a period */
	int nargs;
	int value_arg; /* the others are fixed for a scan */
	Oid input;
	Oid result;
	ZmClockSource clock;
	ZmRounding rounding;
	Oid third; /* the type of time_bucket()'s origin or offset, if it has one */
} ZmStepInfo;

/* One call, and what its fixed arguments mean if its mapping is understood. */
typedef struct ZmStep
{
	const ZmStepInfo *info;
	FunctionCallInfo call;
	ZmClock clock;
	int64 shift;	  /* microseconds that it adds, if it does nothing else */
	ZmPeriod *period; /* in place of the call */
	int64 stride; /* microseconds between the times that it rounds down to */
	int64 origin; /* one of those times */
	bool uneven;  /* months or years: the stride is the most, with no origin */
} ZmStep;

typedef struct ZmMapping
{
	/*
	 * False if a fixed argument is invalid or extreme.  Then the functions may
	 * be called only on a value that the query itself would call them on.
	 */
	bool understood;
	int nsteps;
	ZmStep steps[ZM_MAX_STEPS]; /* innermost first */
} ZmMapping;

/* A value, and then each step's result. */
typedef struct ZmTrail
{
	int64 values[ZM_MAX_STEPS + 1];
} ZmTrail;

/* The type of the column. */
static inline Oid
zm_mapping_input_type(const ZmMapping *mapping)
{
	return mapping->steps[0].info->input;
}

/* The type of the whole expression. */
static inline Oid
zm_mapping_result_type(const ZmMapping *mapping)
{
	return mapping->steps[mapping->nsteps - 1].info->result;
}

extern bool zm_is_time_bucket(Oid function);
extern const ZmStepInfo *zm_step_info(const Node *expr, FuncExpr *call);
extern const ZmStepInfo *zm_period_step(Oid type);
extern List *zm_steps_append(List *steps, const ZmStepInfo *info, Oid function,
							 int first_argument);
extern void *zm_fetch_struct(ZmArgumentFetcher fetch, void *arg, int number,
							 Size size);
extern int64 zm_step_round_down(const ZmStep *step, int64 local);
extern int64 zm_step_apply(const ZmStep *step, int64 value);

extern ZmMapping *zm_mapping_create(const List *steps, ZmArgumentFetcher fetch,
									void *arg);
extern void zm_mapping_apply(const ZmMapping *mapping, int64 value,
							 ZmTrail *trail);
extern bool zm_mapping_probe(const ZmMapping *mapping, int64 value,
							 ZmTrail *trail);

#endif /* ZM_MAPPING_H */
