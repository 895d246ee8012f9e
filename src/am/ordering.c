/*
 * ordering.c
 *	  Has the server take ASC, DESC and NULLS in an index's definition.
 *
 * It accepts, copies and dumps those only for a method that says that it can order.  It then draws
 * two conclusions that are wrong for us.  One is that its own index scans return rows in that
 * order, which only our plan nodes do.  The other, from PostgreSQL 18 on, is that our support
 * functions must have the signatures of a B-tree's.
 */
#include "postgres.h"

#include "am/am.h"
#include "compat.h"
#include "plan/scan/bitmap_cost.h"
#include "server/class_definition.h"

/* Call this once, when the library is loaded. */
void
zm_ordering_register(void)
{
	if (ZM_ORDERING_MEANS_BTREE_SUPPORT)
		zm_watch_class_definitions();
}

/* What the handler is to say now of whether the method can order. */
bool
zm_admits_ordering(void)
{
	return !zm_is_defining_class();
}

/* Has the planner take a table's zonemaps for unordered. */
void
zm_hide_ordering(const RelOptInfo *rel)
{
	ListCell *cell;

	foreach(cell, rel->indexlist)
	{
		IndexOptInfo *info = lfirst(cell);

		if (zm_is_our_index(info))
			info->sortopfamily = NULL;
	}
}
