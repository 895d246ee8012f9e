/*
 * role.h
 *	  Runs an index's functions as some role, out of the session's reach.
 */
#ifndef ZM_ROLE_H
#define ZM_ROLE_H

#include "nodes/pg_list.h"
#include "utils/relcache.h"

/* Who called, and with which settings. */
typedef struct ZmCaller
{
	Oid user;
	int context;
	int settings;
} ZmCaller;

extern ZmCaller zm_become(Oid user);
extern void zm_become_caller(const ZmCaller *caller);
extern void zm_set_search_path(const List *schemas);
extern void zm_widen_search_path(Relation rel);

#endif /* ZM_ROLE_H */
