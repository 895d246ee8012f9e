/*
 * code_point_range.c
 *	  The kind that keeps the range and the classes of a column's characters.
 *
 * No collation version changes these.  Where equal strings have equal bytes,
 * they rule out a string that has some other character.
 *
 * For example, a zone of "cat" and "dog" has the range from "a" to "t", so it
 * cannot hold "zebra" even when its bounds are unusable after an upgrade.
 */
#include "postgres.h"

#include "kinds/built_in.h"

/* Each string is tried on each entry, and a long list would rule out none. */
#define MAX_STRINGS 64

/* On-disk format.  The complement makes all zeros an empty range. */
typedef struct Summary
{
	uint32 not_min;
	uint32 max;
	uint32 classes;
} Summary;

static void
extend(Summary *summary, Summary other)
{
	summary->not_min = Max(summary->not_min, other.not_min);
	summary->max = Max(summary->max, other.max);
	summary->classes |= other.classes;
}

static bool
characters_choose(const ZmColumn *column, const ZmChoice *choice,
				  uint16 *params)
{
	return column != NULL && column->order == ZM_ORDER_COLLATED;
}

static int
characters_width(const ZmField *field)
{
	return field->column->order == ZM_ORDER_COLLATED ? (int) sizeof(Summary)
													 : -1;
}

static void
characters_add(const ZmField *field, char *summary, const ZmValues *values)
{
	const ZmCharacters *characters = &values->characters;

	extend((Summary *) summary,
		   (Summary){~characters->min, characters->max, characters->classes});
}

static void
characters_merge(const ZmField *field, char *summary,
				 const ZmSummaries *children, const char *old)
{
	for (int i = 0; i < children->count; i++)
		extend((Summary *) summary,
			   *(const Summary *) zm_summary_at(children, i));
}

static void
characters_judge(const ZmSummaries *summaries, const ZmTest *test,
				 ZmVerdict *verdicts)
{
	int pending[ZM_MAX_FANOUT];
	int npending = 0;

	if (!test->equality || test->nranges > MAX_STRINGS ||
		!test->column->versions->collation->deterministic)
		return;

	for (int i = 0; i < summaries->count; i++)
	{
		if (verdicts[i] == ZM_SOME)
			pending[npending++] = i;
	}

	for (int r = 0; r < test->nranges && npending > 0; r++)
	{
		const ZmBound *string = &test->values[r].end[ZM_LOWER];
		ZmCharacters wanted;

		/* Any entry can have the empty string. */
		if (!zm_characters_of(string->data, string->len, &wanted))
			return;
		for (int p = npending - 1; p >= 0; p--)
		{
			const Summary *summary =
				(const Summary *) zm_summary_at(summaries, pending[p]);

			if (wanted.min >= ~summary->not_min && wanted.max <= summary->max &&
				(wanted.classes & ~summary->classes) == 0)
				pending[p] = pending[--npending];
		}
	}

	for (int p = 0; p < npending; p++)
		verdicts[pending[p]] = ZM_NONE;
}

static void
characters_keep(const ZmField *field, char *summary, const char *old,
				bool unread)
{
	if (unread)
		extend((Summary *) summary, *(const Summary *) old);
}

static void
characters_print(const ZmField *field, const char *bytes, bool sealed,
				 StringInfo json)
{
	const Summary *summary = (const Summary *) bytes;

	if (summary->max != 0)
		appendStringInfo(json,
						 ", \"min_code_point\": %u, \"max_code_point\": %u, "
						 "\"classes\": %u",
						 ~summary->not_min, summary->max, summary->classes);
}

const ZmKind zm_characters_kind = {
	.id = ZM_KIND_CHARACTERS,
	.name = "characters",
	.align = sizeof(uint32),
	.choose = characters_choose,
	.width = characters_width,
	.add = characters_add,
	.widen = characters_add,
	.merge = characters_merge,
	.judge = characters_judge,
	.keep = characters_keep,
	.print = characters_print,
};
