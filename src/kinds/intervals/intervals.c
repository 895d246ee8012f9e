/*
 * intervals.c
 *	  The kind that keeps a few intervals of keys, with gaps between.
 *
 * One stray row makes a zone's bounds useless: with keys 100 to 199 and one of
 * 9000, every search in between reads the zone.  Here they are kept as two
 * intervals, [100, 199] and [9000, 9000], and a search for 5000 skips it.
 *
 * In a leaf each interval also says which parts of the zone its rows are in,
 * so that a lookup in ordered rows reads one part and not the whole zone.
 *
 * The ends are rounded outwards to cells: see cells.c.  Infinities, NaN and a
 * type's least and greatest values would make the cells coarse and use up
 * intervals, so two flags record them instead.
 *
 * The parameter is the number of intervals.  Only a key's high word is used.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_type.h"
#include "utils/float.h"

#include "kinds/built_in.h"
#include "kinds/intervals/cells.h"

#define DEFAULT_INTERVALS 4

/* A UUID is looked up rather than aggregated by, and one interval less saves a tenth of its entry. */
#define LOCATED_UUID_INTERVALS 3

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
static int
intervals_get(const ZmField *field, const char *summary, ZmInterval *intervals)
{
	const ZmCells *cells = (const ZmCells *) summary;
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

/*
 * Converts BRIN's option values_per_range to a number of intervals.  It counts
 * both ends of each, and is accepted for types that can have only one here.
 */
static int
intervals_for_values(const ZmColumn *column, const ZmChoice *choice)
{
	int given = choice->options.values_per_range;
	int intervals =
		column->order == ZM_ORDER_KEY ? Min(given / 2, ZM_MAX_INTERVALS) : 1;

	if (intervals < given / 2 && choice->column_name != NULL)
		ereport(
			NOTICE,
			(errmsg(
				 "column \"%s\" will use values_per_range = %d instead of %d",
				 choice->column_name, 2 * intervals, given),
			 errdetail_plural(
				 "For its type, an entry holds at most %d interval.",
				 "For its type, an entry holds at most %d intervals.",
				 intervals, intervals)));
	return intervals;
}

static bool
intervals_choose(const ZmColumn *column, const ZmChoice *choice, uint16 *params)
{
	int intervals = choice->options.intervals;

	if (column == NULL || zm_is_equality_only(column))
		return false;
	if (intervals == 0 && choice->options.values_per_range > 0)
		intervals = intervals_for_values(column, choice);
	else if (intervals == 0)
		intervals = choice->is_located && column->type.key == ZM_KEY_UUID
						? LOCATED_UUID_INTERVALS
						: DEFAULT_INTERVALS;
	params[0] = (uint16) intervals;
	return intervals > 1 && column->order == ZM_ORDER_KEY &&
		   column->input_type != BOOLOID;
}

static int
intervals_width(const ZmField *field)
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
		   zm_cells_contain(cells, room, key, part);
}

/*
 * Adds the keys that no interval covers or can be extended to.  Once one key
 * needs a new interval all are encoded again, so the later keys go untested.
 */
static void
intervals_add(const ZmField *field, char *summary, const ZmValues *values)
{
	ZmCells *cells = (ZmCells *) summary;
	int room = capacity(field);
	ZmInterval limits = extreme_limits(field);
	ZmParts part = field->leaf ? values->part : ZM_ALL_PARTS;
	uint64 keys[MaxHeapTuplesPerPage];
	ZmInterval intervals[MaxHeapTuplesPerPage + ZM_MAX_INTERVALS];
	int count = 0;

	Assert(values->count <= MaxHeapTuplesPerPage);
	for (int i = 0; i < values->count; i++)
	{
		uint64 key = values->keys[i].high;

		if (key <= limits.first || key >= limits.last)
			cells->scale |= ZM_CELLS_EXTREME(key >= limits.last);
		else if (count > 0 || !is_covered(cells, room, key, part))
			keys[count++] = key;
	}
	if (count == 0)
		return;

	count = zm_keys_cover(keys, count, part, intervals, room);
	count += zm_cells_decode(cells, room, intervals + count);
	zm_cells_encode(cells, room, intervals,
					zm_intervals_join(intervals, count, room));
}

/*
 * Do the intervals all have rows in this part, and fill most of their span?  Then the gaps
 * are there by chance, and the next rows would close them one by one.
 */
