/*
 * shield.h
 *	  Keeps a key check from showing other rows to a role that may not read them.
 */
#ifndef ZM_SHIELD_H
#define ZM_SHIELD_H

#include "utils/relcache.h"

typedef struct ZmShield ZmShield;

extern ZmShield *zm_shield_create(Relation rel);
extern void zm_run_shielded(ZmShield *shield, void (*work)(void *arg),
							void *arg);

#endif /* ZM_SHIELD_H */
