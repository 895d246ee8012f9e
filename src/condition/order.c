/*
 * order.c
 *	  Where in a sort order the matching rows under an entry can start.
 *
 * An ordered scan reads entries in the order of the first matching key that
 * each can have, and an entry's bound is too weak for that.  Suppose that
 * zones hold the ids 100 to 199, 200 to 299 and so on, and each also a stray
 * id of 1.  For "id > 50 ORDER BY id" they all have the bound 1, and all could
 * start at 51.  Moving on to the first key that both the condition and the
 * entry's other summaries allow gives 100, 200 and so on.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "condition/order.h"

/* A condition on this column alone that follows from cond. */
static ZmCond *
implied(const ZmCond *cond, const ZmColumn *column)
{
	bool is_or = cond->type == ZM_COND_OR;
	ZmCond *result = zm_cond_make(is_or ? ZM_COND_FALSE : ZM_COND_TRUE, NULL);
	ListCell *cell;

	check_stack_depth();
	if (cond->test.column == column &&
		(cond->type == ZM_COND_TEST || cond->type == ZM_COND_NOT_NULL))
		*result = *cond;
	foreach(cell, cond->children)
	{
		ZmCond *child = lfirst(cell);

		/* The guards beside a long list say as much as the list does. */
		child = child->nodes <= ZM_SHORT_CONDITION
					? implied(child, column)
					: zm_cond_make(ZM_COND_TRUE, NULL);
		result = is_or ? zm_cond_or(result, child) : zm_cond_and(result, child);
	}
	return result;
}

/*
 * Records in the sort key what the condition says of its column.  The result
 * is in the current memory context, and points into cond.
 */
void
zm_sort_key_restrict(ZmSortKey *key, const ZmCond *cond)
{
	const ZmCond *known = implied(cond, key->column);
	ListCell *cell;

	key->not_null = known->type != ZM_COND_TRUE;
	key->keys = known->test.keys != NULL ? &known->test : NULL;
	foreach(cell, known->children)
	{
		const ZmCond *child = lfirst(cell);

		if (known->type == ZM_COND_AND && child->test.keys != NULL)
			key->keys = &child->test;
	}
}

/* Moves a key on, in the sort order, to one that passes the test. */
static bool
advance_to_test(const ZmSortKey *key, ZmKey *at)
{
	const ZmTest *test = key->keys;
	int i;

	if (test == NULL)
		return true;
	i = zm_key_ranges_search(test->keys, test->nranges, *at);
	if (i < test->nranges && !zm_key_less(*at, test->keys[i].first))
		return true;
	if (key->start == ZM_LOWER ? i == test->nranges : i == 0)
		return false;
	*at = key->start == ZM_LOWER ? test->keys[i].first : test->keys[i - 1].last;
	return true;
}

/* Moves a key on to one that passes the test, and that these parts can have. */
static bool
advance_within_parts(const ZmSortKey *key, const ZmField *field,
					 const char *entry, ZmParts parts, ZmKey *at)
{
	ZmKey possible;

	/* This ends, as each repeat passes one of the entry's ranges of keys. */
	do
	{
		if (!field->kind->skip_to_key(field, entry + field->offset, parts,
									  key->start, at))
			return false;
		possible = *at;
		if (!advance_to_test(key, at))
			return false;
	} while (at->high != possible.high);
	return true;
}

/*
 * Moves a key from the entry's bound to the first that a matching row can
 * have, or returns false if there is none.
 */
static bool
first_key(const ZmSortKey *key, const ZmLayout *layout, const char *entry,
		  ZmParts parts, ZmKey *at)
{
	ZmKey bound = *at;
	const ZmField *field;

	if (!advance_to_test(key, at))
		return false;

	/* A key still at the bound needs no check, unless only some parts count. */
	if ((parts != ZM_ALL_PARTS || memcmp(at, &bound, sizeof(bound)) != 0) &&
		(field = zm_parts_field(layout, key->column)) != NULL &&
		!advance_within_parts(key, field, entry, parts, at))
		return false;

	if (key->column->type.key != ZM_KEY_UUID)
		at->low = 0;
	return true;
}

/*
 * Finds a place that no matching row in these parts of the entry comes before,
 * or returns false if no row matches.  The place may point into the entry.
 */
bool
zm_entry_start(const ZmSortKey *key, const ZmLayout *layout, const char *entry,
			   ZmParts parts, ZmPlace *place)
{
	const ZmColumn *column = key->column;
	bool open = zm_entry_state(entry) == ZM_OPEN;
	bool has_nulls =
		!key->not_null && (open || zm_entry_nulls(layout, entry, column) != 0);
	bool has_values =
		zm_entry_limit(layout, entry, column, key->start, &place->limit) &&
		(open || column->order != ZM_ORDER_KEY ||
		 first_key(key, layout, entry, parts, &place->limit.key));

	place->isnull = has_nulls && (key->nulls_first || !has_values);
	return has_nulls || has_values;
}
