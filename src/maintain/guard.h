/*
 * guard.h
 *	  Keeps an error in user-defined code from ending a VACUUM.
 */
#ifndef ZM_GUARD_H
#define ZM_GUARD_H

#include "storage/index.h"

/* One for each visit of VACUUM or ANALYZE to an index. */
typedef struct ZmGuard
{
	Relation rel;
	bool warned;
} ZmGuard;

extern bool zm_support_can_fail(const ZmIndex *index);
extern bool zm_summarizing_can_fail(const ZmIndex *index);
extern bool zm_guard_available(void);
extern ErrorData *zm_in_subtransaction(const char *doing,
									   void (*work)(void *arg), void *arg);
extern bool zm_guarded(ZmGuard *guard, void (*work)(void *arg), void *arg);

#endif /* ZM_GUARD_H */
