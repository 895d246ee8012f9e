/*
 * tally.h
 *	  Sorts entries and heap rows into groups, and adds them up there.
 */
#ifndef ZM_TALLY_H
#define ZM_TALLY_H

#include "exec/columns.h"
#include "exec/groups.h"

typedef struct ZmTally
{
	const ZmIndex *index;
	ZmGroups groups;
	ZmPageColumn **key_values; /* set by the caller, as are the groups' keys */
	NullableDatum *keys;	   /* of the row or entry at hand */
	int *key_ends;			   /* the gathered row at which each may change */
	ZmInput inputs[INDEX_MAX_KEYS];
	ZmPageColumn *input_values[INDEX_MAX_KEYS];
} ZmTally;

extern void zm_tally_init(ZmTally *tally, const ZmIndex *index, int nkeys);
extern int zm_tally_add_input(ZmTally *tally, ZmAggregateType type,
							  ZmPageColumn *values);
extern bool zm_tally_find_group(ZmTally *tally, const ZmSpan *span);
extern int zm_tally_entries(ZmTally *tally, ZmSpan span, int count);
extern void zm_tally_rows(ZmTally *tally, const ZmPageRows *rows);

#endif /* ZM_TALLY_H */
