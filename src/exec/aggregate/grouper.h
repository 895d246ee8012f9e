/*
 * grouper.h
 *	  Sorts entries and heap rows into groups, and adds them up there.
 */
#ifndef ZM_GROUPER_H
#define ZM_GROUPER_H

#include "exec/aggregate/filters.h"
#include "exec/aggregate/groups.h"
#include "search/source.h"

typedef struct ZmGrouper
{
	const ZmIndex *index;
	ZmPageRows *rows;
	List *column_exprs; /* the index's columns, as expressions */
	ZmGroups groups;	/* whose keys the caller sets up */
	ZmRowColumn
		row_columns[INDEX_MAX_KEYS]; /* those that keys and inputs need */
	NullableDatum *keys;			 /* of the row or entry at hand */
	int *key_ends; /* the gathered row at which each may change */
	ZmInput *inputs;
	int nfilters;
	ZmFilterClause *filters; /* set up by the caller */
} ZmGrouper;

extern void zm_grouper_init(ZmGrouper *grouper, const ZmIndex *index,
							ZmPageRows *rows, const ZmAggregatePlan *plan);
extern int zm_grouper_add_input(ZmGrouper *grouper, ZmAggregateType type,
								int column_number, ZmFilterSet filters);
extern ZmCause zm_grouper_cause(ZmGrouper *grouper, const ZmLayout *layout,
								const char *entry);
extern bool zm_grouper_find_group(ZmGrouper *grouper, const ZmOffer *offer);
extern int zm_grouper_entries(ZmGrouper *grouper, const ZmOffer *offer,
							  int count);
extern int zm_grouper_count_answering(const ZmGrouper *grouper, ZmBatch batch);
extern void zm_grouper_rows(ZmGrouper *grouper);

#endif /* ZM_GROUPER_H */
