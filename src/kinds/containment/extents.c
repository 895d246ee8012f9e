/*
 * extents.c
 *	  Keeps and judges a summary of extents.
 *
 * BRIN keeps one value that contains all the others, which can rule a zone out but never
 * in.  We keep the least and the greatest of each end.  For the ranges [1, 8), [3, 9) and
 * [4, 6) the lower ends are from 1 to 4, and the upper ones from 6 to 9.  So none of them
 * contains 10, and all of them contain 5.
 *
 * The summary is a word of flags and then, for each family, axis and end, the complement
 * of the least key and the greatest key.  The complement makes all zeros an empty range.
 */
#include "postgres.h"

#include "utils/json.h"
#include "utils/lsyscache.h"

#include "kinds/containment/extents.h"

/* Flags, which are on-disk format. */
#define HAS_FAMILY(family) (UINT64CONST(1) << (family))
#define IS_LOOSE (UINT64CONST(1) << ZM_FAMILIES) /* may cover dead values */

#define MAX_WORDS (1 + ZM_FAMILIES * ZM_MAX_AXES * 2 * 2 * 2)

static inline const ZmExtentKind *
kind_of(const ZmField *field)
{
	return (const ZmExtentKind *) field->kind;
}

/* The word at which the keys of an end start.  Ends are numbered 2 * axis + side. */
static inline int
place_of(const ZmExtentKind *kind, int family, int end)
{
	const ZmFamily *first = kind->families;

	return 1 + family * first->naxes * 4 * first->words +
		   end * 2 * first[family].words;
}

static inline ZmKeyRange
load(const ZmExtentKind *kind, const char *summary, int family, int end)
{
	const uint64 *at = (const uint64 *) summary + place_of(kind, family, end);
	bool wide = kind->families[family].words == 2;

	return (ZmKeyRange){{~at[0], wide ? ~at[2] : 0}, {at[1], wide ? at[3] : 0}};
}

static inline void
extend(const ZmExtentKind *kind, char *summary, int family, int end,
	   ZmKeyRange keys)
{
	uint64 *at = (uint64 *) summary + place_of(kind, family, end);
	ZmKeyRange old = load(kind, summary, family, end);

	if (zm_key_less(old.first, keys.first))
		keys.first = old.first;
	if (zm_key_less(keys.last, old.last))
		keys.last = old.last;
	at[0] = ~keys.first.high;
	at[1] = keys.last.high;
	if (kind->families[family].words == 2)
	{
		at[2] = ~keys.first.low;
		at[3] = keys.last.low;
	}
}

static inline bool
has_family(const char *summary, int family)
{
	return (*(const uint64 *) summary & HAS_FAMILY(family)) != 0;
}

/*
 * Does the column's class number its operators as ours do?  It is taken to if the one for
 * ZM_OVERLAPS has this function.  A class from before release 2.0.0 has none.
 */
bool
zm_class_overlaps_by(const ZmColumn *column, Oid function)
{
	Oid opno;

	if (column == NULL || column->class_kind != NULL)
		return false;
	opno = get_opfamily_member(column->family, column->input_type,
							   column->input_type, ZM_OVERLAPS);
	return OidIsValid(opno) && get_opcode(opno) == function;
}

/* Appends a region that holds all the values of a family, and returns it to be limited. */
ZmRegion *
zm_add_region(List **regions, int family)
{
	ZmRegion *region = palloc0(sizeof(ZmRegion));

	region->family = family;
	for (int n = 0; n < 2 * ZM_MAX_AXES; n++)
		region->possible[n / 2][n % 2].last = region->sure[n / 2][n % 2].last =
			ZM_KEY_MAX;
	*regions = lappend(*regions, region);
	return region;
}

/* Gives one end a lower or an upper limit, as "side" says.  The keys themselves pass. */
void
zm_region_limit(ZmRegion *region, int axis, ZmSide end, ZmSide side,
				ZmKey possible, ZmKey sure)
{
	if (side == ZM_LOWER)
	{
		region->possible[axis][end].first = possible;
		region->sure[axis][end].first = sure;
	}
	else
	{
		region->possible[axis][end].last = possible;
		region->sure[axis][end].last = sure;
	}
}

/* The bytes of a summary. */
int
zm_extents_width(const ZmField *field)
{
	const ZmExtentKind *kind = kind_of(field);
	int last = ZM_FAMILIES - 1;

	return (int) sizeof(uint64) *
		   place_of(kind, last, 2 * kind->families[last].naxes);
}

/* For "add" and "widen". */
void
zm_extents_add(const ZmField *field, char *summary, const ZmValues *values)
{
	const ZmExtentKind *kind = kind_of(field);

	for (int i = 0; i < values->count; i++)
	{
		ZmExtent extent = kind->extent_of(field->column, values->datums[i]);

		*(uint64 *) summary |= HAS_FAMILY(extent.family);
		for (int n = 0; n < 2 * kind->families[extent.family].naxes; n++)
		{
			ZmKey key = extent.ends[n / 2][n % 2];

			extend(kind, summary, extent.family, n, (ZmKeyRange){key, key});
		}
	}
}

static void
take_in(const ZmExtentKind *kind, char *summary, const char *other)
{
	*(uint64 *) summary |= *(const uint64 *) other;
	for (int family = 0; family < ZM_FAMILIES; family++)
	{
		for (int n = 0;
			 has_family(other, family) && n < 2 * kind->families[family].naxes;
			 n++)
			extend(kind, summary, family, n, load(kind, other, family, n));
	}
}

