/*
 * wait.h
 *	  Named places where a test can hold a backend, to force a race.
 */
#ifndef ZM_WAIT_H
#define ZM_WAIT_H

extern char *zm_wait_point_name;

extern void zm_wait_if_named(const char *name);

/*
 * Marks a place where a test can hold the backend.  No buffer may be locked
 * here, because a wait for a heavyweight lock must be cancellable.
 */
static inline void
zm_wait_point(const char *name)
{
	if (unlikely(zm_wait_point_name != NULL && zm_wait_point_name[0] != '\0'))
		zm_wait_if_named(name);
}

#endif /* ZM_WAIT_H */
