/*
 * zonemap_kind_test.c
 *	  A kind of summary that an operator class brings: the bits of an int4.
 *
 * It shows that a kind can have operators of its own and need no order.  The
 * summary has the bits that are set in some value, and those that are clear in
 * some value.  For 0101 and 0110 these are 0111 and 1011: no value has the bit
 * 1000, and every value has 0100.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "fmgr.h"

#include "entry/kind.h"

PG_MODULE_MAGIC;

#define HAS_ANY_STRATEGY ZM_FIRST_OWN_STRATEGY

typedef struct Bits
{
	uint32 set;
	uint32 clear;
} Bits;

static bool
bits_choose(const ZmColumn *column, const ZmChoice *choice, uint16 *params)
{
	return true;
}

static int
bits_width(const ZmField *field)
{
	return field->column->input_type == INT4OID ? (int) sizeof(Bits) : -1;
}

static void
bits_add(const ZmField *field, char *summary, const ZmValues *values)
{
	Bits *bits = (Bits *) summary;

	for (int i = 0; i < values->count; i++)
	{
		bits->set |= DatumGetUInt32(values->datums[i]);
		bits->clear |= ~DatumGetUInt32(values->datums[i]);
	}
}

static void
bits_merge(const ZmField *field, char *summary, const ZmSummaries *children,
		   const char *old)
{
	Bits *bits = (Bits *) summary;

	for (int i = 0; i < children->count; i++)
	{
		const Bits *child = (const Bits *) zm_summary_at(children, i);

		bits->set |= child->set;
		bits->clear |= child->clear;
	}
}

static bool
bits_take_operator(const ZmColumn *column, int strategy, Oid type)
{
	return strategy == HAS_ANY_STRATEGY && type == INT4OID;
}

static void
bits_judge_own(const ZmSummaries *summaries, const ZmOwnTest *test,
			   ZmVerdict *verdicts)
{
	uint32 wanted = DatumGetUInt32(test->argument);

	for (int i = 0; i < summaries->count; i++)
	{
		const Bits *bits = (const Bits *) zm_summary_at(summaries, i);

		if (verdicts[i] != ZM_SOME)
			continue;
		if ((wanted & bits->set) == 0)
			verdicts[i] = ZM_NONE;
		else if ((wanted & ~bits->clear) != 0)
			verdicts[i] = ZM_ALL;
	}
}

static bool
bits_are_exact(const ZmField *field, const char *summary)
{
	return true;
}

static void
bits_print(const ZmField *field, const char *summary, bool sealed,
		   StringInfo json)
{
	const Bits *bits = (const Bits *) summary;

	appendStringInfo(json, ", \"or\": %d, \"and\": %d", (int32) bits->set,
					 (int32) ~bits->clear);
}

#define BITS_KIND(kind_id) \
	{ \
		.id = (kind_id), .name = "bits", .align = sizeof(uint32), \
		.choose = bits_choose, .width = bits_width, .add = bits_add, \
		.widen = bits_add, .merge = bits_merge, \
		.takes_operator = bits_take_operator, .judge_own = bits_judge_own, \
		.is_exact = bits_are_exact, .print = bits_print, \
	}

PG_FUNCTION_INFO_V1(bits_kind);
PG_FUNCTION_INFO_V1(bits_kind_with_reserved_id);

/* Support function 4. */
Datum
bits_kind(PG_FUNCTION_ARGS)
{
	static const ZmKind kind = BITS_KIND(ZM_FIRST_FOREIGN_KIND);

	PG_RETURN_POINTER(&kind);
}

/* The same, with an id that belongs to zonemap. */
Datum
bits_kind_with_reserved_id(PG_FUNCTION_ARGS)
{
	static const ZmKind kind = BITS_KIND(ZM_FIRST_FOREIGN_KIND - 1);

	PG_RETURN_POINTER(&kind);
}