/* For "merge". */
void
zm_extents_merge(const ZmField *field, char *summary,
				 const ZmSummaries *children, const char *old)
{
	for (int i = 0; i < children->count; i++)
		take_in(kind_of(field), summary, zm_summary_at(children, i));
}

/* For "keep". */
void
zm_extents_keep(const ZmField *field, char *summary, const char *old,
				bool unread)
{
	if (!unread)
		return;
	take_in(kind_of(field), summary, old);
	*(uint64 *) summary |= IS_LOOSE;
}

/* Do none, some or all of the values of the region's family lie in it? */
static inline ZmVerdict
judge_region(const ZmExtentKind *kind, const char *summary,
			 const ZmRegion *region)
{
	ZmVerdict verdict = region->is_never_sure ? ZM_SOME : ZM_ALL;

	for (int n = 0; n < 2 * kind->families[region->family].naxes; n++)
	{
		ZmKeyRange keys = load(kind, summary, region->family, n);
		const ZmKeyRange *possible = &region->possible[n / 2][n % 2];
		const ZmKeyRange *sure = &region->sure[n / 2][n % 2];

		if (zm_key_less(keys.last, possible->first) ||
			zm_key_less(possible->last, keys.first))
			return ZM_NONE;
		if (zm_key_less(keys.first, sure->first) ||
			zm_key_less(sure->last, keys.last))
			verdict = ZM_SOME;
	}
	return verdict;
}

static ZmVerdict
judge_summary(const ZmExtentKind *kind, const char *summary,
			  const List *regions)
{
	ZmVerdict best[ZM_FAMILIES] = {ZM_NONE, ZM_NONE};

	for (int i = 0; i < list_length(regions); i++)
	{
		const ZmRegion *region = list_nth(regions, i);
		ZmVerdict verdict = has_family(summary, region->family)
								? judge_region(kind, summary, region)
								: ZM_NONE;

		best[region->family] = Max(best[region->family], verdict);
	}
	if (has_family(summary, 0) && has_family(summary, 1) && best[0] != best[1])
		return ZM_SOME;
	return Max(best[0], best[1]);
}

/* For "judge_own". */
void
zm_extents_judge(const ZmSummaries *summaries, const ZmOwnTest *test,
				 ZmVerdict *verdicts)
{
	for (int i = 0; i < summaries->count; i++)
	{
		if (verdicts[i] == ZM_SOME)
			verdicts[i] =
				judge_summary(kind_of(summaries->field),
							  zm_summary_at(summaries, i), test->prepared);
	}
}

/* For "typical_test": asks for the values over a point amid the summary's lower ends. */
bool
zm_extents_typical_test(const ZmField *field, const char *summary,
						ZmOwnTest *test)
{
	const ZmExtentKind *kind = kind_of(field);
	int family = has_family(summary, 0) ? 0 : 1;
	List *regions = NIL;
	ZmRegion *region;

	if (!has_family(summary, family) || kind->families[family].naxes == 0)
		return false;
	region = zm_add_region(&regions, family);
	for (int axis = 0; axis < kind->families[family].naxes; axis++)
	{
		ZmKeyRange keys = load(kind, summary, family, 2 * axis);
		ZmKey point = keys.last;

		if (keys.first.high != 0)
			point.high -= (keys.last.high - keys.first.high) / 2;
		zm_region_limit(region, axis, ZM_LOWER, ZM_UPPER, point, point);
		zm_region_limit(region, axis, ZM_UPPER, ZM_LOWER, point, point);
	}
	*test = (ZmOwnTest){.kind = field->kind, .prepared = regions};
	return true;
}

/* For "covers". */
bool
zm_extents_cover(const ZmField *field, const char *summary,
				 const ZmValues *values)
{
	uint64 widened[MAX_WORDS];

	memcpy(widened, summary, field->width);
	zm_extents_add(field, (char *) widened, values);
	return memcmp(widened, summary, field->width) == 0;
}

/* For "is_exact". */
bool
zm_extents_are_exact(const ZmField *field, const char *summary)
{
	return !(*(const uint64 *) summary & IS_LOOSE);
}

/* For "print": lists what the values of each family cover together. */
void
zm_extents_print(const ZmField *field, const char *summary, bool sealed,
				 StringInfo json)
{
	const ZmExtentKind *kind = kind_of(field);
	const char *separator = "";

	appendStringInfoString(json, ", \"extents\": [");
	for (int family = 0; family < ZM_FAMILIES; family++)
	{
		ZmExtent extent = {family};
		const char *text;

		if (!has_family(summary, family))
			continue;
		for (int axis = 0; axis < kind->families[family].naxes; axis++)
		{
			extent.ends[axis][ZM_LOWER] =
				load(kind, summary, family, 2 * axis + ZM_LOWER).first;
			extent.ends[axis][ZM_UPPER] =
				load(kind, summary, family, 2 * axis + ZM_UPPER).last;
		}
		text = kind->describe(field->column, &extent);
		appendStringInfoString(json, separator);
		if (text != NULL)
			escape_json(json, text);
		else
			appendStringInfoString(json, "null");
		separator = ", ";
	}
	appendStringInfoChar(json, ']');
}
