/*
 * gaps.c
 *	  The kind that keeps a few intervals of keys, with empty stretches between.
 *
 * A stray row gets an interval of its own, and spoils nothing.  In a leaf each
 * interval also says which parts of the zone its rows are in, so that a lookup
 * in ordered rows reads one page and not the whole zone.
 *
 * Infinities, NaN and the like would coarsen the cells that ends are rounded to,
 * and use up intervals, so they are noted apart.
 *
 * The parameter is the number of intervals.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_type.h"
#include "utils/float.h"

#include "summary/cells.h"

#define DEFAULT_INTERVALS 4

static inline int
capacity(const ZmField *field)
{
	return field->params[0];
}

/* Keys at or beyond the ends of this are extreme. */
static inline ZmInterval
extreme_limits(const ZmField *field)
{
	switch (field->column->type.key)
	{
		case ZM_KEY_INT32:
			return (ZmInterval){zm_key_of_int(PG_INT32_MIN),
								zm_key_of_int(PG_INT32_MAX)};
		case ZM_KEY_FLOAT4:
		case ZM_KEY_FLOAT8:
			return (ZmInterval){zm_key_of_float(-get_float8_infinity()),
								zm_key_of_float(get_float8_infinity())};
		default:
			return (ZmInterval){0, PG_UINT64_MAX};
	}
}

/* All the intervals, in order.  Returns how many. */
int
zm_gaps_get(const ZmField *field, const char *state, ZmInterval *intervals)
{
	const ZmCells *cells = (const ZmCells *) state;
	ZmInterval limits = extreme_limits(field);
	int count = 0;

	if (cells->scale & ZM_CELLS_EXTREME(ZM_LOWER))
		intervals[count++] = (ZmInterval){0, limits.first, ZM_ALL_PARTS};
	count += zm_cells_decode(cells, capacity(field), intervals + count);
	if (cells->scale & ZM_CELLS_EXTREME(ZM_UPPER))
		intervals[count++] =
			(ZmInterval){limits.last, PG_UINT64_MAX, ZM_ALL_PARTS};
	return count;
}

static bool
gaps_choose(const ZmColumn *column, const ZmChoice *choice, uint16 *params)
{
	if (column == NULL || column->order != ZM_ORDER_KEY ||
		column->input_type == BOOLOID)
		return false;
	params[0] = choice->options.intervals > 0 ? choice->options.intervals
											  : DEFAULT_INTERVALS;
	return params[0] > 1;
}

static int
gaps_width(const ZmField *field)
{
	if (field->column->order != ZM_ORDER_KEY || capacity(field) < 2 ||
		capacity(field) > ZM_MAX_INTERVALS)
		return -1;
	return zm_cells_width(capacity(field));
}

static inline bool
is_covered(ZmCells *cells, int room, uint64 key, ZmParts part)
{
	return zm_cells_continue(cells, room, key, part) ||
		   (zm_cells_parts(cells, room, key, key) & part) != 0;
}

/* Once one key needs a new interval, the later ones are not worth testing. */
static void
gaps_add(const ZmField *field, char *state, const ZmValues *values)
{
	ZmCells *cells = (ZmCells *) state;
	int room = capacity(field);
	ZmInterval limits = extreme_limits(field);
	ZmParts part = field->leaf ? values->part : ZM_ALL_PARTS;
	ZmInterval intervals[MaxHeapTuplesPerPage + ZM_MAX_INTERVALS];
	int count = 0;

	Assert(values->count <= MaxHeapTuplesPerPage);
	for (int i = 0; i < values->count; i++)
	{
		uint64 key = values->keys[i].high;

		if (key <= limits.first || key >= limits.last)
			cells->scale |= ZM_CELLS_EXTREME(key >= limits.last);
		else if (count > 0 || !is_covered(cells, room, key, part))
			intervals[count++] = (ZmInterval){key, key, part};
	}
	if (count == 0)
		return;

	if (count > room)
		count = zm_intervals_cover(intervals, count, room);
	count += zm_cells_decode(cells, room, intervals + count);
	zm_cells_encode(cells, room, intervals,
					zm_intervals_join(intervals, count, room));
}

static void
gaps_merge(const ZmField *field, char *state, const ZmStates *children,
		   const char *old)
{
	ZmCells *cells = (ZmCells *) state;
	int room = capacity(field);
	ZmInterval *intervals = palloc(sizeof(ZmInterval) * children->count * room);
	int count = 0;

	for (int i = 0; i < children->count; i++)
	{
		const ZmCells *child = (const ZmCells *) zm_state_at(children, i);

		count += zm_cells_decode(child, room, intervals + count);
		cells->scale |= child->scale & ~ZM_CELLS_SHIFT_MASK;
	}
	for (int i = 0; i < count; i++)
		intervals[i].parts = ZM_ALL_PARTS;
	if (count > 0)
		zm_cells_encode(cells, room, intervals,
						zm_intervals_cover(intervals, count, room));
	pfree(intervals);
}

static ZmParts
gaps_parts(const ZmField *field, const char *state, const ZmTest *test)
{
	const ZmCells *cells = (const ZmCells *) state;
	ZmInterval intervals[ZM_MAX_DECODED_INTERVALS];
	ZmParts found = 0;
	int count;

	if (test->nranges == 1 && (cells->scale & ~ZM_CELLS_SHIFT_MASK) == 0)
		return zm_cells_parts(cells, capacity(field), test->keys->first.high,
							  test->keys->last.high);

	count = zm_gaps_get(field, state, intervals);
	for (int i = 0, next = -1; i < count; i++)
	{
		if (next < 0 || test->keys[next].last.high < intervals[i].first)
			next = zm_key_ranges_search(test->keys, test->nranges,
										(ZmKey){intervals[i].first, 0});
		if (next == test->nranges)
			break;
		if (test->keys[next].first.high <= intervals[i].last)
			found |= intervals[i].parts;
	}
	return found;
}

static void
gaps_judge(const ZmStates *states, const ZmTest *test, ZmVerdict *verdicts)
{
	for (int i = 0; i < states->count; i++)
	{
		if (verdicts[i] == ZM_SOME &&
			gaps_parts(states->field, zm_state_at(states, i), test) == 0)
			verdicts[i] = ZM_NONE;
	}
}

static void
gaps_print(const ZmField *field, const char *state, bool sealed,
		   StringInfo json)
{
	ZmInterval intervals[ZM_MAX_DECODED_INTERVALS];

	appendStringInfo(json, ", \"intervals\": %d",
					 zm_gaps_get(field, state, intervals));
}

const ZmKind zm_gaps_kind = {
	.id = ZM_KIND_GAPS,
	.name = "intervals",
	.align = 1,
	.needs_order = true,
	.choose = gaps_choose,
	.width = gaps_width,
	.add = gaps_add,
	.widen = gaps_add,
	.merge = gaps_merge,
	.judge = gaps_judge,
	.parts = gaps_parts,
	.print = gaps_print,
};
