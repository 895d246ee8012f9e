/*
 * groups.h
 *	  The groups that the aggregate node has open.
 */
#ifndef ZM_GROUPS_H
#define ZM_GROUPS_H

#include "nodes/execnodes.h"

#include "condition/grouping.h"
#include "exec/aggregate/accumulate.h"

typedef struct ZmGroups
{
	MemoryContext context; /* of the groups and all that they hold */
	int nkeys;
	ZmGroupKey *keys;
	int ninputs;
	bool unordered; /* some key was not above the one before */
	bool is_frozen; /* the caller may set this, to have no group added */
	int count;
	uint64 generation;			 /* grows each time that they are freed */
	struct zmgroups_hash *table; /* NULL unless unordered */
	ZmGroup *first;
	ZmGroup *last;
	ZmGroup *recent;
	char *spare; /* room for more */
	int nspare;
	ExprContext *
		holder; /* whose per-tuple memory the context is, if they are ever cleared */
} ZmGroups;

extern ZmGroup *zm_groups_find(ZmGroups *groups, NullableDatum *keys);
extern void zm_groups_find_rows(ZmGroups *groups, const ZmVector *vectors,
								const uint16 *rows, int nrows, ZmGroup **found);
extern bool zm_groups_are_full(const ZmGroups *groups);
extern void zm_groups_clear(ZmGroups *groups);

#endif /* ZM_GROUPS_H */
