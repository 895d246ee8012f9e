/*
 * guard.h
 *	  Keeps an error in optional work from ending a VACUUM.
 */
#ifndef ZM_GUARD_H
#define ZM_GUARD_H

#include "storage/index.h"

/* One for each visit of VACUUM or ANALYZE to an index. */
typedef struct ZmGuard
{
	const ZmIndex *index;
	bool warned;
} ZmGuard;

extern bool zm_summarizing_can_fail(const ZmIndex *index);
extern ErrorData *zm_in_subtransaction(const char *doing,
									   void (*work)(void *arg), void *arg);
extern bool zm_guarded(ZmGuard *guard, void (*work)(void *arg), void *arg);

#endif /* ZM_GUARD_H */
