/*
 * role.h
 *	  Runs an index's functions as some role, out of the session's reach.
 */
#ifndef ZM_ROLE_H
#define ZM_ROLE_H

/* Who called, and with which settings. */
typedef struct ZmCaller
{
	Oid user;
	int context;
	int settings;
} ZmCaller;

extern ZmCaller zm_become(Oid user);
extern void zm_become_caller(const ZmCaller *caller);
extern void zm_set_locally(const char *setting, const char *value);

#endif /* ZM_ROLE_H */
