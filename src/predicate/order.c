/*
 * order.c
 *	  Where in a sort order the matching rows under an entry can start.
 *
 * An entry's bound is not enough.  Once stray rows are about, "id > $1" is met
 * by nearly every zone, and all of them have a minimum below $1; it is the first
 * of their intervals past $1 that tells them apart.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "predicate/order.h"
#include "summary/gaps.h"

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

/* Allocates in the current memory context, and points into cond. */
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

static bool
advance_to_interval(const ZmSortKey *key, const ZmField *gaps,
					const char *entry, ZmParts parts, ZmKey *at)
{
	ZmInterval intervals[ZM_MAX_DECODED_INTERVALS];
	int count = zm_gaps_get(gaps, entry + gaps->offset, intervals);
	bool ascending = key->start == ZM_LOWER;

	for (int i = 0; i < count; i++)
	{
		const ZmInterval *interval = &intervals[ascending ? i : count - 1 - i];

		if (!(interval->parts & parts))
			continue;
		if (ascending && at->high < interval->first)
			*at = (ZmKey){interval->first, 0};
		if (!ascending && at->high > interval->last)
			*at = (ZmKey){interval->last, PG_UINT64_MAX};
		if (!advance_to_test(key, at))
			return false;
		if (at->high >= interval->first && at->high <= interval->last)
			return true;
	}
	return false;
}

static bool
first_key(const ZmSortKey *key, const ZmLayout *layout, const char *entry,
		  ZmParts parts, ZmKey *at)
{
	ZmKey bound = *at;
	const ZmField *gaps;

	if (!advance_to_test(key, at))
		return false;

	/* The bound itself lies in an interval, unless only some parts count. */
	if ((parts != ZM_ALL_PARTS || memcmp(at, &bound, sizeof(bound)) != 0) &&
		(gaps = zm_layout_find(layout, key->column, &zm_gaps_kind)) != NULL &&
		!advance_to_interval(key, gaps, entry, parts, at))
		return false;

	if (key->column->type.key != ZM_KEY_UUID)
		at->low = 0;
	return true;
}

/*
 * A place that no matching row in these parts of the entry comes before, or
 * false if there is no such row.  It may point into the entry.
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
