/*
 * uuid_versions.c
 *	  The kind that notes which versions of UUID a column has.
 *
 * Only those of version 7 are in the order of their timestamps.  The summary is a
 * uint16 with a bit for each value of the version field.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "datatype/timestamp.h"
#include "utils/fmgroids.h"

#include "compat.h"
#include "kinds/built_in.h"

#define VERSION_OF(key) ((key).high >> 12 & 0xF)

static bool
versions_choose(const ZmColumn *column, const ZmChoice *choice, uint16 *params)
{
	return column != NULL && column->type.key == ZM_KEY_UUID &&
		   !zm_is_equality_only(column);
}

static int
versions_width(const ZmField *field)
{
	return field->column->type.key == ZM_KEY_UUID ? (int) sizeof(uint16) : -1;
}

static void
versions_add(const ZmField *field, char *summary, const ZmValues *values)
{
	for (int i = 0; i < values->count; i++)
		*(uint16 *) summary |= 1 << VERSION_OF(values->keys[i]);
}

static void
versions_merge(const ZmField *field, char *summary, const ZmSummaries *children,
			   const char *old)
{
	for (int i = 0; i < children->count; i++)
		*(uint16 *) summary |= *(const uint16 *) zm_summary_at(children, i);
}

static Oid
versions_take_function(Oid function)
{
	return function == ZM_UUID_TIME_FUNCTION ? TIMESTAMPTZOID : InvalidOid;
}

/* Milliseconds since 1970, rounded down, and kept near to what 48 bits hold. */
static int64
uuid7_milliseconds(uint64 key)
{
	const int64 epoch =
		(int64) (POSTGRES_EPOCH_JDATE - UNIX_EPOCH_JDATE) * USECS_PER_DAY;
	int64 time = Min(zm_key_to_int(key), (INT64CONST(1) << 48) * 1000 - epoch);

	return time < -epoch ? -1 : (time + epoch) / 1000;
}

/* A UUID of version 7 starts with its time. */
static int
versions_invert(const ZmTest *test, ZmKeyRange *keys)
{
	int count = 0;

	for (int i = 0; i < test->nranges; i++)
	{
		int64 first = uuid7_milliseconds(test->keys[i].first.high);
		int64 last = uuid7_milliseconds(test->keys[i].last.high);

		first = Max(first, 0);
		last = Min(last, (INT64CONST(1) << 48) - 1);
		if (first <= last)
			keys[count++] =
				(ZmKeyRange){{(uint64) first << 16, 0},
							 {(uint64) last << 16 | 0xFFFF, PG_UINT64_MAX}};
	}
	return count;
}

/* The other versions are the exceptions: they may have any time, or none. */
static void
versions_judge_own(const ZmSummaries *summaries, const ZmOwnTest *test,
				   ZmVerdict *verdicts)
{
	Assert(test->strategy == ZM_EXCEPTIONS_STRATEGY);
	for (int i = 0; i < summaries->count; i++)
	{
		if ((*(const uint16 *) zm_summary_at(summaries, i) & ~(1 << 7)) == 0)
			verdicts[i] = ZM_NONE;
	}
}

static void
versions_print(const ZmField *field, const char *summary, bool sealed,
			   StringInfo json)
{
	const char *separator = "";

	appendStringInfoString(json, ", \"uuid_versions\": [");
	for (int version = 0; version < 16; version++)
	{
		if (*(const uint16 *) summary >> version & 1)
		{
			appendStringInfo(json, "%s%d", separator, version);
			separator = ", ";
		}
	}
	appendStringInfoChar(json, ']');
}

const ZmKind zm_uuid_versions_kind = {
	.id = ZM_KIND_UUID_VERSIONS,
	.name = "UUID versions",
	.align = sizeof(uint16),
	.choose = versions_choose,
	.width = versions_width,
	.add = versions_add,
	.widen = versions_add,
	.merge = versions_merge,
	.takes_function = versions_take_function,
	.invert = versions_invert,
	.judge_own = versions_judge_own,
	.is_exact = zm_always_exact,
	.print = versions_print,
};
