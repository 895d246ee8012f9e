/*
 * invalidation.h
 *	  Has the server drop what it has cached, though no catalog has changed.
 */
#ifndef ZM_INVALIDATION_H
#define ZM_INVALIDATION_H

#include "utils/relcache.h"

extern void zm_invalidate_now(Relation rel, Oid relid);
extern void zm_forget_inlined_code(void);

#endif /* ZM_INVALIDATION_H */
