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
	ZmGroups groups;
	ZmPageColumn **key_values; /* set by the caller, as are the groups' keys */
	NullableDatum *keys;	   /* of the row or entry at hand */
	int *key_ends;			   /* the gathered row at which each may change */
	ZmInput *inputs;
	ZmPageColumn **input_values;
	int nfilters;
	ZmFilterClause *filters; /* set up by the caller */
} ZmGrouper;

extern void zm_grouper_init(ZmGrouper *grouper, const ZmIndex *index, int nkeys,
							int noutputs, int nfilters);
extern int zm_grouper_add_input(ZmGrouper *grouper, ZmAggregateType type,
								ZmPageColumn *values, int filter);
extern bool zm_grouper_find_group(ZmGrouper *grouper, const ZmOffer *offer);
extern int zm_grouper_entries(ZmGrouper *grouper, const ZmOffer *offer,
							  int count);
extern void zm_grouper_rows(ZmGrouper *grouper, const ZmPageRows *rows);

#endif /* ZM_GROUPER_H */
