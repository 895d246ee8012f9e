/*
 * shield.h
 *	  Keeps a key check from showing other rows to a role that may not read them.
 */
#ifndef ZM_SHIELD_H
#define ZM_SHIELD_H

#include "utils/relcache.h"

extern char *zm_shield_path(Relation rel, Relation heap);
extern void zm_run_shielded(Relation rel, const char *path,
							void (*work)(void *arg), void *arg);

#endif /* ZM_SHIELD_H */
