/*
 * code_point_range.c
 *	  The kind that keeps the range and the classes of a column's characters.
 *
 * No collation version changes these.  Where equal strings have equal bytes,
 * they rule out a string that has some other character.
 */
#include "postgres.h"

#include "summary/kind.h"

/* Each string is tried on each entry, and a long list would rule out none. */
#define MAX_STRINGS 64

/* On-disk format.  The complement makes all zeros an empty range. */
typedef struct State
{
	uint32 not_min;
	uint32 max;
	uint32 classes;
} State;

static void
extend(State *state, State other)
{
	state->not_min = Max(state->not_min, other.not_min);
	state->max = Max(state->max, other.max);
	state->classes |= other.classes;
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
	return field->column->order == ZM_ORDER_COLLATED ? (int) sizeof(State) : -1;
}

static void
characters_add(const ZmField *field, char *state, const ZmValues *values)
{
	const ZmCharacters *characters = &values->characters;

	extend((State *) state,
		   (State){~characters->min, characters->max, characters->classes});
}

static void
characters_merge(const ZmField *field, char *state, const ZmStates *children,
				 const char *old)
{
	for (int i = 0; i < children->count; i++)
		extend((State *) state, *(const State *) zm_state_at(children, i));
}

static void
characters_judge(const ZmStates *states, const ZmTest *test,
				 ZmVerdict *verdicts)
{
	int pending[ZM_MAX_FANOUT];
	int npending = 0;

	if (!test->equality || test->nranges > MAX_STRINGS ||
		!test->column->versions->collation->deterministic)
		return;

	for (int i = 0; i < states->count; i++)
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
			const State *state =
				(const State *) zm_state_at(states, pending[p]);

			if (wanted.min >= ~state->not_min && wanted.max <= state->max &&
				(wanted.classes & ~state->classes) == 0)
				pending[p] = pending[--npending];
		}
	}

	for (int p = 0; p < npending; p++)
		verdicts[pending[p]] = ZM_NONE;
}

static void
characters_keep(const ZmField *field, char *state, const char *old, bool unread)
{
	if (unread)
		extend((State *) state, *(const State *) old);
}

static void
characters_print(const ZmField *field, const char *bytes, bool sealed,
				 StringInfo json)
{
	const State *state = (const State *) bytes;

	if (state->max != 0)
		appendStringInfo(json,
						 ", \"min_code_point\": %u, \"max_code_point\": %u, "
						 "\"classes\": %u",
						 ~state->not_min, state->max, state->classes);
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
