/*
 * order.h
 *	  Where in a sort order the matching rows under an entry can start.
 */
#ifndef ZM_ORDER_H
#define ZM_ORDER_H

#include "condition/condition.h"

/* One ORDER BY item.  order.c explains how the condition sharpens it. */
typedef struct ZmSortKey
{
	const ZmColumn *column;
	ZmSide start; /* ZM_LOWER if ascending */
	bool nulls_first;

	/* What the search's condition says of the column. */
	bool not_null;
	const ZmTest *keys; /* or NULL */
} ZmSortKey;

/* A place in the order of one key: among the NULLs, or at a limit. */
typedef struct ZmPlace
{
	bool isnull;
	ZmLimit limit;
} ZmPlace;

extern void zm_sort_key_restrict(ZmSortKey *key, const ZmCond *cond);
extern bool zm_entry_start(const ZmSortKey *key, const ZmLayout *layout,
						   const char *entry, ZmParts parts, ZmPlace *place);

/*
 * Negative if a comes first.  A cut limit stands for a range: b is taken at
 * the start of its range, and a at the given side of its own.
 */
static inline int
zm_place_compare(const ZmSortKey *key, const ZmPlace *a, ZmSide a_side,
				 const ZmPlace *b)
{
	const ZmColumn *column = key->column;
	int order;

	if (unlikely(a->isnull || b->isnull))
		return ((int) a->isnull - (int) b->isnull) *
			   (key->nulls_first ? -1 : 1);

	if (column->order == ZM_ORDER_KEY &&
		!((a->limit.bound.flags | b->limit.bound.flags) & ZM_BOUND_UNKNOWN))
		order = zm_key_compare(column->type.key, a->limit.key, b->limit.key);
	else
		order =
			zm_limit_compare(column, &a->limit, a_side, &b->limit, key->start);
	return key->start == ZM_LOWER ? order : (order < 0) - (order > 0);
}

#endif /* ZM_ORDER_H */