static bool
are_scattered(const ZmInterval *intervals, int count, ZmParts part)
{
	uint64 covered = 0;

	for (int i = 0; i < count; i++)
	{
		if (!(intervals[i].parts & part))
			return false;
		covered += intervals[i].last - intervals[i].first;
	}
	return covered > (intervals[count - 1].last - intervals[0].first) / 2;
}

/*
 * If we may be loose, a rising key extends the last interval by its lead, and scattered
 * keys get one interval for all.  The next keys are then covered, and write nothing.
 */
static void
intervals_widen(const ZmField *field, char *summary, const ZmValues *value)
{
	ZmCells *cells = (ZmCells *) summary;
	ZmInterval limits = extreme_limits(field);
	uint64 key = value->keys[0].high;
	bool extreme = key <= limits.first || key >= limits.last;
	ZmInterval intervals[ZM_MAX_INTERVALS];
	ZmInterval *last;
	int count;

	if (!extreme && zm_cells_contain(cells, capacity(field), key, value->part))
		return;
	intervals_add(field, summary, value);
	if (extreme || !value->loosely)
		return;

	count = zm_cells_decode(cells, capacity(field), intervals);
	if (count == 0)
		return;
	last = &intervals[count - 1];
	if (field->leaf && value->lead == 0 &&
		are_scattered(intervals, count, value->part))
	{
		for (; last > intervals; last--)
		{
			last[-1].last = last->last;
			last[-1].parts |= last->parts;
		}
	}
	if (key >= last->first)
		last->last = Max(last->last, zm_key_overreach(field->column->type.key,
													  key, value->lead));
	zm_cells_encode(cells, capacity(field), intervals,
					(int) (last - intervals) + 1);
}

static void
intervals_merge(const ZmField *field, char *summary,
				const ZmSummaries *children, const char *old)
{
	ZmCells *cells = (ZmCells *) summary;
	int room = capacity(field);
	ZmInterval *intervals = palloc(sizeof(ZmInterval) * children->count * room);
	int count = 0;

	for (int i = 0; i < children->count; i++)
	{
		const ZmCells *child = (const ZmCells *) zm_summary_at(children, i);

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
intervals_parts(const ZmField *field, const char *summary, const ZmTest *test)
{
	const ZmCells *cells = (const ZmCells *) summary;
	ZmInterval intervals[ZM_MAX_DECODED_INTERVALS];
	ZmParts found = 0;
	int count;

	if (test->nranges == 1 && (cells->scale & ~ZM_CELLS_SHIFT_MASK) == 0)
		return zm_cells_parts(cells, capacity(field), test->keys->first.high,
							  test->keys->last.high);

	count = intervals_get(field, summary, intervals);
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
intervals_judge(const ZmSummaries *summaries, const ZmTest *test,
				ZmVerdict *verdicts)
{
	for (int i = 0; i < summaries->count; i++)
	{
		if (verdicts[i] == ZM_SOME &&
			intervals_parts(summaries->field, zm_summary_at(summaries, i),
							test) == 0)
			verdicts[i] = ZM_NONE;
	}
}

static bool
intervals_skip_to_key(const ZmField *field, const char *summary, ZmParts parts,
					  ZmSide from, ZmKey *key)
{
	ZmInterval intervals[ZM_MAX_DECODED_INTERVALS];
	int count = intervals_get(field, summary, intervals);
	bool ascending = from == ZM_LOWER;

	for (int i = 0; i < count; i++)
	{
		const ZmInterval *interval = &intervals[ascending ? i : count - 1 - i];

		if (!(interval->parts & parts) ||
			(ascending ? key->high > interval->last
					   : key->high < interval->first))
			continue;
		if (key->high < interval->first)
			*key = (ZmKey){interval->first, 0};
		if (key->high > interval->last)
			*key = (ZmKey){interval->last, PG_UINT64_MAX};
		return true;
	}
	return false;
}

static void
intervals_print(const ZmField *field, const char *summary, bool sealed,
				StringInfo json)
{
	ZmInterval intervals[ZM_MAX_DECODED_INTERVALS];

	appendStringInfo(json, ", \"intervals\": %d",
					 intervals_get(field, summary, intervals));
}

const ZmKind zm_intervals_kind = {
	.id = ZM_KIND_INTERVALS,
	.name = "intervals",
	.align = 1,
	.choose = intervals_choose,
	.width = intervals_width,
	.add = intervals_add,
	.widen = intervals_widen,
	.merge = intervals_merge,
	.judge = intervals_judge,
	.parts = intervals_parts,
	.skip_to_key = intervals_skip_to_key,
	.print = intervals_print,
};
