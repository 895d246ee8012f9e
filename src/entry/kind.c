/*
 * kind.c
 *	  Asks a column's kinds what they can do, and helps them answer.
 *
 * Other layers look a kind up here by what they need of it, so that they never
 * have to name one.
 */
#include "postgres.h"

#include "utils/json.h"

#include "entry/kind.h"

/* Lets each of the column's kinds prepare a test whose ranges are final. */
void
zm_test_prepare(ZmTest *test)
{
	const ZmColumn *column = test->column;

	for (int i = 0; i < column->nfields; i++)
	{
		const ZmKind *kind = column->leaf_fields[i].kind;

		if (kind->prepare == NULL)
			continue;
		if (test->prepared == NULL)
			test->prepared = palloc0(sizeof(void *) * column->nfields);
		test->prepared[i] = kind->prepare(test);
	}
}

/* What the kind's "prepare" made of the test, or NULL. */
const void *
zm_prepared(const ZmTest *test, const ZmKind *kind)
{
	for (int i = 0; test->prepared != NULL && i < test->column->nfields; i++)
	{
		if (test->column->leaf_fields[i].kind == kind)
			return test->prepared[i];
	}
	return NULL;
}

/* The column's kind that judges an operator other than a comparison, or NULL. */
const ZmKind *
zm_kind_for_operator(const ZmColumn *column, int strategy, Oid type)
{
	Assert(strategy >= ZM_FIRST_OWN_STRATEGY);
	for (int i = 0; i < column->nfields; i++)
	{
		const ZmKind *kind = column->leaf_fields[i].kind;

		if (kind->takes_operator != NULL &&
			kind->takes_operator(column, strategy, type))
			return kind;
	}
	return NULL;
}

/* The column's kind that judges comparisons of a function of it, or NULL. */
const ZmKind *
zm_kind_for_function(const ZmColumn *column, Oid function)
{
	for (int i = 0; i < column->nfields; i++)
	{
		const ZmKind *kind = column->leaf_fields[i].kind;

		if (kind->takes_function != NULL &&
			OidIsValid(kind->takes_function(function)))
			return kind;
	}
	return NULL;
}

/* An "is_exact" for kinds whose summary depends on nothing but the values. */
bool
zm_always_exact(const ZmField *field, const char *summary)
{
	return true;
}

/* For "print": appends a comma and one member, whose text may be NULL. */
void
zm_print_member(StringInfo json, const char *name, const char *text)
{
	appendStringInfo(json, ", \"%s\": ", name);
	if (text != NULL)
		escape_json(json, text);
	else
		appendStringInfoString(json, "null");
}
