/*
 * serializable.h
 *	  Keeps plans that were made for weaker isolation out of SERIALIZABLE.
 */
#ifndef ZM_SERIALIZABLE_H
#define ZM_SERIALIZABLE_H

#include "nodes/pathnodes.h"
#include "utils/relcache.h"

extern void zm_assume_weak_isolation(PlannerInfo *root, Relation index);
extern void zm_notice_isolation(void);

#endif /* ZM_SERIALIZABLE_H */
