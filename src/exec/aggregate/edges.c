/*
 * edges.c
 *	  Sets apart the hours that a query's limits of time cut through.
 *
 * "ts >= '14:20'" is true of only some rows of the cohorts from 14:00 to 15:00, and one such
 * cohort keeps its whole rollup from answering.  On a table that is updated, most segments have a
 * stray row of that hour.  So the node makes two searches: one for all the other hours, which
 * rollups can answer, and one for that hour alone, whose few pages the locator or the zones find.
 * No row meets both conditions.
 */
#include "postgres.h"

#include "datatype/timestamp.h"
#include "miscadmin.h"

#include "condition/order.h"
#include "exec/aggregate/edges.h"
#include "rollup/rollup.h"

/* With more, reading those hours could take as long as reading everything. */
#define MAX_EDGES 16

typedef struct Edges
{
	const ZmColumn *time;
	int count; /* may exceed the room */
	ZmKeyRange *hours;
} Edges;

/* Notes the hour that has rows on both sides of the gap before this key, if one does. */
static void
add_edge(Edges *edges, uint64 key)
{
	int64 time = zm_key_to_int(key);
	int64 start;

	if (!IS_VALID_TIMESTAMP(time) || time % USECS_PER_HOUR == 0 ||
		edges->count++ >= MAX_EDGES)
		return;
	start = zm_slot_of(time, USECS_PER_HOUR) * USECS_PER_HOUR;
	edges->hours[edges->count - 1] = (ZmKeyRange){
		{zm_key_of_int(start)},
		{zm_key_of_int(start + USECS_PER_HOUR - 1), PG_UINT64_MAX}};
}

static void
find_edges(Edges *edges, const ZmCond *cond)
{
	ListCell *cell;

	check_stack_depth();
	if (cond->nodes > ZM_SHORT_CONDITION)
		return;
	foreach(cell, cond->children)
		find_edges(edges, lfirst(cell));
	if (cond->type != ZM_COND_TEST || cond->test.column != edges->time)
		return;
	for (int i = 0; i < cond->test.nranges && edges->count <= MAX_EDGES; i++)
	{
		const ZmKeyRange *range = &cond->test.keys[i];

		/* A time's low word is 0, so a range that starts above that starts at the next. */
		add_edge(edges, range->first.high + (range->first.low != 0));
		add_edge(edges, range->last.high + 1);
	}
}

/*
 * Parts the WHERE condition in two, if it or the conditions of the filters cut through a few
 * hours of this column.  The results are in the current memory context.
 */
bool
zm_split_at_edges(const ZmCond *where, const List *filters,
				  const ZmColumn *time, const ZmCond **whole_hours,
				  const ZmCond **cut_hours)
{
	Edges edges = {time, 0, palloc(sizeof(ZmKeyRange) * MAX_EDGES)};
	ZmCond *cond = unconstify(ZmCond *, where);
	ZmSortKey known = {time};
	ZmCond *hours;
	ZmCond *others;
	ListCell *cell;

	/* Only the executor tests an expression on rows, and it would not know of the parting. */
	if (time == NULL || time->heap_attno == InvalidAttrNumber ||
		time->type.key != ZM_KEY_INT64)
		return false;
	find_edges(&edges, where);
	foreach(cell, filters)
		find_edges(&edges, lfirst(cell));
	if (edges.count == 0 || edges.count > MAX_EDGES)
		return false;

	hours = zm_cond_keys(time, edges.hours, edges.count);
	*cut_hours = zm_cond_and(cond, hours);
	others = zm_test_complement(&hours->test);
	zm_sort_key_restrict(&known, where);
	if (!known.not_null)
		others = zm_cond_or(others, zm_cond_make(ZM_COND_IS_NULL, time));
	*whole_hours = zm_cond_and(cond, others);
	return true;
}
