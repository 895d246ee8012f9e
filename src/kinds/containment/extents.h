/*
 * extents.h
 *	  What the kinds for ranges, networks and boxes share.
 *
 * Each of those values covers a range of one or two axes: its extent.  A kind says how
 * to find a value's extent, and what each operator asks of the extent's ends.  The rest
 * of the kind is here.
 */
#ifndef ZM_EXTENTS_H
#define ZM_EXTENTS_H

#include "nodes/pg_list.h"

#include "kinds/built_in.h"

#define ZM_MAX_AXES 2

/* Values that cannot be compared, such as IPv4 and IPv6, are summarized apart. */
#define ZM_FAMILIES 2

/* The numbers that the operator classes give to operators.  The column is on the left. */
typedef enum ZmExtentStrategy
{
	ZM_OVERLAPS = ZM_FIRST_OWN_STRATEGY,
	ZM_CONTAINS,
	ZM_IS_WITHIN,
	ZM_IS_LEFT,
	ZM_IS_NOT_RIGHT,
	ZM_IS_RIGHT,
	ZM_IS_NOT_LEFT,
	ZM_IS_ADJACENT,
	ZM_IS_BELOW,
	ZM_IS_NOT_ABOVE,
	ZM_IS_ABOVE,
	ZM_IS_NOT_BELOW,
	ZM_IS_SAME,
	ZM_STRICTLY_CONTAINS,
	ZM_IS_STRICTLY_WITHIN,
} ZmExtentStrategy;

typedef struct ZmExtent
{
	int family;
	ZmKey ends[ZM_MAX_AXES][2]; /* by ZmSide */
} ZmExtent;

/*
 * One way for a value to pass a test: by being of this family, and having each end in a
 * range of keys.  Keys may be rough, so there are two ranges for each end.
 */
typedef struct ZmRegion
{
	int family;
	bool is_never_sure;
	ZmKeyRange possible[ZM_MAX_AXES][2]; /* no value outside these passes */
	ZmKeyRange sure[ZM_MAX_AXES][2];	 /* every value inside these does */
} ZmRegion;

/* The form of a family's extents.  It may have no axes, as empty ranges have none. */
typedef struct ZmFamily
{
	int naxes;
	int words; /* that are stored of each key: 1 or 2 */
} ZmFamily;

typedef struct ZmExtentKind
{
	ZmKind kind; /* its "prepare_own" gives a List of ZmRegions */
	ZmFamily families[ZM_FAMILIES];
	ZmExtent (*extent_of)(const ZmColumn *column, Datum value);

	/* Describes the extent of all a family's values, or returns NULL. */
	char *(*describe)(const ZmColumn *column, const ZmExtent *extent);
} ZmExtentKind;

/* The members of a ZmKind that all these kinds have alike. */
#define ZM_EXTENT_MEMBERS \
	.align = sizeof(uint64), .add = zm_extents_add, .widen = zm_extents_add, \
	.merge = zm_extents_merge, .keep = zm_extents_keep, \
	.judge_own = zm_extents_judge, .typical_test = zm_extents_typical_test, \
	.covers = zm_extents_cover, .is_exact = zm_extents_are_exact, \
	.print = zm_extents_print

extern const ZmExtentKind zm_ranges_kind;
extern const ZmExtentKind zm_networks_kind;
extern const ZmExtentKind zm_boxes_kind;

extern bool zm_class_overlaps_by(const ZmColumn *column, Oid function);
extern ZmRegion *zm_add_region(List **regions, int family);
extern void zm_region_limit(ZmRegion *region, int axis, ZmSide end, ZmSide side,
							ZmKey possible, ZmKey sure);

extern int zm_extents_width(const ZmField *field);
extern void zm_extents_add(const ZmField *field, char *summary,
						   const ZmValues *values);
extern void zm_extents_merge(const ZmField *field, char *summary,
							 const ZmSummaries *children, const char *old);
extern void zm_extents_keep(const ZmField *field, char *summary,
							const char *old, bool unread);
extern void zm_extents_judge(const ZmSummaries *summaries,
							 const ZmOwnTest *test, ZmVerdict *verdicts);
extern bool zm_extents_typical_test(const ZmField *field, const char *summary,
									ZmOwnTest *test);
extern bool zm_extents_cover(const ZmField *field, const char *summary,
							 const ZmValues *values);
extern bool zm_extents_are_exact(const ZmField *field, const char *summary);
extern void zm_extents_print(const ZmField *field, const char *summary,
							 bool sealed, StringInfo json);

/* networks.c */
extern ZmKey zm_network_sort_key(Datum value);

/* Can a value with this extent, which has so many axes, pass the test? */
static inline bool
zm_extent_may_pass(const ZmOwnTest *test, const ZmExtent *extent, int naxes)
{
	const List *regions = test->prepared;

	for (int i = 0; i < list_length(regions); i++)
	{
		const ZmRegion *region = list_nth(regions, i);
		bool outside = region->family != extent->family;

		for (int n = 0; n < 2 * naxes && !outside; n++)
		{
			const ZmKeyRange *range = &region->possible[n / 2][n % 2];
			ZmKey end = extent->ends[n / 2][n % 2];

			outside =
				zm_key_less(end, range->first) || zm_key_less(range->last, end);
		}
		if (!outside)
			return true;
	}
	return false;
}

#endif /* ZM_EXTENTS_H */
